//! Injects faults into real MIR, runs the mutants to learn which misbehave, and asks the checker.

mod faults;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use mirlathe_analysis::verify::verify_function;
use mirlathe_check::{Checker, Subject, Verdict};
use mirlathe_driver::handover::{Point, last_rewriter};
use mirlathe_driver::process;
use mirlathe_ir::Module;
use mirlathe_targets::Target;
use rayon::prelude::*;
use xtask::generate;
use xtask::supply::{self, DebugInfo, Machine, Program, Unit, cache};

use self::faults::Fault;
use crate::check_survey::read;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many misbehaving mutants to make of each kind.
    #[arg(short = 'n', long, default_value_t = 4)]
    each: usize,
    /// The kinds; all by default.
    #[arg(long, value_delimiter = ',')]
    faults: Vec<Fault>,
    /// Mutate behind the peephole pass and behind the prologue, and check against the code in front of those.
    #[arg(long)]
    late: bool,
    /// The first seed.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// List each misbehaving mutant for which there is no input, and keep it.
    #[arg(long)]
    verbose: bool,
}

/// How many mutants that pass our verifier are made of one program.
const PER_PROGRAM: usize = 10;

/// One program at the stage at which it is mutated.
struct Original {
    machine: Machine,
    stop: Point<'static>,
    module: Module,
    target: Target,
    /// What the mutants are checked against: the same file, or one from before allocation.
    reference: PathBuf,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    harmless: usize,
    equivalent: usize,
    undecided: usize,
    differing: usize,
    /// Those of the last that come with an input.
    shown: usize,
}

impl Tally {
    fn misbehaving(&self) -> usize {
        self.equivalent + self.undecided + self.differing
    }
}

fn original(fault: Fault, seed: u64, is_late: bool) -> Result<Option<Original>> {
    let round = seed as usize / Machine::CPUS.len();
    let machine = match fault {
        Fault::Ptrue => Machine::AArch64,
        Fault::ExecMask => Machine::GPUS[seed as usize % Machine::GPUS.len()],
        _ => Machine::CPUS[seed as usize % Machine::CPUS.len()],
    };
    let own =
        |name, text: String| Unit::from_text(&format!("{name}-{seed}.c"), &text, &[]).map(Some);
    let unit = match fault {
        Fault::Ptrue => own("sve", generate::sve(seed))?,
        Fault::Order => own("aliasing", generate::aliasing(seed))?,
        Fault::ExecMask => Program::Kernels.units()?.into_iter().cycle().nth(seed as usize / 2),
        Fault::Register | Fault::Immediate | Fault::Condition | Fault::Copy if round % 4 == 3 => {
            supply::csmith(seed)?
        }
        _ => own("pressure", generate::pressure(seed))?,
    };
    let Some(unit) = unit else { return Ok(None) };
    let ir = match supply::ir(&unit, machine, DebugInfo::Without) {
        // clang crashes on a few generated programs.
        Err(error) if matches!(error.downcast_ref(), Some(process::Error::Failed { .. })) => {
            println!("skipped {} on {machine}: clang cannot compile it", unit.name);
            return Ok(None);
        }
        other => other?,
    };
    let allocated = last_rewriter(machine.arch());
    let around = |pass| (Point::After(pass), Some(Point::Before(pass)));
    let (stop, earlier) = match fault {
        Fault::Copy if is_late => around("prologepilog"),
        _ if is_late => around(["peephole-opt", "prologepilog"][round % 2]),
        Fault::Ptrue => (Point::Before("detect-dead-lanes"), None),
        // Any earlier, copy propagation would remove the fault as dead.
        Fault::CalleeSaved => (Point::Before("postrapseudos"), None),
        _ => (allocated, Some(Point::Before("greedy")).filter(|_| round.is_multiple_of(2))),
    };
    let (module, target) = read(&supply::mir(&ir, machine, stop, &[])?, machine)?;
    Ok(Some(Original {
        machine,
        stop,
        module,
        target,
        reference: supply::mir(&ir, machine, earlier.unwrap_or(stop), &[])?,
    }))
}

impl Original {
    /// What the program prints and how it ends, unless llc or the linker rejects it.
    fn behaviour(&self, mir: &str) -> Result<Option<String>> {
        let machine = self.machine;
        let result = cache::file("behaviour/outcome.txt", (machine, self.stop, mir), |path| {
            let (object, program) = (path.with_extension("o"), path.with_extension("exe"));
            let llc = machine.llc()?.args([
                "-x",
                "mir",
                "-verify-machineinstrs",
                "-filetype=obj",
                &self.stop.start_flag(),
            ]);
            let text = if !llc
                .env("LLVM_DISABLE_SYMBOLIZATION", "1")
                .arg("-o")
                .arg(&object)
                .stdin(mir)
                .run()?
                .success()
            {
                String::new()
            } else if Machine::GPUS.contains(&machine) {
                "accepted".to_owned()
            } else if machine.link(&[object], &[], &program).is_err() {
                String::new()
            } else {
                let job = machine.run_with_vectors(&program, 512)?;
                let outcome = supply::run_patiently(job, Duration::from_secs(1))?;
                format!("{:?} {}", outcome.ending, outcome.stdout.escape_ascii())
            };
            Ok(std::fs::write(path, text)?)
        })?;
        Ok(Some(std::fs::read_to_string(result)?).filter(|text| !text.is_empty()))
    }
}

