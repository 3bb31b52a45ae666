//! The zero register and addresses of RISC-V.

use mirlathe_ir::InstData;

use crate::{Address, Opcode, Semantics};

pub(crate) struct Rules;

impl Semantics for Rules {
    fn is_zero(&self, reg: &str) -> bool {
        matches!(reg, "x0" | "x0_w" | "x0_h")
    }

    fn address(&self, inst: &InstData, _: Opcode, _: u64) -> Option<Address> {
        let size = inst.opcode.as_str().trim_start_matches('F').strip_prefix(['L', 'S'])?;
        let is_plain = matches!(size.trim_end_matches('U'), "B" | "H" | "W" | "D");
        Address::base_and_offset(inst, 1, 1).filter(|_| is_plain)
    }
}
