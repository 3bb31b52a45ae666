//! Splits the edges on which a copy needs a block of its own, or is cheaper there.

use cranelift_entity::EntitySet;
use mirlathe_analysis::{Cfg, Dominators, LiveVirtuals};
use mirlathe_ir::{Block, DefUse, Flow, Function, Inst, VReg};
use mirlathe_targets::Subtarget;
use rustc_hash::FxHashSet;

use super::is_among_terminators;

/// Returns how many edges it split.
pub(super) fn split_edges(
    function: &mut Function,
    subtarget: &Subtarget,
    has_waves: bool,
) -> usize {
    let edges = wanted(function, subtarget, has_waves);
    // Where an edge cannot be split, its copies stand in the predecessor.
    edges.into_iter().filter(|&(from, to)| function.split_edge(from, to, subtarget).is_ok()).count()
}

/// An edge wants a block if a terminator defines an input, or if an input lives on along another
/// edge only: in the predecessor its copy could not be coalesced. Back edges are left whole, to
/// keep loops tight, and so are the edges of a divergent branch, on which other lanes are active.
fn wanted(function: &Function, subtarget: &Subtarget, has_waves: bool) -> Vec<(Block, Block)> {
    let (cfg, def_use) = (Cfg::new(function, subtarget), DefUse::new(function));
    let (dominators, inputs) = (Dominators::new(&cfg), inputs(function));
    let mut registers = EntitySet::new();
    registers.extend(inputs.iter().map(|&(input, ..)| input));
    let liveness = LiveVirtuals::among(function, &cfg, |vreg| registers.contains(vreg));
    let is_branch = |it: Inst| function[it].is_debug() || subtarget.branch(&function[it]).is_some();
    let wants = |&(input, from, to): &(VReg, Block, Block)| {
        let def = def_use.def(input).map(|def| def.inst);
        let def = def.filter(|&def| function.layout().block_of(def) == Some(from));
        if def.is_some_and(|def| is_among_terminators(function, subtarget, def)) {
            return !has_waves;
        }
        let enters = |&block: &Block| liveness.live_in(block).binary_search(&input).is_ok();
        !dominators.dominates(to, from)
            && function.terminators(from, subtarget).all(is_branch)
            && !enters(&to)
            && cfg.successors(from).iter().any(enters)
    };
    let mut seen = FxHashSet::default();
    let edges = inputs.into_iter().filter(wants).map(|(_, from, to)| (from, to));
    edges.filter(|&edge| seen.insert(edge)).collect()
}

/// Each register that a PHI reads, with the two ends of its edge.
fn inputs(function: &Function) -> Vec<(VReg, Block, Block)> {
    let mut inputs = Vec::new();
    for to in function.layout().blocks() {
        for phi in function.phis(to).map(|phi| &function[phi]) {
            inputs.extend(phi.phi_inputs().filter_map(|(index, from)| {
                Some((phi.reg(index).filter(|it| it.reads())?.reg.as_virt()?, from, to))
            }));
        }
    }
    inputs
}
