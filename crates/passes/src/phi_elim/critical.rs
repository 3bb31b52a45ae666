//! Splits the edges on which a copy needs a block of its own, or is cheaper there.

use mirlathe_analysis::registers::{LiveRange, VirtualLiveness};
use mirlathe_analysis::{Cfg, Dominators};
use mirlathe_ir::{Block, DefUse, Flow, Function, VReg};
use mirlathe_target::Subtarget;
use mirlathe_target::amdgpu::Masks;
use rustc_hash::{FxHashMap, FxHashSet};

use super::is_among_terminators;

/// Returns how many edges it split.
pub(super) fn split_edges(
    function: &mut Function,
    subtarget: &Subtarget,
    masks: Option<Masks>,
) -> usize {
    let edges = wanted(function, subtarget, masks);
    // Where an edge cannot be split, its copies stand in the predecessor.
    edges.into_iter().filter(|&(from, to)| function.split_edge(from, to, subtarget).is_ok()).count()
}

/// An edge wants a block if a terminator defines an input, or if an input lives on along another
/// edge only: in the predecessor its copy could not be coalesced. Back edges are left whole, to
/// keep loops tight, and so are the edges of a divergent branch, on which other lanes are active.
fn wanted(function: &Function, subtarget: &Subtarget, masks: Option<Masks>) -> Vec<(Block, Block)> {
    let (cfg, def_use) = (Cfg::new(function, subtarget), DefUse::new(function));
    let (dominators, liveness) = (Dominators::new(&cfg), VirtualLiveness::new(function, &cfg));
    let only_branches = |block: Block| {
        let first = function.first_terminator(block, subtarget);
        let mut terminators = std::iter::successors(first, |&it| function.layout().next_inst(it));
        terminators.all(|it| function[it].is_debug() || subtarget.branch(&function[it]).is_some())
    };
    let mut ranges: FxHashMap<VReg, LiveRange> = FxHashMap::default();
    let mut wants = |input: VReg, from: Block, to: Block| {
        let def = def_use.def(input).map(|def| def.inst);
        let def = def.filter(|&def| function.layout().block_of(def) == Some(from));
        if def.is_some_and(|def| is_among_terminators(function, subtarget, def)) {
            return masks.is_none();
        }
        let others = cfg.successors(from);
        others.len() > 1 && !dominators.dominates(to, from) && only_branches(from) && {
            let live_in = &ranges.entry(input).or_insert_with(|| liveness.range(input)).live_in;
            !live_in.contains(&to) && others.iter().any(|other| live_in.contains(other))
        }
    };
    let (mut edges, mut seen) = (Vec::new(), FxHashSet::default());
    for to in function.layout().blocks() {
        for phi in function.phis(to).map(|phi| &function[phi]) {
            for (index, from) in phi.phi_inputs() {
                let input = phi.reg(index).filter(|it| it.reads()).and_then(|it| it.reg.as_virt());
                if input.is_some_and(|input| wants(input, from, to)) && seen.insert((from, to)) {
                    edges.push((from, to));
                }
            }
        }
    }
    edges
}
