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
mod live;
pub mod log;
mod occupancy;
pub mod page;
mod paint;
mod report;
mod source_lines;
mod symbols;
mod table;
mod text;
mod traffic;

pub use facts::{Facts, Kernels};
pub use history::{History, Judgement, Note};
pub use live::LiveAt;
pub use report::{Report, Sections};
