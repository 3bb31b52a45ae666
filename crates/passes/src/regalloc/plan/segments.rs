//! The stretches for which the spilling keeps each value in a register, and what they would like.
//!
//! A *segment* begins at a definition or a reload, and those that meet at a join are one. They are the
//! webs that SSA form would have after each reload got a name of its own.

use std::ops::RangeInclusive;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use mirlathe_ir::Block;
use smallvec::SmallVec;

use crate::regalloc::cells::{Cell, CellSet};
use crate::regalloc::graph::Graph;
use crate::regalloc::liveness::Liveness;
use crate::regalloc::problem::{Kind, Operand, Problem, Role, Value};
use crate::regalloc::spill::Spilling;

/// A hint in the code weighs as so many copies.
const HINT: f32 = 0.01;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::regalloc) struct Segment(u32);
entity_impl!(Segment, "segment");

#[derive(Default)]
pub(super) struct SegmentData {
    /// Step `n` reads at position `2n` and writes at the next.
    pub(super) ranges: SmallVec<[RangeInclusive<u32>; 1]>,
    /// The cells in which it can stay all along.
    pub(super) allowed: CellSet,
    /// Physical registers that it comes from or goes to, with how often.
    pub(super) wishes: SmallVec<[(Cell, f32); 1]>,
    /// The segment that it has become a part of.
    joined: Option<Segment>,
}

impl SegmentData {
    pub(super) fn new(range: RangeInclusive<u32>, allowed: CellSet) -> SegmentData {
        SegmentData { ranges: [range].into(), allowed, ..SegmentData::default() }
    }
}

/// Two segments that save so many copies in one cell.
pub(super) type Affinity = (Segment, Segment, f32);

#[derive(Default)]
pub(super) struct Segments {
    pub(super) all: PrimaryMap<Segment, SegmentData>,
    pub(super) of_piece: Vec<Option<Segment>>,
    /// In the order of [`Spilling::entries`].
    pub(super) entries: SecondaryMap<Block, Vec<Segment>>,
    pub(super) affinities: Vec<Affinity>,
    /// The operands of several cells: the block, the step, the operand's place in it, and how often it runs.
    pub(super) tuples: Vec<(Block, usize, usize, f32)>,
}

struct Finder<'a, 'g> {
    problem: &'a Problem<'g>,
    liveness: &'a Liveness,
    spilling: &'a Spilling,
    cells: CellSet,
    found: Segments,
    /// The segment of each value that is in a register, and the position since which it is.
    open: SecondaryMap<Value, Option<(Segment, u32)>>,
    /// Those values, and some that no longer are.
    held: Vec<Value>,
}

impl Segments {
    pub(super) fn new(
        graph: &Graph,
        problem: &Problem,
        liveness: &Liveness,
        spilling: &Spilling,
        cells: CellSet,
    ) -> Segments {
        let found = Segments { of_piece: vec![None; problem.pieces.len()], ..Segments::default() };
        let mut finder = Finder {
            problem,
            liveness,
            spilling,
            cells,
            found,
            open: SecondaryMap::new(),
            held: Vec::new(),
        };
        let mut exits = SecondaryMap::<Block, Vec<(Value, Segment)>>::new();
        let at_exit = |exit: &[(Value, Segment)], value| {
            exit.binary_search_by_key(&value, |it| it.0).ok().map(|at| exit[at].1)
        };
        for block in graph.order() {
            let steps = problem.blocks[block].steps.clone();
            for &value in &spilling.entries[block] {
                let edge =
                    graph.advancing(block).next().filter(|_| problem.phi(block, value).is_none());
                let segment = finder.begin(
                    value,
                    2 * steps.start as u32,
                    edge.and_then(|edge| at_exit(&exits[edge.from], value)),
                );
                finder.found.entries[block].push(segment);
            }
            steps.clone().for_each(|index| finder.step(block, index, graph.frequency(block)));
            while let Some(value) = finder.held.pop() {
                exits[block].extend(
                    finder.end(value, 2 * steps.end as u32 - 1).map(|segment| (value, segment)),
                );
            }
            exits[block].sort_unstable();
        }
        let mut found = finder.found;
        for edge in graph.edges.iter().filter(|edge| graph.incoming(edge.to).len() > 1) {
            for (nth, &value) in spilling.entries[edge.to].iter().enumerate() {
                let before = problem
                    .before_edge(edge.to, edge.nth, value)
                    .and_then(|it| at_exit(&exits[edge.from], it));
                let Some((before, after)) = before.map(|it| (it, found.entries[edge.to][nth]))
                else {
                    continue;
                };
                match problem.phi(edge.to, value) {
                    // A copy on a critical edge takes a jump too.
                    Some(_) => found.affinities.push((
                        before,
                        after,
                        edge.frequency
                            * if graph.outgoing(edge.from).len() > 1 { 1.5 } else { 1.0 },
                    )),
                    None => found.join(before, after),
                }
            }
        }
        found.resolve_joins();
        found
    }

    fn find(&mut self, mut segment: Segment) -> Segment {
        while let Some(next) = self.all[segment].joined {
            self.all[segment].joined = self.all[next].joined.or(Some(next));
            segment = next;
        }
        segment
    }

