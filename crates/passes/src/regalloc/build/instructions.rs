//! The instructions that stay.

use mirlathe_ir::{
    Inst, InstData, MemFlags, MemOperand, OperandKind, OperandRef, Pointer, Reg, RegFlags,
    RegOperand,
};
use mirlathe_semantics::{Effects, Instruction};
use mirlathe_targets::amdgpu::names_exec;
use mirlathe_targets::{Opcode, Properties};
use smallvec::SmallVec;

use super::registers::Register;
use super::{Builder, Values};
use crate::regalloc::failure::{Result, unsupported};
use crate::regalloc::geometry::View;
use crate::regalloc::problem::{Kind, Origin, Recipe, Role};

/// An operand in a bank: its index, itself, its cells, and its place in the step.
type Added<'g> = (usize, RegOperand, Register<'g>, usize);

impl<'g> Builder<'_, 'g> {
    pub(super) fn read_instruction(
        &mut self,
        inst: Inst,
        opcode: Opcode,
        is_terminator: bool,
    ) -> Result {
        let data = &self.function[inst];
        let written =
            data.regs().filter_map(|(index, it)| Some((usize::from(it.tied_def?), index)));
        let ties: SmallVec<[(usize, usize); 2]> =
            written.chain(opcode.ties().filter(|tie| data.reg(tie.1).is_some())).collect();
        let (mut uses, mut defs) = (SmallVec::<[Added; 4]>::new(), SmallVec::<[Added; 2]>::new());
        for index in 0..data.operands.len() {
            let operand = match &self.function[inst].operands[index].kind {
                &OperandKind::Reg(operand) => operand,
                OperandKind::RegMask(_) | OperandKind::CustomRegMask(_) => {
                    self.read_mask(inst, index)?;
                    continue;
                }
                _ => continue,
            };
            let Some(register) = self.resolve(Some(inst), &operand)? else {
                self.note_reserved(&operand);
                continue;
            };
            let is_other_part = |(_, it): (usize, &RegOperand)| {
                it.reg == operand.reg && it.subreg != operand.subreg
            };
            if operand.is_implicit() && self.function[inst].regs().any(is_other_part) {
                return unsupported(
                    inst,
                    "it names a part of its implicit operand, as if to index that",
                );
            } else if operand.is_def() && operand.subreg.is_some() {
                return unsupported(inst, "it defines a part of a register");
            } else if operand.is_def() {
                defs.push((index, operand, register, 0));
                continue;
            }
            let mut values = self.read_from(inst, &operand, &register)?;
            if !ties.iter().any(|tie| tie.1 == index)
                && self.substitute(OperandRef { inst, index }, opcode, &register, &values)
            {
                continue;
            } else if register.physical.is_some() {
                values.iter_mut().for_each(|value| {
                    *value = value.map(|it| self.problems[register.bank].afresh(it))
                });
            }
            self.step(register.bank, inst);
            let place =
                self.add_operand(Role::Use, &register, &values, Some(OperandRef { inst, index }));
            uses.push((index, operand, register, place));
        }
        let mut results = Values::new();
        for (index, operand, register, place) in &mut defs {
            let is_listed =
                !operand.is_implicit() && opcode.operand(*index).is_some_and(|it| it.early_clobber);
            let role = if is_listed || operand.flags.contains(RegFlags::EARLY_CLOBBER) {
                Role::EarlyDef
            } else {
                Role::Def
            };
            self.step(register.bank, inst);
            if register.physical.is_some() {
                self.define_fixed(*register, role);
                continue;
            }
            results = self.new_values(register, Origin::Step(self.block));
            *place = self.add_operand(
                role,
                register,
                &results,
                Some(OperandRef { inst, index: *index }),
            );
            self.assign(operand, register, results.clone());
        }
        ties.iter().try_for_each(|&tie| self.tie(inst, tie, &defs, &uses))?;
        if let [(0, result, register, _)] = defs[..]
            && result.reg.as_virt().is_some()
            && !is_terminator
        {
            if !ties.is_empty()
                && self.geometry.target.can_untie(self.machine.subtarget, &self.function[inst])
            {
                self.step(register.bank, inst).kind = Kind::Untiable;
            } else if uses.is_empty() {
                self.learn_recipe(inst, opcode, &register, &results);
            }
        }
        if opcode.is(Properties::TARGET_INDEPENDENT) && opcode.name() == "COPY" {
            uses.iter().for_each(|it| self.confine_high_copy(it.2.bank));
        }
        Ok(())
    }

    fn tie(
        &mut self,
        inst: Inst,
        (def, input): (usize, usize),
        defs: &[Added],
        uses: &[Added],
    ) -> Result {
        match (defs.iter().find(|it| it.0 == def), uses.iter().find(|it| it.0 == input)) {
            (None, None) => Ok(()),
            (Some(def), Some(input))
                if def.2.physical.is_some() && def.2.physical == input.2.physical =>
            {
                Ok(())
            }
            (Some(def), Some(input)) if def.2.view.is_some() && def.2.lies_like(&input.2) => {
                self.step(def.2.bank, inst).operands[input.3].tie = Some(def.3);
                Ok(())
            }
            _ => unsupported(inst, "it ties registers of different kinds"),
        }
    }

    fn read_mask(&mut self, inst: Inst, index: usize) -> Result {
        let mask = &self.function[inst].operands[index].kind;
        let known = self.masks.iter().position(|it| it == mask);
        if known.is_none() {
            for (file, problem) in self.files.iter().zip(&mut self.problems) {
                let Some(clobbers) = file.clobbers(self.geometry, mask) else {
                    return unsupported(inst, "its call mask is not known");
                };
                problem.clobbers.push(clobbers);
            }
            self.masks.push(mask.clone());
        }
        self.epoch += 1;
        for bank in 0..self.files.len() {
            let place = known.unwrap_or(self.masks.len() - 1);
            if self.step(bank, inst).clobbers.replace(place).is_some() {
                return unsupported(inst, "it has two call masks");
            }
        }
        Ok(())
    }

    fn note_reserved(&mut self, operand: &RegOperand) {
        if operand.is_def()
            && operand.reg.as_phys().is_some_and(|name| self.stack_pointers.contains(&name))
        {
            self.epoch += 1;
        }
    }

    /// Names a reserved register in place of a copy of it, if the operand can take that.
    fn substitute(
        &mut self,
        at: OperandRef,
        opcode: Opcode,
        register: &Register,
        values: &Values,
    ) -> bool {
        let (table, &[Some(value)], Some(view)) = (self.geometry.table, &values[..], register.view)
        else {
            return false;
        };
        let Some(&(reg, epoch)) = self.stand_ins.get(&(register.bank, value)) else { return false };
        // The zero register may mean something else to those.
        let is_special = opcode.is(Properties::SIDE_EFFECTS | Properties::TARGET_INDEPENDENT)
            && opcode.name() != "COPY";
        // With it an addition would be a move, which is another instruction to all who read it.
        let is_special =
            is_special || epoch.is_none() && opcode.can_move() && opcode.name() != "COPY";
        let wider = table.super_registers(reg).filter(|_| epoch.is_none());
        let mut sizes =
            [reg].into_iter().chain(table.sub_registers(reg).map(|it| it.1)).chain(wider);
        let fitting = sizes.find(|&it| table.class_contains(view.class, it));
        let Some(reg) = fitting.filter(|_| !is_special && epoch.is_none_or(|it| it == self.epoch))
        else {
            return false;
        };
        self.function[at.inst].operands[at.index] =
            mirlathe_ir::Operand::using(Reg::phys(table.register_name(reg)));
        true
    }

    /// Notes how to make `results` again, if `inst` needs nothing that can change.
    fn learn_recipe(
        &mut self,
        inst: Inst,
        opcode: Opcode,
        register: &Register<'g>,
        results: &Values,
    ) {
        let (geometry, data) = (self.geometry, &self.function[inst]);
        let (table, file) = (geometry.table, &self.files[register.bank]);
        let is_copy = opcode.is(Properties::TARGET_INDEPENDENT) && opcode.name() == "COPY";
        if let (true, Some(source), &[Some(value)]) = (
            is_copy,
            data.reg(1).and_then(|it| self.machine.subtarget.physical(it.reg)),
            &results[..],
        ) {
            let is_zero = self.machine.roles().zero.contains(table, source);
            if is_zero || self.machine.roles().stack_pointer.contains(table, source) {
                self.stand_ins
                    .insert((register.bank, value), (source, (!is_zero).then_some(self.epoch)));
            }
        }
        let Some(instruction) = (is_copy || opcode.is(Properties::REMATERIALIZABLE))
            .then(|| self.machine.decode(self.function, data))
            .flatten()
        else {
            return;
        };
        let flags = || data.regs().skip(1).filter(|(_, it)| it.is_def());
        let writes_flags = flags().next().is_some();
        let can_keep_flags = !writes_flags
            || flags().all(|(_, it)| it.flags.contains(RegFlags::DEAD))
                && geometry.target.keeping_flags(data).is_some();
        if !can_keep_flags || !self.is_repeatable(data, &instruction) {
            return;
        }
        let is_cheap = is_copy
            || instruction.footprint.access.is_none()
                && geometry.target.is_cheap(&instruction, data);
        let mut recipes = SmallVec::<[(InstData, Option<&View>); 2]>::new();
        match (register.width, opcode.operand(0).and_then(|it| it.class)) {
            (1, Some(class)) => recipes.push((data.clone(), geometry.view(class, false))),
            (1, None) => recipes.push((
                data.clone(),
                file.shapes
                    .get(register.shape)
                    .copied()
                    .filter(|it| is_copy && Some(it.bits) == register.view.map(|own| own.bits)),
            )),
            (2, _) => recipes.extend(
                geometry
                    .target
                    .halves(&instruction)
                    .into_iter()
                    .flatten()
                    .map(|it| (it, Some(file.shapes[0]))),
            ),
            _ => {}
        }
        let problem = &mut self.problems[register.bank];
        for ((mut data, view), &value) in recipes.into_iter().zip(results.iter().flatten()) {
            let Some(view) =
                view.filter(|it| it.bank == register.bank && (file.tracked - it.starts).is_empty())
            else {
                continue;
            };
            data.annotations.clear();
            problem.values[value].recipe = Some(problem.recipes.len());
            problem.recipes.push(Recipe {
                data,
                view,
                is_cheap: is_cheap && register.width == 1,
                writes_flags,
            });
        }
    }

    fn is_repeatable(&self, data: &InstData, instruction: &Instruction) -> bool {
        let (table, footprint) = (self.geometry.table, &instruction.footprint);
        let is_vector = data
            .reg(0)
            .zip(self.machine.waves())
            .is_some_and(|(it, waves)| waves.is_per_lane(self.function, it.reg));
        let is_steady = |operand: &RegOperand| match self.machine.subtarget.physical(operand.reg) {
            Some(reg) => {
                table.is_constant(reg)
                    || is_own_address(table.register_name(reg))
                    || is_vector && operand.is_implicit() && names_exec(operand)
            }
            None => operand.reg == Reg::None,
        };
        let is_constant = |access: &MemOperand| match access.pointer {
            _ if access.is_ordered() || access.flags.contains(MemFlags::STORE) => false,
            Some(Pointer::ConstantPool | Pointer::Got) => true,
            Some(Pointer::Object(object)) => {
                self.function[object].is_immutable && !self.info.frame.has_tail_call
            }
            _ => false,
        };
        let reads_constants = footprint.access.as_ref().is_none_or(|it| {
            !it.stores && !data.memory.is_empty() && data.memory.iter().all(is_constant)
        });
        (footprint.effects - Effects::NO_CODE).is_empty()
            && reads_constants
            && data.annotations.iter().all(|it| it.key == "debug-instr-number")
            && data.regs().all(|(_, it)| it.is_def() || is_steady(it))
    }
}

/// An address that is relative to x86's instruction pointer names a symbol, or else has an effect.
fn is_own_address(name: &str) -> bool {
    name == "rip"
}
