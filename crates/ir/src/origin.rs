//! Where a function's parts stood in the source, so that they can be printed as they came.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Block, Entity, Inst, Span, VReg};

/// One line of the body with the comments and blank lines above it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Line {
    /// Where the comments and blank lines above begin.
    pub(crate) lead: u32,
    /// Where the line begins.
    pub(crate) start: u32,
    /// The code, without indentation, bundle brace and comment.
    pub(crate) code: Span,
    /// Past the line end.
    pub(crate) end: u32,
}

impl Line {
    pub(crate) fn exists(self) -> bool {
        self.end != 0
    }

    pub(crate) fn above(self) -> Span {
        Span { start: self.lead, end: self.start }
    }

    pub(crate) fn before_code(self) -> Span {
        Span { start: self.start, end: self.code.start }
    }

    pub(crate) fn after_code(self) -> Span {
        Span { start: self.code.end, end: self.end }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HeaderLine {
    Successors,
    LiveIns,
    Other,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct BlockOrigin {
    pub(crate) label: Line,
    pub(crate) header: SmallVec<[(HeaderLine, Line); 2]>,
    /// Comments and blank lines between the header and the first instruction.
    pub(crate) gap: Span,
}

/// The first instructions that spell out a register's class and type.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct VRegOrigin {
    pub(crate) class_at: PackedOption<Inst>,
    pub(crate) type_at: PackedOption<Inst>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    /// The YAML document, with the comments above it.
    pub(crate) whole: Span,
    /// What precedes the first key.
    pub(crate) opening: Span,
    /// The `...` line.
    pub(crate) closing: Span,
    /// The indentation of the top-level keys.
    pub(crate) key_indent: usize,
    /// The indentation of the body.
    pub(crate) body_indent: usize,
    /// The `body: |` line and the comments above the first block.
    pub(crate) body_head: Span,
    /// What follows the last instruction, up to the next key.
    pub(crate) body_tail: Span,
    pub(crate) entry: Option<Block>,
    pub(crate) blocks: SecondaryMap<Block, BlockOrigin>,
    pub(crate) insts: SecondaryMap<Inst, Line>,
    pub(crate) vregs: SecondaryMap<VReg, VRegOrigin>,
    /// The `}` lines, by the bundle's first instruction.
    pub(crate) bundle_ends: FxHashMap<Inst, Line>,
    /// The comments of removed instructions, by what they now stand before: an instruction, or
    /// the end of the block.
    pub(crate) orphans: FxHashMap<(Block, Option<Inst>), Vec<Span>>,
    /// The rows of the header's tables.
    pub(crate) rows: FxHashMap<Entity, Span>,
}
