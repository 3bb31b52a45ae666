//! Where llc hands MIR over, what a stop and restart loses, and what can be done about it.
//!
//! MIR carries only part of the state that llc keeps for a function. Where the rest matters, the
//! second llc fails or, worse, emits wrong code in silence. [`losses`] recognizes such functions
//! from their MIR and IR. It errs on the side of reporting one, and knows only the losses listed
//! in [`Loss`].

pub(crate) mod detect;
pub(crate) mod loss;
pub(crate) mod pipeline;
pub(crate) mod rules;

use mirlathe_ir::{Function, Module};

use self::detect::Subject;
pub use self::loss::{Loss, Workaround};
pub use self::pipeline::{Pipeline, Point};
use self::rules::Rules;
use crate::{Arch, Subtarget, Target};

fn rules(arch: Arch) -> &'static Rules {
    match arch {
        Arch::X86 => &crate::x86::restart::RULES,
        Arch::AArch64 => &crate::aarch64::restart::RULES,
        Arch::Hexagon => &crate::hexagon::restart::RULES,
        Arch::Amdgpu => &crate::amdgpu::restart::RULES,
        Arch::RiscV => &crate::riscv::restart::RULES,
    }
}

/// The places and flags of llc's pipeline for `arch`.
pub fn pipeline(arch: Arch) -> &'static Pipeline {
    &rules(arch).pipeline
}

/// The losses of `function`, which belongs to `module`.
pub fn losses(module: &Module, function: &Function, subtarget: &Subtarget) -> Vec<Loss> {
    let subject = Subject { function, ir: module.ir_function(function), subtarget };
    let mut found = subject.of_any_stage();
    // Once the frame is laid out, the notes for doing so no longer matter.
    if !function.has_frame() || subtarget.arch().is_some_and(|arch| rules(arch).keeps_frame_notes) {
        found.extend(subject.of_any_target());
        found.extend(subtarget.arch().into_iter().flat_map(|arch| (rules(arch).losses)(&subject)));
    }
    found
}

/// Repairs what llc cannot read back, and the losses with [`Workaround::Repair`] as far as it can.
pub fn repair(module: &mut Module, target: &Target) {
    target.repair(module);
    let repair_ir = target.arch().and_then(|arch| rules(arch).repair_ir);
    if let Some((repair, ir)) = repair_ir.zip(module.ir.as_mut()) {
        repair(ir);
    }
}
