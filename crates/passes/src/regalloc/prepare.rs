//! Makes a problem ready to be solved: drops what is dead, gives closed edges what they need, and
//! commutes instructions whose tied input lives on.

use cranelift_entity::{EntitySet, SecondaryMap};
use mirlathe_ir::{Function, Inst, OperandRef};
use mirlathe_semantics::Machine;
use rustc_hash::{FxHashMap, FxHashSet};

use super::failure::{Result, unsupported};
use super::file::RegisterFile;
use super::graph::Graph;
use super::liveness::Liveness;
use super::merge::merge_phis;
use super::problem::{Arrival, Kind, Operand, Origin, Problem, Role, Step, Value};

pub(super) struct Preparation<'a, 'g> {
    pub(super) function: &'a mut Function,
    pub(super) machine: &'a Machine<'a>,
    pub(super) graph: &'a Graph,
    pub(super) file: &'a RegisterFile<'g>,
    pub(super) problem: &'a mut Problem<'g>,
    pub(super) spent: &'a mut Vec<Inst>,
}

impl<'g> Preparation<'_, 'g> {
    pub(super) fn run(mut self) -> Result<Liveness> {
        self.choose_arrivals()?;
        merge_phis(self.graph, self.problem);
        self.remake_phi_inputs();
        self.drop_dead_values();
        let mut liveness = Liveness::new(self.graph, self.problem);
        if self.graph.order().take(1).any(|entry| !liveness.next_uses.at_top(entry).is_empty()) {
            return unsupported(None, "a definition does not dominate a use");
        }
        if self.duplicate_shared_inputs(&liveness) {
            liveness = Liveness::new(self.graph, self.problem);
        }
        self.check_throws(&liveness)?;
        self.commute(&liveness);
        liveness.weigh(self.graph, self.problem);
        Ok(liveness)
    }

    fn choose_arrivals(&mut self) -> Result {
        let is_per_lane = self.file.bank.is_per_lane;
        for block in self.graph.order() {
            let edges = self.graph.incoming(block);
            let mut closed = edges.clone().filter(|edge| edge.is_closed(is_per_lane));
            self.problem.blocks[block].arrival = match (closed.next(), closed.next()) {
                _ if self.function[block].is_landing_pad() => Arrival::InMemory,
                _ if edges.len() == 1 => Arrival::Inherited(0),
                (None, _) => Arrival::Free,
                (Some(edge), None) if !edge.is_retreating => Arrival::Inherited(edge.nth),
                _ if is_per_lane => {
                    return unsupported(
                        self.function.layout().first_inst(block),
                        "the lanes of several branches wait at its block",
                    );
                }
                _ => Arrival::InMemory,
            };
        }
        Ok(())
    }

    /// A cheap constant is made on the edge, unless it is there already for nothing else.
    fn remake_phi_inputs(&mut self) {
        let (graph, problem) = (self.graph, &mut *self.problem);
        let mut uses = SecondaryMap::<Value, u32>::new();
        let inputs = problem
            .blocks
            .values()
            .flat_map(|it| &it.phis)
            .flat_map(|phi| phi.inputs.iter().flatten().copied());
        inputs
            .chain(problem.steps.iter().flat_map(|it| problem.read_by(it)).map(|it| it.1))
            .for_each(|value| uses[value] += 1);
        for edge in &graph.edges {
            let is_in_memory = problem.blocks[edge.to].arrival == Arrival::InMemory;
            for nth in 0..problem.blocks[edge.to].phis.len() {
                let is_shared = |&value: &Value| {
                    is_in_memory
                        || uses[value] > 1
                        || problem.values[value].origin != Origin::Step(edge.from)
                };
                if let Some(input) =
                    problem.blocks[edge.to].phis[nth].inputs[edge.nth].filter(is_shared)
                {
                    problem.blocks[edge.to].phis[nth].inputs[edge.nth] =
                        Some(problem.afresh(input));
                }
            }
        }
    }

    /// PHIs that no step needs, and instructions that can be rematerialized and whose results are not read.
    fn drop_dead_values(&mut self) {
        let problem = &mut *self.problem;
        let mut pending: Vec<Value> =
            problem.steps.iter().flat_map(|it| problem.read_by(it)).map(|it| it.1).collect();
        let mut needed = EntitySet::new();
        while let Some(value) = pending.pop() {
            if let (true, Origin::Phi(block)) = (needed.insert(value), problem.values[value].origin)
            {
                pending.extend(
                    problem
                        .phi(block, value)
                        .into_iter()
                        .flat_map(|phi| phi.inputs.iter().flatten()),
                );
            }
        }
        problem
            .blocks
            .values_mut()
            .for_each(|block| block.phis.retain(|phi| needed.contains(phi.result)));
        for index in 0..problem.steps.len() {
            let step = &problem.steps[index];
            let is_dead = |(_, value)| !needed.contains(value) && problem.recipe(value).is_some();
            if step.defs().next().is_some() && problem.written_by(step).all(is_dead) {
                self.spent.extend(step.inst);
                problem.steps[index].operands.clear();
            }
        }
    }

    /// A PHI behind a closed edge stays where its input is, so that needs a cell of its own. Returns
    /// whether any had to be copied.
    fn duplicate_shared_inputs(&mut self, liveness: &Liveness) -> bool {
        let (graph, problem) = (self.graph, &mut *self.problem);
        let mut copies = FxHashMap::<_, Vec<Step>>::default();
        for edge in graph.edges.iter().filter(|edge| edge.is_closed(self.file.bank.is_per_lane)) {
            if problem.blocks[edge.to].arrival != Arrival::Inherited(edge.nth) {
                continue;
            }
            let mut taken = FxHashSet::default();
            for nth in 0..problem.blocks[edge.to].phis.len() {
                let Some(input) = problem.blocks[edge.to].phis[nth].inputs[edge.nth] else {
                    continue;
                };
                let is_own = problem.values[input].origin != Origin::Nowhere
                    && !liveness.next_uses.is_live_at_top(edge.to, input);
                if is_own && taken.insert(input) {
                    continue;
                }
                let view = self.file.shapes[problem.values[input].shape];
                let copy = problem.new_value(Origin::Step(edge.from), view.shape);
                problem.values[copy].name = problem.values[input].name;
                let mut step = Step::new(
                    Kind::Imaginary,
                    None,
                    graph.exit(edge.from, self.file.bank.is_per_lane),
                );
                for (role, value, tie) in [(Role::Def, copy, None), (Role::Use, input, Some(0))] {
                    let pieces = problem.new_pieces(&[Some(value)]);
                    step.operands.push(Operand {
                        role,
                        pieces,
                        starts: view.starts,
                        view: Some(view),
                        site: None,
                        tie,
                    });
                }
                copies.entry(edge.from).or_default().push(step);
                problem.blocks[edge.to].phis[nth].inputs[edge.nth] = Some(copy);
            }
        }
        if copies.is_empty() {
            return false;
        }
        let mut old = std::mem::take(&mut problem.steps).into_iter();
        for block in graph.order() {
            let (first, count) = (problem.steps.len(), problem.blocks[block].steps.len());
            problem.steps.extend(old.by_ref().take(count - 1));
            problem.steps.extend(copies.remove(&block).into_iter().flatten().chain(old.next()));
            problem.blocks[block].steps = first..problem.steps.len();
        }
        true
    }

    /// What a landing pad needs must be there before the call.
    fn check_throws(&self, liveness: &Liveness) -> Result {
        let problem = &*self.problem;
        for edge in self.graph.edges.iter().filter(|edge| edge.is_unwinding) {
            let from = &problem.blocks[edge.from];
            let is_needed = |value| liveness.is_needed_on(problem, edge, value);
            let mut late = problem.steps[from.steps.clone()].iter().skip(from.throw.unwrap_or(0));
            if let Some(step) = late.find(|step| problem.written_by(step).any(|it| is_needed(it.1)))
            {
                return unsupported(
                    step.inst,
                    "a landing pad needs its result, which is made behind the call",
                );
            }
        }
        Ok(())
    }

    /// Ties the result to the other input where that saves a copy.
    fn commute(&mut self, liveness: &Liveness) {
        let phis = self.problem.blocks.values().flat_map(|block| &block.phis);
        let joined: FxHashSet<(Value, Value)> =
            phis.flat_map(|phi| phi.inputs.iter().flatten().map(|&it| (it, phi.result))).collect();
        for index in 0..self.problem.steps.len() {
            let (problem, step) = (&*self.problem, &self.problem.steps[index]);
            let Some(tied) = step.operands.iter().position(|it| it.tie.is_some()) else { continue };
            let only = |operand: &Operand| {
                problem.pieces[operand.pieces.start].filter(|_| operand.width() == 1)
            };
            let (a, result) = (&step.operands[tied], step.defs().next().and_then(only));
            let merit = |it: &Operand| {
                let dies = only(it).is_none() || liveness.is_last(it.pieces.start);
                (dies, dies && result.zip(only(it)).is_some_and(|pair| joined.contains(&pair)))
            };
            let is_better = |b: &Operand| {
                let same_class = a
                    .view
                    .zip(b.view)
                    .is_some_and(|(a, b)| (a.bits, a.is_high) == (b.bits, b.is_high));
                b.is_use()
                    && b.tie.is_none()
                    && same_class
                    && (b.width(), a.width()) == (1, 1)
                    && only(b).is_some()
                    && merit(b) > merit(a)
            };
            let Some(other) = step.operands.iter().position(is_better) else { continue };
            let (Some(a), Some(b)) = (a.site, step.operands[other].site) else { continue };
            if self.exchange(a, b) {
                let operands = &mut self.problem.steps[index].operands;
                let pieces = operands[tied].pieces.clone();
                operands[tied].pieces = std::mem::replace(&mut operands[other].pieces, pieces);
            }
        }
    }

    /// Makes the instruction do the same with the values of two operands exchanged, if it can.
    fn exchange(&mut self, a: OperandRef, b: OperandRef) -> bool {
        let data = &self.function[a.inst];
        let Some(instruction) =
            self.machine.decode(self.function, data).filter(|it| it.rewrites.commutes)
        else {
            return false;
        };
        let opcode = instruction.opcode;
        let rewritten = self.machine.commutes(opcode).find_map(|commute| {
            let source = |index| {
                if index == a.index {
                    b.index
                } else if index == b.index {
                    a.index
                } else {
                    index
                }
            };
            let stays = commute.rewrite.sources().enumerate().all(|(index, from)| {
                from.map_or(data.reg(index).is_none(), |from| from == source(index))
            });
            let is_alike = commute.rewrite.opcode.operands().eq(opcode.operands());
            // Another opcode may set the flags in another way.
            let is_same = commute.rewrite.opcode == opcode
                || data.regs().all(|(_, it)| !it.is_implicit() || it.is_use());
            (stays && is_alike && is_same)
                .then(|| Some((commute.rewrite.opcode, commute.rewrite.operands(data, None)?)))?
        });
        let Some((opcode, operands)) = rewritten else { return false };
        let data = &mut self.function[a.inst];
        data.opcode = opcode.symbol();
        for (old, new) in
            data.operands.iter_mut().zip(operands).filter(|it| it.1.as_reg().is_none())
        {
            *old = new;
        }
        true
    }
}
