//! All that CI checks.

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use mirlathe_driver::{plugin, tools};
use rayon::prelude::*;
use xtask::supply::{cargo, root};

use crate::{setup, tables, tidy};

/// With no more arguments than these, each campaign runs a small slice.
const SLICES: [&str; 10] = [
    "run-programs",
    "identity",
    "difftest",
    "run-kernels",
    "regalloc kernels",
    "pressure",
    "check-survey --slice",
    "hunt",
    "mutate-blind -n 80",
    "mutate-check",
];

/// The steps go in two lanes, as few of them keep all cores busy.
pub(crate) fn run() -> Result<()> {
    let xtask = std::env::current_exe()?;
    let task = |words: &str| step(Command::new(&xtask).args(words.split(' ')));
    let test = |more: &[&str]| step(cargo().args(["test", "--locked", "--workspace"]).args(more));
    side_by_side(
        || with_rust_alone().and_then(|()| test(&["--no-run"])),
        || with_tools().and_then(|()| task("opcodes --slice")),
    )?;
    side_by_side(|| test(&[]).and_then(|()| package()), || SLICES.into_iter().try_for_each(task))
}

fn side_by_side(
    first: impl FnOnce() -> Result<()>,
    second: impl FnOnce() -> Result<()> + Send,
) -> Result<()> {
    std::thread::scope(|scope| {
        let second = scope.spawn(second);
        first().and(second.join().map_err(|_| anyhow!("a step broke off"))?)
    })
}

fn with_tools() -> Result<()> {
    setup::run(&setup::Args::default())?;
    lint_cpp()?;
    for task in [&["ci", "--ignore-scripts"][..], &["run", "lint"]] {
        step(Command::new("npm").args(task).args(["--prefix", "crates/view/page"]))?;
    }
    tables::run(&tables::Args { check: true })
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
    tidy::run()?;
    step(cargo().args(["fmt", "--all", "--check"]))?;
    step(Command::new("rustfmt").args([
        "--check",
        "--edition=2024",
        "xtask/programs/collections.rs",
    ]))?;
    // The fuzzer's runtime need not be built to lint its targets.
    let mut clippy = cargo();
    clippy.args(["clippy", "--locked", "--workspace", "--all-targets", "--all-features"]);
    step(clippy.args(["--", "-Dwarnings"]).env("CUSTOM_LIBFUZZER_PATH", "/dev/null/libfuzzer.a"))?;
    let mut doc = cargo();
    step(doc.args(["doc", "--locked", "--no-deps", "--lib"]).env("RUSTDOCFLAGS", "-Dwarnings"))
}

fn package() -> Result<()> {
    // Building each package again from its archive would add two minutes; a release does that.
    step(cargo().args(["package", "--locked", "--allow-dirty", "--no-verify"]))
}

fn step(command: &mut Command) -> Result<()> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    eprintln!("$ {line}");
    let start = Instant::now();
    let status =
        command.current_dir(root()).status().with_context(|| format!("cannot run {line}"))?;
    ensure!(status.success(), "failed: {line}");
    eprintln!("{:.0?} for {line:.120}", start.elapsed());
    Ok(())
}
