//! Checks what llc's passes do to real code. A difference there is a false alarm, or LLVM's bug.

mod floors;
mod sources;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use mirlathe_check::{Checker, Verdict};
use mirlathe_driver::handover::{self, Point};
use mirlathe_ir::Module;
use mirlathe_targets::{Arch, Target, TargetSpec};
use rayon::prelude::*;
use xtask::supply::{self, DebugInfo, Machine, Unit};

use self::sources::Source;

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
    /// The programs; all by default.
    #[arg(long, value_delimiter = ',')]
    programs: Vec<Source>,
    /// How many Csmith seeds to add.
    #[arg(long, default_value_t = 10)]
    csmith: u64,
    /// Check only a few small programs, and fail if a share is below that in `xtask/proved.tsv`.
    #[arg(long, conflicts_with_all = ["spans", "machines", "programs", "csmith", "audit"])]
    slice: bool,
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

    /// Whether the manual promises a share of proofs for it.
    fn is_promised(self) -> bool {
        use Span::*;
        matches!(self, Greedy | Basic | Fast | Phis | Coalescer | MachineCp)
    }

    /// The MIR of `unit` at both ends.
    pub(crate) fn files(self, unit: &Unit, machine: Machine) -> Result<[PathBuf; 2]> {
        self.files_of_ir(&supply::ir(unit, machine, DebugInfo::Without)?, machine)
    }

    fn files_of_ir(self, ir: &Path, machine: Machine) -> Result<[PathBuf; 2]> {
        let ([first, last], flags) = self.ends(machine.arch());
        Ok([supply::mir(ir, machine, first, flags)?, supply::mir(ir, machine, last, flags)?])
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

fn ir_files(args: &Args, machine: Machine) -> Result<Vec<PathBuf>> {
    match &args.programs[..] {
        _ if args.slice && Machine::GPUS.contains(&machine) => {
            sources::ir_files(&[Source::Divergent], 0, machine)
        }
        _ if args.slice => sources::ir_files(&[Source::Features, Source::Exceptions], 0, machine),
        [] => sources::ir_files(Source::value_variants(), args.csmith, machine),
        chosen => sources::ir_files(chosen, args.csmith, machine),
    }
}

/// Functions that LLVM 22 does get wrong, by the start of their names. They are listed, and not counted.
const MISCOMPILED: &[(Span, Machine, &str)] = &[
    // A landing pad that ignores the exception's pointer needs a spilled value in `$x0`. The reload is
    // left out, because `$x0` is a live-in. Under QEMU a reduced case passes the pointer instead.
    (Span::Fast, Machine::AArch64, "_ZN11collections5value"),
];

fn survey(
    args: &Args,
    checker: &Checker,
    span: Span,
    machine: Machine,
    ir: &Path,
) -> Result<Tally> {
    let files = span.files_of_ir(ir, machine)?;
    let [(before, old), (after, new)] = [read(&files[0], machine)?, read(&files[1], machine)?];
    let mut tally = Tally::default();
    for outcome in checker.modules([&before, &after], [&old, &new]) {
        let is_this = |it: &(Span, Machine, &str)| {
            (it.0, it.1) == (span, machine) && outcome.name().starts_with(it.2)
        };
        if matches!(outcome.verdict, Verdict::Differs(_)) && MISCOMPILED.iter().any(is_this) {
            println!("known miscompile {span:?} {machine}: {}", outcome.name());
            continue;
        }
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
            |&machine| crate::audit_survey::run(&ir_files(args, machine)?, machine, args.verbose);
        let alarms = machines.iter().map(audit).sum::<Result<usize>>()?;
        ensure!(alarms == 0, "{alarms} functions were said to differ");
        return Ok(());
    }
    let checker = Checker::default();
    let mut tallies = BTreeMap::new();
    for &machine in machines {
        let files = ir_files(args, machine)?;
        // On a GPU the slice has only the stretches with a promised share.
        let is_wanted =
            |span: Span| !args.slice || Machine::CPUS.contains(&machine) || span.is_promised();
        let each =
            spans.par_iter().filter(|&&span| !files.is_empty() && is_wanted(span)).map(|&span| {
                let each = files.par_iter().map(|ir| survey(args, &checker, span, machine, ir));
                Ok(((span, machine.to_string()), (machine, each.collect::<Result<Vec<Tally>>>()?)))
            });
        tallies.extend(each.collect::<Result<Vec<_>>>()?);
    }
    let (mut alarms, mut faults, mut shares) = (0, Vec::new(), floors::Shares::new());
    println!("span       machine   functions changed undecided differs  proved");
    for ((span, _), (machine, tallies)) in tallies {
        let sum = |field: fn(&Tally) -> usize| tallies.iter().map(field).sum::<usize>();
        let [all, changed, undecided, differing] =
            [sum(|t| t.functions), sum(|t| t.changed), sum(|t| t.undecided), sum(|t| t.differing)];
        let proved = all - undecided - differing;
        let share = 100.0 * proved as f64 / all.max(1) as f64;
        println!(
            "{:<10} {machine:<9} {all:>9} {changed:>7} {undecided:>9} {differing:>7} {share:>6.1}%",
            format!("{span:?}")
        );
        alarms += differing;
        let (key, promised) = (format!("{span:?} {machine}"), floors::promised(machine));
        let is_whole = !args.slice && args.programs.is_empty();
        if is_whole && span.is_promised() && 100 * proved < promised * all {
            faults.push(format!("{key}: less than {promised} % is proved"));
        }
        shares.insert(key, [proved, all]);
    }
    if args.slice {
        faults.extend(floors::fallen(&shares)?);
    }
    faults.extend((alarms > 0).then(|| format!("{alarms} functions were said to differ")));
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}
