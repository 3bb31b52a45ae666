//! `mirlathe cc`: clang, with our passes in its code generator.
//!
//! clang's driver decides what is to be done: `clang -###` lists its commands. Those that make
//! machine code get the plug-in, or else are split at the passes' hand-over points, and all others
//! run as they stand. If none makes machine code, the whole call is simply clang's.

mod audit;
mod build;
mod error;
mod in_process;
mod options;
mod restart;
mod run;
mod selection;
mod session;
mod summary;
mod total;

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;

pub use self::error::Error;
pub use self::options::{Audit, Options, Passes, SaveTemps};
use self::session::{Session, show};
use self::summary::{Direct, Summary};
pub use self::total::Total;
use crate::claims::Claims;
use crate::clang::{Command, Listing};
use crate::tools;

/// Does what `clang ARGS` does, and returns its exit status. Where no pass has anything to do,
/// clang takes the place of this process.
pub fn compile(args: &[OsString], options: &Options, passes: &mut dyn Passes) -> Result<u8, Error> {
    let clang = tools::llvm("clang")?;
    let is_passed_on = |at: usize| at > 0 && args[at - 1].as_bytes().starts_with(b"-X");
    let verbose =
        (0..).zip(args).any(|(at, arg)| (arg == "-v" || arg == "--verbose") && !is_passed_on(at));
    let mut session = Session::new(&clang, options, verbose)?;
    let listed = session.dry_run("-###", args)?;
    let mut listing = Listing::parse(&listed.stderr);
    let runs = listed.success() && !args.iter().any(|arg| arg == "-###" || arg == "-fdriver-only");
    if runs {
        session.claims = claim(args, &listing, options)?;
    }
    for deferred in listing.commands.iter().filter(|command| runs && command.defers_to_linker()) {
        let summary = Summary { direct: Some(Direct::LinkTime), ..<_>::default() };
        if !session.report(deferred, &summary)? {
            return Ok(1);
        }
    }
    if !runs || !listing.commands.iter().any(Command::generates_code) {
        drop(session);
        let cause = std::process::Command::new(&clang).args(args).exec();
        return Err(Error::File { path: clang, cause });
    }
    // The driver itself writes a compilation database, but not under `-###`.
    if args.iter().any(|arg| [&b"-MJ"[..], b"@"].iter().any(|s| arg.as_bytes().starts_with(s))) {
        session.dry_run("-fdriver-only", args)?;
    }
    show(if verbose { &listing.banner } else { &[] });
    show(&listing.messages);
    if wants_colour(args) {
        let compilers = listing.commands.iter_mut().filter(|command| command.is_compiler());
        compilers.for_each(|compiler| compiler.args.insert(1, "-fcolor-diagnostics".into()));
    }
    match build::run_all(&session, &listing.commands, passes) {
        Err(Error::Pass(status)) => Ok(status),
        other => other,
    }
}

/// Keeps our own outputs off the files that the commands read and write.
fn claim(args: &[OsString], listing: &Listing, options: &Options) -> Result<Claims, Error> {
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
        let numbers = [None].into_iter().chain((1..=selection::MOST_STOPS).map(Some));
        let names = numbers.flat_map(|number| ["before", "after"].map(|when| (number, when)));
        for path in names.filter_map(|(number, when)| options.kept_path(compiler, number, when)) {
            claims.output("--save-temps", &path)?;
        }
    }
    Ok(claims)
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
