//! Which stack objects are cells, and what the others are called.

use mirlathe_ir::{
    Entity, FrameState, Function, InstData, MemFlags, OperandKind, Reg, StackKind, StackObject,
    Symbol,
};
use mirlathe_targets::Subtarget;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Subject;
use crate::program::Framing;

pub(super) struct Frame {
    /// The spill slots that are only loaded and stored, from their start.
    pub(super) cells: FxHashSet<StackObject>,
    /// For the other objects, a description that both sides give to the same one.
    pub(super) names: FxHashMap<StackObject, Symbol>,
    /// The arguments on the stack that nothing writes.
    pub(super) immutable: FxHashSet<StackObject>,
    pub(super) framing: Framing,
}

impl Frame {
    /// The frames of both sides, and whether they hold the same objects, spill slots aside.
    pub(super) fn pair(subjects: [Subject; 2]) -> ([Frame; 2], bool) {
        let locals = subjects.map(|Subject { function, .. }| {
            let is_local = |&object: &StackObject| {
                let data = &function[object];
                data.declared && !data.fixed && data.kind != StackKind::SpillSlot
            };
            function.stack_objects().filter(is_local).collect::<Vec<StackObject>>()
        });
        // llc numbers the objects anew, by their rows, when it reads a file.
        let by_rank = locals[0].len() == locals[1].len();
        let framings = match subjects.map(framing) {
            [Framing::Early, Framing::Unsaid] | [Framing::Unsaid, Framing::Early] => {
                [Framing::Early; 2]
            }
            framings => framings,
        };
        let frames = [0, 1].map(|side| {
            let ranked = if by_rank { &locals[side][..] } else { &[] };
            // An object that only the second side has can be nothing but a slot.
            let are_slots = locals[0].is_empty();
            Frame::new(subjects[side], framings[side], ranked, are_slots)
        });
        let names = |side: usize| {
            locals[side].iter().map(|object| frames[side].names.get(object)).collect::<Vec<_>>()
        };
        let same = names(0) == names(1);
        (frames, same)
    }

    fn new(subject: Subject, framing: Framing, ranked: &[StackObject], are_slots: bool) -> Frame {
        let function = subject.function;
        let ranks: FxHashMap<StackObject, u32> = ranked.iter().copied().zip(0..).collect();
        let name = |object: StackObject| {
            let data = &function[object];
            let text = match (data.fixed, data.kind) {
                (true, _) => {
                    format!("the {} bytes at {} in the caller's frame", data.size, data.offset)
                }
                (_, StackKind::SpillSlot) => {
                    format!("spill slot {} of {} bytes", data.id, data.size)
                }
                _ => {
                    let (number, alignment) =
                        (ranks.get(&object).unwrap_or(&data.id), data.alignment.unwrap_or(1));
                    format!("stack object {number} of {} bytes, aligned to {alignment}", data.size)
                }
            };
            (object, Symbol::new(&text))
        };
        Frame {
            cells: match framing {
                Framing::Early => cells(function, subject.subtarget, are_slots),
                _ => FxHashSet::default(),
            },
            names: function.stack_objects().map(name).collect(),
            immutable: immutable(function),
            framing,
        }
    }
}

fn framing(Subject { function, subtarget, .. }: Subject) -> Framing {
    match function.frame_state(subtarget.semantics().waves().is_some()) {
        FrameState::Abstract => Framing::Early,
        FrameState::Unstated => Framing::Unsaid,
        FrameState::LaidOut => Framing::Final,
    }
}

fn immutable(function: &Function) -> FxHashSet<StackObject> {
    function.stack_objects().filter(|&it| function[it].fixed && function[it].is_immutable).collect()
}

fn cells(function: &Function, subtarget: &Subtarget, are_slots: bool) -> FxHashSet<StackObject> {
    let is_slot = |&object: &StackObject| {
        let data = &function[object];
        let is_plain = are_slots && data.declared && data.kind != StackKind::VariableSized;
        (data.kind == StackKind::SpillSlot || is_plain) && !data.fixed
    };
    let mut cells: FxHashSet<StackObject> = function.stack_objects().filter(is_slot).collect();
    // There the low bits of a slot are not at its start.
    if subtarget.triple().split('-').next().is_some_and(|arch| arch.ends_with("be")) {
        cells.clear();
    }
    for data in
        function.layout().all_insts().map(|inst| &function[inst]).filter(|data| !data.is_debug())
    {
        for entity in data.entities() {
            if let Entity::Stack(object) = entity
                && cells.contains(&object)
                && !accesses_whole(function, subtarget, data, object)
            {
                cells.remove(&object);
            }
        }
    }
    cells
}

fn accesses_whole(
    function: &Function,
    subtarget: &Subtarget,
    data: &InstData,
    object: StackObject,
) -> bool {
    let size = function[object].size;
    let on_object = || data.memory.iter().filter(|access| access.object() == Some(object));
    if on_object()
        .any(|access| access.is_ordered() || access.offset != 0 || access.bytes() > Some(size))
    {
        return false;
    }
    let plain = subtarget.stack_access(data);
    let bytes =
        on_object().find_map(|it| it.bytes()).or(plain.and_then(|it| it.bytes).map(u64::from));
    let is_misaligned = |bytes| {
        function[object].alignment.is_some_and(|alignment| alignment < bytes)
            && subtarget.semantics().needs_alignment(data, bytes)
    };
    if bytes.is_some_and(is_misaligned) {
        return false;
    }
    if subtarget.semantics().waves().is_some_and(|waves| waves.moves_whole_wave(data)) {
        return true;
    }
    if let Some(access) = plain {
        return access.object == object
            && access.bytes.is_none_or(|bytes| u64::from(bytes) <= size);
    }
    let address = subtarget
        .describe(data)
        .and_then(|opcode| subtarget.semantics().folded_address(data, opcode));
    let sized = |access: &mirlathe_ir::MemOperand| {
        access.bytes().is_some() && access.flags != MemFlags::empty()
    };
    address.is_some_and(|address| {
        let [base, rest @ ..] = &data.operands[address] else { return false };
        let is_nothing =
            |index: usize| rest[index].as_reg().is_some_and(|operand| operand.reg == Reg::None);
        base.kind == OperandKind::Stack(object)
            && is_nothing(1)
            && rest[2].as_imm() == Some(0)
            && is_nothing(3)
    }) && on_object().next().is_some()
        && on_object().all(sized)
}
