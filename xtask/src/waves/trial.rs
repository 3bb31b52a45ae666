//! Takes one file of kernels through the passes.

use std::collections::HashMap;
use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, ensure};
use mirlathe_analysis::verify::verify_module;
use mirlathe_check::{Checker, Verdict};
use mirlathe_driver::handover::HandOver;
use mirlathe_driver::process::Job;
use mirlathe_interpreter::Program;
use mirlathe_ir::{Function, Module};
use mirlathe_passes::{Observer, Outcome, PassInfo, Pipeline, Selection};
use mirlathe_targets::{Target, TargetSpec};
use serde_json::Value;

use super::host::{self, Expected};
use super::sabotage;
use super::size::{Size, sizes};
use crate::supply::{self, DebugInfo, Machine, Profile, Unit, cache};

#[derive(Default)]
pub(super) struct Tally {
    pub(super) functions: usize,
    pub(super) runs: usize,
    pub(super) proofs: usize,
    /// LLVM's and ours.
    pub(super) sizes: [Size; 2],
    pub(super) notes: Vec<String>,
    pub(super) failures: Vec<String>,
}

impl Tally {
    pub(super) fn add(&mut self, other: Tally) {
        self.functions += other.functions;
        self.runs += other.runs;
        self.proofs += other.proofs;
        self.sizes.iter_mut().zip(other.sizes).for_each(|(total, size)| *total += size);
        self.notes.extend(other.notes);
        self.failures.extend(other.failures);
    }
}

/// The kernels at one stage, as read from a file.
struct Stage {
    path: PathBuf,
    module: Module,
}

pub(super) struct Trial {
    name: String,
    machine: Machine,
    points: HandOver,
    target: Target,
    checker: Checker,
    ir: PathBuf,
    source: PathBuf,
    expected: HashMap<String, Expected>,
    tally: Tally,
}

struct Silent;

impl Observer for Silent {
    fn after_pass(&mut self, _: &PassInfo, _: &Module, _: Vec<Outcome>) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

fn read(path: PathBuf) -> Result<Stage> {
    let module = Module::parse(path.display().to_string(), fs::read_to_string(&path)?)?;
    Ok(Stage { path, module })
}

impl Trial {
    pub(super) fn new(
        unit: &Unit,
        machine: Machine,
        expected: HashMap<String, Expected>,
    ) -> Result<Trial> {
        let points = HandOver::for_stage(mirlathe_passes::Stage::PhiElimination, machine.arch());
        let ir = supply::ir(unit, machine, DebugInfo::Without)?;
        let mut spec = TargetSpec::of_triple(machine.triple());
        spec.cpu = Some(machine.to_string());
        Ok(Trial {
            name: unit.name.clone(),
            machine,
            points,
            target: Target::new(&spec),
            checker: Checker::default(),
            ir: ir.clone(),
            source: supply::mir(&ir, machine, points.stop, &[])?,
            expected,
            tally: Tally::default(),
        })
    }

    pub(super) fn run(mut self, sabotage: bool) -> Result<Tally> {
        let input = self.store("input", read(self.source.clone())?.module)?;
        self.tally.functions = input.module.functions.len();
        let flags = [format!("-start-{}", self.points.stop), self.points.start.stop_flag()];
        let reference = read(self.llc(&input.path, "llvm.mir", &flags)?)?;
        let reference = self.store("llvm", reference.module)?;
        let lowered = self.apply("si-lower-control-flow", &input)?;
        let copied = self.apply("phi-elim", &lowered)?;
        let restored = self.apply("si-restore-normal-epilog", &copied)?;
        for stage in [&reference, &input, &lowered, &copied, &restored] {
            self.judge(stage);
        }
        let steps = [[&input, &lowered], [&lowered, &copied], [&copied, &restored]];
        for pair in steps.into_iter().chain([[&input, &restored], [&input, &reference]]) {
            self.prove(pair);
        }
        let inside = self.inside_clang()?;
        self.judge(&inside[1]);
        self.prove(inside.each_ref());
        // llc verifies what it reads.
        self.llc(&lowered.path, "read.mir", &["-run-pass=none".into()])?;
        self.measure(&input, &restored)?;
        if sabotage {
            self.sabotage(&input, &lowered, &restored)?;
        }
        Ok(self.tally)
    }

