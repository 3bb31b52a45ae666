//! The repository's chores: `cargo xtask --help` lists them.

use std::path::{Path, PathBuf};

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    Difftest(xtask::difftest::Args),
    /// Print the root of the checkout.
    Root,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Difftest(args) => xtask::difftest::run(args)?,
        Task::Root => println!("{}", root().display()),
    }
    Ok(())
}

/// The root of the checkout.
fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(1).unwrap_or(Path::new(".")).to_owned()
}
