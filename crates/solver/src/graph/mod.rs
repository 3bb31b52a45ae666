//! Terms in normal form, each made once.

mod bits;
mod compare;
mod diagrams;
mod formulas;
mod slices;
mod sums;

use mirlathe_semantics::values::{Bits, FloatKind, FloatOp, Nans, Op, evaluate, mask};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A node of a [`Graph`]. Its arguments have lower numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(pub(crate) u32);

impl Term {
    /// The clear bit.
    pub const FALSE: Term = Term(0);
    /// The set bit.
    pub const TRUE: Term = Term(1);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a node computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// An operation of the instructions' language. A product may have many factors.
    Plain(Op),
    /// Any value.
    Symbol {
        /// What tells it from others.
        serial: u32,
        /// How many of its low bits are zero.
        zeros: u32,
    },
    /// A constant, and then a constant factor in front of each further term.
    Sum,
    /// Its arguments side by side, the lowest first.
    Row,
    /// One bit, in every place.
    Repeat,
    /// A node of a decision diagram: the second bit if the first, an *atom*, is set, and else the third.
    Decide,
    /// The bits of a memory, the first argument, from so many bits past the second on.
    Load(i64),
    /// A function of which nothing is known but this number.
    Apply(u32),
}

pub(crate) type Args = SmallVec<[Term; 3]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub(crate) kind: Kind,
    pub(crate) bits: u32,
    pub(crate) args: Args,
}

/// All terms of one proof.
pub struct Graph {
    nodes: Vec<Node>,
    numbers: FxHashMap<Node, Term>,
    /// Each node as one of a diagram, where most of the time goes: its top atom and its two halves.
    decisions: Vec<[Term; 3]>,
    decision_numbers: FxHashMap<[Term; 3], Term>,
    decided: FxHashMap<[Term; 3], Term>,
    restricted: FxHashMap<[Term; 2], Term>,
    meetings: FxHashMap<[Term; 2], bool>,
    entailed: FxHashMap<[Term; 2], bool>,
    extracted: FxHashMap<(Term, u32, u32), Term>,
    /// How deep the constructors are nested.
    depth: u32,
    work_left: usize,
}

impl Graph {
    /// A graph that gives up after `budget` steps.
    pub fn new(budget: usize) -> Graph {
        let (
            nodes,
            numbers,
            decisions,
            decision_numbers,
            decided,
            restricted,
            meetings,
            entailed,
            extracted,
        ) = Default::default();
        let mut graph = Graph {
            nodes,
            numbers,
            decisions,
            decision_numbers,
            decided,
            restricted,
            meetings,
            entailed,
            extracted,
            depth: 0,
            work_left: budget,
        };
        graph.constant(1, 0);
        graph.constant(1, 1);
        graph
    }

    /// Counts `steps` towards the budget.
    pub fn spend(&mut self, steps: usize) {
        self.work_left = self.work_left.saturating_sub(steps);
    }

    /// Whether the budget has run out. The terms that were made since mean nothing.
    pub fn is_spent(&self) -> bool {
        self.work_left == 0
    }

    /// A bound on the terms so far: all later ones are no less.
    pub fn horizon(&self) -> Term {
        Term(self.nodes.len() as u32)
    }

    pub(crate) fn node(&self, term: Term) -> &Node {
        &self.nodes[term.index()]
    }

    /// What `term` computes.
    pub fn kind(&self, term: Term) -> Kind {
        self.node(term).kind
    }

    /// What it computes that from.
    pub fn args(&self, term: Term) -> &[Term] {
        &self.node(term).args
    }

    /// Its width.
    pub fn bits(&self, term: Term) -> u32 {
        self.node(term).bits
    }

    /// The number that `term` is, if it is one.
    pub fn number(&self, term: Term) -> Option<u128> {
        if let Kind::Plain(Op::Const(value)) = self.kind(term) { Some(value) } else { None }
    }

    /// The node as it is, with no rule applied.
    pub(crate) fn intern(&mut self, kind: Kind, bits: u32, args: &[Term]) -> Term {
        let (node, next) = (Node { kind, bits, args: args.into() }, self.horizon());
        if let Some(&known) = self.numbers.get(&node) {
            return known;
        }
        self.numbers.insert(node.clone(), next);
        self.push(node, [next, Term::TRUE, Term::FALSE])
    }

