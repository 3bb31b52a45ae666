//! Reductions of the control flow.
//!
//! These need not keep the meaning, so they go ahead where the model's own edits would refuse: they
//! cut, and then make successors and PHIs agree with what is left. That needs no table.

use std::collections::VecDeque;

use mirlathe_analysis::Cfg;
use mirlathe_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::edit::Edit;
use crate::repair::Fixup;

impl Edit<'_> {
    /// Writes out the successors of `block`, so that they do not follow its branches any more.
    fn written(&mut self, block: Block) -> &mut Vec<Successor> {
        self.function.successors_mut(block, self.subtarget)
    }

    fn branches_of(&self, block: Block) -> Vec<Inst> {
        let names_block = |&inst: &Inst| {
            !self.function[inst].is_phi() && self.function[inst].blocks().next().is_some()
        };
        self.function.layout().insts(block).filter(names_block).collect()
    }

    /// Leads all that goes from `block` to a key of `heirs` to its value, or nowhere.
    fn reroute(&mut self, block: Block, heirs: &FxHashMap<Block, Option<Block>>) {
        let heir = |old: Block| heirs.get(&old).copied().unwrap_or(Some(old));
        for inst in self.branches_of(block) {
            if self.function[inst].blocks().any(|old| heir(old).is_none()) {
                self.function.remove_inst(inst);
                continue;
            }
            for operand in &mut self.function[inst].operands {
                if let Some(new) = operand.as_block().and_then(heir) {
                    operand.kind = OperandKind::Block(new);
                }
            }
        }
        let mut seen = FxHashSet::default();
        self.written(block).retain_mut(|successor| {
            heir(successor.block).is_some_and(|new| {
                successor.block = new;
                seen.insert(new)
            })
        });
    }

    /// Makes the end of `block` agree with its successors, of which it used to fall into `falls_to`.
    fn settle(&mut self, block: Block, falls_to: Option<Block>) {
        let (flow, next) = (self.subtarget, self.function.layout().next_block(block));
        let last =
            self.function.layout().insts(block).rev().find(|&it| !self.function[it].is_debug());
        let conditional = last.and_then(|last| match flow.branch(&self.function[last])? {
            Branch::Conditional(target) => Some((last, target)),
            Branch::Jump(_) => None,
        });
        let goes_on =
            next.is_some_and(|next| self.function.successors(block, flow).contains(&next));
        if let Some(to) = falls_to.filter(|&to| Some(to) != next) {
            if let Some(jump) = flow.jump(self.function, to) {
                self.function.insert_inst(Place::End(block), jump);
            }
        } else if let Some((last, target)) = conditional.filter(|_| !goes_on)
            && let Some(jump) = flow.jump(self.function, target)
        {
            let old = std::mem::replace(&mut self.function[last], jump);
            self.function[last].bundled = old.bundled;
        }
        let function = &*self.function;
        let named: FxHashSet<Block> =
            self.branches_of(block).into_iter().flat_map(|it| function[it].blocks()).collect();
        let end = function.ends_in_barrier(block, flow);
        let last = function.layout().last_inst(block).map(|last| &function[last]);
        let has_tables = function.jump_tables().any(|table| function[table].declared);
        let is_indirect = (end == Some(true) || end.is_none() && has_tables)
            && last.is_some_and(|it| it.blocks().next().is_none());
        let is_reached = |to: Block| {
            named.contains(&to)
                || is_indirect
                || function[to].is_landing_pad()
                || Some(to) == next && end != Some(true)
        };
        let unreached: Vec<Block> =
            function.successors(block, flow).into_iter().filter(|&to| !is_reached(to)).collect();
        self.written(block).retain(|successor| !unreached.contains(&successor.block));
    }

    fn repair_flow(&mut self) {
        self.repair_phis();
        self.repair(Fixup::Undef);
    }
}

/// For each of `doomed`, the nearest block that it leads to and that stays. One further on is
/// preferred to the head of a loop, so that what follows the loop is still reached.
fn heirs(function: &Function, cfg: &Cfg, doomed: &[Block]) -> FxHashMap<Block, Option<Block>> {
    let mut heirs: FxHashMap<Block, Option<Block>> =
        doomed.iter().map(|&block| (block, None)).collect();
    for takes_back_edges in [false, true] {
        let heir = |block: Block| Some((block, heirs.get(&block).copied().unwrap_or(Some(block))?));
        let ends = function.layout().blocks().filter(|&block| !function[block].is_landing_pad());
        let mut pending: VecDeque<(Block, Block)> = ends.filter_map(heir).collect();
        while let Some((block, heir)) = pending.pop_front() {
            for &from in cfg.predecessors(block) {
                if let Some(slot @ None) = heirs.get_mut(&from)
                    && (takes_back_edges || cfg.rank(from) < cfg.rank(block))
                {
                    *slot = Some(heir);
                    pending.push_back((from, heir));
                }
            }
        }
    }
    heirs
}

