//! The search for a proof.
//!
//! A goal has several *ways*, each a list of other goals. All goals are assumed to hold. One whose
//! current way needs a goal that has failed takes its next way, and fails when it has none left.
//! What is still assumed when nothing is left to do is the greatest fixed point. That is sound
//! because every cycle of goals crosses a join backwards, and so goes back in time.

use std::cell::OnceCell;

use mirlathe_analysis::{Cfg, Dominators};
use mirlathe_ir::Block;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::goal::{Assumption, Care, Goal, Way};
use crate::alias::Aliases;
use crate::guard::Guard;
use crate::product::{Node, Product};
use crate::program::{OpId, Programs};
use crate::run::Trace;
use crate::terms::{AtomId, Value};
use crate::verdict::Doubt;

struct Entry {
    goal: Goal,
    /// The way that is being tried; `None` once all have failed.
    way: Option<u32>,
    /// Whether the goals of that way have been entered.
    is_open: bool,
    /// The goals that need it, each with the way that does.
    needed_by: SmallVec<[(u32, u32); 1]>,
}

/// The goals that have been met.
#[derive(Default)]
struct Table {
    entries: Vec<Entry>,
    index: FxHashMap<Goal, u32>,
}

pub(crate) struct Prover<'a> {
    pub(crate) programs: &'a Programs<'a>,
    pub(crate) product: &'a Product,
    pub(crate) trace: Trace,
    pub(crate) aliases: Aliases<'a>,
    table: Table,
    first_pass_table: Table,
    pub(super) is_first_pass: bool,
    dominators: OnceCell<Dominators>,
    pending: Vec<u32>,
    pub(super) budget: usize,
    /// For each operation of the second side that may trap or loads, those of the first that it was
    /// compared with.
    pub(super) partners: FxHashMap<OpId, FxHashSet<[AtomId; 2]>>,
    pub(super) assumed: Option<Assumption>,
}

fn as_block(node: Node) -> Block {
    Block::from_u32(node.as_u32())
}

