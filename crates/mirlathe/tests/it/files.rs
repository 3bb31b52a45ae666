//! File tests, in the manner of lit.
//!
//! Each `# RUN:` line of a file under `tests/files` is a shell command, run in the file's folder
//! with `%s` for its name and `mirlathe` on the path. What the commands print, and how they end, is
//! compared with the `.expected` file beside it; `MIRLATHE_BLESS=1` writes that instead. Where llc
//! accepts the file, it must also accept all MIR that the commands print.

use std::path::{Path, PathBuf};
use std::{env, fs};

use mirlathe_driver::process::Job;
use mirlathe_driver::testing;
use mirlathe_ir::Module;
use rayon::prelude::*;

#[test]
fn commands_print_what_their_snapshots_say() {
    let (files, llc) =
        (find(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files")), testing::llvm("llc"));
    assert!(!files.is_empty());
    let failures: Vec<String> =
        files.par_iter().flat_map(|file| check(file, llc.as_deref())).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn find(root: PathBuf) -> Vec<PathBuf> {
    let (mut files, mut pending) = (Vec::new(), vec![root]);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "mir") {
            files.push(path);
        }
    }
    files
}

/// What is wrong with the test in `file`.
fn check(file: &Path, llc: Option<&Path>) -> Vec<String> {
    let (text, name) =
        (fs::read_to_string(file).unwrap(), file.file_name().unwrap().to_string_lossy());
    let (mut transcript, mut failures) = (String::new(), Vec::new());
    for command in text.lines().filter_map(|line| line.strip_prefix("# RUN: ")) {
        let command = command.replace("%s", &name);
        let outcome = shell(&command).current_dir(file.parent().unwrap()).run().unwrap();
        let printed = outcome.stdout_text();
        let shown = printed.lines().filter(|line| !line.starts_with("# RUN: "));
        transcript += &format!("$ {command}\n");
        transcript.extend(shown.chain(outcome.stderr_text().lines()).flat_map(|line| [line, "\n"]));
        if !outcome.success() {
            transcript += &format!("({})\n", outcome.ending);
        }
        if let Some(llc) = llc.filter(|_| Module::parse("", &*printed).is_ok())
            && let Some(complaint) = rejection(llc, &command, &printed)
            && rejection(llc, &command, &text).is_none()
        {
            failures.push(format!("llc rejects the output of `{command}`:\n{complaint}"));
        }
    }
    // A file without commands is an input of another test.
    if !transcript.is_empty() {
        failures.extend(compare(&file.with_extension("expected"), &transcript));
    }
    failures
}

fn shell(command: &str) -> Job {
    let own = Path::new(env!("CARGO_BIN_EXE_mirlathe")).parent().unwrap().to_owned();
    let others = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([own].into_iter().chain(env::split_paths(&others))).unwrap();
    Job::new("sh").args(["-c", command]).env("PATH", path).env("NO_COLOR", "1")
}

/// llc's complaint about `mir`, for the target that `command` names.
fn rejection(llc: &Path, command: &str, mir: &str) -> Option<String> {
    let is_target =
        |word: &&str| ["-mtriple=", "-mcpu=", "-mattr="].iter().any(|it| word.starts_with(it));
    let job = Job::new(llc).args(command.split(' ').filter(is_target)).stdin(mir);
    let outcome = job.args(["-x=mir", "-run-pass=none", "-o", "/dev/null"]).run().unwrap();
    (!outcome.success()).then(|| outcome.stderr_excerpt())
}

fn compare(snapshot: &Path, actual: &str) -> Option<String> {
    if env::var_os("MIRLATHE_BLESS").is_some() {
        fs::write(snapshot, actual).unwrap();
    }
    let expected = fs::read_to_string(snapshot).unwrap_or_default();
    let diff = similar::TextDiff::from_lines(&*expected, actual).unified_diff().to_string();
    (expected != actual)
        .then(|| format!("{} differs (MIRLATHE_BLESS=1 accepts):\n{diff}", snapshot.display()))
}
