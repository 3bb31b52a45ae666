//! Each rewrite that the checker knows, with the nearest thing that is wrong.

mod aliases;
mod blocks;
mod claims;
mod context;
mod frames;
mod lanes;
mod memory;
mod miscompiles;
mod pairs;
mod regions;
mod riscv;
mod values;
mod waves;

use mirlathe_check::{Checker, Verdict};
use mirlathe_ir::Module;
use mirlathe_targets::{Target, TargetSpec};

/// A function whose lines are parted by semicolons.
fn module(header: &str, body: &str) -> Module {
    module_from("bb.0:", header, body)
}

fn module_from(entry: &str, header: &str, body: &str) -> Module {
    let lines: String = body.split(';').map(|line| format!("  {}\n", line.trim())).collect();
    let text = format!(
        "name: f\nframeInfo: {{ isCalleeSavedInfoValid: false }}\n{header}\nbody: |\n  {entry}\n{lines}"
    );
    Module::parse("test.mir", text).unwrap()
}

fn verdict(checker: &Checker, flags: &str, before: &Module, after: &Module) -> Verdict {
    let target = Target::new(&TargetSpec::from_words(flags.split(' ')));
    checker.modules([before, after], [&target; 2]).remove(0).verdict
}

/// Asserts that `after` is not said to differ from `before`. It may be undecided.
#[track_caller]
fn assert_no_alarm(flags: &str, before: &str, after: &str) {
    let found = verdict(&Checker::default(), flags, &module("", before), &module("", after));
    assert_ne!(found.word(), "differs", "{found:?}");
}

/// Asserts the verdict on each edit of `body` against `body`.
#[track_caller]
fn check_edits(flags: &str, body: &str, edits: &[(&str, &str, &str)]) {
    check(flags, "", body, body, edits);
}

/// Asserts that `after` is equivalent to `before`, and gets the given verdict after each edit. It is
/// given a block more, so that the two are never the same code and the proof must be made.
#[track_caller]
fn check(flags: &str, header: &str, before: &str, after: &str, edits: &[(&str, &str, &str)]) {
    let mut faults = Vec::new();
    for (old, new, expected) in [("", "", "equivalent")].iter().chain(edits) {
        assert!(after.contains(old), "{old}");
        let edited = module_from("bb.9999:\n  bb.0:", header, &after.replacen(old, new, 1));
        let found = verdict(&Checker::default(), flags, &module(header, before), &edited);
        if !expected.split('|').any(|it| it == found.word()) {
            faults.push(format!("with `{new}` for `{old}`, not {expected}: {found:?}"));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
