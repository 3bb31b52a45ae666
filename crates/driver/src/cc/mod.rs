//! `mirlathe cc`: clang, with our passes in its code generator.
//!
//! clang's driver decides what is to be done: `clang -###` lists its commands. Those that make
//! machine code are split at the passes' hand-over points, and all others run as they stand. If
//! none makes machine code, the whole call is simply clang's.

mod flags;
mod jobs;
mod run;
mod stops;
mod summary;
mod unit;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use mirlathe_ir::Module;
use mirlathe_target::{Arch, Target};

use self::jobs::{Command, Listing};
use self::summary::{Direct, Summary};
use self::unit::{Detour, Unit};
use crate::handover::Work;
use crate::process::{self, Job};
use crate::tools;

/// The passes to apply. Their options, checking and reporting are the caller's business.
pub trait Passes {
    /// Each pass in the user's order: its name, and its work unless it is for another target.
    fn works(&self, triple: &str) -> Vec<(&'static str, Option<Work>)>;

    /// Runs the passes at these places in the list, and returns the places of the functions that
    /// changed. An error is the exit status, and has been reported.
    fn apply(
        &mut self,
        which: &[usize],
        module: &mut Module,
        target: &Target,
    ) -> Result<Vec<usize>, u8>;
}

/// Where the MIR before and after the passes is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SaveTemps {
    /// In the working directory.
    Here,
    /// In the folder of the object file.
    BesideOutput,
}

/// The options that are not clang's.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether and where to keep the MIR.
    pub save_temps: Option<SaveTemps>,
    /// A file that gets one line of JSON for each source.
    pub summary: Option<PathBuf>,
    /// Whether to keep quiet about skipped passes and direct compiles.
    pub quiet: bool,
}

/// Why the compilation could not be carried out. What clang rejects is no error, but a status.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// clang or llc is not installed.
    #[error(transparent)]
    Missing(#[from] tools::Missing),
    /// A command could not be started.
    #[error(transparent)]
    Process(#[from] process::Error),
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// [`Passes::apply`] failed with this status.
    #[error("a pass failed")]
    Pass(u8),
}

/// Does what `clang ARGS` does, and returns its exit status. Where no pass has anything to do,
/// clang takes the place of this process.
pub fn compile(args: &[OsString], options: &Options, passes: &mut dyn Passes) -> Result<u8, Error> {
    let clang = tools::llvm("clang")?;
    let scratch = tempfile::Builder::new().prefix("mirlathe-cc-").tempdir();
    let scratch = scratch.map_err(|cause| Error::File { path: env::temp_dir(), cause })?;
    let dry_run = |flag| Job::new(&clang).arg(flag).args(args).env("TMPDIR", scratch.path()).run();
    let listed = dry_run("-###")?;
    let mut listing = Listing::parse(&listed.stderr);
    let verbose = args.iter().any(|arg| arg == "-v" || arg == "--verbose");
    let session = Session { options, scratch: scratch.path(), verbose };
    let runs = listed.success() && !args.iter().any(|arg| arg == "-###" || arg == "-fdriver-only");
    for deferred in listing.commands.iter().filter(|command| runs && command.defers_to_linker()) {
        session.report(deferred, &Summary { direct: Some(Direct::LinkTime), ..<_>::default() })?;
    }
    if !runs || !listing.commands.iter().any(Command::generates_code) {
        drop(scratch);
        let cause = std::process::Command::new(&clang).args(args).exec();
        return Err(Error::File { path: clang, cause });
    }
    // The driver itself writes a compilation database, but not under `-###`.
    if args.iter().any(|arg| [&b"-MJ"[..], b"@"].iter().any(|s| arg.as_bytes().starts_with(s))) {
        dry_run("-fdriver-only")?;
    }
    show(if verbose { &listing.banner } else { &[] });
    show(&listing.messages);
    if wants_colour(args) {
        let compilers = listing.commands.iter_mut().filter(|command| command.is_compiler());
        compilers.for_each(|compiler| compiler.args.insert(1, "-fcolor-diagnostics".into()));
    }
    match session.run_all(&listing.commands, passes) {
        Err(Error::Pass(status)) => Ok(status),
        other => other,
    }
}

/// What the driver would have concluded, had its standard error been ours.
fn wants_colour(args: &[OsString]) -> bool {
    let chosen = |arg: &OsString| {
        arg.to_str().is_some_and(|arg| {
            arg.starts_with("-f") && arg.contains("color") && !arg.ends_with("=auto")
        })
    };
    io::stderr().is_terminal()
        && env::var_os("TERM").is_some_and(|term| term != "dumb")
        && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && !args.iter().any(chosen)
}

fn show(messages: &[u8]) {
    let _ = io::stderr().write_all(messages);
}

struct Session<'a> {
    options: &'a Options,
    scratch: &'a Path,
    verbose: bool,
}

impl Session<'_> {
    /// Like clang, goes on after a failure with all that does not depend on it.
    fn run_all(&self, commands: &[Command], passes: &mut dyn Passes) -> Result<u8, Error> {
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
        let (listed, mut works) = (passes.works(triple), Vec::new());
        for (index, (name, work)) in listed.iter().enumerate() {
            match work {
                Some(work) => works.push((index, *work)),
                None => self.remark(compiler, format_args!("skipped {name}: not for {triple}")),
            }
        }
        if works.is_empty() && !listed.is_empty() {
            direct(Direct::NoPass)
        } else if let Some(all) = stops::incomplete_lowering(&listed, arch) {
            direct(Direct::Incomplete(all))
        } else if let Some(flag) = flags::uncarried(compiler) {
            direct(Direct::Flag(flag.to_owned()))
        } else if stdin.is_none() && fs::metadata(compiler.input()).is_ok_and(|it| !it.is_file()) {
            direct(Direct::Stream)
        } else {
            Unit { session: self, compiler, stdin, arch, summary }.compile(passes, &works)
        }
    }

    fn report(&self, compiler: &Command, summary: &Summary) -> Result<(), Error> {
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

    fn announce(&self, job: &Job) {
        if self.verbose {
            show(format!(" {job}\n").as_bytes());
        }
    }
}
