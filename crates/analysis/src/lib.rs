//! Internal to mirlathe: use the `mirlathe` crate instead.
//!
//! What can be computed from a function, and the verifier. Nothing here names a target's opcode.

#![warn(missing_docs)]

mod cfg;
mod dominators;
mod frequencies;
mod frontier;
mod intervals;
mod kernels;
mod live_virtuals;
mod loops;
mod next_uses;
mod parallel_copy;
pub mod pressure;
pub mod rdf;
pub mod registers;
pub mod verify;
mod virtual_flags;

pub use cfg::Cfg;
pub use dominators::Dominators;
pub use frequencies::Frequencies;
pub use frontier::iterated_frontier;
pub use intervals::Intervals;
pub use kernels::{Kernel, kernels};
pub use live_virtuals::{LiveVirtuals, VirtualAccess};
pub use loops::Loops;
pub use next_uses::{BlockUses, NextUses, distance_of};
pub use parallel_copy::{CopyStep, sequence_copies};
pub use virtual_flags::refresh_virtual_flags;
