//! Cleared upper parts and post-indexed accesses of AArch64.

use mirlathe_ir::InstData;

use crate::data_flow::{DataFlowRules, PostIncrement, number_after};

pub(crate) struct Rules;

impl DataFlowRules for Rules {
    /// Tiles are not copied, and `P8` and `PN8` are two names with different meanings.
    fn propagates(&self, reg: &str) -> bool {
        !["za", "zt", "pn"].iter().any(|file| reg.starts_with(file))
    }

    fn cleared_with(&self, reg: &str) -> Option<String> {
        let vector = ["b", "h", "s", "d", "q"].iter().find_map(|file| number_after(reg, file));
        match (number_after(reg, "w"), vector) {
            (Some(29), _) => Some("fp".to_owned()),
            (Some(30), _) => Some("lr".to_owned()),
            (Some(number), _) => Some(format!("x{number}")),
            (_, number) => Some(format!("z{}", number?)),
        }
    }

    fn unwinder_registers(&self) -> &'static [&'static str] {
        &["x0", "x1"]
    }

    /// Behind a `MOVPRFX` the destination may be no other source, and an access that writes its
    /// base back is unpredictable if that is also its data.
    fn may_substitute(&self, inst: &InstData, new: &str, is_written: bool) -> bool {
        let opcode = inst.opcode.as_str();
        let writes_back = ["post", "pre", "_POST"].iter().any(|end| opcode.ends_with(end));
        !(is_written && (writes_back || new.starts_with('z')))
    }

    fn post_increment(&self, inst: &InstData) -> Option<PostIncrement> {
        let opcode = inst.opcode.as_str();
        let increment = inst
            .operands
            .iter()
            .rposition(|operand| operand.as_reg().is_none_or(|register| !register.is_implicit()))?;
        if let Some(plain) = opcode.strip_suffix("_POST") {
            let mut plain = inst.with_opcode(plain);
            plain.remove_operand(increment);
            plain.remove_operand(0);
            return Some(PostIncrement { base: 0, plain });
        }
        let stem = opcode.strip_suffix("post")?;
        let form = match stem.get(..3)? {
            "LDR" | "STR" => "ui",
            "LDP" | "STP" => "i",
            _ => return None,
        };
        PostIncrement::at_offset_zero(inst, &format!("{stem}{form}"), 0, increment)
    }
}