pub(super) fn blocks(edit: &mut Edit) {
    let all = edit.blocks();
    let free = all
        .iter()
        .copied()
        .filter(|&it| all.len() > 1 && !edit.function.is_pinned(Entity::Block(it)));
    let mut doomed = edit.pick.among(free);
    if doomed.len() == all.len() {
        doomed.retain(|&block| Some(block) != edit.function.layout().entry());
    }
    if doomed.is_empty() {
        return;
    }
    let flow = edit.subtarget;
    let heirs = heirs(edit.function, &Cfg::new(edit.function, flow), &doomed);
    let is_hit = |&block: &Block| {
        let next = edit.function.layout().next_block(block);
        !heirs.contains_key(&block)
            && edit
                .function
                .successors(block, flow)
                .into_iter()
                .chain(next)
                .any(|to| heirs.contains_key(&to))
    };
    let heir = |old: Block| heirs.get(&old).copied().unwrap_or(Some(old));
    let hit: Vec<_> = all
        .into_iter()
        .filter(is_hit)
        .map(|it| (it, edit.function.fall_through(it, flow).and_then(heir)))
        .collect();
    for &(block, _) in &hit {
        edit.written(block);
        edit.reroute(block, &heirs);
    }
    doomed.iter().for_each(|&block| edit.function.detach_block(block));
    for table in edit.function.jump_tables() {
        edit.function[table].blocks =
            edit.function[table].blocks.iter().filter_map(|&it| heir(it)).collect();
    }
    hit.into_iter().for_each(|(block, falls_to)| edit.settle(block, falls_to));
    edit.repair_flow();
}

pub(super) fn terminators(edit: &mut Edit) {
    let mut sites = edit.insts();
    sites.retain(|&inst| edit.is_terminator(inst));
    let doomed = edit.pick.among(sites);
    let mut blocks: Vec<Block> =
        doomed.iter().filter_map(|&it| edit.function.layout().block_of(it)).collect();
    blocks.dedup();
    for &block in &blocks {
        edit.written(block);
    }
    doomed.iter().for_each(|&inst| edit.function.remove_inst(inst));
    blocks.iter().for_each(|&block| edit.settle(block, None));
    if !doomed.is_empty() {
        edit.repair_flow();
    }
}

pub(super) fn edges(edit: &mut Edit) {
    let cfg = Cfg::new(edit.function, edit.subtarget);
    let all = edit
        .blocks()
        .into_iter()
        .flat_map(|from| cfg.successors(from).iter().map(move |&to| (from, to)));
    let doomed = edit.pick.among(all);
    for &(from, to) in &doomed {
        if edit.function.remove_edge(from, to, edit.subtarget).is_err() {
            edit.written(from);
            edit.reroute(from, &FxHashMap::from_iter([(to, None)]));
            edit.settle(from, None);
        }
    }
    if !doomed.is_empty() {
        edit.repair_flow();
    }
}

pub(super) fn merge(edit: &mut Edit) {
    let cfg = Cfg::new(edit.function, edit.subtarget);
    let pair = |second: Block| match *cfg.predecessors(second) {
        [first] if cfg.successors(first).len() == 1 => Some((first, second)),
        _ => None,
    };
    let mut pairs = edit.pick.among(edit.blocks().into_iter().filter_map(pair));
    // From the end of each chain, so that the first block of a pair is still there.
    pairs.sort_by_key(|&(_, second)| std::cmp::Reverse(cfg.rank(second)));
    for &(first, second) in &pairs {
        let live_ins = edit.function[second].live_ins.clone();
        if edit.function.merge_blocks(first, second, edit.subtarget).is_ok()
            && edit.function[first].live_ins.is_empty()
        {
            edit.function[first].live_ins = live_ins;
        }
    }
    if !pairs.is_empty() {
        edit.repair(Fixup::Undef);
    }
}

/// Appends a block that nothing enters to one that nothing leaves.
pub(super) fn concatenate(edit: &mut Edit) {
    let cfg = Cfg::new(edit.function, edit.subtarget);
    let pair = |second: Block| {
        let first = edit.function.layout().prev_block(second)?;
        (cfg.successors(first).is_empty() && cfg.predecessors(second).is_empty())
            .then_some((first, second))
    };
    let pairs: Vec<_> = edit.blocks().into_iter().filter_map(pair).collect();
    let pairs = edit.pick.among(pairs);
    for &(first, second) in pairs.iter().rev() {
        *edit.written(first) = vec![Successor { block: second, probability: None }];
        if edit.function.merge_blocks(first, second, edit.subtarget).is_err() {
            edit.written(first).clear();
        }
    }
    if !pairs.is_empty() {
        edit.repair(Fixup::Undef);
    }
}

/// Leaves a list of successors implied if it can be, and else drops its probabilities.
pub(super) fn successor_lists(edit: &mut Edit) {
    for block in edit.blocks() {
        let Successors::Written(mut list) = edit.function[block].successors.clone() else {
            continue;
        };
        if edit.pick.take() {
            edit.function[block].successors = Successors::Implied;
            let implied = edit.function.successors(block, edit.subtarget);
            if implied.len() != list.len() || list.iter().any(|it| !implied.contains(&it.block)) {
                list.iter_mut().for_each(|successor| successor.probability = None);
                edit.function[block].successors = Successors::Written(list);
            }
        }
    }
}

pub(super) fn phi_inputs(edit: &mut Edit) {
    let mut changed = false;
    for block in edit.blocks() {
        let phis: Vec<Inst> = edit.function.phis(block).collect();
        for &phi in &phis {
            let Some(&(index, _)) = edit.pick.among(edit.function[phi].phi_inputs()).first() else {
                continue;
            };
            let operands = [0, index].map(|index| edit.function[phi].operands[index].clone());
            let last = edit.function.phis(block).last().unwrap_or(phi);
            edit.function.insert_inst(Place::After(last), InstData::new("COPY", operands));
            edit.function.remove_inst(phi);
            changed = true;
        }
    }
    if changed {
        edit.repair(Fixup::Undef);
    }
}

pub(super) fn attributes(edit: &mut Edit) {
    for block in edit.blocks() {
        let doomed = edit.pick.among(edit.function[block].attributes.clone());
        if !doomed.is_empty() {
            edit.function[block].attributes.retain(|attribute| !doomed.contains(attribute));
        }
    }
}
