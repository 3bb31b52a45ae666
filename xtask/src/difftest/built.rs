//! What `cc` made of one unit.

use std::path::{Path, PathBuf};

use serde_json::Value;

/// One unit, compiled through the passes.
#[derive(Clone)]
pub(super) struct Built {
    pub(super) object: PathBuf,
    /// The line of `cc --summary`.
    pub(super) summary: Value,
    /// What `cc` printed, which with `--stats` includes the counts of the passes.
    pub(super) messages: String,
    /// What `--check=strict` said, if it did not prove the change.
    pub(super) unproved: Option<String>,
}

impl Built {
    /// The MIR `"before"` or `"after"` the last stop.
    pub(super) fn mir(&self, when: &str) -> Option<&Path> {
        self.summary["mir"].as_array()?.last()?[when].as_str().map(Path::new)
    }

    pub(super) fn fault(&self) -> Option<&str> {
        self.summary["direct"].as_str().filter(|_| self.summary["fault"] == true)
    }
}
