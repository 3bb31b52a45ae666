//! The instructions that only give values new names, as far as they do.

use mirlathe_ir::{Inst, InstData, Operand, OperandKind, OperandRef, Place, Reg, RegOperand};
use mirlathe_targets::amdgpu::names_exec;
use smallvec::{SmallVec, smallvec};

use super::registers::Register;
use super::{Builder, Values};
use crate::regalloc::failure::{Result, unsupported};
use crate::regalloc::problem::{Kind, Origin, Role};

impl<'g> Builder<'_, 'g> {
    /// The result of `inst`, if it is in a bank and the other operands from `extra` on do not matter.
    fn only_result(
        &mut self,
        inst: Inst,
        extra: usize,
    ) -> Result<Option<(RegOperand, Register<'g>)>> {
        let data = &self.function[inst];
        let Some(&result) = data.reg(0).filter(|it| it.is_def() && it.subreg.is_none()) else {
            return unsupported(inst, "it has no result, or defines a part");
        };
        let is_mask = |it: &RegOperand| it.is_use() && names_exec(it);
        if !data.operands.iter().skip(extra).all(|it| it.as_reg().is_some_and(is_mask)) {
            return Ok(None);
        }
        Ok(self
            .resolve(Some(inst), &result)?
            .filter(|it| !it.is_high)
            .map(|register| (result, register)))
    }

    /// Whether an `IMPLICIT_DEF` needs no step.
    pub(super) fn read_undefined(&mut self, inst: Inst) -> Result<bool> {
        let Some((result, register)) = self.only_result(inst, 1)? else { return Ok(false) };
        self.assign(&result, &register, smallvec![None; register.width]);
        Ok(true)
    }

    /// Whether a `COPY` needs no step.
    pub(super) fn read_copy(&mut self, inst: Inst) -> Result<bool> {
        let Some((result, to)) = self.only_result(inst, 2)? else { return Ok(false) };
        let Some(&source) = self.function[inst].reg(1) else {
            return unsupported(inst, "it copies no register");
        };
        let Some(from) = self.resolve(Some(inst), &source)? else { return Ok(false) };
        let values = match to.physical {
            Some(_) => self.read_from(inst, &source, &from)?,
            None => self.held_by(inst, &source, &from)?,
        };
        if from.lies_like(&to) {
            self.assign(&result, &to, values);
        } else if values.iter().all(Option::is_none) {
            self.assign(&result, &to, smallvec![None; to.width]);
        } else if self.files[from.bank].bank.is_per_lane && !self.files[to.bank].bank.is_per_lane {
            return unsupported(
                inst,
                "it copies a vector to a scalar register, as before `si-fix-sgpr-copies`",
            );
        } else if from.is_high && from.physical.is_some() {
            return unsupported(inst, "it copies the high part of a physical register");
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// `REG_SEQUENCE`, `INSERT_SUBREG` or `SUBREG_TO_REG`, as `name` says.
    pub(super) fn read_assembly(&mut self, inst: Inst, name: &str) -> Result {
        let data = self.function[inst].clone();
        let explicit = data
            .operands
            .iter()
            .take_while(|it| it.as_reg().is_none_or(|it| !it.is_implicit()))
            .count();
        let result = self
            .only_result(inst, explicit)?
            .and_then(|(operand, whole)| Some((operand, operand.reg.as_virt()?, whole)));
        let Some((result, vreg, whole)) = result else {
            return unsupported(inst, "it has implicit operands, or a physical result");
        };
        let mut values: Values = smallvec![None; whole.width];
        let mut parts = SmallVec::<[(RegOperand, Register); 4]>::new();
        parts.extend(data.reg(1).filter(|_| name == "INSERT_SUBREG").map(|&base| (base, whole)));
        for index in (if name == "REG_SEQUENCE" { 1 } else { 2 }..explicit).step_by(2) {
            let (Some(&source), Some(&OperandKind::SubRegIndex(part))) =
                (data.reg(index), data.operands.get(index + 1).map(|it| &it.kind))
            else {
                return unsupported(inst, "its operands are not registers with named indices");
            };
            parts.push((source, self.resolve_virtual(Some(inst), vreg, Some(part))?));
        }
        parts.sort_by_key(|it| it.1.is_high);
        for (source, part) in parts {
            let from = self.resolve(Some(inst), &source)?;
            let held = from.map(|from| self.read_from(inst, &source, &from)).transpose()?;
            let is_undefined = held.as_ref().is_some_and(|it| it.iter().all(Option::is_none));
            let Some(cells) = values.get_mut(part.first..part.first + part.width) else {
                return unsupported(inst, "a part lies outside the register");
            };
            let bits = |it: &Register| it.view.map(|view| view.bits);
            let is_partial =
                part.width == 1 && (bits(&part) < bits(&whole) || part.shape < whole.shape);
            let base = cells[0].filter(|_| is_partial);
            if from.is_some_and(|it| it.width != part.width) {
                return unsupported(inst, "a part has another size than its place");
            } else if is_undefined {
                continue;
            } else if let Some(held) = held
                .as_ref()
                .filter(|_| base.is_none() && from.is_some_and(|it| it.lies_like(&part)))
            {
                cells.copy_from_slice(held);
                continue;
            }
            let mut copy = InstData::new("COPY", [Operand::def(Reg::None), source.into()]);
            copy.debug_location = data.debug_location;
            let copy = self.function.insert_inst(Place::Before(inst), copy);
            let made = self.new_values(&part, Origin::Step(self.block));
            self.step(part.bank, copy).kind =
                if is_partial { Kind::Insertion } else { Kind::Plain };
            let def = self.add_operand(
                Role::Def,
                &part,
                &made,
                Some(OperandRef { inst: copy, index: 0 }),
            );
            if base.is_some() {
                let kept = self.add_operand(Role::Use, &part, &[base], None);
                self.step(part.bank, copy).operands[kept].tie = Some(def);
            }
            if let Some((from, held)) = from.zip(held) {
                self.step(from.bank, copy);
                self.add_operand(
                    Role::Use,
                    &from,
                    &held,
                    Some(OperandRef { inst: copy, index: 1 }),
                );
            }
            self.confine_high_copy(part.bank);
            self.close_steps();
            cells.copy_from_slice(&made);
        }
        self.assign(&result, &whole, values);
        Ok(())
    }

    /// A copy from or to a high part reaches only the cells that have one, as on x86.
    pub(super) fn confine_high_copy(&mut self, bank: usize) {
        let Some(step) = &mut self.open[bank] else { return };
        let Some(high) = step.operands.iter().filter_map(|it| it.view).find(|view| view.is_high)
        else {
            return;
        };
        step.operands
            .iter_mut()
            .filter(|it| it.view.is_some())
            .for_each(|it| it.starts &= high.starts);
    }
}
