//! Checks each of llc's machine passes on one IR file.
//!
//! llc restarted from MIR is not the same llc, so every file comes from the IR: one compile names
//! the passes that change anything, and one more for each of those stops behind it.

pub mod bisect;
mod listing;
mod splice;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mirlathe_check::{Checker, Verdict};
use mirlathe_ir::{Module, ReadError};
use mirlathe_targets::Target;
use rayon::prelude::*;

pub use self::listing::PassRun;
use crate::handover::Point;
use crate::process::{self, Job};

/// The passes that only move values and instructions about. Any other may rewrite in ways that look
/// like a fault to the checker, so a difference there is not laid at its door.
const WITHIN_REACH: &[&str] = &[
    "block-placement",
    "dead-mi-elimination",
    "detect-dead-lanes",
    "early-machinelicm",
    "early-tailduplication",
    "greedy",
    "hexagon-rdf-opt",
    "livevars",
    "machine-cp",
    "machine-cse",
    "machine-latecleanup",
    "machine-scheduler",
    "machine-sink",
    "machinelicm",
    "opt-phis",
    "phi-node-elimination",
    "post-RA-sched",
    "postmisched",
    "postra-machine-sink",
    "processimpdefs",
    "regallocbasic",
    "regallocfast",
    "register-coalescer",
    "rename-independent-subregs",
    "si-lower-control-flow",
    "stack-slot-coloring",
    "tailduplication",
    "twoaddressinstruction",
    "virtregrewriter",
];

