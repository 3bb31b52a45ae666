//! Splits a spill slot into the values that it holds in turn.
//!
//! A value is a connected set of accesses: a read, with every write that it may see. Liveness is
//! counted in bytes from the start of the slot, so that a write hides an earlier one only if it
//! covers all that is read later.

use std::ops::RangeInclusive;

use mirlathe_analysis::Cfg;
use mirlathe_analysis::registers::is_entered_midway;
use mirlathe_ir::{Block, Function};
use rustc_hash::FxHashMap;

use super::obstacle::Obstacle;
use super::slots::{Access, Effect};
use super::timeline::{Position, Timeline};

/// One value of a slot.
#[derive(Debug, Default)]
pub(super) struct Value {
    /// Indices into the slot's accesses, in order.
    pub(super) accesses: Vec<usize>,
    /// Where the value is live, in order.
    pub(super) ranges: Vec<RangeInclusive<Position>>,
    /// Whether some path reads bytes that no single write has put there.
    pub(super) partly_undefined: bool,
}

impl Value {
    /// Whether the value is live at one of `positions`, which are in order.
    pub(super) fn spans_any(&self, positions: &[Position]) -> bool {
        self.ranges.iter().any(|range| {
            let next = positions.partition_point(|at| at < range.start());
            positions.get(next).is_some_and(|at| range.contains(at))
        })
    }

    pub(super) fn length_per_access(&self) -> usize {
        let lengths = self.ranges.iter().map(|range| (range.end() - range.start()) as usize);
        lengths.sum::<usize>() / self.accesses.len().max(1)
    }
}

pub(super) struct Splitter<'a> {
    pub(super) function: &'a Function,
    pub(super) cfg: &'a Cfg,
    pub(super) timeline: &'a Timeline,
}

/// The live bytes at both ends of a block.
#[derive(Clone, Copy, Default)]
struct Ends {
    top: u64,
    bottom: u64,
}

impl Effect {
    fn live_before(self, live_after: u64) -> u64 {
        match self {
            Effect::Reads(bytes) => bytes.max(live_after),
            Effect::Overwrites(bytes) if bytes >= live_after => 0,
            Effect::Overwrites(_) => live_after,
        }
    }
}

impl Splitter<'_> {
    /// The values behind `accesses`, which are in program order. Each edge walked costs one unit.
    pub(super) fn split(
        &self,
        accesses: &[Access],
        budget: &mut usize,
    ) -> Result<Vec<Value>, Obstacle> {
        let ends = self.live_bytes(accesses, budget)?;
        let mut blocks: Vec<Block> = ends.keys().copied().collect();
        blocks.sort_by_key(|&block| *self.timeline.of_block(block).start());
        // One node for each access, and one for what leaves each block at its bottom.
        let bottom: FxHashMap<Block, usize> =
            blocks.iter().copied().zip(accesses.len()..).collect();
        let mut sets = Sets((0..accesses.len() + blocks.len()).collect());
        let (mut ranges, mut undefined) = (Vec::new(), Vec::new());
        for &block in &blocks {
            let span = self.timeline.of_block(block);
            let (mut live, mut node, mut until) =
                (ends[&block].bottom, bottom[&block], *span.end());
            for index in self.within(accesses, block).rev() {
                let Access { position, effect, .. } = accesses[index];
                if live > 0 {
                    sets.join(node, index);
                }
                if live > 0 || matches!(effect, Effect::Overwrites(_)) {
                    ranges
                        .push((index, position + 1..=if live > 0 { until } else { position + 1 }));
                }
                live = effect.live_before(live);
                if live > 0 && matches!(effect, Effect::Overwrites(_)) {
                    undefined.push(index);
                }
                (node, until) = (index, position - 1);
            }
            if live > 0 {
                ranges.push((node, *span.start()..=until));
                let predecessors = self.cfg.predecessors(block);
                predecessors.iter().for_each(|before| sets.join(node, bottom[before]));
                if predecessors.is_empty() || self.function.layout().entry() == Some(block) {
                    undefined.push(node);
                }
            }
        }
        Ok(sets.into_values(accesses.len(), ranges, &undefined))
    }

    /// The blocks that access the slot or in which it is live.
    fn live_bytes(
        &self,
        accesses: &[Access],
        budget: &mut usize,
    ) -> Result<FxHashMap<Block, Ends>, Obstacle> {
        let mut ends: FxHashMap<Block, Ends> =
            accesses.iter().map(|access| (access.block, Ends::default())).collect();
        let mut pending: Vec<Block> = ends.keys().copied().collect();
        while let Some(block) = pending.pop() {
            let own = ends.entry(block).or_default();
            let effects = accesses[self.within(accesses, block)].iter().map(|it| it.effect);
            let top = effects.rfold(own.bottom, |live, effect| effect.live_before(live));
            if std::mem::replace(&mut own.top, top) == top {
                continue;
            }
            if is_entered_midway(&self.function[block]) {
                return Err(Obstacle::SideEntry);
            }
            for &before in self.cfg.predecessors(block) {
                *budget = budget.checked_sub(1).ok_or(Obstacle::OverBudget)?;
                let bottom = &mut ends.entry(before).or_default().bottom;
                if *bottom < top {
                    *bottom = top;
                    pending.push(before);
                }
            }
        }
        Ok(ends)
    }

    fn within(&self, accesses: &[Access], block: Block) -> std::ops::Range<usize> {
        let span = self.timeline.of_block(block);
        let before = |limit| accesses.partition_point(|access| access.position < limit);
        before(*span.start())..before(*span.end())
    }
}

/// Disjoint sets, each named by its least member.
struct Sets(Vec<usize>);

impl Sets {
    fn find(&mut self, mut node: usize) -> usize {
        while self.0[node] != node {
            self.0[node] = self.0[self.0[node]];
            node = self.0[node];
        }
        node
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b)] = a.min(b);
    }

    /// Whatever is live is joined to a read, so the least member of each set is an access.
    fn into_values(
        mut self,
        accesses: usize,
        mut ranges: Vec<(usize, RangeInclusive<Position>)>,
        undefined: &[usize],
    ) -> Vec<Value> {
        let mut values: Vec<Value> = (0..accesses).map(|_| Value::default()).collect();
        (0..accesses).for_each(|index| values[self.find(index)].accesses.push(index));
        undefined.iter().for_each(|&node| values[self.find(node)].partly_undefined = true);
        ranges.sort_by_key(|(_, range)| *range.start());
        for (node, range) in ranges {
            let merged = &mut values[self.find(node)].ranges;
            match merged.last_mut() {
                Some(last) if last.end() + 1 == *range.start() => {
                    *last = *last.start()..=*range.end()
                }
                _ => merged.push(range),
            }
        }
        values.retain(|value| !value.accesses.is_empty());
        values
    }
}
