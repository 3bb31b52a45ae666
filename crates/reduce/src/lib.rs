//! Internal to mirlathe: use the `mirlathe` crate instead.
//!
//! Shrinks a MIR file while an [`Oracle`] finds it interesting. A [`Reduction`] only describes edits;
//! [`reduce`] searches them. Nothing here starts a process or touches a file.

#![warn(missing_docs)]

mod case;
mod edit;
mod engine;
mod input;
mod oracle;
mod reductions;
mod repair;
mod score;
mod speculation;

pub use case::{Case, Size};
pub use engine::{Gain, Options, Summary, reduce};
pub use oracle::{Counts, Error, Observer, Oracle, Verdict};
pub use reductions::{REDUCTIONS, Reduction, prune_ir, renumber, tidy, without_paths};
