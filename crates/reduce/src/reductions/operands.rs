//! Reductions of operands.

use mirlathe_ir::*;
use mirlathe_targets::{Properties, Reserved};

use crate::edit::Edit;
use crate::repair::Fixup;

impl Edit<'_> {
    /// Whether operand `index` is an implicit one that the opcode's entry does not list.
    fn is_spare(&self, data: &InstData, index: usize) -> bool {
        let Some(operand) = data.reg(index).filter(|operand| operand.is_implicit()) else {
            return false;
        };
        let opcode = self.subtarget.opcode(data).filter(|opcode| !opcode.is(Properties::CALL));
        let Some((opcode, reg)) = opcode.zip(self.subtarget.physical(operand.reg)) else {
            return true;
        };
        let is_listed = if operand.is_def() {
            opcode.implicit_defs().any(|it| it == reg)
        } else {
            opcode.implicit_uses().any(|it| it == reg)
        };
        let is_twin = |(at, it): (usize, &RegOperand)| {
            at < index
                && it.is_implicit()
                && (it.reg, it.is_def()) == (operand.reg, operand.is_def())
        };
        !is_listed || data.regs().any(is_twin)
    }

    /// The chosen ones of the operands that are `wanted`, last first so that they can be removed.
    fn pick_operands(
        &mut self,
        wanted: impl Fn(&Self, &InstData, usize) -> bool,
    ) -> Vec<(Inst, usize)> {
        let all = self.insts().into_iter().flat_map(|inst| {
            (0..self.function[inst].operands.len()).map(move |index| (inst, index))
        });
        let sites: Vec<_> =
            all.filter(|&(inst, index)| wanted(self, &self.function[inst], index)).collect();
        self.pick.among(sites).into_iter().rev().collect()
    }
}

pub(super) fn implicit(edit: &mut Edit) {
    use OperandKind::{CustomRegMask, LiveOut, RegMask};
    let doomed = edit.pick_operands(|edit, data, index| {
        edit.is_spare(data, index)
            || matches!(data.operands[index].kind, RegMask(_) | CustomRegMask(_) | LiveOut(_))
    });
    doomed.iter().for_each(|&(inst, index)| drop(edit.function[inst].remove_operand(index)));
    if !doomed.is_empty() {
        edit.repair(Fixup::Undef);
    }
}

pub(super) fn uses(edit: &mut Edit) {
    let chosen = edit.pick_operands(|edit, data, index| {
        let Some(operand) = data.reg(index).filter(|_| !data.is_debug()) else { return false };
        let can_be_undef = match operand.reg {
            Reg::None => false,
            Reg::Virt(vreg) => edit.function[vreg].ty.is_none(),
            reg => edit
                .subtarget
                .physical(reg)
                .is_none_or(|it| edit.subtarget.reserved(it) != Reserved::Yes),
        };
        operand.reads() && can_be_undef || operand.is_use() && edit.is_spare(data, index)
    });
    for &(inst, index) in &chosen {
        let data = &edit.function[inst];
        if data.reg(index).is_some_and(RegOperand::is_use) && edit.is_spare(data, index) {
            edit.function[inst].remove_operand(index);
        } else {
            edit.set_undef(inst, index);
        }
    }
    if !chosen.is_empty() {
        edit.function.forget_unused_vregs(edit.function.vregs());
    }
}

pub(super) fn implicit_definitions(edit: &mut Edit) {
    let doomed = edit.pick_operands(|edit, data, index| {
        data.reg(index).is_some_and(|it| it.is_def() && it.reg.as_virt().is_some())
            && edit.is_spare(data, index)
    });
    if doomed.is_empty() {
        return;
    }
    let (read, mut last) = (edit.read_vregs(), None);
    for (inst, index) in doomed {
        let Some(&def) = edit.function[inst].remove_operand(index).as_reg() else { continue };
        let is_new = last.replace((inst, def.reg, def.subreg)) != Some((inst, def.reg, def.subreg));
        if is_new && def.reg.as_virt().is_some_and(|vreg| read.contains(vreg)) {
            edit.function.insert_inst(Place::Before(inst), edit.implicit_def(def));
        }
        // As in llvm-reduce, an instruction goes with its last definition.
        if edit.function[inst].regs().all(|(_, it)| it.is_use()) && !edit.is_terminator(inst) {
            edit.function.remove_inst(inst);
        }
    }
    edit.repair(Fixup::Undef);
}

pub(super) fn masks(edit: &mut Edit) {
    let table = edit.subtarget.table();
    for inst in edit.insts() {
        for index in 0..edit.function[inst].operands.len() {
            let mut preserved: Vec<Symbol> =
                match (&edit.function[inst].operands[index].kind, table) {
                    (OperandKind::CustomRegMask(names), _) => names.to_vec(),
                    (OperandKind::RegMask(name), Some(table)) => {
                        let all = table
                            .mask(name.as_str())
                            .into_iter()
                            .flat_map(|mask| table.preserved(mask));
                        all.map(|reg| table.register_name(reg).into()).collect()
                    }
                    _ => continue,
                };
            let before = preserved.len();
            preserved.retain(|_| !edit.pick.take());
            if preserved.len() < before {
                edit.function[inst].operands[index].kind =
                    OperandKind::CustomRegMask(preserved.into());
            }
        }
    }
}

pub(super) fn flags(edit: &mut Edit) {
    const OPTIONAL: RegFlags = RegFlags::KILLED.union(RegFlags::DEAD).union(RegFlags::RENAMABLE);
    for (inst, index) in edit.pick_operands(|_, data, index| {
        data.reg(index).is_some_and(|it| it.flags.intersects(OPTIONAL))
    }) {
        if let Some(operand) = edit.function[inst].operands[index].as_reg_mut() {
            operand.flags -= OPTIONAL;
        }
    }
}

pub(super) fn memory(edit: &mut Edit) {
    for inst in edit.insts() {
        // GlobalISel's loads and stores are not valid without theirs.
        let is_needed = edit.function[inst].opcode.as_str().starts_with("G_");
        if !edit.function[inst].memory.is_empty() && !is_needed && edit.pick.take() {
            edit.function[inst].memory.clear();
        }
    }
}
