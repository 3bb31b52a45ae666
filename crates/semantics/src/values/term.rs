//! The language of terms: bit-vectors of 1 to 128 bits, with SMT-LIB's operations.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasherDefault;

use indexmap::IndexSet;
use mirlathe_ir::{Block, Constant, Inst, IrName, JumpTable, StackObject};
use rustc_hash::FxHasher;

use super::float::FloatOp;
use super::geometry::Word;
use super::lanes::Input;
use super::width::{MAX_BITS, mask};

/// A node of some [`Terms`]. Its arguments have lower numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u32);

impl Term {
    /// Its number, for side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What has an address that the code does not decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Label {
    /// A function or a variable. A thread-local one is that of the running thread.
    Global(IrName),
    /// The entry of the global offset table that holds a global's address.
    GotEntry(IrName),
    /// An object in the frame.
    Stack(StackObject),
    /// An entry of the constant pool.
    Constant(Constant),
    /// A jump table.
    JumpTable(JumpTable),
    /// A block.
    Block(Block),
    /// `blockaddress(@function, %ir-block.name)`
    IrBlock(IrName, IrName),
    /// Where this call returns to.
    After(Inst),
    /// The running thread's control block.
    ThreadPointer,
}

/// An operation. Arguments are as wide as the result unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A number.
    Const(u128),
    /// A word of a register, as it was before the instruction.
    Word(Word),
    /// An address.
    Address(Label),
    /// Any bits. The number tells one choice from another.
    Undefined(u32),
    /// LLVM's poison.
    Poison,
    /// The bytes at an address before the instruction, the lowest first, if the second argument, a
    /// bit, is set. Else zero, and nothing is accessed.
    Load,
    /// The argument, with any fixed bits where it is undefined or poison.
    Freeze,
    /// `bvnot`
    Not,
    /// `bvadd`
    Add,
    /// `bvsub`
    Sub,
    /// `bvmul`
    Mul,
    /// `bvudiv`: all ones for a divisor of zero.
    UDiv,
    /// `bvsdiv`
    SDiv,
    /// `bvurem`: the dividend for a divisor of zero.
    URem,
    /// `bvsrem`
    SRem,
    /// `bvand`
    And,
    /// `bvor`
    Or,
    /// `bvxor`
    Xor,
    /// `bvshl`: zero once the amount reaches the width.
    Shl,
    /// `bvlshr`
    LShr,
    /// `bvashr`
    AShr,
    /// One bit: whether the arguments are equal.
    Eq,
    /// One bit: `bvult`
    Ult,
    /// One bit: `bvslt`
    Slt,
    /// The second argument if the first, a bit, is set, and else the third.
    Select,
    /// The argument's bits from this one up.
    Extract(u32),
    /// Zero extension.
    ZExt,
    /// Sign extension.
    SExt,
    /// The first argument above the second.
    Concat,
    /// How many bits are set.
    CountOnes,
    /// How many zeros lead.
    LeadingZeros,
    /// How many zeros trail.
    TrailingZeros,
    /// The groups of so many bits, in reverse order.
    Reverse(u32),
    /// A named function, which a prover need only match.
    Float(FloatOp),
    /// What a wave is started with.
    Input(Input),
    /// The argument, a bit, of each lane of the wave.
    Ballot,
    /// The first argument as it is in the lane that the second names, modulo their number.
    InLane,
}

impl Op {
    /// How many arguments it takes.
    pub fn arity(self) -> usize {
        use Op::*;
        match self {
            Const(_) | Word(_) | Address(_) | Undefined(_) | Poison | Input(_) => 0,
            Freeze | Not | Extract(_) | ZExt | SExt | Reverse(_) => 1,
            CountOnes | LeadingZeros | TrailingZeros | Ballot => 1,
            Select => 3,
            Float(op) => op.arity(),
            _ => 2,
        }
    }
}

/// An operation with its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// The operation.
    pub op: Op,
    /// The width of the result.
    pub bits: u32,
    pub(super) args: [Term; 3],
}

impl Node {
    /// Its arguments.
    pub fn args(&self) -> &[Term] {
        &self.args[..self.op.arity()]
    }
}

/// Terms, each made once. They are made only by [`Terms::make`], which simplifies.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    nodes: RefCell<IndexSet<Node, BuildHasherDefault<FxHasher>>>,
    is_ill_formed: Cell<bool>,
}

impl Terms {
    /// The node of `term`.
    pub fn node(&self, term: Term) -> Node {
        self.nodes.borrow()[term.index()]
    }

    /// The width of `term`.
    pub fn bits(&self, term: Term) -> u32 {
        self.node(term).bits
    }

    /// All terms, each after its arguments.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = Term> + ExactSizeIterator + use<> {
        (0..self.nodes.borrow().len() as u32).map(Term)
    }

    /// The number that `term` is, if it is one.
    pub fn as_constant(&self, term: Term) -> Option<u128> {
        if let Op::Const(value) = self.node(term).op { Some(value) } else { None }
    }

    /// Whether a term was asked for that cannot be, so that none of them means anything.
    pub fn is_ill_formed(&self) -> bool {
        self.is_ill_formed.get()
    }

    /// Notes that the terms are ill-formed, and gives one to go on with.
    pub(super) fn reject(&self, bits: u32) -> Term {
        self.is_ill_formed.set(true);
        self.constant(bits.clamp(1, MAX_BITS), 0)
    }

    /// Says that none of the ill-formed terms will be used.
    pub(super) fn forgive(&self) {
        self.is_ill_formed.set(false);
    }

    /// The low `bits` of `value`.
    pub fn constant(&self, bits: u32, value: u128) -> Term {
        self.make(Op::Const(value & mask(bits)), bits, &[])
    }

    /// Bits of which nothing is known, not even that they equal others of their kind.
    pub fn undefined(&self, bits: u32) -> Term {
        let serial = self.all().len() as u32;
        self.make(Op::Undefined(serial), bits, &[])
    }

    /// A term for `op` on `args`. It may be more defined than that, as `x & 0` is 0 for any `x`.
    pub fn make(&self, op: Op, bits: u32, args: &[Term]) -> Term {
        if args.len() != op.arity() || !self.is_well_formed(op, bits, args) {
            return self.reject(bits);
        }
        let mut node = Node { op, bits, args: Default::default() };
        node.args[..args.len()].copy_from_slice(args);
        self.simplify(&mut node)
            .unwrap_or_else(|| Term(self.nodes.borrow_mut().insert_full(node).0 as u32))
    }

    fn is_well_formed(&self, op: Op, bits: u32, args: &[Term]) -> bool {
        let width = |index: usize| self.bits(args[index]);
        (1..=MAX_BITS).contains(&bits)
            && match op {
                Op::Load => bits.is_multiple_of(8) && width(0) <= 64 && width(1) == 1,
                Op::Eq | Op::Ult | Op::Slt => bits == 1 && width(0) == width(1),
                Op::Select => width(0) == 1 && width(1) == bits && width(2) == bits,
                Op::Extract(low) => low.saturating_add(bits) <= width(0),
                Op::Ballot => width(0) == 1,
                Op::InLane => width(0) == bits,
                Op::ZExt | Op::SExt => width(0) <= bits,
                Op::Concat => width(0) + width(1) == bits,
                Op::Reverse(group) => width(0) == bits && bits.is_multiple_of(group),
                Op::Float(op) => (0..args.len()).all(|index| op.takes(width(index), bits)),
                _ => (0..args.len()).all(|index| width(index) == bits),
            }
    }
}
