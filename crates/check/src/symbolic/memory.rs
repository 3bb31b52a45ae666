//! The memory that others can see, as the history of its writes.

use std::cell::OnceCell;
use std::ops::Range;

use indexmap::IndexSet;
use mirlathe_ir::Inst;
use mirlathe_solver::Term;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::value::{Value, Values};
use crate::alias::{Pointers, Relation};
use crate::subject::Subject;
use crate::verdict::Side;

/// How many writes a load looks back over.
const MOST_STEPS: u32 = 200;

/// Some bytes in a row, at a constant distance from a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Span {
    pub(super) base: Term,
    pub(super) offset: i32,
    pub(super) bytes: i32,
}

impl Span {
    pub(super) fn range(self) -> Range<i32> {
        self.offset..self.offset + self.bytes
    }

    /// Its part within `range`.
    pub(super) fn within(self, range: Range<i32>) -> Option<Span> {
        let (offset, end) = (self.offset.max(range.start), self.range().end.min(range.end));
        (offset < end).then_some(Span { offset, bytes: end - offset, ..self })
    }

    pub(super) fn common(self, other: Span) -> Option<Span> {
        self.within(other.range()).filter(|_| self.base == other.base)
    }

    /// The bytes of `part` in `value`, which fills this span.
    pub(super) fn cut(self, values: &mut Values, value: Value, part: Span) -> Value {
        values.extract(value, 8 * (part.offset - self.offset) as u32, 8 * part.bytes as u32)
    }
}

/// A state of memory in [`Memories`]. It comes from lower ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Memory(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum History {
    /// Nothing is known of it. The term is its name.
    Unknown(Term),
    /// Without a value, the life of an object begins, or else ends.
    Write {
        before: Memory,
        span: Span,
        value: Result<Value, bool>,
    },
    Choice {
        test: Term,
        then: Memory,
        otherwise: Memory,
    },
}

/// What a load finds in some of its bytes.
#[derive(Clone, Copy)]
pub(super) enum Found {
    Written(Value),
    /// Whatever this memory holds.
    In(Memory),
}

/// The instructions of the first side that an access stands for. Their memory operands are true of it.
pub(super) type Sources = SmallVec<[Inst; 1]>;

