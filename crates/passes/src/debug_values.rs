//! Keeps debug values from pointing at something else than their variable.

use mirlathe_ir::{Function, Operand, OperandRef, Reg};

/// Says that the register or stack object at `at`, in a debug instruction, no longer holds the value.
pub(crate) fn forget_location(function: &mut Function, at: OperandRef) {
    if function[at.inst].opcode == "DBG_PHI" {
        // References to a number that nothing defines mean "optimized out".
        function.remove_inst(at.inst);
    } else {
        function[at.inst].operands[at.index] = Operand::using(Reg::None);
    }
}
