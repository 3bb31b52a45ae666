//! Runs tests, each on a file in a folder of its own and under limits.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use mirlathe_reduce::{Oracle, Verdict};
use tempfile::TempDir;

use super::{Command, Error, Goal, Judgement};
use crate::process::{Cancel, Ending, Job, Limits, Outcome, Watchdog};

/// The limit on a first run, unless one is given. A command that needs longer is taken to hang.
const FIRST_COMMAND_TIME: Duration = Duration::from_secs(60);
/// A candidate gets this many times as long as the input took, and at least [`LEAST_TIME`].
const PATIENCE: u32 = 10;
const LEAST_TIME: Duration = Duration::from_secs(5);

/// Stops all tests, running and future, from any thread.
#[derive(Debug, Default)]
pub struct Stop {
    is_requested: AtomicBool,
    running: Mutex<Vec<Weak<Cancel>>>,
}

impl Stop {
    /// Stops them.
    pub fn request(&self) {
        self.is_requested.store(true, Ordering::SeqCst);
        let running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        running.iter().filter_map(Weak::upgrade).for_each(|cancel| cancel.cancel());
    }

    fn cancel_token(&self) -> Result<Arc<Cancel>, Error> {
        let cancel = Arc::new(Cancel::new()?);
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        running.retain(|other| other.strong_count() > 0);
        running.push(Arc::downgrade(&cancel));
        self.check().map(|()| cancel)
    }

    fn check(&self) -> Result<(), Error> {
        if self.is_requested.load(Ordering::SeqCst) { Err(Error::Interrupted) } else { Ok(()) }
    }
}

/// `job` under the limits of a test. `memory` is in bytes, for each process.
pub(super) fn limited(job: Job, time: Option<Duration>, memory: Option<u64>) -> Job {
    job.limits(Limits { time, memory: None, output: 64 << 20 }).resident_limit(memory)
}

/// The limit on each test, if the input's took `first`.
pub(super) fn patience(first: Duration) -> Duration {
    LEAST_TIME.max(first * PATIENCE)
}

/// Where tests run. Its folder and their processes go when it does, even if we are killed.
#[derive(Debug)]
pub struct Runner {
    folder: TempDir,
    watchdog: Watchdog,
    stop: Arc<Stop>,
    /// The user's limit on each command.
    pub(super) time: Option<Duration>,
    pub(super) memory: Option<u64>,
}

impl Runner {
    /// Without `time`, the limit follows from the first run. `memory` is in bytes, for each process.
    pub fn new(
        stop: Arc<Stop>,
        time: Option<Duration>,
        memory: Option<u64>,
    ) -> Result<Runner, Error> {
        let folder = tempfile::Builder::new().prefix("mirlathe-reduce-").tempdir()?;
        Ok(Runner { watchdog: Watchdog::start(folder.path())?, folder, stop, time, memory })
    }

    pub(super) fn first_time(&self) -> Duration {
        self.time.unwrap_or(FIRST_COMMAND_TIME)
    }

    pub(super) fn scratch(&self) -> Result<TempDir, Error> {
        Ok(tempfile::Builder::new().prefix("").tempdir_in(self.folder.path())?)
    }

    fn start(
        &self,
        job: Job,
        scratch: &Path,
        time: Option<Duration>,
        cancel: &Cancel,
    ) -> Result<Outcome, Error> {
        let job = limited(job, time, self.memory)
            .env("TMPDIR", scratch)
            .cancelled_by(cancel)
            .watched_by(&self.watchdog);
        let outcome = job.run()?;
        self.stop.check().map(|()| outcome)
    }

    /// Runs a command that is not a candidate's test.
    pub(super) fn run(&self, job: Job, scratch: &Path) -> Result<Outcome, Error> {
        self.start(job, scratch, Some(self.first_time()), &*self.stop.cancel_token()?)
    }

    /// Runs a command that sets limits on its own tests.
    pub(super) fn run_to_end(&self, job: Job, scratch: &Path) -> Result<Outcome, Error> {
        self.start(job, scratch, None, &*self.stop.cancel_token()?)
    }

