//! `mirlathe cc`: clang, with our passes in its code generator.
//!
//! clang's driver decides what is to be done: `clang -###` lists its commands. Those that make
//! machine code are split at the passes' hand-over points, and all others run as they stand. If
//! none makes machine code, the whole call is simply clang's.

mod build;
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
use std::path::{Path, PathBuf};

use mirlathe_ir::Module;
use mirlathe_passes::PassInfo;
use mirlathe_targets::Target;

use self::jobs::{Command, Listing};
use self::session::{SCRATCH, Session, show};
use self::summary::{Direct, Summary};
use crate::claims::{Claims, Clash};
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

impl Options {
    /// Where `--save-temps` keeps the MIR of a stop.
    fn kept_path(&self, compiler: &Command, number: Option<usize>, when: &str) -> Option<PathBuf> {
        let is_scratch = |dir: &Path| {
            dir.file_name().is_some_and(|name| name.as_bytes().starts_with(SCRATCH.as_bytes()))
        };
        let dir = match self.save_temps? {
            SaveTemps::BesideOutput => {
                compiler.output().and_then(Path::parent).filter(|dir| !is_scratch(dir))
            }
            SaveTemps::Here => None,
        };
        let mut name = compiler.input().file_stem()?.to_owned();
        if compiler.has("-fcuda-is-device") {
            name.push(format!("-{}", compiler.text("-target-cpu")));
        }
        name.push(number.map(|number| format!(".{number}")).unwrap_or_default());
        name.push(format!(".{when}.mir"));
        Some(dir.unwrap_or(Path::new("")).join(name))
    }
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
    /// One of our outputs would replace another file of the compilation.
    #[error(transparent)]
    Clash(#[from] Clash),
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
    if runs {
        claim(args, &listing, options)?;
    }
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

/// Keeps our own outputs off the files that the commands read and write.
fn claim(args: &[OsString], listing: &Listing, options: &Options) -> Result<(), Error> {
    let mut claims = Claims::default();
    claims.input("-");
    let mut written: Vec<&Path> = listing.commands.iter().flat_map(Command::outputs).collect();
    written.sort();
    written.dedup();
    let words = args.iter().chain(listing.commands.iter().flat_map(|command| &command.args));
    claims.command(words.filter(|&word| !written.contains(&Path::new(word))));
    for path in written {
        // What clang's own outputs replace is clang's business.
        let _ = claims.output("clang's", path);
    }
    if let Some(path) = &options.summary {
        claims.output("--summary", path)?;
        summary::check_kind(path).map_err(|cause| Error::File { path: path.clone(), cause })?;
    }
    for compiler in listing.commands.iter().filter(|command| command.generates_code()) {
        let numbers = [None].into_iter().chain((1..=stops::MOST).map(Some));
        let names = numbers.flat_map(|number| ["before", "after"].map(|when| (number, when)));
        for path in names.filter_map(|(number, when)| options.kept_path(compiler, number, when)) {
            claims.output("--save-temps", &path)?;
        }
    }
    Ok(())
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
