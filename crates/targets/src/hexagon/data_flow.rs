//! Combines, predication and post-increment accesses of Hexagon.

use mirlathe_ir::InstData;

use crate::data_flow::{DataFlowRules, PostIncrement};

/// The bit of `TSFlags` that marks a predicated instruction.
pub(super) const PREDICATED: u64 = 1 << 10;

pub(crate) struct Rules;

impl DataFlowRules for Rules {
    fn combined_parts(&self, inst: &InstData) -> Option<[&'static str; 2]> {
        match inst.opcode.as_str() {
            "A2_combinew" => Some(["isub_hi", "isub_lo"]),
            "V6_vcombine" => Some(["vsub_hi", "vsub_lo"]),
            _ => None,
        }
    }

    /// A `.tmp` result is seen inside its packet, and never reaches the register.
    fn may_keep_old_values(&self, inst: &InstData, flags: u64) -> bool {
        flags & PREDICATED != 0 || inst.opcode.as_str().contains("_tmp")
    }

    fn unwinder_registers(&self) -> &'static [&'static str] {
        &["r0", "r1"]
    }

    /// In all `_pi` forms the new base is the last definition, and the increment the only immediate.
    fn post_increment(&self, inst: &InstData) -> Option<PostIncrement> {
        let stem = inst.opcode.as_str().strip_suffix("_pi")?;
        let form = if stem.starts_with("V6_") { "ai" } else { "io" };
        let base = inst.explicit_defs().checked_sub(1)?;
        let increment = inst.operands.iter().position(|operand| operand.as_imm().is_some())?;
        PostIncrement::at_offset_zero(inst, &format!("{stem}_{form}"), base, increment)
    }
}
