//! `cargo xtask pressure`: holds the pressure, limits and occupancy of `show` to llc's.

mod cpus;
mod gpus;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use mirlathe_driver::process::Job;
use serde_json::Value;

use crate::supply::kernels::KernelSet;
use crate::supply::{self, Profile};

/// Compare the occupancy and the register limits that `show` gives with llc's.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    kernels: KernelSet,
    /// How many kernels with random demands and attributes to take for each processor.
    #[arg(long, default_value_t = 6)]
    demands: u64,
    /// The processors for those.
    #[arg(long, value_delimiter = ',', default_values = ["gfx900", "gfx90a", "gfx1100"])]
    processors: Vec<String>,
    /// Also look at the allocated functions of Lua, zlib and bzip2 on each CPU.
    #[arg(long)]
    real: bool,
}

/// Fails if any figure contradicts llc.
pub fn run(args: &Args) -> Result<()> {
    let mirlathe = &supply::mirlathe(Profile::Dev)?;
    let mut failures = gpus::run(mirlathe, args)?;
    failures.extend(cpus::limits(mirlathe)?);
    if args.real {
        failures.extend(cpus::programs(mirlathe)?);
    }
    failures.iter().for_each(|failure| println!("FAILED: {failure}"));
    ensure!(failures.is_empty(), "{} failures", failures.len());
    Ok(())
}

/// What `show` says of each function in `file`. `flags` are those of llc.
fn shown(mirlathe: &Path, file: &Path, flags: &[&str]) -> Result<Vec<Value>> {
    let flags = flags.iter().filter(|it| it.starts_with("-mcpu") || it.starts_with("-mattr"));
    let outcome = Job::new(mirlathe).args(["show", "--json"]).args(flags).arg(file).check()?;
    let mut all: Value = serde_json::from_slice(&outcome.stdout)?;
    serde_json::from_value(all["functions"].take()).context("reading what `show` printed")
}

/// The name, the peak and the limit of each register file that `function` uses.
fn peaks(function: &Value) -> impl Iterator<Item = (&str, u64, u64)> {
    let rows = function["peak_pressure"].as_array().into_iter().flatten();
    rows.filter_map(|it| Some((it["set"].as_str()?, it["peak"].as_u64()?, it["limit"].as_u64()?)))
}

/// A complaint for each register file of an allocated `function` that is above its limit.
fn above_limits(function: &Value, file: &Path) -> Vec<String> {
    let above = peaks(function).filter(|(_, peak, limit)| peak > limit);
    let name = &function["name"];
    above
        .map(|(set, peak, limit)| format!("{name} in {}: {set} {peak}/{limit}", file.display()))
        .collect()
}
