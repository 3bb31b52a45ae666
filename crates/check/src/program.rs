//! A function as the checker sees it: assignments among cells, and operations.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use cranelift_entity::{PrimaryMap, entity_impl};
use indexmap::IndexSet;
use mirlathe_ir::{Block, FrameState, Inst, JumpTable, StackObject, Symbol, VReg};
use mirlathe_semantics::{Lanes, Logic, Machine, PartialRead};
use mirlathe_targets::PhysReg;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use crate::align::{Aligner, Alignment};
use crate::code::{Code, Known};
use crate::identity::Identities;
use crate::shape::{Arg, Shape, ShapeId};
use crate::subject::Subject;
use crate::verdict::{Doubt, Side, Site};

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
    /// What a register held before the instruction that is being run.
    Old,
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
    /// A flag or a live-in list says that nothing needs it.
    Dead,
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
    /// Bits that code may count on, and of which we know nothing.
    Unknown,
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
    /// The second side's liveness says that these bits are not needed, so later passes may change them.
    Forget(Option<Inst>, Place),
    /// The unwinder sets these registers.
    Land(Vec<(Symbol, Place)>),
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
    /// How much of it is read, if not all.
    pub(crate) partial: Option<PartialRead>,
    /// Whether it may be there only to keep a register live, or may not really have changed.
    pub(crate) may_be_idle: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// An uninterpreted function of its inputs.
    Function {
        /// Whether memory that may change is one of them.
        reads_memory: bool,
        /// Whether it faults or traps for some, and so stays behind its guards and behind calls.
        may_trap: bool,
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
    pub(crate) const PURE: Kind = Kind::Function { reads_memory: false, may_trap: false };

    pub(crate) fn is_effect(self) -> bool {
        !matches!(self, Kind::Function { .. })
    }

    /// Whether it is no effect, but cannot pass all effects.
    pub(crate) fn depends_on_time(self) -> bool {
        !self.is_effect() && self != Kind::PURE
    }
}

/// What an operation is of its instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Portion {
    Whole,
    /// The load that is folded into it, as a value of its own.
    Load,
    /// All but that load.
    Rest,
    /// Something on the side, such as an extension or the advance of a base register.
    Aside,
}

pub(crate) type Summands = SmallVec<[(usize, i64); 2]>;

/// The address of an access: some of its arguments, and a number of bytes from there.
#[derive(Clone, Debug)]
pub(crate) struct Extent {
    pub(crate) args: SmallVec<[Arg; 2]>,
    pub(crate) start: i64,
    /// It touches no more bytes than these.
    pub(crate) size: Option<u64>,
    /// Whether it touches all of them.
    pub(crate) is_exact: bool,
}

