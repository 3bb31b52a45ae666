//! All that CI checks.

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use mirlathe_driver::{plugin, tools};
use rayon::prelude::*;
use xtask::supply::{cargo, root};

use crate::{setup, tables, tidy};

pub(crate) fn run() -> Result<()> {
    // The packages come in while the steps that need only Rust run.
    let installing = std::thread::spawn(|| setup::run(&setup::Args::default()));
    let linted = with_rust_alone();
    installing.join().map_err(|_| anyhow!("the installation broke off"))??;
    linted?;
    lint_cpp()?;
    for task in [&["ci", "--ignore-scripts"][..], &["run", "lint"]] {
        step(Command::new("npm").args(task).args(["--prefix", "crates/view/page"]))?;
    }
    tables::run(&tables::Args { check: true })?;
    step(cargo().args(["test", "--locked", "--workspace"]))?;
    // With no arguments, each campaign runs a small slice.
    step(cargo().args(["xtask", "opcodes"]))?;
    step(cargo().args(["xtask", "run-programs"]))?;
    step(cargo().args(["xtask", "identity"]))?;
    step(cargo().args(["xtask", "difftest"]))?;
    step(cargo().args(["xtask", "run-kernels"]))?;
    step(cargo().args(["xtask", "regalloc", "kernels"]))?;
    step(cargo().args(["xtask", "pressure"]))?;
    step(cargo().args(["xtask", "check-survey", "--slice"]))?;
    step(cargo().args(["xtask", "hunt"]))?;
    step(cargo().args(["xtask", "mutate-blind", "-n", "150"]))?;
    step(cargo().args(["xtask", "mutate-check"]))
}

fn lint_cpp() -> Result<()> {
    let files = tidy::files(&root())?;
    let is_cpp = |path: &&PathBuf| {
        let is_header = path.starts_with(root().join("crates/driver"))
            && path.extension().is_some_and(|end| end == "h");
        is_header || path.extension().is_some_and(|end| end == "cpp")
    };
    let mut format = Command::new(tools::llvm("clang-format")?);
    format.args(["--dry-run", "--Werror", "--style=file:crates/driver/.clang-format"]);
    step(format.args(files.iter().filter(is_cpp)))?;
    let flags = plugin::lint_flags(&tools::llvm("llvm-config")?)?;
    ["extractor", "plugin"].into_par_iter().try_for_each(|program| {
        let mut tidy = Command::new(tools::llvm("clang-tidy")?);
        tidy.arg("--quiet").arg(format!("crates/driver/{program}/main.cpp"));
        step(tidy.args(["--", "-Wall", "-Wextra", "-Werror"]).args(&flags))
    })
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
