//! Reads of a virtual register, or of lanes of one, that no write reaches on any path.
//!
//! llc's verifier lets these pass in the entry block, for lanes, and where liveness is not tracked, but
//! its live intervals cannot be built for them. A read needs only one of its lanes, as in llc.
//!
//! The reads that their own block does not settle are grouped by register and lanes. For each group a
//! walk goes back to the blocks that settle it, and then forward from those that write, so time is
//! linear in the live ranges.

use std::collections::BTreeMap;

use mirlathe_ir::{Block, Inst, RegFlags, RegOperand, VReg};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Rule, Verifier};

/// What a block has done to a register so far.
#[derive(Clone, Copy, Default)]
struct Written {
    lanes: u64,
    /// Whether the other lanes have lost what they held above the block.
    hides_rest: bool,
}

impl Written {
    /// Whether one of `lanes` has a value, unless that depends on the blocks before.
    fn has(self, lanes: u64) -> Option<bool> {
        (self.lanes & lanes != 0 || self.hides_rest).then_some(self.lanes & lanes != 0)
    }
}

type Writes = FxHashMap<(VReg, Block), Written>;
type Read = (Inst, usize);

impl Verifier<'_> {
    /// All lanes, if the operand names the whole register or a part that is not known.
    pub(super) fn lanes_of(&self, operand: &RegOperand) -> u64 {
        let part = self.subtarget.table().zip(operand.subreg);
        let lanes =
            part.and_then(|(it, name)| Some(it.sub_index_lanes(it.sub_index(name.as_str())?)));
        lanes.unwrap_or(u64::MAX)
    }

    pub(super) fn unwritten_reads(&mut self) {
        let (function, cfg) = (self.function, self.cfg);
        let (mut writes, mut unwritten) = (Writes::default(), Vec::new());
        let mut open = BTreeMap::<(VReg, u64), Vec<(Block, Read)>>::new();
        let mut at_ends = Vec::new();
        for &block in cfg.reverse_postorder() {
            for inst in function.layout().insts(block) {
                let operands = || self.virtual_operands(inst).take_while(|it| it.0.0 == inst);
                for (at, operand, vreg) in operands() {
                    if !operand.reads() || operand.flags.contains(RegFlags::INTERNAL) {
                        continue;
                    }
                    // A write to a part reads whatever the register holds.
                    let lanes = if operand.is_def() { u64::MAX } else { self.lanes_of(operand) };
                    if function[inst].is_phi() {
                        let from =
                            function[inst].operands.get(at.1 + 1).and_then(|it| it.as_block());
                        let from = from.filter(|&from| cfg.is_reachable(from));
                        at_ends.extend(from.map(|from| (vreg, lanes, from, at)));
                        continue;
                    }
                    match writes.get(&(vreg, block)).and_then(|written| written.has(lanes)) {
                        Some(has) => unwritten.extend((!has).then_some(at)),
                        None => open.entry((vreg, lanes)).or_default().push((block, at)),
                    }
                }
                let defs = || operands().filter(|(_, operand, _)| operand.is_def());
                for (_, _, vreg) in defs().filter(|(_, operand, _)| !operand.reads()) {
                    writes.insert((vreg, block), Written { lanes: 0, hides_rest: true });
                }
                for (_, operand, vreg) in defs() {
                    writes.entry((vreg, block)).or_default().lanes |= self.lanes_of(operand);
                }
            }
        }
        for (vreg, lanes, from, at) in at_ends {
            match writes.get(&(vreg, from)).and_then(|written| written.has(lanes)) {
                Some(has) => unwritten.extend((!has).then_some(at)),
                None => open.entry((vreg, lanes)).or_default().push((from, at)),
            }
        }
        for ((vreg, lanes), reads) in open {
            let settles = |block| writes.get(&(vreg, block)).and_then(|written| written.has(lanes));
            let reached = self.tops_with_value(reads.iter().map(|read| read.0), settles);
            unwritten.extend(reads.iter().filter(|it| !reached.contains(&it.0)).map(|it| it.1));
        }
        for at in unwritten {
            let summary = match function[at.0].reg(at.1).filter(|it| it.subreg.is_some()) {
                Some(part) if part.is_def() => "a write to a part lacks `undef`, and is the first",
                Some(_) => "lanes of a virtual register are read before any write",
                None => "a virtual register is read before any write",
            };
            self.report_operand(Rule::UnwrittenRead, at, summary, "");
        }
    }

    /// The blocks, on the way to `wanted`, to whose top some path brings a value.
    fn tops_with_value(
        &self,
        wanted: impl Iterator<Item = Block>,
        settles: impl Fn(Block) -> Option<bool>,
    ) -> FxHashSet<Block> {
        let mut pending = Vec::from_iter(wanted);
        let (mut region, mut fed) = (FxHashSet::from_iter(pending.iter().copied()), Vec::new());
        while let Some(block) = pending.pop() {
            for &from in self.cfg.predecessors(block) {
                match settles(from) {
                    Some(has) => fed.extend(has.then_some(block)),
                    None => pending.extend(region.insert(from).then_some(from)),
                }
            }
        }
        let mut reached = FxHashSet::default();
        while let Some(block) = fed.pop() {
            if reached.insert(block) && settles(block).is_none() {
                fed.extend(self.cfg.successors(block).iter().filter(|to| region.contains(to)));
            }
        }
        reached
    }
}