fn try_program(args: &Args, checker: &Checker, fault: Fault, seed: u64) -> Result<Tally> {
    let mut tally = Tally::default();
    let Some(original) = original(fault, seed, args.late)? else { return Ok(tally) };
    let Some(expected) = original.behaviour(&original.module.print())? else { return Ok(tally) };
    let (reference, _) = read(&original.reference, original.machine)?;
    let mut random = fastrand::Rng::with_seed(seed);
    let mut seen = std::collections::HashSet::new();
    for _ in 0..20 * PER_PROGRAM {
        let mut mutant = original.module.clone();
        let position = random.usize(..mutant.functions.len());
        let subtarget = &original.target.subtarget(&mutant, &mutant.functions[position]);
        if seen.len() == PER_PROGRAM.min(args.each)
            || fault.inject(&mut mutant.functions[position], subtarget, &mut random).is_none()
        {
            continue;
        }
        let (function, text) = (&mutant.functions[position], mutant.print());
        if !verify_function(&mutant, function, subtarget).findings.is_empty()
            || !seen.insert(text.clone())
        {
            continue;
        }
        let Some(behaviour) = original.behaviour(&text)? else { continue };
        // Nothing runs GPU code, so those mutants are wrong by the way that they are made.
        if behaviour == expected && fault != Fault::ExecMask {
            tally.harmless += 1;
            continue;
        }
        let before = Subject {
            function: &reference.functions[position],
            ir: reference.ir.as_ref(),
            subtarget,
        };
        let verdict =
            checker.functions(before, Subject { function, ir: mutant.ir.as_ref(), subtarget });
        let (count, reason) = match &verdict {
            Verdict::Differs(it) if it.counterexample.is_some() => {
                tally.shown += 1;
                (&mut tally.differing, None)
            }
            Verdict::Differs(_) => {
                (&mut tally.differing, Some("there is no input").filter(|_| args.verbose))
            }
            Verdict::Undecided(doubt) => {
                (&mut tally.undecided, Some(&*doubt.reason).filter(|_| args.verbose))
            }
            Verdict::Equivalent => (&mut tally.equivalent, Some("it misbehaves")),
        };
        *count += 1;
        if let Some(reason) = reason {
            let (first, second) =
                (original.reference.display(), cache::text("mutants/mutant.mir", &text)?);
            println!(
                "{} {fault:?} {}: {reason} :: {first} {} --function {}",
                verdict.word(),
                original.machine,
                second.display(),
                function.name()
            );
        }
    }
    Ok(tally)
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let faults = match args.faults[..] {
        [] if args.late => &Fault::LATE,
        [] => Fault::value_variants(),
        _ => &args.faults,
    };
    let checker = Checker::default();
    let mut tallies: BTreeMap<Fault, Tally> = BTreeMap::new();
    for &fault in faults {
        let total = tallies.entry(fault).or_default();
        for first in (args.seed..).step_by(Machine::CPUS.len()).take(2 + args.each / 2) {
            if total.misbehaving() >= args.each {
                break;
            }
            let seeds = first..first + Machine::CPUS.len() as u64;
            for tally in seeds
                .into_par_iter()
                .map(|seed| try_program(args, &checker, fault, seed))
                .collect::<Result<Vec<_>>>()?
            {
                total.harmless += tally.harmless;
                total.equivalent += tally.equivalent;
                total.undecided += tally.undecided;
                total.differing += tally.differing;
                total.shown += tally.shown;
            }
        }
    }
    println!("fault        harmless misbehaving differs with-input undecided equivalent");
    for (fault, tally) in &tallies {
        let Tally { harmless, equivalent, undecided, differing, shown } = tally;
        println!(
            "{:<12} {harmless:>8} {:>11} {differing:>7} {shown:>10} {undecided:>9} {equivalent:>10}",
            format!("{fault:?}"),
            tally.misbehaving()
        );
    }
    let sum = |field: fn(&Tally) -> usize| tallies.values().map(field).sum::<usize>();
    ensure!(sum(|tally| tally.equivalent) == 0, "a mutant that misbehaves was called equivalent");
    ensure!(sum(|tally| tally.differing) > 0, "no mutant was reported");
    Ok(())
}
