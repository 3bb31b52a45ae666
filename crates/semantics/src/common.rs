//! The cautious account of an instruction that LLVM's tables give, and the opcodes of all targets.

use mirlathe_ir::{InstData, InstFlags, MemFlags, MemOperand, OperandKind, Reg, RegFlags};
use mirlathe_targets::{Opcode, Properties as P};

use crate::footprint::*;
use crate::instruction::{Instruction, Rewrites};
use crate::isa::Written;
use crate::meaning::Meaning;

/// The flags that make a result poison if they are untrue, or let a pass change it.
const PROMISES: InstFlags = InstFlags::all().difference(
    // These two steer unwind tables and debug information.
    InstFlags::FRAME_SETUP
        .union(InstFlags::FRAME_DESTROY)
        // It is an effect, not a promise about a value.
        .union(InstFlags::NO_FP_EXCEPT)
        // These two are hints.
        .union(InstFlags::NO_MERGE)
        .union(InstFlags::UNPREDICTABLE),
);

pub(crate) fn from_tables(written: &Written) -> Instruction {
    let Written { data, opcode, subtarget, .. } = *written;
    let defs = data.regs().filter(|(_, it)| it.is_def() && it.reg != Reg::None);
    let is_conditional = is_predicated(data, opcode);
    let write = |(operand, _)| Write { operand, above: Above::Unknown, is_conditional, kept: 0..0 };
    let mut footprint = Footprint {
        control: control(data, opcode, is_conditional),
        writes: defs.map(write).collect(),
        access: access(data, opcode, is_conditional),
        promises: data.flags & PROMISES,
        ..Footprint::default()
    };
    footprint.effects = effects(data, opcode, &footprint);
    constrain(written, &mut footprint);
    let meaning = match opcode.as_move(data) {
        Some(found) if found.to == 0 => Meaning::Move(found.from),
        _ => Meaning::Uninterpreted,
    };
    let mut instruction = Instruction {
        opcode,
        footprint,
        meaning,
        stack_access: opcode.stack_access(data),
        rewrites: Rewrites { commutes: true, folds: true, ..Rewrites::default() },
    };
    if opcode.is(P::GENERIC) {
        generic(data, &mut instruction);
    } else if opcode.is(P::TARGET_INDEPENDENT) {
        pseudo(data, &mut instruction);
    } else if subtarget.arch().is_none()
        && instruction.meaning == Meaning::Uninterpreted
        && !opcode.is(P::REMATERIALIZABLE)
    {
        // The tables do not say that a division traps, only that LLVM repeats some things anywhere.
        instruction.footprint.effects |= Effects::MAY_TRAP;
    }
    instruction
}

/// Whether a register decides if the instruction runs, as on ARM.
fn is_predicated(data: &InstData, opcode: Opcode) -> bool {
    let mut predicates = opcode.operands().enumerate().filter(|(_, info)| info.predicate);
    predicates.any(|(index, _)| data.reg(index).is_some_and(|operand| operand.reg != Reg::None))
}

fn control(data: &InstData, opcode: Opcode, is_predicated: bool) -> Control {
    let is_conditional = is_predicated || !opcode.is(P::BARRIER);
    let names_block = || opcode.is(P::TERMINATOR) && data.blocks().next().is_some();
    match () {
        _ if data.is_inline_asm() => Control::Continues,
        _ if opcode.is(P::RETURN) => Control::Returns { is_conditional },
        _ if opcode.is(P::BRANCH) || names_block() => Control::Branches { is_conditional },
        _ => Control::Continues,
    }
}

