//! All that CI checks.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use mirlathe_driver::tools;
use xtask::supply::{cargo, root};

use crate::{setup, tables, tidy};

pub(crate) fn run() -> Result<()> {
    setup::run(&setup::Args::default())?;
    tidy::run()?;
    step(cargo().args(["fmt", "--all", "--check"]))?;
    step(cargo().args(["fmt", "--check", "--manifest-path=fuzz/Cargo.toml"]))?;
    let sources = std::fs::read_dir(root().join("crates/driver/extractor"))?.flatten();
    let sources = sources.map(|entry| entry.path()).filter(|path| path.extension().is_some());
    step(Command::new(tools::llvm("clang-format")?).args(["--dry-run", "--Werror"]).args(sources))?;
    tables::run(&tables::Args { check: true })?;
    step(cargo().args(["clippy", "--locked", "--workspace", "--all-targets", "--", "-Dwarnings"]))?;
    let fuzz =
        ["clippy", "--manifest-path=fuzz/Cargo.toml", "--target-dir=target", "--", "-Dwarnings"];
    // The fuzzer's runtime need not be built to lint its targets.
    step(cargo().args(fuzz).env("CUSTOM_LIBFUZZER_PATH", "/dev/null/libfuzzer.a"))?;
    step(cargo().args(["test", "--locked", "--workspace"]))?;
    step(cargo().args(["xtask", "difftest"]))?;
    // With no arguments, each campaign runs a small slice.
    for campaign in [&["difftest", "--cc-flag=--check=strict"][..], &["mutate-check"]] {
        step(Command::new(std::env::current_exe()?).args(campaign))?;
    }
    let mut doc = cargo();
    step(doc.args(["doc", "--locked", "--no-deps", "--lib"]).env("RUSTDOCFLAGS", "-Dwarnings"))?;
    step(cargo().args(["package", "--locked", "--workspace", "--exclude=xtask", "--allow-dirty"]))
}

fn step(command: &mut Command) -> Result<()> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    eprintln!("$ {line}");
    let start = Instant::now();
    let status =
        command.current_dir(root()).status().with_context(|| format!("cannot run {line}"))?;
    ensure!(status.success(), "failed: {line}");
    eprintln!("  ({:.0?})", start.elapsed());
    Ok(())
}
