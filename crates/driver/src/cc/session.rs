//! What the commands of one call share: the options, the plug-in, a temporary folder and the messages.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::{env, fmt};

use mirlathe_ir::Module;
use tempfile::TempDir;

use super::error::Error;
use super::options::{Options, SCRATCH};
use super::summary::{Direct, Summary};
use crate::claims::Claims;
use crate::clang::Command;
use crate::plugin::{Host, Plugin};
use crate::process::{Job, Outcome, Watchdog};
use crate::{cache, output};

pub(super) fn show(messages: &[u8]) {
    let _ = io::stderr().write_all(messages);
}

pub(super) fn write_mir(path: &Path, module: &Module) -> Result<(), Error> {
    output::write(path, module.print())
        .map_err(|cause| Error::File { path: path.to_owned(), cause })
}

/// One call. Its temporary files and its jobs go when it does, even if we are killed.
pub(super) struct Session<'a> {
    pub(super) clang: &'a Path,
    pub(super) options: &'a Options,
    /// The files of the call.
    pub(super) claims: Claims,
    verbose: bool,
    plugin: OnceLock<Option<Plugin>>,
    folder: TempDir,
    watchdog: Watchdog,
}

impl<'a> Session<'a> {
    pub(super) fn new(
        clang: &'a Path,
        options: &'a Options,
        verbose: bool,
    ) -> Result<Session<'a>, Error> {
        let failure = |cause| Error::File { path: env::temp_dir(), cause };
        let folder = tempfile::Builder::new().prefix(SCRATCH).tempdir().map_err(failure)?;
        let watchdog = Watchdog::start(folder.path()).map_err(failure)?;
        let (claims, plugin) = Default::default();
        Ok(Session { clang, options, claims, verbose, plugin, folder, watchdog })
    }

    /// The folder for temporary files.
    pub(super) fn scratch(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn job(&self, program: impl AsRef<OsStr>) -> Job {
        Job::new(program).watched_by(&self.watchdog)
    }

    /// Runs clang's driver with a `flag` that keeps it from running its commands.
    pub(super) fn dry_run(&self, flag: &str, args: &[OsString]) -> Result<Outcome, Error> {
        Ok(self.job(self.clang).env("TMPDIR", self.scratch()).arg(flag).args(args).run()?)
    }

    /// The plug-in, if it is wanted and can be had.
    pub(super) fn plugin(&self) -> Option<&Plugin> {
        let find = || {
            // Build scripts take anything on standard error for a failure.
            let tells = self.verbose || (io::stderr().is_terminal() && !self.options.quiet);
            let on_build = || {
                show(if tells {
                    b"mirlathe: note: building the plug-in for this LLVM\n"
                } else {
                    b""
                })
            };
            let found = Plugin::for_program(self.clang, Host::Clang, on_build);
            let loss = match self.options.audit {
                Some(_) => "each pass takes a compile",
                None => "many files get no passes",
            };
            found.map_err(|why| self.note_once(&format!("{loss}, without the plug-in: {why}"))).ok()
        };
        self.plugin.get_or_init(|| (!self.options.avoids_plugin).then(find).flatten()).as_ref()
    }

    /// Says what would be the same for each file of each build. `-v` has it said again.
    pub(super) fn note_once(&self, text: &str) {
        if self.verbose || (!self.options.quiet && cache::is_first_time(text)) {
            show(format!("mirlathe: note: {text}\n").as_bytes());
        }
    }

    /// Tells what became of a file. Returns whether that is acceptable.
    pub(super) fn report(&self, compiler: &Command, summary: &Summary) -> Result<bool, Error> {
        let without = if self.options.audit.is_some() { "an audit" } else { "the passes" };
        match &summary.direct {
            Some(why) if self.options.requires_passes => {
                let source = compiler.input().display();
                let text = format!(
                    "{source}: --require-passes forbids a compile without {without}: {why}"
                );
                show(format!("mirlathe: error: {text}\n").as_bytes());
            }
            // Each skipped pass has had its remark.
            None | Some(Direct::NoPass) => {}
            Some(why) => {
                self.remark(compiler, format_args!("compiled directly, without {without}: {why}"))
            }
        }
        if let Some(path) = &self.options.summary {
            summary
                .append(compiler, path)
                .map_err(|cause| Error::File { path: path.clone(), cause })?;
        }
        Ok(summary.direct.is_none() || !self.options.requires_passes)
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
