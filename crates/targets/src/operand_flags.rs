//! The names that stand in an operand's `target-flags(...)`, in LLVM 22.

use crate::Arch;

const X86: &str = "x86-got-absolute-address x86-pic-base-offset x86-got x86-gotoff x86-gotpcrel \
    x86-gotpcrel-norelax x86-plt x86-tlsgd x86-tlsld x86-tlsldm x86-gottpoff x86-indntpoff \
    x86-tpoff x86-dtpoff x86-ntpoff x86-gotntpoff x86-dllimport x86-darwin-nonlazy \
    x86-darwin-nonlazy-pic-base x86-tlvp x86-tlvp-pic-base x86-secrel x86-coffstub";

const AARCH64: &str = "aarch64-page aarch64-pageoff aarch64-g3 aarch64-g2 aarch64-g1 aarch64-g0 \
    aarch64-hi12 aarch64-coffstub aarch64-got aarch64-nc aarch64-s aarch64-tls aarch64-dllimport \
    aarch64-prel aarch64-tagged aarch64-arm64ec-callmangle";

const HEXAGON: &str = "hexagon-pcrel hexagon-got hexagon-lo16 hexagon-hi16 hexagon-gprel \
    hexagon-gdgot hexagon-gdplt hexagon-ie hexagon-iegot hexagon-tprel hexagon-ext";

const AMDGPU: &str = "amdgpu-gotprel amdgpu-gotprel32-lo amdgpu-gotprel32-hi amdgpu-gotprel64 \
    amdgpu-rel32-lo amdgpu-rel32-hi amdgpu-rel64 amdgpu-abs32-lo amdgpu-abs32-hi amdgpu-abs64";

const RISCV: &str = "riscv-call riscv-lo riscv-hi riscv-pcrel-lo riscv-pcrel-hi riscv-got-hi \
    riscv-tprel-lo riscv-tprel-hi riscv-tprel-add riscv-tls-got-hi riscv-tls-gd-hi \
    riscv-tlsdesc-hi riscv-tlsdesc-load-lo riscv-tlsdesc-add-lo riscv-tlsdesc-call";

impl Arch {
    /// The flags that its operands can have.
    #[doc(hidden)]
    pub fn operand_flags(self) -> impl Iterator<Item = &'static str> + Clone {
        let names = match self {
            Arch::X86 => X86,
            Arch::AArch64 => AARCH64,
            Arch::Hexagon => HEXAGON,
            Arch::Amdgpu => AMDGPU,
            Arch::RiscV => RISCV,
        };
        names.split_ascii_whitespace()
    }
}
