//! What the second side's `killed` and `dead` flags and live-in lists give up.
//!
//! Later passes reuse a physical register that these call free, so the proof must do without its
//! value. Those of virtual registers are computed anew before anything relies on them.

use cranelift_entity::SecondaryMap;
use mirlathe_ir::{Block, FrameState, Inst, RegFlags, RegOperand};
use mirlathe_targets::PhysReg;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::decoder::{Decoded, Decoder};
use crate::code::Known;
use crate::program::{CELL_BITS, Cell, Part, Place, Step};
use crate::verdict::Side;

/// The registers that the second side's liveness speaks of.
#[derive(Default)]
pub(super) struct Tracked {
    containers: FxHashSet<PhysReg>,
    /// For each block, those that may hold a value on the way in and are not in its list.
    dropped: SecondaryMap<Block, Vec<PhysReg>>,
}

impl Decoder<'_> {
    fn is_tracked(&self, container: PhysReg) -> bool {
        let (subtarget, table, function) =
            (self.machine.subtarget, self.machine.table, self.function);
        let is_among = |reg: Option<PhysReg>| reg.is_some_and(|reg| table.overlap(reg, container));
        let is_saved = || {
            let mut saved = function.stack_objects().filter_map(|it| function[it].saved_register);
            saved.any(|name| is_among(table.register(name.as_str())))
        };
        // A callee-saved register that the prologue leaves alone is live without being listed.
        let is_pristine = || {
            (self.frame.state != FrameState::Abstract || function.has_callee_saved_info())
                && subtarget
                    .callee_saved()
                    .is_none_or(|all| all.iter().any(|&it| is_among(Some(it))))
                && !is_saved()
        };
        let location = self.locate_physical(container);
        !(subtarget.may_be_reserved(container)
            || location.is_constant
            || location.place.per_lane
            || is_pristine())
    }

    pub(super) fn tracked(&self) -> Tracked {
        let (function, mut tracked) = (self.function, Tracked::default());
        if self.side == Side::Before || !function.info().tracks_reg_liveness {
            return tracked;
        }
        let all = self.registers.containers.iter().copied().filter(|&it| self.is_tracked(it));
        let all: Vec<PhysReg> = all.collect();
        tracked.containers.extend(&all);
        let containers = |reg: Option<PhysReg>| {
            reg.into_iter().flat_map(|it| self.geometry.bits(it)).map(|it| it.container)
        };
        let live_in = |block: Block| {
            function[block]
                .live_ins
                .iter()
                .flat_map(|it| containers(self.machine.table.register(it.reg.as_str())))
        };
        function
            .layout()
            .entry()
            .into_iter()
            .for_each(|entry| tracked.dropped[entry] = all.clone());
        for block in function.layout().blocks() {
            let defs = function.layout().insts(block).flat_map(|inst| function[inst].regs());
            let defs = defs.filter(|(_, it)| it.is_def() && !it.flags.contains(RegFlags::DEAD));
            let defs = defs.flat_map(|(_, it)| containers(self.machine.subtarget.physical(it.reg)));
            let mut held: Vec<PhysReg> = live_in(block).chain(defs).collect();
            held.sort_unstable();
            held.dedup();
            for next in function.successors(block, self.machine.subtarget) {
                tracked.dropped[next].extend(&held);
            }
        }
        for block in function.layout().blocks() {
            let listed: FxHashSet<PhysReg> = live_in(block).collect();
            let dropped = &mut tracked.dropped[block];
            if function[block].is_landing_pad() {
                dropped.extend(&all);
            }
            dropped.retain(|it| tracked.containers.contains(it) && !listed.contains(it));
            dropped.sort_unstable();
            dropped.dedup();
        }
        tracked
    }

    pub(super) fn forget(&mut self, inst: Option<Inst>, place: Place) {
        if !place.parts.is_empty() && self.function.info().tracks_reg_liveness {
            self.program.written.extend(place.parts.iter().map(|part| part.cell));
            self.program.forgets = true;
            self.steps.push(Step::Forget(inst, place));
        }
    }

    pub(super) fn forget_at_top(&mut self, tracked: &Tracked, block: Block) {
        let parts = tracked.dropped[block].iter().map(|&reg| Part::low(Cell::Reg(reg), CELL_BITS));
        self.forget(None, Place { parts: parts.collect(), per_lane: false });
    }

    /// The members of a bundle carry flags that hold only for the bundle as a whole.
    pub(super) fn forget_behind(&mut self, tracked: &Tracked, known: &Known) -> Decoded {
        let physical =
            || known.data.regs().map(|(_, it)| it).filter(|it| it.reg.as_phys().is_some());
        let is_last = |it: &&RegOperand| it.flags.intersects(RegFlags::KILLED | RegFlags::DEAD);
        if tracked.containers.is_empty() || self.function.in_bundle(self.inst) {
            return Ok(());
        }
        let mut parts: SmallVec<[Part; 1]> = SmallVec::new();
        for operand in physical().filter(is_last) {
            parts.extend(self.locate(operand)?.place.parts);
        }
        for def in physical()
            .filter(|it| !parts.is_empty() && it.is_def() && !is_last(it))
            .collect::<Vec<_>>()
        {
            let kept = self.locate(def)?.place.parts;
            parts.retain(|part| kept.iter().all(|it| it.cell != part.cell));
        }
        parts.retain(
            |part| matches!(part.cell, Cell::Reg(reg) if tracked.containers.contains(&reg)),
        );
        self.forget(Some(self.inst), Place { parts, per_lane: false });
        Ok(())
    }
}
