//! The functions whose instructions do not mean what their transfers say.

use mirlathe_ir::{BlockAttribute, FrameState};
use mirlathe_semantics::{Effects, Machine, RegisterSet};

use crate::code::Code;
use crate::subject::Subject;
use crate::verdict::{Doubt, Side, Site};

pub(crate) fn check(subjects: [Subject; 2], machine: &Machine, code: &[Code; 2]) -> Result<(), Doubt> {
    let is_laid_out = Subject::frame_states(subjects)[Side::After] != FrameState::Abstract;
    let is_strict = subjects.iter().all(|it| it.source().is_none()) || subjects.iter().filter_map(|it| it.source()).any(|it| it.has_attribute("strictfp"));
    for side in Side::BOTH {
        let (function, roles) = (subjects[side].function, machine.roles());
        let opens_funclet = |it: mirlathe_ir::Block| function[it].attributes.contains(&BlockAttribute::FuncletEntry);
        let reason = match () {
            _ if function.info().has_eh_funclets || function.layout().blocks().any(opens_funclet) => Some("it is not known which registers reach an exception funclet"),
            _ if function.info().is_outlined => Some("it is not known which registers of an outlined function are read"),
            _ if is_laid_out && !machine.has_plain_convention() => Some("the frames of this system are not known"),
            _ => None,
        };
        reason.map_or(Ok(()), |it| Err(Doubt::new(it)))?;
        for (inst, known) in code[side].iter().filter(|it| !it.1.footprint.has(Effects::CALL)) {
            let writes = |set: RegisterSet| {
                // A sticky flag may be a part of such a register.
                known.data.regs().filter(|it| it.1.is_def()).any(|(_, def)| match machine.subtarget.physical(def.reg) {
                    Some(reg) if def.is_implicit() => set.named(machine.table).any(|it| it == reg),
                    reg => reg.is_some_and(|it| set.contains(machine.table, it)),
                })
            };
            if writes(roles.mode) || writes(roles.fp_environment) || is_strict && known.footprint.has(Effects::FP_EXCEPTION) {
                return Err(Doubt::new("this depends on a mode of the processor, or changes one").at([Site { side, inst }]));
            }
        }
    }
    Ok(())
}
