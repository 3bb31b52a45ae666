//! Executes steps.

use mirlathe_semantics::{Lanes, Logic, PartialRead};

use super::runner::{LaneSync, Liveness, Runner};
use super::trace::{Claim, Role};
use crate::program::*;
use crate::terms::{Applied, Atom, AtomId, Value};
use crate::verdict::{Side, Site};

impl Runner<'_> {
    /// Whether both sides set the mask of active lanes equally often in a segment.
    pub(super) fn is_in_step(&self, chunks: &[Vec<ChunkId>; 2]) -> bool {
        let writes = |side| {
            self.programs
                .steps(side, &chunks[side])
                .filter(|step| self.sets_lanes(step).is_some())
                .count()
        };
        self.programs.active.is_none() || writes(Side::Before) == writes(Side::After)
    }

    /// `must_share` says that the segment leads to a join at which the same lanes are active.
    pub(super) fn segment(&mut self, chunks: &[Vec<ChunkId>; 2], must_share: bool) {
        self.lanes = LaneSync { in_step: self.is_in_step(chunks), ..LaneSync::default() };
        self.begin_effects();
        let mut last = [None, None];
        for side in Side::BOTH {
            self.time = self.end.time;
            for step in self.programs.steps(side, &chunks[side]) {
                self.step(side, step);
                if let Some(inst) = self.sets_lanes(step) {
                    last[side] = Some(Site { side, inst });
                    self.note_lanes(Site { side, inst });
                }
            }
        }
        if let Some(mask) = self.active(Side::Before).filter(|_| must_share) {
            self.share_lanes(mask, last);
        }
        self.end.time = self.finish_effects();
    }

    fn sets_lanes(&self, step: &Step) -> Option<mirlathe_ir::Inst> {
        let active = self.programs.active.as_ref()?;
        match step {
            Step::Set { inst, to, .. } | Step::Logic { inst, to, .. } => {
                to.overlaps(active).then_some(*inst)
            }
            Step::Operate(op) => {
                let operation = &self.programs.ops[*op];
                operation
                    .outputs
                    .iter()
                    .any(|(_, place)| place.overlaps(active))
                    .then_some(operation.site.inst)
            }
            Step::Land(_) | Step::Forget(..) => None,
        }
    }

    fn note_lanes(&mut self, site: Site) {
        if site.side == Side::Before {
            let mask = self.active(Side::Before).unwrap_or_default();
            self.lanes.masks.push((mask, site));
        } else if let Some((mask, first)) =
            self.lanes.masks.get(self.lanes.done).filter(|_| self.lanes.in_step).cloned()
        {
            self.lanes.done += 1;
            self.share_lanes(mask, [Some(first), Some(site)]);
        }
    }

    fn share_lanes(&mut self, mask: Value, sites: [Option<Site>; 2]) {
        let (Some(place), Some(own)) = (&self.programs.active, self.active(Side::After)) else {
            return;
        };
        self.write(Site { side: Side::After, inst: mirlathe_ir::Inst::from_u32(0) }, place, &mask);
        self.require(Claim::Register {
            role: Role::ActiveLanes,
            reg: None,
            values: [mask, own],
            sites,
        });
    }

    pub(super) fn active(&mut self, side: Side) -> Option<Value> {
        self.programs.active.as_ref().map(|place| self.read_place(side, place))
    }

    fn step(&mut self, side: Side, step: &Step) {
        match step {
            Step::Set { inst, to, from } => {
                let site = Site { side, inst: *inst };
                let mut value = self.read(site, from, to.per_lane);
                let missing = to.width().saturating_sub(value.width());
                let rest =
                    self.trace.terms.value(Atom::Nothing(Lack::Undefined, Some(site)), missing);
                value.push_slice(&rest, 0, missing);
                self.write(site, to, &value);
            }
            Step::Logic { inst, to, logic, from } => {
                let site = Site { side, inst: *inst };
                let inputs = from.each_ref().map(|from| self.read(site, from, false));
                let [a, b] =
                    inputs.each_ref().map(|mask| self.trace.guards.bit(&self.trace.terms, mask));
                let bit = self.trace.guards.combine(*logic, a, b);
                let value =
                    self.trace.terms.value(Atom::Logic(site, *logic, Box::new(inputs)), to.width());
                self.trace.guards.define(value.clone(), bit);
                self.write(site, to, &value);
            }
            &Step::Operate(op) => self.operate(op),
            Step::Forget(..) if self.liveness == Liveness::Ignored => {}
            Step::Forget(inst, place) => {
                let lost = Atom::Nothing(Lack::Dead, inst.map(|inst| Site { side, inst }));
                let lost = self.trace.terms.value(lost, CELL_BITS);
                for part in &place.parts {
                    let value = self
                        .cell(side, part.cell)
                        .with(part.offset, &lost.slice(part.offset, part.width));
                    self.trace.cells.set(self.node, (side, part.cell), value);
                }
            }
            Step::Land(places) => {
                for &(name, ref place) in places {
                    let value = self
                        .trace
                        .terms
                        .value(Atom::Landed(self.time, Output::Named(name)), place.width());
                    self.write(Site { side, inst: mirlathe_ir::Inst::from_u32(0) }, place, &value);
                }
            }
        }
    }

    fn operate(&mut self, op: OpId) {
        let (programs, applied) = (self.programs, self.apply(op));
        let operation = &programs.ops[op];
        let effect = operation.kind.is_effect().then(|| self.effect(op, applied));
        for place in operation.mask.into_iter().flat_map(|mask| &programs.clobbers[mask]) {
            let lost = self
                .trace
                .terms
                .value(Atom::Nothing(Lack::Clobbered, Some(operation.site)), place.width());
            self.write(operation.site, place, &lost);
        }
        match effect {
            Some(effect) => {
                let arrival = self.trace.terms.add(Atom::Arrival(self.end.root));
                self.write_results(op, |output| Atom::Result(effect, arrival, output));
            }
            None => {
                self.trace.applied[self.node][operation.site.side].push(applied);
                self.write_results(op, |output| Atom::Out(applied, output));
            }
        }
    }

    pub(super) fn apply(&mut self, op: OpId) -> AtomId {
        let operation = &self.programs.ops[op];
        let only_active = operation.lanes != Some(Lanes::ReadsAll);
        let inputs = operation.inputs.iter().map(|input| {
            let only_active = only_active || input.partial == Some(PartialRead::ActiveLanes);
            self.read(operation.site, &input.from, input.per_lane && only_active)
        });
        let inputs = inputs.collect();
        let time = operation.kind.depends_on_time().then_some(self.time);
        let active = operation.lanes.and_then(|_| self.active(operation.site.side)).map(Box::new);
        self.trace.terms.add(Atom::Applied(Applied { op, inputs, time, active, has_moved: false }))
    }

    pub(super) fn write_results(&mut self, op: OpId, result: impl Fn(Output) -> Atom) {
        let operation = &self.programs.ops[op];
        let active = operation.is_compare().then(|| self.active(operation.site.side)).flatten();
        for (output, place) in &operation.outputs {
            let value = self.trace.terms.value(result(*output), place.width());
            if let Some(active) = &active {
                let (guards, mask) = (&mut self.trace.guards, value.slice(0, active.width()));
                let (own, active) = (guards.variable(&mask), guards.bit(&self.trace.terms, active));
                let bit = guards.combine(Logic::And, own, active);
                guards.define(mask, bit);
            }
            self.write(operation.site, place, &value);
        }
    }

    fn cell(&mut self, side: Side, cell: Cell) -> Value {
        self.trace.cell_at(self.programs, self.end, side, cell)
    }

    pub(super) fn read_place(&mut self, side: Side, place: &Place) -> Value {
        let mut value = Value::default();
        for part in &place.parts {
            value.push_slice(&self.cell(side, part.cell), part.offset, part.width);
        }
        value
    }

    /// With `only_active`, what the inactive lanes hold may be left out.
    fn read(&mut self, site: Site, sources: &Sources, only_active: bool) -> Value {
        let mut value = Value::default();
        for source in sources {
            let (atom, width) = match *source {
                Source::Part(part) => {
                    value.push_slice(&self.cell(site.side, part.cell), part.offset, part.width);
                    continue;
                }
                Source::Literal(Literal::Const(bits), width) => {
                    (Atom::Const(bits, Some(site)), width)
                }
                Source::Literal(Literal::Zero, width) => (Atom::Const(0, None), width),
                Source::Literal(Literal::LikelyZero, width) => (Atom::LikelyZero, width),
                Source::Literal(Literal::Nothing(lack), width) => {
                    (Atom::Nothing(lack, Some(site)), width)
                }
                Source::Literal(Literal::Unknown, width) => (Atom::Unknown(site), width),
                Source::Literal(Literal::SameUndef, width) => (Atom::SameUndef, width),
                Source::Literal(Literal::Address(block), width) => {
                    (Atom::Address(site.side, block), width)
                }
            };
            value.push_slice(&self.trace.terms.value(atom, width), 0, width);
        }
        match only_active.then(|| self.active(site.side)).flatten() {
            Some(active) => self.in_lanes(&value, &active, ACTIVE),
            None => value,
        }
    }

    /// `value` as it is in the lanes of `mask`, or in the others.
    fn in_lanes(&self, value: &Value, mask: &Value, which: usize) -> Value {
        let mut result = Value::default();
        for &piece in value.pieces() {
            match &self.trace.terms[piece.atom] {
                Atom::Merge(_, parts) if parts[0] == *mask => {
                    result.push_slice(&parts[which], piece.offset, piece.width)
                }
                _ => result.push(piece),
            }
        }
        result
    }

    fn write(&mut self, site: Site, place: &Place, value: &Value) {
        let active = place.per_lane.then(|| self.active(site.side)).flatten();
        let mut start = 0;
        for part in &place.parts {
            let (old, mut new) = (self.cell(site.side, part.cell), value.slice(start, part.width));
            if let Some(active) = &active {
                let others = self.in_lanes(&old.slice(part.offset, part.width), active, INACTIVE);
                new = self
                    .trace
                    .terms
                    .value(Atom::Merge(site, Box::new([active.clone(), new, others])), part.width);
            }
            self.trace.cells.set(self.node, (site.side, part.cell), old.with(part.offset, &new));
            start += part.width;
        }
    }
}

/// Where a merge has the value of the active lanes, and that of the others.
const ACTIVE: usize = 1;
const INACTIVE: usize = 2;
