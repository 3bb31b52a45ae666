//! clang's commands, and what they say to the code generator.

mod jobs;
pub(crate) mod llc_flags;

pub(crate) use self::jobs::{Command, Listing};
