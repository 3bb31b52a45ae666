//! The dominator tree.
//!
//! Lengauer and Tarjan's algorithm with path compression ("A fast algorithm for finding dominators
//! in a flowgraph", 1979), which is near-linear on every graph. The iterative algorithms are
//! quadratic on the long chains with one shared exit that error handling produces.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use mirlathe_ir::Block;

use crate::Cfg;

/// Which blocks lie on every path from the entry to which. An unreachable block is in no relation.
#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: SecondaryMap<Block, TreeNode>,
    preorder: Vec<Block>,
}

#[derive(Clone, Copy, Debug, Default)]
struct TreeNode {
    parent: PackedOption<Block>,
    /// The subtree is `preorder[first..first + size]`. The size is 0 for an unreachable block.
    first: u32,
    size: u32,
    depth: u32,
}

impl Dominators {
    /// The tree of `cfg`.
    pub fn new(cfg: &Cfg) -> Dominators {
        let search = Search::new(cfg);
        let parents = search.immediate_dominators(cfg);
        let mut nodes: SecondaryMap<Block, TreeNode> = SecondaryMap::new();
        for (number, &block) in search.blocks.iter().enumerate().rev() {
            nodes[block].size += 1;
            if number > 0 {
                let parent = search.blocks[parents[number]];
                nodes[block].parent = parent.into();
                nodes[parent].size += nodes[block].size;
            }
        }
        let mut preorder = cfg.reverse_postorder().to_vec();
        let mut filled: SecondaryMap<Block, u32> = SecondaryMap::new();
        for &block in cfg.reverse_postorder() {
            if let Some(parent) = nodes[block].parent.expand() {
                nodes[block].first = nodes[parent].first + 1 + filled[parent];
                nodes[block].depth = nodes[parent].depth + 1;
                filled[parent] += nodes[block].size;
            }
            preorder[nodes[block].first as usize] = block;
        }
        Dominators { nodes, preorder }
    }

    /// The immediate dominator of `block`.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block].parent.expand()
    }

    /// Whether every path to `block` goes through `dominator`. A reachable block dominates itself.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let (outer, inner) = (self.nodes[dominator], self.nodes[block]);
        inner.size != 0 && inner.first.wrapping_sub(outer.first) < outer.size
    }

    /// How many blocks strictly dominate `block`.
    pub fn depth(&self, block: Block) -> usize {
        self.nodes[block].depth as usize
    }

    /// The reachable blocks, each directly before those that it dominates. Children come in reverse
    /// postorder, so a block is also behind its predecessors, but for those in a cycle with it.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// `block` and the blocks that it dominates, in preorder.
    pub fn subtree(&self, block: Block) -> &[Block] {
        let TreeNode { first, size, .. } = self.nodes[block];
        &self.preorder[first as usize..(first + size) as usize]
    }

    /// The blocks that `block` immediately dominates.
    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> {
        let mut rest = self.subtree(block).get(1..).unwrap_or_default();
        std::iter::from_fn(move || {
            let child = *rest.first()?;
            rest = &rest[self.nodes[child].size as usize..];
            Some(child)
        })
    }
}

const NONE: usize = usize::MAX;

/// A depth-first search. Blocks are numbered as they are found.
struct Search {
    blocks: Vec<Block>,
    numbers: SecondaryMap<Block, usize>,
    parents: Vec<usize>,
}

impl Search {
    fn new(cfg: &Cfg) -> Search {
        let mut search = Search {
            blocks: Vec::new(),
            numbers: SecondaryMap::with_default(NONE),
            parents: Vec::new(),
        };
        let mut pending: Vec<(Block, usize)> =
            cfg.entry().map(|entry| (entry, 0)).into_iter().collect();
        while let Some((block, parent)) = pending.pop() {
            if search.numbers[block] == NONE {
                let number = search.blocks.len();
                search.numbers[block] = number;
                search.blocks.push(block);
                search.parents.push(parent);
                pending.extend(cfg.successors(block).iter().map(|&next| (next, number)));
            }
        }
        search
    }

    fn immediate_dominators(&self, cfg: &Cfg) -> Vec<usize> {
        let count = self.blocks.len();
        let mut forest = Forest {
            ancestors: vec![NONE; count],
            labels: (0..count).collect(),
            semi: (0..count).collect(),
            path: Vec::new(),
        };
        let mut dominators = vec![0; count];
        // For each block, a linked list of those whose semidominator it is.
        let (mut heads, mut links) = (vec![NONE; count], vec![NONE; count]);
        for node in (1..count).rev() {
            let predecessors = cfg.predecessors(self.blocks[node]).iter().map(|&p| self.numbers[p]);
            for predecessor in predecessors.filter(|&number| number != NONE) {
                let least = forest.evaluate(predecessor);
                forest.semi[node] = forest.semi[node].min(forest.semi[least]);
            }
            links[node] = std::mem::replace(&mut heads[forest.semi[node]], node);
            let parent = self.parents[node];
            forest.ancestors[node] = parent;
            let mut waiting = std::mem::replace(&mut heads[parent], NONE);
            while waiting != NONE {
                let least = forest.evaluate(waiting);
                dominators[waiting] =
                    if forest.semi[least] < forest.semi[waiting] { least } else { parent };
                waiting = links[waiting];
            }
        }
        for node in 1..count {
            if dominators[node] != forest.semi[node] {
                dominators[node] = dominators[dominators[node]];
            }
        }
        dominators
    }
}

struct Forest {
    ancestors: Vec<usize>,
    labels: Vec<usize>,
    semi: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    /// The node with the least semidominator on the way from `node` up to its tree's root.
    fn evaluate(&mut self, node: usize) -> usize {
        let mut top = node;
        while self.ancestors[top] != NONE && self.ancestors[self.ancestors[top]] != NONE {
            self.path.push(top);
            top = self.ancestors[top];
        }
        while let Some(lower) = self.path.pop() {
            let upper = self.ancestors[lower];
            if self.semi[self.labels[upper]] < self.semi[self.labels[lower]] {
                self.labels[lower] = self.labels[upper];
            }
            self.ancestors[lower] = self.ancestors[upper];
        }
        self.labels[node]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_dominates_what_is_unreachable_without_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let count = random.u32(1..14);
            let mut edges: Vec<_> = (0..random.u32(0..3 * count))
                .map(|_| {
                    (Block::from_u32(random.u32(..count)), Block::from_u32(random.u32(..count)))
                })
                .collect();
            edges.sort();
            let entry = Block::from_u32(0);
            let cfg = Cfg::from_edges(Some(entry), edges.clone());
            let tree = Dominators::new(&cfg);
            for a in (0..count).map(Block::from_u32) {
                let rest = edges.iter().copied().filter(|&(_, to)| to != a);
                let without = Cfg::from_edges((a != entry).then_some(entry), rest);
                for b in (0..count).map(Block::from_u32) {
                    let expected = cfg.is_reachable(b) && !without.is_reachable(b);
                    assert_eq!(tree.dominates(a, b), expected, "{a} over {b} in {edges:?}");
                    assert_eq!(tree.children(a).any(|child| child == b), tree.parent(b) == Some(a));
                }
            }
        }
    }
}
