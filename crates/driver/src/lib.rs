//! Internal to mirlathe: use the `mirlathe` crate instead.
//!
//! All that touches LLVM, a process or an output file.

pub mod audit;
pub mod cc;
pub mod claims;
pub mod extractor;
pub mod handover;
pub mod output;
pub mod process;
pub mod reduce;
pub mod testing;
pub mod tools;
