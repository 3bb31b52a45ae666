//! The values that are live at one point, each with its definition and its next use.
//!
//! Both are found by a breadth-first search over the blocks of a part's hull, so they are those that
//! the fewest blocks lie before.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use cranelift_entity::{EntityRef, SecondaryMap};
use mirlathe_ir::{Block, Function, Inst, Reg};

use super::{Access, Part, Point, Pressure};
use crate::{Cfg, Loops};

/// A value that holds registers at some point.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LiveValue {
    /// Its virtual register, or its physical one as the next use names it.
    pub reg: Reg,
    /// How many registers its live parts take.
    pub registers: u32,
    /// The nearest instruction that defines it, unless it comes from outside.
    pub definition: Option<Inst>,
    /// The nearest instruction that reads it.
    pub next_use: Inst,
    /// How many points lie on the way there.
    pub distance: usize,
    /// The header of the outermost loop around the point that neither reads nor writes it.
    pub passes_through: Option<Block>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Forward,
    Backward,
}

struct Search<'a> {
    pressure: &'a Pressure,
    cfg: &'a Cfg,
    from: Point,
    /// The number of the last search that came to each block.
    stamps: SecondaryMap<Block, usize>,
    searches: usize,
}

impl<'a> Search<'a> {
    /// The nearest read of the value that `part` holds, or its nearest write, and how far that is.
    fn nearest(&mut self, part: Part, direction: Direction) -> Option<(&'a Access, usize)> {
        let Pressure { points, accesses, .. } = self.pressure;
        let (all, hull) = (accesses.of(part), self.pressure.hull(part));
        let is_forward = direction == Direction::Forward;
        let (home, at) = (points.block(self.from), self.from.index());
        let (mut queue, mut done) = (vec![(home, 0)], 0);
        self.searches += 1;
        while let Some(&(block, distance)) = queue.get(done) {
            let range = points.indices(block);
            let own = &all[all.partition_point(|it| it.point.index() < range.start)..];
            let own = &own[..own.partition_point(|it| it.point.index() < range.end)];
            let split = match done {
                0 => own.partition_point(|it| it.next_point() <= at),
                _ if is_forward => 0,
                _ => own.len(),
            };
            let start = if done == 0 { at } else { range.start };
            done += 1;
            let found = match direction {
                Direction::Forward => own[split..].iter().find(|it| it.needs_value().is_some()),
                Direction::Backward => {
                    own[..split].iter().rfind(|it| it.needs_value() == Some(false))
                }
            };
            match found {
                Some(it) if it.needs_value() == Some(is_forward) => {
                    return Some((it, distance + it.next_point().saturating_sub(start)));
                }
                Some(_) => continue,
                None => {}
            }
            let is_within = |it| hull.as_ref().is_some_and(|hull| hull.contains(&points.place(it)));
            let next =
                if is_forward { self.cfg.successors(block) } else { self.cfg.predecessors(block) };
            for &next in next.iter().filter(|&&next| is_within(block) && is_within(next)) {
                if std::mem::replace(&mut self.stamps[next], self.searches) != self.searches {
                    queue.push((next, distance + range.end - start));
                }
            }
        }
        None
    }
}

/// The loops around one block.
struct Nest {
    /// The outermost first.
    headers: Vec<Block>,
    /// How many of them hold each block.
    shared: SecondaryMap<Block, usize>,
}

impl Nest {
    fn around(block: Block, cfg: &Cfg, loops: &Loops) -> Nest {
        let headers = std::iter::successors(loops.header(block), |&it| loops.parent(it));
        let (mut headers, mut shared) = (Vec::from_iter(headers), SecondaryMap::new());
        headers.reverse();
        headers.iter().zip(1..).for_each(|(&header, depth)| shared[header] = depth);
        for &block in cfg.reverse_postorder() {
            let is_header = loops.header(block) == Some(block);
            let outer = if is_header { loops.parent(block) } else { loops.header(block) };
            shared[block] = outer.map_or(0, |header| shared[header]).max(shared[block]);
        }
        Nest { headers, shared }
    }
}

impl Pressure {
    /// What is live at `point` in the file with this index. Values that only pass through a loop come first, and
    /// then those whose next use is furthest.
    pub fn live_values(
        &self,
        function: &Function,
        cfg: &Cfg,
        loops: &Loops,
        point: Point,
        file: usize,
    ) -> Vec<LiveValue> {
        let stamps = SecondaryMap::new();
        let mut search = Search { pressure: self, cfg, from: point, stamps, searches: 0 };
        let nest = Nest::around(self.points.block(point), cfg, loops);
        // Each value, with how many of the loops touch it.
        let mut values = BTreeMap::<Reg, (usize, LiveValue, usize)>::new();
        for (index, cell) in
            self.parts.cells().iter().enumerate().filter(|it| it.1.file == Some(file))
        {
            let parts = cell.parts.clone().map(Part::new);
            let reads = parts.filter_map(|part| search.nearest(part, Direction::Forward));
            let Some((read, distance)) = reads.min_by_key(|it| it.1) else { continue };
            let Some((next_use, operand)) = read.operand else { continue };
            let reg = function[next_use].reg(operand as usize).map_or(Reg::None, |it| it.reg);
            let write = search.nearest(read.part, Direction::Backward);
            let definition = write.and_then(|it| it.0.operand).map(|it| it.0);
            let accesses = self.accesses.of_range(cell.parts.clone()).iter();
            let depth =
                accesses.map(|it| nest.shared[self.points.block(it.point)]).max().unwrap_or(0);
            let (registers, passes_through) = (cell.registers, None);
            let value =
                LiveValue { reg, registers, definition, next_use, distance, passes_through };
            match values.entry(reg) {
                Entry::Vacant(entry) => _ = entry.insert((index, value, depth)),
                Entry::Occupied(entry) => {
                    let (_, known, known_depth) = entry.into_mut();
                    let registers = known.registers + registers;
                    if distance < known.distance {
                        *known = value;
                    }
                    (known.registers, *known_depth) = (registers, depth.max(*known_depth));
                }
            }
        }
        let mut values = Vec::from_iter(values.into_values());
        values.sort_by_key(|(index, it, depth)| (*depth, Reverse(it.distance), *index));
        let place = |(_, value, depth): (_, LiveValue, usize)| LiveValue {
            passes_through: nest.headers.get(depth).copied(),
            ..value
        };
        values.into_iter().map(place).collect()
    }
}
