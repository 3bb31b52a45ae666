//! A value is a term together with its *flaws*: the bits that are poison or undefined, and when.
//!
//! All undefined bits are slices of one symbol, which both sides share. So the two sides have the same
//! terms, and only the flaws tell where the first has no value and the second may have any.

use indexmap::IndexSet;
use mirlathe_semantics::values::{Op, mask};
use mirlathe_solver::{Graph, Solver, Term};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum FlawKind {
    /// So is all that is computed from the bits.
    Poison,
    /// The bits may be anything.
    Undefined,
    /// They depend on undefined bits, but need not be free to be anything.
    Tainted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Flaw {
    pub(super) when: Term,
    pub(super) kind: FlawKind,
    pub(super) mask: u128,
}

/// A value that has poison in more ways has it in all those bits at once, as it would in the IR.
const MOST_POISONS: usize = 4;

pub(super) type FlawList = SmallVec<[Flaw; 1]>;

/// A list of flaws in [`Values`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Flaws(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Value {
    pub(super) term: Term,
    pub(super) flaws: Flaws,
}

impl From<Term> for Value {
    fn from(term: Term) -> Value {
        Value { term, flaws: Flaws::default() }
    }
}

impl Value {
    pub(super) fn is_flawless(self) -> bool {
        self.flaws == Flaws::default()
    }
}

pub(super) struct Values {
    pub(super) solver: Solver,
    lists: IndexSet<FlawList, FxBuildHasher>,
    garbage: Term,
}

impl Flaw {
    /// Its effect on the bits `mask` of a result, which depend on it in some way.
    pub(super) fn spread(self, mask: u128) -> Flaw {
        let kind = if self.kind == FlawKind::Poison { self.kind } else { FlawKind::Tainted };
        Flaw { kind, mask, ..self }
    }
}

impl Values {
    pub(super) fn new(mut solver: Solver) -> Values {
        let garbage = solver.graph.symbol(128);
        Values { solver, lists: [FlawList::new()].into_iter().collect(), garbage }
    }

    pub(super) fn graph(&mut self) -> &mut Graph {
        &mut self.solver.graph
    }

    pub(super) fn bits(&self, value: Value) -> u32 {
        self.solver.graph.bits(value.term)
    }

    pub(super) fn flaws(&self, value: Value) -> FlawList {
        self.lists[value.flaws.0 as usize].clone()
    }

    pub(super) fn with_flaws(&mut self, term: Term, mut list: FlawList) -> Value {
        let all = mask(self.solver.graph.bits(term));
        list.retain(|it| {
            it.mask &= all;
            it.mask != 0 && it.when != Term::FALSE
        });
        list.sort_unstable();
        list.dedup_by(|next, kept| {
            let is_alike = (next.when, next.kind) == (kept.when, kept.kind);
            kept.mask |= if is_alike { next.mask } else { 0 };
            is_alike
        });
        let is_poison = |it: &&mut Flaw| it.kind == FlawKind::Poison && it.when != Term::TRUE;
        if list.iter_mut().filter(is_poison).count() > MOST_POISONS {
            let all = list.iter_mut().filter(is_poison).fold(0, |all, it| all | it.mask);
            list.iter_mut().filter(is_poison).for_each(|it| it.mask = all);
        }
        list.sort_unstable_by_key(|it| (it.kind, it.mask, it.when));
        list.dedup_by(|next, kept| {
            let (is_alike, graph) =
                ((next.kind, next.mask) == (kept.kind, kept.mask), &mut self.solver.graph);
            if is_alike {
                kept.when = if kept.kind == FlawKind::Poison {
                    graph.or_formula(kept.when, next.when)
                } else {
                    graph.or(kept.when, next.when)
                };
            }
            is_alike
        });
        self.graph().spend(list.len());
        Value { term, flaws: Flaws(self.lists.insert_full(list).0 as u32) }
    }

    pub(super) fn lacking(&mut self, kind: FlawKind, bits: u32) -> Value {
        let term = self.solver.graph.extract(self.garbage, 0, bits);
        self.with_flaws(term, [Flaw { when: Term::TRUE, kind, mask: mask(bits) }].into())
    }

    pub(super) fn undefined(&mut self, bits: u32) -> Value {
        self.lacking(FlawKind::Undefined, bits)
    }

    /// The bits that are never anything in particular.
    pub(super) fn free_bits(&self, value: Value) -> u128 {
        let flaws = self.lists[value.flaws.0 as usize].iter();
        flaws
            .filter(|it| it.when == Term::TRUE && it.kind != FlawKind::Tainted)
            .fold(0, |all, it| all | it.mask)
    }

    pub(super) fn extract(&mut self, value: Value, low: u32, bits: u32) -> Value {
        if bits == self.bits(value) { value } else { self.make(Op::Extract(low), bits, &[value]) }
    }

    /// `parts` side by side, the lowest first.
    pub(super) fn row(&mut self, parts: &[Value]) -> Value {
        let (mut list, mut low) = (FlawList::new(), 0);
        for &part in parts {
            list.extend(self.flaws(part).iter().map(|&it| Flaw { mask: it.mask << low, ..it }));
            low += self.bits(part);
        }
        let terms = SmallVec::<[Term; 4]>::from_iter(parts.iter().map(|it| it.term));
        let term = self.graph().row(&terms);
        if list.is_empty() { term.into() } else { self.with_flaws(term, list) }
    }

