//! Turns a parallel copy into single transfers, without counting on a spare register.
//!
//! A cycle is closed by swaps if the target has them, else through a free cell, else through a slot.
//! A move from memory to memory goes through a free cell, or through one that is saved meanwhile. None
//! of that touches the flags.

use mirlathe_analysis::{CopyStep, sequence_copies};

use super::assign::{Spot, Task};
use super::cells::{Cell, CellSet};
use super::edges::ParallelCopy;
use super::problem::Value;
use super::slots::Slots;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Location {
    Cell(Cell),
    Slot(usize),
    Recipe(Value),
}

/// One instruction. Each has the shape in which it moves, or else that of its slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Transfer {
    Copy {
        to: Cell,
        from: Cell,
        shape: usize,
    },
    /// Of two cells from `to` and `from` on.
    CopyPair {
        to: Cell,
        from: Cell,
    },
    Swap(Cell, Cell),
    Load {
        to: Cell,
        slot: usize,
    },
    Store {
        slot: usize,
        from: Cell,
    },
    Remake {
        to: Cell,
        value: Value,
    },
}

impl Transfer {
    /// The cells that it writes, and those that it reads.
    pub(super) fn cells(self) -> (CellSet, CellSet) {
        let one = |cell| CellSet::row(cell, 1);
        match self {
            Transfer::Copy { to, from, .. } => (one(to), one(from)),
            Transfer::CopyPair { to, from } => (CellSet::row(to, 2), CellSet::row(from, 2)),
            Transfer::Swap(a, b) => (one(a) | one(b), one(a) | one(b)),
            Transfer::Load { to, .. } | Transfer::Remake { to, .. } => (one(to), CellSet::NONE),
            Transfer::Store { from, .. } => (CellSet::NONE, one(from)),
        }
    }
}

pub(super) struct Sequencer<'a, 'g> {
    pub(super) task: Task<'a, 'g>,
    pub(super) slots: &'a mut Slots,
    /// The cells that cost nothing to use for a moment.
    pub(super) spare: CellSet,
    /// Where a pair of cells can begin.
    pub(super) pairs: CellSet,
    pub(super) can_swap: bool,
    /// The widest shape of any value.
    pub(super) widest: usize,
    /// A slot for closing a cycle, and one for a borrowed cell, once they are needed.
    pub(super) scratch: [Option<usize>; 2],
}

/// A move that is yet to be made: its destination, its source, and its shape between cells.
type Pending = (Location, Location, usize);

impl Sequencer<'_, '_> {
    pub(super) fn run(&mut self, copy: &ParallelCopy) -> Vec<Transfer> {
        let locate = |spot: Spot| match (spot.cell, self.slots.of_value[spot.value]) {
            (Some(cell), _) => Location::Cell(cell),
            (None, Some(slot)) => Location::Slot(slot),
            (None, None) => Location::Recipe(spot.value),
        };
        let places: Vec<_> = copy.moves.iter().map(|it| (locate(it.to), locate(it.from))).collect();
        let pending = |nth: usize| {
            (places[nth].0, places[nth].1, self.task.problem.values[copy.moves[nth].to.value].shape)
        };
        let steps: Vec<Vec<Pending>> = sequence_copies(&places)
            .into_iter()
            .map(|step| match step {
                CopyStep::Move(nth) => vec![pending(nth)],
                CopyStep::Cycle(all) => all.into_iter().map(pending).collect(),
            })
            .collect();
        let cell = |location| if let Location::Cell(cell) = location { Some(cell) } else { None };
        let mut out = Vec::new();
        for (nth, step) in steps.iter().enumerate() {
            // What is not yet written holds nothing, unless it is yet to be read.
            let needed = || {
                let later = || steps[nth..].iter().flatten();
                (copy.occupied - later().filter_map(|it| cell(it.0)).collect())
                    | later().filter_map(|it| cell(it.1)).collect()
            };
            match step[..] {
                [only] => self.transfer(only, &needed, &mut out),
                _ => self.cycle(step, needed(), &mut out),
            }
        }
        self.join_pairs(&mut out);
        out
    }

