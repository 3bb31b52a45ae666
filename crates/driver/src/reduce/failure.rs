//! Tells one failure of an LLVM tool from another, in a way that survives reduction.
//!
//! Names and numbers in a message change as the file shrinks, so they are left out. What is kept is
//! the kind of failure, its pass, the opcode that it names, and for a bare signal the place in the
//! program.

use std::fmt;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::process::{Ending, Outcome};

/// How a command failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    cause: Cause,
    /// The pass that was running, or after which the verifier complained.
    pass: Option<String>,
    is_crash: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Cause {
    TimeOut,
    Assertion(String),
    Verifier(String),
    Fatal(String),
    /// With the last error before it, and the innermost frame of the stack.
    Signal(Ending, Option<String>, Option<String>),
    Exit(Ending, Option<String>),
}

macro_rules! pattern {
    ($text:literal) => {{
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new($text).expect("it is valid"));
        &*PATTERN
    }};
}

/// What follows `marker` on each line that has it.
fn after<'t>(text: &'t str, marker: &'static str) -> impl DoubleEndedIterator<Item = &'t str> {
    text.lines().filter_map(move |line| Some(line.split_once(marker)?.1.trim()))
}

/// The opcode in a line that shows an instruction.
fn opcode(line: &str) -> Option<&str> {
    let code = line.split_once(" = ").map_or(line, |(_, code)| code);
    code.split([' ', '\t']).find(|word| word.starts_with(|c: char| c.is_ascii_uppercase()))
}

/// `message` without what depends on the rest of the file.
fn essence(message: &str) -> String {
    let message = message.split(" (in function").next().unwrap_or(message);
    if let Some((start, code)) =
        message.split_once(": ").filter(|(_, code)| code.contains(['%', '$']))
    {
        return format!("{start}: {}", opcode(code).unwrap_or("_"));
    }
    pattern!(r"in function [^:]*: |'[^']*'|[%$@][\w.]+|\b(0x[[:xdigit:]]+|t?\d+)\b")
        .replace_all(message, "_")
        .into_owned()
}

/// Each of the verifier's complaints, with the opcode that it is about.
fn complaints(text: &str) -> impl Iterator<Item = String> {
    text.split("*** Bad machine code: ").skip(1).map(|report| {
        let message = essence(report.split(" ***").next().unwrap_or(report));
        match after(report, "- instruction:").next().and_then(opcode) {
            Some(opcode) => format!("{message}, at {opcode}"),
            None => message,
        }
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
        let assertion = || {
            let unreachable =
                after(&text, "UNREACHABLE executed").map(|it| format!("unreachable {it}"));
            after(&text, "Assertion ").map(str::to_owned).chain(unreachable).next()
        };
        let error = || after(&text, "error: ").next().map(essence);
        let (cause, pass) = match outcome.ending {
            Ending::Exited(0) | Ending::Cancelled => return None,
            Ending::TimedOut => (Cause::TimeOut, None),
            _ if let Some(complaint) = complaints(&text).next() => {
                (Cause::Verifier(complaint), after(&text, "# After ").next().or(running))
            }
            _ if let Some(assertion) = assertion() => (Cause::Assertion(assertion), running),
            _ if let Some(message) = after(&text, "LLVM ERROR: ").next() => {
                (Cause::Fatal(essence(message)), running)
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

    pub(super) fn is_time_out(&self) -> bool {
        self.cause == Cause::TimeOut
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cause {
            Cause::TimeOut => write!(f, "the command ran out of time"),
            Cause::Assertion(text) => write!(f, "assertion {text}"),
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