    /// LLVM's own functions before and after the plug-in has applied the passes' edits.
    fn inside_clang(&self) -> Result<[Stage; 2]> {
        const PASSES: &str = "--passes=si-lower-control-flow,phi-elim,si-restore-normal-epilog";
        static MIRLATHE: LazyLock<Result<PathBuf>> =
            LazyLock::new(|| supply::mirlathe(Profile::Dev));
        let (mirlathe, dir) =
            (MIRLATHE.as_ref().map_err(|error| anyhow!("{error:#}"))?, tempfile::tempdir()?);
        let job = Job::new(mirlathe).args([
            "cc",
            PASSES,
            "--save-temps",
            "--summary=summary",
            "-nogpulib",
        ]);
        let job = job.args([
            format!("--target={}", self.machine.triple()),
            format!("-mcpu={}", self.machine),
        ]);
        let job = job.args([
            "-O2",
            "-Xclang",
            "-disable-llvm-passes",
            "-mllvm",
            "-verify-machineinstrs",
            "-c",
        ]);
        job.arg(&self.ir).current_dir(dir.path()).check()?;
        let summary: Value = serde_json::from_slice(&fs::read(dir.path().join("summary"))?)?;
        ensure!(summary["plugin"] == true, "the plug-in did not run");
        let stage = |when: &str| {
            let kept =
                dir.path().join(summary["mir"][0][when].as_str().context("no MIR was kept")?);
            self.store(&format!("clang-{when}"), read(kept)?.module)
        };
        Ok([stage("before")?, stage("after")?])
    }

    fn store(&self, stage: &str, mut module: Module) -> Result<Stage> {
        self.target.repair(&mut module);
        read(cache::text(
            &format!("waves/{}/{}.{stage}.mir", self.machine, self.name),
            &module.print(),
        )?)
    }

    fn apply(&self, pass: &str, before: &Stage) -> Result<Stage> {
        let (pipeline, mut module) = (Pipeline::parse(pass)?, before.module.clone());
        pipeline.run(&mut module, &self.target, &Selection::default(), &mut Silent)?;
        self.store(pass, module)
    }

    fn llc(&self, input: &Path, ending: &str, flags: &[String]) -> Result<PathBuf> {
        let job = self.machine.llc()?.args(flags).arg(input);
        cache::output_of(&format!("waves/{}/{}.{ending}", self.machine, self.name), job)
    }

    fn judge(&mut self, Stage { path, module }: &Stage) {
        for (function, report) in module.functions.iter().zip(verify_module(module, &self.target)) {
            let mut faults: Vec<_> =
                report.findings.iter().map(|it| it.summary.to_owned()).collect();
            match self.interpret(module, function) {
                Ok(runs) => self.tally.runs += runs,
                Err(error) => faults.push(format!("{error:#}")),
            }
            let place = |fault| format!("{} in {}: {fault}", function.name(), path.display());
            self.tally.failures.extend(faults.into_iter().map(place));
        }
    }

