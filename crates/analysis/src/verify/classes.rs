//! Each register against the class that its operand needs.

use mirlathe_ir::{Inst, RegOperand, VReg};
use mirlathe_targets::{Class, Opcode, SubIndex, Table};
use rustc_hash::FxHashMap;

use super::{Rule, Verifier};

/// Answers of [`Table::parts_are_in`], which looks at every register of a class.
pub(super) type PartCache = FxHashMap<(Class, SubIndex, Class), bool>;

/// Whether a register of `class`, or its `part`, is in `needed`. An unknown part is reported elsewhere.
fn suits(
    table: Table,
    class: Class,
    part: Option<Option<SubIndex>>,
    needed: Class,
    cache: &mut PartCache,
) -> bool {
    match part {
        Some(Some(part)) => *cache
            .entry((class, part, needed))
            .or_insert_with(|| table.parts_are_in(class, part, needed)),
        Some(None) => true,
        None => table.is_sub_class(class, needed),
    }
}

impl Verifier<'_> {
    pub(super) fn class(
        &mut self,
        at: (Inst, usize),
        operand: &RegOperand,
        opcode: Opcode,
        cache: &mut PartCache,
    ) {
        let table = opcode.table();
        let needed =
            opcode.operand(at.1).and_then(|info| info.class).filter(|_| !operand.is_implicit());
        let needs = |class| format!("{} needs {}", opcode.name(), table.class_name(class));
        let Some(vreg) = operand.reg.as_virt() else {
            let pair = needed.zip(self.subtarget.physical(operand.reg));
            if let Some((needed, _)) =
                pair.filter(|&(class, reg)| !table.class_contains(class, reg))
            {
                let summary = "the register is not in the operand's class";
                self.report_operand(Rule::OperandClass, at, summary, &needs(needed));
            }
            return;
        };
        let Some(class) = self.class_of(table, vreg) else {
            return self.generic_register(at, operand, vreg, needed.map(needs));
        };
        let part = operand.subreg.map(|name| table.sub_index(name.as_str()));
        let name = table.class_name(class);
        if part
            .flatten()
            .is_some_and(|part| table.class_with_sub_register(class, part) != Some(class))
        {
            let summary = "the register's class lacks this sub-register";
            self.report_operand(Rule::OperandClass, at, summary, &format!("it is {name}"));
        } else if let Some(needed) = needed.filter(|&it| !suits(table, class, part, it, cache)) {
            let summary = "the register's class does not suit the operand";
            let detail = format!("it is {name}, and {}", needs(needed));
            self.report_operand(Rule::OperandClass, at, summary, &detail);
        }
    }

    pub(super) fn class_of(&self, table: Table, vreg: VReg) -> Option<Class> {
        table.class(self.function[vreg].class?.as_str())
    }

    /// A register that has a type and no class. One with neither is reported once, elsewhere.
    fn generic_register(
        &mut self,
        at: (Inst, usize),
        operand: &RegOperand,
        vreg: VReg,
        needs: Option<String>,
    ) {
        if self.function[vreg].ty.is_none() {
            return;
        }
        if let Some(needs) = needs {
            let summary = "a generic register stands where a class is needed";
            self.report_operand(Rule::OperandClass, at, summary, &needs);
        } else if operand.subreg.is_some() {
            let summary = "a generic register takes no sub-register index";
            self.report_operand(Rule::Type, at, summary, "");
        } else if operand.is_use() && operand.is_undef() {
            self.report_operand(Rule::Type, at, "a generic register cannot be `undef`", "");
        }
    }
}
