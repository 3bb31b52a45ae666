//! Internal to mirlathe: use the `mirlathe` crate instead.
//!
//! The model of a MIR file, with its reader, its printer and its edits. It needs no target.
//!
//! The model is the truth. Each entity also remembers where it was read, and prints that text until
//! it is changed, so that all else comes out byte for byte.

#![warn(missing_docs)]

mod block;
mod call_sites;
mod comments;
mod def_use;
mod defaults;
mod edge_code;
mod edit;
mod entities;
mod error;
pub mod fields;
mod flow;
mod frame;
mod function;
mod header;
mod info;
mod inst;
mod ir_module;
mod layout;
pub mod limits;
mod memory;
mod module;
mod operand;
mod origin;
mod print;
mod properties;
mod read;
mod register;
mod repair;
pub mod schema;
mod source;
mod symbol;
mod tracked;
mod yaml;

pub use block::{BlockAttribute, BlockData, CERTAIN, LiveIn, Successor, Successors};
pub use comments::without_comments;
pub use def_use::{DefUse, OperandRef};
pub use defaults::is_default;
pub use edge_code::{Edge, EdgeCode};
pub use edit::{Cursor, EditError, Place};
pub use entities::{Block, Constant, Entity, Inst, JumpTable, StackObject, VReg};
pub use error::ReadError;
pub use flow::{Branch, Flow, GenericFlow};
pub use frame::{CallSite, ConstantData, JumpTableData, StackKind, StackObjectData};
pub use function::{Function, MADE_UP};
pub use header::{Header, Step};
pub use info::{
    CallSiteInfo, CalledGlobal, DebugValueSubstitution, EntryValue, FrameInfo, FramePoint,
    FunctionInfo, InfoValue,
};
pub use inst::{Annotation, AsmGroup, InstData, InstFlags};
pub use ir_module::{
    Attributes, DataLayout, Definitions, Digest, ElementPointer, GlobalContents, GlobalDescription,
    GlobalVariable, Image, IrConstant, IrFunction, IrItem, IrItemKind, IrModule, IrOperation,
    IrValue, Linkage, MetadataIdentities, MetadataOperand, Parameter, Signature, ir_tokens,
};
pub use layout::Layout;
pub use memory::{MemAttribute, MemFlags, MemOperand, MemSize, Ordering, Pointer};
pub use module::Module;
pub use operand::{Cfi, CfiArg, IrName, Metadata, Operand, OperandKind, Reg, RegFlags, RegOperand};
pub use print::{Spelling, Style};
pub use properties::{FrameState, Property};
pub use read::function_ranges;
pub use register::{FunctionLiveIn, LinkKind, RegisterLink, Type, VRegData, VRegName};
pub use source::{Position, Source, Span};
pub use symbol::Symbol;
pub use yaml::{Node, Value, quoted};
