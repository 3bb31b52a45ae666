//! Changes real MIR with no thought of what a change means, and lists what `check` lets pass.
//!
//! A mutant is kept if llc accepts it and compiles it to another object. Each kept mutant that is
//! called equivalent must run as the original does, and be of a kind that the manual says has no
//! meaning.
//!
//! All that LLVM and the programs say is cached, and no verdict is. So a campaign that was broken off
//! soon gets back to where it was, and a repeat with another checker is cheap.

mod batch;
mod code;
mod kinds;
mod mutations;
mod report;
mod specimen;
mod vocabulary;

use std::collections::{HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use mirlathe_analysis::verify::verify_function;
use mirlathe_check::Checker;
use mirlathe_driver::process::{Ending, Job};
use mirlathe_ir::Module;
use rayon::prelude::*;
use xtask::supply::{self, Machine};

use self::mutations::Mutator;
use self::report::{Kept, Report, Ruling};
use self::specimen::{Specimen, Stage, Trial};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many mutants to keep, at least.
    #[arg(short = 'n', long, default_value_t = 300)]
    count: usize,
    /// The first seed. Each seed is one function at one stage.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The machines; all by default.
    #[arg(long, value_delimiter = ',')]
    machines: Vec<Machine>,
    /// The stages; all by default.
    #[arg(long, value_delimiter = ',')]
    stages: Vec<Stage>,
    /// Also cut functions from Lua, zlib and bzip2, which takes a minute more the first time.
    #[arg(long)]
    real: bool,
    /// Ask this binary's `check`, and not the checker that is built in.
    #[arg(long, value_name = "PATH")]
    mirlathe: Option<PathBuf>,
    /// Also run the mutants that are not passed, to see how many of them the programs would expose.
    #[arg(long)]
    run_all: bool,
    /// Where `results.tsv` and the passed mutants go; `target/blind` by default.
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

/// How many mutants of one function are compiled.
const COMPILED_EACH: usize = 80;

/// How many of them may be of one kind, so that the common kinds do not crowd out the rest.
const OF_ONE_KIND: usize = 4;

/// So many seeds are tried at once: twice for each target.
const BATCH: u64 = 10;

fn rule(args: &Args, checker: &Checker, specimen: &Specimen, mutant: &Module) -> Result<Ruling> {
    let Some(binary) = &args.mirlathe else {
        let targets = [&specimen.target, &specimen.target_of(mutant)];
        let words = catch_unwind(AssertUnwindSafe(|| {
            let outcomes = checker.modules([&specimen.module, mutant], targets);
            Vec::from_iter(outcomes.iter().map(|outcome| outcome.verdict.word()))
        }));
        return Ok(match words {
            Err(_) => Ruling::Crashed,
            Ok(words) if words.contains(&"differs") => Ruling::Differs,
            Ok(words) if words.contains(&"undecided") => Ruling::Undecided,
            Ok(_) => Ruling::Equivalent,
        });
    };
    let job = Job::new(binary).arg("check").args(specimen.target_flags());
    Ok(match job.arg(&specimen.path).arg("-").stdin(mutant.print()).run()?.ending {
        Ending::Exited(0) => Ruling::Equivalent,
        Ending::Exited(1) => Ruling::Differs,
        Ending::Exited(2 | 3) => Ruling::Undecided,
        _ => Ruling::Crashed,
    })
}

/// Whether our reader and verifier take `text`. They spare llc most of what it would reject.
fn screen(specimen: &Specimen, text: &str) -> Option<Module> {
    let module = Module::parse("mutant.mir", text).ok()?;
    let [function] = &module.functions[..] else { return None };
    let subtarget = specimen.target.subtarget(&module, function);
    verify_function(&module, function, &subtarget).findings.is_empty().then_some(module)
}

fn try_specimen(
    args: &Args,
    (checker, compiler): (&Checker, &Path),
    specimen: &Specimen,
    seed: u64,
) -> Result<Vec<Kept>> {
    let mut mutator = Mutator::new(specimen, seed);
    let (mut seen, mut counts) = (HashSet::new(), HashMap::<String, usize>::new());
    let candidates = (0..20 * COMPILED_EACH).filter_map(|_| {
        let mutant = mutator.next().filter(|it| seen.insert(it.text.clone()))?;
        let module = screen(specimen, &mutant.text)?;
        let kind = kinds::classify(specimen, &mutant, &module);
        let alike = counts.entry(kinds::name(&kind).to_owned()).or_default();
        *alike += 1;
        (*alike <= OF_ONE_KIND).then_some((mutant, module, kind))
    });
    let candidates = Vec::from_iter(candidates.take(COMPILED_EACH));
    let texts = [specimen.text()].into_iter().chain(candidates.iter().map(|it| &*it.0.text));
    let job = specimen.with_llc_flags(Job::new(compiler).args(specimen.machine.llc_flags()));
    let job = job.arg(format!("-mtriple={}", specimen.machine.triple()));
    let hashes = batch::object_hashes(job, &Vec::from_iter(texts))?;
    ensure!(hashes[0].is_some(), "only llc compiles {}", specimen.path.display());
    let mut kept = Vec::new();
    for ((mutant, module, kind), hash) in candidates.into_iter().zip(&hashes[1..]) {
        if hash.is_none() || *hash == hashes[0] {
            continue;
        }
        let ruling = rule(args, checker, specimen, &module)?;
        let trial = match args.run_all || ruling == Ruling::Equivalent {
            true => specimen.try_out(&module)?,
            false => Trial::NotRun,
        };
        if trial != Trial::NoOtherCode {
            kept.push(Kept { mutant, ruling, kind, trial });
        }
    }
    Ok(kept)
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let stages = if args.stages.is_empty() { Stage::value_variants() } else { &args.stages };
    let machine_of = |seed: u64| match args.machines.len() as u64 {
        // The two GPUs share the fifth target's turn.
        0 if seed % 5 == 4 => Machine::GPUS[(seed / 5 % 2) as usize],
        0 => Machine::CPUS[(seed % 5) as usize],
        count => args.machines[(seed % count) as usize],
    };
    let out = args.out.clone().unwrap_or_else(|| supply::root().join("target/blind"));
    let (checker, mut report) = (Checker::default(), Report::new(out)?);
    let compiler = batch::compiler()?;
    let (mut first, mut fruitless) = (args.seed, 0);
    while report.kept() < args.count {
        let batch = (first..first.saturating_add(BATCH)).into_par_iter().map(|seed| {
            let Some(specimen) = Specimen::new(machine_of(seed), stages, args.real, seed)? else {
                return Ok(None);
            };
            Ok(Some((seed, try_specimen(args, (&checker, &compiler), &specimen, seed)?, specimen)))
        });
        let before = report.kept();
        for (seed, kept, specimen) in batch.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            report.add(seed, &specimen, kept)?;
        }
        eprintln!("{} of {} mutants", report.kept(), args.count);
        fruitless = if report.kept() == before { fruitless + 1 } else { 0 };
        ensure!(fruitless < 10, "these machines and stages give no mutants");
        first = first.saturating_add(BATCH);
    }
    report.conclude()
}
