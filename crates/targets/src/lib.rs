//! Internal to mirlathe: use the `mirlathe` crate instead.
//!
//! What is known of each target: a [`Table`] of facts generated from LLVM, and one folder of
//! behaviour that LLVM does not export. [`Target`] picks them for a file, and [`Subtarget`] refines
//! them for a function. Both work for a target that has neither.

#![warn(missing_docs)]

pub mod aarch64;
pub mod amdgpu;
mod arch;
mod data_flow;
mod fit;
mod flow;
mod hexagon;
mod processor;
mod reserved;
pub mod restart;
mod riscv;
mod semantics;
mod spec;
mod subtarget;
mod table;
mod target;
pub mod x86;

pub use arch::{Arch, Variant};
pub use data_flow::{DataFlowRules, PostIncrement};
pub use fit::Misfit;
pub use reserved::Reserved;
pub use semantics::{
    Address, Formula, LaneSpill, Lanes, Logic, Mask, MaskProgram, MaskStep, Semantics, Waves,
};
pub use spec::TargetSpec;
pub use subtarget::Subtarget;
pub use table::{
    Bank, Class, Commute, Fold, Move, Opcode, OperandInfo, OperandType, PhysReg, PressureSet,
    Properties, RegMask, Rewrite, StackAccess, SubIndex, Table, TableError, Unit,
};
pub use target::{Origin, Target, WrongGuess};
