//! How often each block runs for one run of the function, as the branch weights tell.
//!
//! After Wu and Larus ("Static branch frequency and program profile analysis", 1994). Loops are
//! taken innermost first. One pass over a loop gives the share of its header's runs that come back,
//! and so its trips; seen from outside it is then a node with weighted exits. What goes back round a
//! cycle that is no natural loop is lost.

use cranelift_entity::SecondaryMap;
use mirlathe_ir::{Block, Function, Successors};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Cfg, Loops};

/// A loop that is never left counts as making so many trips.
const MOST_TRIPS: f64 = 4096.0;
/// Deep nests stay within the range of single precision.
const HIGHEST: f64 = 1e30;

/// The expected runs of each block and edge. The function is entered once.
#[derive(Clone, Debug, Default)]
pub struct Frequencies {
    blocks: SecondaryMap<Block, f64>,
    /// In the order of [`Cfg::successors`].
    probabilities: SecondaryMap<Block, SmallVec<[f64; 2]>>,
}

impl Frequencies {
    /// Those of `function`. Successors without weights are equally likely.
    pub fn new(function: &Function, cfg: &Cfg, loops: &Loops) -> Frequencies {
        let mut written = FxHashMap::default();
        for &from in cfg.reverse_postorder() {
            let Successors::Written(list) = &function[from].successors else { continue };
            for edge in list {
                *written.entry((from, edge.block)).or_default() +=
                    edge.probability.map_or(0.0, f64::from);
            }
        }
        Frequencies::with_weights(cfg, loops, |from, to| {
            written.get(&(from, to)).map_or(1.0, |it: &f64| it.max(1.0))
        })
    }

    /// Those of a graph whose edges have positive weights.
    pub fn with_weights(
        cfg: &Cfg,
        loops: &Loops,
        weight: impl Fn(Block, Block) -> f64,
    ) -> Frequencies {
        let mut found = Frequencies::default();
        let order = cfg.reverse_postorder();
        // The blocks of each loop, and of the function, with an inner loop as its header.
        let mut regions = FxHashMap::<Option<Block>, Vec<Block>>::default();
        for &block in order {
            let weights = || cfg.successors(block).iter().map(|&to| weight(block, to));
            let total: f64 = weights().sum();
            found.probabilities[block] = weights().map(|it| it / total).collect();
            regions.entry(loops.header(block)).or_default().push(block);
            if loops.header(block) == Some(block) {
                regions.entry(loops.parent(block)).or_default().push(block);
            }
        }
        // For one entry into its region: what arrives at a block, and a loop's trips and exits.
        let mut arrivals = SecondaryMap::<Block, f64>::new();
        let mut trips = SecondaryMap::with_default(1.0);
        let mut exits = SecondaryMap::<Block, Vec<(Block, f64)>>::new();
        let headers = order.iter().rev().filter(|&&it| loops.header(it) == Some(it));
        for region in headers.copied().map(Some).chain([None]) {
            let mut flows = FxHashMap::<Block, f64>::default();
            let members = regions.get(&region).map_or(&[][..], |it| it);
            flows.extend(members.first().map(|&first| (first, 1.0)));
            for &block in members {
                let flow = flows.remove(&block).unwrap_or(0.0);
                let mut send =
                    |(to, share): (Block, f64)| *flows.entry(to).or_default() += flow * share;
                if loops.header(block) == region {
                    found.edges(cfg, block).for_each(&mut send);
                } else {
                    std::mem::take(&mut exits[block]).into_iter().for_each(&mut send);
                }
                arrivals[block] = flow;
            }
            let Some(header) = region else { break };
            let back = flows.remove(&header).unwrap_or(0.0);
            trips[header] = 1.0 / (1.0 - back).max(1.0 / MOST_TRIPS);
            members.iter().for_each(|block| _ = flows.remove(block));
            exits[header] =
                flows.into_iter().map(|(to, flow)| (to, flow * trips[header])).collect();
            exits[header].sort_by_key(|exit| exit.0);
        }
        for &block in order {
            let is_header = loops.header(block) == Some(block);
            let region = if is_header { loops.parent(block) } else { loops.header(block) };
            let outer = region.map_or(1.0, |header| found.blocks[header]);
            found.blocks[block] = (outer * arrivals[block] * trips[block]).min(HIGHEST);
        }
        found
    }

    /// How often `block` runs.
    pub fn block(&self, block: Block) -> f64 {
        self.blocks[block]
    }

    /// The successors of `block`, each with the chance that it is taken.
    pub fn edges(&self, cfg: &Cfg, block: Block) -> impl Iterator<Item = (Block, f64)> {
        cfg.successors(block).iter().copied().zip(self.probabilities[block].iter().copied())
    }
}
