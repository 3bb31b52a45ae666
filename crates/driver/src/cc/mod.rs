//! `mirlathe cc`: clang, with our passes in its code generator.
//!
//! clang's driver decides what is to be done: `clang -###` lists its commands. Those that make
//! machine code are split at the passes' hand-over points, and all others run as they stand. If
//! none makes machine code, the whole call is simply clang's.

mod flags;
mod jobs;
mod run;
mod session;
mod stops;
mod summary;
mod unit;

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use mirlathe_ir::Module;
use mirlathe_passes::PassInfo;
use mirlathe_targets::Target;

use self::jobs::{Command, Listing};
use self::session::{Session, show};
use self::summary::{Direct, Summary};
use crate::{process, tools};

/// The passes to apply. Their options, checking and reporting are the caller's business.
pub trait Passes {
    /// The passes in the user's order.
    fn list(&self) -> Vec<&'static PassInfo>;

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
    let verbose = args.iter().any(|arg| arg == "-v" || arg == "--verbose");
    let session = Session::new(options, verbose)?;
    let driver = || session.job(&clang).env("TMPDIR", session.scratch());
    let dry_run = |flag| driver().arg(flag).args(args).run();
    let listed = dry_run("-###")?;
    let mut listing = Listing::parse(&listed.stderr);
    let runs = listed.success() && !args.iter().any(|arg| arg == "-###" || arg == "-fdriver-only");
    for deferred in listing.commands.iter().filter(|command| runs && command.defers_to_linker()) {
        session.report(deferred, &Summary { direct: Some(Direct::LinkTime), ..<_>::default() })?;
    }
    if !runs || !listing.commands.iter().any(Command::generates_code) {
        drop(session);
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
