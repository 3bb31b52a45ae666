//! The hand-over points, and what a restart of llc loses, on RISC-V.

use mirlathe_ir::StackKind;

use crate::restart::detect::{Subject, passes_scalable, those};
use crate::restart::loss::Loss;
use crate::restart::pipeline::Pipeline;
use crate::restart::rules::Rules;

pub(crate) const RULES: Rules = Rules {
    // The first allocator handles only vector registers.
    pipeline: Pipeline {
        last_rewriter: "virtregrewriter,1",
        last_fast_allocator: "regallocfast,1",
        ..Pipeline::COMMON
    },
    losses,
    keeps_frame_notes: false,
    repair_ir: None,
};

/// Offsets reach 2,047 bytes, less what llc reckons for spills and saved registers.
const LOCALS_IN_REACH: u64 = 1024;

fn losses(subject: &Subject) -> Vec<Loss> {
    let mut kinds = subject.function.stack_objects().map(|object| subject.function[object].kind);
    let probes =
        subject.has_attribute("probe-stack") && kinds.any(|kind| kind == StackKind::VariableSized);
    those([
        (subject.ir.as_ref().is_some_and(passes_scalable), Loss::VectorConvention),
        (subject.has_local_block_over(LOCALS_IN_REACH), Loss::LocalBlock),
        (probes, Loss::FrameState("probing a dynamic alloca")),
    ])
}
