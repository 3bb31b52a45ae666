//! Tells one failure of an LLVM tool from another, in a way that survives reduction.
//!
//! Names and numbers in a message change as the file shrinks, so they are left out. What is kept is
//! the kind of failure, its pass, the opcode that it names, and for a bare signal the place in the
//! program.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::wording::{Wording, literal, opcode, pattern};
use crate::process::{Ending, Outcome};

/// How a command failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    cause: Cause,
    /// The pass that was running, or after which the verifier complained.
    pass: Option<String>,
    is_crash: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Cause {
    TimeOut,
    Assertion(String),
    Unreachable(String),
    Verifier(Wording),
    Fatal(Wording),
    /// The sanitizer and the kind of error, such as `AddressSanitizer: heap-use-after-free`.
    Sanitizer(String),
    /// With the last error before it, and the innermost frame of the stack.
    Signal(Ending, Option<Wording>, Option<String>),
    Exit(Ending, Option<Wording>),
}

/// What follows `marker` on each line that has it.
fn after<'t>(text: &'t str, marker: &'static str) -> impl DoubleEndedIterator<Item = &'t str> {
    text.lines().filter_map(move |line| Some(line.split_once(marker)?.1.trim()))
}

/// Each of the verifier's complaints, with the opcode that it is about.
fn complaints(text: &str) -> impl Iterator<Item = Wording> {
    text.split("*** Bad machine code: ").skip(1).map(|report| {
        let mut wording = Wording::of(report.split(" ***").next().unwrap_or(report));
        wording.opcode = after(report, "- instruction:").next().and_then(opcode).map(str::to_owned);
        wording
    })
}

/// The frame below the signal handler. Its address's place in a page is the same in every run.
fn innermost_frame(text: &str) -> Option<String> {
    let frames =
        pattern!(r"(?m)^\d+ +(\S+) +0x[[:xdigit:]]*([[:xdigit:]]{3})\b").captures_iter(text);
    let is_system =
        |module: &str| ["libc.", "libpthread", "libsystem"].iter().any(|it| module.starts_with(it));
    let frame =
        frames.skip_while(|frame| !is_system(&frame[1])).find(|frame| !is_system(&frame[1]))?;
    Some(format!("{} {}", &frame[1], &frame[2]))
}

impl Failure {
    /// `None` if the command succeeded.
    pub fn of(outcome: &Outcome) -> Option<Failure> {
        let text = outcome.stderr_text();
        let running =
            after(&text, "Running pass ").next_back().and_then(|it| it.split(['\'', '"']).nth(1));
        let first = |marker| after(&text, marker).next();
        let error = || first("error: ").map(Wording::of);
        let (cause, pass) = match outcome.ending {
            Ending::Exited(0) | Ending::Cancelled => return None,
            Ending::TimedOut => (Cause::TimeOut, None),
            _ if let Some(complaint) = complaints(&text).next() => {
                (Cause::Verifier(complaint), after(&text, "# After ").next().or(running))
            }
            _ if let Some(text) = first("Assertion ") => {
                (Cause::Assertion(text.to_owned()), running)
            }
            _ if let Some(place) = first("UNREACHABLE executed") => {
                (Cause::Unreachable(place.to_owned()), running)
            }
            _ if let Some(message) = first("LLVM ERROR: ") => {
                (Cause::Fatal(Wording::of(message)), running)
            }
            _ if let Some(report) = pattern!(r"ERROR: (\w+Sanitizer: [\w-]+)").captures(&text) => {
                (Cause::Sanitizer(report[1].to_owned()), running)
            }
            Ending::Signalled(_) => {
                (Cause::Signal(outcome.ending, error(), innermost_frame(&text)), running)
            }
            Ending::Exited(_) => (Cause::Exit(outcome.ending, error()), running),
        };
        let is_crash = matches!(outcome.ending, Ending::Signalled(_));
        Some(Failure { cause, pass: pass.map(str::to_owned), is_crash })
    }

    /// Whether `outcome` shows this failure. Of the verifier's complaints any may be it.
    pub fn recurs_in(&self, outcome: &Outcome) -> bool {
        Failure::of(outcome).is_some_and(|other| match (&self.cause, &other.cause) {
            _ if self.pass != other.pass => false,
            (Cause::Verifier(own), Cause::Verifier(_)) => {
                complaints(&outcome.stderr_text()).any(|it| it == *own)
            }
            (own, other) => own == other,
        })
    }

    /// What a `RUN:` line has before a command that fails this way.
    pub(super) fn lit_prefix(&self) -> &'static str {
        match self.cause {
            Cause::TimeOut => "",
            _ if self.is_crash => "not --crash ",
            _ => "not ",
        }
    }

    /// The patterns by which FileCheck knows it.
    pub(super) fn checks(&self) -> Vec<String> {
        let error = |error: &Option<Wording>| error.as_ref().map(|it| it.line_pattern("error: "));
        match &self.cause {
            Cause::TimeOut => Vec::new(),
            Cause::Assertion(text) => vec![format!("Assertion {}", literal(text))],
            Cause::Unreachable(_) => vec!["UNREACHABLE executed".to_owned()],
            Cause::Verifier(wording) => {
                let at = wording
                    .opcode
                    .iter()
                    .map(|it| format!("- instruction:{{{{.*}}}}{}", literal(it)));
                std::iter::once(wording.pattern("Bad machine code: ")).chain(at).collect()
            }
            Cause::Fatal(wording) => vec![wording.line_pattern("LLVM ERROR: ")],
            Cause::Sanitizer(kind) => vec![kind.clone()],
            Cause::Signal(_, before, _) => {
                let pass =
                    self.pass.iter().map(|it| format!("Running pass {{{{.}}}}{}", literal(it)));
                error(before).into_iter().chain(pass).collect()
            }
            Cause::Exit(_, message) => error(message).into_iter().collect(),
        }
    }

    /// Whether llc goes on behind it, and fails only at its end.
    pub(super) fn is_late(&self) -> bool {
        matches!(self.cause, Cause::Exit(..))
    }

    pub(super) fn is_time_out(&self) -> bool {
        self.cause == Cause::TimeOut
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cause {
            Cause::TimeOut => write!(f, "the command ran out of time"),
            Cause::Assertion(text) => write!(f, "assertion {text}"),
            Cause::Unreachable(place) => write!(f, "unreachable code {place}"),
            Cause::Sanitizer(kind) => f.write_str(kind),
            Cause::Verifier(text) => write!(f, "the verifier reports \"{text}\""),
            Cause::Fatal(text) => write!(f, "LLVM ERROR: {text}"),
            Cause::Signal(ending, error, _) | Cause::Exit(ending, error) => {
                write!(f, "the command {ending}")?;
                error.iter().try_for_each(|error| write!(f, " after \"{error}\""))
            }
        }?;
        let when = if matches!(self.cause, Cause::Verifier(_)) { "after" } else { "in" };
        self.pass.iter().try_for_each(|pass| write!(f, ", {when} the pass '{pass}'"))
    }
}
