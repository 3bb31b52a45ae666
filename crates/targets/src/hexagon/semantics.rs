//! Conditional moves and returns, tail calls and addresses of Hexagon.

use mirlathe_ir::{InstData, Reg};

use super::data_flow::PREDICATED;
use crate::{Address, Formula, Opcode, Semantics};

pub(crate) struct Rules;

impl Semantics for Rules {
    fn formula(&self, inst: &InstData) -> Option<Formula> {
        matches!(inst.opcode.as_str(), "A2_tfrt" | "A2_tfrf" | "A2_tfrpt" | "A2_tfrpf")
            .then_some(Formula::Conditional(2))
    }

    /// In all `_io` forms the offset is the first immediate, and the base stands before it.
    fn address(&self, inst: &InstData, _: Opcode) -> Option<Address> {
        let offset = inst.operands.iter().position(|operand| operand.as_imm().is_some())?;
        let base = offset.checked_sub(1).filter(|_| inst.opcode.as_str().ends_with("_io"))?;
        Address::base_and_offset(inst, base, 1)
    }

    /// A jump to no block is a tail call.
    fn usual_form(&self, inst: &InstData) -> Option<InstData> {
        let mut call = super::is_tail_call(inst).then(|| inst.with_opcode("PS_tailcall_i"))?;
        call.operands.retain(|operand| operand.as_reg().is_none_or(|it| it.reg != Reg::phys("pc")));
        Some(call)
    }

    fn is_conditional_barrier(&self, opcode: Opcode) -> bool {
        opcode.target_flags() & PREDICATED != 0
    }

    fn kept_bits(&self, reg: &str) -> Option<u32> {
        matches!(reg, "p0" | "p1" | "p2" | "p3").then_some(8)
    }

    fn runs_bundles_at_once(&self) -> bool {
        true
    }

    fn reads_own_address(&self, inst: &InstData) -> bool {
        inst.opcode == "C4_addipc" && inst.imm(1).is_some()
    }
}
