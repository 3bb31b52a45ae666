//! A function as the checker sees it: assignments among cells, and operations.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, entity_impl};
use indexmap::IndexSet;
use mirlathe_ir::{Annotation, Block, Inst, MemOperand, Operand, StackObject, Symbol, VReg};
use mirlathe_targets::aarch64::sve::ElementSize;
use mirlathe_targets::{Lanes, Logic, PhysReg, Table};
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use crate::align::Alignments;
use crate::{Side, Site, Subject};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(u32);
        entity_impl!($name);
    )*};
}

ids! {
    /// A [`Chunk`] of one side.
    ChunkId;
    /// An [`Operation`] of either side.
    OpId;
}

/// The index of a [`Shape`].
pub(crate) type ShapeId = usize;

/// The width of every cell. What lies beyond a register's own bits is never read.
pub(crate) const CELL_BITS: u32 = 1 << 16;

/// Something that holds bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cell {
    /// A container of physical registers.
    Reg(PhysReg),
    VReg(VReg),
    /// A spill slot that is only loaded and stored.
    Slot(StackObject),
    /// What an instruction carries from one of its steps to another: a PHI its input, for one.
    Inside(Inst),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Part {
    pub(crate) cell: Cell,
    pub(crate) offset: u32,
    pub(crate) width: u32,
}

impl Part {
    pub(crate) fn low(cell: Cell, width: u32) -> Part {
        Part { cell, offset: 0, width }
    }

    pub(crate) fn overlaps(&self, other: &Part) -> bool {
        self.cell == other.cell
            && self.offset < other.offset + other.width
            && other.offset < self.offset + self.width
    }
}

/// Where something is written, lowest bits first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) parts: SmallVec<[Part; 1]>,
    /// Whether only the active lanes are written.
    pub(crate) per_lane: bool,
}

impl Place {
    pub(crate) fn of(part: Part, per_lane: bool) -> Place {
        Place { parts: [part].into(), per_lane }
    }

    pub(crate) fn width(&self) -> u32 {
        self.parts.iter().map(|part| part.width).sum()
    }

    pub(crate) fn overlaps(&self, other: &Place) -> bool {
        self.parts.iter().any(|part| other.parts.iter().any(|other| part.overlaps(other)))
    }
}

/// Why there is no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lack {
    Undefined,
    Clobbered,
    /// No step on the way has written this cell.
    Unwritten(Cell),
}

/// Bits that come from no cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Literal {
    Const(u64),
    /// Zero, as a register such as `$xzr` gives it or as a write leaves it above its result.
    Zero,
    /// Zero if a copy becomes a real move, which is not yet settled.
    LikelyZero,
    Nothing(Lack),
    /// Whatever the first `undef` operand of the instruction reads, which names the same register.
    SameUndef,
    Address(Block),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Part(Part),
    Literal(Literal, u32),
}

/// What is read, lowest bits first.
pub(crate) type Sources = SmallVec<[Source; 1]>;

#[derive(Clone, Debug)]
pub(crate) enum Step {
    /// Bits that the sources lack become undefined.
    Set {
        inst: Inst,
        to: Place,
        from: Sources,
    },
    Logic {
        inst: Inst,
        to: Place,
        logic: Logic,
        from: Box<[Sources; 2]>,
    },
    Operate(OpId),
    /// The unwinder sets these registers.
    Land(Vec<(Symbol, Place)>),
}

/// What an instruction is apart from its registers. Instructions of one shape compute the same from
/// the same inputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub(crate) opcode: Symbol,
    /// The explicit operands.
    pub(crate) args: Vec<Arg>,
    /// The implicit inputs, each with its register's name if that is physical.
    pub(crate) implicit: Vec<(usize, Option<Symbol>)>,
    pub(crate) notes: Vec<Annotation>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Arg {
    Input(usize),
    Output(usize),
    /// A spill slot or a loaded value, in the place of an address.
    Memory {
        input: Option<usize>,
        output: Option<usize>,
    },
    Fixed(Operand),
}

/// Names one of an operation's results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Output {
    Nth(usize),
    /// An implicit definition.
    Named(Symbol),
}

#[derive(Clone, Debug)]
pub(crate) struct Input {
    pub(crate) from: Sources,
    /// The operand of the instruction, if it is one.
    pub(crate) operand: Option<usize>,
    /// For memory, the size of the access. The sources then go on beyond it.
    pub(crate) memory_bits: Option<u32>,
    pub(crate) per_lane: bool,
    /// For a predicate, the element size at which it is read.
    pub(crate) elements: Option<ElementSize>,
    /// Whether it is a mask of which each lane reads its own bit.
    pub(crate) is_own_bit: bool,
    /// Whether it may be there only to keep a register live.
    pub(crate) may_be_idle: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A function of its inputs.
    Pure,
    /// A function of its inputs and, unless that is constant, of memory.
    Load {
        constant: bool,
        may_fault: bool,
    },
    /// It changes what its memory operands name, and nothing else.
    Store,
    /// It must keep its place among effects, but changes no memory.
    Marker,
    /// It opens or closes a call frame. Stores into that depend on it through the stack pointer.
    Frame,
    Call,
    /// It may do anything.
    Barrier,
}

impl Kind {
    pub(crate) fn is_effect(self) -> bool {
        !matches!(self, Kind::Pure | Kind::Load { .. })
    }
}

pub(crate) type Summands = SmallVec<[(usize, i64); 2]>;

