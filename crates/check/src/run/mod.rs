//! Runs the product symbolically, and gathers what must be proved.
//!
//! Each node with several ways in is the root of a tree that reaches up to the next such nodes. At a
//! root every cell holds a fresh atom; within the tree, terms are built from those.

mod cells;
mod effects;
mod runner;
mod steps;
mod trace;

use mirlathe_ir::FrameState;
use mirlathe_semantics::{Control, Logic};

pub(crate) use self::runner::Liveness;
use self::runner::Runner;
pub(crate) use self::trace::{Claim, End, Obligation, Role, Trace};
use crate::guard::Guard;
use crate::product::{Content, Node, Product};
use crate::program::{CELL_BITS, Cell, Kind, OpId, Place, Programs};
use crate::terms::{Atom, Value};
use crate::verdict::{Side, Site};

pub(crate) fn run(programs: &Programs, product: &Product, liveness: Liveness) -> Trace {
    let mut trace = Trace::default();
    let (node, time) = (product.entry(), trace.terms.add(Atom::Arrival(product.entry())));
    let end = End { root: node, moment: 0, time, facts: Guard::ALWAYS };
    let mut runner = Runner {
        programs,
        liveness,
        trace,
        node,
        end,
        time,
        effects: Default::default(),
        lanes: Default::default(),
    };
    for data in product.nodes.values() {
        if matches!(&data.content, Content::Segment { chunks, .. } if !runner.is_in_step(chunks)) {
            data.successors.iter().for_each(|&next| runner.trace.out_of_step[next] = true);
        }
    }
    for root in product.nodes.keys().filter(|&node| product.is_root(node)) {
        runner.tree(product, root);
    }
    runner.trace.obligations.sort_by_key(|obligation| obligation.node);
    runner.trace
}

impl Runner<'_> {
    fn tree(&mut self, product: &Product, root: Node) {
        enum Visit {
            Enter(Node, End),
            Leave(usize),
        }
        let time = self.trace.terms.add(Atom::Arrival(root));
        let mut stack =
            vec![Visit::Enter(root, End { root, moment: 0, time, facts: Guard::ALWAYS })];
        while let Some(visit) = stack.pop() {
            match visit {
                Visit::Leave(mark) => self.trace.cells.leave(mark),
                Visit::Enter(node, start) => {
                    stack.push(Visit::Leave(self.trace.cells.enter()));
                    (self.node, self.end) = (node, End { moment: self.trace.cells.now, ..start });
                    self.visit(product, node);
                    self.trace.ends[node] = Some(self.end);
                    let inner = product.nodes[node]
                        .successors
                        .iter()
                        .rev()
                        .filter(|&&next| !product.is_root(next));
                    stack.extend(inner.map(|&next| Visit::Enter(next, self.end)));
                }
            }
        }
    }

    fn visit(&mut self, product: &Product, node: Node) {
        match product.nodes[node].content {
            Content::Segment { ref chunks, taken } => {
                self.learn(taken);
                let shares = |&next: &Node| product.is_root(next) && !self.trace.out_of_step[next];
                self.segment(chunks, product.nodes[node].successors.iter().any(shares));
            }
            Content::Decision { ops: Some(ops), opposite, returns } => {
                self.time = self.end.time;
                let applied = ops.map(|op| self.apply(op));
                self.require(if opposite {
                    Claim::OppositeInputs(applied)
                } else {
                    Claim::Inputs(applied)
                });
                if returns {
                    self.leave_function(ops);
                }
                for (op, applied) in ops.into_iter().zip(applied) {
                    self.write_results(op, |output| Atom::Out(applied, output));
                }
            }
            Content::Join | Content::Decision { .. } => {}
        }
    }

    /// A branch that is taken when no lane is active tells that the one we follow is not.
    fn learn(&mut self, taken: Option<(OpId, bool)>) {
        let Some((op, taken)) = taken else { return };
        if self.programs.ops[op].taken_when_idle == Some(taken)
            && let Some(active) = self.active(Side::Before)
        {
            let active = self.trace.guards.bit(&self.trace.terms, &active);
            self.end.facts = self.trace.guards.combine(Logic::AndNot, self.end.facts, active);
        }
    }

    fn leave_function(&mut self, ops: [OpId; 2]) {
        let programs = self.programs;
        let sites = ops.map(|op| Some(programs.ops[op].site));
        if programs.instruction(ops[0]).is_some_and(|it| it.footprint.control == Control::Halts) {
            return;
        }
        let reserved = Side::BOTH.map(|side| self.reserved_values(side));
        self.require_reserved(reserved, sites);
        let [before, after] = programs.sides.each_ref().map(|side| side.frame);
        for (reg, place) in &programs.preserved {
            let mut values = Side::BOTH.map(|side| self.read_place(side, place));
            let entry = self.at_entry(place);
            let is_free = [before, after] == [FrameState::Unstated; 2]
                && values[Side::Before] != entry
                && self.is_made_anew(&values[Side::Before]);
            if is_free || values[Side::After] == entry {
                continue;
            } else if before == FrameState::Abstract {
                values[Side::Before] = entry;
            }
            self.require(Claim::Register {
                role: Role::CalleeSaved,
                reg: Some(*reg),
                values,
                sites,
            });
        }
    }

    /// Whether `value` is plainly none that was saved and has been restored.
    fn is_made_anew(&self, value: &Value) -> bool {
        let terms = &self.trace.terms;
        value.pieces().iter().any(|piece| match terms[piece.atom] {
            Atom::Const(..) | Atom::Entry(_) => true,
            Atom::Out(applied, _) => terms.applied(applied).is_some_and(|it| {
                self.programs.ops[it.op].kind == Kind::PURE
                    && !self.programs.ops[it.op].accesses_memory
            }),
            _ => false,
        })
    }

    fn at_entry(&mut self, place: &Place) -> Value {
        let mut value = Value::default();
        for part in &place.parts {
            if let Cell::Reg(reg) = part.cell {
                value.push_slice(
                    &self.trace.terms.value(Atom::Entry(reg), CELL_BITS),
                    part.offset,
                    part.width,
                );
            }
        }
        value
    }

    fn reserved_values(&mut self, side: Side) -> Vec<Value> {
        self.programs.reserved.iter().map(|(_, place)| self.read_place(side, place)).collect()
    }

    fn require_reserved(&mut self, [before, after]: [Vec<Value>; 2], sites: [Option<Site>; 2]) {
        for (&(reg, _), values) in self.programs.reserved.iter().zip(before.into_iter().zip(after))
        {
            if values.0 != values.1 {
                self.require(Claim::Register {
                    role: Role::Reserved,
                    reg: Some(reg),
                    values: values.into(),
                    sites,
                });
            }
        }
    }
}
