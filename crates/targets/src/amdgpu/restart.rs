//! The hand-over points, and what a restart of llc loses, on AMDGPU.

use crate::restart::detect::{Subject, those};
use crate::restart::loss::Loss;
use crate::restart::pipeline::{Pipeline, Point};
use crate::restart::rules::Rules;

pub(crate) const RULES: Rules = Rules {
    // Scalar, whole-wave and vector registers are allocated in turn.
    pipeline: Pipeline {
        after_allocation: Point::After("virtregrewriter,2"),
        last_coloring: "stack-slot-coloring,1",
        last_rewriter: "virtregrewriter,2",
        last_fast_allocator: "regallocfast,2",
        ssa_destruction: &["phi-node-elimination", "si-lower-control-flow"],
        basic_allocator_flags: &[
            "-sgpr-regalloc=basic",
            "-wwm-regalloc=basic",
            "-vgpr-regalloc=basic",
        ],
        ..Pipeline::COMMON
    },
    losses,
    // It settles its saved registers early, and needs its notes to the very end.
    keeps_frame_notes: true,
    repair_ir: None,
};

fn losses(subject: &Subject) -> Vec<Loss> {
    let padded = subject.subtarget.has_feature("user-sgpr-init16-bug")
        && subject.has_convention("amdgpu_kernel");
    those([(padded, Loss::UserSgprCount), (subject.has_local_block_over(0), Loss::LocalBlock)])
}
