//! Whether two histories leave the same in memory.
//!
//! Both are followed back to where they meet. Of the writes since then, the bytes that stay must be the
//! same, and two that may overlap must have been written in the same order. How the bytes were grouped
//! into stores does not count.

use std::collections::BTreeMap;

use mirlathe_ir::Inst;
use mirlathe_solver::{Context, Effort, Term};
use rustc_hash::FxHashSet;

use super::memory::{History, Memories, Memory, Span};
use super::refinement::Reliances;
use super::value::{Value, Values};

/// How many choices and writes one comparison may go through.
const MOST_STEPS: usize = 4000;

/// Which bytes matter.
#[derive(Clone, Copy)]
pub(super) enum View<'v> {
    All,
    /// Those outside the spans for which this holds.
    Outside(&'v dyn Fn(&Values, &Memories, Span) -> bool),
    /// Those that a load reads, perhaps with the instruction of the first side that it stands for.
    Load(Span, Option<Inst>),
}

#[derive(Clone, Copy)]
struct Write {
    memory: Memory,
    before: Memory,
    span: Span,
    value: Result<Value, bool>,
}

/// Bytes in a row that come from one write on each side. The first of a list is its newest write.
struct Run {
    span: Span,
    writes: [usize; 2],
}

pub(super) struct Comparison<'c, 'a> {
    pub(super) values: &'c mut Values,
    pub(super) memories: &'c mut Memories<'a>,
    pub(super) reliances: &'c Reliances,
    pub(super) view: View<'c>,
    pub(super) effort: Effort,
    pub(super) steps: usize,
    pub(super) proved: FxHashSet<([Memory; 2], Term)>,
}

impl Comparison<'_, '_> {
    /// Whether the second memory may stand for the first.
    pub(super) fn holds(&mut self, context: Context, pair: [Memory; 2]) -> bool {
        if pair[0] == pair[1] || self.proved.contains(&(pair, context.path)) {
            return true;
        }
        let holds = self.go_back(context, pair, Default::default());
        self.proved.extend(holds.then_some((pair, context.path)));
        holds
    }

    fn matters(&self, write: &Write) -> bool {
        match self.view {
            View::All => true,
            View::Outside(is_left_out) => !is_left_out(self.values, self.memories, write.span),
            View::Load(span, inst) => {
                !self.memories.lie_apart(self.values, span, write.span)
                    && (span.base == write.span.base
                        || !self.memories.are_said_apart(inst.as_slice(), self.sources(write)))
            }
        }
    }

    fn sources(&self, write: &Write) -> &[Inst] {
        self.memories.sources.get(&write.memory).map_or(&[], |it| it)
    }

    fn go_back(
        &mut self,
        context: Context,
        mut pair: [Memory; 2],
        mut lists: [Vec<Write>; 2],
    ) -> bool {
        while pair[0] != pair[1] {
            self.steps += 1;
            self.values.graph().spend(1);
            if self.steps > MOST_STEPS {
                return false;
            }
            let is_write = |it| matches!(self.memories.history(it), History::Write { .. });
            let newer = usize::from(pair[1] > pair[0]);
            let side =
                if is_write(pair[newer]) || !is_write(pair[1 - newer]) { newer } else { 1 - newer };
            match self.memories.history(pair[side]) {
                History::Unknown(_)
                    if matches!(self.memories.history(pair[1 - side]), History::Unknown(_)) =>
                {
                    return false;
                }
                History::Write { before, span, value } => {
                    let write = Write { memory: pair[side], before, span, value };
                    lists[side].extend(self.matters(&write).then_some(write));
                    pair[side] = before;
                }
                history => {
                    let side = if matches!(history, History::Unknown(_)) { 1 - side } else { side };
                    let History::Choice { test, then, otherwise } =
                        self.memories.history(pair[side])
                    else {
                        return false;
                    };
                    let graph = self.values.graph();
                    let paths = [graph.and(context.path, test), graph.and_not(context.path, test)];
                    let arms = [then, otherwise].map(|arm| {
                        std::array::from_fn(|nth| if nth == side { arm } else { pair[nth] })
                    });
                    if let Some(nth) = paths.iter().position(|&it| it == Term::FALSE) {
                        pair = arms[1 - nth];
                    } else if lists.iter().any(|it| !it.is_empty())
                        && self.writes_agree(context, &lists)
                        && self.holds(context, pair)
                    {
                        return true;
                    } else {
                        return (0..2).all(|nth| {
                            let context = Context { path: paths[nth], ..context };
                            self.go_back(context, arms[nth], lists.clone())
                                || self.effort == Effort::Full
                                    && self.values.solver.refute(context, Effort::Quick)
                        });
                    }
                }
            }
        }
        self.writes_agree(context, &lists)
    }

