//! The comments that make a result a test for lit.

use mirlathe_targets::TargetSpec;

use super::wording::pattern;
use super::{Command, Failure};
use crate::process::shell_quote;

/// What a test is written in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Mir,
    Ir,
}

/// `text` as one word on one line, which neither lit nor a shell expands.
pub(super) fn word(text: &str) -> String {
    shell_quote(text.replace(['\n', '\r'], " ")).replace('%', "%%")
}

/// The same, but a file with an absolute path is taken to lie beside the test.
pub(super) fn argument(text: &str) -> String {
    let flag = text.find("=/").filter(|_| !text.starts_with('/')).map_or(0, |equals| equals + 1);
    let (flag, path) = text.split_at(flag);
    match path.rsplit_once('/').filter(|_| path.starts_with('/') && !path.starts_with("/dev/")) {
        Some((_, name)) => {
            format!("{}%S/{}", if flag.is_empty() { String::new() } else { word(flag) }, word(name))
        }
        None => word(text),
    }
}

/// The flags with which grep reads `pattern` as we do. POSIX lacks classes such as `\d`, flags and lazy repeats.
pub(super) fn grep_flags(pattern: &str) -> &'static str {
    match () {
        _ if pattern.contains(r"\n") || pattern.contains("(?s") => "-Pz",
        _ if pattern!(r"\\\w|[(*+?}]\?|\[[^\]]*\\").is_match(pattern) => "-P",
        _ => "-E",
    }
}

/// The words of `command` that name the target, each with a space behind it.
pub(super) fn target_flags(command: &Command) -> String {
    TargetSpec::from_words(command.words()).flags().iter().map(|flag| word(flag) + " ").collect()
}

/// The lines that expect `failure` of `command`, and say what to make of them once it is fixed.
pub(super) fn expecting(command: &Command, failure: &Failure, language: Language) -> String {
    let discarding = command.without(&["o"]).with(["-o", "/dev/null"]);
    let run = if command.is_llc() { &discarding } else { command }.for_lit();
    let checks = failure.checks();
    let pipe = if checks.is_empty() { "" } else { " 2>&1 | FileCheck %s" };
    let mut lines = vec![format!("RUN: {}{run}{pipe}", failure.lit_prefix())];
    lines.extend(checks.iter().map(|pattern| format!("CHECK: {pattern}")));
    if command.is_llc() {
        let (script, command) = once_fixed(command, language);
        lines.push(format!(
            "Once fixed, put this command in place of the lines above, and run {script}:"
        ));
        lines.push(format!("  {} | FileCheck %s", command.for_lit()));
    }
    let mark = if language == Language::Mir { '#' } else { ';' };
    lines.iter().map(|line| format!("{mark} {line}\n")).collect()
}

/// The script that writes a test's checks, and the command in the form that it takes.
fn once_fixed(command: &Command, language: Language) -> (&'static str, Command) {
    let plain = command.without(&["o", "filetype"]);
    let verifies = (!plain.has_flag("verify-machineinstrs")).then_some("-verify-machineinstrs");
    let stops = ["run-pass", "stop-after", "stop-before"].iter().any(|flag| plain.has_flag(flag));
    // Without a pass to stop at, llc would print assembly. This one is near the end of every pipeline.
    let stop = (language == Language::Mir && !stops).then_some("-stop-after=livedebugvalues");
    let script = if stops || stop.is_some() {
        "update_mir_test_checks.py"
    } else {
        "update_llc_test_checks.py"
    };
    (script, plain.with(stop).with(verifies).with(["-o", "-"]))
}
