//! What the world outside sees, in its order. The first side's events are listed as they are walked. Each
//! event of the second must be, on each path, the first of those that has not been met yet.

use std::collections::BTreeMap;
use std::ops::Index;

use mirlathe_ir::{Annotation, Block, Inst, InstFlags, Operand, Symbol};
use mirlathe_semantics::values::Field;
use mirlathe_solver::{Context, Effort, Graph, Term};

use super::addresses::Name;
use super::memory::{History, Memory};
use super::obligations::{Claim, Obligation};
use super::state::State;
use super::value::Value;
use super::walk::{Walk, Walked};
use crate::verdict::{Doubt, Side, Site};

/// What two events must have in common to be one.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Key {
    Call,
    TailCall,
    Return,
    /// The code runs off its end.
    End,
    /// A volatile access of so many bytes, which may be a store.
    Access(i32, bool),
    /// A copy of memory that goes so many bytes at a time.
    Copy(Option<u32>),
    Fill(u32),
    /// Instructions without semantics, with their operands in common form.
    Opaque(Vec<(Symbol, InstFlags, Vec<Operand>)>),
    Annotations(Vec<Annotation>),
    Attribute(String),
    /// The entry of a loop with so many headers.
    Loop(usize),
    /// The back edge of the loop whose entry is this event.
    Repeat(usize),
    /// The start of a region, at this block of the first side.
    Cut(Block),
}

/// Where an input of an event comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Input {
    /// Its place among those that the key implies.
    Operand(usize),
    Register(Field),
    ReturnAddress,
    /// The bytes of a call's arguments from so far above the stack pointer on.
    Argument(i32),
}

pub(super) struct Event {
    pub(super) key: Key,
    pub(super) inst: Option<Inst>,
    pub(super) path: Term,
    /// How many facts come before it.
    pub(super) facts: usize,
    inputs: Vec<(Input, Value)>,
    memory: Option<[Memory; 2]>,
    pub(super) results: Vec<(Input, Value)>,
}

impl Event {
    pub(super) fn writes_memory(&self) -> bool {
        self.memory.is_some_and(|[before, behind]| before != behind)
    }

    /// Whether what follows may never run, or may find memory gone.
    fn is_barrier(&self) -> bool {
        self.memory.is_some() || matches!(self.key, Key::Access(..))
    }
}

#[derive(Default)]
pub(super) struct Events {
    all: Vec<Event>,
    /// The paths on which each event has yet to be met.
    pending: BTreeMap<usize, Term>,
}

impl Index<usize> for Events {
    type Output = Event;

    fn index(&self, index: usize) -> &Event {
        &self.all[index]
    }
}

impl Events {
    pub(super) fn count(&self) -> usize {
        self.all.len()
    }

    pub(super) fn restart(&mut self) {
        self.pending = self.all.iter().map(|it| it.path).enumerate().collect();
    }

    pub(super) fn pending(&self) -> impl Iterator<Item = (usize, Term)> {
        self.pending.iter().map(|(&index, &path)| (index, path))
    }

    pub(super) fn next(&self, graph: &mut Graph, path: Term) -> Option<usize> {
        self.pending().find(|it| graph.meets(it.1, path)).map(|it| it.0)
    }

    pub(super) fn next_barrier(&self, graph: &mut Graph, path: Term) -> Option<usize> {
        self.pending()
            .find(|it| self.all[it.0].is_barrier() && graph.meets(it.1, path))
            .map(|it| it.0)
    }
}

/// An event as one side comes upon it.
pub(super) struct Meeting<'m> {
    pub(super) key: Key,
    inputs: Vec<(Input, Value)>,
    /// With their widths.
    results: Vec<(Input, u32)>,
    sees_memory: bool,
    writes_memory: bool,
    /// What the second side has for an input that it does not list.
    unlisted: Option<Unlisted<'m>>,
}

type Unlisted<'m> = &'m dyn Fn(&mut Walk, &State, Input) -> Option<Value>;

