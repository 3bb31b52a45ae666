//! Installs the outside tools with apt.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use mirlathe_driver::tools;

/// What the tests need.
const FOR_TESTS: &[&str] = &[
    "llvm-22",
    "llvm-22-tools",
    "llvm-22-dev",
    "clang-22",
    "clang-format-22",
    "clang-tidy-22",
    "lld-22",
    "libclc-22",
    "qemu-user",
    "csmith",
    "libcsmith-dev",
    "make",
    "z3",
    "nlohmann-json3-dev",
    "chromium",
    "firefox-esr",
    "neovim",
    "libc6-dev-arm64-cross",
    "libgcc-12-dev-arm64-cross",
    "libstdc++-12-dev-arm64-cross",
    "libc6-dev-riscv64-cross",
    "libgcc-12-dev-riscv64-cross",
    "libstdc++-12-dev-riscv64-cross",
];

/// What only `corpus --old` needs.
const OLDER_LLVM: &[&str] = &["clang-14", "llvm-14", "llvm-16", "llvm-19"];

#[derive(clap::Args, Default)]
pub(crate) struct Args {
    /// Also install LLVM 14, 16 and 19.
    #[arg(long)]
    old: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let wanted = FOR_TESTS.iter().chain(if args.old { OLDER_LLVM } else { &[] }).copied();
    // Debian's npm conflicts with a Node from elsewhere.
    let wanted = wanted.chain(tools::program("npm", "npm").is_err().then_some("npm"));
    if tools::program("apt-get", "apt").is_err() {
        let names: Vec<&str> = wanted.collect();
        eprintln!("There is no apt-get here. Install the equivalents of: {}", names.join(" "));
        return Ok(());
    }
    let missing: Vec<&str> = wanted.filter(|package| !is_installed(package)).collect();
    if !missing.is_empty() {
        eprintln!("Installing {}", missing.join(" "));
        apt(&["update"])?;
        apt(&[&["install", "--yes", "--no-install-recommends"], &*missing].concat())
            .context("LLVM 22 is in Debian 12 and later, and at apt.llvm.org for other releases")?;
    }
    Ok(())
}

fn is_installed(package: &str) -> bool {
    let query = Command::new("dpkg-query")
        .args(["--show", "--showformat=${db:Status-Status}", package])
        .output();
    query.is_ok_and(|output| output.stdout == b"installed")
}

fn apt(args: &[&str]) -> Result<()> {
    let mut command =
        Command::new(if rustix::process::geteuid().is_root() { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet=2"]).args(args);
    let status = command.status().context("cannot run apt-get as root")?;
    ensure!(status.success(), "`apt-get {}` failed", args.join(" "));
    Ok(())
}