    fn push(&mut self, node: Node, decision: [Term; 3]) -> Term {
        self.spend(1);
        self.nodes.push(node);
        self.decisions.push(decision);
        Term(self.nodes.len() as u32 - 1)
    }

    /// The low `bits` of `value`.
    pub fn constant(&mut self, bits: u32, value: u128) -> Term {
        self.intern(Kind::Plain(Op::Const(value & mask(bits))), bits, &[])
    }

    /// A new unknown.
    pub fn symbol(&mut self, bits: u32) -> Term {
        self.aligned_symbol(bits, 1)
    }

    /// A new unknown that is a multiple of `alignment`.
    pub fn aligned_symbol(&mut self, bits: u32, alignment: u64) -> Term {
        let zeros = alignment.max(1).trailing_zeros().min(bits - 1);
        self.intern(Kind::Symbol { serial: self.horizon().0, zeros }, bits, &[])
    }

    /// The unknown function with this number, of `args`.
    pub fn apply(&mut self, function: u32, bits: u32, args: &[Term]) -> Term {
        self.intern(Kind::Apply(function), bits, args)
    }

    /// What `memory` holds from `offset` bytes past `base` on.
    pub fn load(&mut self, memory: Term, base: Term, offset: i32, bits: u32) -> Term {
        self.intern(Kind::Load(8 * i64::from(offset)), bits, &[memory, base])
    }

    /// `op` on `args`, which fit it as in a transfer. It must compute from its arguments alone.
    pub fn make(&mut self, op: Op, bits: u32, args: &[Term]) -> Term {
        let [a, b, c] = std::array::from_fn(|nth| args.get(nth).copied().unwrap_or(Term::FALSE));
        if let [Some(x), Some(y), Some(z)] = [a, b, c].map(|it| self.number(it)) {
            let widths = [a, b, c].map(|it| self.bits(it));
            let value = evaluate(op, bits, [x, y, z].map(Bits::defined), widths).value;
            return self.constant(bits, value);
        }
        match op {
            Op::Freeze => a,
            Op::Not => self.not(a),
            Op::Add => self.add(a, b),
            Op::Sub => self.linear(bits, 0, &[(1, a), (u128::MAX, b)]),
            Op::Mul => self.product(a, b),
            Op::And | Op::Or | Op::Xor => self.bitwise(op, a, b),
            Op::Shl | Op::LShr | Op::AShr => self.shift(op, a, b),
            Op::UDiv | Op::URem | Op::SDiv | Op::SRem => self.division(op, a, b),
            Op::Eq => self.equal(a, b),
            Op::Ult | Op::Slt => self.less(op, a, b),
            Op::Select => self.select(a, b, c),
            Op::Extract(low) => self.extract(a, low, bits),
            Op::ZExt => self.zero_extend(a, bits),
            Op::SExt => self.sign_extend(a, bits),
            Op::Concat => self.row(&[b, a]),
            Op::Reverse(group) => {
                let groups = (0..bits / group).rev().map(|nth| self.extract(a, nth * group, group));
                let groups: Args = groups.collect();
                self.row(&groups)
            }
            Op::Float(op) => self.float(op, bits, args.into()),
            _ => self.intern(Kind::Plain(op), bits, args),
        }
    }

    /// Whether the first two arguments can change places. LLVM leaves open which NaN a result is.
    pub(crate) fn commutes(op: FloatOp) -> bool {
        matches!(op.kind, FloatKind::Add | FloatKind::Mul | FloatKind::MulAdd | FloatKind::Equal)
    }

    fn float(&mut self, op: FloatOp, bits: u32, mut args: Args) -> Term {
        let mut atom = |kind, args: &[Term]| {
            self.intern(
                Kind::Plain(Op::Float(FloatOp { kind, nans: Nans::Canonical, ..op })),
                bits,
                args,
            )
        };
        if Graph::commutes(op) {
            args[..2].sort_unstable();
        }
        let (FloatKind::Less, &[a, b]) = (op.kind, &args[..]) else { return atom(op.kind, &args) };
        // The three relations exclude each other.
        let sorted = [a.min(b), a.max(b)];
        let [is_equal, is_less, own] =
            [atom(FloatKind::Equal, &sorted), atom(op.kind, &sorted), atom(op.kind, &[a, b])];
        let other = if a < b { is_equal } else { self.or(is_equal, is_less) };
        self.and_not(own, other)
    }
}
