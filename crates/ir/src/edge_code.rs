//! Code on an edge of the control-flow graph.
//!
//! It runs after the inputs of the successor's PHIs are read, and before their results are written.
//! In MIR it is an *edge block*: one predecessor, one successor, and nothing but terminators that
//! go on to the next, one of which bears the target's [mark](Flow::marks_edge_code). The PHIs name
//! the edge block, but the block in front of it is their real predecessor.

use rustc_hash::FxHashMap;

use crate::{Block, Branch, Flow, Function, Inst};

/// The first lines of a file whose PHIs stand behind edge code.
pub(crate) const NOTICE: &str = "\
# This file has code on edges. It must go through mirlathe's `phi-elim`: llc's
# own PHI elimination would put vector copies where no lane is active.
";

/// The two ends of an edge that carries code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edge {
    /// The real predecessor.
    pub from: Block,
    /// The successor.
    pub to: Block,
}

/// The edge blocks of a function. It is a snapshot.
#[derive(Clone, Debug, Default)]
pub struct EdgeCode {
    edges: FxHashMap<Block, Edge>,
    misplaced: Vec<Inst>,
}

impl EdgeCode {
    /// Finds the edge blocks of `function`, in linear time.
    pub fn new(function: &Function, flow: &dyn Flow) -> EdgeCode {
        let layout = function.layout();
        let marks = layout.all_insts().filter(|&inst| flow.marks_edge_code(&function[inst]));
        let marks: Vec<_> = marks.filter_map(|inst| Some((layout.block_of(inst)?, inst))).collect();
        let mut found = EdgeCode::default();
        if marks.is_empty() {
            return found;
        }
        let mut entries: FxHashMap<Block, Vec<Block>> =
            marks.iter().map(|&(block, _)| (block, Vec::new())).collect();
        for from in layout.blocks() {
            for to in function.successors(from, flow) {
                entries.entry(to).and_modify(|list| list.push(from));
            }
        }
        for (block, mark) in marks {
            match (&entries[&block][..], &function.successors(block, flow)[..]) {
                (&[from], &[to]) if !entries.contains_key(&to) && fits(function, block, flow) => {
                    found.edges.insert(block, Edge { from, to });
                }
                _ => found.misplaced.push(mark),
            }
        }
        found
    }

    /// The edge whose code `block` holds, if it is an edge block.
    pub fn edge(&self, block: Block) -> Option<Edge> {
        self.edges.get(&block).copied()
    }

    /// Whether the function has no edge block.
    pub fn is_empty(&self) -> bool {
        self.edges.is_empty()
    }

    /// The block in which a PHI's input from `block` is read.
    pub fn real_predecessor(&self, block: Block) -> Block {
        self.edge(block).map_or(block, |edge| edge.from)
    }

    /// The instructions that are marked as edge code and are in no edge block.
    pub fn misplaced(&self) -> &[Inst] {
        &self.misplaced
    }
}

fn fits(function: &Function, block: Block, flow: &dyn Flow) -> bool {
    let is_plain = |inst: Inst| {
        let data = &function[inst];
        let goes_on = flow.is_terminator(data) == Some(true) && data.blocks().next().is_none();
        !data.bundled && (goes_on || matches!(flow.branch(data), Some(Branch::Jump(_))))
    };
    function.layout().entry() != Some(block)
        && !function[block].has_hidden_entry()
        && function.layout().insts(block).all(is_plain)
}
