//! Loops, by induction over their turns. Relations are assumed together and dropped until the rest hold, as
//! in Flanagan and Leino's Houdini.
//!
//! At the head of a loop, the first side has a symbol for each location that changes in it. A location of
//! the second side is one of those, or an extension of its low bits, or has no value.

use mirlathe_ir::Block;
use mirlathe_semantics::values::{Op, Storage, Word, mask};
use mirlathe_solver::{Context, Effort, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::addresses::Name;
use super::events::{Key, Meeting};
use super::plan::Loop;
use super::state::{Location, State};
use super::value::Value;
use super::walk::{Walk, Walked};
use crate::verdict::Side;

/// How many of the first side's locations are tried for one of the second's.
const MOST_PARTNERS: usize = 4;
pub(super) const NARROW_BITS: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Relation {
    /// It keeps its value.
    Unchanged,
    /// Its low bits are those of a location of the first side. Above them is their extension, or anything.
    Like { partner: Location, bits: u32, extension: Option<Op> },
    /// It moves with a location of the first side.
    Apart(Location),
}

/// The values of the first side at one loop.
#[derive(Default)]
pub(super) struct Turn {
    /// For each location that changes: its value on the way in, at the head, and on the way back.
    pub(super) values: indexmap::IndexMap<Location, [Value; 3], rustc_hash::FxBuildHasher>,
    header: Option<Term>,
}

/// What is still assumed, by the first header of each loop.
#[derive(Default)]
pub(super) struct Invariants {
    /// The locations of the first side that were found to change, and whether its memory was.
    changing: FxHashMap<Block, (Vec<Location>, bool)>,
    /// The extensions from 32 bits that each may be, if those are looked for.
    narrow: Option<FxHashMap<(Block, Location), Vec<Op>>>,
    relations: FxHashMap<(Block, Location), Vec<Relation>>,
    pub(super) has_changed: bool,
}

impl Invariants {
    pub(super) fn narrow() -> Invariants {
        Invariants { narrow: Some(FxHashMap::default()), ..Invariants::default() }
    }

    pub(super) fn may_be_narrow(&self) -> bool {
        !self.changing.is_empty()
    }
}

impl<'a> Walk<'a> {
    /// The states at the headers, and the number of the one that each is at.
    fn arrive(&mut self, cycle: &Loop) -> Option<(Vec<State>, Value)> {
        let (bits, mut all, mut numbers) =
            (cycle.headers.len().next_power_of_two().ilog2().max(1), Vec::new(), Vec::new());
        for (nth, &header) in cycle.headers.iter().enumerate() {
            let number: Value = self.values.graph().constant(bits, nth as u128).into();
            numbers.extend(self.incoming[header].iter().map(|it| (it.path, number)));
            all.append(&mut self.incoming[header]);
        }
        Some((all, self.values.merge(numbers)?))
    }

    pub(super) fn cycle(&mut self, cycle: &'a Loop) -> Walked {
        let head = cycle.headers[0];
        let first = self.listing().function().layout().insts(head).next().or(self.inst);
        self.inst = first;
        let Some((all, mut number)) = self.arrive(cycle) else { return Ok(()) };
        let Some(mut state) = self.gather(head, all, Some(&mut number))? else { return Ok(()) };
        let writes = self.is_first()
            && (cycle.has_effects || self.invariants.changing.entry(head).or_default().1);
        let meeting = Meeting::new(Key::Loop(cycle.headers.len()))
            .with_operands([number])
            .with_memory()
            .writing_memory_if(writes);
        let entry = match self.meet(&mut state, meeting)?.partners[..] {
            [] => return Ok(()),
            [(entry, _)] => entry,
            _ => return self.doubt("this loop stands for several"),
        };
        let outside = state.clone();
        if self.is_first() {
            let header = (cycle.headers.len() > 1)
                .then(|| self.symbol(Name::Header(head), self.values.bits(number)));
            let values = self.generalize(cycle, &mut state);
            self.reference.turns.insert(entry, Turn { values, header });
        } else {
            self.relate(cycle, entry, &mut state);
        }
        let (inside, mut rest) = (state.clone(), state);
        for (nth, &header) in cycle.headers.iter().enumerate() {
            let (bits, graph) = (self.values.bits(number), &mut self.values.solver.graph);
            let own = graph.constant(bits, nth as u128);
            let is_here = self.reference.turns[&entry]
                .header
                .filter(|_| nth + 1 < cycle.headers.len())
                .map_or(Term::TRUE, |it| graph.equal(it, own));
            let taken = self.fork(&mut rest, is_here);
            self.incoming[header].extend(taken);
        }
        self.items(&cycle.body)?;
        self.inst = first;
        let Some((all, number)) = self.arrive(cycle) else { return Ok(()) };
        let Some(mut back) = self.join(all)? else { return Ok(()) };
        if self.is_first() {
            self.check_generalized(head, entry, &inside, &back);
        }
        let is_framed =
            (back.call_frame, back.is_torn_down) == (inside.call_frame, inside.is_torn_down);
        let met = self.meet(
            &mut back,
            Meeting::new(Key::Repeat(entry)).with_operands([number]).with_memory(),
        )?;
        if let (false, Some(&(_, path))) = (self.is_first(), met.partners.first()) {
            back.path = path;
            self.check_relations(head, entry, &outside, &back);
        }
        if is_framed { Ok(()) } else { self.doubt("this loop changes the frame") }
    }

    /// Gives the first side symbols for what changes in the loop.
    fn generalize(
        &mut self,
        cycle: &Loop,
        state: &mut State,
    ) -> indexmap::IndexMap<Location, [Value; 3], rustc_hash::FxBuildHasher> {
        let (head, plan) = (cycle.headers[0], self.plan());
        let is_carried = |&&word: &&Word| {
            cycle.headers.iter().any(|&it| plan.live[it].contains(&word)) && word != self.stack_word
        };
        // The address of a table is taken to be made anew, until it is seen to change.
        let is_table = |it: &Value| {
            self.values
                .solver
                .graph
                .plain_addends(it.term)
                .any(|it| self.addresses.constants.contains_key(&it))
        };
        let words = cycle
            .written
            .iter()
            .filter(is_carried)
            .map(|&it| Location::Word(it))
            .filter(|it| !state.locations.get(it).is_some_and(is_table));
        let all = Vec::from_iter(
            words.chain(self.invariants.changing.entry(head).or_default().0.iter().copied()),
        );
        let mut values = indexmap::IndexMap::default();
        for location in all {
            let bits = self.width(location);
            let outer = state.get(&mut self.values, location, bits);
            let mut inner = self.symbol(Name::Carried(head, Some(location)), bits);
            if let Some(extension) = self.extensions(head, location, outer).first() {
                let low = self.values.graph().extract(inner, 0, NARROW_BITS);
                inner = self.values.graph().make(*extension, bits, &[low]);
            }
            state.locations.insert(location, inner.into());
            values.entry(location).or_insert([outer, inner.into(), inner.into()]);
        }
        values
    }

    /// Keeps the extensions of `location` that `value` is, and gives them.
    fn extensions(&mut self, head: Block, location: Location, value: Value) -> Vec<Op> {
        let (is_wide, is_free) = (
            self.values.bits(value) > NARROW_BITS,
            self.values.free_bits(value) == mask(self.values.bits(value)),
        );
        let Some(narrow) = self.invariants.narrow.as_mut().filter(|_| is_wide) else {
            return Vec::new();
        };
        let (solver, known) = (&mut self.values.solver, narrow.get(&(head, location)).cloned());
        let mut left = known.clone().unwrap_or(vec![Op::SExt, Op::ZExt]);
        left.retain(|&op| {
            let (bits, low) =
                (solver.graph.bits(value.term), solver.graph.extract(value.term, 0, NARROW_BITS));
            let extended = solver.graph.make(op, bits, &[low]);
            is_free
                || solver.look_equal(extended, value.term)
                    && solver.prove_equal(Context::NONE, extended, value.term, Effort::Quick)
        });
        self.invariants.has_changed |= known.is_some_and(|it| it.first() != left.first());
        narrow.insert((head, location), left.clone());
        left
    }

    fn check_generalized(&mut self, head: Block, entry: usize, inside: &State, back: &State) {
        let mut turn = self.reference.turns.remove(&entry).unwrap_or_default();
        let all =
            FxHashSet::from_iter(inside.locations.keys().chain(back.locations.keys()).copied());
        let mut changed = Vec::from_iter(all.into_iter().filter(|it| {
            !turn.values.contains_key(it)
                && back
                    .locations
                    .get(it)
                    .is_some_and(|value| Some(value) != inside.locations.get(it))
        }));
        changed.sort_unstable();
        for (&location, values) in &mut turn.values {
            let bits = self.values.bits(values[1]);
            values[2] = back.get(&mut self.values, location, bits);
            self.extensions(head, location, values[2]);
        }
        self.reference.turns.insert(entry, turn);
        let writes = back.memory != inside.memory && !self.reference.events[entry].writes_memory();
        let known = self.invariants.changing.entry(head).or_default();
        self.invariants.has_changed |= writes || !changed.is_empty();
        known.0.extend(changed);
        known.1 |= writes;
    }

    fn width(&self, location: Location) -> u32 {
        match location {
            Location::Word(word) => self.listing().lifter.word_bits(word),
            Location::Cell(..) => 64,
        }
    }

    /// Whether the two sides call a location by the same name.
    fn is_namesake(&self, before: Location, after: Location) -> bool {
        let functions = self.pair.listings.each_ref().map(|it| it.function());
        match (before, after) {
            (
                Location::Word(Word { storage: Storage::Virtual(a), index }),
                Location::Word(Word { storage: Storage::Virtual(b), index: other }),
            ) => {
                index == other
                    && functions[Side::Before][a].name == functions[Side::After][b].name
                    && !self.pair.selects()
            }
            _ => before == after,
        }
    }

    /// The relations that `own` may have, the strongest first. Its partners in `taken` come last.
    pub(super) fn guess(
        &mut self,
        entry: usize,
        own: Location,
        value: Value,
        taken: &FxHashSet<Location>,
    ) -> Vec<Relation> {
        let (width, mut partners) = (self.values.bits(value), Vec::new());
        self.values.graph().spend(self.reference.turns[&entry].values.len());
        for (partner, values) in self.reference.turns[&entry].values.clone() {
            let (is_namesake, bits) =
                (self.is_namesake(partner, own), width.min(self.values.bits(values[0])));
            let [a, b] =
                [values[0], value].map(|it| self.values.extract(it, 0, bits.min(NARROW_BITS)));
            let is_free = self.values.free_bits(a) != 0;
            if is_namesake
                || is_free == (self.values.free_bits(b) != 0)
                    && (is_free || self.values.solver.look_equal(a.term, b.term))
            {
                partners.push(((!is_namesake, taken.contains(&partner)), partner, bits));
            }
        }
        partners.sort_by_key(|it| it.0);
        let mut all = Vec::new();
        for ((is_stranger, _), partner, most) in partners.into_iter().take(MOST_PARTNERS) {
            for bits in [most, 32, 16, 8]
                .into_iter()
                .enumerate()
                .filter(|it| it.0 == 0 || it.1 < most)
                .map(|it| it.1)
            {
                let extensions = if bits < width {
                    &[Some(Op::SExt), Some(Op::ZExt), None][..]
                } else {
                    &[None]
                };
                all.extend(extensions.iter().map(|&extension| Relation::Like {
                    partner,
                    bits,
                    extension,
                }));
            }
            all.extend((!is_stranger && most == width).then_some(Relation::Apart(partner)));
        }
        all.push(Relation::Unchanged);
        all
    }

    /// What `relation` makes of a location that came in with `outer`, when its partner has its `nth` value.
    pub(super) fn related(
        &mut self,
        entry: usize,
        relation: Relation,
        outer: Value,
        nth: usize,
    ) -> Option<Value> {
        let (width, turn) = (self.values.bits(outer), &self.reference.turns[&entry]);
        Some(match relation {
            Relation::Unchanged => outer,
            Relation::Like { partner, bits, extension } => {
                let (low, nothing) = (
                    self.values.extract(turn.values.get(&partner)?[nth], 0, bits),
                    self.values.undefined(width),
                );
                match extension {
                    Some(op) => self.values.make(op, width, &[low]),
                    None => self.values.insert(nothing, 0, low),
                }
            }
            Relation::Apart(partner) => {
                let values = *turn
                    .values
                    .get(&partner)
                    .filter(|it| outer.is_flawless() && it[0].is_flawless())?;
                let moved = self.values.make(Op::Sub, width, &[values[nth], values[0]]);
                self.values.make(Op::Add, width, &[outer, moved])
            }
        })
    }

    /// Whether `found` is as `relation` says, on the way in or on the way back.
    pub(super) fn has_relation(
        &mut self,
        path: Term,
        entry: usize,
        relation: Relation,
        [outer, found]: [Value; 2],
        nth: usize,
    ) -> bool {
        let Some(due) = self.related(entry, relation, outer, nth) else { return false };
        // Poison in the low bits does not excuse the upper ones.
        let own = match relation {
            Relation::Like { bits, extension: Some(op), .. } if !due.is_flawless() => {
                let low = self.values.graph().extract(found.term, 0, bits);
                self.values.solver.graph.make(op, self.values.bits(found), &[low])
            }
            _ => found.term,
        };
        let is_free = self.values.free_bits(due) == mask(self.values.bits(due));
        if due == found || is_free {
            return true;
        }
        let flawed = self.values.flaws(due).iter().fold(0, |all, it| all | it.mask);
        let (kept, bits) = (mask(self.values.bits(due)) & !flawed, self.values.bits(due));
        let kept_bits = self.values.graph().constant(bits, kept);
        let [a, b] =
            [due, found].map(|it| self.values.graph().make(Op::And, bits, &[it.term, kept_bits]));
        // What does not look equal takes the solver and a context, and so is tried only for the whole word.
        let is_whole = matches!(relation, Relation::Like { bits: own, .. } if own == bits);
        if self.values.free_bits(found) & kept != 0
            || !is_whole && !self.values.solver.look_equal(a, b)
        {
            return false;
        }
        let (facts, reference) = (self.facts_known(path), &self.reference);
        let context = Context { path, facts: &reference.facts[..facts] };
        self.values.agrees(context, due, found, Effort::Quick)
            && self.values.solver.prove_equal(context, own, found.term, Effort::Quick)
            && self.values.is_as_sound(context, &reference.reliances, due, found)
    }

    /// Gives the second side, for each location that may change, the strongest relation that is left.
    fn relate(&mut self, cycle: &Loop, entry: usize, state: &mut State) {
        let (head, plan, turn) = (cycle.headers[0], self.plan(), &self.reference.turns[&entry]);
        let is_carried = |&&word: &&Word| {
            cycle.headers.iter().any(|&it| plan.live[it].contains(&word)) && word != self.stack_word
        };
        let cells = turn.values.keys().filter(|it| matches!(it, Location::Cell(..))).copied();
        let mut found = Vec::from_iter(
            self.invariants.relations.keys().filter(|it| it.0 == head).map(|it| it.1),
        );
        found.sort_unstable();
        let all: indexmap::IndexSet<Location, rustc_hash::FxBuildHasher> = cycle
            .written
            .iter()
            .filter(is_carried)
            .map(|&it| Location::Word(it))
            .chain(cells)
            .chain(found)
            .collect();
        let mut taken = FxHashSet::default();
        for own in all {
            let bits = self.width(own);
            let outer = state.get(&mut self.values, own, bits);
            let mut left = self
                .invariants
                .relations
                .remove(&(head, own))
                .unwrap_or_else(|| self.guess(entry, own, outer, &taken));
            let holds =
                left.iter().position(|&it| self.has_relation(state.path, entry, it, [outer; 2], 0));
            left.drain(..holds.unwrap_or(left.len()));
            match left.first().and_then(|&it| self.related(entry, it, outer, 1)) {
                Some(value) => state.locations.insert(own, value),
                None => state.locations.remove(&own),
            };
            taken.extend(left.first().and_then(|it| {
                if let Relation::Like { partner, .. } = it { Some(*partner) } else { None }
            }));
            self.invariants.relations.insert((head, own), left);
        }
    }

    fn check_relations(&mut self, head: Block, entry: usize, outside: &State, back: &State) {
        let related = self.invariants.relations.keys().filter(|it| it.0 == head).map(|it| it.1);
        let mut all = Vec::from_iter(related.chain(outside.locations.keys().copied()));
        all.sort_unstable();
        all.dedup();
        for own in all {
            let is_known = self.invariants.relations.contains_key(&(head, own));
            if !is_known && outside.locations.get(&own) == back.locations.get(&own) {
                continue;
            }
            let bits = self.width(own);
            let pair = [outside, back].map(|it| it.get(&mut self.values, own, bits));
            let mut left = self.invariants.relations.remove(&(head, own)).unwrap_or_else(|| {
                [vec![Relation::Unchanged], self.guess(entry, own, pair[0], &FxHashSet::default())]
                    .concat()
            });
            let holds =
                left.iter().position(|&it| self.has_relation(back.path, entry, it, pair, 2));
            self.invariants.has_changed |= holds != Some(0) && !left.is_empty();
            left.drain(..holds.unwrap_or(left.len()));
            self.invariants.relations.insert((head, own), left);
        }
    }
}
