//! Exhaustive views of the model's `#[non_exhaustive]` structs.
//!
//! Code that must account for every fact, as the checker must, destructures `data.fields()` without
//! `..`. A new field then fails to compile here, and once it is added here, there.

use smallvec::SmallVec;

use crate::*;

macro_rules! views {
    ($($data:ident => $view:ident { $($field:ident: $ty:ty),* $(,)? })*) => {$(
        #[doc = concat!("All the fields of [`", stringify!($data), "`], which describes them.")]
        #[derive(Clone, Copy, Debug)]
        #[allow(missing_docs)]
        pub struct $view<'a> {
            $(pub $field: &'a $ty),*
        }

        impl $data {
            /// All its fields, in a struct that other crates can destructure without `..`.
            #[doc(hidden)]
            #[inline]
            pub fn fields(&self) -> $view<'_> {
                let $data { $($field),* } = self;
                $view { $($field),* }
            }
        }
    )*};
}

views! {
    InstData => InstFields {
        opcode: Symbol,
        flags: InstFlags,
        other_flags: Option<Symbol>,
        bundled: bool,
        operands: Vec<Operand>,
        annotations: Vec<Annotation>,
        debug_location: Option<Metadata>,
        memory: Vec<MemOperand>,
    }
    Operand => OperandFields {
        kind: OperandKind,
        target_flags: Option<Symbol>,
        comment: Option<Symbol>,
    }
    RegOperand => RegOperandFields {
        reg: Reg,
        subreg: Option<Symbol>,
        flags: RegFlags,
        tied_def: Option<u16>,
        other_flags: Option<Symbol>,
    }
    MemOperand => MemOperandFields {
        flags: MemFlags,
        other_flags: Option<Symbol>,
        sync_scope: Option<IrName>,
        ordering: Option<Ordering>,
        failure_ordering: Option<Ordering>,
        size: MemSize,
        pointer: Option<Pointer>,
        offset: i64,
        attributes: SmallVec<[MemAttribute; 2]>,
    }
    StackObjectData => StackObjectFields {
        id: u32,
        fixed: bool,
        declared: bool,
        name: Option<Symbol>,
        kind: StackKind,
        size: u64,
        offset: i64,
        alignment: Option<u64>,
        stack_id: Option<Symbol>,
        saved_register: Option<Symbol>,
        has_debug_variable: bool,
        is_immutable: bool,
        is_aliased: bool,
        is_never_restored: bool,
        local_offset: Option<i64>,
        other_keys: Option<Symbol>,
    }
    ConstantData => ConstantFields {
        id: u32,
        declared: bool,
        value: String,
        alignment: Option<u64>,
        is_target_specific: bool,
        other_keys: Option<Symbol>,
    }
    JumpTableData => JumpTableFields {
        id: u32,
        declared: bool,
        blocks: Vec<Block>,
        other_keys: Option<Symbol>,
    }
    BlockData => BlockFields {
        number: u32,
        name: Option<Symbol>,
        attributes: Vec<BlockAttribute>,
        successors: Successors,
        live_ins: Vec<LiveIn>,
    }
    VRegData => VRegFields {
        name: VRegName,
        class: Option<Symbol>,
        ty: Option<Type>,
        hint: Option<Reg>,
        declared: bool,
        flags: Box<[Symbol]>,
        other_keys: Option<Symbol>,
    }
}
