//! The repository's chores: `cargo xtask --help` lists them.

mod audit_survey;
mod bench;
mod check_survey;
mod corpus;
mod dumps;
mod hunt;
mod identity;
mod mutate_blind;
mod mutate_check;
mod mutate_verify;
mod rdf_compare;
mod setup;
mod tables;
mod test;
mod tidy;

use clap::Parser;

/// The command's own, as campaigns run its code in this process.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    Difftest(xtask::difftest::Args),
    /// Compare the objects of `mirlathe cc --passes=none` with clang's, byte for byte.
    Identity(identity::Args),
    Opcodes(xtask::opcodes::Args),
    RunPrograms(xtask::run_programs::Args),
    RunKernels(xtask::run_kernels::Args),
    Regalloc(xtask::regalloc::Args),
    Pressure(xtask::pressure::Args),
    RunCoverage(xtask::run_coverage::Args),
    RdfCompare(rdf_compare::Args),
    /// Check what llc's passes do to real code, and count the verdicts.
    CheckSurvey(check_survey::Args),
    /// Audit an llc on generated functions or on IR files, and confirm each alarm by running.
    Hunt(hunt::Args),
    /// Inject faults into real MIR, and count how many of those that show `check` reports.
    MutateCheck(mutate_check::Args),
    /// Change any token or line of real MIR, and list by kind what `check` still calls equivalent.
    MutateBlind(mutate_blind::Args),
    /// Install LLVM and QEMU if they are missing, then run every lint and test.
    Test,
    /// Install the Debian packages that the tests and campaigns need.
    Setup(setup::Args),
    /// Break real MIR at random, and count how much of what llc rejects `verify` catches.
    MutateVerify(mutate_verify::Args),
    /// Generate the embedded target tables from LLVM.
    Tables(tables::Args),
    /// Check the house rules: crate dependencies, file sizes, links in the docs.
    Tidy,
    /// Read, print and verify many files, with llc as the judge.
    Corpus(corpus::Args),
    /// Convert llc's dumps of real code to MIR, and compare that with what `-stop-after` gives.
    Dumps(dumps::Args),
    /// Measure time and memory beside LLVM.
    Bench(bench::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Difftest(args) => xtask::difftest::run(args),
        Task::Identity(args) => identity::run(&args),
        Task::Opcodes(args) => xtask::opcodes::run(&args),
        Task::RunPrograms(args) => xtask::run_programs::run(&args),
        Task::RunKernels(args) => xtask::run_kernels::run(&args),
        Task::Regalloc(args) => xtask::regalloc::run(&args),
        Task::Pressure(args) => xtask::pressure::run(&args),
        Task::RunCoverage(args) => xtask::run_coverage::run(&args),
        Task::RdfCompare(args) => rdf_compare::run(&args),
        Task::CheckSurvey(args) => check_survey::run(&args),
        Task::Hunt(args) => hunt::run(&args),
        Task::MutateCheck(args) => mutate_check::run(&args),
        Task::MutateBlind(args) => mutate_blind::run(&args),
        Task::Test => test::run(),
        Task::Setup(args) => setup::run(&args),
        Task::MutateVerify(args) => mutate_verify::run(&args),
        Task::Tables(args) => tables::run(&args),
        Task::Tidy => tidy::run(),
        Task::Corpus(args) => corpus::run(&args),
        Task::Dumps(args) => dumps::run(&args),
        Task::Bench(args) => bench::run(&args),
    }
}
