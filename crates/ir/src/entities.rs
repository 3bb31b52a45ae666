//! Typed indices of the things that a function holds.
//!
//! An index is not the number that the file shows: `%bb.7` and `%12` are names, kept in the data.

use cranelift_entity::entity_impl;

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident, $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

entities! {
    /// A basic block.
    Block, "block";
    /// An instruction.
    Inst, "inst";
    /// A virtual register.
    VReg, "vreg";
    /// An object in the stack frame, fixed or not.
    StackObject, "object";
    /// An entry of the constant pool.
    Constant, "constant";
    /// A jump table.
    JumpTable, "table";
}

/// Anything that text can refer to by a `%` name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Entity {
    /// `%bb.N`
    Block(Block),
    /// `%N` or `%name`
    VReg(VReg),
    /// `%stack.N` or `%fixed-stack.N`
    Stack(StackObject),
    /// `%const.N`
    Constant(Constant),
    /// `%jump-table.N`
    JumpTable(JumpTable),
}
