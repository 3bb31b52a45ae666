//! How to compile, link and run for each target.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use mirlathe_driver::process::Job;
use mirlathe_driver::tools;
use mirlathe_targets::Arch;

use super::{cache, llvm};

/// A target with fixed flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Machine {
    /// x86-64 Linux, position-independent.
    #[value(name = "x86-64")]
    X86_64,
    /// Armv9-A Linux, with SVE2.
    #[value(name = "aarch64")]
    AArch64,
    /// RV64GC Linux.
    #[value(name = "riscv64")]
    RiscV,
    /// Hexagon V67 Linux, with no C library but our small runtime.
    Hexagon,
    /// AMDGPU with waves of 64 lanes. Nothing runs.
    Gfx90a,
    /// AMDGPU with waves of 32 lanes. Nothing runs.
    Gfx1101,
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = clap::ValueEnum::to_possible_value(self).ok_or(fmt::Error)?;
        f.pad(name.get_name())
    }
}

const LIBCLC: &str = "/usr/lib/clc/amdgcn-amd-amdhsa.bc";
const ARM_HEADERS: &str = "/usr/aarch64-linux-gnu/include";

impl Machine {
    /// The machines whose programs can run.
    pub const CPUS: [Machine; 4] = [Self::X86_64, Self::AArch64, Self::RiscV, Self::Hexagon];
    /// The machines that take [`Program::Kernels`](super::Program::Kernels).
    pub const GPUS: [Machine; 2] = [Self::Gfx90a, Self::Gfx1101];

    /// The target triple.
    pub fn triple(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64-linux-gnu",
            Self::AArch64 => "aarch64-linux-gnu",
            Self::RiscV => "riscv64-linux-gnu",
            Self::Hexagon => "hexagon-unknown-linux-musl",
            Self::Gfx90a | Self::Gfx1101 => "amdgcn-amd-amdhsa",
        }
    }

    /// Its architecture.
    pub fn arch(self) -> Arch {
        match self {
            Self::X86_64 => Arch::X86,
            Self::AArch64 => Arch::AArch64,
            Self::RiscV => Arch::RiscV,
            Self::Hexagon => Arch::Hexagon,
            Self::Gfx90a | Self::Gfx1101 => Arch::Amdgpu,
        }
    }

    /// Flags for compiling with clang or `mirlathe cc`, `-O2` among them; later flags override.
    pub fn clang_flags(self) -> Result<Vec<String>> {
        let own = match self {
            Self::X86_64 => "-fPIE".to_owned(),
            Self::AArch64 => "-march=armv9-a -fno-pic".to_owned(),
            Self::RiscV => "-march=rv64gc -fno-pic".to_owned(),
            Self::Hexagon => {
                // The headers of 32-bit AArch64 stand in for the missing C library's.
                tools::file(ARM_HEADERS, "libc6-dev-arm64-cross")?;
                format!("-mv67 -ffreestanding -fno-pic -G0 -nostdlibinc -idirafter {ARM_HEADERS}")
            }
            Self::Gfx90a | Self::Gfx1101 => {
                tools::file(LIBCLC, "libclc-22")?;
                format!("-mcpu={self} -nogpulib -Xclang -mlink-builtin-bitcode -Xclang {LIBCLC}")
            }
        };
        let all = format!("--target={} -O2 -w {own}", self.triple());
        Ok(all.split(' ').map(str::to_owned).collect())
    }

    /// Flags for every run of llc. It optimizes at `-O2` unless told otherwise.
    pub fn llc_flags(self) -> &'static [&'static str] {
        match self {
            Self::X86_64 => &["-relocation-model=pic"],
            Self::AArch64 => &["-mattr=+v9a,+sve2"],
            Self::RiscV => &["-mattr=+m,+a,+f,+d,+c"],
            Self::Hexagon => &["-mcpu=hexagonv67", "-hexagon-small-data-threshold=0"],
            Self::Gfx90a => &["-mcpu=gfx90a"],
            Self::Gfx1101 => &["-mcpu=gfx1101"],
        }
    }

    /// clang with [`clang_flags`](Self::clang_flags).
    pub fn clang(self) -> Result<Job> {
        Ok(llvm("clang")?.args(self.clang_flags()?))
    }

    /// llc with [`llc_flags`](Self::llc_flags).
    pub fn llc(self) -> Result<Job> {
        Ok(llvm("llc")?.args(self.llc_flags()))
    }

    /// Links objects into a program that [`run`](Self::run) can start; `flags` may add libraries.
    pub fn link(self, objects: &[PathBuf], flags: &[&str], program: &Path) -> Result<()> {
        self.linker(objects, flags, program)?.check()?;
        Ok(())
    }

    /// The job that [`link`](Self::link) runs.
    pub fn linker(self, objects: &[PathBuf], flags: &[&str], program: &Path) -> Result<Job> {
        let job = match self {
            Self::Hexagon => llvm("ld.lld")?.arg(self.hexagon_runtime()?),
            Self::Gfx90a | Self::Gfx1101 => bail!("programs for {self} cannot be linked"),
            _ => {
                let linker = format!("--ld-path={}", tools::llvm("ld.lld")?.display());
                let clang = llvm("clang")?.arg(format!("--target={}", self.triple())).arg(linker);
                clang.args((!self.is_host()).then_some("-static"))
            }
        };
        Ok(job.args(objects).args(flags).arg("-o").arg(program))
    }

    /// The job that runs a program, natively or under QEMU, for at most a minute.
    pub fn run(self, program: &Path) -> Result<Job> {
        self.run_with_vectors(program, 256)
    }

    /// As [`run`](Self::run), with scalable vectors of `bits` bits.
    pub fn run_with_vectors(self, program: &Path, bits: u32) -> Result<Job> {
        let qemu = |name| tools::program(name, "qemu-user").map(Job::new);
        let sve = format!("max,sve-default-vector-length={}", bits / 8);
        let rvv = format!("rv64,v=true,vext_spec=v1.0,vlen={}", bits.min(1024));
        let job = match self {
            _ if self.is_host() => Job::new(program),
            Self::X86_64 => qemu("qemu-x86_64")?.args(["-cpu", "max"]).arg(program),
            Self::AArch64 => qemu("qemu-aarch64")?.args(["-cpu", &sve]).arg(program),
            Self::RiscV => qemu("qemu-riscv64")?.args(["-cpu", &rvv]).arg(program),
            Self::Hexagon => qemu("qemu-hexagon")?.args(["-cpu", "v67"]).arg(program),
            Self::Gfx90a | Self::Gfx1101 => bail!("there is nothing to run {self} code on"),
        };
        Ok(job.time_limit(Duration::from_secs(60)))
    }

    fn is_host(self) -> bool {
        self == Self::X86_64 && cfg!(all(target_arch = "x86_64", target_os = "linux"))
    }

    fn hexagon_runtime(self) -> Result<PathBuf> {
        let source =
            cache::text("src/runtime.c", include_str!("../../programs/hexagon-runtime.c"))?;
        cache::output_of("obj/hexagon/runtime.o", self.clang()?.arg("-c").arg(source))
    }
}
