//! Internal to mirlathe: use the `mirlathe` crate instead.
//!
//! Views of MIR for people and their tools. Nothing here touches a file. Text has escape codes for
//! colour, which the caller strips where they are not wanted.

#![warn(missing_docs)]

pub mod diff;
mod dot;
mod edits;
mod explorer;
mod facts;
mod history;
mod layout;
mod listing;
pub mod log;
pub mod page;
mod paint;
mod report;
mod text;

pub use explorer::Explorer;
pub use history::{History, Note};
pub use report::{Report, Sections};
