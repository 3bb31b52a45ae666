//! Internal to mirlathe: use the `mirlathe` crate instead.

mod cfg;
mod dominators;
mod frontier;
pub mod rdf;
pub mod registers;
pub mod verify;

pub use cfg::Cfg;
pub use dominators::Dominators;
pub use frontier::iterated_frontier;
