//! What the code owes to the processor and to later passes, whatever it computes.

use mirlathe_ir::{Function, Inst, InstData, OperandKind, RegFlags, RegOperand, Symbol};
use mirlathe_semantics::{Control, Effects, Machine, Meaning};
use mirlathe_targets::PhysReg;
use rustc_hash::FxHashSet;

use super::Pair;
use crate::code::{Code, Known};
use crate::verdict::{Doubt, Side, Site};

fn results(data: &InstData) -> impl Iterator<Item = &RegOperand> {
    data.regs().map(|it| it.1).filter(|it| it.is_def())
}

fn is_callee_saved(machine: &Machine, reg: PhysReg) -> bool {
    machine.subtarget.callee_saved().into_iter().flatten().any(|&it| machine.table.overlap(it, reg))
}

/// Whether `after` still names each register that the prologue saves for the sake of the call `before`.
pub(super) fn names_what_is_saved(machine: &Machine, before: &InstData, after: &InstData) -> bool {
    let [old, new] = [before, after]
        .map(|it| Vec::from_iter(results(it).filter_map(|it| machine.subtarget.physical(it.reg))));
    let is_saved = |&reg: &PhysReg| is_callee_saved(machine, reg) || machine.link() == Some(reg);
    old.into_iter().filter(is_saved).all(|reg| new.iter().any(|&it| machine.table.overlap(it, reg)))
}

/// No transfer says what such a register gets.
fn has_implicit_virtual_result(known: &Known) -> bool {
    let is_explicit =
        |own: &RegOperand| results(&known.data).any(|it| !it.is_implicit() && it.reg == own.reg);
    known.meaning != Meaning::BundleHeader
        && results(&known.data).any(|it| it.reg.as_virt().is_some() && !is_explicit(it))
}

fn returns_into_saved(machine: &Machine, known: &Known) -> bool {
    let mut written = results(&known.data).filter(|it| !it.is_implicit());
    matches!(known.footprint.control, Control::Returns { .. })
        && written.any(|it| {
            machine
                .subtarget
                .physical(it.reg)
                .is_some_and(|reg| is_callee_saved(machine, reg) && machine.link() != Some(reg))
        })
}

/// Until the frame is laid out a call leaves no value in the link register, so only its name can be held to.
fn returns_elsewhere(machine: &Machine, known: &Known) -> bool {
    let link = machine.link();
    let listed = known.data.regs().filter(|it| it.0 < known.opcode.operands().len());
    let inputs =
        Vec::from_iter(listed.map(|it| it.1).filter(|it| it.is_use() && !it.is_implicit()));
    let is_link = |it: &&RegOperand| link.is_some() && machine.subtarget.physical(it.reg) == link;
    matches!(known.footprint.control, Control::Returns { .. })
        && !known.footprint.has(Effects::CALL)
        && !inputs.is_empty()
        && !inputs.iter().any(is_link)
}

/// Frame lowering can put a stack object's address only into some instructions.
fn computes_with_object(known: &Known) -> bool {
    known.footprint.access.is_none()
        && known.data.operands.iter().any(|it| matches!(it.kind, OperandKind::Stack(_)))
}

/// An instruction that is of no use may still be one that the processor lacks.
fn is_idle(known: &Known) -> bool {
    known.footprint.access.is_none()
        && known.footprint.control == Control::Continues
        && !known.footprint.has(Effects::NO_CODE | Effects::CALL)
        && known.data.opcode != "COPY"
        && results(&known.data).any(|it| !it.is_implicit())
        && results(&known.data).all(|it| it.flags.contains(RegFlags::DEAD))
}

/// The instructions at which control arrives from afar, and that have code in front of them.
fn late_entries(function: &Function, code: &Code) -> Vec<Inst> {
    let mut late = Vec::new();
    for block in function.layout().blocks() {
        let (mut has_code, mut lacks_label) = (false, function[block].is_landing_pad());
        for (inst, known) in
            function.layout().insts(block).filter_map(|it| Some((it, code.get(it)?)))
        {
            let opens_pad = known.data.opcode == "EH_LABEL" && std::mem::take(&mut lacks_label);
            late.extend(
                (has_code && (opens_pad || known.footprint.has(Effects::MARKS_ENTRY)))
                    .then_some(inst),
            );
            has_code |= !known.footprint.has(Effects::NO_CODE) && !known.data.is_phi();
        }
    }
    late
}

pub(super) fn check(pair: Pair, code: &[Code; 2]) -> Result<(), Doubt> {
    let doubt =
        |reason: &'static str, side, inst| Err(Doubt::new(reason).at([Site { side, inst }]));
    for side in Side::BOTH {
        if let Some((inst, _)) = code[side].iter().find(|it| has_implicit_virtual_result(it.1)) {
            return doubt("it is not known what this implicit result holds", side, inst);
        }
    }
    let [old, new] =
        Side::BOTH.map(|side| late_entries(pair.listings[side].function(), &code[side]));
    if let Some(&inst) = new.first().filter(|_| new.len() > old.len()) {
        return doubt(
            "code stands in front of this, where control does not arrive",
            Side::After,
            inst,
        );
    }
    let machine = &pair.listings[Side::After].lifter.machine;
    let opcodes = |of: fn(&Known) -> bool| {
        let all = code[Side::Before].iter().filter(|it| of(it.1));
        FxHashSet::<Symbol>::from_iter(all.map(|it| it.1.data.opcode))
    };
    let (all, with_object) = (opcodes(|_| true), opcodes(computes_with_object));
    for (inst, known) in code[Side::After].iter() {
        let is_new =
            |among: &FxHashSet<Symbol>| !pair.selects() && !among.contains(&known.data.opcode);
        let reason = if returns_into_saved(machine, known) {
            "this return writes a callee-saved register"
        } else if !pair.frames.is_laid_out[Side::After] && returns_elsewhere(machine, known) {
            "this return does not go through the link register"
        } else if computes_with_object(known) && is_new(&with_object) {
            "frame lowering may not know how to put an address here"
        } else if is_idle(known) && is_new(&all) {
            "this is new and of no use, and the processor may lack it"
        } else {
            continue;
        };
        return doubt(reason, Side::After, inst);
    }
    Ok(())
}
