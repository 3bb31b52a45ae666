//! Checks what llc's passes do to real code. A difference there is a false alarm, or LLVM's bug.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use mirlathe_check::{Checker, Verdict};
use mirlathe_driver::handover::{self, Point};
use mirlathe_ir::Module;
use mirlathe_targets::{Arch, Target, TargetSpec};
use rayon::prelude::*;
use xtask::supply::{self, DebugInfo, Machine, Program, Unit};

/// A stretch of llc's pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(crate) enum Span {
    Greedy,
    Phis,
    MachineCp,
    Basic,
    Fast,
    Coalescer,
    DeadCode,
    Cse,
    Licm,
    Sink,
    Scheduler,
    Placement,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The stretches of the pipeline; all by default.
    #[arg(long, value_delimiter = ',')]
    spans: Vec<Span>,
    /// The machines; all by default.
    #[arg(long, value_delimiter = ',')]
    machines: Vec<Machine>,
    /// The real programs, for the CPUs.
    #[arg(long, value_delimiter = ',', default_value = "lua,zlib,bzip2")]
    programs: Vec<String>,
    /// How many Csmith seeds to add.
    #[arg(long, default_value_t = 10)]
    csmith: u64,
    /// Run `audit` on each file instead, and sort llc's passes by how much of their work it proves.
    #[arg(long, conflicts_with = "spans")]
    audit: bool,
    /// List each function that is not proved.
    #[arg(long)]
    verbose: bool,
}

impl Span {
    /// Its two ends, and the flags that llc needs to have them.
    pub(crate) fn ends(self, arch: Arch) -> ([Point<'static>; 2], &'static [&'static str]) {
        let around = |pass| [Point::Before(pass), Point::After(pass)];
        let ends = match self {
            Span::Greedy => [Point::Before("greedy"), handover::last_rewriter(arch)],
            Span::Basic => {
                return (
                    [Point::Before("regallocbasic"), handover::last_rewriter(arch)],
                    handover::basic_allocator_flags(arch),
                );
            }
            Span::Fast => {
                let fast = handover::fast_allocation(arch);
                return ([fast.stop, fast.start], &["-O0"]);
            }
            Span::Phis => {
                [Point::Before("phi-node-elimination"), Point::After("twoaddressinstruction")]
            }
            Span::MachineCp => around("machine-cp"),
            // Hexagon hangs its predication of conditional moves on the coalescer.
            Span::Coalescer if arch == Arch::Hexagon => {
                return (around("register-coalescer"), &["-hexagon-expand-condsets=false"]);
            }
            Span::Coalescer => around("register-coalescer"),
            Span::DeadCode => around("dead-mi-elimination"),
            Span::Cse => around("machine-cse"),
            Span::Licm => around("early-machinelicm"),
            Span::Sink => around("machine-sink"),
            Span::Scheduler => around("machine-scheduler"),
            Span::Placement => around("block-placement"),
        };
        (ends, &[])
    }

    /// The MIR of `unit` at both ends.
    pub(crate) fn files(self, unit: &Unit, machine: Machine) -> Result<[PathBuf; 2]> {
        let ir = supply::ir(unit, machine, DebugInfo::Without)?;
        let ([first, last], flags) = self.ends(machine.arch());
        Ok([supply::mir(&ir, machine, first, flags)?, supply::mir(&ir, machine, last, flags)?])
    }
}

pub(crate) fn read(path: &Path, machine: Machine) -> Result<(Module, Target)> {
    let module = Module::from_bytes(path.display().to_string(), std::fs::read(path)?)?;
    let target =
        Target::resolve(&TargetSpec::from_words(machine.llc_flags().iter().copied()), &module);
    Ok((module, target))
}

#[derive(Clone, Copy, Default)]
struct Tally {
    functions: usize,
    changed: usize,
    undecided: usize,
    differing: usize,
}

fn units(args: &Args, machine: Machine) -> Result<Vec<Unit>> {
    if Machine::GPUS.contains(&machine) {
        return Program::Kernels.units();
    }
    let mut units = Vec::new();
    for program in Program::C
        .into_iter()
        .filter(|program| args.programs.iter().any(|name| name == program.name()))
    {
        units.extend(program.units()?);
    }
    for seed in 1..=args.csmith {
        units.extend(supply::csmith(seed)?);
    }
    Ok(units)
}

fn survey(
    args: &Args,
    checker: &Checker,
    span: Span,
    machine: Machine,
    unit: &Unit,
) -> Result<Tally> {
    let files = span.files(unit, machine)?;
    let [(before, target), (after, _)] = [read(&files[0], machine)?, read(&files[1], machine)?];
    let mut tally = Tally::default();
    for outcome in checker.modules([&before, &after], [&target, &target]) {
        let texts = outcome.functions.map(|function| function.map(|function| function.print()));
        tally.functions += 1;
        tally.changed += usize::from(texts[0] != texts[1]);
        let (count, reason, is_shown) = match &outcome.verdict {
            Verdict::Equivalent => continue,
            Verdict::Undecided(doubt) => (&mut tally.undecided, &doubt.reason, args.verbose),
            Verdict::Differs(difference) => (&mut tally.differing, &difference.summary, true),
        };
        *count += 1;
        if is_shown {
            let [first, second] = files.each_ref().map(|path| path.display());
            println!(
                "{} {span:?} {machine}: {reason} :: {first} {second} --function {}",
                outcome.verdict.word(),
                outcome.name()
            );
        }
    }
    Ok(tally)
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let spans = if args.spans.is_empty() { Span::value_variants() } else { &args.spans };
    let machines =
        if args.machines.is_empty() { Machine::value_variants() } else { &args.machines };
    if args.audit {
        let audit =
            |&machine| crate::audit_survey::run(&units(args, machine)?, machine, args.verbose);
        let alarms = machines.iter().map(audit).sum::<Result<usize>>()?;
        ensure!(alarms == 0, "{alarms} functions were said to differ");
        return Ok(());
    }
    let checker = Checker::default();
    let mut tallies = BTreeMap::new();
    for &machine in machines {
        let units = units(args, machine)?;
        for &span in spans {
            let each = units.par_iter().map(|unit| survey(args, &checker, span, machine, unit));
            tallies.insert((span, machine.to_string()), each.collect::<Result<Vec<Tally>>>()?);
        }
    }
    let mut alarms = 0;
    println!("span       machine   functions changed undecided differs  proved");
    for ((span, machine), tallies) in tallies {
        let sum = |field: fn(&Tally) -> usize| tallies.iter().map(field).sum::<usize>();
        let [all, changed, undecided, differing] =
            [sum(|t| t.functions), sum(|t| t.changed), sum(|t| t.undecided), sum(|t| t.differing)];
        let share = 100.0 * (all - undecided - differing) as f64 / all.max(1) as f64;
        println!(
            "{:<10} {machine:<9} {all:>9} {changed:>7} {undecided:>9} {differing:>7} {share:>6.1}%",
            format!("{span:?}")
        );
        alarms += differing;
    }
    ensure!(alarms == 0, "{alarms} functions were said to differ");
    Ok(())
}
