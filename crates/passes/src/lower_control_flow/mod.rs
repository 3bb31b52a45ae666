//! Lowers AMDGPU's divergent control flow to arithmetic on `$exec`, in SSA form.
//!
//! `plan` looks at the untouched function, refuses what cannot be lowered, and finds the savings.
//! `emit` then writes the code. The write that lets waiting lanes back in belongs at the top of its
//! block; where PHIs are in the way, it goes on each incoming edge. The pseudos are taken to nest
//! properly, as LLVM's structurizer leaves them.

mod emit;
mod plan;

use mirlathe_ir::{Function, Inst};
use mirlathe_semantics::Machine;
use mirlathe_semantics::amdgpu::{Masks, Pseudo};
use mirlathe_targets::Arch;

use crate::{Change, Context, Form, Options, Pass, PassInfo, Purpose, Stage};

pub(crate) const INFO: PassInfo = PassInfo {
    name: "si-lower-control-flow",
    aliases: &[],
    summary: "Turn divergent branches into arithmetic on the lane mask, in SSA form",
    purpose: Purpose::Lowering,
    targets: &[Arch::Amdgpu],
    stage: Stage::PhiElimination,
    needs: Form::Ssa,
    leaves: Form::Ssa,
    options: &[],
};

pub(crate) fn build(_: &Options) -> Box<dyn Pass> {
    Box::new(LowerControlFlow)
}

struct LowerControlFlow;

/// The pseudo that cannot be lowered, and why.
pub(crate) struct Refusal(pub(crate) Inst, pub(crate) String);

impl Pass for LowerControlFlow {
    fn run(&self, function: &mut Function, context: &mut Context) -> Change {
        if Masks::new(context.subtarget).is_none() {
            context.refuse(function, None, "the target has no table");
        }
        lower(function, context).unwrap_or_else(|Refusal(inst, reason)| {
            context.refuse(function, inst, reason);
            Change::None
        })
    }
}

pub(crate) fn lower(function: &mut Function, context: &mut Context) -> Result<Change, Refusal> {
    let Some((machine, masks)) = Machine::new(context.subtarget).zip(Masks::new(context.subtarget))
    else {
        return Ok(Change::None);
    };
    let insts = function.layout().all_insts();
    let pseudos: Vec<_> =
        insts.filter_map(|inst| Some((inst, Pseudo::of(&function[inst])?))).collect();
    refuse_strangers(function, &machine)?;
    if pseudos.is_empty() {
        return Ok(Change::None);
    }
    let instructions = machine.decode_all(function);
    let sites = plan::plan(function, context.subtarget, masks, &instructions, &pseudos)?;
    emit::emit(function, context, masks, &instructions, &sites)?;
    Ok(Change::Made)
}

/// An unknown instruction that names a block may be a pseudo of a later LLVM. Left in, it would be
/// lost, since this pass runs in the place of the one that lowers it.
fn refuse_strangers(function: &Function, machine: &Machine) -> Result<(), Refusal> {
    let is_stranger = |&inst: &Inst| {
        let data = &function[inst];
        data.blocks().next().is_some()
            && Pseudo::of(data).is_none()
            && !data.is_phi()
            && machine.decode(function, data).is_none()
    };
    let stranger = function.layout().all_insts().find(is_stranger);
    stranger.map_or(Ok(()), |inst| {
        Err(Refusal(inst, format!("it is not known what {} does", function[inst].opcode)))
    })
}
