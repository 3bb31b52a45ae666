//! Which stack objects are cells, and what the others are called.

use mirlathe_ir::{
    Entity, Function, InstData, InstFlags, MemFlags, OperandKind, Reg, StackKind, StackObject,
    Symbol,
};
use mirlathe_target::Subtarget;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Subject;

pub(super) struct Frame {
    /// The spill slots that are only loaded and stored, from their start.
    pub(super) cells: FxHashSet<StackObject>,
    /// For the other objects, a description that both sides give to the same one.
    pub(super) names: FxHashMap<StackObject, Symbol>,
    /// The arguments on the stack that nothing writes.
    pub(super) immutable: FxHashSet<StackObject>,
    /// Whether the prologue and the epilogue are there.
    pub(super) is_final: bool,
}

impl Frame {
    /// The frames of both sides, and whether they hold the same objects, spill slots aside.
    pub(super) fn pair(subjects: [Subject; 2]) -> ([Frame; 2], bool) {
        let locals = subjects.map(|Subject { function, .. }| {
            let is_local = |&object: &StackObject| {
                let data = &function[object];
                data.declared && !data.fixed && data.kind != StackKind::SpillSlot
            };
            let mut objects: Vec<StackObject> = function.stack_objects().filter(is_local).collect();
            objects.sort_by_key(|&object| function[object].id);
            objects
        });
        // llc closes the gaps between numbers when it reads a file.
        let by_rank = locals[0].len() == locals[1].len();
        let frames = [0, 1]
            .map(|side| Frame::new(subjects[side], if by_rank { &locals[side] } else { &[] }));
        let names = |side: usize| {
            locals[side].iter().map(|object| frames[side].names.get(object)).collect::<Vec<_>>()
        };
        let same = names(0) == names(1);
        (frames, same)
    }

    fn new(subject: Subject, ranked: &[StackObject]) -> Frame {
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
        let is_final = is_final(subject);
        Frame {
            cells: if is_final { FxHashSet::default() } else { cells(function, subject.subtarget) },
            names: function.stack_objects().map(name).collect(),
            immutable: immutable(function),
            is_final,
        }
    }
}

/// Code that has a virtual register or names a stack object is not final. Other code may be, where
/// the header does not say; taking it so only asks more of it. A GPU saves its scalar registers long
/// before its frame is laid out, and its vector registers then.
fn is_final(Subject { function, subtarget, .. }: Subject) -> bool {
    let code = || {
        function.layout().all_insts().map(|inst| &function[inst]).filter(|data| !data.is_debug())
    };
    let is_early = |entity: Entity| matches!(entity, Entity::VReg(_) | Entity::Stack(_));
    let is_silent = function.header().scalar(&["frameInfo", "isCalleeSavedInfoValid"]).is_none();
    let is_said = match subtarget.semantics().waves() {
        Some(_) => code().any(|data| {
            data.flags.contains(InstFlags::FRAME_SETUP) && data.opcode != "CFI_INSTRUCTION"
        }),
        None => function.has_frame() || is_silent,
    };
    is_said
        && !code()
            .flat_map(|data| &data.operands)
            .filter_map(|operand| operand.entity())
            .any(is_early)
}

fn immutable(function: &Function) -> FxHashSet<StackObject> {
    let rows = function.header().get("fixedStack");
    let rows = rows
        .iter()
        .flat_map(|rows| rows.items())
        .filter(|row| row.text("isImmutable") == Some("true"));
    let ids: FxHashSet<u32> = rows.filter_map(|row| row.text("id")?.parse().ok()).collect();
    let is_listed =
        |&object: &StackObject| function[object].fixed && ids.contains(&function[object].id);
    function.stack_objects().filter(is_listed).collect()
}

fn cells(function: &Function, subtarget: &Subtarget) -> FxHashSet<StackObject> {
    let is_slot = |&object: &StackObject| {
        function[object].kind == StackKind::SpillSlot && !function[object].fixed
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
    if subtarget.semantics().waves().is_some_and(|waves| waves.moves_whole_wave(data)) {
        return true;
    }
    if let Some(access) = subtarget.stack_access(data) {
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
