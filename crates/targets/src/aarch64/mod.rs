//! AArch64.

pub(crate) mod restart;

use mirlathe_ir::InstData;

use crate::backend::{Backend, with_flipped, with_opposite};
use crate::processor::Processor;
use crate::reserved::Exceptions;
use crate::{PhysReg, Reserved, Table, Variant};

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

impl Backend for AArch64 {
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

    fn cpu_alias(&self, cpu: &str) -> Option<&'static str> {
        Some(match cpu {
            "cobalt-100" => "neoverse-n2",
            "cyclone" | "apple-a8" | "apple-a9" => "apple-a7",
            "apple-s4" | "apple-s5" => "apple-a12",
            "apple-s6" | "apple-s7" | "apple-s8" => "apple-a13",
            "apple-m1" => "apple-a14",
            "apple-m2" => "apple-a15",
            "apple-m3" | "apple-s9" | "apple-s10" => "apple-a16",
            "apple-a18" => "apple-m4",
            "apple-a19" | "apple-latest" => "apple-m5",
            _ => return None,
        })
    }

    fn default_cpu(&self, triple: &str) -> &'static str {
        if triple.starts_with("arm64e-") { "apple-a12" } else { "generic" }
    }

    /// The table shows X29 as always reserved, but a leaf function may allocate it.
    fn reserved(&self, table: Table, reg: PhysReg, _: &Exceptions) -> Option<Reserved> {
        table.overlap(reg, table.register("fp")?).then_some(Reserved::Depends)
    }

    fn has_32_bit_pointers(&self, triple: &str) -> bool {
        triple.contains("_32") || triple.ends_with("ilp32")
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
