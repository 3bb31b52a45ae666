//! `mirlathe::analysis`

use std::fmt::Debug;

use mirlathe::analysis::*;
use mirlathe::{ir, target};

functions! {
    Cfg::new(function: &ir::Function, flow: &dyn ir::Flow) -> Cfg;
    Cfg::entry(this: &Cfg) -> Option<ir::Block>;
    Cfg::successors(this: &Cfg, block: ir::Block) -> &[ir::Block];
    Cfg::predecessors(this: &Cfg, block: ir::Block) -> &[ir::Block];
    Cfg::reverse_postorder(this: &Cfg) -> &[ir::Block];
    Cfg::rank(this: &Cfg, block: ir::Block) -> Option<usize>;
    Cfg::is_reachable(this: &Cfg, block: ir::Block) -> bool;
    Dominators::new(cfg: &Cfg) -> Dominators;
    Dominators::parent(this: &Dominators, block: ir::Block) -> Option<ir::Block>;
    Dominators::dominates(this: &Dominators, dominator: ir::Block, block: ir::Block) -> bool;
    Dominators::depth(this: &Dominators, block: ir::Block) -> usize;
    Dominators::preorder(this: &Dominators) -> &[ir::Block];
    Dominators::subtree(this: &Dominators, block: ir::Block) -> &[ir::Block];
    Dominators::children(this: &Dominators, block: ir::Block) -> impl Iterator<Item = ir::Block>;
    Loops::new(cfg: &Cfg, dominators: &Dominators) -> Loops;
    Loops::header(this: &Loops, block: ir::Block) -> Option<ir::Block>;
    Loops::parent(this: &Loops, header: ir::Block) -> Option<ir::Block>;
    Loops::depth(this: &Loops, block: ir::Block) -> u32;
    refresh_liveness(function: &mut ir::Function, subtarget: &target::Subtarget) -> ();
    refresh_virtual_flags(function: &mut ir::Function, flow: &dyn ir::Flow, vregs: impl IntoIterator<Item = ir::VReg>) -> ();
    statements(function: &ir::Function, block: ir::Block) -> impl DoubleEndedIterator<Item = ir::Inst>;
}

traits! {
    Cfg: [Clone + Send + Sync + Debug];
    Dominators: [Clone + Send + Sync + Debug];
    Loops: [Clone + Default + Send + Sync + Debug];
}
