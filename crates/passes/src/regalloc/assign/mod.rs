//! Gives each operand its cells, in one walk over the blocks in dominance order.
//!
//! The walk knows what each cell holds. In front of each step it makes one parallel copy, which brings
//! the operands to where the step can have them, and takes out of the way what must outlive the step.
//! A value may be in several cells, or in none; then it is *at home*, in its slot or its recipe. Since
//! every value has one cell and can move, the only puzzle is how the operands of one step fit together.
//! The code is right by this walk and the moves on the edges alone: spilling and plan only advise it.

mod entry;
mod operands;

use cranelift_entity::{EntitySet, SecondaryMap};
use mirlathe_ir::Block;
use smallvec::SmallVec;

use super::Switches;
use super::cells::{Cell, CellSet, MOST_CELLS};
use super::failure::Result;
use super::file::RegisterFile;
use super::graph::Graph;
use super::liveness::Liveness;
use super::plan::{Plan, Segment};
use super::problem::{Origin, Problem, Value};
use super::spill::{Cause, Spilling};

/// A value in a cell, or at home.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Spot {
    pub(super) value: Value,
    pub(super) cell: Option<Cell>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Move {
    pub(super) to: Spot,
    pub(super) from: Spot,
}

impl Move {
    /// A move of one value.
    pub(super) fn of(value: Value, to: Option<Cell>, from: Option<Cell>) -> Move {
        Move { to: Spot { value, cell: to }, from: Spot { value, cell: from } }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Held {
    pub(super) value: Value,
    pub(super) cell: Cell,
    /// Whether it may not have been at home yet.
    pub(super) is_dirty: bool,
}

/// What the cells hold at some point, in order.
#[derive(Clone, Default)]
pub(super) struct State(pub(super) Vec<Held>);

impl State {
    /// The cells of `value`.
    pub(super) fn find(&self, value: Value) -> &[Held] {
        let rest = &self.0[self.0.partition_point(|it| it.value < value)..];
        &rest[..rest.iter().take_while(|it| it.value == value).count()]
    }
}

#[derive(Default)]
pub(super) struct Assignment {
    /// The first cell of each operand, by its first piece. One that is read from memory has none.
    pub(super) starts: Vec<Option<Cell>>,
    /// Each with the step in front of which it is made.
    pub(super) moves: Vec<(usize, Move)>,
    /// For each step, the cells that matter behind its moves.
    pub(super) occupied: Vec<CellSet>,
    pub(super) entries: SecondaryMap<Block, State>,
    pub(super) exits: SecondaryMap<Block, State>,
    /// What outlives the call that may go to a landing pad.
    pub(super) throws: SecondaryMap<Block, State>,
    /// For each value that begins in a cell: the next step, and the cell.
    pub(super) births: SecondaryMap<Value, Option<(usize, Cell)>>,
    /// The values of which something reads what their definitions wrote.
    pub(super) read: EntitySet<Value>,
    /// Where and why each value was first evicted.
    pub(super) causes: SecondaryMap<Value, Option<(usize, Cause)>>,
    /// Where a value lost a cell that it had, and where it then is, in the order of the steps.
    pub(super) departures: Vec<(usize, Spot)>,
    /// Where the values of the debug instructions are: by block, in the order of notes, operands and values.
    pub(super) sightings: SecondaryMap<Block, Vec<Option<Cell>>>,
    /// All cells that are written or read.
    pub(super) used: CellSet,
    /// The cells that can be used at no further cost to the occupancy.
    pub(super) cells: CellSet,
}

/// What the assignment works from.
#[derive(Clone, Copy)]
pub(super) struct Task<'a, 'g> {
    pub(super) graph: &'a Graph,
    pub(super) file: &'a RegisterFile<'g>,
    pub(super) problem: &'a Problem<'g>,
    pub(super) liveness: &'a Liveness,
    pub(super) switches: &'a Switches,
}

struct Walk<'a, 'g> {
    task: Task<'a, 'g>,
    spilling: &'a Spilling,
    plan: &'a Plan,
    result: Assignment,
    holders: Vec<Option<Value>>,
    occupied: CellSet,
    /// The cells of each value.
    places: SecondaryMap<Value, CellSet>,
    segments: SecondaryMap<Value, Option<Segment>>,
    dirty: EntitySet<Value>,
    /// The values that need not outlive the current step.
    leaving: SmallVec<[Value; 8]>,
    /// What the current step reads in each cell.
    wanted: Vec<Option<Value>>,
    has_notes: bool,
}

/// Uses other cells than `cells` only where that saves many copies, or a spill.
pub(super) fn assign(
    task: Task,
    spilling: &Spilling,
    plan: &Plan,
    cells: CellSet,
) -> Result<Assignment> {
    let problem = task.problem;
    let mut walk = Walk {
        task,
        spilling,
        plan,
        result: Assignment {
            starts: vec![None; problem.pieces.len()],
            cells,
            ..Assignment::default()
        },
        holders: vec![None; MOST_CELLS],
        occupied: CellSet::NONE,
        places: SecondaryMap::new(),
        segments: SecondaryMap::new(),
        dirty: EntitySet::new(),
        leaving: SmallVec::new(),
        wanted: vec![None; MOST_CELLS],
        has_notes: problem
            .blocks
            .values()
            .flat_map(|it| &it.notes)
            .any(|it| !it.operands.is_empty()),
    };
    for block in task.graph.order() {
        let data = &problem.blocks[block];
        walk.enter(block);
        let mut notes = data.notes.iter().peekable();
        for (position, index) in data.steps.clone().enumerate() {
            while let Some(note) = notes.next_if(|it| it.position <= position) {
                let values = note.operands.iter().flat_map(|it| &it.values);
                let seen: SmallVec<[_; 2]> = values.map(|&value| walk.best_place(value)).collect();
                walk.result.sightings[block].extend(seen);
            }
            walk.step(index)?;
            if data.throw == Some(position) {
                walk.result.throws[block] = walk.state();
            }
        }
        walk.result.exits[block] = walk.state();
        walk.occupied.iter().for_each(|cell| walk.set(cell, None));
    }
    Ok(walk.result)
}

impl Walk<'_, '_> {
    fn state(&self) -> State {
        let held = |cell: Cell| {
            self.holders[cell].map(|value| Held {
                value,
                cell,
                is_dirty: self.dirty.contains(value),
            })
        };
        let mut all: Vec<Held> = self.occupied.iter().filter_map(held).collect();
        all.sort_unstable();
        State(all)
    }

    fn set(&mut self, cell: Cell, value: Option<Value>) {
        if let Some(old) = std::mem::replace(&mut self.holders[cell], value) {
            self.places[old].remove(cell);
            self.occupied.remove(cell);
        }
        if let Some(value) = value {
            self.places[value].insert(cell);
            self.occupied.insert(cell);
            self.result.used.insert(cell);
        }
    }

    fn planned(&self, value: Value) -> Option<Cell> {
        self.plan.cell(self.segments[value]?)
    }

    /// The cell of `value` that is the most likely to stay.
    fn best_place(&self, value: Value) -> Option<Cell> {
        self.planned(value)
            .filter(|&it| self.places[value].contains(it))
            .or(self.places[value].first())
    }

    /// The best of the `free` cells for `value` from `position` on.
    fn choose(&self, value: Value, free: CellSet, position: usize) -> Option<Cell> {
        let (file, used) = (self.task.file, self.result.used | self.plan.used());
        let Some(segment) = self.segments[value] else { return file.cheapest(free, used) };
        self.plan.cell(segment).filter(|&it| free.contains(it)).or_else(|| {
            let free =
                free.preferring(self.plan.allowed(segment)).preferring(free - (file.saved - used));
            free.preferring(free - self.plan.taken_during(segment, position)).first()
        })
    }

    /// Makes the cells up to `cell` free to use, once one of them is.
    fn grow(&mut self, cell: Cell) {
        if self.task.file.usable.contains(cell) && !self.result.cells.contains(cell) {
            self.result.cells |= self.task.file.usable & CellSet::row(0, cell + 1);
        }
    }

    fn evict(&mut self, index: usize, value: Value, from: Cell, cause: Cause) {
        if self.dirty.remove(value) {
            self.result.moves.push((index, Move::of(value, None, Some(from))));
        }
        self.result.causes[value].get_or_insert((index, cause));
        self.result
            .departures
            .extend(self.has_notes.then_some((index, Spot { value, cell: None })));
    }

    fn step(&mut self, index: usize) -> Result {
        let Task { problem, liveness, .. } = self.task;
        let step = &problem.steps[index];
        self.leaving.clear();
        for (piece, value) in problem.read_by(step).chain(problem.written_by(step)) {
            self.segments[value] = self.plan.segment(piece).or(self.segments[value]);
        }
        self.leaving
            .extend(problem.read_by(step).filter(|it| liveness.is_last(it.0)).map(|it| it.1));
        self.leaving.extend(self.spilling.evicted_by(index).map(|it| it.0));
        let layout = self.lay_out(index)?;
        for (_, value) in problem.read_by(step).filter(|it| self.dirty.contains(it.1)) {
            self.result.read.insert(value);
        }
        for (value, cause) in self.spilling.evicted_by(index) {
            self.places[value]
                .first()
                .into_iter()
                .for_each(|cell| self.evict(index, value, cell, cause));
        }
        let changed: CellSet =
            layout.read.iter().filter(|&cell| self.holders[cell] != self.wanted[cell]).collect();
        let clobbered = step
            .clobbers
            .and_then(|it| problem.clobbers[it].last())
            .map_or(CellSet::NONE, |it| *it);
        let mut threatened = SmallVec::<[(Value, Cell); 8]>::new();
        for cell in ((changed | layout.written | clobbered) & self.occupied).iter() {
            let value = self.holders[cell].filter(|it| {
                !self.leaving.contains(it) && threatened.iter().all(|other| other.0 != *it)
            });
            threatened.extend(value.map(|value| (value, cell)));
        }
        for (cell, value) in changed.iter().filter_map(|cell| Some((cell, self.wanted[cell]?))) {
            let from = self.places[value].first();
            self.result.moves.push((index, Move::of(value, Some(cell), from)));
            if from.is_none() {
                self.dirty.remove(value);
            }
        }
        changed.iter().for_each(|cell| self.set(cell, self.wanted[cell]));
        layout.read.iter().for_each(|cell| self.wanted[cell] = None);
        for nth in 0..self.leaving.len() {
            self.places[self.leaving[nth]].iter().for_each(|cell| self.set(cell, None));
        }
        for cell in ((layout.written | clobbered) & self.occupied).iter() {
            if layout.written.contains(cell)
                || self.holders[cell].is_some_and(|it| problem.clobbered(step, it).contains(cell))
            {
                self.set(cell, None);
            }
        }
        threatened.into_iter().for_each(|(value, from)| {
            self.rescue(index, value, from, layout.read | layout.written)
        });
        self.result.occupied.push(self.occupied | layout.read);
        for operand in step.defs() {
            let start = self.result.starts[operand.pieces.start].unwrap_or(0);
            for (piece, value) in problem.values_of(operand).filter(|it| !liveness.is_last(it.0)) {
                self.give_birth(value, start + piece - operand.pieces.start, index + 1);
            }
        }
        self.result.used |= layout.written;
        Ok(())
    }

    fn give_birth(&mut self, value: Value, cell: Cell, next_step: usize) {
        debug_assert!(self.task.problem.values[value].origin != Origin::Nowhere);
        self.set(cell, Some(value));
        self.dirty.insert(value);
        self.result.births[value] = Some((next_step, cell));
    }

    /// Finds `value`, which has lost the cell `from` to the step at `index`, another if it has none.
    fn rescue(&mut self, index: usize, value: Value, from: Cell, busy: CellSet) {
        let Task { problem, file, .. } = self.task;
        if self.places[value].is_empty() {
            let safe = file.usable - busy - problem.clobbered(&problem.steps[index], value);
            let is_spare = |&cell: &Cell| {
                self.holders[cell]
                    .is_some_and(|it| self.places[it].len() > 1 && self.planned(it) != Some(cell))
            };
            let is_doubled =
                |&cell: &Cell| self.holders[cell].is_some_and(|it| self.places[it].len() > 1);
            let free =
                (safe - self.occupied) | (safe & self.occupied).iter().filter(is_spare).collect();
            let free = if (free & self.result.cells).is_empty() {
                free | (safe & self.occupied).iter().filter(is_doubled).collect()
            } else {
                free
            };
            let Some(cell) =
                self.choose(value, free & self.result.cells, 2 * index).or(free.first())
            else {
                return self.evict(index, value, from, Cause::Constraints);
            };
            if let Some(other) = self.holders[cell].filter(|_| self.has_notes) {
                let cell = (self.places[other] - CellSet::row(cell, 1)).first();
                self.result.departures.push((index, Spot { value: other, cell }));
            }
            self.grow(cell);
            self.set(cell, Some(value));
            self.result.moves.push((index, Move::of(value, Some(cell), Some(from))));
        }
        let cell = self.best_place(value);
        self.result.departures.extend(self.has_notes.then_some((index, Spot { value, cell })));
    }
}
