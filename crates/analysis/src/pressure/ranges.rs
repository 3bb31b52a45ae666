//! Counts the live registers at each point.
//!
//! A batch of parts, one for each bit of a word, goes through the backward equations of liveness. Only
//! the blocks where one of them is live are visited. The batch's live ranges are then added to the
//! differences between neighbouring points, and forgotten.

use std::ops::{Range, RangeInclusive};

use cranelift_entity::{EntityRef, SecondaryMap};
use mirlathe_ir::Block;

use super::accesses::{Accesses, Points};
use super::parts::{Cell, MOST_PARTS, Part, Parts};
use crate::Cfg;

type Hulls = SecondaryMap<Part, Option<RangeInclusive<u32>>>;

/// The parts of a batch that are live at the ends of a block, and that the block overwrites.
#[derive(Clone, Copy, Default)]
struct Masks {
    top: u64,
    end: u64,
    overwritten: u64,
    is_visited: bool,
}

struct Counter<'a> {
    cfg: &'a Cfg,
    points: &'a Points,
    /// For each file and point, how much more is live than at the point before.
    differences: Vec<Vec<i64>>,
    hulls: Hulls,
    masks: SecondaryMap<Block, Masks>,
    visited: Vec<Block>,
}

/// The pressure on each of so many `files` at each point, and the hull of each part that counts.
pub(super) fn count(
    cfg: &Cfg,
    points: &Points,
    parts: &Parts,
    accesses: &Accesses,
    files: usize,
) -> (Vec<Vec<u32>>, Hulls) {
    let (hulls, masks, visited) = Default::default();
    let differences = vec![vec![0; points.all().len() + 1]; files];
    let mut counter = Counter { cfg, points, differences, hulls, masks, visited };
    let mut rest = parts.cells();
    while let Some(first) = rest.first() {
        let fits = |cell: &&Cell| cell.parts.end - first.parts.start <= MOST_PARTS;
        let cells;
        (cells, rest) = rest.split_at(rest.iter().take_while(fits).count());
        counter.add(&Batch::new(cells, first.parts.start), parts, accesses);
    }
    let sums = |differences: Vec<i64>| {
        let sums = differences.into_iter().scan(0, |sum, difference| {
            *sum += difference;
            Some(*sum as u32)
        });
        sums.take(points.all().len()).collect()
    };
    (counter.differences.into_iter().map(sums).collect(), counter.hulls)
}

struct Batch<'a> {
    cells: &'a [Cell],
    /// The index of the part that has the lowest bit.
    first: usize,
    /// The cells of one part, gathered by file and size; and each cell of several.
    terms: Vec<Term>,
}

struct Term {
    bits: u64,
    file: usize,
    registers: i64,
    is_one_cell: bool,
}

impl<'a> Batch<'a> {
    fn new(cells: &'a [Cell], first: usize) -> Batch<'a> {
        let mut batch = Batch { cells, first, terms: Vec::new() };
        for cell in cells {
            let Some(file) = cell.file else { continue };
            let (bits, registers) = (batch.bits(&cell.parts), i64::from(cell.registers));
            let is_one_cell = cell.parts.len() > 1;
            let is_alike = |it: &&mut Term| {
                !is_one_cell && !it.is_one_cell && (it.file, it.registers) == (file, registers)
            };
            match batch.terms.iter_mut().find(is_alike) {
                Some(term) => term.bits |= bits,
                None => batch.terms.push(Term { bits, file, registers, is_one_cell }),
            }
        }
        batch
    }

    fn bits(&self, parts: &Range<usize>) -> u64 {
        u64::MAX >> (MOST_PARTS - parts.len()) << (parts.start - self.first)
    }
}

impl Counter<'_> {
    fn add(&mut self, batch: &Batch, parts: &Parts, accesses: &Accesses) {
        let points = self.points;
        let counted = batch.cells.iter().filter(|cell| cell.file.is_some());
        let mut all = Vec::from_iter(counted.flat_map(|it| accesses.of_range(it.parts.clone())));
        all.sort_by_key(|it| (it.point, it.kind));
        let steps = all.iter().rev().filter_map(|it| {
            let bit = 1u64 << (it.part.index() - batch.first);
            Some((it, points.block(it.point), bit, it.needs_value()?))
        });
        for (_, block, bit, is_needed) in steps.clone() {
            let masks = self.visit(block);
            masks.top = if is_needed { masks.top | bit } else { masks.top & !bit };
            masks.overwritten |= if is_needed { 0 } else { bit };
        }
        self.solve();
        self.find_hulls(batch.first);
        for &block in &self.visited {
            let Range { start, end } = points.indices(block);
            for &Term { bits, file, registers, is_one_cell } in &batch.terms {
                let live = (self.masks[block].end & bits).count_ones();
                let count = registers * i64::from(if is_one_cell { live.min(1) } else { live });
                self.differences[file][start] += count;
                self.differences[file][end] -= count;
            }
        }
        // What is live at a block's end now moves up through its accesses.
        for (access, block, bit, is_needed) in steps {
            let (cell, live) =
                (&parts.cells()[parts.cell_of(access.part)], &mut self.masks[block].end);
            let (Some(file), bits) = (cell.file, batch.bits(&cell.parts)) else { continue };
            let below = i64::from(*live & bits != 0);
            *live = if is_needed { *live | bit } else { *live & !bit };
            let change = (i64::from(*live & bits != 0) - below) * i64::from(cell.registers);
            self.differences[file][points.top(block).index()] += change;
            self.differences[file][access.next_point()] -= change;
        }
        self.visited.drain(..).for_each(|block| self.masks[block] = Masks::default());
    }

    fn visit(&mut self, block: Block) -> &mut Masks {
        let masks = &mut self.masks[block];
        if !std::mem::replace(&mut masks.is_visited, true) {
            self.visited.push(block);
        }
        masks
    }

    fn solve(&mut self) {
        // Last block first, so that the bits travel together.
        let mut pending = Vec::from_iter(self.visited.iter().rev().copied());
        while let Some(block) = pending.pop() {
            let needed = self.masks[block].top;
            for &before in self.cfg.predecessors(block).iter().filter(|_| needed != 0) {
                let masks = self.visit(before);
                let new = needed & !masks.overwritten & !masks.top;
                masks.end |= needed;
                masks.top |= new;
                pending.extend((new != 0).then_some(before));
            }
        }
    }

    fn find_hulls(&mut self, first: usize) {
        let Counter { points, masks, visited, hulls, .. } = self;
        visited.sort_unstable_by_key(|&block| points.place(block));
        let mut extend = |blocks: &mut dyn Iterator<Item = &Block>| {
            let mut seen = 0;
            for &block in blocks {
                let (mut new, place) =
                    ((masks[block].top | masks[block].end) & !seen, points.place(block));
                seen |= new;
                while new != 0 {
                    let hull = &mut hulls[Part::new(first + new.trailing_zeros() as usize)];
                    *hull = Some(hull.as_ref().map_or(place, |it| *it.start())..=place);
                    new &= new - 1;
                }
            }
        };
        extend(&mut visited.iter());
        extend(&mut visited.iter().rev());
    }
}
