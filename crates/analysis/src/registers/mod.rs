//! Physical registers: their overlapping parts, what each statement does to them, and liveness.
//!
//! [`Lanes`] cuts the registers of one function into parts that are always read and written whole,
//! and [`Effects`] says which of them a statement reads and writes. [`Liveness`] and the
//! [data-flow graph](crate::rdf) both rest on those two, and [`refresh_liveness`] writes the result
//! back into the code.

mod effects;
mod lanes;
mod liveness;
mod pieces;
mod refresh;

use mirlathe_ir::{Block, BlockAttribute, BlockData, Function};

pub use self::effects::{Access, Effects, Reader, WriteKind};
pub use self::lanes::{Lane, LaneSet, Lanes, ReservedLanes};
pub use self::liveness::{Liveness, statements};
pub use self::pieces::is_full_width;
pub use self::refresh::refresh_liveness;
pub(crate) use self::refresh::toggle_flags;

/// Whether control reaches `block` from a call or from inline asm, not from the end of a block.
pub fn is_entered_midway(block: &BlockData) -> bool {
    use BlockAttribute::{AsmGotoTarget, FuncletEntry, LandingPad};
    block.attributes.iter().any(|it| matches!(it, LandingPad | FuncletEntry | AsmGotoTarget))
}

/// Whether `function` has exception funclets. Control enters and leaves those through the language's
/// runtime, and no instruction says what that does to registers.
pub fn has_funclets(function: &Function) -> bool {
    let opens_one =
        |block: Block| function[block].attributes.contains(&BlockAttribute::FuncletEntry);
    function.info().has_eh_funclets || function.layout().blocks().any(opens_one)
}
