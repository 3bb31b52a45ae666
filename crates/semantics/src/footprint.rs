//! What an instruction reads, writes and needs, beyond the registers that its operands name.

use std::ops::Range;

use mirlathe_ir::{InstFlags, IrName, MemAttribute, MemOperand, Ordering};
use mirlathe_targets::{Class, PhysReg};
use smallvec::SmallVec;

/// All that an instruction may touch. Operands are named by their indices.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// Where execution goes on.
    pub control: Control,
    /// What it does besides computing results and accessing memory.
    pub effects: Effects,
    /// One for each operand that defines a register, in their order.
    pub writes: SmallVec<[Write; 2]>,
    /// The operands of which it reads only some bits.
    pub partial_reads: SmallVec<[(usize, PartialRead); 1]>,
    /// The memory that it reads or writes.
    pub access: Option<Access>,
    /// What its registers must satisfy, beyond their classes.
    pub constraints: SmallVec<[Constraint; 1]>,
    /// What it takes for granted of its inputs, by its flags or by its opcode. If that is false, its
    /// result is poison.
    pub promises: InstFlags,
    /// What it does with the lanes of a wave; `None` if it runs once, whichever are active.
    pub lanes: Option<Lanes>,
    /// A feature without which the processor lacks it. It may need others too.
    pub feature: Option<&'static str>,
}

impl Footprint {
    /// The write of operand `index`.
    pub fn write(&self, index: usize) -> Option<&Write> {
        self.writes.iter().find(|write| write.operand == index)
    }

    /// How much of operand `index` is read, if not all of it.
    pub fn partial_read(&self, index: usize) -> Option<&PartialRead> {
        self.partial_reads.iter().find(|(operand, _)| *operand == index).map(|(_, read)| read)
    }

    /// Whether it has any of `effects`.
    pub fn has(&self, effects: Effects) -> bool {
        self.effects.intersects(effects)
    }
}

/// Where execution goes after an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Control {
    /// To the next one. A call that returns counts as this.
    #[default]
    Continues,
    /// To a block that it names or whose address it is given.
    Branches {
        /// Whether it may go to the next instruction instead.
        is_conditional: bool,
    },
    /// Out of the function, by a return or a tail call.
    Returns {
        /// Whether it may go to the next instruction instead.
        is_conditional: bool,
    },
    /// Nowhere: the program ends, and nothing sees its registers.
    Halts,
}

bitflags::bitflags! {
    /// What an instruction does besides computing results and accessing memory.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Effects: u32 {
        /// It calls a function.
        const CALL = 1;
        /// It becomes a call later, which may destroy any vector register.
        const BECOMES_CALL = 1 << 1;
        /// It opens or closes a call frame.
        const CALL_FRAME = 1 << 2;
        /// It has effects that nothing describes: it may touch any memory, and may not return.
        const UNMODELLED = 1 << 3;
        /// It may read and write physical registers that it does not name.
        const UNNAMED_REGISTERS = 1 << 4;
        /// It must run as often as it does, and in its place among effects, as a label must. That
        /// does not bind memory accesses.
        const PINNED = 1 << 5;
        /// What it does depends on which instructions stand round it, or the reverse, as with a
        /// prefix or a wait for a counter.
        const BINDS_NEIGHBOURS = 1 << 6;
        /// It reads its own address, and no symbol makes up for where it lies.
        const READS_OWN_ADDRESS = 1 << 7;
        /// An operand counts on its distance from the last instruction that read its own address.
        const COUNTS_DISTANCE = 1 << 8;
        /// It traps for some inputs, so it must stay behind whatever guards it.
        const MAY_TRAP = 1 << 9;
        /// It may throw an exception.
        const MAY_THROW = 1 << 10;
        /// It may raise a floating-point exception.
        const FP_EXCEPTION = 1 << 11;
        /// It reads the rounding mode, whether or not an operand says so.
        const READS_FP_ENVIRONMENT = 1 << 12;
        /// It sets the stack pointer, and so decides which memory is safe from a signal handler.
        const SETS_STACK_POINTER = 1 << 13;
        /// It emits nothing.
        const NO_CODE = 1 << 14;
        /// It can take lanes of a wave away for good.
        const KILLS_LANES = 1 << 15;
        /// Control that comes from afar arrives at it, and so skips or faults on any code in front of it.
        const MARKS_ENTRY = 1 << 16;
        /// It begins an exclusive pair, which another access before the store may make fail for ever.
        const RESERVES_ADDRESS = 1 << 17;
    }
}

