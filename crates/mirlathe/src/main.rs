//! The `mirlathe` command.

#![allow(dead_code, reason = "the other commands follow")]

mod cli;

fn main() -> std::process::ExitCode {
    cli::run(std::env::args_os().collect()).into()
}
