//! The moves that take the cells from the end of one block to the top of the next, and where they go.
//!
//! They stand in front of the terminators if that harms no other edge and is cheaper, and else in a
//! new block. Those of a closed edge are only stores, which harm nothing.

use mirlathe_ir::Block;

use super::assign::{Assignment, Move, Spot, State, Task};
use super::cells::CellSet;
use super::graph::Edge;
use super::problem::{Origin, Value};

/// Where a parallel copy is made. They sort as they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Site {
    /// In front of a step.
    Step(usize, Phase),
    /// On the edge with this index.
    Edge(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Operands,
    ClosedEdges,
    /// For the edge with this index.
    Hoisted(usize),
}

pub(super) struct ParallelCopy {
    pub(super) site: Site,
    pub(super) frequency: f32,
    pub(super) moves: Vec<Move>,
    /// The cells that matter behind it, besides those that it writes.
    pub(super) occupied: CellSet,
}

/// All parallel copies: those of the steps, and then those of the edges, each as if it had a block.
pub(super) fn copies(task: Task, assignment: &mut Assignment) -> Vec<ParallelCopy> {
    let Task { graph, problem, file, .. } = task;
    let mut all = Vec::new();
    let mut rest = &assignment.moves[..];
    for block in graph.order() {
        let own = rest
            .split_off(..rest.partition_point(|it| it.0 < problem.blocks[block].steps.end))
            .unwrap_or_default();
        all.extend(own.chunk_by(|a, b| a.0 == b.0).map(|moves| ParallelCopy {
            site: Site::Step(moves[0].0, Phase::Operands),
            frequency: graph.frequency(block),
            moves: moves.iter().map(|it| it.1).collect(),
            occupied: assignment.occupied[moves[0].0],
        }));
    }
    for (index, edge) in graph.edges.iter().enumerate() {
        let data = &problem.blocks[edge.from];
        let throw = data.throw.filter(|_| edge.is_unwinding);
        let before = if throw.is_some() {
            &assignment.throws[edge.from]
        } else {
            &assignment.exits[edge.from]
        };
        let (after, mut read) = (&assignment.entries[edge.to], Vec::new());
        let moves = moves_on(task, edge, before, after, &mut read);
        let (site, frequency, occupied) = if edge.is_closed(file.bank.is_per_lane) {
            let step = throw.map_or(data.steps.end - 1, |it| data.steps.start + it);
            (
                Site::Step(step, Phase::ClosedEdges),
                graph.frequency(edge.from),
                assignment.occupied[step],
            )
        } else {
            let defined = after
                .0
                .iter()
                .filter(|it| problem.before_edge(edge.to, edge.nth, it.value).is_some());
            (Site::Edge(index), edge.frequency, defined.map(|it| it.cell).collect())
        };
        assignment.read.extend(read);
        all.extend((!moves.is_empty()).then_some(ParallelCopy {
            site,
            frequency,
            moves,
            occupied,
        }));
    }
    all
}

/// `read` gets the values whose definitions are needed though nothing moves them.
fn moves_on(
    task: Task,
    edge: &Edge,
    before: &State,
    after: &State,
    read: &mut Vec<Value>,
) -> Vec<Move> {
    let (problem, mut moves) = (task.problem, Vec::new());
    let is_phi = |value| problem.values[value].origin == Origin::Phi(edge.to);
    for held in &after.0 {
        let Some(value) = problem.before_edge(edge.to, edge.nth, held.value) else { continue };
        let sources = before.find(value);
        if sources.iter().all(|it| it.cell != held.cell) {
            let from = Spot { value, cell: sources.first().map(|it| it.cell) };
            moves.push(Move { to: Spot { value: held.value, cell: Some(held.cell) }, from });
        }
        read.extend(
            sources
                .first()
                .filter(|it| it.is_dirty && (is_phi(held.value) || !held.is_dirty))
                .map(|it| it.value),
        );
    }
    for held in before
        .0
        .chunk_by(|a, b| a.value == b.value)
        .map(|it| it[0])
        .filter(|it| it.is_dirty && !is_phi(it.value))
    {
        if after.find(held.value).iter().all(|it| !it.is_dirty)
            && task.liveness.next_uses.is_live_at_top(edge.to, held.value)
        {
            moves.push(Move::of(held.value, None, Some(held.cell)));
        }
    }
    for phi in problem.blocks[edge.to].phis.iter().filter(|phi| after.find(phi.result).is_empty()) {
        let Some(value) = phi.inputs[edge.nth].filter(|&it| it != phi.result) else { continue };
        let from = Spot { value, cell: before.find(value).first().map(|it| it.cell) };
        moves.push(Move { to: Spot { value: phi.result, cell: None }, from });
    }
    moves
}

