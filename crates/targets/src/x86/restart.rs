//! The hand-over points, and what a restart of llc loses, on x86.

use crate::restart::detect::{Subject, those};
use crate::restart::loss::Loss;
use crate::restart::pipeline::Pipeline;
use crate::restart::rules::Rules;

pub(crate) const RULES: Rules = Rules {
    pipeline: Pipeline {
        // That a function pushes its call arguments is lost, and the stack ends up unbalanced.
        workaround_flags: &["-no-x86-call-frame-opt"],
        ..Pipeline::COMMON
    },
    losses,
    keeps_frame_notes: false,
    repair_ir: None,
};

fn losses(subject: &Subject) -> Vec<Loss> {
    let has = |feature| subject.subtarget.has_feature(feature);
    let retpolines = has("retpoline-indirect-calls") || has("retpoline-indirect-branches");
    let pushes = |opcode: &str| opcode.starts_with("PUSH32") || opcode.starts_with("PUSH64");
    let in_calls = subject.has_opcode(|opcode| opcode.starts_with("ADJCALLSTACKDOWN"));
    let rebases = subject.has_opcode(|opcode| matches!(opcode, "PLEA32r" | "PLEA64r"));
    those([
        ((retpolines && !has("retpoline-external-thunk")) || has("lvi-cfi"), Loss::Thunks),
        (in_calls && subject.has_opcode(pushes), Loss::PushedArguments),
        (rebases, Loss::FrameState("inline asm that clobbers the base pointer")),
    ])
}
