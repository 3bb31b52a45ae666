//! Asks the user's test whether an object makes a good program.

use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::path::PathBuf;
use std::time::Duration;

use rustc_hash::FxHashMap;
use tempfile::TempDir;

use crate::audit::compile::Compile;
use crate::audit::error::Error;
use crate::process::{Job, Limits, Outcome};

pub(super) struct Oracle {
    test: Job,
    scratch: TempDir,
    /// By the hash of the object. Most passes change nothing, so most objects come again.
    known: FxHashMap<u64, Outcome>,
}

/// A compile, and the test of its object if it made one.
pub(super) struct Trial {
    pub(super) compile: Outcome,
    pub(super) test: Option<Outcome>,
}

impl Trial {
    pub(super) fn is_good(&self) -> bool {
        self.test.as_ref().is_some_and(Outcome::success)
    }
}

impl Oracle {
    pub(super) fn new(test: &[OsString], time_limit: Duration) -> Result<Oracle, Error> {
        let (program, args) =
            test.split_first().ok_or_else(|| Error::Unfit("there is no test".to_owned()))?;
        let limits = Limits { time: Some(time_limit), output: 1 << 16, ..Limits::default() };
        Ok(Oracle {
            test: Job::new(program).args(args).limits(limits),
            scratch: tempfile::Builder::new().prefix("mirlathe-bisect-").tempdir()?,
            known: FxHashMap::default(),
        })
    }

    /// Where the object is to be put.
    pub(super) fn object(&self) -> PathBuf {
        self.scratch.path().join("mixed.o")
    }

    pub(super) fn test(&mut self) -> Result<Outcome, Error> {
        let mut hasher = DefaultHasher::new();
        hasher.write(&fs::read(self.object())?);
        if let Some(outcome) = self.known.get(&hasher.finish()) {
            return Ok(outcome.clone());
        }
        let outcome = self.test.clone().arg(self.object()).run()?;
        self.known.insert(hasher.finish(), outcome.clone());
        Ok(outcome)
    }

    pub(super) fn job(&self, compile: &Compile) -> Job {
        let limits =
            Limits { time: Some(compile.time_limit), output: 1 << 30, ..Limits::default() };
        // Naming the frames of a crash takes LLVM many times as long as the crash.
        let job = compile.job().env("LLVM_DISABLE_SYMBOLIZATION", "1");
        job.args([compile.object_flag(), "-o"]).arg(self.object()).limits(limits)
    }

    pub(super) fn try_out(&mut self, compile: &Compile) -> Result<Trial, Error> {
        let compile = self.job(compile).run()?;
        let test = compile.success().then(|| self.test()).transpose()?;
        Ok(Trial { compile, test })
    }
}

/// An error that shows what the test printed.
pub(super) fn unfit(cause: &str, test: &Outcome) -> Error {
    let text = format!("{cause}\n{}{}", test.stdout_text(), test.stderr_excerpt());
    Error::Unfit(text.trim_end().to_owned())
}
