//! Coalescing: gathers segments into *groups*, in which each has a fixed distance from the others.
//!
//! The tuples, ties and PHIs that run most often come first. One is granted unless it would put two
//! segments that overlap into one cell, or leave the group no place in the bank.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use mirlathe_analysis::Intervals;
use rustc_hash::FxHashMap;

use super::segments::{Segment, SegmentData, Segments};
use crate::regalloc::cells::CellSet;
use crate::regalloc::problem::{Operand, Problem};

/// A group is no wider than this, or than its widest tuple: long rows are hard to place.
const USUAL_WIDTH: isize = 4;

#[derive(Clone, Default)]
pub(super) struct Group {
    /// Each with its distance from the leader, by which the group is named.
    pub(super) members: Vec<(Segment, isize)>,
    /// The cells that the leader can have.
    pub(super) allowed: CellSet,
    /// When each of its cells is taken.
    cells: BTreeMap<isize, Intervals>,
    widest_tuple: isize,
}

impl Group {
    pub(super) fn is_in_tuple(&self) -> bool {
        self.widest_tuple > 1
    }
}

#[derive(Default)]
pub(super) struct Groups {
    /// By their leaders. A segment that nothing relates to another has none.
    pub(super) all: SecondaryMap<Segment, Option<Box<Group>>>,
    /// The leader of each member, and its distance from that.
    pub(super) leaders: SecondaryMap<Segment, Option<(Segment, isize)>>,
    /// The pieces of tuples that must be copied for their step, each with a segment for the copy.
    pub(super) copies: Vec<(usize, Segment)>,
}

enum Wish {
    Affinity(usize),
    /// Operands that name the same values in one block, by step and place.
    Tuple(Vec<(usize, usize)>),
}

impl Groups {
    pub(super) fn new(problem: &Problem, segments: &mut Segments, cells: CellSet) -> Groups {
        let affinities =
            segments.affinities.iter().enumerate().map(|(nth, it)| (it.2, Wish::Affinity(nth)));
        // A result is made in a row, so only copies could part it.
        let weight = |step: usize, place: usize| {
            if problem.steps[step].operands[place].is_use() { 1.0 } else { 1e6 }
        };
        let (mut tuples, mut known) = (Vec::<(f32, Vec<_>)>::new(), FxHashMap::default());
        for &(block, step, place, frequency) in &segments.tuples {
            let operand = &problem.steps[step].operands[place];
            let key = (
                block,
                operand.role,
                operand.starts.first(),
                &segments.of_piece[operand.pieces.clone()],
            );
            let nth = *known.entry(key).or_insert_with(|| {
                tuples.push((0.0, Vec::new()));
                tuples.len() - 1
            });
            tuples[nth].0 += frequency * weight(step, place);
            tuples[nth].1.push((step, place));
        }
        let tuples = tuples.into_iter().map(|(weight, operands)| (weight, Wish::Tuple(operands)));
        let mut wishes: Vec<(f32, Wish)> = tuples.chain(affinities).collect();
        wishes.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut groups = Groups::default();
        for (_, wish) in wishes {
            match wish {
                Wish::Affinity(nth) => {
                    _ = groups.merge(
                        segments,
                        segments.affinities[nth].0,
                        segments.affinities[nth].1,
                        0,
                    )
                }
                Wish::Tuple(operands) => groups.line_up(problem, segments, cells, &operands),
            }
        }
        groups
    }

    fn locate(&mut self, segments: &Segments, segment: Segment) -> (Segment, isize) {
        *self.leaders[segment].get_or_insert_with(|| {
            let data = &segments.all[segment];
            let cells = [(0, data.ranges.iter().cloned().collect())].into();
            self.all[segment] = Some(Box::new(Group {
                members: vec![(segment, 0)],
                allowed: data.allowed,
                cells,
                widest_tuple: 1,
            }));
            (segment, 0)
        })
    }