    /// `command`, told the triple that it would take anyway if it is llc: that of the IR, or else its
    /// own default. The result then does not depend on the IR's triple, nor on the host.
    pub fn naming_triple(
        &self,
        command: &Command,
        written: Option<&str>,
    ) -> Result<Command, Error> {
        if !command.is_llc() || command.has_flag("mtriple") {
            return Ok(command.clone());
        } else if let Some(triple) = written {
            return Ok(command.with_triple(triple));
        }
        let version = self.run(Job::new(command.program()).arg("--version"), self.folder.path())?;
        let version = version.stdout_text();
        let default = version.lines().find_map(|line| line.trim().strip_prefix("Default target: "));
        Ok(default.map_or_else(|| command.clone(), |triple| command.with_triple(triple)))
    }
}

/// A goal, and the means to ask it about a text.
#[derive(Debug)]
pub struct Test<'a> {
    runner: &'a Runner,
    goal: Goal,
    file_name: String,
    time: Option<Duration>,
}

impl<'a> Test<'a> {
    /// Candidates are called `file_name`.
    pub fn new(runner: &'a Runner, goal: Goal, file_name: String) -> Test<'a> {
        let time = if matches!(goal, Goal::Script { .. }) {
            runner.time
        } else {
            Some(runner.first_time())
        };
        Test { runner, goal, file_name, time }
    }

    /// The goal.
    pub fn goal(&self) -> &Goal {
        &self.goal
    }

    fn judge_with(&self, text: &str, cancel: &Cancel) -> Result<Judgement, Error> {
        let scratch = self.runner.scratch()?;
        let path = scratch.path().join(&self.file_name);
        fs::write(&path, text)?;
        self.goal.judge(&path, &|job| self.runner.start(job, scratch.path(), self.time, cancel))
    }

    /// Tests `text` once.
    pub fn judge(&self, text: &str) -> Result<Judgement, Error> {
        self.judge_with(text, &*self.runner.stop.cancel_token()?)
    }

    /// Learns the failure and the time limit from `first`, a run on `text` that held. Then makes
    /// sure that the test holds on `text` again, and does not on an empty file.
    pub fn calibrate(&mut self, text: &str, first: &Judgement) -> Result<(), Error> {
        self.goal.fix(first);
        if self.runner.time.is_none()
            && first.runs.iter().all(|(_, it)| it.ending != Ending::TimedOut)
        {
            let longest =
                first.runs.iter().map(|(_, outcome)| outcome.wall).max().unwrap_or_default();
            self.time = Some(patience(longest));
        }
        let on_empty = self.judge("")?;
        if on_empty.holds {
            let cause = "the test holds for an empty file, so it does not depend on the candidate";
            return Err(Error::Unfit { cause: cause.to_owned(), output: on_empty.evidence() });
        }
        self.confirm(text, "the input")
    }

    /// Fails if the test does not hold again for `text`, for which it has held.
    pub fn confirm(&self, text: &str, what: &str) -> Result<(), Error> {
        let again = self.judge(text)?;
        let cause = format!("the test is flaky: it held for {what} once, and then did not");
        if again.holds { Ok(()) } else { Err(Error::Unfit { cause, output: again.evidence() }) }
    }
}

impl From<Error> for mirlathe_reduce::Error {
    fn from(error: Error) -> Self {
        if let Error::Interrupted = error { Self::Interrupted } else { Self::Outside(error.into()) }
    }
}

impl Oracle for Test<'_> {
    type CancelToken = Arc<Cancel>;

    fn cancel_token(&self) -> Result<Arc<Cancel>, mirlathe_reduce::Error> {
        Ok(self.runner.stop.cancel_token()?)
    }

    fn test(&self, text: &str, token: &Arc<Cancel>) -> Result<Verdict, mirlathe_reduce::Error> {
        let holds = self.judge_with(text, token)?.holds;
        Ok(match (token.is_cancelled(), holds) {
            (true, _) => Verdict::Cancelled,
            (false, true) => Verdict::Interesting,
            (false, false) => Verdict::Uninteresting,
        })
    }

    fn cancel(&self, token: &Arc<Cancel>) {
        token.cancel();
    }
}