    /// For each byte that stays, the write of each side that it comes from.
    fn last_writes(&self, lists: &[Vec<Write>; 2]) -> BTreeMap<(Term, i32), [Option<usize>; 2]> {
        let mut last = BTreeMap::<_, [Option<usize>; 2]>::new();
        for (side, list) in lists.iter().enumerate() {
            for (nth, write) in list.iter().enumerate() {
                let mut span = match self.view {
                    View::Load(own, _) => own.common(write.span).unwrap_or(write.span),
                    _ => write.span,
                };
                // Of the edge of an object's life, its first bytes and those that are also written tell enough.
                let others =
                    lists.iter().flatten().filter(|it| write.value.is_err() && it.value.is_ok());
                let parts = Vec::from_iter(others.filter_map(|it| it.span.common(span)));
                span.bytes = span.bytes.min(16);
                for offset in parts.into_iter().chain([span]).flat_map(Span::range) {
                    last.entry((span.base, offset)).or_default()[side].get_or_insert(nth);
                }
            }
        }
        last
    }

    fn writes_agree(&mut self, context: Context, lists: &[Vec<Write>; 2]) -> bool {
        let (mut runs, mut lone): (Vec<Run>, Vec<Run>) = Default::default();
        for ((base, offset), writes) in self.last_writes(lists) {
            let (all, writes) = match writes {
                [Some(before), Some(after)] => (&mut runs, [before, after]),
                [Some(before), None] => (&mut lone, [before; 2]),
                _ => return false,
            };
            match all.last_mut() {
                Some(run)
                    if (run.span.base, run.span.range().end, run.writes)
                        == (base, offset, writes) =>
                {
                    run.span.bytes += 1
                }
                _ => all.push(Run { span: Span { base, offset, bytes: 1 }, writes }),
            }
        }
        self.values.graph().spend(runs.len() * runs.len() / 16);
        let keeps_order = |a: &Run, b: &Run| {
            let [x, y] = [a, b].map(|it| &lists[0][it.writes[0]]);
            (a.writes[0] < b.writes[0]) == (a.writes[1] < b.writes[1])
                || self.memories.lie_apart(self.values, a.span, b.span)
                || self.memories.are_said_apart(self.sources(x), self.sources(y))
        };
        runs.iter().enumerate().all(|(nth, a)| runs[..nth].iter().all(|b| keeps_order(a, b)))
            && lone
                .iter()
                .all(|run| self.changes_nothing(context, &lists[0][run.writes[0]..], run.span))
            && runs.iter().all(|run| {
                let [before, after] = [0, 1].map(|side| lists[side][run.writes[side]]);
                match (before.value, after.value) {
                    (Ok(old), Ok(new)) => {
                        let (old, new) = (
                            before.span.cut(self.values, old, run.span),
                            after.span.cut(self.values, new, run.span),
                        );
                        self.refines(context, old, new)
                    }
                    (old, new) => old == new && before.span == after.span,
                }
            })
    }

    /// Whether the newest of `writes` puts into `span` no value, or what was there before them all.
    fn changes_nothing(&mut self, context: Context, writes: &[Write], span: Span) -> bool {
        let [write @ Write { value: Ok(value), .. }, ref older @ ..] = *writes else {
            return false;
        };
        let (value, there) = (
            write.span.cut(self.values, value, span),
            self.memories.read(self.values, write.before, span),
        );
        let is_first = older.iter().all(|it| it.span.common(span).is_none());
        self.values.free_bits(value).count_ones() == 8 * span.bytes as u32
            || is_first && self.refines(context, value, there)
    }

    fn refines(&mut self, context: Context, before: Value, after: Value) -> bool {
        self.values.agrees(context, before, after, self.effort)
            && self.values.is_as_sound(context, self.reliances, before, after)
    }
}