/// The address of an access: some of its arguments, and a number of bytes from there.
#[derive(Clone, Debug)]
pub(crate) struct Extent {
    pub(crate) args: SmallVec<[Arg; 2]>,
    pub(crate) start: i64,
    /// `None` unless memory operands tell it.
    pub(crate) size: Option<u64>,
}

impl Extent {
    pub(crate) fn bytes(&self) -> Option<Range<i64>> {
        Some(self.start..self.start.checked_add_unsigned(self.size?)?)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Operation {
    pub(crate) site: Site,
    pub(crate) shape: ShapeId,
    pub(crate) kind: Kind,
    pub(crate) inputs: Vec<Input>,
    pub(crate) outputs: Vec<(Output, Place)>,
    /// What a call destroys before its outputs are written.
    pub(crate) mask: Option<usize>,
    /// Its first result as inputs with factors, and a constant.
    pub(crate) sum: Option<(Summands, i64)>,
    /// For a conditional move, the inputs that are its source and the old value.
    pub(crate) choice: Option<[usize; 2]>,
    pub(crate) memory: Vec<MemOperand>,
    pub(crate) extent: Option<Extent>,
    /// For a branch, the shape that has the opposite condition.
    pub(crate) inverted: Option<ShapeId>,
    /// `None` unless it depends on the mask of active lanes.
    pub(crate) lanes: Option<Lanes>,
    /// Whether its scalar result is clear for inactive lanes.
    pub(crate) is_compare: bool,
}

impl Operation {
    /// Whether what a lane gets in `output` is the same whichever other lanes are active.
    pub(crate) fn ignores_mask(&self, output: Output) -> bool {
        self.lanes == Some(Lanes::Apart)
            && self.outputs.iter().any(|(own, place)| *own == output && place.per_lane)
    }

    /// Whether it is a branch on the order of two registers.
    pub(crate) fn compares_two(&self) -> bool {
        self.inverted.is_some() && self.inputs.len() == 2 && self.outputs.is_empty()
    }

    /// Whether it is a call, a store or a volatile access, which no pass may simply drop.
    pub(crate) fn is_essential(&self) -> bool {
        matches!(self.kind, Kind::Store | Kind::Call)
            || self.kind == Kind::Barrier && self.extent.is_some()
            || self.memory.iter().any(MemOperand::is_ordered)
    }
}

/// Which way out of a block a case of a [`Exit::Switch`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Case {
    GoOn,
    Nth(usize),
    Entry { table: u32, index: usize },
    Label(Symbol),
}

#[derive(Clone, Debug)]
pub(crate) enum Exit {
    Goto(ChunkId),
    Test {
        op: OpId,
        taken: ChunkId,
        other: ChunkId,
    },
    /// With no operation, the effect before it decides: a call that may throw, for one.
    Switch {
        op: Option<OpId>,
        cases: Vec<(Case, ChunkId)>,
    },
    Return(OpId),
    /// The end of a block that nothing follows.
    Stop,
}

impl Exit {
    pub(crate) fn op(&self) -> Option<OpId> {
        match *self {
            Exit::Test { op, .. } | Exit::Return(op) => Some(op),
            Exit::Switch { op, .. } => op,
            Exit::Goto(_) | Exit::Stop => None,
        }
    }
}

/// Straight code: a block up to its first branch, the rest of one, or an edge.
#[derive(Clone, Debug)]
pub(crate) struct Chunk {
    pub(crate) block: Block,
    pub(crate) steps: Vec<Step>,
    pub(crate) exit: Exit,
}

/// One side. Its first chunk is its entry.
#[derive(Debug, Default)]
pub(crate) struct Program {
    pub(crate) chunks: PrimaryMap<ChunkId, Chunk>,
    /// The cells that a step writes.
    pub(crate) written: FxHashSet<Cell>,
    pub(crate) framing: Framing,
}

/// Whether the frame is laid out, so that callee-saved registers are the code's to preserve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Framing {
    #[default]
    Early,
    /// Neither side shows it, as in many tests. What the first may preserve, the second must.
    Unsaid,
    Final,
}

/// Both sides.
pub(crate) struct Programs<'a> {
    pub(crate) subjects: [Subject<'a>; 2],
    pub(crate) table: Table,
    pub(crate) sides: [Program; 2],
    pub(crate) ops: PrimaryMap<OpId, Operation>,
    pub(crate) shapes: IndexSet<Shape, FxBuildHasher>,
    /// For each call mask, the bits that it does not preserve.
    pub(crate) clobbers: Vec<Vec<Part>>,
    /// The reserved registers that either side writes. Calls and returns may look at them.
    pub(crate) reserved: Vec<(PhysReg, Place)>,
    /// The callee-saved registers that either side writes.
    pub(crate) preserved: Vec<(PhysReg, Place)>,
    /// The mask of active lanes, on a target that has one.
    pub(crate) active: Option<Place>,
    /// Whether both sides have the same stack objects, spill slots aside.
    pub(crate) same_objects: bool,
    pub(crate) alignments: Alignments,
    /// Whether two branches have been paired by opposite conditions.
    pub(crate) has_inverted_branch: std::cell::Cell<bool>,
}

impl Programs<'_> {
    pub(crate) fn steps(&self, side: Side, chunks: &[ChunkId]) -> impl Iterator<Item = &Step> {
        chunks.iter().flat_map(move |&chunk| &self.sides[side].chunks[chunk].steps)
    }

    pub(crate) fn shape(&self, op: OpId) -> &Shape {
        &self.shapes[self.ops[op].shape]
    }
}
