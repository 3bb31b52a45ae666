//! The control-flow graph.

use cranelift_entity::{EntitySet, SecondaryMap};
use mirlathe_ir::{Block, Flow, Function};
use smallvec::SmallVec;

type Neighbours = SecondaryMap<Block, SmallVec<[Block; 2]>>;

/// A function's edges in both directions, and an order of the blocks that the entry reaches.
///
/// It is a snapshot. Each edge is there once, and only between blocks that are in the layout.
#[derive(Clone, Debug)]
pub struct Cfg {
    successors: Neighbours,
    predecessors: Neighbours,
    order: Vec<Block>,
    /// One more than the place in `order`; 0 for a block that is not reached.
    ranks: SecondaryMap<Block, u32>,
}

impl Cfg {
    /// The graph of `function`, in linear time.
    pub fn new(function: &Function, flow: &dyn Flow) -> Cfg {
        let layout = function.layout();
        let edges = layout.blocks().flat_map(|from| {
            let successors = function.successors(from, flow).into_iter();
            successors.filter(|&to| layout.has_block(to)).map(move |to| (from, to))
        });
        Cfg::from_edges(layout.entry(), edges)
    }

    /// The graph of `edges`, in which those out of one block must stand together.
    #[doc(hidden)]
    pub fn from_edges(
        entry: Option<Block>,
        edges: impl IntoIterator<Item = (Block, Block)>,
    ) -> Cfg {
        let (mut successors, mut predecessors) = (Neighbours::new(), Neighbours::new());
        for (from, to) in edges {
            if predecessors[to].last() != Some(&from) {
                predecessors[to].push(from);
                successors[from].push(to);
            }
        }
        let order = reverse_postorder(entry, &successors);
        let mut ranks = SecondaryMap::new();
        for (&block, rank) in order.iter().zip(1..) {
            ranks[block] = rank;
        }
        Cfg { successors, predecessors, order, ranks }
    }

    /// The first block, unless the function has none.
    pub fn entry(&self) -> Option<Block> {
        self.order.first().copied()
    }

    /// The successors of `block`, in the order written.
    pub fn successors(&self, block: Block) -> &[Block] {
        &self.successors[block]
    }

    /// The predecessors of `block` in layout order, unreachable ones included.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
    }

    /// The blocks that the entry reaches, each before its successors but for back edges.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.order
    }

    /// The place of `block` in [`Cfg::reverse_postorder`].
    pub fn rank(&self, block: Block) -> Option<usize> {
        (self.ranks[block] as usize).checked_sub(1)
    }

    /// Whether a path leads from the entry to `block`.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.ranks[block] != 0
    }
}

fn reverse_postorder(entry: Option<Block>, successors: &Neighbours) -> Vec<Block> {
    let mut seen = EntitySet::new();
    seen.extend(entry);
    let mut order = Vec::new();
    // Last successor first, so that the first comes first in the result.
    let mut path: Vec<_> = entry.iter().map(|&block| (block, successors[block].iter())).collect();
    while let Some((block, rest)) = path.last_mut() {
        match rest.next_back() {
            Some(&next) if seen.insert(next) => path.push((next, successors[next].iter())),
            Some(_) => {}
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
