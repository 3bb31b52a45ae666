//! x86, 32 and 64 bits.

pub(crate) mod restart;

use mirlathe_ir::InstData;

use crate::Variant;
use crate::backend::{Backend, with_flipped};
use crate::processor::Processor;

pub(crate) struct X86;

const VARIANTS: &[Variant] = &[
    Variant::plain("64", "x86_64-linux-gnu", "x86-64").probed(""),
    Variant::plain("64-avx", "x86_64-linux-gnu", "x86-64").probed("+avx2"),
    Variant::plain("64-avx512", "x86_64-linux-gnu", "x86-64")
        .probed("+avx512f,+avx512vl,+avx512bw,+avx512dq"),
    Variant::plain("64-windows", "x86_64-pc-windows-msvc", "x86-64"),
    Variant::plain("x32", "x86_64-linux-gnux32", "x86-64"),
    Variant::plain("32", "i686-linux-gnu", "i686"),
];

fn is_64_bit(triple: &str) -> bool {
    triple.starts_with("x86_64") || triple.starts_with("amd64")
}

impl Backend for X86 {
    fn embedded(&self) -> &'static [u8] {
        include_bytes!("../../tables/x86.table")
    }

    fn variants(&self) -> &'static [Variant<'static>] {
        VARIANTS
    }

    fn variant(&self, processor: &Processor) -> &'static str {
        if !is_64_bit(&processor.triple) {
            "32"
        } else if processor.triple.ends_with("x32") {
            "x32"
        } else if processor.is_windows() {
            "64-windows"
        } else if processor.has("avx512f") {
            "64-avx512"
        } else if processor.has("avx") {
            "64-avx"
        } else {
            "64"
        }
    }

    fn default_cpu(&self, _: &str) -> &'static str {
        "generic"
    }

    fn default_features(&self, processor: &Processor, _: &str) -> &'static str {
        if is_64_bit(&processor.triple) { "+64bit-mode,+sse2" } else { "+32bit-mode" }
    }

    fn has_32_bit_pointers(&self, triple: &str) -> bool {
        !is_64_bit(triple) || triple.ends_with("x32")
    }

    fn jump(&self) -> &'static str {
        "JMP_1"
    }

    fn inverted(&self, inst: &InstData) -> Option<InstData> {
        matches!(inst.opcode.as_str(), "JCC_1" | "JCC_4").then(|| with_flipped(inst, 1, 16))?
    }
}
