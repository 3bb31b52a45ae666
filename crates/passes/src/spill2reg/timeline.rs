//! One line of positions through the function, and where on it each vector register is taken.

use std::ops::RangeInclusive;

use cranelift_entity::{EntityRef, SecondaryMap};
use mirlathe_analysis::Intervals;
use mirlathe_analysis::registers::{Effects, Lane, LaneSet, Lanes, Liveness, statements};
use mirlathe_ir::{Block, Function, Inst, Operand, Symbol};
use mirlathe_semantics as semantics;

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

/// Whether `inst` is a call, or will become one.
pub(super) fn is_call(effects: &Effects, inst: Inst) -> bool {
    let calls = semantics::Effects::CALL | semantics::Effects::BECOMES_CALL;
    effects.instructions()[inst].as_ref().is_some_and(|known| known.footprint.has(calls))
}

/// A vector register, and where it is live, written or clobbered.
pub(super) struct Vector {
    pub(super) name: Symbol,
    /// Whether the function itself writes the register.
    pub(super) is_written: bool,
    pub(super) taken: Intervals,
}

impl Vector {
    /// The state of each of `names` before the pass.
    pub(super) fn survey(
        function: &Function,
        (effects, liveness): (&Effects, &Liveness),
        timeline: &Timeline,
        names: &[Symbol],
    ) -> Vec<Vector> {
        let lanes = effects.lanes();
        let mut surveys: Vec<Survey> = names.iter().map(|&name| Survey::new(name, lanes)).collect();
        let mut written = lanes.none();
        for block in function.layout().blocks().rev() {
            let (top, mut until) = timeline.of_block(block).into_inner();
            liveness.scan(block, |head, access, live| {
                let at = timeline.of_inst(head);
                // A call without a mask may destroy more vector registers than it lists.
                let has_mask =
                    |inst: Inst| function[inst].operands.iter().any(Operand::is_register_mask);
                let hides_call =
                    function.bundle(head).any(|it| is_call(effects, it) && !has_mask(it));
                written.clear();
                written.extend(access.writes.iter().map(|(lane, _)| lane.index()));
                for survey in &mut surveys {
                    survey.take_if_live(live, at + 1, until);
                    let writes = survey.low.iter().any(|lane| written.contains(lane.index()));
                    survey.is_written |= writes && !access.reaches_unnamed;
                    if writes || hides_call {
                        survey.taken.insert(at..=at);
                    }
                }
                until = at - 1;
            });
            surveys.iter_mut().for_each(|it| it.take_if_live(liveness.live_in(block), top, until));
        }
        let vector = |Survey { name, is_written, taken, .. }| Vector { name, is_written, taken };
        surveys.into_iter().map(vector).collect()
    }
}

/// A [`Vector`] in the making, from the end of the function to its start.
struct Survey<'a> {
    name: Symbol,
    /// A move into the register destroys all of it.
    whole: &'a [Lane],
    /// A value there needs only the XMM part.
    low: &'a [Lane],
    is_written: bool,
    taken: Intervals,
}

impl<'a> Survey<'a> {
    fn new(name: Symbol, lanes: &'a Lanes) -> Survey<'a> {
        let (whole, low) = (lanes.written(name), lanes.of(name));
        Survey { name, whole, low, is_written: false, taken: Intervals::default() }
    }

    fn take_if_live(&mut self, live: &LaneSet, first: Position, last: Position) {
        if self.whole.iter().any(|lane| live.contains(lane.index())) {
            self.taken.insert(first..=last);
        }
    }
}
