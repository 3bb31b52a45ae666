//! One line of positions through the function, and where on it each vector register is taken.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use cranelift_entity::{EntityRef, SecondaryMap};
use mirlathe_analysis::registers::{Lane, Lanes, Liveness, statements};
use mirlathe_ir::{Block, Function, Inst, Symbol};
use mirlathe_target::x86::spills;

/// Statements stand at odd positions, and the gaps around them at even ones.
pub(super) type Position = u32;

pub(super) struct Timeline {
    insts: SecondaryMap<Inst, Position>,
    blocks: SecondaryMap<Block, (Position, Position)>,
}

impl Timeline {
    pub(super) fn new(function: &Function) -> Timeline {
        let mut timeline = Timeline { insts: SecondaryMap::new(), blocks: SecondaryMap::new() };
        let mut gap = 0;
        for block in function.layout().blocks() {
            let top = gap;
            for head in statements(function, block) {
                function.bundle(head).for_each(|inst| timeline.insts[inst] = gap + 1);
                gap += 2;
            }
            // One more position, so that a range that leaves the block touches the next.
            timeline.blocks[block] = (top, gap + 1);
            gap += 2;
        }
        timeline
    }

    pub(super) fn of_inst(&self, inst: Inst) -> Position {
        self.insts[inst]
    }

    pub(super) fn of_block(&self, block: Block) -> RangeInclusive<Position> {
        self.blocks[block].0..=self.blocks[block].1
    }
}

/// A vector register, and where it is live, written or clobbered.
pub(super) struct Vector {
    pub(super) name: Symbol,
    /// Whether the function itself writes the register.
    pub(super) is_written: bool,
    /// Disjoint ranges: the last position of each, by its first.
    taken: BTreeMap<Position, Position>,
}

impl Vector {
    /// The state of each of `names` before the pass.
    pub(super) fn survey(
        function: &Function,
        (lanes, liveness): (&Lanes, &Liveness),
        timeline: &Timeline,
        names: &[Symbol],
    ) -> Vec<Vector> {
        // A move into the register destroys all of it, but a value there needs only the XMM part.
        let parts: Vec<(&[Lane], &[Lane])> =
            names.iter().map(|&name| (lanes.written(name), lanes.of(name))).collect();
        let mut taken = vec![Vec::<(Position, Position)>::new(); names.len()];
        let (mut written, mut here) = (vec![false; names.len()], lanes.none());
        let mut take = |index: usize, first: Position, last: Position| match taken[index].last_mut()
        {
            Some(later) if later.0 <= last + 1 => later.0 = first,
            _ => taken[index].push((first, last)),
        };
        for block in function.layout().blocks().rev() {
            let mut until = *timeline.of_block(block).end();
            liveness.scan(block, |head, access, live| {
                let at = timeline.of_inst(head);
                let hides_call = function.bundle(head).any(|i| spills::hides_call(&function[i]));
                here.clear();
                here.extend(access.writes.iter().map(|(lane, _)| lane.index()));
                for (index, (whole, low)) in parts.iter().enumerate() {
                    let writes = low.iter().any(|lane| here.contains(lane.index()));
                    written[index] |= writes;
                    if whole.iter().any(|lane| live.contains(lane.index())) {
                        take(index, at + 1, until);
                    }
                    if writes || hides_call {
                        take(index, at, at);
                    }
                }
                until = at - 1;
            });
            for (index, (whole, _)) in parts.iter().enumerate() {
                if whole.iter().any(|lane| liveness.live_in(block).contains(lane.index())) {
                    take(index, *timeline.of_block(block).start(), until);
                }
            }
        }
        let vector = |((&name, is_written), taken): ((_, _), Vec<_>)| Vector {
            name,
            is_written,
            taken: taken.into_iter().collect(),
        };
        names.iter().zip(written).zip(taken).map(vector).collect()
    }

    pub(super) fn is_free(&self, ranges: &[RangeInclusive<Position>]) -> bool {
        ranges.iter().all(|range| {
            let before = self.taken.range(..=range.end()).next_back();
            before.is_none_or(|(_, last)| last < range.start())
        })
    }

    pub(super) fn take(&mut self, ranges: &[RangeInclusive<Position>]) {
        self.taken.extend(ranges.iter().map(|range| (*range.start(), *range.end())));
    }
}
