//! One small function of a program, at one stage, and how to compile and run what is made of it.
//!
//! The program's units are linked as IR, and all its symbols are made visible. A function's own object
//! then takes the place of its definition when it stands first on the linker's command line.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use mirlathe_driver::handover::{Point, last_rewriter, workaround_flags};
use mirlathe_driver::process::{self, Job, Limits};
use mirlathe_driver::tools;
use mirlathe_ir::Module;
use mirlathe_targets::{Target, TargetSpec};
use xtask::supply::{self, DebugInfo, Machine, Program, Unit, cache};
use xtask::{generate, waves};

/// The lines of IR that a function may have.
const SMALL: std::ops::RangeInclusive<usize> = 3..=90;

/// How many different programs each generator gives.
const VARIETY: u64 = 8;

const LLC_LIMITS: Limits =
    Limits { time: Some(Duration::from_secs(20)), memory: Some(2 << 30), output: 16 << 20 };

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub(super) enum Stage {
    /// As GlobalISel translates it. Hexagon has none.
    Generic,
    Selected,
    BeforeAllocation,
    Allocated,
    /// With the prologue and the epilogue.
    Framed,
    Final,
}

impl Stage {
    fn point(self, machine: Machine) -> Point<'static> {
        match self {
            Stage::Generic => Point::After("irtranslator"),
            Stage::Selected => Point::After("finalize-isel"),
            Stage::BeforeAllocation => Point::Before("greedy"),
            Stage::Allocated => last_rewriter(machine.arch()),
            Stage::Framed => Point::After("prologepilog"),
            Stage::Final => Point::After("stack-frame-layout"),
        }
    }

    fn flags(self) -> &'static [&'static str] {
        if self == Stage::Generic { &["-global-isel", "-global-isel-abort=1"] } else { &[] }
    }
}

enum Judge {
    /// The rest of the program, and what it prints.
    Program {
        rest: PathBuf,
        output: String,
    },
    /// What a kernel leaves in memory.
    Waves(Vec<Vec<u32>>),
    Nothing,
}

/// What came of giving a mutant to llc itself, and of running the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trial {
    /// llc rejects it, or makes the original's object.
    NoOtherCode,
    NotRun,
    Behaves,
    Misbehaves,
}

impl Trial {
    pub(super) fn was_run(self) -> bool {
        matches!(self, Trial::Behaves | Trial::Misbehaves)
    }
}

pub(super) struct Specimen {
    pub(super) machine: Machine,
    pub(super) stage: Stage,
    pub(super) program: String,
    pub(super) path: PathBuf,
    pub(super) module: Module,
    pub(super) target: Target,
    /// What llc makes of it.
    object: Vec<u8>,
    judge: Judge,
}

/// A program's name and units, and whether it can be linked and run.
fn choose_program(
    machine: Machine,
    real: bool,
    rng: &mut Rng,
) -> Result<(String, Vec<Unit>, bool)> {
    let (is_gpu, seed) = (Machine::GPUS.contains(&machine), rng.u64(1..=VARIETY));
    let own =
        |name, text: String| Unit::from_text(&format!("{name}-{seed}.c"), &text, &[]).map(Some);
    let unit = match rng.u32(..if real { 12 } else { 8 }) {
        0..=2 | 8 | 9 if is_gpu => {
            own("divergent", generate::divergent(25 * seed..25 * seed + 25))?
        }
        _ if is_gpu => None,
        0 => supply::csmith(seed)?,
        1 => own("aliasing", generate::aliasing(seed))?,
        2 if machine == Machine::AArch64 => own("sve", generate::sve(seed))?,
        8.. => {
            let program = Program::C[rng.usize(..Program::C.len())];
            return Ok((program.name().to_owned(), program.units()?, machine != Machine::Hexagon));
        }
        _ => None,
    };
    let unit = unit.map_or_else(|| Ok(Program::Features.units()?.remove(0)), anyhow::Ok)?;
    Ok((unit.name.clone(), vec![unit], !is_gpu))
}

fn llvm(tool: &str) -> Result<Job> {
    Ok(Job::new(tools::llvm(tool)?))
}

