//! What the second side's `killed` and `dead` flags and live-in lists give up. Later passes reuse a physical
//! register that these call free, so the proof must do without its value.

use mirlathe_ir::{Block, FrameState, RegFlags, RegOperand};
use mirlathe_semantics::values::{Field, Listing, Statement, Storage};
use mirlathe_targets::PhysReg;
use rustc_hash::FxHashSet;

use super::state::{Location, State};
use super::walk::Walk;

/// The cells whose liveness the second side states.
pub(super) struct Declared(FxHashSet<Storage>);

fn storages(listing: &Listing, reg: Option<PhysReg>) -> impl Iterator<Item = Storage> + use<> {
    reg.and_then(|it| listing.lifter.geometry.physical(it))
        .unwrap_or_default()
        .0
        .into_iter()
        .map(|it| it.storage)
}

impl Declared {
    pub(super) fn new(listing: &Listing) -> Declared {
        let (function, machine) = (listing.function(), listing.lifter.machine);
        let cells = listing.lifter.geometry.cells().filter(|&it| {
            function.info().tracks_reg_liveness && !machine.subtarget.may_be_reserved(it)
        });
        let mut all: FxHashSet<Storage> = cells.map(Storage::Cell).collect();
        // A callee-saved register that the prologue leaves alone is live without being listed.
        // A wave's function shows no frame if it needs none.
        if listing.lifter.frame != FrameState::Abstract || machine.waves().is_some() {
            let rows = function.stack_objects().filter_map(|it| function[it].saved_register);
            let saved: FxHashSet<Storage> = rows
                .flat_map(|name| storages(listing, machine.table.register(name.as_str())))
                .collect();
            let kept = machine
                .subtarget
                .callee_saved()
                .into_iter()
                .flatten()
                .copied()
                .chain(machine.link());
            kept.flat_map(|it| storages(listing, Some(it)))
                .filter(|it| !saved.contains(it))
                .for_each(|it| _ = all.remove(&it));
        }
        Declared(all)
    }
}

impl Walk<'_> {
    pub(super) fn forget_at_top(&mut self, block: Block, state: &mut State) {
        let (listing, declared) = (self.listing(), &self.declared.0);
        if self.is_first() || declared.is_empty() {
            return;
        }
        let live_ins = listing.function()[block].live_ins.iter();
        let listed = Vec::from_iter(live_ins.flat_map(|it| {
            storages(listing, listing.lifter.machine.table.register(it.reg.as_str()))
        }));
        let words = state
            .locations
            .keys()
            .filter_map(|it| if let Location::Word(word) = it { Some(*word) } else { None });
        for word in Vec::from_iter(
            words.filter(|it| declared.contains(&it.storage) && !listed.contains(&it.storage)),
        ) {
            let bits = self.values.bits(state.locations[&Location::Word(word)]);
            self.forget(state, Field { word, word_bits: bits, low: 0, bits });
        }
    }

    /// Whoever reuses a vector register leaves its inactive lanes alone.
    fn forget(&mut self, state: &mut State, field: Field) {
        if !self.listing().lifter.is_per_lane(field.word.storage) {
            return state.forget_field(&mut self.values, field);
        }
        let (active, value) = (self.is_active(state), state.field(&mut self.values, field.whole()));
        let rest = self.given_up(value, field.mask(), active);
        state.set_field(&mut self.values, field.whole(), rest);
    }

    /// The members of a bundle carry flags that hold only for the bundle as a whole. A branch gives up its
    /// operands behind its edge, where the live-ins tell.
    pub(super) fn forget_behind(&mut self, statement: &Statement, state: &mut State) {
        let (listing, data) = (self.listing(), &self.listing().function()[statement.inst]);
        if self.is_first()
            || self.declared.0.is_empty()
            || listing.function().in_bundle(statement.inst)
        {
            return;
        }
        let physical = || data.regs().map(|it| it.1).filter(|it| it.reg.as_phys().is_some());
        let is_last = |it: &&RegOperand| it.flags.intersects(RegFlags::KILLED | RegFlags::DEAD);
        let fields = |operand: &RegOperand| {
            Vec::from_iter(listing.lifter.place(operand).unwrap_or_default().fields())
        };
        let is_defined = |field: &Field| {
            physical()
                .filter(|it| it.is_def() && !is_last(it))
                .flat_map(fields)
                .any(|it| it.word.storage == field.word.storage)
        };
        for field in physical().filter(is_last).flat_map(fields) {
            if self.declared.0.contains(&field.word.storage)
                && state.locations.contains_key(&Location::Word(field.word))
                && !is_defined(&field)
            {
                self.forget(state, field);
            }
        }
    }
}
