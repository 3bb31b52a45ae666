//! The definition that each lane holds, along a walk of the dominator tree.

use cranelift_entity::EntityRef;
use mirlathe_ir::{Block, Inst};

use super::{DataFlowGraph, Def, Step};
use crate::registers::Lane;

/// A place in a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    /// Behind the phis of a block.
    Top(Block),
    /// In front of a statement.
    Before(Inst),
    /// Behind the last statement of a block.
    End(Block),
}

/// The definitions that reach one point of the function.
#[derive(Clone, Debug)]
pub struct Reaching {
    current: Vec<Def>,
    replaced: Vec<(Lane, Def)>,
    /// How long `replaced` was when each open block was entered.
    marks: Vec<usize>,
}

impl Reaching {
    /// The entry definitions come first in the graph, in the order of their lanes.
    pub(super) fn at_entry(lanes: usize) -> Reaching {
        let current = (0..lanes).map(Def::new).collect();
        Reaching { current, replaced: Vec::new(), marks: Vec::new() }
    }

    /// The definition that `lane` holds.
    pub fn def(&self, lane: Lane) -> Def {
        self.current[lane.index()]
    }

    pub(super) fn define(&mut self, lane: Lane, def: Def) {
        self.replaced.push((lane, std::mem::replace(&mut self.current[lane.index()], def)));
    }

    pub(super) fn enter(&mut self) {
        self.marks.push(self.replaced.len());
    }

    pub(super) fn leave(&mut self) {
        let mark = self.marks.pop().unwrap_or(0);
        for (lane, def) in self.replaced.drain(mark..).rev() {
            self.current[lane.index()] = def;
        }
    }
}

impl DataFlowGraph {
    /// Visits each point with the definitions that reach it. A block comes after its predecessors,
    /// but for those in a cycle with it. Where `visit` returns false before a statement, that is
    /// taken to be gone, and its definitions reach nothing.
    ///
    /// Only with [`keep_dead_phis`](super::GraphOptions::keep_dead_phis) do equal definitions at
    /// two points mean an equal value in a lane that is not live.
    #[doc(hidden)]
    pub fn walk(&self, mut visit: impl FnMut(Point, &Reaching) -> bool) {
        let mut reaching = Reaching::at_entry(self.lanes.len());
        for &step in &self.walk {
            let Step::At(point) = step else {
                reaching.leave();
                continue;
            };
            if let Point::Top(block) = point {
                reaching.enter();
                self.top_defs(block).for_each(|def| reaching.define(self.lane(def), def));
            }
            if let (true, Point::Before(inst)) = (visit(point, &reaching), point) {
                self.defs(inst).for_each(|def| reaching.define(self.lane(def), def));
            }
        }
    }
}
