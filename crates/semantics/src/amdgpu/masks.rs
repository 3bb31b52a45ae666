//! The instructions that steer a wave: the pseudos of divergent control flow, and scalar
//! arithmetic on lane masks.

use mirlathe_ir::{Function, InstData, Operand, Reg, RegFlags, RegOperand};
use mirlathe_targets::amdgpu::{marks_edge_code, names_exec, wave_size};
use mirlathe_targets::{Arch, PhysReg, Subtarget, Table};

use crate::registers::RegisterSet;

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
    /// `SI_WATERFALL_LOOP %bb.header`
    WaterfallLoop,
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
            "SI_WATERFALL_LOOP" => Pseudo::WaterfallLoop,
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
            Pseudo::WaterfallLoop => 0,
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

impl MaskOp {
    const ALL: [MaskOp; 6] =
        [Self::Move, Self::And, Self::Or, Self::Xor, Self::AndNot, Self::SaveAndOr];
}

/// The mask instructions of one wave size.
#[derive(Clone, Copy)]
pub struct Masks {
    pub(super) table: Table,
    lanes: u32,
}

impl Masks {
    /// Those of `subtarget`, if it is AMDGPU and its table has all that is needed.
    pub fn new(subtarget: &Subtarget) -> Option<Masks> {
        let table = subtarget.table().filter(|_| subtarget.arch() == Some(Arch::Amdgpu))?;
        Some(Masks { table, lanes: wave_size(subtarget) })
    }

    /// The number of lanes in a wave.
    pub fn lanes(self) -> u32 {
        self.lanes
    }

    /// The mask of active lanes.
    pub fn exec(self) -> Reg {
        Reg::phys(if self.lanes == 32 { "exec_lo" } else { "exec" })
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
        let name = self.name(op);
        inst.opcode == &*name || inst.opcode == &*(name + "_term")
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
            let op = MaskOp::ALL.into_iter().find(|&op| self.is(op, inst));
            let mut next = op.map_or_else(|| inst.clone(), |op| inst.with_opcode(&*self.name(op)));
            if marks_edge_code(inst) {
                next.operands.pop();
                let saves = |last: &mut InstData| {
                    let is_exec = |inst: &InstData| inst.reg(1).is_some_and(names_exec);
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

    /// Whether `reg` has a value for each lane.
    pub(super) fn is_vector(self, reg: PhysReg) -> bool {
        let table = self.table;
        let first = table.sub_index("sub0").and_then(|index| table.sub_register(reg, index));
        RegisterSet(&["av_32", "vgpr_16", "agpr_lo16"]).contains(table, first.unwrap_or(reg))
    }

    /// The size of the register or part that `operand` names, if that is scalar.
    pub fn scalar_bits(self, function: &Function, operand: &RegOperand) -> Option<u32> {
        let class = match operand.reg {
            Reg::Virt(vreg) => self.table.class(function[vreg].class?.as_str())?,
            reg => self.table.minimal_class(self.table.register(reg.as_phys()?.as_str())?)?,
        };
        if self.is_vector(self.table.members(class).next()?) {
            return None;
        }
        match operand.subreg {
            Some(index) => self.table.sub_index_bits(self.table.sub_index(index.as_str())?),
            None => Some(self.table.class_bits(class)),
        }
    }

    /// Whether `inst` names `$exec` as a result.
    pub fn writes_exec(self, inst: &InstData) -> bool {
        inst.regs().any(|(_, operand)| operand.is_def() && names_exec(operand))
    }

    /// Whether `inst` reads or writes `$exec` by name.
    pub fn names_exec(self, inst: &InstData) -> bool {
        inst.regs().any(|(_, operand)| names_exec(operand))
    }
}
