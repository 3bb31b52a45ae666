//! Edge code that is the same on all ways into a block is taken to run at its top. That means the
//! same, and keeps the lanes of both sides in step where the other has a pseudo there.

use mirlathe_analysis::Cfg;
use mirlathe_ir::{Block, EdgeCode, Flow, Function, Inst, InstData};
use rustc_hash::{FxHashMap, FxHashSet};

/// The restores that are decoded behind the join.
#[derive(Default)]
pub(super) struct Deferred {
    /// For each block, those of one edge.
    pub(super) at_top: FxHashMap<Block, Vec<Inst>>,
    /// Those of all edges.
    pub(super) on_edges: FxHashSet<Inst>,
}

impl Deferred {
    pub(super) fn new(function: &Function, flow: &dyn Flow, edges: &EdgeCode) -> Deferred {
        let mut deferred = Deferred::default();
        if edges.is_empty() {
            return deferred;
        }
        let cfg = Cfg::new(function, flow);
        let last_restores = |&block: &Block| -> Vec<Inst> {
            let code = function.layout().insts(block).filter(|_| edges.edge(block).is_some());
            let code = code.rev().skip_while(|&inst| flow.branch(&function[inst]).is_some());
            let mut restores: Vec<_> =
                code.take_while(|&inst| flow.marks_edge_code(&function[inst])).collect();
            restores.reverse();
            restores
        };
        for block in function.layout().blocks().skip(1) {
            let tails: Vec<_> = cfg.predecessors(block).iter().map(last_restores).collect();
            let code =
                |tail: &[Inst]| tail.iter().map(|&it| bare(&function[it])).collect::<Vec<_>>();
            // A PHI's input is read in between, so it must not be a register that they write.
            let mut operands = function.phis(block).flat_map(|phi| function[phi].regs());
            if let Some(first) = tails.first()
                && tails.iter().all(|tail| code(tail) == code(first))
                && operands.all(|(_, operand)| operand.reg.as_virt().is_some())
            {
                deferred.at_top.insert(block, first.clone());
                deferred.on_edges.extend(tails.into_iter().flatten());
            }
        }
        deferred
    }
}

/// `inst` without its kill flags and its place in the source.
fn bare(inst: &InstData) -> InstData {
    let mut bare = inst.clone();
    bare.debug_location = None;
    bare.regs_mut().for_each(|operand| operand.flags.remove(mirlathe_ir::RegFlags::KILLED));
    bare
}
