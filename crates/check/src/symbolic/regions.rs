//! A large function, cut into regions at its joins.
//!
//! Followed as a whole, its path conditions and selects outgrow any budget. So at a *cut*, the first side
//! has a symbol for each location that depends on the way there, and the second is related to those as at
//! the head of a loop. What does not depend on the way keeps its term. Each region has a path of its own
//! that meets no other's, and no term that goes on mentions one.

use mirlathe_ir::{Block, Symbol};
use mirlathe_semantics::values::Op;
use mirlathe_solver::{Graph, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::addresses::Name;
use super::events::{Key, Meeting};
use super::loops::{NARROW_BITS, Relation, Turn};
use super::state::{Location, State};
use super::value::Value;
use super::walk::{Walk, Walked};

/// A region ends at the first join behind so many branches.
const MOST_BRANCHES: u32 = 8;

/// What the two sides call a block: across selection, by its block of the IR.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum BlockName {
    Number(u32),
    Ir(Symbol),
}

pub(super) struct Regions {
    /// The bits of a region's number.
    atoms: Vec<Term>,
    /// The second side's blocks at which ways join.
    joins: FxHashSet<BlockName>,
}

struct Cut {
    region: u32,
    /// What stands for each value of the first side from here on, and for each half of one.
    symbols: FxHashMap<Value, Value>,
}

/// Those of the first side, by the numbers of their events.
#[derive(Default)]
pub(super) struct Cuts {
    all: FxHashMap<usize, Cut>,
    by_path: FxHashMap<Term, usize>,
    by_name: FxHashMap<BlockName, usize>,
    /// Those that the second side has passed.
    pub(super) passed: FxHashSet<usize>,
}

impl Regions {
    pub(super) fn new(walk: &mut Walk) -> Regions {
        let ([before, after], mut seen) = (walk.pair.listings, FxHashSet::default());
        let edges = after.blocks.values().flat_map(|it| &it.successors).map(|it| it.0);
        let joins = edges
            .filter(|&it| !seen.insert(it))
            .filter_map(|it| walk.block_name(after.function(), it))
            .collect();
        let bits = (before.function().layout().blocks().count() + 1).ilog2() + 1;
        Regions { atoms: (0..bits).map(|_| walk.values.graph().symbol(1)).collect(), joins }
    }

    pub(super) fn path(&self, graph: &mut Graph, region: u32) -> Term {
        self.atoms.iter().zip(0..).fold(Term::TRUE, |path, (&atom, low)| {
            if region >> low & 1 != 0 { graph.and(path, atom) } else { graph.and_not(path, atom) }
        })
    }
}

