//! Facts generated from LLVM, read in place. Names are spelled as MIR spells them, without sigils.

mod classes;
mod facts;
mod format;
mod opcodes;
mod processors;
mod registers;

use std::fmt;

pub use facts::{Commute, Fold, Move, Rewrite, StackAccess};
pub use format::TableError;
use format::{Sections, VariantRecord};
pub use opcodes::{Opcode, OperandInfo, OperandType, Properties};
pub(crate) use processors::Reservations;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u16);

        impl $name {
            /// LLVM's number for it, for side tables and bit sets.
            #[inline]
            pub fn index(self) -> usize {
                usize::from(self.0)
            }
        }
    )*};
}

ids! {
    /// A physical register.
    PhysReg;
    /// A register unit. Two registers overlap exactly if they share one.
    Unit;
    /// A sub-register index, such as `sub_32`.
    SubIndex;
    /// A register class.
    Class;
    /// A register bank of GlobalISel.
    Bank;
    /// A named set of the registers that a call preserves.
    RegMask;
    /// A set of registers whose pressure is counted together.
    PressureSet;
}

impl Unit {
    /// The unit whose [`index`](Self::index) this is.
    pub fn from_index(index: usize) -> Unit {
        Unit(index as u16)
    }
}

/// A target's table, seen in one of its variants. Ids are the same in all variants; operand classes,
/// sizes, and reserved and saved registers may differ.
#[derive(Clone, Copy)]
pub struct Table {
    data: &'static Sections,
    variant: &'static VariantRecord,
    variant_id: u16,
}

impl Table {
    /// Reads an imported table, which stays in memory for the rest of the process.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Table, TableError> {
        let bytes = bytes.leak();
        format::check_sum(bytes)?;
        Table::in_place(bytes)
    }

    pub(crate) fn in_place(bytes: &'static [u8]) -> Result<Table, TableError> {
        let data: &'static Sections = Box::leak(Box::new(Sections::read(bytes)?));
        let variant = data.variants.get(0).ok_or(TableError::Damaged)?;
        Ok(Table { data, variant, variant_id: 0 })
    }

    /// The triple of the first variant.
    pub fn triple(self) -> &'static str {
        self.data.text(self.data.info.triple)
    }

    /// The release of LLVM that it was made from, such as `22.1.8`.
    pub fn llvm_version(self) -> &'static str {
        self.data.text(self.data.info.llvm)
    }

    /// The label of this variant.
    pub fn variant(self) -> &'static str {
        self.data.name(&self.data.variants, self.variant_id)
    }

    /// The labels of all variants.
    pub fn variants(self) -> impl Iterator<Item = &'static str> {
        self.data.variants.ids().map(move |id| self.data.name(&self.data.variants, id))
    }

    /// The table in the variant `label`.
    pub fn in_variant(self, label: &str) -> Option<Table> {
        let variant_id = self.data.find(&self.data.variants, label)?;
        Some(Table { variant: self.data.variants.get(variant_id)?, variant_id, ..self })
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Table({}, {}, LLVM {})", self.triple(), self.variant(), self.llvm_version())
    }
}
