//! Liveness of virtual registers, one at a time, in SSA form or not.
//!
//! A search runs backwards from the reads to the definitions, so its cost is the size of the live
//! range. A PHI reads its input at the end of the block that it names. Parts of a register are not
//! told apart.

use std::cmp::Reverse;

use cranelift_entity::SecondaryMap;
use mirlathe_ir::{Block, DefUse, Flow, Function, Inst, OperandRef, RegFlags, RegOperand, VReg};
use rustc_hash::FxHashSet;

use crate::Cfg;

/// Answers where virtual registers are live. It is a snapshot.
pub struct VirtualLiveness<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    def_use: DefUse,
    positions: SecondaryMap<Inst, u32>,
}

/// The blocks at whose borders one register is live.
#[derive(Debug, Default)]
pub struct LiveRange {
    /// At the top, for other readers than the block's own PHIs.
    pub live_in: FxHashSet<Block>,
    /// At the end.
    pub live_out: FxHashSet<Block>,
}

type Mention<'a> = (Block, OperandRef, &'a RegOperand);

impl<'a> VirtualLiveness<'a> {
    /// Indexes `function`, in linear time.
    pub fn new(function: &'a Function, cfg: &'a Cfg) -> VirtualLiveness<'a> {
        let mut positions = SecondaryMap::new();
        function.layout().all_insts().zip(0..).for_each(|(inst, place)| positions[inst] = place);
        VirtualLiveness { function, cfg, def_use: DefUse::new(function), positions }
    }

    /// The operands that name `vreg`, in the order in which they take effect.
    fn mentions(&self, vreg: VReg) -> Vec<Mention<'a>> {
        let function = self.function;
        let real = self.def_use.operands(vreg).iter().filter(|at| !function[at.inst].is_debug());
        let found = real.filter_map(|&at| {
            Some((function.layout().block_of(at.inst)?, at, function[at.inst].reg(at.index)?))
        });
        let mut found: Vec<Mention> = found.collect();
        found.sort_by_key(|(_, at, op)| (self.positions[at.inst], op.is_def(), Reverse(at.index)));
        found
    }

    /// Where `vreg` is live.
    pub fn range(&self, vreg: VReg) -> LiveRange {
        let (mut range, mut defining) = (LiveRange::default(), FxHashSet::default());
        let mut ends = Vec::new();
        for (block, at, operand) in self.mentions(vreg) {
            let data = &self.function[at.inst];
            if !operand.reads() {
                defining.extend(operand.is_def().then_some(block));
            } else if data.is_phi() {
                ends.extend(data.operands.get(at.index + 1).and_then(|from| from.as_block()));
            } else if !defining.contains(&block) && range.live_in.insert(block) {
                ends.extend(self.cfg.predecessors(block));
            }
        }
        while let Some(block) = ends.pop() {
            range.live_out.insert(block);
            if !defining.contains(&block) && range.live_in.insert(block) {
                ends.extend(self.cfg.predecessors(block));
            }
        }
        range
    }

    /// Collects the `killed` and `dead` flags of `vreg` that must be toggled.
    fn wrong_flags(&self, vreg: VReg, wrong: &mut Vec<(OperandRef, RegFlags)>) {
        let range = self.range(vreg);
        for mentions in self.mentions(vreg).chunk_by(|a, b| a.0 == b.0) {
            let mut live = range.live_out.contains(&mentions[0].0);
            for &(_, at, operand) in mentions.iter().rev() {
                let reads = operand.reads() && !self.function[at.inst].is_phi();
                let (flag, holds) = match operand.is_def() {
                    true => (RegFlags::DEAD, !live),
                    false => (RegFlags::KILLED, reads && !live),
                };
                live = reads || live && operand.is_use();
                if operand.flags.contains(flag) != (holds && !self.function.in_bundle(at.inst)) {
                    wrong.push((at, flag));
                }
            }
        }
    }
}

/// Recomputes the `killed` and `dead` flags of `vregs`. In bundles they are only removed.
pub fn refresh_virtual_flags(
    function: &mut Function,
    flow: &dyn Flow,
    vregs: impl IntoIterator<Item = VReg>,
) {
    let cfg = Cfg::new(function, flow);
    let (liveness, mut wrong) = (VirtualLiveness::new(function, &cfg), Vec::new());
    for vreg in vregs.into_iter().collect::<FxHashSet<_>>() {
        liveness.wrong_flags(vreg, &mut wrong);
    }
    for (OperandRef { inst, index }, flag) in wrong {
        if let Some(operand) = function[inst].operands[index].as_reg_mut() {
            operand.flags.toggle(flag);
        }
    }
}