/// Moves the copies of edges in front of their terminators where that is better, and joins those of one site.
pub(super) fn settle(task: Task, assignment: &Assignment, copies: &mut Vec<ParallelCopy>) {
    copies.retain(|copy| !copy.moves.is_empty());
    let mut last: Option<Block> = None;
    for copy in copies.iter_mut() {
        let Site::Edge(index) = copy.site else { continue };
        let edge = &task.graph.edges[index];
        let Some(needed) =
            hoistable(task, assignment, edge, copy).filter(|_| last != Some(edge.from))
        else {
            continue;
        };
        copy.site = Site::Step(task.problem.blocks[edge.from].steps.end - 1, Phase::Hoisted(index));
        (copy.occupied, last) = (copy.occupied | needed, Some(edge.from));
    }
    copies.sort_by_key(|copy| copy.site);
    copies.dedup_by(|later, earlier| {
        let is_same = later.site == earlier.site;
        earlier.moves.extend(later.moves.iter().filter(|_| is_same));
        is_same
    });
    for copy in copies.iter_mut().filter(|it| it.moves.len() > 1) {
        copy.moves.sort_by_key(|it| (it.to.cell, it.to.value));
        copy.moves.dedup_by_key(|it| it.to);
    }
}

/// The cells that the terminators and the other edges need, if `copy` should be made in front of them.
fn hoistable(
    task: Task,
    assignment: &Assignment,
    edge: &Edge,
    copy: &ParallelCopy,
) -> Option<CellSet> {
    let Task { graph, problem, liveness, file, switches } = task;
    let exit = &problem.steps[problem.blocks[edge.from].steps.end - 1];
    let rows = exit
        .uses()
        .filter_map(|it| Some(CellSet::row(assignment.starts[it.pieces.start]?, it.width())));
    let mut needed = rows.fold(CellSet::NONE, |all, it| all | it);
    let reads_memory = exit.uses().any(|it| assignment.starts[it.pieces.start].is_none());
    let others =
        || graph.outgoing(edge.from).iter().filter(|it| it.to != edge.to && !it.is_unwinding);
    let writes_phi_slot =
        copy.moves.iter().any(|it| it.to.cell.is_none() && it.to.value != it.from.value);
    if others().next().is_some() {
        let (count, jump) = (copy.moves.len() as f32, if edge.is_retreating { 1.0 } else { 0.7 });
        // On a GPU a block costs a branch, whichever lanes take it.
        let is_cheaper = !file.budget.occupancy.is_empty()
            || count * graph.frequency(edge.from) <= (count + jump) * edge.frequency;
        if !is_cheaper || writes_phi_slot || switches.split || graph.outgoing(edge.from).len() > 3 {
            return None;
        }
    }
    for other in others() {
        let is_needed = |value| liveness.is_needed_on(problem, other, value);
        needed |= assignment.exits[edge.from]
            .0
            .iter()
            .filter(|it| is_needed(it.value))
            .map(|it| it.cell)
            .collect();
    }
    let harms = copy.moves.iter().filter_map(|it| it.to.cell).any(|cell| needed.contains(cell))
        || reads_memory && writes_phi_slot;
    (!harms).then_some(needed)
}