fn effects(data: &InstData, opcode: Opcode, footprint: &Footprint) -> Effects {
    let anything = Effects::UNMODELLED | Effects::UNNAMED_REGISTERS;
    let continues = footprint.control == Control::Continues;
    // With no result and no access, it must be there for something that we cannot see.
    let is_pointless = footprint.writes.is_empty() && footprint.access.is_none() && continues;
    let mut effects = match () {
        _ if opcode.is(P::CALL) => Effects::CALL | Effects::MAY_THROW,
        _ if opcode.is(P::CALL_FRAME_SETUP | P::CALL_FRAME_DESTROY) => Effects::CALL_FRAME,
        _ if opcode.is(P::SIDE_EFFECTS) && !continues => Effects::UNMODELLED,
        _ if opcode.is(P::SIDE_EFFECTS) || is_pointless => anything,
        _ => Effects::empty(),
    };
    effects.set(Effects::BINDS_NEIGHBOURS, opcode.is(P::DELAY_SLOT));
    effects.set(Effects::NO_CODE, opcode.is(P::META));
    if opcode.is(P::MAY_RAISE_FP_EXCEPTION) {
        effects |= Effects::READS_FP_ENVIRONMENT;
        effects.set(Effects::FP_EXCEPTION, !data.flags.contains(InstFlags::NO_FP_EXCEPT));
    }
    effects
}

fn access(data: &InstData, opcode: Opcode, is_masked: bool) -> Option<Access> {
    let (loads, stores) = (opcode.is(P::MAY_LOAD), opcode.is(P::MAY_STORE));
    let states = |flag| data.memory.iter().any(|access| access.flags.contains(flag));
    let atomic = data.memory.iter().find(|access| access.ordering.is_some());
    let synchronization = match atomic {
        Some(&MemOperand { ordering, sync_scope: scope, .. }) => {
            Synchronization::Atomic { ordering, scope }
        }
        None if loads && !states(MemFlags::LOAD) || stores && !states(MemFlags::STORE) => {
            Synchronization::Unstated
        }
        None if states(MemFlags::VOLATILE) => Synchronization::Volatile,
        None => Synchronization::Plain,
    };
    (loads || stores).then_some(Access {
        loads,
        stores,
        address: None,
        folded: None,
        size: None,
        is_scalable: false,
        alignment: 1,
        is_masked,
        synchronization,
    })
}

/// Ties and early clobbers are the opcode's, and the text can only add to them.
fn constrain(written: &Written, footprint: &mut Footprint) {
    let Written { data, opcode, subtarget, .. } = *written;
    let ties = subtarget.ties(data).into_iter();
    footprint.constraints.extend(ties.map(|(def, input)| Constraint::Tied { def, input }));
    for (nth, &Write { operand, .. }) in footprint.writes.iter().enumerate() {
        let Some(def) = data.reg(operand) else { continue };
        let listed = opcode.operand(operand).filter(|_| !def.is_implicit());
        if def.flags.contains(RegFlags::EARLY_CLOBBER) && !def.is_implicit()
            || listed.is_some_and(|info| info.early_clobber)
        {
            footprint.constraints.push(Constraint::EarlyClobber(operand));
        }
        let earlier = footprint.writes[..nth].iter().filter(|_| listed.is_some());
        footprint.constraints.extend(earlier.map(|it| Constraint::Distinct(it.operand, operand)));
    }
    // Only a call may leave out what its opcode lists.
    if opcode.is(P::CALL) {
        let named =
            |reg| data.regs().any(|(_, it)| it.is_def() && subtarget.physical(it.reg) == Some(reg));
        let unnamed = opcode.implicit_defs().filter(|&reg| !named(reg));
        footprint.constraints.extend(unnamed.map(Constraint::Clobbers));
    }
}

