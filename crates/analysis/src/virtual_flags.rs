//! Brings the kill and dead flags of virtual registers up to date after a pass has edited the code.

use cranelift_entity::EntitySet;
use mirlathe_ir::{Flow, Function, Inst, OperandRef, RegFlags, VReg};
use rustc_hash::FxHashSet;

use crate::registers::{statements, toggle_flags};
use crate::{Cfg, LiveVirtuals};

/// Recomputes the `killed` and `dead` flags of `vregs`. In bundles they are only removed.
pub fn refresh_virtual_flags(
    function: &mut Function,
    flow: &dyn Flow,
    vregs: impl IntoIterator<Item = VReg>,
) {
    let (mut wanted, mut wrong) = (EntitySet::new(), Vec::new());
    wanted.extend(vregs);
    let cfg = Cfg::new(function, flow);
    let liveness = LiveVirtuals::among(function, &cfg, |vreg| wanted.contains(vreg));
    for block in function.layout().blocks() {
        let mut live = liveness.live_out(block).iter().copied().collect();
        for head in statements(function, block).rev() {
            step_back(function, head, &wanted, &mut live, &mut wrong);
        }
    }
    toggle_flags(function, wrong);
}

/// Takes `live` from behind a statement to before it, and collects its flags that are `wrong`.
fn step_back(
    function: &Function,
    head: Inst,
    wanted: &EntitySet<VReg>,
    live: &mut FxHashSet<VReg>,
    wrong: &mut Vec<(OperandRef, RegFlags)>,
) {
    let may_have_flags = !function.in_bundle(head);
    let operands = || {
        let insts = function.bundle(head).filter(|&inst| !function[inst].is_debug());
        insts.flat_map(|inst| {
            function[inst].regs().filter_map(move |(index, operand)| {
                let vreg = operand.reg.as_virt().filter(|&vreg| wanted.contains(vreg))?;
                Some((OperandRef { inst, index }, operand, vreg))
            })
        })
    };
    let defs = || operands().filter(|(_, operand, _)| operand.is_def());
    for (at, operand, vreg) in defs() {
        if operand.flags.contains(RegFlags::DEAD) != (may_have_flags && !live.contains(&vreg)) {
            wrong.push((at, RegFlags::DEAD));
        }
    }
    defs().for_each(|(_, _, vreg)| _ = live.remove(&vreg));
    for (at, operand, vreg) in operands() {
        // A PHI reads at the end of another block.
        let is_last = operand.reads() && !function[at.inst].is_phi() && live.insert(vreg);
        if operand.is_use()
            && operand.flags.contains(RegFlags::KILLED) != (may_have_flags && is_last)
        {
            wrong.push((at, RegFlags::KILLED));
        }
    }
}
