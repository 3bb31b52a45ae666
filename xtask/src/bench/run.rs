//! The interpreter beside LLVM's, on the same program.

use std::path::Path;

use anyhow::{Context, Result};
use mirlathe_driver::process::Job;
use mirlathe_driver::tools;
use xtask::run_programs::{Stage, files, portable_units};
use xtask::supply::{Machine, Program, Unit};

use super::{compare, measure};

/// Runs `mir`, and prints how many instructions that takes a second.
fn speed(mirlathe: &Path, what: &str, mir: &Path) -> Result<super::Cost> {
    let job = Job::new(mirlathe).args(["run", "--json"]).arg(mir);
    let outcome: serde_json::Value = serde_json::from_slice(&job.check()?.stdout)?;
    let (steps, cost) = (outcome["steps"].as_f64().context("no steps")? / 1e6, measure(&job, 1)?);
    println!(
        "{what}: {steps:.0} million instructions, {:.0} million a second of CPU",
        steps / cost.cpu.as_secs_f64()
    );
    Ok(cost)
}

pub(super) fn run(mirlathe: &Path) -> Result<()> {
    // LLVM's interpreter lacks most intrinsics, so this program needs none.
    let flags = ["-fno-vectorize", "-fno-slp-vectorize"];
    let scalar =
        [Unit::from_text("scalar.c", include_str!("../../programs/run/scalar.c"), &flags)?];
    let ir = files(Machine::X86_64, "scalar", &scalar, Stage::Final)?.0;
    let lli = measure(&Job::new(tools::llvm("lli")?).arg("-force-interpreter").arg(ir), 1)?;
    for machine in [Machine::X86_64, Machine::AArch64, Machine::RiscV] {
        for stage in [Stage::Selected, Stage::Final] {
            let mir = files(machine, "scalar", &scalar, stage)?.1.context("no MIR")?;
            let what = format!("scalar.c on {machine}, {stage:?}");
            compare(&what, speed(mirlathe, &what, &mir)?, lli);
        }
        let mir = files(machine, "zlib", &portable_units(Program::Zlib, machine)?, Stage::Final)?
            .1
            .context("no MIR")?;
        speed(mirlathe, &format!("zlib on {machine}"), &mir)?;
    }
    Ok(())
}
