//! Measures the verifier against llc's: one random change to one real function at a time.

mod mutations;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use mirlathe_analysis::verify::{Rule, verify_module};
use mirlathe_driver::handover::{Point, last_rewriter};
use mirlathe_driver::output;
use mirlathe_ir::Module;
use mirlathe_targets::{Target, TargetSpec};
use rayon::prelude::*;
use xtask::supply::{self, DebugInfo, Machine, Program};

use self::mutations::Mutator;

/// The share of each rule's rejected mutants that must be caught, in per cent.
const GOAL: usize = 90;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many mutants to make for each rule.
    #[arg(long, default_value_t = 100)]
    mutants: u64,
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// A folder for the mutants on which the two verifiers disagree.
    #[arg(long)]
    keep: Option<PathBuf>,
}

struct Sample {
    machine: Machine,
    module: Module,
    target: Target,
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Valid,
    Caught,
    Missed,
    /// llc accepts it, and we do not.
    Stricter,
}

fn samples() -> Result<Vec<Sample>> {
    let mut samples = Vec::new();
    for machine in Machine::CPUS.into_iter().chain(Machine::GPUS) {
        let is_cpu = Machine::CPUS.contains(&machine);
        let mut units = if is_cpu { Program::Zlib } else { Program::Kernels }.units()?;
        units.retain(|unit| {
            ["compress", "inftrees", "zutil", "float"].iter().any(|name| unit.name.contains(name))
        });
        let mut stops = vec![
            (Point::Before("detect-dead-lanes"), &[][..]),
            (Point::Before("greedy"), &[]),
            (last_rewriter(machine.arch()), &[]),
            (Point::Before("livedebugvalues"), &[]),
            (Point::Before("unpack-mi-bundles"), &[]),
        ];
        if machine == Machine::AArch64 {
            stops.push((Point::After("regbankselect"), &["-global-isel"]));
        }
        for unit in &units {
            let ir = supply::ir(unit, machine, DebugInfo::Without)?;
            for &(stop, flags) in &stops {
                let path = supply::mir(&ir, machine, stop, flags)?;
                let mut module =
                    Module::from_bytes(path.display().to_string(), std::fs::read(&path)?)?;
                let target = Target::resolve(&TargetSpec::default(), &module);
                target.repair(&mut module);
                // What llc writes late in its pipeline, it does not always accept.
                if llc_accepts(machine, &module.print())? {
                    ensure!(accepts(&module.print(), &target), "false alarm on {}", path.display());
                    samples.push(Sample { machine, module, target });
                }
            }
        }
    }
    Ok(samples)
}

fn llc_accepts(machine: Machine, text: &str) -> Result<bool> {
    let flags = ["-x", "mir", "-run-pass=none", "-verify-machineinstrs", "-o", "/dev/null", "-"];
    let job = machine.llc()?.args(flags).env("LLVM_DISABLE_SYMBOLIZATION", "1");
    Ok(job.stdin(text).run()?.success())
}

fn accepts(text: &str, target: &Target) -> bool {
    let is_clean = |module| verify_module(&module, target).iter().all(|it| it.findings.is_empty());
    Module::parse("mutant.mir", text).is_ok_and(is_clean)
}

fn trial(samples: &[Sample], rule: Rule, seed: u64, args: &Args) -> Result<Option<Outcome>> {
    const ATTEMPTS: usize = 500;
    let mut rng = fastrand::Rng::with_seed(seed << 8 | rule as u64);
    let mutant = (0..ATTEMPTS).find_map(|_| {
        let sample = rng.choice(samples)?;
        let mut function = rng.choice(&sample.module.functions)?.clone();
        let subtarget = sample.target.subtarget(&sample.module, &function);
        Mutator { function: &mut function, subtarget: &subtarget, rng: &mut rng }.apply(rule)?;
        let mut module = sample.module.clone();
        module.functions = vec![function];
        Some((sample, module.print()))
    });
    let Some((sample, text)) = mutant else { return Ok(None) };
    let (outcome, word) =
        match (llc_accepts(sample.machine, &text)?, accepts(&text, &sample.target)) {
            (true, true) => return Ok(Some(Outcome::Valid)),
            (false, false) => return Ok(Some(Outcome::Caught)),
            (false, true) => (Outcome::Missed, "missed"),
            (true, false) => (Outcome::Stricter, "stricter"),
        };
    if let Some(folder) = &args.keep {
        std::fs::create_dir_all(folder)?;
        output::write(&folder.join(format!("{word}-{}-{seed}.mir", rule.name())), text)?;
    }
    Ok(Some(outcome))
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let samples = samples()?;
    println!("rule              mutants  llc rejects  caught  only we reject");
    let mut short = Vec::new();
    for &rule in Rule::ALL {
        let seeds = (args.seed..args.seed + args.mutants).into_par_iter();
        let outcomes: Vec<_> =
            seeds.map(|seed| trial(&samples, rule, seed, args)).collect::<Result<_>>()?;
        let count = |wanted| outcomes.iter().filter(|&&outcome| outcome == Some(wanted)).count();
        let (caught, made) = (count(Outcome::Caught), outcomes.iter().flatten().count());
        let (rejected, stricter) = (caught + count(Outcome::Missed), count(Outcome::Stricter));
        println!("{:17} {made:7} {rejected:12} {caught:7} {stricter:15}", rule.name());
        short.extend((rejected == 0 || 100 * caught < GOAL * rejected).then_some(rule.name()));
    }
    ensure!(short.is_empty(), "under {GOAL} %: {}", short.join(", "));
    Ok(())
}
