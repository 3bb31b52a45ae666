//! Runs the product symbolically, and gathers what must be proved.
//!
//! Each node with several ways in is the root of a tree that reaches up to the next such nodes. At a
//! root every cell holds a fresh atom; within the tree, terms are built from those.

mod cells;
mod effects;
mod steps;

use cranelift_entity::SecondaryMap;
use mirlathe_targets::{Logic, PhysReg};

use self::cells::Cells;
use crate::guard::{Guard, Guards};
use crate::product::{Content, Node, Product};
use crate::program::{CELL_BITS, Cell, Framing, Kind, Lack, OpId, Place, Programs};
use crate::terms::{Atom, AtomId, EffectId, Terms, Value};
use crate::{Doubt, Side, Site};

/// Something that must hold at a node.
#[derive(Clone, Debug)]
pub(crate) struct Duty {
    pub(crate) node: Node,
    pub(crate) claim: Claim,
}

#[derive(Clone, Debug)]
pub(crate) enum Claim {
    /// Two applied operations have the same inputs.
    Inputs([AtomId; 2]),
    /// Two branches with opposite conditions have.
    OppositeInputs([AtomId; 2]),
    /// A register holds the same on both sides.
    Register { role: Role, reg: Option<PhysReg>, values: [Value; 2], sites: [Option<Site>; 2] },
    /// Two effects, which the second side has in the other order, do not touch the same memory.
    Independent([EffectId; 2]),
    /// An effect of this side has no partner. It never holds.
    Paired(Side, AtomId, Option<AtomId>),
}

/// Why a register must hold the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    CalleeSaved,
    Reserved,
    ActiveLanes,
}

/// The state at the end of a node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct End {
    pub(crate) root: Node,
    moment: u32,
    pub(crate) time: AtomId,
    /// What the branches since the root say about the lane.
    pub(crate) facts: Guard,
}

/// All that the run found.
#[derive(Default)]
pub(crate) struct Trace {
    pub(crate) terms: Terms,
    pub(crate) guards: Guards,
    cells: Cells,
    pub(crate) ends: SecondaryMap<Node, Option<End>>,
    /// The applied operations of each pair of effects. The second is missing if there is no partner.
    pub(crate) effects: Vec<(AtomId, Option<AtomId>)>,
    pub(crate) duties: Vec<Duty>,
    /// The joins at which the sides may have different lanes active, as when one leaves out a
    /// restore that another follows at once.
    out_of_step: SecondaryMap<Node, bool>,
    /// The operations that each side applied in each node, other than effects.
    pub(crate) applied: SecondaryMap<Node, [Vec<AtomId>; 2]>,
}

struct Runner<'a> {
    programs: &'a Programs<'a>,
    trace: Trace,
    node: Node,
    end: End,
    /// The time on the side that is running.
    time: AtomId,
    effects: effects::Pairing,
    lanes: steps::LaneSync,
}

impl Trace {
    pub(crate) fn new(programs: &Programs, product: &Product) -> Result<Trace, Doubt> {
        let mut trace = Trace::default();
        let (node, time) = (product.entry(), trace.terms.add(Atom::Arrival(product.entry())));
        let end = End { root: node, moment: 0, time, facts: Guard::ALWAYS };
        let mut runner = Runner {
            programs,
            trace,
            node,
            end,
            time,
            effects: Default::default(),
            lanes: Default::default(),
        };
        for data in product.nodes.values() {
            if matches!(&data.content, Content::Segment { chunks, .. } if !runner.is_in_step(chunks))
            {
                data.successors.iter().for_each(|&next| runner.trace.out_of_step[next] = true);
            }
        }
        for root in product.nodes.keys().filter(|&node| product.is_root(node)) {
            runner.tree(product, root);
        }
        runner.trace.duties.sort_by_key(|duty| duty.node);
        Ok(runner.trace)
    }

