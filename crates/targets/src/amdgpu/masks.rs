//! The instructions that steer a wave: the pseudos of divergent control flow, and scalar
//! arithmetic on lane masks.

use mirlathe_ir::{Function, Inst, InstData, Operand, Reg, RegFlags, RegOperand, VReg};

use super::{exec_name, is_compare, is_vector, lanes};
use crate::{Arch, Subtarget, Table};

/// A pseudo of divergent control flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pseudo {
    /// `%rest = SI_IF %condition, %bb.skip`
    If,
    /// `%rest = SI_ELSE %waiting, %bb.skip`
    Else,
    /// `%left = SI_IF_BREAK %condition, %left_before`
    IfBreak,
    /// `SI_LOOP %left, %bb.header`
    Loop,
    /// `SI_END_CF %waiting`
    EndCf,
}

impl Pseudo {
    /// The pseudo that `inst` is.
    pub fn of(inst: &InstData) -> Option<Pseudo> {
        Some(match inst.opcode.as_str() {
            "SI_IF" => Pseudo::If,
            "SI_ELSE" => Pseudo::Else,
            "SI_IF_BREAK" => Pseudo::IfBreak,
            "SI_LOOP" => Pseudo::Loop,
            "SI_END_CF" => Pseudo::EndCf,
            _ => return None,
        })
    }

    /// The operand with the lanes that it lets back in, if it does.
    pub fn waiting_operand(self) -> Option<usize> {
        match self {
            Pseudo::Else => Some(1),
            Pseudo::EndCf => Some(0),
            _ => None,
        }
    }

    /// How many of its first operands are masks.
    pub fn mask_operands(self) -> usize {
        match self {
            Pseudo::If | Pseudo::Else => 2,
            Pseudo::IfBreak => 3,
            Pseudo::Loop | Pseudo::EndCf => 1,
        }
    }
}

/// An operation on masks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MaskOp {
    /// `a`
    Move,
    /// `a & b`
    And,
    /// `a | b`
    Or,
    /// `a ^ b`
    Xor,
    /// `a & !b`
    AndNot,
    /// Gives `$exec`, and then adds the lanes of `a` to it.
    SaveAndOr,
}

/// The mask instructions of one wave size.
#[derive(Clone, Copy)]
pub struct Masks {
    table: Table,
    lanes: u32,
}

/// The bit of `TSFlags` for the scalar ALU.
const SCALAR_ALU: u64 = 1;

impl Masks {
    /// Those of `subtarget`, if it is AMDGPU and its table has all that is needed.
    pub fn new(subtarget: &Subtarget) -> Option<Masks> {
        let table = subtarget.table().filter(|_| subtarget.arch() == Some(Arch::Amdgpu))?;
        Some(Masks { table, lanes: lanes(&subtarget.processor) })
    }

    /// The number of lanes in a wave.
    pub fn lanes(self) -> u32 {
        self.lanes
    }

    /// The mask of active lanes.
    pub fn exec(self) -> Reg {
        Reg::phys(exec_name(self.lanes))
    }

    /// The flag that all arithmetic on masks overwrites.
    pub fn flag(self) -> Reg {
        Reg::phys("scc")
    }

