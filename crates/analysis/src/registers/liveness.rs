//! Which lanes hold a value that may still be read.

use std::collections::VecDeque;

use cranelift_entity::{EntityRef, SecondaryMap};
use mirlathe_ir::{Block, Function, Inst};

use super::{Access, Effects, LaneSet, Reader, WriteKind};
use crate::Cfg;

/// The live lanes at the top of each block: the least solution of the backward equations, computed
/// from the code alone. Debug instructions read nothing, and written live-in lists are ignored.
#[derive(Clone, Debug)]
pub struct Liveness<'a> {
    function: &'a Function,
    effects: &'a Effects,
    cfg: &'a Cfg,
    live_in: SecondaryMap<Block, LaneSet>,
}

/// What a block does to liveness, whatever follows it.
#[derive(Clone, Default)]
struct Transfer {
    /// Read before it is overwritten.
    exposed: LaneSet,
    overwritten: LaneSet,
    /// Overwritten before the block can first be left.
    overwritten_early: LaneSet,
}

impl<'a> Liveness<'a> {
    /// Solves the equations for `function`.
    pub fn new(function: &'a Function, effects: &'a Effects, cfg: &'a Cfg) -> Liveness<'a> {
        let live_in = SecondaryMap::with_default(effects.lanes().none());
        let mut liveness = Liveness { function, effects, cfg, live_in };
        let mut transfers = SecondaryMap::<Block, Transfer>::new();
        for block in function.layout().blocks() {
            transfers[block] = liveness.transfer(block);
        }
        solve(function.layout().blocks().rev(), |block| {
            let Transfer { exposed, overwritten, overwritten_early } = &transfers[block];
            let (mut live, mut early) = (liveness.live_out(block), liveness.live_at_exits(block));
            live.difference_with(overwritten);
            early.difference_with(overwritten_early);
            live.union_with(&early);
            live.union_with(exposed);
            let grew = live != liveness.live_in[block];
            liveness.live_in[block] = live;
            if grew { cfg.predecessors(block) } else { &[] }
        });
        liveness
    }

    /// The lanes that are live at the top of `block`.
    pub fn live_in(&self, block: Block) -> &LaneSet {
        &self.live_in[block]
    }

    /// The lanes that are live at the end of `block`.
    pub fn live_out(&self, block: Block) -> LaneSet {
        self.needed_by(self.cfg.successors(block).iter().copied())
    }

    /// Visits the statements of `block` from last to first, with the lanes that are live after each.
    pub fn scan(&self, block: Block, mut visit: impl FnMut(Inst, &Access, &LaneSet)) {
        let (mut live, at_exits) = (self.live_out(block), self.live_at_exits(block));
        let mut access = Access::default();
        for head in statements(self.function, block).rev() {
            self.effects.of(self.function, head, &mut access);
            if access.may_leave {
                live.union_with(&at_exits);
            }
            visit(head, &access, &live);
            access.overwritten().for_each(|lane| live.remove(lane.index()));
            access.needed().for_each(|lane| live.insert(lane.index()));
        }
    }

    /// What is needed where `block` is left before its end.
    fn live_at_exits(&self, block: Block) -> LaneSet {
        let successors = self.cfg.successors(block).iter().copied();
        self.needed_by(successors.filter(|&next| super::is_entered_midway(&self.function[next])))
    }

    fn needed_by(&self, blocks: impl Iterator<Item = Block>) -> LaneSet {
        let mut live = self.effects.lanes().none();
        for block in blocks {
            if self.function[block].is_landing_pad() {
                live.extend(self.live_in[block].difference(self.effects.set_by_unwinder()));
            } else {
                live.union_with(&self.live_in[block]);
            }
        }
        live
    }

    fn transfer(&self, block: Block) -> Transfer {
        let (mut exposed, mut access) = (self.effects.lanes().none(), Access::default());
        let (mut overwritten, mut early) = (exposed.clone(), None);
        for head in statements(self.function, block) {
            self.effects.of(self.function, head, &mut access);
            let needed = access.needed().map(EntityRef::index);
            exposed.extend(needed.filter(|&lane| !overwritten.contains(lane)));
            overwritten.extend(access.overwritten().map(EntityRef::index));
            if access.may_leave && early.is_none() {
                early = Some(overwritten.clone());
            }
        }
        let overwritten_early = early.unwrap_or_else(|| overwritten.clone());
        Transfer { exposed, overwritten, overwritten_early }
    }
}

impl Access {
    fn needed(&self) -> impl Iterator<Item = super::Lane> {
        let real = self.reads.iter().filter(|(_, reader)| !matches!(reader, Reader::Debug(_)));
        real.map(|&(lane, _)| lane)
    }

    pub(super) fn overwritten(&self) -> impl Iterator<Item = super::Lane> {
        self.writes.iter().filter(|(_, kind)| *kind != WriteKind::Keeping).map(|&(lane, _)| lane)
    }
}

/// The instructions of `block` that stand alone or head a bundle.
pub fn statements(function: &Function, block: Block) -> impl DoubleEndedIterator<Item = Inst> {
    let first = function.layout().first_inst(block);
    function.layout().insts(block).filter(move |&i| !function[i].bundled || Some(i) == first)
}

/// Updates each block, and then each block that an update returns, until none does.
pub(super) fn solve<'a>(
    blocks: impl Iterator<Item = Block>,
    mut update: impl FnMut(Block) -> &'a [Block],
) {
    let mut queue: VecDeque<Block> = blocks.collect();
    let mut queued = SecondaryMap::with_default(true);
    while let Some(block) = queue.pop_front() {
        queued[block] = false;
        let again = update(block).iter().copied();
        queue.extend(again.filter(|&next| !std::mem::replace(&mut queued[next], true)));
    }
}
