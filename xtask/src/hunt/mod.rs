//! Audits an llc on code that nobody has audited.

mod confirmation;
mod generator;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use mirlathe_check::Verdict;
use mirlathe_driver::audit::{self, Compile, Observer, Settings, Step};
use mirlathe_driver::plugin::Host;
use mirlathe_driver::process::Job;
use mirlathe_driver::tools;
use rayon::prelude::*;
use xtask::supply::{Machine, cache};

/// So many generated functions are compiled at once.
const BATCH: usize = 250;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// IR files to audit in place of generated functions, for the one machine that is named.
    files: Vec<PathBuf>,
    /// How many functions to generate for each machine.
    #[arg(short = 'n', long, default_value_t = 20)]
    count: u64,
    /// The seed of the first.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Also generate operations on vectors.
    #[arg(long)]
    vectors: bool,
    /// The machines.
    #[arg(long, value_delimiter = ',', default_value = "x86-64,aarch64,riscv64")]
    machines: Vec<Machine>,
    /// The llc to audit.
    #[arg(long, value_name = "PROGRAM")]
    llc: Option<PathBuf>,
    /// Also list the steps that are undecided.
    #[arg(long)]
    verbose: bool,
    /// More flags for llc.
    #[arg(last = true)]
    flags: Vec<OsString>,
}

struct Alarm {
    pass: String,
    summary: String,
    given: Option<Vec<String>>,
}

/// The first alarm for each function.
struct Alarms {
    by_function: BTreeMap<String, Alarm>,
    verbose: bool,
}

impl Observer for Alarms {
    fn note(&mut self, text: &str) {
        eprintln!("{text}");
    }

    fn step(&mut self, step: &Step) {
        let Some(pass) = step.passes.last() else { return };
        for outcome in &step.verdicts {
            match &outcome.verdict {
                Verdict::Differs(it) if step.blames(it) => {
                    let given = it.counterexample.as_ref().map(|it| it.given[0].clone());
                    let alarm =
                        Alarm { pass: pass.to_string(), summary: it.summary.clone(), given };
                    self.by_function.entry(outcome.name().to_owned()).or_insert(alarm);
                }
                Verdict::Undecided(doubt) if self.verbose => {
                    println!("undecided: {pass}, {}: {}", outcome.name(), doubt.reason)
                }
                _ => {}
            }
        }
    }
}

fn batch(args: &Args, machine: Machine, seeds: &[u64]) -> Result<PathBuf> {
    let functions =
        String::from_iter(seeds.iter().map(|&it| generator::function(it, args.vectors)));
    cache::text("hunt/batch.ll", &format!("target triple = \"{}\"\n{functions}", machine.triple()))
}

/// Those of `seeds` that `llc` compiles. It names the others.
fn compiled(args: &Args, machine: Machine, llc: &Job, seeds: &[u64]) -> Result<Vec<u64>> {
    let input = batch(args, machine, seeds)?;
    let outcome = llc.clone().arg(&input).args(["-o", "/dev/null"]).run()?;
    if outcome.success() {
        return Ok(seeds.to_vec());
    }
    if seeds.len() == 1 {
        let said = outcome.stderr_text();
        println!(
            "{machine}: llc fails on {}: {}",
            input.display(),
            said.lines().next().unwrap_or("")
        );
        return Ok(Vec::new());
    }
    let (first, second) = seeds.split_at(seeds.len() / 2);
    Ok([compiled(args, machine, llc, first)?, compiled(args, machine, llc, second)?].concat())
}

fn inputs(args: &Args, machine: Machine, llc: &Job) -> Result<Vec<PathBuf>> {
    if !args.files.is_empty() {
        return Ok(args.files.clone());
    }
    let seeds = Vec::from_iter(args.seed..args.seed.saturating_add(args.count));
    let batches = seeds.par_chunks(BATCH).map(|seeds| {
        let kept = compiled(args, machine, llc, seeds)?;
        ensure!(!kept.is_empty(), "llc compiles none of a batch");
        batch(args, machine, &kept)
    });
    batches.collect()
}

/// Returns how many alarms were not confirmed.
fn hunt(args: &Args, machine: Machine) -> Result<usize> {
    let program = args.llc.clone().map_or_else(|| tools::llvm("llc"), Ok)?;
    let flags =
        Vec::from_iter(machine.llc_flags().iter().map(OsString::from).chain(args.flags.clone()));
    let llc = Job::new(&program).args(&flags);
    let settings = Settings {
        tests_proofs: true,
        save_as: cache::dir().join("hunt/difference"),
        ..Settings::default()
    };
    let (mut functions, mut proved, mut confirmed, mut open) = (0, 0, 0, 0);
    for input in inputs(args, machine, &llc)? {
        let (program, flags, time_limit) =
            (program.clone(), flags.clone(), Duration::from_secs(600));
        let compile = Compile { program, host: Host::Llc, flags, input, time_limit };
        let mut alarms = Alarms { by_function: BTreeMap::new(), verbose: args.verbose };
        match audit::run(&compile, &settings, &mut alarms) {
            Ok(report) => {
                (functions, proved) = (functions + report.functions, proved + report.proved_from_ir)
            }
            Err(error) => {
                println!("NOT AUDITED: {}: {error}", compile.input.display());
                open += 1;
            }
        }
        for (function, Alarm { pass, summary, given }) in alarms.by_function {
            println!(
                "{machine}: {pass} differs in `{function}` of {}: {summary}",
                compile.input.display()
            );
            let seed = function
                .strip_prefix('f')
                .and_then(|it| it.parse().ok())
                .filter(|_| args.files.is_empty());
            let run = seed.zip(given).map(|(seed, given)| {
                confirmation::run(
                    &function,
                    &generator::function(seed, args.vectors),
                    machine,
                    &llc,
                    &given,
                )
            });
            match run.transpose()? {
                Some((path, [due, found])) if due != found => {
                    println!("  confirmed: {} prints `{found}`, not `{due}`", path.display());
                    confirmed += 1;
                }
                _ => {
                    println!("  NOT CONFIRMED");
                    open += 1;
                }
            }
        }
    }
    println!(
        "{machine}: {proved} of {functions} functions proved from IR to the last pass; {confirmed} wrong when run"
    );
    Ok(open)
}

pub(crate) fn run(args: &Args) -> Result<()> {
    ensure!(
        args.files.is_empty() || args.machines.len() == 1,
        "name the files' machine with --machines"
    );
    let has_translator =
        |it: &Machine| matches!(it, Machine::X86_64 | Machine::AArch64 | Machine::RiscV);
    ensure!(args.machines.iter().all(has_translator), "the hunt is for x86-64, AArch64 and RISC-V");
    let open = args.machines.iter().map(|&machine| hunt(args, machine)).sum::<Result<usize>>()?;
    ensure!(open == 0, "{open} alarms or files are left to explain");
    Ok(())
}
