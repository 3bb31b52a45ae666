//! `cargo xtask tables`: generates the embedded target tables from LLVM.

use std::fs;

use anyhow::{Result, ensure};
use mirlathe_driver::extractor::Extractor;
use mirlathe_driver::{output, tools};
use mirlathe_targets::Arch;

use xtask::supply::root;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only compare with the tables that are checked in.
    #[arg(long)]
    pub(crate) check: bool,
}

pub(crate) fn run(&Args { check }: &Args) -> Result<()> {
    let extractor =
        Extractor::build(&tools::llvm("llvm-config")?, &["-Wall", "-Wextra", "-Werror"])?;
    for arch in Arch::ALL {
        let path = root().join(format!("crates/targets/tables/{}.table", arch.name()));
        let table = extractor.table(arch.variants())?;
        let same = fs::read(&path).is_ok_and(|old| old == table);
        ensure!(same || !check, "{} is stale: run `cargo xtask tables`", path.display());
        if !same {
            output::write(&path, &table)?;
        }
        println!(
            "{:8} {:9} bytes, {}",
            arch.name(),
            table.len(),
            if same { "unchanged" } else { "written" }
        );
    }
    Ok(())
}
