//! For tests that need outside tools: `let Some(llc) = testing::llvm("llc") else { return };`

use std::io::Write;
use std::path::PathBuf;

use crate::tools::{self, Missing};

/// An LLVM tool, or `None` after saying that the test is skipped.
pub fn llvm(name: &str) -> Option<PathBuf> {
    or_skip(tools::llvm(name))
}

/// The value, or `None` after saying that the test is skipped.
///
/// # Panics
/// If the tool is missing and `CI` is set, since a skip there would hide a failure.
pub fn or_skip<T>(found: Result<T, Missing>) -> Option<T> {
    let missing = match found {
        Ok(value) => return Some(value),
        Err(missing) => missing,
    };
    assert!(std::env::var_os("CI").is_none_or(|value| value.is_empty()), "{missing}");
    // Not `eprintln!`, which the test harness hides for a test that passes.
    let thread = std::thread::current();
    let line = format!("skipped {}: {missing}\n", thread.name().unwrap_or("a test"));
    let _ = std::io::stderr().write_all(line.as_bytes());
    None
}
