//! Sorts the passes into the stops that one compilation makes.

use mirlathe_passes::Stage;
use mirlathe_targets::Arch;

use crate::handover::HandOver;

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
        Stop { points: HandOver::around(pass), task: Task::Bypass }
    }
}

/// The stops for passes of these stages, in pipeline order. Passes that can share a stop do, and
/// keep the user's order. With no pass there is one stop, after allocation.
pub(super) fn plan(passes: &[(usize, Stage)], arch: Arch, optimizing: bool) -> Vec<Stop> {
    let hand_over = if optimizing { HandOver::for_stage } else { HandOver::unoptimized };
    let mut passes = passes.to_vec();
    passes.sort_by_key(|&(_, stage)| stage.min(Stage::AfterAllocation));
    let mut stops: Vec<(HandOver, Vec<usize>)> = Vec::new();
    for (pass, stage) in passes {
        let next = hand_over(stage, arch);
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
        stops.push((hand_over(Stage::AfterAllocation, arch), Vec::new()));
    }
    stops.into_iter().map(|(points, passes)| Stop { points, task: Task::Passes(passes) }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(stages: &[Stage], arch: Arch) -> Vec<String> {
        let passes: Vec<_> = stages.iter().copied().enumerate().collect();
        let show = |Stop { points, task }| format!("{} {task:?} {}", points.stop, points.start);
        plan(&passes, arch, true).into_iter().map(show).collect()
    }

    #[test]
    fn passes_are_sorted_by_stage_and_share_stops() {
        let stages = [Stage::RdfOptimization, Stage::Ssa, Stage::AfterAllocation];
        let expected = [
            "before=detect-dead-lanes Passes([1]) before=detect-dead-lanes",
            "before=hexagon-rdf-opt Passes([0, 2]) after=hexagon-rdf-opt",
        ];
        assert_eq!(shown(&stages, Arch::Hexagon), expected);
    }
}
