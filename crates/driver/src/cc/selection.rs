//! Which of the passes a compile gets.

use mirlathe_passes::{PASSES, PassInfo, Stage};
use mirlathe_targets::Arch;

use super::session::Session;
use super::summary::Direct;
use crate::clang::Command;

/// The most stops with passes in one compilation: in SSA form, at its end, and after allocation.
pub(super) const MOST_STOPS: usize = 3;

/// The passes that are for a compile's target.
pub(super) struct Selection {
    pub(super) arch: Arch,
    /// Each by its place in the user's list.
    pub(super) stages: Vec<(usize, Stage)>,
}

pub(super) fn select(
    session: &Session,
    compiler: &Command,
    listed: &[&PassInfo],
) -> Result<Selection, Direct> {
    let triple = compiler.text("-triple");
    let arch = Arch::of_triple(triple).ok_or_else(|| Direct::UnknownTarget(triple.to_owned()))?;
    let mut stages = Vec::new();
    for (index, pass) in listed.iter().enumerate() {
        if pass.supports(Some(arch)) {
            stages.push((index, pass.stage));
        } else {
            session.remark(compiler, format_args!("skipped {}: not for {triple}", pass.name));
        }
    }
    if stages.is_empty() && !listed.is_empty() {
        return Err(Direct::NoPass);
    }
    if stages.iter().any(|it| it.1 == Stage::Allocation) {
        // The allocator lowers by itself, so that LLVM gets a function which it refuses as it was.
        stages.retain(|it| it.1 != Stage::PhiElimination);
        return Ok(Selection { arch, stages });
    }
    incomplete_lowering(listed, arch)
        .map_or(Ok(Selection { arch, stages }), |all| Err(Direct::Incomplete(all)))
}

/// The passes that take the place of llc's PHI elimination, if `listed` has only some of them or
/// has them in another order. llc could not go on from there.
fn incomplete_lowering(listed: &[&PassInfo], arch: Arch) -> Option<String> {
    let names = |passes: &[&PassInfo]| -> Vec<&str> {
        let lowering = passes.iter().filter(|pass| pass.stage == Stage::PhiElimination);
        lowering.filter(|pass| pass.supports(Some(arch))).map(|pass| pass.name).collect()
    };
    let (all, mut chosen) = (names(PASSES), names(listed));
    chosen.dedup();
    (!chosen.is_empty() && chosen != all).then(|| all.join(","))
}
