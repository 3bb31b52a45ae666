//! Internal to mirlathe: use the `mirlathe` crate instead.
//!
//! What an instruction does. A [`Machine`] decodes it into an [`Instruction`]: its [`Footprint`],
//! which every instruction has, and its [`Meaning`], which few have. Its [`values`] say what it
//! computes. The passes, the analyses, the interpreter and the checker all read that, and know no
//! opcode themselves.
//!
//! Decoding starts from the cautious answer that LLVM's tables allow (`common`), which a target's
//! folder then sharpens for the opcodes that it lists. A list is either a `match` on whole names, or
//! a *family* of name patterns, whose members a test holds to a snapshot. An opcode of an imported
//! table is in a family only if the embedded table has the same opcode.

#![warn(missing_docs)]

pub mod aarch64;
pub mod allocation;
pub mod amdgpu;
mod common;
mod constraints;
mod family;
mod footprint;
mod frame;
mod hexagon;
mod inline_asm;
mod instruction;
mod isa;
mod machine;
mod meaning;
mod registers;
mod riscv;
pub mod values;
mod waves;
pub mod x86;

pub use constraints::Violation;
pub use footprint::{
    Above, Access, Address, Constraint, Control, Effects, Footprint, Lanes, PartialRead, Size,
    Synchronization, Write, stated_alignment,
};
pub use instruction::{Instruction, Instructions, PostIncrement, Rewrites};
pub use machine::Machine;
pub use meaning::{LaneSpill, Logic, Mask, MaskProgram, MaskStep, Meaning};
pub use registers::{RegisterSet, Roles};
pub use waves::Waves;