    /// The class of a new mask.
    pub fn class(self) -> &'static str {
        if self.lanes == 32 { "sreg_32" } else { "sreg_64" }
    }

    fn name(self, op: MaskOp) -> String {
        let word = match op {
            MaskOp::Move => "MOV",
            MaskOp::And => "AND",
            MaskOp::Or => "OR",
            MaskOp::Xor => "XOR",
            MaskOp::AndNot => "ANDN2",
            MaskOp::SaveAndOr => "OR_SAVEEXEC",
        };
        format!("S_{word}_B{}", self.lanes)
    }

    fn build(self, name: &str, operands: impl IntoIterator<Item = Operand>) -> InstData {
        let mut inst = match self.table.opcode(name) {
            Some(opcode) => opcode.instruction(operands),
            None => InstData::new(name, operands),
        };
        let flags = inst.regs_mut().filter(|operand| operand.reg == self.flag());
        flags.for_each(|operand| operand.flags |= RegFlags::DEAD);
        inst
    }

    /// `op` with these operands. Its `$scc` is dead.
    pub fn plain(self, op: MaskOp, operands: impl IntoIterator<Item = Operand>) -> InstData {
        self.build(&self.name(op), operands)
    }

    /// The same as a terminator, which keeps copies and spills in front of it.
    pub fn terminator(self, op: MaskOp, operands: impl IntoIterator<Item = Operand>) -> InstData {
        self.build(&(self.name(op) + "_term"), operands)
    }

    /// Whether `inst` is `op`, as a terminator or not.
    pub fn is(self, op: MaskOp, inst: &InstData) -> bool {
        inst.opcode.as_str().trim_end_matches("_term") == self.name(op)
    }

    /// A branch to `target`, taken if no lane is active.
    pub fn branch_if_idle(self, target: Operand) -> InstData {
        self.build("S_CBRANCH_EXECZ", [target])
    }

    /// A branch to `target`, taken if some lane is active.
    pub fn branch_if_active(self, target: Operand) -> InstData {
        self.build("S_CBRANCH_EXECNZ", [target])
    }

    /// Copies `$exec` to `to`. It claims to write `$exec` too, so that the scheduler puts no vector
    /// instruction behind it, and llc can later fuse it with the write that follows.
    pub fn save(self, to: Operand) -> InstData {
        let barrier = Operand::register(self.exec(), RegFlags::IMPLICIT | RegFlags::DEF);
        InstData::new("COPY", [to, Operand::using(self.exec()), barrier])
    }

    /// The edge code that adds the lanes of `waiting` to `$exec`, with the mark of edge code.
    pub fn restore_on_edge(self, waiting: Operand) -> InstData {
        let exec = self.exec();
        let mut inst =
            self.terminator(MaskOp::Or, [Operand::def(exec), Operand::using(exec), waiting]);
        inst.operands.push(Operand::register(exec, RegFlags::IMPLICIT));
        inst
    }

    /// Edge code as the plain instructions that do the same.
    pub fn leave_edge(self, code: &[InstData]) -> Vec<InstData> {
        let mut plain: Vec<InstData> = Vec::new();
        for inst in code {
            let mut next = inst.with_opcode(inst.opcode.as_str().trim_end_matches("_term"));
            if marks_edge_code(inst) {
                next.operands.pop();
                let saves = |last: &mut InstData| {
                    let is_exec = |inst: &InstData| inst.reg(1).is_some_and(is_exec);
                    let reads_it = next.reg(2).map(|op| op.reg) == last.reg(0).map(|op| op.reg);
                    last.opcode == "COPY" && is_exec(last) && is_exec(&next) && !reads_it
                };
                if let (Some(waiting), Some(save)) = (next.operands.get(2), plain.pop_if(saves)) {
                    let operands = [save.operands[0].clone(), waiting.clone()];
                    next = self.plain(MaskOp::SaveAndOr, operands);
                    next.debug_location = inst.debug_location;
                }
            } else if self.is(MaskOp::Move, inst) && inst.reg(1).is_some() {
                next.opcode = "COPY".into();
            }
            plain.push(next);
        }
        plain
    }

    /// Where code for the lanes that came into a block must end: in front of the arithmetic that
    /// prepares the mask write `terminator`, which llc fuses only if it stays together.
    pub fn start_of_mask_write(self, function: &Function, terminator: Inst) -> Inst {
        /// A save, an AND and an XOR.
        const LONGEST: usize = 3;
        let earlier = function.layout().insts_before(terminator);
        let mut earlier = earlier.take_while(|&inst| !function[inst].bundled).take(LONGEST);
        let is = |op, inst: Inst| self.is(op, &function[inst]);
        let start = if is(MaskOp::Xor, terminator) {
            earlier.next().filter(|&inst| is(MaskOp::And, inst))
        } else if is(MaskOp::Move, terminator) {
            let first = earlier.find(|&inst| !is(MaskOp::And, inst) && !is(MaskOp::Xor, inst));
            first.filter(|&inst| self.is_save(&function[inst]))
        } else {
            None
        };
        start.unwrap_or(terminator)
    }

    fn is_save(self, inst: &InstData) -> bool {
        inst.operands.first().is_some_and(|to| self.save(to.clone()).operands == inst.operands)
    }

    /// The size of the register or part that `operand` names, if that is scalar.
    pub fn scalar_bits(self, function: &Function, operand: &RegOperand) -> Option<u32> {
        let class = match operand.reg {
            Reg::Virt(vreg) => self.table.class(function[vreg].class?.as_str())?,
            reg => self.table.minimal_class(self.table.register(reg.as_phys()?.as_str())?)?,
        };
        let name = self.table.register_name(self.table.members(class).next()?);
        if is_vector(name) {
            return None;
        }
        match operand.subreg {
            Some(index) => self.table.sub_index_bits(self.table.sub_index(index.as_str())?),
            None => Some(self.table.class_bits(class)),
        }
    }

    /// Whether `vreg` holds a value for each lane, or might.
    pub fn is_per_lane(self, function: &Function, vreg: VReg) -> bool {
        self.scalar_bits(function, &RegOperand::new(vreg, RegFlags::empty())).is_none()
    }

    /// Whether `inst` is a copy or a PHI from a vector to a scalar register, as there are until
    /// llc's `si-fix-sgpr-copies` and `si-i1-copies` have run.
    pub fn copies_lanes_to_scalar(self, function: &Function, inst: Inst) -> bool {
        let data = &function[inst];
        let mut sources =
            data.regs().filter(|(_, it)| it.is_use() && !it.is_implicit() && it.reads());
        (data.is_phi() || data.opcode == "COPY")
            && data.reg(0).is_some_and(|to| self.scalar_bits(function, to).is_some())
            && sources.any(|(_, source)| match source.reg {
                Reg::Virt(vreg) => self.is_per_lane(function, vreg),
                reg => reg.as_phys().is_some_and(|name| is_vector(name.as_str())),
            })
    }

    /// Whether `inst` is a compare whose result is 0 in the lanes that are not active.
    pub fn is_masked_compare(self, inst: &InstData) -> bool {
        is_compare(inst)
    }

    /// Whether `inst` can take lanes away for good.
    pub fn kills_lanes(self, inst: &InstData) -> bool {
        ["SI_KILL", "SI_DEMOTE"].iter().any(|name| inst.opcode.as_str().starts_with(name))
    }

    /// Whether `inst` names `$exec` as a result.
    pub fn writes_exec(self, inst: &InstData) -> bool {
        inst.regs().any(|(_, operand)| operand.is_def() && is_exec(operand))
    }

    /// Whether `inst` surely does the same whichever lanes are active.
    pub fn ignores_exec(self, function: &Function, inst: &InstData) -> bool {
        use crate::Properties as P;
        let is_scalar = match inst.opcode.as_str() {
            _ if inst.is_debug() => return true,
            "IMPLICIT_DEF" | "S_BRANCH" => true,
            "COPY" | "PHI" => inst.reg(0).and_then(|to| self.scalar_bits(function, to)).is_some(),
            name => self.table.opcode(name).is_some_and(|opcode| {
                opcode.target_flags() & SCALAR_ALU != 0
                    && !opcode.is(P::CALL | P::SIDE_EFFECTS | P::TERMINATOR)
            }),
        };
        is_scalar && !inst.regs().any(|(_, operand)| is_exec(operand))
    }
}

fn is_exec(operand: &RegOperand) -> bool {
    operand.reg.as_phys().is_some_and(|name| name.as_str().starts_with("exec"))
}

/// The mark of edge code is an `implicit $exec` on the terminator that restores `$exec`. It says
/// nothing new, LLVM never writes it there, and llc keeps it.
pub(super) fn marks_edge_code(inst: &InstData) -> bool {
    let last = inst.operands.last().and_then(Operand::as_reg);
    last.is_some_and(|last| last.is_implicit() && last.is_use() && is_exec(last))
        && matches!(inst.opcode.as_str(), "S_OR_B32_term" | "S_OR_B64_term")
        && inst.reg(0).is_some_and(is_exec)
}
