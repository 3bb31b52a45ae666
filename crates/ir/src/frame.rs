//! The tables beside the code: stack objects, constants, jump tables and call sites.
//!
//! An entry that is not `declared` has no row in the file. That is how one is removed, and how a
//! reference to one that never existed is held.

use crate::{Block, Inst, Span, Symbol};

/// An object in the stack frame.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StackObjectData {
    /// The `N` of `%stack.N` or `%fixed-stack.N`.
    pub id: u32,
    /// Whether it is in `fixedStack:`.
    pub fixed: bool,
    /// Whether a row declares it.
    pub declared: bool,
    /// The name of its `alloca`.
    pub name: Option<Symbol>,
    /// `type`
    pub kind: StackKind,
    /// The size in bytes.
    pub size: u64,
    /// The offset in the frame, in bytes.
    pub offset: i64,
    /// The alignment in bytes.
    pub alignment: Option<u64>,
    /// `stack-id`, unless it is the default stack.
    pub stack_id: Option<Symbol>,
    /// The callee-saved register that is kept here.
    pub saved_register: Option<Symbol>,
    /// Whether a debug variable lives here.
    pub has_debug_variable: bool,
    /// `isImmutable`: nothing writes this fixed object.
    #[doc(hidden)]
    pub is_immutable: bool,
    /// `isAliased`: an IR pointer may point into this fixed object.
    #[doc(hidden)]
    pub is_aliased: bool,
    /// `callee-saved-restored: false`
    #[doc(hidden)]
    pub is_never_restored: bool,
    /// `local-offset`: its place in the block of local objects, once that is laid out.
    #[doc(hidden)]
    pub local_offset: Option<i64>,
    /// The row's keys that are not known or do not parse, sorted and on one line.
    pub(crate) other_keys: Option<Symbol>,
}

/// What a stack object is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StackKind {
    /// A variable or an argument; also a kind that is not known.
    #[default]
    Default,
    /// A slot made by the register allocator.
    SpillSlot,
    /// A dynamic `alloca`.
    VariableSized,
}

impl StackKind {
    /// The value of the `type` key.
    pub fn word(self) -> &'static str {
        match self {
            StackKind::Default => "default",
            StackKind::SpillSlot => "spill-slot",
            StackKind::VariableSized => "variable-sized",
        }
    }
}

/// An entry of the constant pool.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConstantData {
    /// The `N` of `%const.N`.
    pub id: u32,
    /// Whether a row declares it.
    pub declared: bool,
    /// The IR constant.
    pub value: String,
    /// The alignment in bytes; without it, llc takes the one that the type prefers.
    #[doc(hidden)]
    pub alignment: Option<u64>,
    /// `isTargetSpecific`: the value is in a target's own syntax.
    #[doc(hidden)]
    pub is_target_specific: bool,
    /// The row's keys that are not known or do not parse, sorted and on one line.
    pub(crate) other_keys: Option<Symbol>,
}

/// A jump table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct JumpTableData {
    /// The `N` of `%jump-table.N`.
    pub id: u32,
    /// Whether a row declares it.
    pub declared: bool,
    /// The destinations.
    pub blocks: Vec<Block>,
    /// The row's keys that are not known or do not parse, sorted and on one line.
    pub(crate) other_keys: Option<Symbol>,
}

/// A row of `callSites:` or `calledGlobals:`. It follows its call, and goes when the call goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSite {
    /// The call; `None` if the row points at no instruction.
    pub inst: Option<Inst>,
    /// The row in the source.
    pub span: Span,
    /// The row's `bb` and `offset`, as read.
    pub(crate) written: (u32, u32),
}
