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

const FILES: &str =
    "printf 'name: f\\nbody: |\\n  bb.0:\\n    NOOP\\n' | tee a.mir b.mir reduced.mir >x86.table
    ln -s a.mir soft; ln a.mir hard; mkdir dir; ln -s new dangling
    echo 'int f(void);' | tee a.c >a.h; echo true >test.sh; chmod +x test.sh; touch in.ll
    state() { cksum a.mir b.mir reduced.mir x86.table a.c a.h test.sh in.ll; ls; }";

fn is_refused(command: &str) {
    let script =
        format!("{FILES}; old=$(state); $0 {command}; echo $?; [ \"$old\" = \"$(state)\" ]");
    let (outcome, _) = shell(&script);
    let said = outcome.stderr_text();
    assert!(outcome.success() && outcome.stdout == b"2\n", "{command}: {said}");
    assert!(said.contains("would replace") || said.contains("is no summary"), "{command}: {said}");
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    for name in ["a.mir", "./a.mir", "dir/../a.mir", "$PWD/a.mir", "soft", "hard"] {
        is_refused(&format!("show a.mir --html {name}"));
    }
    for command in [
        "show - --html a.mir <hard",
        "show a.mir --table x86.table --html x86.table",
        "check a.mir b.mir --html soft",
        "check a.mir b.mir --html b.mir",
        "check a.mir a.mir --html b.mir >>b.mir",
        "opt a.mir --html a.mir",
        "opt a.mir -o soft --html hard",
        "opt a.mir -o new --html dir/../new",
        "opt a.mir -o new --html dangling",
        "opt a.mir --table x86.table -o x86.table",
        "extract a.mir --function f -o soft",
        "audit in.ll --html ./in.ll",
        "reduce a.mir --test test.sh -o hard",
        "reduce a.mir --test test.sh -o test.sh",
        "reduce a.mir -o test.sh -- sh test.sh {}",
        "reduce - --test test.sh <reduced.mir",
        "target import x86 --table x86.table",
    ] {
        is_refused(command);
    }
}

#[test]
fn the_side_files_of_cc_replace_nothing() {
    let Some(_) = mirlathe_driver::testing::llvm("clang") else { return };
    for flags in ["--summary=./a.c", "--summary=a.h", "--summary=a.o", "-MD --summary=a.d"] {
        is_refused(&format!("cc --passes=none -c a.c {flags}"));
    }
    is_refused("cc --passes=none -c a.c --save-temps -o a.after.mir");
}

#[test]
fn an_output_that_is_asked_to_replace_the_input_does() {
    let script = "$0 opt a.mir -o ./a.mir && $0 extract a.mir --function f -o a.mir &&
        $0 opt a.mir -o /dev/null --html /dev/null && $0 check a.mir b.mir --html /dev/stdout >page";
    let (outcome, dir) = shell(&format!("{FILES}; {script}"));
    assert!(outcome.success(), "{}", outcome.stderr_text());
    assert!(fs::read_to_string(dir.path().join("a.mir")).unwrap().contains("NOOP"));
}
