//! Which values are in registers at the top of a block.

use cranelift_entity::SecondaryMap;
use mirlathe_ir::Block;
use rustc_hash::FxHashMap;

use super::Spiller;
use crate::regalloc::graph::{Edge, Graph};
use crate::regalloc::problem::{Arrival, Origin, Value};

/// For each loop's header, its own blocks and the headers of the loops directly inside it.
pub(super) type Members = SecondaryMap<Block, Vec<Block>>;

/// Of a loop's blocks, so many are looked at. A deep nest would otherwise take quadratic time.
const BLOCKS_IN_VIEW: usize = 5000;

pub(super) fn members_of_loops(graph: &Graph) -> Members {
    let mut members = Members::new();
    for block in graph.order() {
        let header = graph.loops.header(block);
        let outer = if header == Some(block) { graph.loops.parent(block) } else { header };
        outer.into_iter().for_each(|outer| members[outer].push(block));
    }
    members
}

impl Spiller<'_, '_> {
    pub(super) fn entry(&self, block: Block, loops: &Members) -> Vec<Value> {
        let (problem, mut edges) = (self.problem, self.graph.incoming(block));
        let mut candidates = self.liveness.next_uses.at_top(block).to_vec();
        match problem.blocks[block].arrival {
            Arrival::InMemory => return Vec::new(),
            Arrival::Inherited(nth) => {
                let edge = edges.clone().nth(nth);
                candidates.retain(|it| edge.is_some_and(|edge| self.arrives(edge, it.0)));
            }
            Arrival::Free => {}
        }
        if edges.len() < 2 {
            return candidates.into_iter().map(|it| it.0).collect();
        } else if edges.any(|edge| edge.is_retreating)
            && self.graph.loops.header(block) == Some(block)
        {
            self.keep_for_loop(block, loops, &mut candidates);
        } else {
            candidates
                .retain(|&(value, nearness)| self.is_worth_reloads(block, value, nearness as f32));
        }
        if candidates.len() > self.room.anywhere {
            candidates.sort_by(|a, b| b.1.total_cmp(&a.1));
        }
        candidates.into_iter().take(self.room.anywhere).map(|it| it.0).collect()
    }

    /// Whether `value`, of the block that `edge` leads to, needs no load on it.
    fn arrives(&self, edge: &Edge, value: Value) -> bool {
        self.problem.before_edge(edge.to, edge.nth, value).is_none_or(|before| {
            self.problem.values[before].origin == Origin::Nowhere
                || self.exits[edge.from].binary_search(&before).is_ok()
        })
    }

    /// At a join, a value is reloaded on the edges that lack it if that is rarer than its use.
    fn is_worth_reloads(&self, block: Block, value: Value, nearness: f32) -> bool {
        let (mut all, mut lacking) = (0.0, 0.0);
        for edge in self.graph.advancing(block) {
            all += edge.frequency;
            lacking += if self.arrives(edge, value) { 0.0 } else { edge.frequency };
        }
        if lacking == 0.0 {
            return true;
        }
        let kept = self
            .graph
            .loops
            .header(block)
            .is_some_and(|header| self.result.entries[header].binary_search(&value).is_ok());
        let chance = match () {
            // It would be stored on the other edges.
            _ if self.problem.values[value].origin == Origin::Phi(block) => 0.5 + 0.45 * nearness,
            _ if kept => nearness.max(0.6),
            _ => nearness,
        };
        lacking <= all * chance.min(0.6)
    }

    /// A loop keeps the values that it changes. It keeps another if that is used more often than the
    /// places run that have no room for it.
    fn keep_for_loop(&self, header: Block, loops: &Members, candidates: &mut Vec<(Value, f64)>) {
        let (graph, problem, liveness) = (self.graph, self.problem, self.liveness);
        let is_phi = |value: Value| problem.values[value].origin == Origin::Phi(header);
        let arrives = |value| graph.advancing(header).all(|edge| self.arrives(edge, value));
        let invariants =
            liveness.next_uses.at_top(header).iter().filter(|it| !is_phi(it.0)).count();
        let mut blocks = vec![header];
        for at in 0..BLOCKS_IN_VIEW {
            let Some(&block) = blocks.get(at) else { break };
            blocks.extend(&loops[block]);
        }
        // How many invariants each block has room for, and how often it runs.
        let room_in = |&block: &Block| {
            let pressure = liveness.pressure[block];
            let left = |room: usize, need: usize| (room + invariants).saturating_sub(need);
            let at_calls =
                pressure.across.map_or(usize::MAX, |it| left(self.room.across_calls, it));
            (left(self.room.anywhere, pressure.peak).min(at_calls), graph.frequency(block))
        };
        let mut tight: Vec<(usize, f32)> =
            blocks.iter().map(room_in).filter(|it| it.0 < invariants).collect();
        if tight.is_empty() && candidates.iter().all(|it| arrives(it.0)) {
            return;
        }
        let mut uses: FxHashMap<Value, (f32, Option<Block>)> =
            candidates.iter().map(|it| (it.0, (0.0, None))).collect();
        for &block in &blocks {
            let read = problem.steps[problem.blocks[block].steps.clone()]
                .iter()
                .flat_map(|step| problem.read_by(step))
                .map(|it| it.1);
            let inputs = graph.outgoing(block).iter().flat_map(|edge| {
                problem.blocks[edge.to].phis.iter().filter_map(|phi| phi.inputs[edge.nth])
            });
            for value in read.chain(inputs) {
                if let Some((weight, last)) = uses.get_mut(&value).filter(|it| it.1 != Some(block))
                {
                    (*weight, *last) = (*weight + graph.frequency(block), Some(block));
                }
            }
        }
        let weight = |value: Value| uses.get(&value).map_or(0.0, |it| it.0);
        candidates.sort_by(|a, b| weight(b.0).total_cmp(&weight(a.0)).then(b.1.total_cmp(&a.1)));
        tight.sort_by_key(|it| std::cmp::Reverse(it.0));
        let entries: f32 = graph.advancing(header).map(|edge| edge.frequency).sum();
        let (mut kept, mut evictions) = (0, 0.0);
        candidates.retain(|&(value, _)| {
            while let Some((_, frequency)) = tight.pop_if(|it| it.0 <= kept) {
                evictions += frequency;
            }
            let stays = is_phi(value)
                || weight(value) >= evictions + if arrives(value) { 0.0 } else { entries };
            kept += usize::from(stays && !is_phi(value));
            stays
        });
    }
}
