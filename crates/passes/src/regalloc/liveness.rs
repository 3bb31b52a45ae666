//! Where each value is next used, and how many cells each step needs.

use cranelift_entity::SecondaryMap;
use mirlathe_analysis::{BlockUses, NextUses, distance_of};
use mirlathe_ir::Block;
use smallvec::SmallVec;

use super::graph::{Edge, Graph};
use super::problem::{Kind, Operand, Origin, Problem, Role, Step, Value};

/// The distance that a call counts for; any other step counts for 1.
const CALL_LENGTH: f32 = 15.0;

pub(super) struct Liveness {
    pub(super) next_uses: NextUses<Value>,
    /// The distance of each step from the top of its block.
    pub(super) distances: Vec<f32>,
    /// For each piece, the same for the next use of its value behind the step. It is infinite if there is none.
    pub(super) next: Vec<f32>,
    pub(super) pressure: SecondaryMap<Block, Pressure>,
    /// For each call, its frequency and how many values live across it that cannot be rematerialized.
    pub(super) calls: Vec<(f32, usize)>,
}

/// The most cells that are needed anywhere in some code.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pressure {
    pub(super) peak: usize,
    /// The same if all is rematerialized that can be.
    pub(super) least_peak: usize,
    /// For the values that live across a call, if there is a call.
    pub(super) across: Option<usize>,
}

impl Pressure {
    fn max(self, other: Pressure) -> Pressure {
        Pressure {
            peak: self.peak.max(other.peak),
            least_peak: self.least_peak.max(other.least_peak),
            across: self.across.max(other.across),
        }
    }
}

/// The cells that a step needs besides one for each value that it reads or that lives through it.
pub(super) struct Demand {
    /// As it reads: for values that must be in two places, and for early results.
    pub(super) reading: usize,
    /// As it writes.
    pub(super) writing: usize,
}

impl Liveness {
    pub(super) fn new(graph: &Graph, problem: &Problem) -> Liveness {
        let mut blocks = SecondaryMap::<Block, BlockUses<Value>>::new();
        let mut distances = Vec::with_capacity(problem.steps.len());
        let is_live = |&value: &Value| problem.values[value].origin != Origin::Nowhere;
        for block in graph.order() {
            let (own, mut distance) = (&mut blocks[block], 0.0);
            own.phis.extend(problem.blocks[block].phis.iter().map(|phi| phi.result));
            for step in &problem.steps[problem.blocks[block].steps.clone()] {
                distances.push(distance);
                own.uses.extend(
                    problem
                        .read_by(step)
                        .map(|it| it.1)
                        .filter(is_live)
                        .map(|value| (value, distance.into())),
                );
                own.defs.extend(problem.written_by(step).map(|it| it.1));
                distance += if step.clobbers.is_some() { CALL_LENGTH } else { 1.0 };
            }
            own.length = distance.into();
            for (nth, edge) in graph.outgoing(block).iter().enumerate() {
                let phis = problem.blocks[edge.to].phis.iter();
                own.inputs.extend(
                    phis.map(|phi| (nth, phi.inputs[edge.nth].filter(is_live), phi.result)),
                );
            }
        }
        let next_uses =
            NextUses::new(&graph.cfg, &graph.frequencies, &blocks, problem.values.len());
        let mut next = vec![f32::INFINITY; problem.pieces.len()];
        let mut ahead = SecondaryMap::with_default(f32::INFINITY);
        for block in graph.order() {
            let length = blocks[block].length;
            next_uses.at_end(block).iter().for_each(|&(value, nearness)| {
                ahead[value] = (length + distance_of(nearness)) as f32
            });
            for index in problem.blocks[block].steps.clone().rev() {
                let step = &problem.steps[index];
                problem.written_by(step).for_each(|(piece, value)| {
                    next[piece] = std::mem::replace(&mut ahead[value], f32::INFINITY)
                });
                problem.read_by(step).for_each(|(piece, value)| next[piece] = ahead[value]);
                problem
                    .read_by(step)
                    .map(|it| it.1)
                    .filter(is_live)
                    .for_each(|value| ahead[value] = distances[index]);
            }
            next_uses.at_top(block).iter().for_each(|it| ahead[it.0] = f32::INFINITY);
        }
        Liveness { next_uses, distances, next, pressure: SecondaryMap::new(), calls: Vec::new() }
    }

