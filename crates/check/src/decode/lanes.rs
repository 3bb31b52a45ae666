//! Scalars that are kept in the lanes of a vector register, and moves of all its lanes.

use mirlathe_ir::OperandKind;
use mirlathe_semantics::{LaneSpill, Meaning};

use super::decoder::{Decoded, Decoder};
use super::location::FIRST_LANE_BIT;
use crate::code::Known;
use crate::program::*;

impl Decoder<'_> {
    /// Where `known` keeps a scalar, if it is a spill to a lane or a reload from one.
    pub(super) fn lane_of(&mut self, known: &Known) -> Option<(LaneSpill, Part)> {
        let Meaning::LaneSpill(spill) = known.meaning else { return None };
        let [vector] = self.locate(known.data.reg(spill.vector)?).ok()?.place.parts[..] else {
            return None;
        };
        let offset = FIRST_LANE_BIT + vector.width * u32::from(spill.lane);
        (vector.offset == 0 && vector.width <= 32).then_some((spill, Part { offset, ..vector }))
    }

    /// Adds the steps of `known` if it is one of those. A spill spoils the register as a vector.
    pub(super) fn lane_spill(&mut self, known: &Known) -> Decoded<bool> {
        let Some((spill, lane)) = self.lane_of(known) else { return self.whole_wave_move(known) };
        let (scalar, location) = self.read_operand(&known.data, spill.scalar)?;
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

    /// The cells that a move of all lanes writes and reads.
    fn whole_wave_cells(&mut self, known: &Known) -> Option<[Cell; 2]> {
        let mut cell = |index: usize| match self.locate(known.data.reg(index)?).ok()?.place.parts[..]
        {
            [part] if part.offset == 0 && part.width <= 32 => Some(part.cell),
            _ => None,
        };
        let register = cell(0)?;
        let other = cell(1);
        match known.data.operands.get(1)?.kind {
            OperandKind::Stack(slot) if !self.frame.cells.contains(&slot) => None,
            OperandKind::Stack(slot) if known.data.reg(0)?.is_use() => {
                Some([Cell::Slot(slot), register])
            }
            OperandKind::Stack(slot) => Some([register, Cell::Slot(slot)]),
            _ => Some([register, other?]),
        }
    }

    fn whole_wave_move(&mut self, known: &Known) -> Decoded<bool> {
        if known.meaning != Meaning::WholeWaveMove {
            return Ok(false);
        }
        let Some([to, from]) = self.whole_wave_cells(known) else { return Ok(false) };
        self.set(
            Place::of(Part::low(to, CELL_BITS), false),
            [Source::Part(Part::low(from, CELL_BITS))].into(),
        );
        Ok(true)
    }

    /// Notes the registers in whose lanes `known` may leave scalars.
    pub(super) fn note_lane_holders(&mut self, known: &Known) {
        let is_whole = known.meaning == Meaning::WholeWaveMove;
        let (lane, moved) = (self.lane_of(known), is_whole.then(|| self.whole_wave_cells(known)));
        self.lane_holders.extend(
            lane.map(|(_, part)| part.cell)
                .into_iter()
                .chain(moved.flatten().into_iter().flatten()),
        );
    }
}
