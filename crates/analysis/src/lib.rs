//! Internal to mirlathe: use the `mirlathe` crate instead.

mod cfg;
mod dominators;
pub mod verify;

pub use cfg::Cfg;
pub use dominators::Dominators;
