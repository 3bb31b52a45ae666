//! Results that are written before the inputs are read, and so must not overlap one.

use mirlathe_ir::{Inst, Reg, RegFlags, RegOperand};

use super::{Rule, Verifier};

impl Verifier<'_> {
    pub(super) fn early_clobbers(&mut self) {
        // Only the table tells which inputs are tied. A bundle's head just sums up its members.
        for inst in self.function.layout().all_insts() {
            if self.opcode(inst).is_some_and(|opcode| opcode.name() != "BUNDLE") {
                self.early_clobbers_of(inst);
            }
        }
    }

    /// Implicit inputs do not count: they are there for liveness, and name more than is read.
    fn early_clobbers_of(&mut self, inst: Inst) {
        let (data, opcode) = (&self.function[inst], self.opcode(inst));
        let is_early = |&(index, operand): &(usize, &RegOperand)| {
            let is_listed =
                || opcode.and_then(|it| it.operand(index)).is_some_and(|it| it.early_clobber);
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
            if let Some((index, _)) = inputs.find(|(_, input)| self.overlap(result, input)) {
                let summary = "an early-clobber result overlaps an input";
                let detail = format!("operand {index} reads it");
                self.report_operand(Rule::EarlyClobber, (inst, def), summary, &detail);
            }
        }
    }

    fn overlap(&self, a: &RegOperand, b: &RegOperand) -> bool {
        let physical = self.subtarget.physical(a.reg).zip(self.subtarget.physical(b.reg));
        match (self.subtarget.table().zip(physical), a.reg) {
            (Some((table, (a, b))), _) => table.overlap(a, b) && !table.is_constant(a),
            (None, Reg::None) => false,
            (None, _) => a.reg == b.reg && self.lanes_of(a) & self.lanes_of(b) != 0,
        }
    }
}