    /// `whole` with `part` in place of its bits from `low` up.
    pub(super) fn insert(&mut self, whole: Value, low: u32, part: Value) -> Value {
        let (end, bits) = (low + self.bits(part), self.bits(whole));
        let below = (low > 0).then(|| self.extract(whole, 0, low));
        let above = (end < bits).then(|| self.extract(whole, end, bits - end));
        self.row(&SmallVec::<[Value; 3]>::from_iter(
            [below, Some(part), above].into_iter().flatten(),
        ))
    }

    pub(super) fn make(&mut self, op: Op, bits: u32, args: &[Value]) -> Value {
        let mut terms = SmallVec::<[Term; 3]>::from_iter(args.iter().map(|it| it.term));
        if args.iter().all(|it| it.is_flawless()) {
            return self.graph().make(op, bits, &terms).into();
        }
        // An arm that has no value may as well have that of the other.
        if let Some(nth) =
            (1..3).find(|&nth| op == Op::Select && self.free_bits(args[nth]) == mask(bits))
        {
            terms[nth] = terms[3 - nth];
        }
        let (term, mut list) = (self.graph().make(op, bits, &terms), FlawList::new());
        for nth in 0..args.len() {
            for flaw in self.flaws(args[nth]) {
                list.extend(self.passed_on(op, args, nth, flaw));
            }
        }
        self.with_flaws(term, list)
    }

    /// What `flaw` of argument `nth` makes of the result.
    fn passed_on(&mut self, op: Op, args: &[Value], nth: usize, flaw: Flaw) -> [Flaw; 2] {
        let (bits, own) = (self.bits(args[nth]), flaw.mask);
        let amount = args
            .get(1)
            .filter(|it| nth == 0 && it.is_flawless())
            .and_then(|it| self.solver.graph.number(it.term));
        let amount = amount.map(|it| it.min(bits.into()) as u32);
        let signs = |from: u32| if own >> (bits - 1) != 0 { !mask(from) } else { 0 };
        let upwards = own | own.wrapping_neg();
        // The bits that have it as it is, and those that depend on it.
        let (kept, spread) = match (op, amount) {
            (Op::Not | Op::Xor | Op::ZExt, _) => (own, 0),
            (Op::Extract(low), _) => (own >> low, 0),
            (Op::SExt, _) => (own, signs(bits)),
            (Op::Concat, _) => (if nth == 0 { own << self.bits(args[1]) } else { own }, 0),
            (Op::Shl, Some(amount)) => (own.unbounded_shl(amount), 0),
            (Op::LShr, Some(amount)) => (own.unbounded_shr(amount), 0),
            (Op::AShr, Some(amount)) => (own.unbounded_shr(amount), signs(bits - amount)),
            (Op::Add | Op::Sub, _) => (own, upwards & !own),
            (Op::Mul | Op::Shl, _) if op == Op::Mul || nth == 0 => (0, upwards),
            (Op::And | Op::Or, _) => {
                let other = args[1 - nth];
                let flawed = self.flaws(other).iter().fold(0, |all, it| all | it.mask);
                let [zeros, ones] = self.graph().known_bits(other.term).map(|it| it & !flawed);
                let (absorbing, neutral) =
                    if op == Op::And { (zeros, ones) } else { (ones, zeros) };
                let kept = own & (neutral | self.free_bits(other));
                (kept, own & !kept & !absorbing)
            }
            (Op::Select, _) if nth > 0 && !self.flaws(args[3 - nth]).contains(&flaw) => {
                let (graph, test) = (self.graph(), args[0].term);
                let arms =
                    if nth == 1 { [flaw.when, Term::FALSE] } else { [Term::FALSE, flaw.when] };
                let when = if flaw.kind == FlawKind::Poison {
                    graph.select_formula(test, arms[0], arms[1])
                } else {
                    graph.select(test, arms[0], arms[1])
                };
                return [Flaw { when, ..flaw }; 2];
            }
            (Op::Select, _) if nth > 0 => (own, 0),
            (Op::Freeze, _) => return [Flaw { kind: FlawKind::Tainted, ..flaw }; 2],
            _ => (0, u128::MAX),
        };
        [Flaw { mask: kept, ..flaw }, flaw.spread(spread)]
    }

    /// Orders alternatives, of which at most one path is taken, and gives each the test that picks it
    /// from those behind it. The result depends only on which paths have which alternative.
    pub(super) fn tests<T: Copy + Ord>(&mut self, mut all: Vec<(Term, T)>) -> Vec<(Term, T)> {
        let graph = self.graph();
        all.sort_unstable_by_key(|it| it.1);
        all.dedup_by(|next, kept| {
            kept.0 = if next.1 == kept.1 { graph.or(kept.0, next.0) } else { kept.0 };
            next.1 == kept.1
        });
        let mut rest = Term::FALSE;
        for (path, _) in all.iter_mut().rev() {
            rest = graph.or(rest, *path);
            *path = graph.restrict(*path, rest);
        }
        all
    }

    /// The value of whichever path is taken.
    pub(super) fn merge(&mut self, all: Vec<(Term, Value)>) -> Option<Value> {
        let mut all = self.tests(all).into_iter().rev();
        let last = all.next()?.1;
        Some(all.fold(last, |rest, (test, value)| {
            self.make(Op::Select, self.bits(value), &[test.into(), value, rest])
        }))
    }
}
