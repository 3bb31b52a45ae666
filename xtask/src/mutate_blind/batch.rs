//! Compiles many files in one process, with LLVM's own code generator: `programs/compile-many.cpp`.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use mirlathe_driver::process::{Job, Limits};
use mirlathe_driver::tools;
use xtask::supply::cache;

const LIMITS: Limits =
    Limits { time: Some(Duration::from_secs(300)), memory: Some(2 << 30), output: 1 << 20 };

/// Builds the program, which takes llc's flags and must be given a triple.
pub(super) fn compiler() -> Result<PathBuf> {
    let source =
        cache::text("src/compile-many.cpp", include_str!("../../programs/compile-many.cpp"))?;
    let ask = |questions: &[&str]| {
        let answer = Job::new(tools::llvm("llvm-config")?).args(questions).check()?;
        anyhow::Ok(Vec::from_iter(answer.stdout_text().split_whitespace().map(str::to_owned)))
    };
    let job = Job::new(tools::llvm("clang++")?).args(ask(&["--cxxflags"])?).arg(source);
    cache::output_of("bin/compile-many", job.args(ask(&["--ldflags", "--libs"])?))
}

/// For each of `files` a hash of its object, unless LLVM rejects it, crashes or hangs.
pub(super) fn object_hashes(job: Job, files: &[&str]) -> Result<Vec<Option<u64>>> {
    let job = job.limits(LIMITS).env("LLVM_DISABLE_SYMBOLIZATION", "1");
    let path = cache::file("blind/hashes/hashes.txt", (job.to_string(), files), |path| {
        let mut lines = Vec::new();
        while lines.len() < files.len() {
            let outcome = job.clone().stdin(files[lines.len()..].join("\0")).run()?;
            lines.extend(outcome.stdout_text().lines().map(str::to_owned));
            if lines.len() < files.len() {
                lines.push("fatal".to_owned());
            }
        }
        Ok(fs::write(path, lines.join("\n"))?)
    })?;
    let hashes = Vec::from_iter(fs::read_to_string(path)?.lines().map(|line| line.parse().ok()));
    ensure!(hashes.len() == files.len(), "{job} gave more answers than it had files");
    Ok(hashes)
}
