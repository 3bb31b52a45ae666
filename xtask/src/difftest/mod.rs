//! `cargo xtask difftest`: builds programs with clang alone and through `mirlathe cc`, runs both,
//! and compares what they print.

mod built;
mod case;
mod failure;
mod tally;
mod trial;

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};

use self::case::{Case, Kind};
use self::tally::Tally;
use crate::supply::{self, Machine, Profile};
use crate::waves;

/// Compare programs built directly and through `mirlathe cc`.
#[derive(Clone, Debug, Parser)]
pub struct Args {
    /// A list of passes, as `cc` takes it; repeat the flag to try several. With none, the small
    /// slice that CI runs.
    #[arg(long, short)]
    passes: Vec<String>,
    /// Which programs.
    #[arg(long, value_delimiter = ',', default_value = "csmith")]
    programs: Vec<Kind>,
    /// Which machines [default: all that can run the programs].
    #[arg(long, value_delimiter = ',')]
    machines: Vec<Machine>,
    /// How many programs to take from each generator.
    #[arg(long, short = 'n', default_value_t = 20)]
    count: u64,
    /// The first seed.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// A flag for both builds, such as `--flag=-march=x86-64-v3`.
    #[arg(long = "flag", allow_hyphen_values = true)]
    flags: Vec<String>,
    /// A flag for `mirlathe cc` alone, such as `--verify-each`. The counts of `--stats` are summed.
    #[arg(long = "cc-flag", allow_hyphen_values = true)]
    cc_flags: Vec<String>,
    /// Count the instructions and bytes of the objects.
    #[arg(long)]
    sizes: bool,
    /// Fail if the passes change nothing.
    #[arg(long)]
    expect_changes: bool,
    /// Seconds to spend on reducing the first failure.
    #[arg(long, default_value_t = 120)]
    reduce_for: u64,
    /// How many programs to work on at once [default: one for each core].
    #[arg(long, short)]
    jobs: Option<usize>,
}

/// The campaigns of CI.
const SLICE: &[&str] = &[
    "-p ptrue-coalesce --programs sve -n 3 --expect-changes",
    "-p rdf-opt -p rdf-opt<aggressive;track-reserved> -n 3 --expect-changes",
    "-p spill2reg<force> --programs pressure --machines x86-64 -n 6 --expect-changes",
    "-p rdf-opt,spill2reg<force> --programs zlib,exceptions --machines x86-64 --flag=-g",
    "-p rdf-opt --programs zlib --machines aarch64 --cc-flag=--no-plugin --expect-changes",
    "-p phi-elim -n 2 --expect-changes",
    "-p ssa-regalloc --programs pressure,exceptions --machines x86-64,aarch64 -n 1 --expect-changes",
    "--programs divergent -n 6",
];

struct Campaign {
    args: Args,
    mirlathe: PathBuf,
    has_reduced: AtomicBool,
}

/// Runs the campaign, and fails if any program does.
pub fn run(args: Args) -> Result<()> {
    if args.programs.iter().any(|kind| kind.suits(Machine::Gfx90a)) {
        return run_kernels(&args);
    }
    if args.passes.is_empty() {
        let parse = |line: &str| Args::parse_from(["difftest"].into_iter().chain(line.split(' ')));
        return SLICE.iter().try_for_each(|line| run(parse(line)));
    }
    let mirlathe = supply::mirlathe(Profile::Dev)?;
    let campaign = Campaign { args, mirlathe, has_reduced: AtomicBool::new(false) };
    let args = &campaign.args;
    let machines = if args.machines.is_empty() { &Machine::CPUS[..] } else { &args.machines };
    let mut total = Tally::default();
    for &kind in &args.programs {
        for &machine in machines.iter().filter(|&&machine| kind.suits(machine)) {
            let name = kind.to_possible_value().context("a kind has a name")?;
            for (passes, tally) in args.passes.iter().zip(campaign.row(kind, machine)?) {
                println!("{} on {machine} with {passes}: {tally}", name.get_name());
                total.add(tally);
            }
        }
    }
    ensure!(total.programs > 0, "none of these machines can run these programs");
    ensure!(total.failures == 0, "{} of {} builds failed", total.failures, total.programs);
    ensure!(total.changed > 0 || !args.expect_changes, "the passes changed nothing");
    Ok(())
}

fn run_kernels(args: &Args) -> Result<()> {
    let machines = if args.machines.is_empty() { &Machine::GPUS[..] } else { &args.machines };
    let suit = |kind: &Kind| machines.iter().all(|&machine| kind.suits(machine));
    ensure!(args.programs.iter().all(suit), "kernels need a run of their own, on the GPU machines");
    ensure!(args.passes.is_empty(), "kernels always go through the three passes; leave out -p");
    let pool = rayon::ThreadPoolBuilder::new().num_threads(args.jobs.unwrap_or(0)).build()?;
    let rows = args.programs.iter().flat_map(|&kind| machines.iter().map(move |&it| (kind, it)));
    let row = |(kind, machine)| match kind {
        Kind::Libclc => waves::libclc(machine),
        _ => waves::divergent(machine, args.seed..args.seed + args.count),
    };
    let results: Vec<_> = pool.install(|| rows.map(row).collect());
    results.into_iter().collect()
}

impl Campaign {
    /// Tries the next seed whose program is of use.
    fn next_trial(&self, kind: Kind, machine: Machine, seeds: &AtomicU64) -> Result<Vec<Tally>> {
        loop {
            let seed = seeds.fetch_add(1, Relaxed);
            let Some(case) = Case::new(kind, machine, seed, &self.args.flags)? else { continue };
            match trial::run(self, &case) {
                Err(error) if kind == Kind::Csmith && error.is::<trial::Unusable>() => {
                    println!("skipped {} on {machine}: {error}", case.name);
                }
                result => return result.context(case.name),
            }
        }
    }

    /// The tally of each list of passes on the programs of one kind for one machine.
    fn row(&self, kind: Kind, machine: Machine) -> Result<Vec<Tally>> {
        let count = if kind.real().is_some() { 1 } else { self.args.count };
        let (claimed, seeds) = (AtomicU64::new(0), AtomicU64::new(self.args.seed));
        let totals = Mutex::new(vec![Tally::default(); self.args.passes.len()]);
        let work = || -> Result<()> {
            while claimed.fetch_add(1, Relaxed) < count {
                let tallies = self.next_trial(kind, machine, &seeds)?;
                let mut totals = totals.lock().expect("no worker panics");
                totals.iter_mut().zip(tallies).for_each(|(total, tally)| total.add(tally));
                if totals[0].programs.is_multiple_of(50) {
                    eprintln!("{} of {count} on {machine}", totals[0].programs);
                }
            }
            Ok(())
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.args.jobs.unwrap_or(0));
        pool.build()?.broadcast(|_| work()).into_iter().collect::<Result<()>>()?;
        Ok(totals.into_inner().expect("no worker panics"))
    }
}
