//! Where the operands of one step go.
//!
//! They are placed one by one, the most constrained first, each where it costs the fewest copies now
//! and, by the plan, later. If that leaves one of them no place, they are packed tightly instead.

use smallvec::SmallVec;

use super::Walk;
use crate::regalloc::cells::{Cell, CellSet};
use crate::regalloc::failure::{Failure, Result};
use crate::regalloc::problem::{Kind, Operand, Role, Step, Value};

/// Costs, in copies. To leave the planned cell is likely to cost one later.
const OFF_PLAN: f32 = 0.9;
const IN_ANOTHERS_WAY: f32 = 0.6;
const TRIFLE: f32 = 0.05;
/// One more register than a GPU's function needs, though no wave is lost by it.
const GROWTH: f32 = 2.5;
const LOST_WAVE: f32 = 100.0;

/// The cells that the operands of a step have been given.
#[derive(Clone, Copy, Default)]
pub(super) struct Layout {
    /// Those in which it reads a defined value.
    pub(super) read: CellSet,
    pub(super) written: CellSet,
    /// Those that it writes early, and that so no further use may have.
    early: CellSet,
    /// Those of all uses, defined or not.
    named: CellSet,
}

/// An operand, with the definition that is tied to it.
#[derive(Clone, Copy)]
struct Unit<'a, 'g> {
    input: Option<&'a Operand<'g>>,
    output: Option<&'a Operand<'g>>,
    starts: CellSet,
    width: usize,
    is_fixed: bool,
}

impl<'a, 'g> Walk<'a, 'g> {
    /// Fills in `wanted` and the starts of the operands.
    pub(super) fn lay_out(&mut self, index: usize) -> Result<Layout> {
        let step = &self.task.problem.steps[index];
        let mut units = self.units(step);
        let is_tied = |it: &Unit| it.input.is_some() && it.output.is_some();
        let is_undefined = |it: &Unit| {
            it.output.is_none()
                && it.input.is_some_and(|it| self.task.problem.values_of(it).next().is_none())
        };
        if units.len() > 1 {
            units.sort_by_key(|it| {
                (
                    !it.is_fixed,
                    is_undefined(it),
                    !is_tied(it),
                    std::cmp::Reverse(it.width),
                    it.input.is_none(),
                    it.starts.len(),
                )
            });
        }
        for is_tight in [self.task.switches.pack, true] {
            let mut layout = Layout::default();
            if is_tight {
                units.sort_by_key(|it| {
                    (!it.is_fixed, it.starts.len() > 4 * it.width, std::cmp::Reverse(it.width))
                });
            }
            if (0..units.len()).all(|nth| self.place(index, &units[..=nth], &mut layout, is_tight))
            {
                return Ok(layout);
            }
            layout.read.iter().for_each(|cell| self.wanted[cell] = None);
        }
        Err(Failure::NoRoom(step.inst, self.task.file.bank.name))
    }

    fn units(&self, step: &'a Step<'g>) -> SmallVec<[Unit<'a, 'g>; 4]> {
        let (problem, usable) = (self.task.problem, self.task.file.usable);
        let value = |operand: &Operand| problem.pieces[operand.pieces.start];
        let is_folded = |it: &Operand| {
            it.is_use()
                && self.spilling.is_folded(it)
                && value(it).is_some_and(|it| self.places[it].is_empty())
        };
        let is_loose = step.kind == Kind::Untiable
            && step.uses().all(|it| value(it).is_some() && !is_folded(it));
        let mut units = SmallVec::new();
        for (place, operand) in step.operands.iter().enumerate() {
            let (input, output) = match operand.role {
                Role::Use if is_folded(operand) => continue,
                Role::Use => (
                    Some(operand),
                    operand.tie.filter(|_| !is_loose).map(|def| &step.operands[def]),
                ),
                _ if step.is_tied(place) && !is_loose => continue,
                _ => (None, Some(operand)),
            };
            let (width, is_fixed) = (operand.width(), operand.view.is_none());
            let starts = output.map_or(operand.starts, |it| it.starts & operand.starts);
            let starts = if is_fixed { starts } else { starts & usable.starts_of_rows(width) };
            units.push(Unit { input, output, starts, width, is_fixed });
        }
        units
    }

