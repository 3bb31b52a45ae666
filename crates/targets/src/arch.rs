//! The architectures that have embedded tables.

use std::sync::OnceLock;

use crate::Table;
use crate::backend::{Backend, Variant};

/// An architecture with an embedded table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Arch {
    /// x86, 32 and 64 bits.
    X86,
    /// AArch64.
    AArch64,
    /// Hexagon.
    Hexagon,
    /// AMDGPU's GCN and later.
    Amdgpu,
    /// RISC-V, 32 and 64 bits.
    RiscV,
}

impl Arch {
    /// All of them.
    #[doc(hidden)]
    pub const ALL: [Arch; 5] = [Arch::X86, Arch::AArch64, Arch::Hexagon, Arch::Amdgpu, Arch::RiscV];

    /// The architecture of a triple, or of a name that `-march` takes.
    pub fn of_triple(triple: &str) -> Option<Arch> {
        Some(match triple.split('-').next()? {
            "x86" | "x86_64" | "x86_64h" | "amd64" | "i386" | "i486" | "i586" | "i686" | "i786" => {
                Arch::X86
            }
            "aarch64" | "aarch64_be" | "aarch64_32" | "arm64" | "arm64e" | "arm64ec"
            | "arm64_32" => Arch::AArch64,
            "hexagon" => Arch::Hexagon,
            "amdgcn" | "amdgpu" => Arch::Amdgpu,
            "riscv" | "riscv32" | "riscv64" | "riscv32be" | "riscv64be" => Arch::RiscV,
            _ => return None,
        })
    }

    /// The name of its folder and its table.
    pub fn name(self) -> &'static str {
        match self {
            Arch::X86 => "x86",
            Arch::AArch64 => "aarch64",
            Arch::Hexagon => "hexagon",
            Arch::Amdgpu => "amdgpu",
            Arch::RiscV => "riscv",
        }
    }

    /// The configurations that its table covers.
    #[doc(hidden)]
    pub fn variants(self) -> &'static [Variant<'static>] {
        self.backend().variants()
    }

    /// Its embedded table, in the first variant. `None` only while the format is being changed,
    /// so that the task that writes the tables can still be built.
    #[doc(hidden)]
    pub fn table(self) -> Option<Table> {
        static TABLES: [OnceLock<Option<Table>>; 5] = [const { OnceLock::new() }; 5];
        *TABLES[self as usize].get_or_init(|| Table::in_place(self.backend().embedded()).ok())
    }

    pub(crate) fn backend(self) -> &'static dyn Backend {
        match self {
            Arch::X86 => &crate::x86::X86,
            Arch::AArch64 => &crate::aarch64::AArch64,
            Arch::Hexagon => &crate::hexagon::Hexagon,
            Arch::Amdgpu => &crate::amdgpu::Amdgpu,
            Arch::RiscV => &crate::riscv::RiscV,
        }
    }
}
