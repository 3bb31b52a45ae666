//! Whether a frame that is yet to be laid out is used only between its save and restore points.

use cranelift_entity::SecondaryMap;
use mirlathe_ir::{Block, Entity, InstData, Reg};
use mirlathe_semantics::{Control, Effects, Machine};

use crate::code::{Code, Known};
use crate::subject::Subject;
use crate::verdict::{Doubt, Side, Site};

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Before,
    Inside,
    Behind,
}

/// The return address is the caller's until the prologue, so a return may name it.
fn needs_frame(subject: Subject, machine: &Machine, known: &Known) -> bool {
    let (data, table): (&InstData, _) = (&known.data, machine.table);
    let returns = matches!(known.footprint.control, Control::Returns { .. });
    let is_saved = |reg: Reg| {
        subject.subtarget.physical(reg).is_some_and(|reg| {
            let saved = subject.subtarget.callee_saved();
            machine.roles().stack_pointer.contains(table, reg)
                || saved.is_none_or(|all| all.iter().any(|&it| table.overlap(it, reg)))
        })
    };
    let is_passed_on = |operand: &mirlathe_ir::RegOperand| {
        returns
            && (operand.is_implicit()
                || subject
                    .subtarget
                    .physical(operand.reg)
                    .is_some_and(|it| machine.roles().link.contains(table, it)))
    };
    known.footprint.has(Effects::CALL_FRAME)
        || known.footprint.has(Effects::CALL) && !returns
        || data.operands.iter().any(|it| matches!(it.entity(), Some(Entity::Stack(_))))
        || data
            .regs()
            .any(|(_, it)| (it.is_def() || it.reads()) && is_saved(it.reg) && !is_passed_on(it))
}

/// A pointer to a variable that is used behind the epilogue shows once the frame is laid out.
pub(crate) fn check(subject: Subject, machine: &Machine, code: &Code) -> Result<(), Doubt> {
    let (function, frame) = (subject.function, &subject.function.info().frame);
    if frame.save_points.is_empty() && frame.restore_points.is_empty() {
        return Ok(());
    }
    let (mut phases, mut pending) = (
        SecondaryMap::<Block, Option<Phase>>::new(),
        Vec::from_iter(function.layout().entry().map(|it| (it, Phase::Before))),
    );
    while let Some((block, mut phase)) = pending.pop() {
        let wrong = |reason: &str| Doubt::new(format!("bb.{} {reason}", function[block].number));
        match phases[block].replace(phase) {
            Some(known)
                if known == phase
                    || known != Phase::Inside
                        && phase != Phase::Inside
                        && !frame.save_points.iter().any(|it| it.block == block) =>
            {
                continue;
            }
            Some(_) => return Err(wrong("is reached both with the frame and without it")),
            None => {}
        }
        let [saves, restores] = [&frame.save_points, &frame.restore_points]
            .map(|all| all.iter().any(|it| it.block == block));
        if saves && phase != Phase::Before || restores && !saves && phase != Phase::Inside {
            return Err(wrong("is a save or restore point, and out of turn"));
        }
        phase = if saves { Phase::Inside } else { phase };
        let terminator = function.first_terminator(block, subject.subtarget);
        for inst in function.layout().insts(block) {
            phase = if restores && Some(inst) == terminator { Phase::Behind } else { phase };
            let Some(known) = code.get(inst) else { continue };
            let is_wrong = match phase {
                Phase::Inside => matches!(known.footprint.control, Control::Returns { .. }),
                _ => needs_frame(subject, machine, known),
            };
            if is_wrong {
                return Err(Doubt::new("this is on the wrong side of a save or restore point")
                    .at([Site { side: Side::After, inst }]));
            }
        }
        phase = if restores { Phase::Behind } else { phase };
        pending.extend(
            function.successors(block, subject.subtarget).into_iter().map(|next| (next, phase)),
        );
    }
    Ok(())
}
