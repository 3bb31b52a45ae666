//! Results that are written before the inputs are read, and so must not overlap one.

use mirlathe_ir::{Inst, Reg, RegFlags, RegOperand};
use mirlathe_targets::{PhysReg, Properties, Table};

use super::{Rule, Verifier};

impl Verifier<'_> {
    /// Implicit inputs do not count: they are there for liveness, and name more than is read.
    pub(super) fn early_clobbers(&mut self, inst: Inst) {
        // Only the table tells which inputs are tied. A bundle's head just sums up its members.
        let data = &self.function[inst];
        let Some(opcode) = self.opcode(inst).filter(|_| data.opcode != "BUNDLE") else { return };
        let is_early = |&(index, operand): &(usize, &RegOperand)| {
            let is_listed = || opcode.operand(index).is_some_and(|it| it.early_clobber);
            operand.is_def() && (operand.flags.contains(RegFlags::EARLY_CLOBBER) || is_listed())
        };
        for (def, result) in data.regs().filter(is_early) {
            let ties = self.subtarget.ties(data);
            let mut inputs = data.regs().filter(|&(index, input)| {
                input.is_use()
                    && input.reads()
                    && !input.is_implicit()
                    && !ties.contains(&(def, index))
            });
            if let Some((index, _)) = inputs.find(|(_, input)| self.clobbers(inst, result, input)) {
                let summary = "an early-clobber result overlaps an input";
                let detail = format!("operand {index} reads it");
                self.report_operand(Rule::EarlyClobber, (inst, def), summary, &detail);
            }
        }
    }

    /// The allocator may put a result on those lanes of an input that are undefined.
    fn clobbers(&self, inst: Inst, result: &RegOperand, input: &RegOperand) -> bool {
        let physical = self.subtarget.physical(result.reg).zip(self.subtarget.physical(input.reg));
        let Some((table, (written, read))) = self.subtarget.table().zip(physical) else {
            let share_lanes = self.lanes_of(result) & self.lanes_of(input) != 0;
            return result.reg != Reg::None && result.reg == input.reg && share_lanes;
        };
        let is_within =
            |reg| table.units(reg).all(|unit| table.units(written).any(|it| it == unit));
        let mut parts = table.sub_registers(read).map(|(_, part)| part);
        !table.is_constant(written)
            && (is_within(read) || parts.any(|it| is_within(it) && self.is_fresh(table, inst, it)))
    }

    /// Whether `reg` has been given a value in the block of `inst` that nothing above has read.
    fn is_fresh(&self, table: Table, inst: Inst, reg: PhysReg) -> bool {
        let function = self.function;
        let covers =
            |other: Reg| self.subtarget.physical(other).is_some_and(|it| table.covers(it, reg));
        for above in function.layout().insts_before(inst) {
            let mut named = function[above].regs().filter(|(_, it)| covers(it.reg));
            if let Some((_, operand)) = named.next() {
                let is_real = self.opcode(above).is_some_and(|it| !it.is(Properties::META));
                return is_real
                    && operand.is_def()
                    && !operand.is_implicit()
                    && !operand.flags.contains(RegFlags::DEAD);
            }
        }
        let live_ins = function
            .layout()
            .block_of(inst)
            .into_iter()
            .flat_map(|block| &function[block].live_ins);
        live_ins.filter(|it| it.lanes.is_none()).any(|it| covers(Reg::Phys(it.reg)))
    }
}