impl<'m> Meeting<'m> {
    pub(super) fn new(key: Key) -> Meeting<'m> {
        Meeting {
            key,
            inputs: Vec::new(),
            results: Vec::new(),
            sees_memory: false,
            writes_memory: false,
            unlisted: None,
        }
    }

    pub(super) fn with_operands(self, operands: impl IntoIterator<Item = Value>) -> Self {
        self.with_inputs((0..).map(Input::Operand).zip(operands))
    }

    pub(super) fn with_inputs(mut self, inputs: impl IntoIterator<Item = (Input, Value)>) -> Self {
        self.inputs.extend(inputs);
        self
    }

    pub(super) fn with_results(mut self, results: impl IntoIterator<Item = (Input, u32)>) -> Self {
        self.results.extend(results);
        self
    }

    pub(super) fn with_memory(self) -> Self {
        Meeting { sees_memory: true, ..self }
    }

    pub(super) fn writing_memory_if(self, writes: bool) -> Self {
        Meeting { sees_memory: self.sees_memory | writes, writes_memory: writes, ..self }
    }

    pub(super) fn or_else(
        self,
        unlisted: &'m dyn Fn(&mut Walk, &State, Input) -> Option<Value>,
    ) -> Self {
        Meeting { unlisted: Some(unlisted), ..self }
    }
}

/// The outcome of a meeting.
pub(super) struct Met {
    /// The first side's events, each with the paths on which it is the one. On all other paths, the first
    /// side has no behaviour left.
    pub(super) partners: Vec<(usize, Term)>,
    /// One for each that was asked for.
    pub(super) results: Vec<Value>,
}

/// The part of what a list has for `wanted`. Of a register, it may have more bits or fewer.
fn look_up(walk: &mut Walk, list: &[(Input, Value)], wanted: Input, bits: u32) -> Option<Value> {
    if let Some(&(_, value)) = list.iter().find(|it| it.0 == wanted) {
        return Some(value).filter(|&it| walk.values.bits(it) == bits);
    }
    let Input::Register(field) = wanted else { return None };
    let own = list.iter().filter_map(|&(input, value)| {
        if let Input::Register(own) = input
            && own.word == field.word
        {
            Some((own, value))
        } else {
            None
        }
    });
    let mut word = None;
    for (own, value) in own {
        let rest = word.unwrap_or_else(|| walk.values.undefined(field.word_bits));
        word = Some(walk.values.insert(rest, own.low, value));
    }
    Some(walk.values.extract(word?, field.low, field.bits))
}

