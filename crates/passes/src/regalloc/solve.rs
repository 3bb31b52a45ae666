//! The phases that take one bank from its problem to its transfers.

use mirlathe_ir::{Function, Inst};
use mirlathe_semantics::Machine;
use mirlathe_semantics::allocation::Storage;
use rustc_hash::FxHashSet;

use super::assign::{Assignment, Task, assign};
use super::cells::CellSet;
use super::edges::{self, Site};
use super::failure::Result;
use super::fold::folded;
use super::geometry::Geometry;
use super::liveness::Pressure;
use super::plan::Plan;
use super::problem::Operand;
use super::sequence::{Sequencer, Transfer};
use super::slots::Slots;
use super::spill::{Room, spill};

/// A callee-saved register is used for a value that lives across calls if those run so often for each
/// run of the function. Otherwise it is cheaper to spill round them than to save the register.
const WORTH_SAVING: f32 = 0.6;

pub(super) struct Solution {
    pub(super) assignment: Assignment,
    pub(super) slots: Slots,
    /// In the order of their sites.
    pub(super) transfers: Vec<(Site, Vec<Transfer>)>,
    pub(super) pressure: Pressure,
}

/// `folds` has the instructions that some bank has already given a memory operand.
pub(super) fn solve(
    task: Task,
    function: &Function,
    may_share_slots: bool,
    machine: &Machine,
    geometry: &Geometry,
    folds: &mut FxHashSet<Inst>,
) -> Result<Solution> {
    let Task { graph, file, problem, liveness, switches } = task;
    let pressure = liveness.total_pressure();
    let room = if switches.spill_late {
        Room { anywhere: usize::MAX / 2, across_calls: usize::MAX / 2 }
    } else {
        room(task, pressure)
    };
    let mut fold = |operand: &Operand| {
        let site = operand.site.filter(|_| {
            operand.view.is_some_and(|it| it.width == 1 && !it.is_high && it.bits <= 128)
        });
        site.is_some_and(|it| {
            folded(machine, function, it, None).is_some() && folds.insert(it.inst)
        })
    };
    let spilling = spill(graph, file, problem, liveness, room, &mut fold);
    let cells = cells(task, pressure, room);
    let plan = Plan::new(
        graph,
        file,
        problem,
        liveness,
        &spilling,
        if switches.no_plan { CellSet::NONE } else { cells },
    );
    let mut assignment = assign(task, &spilling, &plan, cells)?;
    let mut copies = edges::copies(task, &mut assignment);
    // A second return from `setjmp` finds its slots as they were left.
    let mut slots = Slots::new(task, &assignment, &mut copies, may_share_slots)?;
    edges::settle(task, &assignment, &mut copies);
    let sources = copies.iter().flat_map(|it| &it.moves).filter(|it| it.from.cell.is_some());
    assignment.read.extend(sources.map(|it| it.from.value));
    let [a, b] = [0, 1].map(|cell| file.register(cell, file.shapes.len() - 1));
    let mut sequencer = Sequencer {
        task,
        slots: &mut slots,
        spare: (file.usable & assignment.used) | (assignment.cells - file.saved),
        pairs: file
            .bank
            .pairs
            .and_then(|name| geometry.named(name))
            .map_or(CellSet::NONE, |it| it.starts),
        can_swap: geometry.target.swap(machine.subtarget, file.bank, [a, b]).is_some(),
        widest: problem.values.values().map(|it| it.shape).max().unwrap_or(0),
        scratch: [None; 2],
    };
    let transfers: Vec<_> = copies.iter().map(|copy| (copy.site, sequencer.run(copy))).collect();
    transfers.iter().flat_map(|it| &it.1).for_each(|it| assignment.used |= it.cells().0);
    Ok(Solution { assignment, slots, transfers, pressure })
}

fn room(task: Task, pressure: Pressure) -> Room {
    let Task { file, liveness, problem, .. } = task;
    // A GPU rematerializes for the sake of another wave, but does not spill for it.
    let for_waves = file.at_same_occupancy(pressure.least_peak).len();
    let anywhere = if pressure.least_peak < for_waves { for_waves } else { file.usable.len() };
    // Tuples need gaps to move in, or each costs more copies than those cost reloads.
    let gaps = match file.bank.pairs.filter(|_| pressure.peak > anywhere) {
        Some(_) if pressure.least_peak <= anywhere => {
            (anywhere / 8).min(anywhere - pressure.least_peak)
        }
        Some(_) if file.bank.storage == Storage::Lanes => (anywhere / 8).min(2),
        _ => 0,
    };
    let preserved = problem
        .clobbers
        .iter()
        .filter_map(|it| it.first())
        .map(|&lost| file.usable - lost)
        .max_by_key(CellSet::len)
        .unwrap_or_default();
    let free_of_charge = (preserved - file.saved)
        .len()
        .max(pressure.least_peak.saturating_sub((file.usable - file.saved).len()));
    let mut calls = liveness.calls.clone();
    calls.sort_by_key(|it| std::cmp::Reverse(it.1));
    let mut runs = 0.0;
    let worthwhile = calls.iter().find(|it| {
        runs += it.0;
        runs >= WORTH_SAVING
    });
    // What can be rematerialized is kept only across calls that run again and again.
    let busy = calls.iter().map(|it| it.0).sum::<f32>() > 8.0 * WORTH_SAVING;
    let wanted =
        if busy { worthwhile.map_or(0, |_| usize::MAX) } else { worthwhile.map_or(0, |it| it.1) };
    Room {
        anywhere: anywhere - gaps,
        across_calls: wanted.max(free_of_charge).min(preserved.len()),
    }
}

/// The cells to make do with: where more mean fewer waves, as few as the pressure allows.
fn cells(task: Task, pressure: Pressure, room: Room) -> CellSet {
    let Task { file, problem, .. } = task;
    if file.budget.occupancy.is_empty() {
        return file.usable;
    }
    let counted = file.usable - file.extra;
    let end_of =
        |cells: CellSet, count: usize| cells.iter().take(count).last().map_or(0, |it| it + 1);
    let fixed = problem
        .steps
        .iter()
        .flat_map(|it| &it.operands)
        .filter_map(Operand::fixed)
        .map(|it| (it - file.extra).end());
    let across = pressure.across.unwrap_or(0).min(room.across_calls);
    let preserved = problem
        .clobbers
        .iter()
        .filter_map(|it| it.first())
        .map(|&lost| end_of(counted - lost, across));
    let end = fixed.chain(preserved).fold(
        end_of(counted, pressure.peak.min(file.at_same_occupancy(room.anywhere).len())),
        usize::max,
    );
    // A large function gets a cell or two more, if no wave is lost by that.
    let wanted =
        if file.bank.is_per_lane { CellSet::row(0, end + (end + 10) / 50) } else { file.usable };
    file.at_same_occupancy(end) & wanted
}
