//! Scalars that are kept in the lanes of a vector register, and moves of all its lanes.

use mirlathe_ir::{InstData, OperandKind};
use mirlathe_targets::LaneSpill;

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
        let Some((spill, lane)) = self.lane_of(data) else { return self.whole_wave_move(data) };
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

    /// The cells that a move of all lanes writes and reads.
    fn whole_wave_cells(&mut self, data: &InstData) -> Option<[Cell; 2]> {
        let mut cell = |index: usize| match self.locate(data.reg(index)?).ok()?.place.parts[..] {
            [part] if part.offset == 0 && part.width <= 32 => Some(part.cell),
            _ => None,
        };
        let register = cell(0)?;
        let other = cell(1);
        match data.operands.get(1)?.kind {
            OperandKind::Stack(slot) if !self.frame.cells.contains(&slot) => None,
            OperandKind::Stack(slot) if data.reg(0)?.is_use() => Some([Cell::Slot(slot), register]),
            OperandKind::Stack(slot) => Some([register, Cell::Slot(slot)]),
            _ => Some([register, other?]),
        }
    }

    fn whole_wave_move(&mut self, data: &InstData) -> Decoded<bool> {
        if !self.waves.is_some_and(|waves| waves.moves_whole_wave(data)) {
            return Ok(false);
        }
        let Some([to, from]) = self.whole_wave_cells(data) else {
            return self.doubt("this moves inactive lanes");
        };
        self.set(
            Place::of(Part::low(to, CELL_BITS), false),
            [Source::Part(Part::low(from, CELL_BITS))].into(),
        );
        Ok(true)
    }

    /// Notes the registers in whose lanes `data` may leave scalars.
    pub(super) fn note_lane_holders(&mut self, data: &InstData) {
        let is_whole = self.waves.is_some_and(|waves| waves.moves_whole_wave(data));
        let (lane, moved) = (self.lane_of(data), is_whole.then(|| self.whole_wave_cells(data)));
        self.lane_holders.extend(
            lane.map(|(_, part)| part.cell)
                .into_iter()
                .chain(moved.flatten().into_iter().flatten()),
        );
    }
}