    /// What `cell` holds at the end of a node.
    pub(crate) fn cell_at(
        &mut self,
        programs: &Programs,
        end: End,
        side: Side,
        cell: Cell,
    ) -> Value {
        let is_active_mask =
            programs.active.iter().flat_map(|place| &place.parts).any(|part| part.cell == cell);
        if let Some(value) = self.cells.at((side, cell), end.moment) {
            return value.clone();
        }
        // At all other joins the sides share the mask, which each way in has the duty to show.
        let side = if is_active_mask && !self.out_of_step[end.root] { Side::Before } else { side };
        let is_untouched = end.root.as_u32() == 0 || !programs.sides[side].written.contains(&cell);
        let atom = match cell {
            Cell::Reg(reg) if is_untouched => Atom::Entry(reg),
            _ if is_untouched => Atom::Nothing(Lack::Unwritten(cell), None),
            _ => Atom::In(end.root, side, cell),
        };
        self.terms.value(atom, CELL_BITS)
    }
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
                self.owe(if opposite {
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

    fn owe(&mut self, claim: Claim) {
        self.trace.duties.push(Duty { node: self.node, claim });
    }

    /// A branch that is taken when no lane is active tells that the one we follow is not.
    fn learn(&mut self, taken: Option<(OpId, bool)>) {
        let Some((op, taken)) = taken else { return };
        let waves = self.programs.subjects[Side::Before].subtarget.semantics().waves();
        if waves.and_then(|waves| waves.taken_when_idle(self.programs.shape(op).opcode.as_str()))
            == Some(taken)
            && let Some(active) = self.active(Side::Before)
        {
            let active = self.trace.guards.bit(&self.trace.terms, &active);
            self.end.facts = self.trace.guards.combine(Logic::AndNot, self.end.facts, active);
        }
    }

    fn leave_function(&mut self, ops: [OpId; 2]) {
        let programs = self.programs;
        let sites = ops.map(|op| Some(programs.ops[op].site));
        let waves = programs.subjects[Side::Before].subtarget.semantics().waves();
        if waves.is_some_and(|waves| waves.ends_wave(programs.shape(ops[0]).opcode.as_str())) {
            return;
        }
        let reserved = Side::BOTH.map(|side| self.reserved_values(side));
        self.owe_reserved(reserved, sites);
        let [before, after] = programs.sides.each_ref().map(|side| side.framing);
        for (reg, place) in programs.preserved.iter().filter(|_| after != Framing::Early) {
            let mut values = Side::BOTH.map(|side| self.read_place(side, place));
            let entry = self.at_entry(place);
            let is_free = [before, after] == [Framing::Unsaid; 2]
                && values[Side::Before] != entry
                && self.is_made_anew(&values[Side::Before]);
            if is_free || values[Side::After] == entry {
                continue;
            } else if before == Framing::Early {
                values[Side::Before] = entry;
            }
            self.owe(Claim::Register { role: Role::CalleeSaved, reg: Some(*reg), values, sites });
        }
    }

    /// Whether `value` is plainly none that was saved and has been restored.
    fn is_made_anew(&self, value: &Value) -> bool {
        let terms = &self.trace.terms;
        value.pieces().iter().any(|piece| match terms[piece.atom] {
            Atom::Const(..) | Atom::Entry(_) => true,
            Atom::Out(applied, _) => {
                terms.applied(applied).is_some_and(|it| self.programs.ops[it.op].kind == Kind::Pure)
            }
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

    fn owe_reserved(&mut self, [before, after]: [Vec<Value>; 2], sites: [Option<Site>; 2]) {
        for (&(reg, _), values) in self.programs.reserved.iter().zip(before.into_iter().zip(after))
        {
            if values.0 != values.1 {
                self.owe(Claim::Register {
                    role: Role::Reserved,
                    reg: Some(reg),
                    values: values.into(),
                    sites,
                });
            }
        }
    }
}
