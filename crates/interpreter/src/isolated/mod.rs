//! Runs one function by itself. A [`Scenario`] stands for the rest of the world: it has the registers and
//! the memory at the entry, and what each callee gives back. The outcome is what that world sees.
//!
//! It follows the text of the code as later passes read it: an `undef` operand has no value, and a broken
//! promise gives poison. A scenario that is not complete can be made up as the run asks for it.

mod calls;
mod lanes;
mod latitude;
mod long_jumps;
mod machine;
mod memory;
mod outcome;
mod scenario;

pub use self::machine::{Manner, run};
pub use self::memory::{Byte, stack_top};
pub use self::outcome::{Datum, End, Event, EventKind, Run, Touch, TraceStep};
pub use self::scenario::{Inventor, Key, Scenario, number};
