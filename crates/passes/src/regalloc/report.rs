//! Counts and remarks.

use mirlathe_ir::{Function, Inst};

use super::assign::Task;
use super::sequence::Transfer;
use super::solve::Solution;
use super::spill::Cause;

/// What is to be said once the whole function is allocated.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) counts: Vec<(&'static str, usize)>,
    pub(super) remarks: Vec<(Option<Inst>, String)>,
    /// The fewest waves that any bank allows.
    pub(super) waves: Option<u32>,
}

impl Findings {
    /// `holders` of the bank's registers are taken by spilled scalars.
    pub(super) fn add(
        &mut self,
        function: &Function,
        task: Task,
        solution: &Solution,
        holders: usize,
        wants_remarks: bool,
    ) {
        let (file, used) = (task.file, solution.assignment.used);
        // A GPU pays for all registers below the highest.
        let registers =
            if file.budget.occupancy.is_empty() { used.len() } else { (used - file.extra).end() };
        let pressure = solution.pressure.peak + holders;
        self.waves = self.waves.into_iter().chain(file.waves(registers)).min();
        let mut counts =
            [("copies", 0), ("swaps", 0), ("reloads", 0), ("stores", 0), ("rematerializations", 0)];
        for transfer in solution.transfers.iter().flat_map(|it| &it.1) {
            let kind = match transfer {
                Transfer::Copy { .. } | Transfer::CopyPair { .. } => 0,
                Transfer::Swap(..) => 1,
                Transfer::Load { .. } => 2,
                Transfer::Store { .. } => 3,
                Transfer::Remake { .. } => 4,
            };
            counts[kind].1 += 1;
        }
        self.counts.extend(counts);
        self.counts.extend([
            ("slots", solution.slots.shapes.len()),
            (file.bank.counts[0], pressure),
            (file.bank.counts[1], registers),
        ]);
        if wants_remarks {
            let code = counts.map(|(name, count)| format!("{name} {count}")).join(", ");
            let (name, budget) = (file.bank.name, (file.usable - file.extra).len() + holders);
            self.remarks.push((
                None,
                format!(
                    "{name}: peak pressure {pressure}, registers {registers} of {budget}; {code}"
                ),
            ));
            self.explain_spills(function, task, solution);
        }
    }

    fn explain_spills(&mut self, function: &Function, task: Task, solution: &Solution) {
        for (value, _) in solution.slots.of_value.iter().filter(|it| it.1.is_some()) {
            let name = task.problem.values[value]
                .name
                .map_or("a value".to_owned(), |it| function[it].name.to_string());
            let cause = solution.assignment.causes[value];
            let why = match cause.map_or(Cause::Edge, |it| it.1) {
                Cause::Pressure => {
                    "there are too few registers here, and its next use is the furthest"
                }
                Cause::Call => {
                    "it lives across this call, and the preserved registers are taken or not worth saving"
                }
                Cause::Edge => "a loop, a join or a landing pad has no register for it",
                Cause::Constraints => "the operands of this instruction leave it no register",
            };
            self.remarks.push((
                cause.and_then(|it| task.problem.steps[it.0].inst),
                format!("{name} is spilled: {why}"),
            ));
        }
    }
}
