//! Reductions of whole instructions. Terminators belong to `blocks`.

use cranelift_entity::EntitySet;
use mirlathe_ir::*;
use rustc_hash::FxHashMap;

use crate::edit::Edit;
use crate::repair::Fixup;
use crate::score::is_implicit_def;

fn results(data: &InstData) -> impl Iterator<Item = RegOperand> {
    let is_result =
        |it: &&RegOperand| it.is_def() && !it.flags.contains(RegFlags::DEAD) && it.reg != Reg::None;
    data.regs().map(|(_, operand)| operand).filter(is_result).copied()
}

impl Edit<'_> {
    pub(super) fn is_terminator(&self, inst: Inst) -> bool {
        let data = &self.function[inst];
        self.subtarget.is_terminator(data).unwrap_or_else(|| data.blocks().next().is_some())
    }

    fn pick_insts(&mut self, wanted: impl Fn(&InstData) -> bool) -> Vec<Inst> {
        let mut sites = self.insts();
        sites.retain(|&inst| !self.is_terminator(inst) && wanted(&self.function[inst]));
        self.pick.among(sites)
    }

    /// The virtual registers that the code reads.
    pub(super) fn read_vregs(&self) -> EntitySet<VReg> {
        let insts = self.function.layout().all_insts().map(|inst| &self.function[inst]);
        let operands = insts.filter(|data| !data.is_debug()).flat_map(InstData::regs);
        let mut read = EntitySet::new();
        read.extend(operands.filter(|(_, it)| it.reads()).filter_map(|(_, it)| it.reg.as_virt()));
        read
    }

    /// Removes `doomed`, and leaves an `IMPLICIT_DEF` of each result that is still read and `stays`.
    fn remove(&mut self, doomed: &[Inst], stays: impl Fn(&Function, &RegOperand) -> bool) {
        let mut stand_ins = Vec::new();
        for &inst in doomed {
            let mut kept: Vec<RegOperand> =
                results(&self.function[inst]).filter(|it| stays(self.function, it)).collect();
            kept.dedup_by_key(|result| (result.reg, result.subreg));
            // Only PHIs may stand among PHIs, and a bundle is left as it is.
            let in_the_way =
                |&next: &Inst| self.function[next].is_phi() || self.function[next].bundled;
            let next = |&inst: &Inst| self.function.layout().next_inst(inst).filter(in_the_way);
            let last = std::iter::successors(Some(inst), next).last().unwrap_or(inst);
            for result in kept.into_iter().rev() {
                stand_ins
                    .push(self.function.insert_inst(Place::After(last), self.implicit_def(result)));
            }
            self.function.remove_inst(inst);
        }
        self.remove_unread(stand_ins);
    }

    fn remove_unread(&mut self, implicit_defs: Vec<Inst>) {
        let read = self.read_vregs();
        for inst in implicit_defs {
            if self.function[inst].operands[0].as_vreg().is_some_and(|vreg| !read.contains(vreg)) {
                self.function.remove_inst(inst);
            }
        }
    }
}

fn has_type(function: &Function, result: &RegOperand) -> bool {
    result.reg.as_virt().is_some_and(|vreg| function[vreg].ty.is_some())
}

pub(super) fn to_undef(edit: &mut Edit) {
    // A register with a type cannot do without its `IMPLICIT_DEF` while it is read.
    let read = edit.read_vregs();
    let is_needed = |&inst: &Inst| {
        let result = edit.function[inst].operands.first().and_then(Operand::as_vreg);
        is_implicit_def(&edit.function[inst])
            && result.is_some_and(|it| read.contains(it) && edit.function[it].ty.is_some())
    };
    let (needed, mut sites): (Vec<Inst>, Vec<Inst>) = edit.insts().into_iter().partition(is_needed);
    sites.retain(|&inst| !edit.is_terminator(inst));
    let doomed = edit.pick.among(sites);
    if doomed.is_empty() {
        return;
    }
    edit.remove(&doomed, has_type);
    // A single step stays single, since the test may want the `IMPLICIT_DEF`.
    if doomed.len() > 1 {
        edit.remove_unread(needed);
    }
    edit.repair(Fixup::Undef);
}

pub(super) fn to_implicit_def(edit: &mut Edit) {
    let doomed = edit.pick_insts(|data| !is_implicit_def(data) && results(data).next().is_some());
    if !doomed.is_empty() {
        edit.remove(&doomed, |_, result| !result.is_implicit() || result.reg.as_virt().is_some());
        edit.repair(Fixup::Undef);
    }
}

/// As llvm-reduce's `register-defs` does for the explicit results of an instruction.
pub(super) fn definitions(edit: &mut Edit) {
    let is_explicit = |it: RegOperand| it.reg.as_virt().is_some() && !it.is_implicit();
    let doomed = edit.pick_insts(|data| !is_implicit_def(data) && results(data).any(is_explicit));
    if !doomed.is_empty() {
        edit.remove(&doomed, |_, result| result.reg.as_virt().is_some());
        edit.repair(Fixup::Undef);
    }
}

