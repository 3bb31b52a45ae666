//! Instructions that compute with lane masks.

use mirlathe_semantics::{Mask, MaskStep, Meaning};

use super::decoder::{Decoded, Decoder};
use super::location::{contents, literal};
use crate::code::Known;
use crate::program::*;

impl Decoder<'_> {
    /// Adds the steps that `known` takes where it stands, if it is such an instruction.
    pub(super) fn mask_steps(&mut self, known: &Known) -> Decoded {
        let (Meaning::Masks(program), Some(active)) = (&known.meaning, self.active_mask()) else {
            return Ok(());
        };
        let flags = known.opcode.implicit_defs().map(|reg| self.locate_physical(reg).place);
        let flags: Vec<_> = flags.filter(|place| !place.overlaps(active)).collect();
        if program.is_pseudo {
            flags.into_iter().for_each(|place| self.fill(place, Literal::Nothing(Lack::Clobbered)));
        } else {
            let (mut operation, _) = self.operation(known, Kind::PURE)?;
            operation.outputs.retain(|(_, place)| flags.contains(place));
            self.push(operation);
        }
        program.steps.iter().try_for_each(|step| self.mask_step(known, step))
    }

    pub(super) fn mask_step(&mut self, known: &Known, step: &MaskStep) -> Decoded {
        let (data, active) = (&*known.data, self.active_mask().cloned().unwrap_or_default());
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
        let index = if let Mask::Operand(index) = step.to { Some(index) } else { None };
        let location =
            index.and_then(|it| data.reg(it)).map(|result| self.locate(result)).transpose()?;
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
        index
            .zip(location)
            .map_or(Ok(()), |(index, location)| self.surround(known, index, &location))
    }
}