    fn join(&mut self, a: Segment, b: Segment) {
        let (a, b) = (self.find(a), self.find(b));
        if a != b {
            let (few, many) =
                if self.all[a].ranges.len() < self.all[b].ranges.len() { (a, b) } else { (b, a) };
            let gone = std::mem::replace(
                &mut self.all[few],
                SegmentData { joined: Some(many), ..SegmentData::default() },
            );
            let kept = &mut self.all[many];
            kept.allowed = kept.allowed.preferring(gone.allowed);
            kept.ranges.extend(gone.ranges);
            kept.wishes.extend(gone.wishes);
        }
    }

    fn resolve_joins(&mut self) {
        let roots: PrimaryMap<Segment, Segment> = self.all.keys().map(|it| self.find(it)).collect();
        let ends = self.affinities.iter_mut().flat_map(|it| [&mut it.0, &mut it.1]);
        let named = self
            .of_piece
            .iter_mut()
            .flatten()
            .chain(self.entries.values_mut().flatten())
            .chain(ends);
        named.for_each(|segment| *segment = roots[*segment]);
    }
}

impl Finder<'_, '_> {
    fn begin(&mut self, value: Value, position: u32, continued: Option<Segment>) -> Segment {
        let segment = continued.unwrap_or_else(|| {
            let wishes =
                self.problem.values[value].hint.map(|cell| (cell, HINT)).into_iter().collect();
            self.found.all.push(SegmentData {
                allowed: self.cells,
                wishes,
                ..SegmentData::default()
            })
        });
        self.open[value] = Some((segment, position));
        self.held.push(value);
        segment
    }

    fn end(&mut self, value: Value, position: u32) -> Option<Segment> {
        let (segment, first) = self.open[value].take()?;
        let ranges = &mut self.found.all[segment].ranges;
        match ranges.last_mut().filter(|last| last.end() + 1 == first) {
            Some(last) => *last = *last.start()..=position,
            None => ranges.push(first..=position),
        }
        Some(segment)
    }

    /// Keeps the segments of the values that are in registers out of the cells that are `lost` to each.
    fn exclude(&mut self, lost: impl Fn(Value) -> CellSet) {
        self.held.retain(|&value| self.open[value].is_some());
        for &value in &self.held {
            let Some((segment, _)) = self.open[value] else { continue };
            let allowed = &mut self.found.all[segment].allowed;
            *allowed = allowed.preferring(*allowed - lost(value));
        }
    }

    fn step(&mut self, block: Block, index: usize, frequency: f32) {
        let (problem, spilling, step, reading) =
            (self.problem, self.spilling, &self.problem.steps[index], 2 * index as u32);
        for (value, _) in
            spilling.evicted_by(index).filter(|it| problem.read_by(step).all(|read| read.1 != it.0))
        {
            // It is stored while the operands are brought into place.
            if let Some((_, first)) = self.open[value] {
                self.end(value, reading.saturating_sub(1).max(first));
            }
        }
        let uses = || step.uses().filter(|it| !spilling.is_folded(it));
        for (piece, value) in uses().flat_map(|it| problem.values_of(it)) {
            self.found.of_piece[piece] = Some(
                self.open[value].map(|it| it.0).unwrap_or_else(|| self.begin(value, reading, None)),
            );
        }
        let fixed = |wanted: &dyn Fn(&Operand) -> bool| {
            step.operands
                .iter()
                .filter(|it| wanted(it))
                .filter_map(Operand::fixed)
                .fold(CellSet::NONE, |all, it| all | it)
        };
        let (read, written) = (fixed(&|it| it.role != Role::Def), fixed(&|it| !it.is_use()));
        if !read.is_empty() {
            self.exclude(|value| {
                read - fixed(&|it| problem.pieces[it.pieces.clone()].contains(&Some(value)))
            });
        }
        problem
            .read_by(step)
            .filter(|it| self.liveness.is_last(it.0))
            .map(|it| it.1)
            .chain(spilling.evicted_by(index).map(|it| it.0))
            .for_each(|value| _ = self.end(value, reading));
        if step.clobbers.is_some() || !written.is_empty() {
            self.exclude(|value| written | problem.clobbered(step, value));
        }
        for (place, operand) in step.operands.iter().enumerate().filter(|it| !it.1.is_use()) {
            let is_early = operand.role == Role::EarlyDef && !step.is_tied(place);
            for (piece, value) in problem.values_of(operand) {
                self.found.of_piece[piece] =
                    Some(self.begin(value, reading + u32::from(!is_early), None));
                if self.liveness.is_last(piece) {
                    self.end(value, reading + 1);
                }
            }
        }
        for (place, operand) in step.operands.iter().enumerate() {
            self.note_wishes(index, operand, frequency);
            if operand.width() > 1 && operand.view.is_some() {
                self.found.tuples.push((block, index, place, frequency));
            }
        }
    }

    fn note_wishes(&mut self, index: usize, operand: &Operand, frequency: f32) {
        let (step, found) = (&self.problem.steps[index], &mut self.found);
        for (nth, piece) in operand.pieces.clone().enumerate() {
            let Some(segment) = found.of_piece[piece] else { continue };
            let data = &mut found.all[segment];
            match operand.starts.first() {
                Some(start) if operand.view.is_none() => data.wishes.push((start + nth, frequency)),
                _ if operand.width() == 1 => data.allowed = data.allowed.preferring(operand.starts),
                _ => {}
            }
            let tied =
                operand.tie.and_then(|def| found.of_piece[step.operands[def].pieces.start + nth]);
            let weight = if step.kind == Kind::Untiable { 0.1 } else { 1.0 };
            found.affinities.extend(tied.map(|tied| (segment, tied, frequency * weight)));
        }
    }
}
