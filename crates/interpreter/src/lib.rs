//! Internal to mirlathe: use the `mirlathe` crate instead.
//!
//! Runs MIR of any stage. It knows no opcode: when control first reaches a block, each instruction's
//! transfer is lowered to micro-operations on *slots*, which hold 64 bits and which of those are
//! undefined. Every register word, constant and temporary has a slot of its own.
//!
//! Each variable, heap block and stack object lies by itself, with unmapped pages round it. The
//! machine's stack holds what the stack pointer addresses. Until a function's frame is laid out, the
//! interpreter does the work of its prologue and its epilogue; afterwards it checks their work.
//!
//! A target with waves has an executor of its own, in `waves`. So has a function that is run by itself,
//! in [`isolated`].

#![warn(missing_docs)]

mod arguments;
mod calls;
mod clobbers;
mod code;
mod contents;
mod coverage;
mod execute;
mod frames;
mod interpreter;
pub mod isolated;
mod library;
mod link;
mod lower;
mod memory;
mod observe;
mod program;
mod save_area;
mod schedule;
mod slots;
mod stop;
mod waves;

pub use arguments::{Argument, UsageError};
pub use contents::Contents;
pub use coverage::{Coverage, coverage};
pub use interpreter::{Ending, Host, Interpreter, Limits, Stream};
pub use observe::{BlockCount, Observe, Runner, Step, Written};
pub use program::Program;
pub use stop::{Cause, Location, Stop};
pub use waves::WorkGroup;