    /// Puts `b` so many cells behind `a`, if that can be.
    fn merge(&mut self, segments: &Segments, a: Segment, b: Segment, distance: isize) -> bool {
        let ((a, from), (b, to)) = (self.locate(segments, a), self.locate(segments, b));
        let distance = from + distance - to;
        let (Some(first), Some(second), true) = (&self.all[a], &self.all[b], a != b) else {
            return distance == 0;
        };
        let ((kept, large), (gone, small), distance) =
            match first.members.len() >= second.members.len() {
                true => ((a, first), (b, second), distance),
                false => ((b, second), (a, first), -distance),
            };
        let (allowed, widest_tuple) = (
            large.allowed & small.allowed.shifted(-distance),
            large.widest_tuple.max(small.widest_tuple),
        );
        let offsets =
            || large.cells.keys().copied().chain(small.cells.keys().map(|it| it + distance));
        let width = offsets().max().unwrap_or(0) - offsets().min().unwrap_or(0) + 1;
        let collides = |(offset, taken): (&isize, &Intervals)| {
            large.cells.get(&(offset + distance)).is_some_and(|it| it.overlaps(taken))
        };
        if allowed.is_empty()
            || width > widest_tuple.max(USUAL_WIDTH)
            || small.cells.iter().any(collides)
        {
            return false;
        }
        let (Some(small), Some(large)) = (self.all[gone].take(), &mut self.all[kept]) else {
            return false;
        };
        (large.allowed, large.widest_tuple) = (allowed, widest_tuple);
        small.cells.into_iter().for_each(|(offset, taken)| {
            large.cells.entry(offset + distance).or_default().absorb(taken)
        });
        for (member, offset) in small.members {
            large.members.push((member, offset + distance));
            self.leaders[member] = Some((kept, offset + distance));
        }
        true
    }

    /// Lines the pieces of a tuple up with one of them. For those that cannot be, room is kept for a copy
    /// from the first of the `operands` to the last.
    fn line_up(
        &mut self,
        problem: &Problem,
        segments: &mut Segments,
        cells: CellSet,
        operands: &[(usize, usize)],
    ) {
        let operand_at = |&(step, place): &(usize, usize)| &problem.steps[step].operands[place];
        let (operand, span) = (
            operand_at(&operands[0]),
            2 * operands[0].0 as u32..=2 * operands[operands.len() - 1].0 as u32,
        );
        let pieces = (0..)
            .zip(operand.pieces.clone())
            .filter_map(|(nth, piece)| Some((nth, segments.of_piece[piece]?)));
        let mut pieces: Vec<(isize, Segment)> = pieces.collect();
        // The youngest is the least likely to be in other tuples too.
        pieces.sort_by_key(|it| std::cmp::Reverse(it.1));
        let mut anchor = pieces
            .iter()
            .copied()
            .find(|&(nth, segment)| self.align(segments, segment, operand, nth));
        for (nth, segment) in pieces {
            if anchor
                .is_some_and(|(first, anchor)| self.merge(segments, anchor, segment, nth - first))
                || !operand.is_use()
            {
                continue;
            }
            let copy = segments.all.push(SegmentData::new(span.clone(), cells));
            let is_placed = match anchor {
                Some((first, anchor)) => self.merge(segments, anchor, copy, nth - first),
                None => self.align(segments, copy, operand, nth),
            };
            if is_placed {
                anchor = anchor.or(Some((nth, copy)));
                self.copies.extend(
                    operands.iter().map(|it| (operand_at(it).pieces.start + nth as usize, copy)),
                );
            } else {
                (self.all[copy], segments.all[copy]) = (None, SegmentData::default());
            }
        }
    }

    /// Leaves the group of `segment` only the places in which that is piece `nth` of `operand`, if there are any.
    fn align(
        &mut self,
        segments: &Segments,
        segment: Segment,
        operand: &Operand,
        nth: isize,
    ) -> bool {
        let (leader, offset) = self.locate(segments, segment);
        let Some(group) = &mut self.all[leader] else { return false };
        let allowed = group.allowed & operand.starts.shifted(nth - offset);
        if !allowed.is_empty() {
            (group.allowed, group.widest_tuple) =
                (allowed, group.widest_tuple.max(operand.width() as isize));
        }
        !allowed.is_empty()
    }
}
