//! Carries out the commands of one call, each through the passes or as it stands.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::path::Path;
use std::{env, fmt, fs};

use mirlathe_targets::Arch;
use tempfile::TempDir;

use super::jobs::Command;
use super::summary::{Direct, Summary};
use super::unit::{Detour, Unit};
use super::{Error, Options, Passes, flags, run, stops};
use crate::process::{self, Job, Watchdog};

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
        let folder = tempfile::Builder::new().prefix("mirlathe-cc-").tempdir().map_err(failure)?;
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

    /// Like clang, goes on after a failure with all that does not depend on it.
    pub(super) fn run_all(
        &self,
        commands: &[Command],
        passes: &mut dyn Passes,
    ) -> Result<u8, Error> {
        let (mut status, mut missing) = (0, Vec::<&Path>::new());
        let offloads = commands.iter().any(|command| command.has("-fcuda-is-device"));
        for command in commands {
            if (offloads && status != 0) || missing.iter().any(|file| command.reads(file)) {
                missing.extend(command.output());
                continue;
            }
            let result = if command.generates_code() {
                self.generate(command, passes)
            } else {
                self.run_as_it_stands(command, None)
            };
            if !matches!(result, Ok(0)) {
                missing.extend(command.output());
                command.output().into_iter().for_each(run::remove_result);
            }
            let own = result?;
            status = if status == 0 { own } else { status };
        }
        Ok(status)
    }

    fn generate(&self, compiler: &Command, passes: &mut dyn Passes) -> Result<u8, Error> {
        let mut stdin = None;
        if ["-", "/dev/stdin"].map(Path::new).contains(&compiler.input()) {
            let read = io::stdin().read_to_end(stdin.insert(Vec::new()));
            read.map_err(|cause| Error::File { path: "standard input".into(), cause })?;
        }
        let mut summary = Summary::default();
        let status = match self.through_passes(compiler, stdin.as_deref(), passes, &mut summary) {
            Ok(printed) => {
                show(&printed.stderr);
                u8::from(io::stdout().write_all(&printed.stdout).is_err())
            }
            Err(Detour::Fatal(error)) => return Err(error),
            Err(Detour::Direct(why)) => {
                summary.direct = Some(why);
                self.run_as_it_stands(compiler, stdin.as_deref())?
            }
            Err(Detour::Invalid) => {
                summary.direct = Some(Direct::Unreadable("clang did not write any".to_owned()));
                self.run_as_it_stands(compiler, stdin.as_deref())?
            }
        };
        if status == 0 {
            self.report(compiler, &summary)?;
        }
        Ok(status)
    }

    fn through_passes(
        &self,
        compiler: &Command,
        stdin: Option<&[u8]>,
        passes: &mut dyn Passes,
        summary: &mut Summary,
    ) -> Result<process::Outcome, Detour> {
        let direct = |why| Err(Detour::Direct(why));
        let triple = compiler.text("-triple");
        let Some(arch) = Arch::of_triple(triple) else {
            return direct(Direct::UnknownTarget(triple.to_owned()));
        };
        let (listed, mut stages) = (passes.list(), Vec::new());
        for (index, pass) in listed.iter().enumerate() {
            if pass.supports(Some(arch)) {
                stages.push((index, pass.stage));
            } else {
                self.remark(compiler, format_args!("skipped {}: not for {triple}", pass.name));
            }
        }
        if stages.is_empty() && !listed.is_empty() {
            direct(Direct::NoPass)
        } else if let Some(all) = stops::incomplete_lowering(&listed, arch) {
            direct(Direct::Incomplete(all))
        } else if let Some(flag) = flags::uncarried(compiler) {
            direct(Direct::Flag(flag.to_owned()))
        } else if stdin.is_none() && fs::metadata(compiler.input()).is_ok_and(|it| !it.is_file()) {
            direct(Direct::Stream)
        } else {
            Unit { session: self, compiler, stdin, arch, summary }.compile(passes, &stages)
        }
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

    fn remark(&self, compiler: &Command, text: fmt::Arguments) {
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