pub(super) struct Memories<'a> {
    histories: IndexSet<History, FxBuildHasher>,
    /// For each, the newest unknown memory that it comes from.
    origins: Vec<Memory>,
    names: FxHashMap<Memory, Term>,
    pub(super) sources: FxHashMap<Memory, Sources>,
    /// The addresses of objects that share no byte. An address that starts from one stays in it.
    pub(super) objects: FxHashSet<Term>,
    subjects: [Subject<'a>; 2],
    pointers: [OnceCell<Pointers<'a>>; 2],
}

impl<'a> Memories<'a> {
    pub(super) fn new(subjects: [Subject<'a>; 2]) -> Memories<'a> {
        let (histories, origins, names, sources, objects, pointers) = Default::default();
        Memories { histories, origins, names, sources, objects, subjects, pointers }
    }

    pub(super) fn add(&mut self, history: History) -> Memory {
        let (index, is_new) = self.histories.insert_full(history);
        let origin = match history {
            History::Unknown(_) => Memory(index as u32),
            History::Write { before, .. } => self.origin(before),
            History::Choice { then, otherwise, .. } => {
                self.origin(then).max(self.origin(otherwise))
            }
        };
        self.origins.extend(is_new.then_some(origin));
        Memory(index as u32)
    }

    pub(super) fn origin(&self, memory: Memory) -> Memory {
        self.origins[memory.0 as usize]
    }

    pub(super) fn history(&self, memory: Memory) -> History {
        self.histories[memory.0 as usize]
    }

    pub(super) fn pointers(&self, side: Side) -> &Pointers<'a> {
        self.pointers[side].get_or_init(|| Pointers::new(self.subjects[side]))
    }

    /// The memory of whichever path is taken.
    pub(super) fn merge(
        &mut self,
        values: &mut Values,
        all: Vec<(Term, Memory)>,
    ) -> Option<Memory> {
        let mut all = values.tests(all).into_iter().rev();
        let last = all.next()?.1;
        Some(all.fold(last, |otherwise, (test, then)| {
            self.add(History::Choice { test, then, otherwise })
        }))
    }

    /// The object that `base` starts from.
    pub(super) fn object(&self, values: &Values, base: Term) -> Option<Term> {
        let mut objects =
            values.solver.graph.plain_addends(base).filter(|it| self.objects.contains(it));
        objects.next().filter(|_| objects.next().is_none())
    }

    /// Whether their addresses keep two spans apart.
    pub(super) fn lie_apart(&self, values: &Values, a: Span, b: Span) -> bool {
        match a.base == b.base {
            true => a.common(b).is_none(),
            false if let Some([least, most]) = values.solver.graph.distance(a.base, b.base) => {
                least + i128::from(a.offset) >= b.range().end.into()
                    || most + i128::from(a.range().end) <= b.offset.into()
            }
            false => self
                .object(values, a.base)
                .zip(self.object(values, b.base))
                .is_some_and(|(a, b)| a != b),
        }
    }

    /// Whether the first side's memory operands keep two accesses apart, of which one writes.
    pub(super) fn are_said_apart(&self, a: &[Inst], b: &[Inst]) -> bool {
        let function = self.subjects[Side::Before].function;
        let are_apart = |&a: &Inst, &b: &Inst| {
            let [a, b] = [a, b].map(|it| &function[it].memory);
            !a.is_empty()
                && !b.is_empty()
                && a.iter().all(|a| {
                    b.iter().all(|b| {
                        self.pointers(Side::Before).relation([a, b], false) == Relation::Apart
                    })
                })
        };
        !a.is_empty() && !b.is_empty() && a.iter().all(|a| b.iter().all(|b| are_apart(a, b)))
    }

    /// The oldest memory that is sure to hold the same in `span`.
    fn skip(&self, values: &Values, mut memory: Memory, span: Span, steps: &mut u32) -> Memory {
        while *steps > 0 {
            *steps -= 1;
            memory = match self.history(memory) {
                History::Write { before, span: other, .. }
                    if self.lie_apart(values, span, other) =>
                {
                    before
                }
                History::Choice { then, otherwise, .. } => {
                    let mut arms = [then, otherwise].map(|it| self.skip(values, it, span, steps));
                    arms.sort_unstable();
                    return if arms[0] == arms[1] { arms[0] } else { memory };
                }
                _ => break,
            };
        }
        memory
    }

    /// The parts of `span` in `memory`, the lowest first.
    pub(super) fn find(
        &self,
        values: &mut Values,
        memory: Memory,
        span: Span,
    ) -> Vec<(Span, Found)> {
        let memory = self.skip(values, memory, span, &mut { MOST_STEPS });
        let History::Write { before, span: written, value } = self.history(memory) else {
            return vec![(span, Found::In(memory))];
        };
        let Some(common) = span.common(written) else { return vec![(span, Found::In(memory))] };
        let value = match value {
            Ok(value) => written.cut(values, value, common),
            Err(_) => values.undefined(8 * common.bytes as u32),
        };
        let [below, above] = [i32::MIN..common.offset, common.range().end..i32::MAX].map(|rest| {
            span.within(rest).map_or(Vec::new(), |rest| self.find(values, before, rest))
        });
        [below, vec![(common, Found::Written(value))], above].concat()
    }

    pub(super) fn value(&mut self, values: &mut Values, span: Span, found: Found) -> Value {
        match found {
            Found::Written(value) => value,
            Found::In(memory) => {
                let name = *self.names.entry(memory).or_insert_with(|| values.graph().symbol(64));
                values.graph().load(name, span.base, span.offset, 8 * span.bytes as u32).into()
            }
        }
    }

    pub(super) fn read(&mut self, values: &mut Values, memory: Memory, span: Span) -> Value {
        let parts = self.find(values, memory, span);
        let parts =
            Vec::from_iter(parts.into_iter().map(|(span, found)| self.value(values, span, found)));
        values.row(&parts)
    }
}
