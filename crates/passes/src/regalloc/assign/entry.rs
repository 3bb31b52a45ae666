//! Where values are at the top of a block.

use mirlathe_ir::Block;
use smallvec::SmallVec;

use super::{Held, Task, Walk};
use crate::regalloc::cells::Cell;
use crate::regalloc::graph::Edge;
use crate::regalloc::problem::{Arrival, Origin, Value};

/// At a join the planned cell has this share of the votes of the edges.
const PLAN: f32 = 0.45;

impl Walk<'_, '_> {
    pub(super) fn enter(&mut self, block: Block) {
        let Task { graph, problem, liveness, .. } = self.task;
        let (values, first_step) =
            (&self.spilling.entries[block], problem.blocks[block].steps.start);
        values
            .iter()
            .zip(self.plan.entries(block))
            .for_each(|(&value, &segment)| self.segments[value] = Some(segment));
        let mut homeless = values.clone();
        match problem.blocks[block].arrival {
            Arrival::InMemory => {}
            Arrival::Inherited(_) if graph.incoming(block).len() == 1 => {
                let before = graph.incoming(block).flat_map(|edge| &self.result.exits[edge.from].0);
                let live: Vec<Held> = before
                    .filter(|it| liveness.next_uses.is_live_at_top(block, it.value))
                    .copied()
                    .collect();
                live.into_iter().for_each(|it| self.set(it.cell, Some(it.value)));
                homeless.clear();
            }
            Arrival::Inherited(nth) => graph
                .incoming(block)
                .skip(nth)
                .take(1)
                .for_each(|edge| self.inherit(edge, &mut homeless)),
            Arrival::Free => self.vote(block, values),
        }
        homeless.retain(|&value| self.places[value].is_empty());
        for value in homeless {
            let free = self.task.file.usable - self.occupied;
            if let Some(cell) =
                self.choose(value, free & self.result.cells, 2 * first_step).or(free.first())
            {
                self.grow(cell);
                self.set(cell, Some(value));
            }
        }
        for (cell, value) in self
            .occupied
            .iter()
            .filter_map(|cell| Some((cell, self.holders[cell]?)))
            .collect::<Vec<_>>()
        {
            let is_dirty =
                |edge: &Edge| self.result.exits[edge.from].find(value).iter().any(|it| it.is_dirty);
            if problem.values[value].origin == Origin::Phi(block) {
                self.give_birth(value, cell, first_step);
            } else if graph.advancing(block).any(is_dirty) {
                self.dirty.insert(value);
            } else {
                self.dirty.remove(value);
            }
        }
        self.result.entries[block] = self.state();
    }

    /// Leaves in `values` only those that can go anywhere, since they are undefined on `edge`.
    fn inherit(&mut self, edge: &Edge, values: &mut Vec<Value>) {
        values.retain(|&value| {
            let Some(before) = self.task.problem.before_edge(edge.to, edge.nth, value) else {
                return true;
            };
            let cells = self.result.exits[edge.from].find(before).iter().map(|it| it.cell);
            if let Some(cell) = cells.min_by_key(|&it| Some(it) != self.planned(value)) {
                self.set(cell, Some(value));
            }
            false
        });
    }

    /// Each value goes where most runs have it. A loop follows the plan, which knows its back edges.
    fn vote(&mut self, block: Block, values: &[Value]) {
        let Task { graph, problem, .. } = self.task;
        let all: f32 = graph.incoming(block).map(|edge| edge.frequency).sum();
        let planned = if graph.incoming(block).any(|edge| edge.is_retreating) { 2.0 } else { PLAN };
        let mut votes = Vec::new();
        for &value in values {
            let mut own = SmallVec::<[(f32, Value, Cell); 4]>::new();
            own.extend(self.planned(value).map(|cell| (all * planned, value, cell)));
            for edge in graph.advancing(block) {
                let before = problem.before_edge(block, edge.nth, value);
                for held in before.into_iter().flat_map(|it| self.result.exits[edge.from].find(it))
                {
                    match own.iter_mut().find(|it| it.2 == held.cell) {
                        Some(known) => known.0 += edge.frequency,
                        None => own.push((edge.frequency, value, held.cell)),
                    }
                }
            }
            votes.extend(own);
        }
        votes.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, value, cell) in votes {
            if self.places[value].is_empty() && !self.occupied.contains(cell) {
                self.set(cell, Some(value));
            }
        }
    }
}
