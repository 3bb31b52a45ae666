//! `mirlathe extract`

use std::path::PathBuf;

use anyhow::Result;
use mirlathe_driver::claims::{Claims, Clash};
use mirlathe_ir::Style;

use super::input::DumpFlags;
use super::target_flags::TargetFlags;
use super::{Status, files};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A MIR file, a log of llc or pasted lines; `-` is standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The function to keep (may be repeated) [default: all]
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// Where to write the result
    #[arg(short, long, value_name = "OUT.mir", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    dump: DumpFlags,
    #[command(flatten)]
    target: TargetFlags,
}

impl Args {
    pub(super) fn claim(&self, claims: &mut Claims) -> Result<(), Clash> {
        claims.input(&self.input);
        self.target.claim(claims);
        // The other functions would be lost, so only the very same name counts as asking for it.
        if self.output == self.input { Ok(()) } else { claims.output("-o", &self.output) }
    }
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let mut module = args.dump.loader(&args.target, &args.functions).module(&args.input)?;
    let target = args.target.guess(&module)?;
    files::keep_functions(std::slice::from_mut(&mut module), &args.functions)?;
    mirlathe_reduce::prune_ir(&mut module);
    target.repair(&mut module);
    let style = Style { reprint: false, spelling: Some(&target) };
    files::write(&args.output, |out| module.write(style, out))?;
    Ok(Status::Success)
}
