//! Internal to mirlathe: use the `mirlathe` crate instead.
//!
//! What is known of each target: a [`Table`] of facts generated from LLVM, and one folder for
//! what LLVM does not export of its subtargets. [`Target`] picks them for a file, and [`Subtarget`] refines
//! them for a function. Both work for a target that has neither.

#![warn(missing_docs)]

mod aarch64;
pub mod amdgpu;
mod arch;
mod backend;
pub mod describe;
mod fit;
mod flow;
mod hexagon;
mod operand_flags;
mod processor;
mod reserved;
pub mod restart;
mod riscv;
mod spec;
pub mod state;
mod subtarget;
mod table;
mod target;
mod x86;

pub use arch::Arch;
pub use backend::Variant;
pub use fit::Misfit;
pub use reserved::Reserved;
pub use spec::TargetSpec;
pub use subtarget::Subtarget;
pub use table::{
    Bank, Class, Commute, Fold, Move, Opcode, OperandInfo, OperandType, PhysReg, PressureSet,
    Properties, RegMask, Rewrite, StackAccess, SubIndex, Table, TableError, Unit,
};
pub use target::{Origin, Target, WrongGuess};
