//! The ways in which a goal can hold.

use mirlathe_ir::Operand;
use mirlathe_semantics::{Lanes, Logic, Meaning, PartialRead};

use super::goal::{Assumption, Care, Flaw, Goal, Via, Way};
use super::search::Prover;
use crate::align::Alignment;
use crate::guard::Guard;
use crate::product::Content;
use crate::program::{Lack, Operation, Output};
use crate::terms::{Applied, Atom, AtomId, Piece, Value, low_mask};
use crate::verdict::Side;

impl Prover<'_> {
    pub(super) fn is_obvious(&self, [before, after]: [Piece; 2]) -> bool {
        let terms = &self.trace.terms;
        let number = match terms[before.atom] {
            Atom::Nothing(..) => return true,
            _ if self.assumed == Some(Assumption::Value(before.atom)) => return true,
            Atom::LikelyZero => Some(0),
            _ => terms.number(before),
        };
        before == after && !matches!(terms[before.atom], Atom::Unknown(_))
            || number.is_some() && number == terms.number(after)
    }

    /// A quick test, which keeps the search out of the wrong order of a commutable pair.
    pub(crate) fn is_hopeless(&self, goal: Goal) -> bool {
        let Goal::Same(pieces, Care::ALL) = goal else { return false };
        let atoms = pieces.map(|piece| &self.trace.terms[piece.atom]);
        let is_open = |atom: &Atom| {
            matches!(atom, Atom::In(..) | Atom::Merge(..) | Atom::Logic(..) | Atom::Address(..))
        };
        match atoms {
            _ if self.choices(pieces[0]).is_some() => false,
            [&Atom::Out(before, _), &Atom::Out(after, _)] => {
                let [Some(before), Some(after)] =
                    [before, after].map(|id| self.trace.terms.applied(id))
                else {
                    return true;
                };
                let ops = [before.op, after.op];
                self.programs.align(ops).is_empty()
                    && ops.iter().any(|&op| self.programs.ops[op].sum.is_none())
            }
            _ => !atoms.into_iter().any(is_open),
        }
    }

    pub(crate) fn ways(&mut self, goal: Goal) -> Vec<Way> {
        match goal {
            Goal::Inputs(applied) => self.applied_ways(applied, None, None),
            Goal::Condition(applied, guard) => {
                self.applied_ways(applied, Some([Output::Nth(0); 2]), Some(guard))
            }
            Goal::Never(guard) => self.never(guard).into_iter().collect(),
            Goal::Same(pieces, Care::Bits(guard)) => {
                let whole = Way::of([Goal::Same(pieces, Care::ALL)], Via::Part);
                std::iter::once(whole).chain(self.as_masks(pieces, guard)).collect()
            }
            Goal::Same(pieces, care) => {
                let mut ways = self.value_ways(pieces, care);
                ways.extend(self.either_way(pieces, care));
                match care {
                    Care::Lanes(Guard::ALWAYS) => {
                        let is_logic = pieces
                            .iter()
                            .any(|piece| matches!(self.trace.terms[piece.atom], Atom::Logic(..)));
                        ways.extend(
                            is_logic.then(|| self.as_masks(pieces, Guard::ALWAYS)).flatten(),
                        );
                    }
                    Care::Lanes(guard) => ways.push(Way::of([Goal::Never(guard)], Via::Sufficient)),
                    Care::Bits(_) | Care::Elements(_) => {}
                }
                ways
            }
        }
    }

    fn value_ways(&mut self, pieces: [Piece; 2], care: Care) -> Vec<Way> {
        let [before, after] = pieces;
        match pieces.map(|piece| self.trace.terms[piece.atom].clone()) {
            [Atom::Merge(_, parts), _] => {
                vec![self.split_lanes(pieces, Side::Before, &parts, care)]
            }
            [_, Atom::Merge(_, parts)] => vec![self.split_lanes(pieces, Side::After, &parts, care)],
            [Atom::In(node, ..), other] => {
                let mut ways = vec![self.cross(node, pieces, care)];
                // The second side's term may not go round a loop, and need not if the first has no value.
                let nothing = self.trace.terms.add(Atom::Nothing(Lack::Undefined, None));
                let undefined =
                    Goal::Same([before, Piece { atom: nothing, offset: 0, ..after }], care);
                let is_term = !matches!(other, Atom::In(..) | Atom::Nothing(..));
                ways.extend(is_term.then(|| Way::of([undefined], Via::Sufficient)));
                ways
            }
            [_, Atom::In(node, ..)] => vec![self.cross(node, pieces, care)],
            [Atom::Unknown(_), _] | [_, Atom::Unknown(_)] => {
                vec![Way::unknown("it is not known what an instruction leaves above its result")]
            }
            [Atom::Out(a, x), Atom::Out(b, y)] if before.offset == after.offset => {
                let guard = if let Care::Lanes(guard) = care { guard } else { Guard::ALWAYS };
                // A compare's whole mask depends on which lanes are active.
                let is_compare = self.op_of(a).is_some_and(|op| self.programs.ops[op].is_compare());
                let mut ways =
                    self.applied_ways([a, b], Some([x, y]), Some(guard).filter(|_| !is_compare));
                if [x, y] == [Output::Nth(0); 2] {
                    ways.extend(self.sum_ways([a, b], before.offset + before.width));
                    ways.extend(self.predicate_way([a, b], care));
                }
                ways
            }
            [Atom::Logic(_, logic, a), Atom::Logic(_, other, b)] if logic == other => {
                let orders: &[[usize; 2]] = if matches!(logic, Logic::AndNot | Logic::OrNot) {
                    &[[0, 1]]
                } else {
                    &[[0, 1], [1, 0]]
                };
                let input = |i: usize, j: usize| {
                    self.same([&a[i].as_piece(before), &b[j].as_piece(after)], Care::ALL)
                };
                let is_whole = |inputs: &[Value; 2], piece: Piece| {
                    inputs.iter().all(|input| input.width() >= piece.offset + piece.width)
                };
                let ways = orders.iter().filter(|_| is_whole(&a, before) && is_whole(&b, after));
                ways.map(|order| {
                    Way::of(input(0, order[0]).into_iter().chain(input(1, order[1])), Via::Part)
                })
                .collect()
            }
            [Atom::Address(_, a), Atom::Address(_, b)] => {
                // It is the address of a loop, to which the branch that counts the rounds goes whatever
                // block it names.
                let closing = self.product.nodes.values().filter_map(|node| match &node.content {
                    Content::Segment { chunks, taken: Some((op, true)) }
                        if !self.programs.ops[*op].outputs.is_empty() =>
                    {
                        Some(self.first_blocks(node, chunks))
                    }
                    _ => None,
                });
                let targets: Vec<_> = closing.filter(|[first, _]| *first == Some(a)).collect();
                vec![if !targets.is_empty() && targets.iter().all(|[_, second]| *second == Some(b))
                {
                    Way::default()
                } else {
                    Way::unknown("the address of a block is another's")
                }]
            }
            _ => Vec::new(),
        }
    }

    /// The blocks with which a segment begins.
    fn first_blocks(
        &self,
        node: &crate::product::NodeData,
        chunks: &[Vec<crate::program::ChunkId>; 2],
    ) -> [Option<mirlathe_ir::Block>; 2] {
        let next =
            node.successors.first().and_then(|&join| self.product.nodes[join].successors.first());
        Side::BOTH.map(|side| {
            let later = || match &self.product.nodes[*next?].content {
                Content::Segment { chunks, .. } => chunks[side].first(),
                _ => None,
            };
            chunks[side]
                .first()
                .or_else(later)
                .map(|&chunk| self.programs.sides[side].chunks[chunk].block)
        })
    }

    /// The source and the old value, if `piece` is of the result of a conditional move.
    fn choices(&self, piece: Piece) -> Option<[Value; 2]> {
        let Atom::Out(id, Output::Nth(0)) = self.trace.terms[piece.atom] else { return None };
        let applied = self.trace.terms.applied(id)?;
        let values = self.programs.ops[applied.op]
            .choice?
            .map(|input| applied.inputs[input].as_piece(piece));
        values.iter().all(|value| value.width() == piece.width).then_some(values)
    }

    /// A conditional move whose two outcomes are both the second piece need not be made.
    fn either_way(&self, [before, after]: [Piece; 2], care: Care) -> Option<Way> {
        let goals = self.choices(before)?.map(|value| self.same([&value, &after.into()], care));
        Some(Way::of(goals.into_iter().flatten(), Via::Sufficient))
    }

    /// A value that one side wrote in some lanes is the new one in those, and the old in the rest.
    fn split_lanes(
        &mut self,
        pieces: [Piece; 2],
        side: Side,
        [mask, new, old]: &[Value; 3],
        care: Care,
    ) -> Way {
        let guard = if let Care::Lanes(guard) = care { guard } else { Guard::ALWAYS };
        let active = self.trace.guards.bit(&self.trace.terms, mask);
        let mut way = Way::default();
        for (logic, value) in [(Logic::And, new), (Logic::AndNot, old)] {
            let mut values = pieces.map(Value::from);
            values[side] = value.as_piece(pieces[side]);
            let care = Care::Lanes(self.trace.guards.combine(logic, guard, active));
            way.add(self.same(values.each_ref(), care), Via::Part);
        }
        way
    }

    /// Two masks are the same for the lanes of `guard` if none of those has its bit in just one.
    fn as_masks(&mut self, pieces: [Piece; 2], guard: Guard) -> Option<Way> {
        self.programs.active.as_ref().filter(|active| active.width() == pieces[0].width)?;
        let guards = &mut self.trace.guards;
        let [before, after] = pieces.map(|piece| guards.bit(&self.trace.terms, &piece.into()));
        let differs = guards.combine(Logic::Xor, before, after);
        Some(Way::of([Goal::Never(guards.combine(Logic::And, differs, guard))], Via::Sufficient))
    }

    fn both_applied(&self, ids: [AtomId; 2]) -> Option<[Applied; 2]> {
        Some([self.trace.terms.applied(ids[0])?.clone(), self.trace.terms.applied(ids[1])?.clone()])
    }

    /// `outputs` are the results that must be the same, and `guard` the lanes in which they must.
    pub(crate) fn applied_ways(
        &mut self,
        ids: [AtomId; 2],
        outputs: Option<[Output; 2]>,
        guard: Option<Guard>,
    ) -> Vec<Way> {
        let Some(applied) = self.both_applied(ids) else { return Vec::new() };
        let ops = applied.each_ref().map(|applied| applied.op);
        let gives = |alignment: &&Alignment| match outputs {
            Some([Output::Nth(a), Output::Nth(b)]) => alignment.outputs.contains(&[a, b]),
            Some([a, b]) => a == b && alignment.keeps_flags,
            None => {
                alignment.outputs.iter().all(|pair| pair[0] == pair[1]) && alignment.keeps_flags
            }
        };
        let alignments = self.programs.align(ops);
        if alignments.is_empty() {
            return Vec::new();
        }
        if self.needs_partner(ops[1]) {
            self.partners.entry(ops[1]).or_default().insert(ids);
        }
        let order = self.same_memory(&applied).err();
        let order = order.or_else(|| self.programs.keeps_contract(ops).err().map(Flaw::Contract));
        let ways = alignments.iter().filter(gives).map(|alignment| {
            let mut way = self.input_way(&applied, &alignment.inputs, outputs, guard);
            if !alignment.flaws.is_empty() && self.assumed != Some(Assumption::Immediates(ops)) {
                way.flaw = Some(Flaw::Fixed(alignment.flaws.clone()));
            }
            way.flaw = way.flaw.or(order.clone());
            way
        });
        ways.collect()
    }

    /// The way in which the inputs are the same, paired as `pairs` says.
    pub(crate) fn input_way(
        &mut self,
        applied: &[Applied; 2],
        pairs: &[[usize; 2]],
        outputs: Option<[Output; 2]>,
        guard: Option<Guard>,
    ) -> Way {
        let [before, after] = applied.each_ref().map(|applied| &self.programs.ops[applied.op]);
        let mut way = Way::default();
        let lanes = self.lanes_read(applied, before, outputs.zip(guard), &mut way);
        for &[a, b] in pairs {
            let (own, other) = (&before.inputs[a], &after.inputs[b]);
            let values = [&applied[0].inputs[a], &applied[1].inputs[b]];
            let width =
                own.memory_bits.map_or(values[0].width(), |bits| bits.min(values[1].width()));
            if values[1].width() < width {
                way.flaw = Some(Flaw::Unknown("an operand has become narrower"));
            }
            let care = match own.partial {
                Some(PartialRead::Elements(size)) => Care::Elements(size),
                Some(PartialRead::OwnLane) => Care::Bits(lanes),
                Some(PartialRead::ActiveLanes) if let Some(active) = &applied[0].active => {
                    Care::Lanes(self.trace.guards.bit(&self.trace.terms, active))
                }
                _ if own.per_lane || other.per_lane => Care::Lanes(lanes),
                _ => Care::ALL,
            };
            let bits = if let Some(PartialRead::Bits(bits)) = &own.partial {
                bits.clone()
            } else {
                0..width
            };
            let values = values.map(|value| value.slice(bits.start, bits.end - bits.start));
            way.add(self.same(values.each_ref(), care), Via::Input([a, b]));
        }
        way
    }

    /// The lanes in which the inputs matter. Where the mask matters too, that is added to `way`.
    fn lanes_read(
        &mut self,
        applied: &[Applied; 2],
        operation: &Operation,
        wanted: Option<([Output; 2], Guard)>,
        way: &mut Way,
    ) -> Guard {
        let [Some(before), Some(after)] =
            applied.each_ref().map(|applied| applied.active.as_deref())
        else {
            return Guard::ALWAYS;
        };
        match (operation.lanes, wanted) {
            (_, Some(([output, _], guard))) if operation.ignores_mask(output) => guard,
            (Some(Lanes::Compares), Some((_, guard))) => guard,
            _ if before.width() == 0 || after.width() == 0 => {
                way.flaw = Some(Flaw::Unknown("the mask of moved code is not known"));
                Guard::ALWAYS
            }
            (lanes, _) => {
                way.add(self.same([before, after], Care::ALL), Via::Lanes);
                if lanes == Some(Lanes::ReadsAll) {
                    Guard::ALWAYS
                } else {
                    self.trace.guards.bit(&self.trace.terms, before)
                }
            }
        }
    }

    /// The low `bits` of a sum depend only on the low bits of its terms.
    fn sum_ways(&self, ids: [AtomId; 2], bits: u32) -> Vec<Way> {
        let Some(applied) = self.both_applied(ids) else { return Vec::new() };
        let [Some((a, x)), Some((b, y))] =
            applied.each_ref().map(|applied| self.programs.ops[applied.op].sum.as_ref())
        else {
            return Vec::new();
        };
        // What one opcode promises of its inputs says nothing of another's.
        let promises = self
            .programs
            .instruction(applied[1].op)
            .is_none_or(|it| !it.footprint.promises.is_empty());
        let [before, after] =
            applied.each_ref().map(|applied| &self.programs.shape(applied.op).notes);
        if promises || before != after {
            return Vec::new();
        }
        let pairings: &[&[[usize; 2]]] = match (&a[..], &b[..]) {
            ([p], [q]) if p.1 == q.1 => &[&[[0, 0]]],
            ([p, q], [r]) if p.1.wrapping_add(q.1) == r.1 => &[&[[0, 0], [1, 0]]],
            ([p], [q, r]) if p.1 == q.1.wrapping_add(r.1) => &[&[[0, 0], [0, 1]]],
            ([p, q], [r, s]) if p.1 == q.1 && (p.1, q.1) == (r.1, s.1) => {
                &[&[[0, 0], [1, 1]], &[[0, 1], [1, 0]]]
            }
            ([p, q], [r, s]) if (p.1, q.1) == (r.1, s.1) => &[&[[0, 0], [1, 1]]],
            _ => &[],
        };
        let is_off = (x ^ y) as u64 & low_mask(bits) != 0
            && self.assumed
                != Some(Assumption::Immediates(applied.each_ref().map(|applied| applied.op)));
        let ways = pairings.iter().map(|pairs| {
            let flaw = is_off.then(|| {
                Flaw::Fixed(vec![[(usize::MAX, Operand::imm(*x)), (usize::MAX, Operand::imm(*y))]])
            });
            let mut way = Way { goals: Vec::new(), flaw };
            for &[i, j] in *pairs {
                let values = [
                    applied[0].inputs[a[i].0].slice(0, bits),
                    applied[1].inputs[b[j].0].slice(0, bits),
                ];
                if values.iter().any(|value| value.width() < bits) {
                    return Way::unknown("an operand has become narrower");
                }
                way.add(self.same(values.each_ref(), Care::ALL), Via::Input([a[i].0, b[j].0]));
            }
            way
        });
        ways.collect()
    }

    /// A user sees an all-active predicate at the larger of its own element size and the PTRUE's.
    fn predicate_way(&self, ids: [AtomId; 2], care: Care) -> Option<Way> {
        let (Care::Elements(read), applied) = (care, self.both_applied(ids)?) else { return None };
        let seen = |applied: &Applied| match self.programs.instruction(applied.op)?.meaning {
            Meaning::AllActive(bytes) => Some(bytes.max(read)),
            _ => None,
        };
        let lengths = applied[0]
            .inputs
            .iter()
            .zip(&applied[1].inputs)
            .flat_map(|(a, b)| self.same([a, b], Care::ALL));
        (seen(&applied[0])? == seen(&applied[1])?).then(|| Way::of(lengths, Via::Part))
    }
}