/// Why an audit could not be carried out.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A command failed, or could not be started.
    #[error(transparent)]
    Process(#[from] process::Error),
    /// A tool is not installed.
    #[error(transparent)]
    Missing(#[from] crate::tools::Missing),
    /// A temporary file could not be used.
    #[error("cannot use a temporary file: {0}")]
    File(#[from] std::io::Error),
    /// llc's MIR could not be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The input or the commands are not fit for the job.
    #[error("{0}")]
    Unfit(String),
}

/// llc with its flags, and the IR that it compiles.
#[derive(Clone, Debug)]
pub struct Compile {
    /// The program.
    pub program: PathBuf,
    /// Its flags.
    pub flags: Vec<OsString>,
    /// The IR file.
    pub input: PathBuf,
    /// How long one compile may take.
    pub time_limit: Duration,
}

/// One or more passes with no stop between them, of which at least one changed something.
pub struct Step<'a> {
    /// The passes that changed something.
    pub passes: &'a [PassRun],
    /// The MIR before and after.
    pub modules: [&'a Module; 2],
    /// The verdict on each function that changed.
    pub verdicts: Vec<mirlathe_check::Outcome<'a>>,
    /// Whether a difference is to be taken for a fault.
    pub is_within_reach: bool,
}

/// What became of one pass.
#[derive(Clone, Debug)]
pub enum Finding {
    /// It changed nothing.
    Unchanged,
    /// How many of the functions that it changed are equivalent, undecided and different.
    Checked([usize; 3]),
    /// There is no MIR before it or after it.
    NoStop(&'static str),
}

impl Finding {
    /// `equivalent`, `differs` or `undecided`.
    pub fn word(&self) -> &'static str {
        match self {
            Finding::Unchanged | Finding::Checked([_, 0, 0]) => "equivalent",
            Finding::Checked([_, _, (1..)]) => "differs",
            Finding::Checked(_) | Finding::NoStop(_) => "undecided",
        }
    }
}

/// Who is told how an audit goes.
pub trait Observer {
    /// The target of the MIR that llc writes.
    fn target(&mut self, module: &Module) -> Result<Target, Error>;

    /// `done` of `total` compiles are behind us.
    fn progress(&mut self, done: usize, total: usize, pass: &str);

    /// A step has been checked.
    fn step(&mut self, step: &Step) -> Result<(), Error>;
}

impl Compile {
    /// The command, without an output.
    pub fn job(&self) -> Job {
        Job::new(&self.program).args(&self.flags).arg(&self.input).time_limit(self.time_limit)
    }

    /// The MIR behind `runs[place]`, and the place of the last pass that ran: a target may have hung
    /// others on it. `None` if llc does not stop there, as at an analysis.
    fn stop(
        &self,
        runs: &[PassRun],
        place: usize,
        scratch: &Path,
    ) -> Result<Option<(usize, Module)>, Error> {
        let (name, path) = (runs[place].to_string(), scratch.join(format!("{place}.mir")));
        let job =
            self.job().args(["-debug-pass=Arguments", &Point::After(&name).stop_flag(), "-o"]);
        let outcome = job.arg(&path).run()?;
        let Some(last) =
            listing::last_run(&outcome.stderr_text(), runs, place).filter(|_| outcome.success())
        else {
            return Ok(None);
        };

        let module = Module::from_bytes(format!("after {name}"), std::fs::read(&path)?);
        std::fs::remove_file(path)?;
        Ok(module.ok().map(|module| (last, module)))
    }
}

/// Checks each pass of `compile`, and returns what became of each.
pub fn run(
    compile: &Compile,
    checker: &Checker,
    observer: &mut dyn Observer,
) -> Result<Vec<(PassRun, Finding)>, Error> {
    let runs = listing::passes(compile)?;
    let scratch = tempfile::Builder::new().prefix("mirlathe-audit-").tempdir()?;
    let mut findings = vec![Finding::Unchanged; runs.len()];
    // Instruction selection cannot be stopped behind, so the first MIR is that of the pass after it.
    let first = runs.iter().position(|run| matches!(&*run.name, "finalize-isel" | "irtranslator"));
    let wanted: Vec<usize> =
        (0..runs.len()).filter(|&place| runs[place].changes || Some(place) == first).collect();
    let wanted: Vec<usize> = wanted.into_iter().filter(|&place| Some(place) >= first).collect();
    for place in (0..runs.len()).filter(|&place| runs[place].changes) {
        findings[place] = Finding::NoStop(if Some(place) <= first {
            "there is no MIR before it"
        } else {
            "llc does not stop behind it"
        });
    }
    let mut previous: Option<(usize, Module)> = None;
    let batch = rayon::current_num_threads();
    for (nth, places) in wanted.chunks(batch).enumerate() {
        observer.progress(nth * batch, wanted.len(), &runs[places[0]].name);
        let stops: Vec<_> =
            places.par_iter().map(|&place| compile.stop(&runs, place, scratch.path())).collect();
        for (last, module) in
            stops.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten()
        {
            match &previous {
                Some((done, _)) if *done >= last => continue,
                Some((done, before)) => {
                    let places: Vec<usize> =
                        (done + 1..=last).filter(|&place| runs[place].changes).collect();
                    let passes: Vec<PassRun> =
                        places.iter().map(|&place| runs[place].clone()).collect();
                    let finding = step(&passes, [before, &module], checker, observer)?;
                    places.into_iter().for_each(|place| findings[place] = finding.clone());
                }
                None => {}
            }
            previous = Some((last, module));
        }
    }
    let rows = runs.into_iter().zip(findings).filter_map(|(run, finding)| match finding {
        _ if run.name.ends_with("-asm-printer") => {
            Some((run, Finding::NoStop("there is no MIR after it")))
        }
        Finding::Unchanged if run.is_analysis() => None,
        finding => Some((run, finding)),
    });
    Ok(rows.collect())
}

fn step(
    passes: &[PassRun],
    modules: [&Module; 2],
    checker: &Checker,
    observer: &mut dyn Observer,
) -> Result<Finding, Error> {
    let target = observer.target(modules[0])?;
    let mut verdicts = checker.modules(modules, [&target, &target]);
    verdicts.retain(|outcome| {
        let [before, after] =
            outcome.functions.map(|function| function.map(|function| function.print()));
        before != after
    });
    let is_within_reach =
        passes.iter().all(|pass| WITHIN_REACH.contains(&&*pass.name) || pass.is_analysis());
    let mut counts = [0; 3];
    for outcome in &verdicts {
        counts[match outcome.verdict {
            Verdict::Equivalent => 0,
            Verdict::Differs(_) if is_within_reach => 2,
            Verdict::Differs(_) | Verdict::Undecided(_) => 1,
        }] += 1;
    }
    observer.step(&Step { passes, modules, verdicts, is_within_reach })?;
    Ok(if counts == [0; 3] { Finding::Unchanged } else { Finding::Checked(counts) })
}
