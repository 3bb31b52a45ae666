//! Zero registers and addresses of AArch64.

use mirlathe_ir::{InstData, Operand};

use super::sve::{self, ElementSize};
use crate::{Address, Opcode, Semantics, Subtarget};

pub(crate) struct Rules;

impl Semantics for Rules {
    fn clears_above(&self, _: &InstData, _: u32) -> bool {
        true
    }

    /// An OR with the zero register is a move.
    fn usual_form(&self, inst: &InstData) -> Option<InstData> {
        let stem = inst
            .opcode
            .as_str()
            .strip_suffix("rr")
            .filter(|stem| matches!(*stem, "ORRW" | "ORRX"))?;
        inst.reg(1)?.reg.as_phys().filter(|name| self.is_zero(name.as_str()))?;
        let mut shifted = inst.with_opcode(format!("{stem}rs").as_str());
        shifted.operands.insert(3, Operand::imm(0));
        Some(shifted)
    }

    fn is_zero(&self, reg: &str) -> bool {
        matches!(reg, "wzr" | "xzr")
    }

    fn address(&self, inst: &InstData, _: Opcode) -> Option<Address> {
        let name = inst.opcode.as_str();
        let name = name.strip_prefix("LD").or(name.strip_prefix("ST"))?;
        if name.starts_with("UR") {
            return Address::base_and_offset(inst, 1, 1);
        }
        let (base, size) = match name.strip_prefix('R') {
            Some(single) => (1, single.strip_suffix("ui")?),
            None => (2, name.strip_prefix('P')?.strip_suffix('i')?),
        };
        let scale = match size {
            "B" | "BB" | "SBW" | "SBX" => 1,
            "H" | "HH" | "SHW" | "SHX" => 2,
            "W" | "S" | "SW" => 4,
            "X" | "D" => 8,
            "Q" => 16,
            _ => return None,
        };
        Address::base_and_offset(inst, base, scale)
    }

    fn symmetric_operands(&self, inst: &InstData) -> Option<[usize; 2]> {
        let name = inst.opcode.as_str();
        let unshifted = name.strip_suffix("rs").filter(|_| inst.imm(3) == Some(0));
        let stem = unshifted.or(name.strip_suffix("rrr")).or(name.strip_suffix("rr"))?;
        let is_symmetric =
            matches!(
                stem.trim_end_matches(['W', 'X']),
                "ADD" | "ADDS" | "AND" | "ANDS" | "ORR" | "EOR" | "EON" | "MADD" | "MSUB"
            ) || matches!(stem.trim_start_matches(['S', 'U']), "MADDL" | "MSUBL" | "MULH");
        is_symmetric.then_some([1, 2])
    }

    fn tests_equality(&self, inst: &InstData) -> bool {
        const EQUAL: i64 = 0;
        const NOT_EQUAL: i64 = 1;
        let name = inst.opcode.as_str();
        let has_condition =
            ["Bcc", "CSEL", "CSIN", "CSNEG", "FCSEL"].iter().any(|start| name.starts_with(start));
        let condition = inst.operands.iter().rev().find_map(|operand| operand.as_imm());
        has_condition && matches!(condition, Some(EQUAL | NOT_EQUAL))
    }

    fn element_size(
        &self,
        subtarget: &Subtarget,
        inst: &InstData,
        index: usize,
    ) -> Option<ElementSize> {
        sve::read_size(subtarget, inst, index)
    }

    fn reads_own_address(&self, inst: &InstData) -> bool {
        let name = inst.opcode.as_str();
        let is_literal = name.starts_with("LDR") && name.ends_with('l');
        (is_literal || matches!(name, "ADR" | "ADRP")) && inst.imm(1).is_some()
    }
}
