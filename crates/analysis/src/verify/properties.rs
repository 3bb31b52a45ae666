//! The properties that the header declares, against the code.

use cranelift_entity::EntitySet;
use mirlathe_ir::{Inst, Property, VReg};
use mirlathe_targets::Properties;

use super::{Rule, Subject, Verifier};

impl Verifier<'_> {
    pub(super) fn properties(&mut self) {
        let function = self.function;
        let declares = |property| function.declared(property) == Some(true);
        let (no_phis, selected) = (declares(Property::NoPhis), declares(Property::Selected));
        let mut defined = declares(Property::Ssa).then(EntitySet::new);
        for inst in function.layout().all_insts() {
            if no_phis && function[inst].is_phi() {
                let summary = "a PHI is in a function with `noPhis`";
                self.report(Rule::Property, Subject::Inst(inst), summary, "");
            }
            if selected
                && self.opcode(inst).is_some_and(|op| op.is(Properties::GENERIC))
                && !self.is_hint(inst)
            {
                let summary = "a generic instruction is in a `selected` function";
                self.report(Rule::Property, Subject::Inst(inst), summary, "");
            }
            if let Some(defined) = &mut defined {
                self.single_definitions(inst, defined);
            }
        }
        if declares(Property::NoVRegs) && function.computed(Property::NoVRegs) == Some(false) {
            let subject = Subject::Key(Property::NoVRegs.key());
            let summary = "a function with `noVRegs` has virtual registers";
            self.report(Rule::Property, subject, summary, "");
        }
        if selected || declares(Property::RegBankSelected) {
            self.generic_registers(selected);
        }
    }

    fn single_definitions(&mut self, inst: Inst, defined: &mut EntitySet<VReg>) {
        for (index, operand) in self.function[inst].regs().filter(|(_, operand)| operand.is_def()) {
            let Some(vreg) = operand.reg.as_virt() else { continue };
            if !defined.insert(vreg) {
                let summary = "a register is defined again in a function with `isSSA`";
                self.report_operand(Rule::Ssa, (inst, index), summary, "");
            } else if operand.subreg.is_some() {
                let summary = "a sub-register is defined in a function with `isSSA`";
                self.report_operand(Rule::Ssa, (inst, index), summary, "");
            }
        }
    }

    fn generic_registers(&mut self, selected: bool) {
        let function = self.function;
        let table = self.subtarget.table();
        let mut seen = EntitySet::new();
        for inst in function.layout().all_insts().filter(|&inst| !function[inst].is_debug()) {
            for (index, operand) in function[inst].regs() {
                let Some(vreg) = operand.reg.as_virt().filter(|&vreg| seen.insert(vreg)) else {
                    continue;
                };
                let data = &function[vreg];
                let has_nothing = data.class.is_none_or(|class| class == "_");
                let has_bank = table.is_some_and(|table| self.class_of(table, vreg).is_none());
                let summary = match data.ty {
                    Some(_) if selected && (has_nothing || has_bank) => {
                        "a register of a `selected` function has no class"
                    }
                    Some(_) if has_nothing => {
                        "a register of a `regBankSelected` function has no bank"
                    }
                    _ => continue,
                };
                self.report_operand(Rule::Property, (inst, index), summary, "");
            }
        }
    }
}