    /// Runs a kernel with all lanes, some and one, if the host has. Returns the number of runs.
    fn interpret(&self, module: &Module, function: &Function) -> Result<usize> {
        if self.expected.is_empty() {
            return Ok(0);
        }
        let Expected { uniform, before, after } =
            self.expected.get(function.name()).context("the host has no such kernel")?;
        let subtarget = self.target.subtarget(module, function);
        let (lanes, mut rng) =
            (super::lanes(&subtarget), fastrand::Rng::with_seed(uniform[0].into()));
        let all = u64::MAX >> (64 - lanes);
        let masks = [all, rng.u64(1..all), 1 << rng.usize(..lanes)];
        let program = Program::new(module, &self.target, 128)?;
        for active in masks {
            let memory =
                host::interpret(&program, function.name(), Some(active), *uniform, before)?.0;
            for (index, &found) in memory.iter().enumerate() {
                let (slot, lane) = (index / 64, index % 64);
                let wanted = if active >> lane & 1 == 1 { after[index] } else { before[index] };
                ensure!(
                    found == wanted,
                    "with the lanes {active:#x}, word {slot} of lane {lane} is {found}, not {wanted}"
                );
            }
        }
        Ok(masks.len())
    }

    fn prove(&mut self, pair: [&Stage; 2]) {
        for outcome in self.checker.modules(pair.map(|stage| &stage.module), [&self.target; 2]) {
            let [before, after] = pair.map(|stage| stage.path.display());
            match &outcome.verdict {
                Verdict::Equivalent => self.tally.proofs += 1,
                other => self.tally.failures.push(format!(
                    "{} is `{}` in mirlathe check {before} {after}",
                    outcome.name(),
                    other.word()
                )),
            }
        }
    }

    fn measure(&mut self, input: &Stage, restored: &Stage) -> Result<()> {
        let theirs = self.llc(&input.path, "llvm.s", &[self.points.stop.start_flag()])?;
        let flags = [self.points.start.start_flag(), "-verify-machineinstrs".into()];
        let ours = self.llc(&restored.path, "ours.s", &flags)?;
        let (theirs, ours) = (fs::read_to_string(theirs)?, fs::read_to_string(ours)?);
        let (theirs, ours) = (sizes(&theirs), sizes(&ours));
        ensure!([theirs.len(), ours.len()] == [self.tally.functions; 2], "a function is missing");
        for ((name, theirs), (_, ours)) in theirs.into_iter().zip(ours) {
            self.tally.sizes[0] += theirs;
            self.tally.sizes[1] += ours;
            if ours.occupancy < theirs.occupancy {
                let (from, to) = (theirs.occupancy, ours.occupancy);
                self.tally
                    .failures
                    .push(format!("the occupancy of {name} falls from {from} to {to}"));
            }
        }
        Ok(())
    }

    /// Each fault must break some kernel, and the checker may prove none that it breaks.
    fn sabotage(&mut self, input: &Stage, lowered: &Stage, restored: &Stage) -> Result<()> {
        let broken = |stage: &Stage, fault: fn(&mut Function)| {
            let mut module = stage.module.clone();
            module.functions.iter_mut().for_each(fault);
            module
        };
        let flags = ["-run-pass=phi-node-elimination".into()];
        let faults = [
            ("a dropped XOR", broken(lowered, sabotage::drop_xor)),
            ("a restore before the inputs' copies", broken(restored, sabotage::restore_early)),
            (
                "llc's PHI elimination",
                read(self.llc(&lowered.path, "misused.mir", &flags)?)?.module,
            ),
        ];
        for (fault, module) in faults {
            let outcomes = self.checker.modules([&input.module, &module], [&self.target; 2]);
            let pairs = module.functions.iter().zip(outcomes);
            let wrong = pairs.filter(|(function, _)| self.interpret(&module, function).is_err());
            let verdicts: Vec<_> = wrong.map(|(_, outcome)| outcome.verdict.word()).collect();
            let count = |word| verdicts.iter().filter(|&&verdict| verdict == word).count();
            let (differ, proved) = (count("differs"), count("equivalent"));
            let note = format!(
                "{fault} breaks {} of {} kernels; of those {differ} differ and {proved} are proved",
                verdicts.len(),
                module.functions.len(),
            );
            match verdicts.is_empty() || proved > 0 {
                true => self.tally.failures.push(note),
                false => self.tally.notes.push(note),
            }
        }
        Ok(())
    }
}
