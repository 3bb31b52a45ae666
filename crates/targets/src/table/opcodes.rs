//! Opcodes and their operands.

use std::fmt;

use mirlathe_ir::Symbol;
use zerocopy::little_endian::U16;

use super::format::{OpcodeRecord, item, items};
use super::{Class, PhysReg, Table};

macro_rules! properties {
    ($(#[doc = $doc:literal] $name:ident = $bit:literal;)*) => {
        bitflags::bitflags! {
            /// What LLVM declares of an opcode.
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub struct Properties: u64 {
                $(#[doc = $doc] const $name = 1 << $bit;)*
            }
        }
    };
}

properties! {
    /** One of GlobalISel's `G_` opcodes. */ GENERIC = 0;
    /** Takes more explicit operands than it lists. */ VARIADIC = 1;
    /** Has a definition that may be `$noreg`. */ OPTIONAL_DEF = 2;
    /** Has no encoding of its own. */ PSEUDO = 3;
    /** Emits no code. */ META = 4;
    /** Returns. */ RETURN = 5;
    /** Calls. */ CALL = 6;
    /** Execution never goes on past it. */ BARRIER = 7;
    /** Belongs at the end of a block. */ TERMINATOR = 8;
    /** Branches. */ BRANCH = 9;
    /** Branches to a computed address. */ INDIRECT_BRANCH = 10;
    /** Compares. */ COMPARE = 11;
    /** Moves an immediate. */ MOVE_IMMEDIATE = 12;
    /** Moves a register. */ MOVE_REGISTER = 13;
    /** Changes only a value's type. */ BITCAST = 14;
    /** Selects. */ SELECT = 15;
    /** Has a delay slot. */ DELAY_SLOT = 16;
    /** Can be folded into a user as a load. */ FOLDABLE_AS_LOAD = 17;
    /** May read memory. */ MAY_LOAD = 18;
    /** May write memory. */ MAY_STORE = 19;
    /** May raise a floating-point exception. */ MAY_RAISE_FP_EXCEPTION = 20;
    /** Has a predicated form. */ PREDICABLE = 21;
    /** Must not be duplicated. */ NOT_DUPLICABLE = 22;
    /** Has effects that nothing else describes. */ SIDE_EFFECTS = 23;
    /** Some of its operands may commute: see [`Opcode::commutes`]. */ COMMUTABLE = 24;
    /** May have a three-address form. */ CONVERTIBLE_TO_THREE_ADDRESS = 25;
    /** Is expanded right after selection. */ CUSTOM_INSERTER = 26;
    /** The allocator may repeat it instead of spilling its result. */ REMATERIALIZABLE = 27;
    /** Costs no more than a move. */ CHEAP_AS_A_MOVE = 28;
    /** Its inputs have constraints beyond their classes. */ EXTRA_SOURCE_CONSTRAINTS = 29;
    /** Its results have constraints beyond their classes. */ EXTRA_DEF_CONSTRAINTS = 30;
    /** Acts as `REG_SEQUENCE` does. */ REG_SEQUENCE_LIKE = 31;
    /** Acts as `EXTRACT_SUBREG` does. */ EXTRACT_SUBREG_LIKE = 32;
    /** Acts as `INSERT_SUBREG` does. */ INSERT_SUBREG_LIKE = 33;
    /** Depends on which threads run it together. */ CONVERGENT = 34;
    /** Adds. */ ADD = 35;
    /** Traps. */ TRAP = 36;
    /** Its unlisted operands are definitions. */ VARIADIC_DEFS = 37;
    /** Every target has it, as `COPY` and `G_ADD`. */ TARGET_INDEPENDENT = 38;
    /** Opens a call frame. */ CALL_FRAME_SETUP = 39;
    /** Closes a call frame. */ CALL_FRAME_DESTROY = 40;
}

/// An opcode's entry in a table.
#[derive(Clone, Copy)]
pub struct Opcode {
    pub(super) table: Table,
    pub(super) record: &'static OpcodeRecord,
    id: u16,
}

/// What LLVM declares an operand to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandType {
    /// Anything.
    Unknown,
    /// Not a register.
    Immediate,
    /// A register, or a stack object that stands for its address.
    Register,
    /// A part of an address.
    Memory,
    /// The destination of a branch or a call.
    PcRelative,
    /// A generic register; operands with the same number have the same type.
    Generic(u8),
    /// An immediate of a generic opcode.
    GenericImmediate,
    /// A type of the target's own, by LLVM's number.
    Target(u16),
}

/// An explicit operand of an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandInfo {
    /// What it is.
    pub ty: OperandType,
    /// The class that a register here must be in.
    pub class: Option<Class>,
    /// For a use, the definition that must get the same register.
    pub tied_to: Option<usize>,
    /// Whether it is written before the inputs are read.
    pub early_clobber: bool,
    /// Whether it is part of the instruction's predicate.
    pub predicate: bool,
    /// Whether it is a definition among the uses, which may be `$noreg`.
    pub optional_def: bool,
}

