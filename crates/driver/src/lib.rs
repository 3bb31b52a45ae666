//! Internal to mirlathe: use the `mirlathe` crate instead.
//!
//! All that touches LLVM, a process or an output file.

pub mod audit;
pub mod browser;
mod cache;
pub mod cc;
pub mod claims;
mod clang;
pub mod editor;
pub mod extractor;
pub mod handover;
mod installation;
pub mod output;
pub mod plugin;
pub mod process;
pub mod reduce;
pub mod rerun;
pub mod testing;
pub mod tools;
