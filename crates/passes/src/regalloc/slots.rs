//! Where spilled values are stored, and in which slots.
//!
//! A value is stored once behind its definition, or else wherever it is evicted, if that runs less
//! often. A slot is taken for as long as its value lives. A PHI shares one with its inputs where it
//! can, which saves the moves between them, and values that never meet share one too.

use cranelift_entity::{EntitySet, SecondaryMap};
use mirlathe_analysis::Intervals;

use super::assign::{Assignment, Move, Task};
use super::edges::{ParallelCopy, Phase, Site};
use super::failure::{Result, unsupported};
use super::problem::{Kind, Origin, Value};

/// So many slots are tried for a value before it gets a new one.
const TRIES: usize = 256;

#[derive(Default)]
pub(super) struct Slots {
    pub(super) of_value: SecondaryMap<Value, Option<usize>>,
    /// The shape of each slot.
    pub(super) shapes: Vec<usize>,
    /// Where each value with a slot is live, in the positions of the plan.
    lives: SecondaryMap<Value, Intervals>,
    stored_at_birth: EntitySet<Value>,
}

impl Slots {
    /// Also takes the stores that are not needed out of `copies`, and adds those at definitions.
    pub(super) fn new(
        task: Task,
        assignment: &Assignment,
        copies: &mut Vec<ParallelCopy>,
        may_share: bool,
    ) -> Result<Slots> {
        let (problem, mut slots) = (task.problem, Slots::default());
        let (mut stores, mut spilled) = (SecondaryMap::<Value, f32>::new(), EntitySet::new());
        let is_eviction = |it: &Move| it.to.cell.is_none() && it.to.value == it.from.value;
        for copy in copies.iter_mut() {
            copy.moves.retain(|it| !is_eviction(it) || problem.recipe(it.to.value).is_none());
            let cost = copy.frequency * if matches!(copy.site, Site::Edge(_)) { 1.2 } else { 1.0 };
            copy.moves
                .iter()
                .filter(|it| is_eviction(it))
                .for_each(|it| stores[it.to.value] += cost);
            let at_home =
                copy.moves.iter().flat_map(|it| [it.to, it.from]).filter(|it| it.cell.is_none());
            spilled.extend(at_home.map(|it| it.value).filter(|&it| problem.recipe(it).is_none()));
        }
        let folded = problem
            .steps
            .iter()
            .flat_map(|it| it.uses())
            .filter(|it| assignment.starts[it.pieces.start].is_none());
        spilled.extend(folded.filter_map(|it| problem.pieces[it.pieces.start]));
        if spilled.is_empty() {
            return Ok(slots);
        }
        let mut births = Vec::new();
        for value in spilled.iter() {
            let (Origin::Step(block) | Origin::Phi(block), Some((step, cell))) =
                (problem.values[value].origin, assignment.births[value])
            else {
                continue;
            };
            if task.graph.frequency(block) <= stores[value] * 1.001 {
                slots.stored_at_birth.insert(value);
                let (site, moves) =
                    (Site::Step(step, Phase::Operands), vec![Move::of(value, None, Some(cell))]);
                births.push(ParallelCopy {
                    site,
                    frequency: task.graph.frequency(block),
                    moves,
                    occupied: assignment.occupied[step],
                });
            }
        }
        slots.find_lives(task, &spilled);
        slots.extend_lives(task, copies)?;
        slots.share(task, &spilled, may_share);
        for copy in copies.iter_mut() {
            copy.moves.retain(|it| {
                let is_there = it.from.cell.is_none()
                    || slots.stored_at_birth.contains(it.from.value)
                    || assignment.births[it.from.value].is_none();
                it.to.cell.is_some()
                    || !is_there
                    || slots.of_value[it.to.value] != slots.of_value[it.from.value]
            });
        }
        copies.extend(births);
        Ok(slots)
    }

