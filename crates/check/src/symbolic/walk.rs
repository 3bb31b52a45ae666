//! The walk over the blocks of one side.

use cranelift_entity::SecondaryMap;
use mirlathe_ir::{Block, Inst};
use mirlathe_semantics::values::{Field, Listing, Word};
use mirlathe_solver::{Context, Fact, Solver, Term};
use rustc_hash::FxHashMap;

use super::Pair;
use super::accesses::Accesses;
use super::addresses::Addresses;
use super::boundaries::Call;
use super::control::Tests;
use super::events::Events;
use super::liveness::Declared;
use super::loops::{Invariants, Turn};
use super::memory::{Memories, Memory};
use super::obligations::Obligation;
use super::plan::{Item, Plan};
use super::refinement::Reliances;
use super::regions::{Cuts, Regions};
use super::stack::Stack;
use super::state::{Location, State};
use super::unwind::Unwinding;
use super::value::{Value, Values};
use super::waves::Wave;
use crate::verdict::{Doubt, Side, Site};

pub(super) type Walked<T = ()> = Result<T, Doubt>;

/// What the first side leaves for the second.
#[derive(Default)]
pub(super) struct Reference {
    pub(super) events: Events,
    /// What it would be undefined for, in the order of the walk.
    pub(super) facts: Vec<Fact>,
    /// The number of the first of each.
    pub(super) fact_numbers: FxHashMap<[Term; 2], usize>,
    pub(super) reliances: Reliances,
    pub(super) accesses: Accesses,
    pub(super) tests: Tests,
    pub(super) cuts: Cuts,
    /// These two go by the numbers of their events.
    pub(super) calls: FxHashMap<usize, Call>,
    pub(super) turns: FxHashMap<usize, Turn>,
    /// Its memory at the ends of the blocks on each path.
    pub(super) memories: FxHashMap<Term, Vec<Memory>>,
}