impl<'a> Prover<'a> {
    pub(crate) fn new(
        programs: &'a Programs<'a>,
        product: &'a Product,
        trace: Trace,
        budget: usize,
    ) -> Prover<'a> {
        Prover {
            programs,
            product,
            trace,
            aliases: Aliases::default(),
            table: Table::default(),
            first_pass_table: Table::default(),
            is_first_pass: false,
            dominators: OnceCell::new(),
            pending: Vec::new(),
            budget,
            partners: FxHashMap::default(),
            assumed: None,
        }
    }

    /// Runs `work` on the paths that go round no loop. There a fault has not yet spoilt its own
    /// inputs, so it can be told from its consequences. This proves nothing about the function.
    pub(crate) fn on_first_pass<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        std::mem::swap(&mut self.table, &mut self.first_pass_table);
        self.is_first_pass = true;
        let result = work(self);
        self.is_first_pass = false;
        std::mem::swap(&mut self.table, &mut self.first_pass_table);
        result
    }

    /// Runs `work` as if a fault were none, and forgets what that proves.
    pub(crate) fn supposing<T>(
        &mut self,
        assumption: Assumption,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let saved = std::mem::take(&mut self.table);
        self.assumed = Some(assumption);
        let result = work(self);
        (self.table, self.assumed) = (saved, None);
        result
    }

    /// Whether every way to `node` leads through `dominator`.
    pub(super) fn dominates(&self, dominator: Node, node: Node) -> bool {
        self.dominators().dominates(as_block(dominator), as_block(node))
    }

    /// How many nodes dominate `node`.
    pub(super) fn depth(&self, node: Node) -> usize {
        self.dominators().depth(as_block(node))
    }

    fn dominators(&self) -> &Dominators {
        self.dominators.get_or_init(|| {
            let nodes = self.product.nodes.iter();
            let edges = nodes.flat_map(|(from, data)| {
                data.successors.iter().map(move |&to| (as_block(from), as_block(to)))
            });
            Dominators::new(&Cfg::from_edges(Some(as_block(self.product.entry())), edges))
        })
    }

    pub(crate) fn spend(&mut self, steps: usize) -> Result<(), Doubt> {
        let steps = steps + std::mem::take(&mut self.trace.guards.work);
        self.budget = self.budget.saturating_sub(steps);
        if self.budget == 0 || self.trace.guards.exhausted {
            Err(Doubt::over_budget())
        } else {
            Ok(())
        }
    }

    /// The goals that make up two values being the same.
    pub(crate) fn same(&self, [before, after]: [&Value; 2], care: Care) -> SmallVec<[Goal; 2]> {
        let pairs = before
            .zip(after)
            .into_iter()
            .filter(|&pieces| !self.is_obvious(pieces) && care != Care::Lanes(Guard::NEVER));
        pairs.map(|pieces| Goal::Same(pieces, care)).collect()
    }

    pub(crate) fn all_hold(
        &mut self,
        goals: impl IntoIterator<Item = Goal>,
    ) -> Result<bool, Doubt> {
        for goal in goals {
            if !self.holds(goal)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(crate) fn holds(&mut self, goal: Goal) -> Result<bool, Doubt> {
        let root = self.entry(goal);
        self.pending.push(root);
        while let Some(id) = self.pending.pop() {
            let entry = &self.table.entries[id as usize];
            let is_needed = id == root
                || entry
                    .needed_by
                    .iter()
                    .any(|&(by, way)| self.table.entries[by as usize].way == Some(way));
            if is_needed && !entry.is_open && entry.way.is_some() {
                self.open(id)?;
            }
        }
        self.spend(1)?;
        Ok(self.table.entries[root as usize].way.is_some())
    }

    fn entry(&mut self, goal: Goal) -> u32 {
        *self.table.index.entry(goal).or_insert_with(|| {
            self.table.entries.push(Entry {
                goal,
                way: Some(0),
                is_open: false,
                needed_by: SmallVec::new(),
            });
            self.table.entries.len() as u32 - 1
        })
    }

    /// Enters the goals of the first way that is not known to fail.
    fn open(&mut self, id: u32) -> Result<(), Doubt> {
        let Entry { goal, way: Some(first), .. } = self.table.entries[id as usize] else {
            return Ok(());
        };
        let ways = self.ways(goal);
        self.spend(1 + ways.iter().map(|way| way.goals.len()).sum::<usize>())?;
        let has_failed = |goal: &Goal| {
            self.table
                .index
                .get(goal)
                .is_some_and(|&other| self.table.entries[other as usize].way.is_none())
        };
        let is_hopeful = |way: &Way| {
            way.flaw.is_none()
                && !way.goals.iter().any(|(goal, _)| has_failed(goal) || self.is_hopeless(*goal))
        };
        let Some((way, number)) =
            ways.iter().zip(0..).skip(first as usize).find(|(way, _)| is_hopeful(way))
        else {
            self.fail(id);
            return Ok(());
        };
        (self.table.entries[id as usize].way, self.table.entries[id as usize].is_open) =
            (Some(number), true);
        for &(goal, _) in way.goals.iter().rev() {
            let needed = self.entry(goal);
            self.table.entries[needed as usize].needed_by.push((id, number));
            if !self.table.entries[needed as usize].is_open {
                self.pending.push(needed);
            }
        }
        Ok(())
    }

    /// Those that needed the goal go on to their next way.
    fn fail(&mut self, id: u32) {
        self.table.entries[id as usize].way = None;
        for (by, way) in std::mem::take(&mut self.table.entries[id as usize].needed_by) {
            let entry = &mut self.table.entries[by as usize];
            if entry.way == Some(way) {
                (entry.way, entry.is_open) = (Some(way + 1), false);
                self.pending.push(by);
            }
        }
    }
}