impl Walk<'_> {
    fn block_name(&self, function: &mirlathe_ir::Function, block: Block) -> Option<BlockName> {
        match self.pair.selects() {
            true => super::control::ir_name(&function[block]).map(BlockName::Ir),
            false => Some(BlockName::Number(function[block].number)),
        }
    }

    /// Joins the ways into `block`, and begins a region if that is due. At the headers of a loop, `number`
    /// tells which it is; it then stands for itself no longer.
    pub(super) fn gather(
        &mut self,
        block: Block,
        incoming: Vec<State>,
        number: Option<&mut Value>,
    ) -> Walked<Option<State>> {
        let differs = |is_same: fn(&State, &State) -> bool| {
            incoming.iter().any(|it| !is_same(it, &incoming[0]))
        };
        let (is_mixed, writes) =
            (differs(|a, b| a.region == b.region), differs(|a, b| a.memory == b.memory));
        let is_join = incoming.len() > 1;
        let Some((mut state, merged)) = self.join_noting(incoming)? else { return Ok(None) };
        let Some(regions) = &self.regions else { return Ok(Some(state)) };
        let (name, cuts) =
            (self.block_name(self.listing().function(), block), &self.reference.cuts);
        let known = cuts
            .by_path
            .get(&state.path)
            .filter(|_| is_mixed)
            .or_else(|| cuts.by_name.get(&name.filter(|_| is_join)?))
            .copied();
        let is_due = is_join
            && state.branches > MOST_BRANCHES
            && name.is_some_and(|it| regions.joins.contains(&it));
        let key = match known.filter(|it| is_mixed || !cuts.passed.contains(it)) {
            _ if self.is_first() && (is_mixed || is_due) => Key::Cut(block),
            Some(event) if !self.is_first() => self.reference.events[event].key.clone(),
            _ if is_mixed => return self.doubt("paths meet here that do not meet in BEFORE"),
            _ => return Ok(Some(state)),
        };
        let (path, meeting) =
            (state.path, Meeting::new(key).with_operands(number.as_deref().copied()));
        let event = match self
            .meet(&mut state, meeting.with_memory().writing_memory_if(writes))?
            .partners[..]
        {
            [] => return Ok(None),
            [(event, _)] if self.is_first() || self.reference.cuts.passed.insert(event) => event,
            _ => return self.doubt("paths meet here in another way than in BEFORE"),
        };
        if self.is_first() {
            self.reference.cuts.by_path.insert(path, event);
            self.reference.cuts.by_name.extend(name.map(|it| (it, event)));
            self.generalize_at_cut(block, event, &mut state, merged);
        } else {
            self.relate_at_cut(event, &mut state, merged);
        }
        if let Some(number) = number {
            *number = self.values.solver.graph.constant(self.values.bits(*number), 0).into();
        }
        (state.region, state.branches) = (self.reference.cuts.all[&event].region, 0);
        state.path = self.region_path(state.region);
        Ok(Some(state))
    }

    pub(super) fn region_path(&mut self, region: u32) -> Term {
        self.regions
            .as_ref()
            .map_or(Term::TRUE, |it| it.path(&mut self.values.solver.graph, region))
    }

    fn halves(&mut self, value: Value) -> Option<[Value; 2]> {
        let is_double = self.values.bits(value) == 2 * NARROW_BITS;
        is_double.then(|| [0, NARROW_BITS].map(|low| self.values.extract(value, low, NARROW_BITS)))
    }

    /// A symbol for `value`. It keeps the upper half if that is an extension of the lower, or has no value.
    fn symbol_for(&mut self, name: Name, value: Value) -> Value {
        let bits = self.values.bits(value);
        let symbol = self.symbol(name, bits).into();
        let Some([low, _]) = self.halves(symbol) else { return symbol };
        if self.values.free_bits(value) >> NARROW_BITS == u32::MAX.into() {
            let nothing = self.values.undefined(NARROW_BITS);
            return self.values.row(&[low, nothing]);
        }
        let graph = self.values.graph();
        let widths = [
            (Op::ZExt, graph.unsigned_width(value.term)),
            (Op::SExt, graph.signed_width(value.term)),
        ];
        let extension = widths.into_iter().find(|it| it.1 <= NARROW_BITS);
        extension.map_or(symbol, |it| self.values.make(it.0, bits, &[low]))
    }

    /// What stands for `value` from the cut at `block` on. It has the same flaws, each under an unknown condition.
    fn generalized(&mut self, block: Block, location: Location, value: Value) -> Value {
        let (symbol, mut flaws) =
            (self.symbol_for(Name::Merged(block, location), value), self.values.flaws(value));
        for (nth, flaw) in flaws.iter_mut().enumerate().filter(|it| it.1.when != Term::TRUE) {
            flaw.when = self.symbol(Name::MergedFlaw(block, location, nth), 1);
        }
        self.values.with_flaws(symbol.term, flaws)
    }

    fn generalize_at_cut(
        &mut self,
        block: Block,
        event: usize,
        state: &mut State,
        merged: Vec<Location>,
    ) {
        let (mut symbols, mut turn) = (FxHashMap::<Value, Value>::default(), Turn::default());
        for location in merged {
            let value = state.locations[&location];
            let symbol = symbols
                .get(&value)
                .copied()
                .unwrap_or_else(|| self.generalized(block, location, value));
            let halves = self.halves(value).zip(self.halves(symbol));
            for (old, new) in halves
                .into_iter()
                .flat_map(|(old, new)| old.into_iter().zip(new))
                .chain([(value, symbol)])
            {
                symbols.entry(old).or_insert(new);
            }
            state.locations.insert(location, symbol);
            turn.values.insert(location, [value, symbol, symbol]);
        }
        self.reference.turns.insert(event, turn);
        let region = self.reference.cuts.all.len() as u32 + 1;
        self.reference.cuts.all.insert(event, Cut { region, symbols });
    }

    /// What the first side has from the cut on in place of just `value`. What is the same on all ways stays.
    fn at_cut(&self, event: usize, value: Value) -> Option<Value> {
        let is_constant =
            value.is_flawless() && self.values.solver.graph.number(value.term).is_some();
        self.reference.cuts.all[&event]
            .symbols
            .get(&value)
            .copied()
            .or(is_constant.then_some(value))
    }

    fn relate_at_cut(&mut self, event: usize, state: &mut State, merged: Vec<Location>) {
        for location in merged {
            let value = state.locations[&location];
            let halves = self.halves(value).map(|halves| halves.map(|it| self.at_cut(event, it)));
            let whole = match halves {
                _ if let Some(known) = self.at_cut(event, value) => Some(known),
                Some([Some(low), Some(high)]) => Some(self.values.row(&[low, high])),
                _ => {
                    let mut guesses =
                        self.guess(event, location, value, &FxHashSet::default()).into_iter();
                    let holds = |&it: &Relation| {
                        matches!(it, Relation::Like { .. })
                            && self.has_relation(state.path, event, it, [value; 2], 0)
                    };
                    guesses.find(holds).and_then(|it| self.related(event, it, value, 1))
                }
            };
            let in_part = halves.filter(|_| whole.is_none()).map(|halves| {
                let parts =
                    halves.map(|it| it.unwrap_or_else(|| self.values.undefined(NARROW_BITS)));
                self.values.row(&parts)
            });
            match whole.or(in_part) {
                Some(related) => state.locations.insert(location, related),
                None => state.locations.remove(&location),
            };
        }
    }
}