    fn free(&self, needed: CellSet) -> Option<Cell> {
        (self.spare - needed).first().filter(|_| !self.task.switches.borrow)
    }

    fn scratch(&mut self, which: usize) -> usize {
        *self.scratch[which].get_or_insert_with(|| {
            self.slots.shapes.push(self.widest);
            self.slots.shapes.len() - 1
        })
    }

    fn transfer(
        &mut self,
        (to, from, shape): Pending,
        needed: &dyn Fn() -> CellSet,
        out: &mut Vec<Transfer>,
    ) {
        match (to, from) {
            (Location::Cell(to), Location::Cell(from)) => {
                out.push(Transfer::Copy { to, from, shape })
            }
            (Location::Cell(to), Location::Slot(slot)) => out.push(Transfer::Load { to, slot }),
            (Location::Cell(to), Location::Recipe(value)) => {
                out.push(Transfer::Remake { to, value })
            }
            (Location::Slot(slot), Location::Cell(from)) => {
                out.push(Transfer::Store { slot, from })
            }
            (Location::Slot(slot), _) => {
                let (needed, usable) = (needed(), self.task.file.usable);
                let cell =
                    self.free(needed).or((needed & usable).first()).or(usable.first()).unwrap_or(0);
                let saved = needed.contains(cell).then(|| self.scratch(1));
                out.extend(saved.map(|slot| Transfer::Store { slot, from: cell }));
                self.transfer((Location::Cell(cell), from, shape), &|| needed, out);
                out.push(Transfer::Store { slot, from: cell });
                out.extend(saved.map(|slot| Transfer::Load { to: cell, slot }));
            }
            (Location::Recipe(_), _) => unreachable!("whatever is stored has a slot"),
        }
    }

    fn cycle(&mut self, moves: &[Pending], mut needed: CellSet, out: &mut Vec<Transfer>) {
        let Some((&(last, first, shape), others)) = moves.split_last() else { return };
        let swap = |it: &Pending| match *it {
            (Location::Cell(a), Location::Cell(b), _) => Some(Transfer::Swap(a, b)),
            _ => None,
        };
        if self.can_swap && !self.task.switches.borrow && moves.iter().all(|it| swap(it).is_some())
        {
            return out.extend(others.iter().filter_map(swap));
        }
        let aside = self
            .free(needed)
            .inspect(|&cell| needed.insert(cell))
            .map_or_else(|| Location::Slot(self.scratch(0)), Location::Cell);
        for pending in [(aside, first, shape)]
            .into_iter()
            .chain(others.iter().copied())
            .chain([(last, aside, shape)])
        {
            self.transfer(pending, &|| needed, out);
        }
    }

    /// Makes one copy of two that move an aligned pair, where nothing between them is in the way.
    fn join_pairs(&self, out: &mut Vec<Transfer>) {
        let mut nth = 0;
        while !self.pairs.is_empty() && nth < out.len() {
            if let Transfer::Copy { to, from, shape } = out[nth]
                && to % 2 == from % 2
                && self.pairs.contains(to & !1)
                && self.pairs.contains(from & !1)
            {
                let partner = Transfer::Copy { to: to ^ 1, from: from ^ 1, shape };
                let is_apart = |it: &&Transfer| {
                    let (written, read) = it.cells();
                    !(written | read).contains(to ^ 1) && !written.contains(from ^ 1)
                };
                let next = nth + 1 + out[nth + 1..].iter().take_while(is_apart).count();
                if out.get(next) == Some(&partner) {
                    out.remove(next);
                    out[nth] = Transfer::CopyPair { to: to & !1, from: from & !1 };
                }
            }
            nth += 1;
        }
    }
}
