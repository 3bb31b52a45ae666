//! Iterated dominance frontiers, in linear time for each set of blocks.
//!
//! After Sreedhar and Gao ("A linear time algorithm for placing φ-nodes", 1995): the subtrees of
//! the blocks are searched, deepest first, for edges that lead out of them. The frontiers of single
//! blocks, which can be quadratic in size, are never built.

use std::collections::BinaryHeap;

use cranelift_entity::EntitySet;
use mirlathe_ir::Block;

use crate::{Cfg, Dominators};

/// The blocks where a value that is defined in `blocks` and at the entry needs a phi.
pub fn iterated_frontier(cfg: &Cfg, tree: &Dominators, blocks: &[Block]) -> Vec<Block> {
    let mut roots: BinaryHeap<_> = blocks.iter().map(|&block| (tree.depth(block), block)).collect();
    let (mut searched, mut found, mut frontier) = (EntitySet::new(), EntitySet::new(), Vec::new());
    while let Some((depth, root)) = roots.pop() {
        let mut rest = tree.subtree(root);
        while let Some(&block) = rest.first() {
            if !searched.insert(block) {
                rest = &rest[tree.subtree(block).len()..];
                continue;
            }
            rest = &rest[1..];
            for &next in cfg.successors(block) {
                if tree.depth(next) <= depth && found.insert(next) {
                    frontier.push(next);
                    roots.push((tree.depth(next), next));
                }
            }
        }
    }
    frontier
}
