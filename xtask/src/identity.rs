//! `cargo xtask identity`: with no pass, `mirlathe cc` must make clang's own objects, even when the
//! plug-in gets every instruction back as an edit.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use mirlathe_driver::process::Job;
use rayon::prelude::*;
use xtask::supply::{self, Machine, Profile, Program, Unit, cache};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Take Lua, zlib, bzip2, a C++ library and GPU kernels, and not only the slice that CI runs.
    #[arg(long)]
    all: bool,
    /// Which machines [default: one of each target].
    #[arg(long, value_delimiter = ',')]
    machines: Vec<Machine>,
}

/// No optimization, and a distribution's flags.
const FLAG_SETS: [&str; 2] = ["-O0", "-O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2 -fPIC"];

const MODES: [&[&str]; 2] = [&[], &["--round-trip"]];

fn programs(machine: Machine, all: bool) -> Vec<Program> {
    let is_gpu = Machine::GPUS.contains(&machine);
    let has_cxx =
        if all { !is_gpu && machine != Machine::Hexagon } else { machine == Machine::X86_64 };
    let mut programs = vec![Program::Features];
    programs.extend(has_cxx.then_some(if all { Program::Json } else { Program::Exceptions }));
    if all {
        programs.extend(if is_gpu { &[Program::Kernels][..] } else { &Program::C });
    }
    programs
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let mirlathe = supply::mirlathe(Profile::Dev)?;
    let usual = Machine::CPUS.into_iter().chain([Machine::Gfx90a]).collect();
    let mut differing = 0;
    for machine in if args.machines.is_empty() { usual } else { args.machines.clone() } {
        let units = programs(machine, args.all).into_iter().map(Program::units);
        let units = units.collect::<Result<Vec<_>>>()?.concat();
        for flags in FLAG_SETS {
            let results = units.par_iter().map(|unit| compare(&mirlathe, machine, unit, flags));
            let results = results.collect::<Result<Vec<_>>>()?;
            let [plain, sent] = [0, 1].map(|mode| results.iter().filter(|same| same[mode]).count());
            println!(
                "{machine} {flags}: of {} objects, {plain} are clang's, and {sent} after a round trip",
                units.len()
            );
            differing += 2 * units.len() - plain - sent;
        }
    }
    ensure!(differing == 0, "{differing} objects are not clang's");
    Ok(())
}

/// Whether the object is clang's, in each mode.
fn compare(mirlathe: &Path, machine: Machine, unit: &Unit, flags: &str) -> Result<Vec<bool>> {
    // Hexagon borrows its headers, whose checked forms do not fit it.
    let unfortified = (machine == Machine::Hexagon).then_some("-U_FORTIFY_SOURCE");
    // Debug information names the working directory, and the cache does not know of that.
    let own = |job: Job| {
        job.args(&unit.flags)
            .args(flags.split(' '))
            .args(unfortified)
            .arg("-fdebug-compilation-dir=.")
            .arg("-c")
            .arg(&unit.path)
    };
    let direct = fs::read(cache::output_of(
        &format!("obj/{machine}/{}.o", unit.name),
        own(machine.clang()?),
    )?)?;
    let same = |mode: &[&str]| {
        let cc = Job::new(mirlathe).args(["cc", "--passes=none", "--require-passes"]).args(mode);
        let job = own(cc.args(machine.clang_flags()?)).args(["-o", "-"]);
        let outcome = job.run()?;
        let is_same = outcome.success() && outcome.stdout == direct;
        if !is_same {
            println!("DIFFERS: {job}\n{}", outcome.stderr_excerpt());
        }
        Ok(is_same)
    };
    MODES.into_iter().map(same).collect()
}
