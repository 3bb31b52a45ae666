//! `mirlathe diff`

use std::path::PathBuf;

use anyhow::Result;
use mirlathe_view::diff::{self, Options};

use super::input::DumpFlags;
use super::target_flags::TargetFlags;
use super::{Status, files};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The old file
    #[arg(value_name = "A.mir")]
    old: PathBuf,
    /// The new file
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
    #[command(flatten)]
    dump: DumpFlags,
    #[command(flatten)]
    target: TargetFlags,
}

pub(super) fn run(args: &Args) -> Result<Status> {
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
