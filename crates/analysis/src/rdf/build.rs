//! Places the phis and links uses to definitions.

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
use fixedbitset::FixedBitSet;
use mirlathe_ir::{Block, Function, Inst};
use mirlathe_targets::Subtarget;

use super::{
    DataFlowGraph, Def, DefSite, GraphOptions, Point, Reaching, Statement, Step, Use, UseLists,
    UseSite,
};
use crate::registers::{
    Access, Effects, Lane, Reader, ReservedLanes, WriteKind, is_entered_midway, statements,
};
use crate::{Cfg, Dominators, iterated_frontier};

impl DataFlowGraph {
    /// The graph of `function`.
    pub fn new(function: &Function, subtarget: &Subtarget, options: GraphOptions) -> DataFlowGraph {
        let reserved =
            if options.track_reserved { ReservedLanes::Tracked } else { ReservedLanes::LeftOut };
        let effects = Effects::new(function, subtarget, reserved, &[]);
        let cfg = rooted(function, &Cfg::new(function, subtarget));
        let tree = Dominators::new(&cfg);
        let lanes = effects.lanes().clone();
        let graph = DataFlowGraph {
            defs: lanes.all().map(|lane| (lane, DefSite::Entry)).collect(),
            lanes,
            uses: PrimaryMap::new(),
            tops: SecondaryMap::new(),
            statements: SecondaryMap::new(),
            inputs: UseLists::default(),
            reached: UseLists::default(),
            dead_phis: FixedBitSet::new(),
            walk: Vec::new(),
            instructions: Default::default(),
        };
        let reaching = Reaching::at_entry(graph.lanes.len());
        let mut builder = Builder { function, effects: &effects, cfg: &cfg, reaching, graph };
        builder.place_phis(&tree);
        builder.link(&tree);
        builder.graph.index(options.keep_dead_phis);
        let graph = builder.graph;
        DataFlowGraph { instructions: effects.into_instructions(), ..graph }
    }

    /// Turns the links from uses into lists for each definition.
    fn index(&mut self, keep_dead_phis: bool) {
        let input_of = |used: Use| match self.uses[used].1 {
            UseSite::Input(def) => Some(def),
            _ => None,
        };
        let all = (0..self.uses.len()).map(Use::new);
        let inputs = all.clone().filter_map(|used| Some((input_of(used)?, used)));
        self.inputs = UseLists::new(self.defs.len(), inputs);
        if !keep_dead_phis {
            self.dead_phis = self.find_dead_phis();
        }
        let is_dead = |def: Def| self.dead_phis.contains(def.index());
        let kept = all.filter(|&used| !input_of(used).is_some_and(is_dead));
        self.reached = UseLists::new(self.defs.len(), kept.map(|used| (self.uses[used].0, used)));
    }

    fn find_dead_phis(&self) -> FixedBitSet {
        let is_phi = |def: Def| matches!(self.def_site(def), DefSite::Phi(_));
        let mut dead: FixedBitSet =
            self.defs.keys().filter(|&d| is_phi(d)).map(Def::index).collect();
        let real =
            self.uses.values().filter(|(_, by)| !matches!(by, &UseSite::Input(d) if is_phi(d)));
        let mut pending: Vec<Def> = real.map(|&(def, _)| def).collect();
        while let Some(def) = pending.pop() {
            if dead.contains(def.index()) {
                dead.remove(def.index());
                pending.extend(self.inputs(def).iter().map(|&input| self.reaching_def(input)));
            }
        }
        dead
    }
}

/// `cfg` under a new entry, which leads to the old one and into each piece of unreachable code.
fn rooted(function: &Function, cfg: &Cfg) -> Cfg {
    let (root, layout) = (Block::new(function.block_capacity()), function.layout());
    let sources = layout.blocks().filter(|&block| cfg.predecessors(block).is_empty());
    let (mut edges, mut seen) = (Vec::new(), EntitySet::new());
    for start in layout.entry().into_iter().chain(sources).chain(layout.blocks()) {
        if seen.insert(start) {
            edges.push((root, start));
            let mut pending = vec![start];
            while let Some(block) = pending.pop() {
                pending.extend(cfg.successors(block).iter().filter(|&&next| seen.insert(next)));
            }
        }
    }
    let own =
        layout.blocks().flat_map(|from| cfg.successors(from).iter().map(move |&to| (from, to)));
    Cfg::from_edges(Some(root), edges.into_iter().chain(own))
}

