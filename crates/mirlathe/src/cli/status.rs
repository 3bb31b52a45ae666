//! The exit status.

use std::process::ExitCode;

pub(super) const HELP: &str = "Exit status: 0 success; 1 a finding (invalid MIR, a difference); \
    2 wrong usage or unreadable input; 3 undecided.";

/// How a command ended. Of several, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    /// 0
    Success,
    /// 3
    Undecided,
    /// 1: invalid MIR, or a difference.
    Finding,
    /// 2: wrong usage or unreadable input.
    Unusable,
    /// That of another program, in whose place we ran.
    Forwarded(u8),
}

impl Status {
    pub(super) fn code(self) -> u8 {
        match self {
            Status::Success => 0,
            Status::Finding => 1,
            Status::Unusable => 2,
            Status::Undecided => 3,
            Status::Forwarded(code) => code,
        }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> ExitCode {
        ExitCode::from(status.code())
    }
}
