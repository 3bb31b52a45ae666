//! What a finished job reports.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

/// How a command ended. It displays as the end of a sentence about the command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Ending {
    /// It exited with this status.
    Exited(i32),
    /// This signal killed it.
    Signalled(i32),
    /// It ran past its time limit.
    TimedOut,
    /// Its [`Cancel`](super::Cancel) token stopped it.
    Cancelled,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Ending::Exited(status) => write!(f, "exited with status {status}"),
            Ending::Signalled(signal) => match signal_name(signal) {
                Some(name) => write!(f, "was killed by {name}"),
                None => write!(f, "was killed by signal {signal}"),
            },
            Ending::TimedOut => f.write_str("ran out of time"),
            Ending::Cancelled => f.write_str("was cancelled"),
        }
    }
}

fn signal_name(signal: i32) -> Option<&'static str> {
    Some(match signal {
        libc::SIGABRT => "SIGABRT",
        libc::SIGBUS => "SIGBUS",
        libc::SIGFPE => "SIGFPE",
        libc::SIGILL => "SIGILL",
        libc::SIGINT => "SIGINT",
        libc::SIGKILL => "SIGKILL",
        libc::SIGPIPE => "SIGPIPE",
        libc::SIGSEGV => "SIGSEGV",
        libc::SIGTERM => "SIGTERM",
        libc::SIGTRAP => "SIGTRAP",
        libc::SIGXCPU => "SIGXCPU",
        _ => return None,
    })
}

/// A finished command.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// How it ended.
    pub ending: Ending,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: Vec<u8>,
    /// Whether the middle of either stream was dropped to meet the limit.
    pub truncated: bool,
    /// The time from its start to its end.
    pub wall: Duration,
    /// User and system time, with that of the children that it waited for.
    pub cpu: Duration,
    /// The largest resident set, in bytes, of it or such a child. The kernel starts this count at
    /// the caller's own heap, so measure small programs from a small process.
    pub peak_memory: u64,
}

impl Outcome {
    /// Whether it exited with status 0.
    pub fn success(&self) -> bool {
        self.ending == Ending::Exited(0)
    }

    /// Standard output as text.
    pub fn stdout_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stdout)
    }

    /// Standard error as text.
    pub fn stderr_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stderr)
    }

    /// A screenful of standard error. LLVM's verifier prints a whole function before its
    /// complaint, so the excerpt starts at the complaint if there is one.
    pub fn stderr_excerpt(&self) -> String {
        let text = self.stderr_text();
        let from = text.find("*** Bad machine code").unwrap_or(0);
        text[from..].lines().take(30).collect::<Vec<_>>().join("\n")
    }
}
