//! The programs of a survey, as IR.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use mirlathe_driver::process::Job;
use rayon::prelude::*;
use xtask::generate;
use xtask::supply::{self, DebugInfo, Machine, Program, Unit, cache};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Source {
    Lua,
    Zlib,
    Bzip2,
    /// Small C functions, also for the GPUs.
    Features,
    /// OpenCL, for the GPUs only.
    Kernels,
    /// Generated kernels with divergent branches, for the GPUs only.
    Divergent,
    /// C++ that throws.
    Exceptions,
    /// C++ that uses the standard library.
    Containers,
    /// Rust that uses the standard library.
    Rust,
}

impl Source {
    /// What clang compiles of it for `machine`.
    fn units(self, machine: Machine) -> Result<Vec<Unit>> {
        let is_gpu = Machine::GPUS.contains(&machine);
        match self {
            Source::Features => Program::Features.units(),
            Source::Kernels if is_gpu => Program::Kernels.units(),
            Source::Divergent if is_gpu => {
                Ok(vec![Unit::from_text("divergent.c", &generate::divergent(0..10), &[])?])
            }
            _ if is_gpu => Ok(Vec::new()),
            Source::Lua => Program::Lua.units(),
            Source::Zlib => Program::Zlib.units(),
            Source::Bzip2 => Program::Bzip2.units(),
            // Hexagon has no C++ library.
            _ if machine == Machine::Hexagon => Ok(Vec::new()),
            Source::Exceptions => Program::Exceptions.units(),
            Source::Containers => Program::Containers.units(),
            Source::Kernels | Source::Divergent | Source::Rust => Ok(Vec::new()),
        }
    }
}

/// The IR of `sources` and of so many Csmith programs, as far as they are for `machine`.
pub(super) fn ir_files(sources: &[Source], csmith: u64, machine: Machine) -> Result<Vec<PathBuf>> {
    let mut units = Vec::new();
    for source in sources {
        units.extend(source.units(machine)?);
    }
    for seed in (1..=csmith).filter(|_| Machine::CPUS.contains(&machine)) {
        units.extend(supply::csmith(seed)?);
    }
    let files = units.par_iter().map(|unit| supply::ir(unit, machine, DebugInfo::Without));
    let mut files = files.collect::<Result<Vec<_>>>()?;
    let is_64_bit_cpu = Machine::CPUS.contains(&machine) && machine != Machine::Hexagon;
    if sources.contains(&Source::Rust) && is_64_bit_cpu {
        files.push(rust(machine)?);
    }
    Ok(files)
}

/// Only the host's standard library is installed. So this is the host's IR with another triple, which
/// is valid code though it could not be linked.
fn rust(machine: Machine) -> Result<PathBuf> {
    let source = cache::text("src/collections.rs", include_str!("../../programs/collections.rs"))?;
    let rustc = Job::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    let rustc = rustc.args(["--edition=2024", "--crate-name=collections", "--emit=llvm-ir"]);
    let host = cache::output_of("ir/rust.ll", rustc.args(["-O", "-Ccodegen-units=1"]).arg(source))?;
    let text = fs::read_to_string(host)?;
    let lines = text.lines().filter(|line| !line.starts_with("target ")).map(|line| {
        let is_cpu = |word: &&str| word.starts_with("\"target-cpu\"=");
        Vec::from_iter(line.split(' ').filter(|word| !is_cpu(word))).join(" ") + "\n"
    });
    let text = format!("target triple = \"{}\"\n{}", machine.triple(), String::from_iter(lines));
    cache::text(&format!("ir/{machine}/rust.ll"), &text)
}