impl Extent {
    pub(crate) fn bytes(&self) -> Option<Range<i64>> {
        Some(self.start..self.start.checked_add_unsigned(self.size?)?)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Operation {
    pub(crate) site: Site,
    pub(crate) portion: Portion,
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
    /// Whether it reads or writes memory that is no cell.
    pub(crate) accesses_memory: bool,
    pub(crate) extent: Option<Extent>,
    /// For a branch, the shape that has the opposite condition.
    pub(crate) inverted: Option<ShapeId>,
    /// `None` unless it depends on the mask of active lanes.
    pub(crate) lanes: Option<Lanes>,
    /// For a branch on the mask of active lanes, whether it is taken when none is.
    pub(crate) taken_when_idle: Option<bool>,
}

impl Operation {
    /// Whether what a lane gets in `output` is the same whichever other lanes are active.
    pub(crate) fn ignores_mask(&self, output: Output) -> bool {
        matches!(self.lanes, Some(Lanes::Apart | Lanes::Compares))
            && self.outputs.iter().any(|(own, place)| *own == output && place.per_lane)
    }

    /// Whether it is a branch on the order of two registers.
    pub(crate) fn compares_two(&self) -> bool {
        self.inverted.is_some() && self.inputs.len() == 2 && self.outputs.is_empty()
    }

    /// Whether its scalar result is clear for inactive lanes.
    pub(crate) fn is_compare(&self) -> bool {
        self.lanes == Some(Lanes::Compares)
    }
}

/// Which way out of a block a case of a [`Exit::Switch`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Case {
    GoOn,
    Nth(usize),
    Entry { table: JumpTable, index: usize },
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
    pub(crate) fn successors(&self) -> Vec<ChunkId> {
        let mut all = match *self {
            Exit::Goto(next) => vec![next],
            Exit::Test { taken, other, .. } => return vec![taken, other],
            Exit::Switch { ref cases, .. } => cases.iter().map(|&(_, to)| to).collect(),
            Exit::Return(_) | Exit::Stop => Vec::new(),
        };
        all.sort_unstable();
        all.dedup();
        all
    }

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
#[derive(Debug)]
pub(crate) struct Program {
    pub(crate) chunks: PrimaryMap<ChunkId, Chunk>,
    /// The cells that a step writes.
    pub(crate) written: FxHashSet<Cell>,
    /// Once the frame is laid out, callee-saved registers are the code's to preserve. Where neither side
    /// shows it, what the first may preserve the second must.
    pub(crate) frame: FrameState,
    /// Whether it has a [`Step::Forget`].
    pub(crate) forgets: bool,
}

/// Both sides.
pub(crate) struct Programs<'a> {
    pub(crate) subjects: [Subject<'a>; 2],
    pub(crate) identities: &'a Identities<'a>,
    /// That of the first side. Both have the same processor.
    pub(crate) machine: Machine<'a>,
    pub(crate) code: &'a [Code<'a>; 2],
    pub(crate) sides: [Program; 2],
    pub(crate) ops: PrimaryMap<OpId, Operation>,
    pub(crate) shapes: IndexSet<Shape, FxBuildHasher>,
    /// For each call mask, the bits that it does not preserve.
    pub(crate) clobbers: Vec<Vec<Place>>,
    /// The reserved registers that either side writes. Calls and returns may look at them.
    pub(crate) reserved: Vec<(PhysReg, Place)>,
    /// The callee-saved registers that either side writes.
    pub(crate) preserved: Vec<(PhysReg, Place)>,
    /// The mask of active lanes, on a target that has one.
    pub(crate) active: Option<Place>,
    /// Why a value that is not shown to be the same may be the same after all.
    pub(crate) imprecision: Option<Doubt>,
    pub(crate) aligner: RefCell<Aligner>,
    /// Whether two branches have been paired by opposite conditions.
    pub(crate) has_inverted_branch: std::cell::Cell<bool>,
}

impl Programs<'_> {
    /// The instruction that `op` comes from.
    pub(crate) fn instruction(&self, op: OpId) -> Option<&Known<'_>> {
        let Site { side, inst } = self.ops[op].site;
        self.code[side].get(inst)
    }

    /// The memory operands that describe `op`.
    pub(crate) fn memory(&self, op: OpId) -> &[mirlathe_ir::MemOperand] {
        let known = self.instruction(op).filter(|_| self.ops[op].accesses_memory);
        known.map_or(&[], |known| &known.data.memory)
    }

    /// Whether `op` is a call, a store or a volatile access, which no pass may simply drop.
    pub(crate) fn is_essential(&self, op: OpId) -> bool {
        let operation = &self.ops[op];
        let access = self.instruction(op).and_then(|it| it.footprint.access.as_ref());
        matches!(operation.kind, Kind::Store | Kind::Call)
            || operation.extent.is_some() && access.is_some_and(|it| it.stores)
            || self.memory(op).iter().any(mirlathe_ir::MemOperand::is_ordered)
    }

    /// The alignments of two operations, those without flaws first.
    pub(crate) fn align(&self, ops: [OpId; 2]) -> Rc<[Alignment]> {
        let ids = ops.map(|op| self.ops[op].shape);
        self.aligner.borrow_mut().align(&self.machine, ids, ids.map(|id| &self.shapes[id]))
    }

    pub(crate) fn steps(&self, side: Side, chunks: &[ChunkId]) -> impl Iterator<Item = &Step> {
        chunks.iter().flat_map(move |&chunk| &self.sides[side].chunks[chunk].steps)
    }

    pub(crate) fn shape(&self, op: OpId) -> &Shape {
        &self.shapes[self.ops[op].shape]
    }
}