/// The program as one module of bitcode, in which no symbol is local, and its small functions.
fn whole(name: &str, units: &[Unit], machine: Machine) -> Result<(PathBuf, Vec<String>)> {
    let files = units.iter().map(|unit| supply::ir(unit, machine, DebugInfo::Without));
    let link = llvm("llvm-link")?.arg("-S").args(files.collect::<Result<Vec<_>>>()?);
    let linked = cache::output_of(&format!("blind/{machine}/{name}.ll"), link)?;
    let small = cache::file(&format!("blind/{machine}/{name}.txt"), (&linked, SMALL), |path| {
        let text = fs::read_to_string(&linked)?;
        let names = text.split("\ndefine ").skip(1).filter_map(|function| {
            let lines = function.lines().take_while(|&line| line != "}").count();
            Some(function.split_once('@')?.1.split_once('(')?.0).filter(|_| SMALL.contains(&lines))
        });
        Ok(fs::write(path, Vec::from_iter(names).join("\n"))?)
    })?;
    // Deleting nothing still gives every symbol external linkage.
    let expose = llvm("llvm-extract")?.arg("--delete").arg(&linked);
    let exposed = cache::output_of(&format!("blind/{machine}/{name}.bc"), expose)?;
    Ok((exposed, fs::read_to_string(small)?.lines().map(str::to_owned).collect()))
}

/// `None` if a tool failed, as GlobalISel does on much, and clang on a few generated programs.
fn unless_failed<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(error.downcast_ref(), Some(process::Error::Failed { .. })) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

