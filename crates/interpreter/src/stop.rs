//! Why a run stops early.

use mirlathe_ir::Inst;
use mirlathe_semantics::values::Trap;

/// The kind of a [`Stop`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// A branch, an address or an output depends on an undefined value.
    UndefinedValue,
    /// An access leaves its object, or is not allowed there.
    BadAccess,
    /// A register is used that a call has clobbered.
    ClobberedRegister,
    /// A callee-saved register, the stack pointer or the return address is not restored.
    NotRestored,
    /// Control goes where there is no code.
    BadJump,
    /// The program traps or aborts.
    Trap,
    /// An instruction, a callee or a variable is not known.
    Unknown,
    /// A limit is reached.
    Limit,
}

impl Cause {
    /// Whether the code went wrong. If not, we could not go on.
    pub fn is_finding(self) -> bool {
        !matches!(self, Cause::Unknown | Cause::Limit)
    }

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Cause::UndefinedValue => "undefined-value",
            Cause::BadAccess => "bad-access",
            Cause::ClobberedRegister => "clobbered-register",
            Cause::NotRestored => "not-restored",
            Cause::BadJump => "bad-jump",
            Cause::Trap => "trap",
            Cause::Unknown => "unknown",
            Cause::Limit => "limit",
        }
    }

    pub(crate) fn because(self, message: impl Into<String>) -> Box<Stop> {
        Box::new(Stop { cause: self, message: message.into(), stack: Vec::new() })
    }
}

/// A place in the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// The index of the function.
    pub function: usize,
    /// The instruction, unless the block or the function has none.
    pub inst: Option<Inst>,
}

/// The early end of a run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Stop {
    /// Its kind.
    pub cause: Cause,
    /// What happened, as a sentence without its full stop.
    pub message: String,
    /// Where it happened, and then the calls that led there.
    pub stack: Vec<Location>,
}

pub(crate) type Result<T> = std::result::Result<T, Box<Stop>>;

/// Says that `what` depends on an undefined value.
pub(crate) fn undefined(what: &str) -> Box<Stop> {
    Cause::UndefinedValue.because(format!("{what} depends on an undefined value"))
}

impl From<Trap> for Box<Stop> {
    fn from(trap: Trap) -> Box<Stop> {
        match trap {
            Trap::Deliberate => Cause::Trap.because("the program traps"),
            Trap::Division => {
                Cause::Trap.because("the divisor is zero, or the quotient does not fit")
            }
            Trap::Misaligned => Cause::BadAccess
                .because("the address lacks the alignment that the instruction needs"),
            Trap::JumpTableIndex => Cause::BadJump.because("the index is outside the jump table"),
            Trap::Assertion => Cause::Trap.because("what is asserted of the value is not so"),
            Trap::Uncovered => {
                Cause::Unknown.because("the instruction has no semantics for these values")
            }
        }
    }
}
