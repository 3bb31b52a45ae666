//! The changes that the two steps ask for.

use mirlathe_ir::{Function, Inst, InstData, OperandRef, Reg, RegFlags, Symbol};

#[derive(Debug)]
pub(super) enum Edit {
    /// A use reads another register that holds the same value.
    Forward {
        at: OperandRef,
        reg: Symbol,
        renamable: bool,
    },
    /// A copy into a register that holds the value already.
    RemoveRedundant(Inst),
    RemoveDead(Inst),
    /// A post-increment access becomes this plain one.
    DropIncrement(Inst, Box<InstData>),
    /// A debug operand no longer holds its variable.
    ForgetLocation(OperandRef),
}

impl Edit {
    /// The instruction, and what the edit counts as.
    pub(super) fn subject(&self, function: &Function) -> (Inst, &'static str) {
        match *self {
            Edit::Forward { at, .. } if function[at.inst].is_debug() => {
                (at.inst, "debug values moved")
            }
            Edit::Forward { at, .. } => (at.inst, "uses rewritten"),
            Edit::RemoveRedundant(inst) => (inst, "redundant copies removed"),
            Edit::RemoveDead(inst) => (inst, "dead instructions removed"),
            Edit::DropIncrement(inst, _) => (inst, "dead post-increments removed"),
            Edit::ForgetLocation(at) => (at.inst, "debug values dropped"),
        }
    }

    pub(super) fn describe(&self, function: &Function) -> String {
        let old = |at: &OperandRef| {
            let name = function[at.inst].reg(at.index).and_then(|operand| operand.reg.as_phys());
            name.map_or("noreg", Symbol::as_str)
        };
        match self {
            Edit::Forward { at, reg, .. } => format!("replaced ${} with ${reg}", old(at)),
            Edit::RemoveRedundant(_) => "removed a copy that changes nothing".to_owned(),
            Edit::RemoveDead(_) => "removed a dead instruction".to_owned(),
            Edit::DropIncrement(_, plain) => {
                format!("the new base is dead, so this is now {}", plain.opcode)
            }
            Edit::ForgetLocation(at) => format!("${} no longer holds the variable", old(at)),
        }
    }

    pub(super) fn apply(self, function: &mut Function) {
        match self {
            Edit::Forward { at, reg, renamable } => {
                if let Some(operand) = function[at.inst].operands[at.index].as_reg_mut() {
                    operand.reg = Reg::Phys(reg);
                    operand.flags.remove(RegFlags::KILLED);
                    if !renamable {
                        operand.flags.remove(RegFlags::RENAMABLE);
                    }
                }
            }
            Edit::RemoveRedundant(inst) | Edit::RemoveDead(inst) => function.remove_inst(inst),
            Edit::DropIncrement(inst, plain) => function[inst] = *plain,
            Edit::ForgetLocation(at) => crate::debug_values::forget_location(function, at),
        }
    }
}
