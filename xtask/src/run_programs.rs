//! Holds the interpreter to compiled programs: at each stage, MIR must print what llc's code prints.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use mirlathe_driver::handover::{Point, fast_allocation, last_rewriter};
use mirlathe_driver::process::Job;
use mirlathe_interpreter::{Cause, Interpreter, Limits, Observe, Program};
use mirlathe_ir::Module;
use mirlathe_targets::{Arch, Target, TargetSpec};
use rayon::prelude::*;

use crate::generate;
use crate::supply::{self, Machine, Unit, cache};

macro_rules! own {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../programs/run/", $name)))),*] };
}

/// Our own programs.
const OWN: [(&str, &str); 5] = own!["calls.c", "floats.c", "library.c", "vectors.c", "wide.c"];

/// Run programs as MIR at each stage, and compare with the compiled programs.
#[derive(clap::Args)]
pub struct Args {
    /// The machines; by default all that have semantics and can run here.
    #[arg(long = "machine")]
    machines: Vec<Machine>,
    /// How many Csmith programs each machine runs.
    #[arg(long, default_value_t = 2)]
    csmith: usize,
    /// How many programs it runs from each of our generators.
    #[arg(long, default_value_t = 0)]
    generated: u64,
    /// The first seed of both.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Also run zlib and bzip2.
    #[arg(long)]
    real: bool,
    /// The stages; by default generic, selected, allocated and final.
    #[arg(long = "stage")]
    stages: Vec<Stage>,
    /// Only the programs whose names hold this.
    #[arg(long)]
    only: Option<String>,
}

/// Where llc stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Stage {
    /// After the IR translator.
    Generic,
    /// After GlobalISel's legalizer.
    Legalized,
    /// After GlobalISel's selector.
    GlobalIsel,
    /// After instruction selection.
    Selected,
    /// Out of SSA form, and coalesced.
    Coalesced,
    /// After register allocation.
    Allocated,
    /// After the fast allocator, at `-O0`.
    Unoptimized,
    /// At the end of the pipeline.
    Final,
}

impl Stage {
    pub(crate) const USUAL: [Stage; 4] =
        [Stage::Generic, Stage::Selected, Stage::Allocated, Stage::Final];

    pub(crate) fn flags(self, machine: Machine) -> Vec<String> {
        let (flags, stop): (&[&str], _) = match self {
            Stage::Generic => (&["-global-isel"], Point::After("irtranslator")),
            Stage::Legalized => (&["-global-isel"], Point::After("legalizer")),
            Stage::GlobalIsel => (&["-global-isel"], Point::After("instruction-select")),
            Stage::Selected => (&[], Point::After("finalize-isel")),
            Stage::Coalesced => (&[], Point::After("register-coalescer")),
            Stage::Allocated => (&[], last_rewriter(machine.arch())),
            Stage::Unoptimized => (&["-O0"], fast_allocation(machine.arch()).start),
            Stage::Final if matches!(machine.arch(), Arch::Amdgpu | Arch::Hexagon) => {
                (&[], Point::After("livedebugvalues"))
            }
            Stage::Final => (&[], Point::After("unpack-mi-bundles")),
        };
        flags.iter().map(|&it| it.to_owned()).chain([stop.stop_flag()]).collect()
    }
}

