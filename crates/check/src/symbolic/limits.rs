//! The functions whose instructions do not mean what their transfers say.

use mirlathe_ir::{Block, BlockAttribute, FrameState, Inst};
use mirlathe_semantics::values::{Role, Statement};
use mirlathe_semantics::{Effects, Machine, RegisterSet};
use rustc_hash::FxHashSet;

use super::Pair;
use crate::code::Code;
use crate::subject::Subject;
use crate::verdict::{Doubt, Side, Site};

/// Whether it is known which registers and which parts of the stack the code outside reads and writes. It is
/// not for an exception funclet, an outlined function, a frame of a system other than Linux, or the making
/// of a wave's frame.
pub(crate) fn has_known_interface(subjects: [Subject; 2], machine: &Machine) -> bool {
    let is_plain = |Subject { function, .. }: Subject| {
        let opens_funclet =
            |it: Block| function[it].attributes.contains(&BlockAttribute::FuncletEntry);
        !(function.info().has_eh_funclets
            || function.info().is_outlined
            || function.layout().blocks().any(opens_funclet))
    };
    let [old, new] = Subject::frame_states(subjects);
    let knows_frame =
        if machine.waves().is_some() { old == new } else { machine.has_plain_convention() };
    subjects.into_iter().all(is_plain) && (new == FrameState::Abstract || knows_frame)
}

/// Transfers know neither the modes of the processor nor its floating-point exceptions.
pub(crate) fn check_limits(pair: Pair, code: &[Code; 2]) -> Result<(), Doubt> {
    let (subjects, machine) = (pair.identities.subjects, pair.listings[0].lifter.machine);
    let sources = subjects.map(Subject::source);
    let is_strict = sources.iter().all(Option::is_none)
        || sources.iter().flatten().any(|it| it.has_attribute("strictfp"));
    for side in Side::BOTH {
        let (listing, is_opaque) =
            (&pair.listings[side], |it: &&Statement| matches!(it.role, Role::Opaque(_)));
        let opaque: FxHashSet<Inst> = listing
            .statements()
            .filter(is_opaque)
            .flat_map(|it| listing.lifter.packet(it.inst))
            .collect();
        let calls =
            code[side].iter().any(|it| it.1.footprint.has(Effects::CALL | Effects::UNMODELLED));
        let unseen = Effects::FP_EXCEPTION
            | if calls { Effects::READS_FP_ENVIRONMENT } else { Effects::empty() };
        for (inst, known) in code[side].iter().filter(|it| !it.1.footprint.has(Effects::CALL)) {
            // An instruction with a transfer may set a sticky flag in such a register.
            let writes = |set: RegisterSet| {
                known.data.regs().filter(|it| it.1.is_def()).any(|(_, def)| {
                    match machine.subtarget.physical(def.reg) {
                        Some(reg) if def.is_implicit() => {
                            opaque.contains(&inst) && set.named(machine.table).any(|it| it == reg)
                        }
                        reg => reg.is_some_and(|it| set.contains(machine.table, it)),
                    }
                })
            };
            if writes(machine.roles().mode)
                || writes(machine.roles().fp_environment)
                || is_strict && known.footprint.has(unseen)
            {
                return Err(Doubt::new("this depends on a mode of the processor, or changes one")
                    .at([Site { side, inst }]));
            }
        }
    }
    super::waves::check_limits(pair, code)?;
    super::contracts::check(pair, code)
}
