//! Brings live-in lists, and kill and dead flags, up to date after a pass has edited the code.

use cranelift_entity::{EntityRef, SecondaryMap};
use mirlathe_ir::{Block, Function, Inst, LiveIn, OperandRef, Property, RegFlags, Symbol};
use mirlathe_targets::Subtarget;

use super::liveness::solve;
use super::{Access, Effects, LaneSet, Lanes, Liveness, ReservedLanes, WriteKind, statements};
use crate::Cfg;

/// Recomputes what `function` says about the liveness of its physical registers.
///
/// A block lists the registers that are live at its top and may have been given a value. The entry
/// block keeps its list, and a landing pad the registers that the unwinder sets. Flags on reserved
/// registers and on opaque instructions stay as they are; in bundles, wrong flags are only removed.
pub fn refresh_liveness(function: &mut Function, subtarget: &Subtarget) {
    let cfg = Cfg::new(function, subtarget);
    let effects = Effects::new(function, subtarget, ReservedLanes::LeftOut, &[]);
    let liveness = Liveness::new(function, &effects, &cfg);
    let (lists, mut flags) = (live_in_lists(function, &effects, &cfg, &liveness), Vec::new());
    for block in function.layout().blocks() {
        liveness.scan(block, |head, access, live| {
            if !access.opaque {
                wrong_flags(function, effects.lanes(), (head, access), live, &mut flags);
            }
        });
    }
    for (block, list) in lists {
        if function[block].live_ins != list {
            function[block].live_ins = list;
        }
    }
    toggle_flags(function, flags);
}

pub(crate) fn toggle_flags(function: &mut Function, flags: Vec<(OperandRef, RegFlags)>) {
    for (OperandRef { inst, index }, flag) in flags {
        if let Some(operand) = function[inst].operands[index].as_reg_mut() {
            operand.flags.toggle(flag);
        }
    }
}

/// What each block but the first should list, unless the function keeps no lists.
fn live_in_lists(
    function: &Function,
    effects: &Effects,
    cfg: &Cfg,
    liveness: &Liveness,
) -> Vec<(Block, Vec<LiveIn>)> {
    let has_list = |block: Block| !function[block].live_ins.is_empty();
    if !function.has(Property::TracksLiveness) && !function.layout().blocks().any(has_list) {
        return Vec::new();
    }
    let defined = defined_lanes(function, effects, cfg);
    let list = |block: Block| {
        let mut live = liveness.live_in(block).clone();
        live.intersect_with(&defined[block]);
        if function[block].is_landing_pad() {
            live.extend(listed(function, block, effects).intersection(effects.set_by_unwinder()));
        }
        (block, name_lanes(effects.lanes(), &live, &function[block].live_ins))
    };
    function.layout().blocks().skip(1).map(list).collect()
}

/// Collects the `killed` and `dead` flags of a statement that must be toggled.
fn wrong_flags(
    function: &Function,
    lanes: &Lanes,
    (head, access): (Inst, &Access),
    live_after: &LaneSet,
    wrong: &mut Vec<(OperandRef, RegFlags)>,
) {
    let may_add = !function.in_bundle(head);
    for inst in function.bundle(head).filter(|&inst| !function[inst].is_debug()) {
        for (index, operand) in function[inst].regs() {
            let Some(name) = operand.reg.as_phys().filter(|&name| !lanes.of(name).is_empty())
            else {
                continue;
            };
            // LLVM does not tell a register from a wider one that has the same units.
            let mut live = lanes.written(name).iter().filter(|l| live_after.contains(l.index()));
            let (flag, holds) = if operand.is_def() {
                (RegFlags::DEAD, live.next().is_none())
            } else {
                let ends = live.all(|&lane| access.overwritten().any(|other| other == lane));
                (RegFlags::KILLED, ends && !operand.is_undef())
            };
            if operand.flags.contains(flag) != holds
                && (!holds || may_add && !lanes.is_reserved(name))
            {
                wrong.push((OperandRef { inst, index }, flag));
            }
        }
    }
}

fn listed(function: &Function, block: Block, effects: &Effects) -> LaneSet {
    let mut set = effects.lanes().none();
    let lanes = function[block].live_ins.iter().flat_map(|entry| effects.lanes().of(entry.reg));
    set.extend(lanes.map(|lane| lane.index()));
    set
}

/// The lanes that may hold a value at the top of each block. Without this, a predicated write or a
/// read of a partly defined register would make lanes live all the way back to the entry.
fn defined_lanes(
    function: &Function,
    effects: &Effects,
    cfg: &Cfg,
) -> SecondaryMap<Block, LaneSet> {
    let none = effects.lanes().none();
    let mut at_top = SecondaryMap::with_default(none.clone());
    let mut at_end = at_top.clone();
    let mut changes = SecondaryMap::<Block, (LaneSet, LaneSet)>::new();
    let mut access = Access::default();
    for block in function.layout().blocks() {
        at_top[block] = listed(function, block, effects);
        if function[block].is_landing_pad() {
            at_top[block].union_with(effects.set_by_unwinder());
        }
        let (mut made, mut lost) = (none.clone(), none.clone());
        for head in statements(function, block) {
            effects.of(function, head, &mut access);
            // llc takes a register that no operand names to be as undefined as it was.
            let is_named =
                |it: &&(_, WriteKind)| !access.reaches_unnamed || it.1 != WriteKind::Keeping;
            for &(lane, kind) in access.writes.iter().filter(is_named) {
                made.set(lane.index(), kind != WriteKind::Clobber);
                lost.set(lane.index(), kind == WriteKind::Clobber);
            }
        }
        changes[block] = (made, lost);
    }
    solve(function.layout().blocks(), |block| {
        cfg.predecessors(block)
            .iter()
            .for_each(|&before| at_top[block].union_with(&at_end[before]));
        let mut defined = at_top[block].clone();
        defined.difference_with(&changes[block].1);
        defined.union_with(&changes[block].0);
        let grew = defined != at_end[block];
        at_end[block] = defined;
        if grew { cfg.successors(block) } else { &[] }
    });
    at_top
}

/// Registers that cover `live`. Old entries that are still true keep their places.
fn name_lanes(lanes: &Lanes, live: &LaneSet, old: &[LiveIn]) -> Vec<LiveIn> {
    let is_live = |reg: Symbol| lanes.of(reg).iter().all(|lane| live.contains(lane.index()));
    // Nothing is known of a register without lanes, so its entry stays.
    let still_true = |entry: &&LiveIn| is_live(entry.reg);
    let mut list: Vec<LiveIn> = old.iter().filter(still_true).copied().collect();
    let mut missing = live.clone();
    for entry in list.iter().filter(|entry| entry.lanes.is_none()) {
        lanes.of(entry.reg).iter().for_each(|lane| missing.remove(lane.index()));
    }
    while let Some(lane) = missing.minimum() {
        let holders = lanes.holders(super::Lane::new(lane));
        missing.remove(lane);
        let Some(&reg) = holders.iter().rfind(|&&reg| is_live(reg)).or(holders.first()) else {
            continue;
        };
        lanes.of(reg).iter().for_each(|lane| missing.remove(lane.index()));
        let within = |part: Symbol| lanes.of(part).iter().all(|lane| lanes.of(reg).contains(lane));
        list.retain(|entry| lanes.of(entry.reg).is_empty() || !within(entry.reg));
        list.push(LiveIn { reg, lanes: None });
    }
    list
}
