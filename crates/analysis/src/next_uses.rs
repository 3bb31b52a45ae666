//! Which values of SSA form are live at the ends of each block, and how near their next uses are.
//!
//! Liveness is found backwards from each use to the definition. Braun and Hack ("Register spilling
//! and live-range splitting for SSA-form programs", 2009) then take the shortest way to a use,
//! however unlikely it is. Here all ways count, by their probabilities: a value's *nearness* is the
//! expectation of `exp(-distance / HORIZON)`, which is 1 at a use and 0 if none follows. So a use
//! behind a loop's exit or on an error path is far, with no rule for either. A PHI is no use: its
//! input is as near as its result. Cycles are followed only a few times round, which leaves the
//! nearness in them a little low.

use cranelift_entity::{EntityRef, SecondaryMap};
use mirlathe_ir::Block;

use crate::{Cfg, Frequencies};

/// The distance over which nearness falls to `1 / e`.
const HORIZON: f64 = 50.0;
const SWEEPS: usize = 4;

/// What one block does with values.
#[derive(Clone, Debug)]
pub struct BlockUses<V> {
    /// The distance from its top to its end.
    pub length: f64,
    /// Its PHIs' results.
    pub phis: Vec<V>,
    /// The other values that it defines.
    pub defs: Vec<V>,
    /// What it reads, each with its distance from the top, in order.
    pub uses: Vec<(V, f64)>,
    /// What it hands to PHIs: the place of their block among its successors, in ascending order; the
    /// input, unless no value is read; and the result.
    pub inputs: Vec<(usize, Option<V>, V)>,
}

impl<V> Default for BlockUses<V> {
    fn default() -> Self {
        BlockUses {
            length: 0.0,
            phis: Vec::new(),
            defs: Vec::new(),
            uses: Vec::new(),
            inputs: Vec::new(),
        }
    }
}

/// The live values with their nearness, in the order of their indices.
#[derive(Clone, Debug)]
pub struct NextUses<V: Clone> {
    tops: SecondaryMap<Block, Vec<(V, f64)>>,
    ends: SecondaryMap<Block, Vec<(V, f64)>>,
}

/// The distance of a use that is sure to come and has this `nearness`. It is finite.
pub fn distance_of(nearness: f64) -> f64 {
    -HORIZON * nearness.max(f64::MIN_POSITIVE).ln()
}

fn nearness_of(distance: f64) -> f64 {
    (-distance / HORIZON).exp()
}

impl<V: EntityRef> NextUses<V> {
    /// Those of the `blocks` of `cfg`, all of which must be reachable. Their values have indices
    /// below `count`, and the result of each PHI must be read.
    pub fn new(
        cfg: &Cfg,
        frequencies: &Frequencies,
        blocks: &SecondaryMap<Block, BlockUses<V>>,
        count: usize,
    ) -> NextUses<V> {
        let mut live = NextUses::liveness(cfg, blocks, count);
        let order = cfg.reverse_postorder();
        let has_cycle = order
            .iter()
            .any(|&it| cfg.successors(it).iter().any(|&to| cfg.rank(to) <= cfg.rank(it)));
        let mut scratch = vec![0.0; count];
        for _ in 0..if has_cycle { SWEEPS } else { 1 } {
            for &block in order.iter().rev() {
                live.measure(block, &blocks[block], frequencies.edges(cfg, block), &mut scratch);
            }
        }
        live
    }

    fn liveness(
        cfg: &Cfg,
        blocks: &SecondaryMap<Block, BlockUses<V>>,
        count: usize,
    ) -> NextUses<V> {
        let mut live = NextUses { tops: SecondaryMap::new(), ends: SecondaryMap::new() };
        // Each definition's block, and whether it is a PHI.
        let mut defs = vec![None; count];
        // A value, a block, and whether the value is needed at the block's end or else at its top.
        let mut needs = Vec::new();
        for &block in cfg.reverse_postorder() {
            let own = &blocks[block];
            own.phis.iter().for_each(|it| defs[it.index()] = Some((block, true)));
            own.defs.iter().for_each(|it| defs[it.index()] = Some((block, false)));
            let outer = own.uses.iter().filter(|it| defs[it.0.index()] != Some((block, false)));
            needs.extend(outer.map(|it| (it.0, block, false)));
            needs.extend(own.inputs.iter().filter_map(|it| Some((it.1?, block, true))));
        }
        needs.sort_unstable_by_key(|need| need.0.index());
        let mut pending = Vec::new();
        for (value, block, at_end) in needs {
            pending.push((block, at_end));
            while let Some((block, at_end)) = pending.pop() {
                let list = if at_end { &mut live.ends[block] } else { &mut live.tops[block] };
                if list.last().is_some_and(|last: &(V, f64)| last.0 == value) {
                    continue;
                }
                list.push((value, 0.0));
                match (at_end, defs[value.index()].filter(|def| def.0 == block)) {
                    (true, Some((_, false))) | (false, Some(_)) => {}
                    (true, _) => pending.push((block, false)),
                    (false, None) => {
                        pending.extend(cfg.predecessors(block).iter().map(|&it| (it, true)))
                    }
                }
            }
        }
        live
    }

    /// Brings `block` up to date with its successors.
    fn measure(
        &mut self,
        block: Block,
        own: &BlockUses<V>,
        edges: impl Iterator<Item = (Block, f64)>,
        scratch: &mut [f64],
    ) {
        self.ends[block].iter().for_each(|it| scratch[it.0.index()] = 0.0);
        for (nth, (next, chance)) in edges.enumerate() {
            let top = &self.tops[next];
            let find = |value: V| {
                top.binary_search_by_key(&value.index(), |it| it.0.index())
                    .map_or(0.0, |at| top[at].1)
            };
            let inputs = &own.inputs[own.inputs.partition_point(|it| it.0 < nth)..];
            top.iter().for_each(|&(value, nearness)| scratch[value.index()] += chance * nearness);
            for &(_, input, result) in inputs.iter().take_while(|it| it.0 == nth) {
                // The result there is another value than one of that name which is live here.
                let share = chance * find(result);
                scratch[result.index()] -= share;
                input.into_iter().for_each(|input| scratch[input.index()] += share);
            }
        }
        let through = nearness_of(own.length);
        for (value, nearness) in &mut self.ends[block] {
            *nearness = scratch[value.index()].clamp(0.0, 1.0);
            scratch[value.index()] = *nearness * through;
        }
        own.uses
            .iter()
            .rev()
            .for_each(|&(value, distance)| scratch[value.index()] = nearness_of(distance));
        self.tops[block]
            .iter_mut()
            .for_each(|(value, nearness)| *nearness = scratch[value.index()]);
    }

    /// What is live behind the PHIs of `block`.
    pub fn at_top(&self, block: Block) -> &[(V, f64)] {
        &self.tops[block]
    }

    /// What is live at the end of `block`, the inputs of its successors' PHIs included.
    pub fn at_end(&self, block: Block) -> &[(V, f64)] {
        &self.ends[block]
    }

    /// Whether `value` is among those [at the top](Self::at_top) of `block`.
    pub fn is_live_at_top(&self, block: Block, value: V) -> bool {
        self.tops[block].binary_search_by_key(&value.index(), |it| it.0.index()).is_ok()
    }
}
