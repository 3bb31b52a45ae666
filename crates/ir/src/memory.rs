//! Memory operands: what follows `::`.

use smallvec::SmallVec;

use crate::{IrName, Metadata, StackObject, Symbol, Type};

/// A description of one memory access.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct MemOperand {
    /// The direction and kind of the access.
    pub flags: MemFlags,
    /// Quoted target flags and unknown words, as written.
    pub other_flags: Option<Symbol>,
    /// The quoted name in `syncscope(...)`.
    pub sync_scope: Option<IrName>,
    /// The atomic ordering.
    pub ordering: Option<Ordering>,
    /// The ordering of a failed compare-and-exchange.
    pub failure_ordering: Option<Ordering>,
    /// How much is accessed.
    pub size: MemSize,
    /// What is accessed, if that is known.
    pub pointer: Option<Pointer>,
    /// The offset from `pointer`, in bytes.
    pub offset: i64,
    /// What follows after commas.
    pub attributes: SmallVec<[MemAttribute; 2]>,
}

bitflags::bitflags! {
    /// The direction and kind of an access.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct MemFlags: u8 {
        /// `load`
        const LOAD = 1;
        /// `store`
        const STORE = 1 << 1;
        /// `volatile`
        const VOLATILE = 1 << 2;
        /// `non-temporal`
        const NON_TEMPORAL = 1 << 3;
        /// `dereferenceable`
        const DEREFERENCEABLE = 1 << 4;
        /// `invariant`
        const INVARIANT = 1 << 5;
    }
}

/// The words for the kinds of access, in llc's order.
pub(crate) const MEM_FLAG_WORDS: [(&str, MemFlags); 4] = [
    ("volatile", MemFlags::VOLATILE),
    ("non-temporal", MemFlags::NON_TEMPORAL),
    ("dereferenceable", MemFlags::DEREFERENCEABLE),
    ("invariant", MemFlags::INVARIANT),
];

/// An atomic ordering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ordering {
    /// `unordered`
    Unordered,
    /// `monotonic`
    Monotonic,
    /// `acquire`
    Acquire,
    /// `release`
    Release,
    /// `acq_rel`
    AcquireRelease,
    /// `seq_cst`
    SequentiallyConsistent,
}

/// The words for orderings, in the order of the variants.
pub(crate) const ORDERING_WORDS: [(&str, Ordering); 6] = [
    ("unordered", Ordering::Unordered),
    ("monotonic", Ordering::Monotonic),
    ("acquire", Ordering::Acquire),
    ("release", Ordering::Release),
    ("acq_rel", Ordering::AcquireRelease),
    ("seq_cst", Ordering::SequentiallyConsistent),
];

/// The size of an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemSize {
    /// `unknown-size`
    Unknown,
    /// A bare number of bytes.
    Bytes(u64),
    /// `(s32)`
    Type(Type),
}

/// What an access points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pointer {
    /// `%ir.name`
    IrValue(IrName),
    /// `@name`
    Global(IrName),
    /// An IR constant, without its backquotes.
    IrConstant(Symbol),
    /// `%stack.0`, `%fixed-stack.0`
    Object(StackObject),
    /// `stack`: the area for outgoing arguments.
    Stack,
    /// `got`
    Got,
    /// `jump-table`
    JumpTable,
    /// `constant-pool`
    ConstantPool,
    /// `call-entry @name`
    GlobalCallEntry(IrName),
    /// `call-entry &name`
    ExternalCallEntry(IrName),
    /// `unknown-address`
    Unknown,
    /// `custom "name"`, or syntax from a fork, as written.
    Other(Symbol),
}

/// What follows a comma in a memory operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemAttribute {
    /// `align N`
    Align(u64),
    /// `basealign N`
    BaseAlign(u64),
    /// `addrspace N`
    AddressSpace(u64),
    /// `!tbaa !5`: the kind, without its `!`, and the node.
    Metadata(Symbol, Metadata),
    /// Syntax from a newer LLVM or a fork, as written.
    Other(Symbol),
}

impl MemOperand {
    /// A plain access.
    pub fn new(flags: MemFlags, size: MemSize, pointer: Option<Pointer>) -> MemOperand {
        MemOperand {
            flags,
            other_flags: None,
            sync_scope: None,
            ordering: None,
            failure_ordering: None,
            size,
            pointer,
            offset: 0,
            attributes: SmallVec::new(),
        }
    }

    /// Whether the access is volatile, or atomic beyond `unordered`.
    pub fn is_ordered(&self) -> bool {
        self.flags.contains(MemFlags::VOLATILE)
            || self.ordering.is_some_and(|ordering| ordering != Ordering::Unordered)
    }

    /// The size in bytes, unless it is unknown or scalable.
    pub fn bytes(&self) -> Option<u64> {
        match self.size {
            MemSize::Unknown => None,
            MemSize::Bytes(bytes) => Some(bytes),
            MemSize::Type(ty) => ty.bits().map(|bits| bits.div_ceil(8)),
        }
    }

    /// The node of the metadata `kind`, such as `tbaa`.
    pub fn metadata(&self, kind: &str) -> Option<Metadata> {
        self.attributes.iter().find_map(|attribute| match *attribute {
            MemAttribute::Metadata(own, node) if own == kind => Some(node),
            _ => None,
        })
    }

    /// The stack object that is accessed, if the operand names one.
    pub fn object(&self) -> Option<StackObject> {
        if let Some(Pointer::Object(object)) = self.pointer { Some(object) } else { None }
    }
}
