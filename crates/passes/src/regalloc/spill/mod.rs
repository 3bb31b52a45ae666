//! Decides which values are in registers at the top of each block, and where each leaves them.
//!
//! After Braun and Hack ("Register spilling and live-range splitting for SSA-form programs", 2009):
//! where there is no room, the value goes whose next use is furthest. A call has room only for what it
//! preserves. Nothing is inserted here. A value that is used while it is in no register is reloaded by
//! the assignment, which is also free to evict more, so no mistake made here can give wrong code.

mod entry;

use cranelift_entity::{EntitySet, SecondaryMap};
use mirlathe_analysis::distance_of;
use mirlathe_ir::Block;
use smallvec::SmallVec;

use super::cells::CellSet;
use super::file::RegisterFile;
use super::graph::Graph;
use super::liveness::Liveness;
use super::problem::{Kind, Operand, Problem, Step, Value};

/// A value that needs no store seems so many times as far away.
const REMATERIALIZED: f32 = 3.0;
/// A value that its loop keeps in a register seems so many times as far away: it is reloaded anyway.
const KEPT_BY_LOOP: f32 = 0.5;
/// An operand is read from memory, and not reloaded, unless it is used again within this distance.
const SOON: f32 = 12.0;

/// Why a value leaves the registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// A step needs more cells than there are.
    Pressure,
    /// A call preserves too few, or too few that are worth saving.
    Call,
    /// It is not wanted at the top of a block, or has no place there.
    Edge,
    /// The operands of a step left it no cell.
    Constraints,
}

/// How many values may be in registers.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub(super) anywhere: usize,
    pub(super) across_calls: usize,
}

#[derive(Default)]
pub(super) struct Spilling {
    /// What is in registers at the top of each block, in order.
    pub(super) entries: SecondaryMap<Block, Vec<Value>>,
    /// Each step with a value that is in no register behind it, in the order of the steps.
    evictions: Vec<(usize, Value, Cause)>,
    /// The pieces that are read from memory, unless they happen to be in a register, in order.
    folded: Vec<usize>,
}

impl Spilling {
    pub(super) fn evicted_by(&self, step: usize) -> impl Iterator<Item = (Value, Cause)> {
        let rest = &self.evictions[self.evictions.partition_point(|it| it.0 < step)..];
        rest.iter().take_while(move |it| it.0 == step).map(|it| (it.1, it.2))
    }

    pub(super) fn is_folded(&self, operand: &Operand) -> bool {
        self.folded.binary_search(&operand.pieces.start).is_ok()
    }
}

struct Spiller<'a, 'g> {
    graph: &'a Graph,
    file: &'a RegisterFile<'g>,
    problem: &'a Problem<'g>,
    liveness: &'a Liveness,
    room: Room,
    /// Whether an operand can be read from memory. It is taken to be, if the answer is yes.
    fold: &'a mut dyn FnMut(&Operand) -> bool,
    result: Spilling,
    /// What is in registers at the end of each block, in order.
    exits: SecondaryMap<Block, Vec<Value>>,
    held: Vec<Value>,
    is_held: EntitySet<Value>,
    /// The distance of each held value's next use from the top of the block.
    next: SecondaryMap<Value, f32>,
    block: Block,
}

pub(super) fn spill(
    graph: &Graph,
    file: &RegisterFile,
    problem: &Problem,
    liveness: &Liveness,
    room: Room,
    fold: &mut dyn FnMut(&Operand) -> bool,
) -> Spilling {
    let (result, exits, held, is_held, next) = Default::default();
    let mut spiller = Spiller {
        graph,
        file,
        problem,
        liveness,
        room,
        fold,
        result,
        exits,
        held,
        is_held,
        next,
        block: Block::from_u32(0),
    };
    let loops = entry::members_of_loops(graph);
    for block in graph.order() {
        let mut entry = spiller.entry(block, &loops);
        entry.sort_unstable();
        spiller.walk(block, &entry);
        spiller.result.entries[block] = entry;
    }
    spiller.result.folded.sort_unstable();
    spiller.result
}

impl Spiller<'_, '_> {
    fn walk(&mut self, block: Block, entry: &[Value]) {
        let (problem, liveness) = (self.problem, self.liveness);
        let (steps, top) = (problem.blocks[block].steps.clone(), liveness.next_uses.at_top(block));
        self.block = block;
        entry.iter().for_each(|&value| self.hold(value, f32::INFINITY));
        for index in steps.clone().rev() {
            problem
                .read_by(&problem.steps[index])
                .for_each(|(_, value)| self.next[value] = liveness.distances[index]);
        }
        for &value in entry {
            if self.next[value] == f32::INFINITY {
                let nearness =
                    top.binary_search_by_key(&value, |it| it.0).map_or(0.0, |at| top[at].1);
                self.next[value] = distance_of(nearness) as f32;
            }
        }
        steps.for_each(|index| self.step(index));
        self.held.iter().for_each(|&value| _ = self.is_held.remove(value));
        self.exits[block] = self.held.drain(..).collect();
        self.exits[block].sort_unstable();
    }

    fn hold(&mut self, value: Value, next: f32) {
        self.held.extend(self.is_held.insert(value).then_some(value));
        self.next[value] = next;
    }

