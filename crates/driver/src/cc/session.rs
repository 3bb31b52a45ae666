//! What the commands of one call share: the options, a temporary folder and the messages.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::Path;
use std::{env, fmt};

use tempfile::TempDir;

use super::jobs::Command;
use super::summary::{Direct, Summary};
use super::{Error, Options};
use crate::process::{Job, Watchdog};

/// How the name of the folder for temporary files begins.
pub(super) const SCRATCH: &str = "mirlathe-cc-";

pub(super) fn show(messages: &[u8]) {
    let _ = io::stderr().write_all(messages);
}

/// One call. Its temporary files and its jobs go when it does, even if we are killed.
pub(super) struct Session<'a> {
    pub(super) options: &'a Options,
    verbose: bool,
    folder: TempDir,
    watchdog: Watchdog,
}

impl<'a> Session<'a> {
    pub(super) fn new(options: &'a Options, verbose: bool) -> Result<Session<'a>, Error> {
        let failure = |cause| Error::File { path: env::temp_dir(), cause };
        let folder = tempfile::Builder::new().prefix(SCRATCH).tempdir().map_err(failure)?;
        let watchdog = Watchdog::start(folder.path()).map_err(failure)?;
        Ok(Session { options, verbose, folder, watchdog })
    }

    /// The folder for temporary files.
    pub(super) fn scratch(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn job(&self, program: impl AsRef<OsStr>) -> Job {
        Job::new(program).watched_by(&self.watchdog)
    }

    pub(super) fn report(&self, compiler: &Command, summary: &Summary) -> Result<(), Error> {
        // Each skipped pass has had its remark.
        if let Some(why) = summary.direct.as_ref().filter(|why| !matches!(why, Direct::NoPass)) {
            self.remark(compiler, format_args!("compiled directly, without the passes: {why}"));
        }
        let Some(path) = &self.options.summary else { return Ok(()) };
        let appended = summary.append(compiler.input(), path);
        appended.map_err(|cause| Error::File { path: path.clone(), cause })
    }

    pub(super) fn remark(&self, compiler: &Command, text: fmt::Arguments) {
        if !self.options.quiet {
            show(format!("mirlathe: remark: {}: {text}\n", compiler.input().display()).as_bytes());
        }
    }

    pub(super) fn announce(&self, job: &Job) {
        if self.verbose {
            show(format!(" {job}\n").as_bytes());
        }
    }
}
