//! Instructions that compute with lane masks, or keep a scalar in a lane.

use mirlathe_ir::{InstData, Reg};
use mirlathe_target::{LaneSpill, Mask, MaskProgram, MaskStep, Opcode};

use super::places::{Writer, contents, literal};
use super::{Decoded, Decoder};
use crate::program::*;

/// Scalars in lanes are kept in the vector register's cell, from this bit on.
pub(super) const FIRST_LANE_BIT: u32 = 1024;

impl Decoder<'_> {
    /// Where `data` keeps a scalar, if it is a spill to a lane or a reload from one.
    pub(super) fn lane_of(&mut self, data: &InstData) -> Option<(LaneSpill, Part)> {
        let spill = self.waves?.lane_spill(data)?;
        let [vector] = self.locate(data.reg(spill.vector)?).ok()?.place.parts[..] else {
            return None;
        };
        let offset = FIRST_LANE_BIT + vector.width * u32::from(spill.lane);
        (vector.offset == 0 && vector.width <= 32).then_some((spill, Part { offset, ..vector }))
    }

    /// Adds the steps of `data` if it is one of those. A spill spoils the register as a vector.
    pub(super) fn lane_spill(&mut self, data: &InstData) -> Decoded<bool> {
        let Some((spill, lane)) = self.lane_of(data) else { return Ok(false) };
        let (scalar, location) = self.read_operand(data, spill.scalar)?;
        if spill.scalar == 0 {
            self.set(location.place, [Source::Part(lane)].into());
        } else {
            self.set(Place::of(lane, false), scalar);
            self.fill(
                Place::of(Part::low(lane.cell, lane.width), false),
                Literal::Nothing(Lack::Clobbered),
            );
        }
        Ok(true)
    }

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