    fn inputs(&self, unit: &Unit) -> &'a [Option<Value>] {
        unit.input.map_or(&[], |it| &self.task.problem.pieces[it.pieces.clone()])
    }

    /// Places the last of `units`, unless there is no room.
    fn place(
        &mut self,
        index: usize,
        units: &[Unit<'a, 'g>],
        layout: &mut Layout,
        is_tight: bool,
    ) -> bool {
        let Some((unit, earlier)) = units.split_last() else { return true };
        let fits = |&start: &Cell| self.fits(unit, start, layout);
        // A value that is read twice is read in one place, which some instructions insist on.
        let twin = earlier
            .iter()
            .filter(|it| unit.output.is_none() && self.inputs(it) == self.inputs(unit))
            .filter_map(|it| self.result.starts[it.input?.pieces.start]);
        let start = match twin.filter(|&it| unit.starts.contains(it)).find(fits) {
            _ if unit.is_fixed => unit.starts.first(),
            Some(start) => Some(start),
            None if is_tight => unit.starts.iter().find(fits),
            None => self.obvious(unit, layout).or_else(|| self.cheapest(index, unit, layout)),
        };
        let Some(start) = start else { return false };
        let row = CellSet::row(start, unit.width);
        for (cell, value) in (start..).zip(self.inputs(unit)).filter(|it| it.1.is_some()) {
            self.wanted[cell] = *value;
            layout.read.insert(cell);
        }
        for operand in unit.input.into_iter().chain(unit.output) {
            self.result.starts[operand.pieces.start] = Some(start);
            match operand.role {
                Role::Use => layout.named |= row,
                Role::Def => layout.written |= row,
                Role::EarlyDef => {
                    (layout.written, layout.early) = (layout.written | row, layout.early | row)
                }
            }
        }
        self.grow(start + unit.width - 1);
        self.result.used |= row;
        true
    }

    fn fits(&self, unit: &Unit, start: Cell, layout: &Layout) -> bool {
        let taken = match unit.output.map(|it| it.role) {
            Some(Role::EarlyDef) => layout.written | layout.named,
            Some(_) => layout.written,
            None => layout.early,
        };
        let agrees = |(cell, value): (Cell, &Option<Value>)| {
            value.is_none() || self.wanted[cell].is_none() || self.wanted[cell] == *value
        };
        (start..start + unit.width).all(|cell| !taken.contains(cell))
            && (start..).zip(self.inputs(unit)).all(agrees)
    }

    /// Whether `cell` will hold something that outlives the step.
    fn survivor(&self, cell: Cell) -> Option<Value> {
        self.wanted[cell].or(self.holders[cell]).filter(|it| !self.leaving.contains(it))
    }

    /// A place that costs nothing: where the input is, or where the output is planned.
    fn obvious(&self, unit: &Unit, layout: &Layout) -> Option<Cell> {
        let inputs = self.inputs(unit);
        let start = match unit.output {
            Some(output) => self.plan.cell_of_piece(output.pieces.start)?,
            None => self.best_place((*inputs.first()?)?)?,
        };
        let is_early =
            unit.input.is_none() && unit.output.is_some_and(|it| it.role == Role::EarlyDef);
        let is_free = |cell: Cell| {
            self.survivor(cell).is_none() && !(is_early && self.holders[cell].is_some())
        };
        let is_ready = unit.starts.contains(start)
            && (start..)
                .zip(inputs)
                .all(|(cell, value)| value.is_none() || self.holders[cell] == *value)
            && (unit.output.is_none() || (start..start + unit.width).all(is_free));
        (is_ready && self.fits(unit, start, layout)).then_some(start)
    }

    fn cheapest(&self, index: usize, unit: &Unit, layout: &Layout) -> Option<Cell> {
        let (file, cells) = (self.task.file, self.result.cells);
        let (roomy, unsaved) = (
            file.at_same_occupancy((cells - file.extra).end()),
            file.saved - self.result.used - self.plan.used(),
        );
        // For each piece that is to stay where it is put: its planned cell, and what it should avoid.
        let operand = unit.output.or(unit.input)?;
        let outlook = |piece: usize| {
            let value = self.task.problem.pieces[piece]?;
            let stays = !operand.is_use()
                || self.places[value].is_empty() && !self.leaving.contains(&value);
            let segment = self.plan.segment(piece)?;
            let stake = if stays && self.plan.is_attached(segment) { OFF_PLAN } else { TRIFLE };
            let avoided = if stays {
                self.plan.taken_during(segment, 2 * index + usize::from(!operand.is_use()))
            } else {
                CellSet::NONE
            };
            Some((
                self.plan.cell_of_piece(piece),
                stake,
                avoided,
                if stays { self.plan.allowed(segment) } else { file.usable },
            ))
        };
        let outlooks: SmallVec<[_; 4]> = operand.pieces.clone().map(outlook).collect();
        let horizon = (cells - file.extra).end() + 2 * unit.width + 2;
        let mut best: Option<(f32, Cell)> = None;
        for start in unit.starts.iter() {
            let is_beyond = start > horizon && best.is_some() && !cells.contains(start);
            if is_beyond || !self.fits(unit, start, layout) {
                continue;
            }
            let mut cost = 0.0;
            for (nth, cell) in (start..start + unit.width).enumerate() {
                cost +=
                    self.cost_now(index, unit, cell, self.inputs(unit).get(nth).copied().flatten());
                cost += match () {
                    _ if !roomy.contains(cell) => LOST_WAVE,
                    _ if !cells.contains(cell) => {
                        GROWTH + (cell - start.min(horizon).min(cell)) as f32 * TRIFLE
                    }
                    _ => f32::from(unsaved.contains(cell)),
                };
                if let Some((planned, stake, avoided, allowed)) =
                    outlooks[nth].filter(|it| it.0 != Some(cell))
                {
                    cost += planned.map_or(0.0, |_| stake)
                        + f32::from(avoided.contains(cell)) * IN_ANOTHERS_WAY
                        + f32::from(!allowed.contains(cell)) * OFF_PLAN;
                }
            }
            if best.is_none_or(|it| cost < it.0) {
                best = Some((cost, start));
            }
        }
        best.map(|it| it.1)
    }

    /// The copies that it takes to give `unit` this `cell`, in which it reads `input`.
    fn cost_now(&self, index: usize, unit: &Unit, cell: Cell, input: Option<Value>) -> f32 {
        let (problem, there) = (self.task.problem, self.wanted[cell].or(self.holders[cell]));
        let is_copied = input.is_some() && there != input;
        let Some(other) = there.filter(|_| is_copied || unit.output.is_some()) else {
            return f32::from(is_copied);
        };
        let is_early = is_copied
            || unit.input.is_none() && unit.output.is_some_and(|it| it.role == Role::EarlyDef);
        let is_only_place = (self.places[other] - CellSet::row(cell, 1)).is_empty();
        let displacement = match self.segments[other] {
            _ if self.leaving.contains(&other) => f32::from(
                is_early
                    && is_only_place
                    && problem.read_by(&problem.steps[index]).any(|it| it.1 == other),
            ),
            Some(segment) if self.plan.cell(segment) == Some(cell) => {
                f32::from(is_only_place) + OFF_PLAN
            }
            _ if !is_only_place => TRIFLE,
            // It would have to move before long anyway.
            Some(segment) if !self.plan.allowed(segment).contains(cell) => 0.3,
            Some(segment)
                if self.plan.cell(segment).is_some_and(|it| self.survivor(it).is_none()) =>
            {
                0.7
            }
            _ => 1.0,
        };
        f32::from(is_copied) + displacement
    }
}