/// GlobalISel's opcodes, which work on virtual registers.
fn generic(data: &InstData, instruction: &mut Instruction) {
    let effects = &mut instruction.footprint.effects;
    match data.opcode.as_str() {
        "G_IMPLICIT_DEF" => instruction.meaning = Meaning::Undefined,
        "G_SDIV" | "G_UDIV" | "G_SREM" | "G_UREM" | "G_SDIVREM" | "G_UDIVREM" | "G_SDIVFIX"
        | "G_UDIVFIX" | "G_SDIVFIXSAT" | "G_UDIVFIXSAT" | "G_INTRINSIC" => {
            *effects |= Effects::MAY_TRAP
        }
        // Two of them may choose two values.
        "G_FREEZE" => *effects |= Effects::PINNED,
        _ => {}
    }
    // There is no mask of active lanes yet, so the control flow stands for it.
    if instruction.opcode.is(P::CONVERGENT) {
        *effects |= Effects::PINNED;
    }
    let results = instruction.footprint.writes.len();
    let predicate = data.operands.get(1).map(|operand| &operand.kind);
    let first = match (data.opcode.as_str(), predicate) {
        ("G_ICMP", Some(OperandKind::IntPredicate(name))) => {
            matches!(name.as_str(), "eq" | "ne").then_some(2)
        }
        ("G_FCMP", Some(OperandKind::FloatPredicate(name))) => {
            matches!(name.as_str(), "oeq" | "one" | "ueq" | "une" | "ord" | "uno").then_some(2)
        }
        ("G_FMA" | "G_FMAD" | "G_UADDE" | "G_SADDE", _) => Some(results),
        _ => instruction.opcode.is(P::COMMUTABLE).then_some(results),
    };
    instruction.rewrites.symmetric = first.map(|first| [first, first + 1]);
}

/// The other opcodes that every target has.
fn pseudo(data: &InstData, instruction: &mut Instruction) {
    let effects = &mut instruction.footprint.effects;
    let meaning = match data.opcode.as_str() {
        "BUNDLE" => Meaning::BundleHeader,
        "IMPLICIT_DEF" | "INIT_UNDEF" => Meaning::Undefined,
        "KILL" => Meaning::Kill,
        "COPY" if data.reg(0).is_some() && data.reg(1).is_some() => Meaning::Copy,
        "EXTRACT_SUBREG" => Meaning::ExtractSubreg,
        "INSERT_SUBREG" => Meaning::InsertSubreg,
        "SUBREG_TO_REG" => Meaning::SubregToReg,
        "REG_SEQUENCE" => Meaning::RegSequence,
        "CFI_INSTRUCTION"
        | "EH_LABEL"
        | "GC_LABEL"
        | "ANNOTATION_LABEL"
        | "ARITH_FENCE"
        | "FAKE_USE"
        | "JUMP_TABLE_DEBUG_INFO"
        | "LOCAL_ESCAPE"
        | "PSEUDO_PROBE"
        | "RELOC_NONE"
        | "CONVERGENCECTRL_ENTRY"
        | "CONVERGENCECTRL_ANCHOR"
        | "CONVERGENCECTRL_LOOP"
        | "CONVERGENCECTRL_GLUE" => {
            *effects = *effects & Effects::NO_CODE | Effects::PINNED;
            instruction.footprint.access = None;
            return;
        }
        // No access may cross the ends of an object's life.
        "LIFETIME_START" | "LIFETIME_END" | "MEMBARRIER" => {
            *effects = Effects::NO_CODE | Effects::UNMODELLED;
            return;
        }
        "PATCHABLE_OP"
        | "PATCHABLE_FUNCTION_ENTER"
        | "PATCHABLE_FUNCTION_EXIT"
        | "PATCHABLE_RET"
        | "PATCHABLE_TAIL_CALL"
        | "PATCHABLE_EVENT_CALL"
        | "PATCHABLE_TYPED_EVENT_CALL" => {
            *effects |= Effects::BECOMES_CALL;
            return;
        }
        _ => return,
    };
    *effects = Effects::empty();
    effects.set(
        Effects::NO_CODE,
        matches!(meaning, Meaning::BundleHeader | Meaning::Undefined | Meaning::Kill),
    );
    for write in &mut instruction.footprint.writes {
        // A bundle's header only sums up its members.
        write.is_conditional = meaning == Meaning::BundleHeader;
    }
    instruction.meaning = meaning;
}
