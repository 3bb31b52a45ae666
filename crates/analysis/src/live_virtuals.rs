//! Which virtual registers are live at the ends of each block, in SSA form or not.
//!
//! From each read that its block does not supply, a search runs backwards to the definitions, so time
//! is linear in the live ranges. A register is live whole: a write to a part also reads it, unless it
//! is `undef`. A PHI reads each input at the end of that input's block.

use cranelift_entity::SecondaryMap;
use mirlathe_ir::{Block, Function, Inst, RegFlags, VReg};
use rustc_hash::FxHashSet;

use crate::Cfg;
use crate::registers::statements;

/// What one statement does to virtual registers. All reads happen before all writes.
#[derive(Clone, Debug, Default)]
pub struct VirtualAccess {
    /// What it reads where it stands.
    pub reads: Vec<VReg>,
    /// What it reads at the end of another block, as a PHI does.
    pub inputs: Vec<(VReg, Block)>,
    /// What it writes.
    pub writes: Vec<VReg>,
}

impl VirtualAccess {
    /// What `head`, and the bundle that it may lead, does.
    pub fn of(function: &Function, head: Inst) -> VirtualAccess {
        let mut access = VirtualAccess::default();
        for data in function.bundle(head).map(|inst| &function[inst]).filter(|it| !it.is_debug()) {
            for (index, operand) in data.regs() {
                let Some(vreg) = operand.reg.as_virt() else { continue };
                access.writes.extend(operand.is_def().then_some(vreg));
                if !operand.reads() || operand.flags.contains(RegFlags::INTERNAL) {
                    continue;
                }
                let from = data.operands.get(index + 1).and_then(|next| next.as_block());
                match from.filter(|_| data.is_phi()) {
                    Some(block) => access.inputs.push((vreg, block)),
                    None => access.reads.push(vreg),
                }
            }
        }
        access
    }
}

/// The live virtual registers of each block, in the order of their indices.
#[derive(Clone, Debug, Default)]
pub struct LiveVirtuals {
    live_in: SecondaryMap<Block, Vec<VReg>>,
    live_out: SecondaryMap<Block, Vec<VReg>>,
}

#[derive(Clone, Copy)]
enum Need {
    Top(Block),
    End(Block),
}

impl LiveVirtuals {
    /// Those of `function`.
    pub fn new(function: &Function, cfg: &Cfg) -> LiveVirtuals {
        LiveVirtuals::among(function, cfg, |_| true)
    }

    /// Only the registers that are `wanted`. The ranges of the others cost nothing.
    pub fn among(function: &Function, cfg: &Cfg, wanted: impl Fn(VReg) -> bool) -> LiveVirtuals {
        let mut needs = SecondaryMap::<VReg, Vec<Need>>::new();
        let mut defined = FxHashSet::default();
        for block in function.layout().blocks() {
            for head in statements(function, block) {
                let access = VirtualAccess::of(function, head);
                for &vreg in access.reads.iter().filter(|&&it| !defined.contains(&(it, block))) {
                    needs[vreg].push(Need::Top(block));
                }
                access.inputs.iter().for_each(|&(vreg, from)| needs[vreg].push(Need::End(from)));
                defined.extend(access.writes.iter().map(|&vreg| (vreg, block)));
            }
        }
        let mut live = LiveVirtuals::default();
        for (vreg, pending) in needs.iter_mut().filter(|&(vreg, _)| wanted(vreg)) {
            while let Some(need) = pending.pop() {
                match need {
                    Need::Top(block) if add(&mut live.live_in[block], vreg) => {
                        pending.extend(cfg.predecessors(block).iter().copied().map(Need::End));
                    }
                    Need::End(block) if add(&mut live.live_out[block], vreg) => {
                        let passes_through = !defined.contains(&(vreg, block));
                        pending.extend(passes_through.then_some(Need::Top(block)));
                    }
                    _ => {}
                }
            }
        }
        live
    }

    /// Those that are live at the top of `block`, before its PHIs define theirs.
    pub fn live_in(&self, block: Block) -> &[VReg] {
        &self.live_in[block]
    }

    /// Those that are live at the end of `block`.
    pub fn live_out(&self, block: Block) -> &[VReg] {
        &self.live_out[block]
    }
}

/// Whether `vreg` is new to `list`, which holds no later register.
fn add(list: &mut Vec<VReg>, vreg: VReg) -> bool {
    let is_new = list.last() != Some(&vreg);
    list.extend(is_new.then_some(vreg));
    is_new
}
