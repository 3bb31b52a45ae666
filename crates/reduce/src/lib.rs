//! Internal to mirlathe: use the `mirlathe` crate instead.
//!
//! Shrinks a MIR file while an [`Oracle`] finds it interesting. A [`Reduction`] only describes edits;
//! [`reduce`] searches them. Nothing here starts a process or touches a file.

#![warn(missing_docs)]

mod case;
mod engine;
mod mend;
mod race;
mod reductions;
mod score;

pub use case::{Case, Size};
pub use engine::{Error, Gain, Observer, Options, Summary, reduce};
pub use race::{Counts, Oracle, Verdict};
pub use reductions::{REDUCTIONS, Reduction, prune_ir};
