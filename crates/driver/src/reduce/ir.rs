//! An IR file on which llc goes wrong, and llvm-reduce to shrink it.
//!
//! llvm-reduce's test is this program again, which [`fails_alike`] serves, so that the failure is held
//! on to as exactly as for MIR.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::runner::{limited, patience};
use super::{Command, Error, Failure, Judgement, Runner, Symptom};
use crate::process::{Job, Outcome};
use crate::tools::{self, Missing};

/// What llvm-reduce's test is told, in a file.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Expectation {
    /// It discards its output.
    pub(super) command: Command,
    symptom: Symptom,
    time: Duration,
    memory: Option<u64>,
}

/// Whether the failure that the file `expectation` describes recurs on `candidate`.
pub fn fails_alike(expectation: &Path, candidate: &Path) -> Result<bool, Error> {
    let Expectation { command, symptom, time, memory } =
        serde_json::from_slice(&fs::read(expectation)?).map_err(std::io::Error::from)?;
    symptom.shows(&command, candidate, &|job| Ok(limited(job, Some(time), memory).run()?))
}

/// IR on which a command fails.
#[derive(Debug)]
pub struct IrCase<'a> {
    runner: &'a Runner,
    pub(super) scratch: TempDir,
    pub(super) expected: Expectation,
    /// The smallest file so far.
    pub(super) path: PathBuf,
    /// What the command printed for the input.
    first: Judgement,
}

impl<'a> IrCase<'a> {
    /// Learns how `command` fails on the IR file `path`, unless the symptom is `known`.
    pub fn new(
        runner: &'a Runner,
        command: &Command,
        path: &Path,
        known: Option<Symptom>,
    ) -> Result<IrCase<'a>, Error> {
        let (scratch, command) =
            (runner.scratch()?, command.without(&["o", "x"]).with(["-o", "/dev/null"]));
        let outcome = runner.run(command.quick_job(path), scratch.path())?;
        let failure = Failure::of(&outcome);
        let is_endless = failure.as_ref().is_some_and(Failure::is_time_out);
        let time = runner.time.unwrap_or(if is_endless {
            runner.first_time()
        } else {
            patience(outcome.wall)
        });
        let first = Judgement { holds: false, runs: vec![(command.job(path), outcome)] };
        let unfit =
            |cause: &str| Error::Unfit { cause: cause.to_owned(), output: first.evidence() };
        let symptom = match known {
            Some(it) if it.shows(&command, path, &|job| runner.run(job, scratch.path()))? => it,
            Some(_) => {
                return Err(unfit(
                    "the command fails, or `check` finds no difference in what it selects",
                ));
            }
            None => Symptom::Fails(
                failure.ok_or_else(|| unfit("the command does not fail on the input"))?,
            ),
        };
        let expected = Expectation { command, symptom, time, memory: runner.memory };
        Ok(IrCase { runner, scratch, expected, path: path.to_owned(), first })
    }

    /// What goes wrong.
    pub fn symptom(&self) -> &Symptom {
        &self.expected.symptom
    }

    pub(super) fn run(&self, job: Job) -> Result<Outcome, Error> {
        self.runner.run(job, self.scratch.path())
    }

    pub(super) fn recurs(&self, command: &Command, path: &Path) -> Result<bool, Error> {
        self.symptom().shows(command, path, &|job| self.run(job))
    }

    /// A tool of the LLVM that fails, or else of the usual one.
    fn tool(&self, name: &str) -> Result<PathBuf, Missing> {
        tools::beside(Path::new(self.expected.command.program()), name)
            .or_else(|_| tools::llvm(name))
    }

    fn is_changed(&self) -> bool {
        self.path.starts_with(self.scratch.path())
    }

    /// Goes on with `path` if it fails as the input does.
    fn adopt(&mut self, path: PathBuf) -> Result<bool, Error> {
        let holds = path.exists() && self.recurs(&self.expected.command, &path)?;
        if holds {
            self.path = path;
        }
        Ok(holds)
    }

    /// Leaves out the other functions if it can, since one of them may fail at an earlier pass.
    pub(super) fn isolate(&mut self, function: &str) -> Result<(), Error> {
        let (Ok(tool), alone) = (self.tool("llvm-extract"), self.scratch.path().join("alone.ll"))
        else {
            return Ok(());
        };
        if !self.is_changed() {
            let job = Job::new(tool).arg(format!("--func={function}")).arg(&self.path);
            self.run(job.args(["-S", "-o"]).arg(&alone))?;
            self.adopt(alone)?;
        }
        Ok(())
    }

    /// Has llvm-reduce shrink it, with `jobs` tests at once. `tester` holds the arguments that make this
    /// program call [`fails_alike`]. After an interrupt, [`IrCase::as_test`] has the best file so far.
    pub fn shrink(&mut self, tester: &[&str], jobs: usize) -> Result<(), Error> {
        let unfit = |cause: String, output: String| Error::Unfit {
            cause: format!(
                "the cause lies in the IR, which is for llvm-reduce to shrink, but {cause}"
            ),
            output,
        };
        let tool =
            self.tool("llvm-reduce").map_err(|it| unfit(it.to_string(), self.first.evidence()))?;
        let [expectation, result] =
            ["expectation.json", "shrunk.ll"].map(|it| self.scratch.path().join(it));
        fs::write(&expectation, serde_json::to_vec(&self.expected).map_err(std::io::Error::from)?)?;
        let job = Job::new(tool)
            .args(["-x=ir", &format!("-j={jobs}"), "--test"])
            .arg(env::current_exe()?);
        let job = job.args(tester.iter().flat_map(|&word| ["--test-arg", word]));
        let job = job.arg("--test-arg").arg(expectation).arg(&self.path).arg("-o").arg(&result);
        let outcome = self.runner.run_to_end(job.clone(), self.scratch.path());
        if outcome.is_err() && result.exists() {
            self.path = result.clone();
        }
        let outcome = outcome?;
        // One that crashes has kept what it gained until then.
        if outcome.stderr_text().contains("SUCCESS") && self.adopt(result)? {
            let plain = self.scratch.path().join("plain.ll");
            fs::write(&plain, mirlathe_reduce::without_paths(&fs::read_to_string(&self.path)?))?;
            return self.adopt(plain).map(drop);
        }
        let output = Judgement { holds: false, runs: vec![(job, outcome)] }.evidence();
        Err(unfit("it could not".to_owned(), output))
    }

    /// What [`IrCase::shrink`] has left, as a test for lit. `None` while that is the input itself.
    /// `is_misnamed` says that llc would take the test's name for that of MIR.
    pub fn as_test(&self, is_misnamed: bool) -> Result<Option<String>, Error> {
        if !self.is_changed() {
            return Ok(None);
        }
        let (text, command) = (fs::read_to_string(&self.path)?, &self.expected.command);
        let command = match self.runner.naming_triple(command, mirlathe_dump::triple(&text)) {
            Err(Error::Interrupted) => command.clone(),
            named => named?,
        };
        let command = command.with(is_misnamed.then_some("-x=ir"));
        Ok(Some(self.symptom().run_lines(&command) + &text))
    }
}
