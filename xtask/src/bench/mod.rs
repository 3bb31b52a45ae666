//! Benchmarks. Each figure is a ratio to LLVM, or to a smaller input, in the same run.

mod campaigns;
mod check;
mod crashes;
mod inside;
mod lsp;
mod rdf;
mod reading;
mod reduce;
mod run;
mod show;
mod sizes;
mod spill2reg;

use std::fmt;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use mirlathe_driver::process::Job;
use xtask::supply::{self, Profile};

use self::campaigns::CAMPAIGNS;

/// A benchmark takes the release build of `mirlathe`.
type Benchmark = fn(&Path) -> Result<()>;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("reading", reading::run),
    ("check", check::run),
    ("run", run::run),
    ("sizes", sizes::run),
    ("show", show::run),
    ("reduce", reduce::run),
    ("crashes", crashes::run),
    ("lsp", lsp::run),
    ("rdf-opt", rdf::scaling),
    ("cc", inside::building),
    ("audit-time", inside::auditing),
    ("spill2reg", spill2reg::scaling),
    ("spill-kernels", spill2reg::kernels),
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The benchmarks and campaigns to run; by default the benchmarks.
    #[arg(value_parser = clap::builder::PossibleValuesParser::new(names()))]
    names: Vec<String>,
    /// Run the campaigns too, and so give every figure of the docs. That takes hours.
    #[arg(long, conflicts_with = "names")]
    all: bool,
}

/// All that can be run by name.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    BENCHMARKS.iter().map(|row| row.0).chain(CAMPAIGNS.iter().map(|row| row.0))
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let mirlathe = supply::mirlathe(Profile::Release)?;
    let is_named = |name: &str| args.names.iter().any(|wanted| wanted == name);
    for (name, benchmark) in
        BENCHMARKS.iter().filter(|row| args.names.is_empty() || is_named(row.0))
    {
        println!("## {name}");
        benchmark(&mirlathe)?;
    }
    for (name, tasks) in CAMPAIGNS.iter().filter(|row| args.all || is_named(row.0)) {
        println!("## {name}");
        campaigns::run(&mirlathe, tasks)?;
    }
    Ok(())
}

/// What a command cost, in the fastest of its runs.
#[derive(Clone, Copy)]
struct Cost {
    wall: Duration,
    cpu: Duration,
    memory: u64,
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let megabytes = self.memory as f64 / 1e6;
        write!(f, "{:.2?} ({:.2?} CPU), {megabytes:.0} MB", self.wall, self.cpu)
    }
}

/// Runs `job`, which must succeed, `runs` times.
fn measure(job: &Job, runs: usize) -> Result<Cost> {
    let mut best = Cost { wall: Duration::MAX, cpu: Duration::MAX, memory: 0 };
    for _ in 0..runs {
        let outcome = job.check()?;
        if outcome.wall < best.wall {
            best = Cost { wall: outcome.wall, cpu: outcome.cpu, memory: outcome.peak_memory };
        }
    }
    Ok(best)
}

/// Prints our cost beside LLVM's.
fn compare(what: &str, ours: Cost, llvm: Cost) {
    let (speed, memory) =
        (llvm.wall.div_duration_f64(ours.wall), ours.memory as f64 / llvm.memory as f64);
    let by_cpu = llvm.cpu.div_duration_f64(ours.cpu);
    println!(
        "{what}: mirlathe {ours}; LLVM {llvm}; {speed:.1} times as fast ({by_cpu:.1} by CPU), {memory:.2} of the memory"
    );
}

/// Prints what an input ten times the size costs.
fn growth(what: &str, small: Cost, large: Cost) {
    let (time, memory) =
        (large.wall.div_duration_f64(small.wall), large.memory as f64 / small.memory as f64);
    println!("{what}: {small} to {large}; {time:.1} times the time, {memory:.1} times the memory");
}
