//! The plug-in for clang and llc, whose C++ is in `plugin/`: building it, and talking to it.
//!
//! It runs inside LLVM's own pipeline, so nothing is lost that MIR cannot say. It sends a function
//! as MIR. What comes back is a script of edits, in which an instruction stays the object that it
//! was.

mod channel;
mod instruction;
mod library;
mod plan;
mod script;

pub(crate) use self::channel::{Failure, Kept, Message, converse};
pub(crate) use self::instruction::Sending;
pub(crate) use self::library::Plugin;
pub use self::library::{Host, lint_flags};
pub(crate) use self::plan::Plan;
pub(crate) use self::script::script;
