//! `mirlathe opt`

use std::path::PathBuf;

use anyhow::Result;
use mirlathe_ir::Style;

use super::{Status, files};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The MIR file, or `-` for standard input
    input: PathBuf,
    /// Where to write the result
    #[arg(short, long, value_name = "OUT.mir", default_value = "-")]
    output: PathBuf,
    /// Print every instruction in llc's spelling, and repair what llc cannot read
    #[arg(long)]
    reprint: bool,
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let module = files::read_module(&args.input)?;
    let style = Style { reprint: args.reprint, spelling: None };
    files::write(&args.output, |out| module.write(style, out))?;
    Ok(Status::Success)
}
