//! Micro-operations.

use mirlathe_ir::{Block, Inst};
use mirlathe_semantics::values::{Op, Trap};

use crate::slots::SlotId;
use crate::stop::Stop;

/// What a micro-operation does with its slots `a`, `b` and `c`. It ignores their bits above its
/// width, and clears those of its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// `a` from bit `extra` up.
    Move,
    Not,
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    Eq,
    Ult,
    Slt,
    CountOnes,
    Select,
    /// To `extra` bits.
    SExt,
    /// `b` has `extra` bits.
    Concat,
    /// The operation of rare entry `extra`.
    Compute,
    Load,
    /// `b` to address `a`. `c` is the stack pointer after the instruction.
    Store,
    /// Skips the next one unless bit `a` is set.
    If,
    /// Along edge `extra`, if bit `a` equals bit `b`.
    Branch,
    Jump,
    /// Whatever else rare entry `extra` says.
    Rare,
    /// It only counts steps.
    Nop,
}

impl Kind {
    /// The kind for an operation on at most 64 bits.
    pub(crate) fn of(op: Op) -> Option<Kind> {
        PLAIN.iter().find(|it| it.1 == op).map(|it| it.0)
    }

    pub(crate) fn op(self) -> Option<Op> {
        PLAIN.iter().find(|it| it.0 == self).map(|it| it.1)
    }

    /// Whether all it does is to write its result.
    pub(crate) fn is_pure(self) -> bool {
        (self as u8) <= Kind::Compute as u8
    }
}

const PLAIN: [(Kind, Op); 15] = [
    (Kind::Add, Op::Add),
    (Kind::Sub, Op::Sub),
    (Kind::Eq, Op::Eq),
    (Kind::Ult, Op::Ult),
    (Kind::Slt, Op::Slt),
    (Kind::Select, Op::Select),
    (Kind::Mul, Op::Mul),
    (Kind::Shl, Op::Shl),
    (Kind::LShr, Op::LShr),
    (Kind::AShr, Op::AShr),
    (Kind::CountOnes, Op::CountOnes),
    (Kind::Not, Op::Not),
    (Kind::And, Op::And),
    (Kind::Or, Op::Or),
    (Kind::Xor, Op::Xor),
];

#[derive(Clone, Copy, Debug)]
pub(crate) struct MicroOp {
    pub(crate) kind: Kind,
    /// The width of its arguments.
    pub(crate) bits: u8,
    /// How many instructions begin with it.
    pub(crate) steps: u16,
    pub(crate) extra: u32,
    pub(crate) to: SlotId,
    pub(crate) a: SlotId,
    pub(crate) b: SlotId,
    pub(crate) c: SlotId,
}

impl MicroOp {
    pub(crate) fn new(kind: Kind, bits: u32, args: &[SlotId]) -> MicroOp {
        let [a, b, c] = std::array::from_fn(|nth| args.get(nth).copied().unwrap_or_default());
        MicroOp { kind, bits: bits as u8, steps: 0, extra: 0, to: SlotId::default(), a, b, c }
    }
}

/// The details of a micro-operation that is not worth a kind of its own.
#[derive(Clone, Debug)]
pub(crate) enum Rare {
    Compute {
        op: Op,
        bits: u32,
        widths: [u32; 3],
    },
    /// From address `a`, if bit `b` is set.
    Load,
    /// As [`Kind::Store`], of any width and seen by the trace.
    Store,
    /// `c` bytes from `b` to `a`, perhaps so many at a time.
    Move(Option<u32>),
    /// `b`, `c` times from `a` on.
    Fill,
    Trap(Trap),
    /// Stops if a call has clobbered `a`, which this operand uses.
    Use(usize),
    /// To address `a`, from this block.
    JumpTo(Block),
    /// Address `a`, at this site.
    Call(usize),
    TailCall,
    /// To address `a`, if it is checked.
    Return {
        checks_address: bool,
    },
    /// Tells the observer of this watch.
    Observe(usize),
    Stop(Box<Stop>),
}

/// A way from one block to another, whose code is made when it is first taken.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub(crate) from: Block,
    pub(crate) to: Block,
    pub(crate) start: Option<u32>,
}

/// All code so far.
#[derive(Default)]
pub(crate) struct Code {
    pub(crate) ops: Vec<MicroOp>,
    /// The instruction of each.
    pub(crate) insts: Vec<Option<Inst>>,
    pub(crate) rare: Vec<Rare>,
    pub(crate) edges: Vec<Edge>,
}

impl Code {
    pub(crate) fn rare(&mut self, rare: Rare, bits: u32, args: &[SlotId]) -> MicroOp {
        let kind = if matches!(rare, Rare::Compute { .. }) { Kind::Compute } else { Kind::Rare };
        self.rare.push(rare);
        MicroOp { extra: self.rare.len() as u32 - 1, ..MicroOp::new(kind, bits, args) }
    }

    /// A jump, or a branch if `args` are given.
    pub(crate) fn edge(&mut self, from: Block, to: Block, args: &[SlotId]) -> MicroOp {
        self.edges.push(Edge { from, to, start: None });
        let kind = if args.is_empty() { Kind::Jump } else { Kind::Branch };
        MicroOp { extra: self.edges.len() as u32 - 1, ..MicroOp::new(kind, 1, args) }
    }
}