/// A processor: further flags for clang, and the length of a scalable vector.
#[derive(Clone, Copy)]
struct Variant(Machine, &'static str, u32);

impl Variant {
    /// The first is the one that all programs get.
    fn all(machine: Machine) -> Vec<Variant> {
        let rows: &[_] = match machine {
            Machine::X86_64 => &[
                ("-march=x86-64", 128),
                ("-march=x86-64-v2 -fcf-protection", 128),
                ("-march=x86-64-v3", 128),
            ],
            Machine::AArch64 => &[
                ("-march=armv9-a", 256),
                ("-march=armv9-a", 512),
                ("-march=armv8-a -fPIE -mbranch-protection=standard", 128),
            ],
            Machine::RiscV => &[("-march=rv64gc", 128), ("-march=rv64gc_zba_zbb_zbs -fPIE", 128)],
            Machine::Hexagon => &[("-O2", 128), ("-O1", 128)],
            _ => &[],
        };
        rows.iter().map(|&(flag, bits)| Variant(machine, flag, bits)).collect()
    }

    /// Each function names its own features, which those of AArch64's usual flags would add to.
    fn llc(self) -> Result<Job> {
        let llc =
            Job::new(mirlathe_driver::tools::llvm("llc")?).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let llc = llc.args(self.1.contains("-fPIE").then_some("-relocation-model=pic"));
        Ok(llc.args(self.0.llc_flags().iter().filter(|_| self.0 != Machine::AArch64)))
    }

    /// The units as one module.
    fn ir(self, name: &str, units: &[Unit]) -> Result<PathBuf> {
        let each = |unit: &Unit| {
            let unit = Unit {
                flags: unit
                    .flags
                    .iter()
                    .cloned()
                    .chain(self.1.split_whitespace().map(String::from))
                    .collect(),
                ..unit.clone()
            };
            supply::ir(&unit, self.0, supply::DebugInfo::Without)
        };
        match &units.iter().map(each).collect::<Result<Vec<_>>>()?[..] {
            [only] => Ok(only.clone()),
            all => cache::output_of(
                &format!("ir/{}/{name}.ll", self.0),
                Job::new(mirlathe_driver::tools::llvm("llvm-link")?).arg("-S").args(all),
            ),
        }
    }

    /// `None` where GlobalISel gives up.
    fn mir(self, ir: &Path, stage: Stage) -> Result<Option<PathBuf>> {
        if self.0 == Machine::Hexagon && stage < Stage::Selected {
            return Ok(None);
        }
        let job = self.llc()?.args(stage.flags(self.0)).arg(ir);
        let path = cache::file(
            &format!("mir/{}/{}.{stage:?}.mir", self.0, cache::stem(ir)),
            job.to_string(),
            |path| {
                let job = job.arg("-o").arg(path);
                match stage < Stage::Selected {
                    true if !job.run()?.success() => Ok(fs::write(path, "")?),
                    true => Ok(()),
                    false => Ok(job.check().map(drop)?),
                }
            },
        )?;
        Ok((path.metadata()?.len() > 0).then_some(path))
    }

    /// What the compiled program prints.
    fn output(self, ir: &Path) -> Result<Vec<u8>> {
        let path = cache::file(
            &format!("output/{}/{}.txt", self.0, cache::stem(ir)),
            (ir, self.2),
            |path| {
                let (object, program) = (path.with_extension("o"), path.with_extension("exe"));
                self.llc()?.args(["-filetype=obj", "-o"]).arg(&object).arg(ir).check()?;
                self.0.link(
                    &[object],
                    if self.0 == Machine::Hexagon { &[] } else { &["-lm"] },
                    &program,
                )?;
                Ok(fs::write(path, self.0.run_with_vectors(&program, self.2)?.check()?.stdout)?)
            },
        )?;
        Ok(fs::read(path)?)
    }
}

/// The units of a real program, without the inline assembly that zlib has for AArch64.
pub fn portable_units(program: supply::Program, machine: Machine) -> Result<Vec<Unit>> {
    let mut units = program.units()?;
    for unit in units.iter_mut().filter(|it| machine == Machine::AArch64 && it.name == "zlib-crc32")
    {
        unit.flags.push("-U__ARM_FEATURE_CRC32".into());
    }
    Ok(units)
}

/// The IR of `units` for `machine`, and its MIR at `stage`.
pub fn files(
    machine: Machine,
    name: &str,
    units: &[Unit],
    stage: Stage,
) -> Result<(PathBuf, Option<PathBuf>)> {
    let variant = Variant(machine, "", 128);
    let ir = variant.ir(name, units)?;
    Ok((ir.clone(), variant.mir(&ir, stage)?))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum Verdict {
    Same,
    Unknown,
    /// Another output, or a finding.
    Wrong,
    NoMir,
}

struct Run {
    stage: Stage,
    verdict: Verdict,
    /// The opcodes that ran.
    opcodes: BTreeSet<&'static str>,
}

fn interpret(
    mir: &Path,
    variant: Variant,
    stage: Stage,
    expected: &[u8],
    observe: Observe,
) -> Result<Run> {
    let module = Module::from_bytes(mir.display().to_string(), fs::read(mir)?)?;
    let (target, mut output) = (Target::resolve(&TargetSpec::default(), &module), Vec::new());
    let program = Program::new(&module, &target, variant.2)?;
    let mut run = Interpreter::new(
        &program,
        &mut output,
        Limits { steps: 4_000_000_000, ..Limits::default() },
        observe,
    )?;
    let main = program.function("main").unwrap_or(0);
    let words = [
        mirlathe_interpreter::Argument::Number("1".into()),
        mirlathe_interpreter::Argument::Pointer(0),
    ];
    run.pass(main, &words[..run.parameters(main).map_or(0, <[_]>::len).min(2)])?;
    let ending = run.run_program(main);
    let opcodes = run
        .executed()
        .map(|(function, inst)| module.functions[function][inst].opcode.as_str())
        .collect();
    drop(run);
    let (verdict, remark) = match ending {
        Ok(_) if output == expected => return Ok(Run { stage, verdict: Verdict::Same, opcodes }),
        Ok(_) => {
            let lines = output
                .split(|&it| it == b'\n')
                .zip(expected.split(|&it| it == b'\n'))
                .find(|(a, b)| a != b)
                .unwrap_or_default();
            (
                Verdict::Wrong,
                format!(
                    " it prints `{}`, not `{}`",
                    lines.0.escape_ascii(),
                    lines.1.escape_ascii()
                ),
            )
        }
        Err(stop) => {
            let span =
                stop.stack.first().and_then(|it| module.functions[it.function].inst_span(it.inst?));
            let line = span.map_or(0, |span| module.source().position(span).line);
            (
                if matches!(stop.cause, Cause::Unknown | Cause::Limit) {
                    Verdict::Unknown
                } else {
                    Verdict::Wrong
                },
                format!("{line}: {stop}"),
            )
        }
    };
    println!("{verdict:?}: {}:{remark}", mir.display());
    Ok(Run { stage, verdict, opcodes: BTreeSet::new() })
}

type Case = (Variant, String, Vec<Unit>);

fn run_cases(cases: &[Case], stages: &[Stage], observe: Observe) -> Result<Vec<Run>> {
    let one = |(variant, name, units): &Case| {
        let ir = variant.ir(name, units)?;
        let expected = variant.output(&ir)?;
        let at = |&stage: &Stage| match variant.mir(&ir, stage)? {
            Some(mir) => interpret(&mir, *variant, stage, &expected, observe),
            None => Ok(Run { stage, verdict: Verdict::NoMir, opcodes: BTreeSet::new() }),
        };
        stages.iter().map(at).collect::<Result<Vec<_>>>()
    };
    Ok(cases.par_iter().map(one).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn own_cases(machine: Machine) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    let is_bare = machine == Machine::Hexagon;
    let programs: &[_] = if is_bare { &own!["freestanding.c"] } else { &OWN };
    for &(name, text) in programs {
        let mut flags = vec!["-fno-math-errno", "-fstack-protector-strong"];
        flags.retain(|_| !is_bare);
        if text.contains("_BitInt") {
            flags.extend(["-Xclang", "-fexperimental-max-bitint-width=256"]);
        }
        let unit = Unit::from_text(name, text, &flags)?;
        cases.extend(
            Variant::all(machine)
                .into_iter()
                .map(|variant| (variant, name.to_owned(), vec![unit.clone()])),
        );
    }
    Ok(cases)
}

/// The opcodes that run in those of our own programs which print the right thing.
pub(crate) fn confirmed_opcodes(machine: Machine) -> Result<BTreeSet<&'static str>> {
    let runs = run_cases(&own_cases(machine)?, &Stage::USUAL, Observe::Counts)?;
    Ok(runs.into_iter().flat_map(|run| run.opcodes).collect())
}

fn groups(args: &Args, machine: Machine) -> Result<[(&'static str, Vec<Case>); 4]> {
    let variants = Variant::all(machine);
    let case =
        |nth: usize, unit: Unit| (variants[nth % variants.len()], unit.name.clone(), vec![unit]);
    let csmith =
        (args.seed..).filter_map(|seed| supply::csmith(seed).transpose()).take(args.csmith);
    let csmith =
        csmith.enumerate().map(|(nth, unit)| Ok(case(nth, unit?))).collect::<Result<_>>()?;
    let mut generated = Vec::new();
    for seed in args.seed..args.seed + args.generated {
        let unit = |name, text: String| Unit::from_text(&format!("{name}-{seed}.c"), &text, &[]);
        generated.push(case(seed as usize, unit("pressure", generate::pressure(seed))?));
        generated.push(case(seed as usize, unit("aliasing", generate::aliasing(seed))?));
        if machine == Machine::AArch64 {
            generated.push(case(seed as usize % 2, unit("sve", generate::sve(seed))?));
        }
    }
    let real = [supply::Program::Zlib, supply::Program::Bzip2].into_iter().filter(|_| args.real);
    let real = real
        .map(|it| Ok((variants[0], it.name().to_owned(), portable_units(it, machine)?)))
        .collect::<Result<_>>()?;
    Ok([("own", own_cases(machine)?), ("Csmith", csmith), ("generated", generated), ("real", real)])
}

/// Fails if a run gives another result or a finding, or if more than 2 % stop as unknown.
pub fn run(args: &Args) -> Result<()> {
    let (stages, mut all) =
        (if args.stages.is_empty() { &Stage::USUAL[..] } else { &args.stages }, BTreeMap::new());
    let machines = Machine::CPUS
        .into_iter()
        .filter(|it| args.machines.is_empty() || args.machines.contains(it));
    for machine in machines.filter(|&it| !Variant::all(it).is_empty()) {
        for (group, mut cases) in groups(args, machine)? {
            cases.retain(|case| args.only.as_ref().is_none_or(|part| case.1.contains(part)));
            let runs = run_cases(&cases, stages, Observe::Nothing)?;
            for stage in stages.iter().filter(|_| !runs.is_empty()) {
                let count = |verdict| {
                    runs.iter().filter(|it| (it.stage, it.verdict) == (*stage, verdict)).count()
                };
                let [same, unknown, wrong, none] =
                    [Verdict::Same, Verdict::Unknown, Verdict::Wrong, Verdict::NoMir].map(count);
                println!(
                    "{machine} {group} {stage:?}: {same} same, {unknown} unknown, {wrong} wrong, {none} without MIR"
                );
            }
            runs.iter().for_each(|run| *all.entry(run.verdict).or_insert(0) += 1);
        }
    }
    let count = |verdict| all.get(&verdict).copied().unwrap_or(0);
    ensure!(count(Verdict::Wrong) == 0, "some runs are wrong");
    ensure!(
        count(Verdict::Same) > 0 && 49 * count(Verdict::Unknown) <= count(Verdict::Same),
        "over 2 % of the runs stop as unknown"
    );
    Ok(())
}
