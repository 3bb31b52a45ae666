//! `mirlathe::ir`

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::{
    BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Index, IndexMut, Not, Sub,
    SubAssign,
};

use mirlathe::ir::*;

constants! {
    CERTAIN: u32;
    InstFlags::FRAME_SETUP: InstFlags;
    InstFlags::FRAME_DESTROY: InstFlags;
    InstFlags::NO_NANS: InstFlags;
    InstFlags::NO_INFS: InstFlags;
    InstFlags::NO_SIGNED_ZEROS: InstFlags;
    InstFlags::ALLOW_RECIPROCAL: InstFlags;
    InstFlags::CONTRACT: InstFlags;
    InstFlags::APPROXIMATE_FUNCTIONS: InstFlags;
    InstFlags::REASSOCIATE: InstFlags;
    InstFlags::NO_UNSIGNED_WRAP: InstFlags;
    InstFlags::NO_SIGNED_WRAP: InstFlags;
    InstFlags::EXACT: InstFlags;
    InstFlags::NO_FP_EXCEPT: InstFlags;
    InstFlags::NO_MERGE: InstFlags;
    InstFlags::UNPREDICTABLE: InstFlags;
    InstFlags::NO_CONVERGENT: InstFlags;
    InstFlags::NON_NEGATIVE: InstFlags;
    InstFlags::DISJOINT: InstFlags;
    InstFlags::NO_UNSIGNED_SIGNED_WRAP: InstFlags;
    InstFlags::SAME_SIGN: InstFlags;
    InstFlags::IN_BOUNDS: InstFlags;
    MemFlags::LOAD: MemFlags;
    MemFlags::STORE: MemFlags;
    MemFlags::VOLATILE: MemFlags;
    MemFlags::NON_TEMPORAL: MemFlags;
    MemFlags::DEREFERENCEABLE: MemFlags;
    MemFlags::INVARIANT: MemFlags;
    RegFlags::DEF: RegFlags;
    RegFlags::IMPLICIT: RegFlags;
    RegFlags::INTERNAL: RegFlags;
    RegFlags::DEAD: RegFlags;
    RegFlags::KILLED: RegFlags;
    RegFlags::UNDEF: RegFlags;
    RegFlags::EARLY_CLOBBER: RegFlags;
    RegFlags::RENAMABLE: RegFlags;
    RegFlags::DEBUG_USE: RegFlags;
}