impl Walk<'_> {
    pub(super) fn meet(&mut self, state: &mut State, meeting: Meeting) -> Walked<Met> {
        let met = if self.is_first() {
            self.record(state, meeting)
        } else {
            self.follow(state, meeting)?
        };
        let barriers = met.partners.iter().filter(|it| self.reference.events[it.0].is_barrier());
        state.epoch = barriers.map(|it| it.0 + 1).fold(state.epoch, usize::max);
        Ok(met)
    }

    fn record(&mut self, state: &mut State, meeting: Meeting) -> Met {
        let (index, memory) = (self.reference.events.count(), state.memory);
        if meeting.writes_memory {
            let name = self.symbol(Name::Result(index, None), 64);
            state.memory = self.memories.add(History::Unknown(name));
        }
        let results = meeting.results.iter().zip(0..).map(|(&(input, bits), nth)| {
            (input, self.symbol(Name::Result(index, Some((nth, bits))), bits).into())
        });
        let results: Vec<(Input, Value)> = results.collect();
        let met = Met {
            partners: vec![(index, state.path)],
            results: results.iter().map(|it| it.1).collect(),
        };
        let (facts, memory) =
            (self.reference.facts.len(), meeting.sees_memory.then_some([memory, state.memory]));
        self.reference.events.all.push(Event {
            key: meeting.key,
            inst: self.inst,
            path: state.path,
            facts,
            inputs: meeting.inputs,
            memory,
            results,
        });
        met
    }

    /// Gives the result of the event that the first side has just met a more telling value.
    pub(super) fn sharpen(&mut self, nth: usize, value: Value) {
        self.reference
            .events
            .all
            .last_mut()
            .into_iter()
            .for_each(|event| event.results[nth].1 = value);
    }

    fn partners(&mut self, state: &mut State, key: &Key) -> Walked<Vec<(usize, Term)>> {
        let (mut rest, mut partners, mut next) = (state.path, Vec::new(), 0);
        while rest != Term::FALSE
            && let Some((&index, &pending)) = self
                .reference
                .events
                .pending
                .range(next..)
                .find(|it| self.values.solver.graph.meets(*it.1, rest))
        {
            next = index + 1;
            let (event, solver) = (&self.reference.events[index], &mut self.values.solver);
            let context = Context { path: Term::TRUE, facts: &self.reference.facts[..event.facts] };
            let (mut both, is_alike) = (solver.graph.and(pending, rest), event.key == *key);
            if is_alike
                && pending != rest
                && solver.prove_equal(context, pending, rest, Effort::Full)
            {
                state.path = if partners.is_empty() { pending } else { state.path };
                (both, rest) = (pending, pending);
            } else if (!is_alike || both != pending && both != rest)
                && solver.refute(Context { path: both, ..context }, Effort::Full)
            {
                continue;
            } else if !is_alike {
                let sites = event
                    .inst
                    .map(|inst| Site { side: Side::Before, inst })
                    .into_iter()
                    .chain(self.site());
                return Err(
                    Doubt::new("these two may be the next effects, and do not match").at(sites)
                );
            }
            partners.push((index, both));
            rest = solver.graph.and_not(rest, both);
            match solver.graph.and_not(pending, both) {
                Term::FALSE => self.reference.events.pending.remove(&index),
                left => self.reference.events.pending.insert(index, left),
            };
        }
        Ok(partners)
    }

    fn follow(&mut self, state: &mut State, meeting: Meeting) -> Walked<Met> {
        let partners = self.partners(state, &meeting.key)?;
        let (mut results, mut memories) = (vec![Vec::new(); meeting.results.len()], Vec::new());
        for &(index, path) in &partners {
            let event = &self.reference.events[index];
            let (inputs, given, memory, facts) =
                (event.inputs.clone(), event.results.clone(), event.memory, event.facts);
            let (insts, is_last) = (
                [event.inst, self.inst],
                matches!(event.key, Key::Return | Key::TailCall | Key::End),
            );
            for (input, before) in inputs {
                let bits = self.values.bits(before);
                let after = look_up(self, &meeting.inputs, input, bits)
                    .or_else(|| meeting.unlisted?(self, state, input));
                let after = after.unwrap_or_else(|| self.values.undefined(bits));
                self.obligations.extend((before != after).then_some(Obligation {
                    path,
                    facts,
                    insts,
                    claim: Claim::Same(input, [before, after]),
                }));
            }
            match memory {
                Some([before, behind]) if meeting.sees_memory => {
                    let claim = Claim::SameMemory { pair: [before, state.memory], is_last };
                    self.obligations.extend((before != state.memory).then_some(Obligation {
                        path,
                        facts,
                        insts,
                        claim,
                    }));
                    memories.push((path, behind));
                }
                None if !meeting.sees_memory => {}
                _ => return self.doubt("only one side sees memory here"),
            }
            for (all, &(result, bits)) in results.iter_mut().zip(&meeting.results) {
                all.push((
                    path,
                    look_up(self, &given, result, bits)
                        .unwrap_or_else(|| self.values.undefined(bits)),
                ));
            }
        }
        state.memory = self.memories.merge(&mut self.values, memories).unwrap_or(state.memory);
        state.path = if partners.is_empty() { Term::FALSE } else { state.path };
        let results = results
            .into_iter()
            .zip(&meeting.results)
            .map(|(all, it)| self.values.merge(all).unwrap_or_else(|| self.values.undefined(it.1)));
        Ok(Met { partners, results: results.collect() })
    }
}
