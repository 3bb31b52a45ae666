//! Instructions that compute with lane masks.

use mirlathe_ir::{InstData, Reg};
use mirlathe_targets::{Mask, MaskProgram, MaskStep, Opcode};

use super::places::{Writer, contents, literal};
use super::{Decoded, Decoder};
use crate::program::*;

impl Decoder<'_> {
    pub(super) fn active_mask(&mut self) -> Option<Place> {
        let reg = self.geometry.table.register(self.waves?.active_mask(self.subtarget))?;
        Some(self.locate_physical(reg).place)
    }

    pub(super) fn mask_program(&self, data: &InstData) -> Option<MaskProgram> {
        let is_plain = |operand: &mirlathe_ir::Operand| {
            operand.as_imm().is_some()
                || operand.as_block().is_some()
                || operand.as_reg().is_some_and(|reg| reg.reg != Reg::None)
        };
        self.waves?
            .mask_program(self.subtarget, data)
            .filter(|_| data.operands.iter().all(is_plain))
    }

    /// Adds the steps that `data` takes where it stands, if it is such an instruction.
    pub(super) fn mask_steps(&mut self, data: &InstData, opcode: Opcode) -> Decoded<bool> {
        let (Some(program), Some(active)) = (self.mask_program(data), self.active_mask()) else {
            return Ok(false);
        };
        let flags = opcode.implicit_defs().map(|reg| (reg, self.locate_physical(reg).place));
        let flags: Vec<_> = flags.filter(|(_, place)| !place.overlaps(&active)).collect();
        if program.is_pseudo {
            flags
                .into_iter()
                .for_each(|(_, place)| self.fill(place, Literal::Nothing(Lack::Clobbered)));
        } else {
            let (mut operation, _) = self.operation(data, opcode, Kind::Pure)?;
            operation.outputs.retain(|(_, place)| flags.iter().any(|(_, flag)| flag == place));
            self.push(operation);
        }
        program.steps.iter().try_for_each(|step| self.mask_step(data, step))?;
        Ok(true)
    }

    pub(super) fn mask_step(&mut self, data: &InstData, step: &MaskStep) -> Decoded {
        let active = self.active_mask().unwrap_or_default();
        let scratch = Place::of(Part::low(Cell::Inside(self.inst), active.width()), false);
        let mut read = |mask: Mask| match mask {
            Mask::Active => Ok(contents(&active)),
            Mask::Scratch => Ok(contents(&scratch)),
            Mask::Operand(index) => match data.imm(index) {
                Some(value) => Ok(literal(Literal::Const(value as u64), active.width())),
                None => Ok(self.read_operand(data, index)?.0),
            },
        };
        let from = [read(step.from[0])?, read(step.from[1])?];
        let result = if let Mask::Operand(index) = step.to { data.reg(index) } else { None };
        let location = result.map(|result| self.locate(result)).transpose()?;
        let to = match (&location, step.to) {
            (Some(location), _) => self.destination(location),
            (None, Mask::Active) => active,
            (None, _) => scratch,
        };
        self.program.written.extend(to.parts.iter().map(|part| part.cell));
        match (step.logic, from) {
            (Some(logic), from) => {
                self.steps.push(Step::Logic { inst: self.inst, to, logic, from: Box::new(from) })
            }
            (None, [from, _]) => self.set(to, from),
        }
        result.zip(location).map_or(Ok(()), |(result, location)| {
            self.surround(data, result, &location, Writer::Machine)
        })
    }
}