traits! {
    Annotation: [Clone + Eq + PartialEq + Send + Sync + Debug + Hash];
    Block: [Clone + Copy + Eq + Ord + PartialEq + PartialOrd + Send + Sync + Debug + Display + Hash];
    BlockAttribute: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug + Hash];
    BlockData: [Clone + Default + Eq + PartialEq + Send + Sync + Debug];
    Branch: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug];
    Cfi: [Clone + Eq + PartialEq + Send + Sync + Debug + Hash];
    CfiArg: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug + Hash];
    Constant: [Clone + Copy + Eq + Ord + PartialEq + PartialOrd + Send + Sync + Debug + Display + Hash];
    ConstantData: [Clone + Default + Eq + PartialEq + Send + Sync + Debug];
    Cursor<'static>: [Send + Sync];
    DefUse: [Clone + Send + Sync + Debug];
    EditError: [Clone + Copy + Eq + PartialEq + Send + Sync + std::error::Error + Debug + Display];
    Entity: [Clone + Copy + Eq + Ord + PartialEq + PartialOrd + Send + Sync + Debug + Hash];
    Function: [Clone + Send + Sync + Debug + Index<Block> + Index<Constant> + Index<Inst> + Index<JumpTable> + Index<StackObject> + Index<VReg> + IndexMut<Block> + IndexMut<Constant> + IndexMut<Inst> + IndexMut<JumpTable> + IndexMut<StackObject> + IndexMut<VReg>];
    FunctionLiveIn: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug];
    Inst: [Clone + Copy + Eq + Ord + PartialEq + PartialOrd + Send + Sync + Debug + Display + Hash];
    InstData: [Clone + Eq + PartialEq + Send + Sync + Debug + Hash];
    InstFlags: [Clone + Copy + Default + Eq + Extend<InstFlags> + FromIterator<InstFlags> + IntoIterator + PartialEq + Send + Sync + Debug + Hash + BitAnd + BitAndAssign + BitOr + BitOrAssign + BitXor + BitXorAssign + Not + Sub + SubAssign];
    IrFunction<'static>: [Clone + Send + Sync + Debug];
    IrModule: [Clone + Send + Sync + Debug];
    IrName: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug + Hash];
    JumpTable: [Clone + Copy + Eq + Ord + PartialEq + PartialOrd + Send + Sync + Debug + Display + Hash];
    JumpTableData: [Clone + Default + Eq + PartialEq + Send + Sync + Debug];
    Layout: [Clone + Default + Send + Sync + Debug];
    LiveIn: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug + Hash];
    MemAttribute: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug + Hash];
    MemFlags: [Clone + Copy + Default + Eq + Extend<MemFlags> + FromIterator<MemFlags> + IntoIterator + PartialEq + Send + Sync + Debug + Hash + BitAnd + BitAndAssign + BitOr + BitOrAssign + BitXor + BitXorAssign + Not + Sub + SubAssign];
    MemOperand: [Clone + Eq + PartialEq + Send + Sync + Debug + Hash];
    MemSize: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug + Hash];
    Metadata: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug + Hash];
    Module: [Clone + Send + Sync + Debug];
    Operand: [Clone + Eq + From<OperandKind> + From<RegOperand> + PartialEq + Send + Sync + Debug + Hash];
    OperandKind: [Clone + Eq + PartialEq + Send + Sync + Debug + Hash];
    OperandRef: [Clone + Copy + Eq + Ord + PartialEq + PartialOrd + Send + Sync + Debug + Hash];
    Ordering: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug + Hash];
    Place: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug];
    Pointer: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug + Hash];
    Position: [Clone + Copy + Eq + Ord + PartialEq + PartialOrd + Send + Sync + Debug];
    Property: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug + Hash];
    ReadError: [Clone + Send + Sync + std::error::Error + Debug + Display];
    Reg: [Clone + Copy + Eq + From<VReg> + Ord + PartialEq + PartialOrd + Send + Sync + Debug + Hash];
    RegFlags: [Clone + Copy + Default + Eq + Extend<RegFlags> + FromIterator<RegFlags> + IntoIterator + PartialEq + Send + Sync + Debug + Hash + BitAnd + BitAndAssign + BitOr + BitOrAssign + BitXor + BitXorAssign + Not + Sub + SubAssign];
    RegOperand: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug + Hash];
    Source: [Default + Send + Sync + Debug];
    Span: [Clone + Copy + Default + Eq + Ord + PartialEq + PartialOrd + Send + Sync + Debug + Hash];
    StackKind: [Clone + Copy + Default + Eq + PartialEq + Send + Sync + Debug + Hash];
    StackObject: [Clone + Copy + Eq + Ord + PartialEq + PartialOrd + Send + Sync + Debug + Display + Hash];
    StackObjectData: [Clone + Default + Eq + PartialEq + Send + Sync + Debug];
    Successor: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug];
    Successors: [Clone + Default + Eq + PartialEq + Send + Sync + Debug];
    Symbol: [Clone + Copy + Eq + From<&'static str> + Ord + PartialEq + PartialEq<&'static str> + PartialOrd + Send + Sync + Debug + Display + Hash];
    Type: [Clone + Copy + Eq + PartialEq + Send + Sync + Debug + Hash];
    VReg: [Clone + Copy + Eq + Ord + PartialEq + PartialOrd + Send + Sync + Debug + Display + Hash];
    VRegData: [Clone + Eq + PartialEq + Send + Sync + Debug];
    VRegName: [Clone + Copy + Eq + Ord + PartialEq + PartialOrd + Send + Sync + Debug + Display + Hash];
}

