//! The supply of programs, IR and MIR for campaigns and benchmarks.
//!
//! ```no_run
//! use mirlathe_driver::handover::Point;
//! use xtask::supply::{self, DebugInfo, Machine, Program};
//!
//! for unit in Program::Zlib.units()? {
//!     let ir = supply::ir(&unit, Machine::Hexagon, DebugInfo::With)?;
//!     let mir = supply::mir(&ir, Machine::Hexagon, Point::Before("greedy"), &[])?;
//!     println!("{}", mir.display());
//! }
//! # anyhow::Ok(())
//! ```

pub mod cache;
mod csmith;
pub mod kernels;
mod machine;
mod program;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mirlathe_driver::handover::{Point, workaround_flags};
use mirlathe_driver::process::{Ending, Job, Outcome};

pub use csmith::{csmith, csmith_output};
pub use machine::Machine;
pub use program::{Program, Unit};

/// Whether to compile with `-g`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DebugInfo {
    /// No debug information.
    Without,
    /// `-g`.
    With,
}

/// The optimized IR of a unit, as a cached `.ll` file.
pub fn ir(unit: &Unit, machine: Machine, debug: DebugInfo) -> Result<PathBuf> {
    let job = machine.clang()?.args(&unit.flags).args(["-S", "-emit-llvm"]).arg(&unit.path);
    let job = job.args((debug == DebugInfo::With).then_some("-g"));
    cache::output_of(&format!("ir/{machine}/{}.ll", unit.name), job)
}

/// The MIR of a cached `.ll` file at a stop point, as a cached file. `flags` go to llc after the
/// machine's own and the workarounds, so that the MIR can be restarted and run.
pub fn mir(ir: &Path, machine: Machine, stop: Point<'_>, flags: &[&str]) -> Result<PathBuf> {
    let job = machine.llc()?.args(workaround_flags(machine.arch())).args(flags);
    let name = format!("mir/{machine}/{}.{stop}.mir", cache::stem(ir));
    cache::output_of(&name, job.arg(stop.stop_flag()).arg(ir))
}

/// Runs a program, which hangs if it has had `patience` of the processor, however long that took on a
/// busy machine.
pub fn run_patiently(job: Job, patience: Duration) -> Result<Outcome> {
    let mut limit = patience * 3 / 2;
    loop {
        let outcome = job.clone().time_limit(limit).run()?;
        let is_starved = outcome.cpu < patience && limit < Duration::from_secs(60);
        if outcome.ending != Ending::TimedOut || !is_starved {
            return Ok(outcome);
        }
        limit *= 3;
    }
}

/// How to build `mirlathe`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// Quick to build, with overflow checks: for campaigns.
    Dev,
    /// For benchmarks.
    Release,
}

/// Builds the `mirlathe` command and returns a copy of it, which later builds do not disturb.
/// `MIRLATHE_BIN` names a binary to use instead.
pub fn mirlathe(profile: Profile) -> Result<PathBuf> {
    if let Some(path) = std::env::var_os("MIRLATHE_BIN") {
        return Ok(std::path::absolute(path)?);
    }
    let mut cargo = cargo();
    cargo.args(["build", "--quiet", "--bin=mirlathe", "--message-format=json-render-diagnostics"]);
    cargo.args((profile == Profile::Release).then_some("--release")).current_dir(root());
    let output = cargo.stderr(std::process::Stdio::inherit()).output()?;
    ensure!(output.status.success(), "cannot build mirlathe");
    let built = String::from_utf8_lossy(&output.stdout)
        .lines()
        .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok())
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .context("cargo built no executable")?;
    let key = (&built, built.metadata()?.modified()?);
    cache::file("bin/mirlathe", key, |copy| Ok(std::fs::copy(&built, copy).map(drop)?))
}

/// The root of the checkout.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(1).unwrap_or(Path::new(".")).to_owned()
}

/// The cargo that is running us.
pub fn cargo() -> std::process::Command {
    std::process::Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

fn llvm(tool: &str) -> Result<Job> {
    Ok(Job::new(mirlathe_driver::tools::llvm(tool)?))
}
