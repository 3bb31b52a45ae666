//! A folder of sources to compile.

use std::fs;

use mirlathe_driver::process::{Job, Outcome};
use mirlathe_driver::{testing, tools};
use tempfile::TempDir;

pub(crate) const ARM: &str = "--target=aarch64-linux-gnu -march=armv9-a";
pub(crate) const MAIN: &str = "int twice(int); int main(void) { return twice(21) != 42; }\n";
pub(crate) const TWICE: &str = "int twice(int x) { return 2 * x; }\n";

/// A folder of sources.
pub(crate) struct Project(pub(crate) TempDir);

impl Project {
    pub(crate) fn new(files: &[(&str, &str)]) -> Option<Project> {
        testing::llvm("clang").and(testing::llvm("llc"))?;
        let dir = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| fs::write(dir.path().join(name), text).unwrap());
        Some(Project(dir))
    }

    pub(crate) fn job(&self, program: impl AsRef<std::ffi::OsStr>, args: &str) -> Job {
        Job::new(program).args(args.split_whitespace()).current_dir(self.0.path())
    }

    pub(crate) fn cc_job(&self, args: &str) -> Job {
        self.job(env!("CARGO_BIN_EXE_mirlathe"), &format!("cc {args}"))
    }

    /// Compiles with no pass, and returns the remarks.
    pub(crate) fn cc(&self, args: &str) -> String {
        let outcome = self.cc_job(&format!("--passes=none {args}")).check().unwrap();
        outcome.stderr_text().into_owned()
    }

    pub(crate) fn clang(&self, args: &str) -> Outcome {
        self.job(tools::llvm("clang").unwrap(), args).run().unwrap()
    }

    pub(crate) fn runs(&self, program: &str) {
        self.job(self.0.path().join(program), "").check().unwrap();
    }

    pub(crate) fn read(&self, file: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.0.path().join(file)).unwrap()).into_owned()
    }

    pub(crate) fn script(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        // A file that this process has open for writing may be busy when another thread runs it.
        let job = Job::new("sh").args(["-c", r#"cat > "$0" && chmod +x "$0""#]).arg(path);
        job.stdin(format!("#!/bin/bash\n{text}\n")).check().unwrap();
    }

    pub(crate) fn has(&self, file: &str) -> bool {
        self.0.path().join(file).exists()
    }
}
