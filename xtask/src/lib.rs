//! What the repository's chores share.

pub mod supply;