pub(super) struct Walk<'a> {
    pub(super) pair: Pair<'a>,
    pub(super) plans: &'a [Plan; 2],
    pub(super) values: Values,
    pub(super) memories: Memories<'a>,
    pub(super) addresses: Addresses,
    pub(super) stack: Stack,
    /// The stack pointer.
    pub(super) stack_word: Word,
    pub(super) invariants: Invariants,
    pub(super) reference: Reference,
    pub(super) declared: Declared,
    pub(super) unwinding: Unwinding,
    /// The reserved registers that either side writes, which all other code sees.
    pub(super) watched: Vec<Field>,
    pub(super) wave: Wave,
    /// `None` if the function is followed as a whole.
    pub(super) regions: Option<Regions>,
    /// All terms of the first side are older.
    pub(super) horizon: Term,
    pub(super) side: Side,
    pub(super) inst: Option<Inst>,
    /// The states on the edges into the blocks that have not been walked.
    pub(super) incoming: SecondaryMap<Block, Vec<State>>,
    /// The values of the words that the plan calls steady.
    pub(super) steady: FxHashMap<Word, Value>,
    pub(super) obligations: Vec<Obligation>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(
        pair: Pair<'a>,
        plans: &'a [Plan; 2],
        watched: Vec<Field>,
        budget: usize,
        log: Option<String>,
    ) -> Walked<Walk<'a>> {
        let mut solver = Solver::new(budget);
        solver.log = log;
        let pointer = pair.listings[0].named(pair.listings[0].convention().stack_pointer);
        let pointer = pointer.ok_or_else(|| Doubt::new("the stack pointer is not known"))?.word;
        let wave = Wave::new(&pair.listings[Side::Before]);
        // A wave's frame is memory like any other, and its stack pointer a register like any other.
        let stack_word = if wave.is_one() { Word { index: u32::MAX, ..pointer } } else { pointer };
        let mut walk = Walk {
            pair,
            plans,
            values: Values::new(solver),
            memories: Memories::new(pair.identities.subjects),
            addresses: Addresses::default(),
            stack: Stack::default(),
            stack_word,
            invariants: Invariants::default(),
            reference: Reference::default(),
            declared: Declared::new(&pair.listings[Side::After]),
            unwinding: Unwinding::new(&pair.listings[Side::After]),
            watched,
            wave,
            regions: None,
            horizon: Term::TRUE,
            side: Side::Before,
            inst: None,
            incoming: SecondaryMap::new(),
            steady: FxHashMap::default(),
            obligations: Vec::new(),
        };
        walk.stack = Stack::new(&mut walk);
        Ok(walk)
    }

    pub(super) fn listing(&self) -> &'a Listing<'a> {
        &self.pair.listings[self.side]
    }

    pub(super) fn plan(&self) -> &'a Plan {
        &self.plans[self.side]
    }

    pub(super) fn is_first(&self) -> bool {
        self.side == Side::Before
    }

    pub(super) fn site(&self) -> Option<Site> {
        self.inst.map(|inst| Site { side: self.side, inst })
    }

    pub(super) fn doubt<T>(&self, reason: impl Into<String>) -> Walked<T> {
        Err(Doubt::new(reason).at(self.site()))
    }

    /// The first side's facts that are known on `path`, where the walk now is.
    pub(super) fn facts_known(&mut self, path: Term) -> usize {
        let next = self
            .reference
            .events
            .next_barrier(self.values.graph(), path)
            .filter(|_| self.side == Side::After);
        next.map_or(self.reference.facts.len(), |it| self.reference.events[it].facts)
    }

    /// Runs `prove` with all that is known on `path`.
    pub(super) fn in_context<T>(
        &mut self,
        path: Term,
        prove: impl FnOnce(&mut Values, Context) -> T,
    ) -> T {
        let facts = self.facts_known(path);
        prove(&mut self.values, Context { path, facts: &self.reference.facts[..facts] })
    }

    /// The first side offers its terms, and the second takes them for its own.
    pub(super) fn share(&mut self, value: Value) -> Value {
        match self.side {
            _ if self.values.bits(value) == 1 => value,
            Side::Before => {
                self.values.solver.offer(value.term);
                value
            }
            Side::After => Value { term: self.values.solver.sweep(value.term), ..value },
        }
    }

    pub(super) fn run(&mut self, side: Side) -> Walked {
        (self.side, self.inst) = (side, None);
        self.incoming.clear();
        self.steady.clear();
        self.obligations.clear();
        self.unwinding.restart();
        match side {
            Side::Before => (self.reference, self.memories.sources) = Default::default(),
            Side::After => {
                self.reference.events.restart();
                self.reference.cuts.passed.clear();
            }
        }
        let Some(entry) = self.listing().function().layout().entry() else {
            return self.doubt("the function has no blocks");
        };
        let memory = self.entry_memory();
        let mut state = State {
            path: self.region_path(0),
            region: 0,
            branches: 0,
            locations: FxHashMap::default(),
            memory,
            epoch: 0,
            call_frame: None,
            is_in_use: false,
            is_torn_down: false,
        };
        self.enter(&mut state, entry);
        self.incoming[entry].push(state);
        self.items(&self.plan().items)?;
        if side == Side::Before {
            self.horizon = self.values.graph().horizon();
        }
        Ok(())
    }

    pub(super) fn items(&mut self, items: &'a [Item]) -> Walked {
        items.iter().try_for_each(|item| match item {
            _ if self.values.solver.graph.is_spent() => Err(Doubt::over_budget()),
            Item::Loop(cycle) => self.cycle(cycle),
            &Item::Block(block) => {
                self.inst = self.listing().function().layout().insts(block).next().or(self.inst);
                let incoming = std::mem::take(&mut self.incoming[block]);
                let Some(mut state) = self.gather(block, incoming, None)? else { return Ok(()) };
                self.share_path(block, &mut state);
                self.block(block, state)
            }
        })
    }

    /// `None` if no path leads here.
    pub(super) fn join(&mut self, incoming: Vec<State>) -> Walked<Option<State>> {
        Ok(self.join_noting(incoming)?.map(|it| it.0))
    }

    /// The same, with the locations that depend on the way.
    pub(super) fn join_noting(
        &mut self,
        incoming: Vec<State>,
    ) -> Walked<Option<(State, Vec<Location>)>> {
        let count = incoming.len();
        let Some((mut state, merged)) =
            State::merge(&mut self.values, &mut self.memories, incoming)
        else {
            return if count == 0 {
                Ok(None)
            } else {
                self.doubt("paths meet here with different call frames open")
            };
        };
        for &location in &merged {
            let shared = self.share(state.locations[&location]);
            state.locations.insert(location, shared);
        }
        if count > 1 {
            self.share_memory(&mut state);
        }
        Ok(Some((state, merged)))
    }

    /// Values at the entry under which the solver last saw two terms differ.
    pub(super) fn hints(&self) -> Vec<(Word, u64)> {
        let model = self.values.solver.model.iter();
        model
            .filter_map(|&(term, value)| Some((self.addresses.entry_word(term)?, value as u64)))
            .collect()
    }

    /// Drops the words that `block` does not need.
    pub(super) fn prune(&mut self, state: &mut State, block: Block) {
        let (live, pointer) = (&self.plan().live[block], self.stack_word);
        self.values.graph().spend(state.locations.len() / 8);
        state.locations.retain(
            |it, _| !matches!(it, Location::Word(word) if !live.contains(word) && *word != pointer),
        );
    }
}
