//! Internal to mirlathe: use the `mirlathe` crate instead.

mod cfg;
mod dominators;
mod frontier;
mod live_virtuals;
mod loops;
mod pressure;
pub mod rdf;
pub mod registers;
pub mod verify;

pub use cfg::Cfg;
pub use dominators::Dominators;
pub use frontier::iterated_frontier;
pub use live_virtuals::{LiveVirtuals, VirtualAccess};
pub use loops::Loops;
pub use pressure::Pressure;
