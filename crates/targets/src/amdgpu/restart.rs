//! What a restart of llc loses on AMDGPU.

use crate::restart::{Loss, Subject, those};

pub(super) fn losses(subject: &Subject) -> Vec<Loss> {
    let padded = subject.subtarget.has_feature("user-sgpr-init16-bug")
        && subject.has_convention("amdgpu_kernel");
    those([(padded, Loss::UserSgprCount), (subject.has_local_block_over(0), Loss::LocalBlock)])
}
