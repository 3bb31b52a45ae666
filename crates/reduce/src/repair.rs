//! Makes a function valid again after instructions, blocks or edges have gone.
//!
//! The verifier says what is broken, and each kind of error has a fix-up. Errors of a kind that the
//! input had are left alone. What cannot be repaired is discarded later, untested.

use cranelift_entity::{EntityRef, EntitySet};
use mirlathe_analysis::Cfg;
use mirlathe_analysis::verify::{Finding, Rule, Subject};
use mirlathe_ir::*;
use mirlathe_targets::Properties;

use crate::edit::Edit;

/// A fix-up can uncover another error, but seldom a long chain of them.
const ATTEMPTS: usize = 4;

/// What to do about a read of a physical register that has lost its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fixup {
    Undef,
    LiveIn,
}

fn defined_vregs(function: &Function) -> EntitySet<VReg> {
    let operands = function.layout().all_insts().flat_map(|inst| function[inst].regs());
    let mut defined = EntitySet::new();
    defined.extend(operands.filter(|(_, it)| it.is_def()).filter_map(|(_, it)| it.reg.as_virt()));
    defined
}

impl Edit<'_> {
    pub(crate) fn repair(&mut self, fixup: Fixup) {
        self.repair_lost_definitions();
        for attempt in 0..ATTEMPTS {
            let findings = self.input.new_errors(self.module, self.function);
            if findings.is_empty() {
                break;
            }
            if findings.iter().any(|finding| finding.rule == Rule::CallFrame) {
                self.remove_lone_call_frames();
            }
            for finding in &findings {
                self.repair_error(finding, if attempt == 0 { fixup } else { Fixup::Undef });
            }
        }
        self.function.forget_unused_vregs(self.function.vregs());
    }

    /// An `IMPLICIT_DEF` or `G_IMPLICIT_DEF` of what `def` writes.
    pub(crate) fn implicit_def(&self, def: RegOperand) -> InstData {
        let is_generic = def.reg.as_virt().is_some_and(|vreg| {
            let VRegData { class, ty, .. } = self.function[vreg];
            let has_class = |table: mirlathe_targets::Table| {
                class.and_then(|it| table.class(it.as_str())).is_some()
            };
            ty.is_some()
                && !self.subtarget.table().map_or(self.function.has(Property::Selected), has_class)
        });
        let flags = RegFlags::DEF | def.flags & (RegFlags::UNDEF | RegFlags::RENAMABLE);
        let opcode = if is_generic { "G_IMPLICIT_DEF" } else { "IMPLICIT_DEF" };
        InstData::new(opcode, [RegOperand::new(def.reg, flags).with_subreg(def.subreg).into()])
    }

    fn define_at_entry(&mut self, vreg: VReg) {
        let Some(entry) = self.function.layout().entry() else { return };
        let place = self.function.phis(entry).last().map_or(Place::Start(entry), Place::After);
        self.function.insert_inst(place, self.implicit_def(RegOperand::new(vreg, RegFlags::DEF)));
    }

    /// A register with a type cannot be `undef`, so it gets a definition instead. One that had no
    /// definition before the edit is the input's own error.
    fn repair_lost_definitions(&mut self) {
        let (mut defined, was_defined) = (defined_vregs(self.function), defined_vregs(self.before));
        defined.extend(self.before.vregs().filter(|&vreg| !was_defined.contains(vreg)));
        for inst in self.insts() {
            let reads = self.function[inst].regs().filter(|(_, operand)| operand.reads());
            let reads: Vec<_> =
                reads.filter_map(|(index, it)| Some((index, it.reg.as_virt()?))).collect();
            for (index, vreg) in reads {
                if defined.contains(vreg) {
                } else if self.function[inst].is_debug() {
                    self.function[inst].operands[index] = Operand::using(Reg::None);
                } else if self.function[vreg].ty.is_some() {
                    self.define_at_entry(vreg);
                    defined.insert(vreg);
                } else {
                    self.set_undef(inst, index);
                }
            }
        }
    }

    pub(crate) fn set_undef(&mut self, inst: Inst, index: usize) {
        if let Some(operand) = self.function[inst].operands[index].as_reg_mut() {
            operand.flags = (operand.flags | RegFlags::UNDEF) - RegFlags::KILLED;
        }
    }

    fn repair_error(&mut self, finding: &Finding, fixup: Fixup) {
        match (finding.rule, finding.subject) {
            (Rule::Ssa | Rule::Liveness | Rule::Bundle, Subject::Operand(inst, index)) => {
                let read = self.function[inst].reg(index).filter(|operand| operand.reads());
                match (read.map(|operand| operand.reg), self.function.layout().block_of(inst)) {
                    (Some(Reg::Virt(vreg)), _) => self.repair_virtual(inst, index, vreg),
                    (Some(Reg::Phys(reg)), Some(block))
                        if fixup == Fixup::LiveIn && self.takes_live_ins(block) =>
                    {
                        if self.function[block].live_ins.iter().all(|live_in| live_in.reg != reg) {
                            self.function[block].live_ins.push(LiveIn { reg, lanes: None });
                        }
                    }
                    (Some(_), _) => self.set_undef(inst, index),
                    (None, _) => {}
                }
            }
            (Rule::Bundle | Rule::OperandKind, Subject::Inst(inst)) => {
                self.function[inst].memory.clear()
            }
            (Rule::LiveIn, Subject::LiveIns(block)) => {
                let named =
                    finding.detail.split(' ').next().and_then(|word| word.strip_prefix('$'));
                self.function[block].live_ins.retain(|live_in| Some(live_in.reg.as_str()) != named);
            }
            _ => {}
        }
    }

    fn takes_live_ins(&self, block: Block) -> bool {
        let layout = self.function.layout();
        layout.entry() == Some(block)
            || layout.blocks().all(|it| self.function.phis(it).next().is_none())
    }

    /// The verifier names one read for each path, so the others in that block go with it.
    fn repair_virtual(&mut self, inst: Inst, index: usize, vreg: VReg) {
        if self.function[vreg].ty.is_some() {
            let fresh = self.function.new_vreg_like(vreg);
            self.define_at_entry(fresh);
            self.function[inst].operands[index] = Operand::using(fresh);
            return;
        }
        self.set_undef(inst, index);
        let defines =
            |data: &InstData| data.regs().any(|(_, it)| it.is_def() && it.reg == vreg.into());
        let mut current = Some(inst).filter(|&inst| !self.function[inst].is_phi());
        while let Some(inst) = current {
            let reads =
                self.function[inst].regs().filter(|(_, it)| it.reads() && it.reg == vreg.into());
            for index in reads.map(|(index, _)| index).collect::<Vec<_>>() {
                self.set_undef(inst, index);
            }
            current =
                self.function.layout().next_inst(inst).filter(|_| !defines(&self.function[inst]));
        }
    }

    /// Each instruction that opens or closes a call frame, with its partner if that is in its block.
    pub(crate) fn call_frames(&self) -> Vec<(Inst, Option<Inst>)> {
        let mut frames = Vec::new();
        for block in self.function.layout().blocks() {
            let mut open = None;
            for inst in self.function.layout().insts(block) {
                let is = |property| {
                    self.subtarget.opcode(&self.function[inst]).is_some_and(|it| it.is(property))
                };
                if is(Properties::CALL_FRAME_SETUP) {
                    frames.extend(open.replace(inst).map(|lone| (lone, None)));
                } else if is(Properties::CALL_FRAME_DESTROY) {
                    frames.push((inst, open.take()));
                }
            }
            frames.extend(open.map(|lone| (lone, None)));
        }
        frames
    }

    fn remove_lone_call_frames(&mut self) {
        for (inst, partner) in self.call_frames() {
            if partner.is_none() {
                self.function.remove_inst(inst);
            }
        }
        let is_size =
            |attribute: &BlockAttribute| matches!(attribute, BlockAttribute::CallFrameSize(_));
        for block in self.blocks() {
            if self.function[block].attributes.iter().any(is_size) {
                self.function[block].attributes.retain(|attribute| !is_size(attribute));
            }
        }
    }

    /// Gives each PHI one input for each predecessor. A new input repeats one that was lost, in the
    /// hope that its value still arrives. An input that was missing or stray before the edit stays so.
    pub(crate) fn repair_phis(&mut self) {
        let [cfg, old] = [&*self.function, self.before].map(|it| Cfg::new(it, self.subtarget));
        for block in self.blocks() {
            for phi in self.function.phis(block).collect::<Vec<_>>() {
                let data = &self.function[phi];
                let Some(&result) = data.reg(0) else { continue };
                let is_own = phi.index() < self.before.inst_capacity();
                let had = |from: Block| self.before[phi].phi_inputs().any(|input| input.1 == from);
                let was_amiss = |from: Block| {
                    let is_there = self.function.layout().has_block(from);
                    is_own && is_there && old.predecessors(block).contains(&from) != had(from)
                };
                let (kept, lost): (Vec<_>, Vec<_>) = (data.phi_inputs()).partition(|&(_, from)| {
                    cfg.predecessors(block).contains(&from) || was_amiss(from)
                });
                let spare = lost.first().map_or_else(
                    || Operand::using(result.reg),
                    |&(at, _)| data.operands[at].clone(),
                );
                let is_new =
                    |from: &&Block| kept.iter().all(|(_, old)| old != *from) && !was_amiss(**from);
                let added = cfg
                    .predecessors(block)
                    .iter()
                    .filter(is_new)
                    .map(|&from| (spare.clone(), from));
                let inputs =
                    kept.iter().map(|&(at, from)| (data.operands[at].clone(), from)).chain(added);
                let inputs = inputs.flat_map(|(value, from)| [value, Operand::block(from)]);
                let operands: Vec<Operand> = std::iter::once(result.into()).chain(inputs).collect();
                if operands.len() == 1 {
                    self.function[phi] = self.implicit_def(result);
                } else if operands != data.operands {
                    self.function[phi].operands = operands;
                }
            }
        }
    }
}