    /// Whether nothing reads the value of `piece` behind its step.
    pub(super) fn is_last(&self, piece: usize) -> bool {
        self.next[piece] == f32::INFINITY
    }

    /// Whether `value` is live on `edge`, or is handed to a PHI on it.
    pub(super) fn is_needed_on(&self, problem: &Problem, edge: &Edge, value: Value) -> bool {
        self.next_uses.is_live_at_top(edge.to, value)
            || problem.blocks[edge.to].phis.iter().any(|it| it.inputs[edge.nth] == Some(value))
    }

    /// Fills in `pressure` and `calls`.
    pub(super) fn weigh(&mut self, graph: &Graph, problem: &Problem) {
        let is_lasting = |value: Value| usize::from(problem.values[value].recipe.is_none());
        for block in graph.order() {
            let top = self.next_uses.at_top(block);
            let (mut live, mut lasting) = (top.len(), top.iter().map(|it| is_lasting(it.0)).sum());
            let mut pressure = Pressure { peak: live, least_peak: lasting, across: None };
            for step in &problem.steps[problem.blocks[block].steps.clone()] {
                let (mut read, mut dying, mut made) = (SmallVec::<[Value; 8]>::new(), 0, 0);
                for (piece, value) in problem.read_by(step) {
                    if read.contains(&value) {
                        continue;
                    }
                    read.push(value);
                    if !self.is_last(piece) {
                        made += 1 - is_lasting(value);
                        continue;
                    }
                    dying += 1;
                    if problem.values[value].origin != Origin::Nowhere {
                        (live, lasting) = (live - 1, lasting - is_lasting(value));
                    }
                }
                let Demand { reading, writing } = self.demand(problem, step);
                let across = step.clobbers.map(|_| live);
                let (peak, least_peak) = (
                    live + (dying + reading).max(writing),
                    lasting + (dying + made + reading).max(writing),
                );
                pressure = pressure.max(Pressure { peak, least_peak, across });
                self.calls.extend(across.map(|_| (graph.frequency(block), lasting)));
                for (_, value) in problem.written_by(step).filter(|it| !self.is_last(it.0)) {
                    (live, lasting) = (live + 1, lasting + is_lasting(value));
                }
            }
            self.pressure[block] = pressure;
        }
    }

    pub(super) fn total_pressure(&self) -> Pressure {
        self.pressure.values().fold(Pressure::default(), |all, &it| all.max(it))
    }

    pub(super) fn demand(&self, problem: &Problem, step: &Step) -> Demand {
        let mut demand = Demand { reading: 0, writing: 0 };
        // The values that are bound to a place: by a tuple or a physical register.
        let mut bound = SmallVec::<[Value; 8]>::new();
        for (index, operand) in step.operands.iter().enumerate() {
            let values = &problem.pieces[operand.pieces.clone()];
            if !operand.is_use() {
                demand.writing += operand.width();
                demand.reading += if operand.role == Role::EarlyDef && !step.is_tied(index) {
                    operand.width()
                } else {
                    0
                };
                continue;
            }
            let is_twin = |it: &Operand| {
                it.is_use()
                    && it.starts == operand.starts
                    && problem.pieces[it.pieces.clone()] == *values
            };
            let is_bound = (operand.width() > 1 || operand.view.is_none())
                && !step.operands[..index].iter().any(is_twin);
            let is_overwritten = operand.tie.is_some() && step.kind != Kind::Untiable;
            for (piece, value) in problem.values_of(operand) {
                demand.reading += usize::from(
                    is_bound && bound.contains(&value) || is_overwritten && !self.is_last(piece),
                );
                bound.extend(is_bound.then_some(value));
            }
        }
        demand
    }
}
