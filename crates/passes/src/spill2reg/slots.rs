//! Finds the spill slots and all that refers to them.

use std::collections::BTreeMap;

use mirlathe_ir::{
    Block, Entity, Function, Inst, InstData, OperandKind, OperandRef, StackKind, StackObject,
};
use mirlathe_targets::x86::spills::{self, Spill};
use mirlathe_targets::x86::stack_address;
use mirlathe_targets::{Properties, Subtarget};

use super::timeline::{Position, Timeline};

/// What an access does to the first so many bytes of its slot.
#[derive(Clone, Copy, Debug)]
pub(super) enum Effect {
    /// It may read them, or write only some of them.
    Reads(u64),
    /// It writes all of them and reads none.
    Overwrites(u64),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    pub(super) inst: Inst,
    pub(super) block: Block,
    pub(super) position: Position,
    pub(super) effect: Effect,
    /// The access as a plain store or load of a general register.
    pub(super) spill: Option<Spill>,
}

#[derive(Debug, Default)]
pub(super) struct Slot {
    /// In program order.
    pub(super) accesses: Vec<Access>,
    pub(super) debug_operands: Vec<OperandRef>,
    /// Whether anything but the accesses may reach it.
    pub(super) escapes: bool,
}

impl Slot {
    fn add(
        &mut self,
        function: &Function,
        subtarget: &Subtarget,
        timeline: &Timeline,
        at: OperandRef,
    ) {
        let (inst, data) = (at.inst, &function[at.inst]);
        if data.is_debug() {
            self.debug_operands.push(at);
        } else if let Some(effect) = effect(subtarget, data, at.index)
            && let Some(block) = function.layout().block_of(inst)
            && !function.in_bundle(inst)
        {
            let is_plain = data.flags.is_empty() && !data.memory.iter().any(|it| it.is_ordered());
            let (position, spill) = (timeline.of_inst(inst), Spill::of(data).filter(|_| is_plain));
            self.accesses.push(Access { inst, block, position, effect, spill });
        } else {
            self.escapes = true;
        }
    }
}

/// The spill slots that some instruction names.
pub(super) fn find(
    function: &Function,
    subtarget: &Subtarget,
    timeline: &Timeline,
) -> BTreeMap<StackObject, Slot> {
    let is_slot = |&object: &StackObject| {
        let data = &function[object];
        data.kind == StackKind::SpillSlot && data.declared && !data.fixed
    };
    let mut slots = BTreeMap::<StackObject, Slot>::new();
    for inst in function.layout().all_insts() {
        let data = &function[inst];
        for object in data.memory.iter().filter_map(|access| access.object()).filter(is_slot) {
            let is_named = data.operands.iter().any(|it| it.kind == OperandKind::Stack(object));
            slots.entry(object).or_default().escapes |= !is_named;
        }
        for (index, operand) in data.operands.iter().enumerate() {
            if let OperandKind::Stack(object) = operand.kind
                && is_slot(&object)
            {
                let at = OperandRef { inst, index };
                slots.entry(object).or_default().add(function, subtarget, timeline, at);
            }
        }
    }
    for (&object, slot) in &mut slots {
        let (data, entity) = (&function[object], Entity::Stack(object));
        slot.escapes |= data.saved_register.is_some()
            || data.has_debug_variable
            || function.is_pinned(entity)
            || function.header_mentions().iter().any(|&(mentioned, _)| mentioned == entity);
    }
    slots
}

/// What `inst` does to the slot that operand `index` names; `None` if it takes its address.
fn effect(subtarget: &Subtarget, inst: &InstData, index: usize) -> Option<Effect> {
    let opcode = subtarget.describe(inst).filter(|it| !it.is(Properties::TARGET_INDEPENDENT))?;
    let (loads, stores) = (opcode.is(Properties::MAY_LOAD), opcode.is(Properties::MAY_STORE));
    let (_, displacement) = stack_address(inst, index).filter(|_| loads || stores)?;
    let stated = match &inst.memory[..] {
        [only] => only.bytes().filter(|_| displacement == 0),
        _ => None,
    };
    Some(match (Spill::of(inst), stated) {
        (Some(spill), _) if spill.is_reload => Effect::Reads(spill.bytes),
        (Some(spill), _) => Effect::Overwrites(spill.bytes),
        (None, Some(bytes)) if !loads && spills::stores_unmasked(inst) => Effect::Overwrites(bytes),
        (None, stated) => Effect::Reads(stated.unwrap_or(u64::MAX).max(1)),
    })
}
