//! The control-flow graph, with what the allocator must know of its edges.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use mirlathe_analysis::registers::has_funclets;
use mirlathe_analysis::{Cfg, Dominators, Frequencies, Loops};
use mirlathe_ir::{Block, Function, Place};
use mirlathe_semantics::Machine;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::failure::{Result, unsupported};

pub(super) struct Edge {
    pub(super) from: Block,
    pub(super) to: Block,
    /// Its place among the edges into `to`.
    pub(super) nth: usize,
    pub(super) frequency: f32,
    /// Whether it leads to a block that is no later in the order.
    pub(super) is_retreating: bool,
    /// Whether it leads from a call to a landing pad.
    pub(super) is_unwinding: bool,
    /// Whether no block can be put on it.
    is_fixed: bool,
    /// Whether the lanes that take it are switched off on it.
    is_idle: bool,
}

impl Edge {
    /// Whether no code can run on it for the values of a bank.
    pub(super) fn is_closed(&self, is_per_lane: bool) -> bool {
        self.is_fixed || self.is_idle && is_per_lane
    }
}

pub(super) struct Graph {
    pub(super) cfg: Cfg,
    pub(super) loops: Loops,
    pub(super) frequencies: Frequencies,
    pub(super) edges: Vec<Edge>,
    incoming: SecondaryMap<Block, SmallVec<[usize; 2]>>,
    outgoing: SecondaryMap<Block, Range<usize>>,
    /// The last place for code in each block, and the last for code that works on lanes.
    exits: SecondaryMap<Block, Option<[Place; 2]>>,
}

impl Graph {
    pub(super) fn new(
        function: &Function,
        machine: &Machine,
        idle: &FxHashSet<(Block, Block)>,
    ) -> Result<Graph> {
        let flow = machine.subtarget;
        let cfg = Cfg::new(function, flow);
        if has_funclets(function) {
            return unsupported(None, "it has exception funclets");
        } else if let Some(lost) = function.layout().blocks().find(|&it| !cfg.is_reachable(it)) {
            return unsupported(function.layout().first_inst(lost), "a block cannot be reached");
        } else if cfg.entry().is_none_or(|entry| !cfg.predecessors(entry).is_empty()) {
            return unsupported(None, "it has no entry block without predecessors");
        }
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let frequencies = Frequencies::new(function, &cfg, &loops);
        let (mut edges, mut incoming, mut outgoing, mut exits) = (
            Vec::new(),
            SecondaryMap::<_, SmallVec<_>>::new(),
            SecondaryMap::new(),
            SecondaryMap::new(),
        );
        for &from in cfg.reverse_postorder() {
            let terminator = function.first_terminator(from, flow);
            let for_lanes = terminator
                .map(|it| machine.waves().map_or(it, |waves| waves.end_of_lane_code(function, it)));
            exits[from] =
                Some([terminator, for_lanes].map(|it| it.map_or(Place::End(from), Place::Before)));
            let first = edges.len();
            // The edges of a jump table can all be split, or none.
            let mut by_table = None;
            for (to, chance) in frequencies.edges(&cfg, from) {
                let can_split = || function.can_split_edge(from, to, flow);
                let is_unwinding = function[to].is_landing_pad();
                let is_fixed = match cfg.predecessors(to).len() {
                    _ if is_unwinding => true,
                    1 => false,
                    _ if terminator.is_none() => false,
                    _ if cfg.successors(from).len() > 3 && !function[to].has_hidden_entry() => {
                        !*by_table.get_or_insert_with(can_split)
                    }
                    _ => function[to].has_hidden_entry() && !can_split(),
                };
                let (frequency, nth) =
                    ((chance * frequencies.block(from)) as f32, incoming[to].len());
                let (is_retreating, is_idle) =
                    (cfg.rank(to) <= cfg.rank(from), idle.contains(&(from, to)));
                incoming[to].push(edges.len());
                edges.push(Edge {
                    from,
                    to,
                    nth,
                    frequency,
                    is_retreating,
                    is_unwinding,
                    is_fixed,
                    is_idle,
                });
            }
            outgoing[from] = first..edges.len();
        }
        Ok(Graph { cfg, loops, frequencies, edges, incoming, outgoing, exits })
    }

    /// Each block behind those that dominate it.
    pub(super) fn order(&self) -> impl DoubleEndedIterator<Item = Block> {
        self.cfg.reverse_postorder().iter().copied()
    }

    pub(super) fn incoming(&self, block: Block) -> impl ExactSizeIterator<Item = &Edge> + Clone {
        self.incoming[block].iter().map(|&index| &self.edges[index])
    }

    /// The edges into `block` from those before it in the order.
    pub(super) fn advancing(&self, block: Block) -> impl Iterator<Item = &Edge> + Clone {
        self.incoming(block).filter(|edge| !edge.is_retreating)
    }

    pub(super) fn outgoing(&self, block: Block) -> &[Edge] {
        &self.edges[self.outgoing[block].clone()]
    }

    pub(super) fn frequency(&self, block: Block) -> f32 {
        self.frequencies.block(block) as f32
    }

    /// The last place in `block` for code on the values of a bank.
    pub(super) fn exit(&self, block: Block, is_per_lane: bool) -> Place {
        self.exits[block].map_or(Place::End(block), |both| both[usize::from(is_per_lane)])
    }
}
