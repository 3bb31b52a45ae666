//! `mirlathe diff`

mod stat;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use mirlathe_view::diff::stat::Key;
use mirlathe_view::diff::{self, Options};

use super::input::DumpFlags;
use super::target_flags::TargetFlags;
use super::{Status, files};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The old file; with --stat it may be a folder
    #[arg(value_name = "A.mir")]
    old: PathBuf,
    /// The new file, or folder
    #[arg(value_name = "B.mir")]
    new: PathBuf,
    /// Compare only this function, and not the IR (may be repeated)
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// Count the numbers of registers, blocks and stack objects
    #[arg(long)]
    numbering: bool,
    /// Count `killed`, `dead`, `renamable` and the live-ins of blocks
    #[arg(long)]
    liveness: bool,
    /// Rank the functions by their change in instructions, spills, copies, registers and occupancy
    #[arg(long, conflicts_with_all = ["numbering", "liveness"])]
    stat: bool,
    /// The figure that ranks first
    #[arg(long, value_name = "FIGURE", requires = "stat", value_parser = key())]
    sort: Option<Key>,
    /// Print the figures of --stat as JSON
    #[arg(long, requires = "stat")]
    json: bool,
    #[command(flatten)]
    dump: DumpFlags,
    #[command(flatten)]
    target: TargetFlags,
}

fn key() -> impl TypedValueParser<Value = Key> {
    PossibleValuesParser::new(Key::ALL.map(|it| it.0)).try_map(|name| {
        Key::ALL.into_iter().find(|it| it.0 == name).map(|it| it.1).ok_or("no such figure")
    })
}

pub(super) fn run(args: &Args) -> Result<Status> {
    if args.stat {
        return stat::run(args);
    }
    ensure!(!args.old.is_dir() && !args.new.is_dir(), "only --stat compares folders");
    let mut modules = args.dump.loader(&args.target, &args.functions).both(&args.old, &args.new)?;
    let targets = args.target.guess_both(modules.each_ref())?;
    files::keep_functions(&mut modules, &args.functions)?;
    for module in modules.iter_mut().filter(|_| !args.functions.is_empty()) {
        module.ir = None;
    }
    let options = Options { numbering: args.numbering, liveness: args.liveness };
    let text = diff::modules(modules.each_ref(), targets.each_ref(), options);
    files::print_coloured(&text)?;
    Ok(if text.is_empty() { Status::Success } else { Status::Finding })
}
