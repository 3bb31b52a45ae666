//! What the repository's chores share.

pub mod difftest;
pub mod generate;
pub mod supply;
pub mod waves;
