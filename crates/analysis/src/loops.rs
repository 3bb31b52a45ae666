//! Natural loops and their nesting.
//!
//! A loop is a header with the blocks that reach one of its back edges without passing it. Headers
//! are taken innermost first, and a finished loop counts as its header, so time is near-linear. A
//! cycle with two entries has no header that dominates it, and is no loop.

use cranelift_entity::SecondaryMap;
use mirlathe_ir::Block;

use crate::{Cfg, Dominators};

/// The loops of a function, each named by its header.
#[derive(Clone, Debug, Default)]
pub struct Loops {
    innermost: SecondaryMap<Block, Option<Block>>,
    parents: SecondaryMap<Block, Option<Block>>,
    depths: SecondaryMap<Block, u32>,
}

impl Loops {
    /// The loops of `cfg`.
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Loops {
        let (mut loops, mut merged) = (Loops::default(), SecondaryMap::new());
        let before = |block| cfg.predecessors(block).iter().filter(|&&it| cfg.is_reachable(it));
        for &header in dominators.preorder().iter().rev() {
            let latches = before(header).filter(|&&latch| dominators.dominates(header, latch));
            let mut pending: Vec<Block> = latches.copied().collect();
            loops.innermost[header] = (!pending.is_empty()).then_some(header);
            while let Some(block) = pending.pop() {
                let block = outermost(&mut merged, block);
                if block == header {
                    continue;
                }
                merged[block] = Some(header);
                match loops.innermost[block] {
                    Some(_) => loops.parents[block] = Some(header),
                    None => loops.innermost[block] = Some(header),
                }
                pending.extend(before(block));
            }
        }
        for &block in dominators.preorder() {
            loops.depths[block] = match loops.innermost[block] {
                Some(header) if header != block => loops.depths[header],
                Some(_) => 1 + loops.parents[block].map_or(0, |outer| loops.depths[outer]),
                None => 0,
            };
        }
        loops
    }

    /// The header of the innermost loop that holds `block`.
    pub fn header(&self, block: Block) -> Option<Block> {
        self.innermost[block]
    }

    /// The header of the loop around that of `header`.
    pub fn parent(&self, header: Block) -> Option<Block> {
        self.parents[header]
    }

    /// How many loops hold `block`.
    pub fn depth(&self, block: Block) -> u32 {
        self.depths[block]
    }
}

/// The header of the largest finished loop that holds `block`, or else `block`.
fn outermost(merged: &mut SecondaryMap<Block, Option<Block>>, mut block: Block) -> Block {
    while let Some(next) = merged[block] {
        merged[block] = merged[next].or(Some(next));
        block = next;
    }
    block
}
