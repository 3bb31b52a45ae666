//! How many instructions real programs execute, counted by a plug-in for QEMU. The C library's do not count.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use mirlathe_driver::process::Job;
use mirlathe_driver::tools;

use super::against;
use crate::supply::{self, DebugInfo, Machine, Profile, Program, Unit, cache};

/// Count the instructions that Lua and zlib execute, with greedy and with the pass.
#[derive(clap::Args)]
pub(super) struct Args {
    /// Which machines.
    #[arg(long, value_delimiter = ',', default_values = ["x86-64", "aarch64", "riscv64"])]
    machines: Vec<Machine>,
    /// Also print so many functions, those that lose most.
    #[arg(long, default_value_t = 0)]
    worst: usize,
}

/// Lua otherwise seeds its hashes and its sort from the clock.
const STEADY: [&str; 2] = ["-Dluai_makeseed(L)=1", "-Dl_randomizePivot()=1"];

pub(super) fn run(args: &Args) -> Result<()> {
    let (mirlathe, dir) = (supply::mirlathe(Profile::Dev)?, tempfile::tempdir()?);
    for (&machine, program) in
        args.machines.iter().flat_map(|it| [(it, Program::Lua), (it, Program::Zlib)])
    {
        let (mut theirs, mut ours) = (Vec::new(), Vec::new());
        for mut unit in program.units()? {
            unit.flags
                .extend(STEADY.map(str::to_owned).into_iter().filter(|_| program == Program::Lua));
            let compile = |job: Job| {
                anyhow::Ok(
                    job.args(machine.clang_flags()?)
                        .args(["-Xclang", "-disable-llvm-passes", "-c"])
                        .arg(supply::ir(&unit, machine, DebugInfo::Without)?),
                )
            };
            let Unit { name, .. } = &unit;
            theirs.push(cache::output_of(
                &format!("obj/{machine}/{name}.o"),
                compile(Job::new(tools::llvm("clang")?))?,
            )?);
            let object = dir.path().join(format!("{name}.o"));
            compile(Job::new(&mirlathe).args(["cc", "--passes=ssa-regalloc", "--require-passes"]))?
                .arg("-o")
                .arg(&object)
                .check()?;
            ours.push(object);
        }
        let [(expected, theirs), (printed, ours)] =
            [count(machine, &theirs, dir.path())?, count(machine, &ours, dir.path())?];
        ensure!(printed == expected, "{} prints something else on {machine}", program.name());
        println!(
            "{} on {machine}: {}",
            program.name(),
            against(ours.values().sum(), theirs.values().sum())
        );
        let mut each: Vec<_> = ours
            .iter()
            .map(|(name, &count)| (name, count, theirs.get(name).copied().unwrap_or(0)))
            .collect();
        each.sort_by_key(|it| it.2 as i64 - it.1 as i64);
        each.iter().take(args.worst).for_each(|it| println!("  {}: {}", it.0, against(it.1, it.2)));
    }
    Ok(())
}

/// What the program prints, and the instructions that each of its own functions executes.
fn count(
    machine: Machine,
    objects: &[PathBuf],
    dir: &Path,
) -> Result<(Vec<u8>, BTreeMap<String, u64>)> {
    let source = cache::text(
        "src/count-instructions.c",
        include_str!("../../programs/count-instructions.c"),
    )?;
    let plugin = cache::output_of(
        "bin/count-instructions.so",
        Job::new(tools::llvm("clang")?).args(["-O2", "-shared", "-fPIC"]).arg(source),
    )?;
    let (program, log) = (dir.join("program"), dir.join("counts"));
    machine.link(objects, &["-static", "-lm"], &program)?;
    let qemu = tools::program(
        &format!("qemu-{}", machine.triple().split('-').next().unwrap_or_default()),
        "qemu-user",
    )?;
    let job =
        Job::new(qemu).args(if machine == Machine::RiscV { &[][..] } else { &["-cpu", "max"] });
    let outcome = job
        .arg("-plugin")
        .arg(plugin)
        .args(["-d", "plugin", "-D"])
        .arg(&log)
        .arg(&program)
        .check()?;
    let symbols =
        Job::new(tools::llvm("llvm-nm")?).args(["--defined-only", "-j"]).args(objects).check()?;
    let (symbols, log) = (symbols.stdout_text(), fs::read_to_string(log)?);
    let (own, mut counts): (HashSet<&str>, _) = (symbols.lines().collect(), BTreeMap::new());
    for (name, count) in
        log.lines().filter_map(|line| line.split_once(' ')).filter(|it| own.contains(it.0))
    {
        *counts.entry(name.to_owned()).or_default() += count.parse::<u64>()?;
    }
    Ok((outcome.stdout, counts))
}