    fn release(&mut self, value: Value) {
        if let Some(at) = self
            .is_held
            .remove(value)
            .then(|| self.held.iter().position(|&it| it == value))
            .flatten()
        {
            self.held.swap_remove(at);
        }
    }

    fn step(&mut self, index: usize) {
        let (problem, liveness, step) = (self.problem, self.liveness, &self.problem.steps[index]);
        let (mut read, mut passing) =
            (SmallVec::<[Value; 8]>::new(), SmallVec::<[Value; 4]>::new());
        for operand in step.uses() {
            if self.folds(index, operand) {
                self.result.folded.push(operand.pieces.start);
                continue;
            }
            for (piece, value) in problem.values_of(operand) {
                // To keep what was loaded only to be overwritten would cost as much as to load it again.
                let is_overwritten =
                    step.clobbers.is_some() || operand.tie.is_some() && step.kind != Kind::Untiable;
                passing.extend(
                    (liveness.is_last(piece) || is_overwritten && !self.is_held.contains(value))
                        .then_some(value),
                );
                self.hold(value, liveness.next[piece]);
                read.push(value);
            }
        }
        let demand = liveness.demand(problem, step);
        self.limit(
            index,
            self.room.anywhere.saturating_sub(demand.reading),
            Cause::Pressure,
            &|it| !read.contains(&it),
        );
        for value in passing {
            if self.is_held.contains(value) && self.next[value] != f32::INFINITY {
                self.result.evictions.push((index, value, Cause::Pressure));
            }
            self.release(value);
        }
        if step.clobbers.is_some() {
            self.cross_call(index, step);
        }
        self.limit(
            index,
            self.room.anywhere.saturating_sub(demand.writing),
            Cause::Pressure,
            &|_| true,
        );
        for (piece, value) in problem.written_by(step).filter(|it| !liveness.is_last(it.0)) {
            self.hold(value, liveness.next[piece]);
        }
    }

    fn folds(&mut self, index: usize, operand: &Operand) -> bool {
        let (problem, step, piece) =
            (self.problem, &self.problem.steps[index], operand.pieces.start);
        let Some(value) = problem.pieces[piece]
            .filter(|&it| !self.is_held.contains(it) && problem.recipe(it).is_none())
        else {
            return false;
        };
        let has_use_for_register = self.liveness.next[piece] - self.liveness.distances[index]
            < SOON
            && self.held.len() < self.room.anywhere
            && step.clobbers.is_none();
        operand.tie.is_none()
            && !has_use_for_register
            && problem.read_by(step).filter(|it| it.1 == value).count() == 1
            && (self.fold)(operand)
    }

    fn cross_call(&mut self, index: usize, step: &Step) {
        let (problem, usable) = (self.problem, self.file.usable);
        let named =
            step.operands.iter().filter_map(Operand::fixed).fold(CellSet::NONE, |all, it| all | it);
        let safe = |value| usable - named - problem.clobbered(step, value);
        let data = &problem.blocks[self.block];
        let (throws, length) = (
            data.throw == Some(index - data.steps.start),
            self.liveness.distances[data.steps.end - 1],
        );
        // A landing pad finds its values in memory.
        let is_only_for_pad = |value: Value| {
            let mut normal =
                self.graph.outgoing(self.block).iter().filter(|edge| !edge.is_unwinding);
            throws
                && self.next[value] > length
                && !normal.any(|edge| self.liveness.is_needed_on(problem, edge, value))
        };
        let lost: Vec<Value> = self
            .held
            .iter()
            .copied()
            .filter(|&it| safe(it).is_empty() || is_only_for_pad(it))
            .collect();
        let preserved = self.held.iter().map(|&it| safe(it).len()).max().unwrap_or(0);
        for value in lost {
            self.release(value);
            self.result.evictions.push((index, value, Cause::Call));
        }
        self.limit(index, preserved.min(self.room.across_calls), Cause::Call, &|_| true);
    }

    /// Evicts the furthest of the values that `may_go` until there are only so many.
    fn limit(&mut self, index: usize, most: usize, cause: Cause, may_go: &dyn Fn(Value) -> bool) {
        let Some(excess) = self.held.len().checked_sub(most).filter(|&it| it > 0) else { return };
        let kept = self
            .graph
            .loops
            .header(self.block)
            .map_or(&[][..], |header| &self.result.entries[header]);
        // Where there are cells to spare, only values that need no store are evicted.
        let remade = if self.room.anywhere < self.file.usable.len() && cause == Cause::Pressure {
            1e9
        } else {
            REMATERIALIZED
        };
        let remoteness = |value: Value| {
            let distance = self.next[value] - self.liveness.distances[index] + 1.0;
            let factor = if self.problem.recipe(value).is_some() { remade } else { 1.0 };
            distance * factor * if kept.binary_search(&value).is_ok() { KEPT_BY_LOOP } else { 1.0 }
        };
        let mut candidates: Vec<(f32, Value)> =
            self.held.iter().filter(|&&it| may_go(it)).map(|&it| (remoteness(it), it)).collect();
        candidates.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        for (_, value) in candidates.into_iter().take(excess) {
            self.release(value);
            self.result.evictions.push((index, value, cause));
        }
    }
}
