//! What the repository's chores share.

pub mod difftest;
pub mod generate;
pub mod opcodes;
pub mod pressure;
pub mod regalloc;
pub mod run_coverage;
pub mod run_kernels;
pub mod run_programs;
pub mod supply;
pub mod waves;