    fn find_lives(&mut self, task: Task, spilled: &EntitySet<Value>) {
        let Task { graph, problem, liveness, .. } = task;
        let mut since = SecondaryMap::<Value, u32>::new();
        for block in graph.order() {
            let steps = problem.blocks[block].steps.clone();
            liveness
                .next_uses
                .at_top(block)
                .iter()
                .for_each(|it| since[it.0] = 2 * steps.start as u32);
            for index in steps.clone() {
                let step = &problem.steps[index];
                for (_, value) in problem
                    .read_by(step)
                    .filter(|it| spilled.contains(it.1) && liveness.is_last(it.0))
                {
                    self.lives[value].insert(since[value]..=2 * index as u32);
                }
                problem.written_by(step).for_each(|it| since[it.1] = 2 * index as u32 + 1);
            }
            for &(value, _) in
                liveness.next_uses.at_end(block).iter().filter(|it| spilled.contains(it.0))
            {
                self.lives[value].insert(since[value]..=2 * steps.end as u32 - 1);
            }
        }
    }

    /// A PHI behind a closed edge has its slot from the store in front of that edge on.
    fn extend_lives(&mut self, task: Task, copies: &[ParallelCopy]) -> Result {
        for copy in copies {
            let Site::Step(step, Phase::ClosedEdges) = copy.site else { continue };
            let end =
                (step..).find(|&it| task.problem.steps[it].kind == Kind::Exit).unwrap_or(step);
            let range = 2 * step as u32..=2 * end as u32 + 1;
            for phi in
                copy.moves.iter().filter(|it| it.to.value != it.from.value).map(|it| it.to.value)
            {
                if self.lives[phi].meets(&range) {
                    return unsupported(
                        task.problem.steps[step].inst,
                        "a PHI's old value is needed where its edge cannot be split",
                    );
                }
                self.lives[phi].insert(range.clone());
            }
        }
        Ok(())
    }

    fn share(&mut self, task: Task, spilled: &EntitySet<Value>, may_share: bool) {
        let Task { graph, problem, .. } = task;
        // Each web by its leader: its values, and when its slot is taken.
        let mut webs = SecondaryMap::<Value, (Vec<Value>, Intervals)>::new();
        let mut leaders = SecondaryMap::<Value, Option<Value>>::new();
        spilled.iter().for_each(|value| {
            (webs[value], leaders[value]) = ((vec![value], self.lives[value].clone()), Some(value))
        });
        let mut wishes = Vec::new();
        for edge in graph.edges.iter().filter(|_| may_share) {
            let phis =
                problem.blocks[edge.to].phis.iter().filter(|phi| spilled.contains(phi.result));
            wishes.extend(
                phis.filter_map(|phi| Some((edge.frequency, phi.result, phi.inputs[edge.nth]?))),
            );
        }
        wishes.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, a, b) in wishes {
            let Some((a, b)) = leaders[a].zip(leaders[b]).filter(|(a, b)| a != b) else { continue };
            if problem.values[a].shape == problem.values[b].shape && !webs[a].1.overlaps(&webs[b].1)
            {
                let (kept, gone) = if webs[a].0.len() >= webs[b].0.len() { (a, b) } else { (b, a) };
                let (values, taken) = std::mem::take(&mut webs[gone]);
                values.iter().for_each(|&value| leaders[value] = Some(kept));
                webs[kept].0.extend(values);
                webs[kept].1.absorb(taken);
            }
        }
        let mut webs: Vec<_> =
            webs.values_mut().filter(|it| !it.0.is_empty()).map(std::mem::take).collect();
        webs.sort_by_key(|web| web.1.ranges().next().map(|it| *it.start()));
        let mut taken: Vec<Intervals> = Vec::new();
        for (values, life) in webs {
            let shape = problem.values[values[0]].shape;
            let mut tried = (0..taken.len()).rev().take(if may_share { TRIES } else { 0 });
            let slot = tried
                .find(|&slot| self.shapes[slot] == shape && !taken[slot].overlaps(&life))
                .unwrap_or_else(|| {
                    taken.push(Intervals::default());
                    self.shapes.push(shape);
                    taken.len() - 1
                });
            taken[slot].absorb(life);
            values.into_iter().for_each(|value| self.of_value[value] = Some(slot));
        }
    }

    /// The slot of `value`, if that is still its own in front of `step`.
    pub(super) fn holding(&self, value: Value, step: usize) -> Option<usize> {
        self.of_value[value]
            .filter(|_| self.lives[value].meets(&(2 * step as u32..=2 * step as u32)))
    }
}
