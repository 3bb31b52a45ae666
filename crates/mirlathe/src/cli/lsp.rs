//! `mirlathe lsp`

use anyhow::{Context, Result};
use mirlathe_lsp::{Ending, Settings, serve};

use super::Status;
use super::target_flags::TargetFlags;

#[derive(clap::Args)]
pub(super) struct Args {
    // Some clients add it unasked.
    #[arg(long, hide = true)]
    stdio: bool,
    #[command(flatten)]
    target: TargetFlags,
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let table = args.target.table()?.map(|file| file.table);
    let ending = serve(Settings { flags: args.target.spec(), table });
    // The protocol asks for these.
    Ok(match ending.context("cannot talk to the editor")? {
        Ending::Orderly => Status::Success,
        Ending::Abrupt => Status::Finding,
    })
}
