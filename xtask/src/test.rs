//! All that CI checks.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use mirlathe_driver::tools;
use xtask::supply::{cargo, root};

use crate::{setup, tables, tidy};

pub(crate) fn run() -> Result<()> {
    // The packages come in while the steps that need only Rust run.
    let installing = std::thread::spawn(|| setup::run(&setup::Args::default()));
    let linted = with_rust_alone();
    installing.join().map_err(|_| anyhow!("the installation broke off"))??;
    linted?;
    let sources = std::fs::read_dir(root().join("crates/driver/extractor"))?.flatten();
    let sources = sources.map(|entry| entry.path()).filter(|path| path.extension().is_some());
    let mut format = Command::new(tools::llvm("clang-format")?);
    format.args(["--dry-run", "--Werror", "--style=file:crates/driver/extractor/.clang-format"]);
    step(
        format
            .args(sources)
            .args(["xtask/programs/compile-many.cpp", "xtask/programs/containers.cpp"]),
    )?;
    for task in [&["ci", "--ignore-scripts"][..], &["run", "lint"]] {
        step(Command::new("npm").args(task).args(["--prefix", "crates/view/page"]))?;
    }
    tables::run(&tables::Args { check: true })?;
    step(cargo().args(["test", "--locked", "--workspace"]))?;
    // With no arguments, each campaign runs a small slice.
    step(cargo().args(["xtask", "difftest"]))?;
    step(cargo().args(["xtask", "check-survey", "--slice"]))?;
    step(cargo().args(["xtask", "mutate-check"]))
}

fn with_rust_alone() -> Result<()> {
    const FUZZ: &str = "--manifest-path=fuzz/Cargo.toml";
    tidy::run()?;
    step(cargo().args(["fmt", "--all", "--check"]))?;
    step(cargo().args(["fmt", "--check", FUZZ]))?;
    step(Command::new("rustfmt").args([
        "--check",
        "--edition=2024",
        "xtask/programs/collections.rs",
    ]))?;
    step(cargo().args(["clippy", "--locked", "--workspace", "--all-targets", "--", "-Dwarnings"]))?;
    // The fuzzer's runtime need not be built to lint its targets.
    let mut fuzz = cargo();
    fuzz.args(["clippy", FUZZ, "--target-dir=target", "--", "-Dwarnings"]);
    step(fuzz.env("CUSTOM_LIBFUZZER_PATH", "/dev/null/libfuzzer.a"))?;
    let mut doc = cargo();
    step(doc.args(["doc", "--locked", "--no-deps", "--lib"]).env("RUSTDOCFLAGS", "-Dwarnings"))?;
    // Building each package again from its archive would add two minutes; a release does that.
    let package = ["package", "--locked", "--workspace", "--exclude=xtask", "--allow-dirty"];
    step(cargo().args(package).arg("--no-verify"))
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