impl Specimen {
    /// The function of a seed. Those that llc cannot stop at and restart from are passed over.
    pub(super) fn new(
        machine: Machine,
        stages: &[Stage],
        real: bool,
        seed: u64,
    ) -> Result<Option<Specimen>> {
        let mut rng = Rng::with_seed(seed);
        let mut stages = stages.to_vec();
        stages.retain(|&stage| stage != Stage::Generic || machine != Machine::Hexagon);
        let Some(stage) = rng.choice(stages) else { return Ok(None) };
        for _ in 0..4 {
            let found = unless_failed(Specimen::attempt(machine, stage, real, &mut rng))?.flatten();
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn attempt(
        machine: Machine,
        stage: Stage,
        real: bool,
        rng: &mut Rng,
    ) -> Result<Option<Specimen>> {
        let (program, units, is_runnable) = choose_program(machine, real, rng)?;
        let (whole, names) = whole(&program, &units, machine)?;
        let Some(name) = rng.choice(names) else { return Ok(None) };
        let extract = llvm("llvm-extract")?.arg(format!("--func={name}")).arg(&whole);
        let ir = cache::output_of(&format!("blind/{machine}/{program}-{name}.bc"), extract)?;
        let path = supply::mir(&ir, machine, stage.point(machine), stage.flags())?;
        let (module, target) = crate::check_survey::read(&path, machine)?;
        let (object, judge) = (Vec::new(), Judge::Nothing);
        let mut specimen =
            Specimen { machine, stage, program, path, module, target, object, judge };
        let Some(object) = specimen.compile(specimen.text())? else { return Ok(None) };
        if is_runnable {
            let job = machine.llc()?.args(workaround_flags(machine.arch()));
            let job = job.args(["-filetype=obj", "-function-sections"]).arg(&whole);
            let rest = cache::output_of(&format!("blind/{machine}/{}.o", specimen.program), job)?;
            let Some(output) = specimen.output(&rest, None)?.flatten() else { return Ok(None) };
            // A restart may lose what the function needs.
            if specimen.output(&rest, Some(&object))?.flatten().as_ref() != Some(&output) {
                return Ok(None);
            }
            specimen.judge = Judge::Program { rest, output };
        } else if let Some(Ok(memories)) = specimen.interpret(&specimen.module) {
            specimen.judge = Judge::Waves(memories);
        }
        Ok(Some(Specimen { object, ..specimen }))
    }

    pub(super) fn text(&self) -> &str {
        self.module.source().text()
    }

    /// The flags of llc that `mirlathe` takes too.
    pub(super) fn target_flags(&self) -> impl Iterator<Item = &'static str> {
        self.machine.llc_flags().iter().copied().filter(|flag| flag.starts_with("-m"))
    }

    pub(super) fn target_of(&self, module: &Module) -> Target {
        Target::resolve(&TargetSpec::from_words(self.target_flags()), module)
    }

    /// `job`, with the flags that make llc verify this stage's MIR and compile it from there.
    pub(super) fn with_llc_flags(&self, job: Job) -> Job {
        let start = self.stage.point(self.machine).start_flag();
        job.args(self.stage.flags()).arg("-verify-machineinstrs").arg(start)
    }

    /// The object that llc makes of `mir`, unless it or its verifier rejects it.
    fn compile(&self, mir: &str) -> Result<Option<Vec<u8>>> {
        let llc = self.with_llc_flags(self.machine.llc()?).limits(LLC_LIMITS);
        let llc = llc.args(["-x", "mir", "-filetype=obj", "-o", "-"]);
        let path = cache::file("blind/objects/object.o", (llc.to_string(), mir), |path| {
            let outcome = llc.env("LLVM_DISABLE_SYMBOLIZATION", "1").stdin(mir).run()?;
            Ok(fs::write(path, if outcome.success() { &outcome.stdout[..] } else { &[] })?)
        })?;
        Ok(Some(fs::read(path)?).filter(|object| !object.is_empty()))
    }

    /// What the program prints with `object` in front. `None` if it cannot be linked, and
    /// `Some(None)` if it fails.
    fn output(&self, rest: &Path, object: Option<&[u8]>) -> Result<Option<Option<String>>> {
        let path = cache::file("blind/output/output.json", (rest, object), |path| {
            // JSON has only one `null`, so the outer option is a list.
            let outputs = Vec::from_iter(self.link_and_run(rest, object)?);
            Ok(fs::write(path, serde_json::to_vec(&outputs)?)?)
        })?;
        Ok(serde_json::from_slice::<Vec<_>>(&fs::read(path)?)?.pop())
    }

    fn link_and_run(&self, rest: &Path, object: Option<&[u8]>) -> Result<Option<Option<String>>> {
        let scratch = tempfile::tempdir()?;
        let [own, program] = ["own.o", "program"].map(|name| scratch.path().join(name));
        object.map(|object| fs::write(&own, object)).transpose()?;
        let objects = Vec::from_iter(object.map(|_| own).into_iter().chain([rest.to_owned()]));
        let flags: &[&str] = match self.machine {
            Machine::Hexagon => &["--allow-multiple-definition"],
            _ => &["-Wl,--allow-multiple-definition", "-lm"],
        };
        if !self.machine.linker(&objects, flags, &program)?.run()?.success() {
            return Ok(None);
        }
        let patience =
            Duration::from_secs(if Program::C.iter().any(|it| it.name() == self.program) {
                10
            } else {
                1
            });
        let job = self.machine.run_with_vectors(&program, 512)?.current_dir(scratch.path());
        let outcome = supply::run_patiently(job, patience)?;
        Ok(Some(outcome.success().then(|| outcome.stdout.escape_ascii().to_string())))
    }

    fn interpret(&self, module: &Module) -> Option<Result<Vec<Vec<u32>>>> {
        waves::memories_after(module, &self.target)
    }

    /// Whether the program does something else with the mutant in it.
    pub(super) fn try_out(&self, mutant: &Module) -> Result<Trial> {
        let object = self.compile(mutant.source().text())?;
        let Some(object) = object.filter(|object| *object != self.object) else {
            return Ok(Trial::NoOtherCode);
        };
        let behaves = match &self.judge {
            Judge::Program { rest, output } => {
                self.output(rest, Some(&object))?.map(|found| found.as_ref() == Some(output))
            }
            Judge::Waves(expected) => {
                self.interpret(mutant).map(|found| found.ok().as_ref() == Some(expected))
            }
            Judge::Nothing => None,
        };
        Ok(behaves.map_or(Trial::NotRun, |it| if it { Trial::Behaves } else { Trial::Misbehaves }))
    }
}
