//! AArch64.

mod data_flow;
pub(crate) mod restart;
mod semantics;
pub mod sve;

use mirlathe_ir::InstData;

use crate::arch::{Behaviour, with_flipped, with_opposite};
use crate::processor::Processor;
use crate::reserved::Exceptions;
use crate::{Move, PhysReg, Reserved, Table, Variant};

pub(crate) struct AArch64;

const VARIANTS: &[Variant] = &[
    Variant::plain("elf", "aarch64-linux-gnu", "generic"),
    Variant::plain("elf-sve", "aarch64-linux-gnu", "generic").probed("+sve"),
    Variant::plain("android", "aarch64-linux-android", "generic"),
    Variant::plain("darwin", "arm64-apple-macosx", "generic"),
    Variant::plain("windows", "aarch64-pc-windows-msvc", "generic"),
    Variant::plain("arm64ec", "arm64ec-pc-windows-msvc", "generic"),
];

const APPLE_SYSTEMS: &[&str] = &["darwin", "macos", "ios", "tvos", "watchos", "xros", "driverkit"];

const OPPOSITES: &[(&str, &str)] =
    &[("CBZW", "CBNZW"), ("CBZX", "CBNZX"), ("TBZW", "TBNZW"), ("TBZX", "TBNZX")];

impl Behaviour for AArch64 {
    fn embedded(&self) -> &'static [u8] {
        include_bytes!("../../tables/aarch64.table")
    }

    fn variants(&self) -> &'static [Variant<'static>] {
        VARIANTS
    }

    fn variant(&self, processor: &Processor) -> &'static str {
        if processor.triple.starts_with("arm64ec") {
            "arm64ec"
        } else if processor.is_windows() {
            "windows"
        } else if processor.runs_on(APPLE_SYSTEMS) {
            "darwin"
        } else if processor.runs_on(&["android", "fuchsia", "ohos"]) {
            "android"
        } else if processor.has("sve") {
            "elf-sve"
        } else {
            "elf"
        }
    }

    fn default_cpu(&self, triple: &str) -> &'static str {
        if triple.starts_with("arm64e-") { "apple-a12" } else { "generic" }
    }

    fn data_flow(&self) -> Option<&'static dyn crate::DataFlowRules> {
        Some(&data_flow::Rules)
    }

    /// The table shows X29 as always reserved, but a leaf function may allocate it.
    fn reserved(&self, table: Table, reg: PhysReg, _: &Exceptions) -> Option<Reserved> {
        table.overlap(reg, table.register("fp")?).then_some(Reserved::Depends)
    }

    fn other_move(&self, inst: &InstData) -> Option<Move> {
        let register = |index| inst.reg(index).map(|operand| operand.reg);
        let moves = match inst.opcode.as_str() {
            "ADDWri" | "ADDXri" => inst.imm(2) == Some(0),
            "ORRv8i8" | "ORRv16i8" | "ORR_ZZZ" => register(1) == register(2),
            "FMOVHr" | "FMOVSr" | "FMOVDr" => true,
            _ => false,
        };
        (moves && register(1).is_some()).then_some(Move { to: 0, from: 1 })
    }

    fn has_32_bit_pointers(&self, triple: &str) -> bool {
        triple.contains("_32") || triple.ends_with("ilp32")
    }

    fn semantics(&self) -> &'static dyn crate::Semantics {
        &semantics::Rules
    }

    fn jump(&self) -> &'static str {
        "B"
    }

    fn inverted(&self, inst: &InstData) -> Option<InstData> {
        // Conditions 14 and 15 both mean "always".
        if inst.opcode == "Bcc" {
            with_flipped(inst, 0, 14)
        } else {
            with_opposite(inst, OPPOSITES)
        }
    }
}
