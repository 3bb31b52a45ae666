//! From an llc command that fails on IR to MIR on which one pass fails in the same way.
//!
//! llc prints a heading before each pass if asked, so the last heading names the pass that failed.
//! llc is stopped before that pass and restarted there. State that MIR does not hold can be lost on
//! the way, so a few earlier passes are tried as well.

use std::fs;
use std::path::Path;

use super::{Command, Error, Failure, Judgement, Runner};
use crate::handover::Point;

/// How many passes before the one that fails are tried as the place to stop.
const EARLIER: usize = 4;

/// MIR that fails as the IR did.
#[derive(Debug)]
pub struct Located {
    /// The pass before which the MIR was taken.
    pub pass: String,
    /// The MIR.
    pub mir: Vec<u8>,
    /// The command that fails on it.
    pub command: Command,
    /// How.
    pub failure: Failure,
}

/// The machine passes that ran on the last function, named as `-stop-before` takes them.
fn passes_run(dump: &str) -> Vec<String> {
    let mut names: Vec<&str> = Vec::new();
    for line in dump.lines().filter(|line| line.contains("*** IR Dump Before ")) {
        let name = line.rsplit_once('(').and_then(|(_, rest)| rest.split_once(')')).map(|it| it.0);
        // An IR pass, or the first machine pass again, begins another function.
        if !line.starts_with('#') || name.is_some() && names.first() == name.as_ref() {
            names.clear();
        }
        names.extend(name.filter(|&name| line.starts_with('#') && name != "machineverifier"));
    }
    let numbered = names.iter().enumerate().map(|(at, name)| {
        match names[..at].iter().filter(|earlier| earlier == &name).count() {
            0 => (*name).to_owned(),
            runs => format!("{name},{runs}"),
        }
    });
    numbered.collect()
}

/// The function that a failure names.
fn failing_function(stderr: &str) -> Option<&str> {
    let by_stack = || stderr.rsplit_once("on function '@")?.1.split('\'').next();
    by_stack().filter(|name| !name.contains([',', '"']))
}

/// Finds the pass at which `command` fails on the IR file `ir`.
pub fn locate(runner: &Runner, command: &Command, ir: &Path) -> Result<Located, Error> {
    let scratch = runner.scratch()?;
    let run = |command: &Command, input: &Path| {
        runner.run(command.job(input).env("LLVM_DISABLE_SYMBOLIZATION", "1"), scratch.path())
    };
    let plain = command.without(&["o", "x"]);
    let quiet = plain.clone().with(["-o", "/dev/null"]);
    let first = run(&quiet, ir)?;
    let unfit = |cause: &str| {
        let output =
            Judgement { holds: false, runs: vec![(quiet.job(ir), first.clone())] }.evidence();
        Error::Unfit { cause: cause.to_owned(), output }
    };
    let failure =
        Failure::of(&first).ok_or_else(|| unfit("the command does not fail on the input"))?;
    let only =
        failing_function(&first.stderr_text()).map(|name| format!("-filter-print-funcs={name}"));
    let dump = run(&quiet.clone().with(["-print-before-all"]).with(only), ir)?;
    let passes = passes_run(&dump.stderr_text());
    let path = scratch.path().join("stopped.mir");
    let tries = if failure.is_time_out() { 1 } else { 1 + EARLIER };
    for (nth, pass) in passes.iter().rev().take(tries).enumerate() {
        let stop =
            plain.without(&["stop-before", "stop-after"]).with([Point::Before(pass).stop_flag()]);
        if !run(&stop.with(["-o".as_ref(), path.as_os_str()]), ir)?.success() {
            continue;
        }
        let alone = format!("-run-pass={}", pass.split(',').next().unwrap_or(pass));
        for start in
            (nth == 0).then_some(alone).into_iter().chain([Point::Before(pass).start_flag()])
        {
            let command = quiet.without(&["start-before", "start-after"]).with([start]);
            if failure.recurs_in(&run(&command, &path)?) {
                return Ok(Located { pass: pass.clone(), mir: fs::read(&path)?, command, failure });
            }
        }
    }
    let why = match passes.last() {
        Some(pass) => format!("the failure does not survive a stop before {pass}"),
        None => "the failure comes before the first machine pass".to_owned(),
    };
    Err(unfit(&format!("{why}, so reduce the IR with llvm-reduce instead ({failure})")))
}
