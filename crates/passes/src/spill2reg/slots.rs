//! Finds the spill slots and all that refers to them.

use std::collections::BTreeMap;

use mirlathe_ir::{
    Block, Entity, Function, Inst, InstData, OperandKind, OperandRef, StackKind, StackObject,
};
use mirlathe_semantics::x86::spills::Spill;
use mirlathe_semantics::x86::stack_address;
use mirlathe_semantics::{Machine, Size};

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
    fn add(&mut self, function: &Function, machine: &Machine, timeline: &Timeline, at: OperandRef) {
        let (inst, data) = (at.inst, &function[at.inst]);
        if data.is_debug() {
            self.debug_operands.push(at);
        } else if let Some(effect) = effect(function, machine, data, at.index)
            && let Some(block) = function.layout().block_of(inst)
            && !function.in_bundle(inst)
        {
            let is_plain = data.flags.is_empty()
                && data.annotations.iter().all(|it| it.key == "debug-instr-number")
                && !data.memory.iter().any(|it| it.is_ordered());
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
    machine: &Machine,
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
                slots.entry(object).or_default().add(function, machine, timeline, at);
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
fn effect(function: &Function, machine: &Machine, inst: &InstData, index: usize) -> Option<Effect> {
    let access = machine.decode(function, inst)?.footprint.access?;
    access.address.as_ref().filter(|address| address.operands.first() == Some(&index))?;
    let (_, displacement) = stack_address(inst, index)?;
    let size = access.size.filter(|_| displacement == 0);
    Some(match size.and_then(Size::exact) {
        Some(bytes) if !access.loads && !access.is_masked => Effect::Overwrites(bytes.into()),
        _ => Effect::Reads(size.map_or(u64::MAX, |size| size.most.into())),
    })
}
