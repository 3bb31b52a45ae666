//! Lowers AMDGPU's divergent control flow to arithmetic on `$exec`, in SSA form.
//!
//! `plan` looks at the untouched function, refuses what cannot be lowered, and finds the savings.
//! `emit` then writes the code. The write that lets waiting lanes back in belongs at the top of its
//! block; where PHIs are in the way, it goes on each incoming edge. The pseudos are taken to nest
//! properly, as LLVM's structurizer leaves them.

mod emit;
mod plan;

use mirlathe_ir::{Function, Inst};
use mirlathe_targets::Arch;
use mirlathe_targets::amdgpu::{Masks, Pseudo};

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
struct Refusal(Inst, String);

impl Pass for LowerControlFlow {
    fn run(&self, function: &mut Function, context: &mut Context) -> Change {
        let insts = function.layout().all_insts();
        let pseudos: Vec<_> =
            insts.filter_map(|inst| Some((inst, Pseudo::of(&function[inst])?))).collect();
        if pseudos.is_empty() {
            return Change::None;
        }
        let Some(masks) = Masks::new(context.subtarget) else {
            context.refuse(function, None, "the target has no table");
            return Change::None;
        };
        let lowered = plan::plan(function, context.subtarget, masks, &pseudos)
            .and_then(|sites| emit::emit(function, context, masks, &sites));
        if let Err(Refusal(inst, reason)) = lowered {
            context.refuse(function, inst, reason);
        }
        Change::Made
    }
}