/// How an instruction writes one operand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Write {
    /// The operand.
    pub operand: usize,
    /// What happens to the bits above it, if it is the low end of a wider register.
    pub above: Above,
    /// Whether it may leave the register as it was.
    pub is_conditional: bool,
    /// The bits inside the register that it always leaves, as x86's `INC` leaves the carry flag.
    pub kept: Range<u32>,
}

/// What a write does to the bits above the register that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Above {
    /// They stay.
    Kept,
    /// They become zero.
    Cleared,
    /// No code may count on them, as above the result of a call.
    Undefined,
    /// Code may count on them, and we do not know what they are.
    Unknown,
}

/// The part of an operand that an instruction reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PartialRead {
    /// No bit outside these.
    Bits(Range<u32>),
    /// Of a predicate with a bit for each byte, the lowest bit of each element of so many bytes.
    Elements(u32),
    /// Of a lane mask, each lane its own bit.
    OwnLane,
    /// Of a vector, the active lanes, though other operands are read in all.
    ActiveLanes,
}

/// What an instruction does with memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// Whether it may read.
    pub loads: bool,
    /// Whether it may write.
    pub stores: bool,
    /// Where it goes, if it is one stretch of bytes at an address that we can read.
    pub address: Option<Address>,
    /// The operands of the address, if the instruction is a register form with one operand folded
    /// into memory, or a plain load of such an operand.
    pub folded: Option<Range<usize>>,
    /// How many bytes it touches, as far as its opcode tells.
    pub size: Option<Size>,
    /// Whether the size is to be multiplied by the vector length.
    pub is_scalable: bool,
    /// It faults, or goes elsewhere, unless its address is a multiple of this.
    pub alignment: u32,
    /// Whether a mask or a condition decides which bytes it touches.
    pub is_masked: bool,
    /// What other threads and devices may count on.
    pub synchronization: Synchronization,
}

/// Bounds on the size of an access, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// It touches so many from its address on, unless it is masked.
    pub least: u32,
    /// It touches no more.
    pub most: u32,
}

impl Size {
    pub(crate) fn exactly(bytes: u32) -> Size {
        Size { least: bytes, most: bytes }
    }

    /// The size, if it is known.
    pub fn exact(self) -> Option<u32> {
        (self.least == self.most).then_some(self.most)
    }
}

/// How an access is ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Synchronization {
    /// Only by the bytes that it touches.
    Plain,
    /// With all other volatile accesses.
    Volatile,
    /// It is atomic.
    Atomic {
        /// The ordering; `None` if only the opcode says that it is atomic.
        ordering: Option<Ordering>,
        /// The threads for which that holds; `None` for all.
        scope: Option<IrName>,
    },
    /// Its memory operands are missing or leave some of it out, so it may be any of these.
    Unstated,
}

/// Where an access goes: the sum of some operands and a number of bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// The operands that make up the rest of the address, the base first: registers, symbols and
    /// scales.
    pub operands: SmallVec<[usize; 4]>,
    /// The constant part.
    pub offset: i64,
}

/// A condition on the registers of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    /// A result and an input are the same register.
    Tied {
        /// The result.
        def: usize,
        /// The input.
        input: usize,
    },
    /// This result is written before the inputs are read, so only one that is tied may overlap it.
    EarlyClobber(usize),
    /// These two do not overlap.
    Distinct(usize, usize),
    /// The instruction works on this very register, though no encoding says so.
    Fixed(usize),
    /// An operand of inline asm is in this class.
    InClass(usize, Class),
    /// The zero register in this operand is another encoding, and not just the value 0.
    ZeroIsSpecial(usize),
    /// The instruction writes this register, though no operand says so.
    Clobbers(PhysReg),
}

/// What an instruction does with the lanes of a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    /// Each active lane computes from its own inputs alone.
    Apart,
    /// The same, and each sets its own bit of a mask, which is clear for the inactive lanes.
    Compares,
    /// It reads the active lanes, and the result depends on which those are.
    ReadsActive,
    /// It may read any lane.
    ReadsAll,
    /// It may write lanes that are not active.
    WritesAll,
}

/// The alignment of the address that `access` states, in bytes.
pub fn stated_alignment(access: &MemOperand) -> u64 {
    let stated = access.attributes.iter().filter_map(|attribute| match *attribute {
        MemAttribute::BaseAlign(bytes) => Some((true, bytes)),
        MemAttribute::Align(bytes) => Some((false, bytes)),
        _ => None,
    });
    let natural = || access.bytes().and_then(u64::checked_next_power_of_two).unwrap_or(1);
    let base = stated.max().map_or_else(natural, |(_, bytes)| bytes);
    base.min(1u64.checked_shl(access.offset.trailing_zeros()).unwrap_or(u64::MAX))
}
