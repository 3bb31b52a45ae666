//! What becomes of output that cannot be written.

use std::fs;

use mirlathe_driver::process::{Ending, Job, Outcome};

/// Runs `script` in a folder that holds a large `in.mir`, with `$0` as the command.
fn shell(script: &str) -> (Outcome, tempfile::TempDir) {
    let dir = tempfile::tempdir().unwrap();
    let text = format!("name: f\nbody: |\n  bb.0:\n{}", "    NOOP\n".repeat(100_000));
    fs::write(dir.path().join("in.mir"), text).unwrap();
    let job = Job::new("bash").args(["-c", script, env!("CARGO_BIN_EXE_mirlathe")]);
    (job.current_dir(dir.path()).run().unwrap(), dir)
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (outcome, _) = shell("set -o pipefail; $0 opt in.mir | head -n 1");
    assert_eq!(
        (outcome.ending, &*outcome.stdout_text(), &*outcome.stderr_text()),
        (Ending::Exited(0), "name: f\n", "")
    );
}

#[test]
fn a_full_disk_is_an_error_and_leaves_the_old_file() {
    let (outcome, _) = shell("$0 opt in.mir > /dev/full");
    assert_eq!(outcome.ending, Ending::Exited(2));
    assert!(outcome.stderr_text().contains("cannot write to standard output"));

    let (outcome, dir) =
        shell("echo old > out.mir; trap '' XFSZ; ulimit -f 8; $0 opt in.mir -o out.mir");
    assert_eq!(outcome.ending, Ending::Exited(2));
    assert_eq!(fs::read_to_string(dir.path().join("out.mir")).unwrap(), "old\n");
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 2);
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let (outcome, _) = shell("truncate -s 3G huge.mir; $0 opt huge.mir");
    assert_eq!(outcome.ending, Ending::Exited(2));
    assert!(
        outcome.stderr_text().contains("larger than the limit") && outcome.peak_memory < 1 << 30
    );
}