struct Builder<'a> {
    function: &'a Function,
    effects: &'a Effects,
    cfg: &'a Cfg,
    reaching: Reaching,
    graph: DataFlowGraph,
}

impl Builder<'_> {
    fn place_phis(&mut self, tree: &Dominators) {
        let (function, lanes) = (self.function, self.effects.lanes());
        let side_entries = function.layout().blocks().filter(|&b| is_entered_midway(&function[b]));
        let side_entries: Vec<Block> = side_entries.collect();
        let mut phis = SecondaryMap::<Block, Vec<Lane>>::new();
        for (lane, mut writers) in lanes.all().zip(self.writers()) {
            writers.extend(&side_entries);
            let frontier = iterated_frontier(self.cfg, tree, &writers);
            for &block in frontier.iter().chain(&side_entries) {
                if phis[block].last() != Some(&lane) {
                    phis[block].push(lane);
                }
            }
        }
        let defs = &mut self.graph.defs;
        for block in function.layout().blocks() {
            let first = defs.len() as u32;
            for &lane in &phis[block] {
                defs.push((lane, DefSite::Phi(block)));
            }
            if function[block].is_landing_pad() {
                for lane in self.effects.set_by_unwinder().ones() {
                    defs.push((Lane::new(lane), DefSite::Unwinder(block)));
                }
            }
            self.graph.tops[block] = first..defs.len() as u32;
        }
    }

    /// For each lane, the blocks that write it.
    fn writers(&self) -> Vec<Vec<Block>> {
        let mut writers = vec![Vec::new(); self.effects.lanes().len()];
        let mut access = Access::default();
        for block in self.function.layout().blocks() {
            for head in statements(self.function, block) {
                self.effects.of(self.function, head, &mut access);
                for (lane, _) in &access.writes {
                    if writers[lane.index()].last() != Some(&block) {
                        writers[lane.index()].push(block);
                    }
                }
            }
        }
        writers
    }

    fn link(&mut self, tree: &Dominators) {
        let Some((&root, blocks)) = tree.preorder().split_first() else { return };
        self.cfg.successors(root).iter().for_each(|&start| self.feed_phis(start));
        let (mut open, mut access) = (0, Access::default());
        for &block in blocks {
            for _ in tree.depth(block)..=open {
                self.reaching.leave();
                self.graph.walk.push(Step::Leave);
            }
            open = tree.depth(block);
            self.reaching.enter();
            self.graph.walk.push(Step::At(Point::Top(block)));
            for def in self.graph.top_defs(block) {
                self.reaching.define(self.graph.lane(def), def);
            }
            let successors = self.cfg.successors(block);
            let midway = successors.iter().filter(|&&next| is_entered_midway(&self.function[next]));
            let midway: Vec<Block> = midway.copied().collect();
            for head in statements(self.function, block) {
                self.effects.of(self.function, head, &mut access);
                self.add_statement(head, &access);
                if access.may_leave {
                    midway.iter().for_each(|&next| self.feed_phis(next));
                }
            }
            successors.iter().for_each(|&next| self.feed_phis(next));
            self.graph.walk.push(Step::At(Point::End(block)));
        }
    }

    fn add_statement(&mut self, head: Inst, access: &Access) {
        let DataFlowGraph { defs, uses, .. } = &mut self.graph;
        let (first_def, first_use) = (defs.len() as u32, uses.len() as u32);
        for &(lane, reader) in &access.reads {
            let site = match reader {
                Reader::Operand(operand) => UseSite::Operand(operand),
                Reader::Debug(operand) => UseSite::Debug(operand),
                Reader::Implied => UseSite::Implied(head),
            };
            uses.push((self.reaching.def(lane), site));
        }
        for &(lane, kind) in &access.writes {
            let def = defs.push((lane, DefSite::Statement(head, kind)));
            if kind == WriteKind::Keeping {
                uses.push((self.reaching.def(lane), UseSite::Input(def)));
            }
            self.reaching.define(lane, def);
        }
        let (defs, uses) = (first_def..defs.len() as u32, first_use..uses.len() as u32);
        self.graph.statements[head] = Statement { defs, uses };
        self.graph.walk.push(Step::At(Point::Before(head)));
    }

    /// Gives each phi of `block` the value that its lane now holds.
    fn feed_phis(&mut self, block: Block) {
        for def in self.graph.tops[block].clone().map(Def) {
            if let (lane, DefSite::Phi(_)) = self.graph.defs[def] {
                self.graph.uses.push((self.reaching.def(lane), UseSite::Input(def)));
            }
        }
    }
}
