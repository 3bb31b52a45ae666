//! Puts the physical registers into the instructions that stay.

use mirlathe_ir::{Inst, MemFlags, OperandRef, RegFlags};

use super::{Emitter, Output};
use crate::regalloc::failure::{Result, unsupported};
use crate::regalloc::fold::folded;
use crate::regalloc::problem::{Kind, Operand, Step, Value};

impl Emitter<'_, '_, '_> {
    pub(super) fn rewrite_operands(&mut self) {
        let (problem, assignment) = (self.task.problem, &self.solution.assignment);
        for step in &problem.steps {
            for operand in &step.operands {
                self.rewrite(step, operand);
            }
            let is_unread =
                |(_, value)| problem.recipe(value).is_some() && !assignment.read.contains(value);
            let Some(inst) = step.inst.filter(|_| step.defs().next().is_some()) else { continue };
            let start = |operand: &Operand| assignment.starts[operand.pieces.start];
            let is_untied = step
                .uses()
                .any(|it| it.tie.is_some_and(|def| start(it) != start(&step.operands[def])));
            let data = &self.out.function[inst];
            let is_idle = || {
                data.opcode == "COPY"
                    && data.reg(0).map(|it| it.reg) == data.reg(1).map(|it| it.reg)
            };
            if problem.written_by(step).all(is_unread) || step.kind == Kind::Insertion && is_idle()
            {
                self.out.spent.push(inst);
            } else if step.kind == Kind::Insertion {
                self.name_whole_cell(step, inst);
            } else if is_untied {
                self.out.untied.push(inst);
            }
        }
    }

    /// Says that `inst`, which writes a part of a cell, defines the cell and keeps the rest, if there is any.
    fn name_whole_cell(&mut self, step: &Step, inst: Inst) {
        let problem = self.task.problem;
        let Some((piece, value)) = problem.written_by(step).next() else { return };
        let whole = self.task.file.register(
            self.solution.assignment.starts[piece].unwrap_or(0),
            problem.values[value].shape,
        );
        let kept = step.uses().any(|it| it.tie.is_some()).then_some(RegFlags::IMPLICIT);
        let flags = kept.into_iter().chain([RegFlags::IMPLICIT | RegFlags::DEF]);
        self.out.function[inst]
            .operands
            .extend(flags.map(|it| mirlathe_ir::Operand::register(whole, it)));
    }

    fn rewrite(&mut self, step: &Step, operand: &Operand) {
        let (problem, Some(site)) = (self.task.problem, operand.site) else { return };
        let first = problem.pieces[operand.pieces.start];
        let Some(start) = self.solution.assignment.starts[operand.pieces.start] else {
            return first.into_iter().for_each(|value| self.fold(site, operand, value));
        };
        let is_whole = !operand.is_use() && operand.width() == 1 && step.kind != Kind::Insertion;
        let widening = first
            .zip(operand.view)
            .filter(|_| is_whole)
            .and_then(|(value, view)| self.widening(value, start, view.shape));
        let data = &mut self.out.function[site.inst];
        data.operands.extend(widening);
        let Some(written) = data.operands[site.index].as_reg_mut() else { return };
        written
            .flags
            .set(RegFlags::UNDEF, operand.is_use() && problem.values_of(operand).next().is_none());
        if let Some(view) = operand.view {
            (written.reg, written.subreg) = (view.register(start), None);
            written.flags |= RegFlags::RENAMABLE;
        }
    }

    fn fold(&mut self, site: OperandRef, operand: &Operand, value: Value) {
        let (Some(slot), Some(view)) = (self.solution.slots.of_value[value], operand.view) else {
            return;
        };
        let access = self.access(
            slot,
            MemFlags::LOAD,
            Some(self.out.geometry.table.spill_size(view.class).into()),
        );
        self.out.folds.push((site, self.objects[slot], access));
    }
}

impl Output<'_> {
    /// The changes that move operands, and so must wait until all banks are written.
    pub(super) fn change_forms(&mut self) -> Result {
        let lacks = |inst: Inst| unsupported(inst, "the form that was counted on does not exist");
        for (site, slot, access) in std::mem::take(&mut self.folds) {
            let Some(mut data) = folded(self.machine, self.function, site, Some(slot)) else {
                return lacks(site.inst);
            };
            data.memory.push(access);
            self.function[site.inst] = data;
        }
        for inst in std::mem::take(&mut self.untied) {
            let Some(mut data) =
                self.geometry.target.untied(self.machine, self.function, &self.function[inst])
            else {
                return lacks(inst);
            };
            let is_widening = |it: &&mirlathe_ir::Operand| {
                it.as_reg().is_some_and(|it| {
                    it.is_def() && it.is_implicit() && !it.flags.contains(RegFlags::DEAD)
                })
            };
            let lost = self.function[inst]
                .operands
                .iter()
                .filter(is_widening)
                .filter(|it| !data.operands.contains(it));
            data.operands.extend(lost.cloned().collect::<Vec<_>>());
            self.function[inst] = data;
        }
        Ok(())
    }
}
