//! RISC-V, 32 and 64 bits.

pub(crate) mod restart;

use mirlathe_ir::InstData;

use crate::Variant;
use crate::backend::{Backend, with_opposite};
use crate::processor::Processor;

pub(crate) struct RiscV;

const VARIANTS: &[Variant] = &[
    Variant::plain("64", "riscv64", "generic-rv64"),
    Variant::plain("64-double", "riscv64", "generic-rv64").probed("+m,+d,+zfh,+v"),
    Variant::plain("32", "riscv32", "generic-rv32"),
    Variant::plain("32-double", "riscv32", "generic-rv32").probed("+m,+d,+zfh,+v"),
];

const OPPOSITES: &[(&str, &str)] = &[("BEQ", "BNE"), ("BLT", "BGE"), ("BLTU", "BGEU")];

fn is_32_bit(triple: &str) -> bool {
    triple.starts_with("riscv32")
}

impl Backend for RiscV {
    fn embedded(&self) -> &'static [u8] {
        include_bytes!("../../tables/riscv.table")
    }

    fn variants(&self) -> &'static [Variant<'static>] {
        VARIANTS
    }

    fn variant(&self, processor: &Processor) -> &'static str {
        match (is_32_bit(&processor.triple), processor.has("d")) {
            (true, true) => "32-double",
            (true, false) => "32",
            (false, true) => "64-double",
            (false, false) => "64",
        }
    }

    fn default_cpu(&self, triple: &str) -> &'static str {
        if is_32_bit(triple) { "generic-rv32" } else { "generic-rv64" }
    }

    fn default_features(&self, processor: &Processor, _: &str) -> &'static str {
        if is_32_bit(&processor.triple) { "+32bit" } else { "+64bit" }
    }

    fn has_32_bit_pointers(&self, triple: &str) -> bool {
        is_32_bit(triple)
    }

    fn jump(&self) -> &'static str {
        "PseudoBR"
    }

    fn inverted(&self, inst: &InstData) -> Option<InstData> {
        with_opposite(inst, OPPOSITES)
    }
}
