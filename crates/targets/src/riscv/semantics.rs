//! Extensions, the zero register and addresses of RISC-V.

use mirlathe_ir::InstData;

use crate::{Address, Formula, Opcode, Semantics};

pub(crate) struct Rules;

impl Semantics for Rules {
    /// The allocator folds an extension into the reload before it.
    fn formula(&self, inst: &InstData) -> Option<Formula> {
        let adds_zero = || {
            inst.reg(2).and_then(|operand| operand.reg.as_phys()).is_some_and(|name| name == "x0")
        };
        Some(match (inst.opcode.as_str(), inst.imm(2)) {
            ("ANDI", Some(255)) | ("LBU", _) => Formula::LowBits(8),
            ("ZEXT_H_RV32" | "ZEXT_H_RV64" | "LHU", _) => Formula::LowBits(16),
            ("ADD_UW", _) if adds_zero() => Formula::LowBits(32),
            ("LWU", _) => Formula::LowBits(32),
            ("SEXT_B" | "LB", _) => Formula::SignedLowBits(8),
            ("SEXT_H" | "LH", _) => Formula::SignedLowBits(16),
            ("ADDIW", Some(0)) | ("LW", _) => Formula::SignedLowBits(32),
            _ => return None,
        })
    }

    fn is_zero(&self, reg: &str) -> bool {
        matches!(reg, "x0" | "x0_w" | "x0_h")
    }

    fn address(&self, inst: &InstData, _: Opcode) -> Option<Address> {
        let size = inst.opcode.as_str().trim_start_matches('F').strip_prefix(['L', 'S'])?;
        let is_plain = matches!(size.trim_end_matches('U'), "B" | "H" | "W" | "D");
        Address::base_and_offset(inst, 1, 1).filter(|_| is_plain)
    }

    fn symmetric_operands(&self, inst: &InstData) -> Option<[usize; 2]> {
        matches!(inst.opcode.as_str(), "BEQ" | "BNE").then_some([0, 1])
    }

    fn reads_own_address(&self, inst: &InstData) -> bool {
        inst.opcode == "AUIPC" && inst.imm(1).is_some()
    }
}
