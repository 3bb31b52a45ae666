//! AArch64.

pub mod sve;

use mirlathe_ir::InstData;

use crate::Variant;
use crate::arch::{Behaviour, with_flipped, with_opposite};
use crate::processor::Processor;

pub(crate) struct AArch64;

const VARIANTS: &[Variant] = &[
    Variant::plain("elf", "aarch64-linux-gnu", "generic"),
    Variant::plain("elf-sve", "aarch64-linux-gnu", "generic").probed("+sve"),
    Variant::plain("android", "aarch64-linux-android", "generic"),
    Variant::plain("darwin", "arm64-apple-macosx", "generic"),
    Variant::plain("windows", "aarch64-pc-windows-msvc", "generic"),
    Variant::plain("arm64ec", "arm64ec-pc-windows-msvc", "generic"),
];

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
        } else if processor.runs_on(&[
            "darwin",
            "macos",
            "ios",
            "tvos",
            "watchos",
            "xros",
            "driverkit",
        ]) {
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
