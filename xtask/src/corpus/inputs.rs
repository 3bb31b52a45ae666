//! The files of a corpus run.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use mirlathe_driver::handover::{Point, last_rewriter};
use mirlathe_driver::process::Job;
use mirlathe_driver::tools;
use rayon::prelude::*;
use xtask::supply::{self, DebugInfo, Machine, Program, Unit, cache};

pub(super) struct Input {
    pub(super) path: PathBuf,
    /// Flags for llc.
    pub(super) flags: Vec<String>,
    /// The release of llc that judges it.
    pub(super) release: u32,
    /// Whether it is llc's own output, which `--reprint` must make readable.
    pub(super) must_be_valid: bool,
}

impl Input {
    /// The flags that choose the target.
    pub(super) fn target_flags(&self) -> impl Iterator<Item = &String> {
        let names = ["mtriple=", "march=", "mcpu=", "mattr="];
        self.flags.iter().filter(move |flag| {
            names.iter().any(|name| flag.trim_start_matches('-').starts_with(name))
        })
    }
}

pub(super) fn in_folder(dir: &Path) -> Result<Vec<Input>> {
    let index = fs::read_to_string(dir.join("index.tsv")).unwrap_or_default();
    let rows = index.lines().filter_map(|line| line.split_once('\t'));
    let flags: HashMap<PathBuf, &str> =
        rows.map(|(path, rest)| (dir.join(path), rest.split('\t').next().unwrap_or(""))).collect();
    let files = crate::tidy::files(dir).with_context(|| format!("reading {}", dir.display()))?;
    let inputs = files
        .into_iter()
        .filter(|path| path.extension().is_some_and(|end| end == "mir"))
        .map(|path| {
            let flags = flags
                .get(&path)
                .copied()
                .unwrap_or("")
                .split_whitespace()
                .map(str::to_owned)
                .collect();
            Input { path, flags, release: tools::LLVM_VERSION, must_be_valid: false }
        });
    Ok(inputs.collect())
}

fn stages(machine: Machine) -> [Point<'static>; 5] {
    [
        Point::After("finalize-isel"),
        Point::Before("phi-node-elimination"),
        Point::Before("greedy"),
        last_rewriter(machine.arch()),
        Point::After("livedebugvalues"),
    ]
}

fn flags_of(machine: Machine) -> Vec<String> {
    machine.llc_flags().iter().map(|&flag| flag.to_owned()).collect()
}

pub(super) fn real() -> Result<Vec<Input>> {
    let mut compiles: Vec<(Unit, Machine, DebugInfo)> = Vec::new();
    let on_cpus = Program::C.into_iter().map(|program| (program, &Machine::CPUS[..]));
    for (program, machines) in on_cpus.chain([(Program::Kernels, &Machine::GPUS[..])]) {
        for unit in program.units()? {
            for &machine in machines {
                compiles.extend(
                    [DebugInfo::Without, DebugInfo::With].map(|g| (unit.clone(), machine, g)),
                );
            }
        }
    }
    let inputs = compiles.par_iter().map(|(unit, machine, debug)| {
        let ir = supply::ir(unit, *machine, *debug)?;
        let at = |stop| {
            let path = supply::mir(&ir, *machine, stop, &[])?;
            Ok(Input {
                path,
                flags: flags_of(*machine),
                release: tools::LLVM_VERSION,
                must_be_valid: true,
            })
        };
        stages(*machine).into_iter().map(at).collect::<Result<Vec<Input>>>()
    });
    Ok(inputs.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// An older llc does not read newer IR, so the IR comes from clang 14, which all three read.
pub(super) fn from_older_llc() -> Result<Vec<Input>> {
    let mut compiles: Vec<(Unit, Machine, u32)> = Vec::new();
    for unit in [Program::Zlib, Program::Bzip2]
        .map(Program::units)
        .into_iter()
        .flat_map(Result::into_iter)
        .flatten()
    {
        let machines = Machine::CPUS.into_iter().cycle().skip(compiles.len() / 3);
        compiles.extend(
            machines.zip([14, 16, 19]).map(|(machine, release)| (unit.clone(), machine, release)),
        );
    }
    let inputs = compiles.par_iter().map(|&(ref unit, machine, release)| {
        let clang = Job::new(tools::llvm_release("clang", 14)?).args(machine.clang_flags()?);
        let clang = clang
            .args(&unit.flags)
            .args(["-march=armv8-a"].iter().filter(|_| machine == Machine::AArch64));
        let clang =
            clang.args(["-g", "-fno-discard-value-names", "-S", "-emit-llvm"]).arg(&unit.path);
        let ir = cache::output_of(&format!("old/{}.ll", unit.name), clang)?;
        let flags = if machine == Machine::AArch64 { Vec::new() } else { flags_of(machine) };
        let at = |stop: Point| {
            let llc =
                Job::new(tools::llvm_release("llc", release)?).args(&flags).arg(stop.stop_flag());
            let path = cache::output_of(&format!("old/{}.{release}.mir", unit.name), llc.arg(&ir))?;
            Ok(Input { path, flags: flags.clone(), release, must_be_valid: false })
        };
        let stops = [
            Point::After("finalize-isel"),
            Point::After("virtregrewriter"),
            Point::After("livedebugvalues"),
        ];
        stops.into_iter().map(at).collect::<Result<Vec<Input>>>()
    });
    Ok(inputs.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}
