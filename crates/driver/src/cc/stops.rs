//! Sorts the passes into the stops that one compilation makes.

use mirlathe_passes::{PASSES, Stage};
use mirlathe_target::Arch;

use crate::handover::{HandOver, Point, Work};

/// A stop of llc, and the passes that run there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Stop {
    pub(super) points: HandOver,
    pub(super) task: Task,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Task {
    /// Run the passes at these places in the user's list, of which there may be none.
    Passes(Vec<usize>),
    /// Only leave out what lies between the points.
    Bypass,
}

impl Stop {
    pub(super) fn bypassing(pass: &'static str) -> Stop {
        let points = HandOver { stop: Point::Before(pass), start: Point::After(pass) };
        Stop { points, task: Task::Bypass }
    }
}

/// The stops for passes with this work, in pipeline order. Passes that can share a stop do, and
/// keep the user's order. With no pass there is one stop, after allocation.
pub(super) fn plan(passes: &[(usize, Work)], arch: Arch, optimizing: bool) -> Vec<Stop> {
    let points = |work: Work| {
        if optimizing { work.hand_over(arch) } else { work.unoptimized_hand_over(arch) }
    };
    let mut passes = passes.to_vec();
    passes.sort_by_key(|&(_, work)| work.min(Work::AfterAllocation));
    let mut stops: Vec<(HandOver, Vec<usize>)> = Vec::new();
    for (pass, work) in passes {
        let next = points(work);
        match stops.last_mut() {
            Some((last, shared)) if next.stop == last.stop || next.stop == last.start => {
                if next.start != next.stop {
                    last.start = next.start;
                }
                shared.push(pass);
            }
            _ => stops.push((next, vec![pass])),
        }
    }
    if stops.is_empty() {
        stops.push((points(Work::AfterAllocation), Vec::new()));
    }
    stops.into_iter().map(|(points, passes)| Stop { points, task: Task::Passes(passes) }).collect()
}

/// The passes that take the place of llc's PHI elimination, if `listed` has only some of them or
/// has them in another order. llc could not go on from there.
pub(super) fn incomplete_lowering(listed: &[(&str, Option<Work>)], arch: Arch) -> Option<String> {
    let all =
        PASSES.iter().filter(|it| it.stage == Stage::PhiElimination && it.supports(Some(arch)));
    let all: Vec<&str> = all.map(|pass| pass.name).collect();
    let chosen = listed.iter().filter(|(_, work)| *work == Some(Work::PhiElimination));
    let mut chosen: Vec<&str> = chosen.map(|&(name, _)| name).collect();
    chosen.dedup();
    (!chosen.is_empty() && chosen != all).then(|| all.join(","))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(works: &[Work], arch: Arch) -> Vec<String> {
        let passes: Vec<_> = works.iter().copied().enumerate().collect();
        let show = |Stop { points, task }| format!("{} {task:?} {}", points.stop, points.start);
        plan(&passes, arch, true).into_iter().map(show).collect()
    }

    #[test]
    fn passes_are_sorted_by_stage_and_share_stops() {
        let works = [Work::RdfOptimization, Work::Ssa, Work::AfterAllocation];
        let expected = [
            "before=detect-dead-lanes Passes([1]) before=detect-dead-lanes",
            "before=hexagon-rdf-opt Passes([0, 2]) after=hexagon-rdf-opt",
        ];
        assert_eq!(shown(&works, Arch::Hexagon), expected);
    }
}
