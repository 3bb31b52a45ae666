//! `cargo xtask regalloc`: holds `ssa-regalloc` to the host, the checker and LLVM's greedy allocator.

mod executed;
mod kernels;
mod speed;

use anyhow::Result;

/// Test and measure `ssa-regalloc`. `difftest` runs its programs for CPUs.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    task: Task,
}

#[derive(clap::Subcommand)]
enum Task {
    Kernels(kernels::Args),
    Executed(executed::Args),
    /// Time the pass beside those of llc that it replaces, and on a function of ten times the size.
    Speed,
}

/// Fails if any code is wrong or not proved. Figures are only printed.
pub fn run(args: &Args) -> Result<()> {
    match &args.task {
        Task::Kernels(args) => kernels::run(args),
        Task::Executed(args) => executed::run(args),
        Task::Speed => speed::run(),
    }
}

fn against(ours: u64, theirs: u64) -> String {
    format!(
        "{ours} against {theirs} ({:+.1} %)",
        100.0 * (ours as f64 - theirs as f64) / theirs.max(1) as f64
    )
}
