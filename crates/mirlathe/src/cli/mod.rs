//! The command line: one module for each command, and what they share.

mod audit;
mod cc;
mod check;
mod diff;
mod extract;
mod files;
mod flags;
mod input;
mod lsp;
mod manuals;
mod opt;
mod pass_flags;
mod pipeline;
mod plugin_flag;
mod reduce;
mod registry;
mod report;
mod run;
mod show;
mod status;
mod target;
mod target_flags;
mod verify;

use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches, Parser};
use mirlathe_driver::claims::{Claims, Clash};

pub(crate) use self::registry::Registry;
pub(crate) use self::status::Status;

/// A workbench for LLVM Machine IR: optimize, check and shrink the files that llc writes.
#[derive(Parser)]
#[command(name = "mirlathe", version = manuals::VERSION.as_str(), after_help = status::HELP)]
enum Command {
    /// Run passes on a MIR file
    Opt(opt::Args),
    /// Report every error in MIR files
    Verify(verify::Args),
    /// Shrink a file while a test holds, or while a command fails in the same way
    Reduce(Box<reduce::Args>),
    /// The test that `reduce` gives to llvm-reduce
    #[command(hide = true, name = reduce::TESTER)]
    FailsAlike(reduce::Tester),
    /// Tell whether a change kept the meaning of each function
    Check(check::Args),
    /// Run a function or a program, from MIR of any stage
    Run(Box<run::Args>),
    /// Check each of llc's machine passes, or bisect a wrong program to a function and a pass
    Audit(Box<audit::Args>),
    /// Compile as clang does, with passes in its code generator
    Cc(cc::Args),
    /// Summarize functions, print their analyses, or write a page to explore
    Show(show::Args),
    /// Show what changed between two files, but for numbering and liveness flags
    Diff(diff::Args),
    /// Write functions as a MIR file: from MIR, a log of llc, or pasted lines
    Extract(extract::Args),
    /// Serve an editor, by the Language Server Protocol on standard input and output
    Lsp(lsp::Args),
    /// List, show and import target tables
    #[command(subcommand)]
    Target(target::Command),
    /// Print the completion script for a shell
    Completions(manuals::Completions),
    /// Print the man page
    Man(manuals::Man),
}

impl Command {
    /// The files that the command line names. No output may replace another of them.
    fn claims(&self) -> Result<Claims, Clash> {
        let mut claims = Claims::default();
        match self {
            Command::Check(args) => args.claim(&mut claims)?,
            Command::Audit(args) => args.claim(&mut claims)?,
            Command::Run(args) => args.claim(&mut claims)?,
            Command::Opt(args) => args.claim(&mut claims)?,
            Command::Reduce(args) => args.claim(&mut claims)?,
            Command::Show(args) => args.claim(&mut claims)?,
            Command::Extract(args) => args.claim(&mut claims)?,
            Command::Target(command) => command.claim(&mut claims)?,
            // Only clang's driver can tell what the files are, so `cc` claims them when it knows.
            Command::Cc(_) => {}
            // These only print.
            Command::Verify(_) | Command::Diff(_) | Command::Completions(_) => {}
            Command::FailsAlike(_) | Command::Lsp(_) => {}
            // It reads nothing, and its pages have names of their own.
            Command::Man(_) => {}
        }
        Ok(claims)
    }

    fn run(self, passes: &Registry) -> anyhow::Result<Status> {
        let claims = self.claims()?;
        match self {
            Command::Cc(args) => cc::run(&args, passes),
            Command::Check(args) => check::run(&args),
            Command::Audit(args) => audit::run(&args, claims),
            Command::Opt(args) => opt::run(&args, passes),
            Command::Run(args) => run::run(&args),
            Command::Verify(args) => verify::run(&args),
            Command::Reduce(args) => reduce::run(&args),
            Command::FailsAlike(args) => args.run(),
            Command::Show(args) => show::run(&args),
            Command::Diff(args) => diff::run(&args),
            Command::Extract(args) => extract::run(&args),
            Command::Lsp(args) => lsp::run(&args),
            Command::Completions(args) => args.run(Command::command()),
            Command::Man(args) => args.run(Command::command()),
            Command::Target(command) => command.run(),
        }
    }
}

/// Runs the command line `args`, whose first item is the program's name.
pub(crate) fn run(args: Vec<OsString>, passes: &Registry) -> Status {
    let definition = Command::command();
    let args = flags::with_two_dashes(&definition, args);
    let parsed = definition.try_get_matches_from(args).and_then(|m| Command::from_arg_matches(&m));
    match parsed.map(|command| command.run(passes)) {
        Ok(Ok(status)) => status,
        Ok(Err(error)) => report::failure(&error),
        Err(usage) => {
            // With nowhere to print, the status still tells.
            let _ = usage.print();
            if usage.use_stderr() { Status::Unusable } else { Status::Success }
        }
    }
}
