//! Encoding limits of x86. A 32-bit register has the units of its 64-bit one, so a write
//! to it already counts as one to both.

use mirlathe_ir::InstData;

use crate::data_flow::{DataFlowRules, number_after};

pub(crate) struct Rules;

impl DataFlowRules for Rules {
    /// AH to DH exclude a REX prefix, and APX's registers are allowed by opcode map, not by class.
    /// x87 registers become a stack, tiles have shapes, and a move of a mask may truncate it.
    fn propagates(&self, reg: &str) -> bool {
        let files = ["fp", "st", "tmm", "k"];
        let is_special = files.iter().any(|file| number_after(reg, file).is_some());
        !(is_special || is_extended(reg) || is_high_byte(reg))
    }

    /// `VZEROUPPER` is listed as defining all of each YMM register, but keeps the lower halves.
    fn may_keep_old_values(&self, inst: &InstData, _: u64) -> bool {
        inst.opcode == "VZEROUPPER"
    }

    /// Legacy SSE keeps the upper part of a YMM register, and VEX and EVEX clear it.
    fn keeps_upper_part(&self, inst: &InstData, reg: &str) -> bool {
        reg.starts_with("xmm") && !has_vex(inst)
    }

    fn unwinder_registers(&self) -> &'static [&'static str] {
        &["rax", "rdx", "eax", "edx"]
    }

    fn may_substitute(&self, inst: &InstData, _: &str, _: bool) -> bool {
        let mut names = inst.regs().filter_map(|(_, operand)| operand.reg.as_phys());
        !names.any(|name| is_high_byte(name.as_str()))
    }
}

/// Whether the vector instruction `inst` has a VEX or an EVEX prefix.
pub(super) fn has_vex(inst: &InstData) -> bool {
    inst.opcode.as_str().starts_with('V')
}

pub(super) fn is_high_byte(name: &str) -> bool {
    matches!(name, "ah" | "bh" | "ch" | "dh")
}

/// Whether this is one of R16 to R31, at any width.
pub(super) fn is_extended(name: &str) -> bool {
    number_after(name.trim_end_matches(['b', 'w', 'd']), "r").is_some_and(|number| number >= 16)
}
