//! The code of a wave, followed in one lane that stands for each.
//!
//! A word of a vector register is that lane's, and a scalar one is the wave's. What looks across lanes is
//! an unknown function of its arguments in all of them. As for LLVM, the lanes are threads that do not race.

use mirlathe_ir::Property;
use mirlathe_semantics::Effects;
use mirlathe_semantics::values::{
    self, Exit, Field, Input, Listing, Op, Role, Statement, Storage, Transfer, Word, mask,
};
use mirlathe_solver::{Context, Effort, Kind, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Pair;
use super::addresses::Name;
use super::plan::written;
use super::state::State;
use super::value::{Flaw, FlawKind, Value};
use super::walk::{Walk, Walked};
use crate::code::Code;
use crate::verdict::{Doubt, Side, Site};

/// How many of the first side's ballots and lane reads are tried for one of the second's.
const MOST_CANDIDATES: usize = 8;
/// How deep a mask is followed through its operations.
const MOST_DEPTH: u32 = 200;

/// An operation across lanes, with its arguments.
type Crossing = (Op, [Value; 2]);

#[derive(Default)]
pub(super) struct Wave {
    /// The mask of the active lanes. It is empty for a processor without waves.
    mask: Vec<Field>,
    crossings: FxHashMap<Crossing, Term>,
    /// Those of the first side, by their paths.
    on_path: FxHashMap<Term, Vec<Crossing>>,
    /// The lane's own bit of a term whose lowest bit belongs to the lane with this number.
    bits: FxHashMap<(Term, i32), Value>,
    /// The physical vector registers that the first side writes, each with the bit that tells where. `None` if
    /// the function never returns, and so no caller has values in the lanes that are inactive at the entry.
    written: Option<FxHashSet<(Word, Term)>>,
}

impl Wave {
    pub(super) fn new(listing: &Listing) -> Wave {
        let Some(mask) = listing.active_mask() else { return Wave::default() };
        let mut exits = listing.statements().flat_map(|it| &it.transfer.exits);
        let returns = exits.any(|it| matches!(it.1, Exit::Return(_) | Exit::TailCall(_)));
        Wave { mask, written: returns.then(FxHashSet::default), ..Wave::default() }
    }

    pub(super) fn is_one(&self) -> bool {
        !self.mask.is_empty()
    }

    fn lanes(&self) -> u32 {
        self.mask.iter().map(|it| it.bits).sum()
    }
}

/// Time is not modelled, nor the size of code, nor what a callee leaves in inactive lanes.
pub(super) fn check_limits(pair: Pair, code: &[Code; 2]) -> Result<(), Doubt> {
    let (machine, before) =
        (pair.listings[0].lifter.machine, pair.listings[Side::Before].function());
    for side in Side::BOTH.into_iter().filter(|_| machine.waves().is_some()) {
        code[side].require_apart(&machine, before, side)?;
        let mut unseen = Effects::COUNTS_DISTANCE | Effects::READS_OWN_ADDRESS;
        unseen.set(Effects::CALL, pair.listings[side].function().has(Property::NoVRegs));
        if let Some((inst, _)) = code[side].iter().find(|it| it.1.footprint.has(unseen)) {
            return Err(Doubt::new(
                "this is not followed by its values once registers are allocated",
            )
            .at([Site { side, inst }]));
        }
    }
    Ok(())
}

/// The mask of which `term` takes the lane's own bit, if it does.
pub(super) fn mask_of_own_bit(transfer: &Transfer, term: values::Term) -> Option<values::Term> {
    let node =
        Some(transfer.terms.node(term)).filter(|it| (it.op, it.bits) == (Op::Extract(0), 1))?;
    let shift = Some(transfer.terms.node(node.args()[0])).filter(|it| it.op == Op::LShr)?;
    (transfer.terms.node(shift.args()[1]).op == Op::Input(Input::Lane)).then(|| shift.args()[0])
}

impl Walk<'_> {
    /// The number of the lane.
    pub(super) fn lane(&mut self, bits: u32) -> Term {
        let lane = self.symbol(Name::Lane, self.wave.lanes().max(2).ilog2());
        self.values.graph().zero_extend(lane, bits)
    }

    pub(super) fn is_active(&mut self, state: &State) -> Term {
        let parts =
            Vec::from_iter(self.wave.mask.iter().map(|&it| state.field(&mut self.values, it)));
        let mask = self.values.row(&parts);
        self.own_bit(mask).term
    }

    /// The lane's own bit of `mask`.
    pub(super) fn own_bit(&mut self, mask: Value) -> Value {
        let bit = self.bit_of(mask.term, 0, MOST_DEPTH);
        let mut flaws = self.values.flaws(bit);
        flaws.extend(self.values.flaws(mask).into_iter().map(|it| it.spread(1)));
        self.values.with_flaws(bit.term, flaws)
    }

    /// The same for a term whose lowest bit belongs to lane `first`, if the lane is one of those that it has.
    fn bit_of(&mut self, term: Term, first: i32, depth: u32) -> Value {
        if let Some(&known) = self.wave.bits.get(&(term, first)) {
            return known;
        }
        let graph = self.values.graph();
        let (kind, args, bits) = (graph.kind(term), graph.args(term).to_vec(), graph.bits(term));
        let of = |walk: &mut Self, term, first| walk.bit_of(term, first, depth - 1);
        let bit = match kind {
            Kind::Plain(Op::Const(0)) => Term::FALSE.into(),
            Kind::Plain(Op::Const(number)) if number == mask(bits) => Term::TRUE.into(),
            Kind::Repeat => args[0].into(),
            Kind::Plain(op @ (Op::Not | Op::And | Op::Or | Op::Xor)) if depth > 0 && bits > 1 => {
                let own = Vec::from_iter(args.iter().map(|&it| of(self, it, first)));
                self.values.make(op, 1, &own)
            }
            Kind::Plain(Op::Select) if depth > 0 && bits > 1 => {
                let arms = [args[0].into(), of(self, args[1], first), of(self, args[2], first)];
                self.values.make(Op::Select, 1, &arms)
            }
            Kind::Plain(Op::Extract(low)) if depth > 0 => of(self, args[0], first - low as i32),
            Kind::Row
                if depth > 0
                    && (first, bits, args.len(), graph.bits(args[0])) == (0, 64, 2, 32) =>
            {
                let lane = self.lane(32);
                let is_high = self.values.graph().extract(lane, 5, 1);
                let arms = [is_high.into(), of(self, args[1], 32), of(self, args[0], 0)];
                self.values.make(Op::Select, 1, &arms)
            }
            _ => {
                let place = graph.constant(32, first as u128);
                graph.apply(u32::MAX, 1, &[term, place]).into()
            }
        };
        *self.wave.bits.entry((term, first)).or_insert(bit)
    }

    /// What is left of `value` on the paths and in the lanes of `care`.
    pub(super) fn where_active(&mut self, care: Term, value: Value) -> Value {
        let (term, mut flaws) =
            (self.values.solver.on_path(care, value.term), self.values.flaws(value));
        flaws.iter_mut().for_each(|it| it.when = self.values.graph().restrict(it.when, care));
        self.values.with_flaws(term, flaws)
    }

    /// `value` without its bits `lost` in the lanes in which `when` is set.
    pub(super) fn given_up(&mut self, value: Value, lost: u128, when: Term) -> Value {
        let mut flaws = self.values.flaws(value);
        flaws.push(Flaw { when, kind: FlawKind::Undefined, mask: lost });
        self.values.with_flaws(value.term, flaws)
    }

    /// What a caller or a callee gets of `field`. Of a vector register, that is the active lanes.
    pub(super) fn handed_over(&mut self, state: &State, field: Field) -> Value {
        let value = state.field(&mut self.values, field);
        if !self.listing().lifter.is_per_lane(field.word.storage) {
            return value;
        }
        let active = self.is_active(state);
        let [care, idle] =
            [self.values.graph().and(state.path, active), self.values.graph().not(active)];
        let value = self.where_active(care, value);
        self.given_up(value, u128::MAX, idle)
    }

    /// The second side may write a vector register in lanes that were inactive at the entry only as the first does,
    /// and neither may be sure to: what is left there is not followed.
    pub(super) fn check_idle_lanes(&mut self, state: &State, statement: &Statement) -> Walked {
        let lifter = &self.listing().lifter;
        let is_shared =
            |it: &Word| matches!(it.storage, Storage::Cell(_)) && lifter.is_per_lane(it.storage);
        if self.wave.written.is_none() || !written(statement).any(|it| is_shared(&it)) {
            return Ok(());
        }
        let obeys_mask = match &statement.role {
            Role::Boundary(_) => !statement.transfer.writes.iter().any(|it| is_shared(&it.0)),
            Role::Opaque(it) => it.values.as_ref().is_some_and(|it| it.active.is_some()),
            _ => statement.transfer.active.is_some(),
        };
        let active = if obeys_mask { self.is_active(state) } else { Term::TRUE };
        let parts = Vec::from_iter(self.wave.mask.clone().into_iter().map(|it| self.at_entry(it)));
        let entry = self.values.row(&parts);
        let was_active = self.own_bit(entry).term;
        if self.values.graph().or(was_active, active) == Term::TRUE {
            return self.doubt("this writes the lanes in which the caller keeps its values");
        }
        let (is_first, is_within) =
            (self.is_first(), self.values.graph().implies(active, was_active));
        let (mut own, known) = (
            written(statement).filter(is_shared).map(|it| (it, active)),
            self.wave.written.get_or_insert_default(),
        );
        if is_first {
            known.extend(own);
        } else if !is_within && !own.all(|it| known.contains(&it)) {
            return self.doubt("this may write lanes in which the caller keeps its values");
        }
        Ok(())
    }

    /// A ballot, or a read of another lane. The second side has the first's if its arguments refine those.
    pub(super) fn across_lanes(&mut self, path: Term, op: Op, bits: u32, args: &[Value]) -> Value {
        let own = (op, [args[0], args[args.len() - 1]]);
        let mut others = match self.side {
            Side::After if !self.wave.crossings.contains_key(&own) => {
                self.wave.on_path.get(&path).cloned().unwrap_or_default()
            }
            _ => Vec::new(),
        };
        self.values.graph().spend(others.len());
        others.retain(|other| {
            let mut pairs = other.1.iter().zip(own.1);
            other.0 == op
                && pairs.all(|(&a, b)| {
                    self.values.bits(a) == self.values.bits(b)
                        && self.values.solver.look_equal(a.term, b.term)
                })
        });
        let facts = if others.is_empty() { 0 } else { self.facts_known(path) };
        let (values, reference) = (&mut self.values, &self.reference);
        let context = Context { path, facts: &reference.facts[..facts] };
        let is_refined = |other: &Crossing| {
            other.1.into_iter().zip(own.1).all(|(before, after)| {
                values.agrees(context, before, after, Effort::Quick)
                    && values.is_as_sound(context, &reference.reliances, before, after)
            })
        };
        let crossing = others.into_iter().take(MOST_CANDIDATES).find(is_refined).unwrap_or(own);
        let term = *self
            .wave
            .crossings
            .entry(crossing)
            .or_insert_with(|| self.values.solver.graph.symbol(bits));
        if op == Op::Ballot {
            self.wave.bits.insert((term, 0), crossing.1[0]);
        }
        if self.is_first() {
            let known = self.wave.on_path.entry(path).or_default();
            known.extend((!known.iter().rev().take(64).any(|it| *it == own)).then_some(own));
        }
        term.into()
    }
}
