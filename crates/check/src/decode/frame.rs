//! Which stack objects are cells.

use mirlathe_ir::{
    Entity, FrameState, MemFlags, MemOperand, OperandKind, Reg, StackKind, StackObject,
    StackObjectData,
};
use mirlathe_semantics::{Access, Effects, Machine, Meaning, Synchronization, stated_alignment};
use rustc_hash::FxHashSet;

use crate::code::{Code, Known};
use crate::frames::save_points;
use crate::subject::Subject;
use crate::verdict::{Doubt, Side};

pub(super) struct Frame {
    /// The spill slots that are only loaded and stored, from their start.
    pub(super) cells: FxHashSet<StackObject>,
    /// Whether the code names a spill slot that is none of them.
    pub(super) has_loose_slots: bool,
    pub(super) state: FrameState,
}

impl Frame {
    pub(super) fn pair(
        subjects: [Subject; 2],
        machines: &[Machine; 2],
        code: &[Code; 2],
    ) -> Result<[Frame; 2], Doubt> {
        use FrameState::*;
        let states = Subject::frame_states(subjects);
        if states[Side::After] != LaidOut {
            save_points::check(subjects[Side::After], &machines[Side::After], &code[Side::After])?;
        }
        // An object that only the second side has can be nothing but a slot.
        let before = subjects[Side::Before].function;
        let mut rows = before.stack_objects().map(|it| &before[it]);
        let are_slots =
            rows.all(|row| !row.declared || row.fixed || row.kind == StackKind::SpillSlot);
        Ok(Side::BOTH.map(|side| {
            Frame::new(subjects[side], &machines[side], &code[side], states[side], are_slots)
        }))
    }

    fn new(
        subject: Subject,
        machine: &Machine,
        code: &Code,
        state: FrameState,
        are_slots: bool,
    ) -> Frame {
        let function = subject.function;
        let is_slot = |&object: &StackObject| {
            let data = &function[object];
            let is_plain = are_slots && data.declared && data.kind != StackKind::VariableSized;
            (data.kind == StackKind::SpillSlot || is_plain) && !data.fixed
        };
        let slots =
            function.stack_objects().filter(|it| state == FrameState::Abstract && is_slot(it));
        let mut frame = Frame { cells: slots.collect(), has_loose_slots: false, state };
        // After a second return from `setjmp`, a slot holds what was stored last. On a big-endian
        // target, the low bits of a slot are not at its start.
        let is_followed = (frame.cells.is_empty() || !function.may_return_twice(subject.ir))
            && !subject.subtarget.is_big_endian();
        for (_, known) in code.iter().filter(|_| !frame.cells.is_empty()).collect::<Vec<_>>() {
            for entity in known.data.entities() {
                if let Entity::Stack(object) = entity
                    && frame.cells.contains(&object)
                    && !(is_followed && accesses_start(subject, machine, known, object))
                {
                    frame.cells.remove(&object);
                    frame.has_loose_slots |= function[object].kind == StackKind::SpillSlot;
                }
            }
        }
        frame
    }
}

/// Whether `known` reaches other memory beside that at its address, as a push or a call does.
pub(super) fn reaches_further(known: &Known) -> bool {
    known.footprint.has(Effects::CALL | Effects::SETS_STACK_POINTER)
}

/// Whether the address of `known` is the start of `object`, which it names nowhere else.
fn names_start(known: &Known, access: &Access, object: StackObject) -> bool {
    let operands = &known.data.operands;
    let objects = operands.iter().filter(|it| matches!(it.kind, OperandKind::Stack(_)));
    let is_folded_start = || {
        let Some([base, rest @ ..]) = access.folded.clone().map(|range| &operands[range]) else {
            return false;
        };
        base.kind == OperandKind::Stack(object)
            && access.address.as_ref().is_some_and(|address| address.offset == 0)
            && rest.iter().all(|it| {
                it.as_imm().is_some() || it.as_reg().is_some_and(|it| it.reg == Reg::None)
            })
    };
    let is_whole_wave = || {
        known.meaning == Meaning::WholeWaveMove && operands[1].kind == OperandKind::Stack(object)
    };
    objects.count() == 1
        && operands.iter().all(|it| it.target_flags.is_none())
        && (known.stack_access.is_some_and(|it| it.object == object)
            || is_whole_wave()
            || is_folded_start())
}

/// Whether later passes, which go by the memory operands, will see the access as it is.
fn is_described_truly(
    known: &Known,
    access: &Access,
    object: StackObject,
    row: &StackObjectData,
) -> bool {
    let is_true = |it: &MemOperand| {
        it.offset == 0
            && it.ordering.is_none()
            && !it.flags.intersects(MemFlags::VOLATILE | MemFlags::INVARIANT)
            && (access.is_scalable
                || it
                    .bytes()
                    .is_none_or(|bytes| bytes >= access.size.map_or(0, |it| it.least.into())))
            && it.attributes.iter().all(|it| !matches!(it, mirlathe_ir::MemAttribute::Metadata(..)))
            && (stated_alignment(it) <= row.alignment.unwrap_or(1) || it.attributes.is_empty())
    };
    let memory = &known.data.memory;
    let own = || memory.iter().filter(|it| it.object() == Some(object));
    own().all(is_true)
        && match reaches_further(known) {
            // Only the memory operand tells which of the two accesses is that of the slot.
            true => own().count() == 1,
            false => memory
                .iter()
                .all(|it| it.object() == Some(object) || it.pointer.is_none() && is_true(it)),
        }
}

fn accesses_start(subject: Subject, machine: &Machine, known: &Known, object: StackObject) -> bool {
    let (function, row) = (subject.function, &subject.function[object]);
    let Some(access) = &known.footprint.access else { return false };
    // A target with waves keeps scalars in lanes, which have a stack of their own.
    let value = known.stack_access.and_then(|it| known.data.reg(it.value));
    let is_scalar =
        machine.waves().zip(value).is_some_and(|(waves, it)| !waves.is_per_lane(function, it.reg));
    let stack = match () {
        _ if is_scalar => &["sgpr-spill"][..],
        _ if access.is_scalable => &["scalable-vector", "scalable-predicate-vector"],
        _ => &[],
    };
    let fits = match access.size {
        Some(size) => u64::from(if access.stores { size.most } else { size.least }) <= row.size,
        None => known.meaning == Meaning::WholeWaveMove,
    };
    fits && row.stack_id.map_or(stack.is_empty(), |id| stack.contains(&id.as_str()))
        && row.fields().other_keys.is_none()
        && u64::from(access.alignment) <= row.alignment.unwrap_or(1)
        && !(access.is_masked && access.stores)
        && !matches!(access.synchronization, Synchronization::Atomic { .. })
        && names_start(known, access, object)
        && is_described_truly(known, access, object, row)
}