impl Table {
    pub(super) fn opcode_by_id(self, id: u16) -> Option<Opcode> {
        Some(Opcode { table: self, record: self.data.opcodes.get(id)?, id })
    }

    /// The opcode `name`.
    pub fn opcode(self, name: &str) -> Option<Opcode> {
        self.opcode_by_id(self.data.find(&self.data.opcodes, name)?)
    }

    /// How many opcodes there are.
    pub fn opcode_count(self) -> usize {
        self.data.opcodes.entries.len()
    }

    /// All opcodes.
    pub fn opcodes(self) -> impl Iterator<Item = Opcode> {
        self.data.opcodes.ids().filter_map(move |id| self.opcode_by_id(id))
    }
}

impl Opcode {
    /// The table that it is from.
    #[doc(hidden)]
    pub fn table(self) -> Table {
        self.table
    }

    /// The opcode of `other` that has the same name and takes the same operands.
    #[doc(hidden)]
    pub fn in_table(self, other: Table) -> Option<Opcode> {
        if std::ptr::eq(self.table.data, other.data) {
            return Some(self);
        }
        let shape = |it: Opcode| (it.def_count(), it.operands().len(), it.properties());
        other.opcode(self.name()).filter(|&same| shape(same) == shape(self))
    }

    /// LLVM's number for it, for side tables.
    #[doc(hidden)]
    pub fn index(self) -> usize {
        usize::from(self.id)
    }

    /// Its name.
    pub fn name(self) -> &'static str {
        self.table.data.name(&self.table.data.opcodes, self.id)
    }

    /// Its name, for an instruction.
    #[doc(hidden)]
    pub fn symbol(self) -> Symbol {
        Symbol::new(self.name())
    }

    /// All its properties.
    #[inline]
    pub fn properties(self) -> Properties {
        Properties::from_bits_truncate(self.record.properties.get())
    }

    /// Whether it has any of `properties`.
    #[inline]
    pub fn is(self, properties: Properties) -> bool {
        self.properties().intersects(properties)
    }

    /// LLVM's `TSFlags`, whose meaning is the target's and changes between releases.
    #[doc(hidden)]
    pub fn target_flags(self) -> u64 {
        self.record.target_flags.get()
    }

    /// How many of the first operands are definitions.
    pub fn def_count(self) -> usize {
        usize::from(self.record.def_count.get())
    }

    fn operand_rows(self) -> &'static [[U16; 4]] {
        self.table.data.list(self.record.operands).as_chunks().0
    }

    fn decode(self, [class, ty, tie, flags]: [U16; 4]) -> OperandInfo {
        let classes = self.table.data.list(self.table.variant.operand_classes);
        OperandInfo {
            ty: match ty.get() {
                0 => OperandType::Unknown,
                1 => OperandType::Immediate,
                2 => OperandType::Register,
                3 => OperandType::Memory,
                4 => OperandType::PcRelative,
                number @ 6..=11 => OperandType::Generic(number as u8 - 6),
                12 => OperandType::GenericImmediate,
                number => OperandType::Target(number),
            },
            class: item(classes, usize::from(class.get())).map(Class),
            tied_to: item(&[tie], 0).map(usize::from),
            early_clobber: flags.get() & 1 != 0,
            predicate: flags.get() & 2 != 0,
            optional_def: flags.get() & 4 != 0,
        }
    }

    /// The explicit operands that it lists, definitions first.
    #[doc(hidden)]
    pub fn operands(self) -> impl ExactSizeIterator<Item = OperandInfo> {
        self.operand_rows().iter().map(move |&row| self.decode(row))
    }

    /// Explicit operand `index`, if it lists so many.
    #[doc(hidden)]
    pub fn operand(self, index: usize) -> Option<OperandInfo> {
        self.operand_rows().get(index).map(|&row| self.decode(row))
    }

    /// The ties that it implies, each as a definition and a use.
    pub fn ties(self) -> impl Iterator<Item = (usize, usize)> {
        self.operands().enumerate().filter_map(|(index, info)| Some((info.tied_to?, index)))
    }

    /// The registers that it always reads.
    #[doc(hidden)]
    pub fn implicit_uses(self) -> impl ExactSizeIterator<Item = PhysReg> {
        items(self.table.data.list(self.record.uses), PhysReg)
    }

    /// The registers that it always writes.
    #[doc(hidden)]
    pub fn implicit_defs(self) -> impl ExactSizeIterator<Item = PhysReg> {
        items(self.table.data.list(self.record.defs), PhysReg)
    }
}

impl PartialEq for Opcode {
    fn eq(&self, other: &Opcode) -> bool {
        std::ptr::eq(self.record, other.record)
    }
}

impl Eq for Opcode {}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