/// How far back an earlier value is sought.
const REACH: usize = 64;

/// A register like `vreg` that has a value at `inst`: one that it reads, or else the last defined.
fn earlier_value(
    function: &Function,
    inst: Inst,
    vreg: VReg,
    gone: &EntitySet<Inst>,
) -> Option<VReg> {
    let layout = function.layout();
    let inputs =
        function[inst].regs().filter(|(_, it)| it.is_use() && it.reads()).map(|(_, it)| *it);
    let above = std::iter::successors(layout.prev_inst(inst), |&it| layout.prev_inst(it));
    let above =
        above.take(REACH).filter(|&it| !gone.contains(it)).flat_map(|it| results(&function[it]));
    let kind = |vreg: VReg| (function[vreg].class, function[vreg].ty);
    let mut all = inputs.chain(above).filter_map(|operand| operand.reg.as_virt());
    all.find(|&other| other != vreg && kind(other) == kind(vreg))
}

/// Keeps the data flow: a virtual result gives way to an earlier value, a physical one to a live-in.
pub(super) fn to_earlier(edit: &mut Edit) {
    let doomed = edit.pick_insts(|data| results(data).next().is_some());
    if doomed.is_empty() {
        return;
    }
    let (mut gone, mut heirs) = (EntitySet::new(), FxHashMap::default());
    gone.extend(doomed.iter().copied());
    for &inst in &doomed {
        for vreg in results(&edit.function[inst]).filter_map(|result| result.reg.as_virt()) {
            let Some(heir) = earlier_value(edit.function, inst, vreg, &gone) else { continue };
            heirs.insert(vreg, heirs.get(&heir).copied().unwrap_or(heir));
        }
    }
    let mut changed = EntitySet::new();
    changed.extend(heirs.iter().flat_map(|(&old, &new)| [old, new]));
    for inst in edit.insts().into_iter().filter(|&inst| !gone.contains(inst)) {
        if edit.function[inst]
            .operands
            .iter()
            .filter_map(Operand::as_vreg)
            .any(|it| changed.contains(it))
        {
            for operand in edit.function[inst].regs_mut() {
                let Some(vreg) = operand.reg.as_virt().filter(|&it| changed.contains(it)) else {
                    continue;
                };
                operand.reg = heirs.get(&vreg).copied().unwrap_or(vreg).into();
                operand.flags -= RegFlags::KILLED | RegFlags::DEAD;
            }
        }
    }
    edit.remove(&doomed, has_type);
    edit.repair(Fixup::LiveIn);
}

pub(super) fn call_frames(edit: &mut Edit) {
    let doomed = edit.pick.among(edit.call_frames());
    for (inst, partner) in &doomed {
        std::iter::once(inst).chain(partner).for_each(|&inst| edit.function.remove_inst(inst));
    }
    if !doomed.is_empty() {
        edit.repair(Fixup::Undef);
    }
}

pub(super) fn bundles(edit: &mut Edit) {
    let mut heads = edit.insts();
    heads.retain(|&inst| !edit.function[inst].bundled && edit.function.in_bundle(inst));
    let heads = edit.pick.among(heads);
    for &head in &heads {
        for inst in edit.function.bundle(head).collect::<Vec<_>>() {
            edit.function[inst].bundled = false;
            edit.function[inst].regs_mut().for_each(|operand| operand.flags -= RegFlags::INTERNAL);
        }
        if edit.function[head].opcode == "BUNDLE" {
            edit.function.remove_inst(head);
        }
    }
    if !heads.is_empty() {
        edit.repair(Fixup::Undef);
    }
}

pub(super) fn flags(edit: &mut Edit) {
    for inst in edit.insts() {
        let InstData { flags, other_flags, .. } = edit.function[inst];
        for flag in edit.pick.among(flags.iter()) {
            edit.function[inst].flags -= flag;
        }
        if other_flags.is_some() && edit.pick.take() {
            edit.function[inst].other_flags = None;
        }
    }
}

/// Removes debug instructions, and the locations and annotations of others.
pub(super) fn strip_debug_info(function: &mut Function, mut take: impl FnMut() -> bool) {
    for inst in function.layout().all_insts().collect::<Vec<_>>() {
        let data = &function[inst];
        if data.is_debug() {
            if take() {
                function.remove_inst(inst);
            }
        } else if (data.debug_location.is_some() || !data.annotations.is_empty()) && take() {
            function[inst].debug_location = None;
            function[inst].annotations.clear();
        }
    }
}

pub(super) fn debug_info(edit: &mut Edit) {
    strip_debug_info(edit.function, || edit.pick.take());
}