shapes! {
    Annotation {
        Annotation { key, value } => [key: Symbol, value: OperandKind];
    }
    BlockAttribute {
        BlockAttribute::IrBlock(f0) => [f0: IrName];
        BlockAttribute::AddressTaken => [];
        BlockAttribute::MachineAddressTaken => [];
        BlockAttribute::IrAddressTaken(f0) => [f0: IrName];
        BlockAttribute::LandingPad => [];
        BlockAttribute::AsmGotoTarget => [];
        BlockAttribute::FuncletEntry => [];
        BlockAttribute::Align(f0) => [f0: u64];
        BlockAttribute::CallFrameSize(f0) => [f0: u64];
        BlockAttribute::Other(f0) => [f0: Symbol];
        _ => [];
    }
    BlockData {
        BlockData { number, name, attributes, successors, live_ins, .. } => [number: u32, name: Option<Symbol>, attributes: Vec<BlockAttribute>, successors: Successors, live_ins: Vec<LiveIn>];
    }
    Branch {
        Branch::Jump(f0) => [f0: Block];
        Branch::Conditional(f0) => [f0: Block];
    }
    Cfi {
        Cfi { directive, args } => [directive: Symbol, args: Vec<CfiArg>];
    }
    CfiArg {
        CfiArg::Reg(f0) => [f0: Symbol];
        CfiArg::Int(f0) => [f0: i64];
        CfiArg::Byte(f0) => [f0: u8];
    }
    ConstantData {
        ConstantData { id, declared, value, .. } => [id: u32, declared: bool, value: String];
    }
    Cursor {
        Cursor { function, .. } => [function: &'_ mut Function];
    }
    EditError {
        EditError::NoSuchEdge => [];
        EditError::FixedEdge => [];
        EditError::NoJump => [];
        EditError::MissingPhiInput => [];
        EditError::Pinned => [];
        EditError::BadPlace => [];
        _ => [];
    }
    Entity {
        Entity::Block(f0) => [f0: Block];
        Entity::VReg(f0) => [f0: VReg];
        Entity::Stack(f0) => [f0: StackObject];
        Entity::Constant(f0) => [f0: Constant];
        Entity::JumpTable(f0) => [f0: JumpTable];
        _ => [];
    }
    FunctionLiveIn {
        FunctionLiveIn { reg, vreg } => [reg: Symbol, vreg: Option<VReg>];
    }
    InstData {
        InstData { opcode, flags, other_flags, bundled, operands, annotations, debug_location, memory, .. } => [opcode: Symbol, flags: InstFlags, other_flags: Option<Symbol>, bundled: bool, operands: Vec<Operand>, annotations: Vec<Annotation>, debug_location: Option<Metadata>, memory: Vec<MemOperand>];
    }
    IrName {
        IrName(f0) => [f0: Symbol];
    }
    JumpTableData {
        JumpTableData { id, declared, blocks, .. } => [id: u32, declared: bool, blocks: Vec<Block>];
    }
    LiveIn {
        LiveIn { reg, lanes } => [reg: Symbol, lanes: Option<u64>];
    }
    MemAttribute {
        MemAttribute::Align(f0) => [f0: u64];
        MemAttribute::BaseAlign(f0) => [f0: u64];
        MemAttribute::AddressSpace(f0) => [f0: u64];
        MemAttribute::Metadata(f0, f1) => [f0: Symbol, f1: Metadata];
        MemAttribute::Other(f0) => [f0: Symbol];
        _ => [];
    }
    MemOperand {
        MemOperand { flags, other_flags, sync_scope, ordering, failure_ordering, size, pointer, offset, attributes, .. } => [flags: MemFlags, other_flags: Option<Symbol>, sync_scope: Option<IrName>, ordering: Option<Ordering>, failure_ordering: Option<Ordering>, size: MemSize, pointer: Option<Pointer>, offset: i64, attributes: _];
    }
    MemSize {
        MemSize::Unknown => [];
        MemSize::Bytes(f0) => [f0: u64];
        MemSize::Type(f0) => [f0: Type];
        _ => [];
    }
    Metadata {
        Metadata::Numbered(f0) => [f0: u32];
        Metadata::Inline(f0) => [f0: Symbol];
    }
    Module {
        Module { ir, functions, .. } => [ir: Option<IrModule>, functions: Vec<Function>];
    }
    Operand {
        Operand { kind, target_flags, comment, .. } => [kind: OperandKind, target_flags: Option<Symbol>, comment: Option<Symbol>];
    }
    OperandKind {
        OperandKind::Reg(f0) => [f0: RegOperand];
        OperandKind::Imm(f0) => [f0: i64];
        OperandKind::TypedImm { ty, value } => [ty: Symbol, value: Symbol];
        OperandKind::FloatImm { ty, value } => [ty: Symbol, value: Symbol];
        OperandKind::Block(f0) => [f0: Block];
        OperandKind::Stack(f0) => [f0: StackObject];
        OperandKind::Constant(f0, f1) => [f0: Constant, f1: i64];
        OperandKind::JumpTable(f0) => [f0: JumpTable];
        OperandKind::Global(f0, f1) => [f0: IrName, f1: i64];
        OperandKind::External(f0, f1) => [f0: IrName, f1: i64];
        OperandKind::McSymbol(f0, f1) => [f0: IrName, f1: i64];
        OperandKind::BlockAddress { function, block, offset } => [function: IrName, block: IrName, offset: i64];
        OperandKind::TargetIndex(f0, f1) => [f0: Symbol, f1: i64];
        OperandKind::RegMask(f0) => [f0: Symbol];
        OperandKind::CustomRegMask(f0) => [f0: Box<[Symbol]>];
        OperandKind::LiveOut(f0) => [f0: Box<[Symbol]>];
        OperandKind::SubRegIndex(f0) => [f0: Symbol];
        OperandKind::Metadata(f0) => [f0: Metadata];
        OperandKind::Cfi(f0) => [f0: Box<Cfi>];
        OperandKind::Intrinsic(f0) => [f0: IrName];
        OperandKind::IntPredicate(f0) => [f0: Symbol];
        OperandKind::FloatPredicate(f0) => [f0: Symbol];
        OperandKind::ShuffleMask(f0) => [f0: Box<[Option<i32>]>];
        OperandKind::DebugInstrRef(f0, f1) => [f0: u32, f1: u32];
        OperandKind::LaneMask(f0) => [f0: u64];
        OperandKind::Mnemonic(f0) => [f0: Symbol];
        OperandKind::Other(f0) => [f0: Symbol];
        _ => [];
    }
    OperandRef {
        OperandRef { inst, index } => [inst: Inst, index: usize];
    }
    Ordering {
        Ordering::Unordered => [];
        Ordering::Monotonic => [];
        Ordering::Acquire => [];
        Ordering::Release => [];
        Ordering::AcquireRelease => [];
        Ordering::SequentiallyConsistent => [];
    }
    Place {
        Place::Before(f0) => [f0: Inst];
        Place::After(f0) => [f0: Inst];
        Place::Start(f0) => [f0: Block];
        Place::End(f0) => [f0: Block];
    }
    Pointer {
        Pointer::IrValue(f0) => [f0: IrName];
        Pointer::Global(f0) => [f0: IrName];
        Pointer::IrConstant(f0) => [f0: Symbol];
        Pointer::Object(f0) => [f0: StackObject];
        Pointer::Stack => [];
        Pointer::Got => [];
        Pointer::JumpTable => [];
        Pointer::ConstantPool => [];
        Pointer::GlobalCallEntry(f0) => [f0: IrName];
        Pointer::ExternalCallEntry(f0) => [f0: IrName];
        Pointer::Unknown => [];
        Pointer::Other(f0) => [f0: Symbol];
        _ => [];
    }
    Position {
        Position { line, column } => [line: usize, column: usize];
    }
    Property {
        Property::Ssa => [];
        Property::NoPhis => [];
        Property::NoVRegs => [];
        Property::TracksLiveness => [];
        Property::Legalized => [];
        Property::RegBankSelected => [];
        Property::Selected => [];
        Property::FailedISel => [];
        Property::FailsVerification => [];
        _ => [];
    }
    ReadError {
        ReadError { file, span, message, help, .. } => [file: std::sync::Arc<Source>, span: Option<Span>, message: String, help: Option<&'static str>];
    }
    Reg {
        Reg::None => [];
        Reg::Phys(f0) => [f0: Symbol];
        Reg::Virt(f0) => [f0: VReg];
    }
    RegOperand {
        RegOperand { reg, subreg, flags, tied_def, other_flags, .. } => [reg: Reg, subreg: Option<Symbol>, flags: RegFlags, tied_def: Option<u16>, other_flags: Option<Symbol>];
    }
    Span {
        Span { start, end } => [start: u32, end: u32];
    }
    StackKind {
        StackKind::Default => [];
        StackKind::SpillSlot => [];
        StackKind::VariableSized => [];
        _ => [];
    }
    StackObjectData {
        StackObjectData { id, fixed, declared, name, kind, size, offset, alignment, stack_id, saved_register, has_debug_variable, .. } => [id: u32, fixed: bool, declared: bool, name: Option<Symbol>, kind: StackKind, size: u64, offset: i64, alignment: Option<u64>, stack_id: Option<Symbol>, saved_register: Option<Symbol>, has_debug_variable: bool];
    }
    Successor {
        Successor { block, probability } => [block: Block, probability: Option<u32>];
    }
    Successors {
        Successors::Implied => [];
        Successors::Written(f0) => [f0: Vec<Successor>];
    }
    Type {
        Type(f0) => [f0: Symbol];
    }
    VRegData {
        VRegData { name, class, ty, hint, declared, .. } => [name: VRegName, class: Option<Symbol>, ty: Option<Type>, hint: Option<Reg>, declared: bool];
    }
    VRegName {
        VRegName::Number(f0) => [f0: u32];
        VRegName::Named(f0) => [f0: Symbol];
    }
}

struct Mine;

/// It has only the methods that it must.
struct Least;

impl Flow for Mine {
    fn is_terminator(&self, _: &InstData) -> Option<bool> {
        unreachable!()
    }
    fn is_barrier(&self, _: &InstData) -> Option<bool> {
        unreachable!()
    }
    fn branch(&self, _: &InstData) -> Option<Branch> {
        unreachable!()
    }
    fn jump(&self, _: &Function, _: Block) -> Option<InstData> {
        unreachable!()
    }
    fn inverted(&self, _: &InstData) -> Option<InstData> {
        unreachable!()
    }
    fn marks_edge_code(&self, _: &InstData) -> bool {
        unreachable!()
    }
}

impl Flow for Least {
    fn is_terminator(&self, _: &InstData) -> Option<bool> {
        unreachable!()
    }
    fn is_barrier(&self, _: &InstData) -> Option<bool> {
        unreachable!()
    }
    fn branch(&self, _: &InstData) -> Option<Branch> {
        unreachable!()
    }
    fn jump(&self, _: &Function, _: Block) -> Option<InstData> {
        unreachable!()
    }
    fn inverted(&self, _: &InstData) -> Option<InstData> {
        unreachable!()
    }
}
