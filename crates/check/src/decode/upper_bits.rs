//! What a write does to the bits round the register that it names.

use mirlathe_ir::{InstData, Operand, Reg, RegOperand, VReg};
use mirlathe_semantics::{Above, Meaning};
use mirlathe_targets::{PhysReg, Properties};
use rustc_hash::FxHashMap;

use super::decoder::{Decoded, Decoder};
use super::location::{FIRST_LANE_BIT, Location, literal, undefined};
use crate::code::Known;
use crate::program::*;
use crate::verdict::Side;

/// How far `SUBREG_TO_REG` can widen a register.
const MOST_WIDENED_BITS: u32 = 512;

/// Whether `known` may yet become a move or nothing.
fn is_copy(known: &Known) -> bool {
    use Meaning::*;
    matches!(known.meaning, Copy | Kill | ExtractSubreg | InsertSubreg | SubregToReg | RegSequence)
}

/// The whole virtual register that `known` copies, if it is a `COPY` of one.
fn copied(known: &Known) -> Option<VReg> {
    let source =
        known.data.reg(1).filter(|it| known.meaning == Meaning::Copy && it.subreg.is_none());
    source?.reg.as_virt()
}

impl Decoder<'_> {
    /// What a move into `result` would do above it.
    pub(super) fn above_move(&self, result: &RegOperand) -> Above {
        let copy = InstData::new("COPY", [Operand::from(*result), Operand::using(Reg::None)]);
        let decoded = self.machine.decode(self.function, &copy);
        decoded.and_then(|it| Some(it.footprint.write(0)?.above)).unwrap_or(Above::Unknown)
    }

    /// Notes the sources of `SUBREG_TO_REG`, and all that is copied into those.
    pub(super) fn note_widened(&mut self) {
        let widening = self.code.iter().filter(|(_, known)| known.meaning == Meaning::SubregToReg);
        let mut pending: Vec<VReg> =
            widening.filter_map(|(_, it)| it.data.operands.get(2)?.as_vreg()).collect();
        let mut sources: FxHashMap<VReg, Vec<VReg>> = FxHashMap::default();
        for (_, known) in self.code.iter().filter(|_| !pending.is_empty()) {
            if let Some((to, from)) =
                known.data.operands.first().and_then(Operand::as_vreg).zip(copied(known))
            {
                sources.entry(to).or_default().push(from);
            }
        }
        while let Some(vreg) = pending.pop() {
            if self.widened.insert(vreg) {
                pending.extend(sources.remove(&vreg).into_iter().flatten());
            }
        }
    }

    /// Gives the cell of a widened register what operand `index` leaves above it. A copy may be
    /// coalesced, and so has only what its source had.
    pub(super) fn widen(&mut self, known: &Known, index: usize, location: &Location) -> Decoded {
        let Some(result) = known.data.reg(index) else { return Ok(()) };
        let Some(vreg) = result.reg.as_virt().filter(|it| self.widened.contains(it)) else {
            return Ok(());
        };
        let width = MOST_WIDENED_BITS.saturating_sub(location.whole);
        let rest = |vreg| Part { cell: Cell::VReg(vreg), offset: location.whole, width };
        let above =
            known.footprint.write(index).filter(|_| result.subreg.is_none()).map(|it| it.above);
        let is_as_wide =
            copied(known).is_some() && self.read_operand(&known.data, 1)?.1.whole == location.whole;
        let from = match (copied(known).filter(|_| is_as_wide), above) {
            (Some(source), Some(Above::Cleared)) => [Source::Part(rest(source))].into(),
            _ if known.opcode.is(Properties::TARGET_INDEPENDENT) => undefined(width),
            (_, Some(Above::Cleared)) => literal(Literal::Zero, width),
            (_, Some(Above::Unknown)) => literal(Literal::Unknown, width),
            _ => undefined(width),
        };
        self.set(Place::of(rest(vreg), location.place.per_lane), from);
        Ok(())
    }

    /// Adds the steps for what the write of operand `index`, to `location`, does to the bits round it.
    pub(super) fn surround(&mut self, known: &Known, index: usize, location: &Location) -> Decoded {
        let nothing = Literal::Nothing(Lack::Undefined);
        let first = location.place.parts.first().filter(|_| !location.is_constant);
        let Some((&part, operand)) = first.zip(known.data.reg(index)) else { return Ok(()) };
        let around = |offset, end: u32| {
            Place::of(
                Part { offset, width: end.saturating_sub(offset), ..part },
                location.place.per_lane,
            )
        };
        let full = self.locate(operand)?.place.parts[0].width.min(location.room);
        self.fill(around(part.offset + part.width, part.offset + full), nothing);
        let is_whole_undef =
            operand.is_undef() && operand.subreg.is_some() && operand.reg.as_virt().is_some();
        if is_whole_undef {
            let mut start = 0;
            for written in self.parts_written(&known.data, operand)? {
                self.fill(around(start, written.offset), nothing);
                start = start.max(written.offset + written.width);
            }
            self.fill(around(start, location.whole), nothing);
        }
        let above = match known.footprint.write(index).map(|it| it.above) {
            _ if location.room <= full || location.place.parts.len() > 1 => Above::Kept,
            _ if is_copy(known) && is_whole_undef && self.side == Side::Before => Above::Kept,
            _ if is_copy(known) && known.meaning != Meaning::Copy => self.above_move(operand),
            // The text of inline asm decides, where for a call its mask has.
            Some(Above::Undefined) if known.data.is_inline_asm() => Above::Unknown,
            above => above.unwrap_or(Above::Unknown),
        };
        let rest = around(part.offset + full, part.offset + location.room);
        match above {
            Above::Cleared if is_copy(known) && self.side == Side::Before => {
                self.fill(rest, Literal::LikelyZero)
            }
            Above::Cleared => self.fill(rest, Literal::Zero),
            Above::Unknown => self.fill(rest, Literal::Unknown),
            Above::Kept | Above::Undefined => self.forget_rest(&known.data, location)?,
        }
        self.widen(known, index, location)?;
        location.place.parts.iter().for_each(|&part| self.spoil_aliases(part));
        Ok(())
    }

    /// A write to `part` spoils the scalars in its lanes, and the registers that overlap it in ways
    /// that bit ranges do not show.
    fn spoil_aliases(&mut self, part: Part) {
        if self.lane_holders.contains(&part.cell) {
            let lanes = Part { offset: FIRST_LANE_BIT, width: CELL_BITS - FIRST_LANE_BIT, ..part };
            self.fill(Place::of(lanes, false), Literal::Nothing(Lack::Clobbered));
        }
        let (Cell::Reg(container), registers) = (part.cell, self.registers) else { return };
        let is_named = |other: &&PhysReg| registers.containers.contains(*other);
        for &other in self.geometry.neighbours(container).iter().filter(is_named) {
            let whole = Part::low(Cell::Reg(other), self.geometry.width(other));
            let name = format!("the overlap of ${}", self.geometry.table.register_name(other));
            self.synthetic(&name, [whole, part], Place::of(whole, false));
        }
    }

    /// The parts of `def`'s virtual register that `data` writes, lowest first.
    fn parts_written(&mut self, data: &InstData, def: &RegOperand) -> Decoded<Vec<Part>> {
        let defs = data.regs().map(|(_, other)| other);
        let defs = defs.filter(|it| it.is_def() && it.reg == def.reg && it.subreg.is_some());
        let parts = defs.map(|other| Ok(self.locate(other)?.place.parts[0]));
        let mut parts = parts.collect::<Decoded<Vec<Part>>>()?;
        parts.sort_by_key(|part| part.offset);
        Ok(parts)
    }

    /// An `implicit-def` of a larger register, with no use of it, says that its other bits do not
    /// matter. Without this the first function would insist on what they happened to hold.
    pub(super) fn forget_rest(&mut self, data: &InstData, location: &Location) -> Decoded {
        let [part] = location.place.parts[..] else { return Ok(()) };
        let mut end = 0;
        for (_, other) in
            data.regs().filter(|(_, it)| it.is_implicit() && it.reg.as_phys().is_some())
        {
            match self.locate(other)?.place.parts[..] {
                [larger] if larger.overlaps(&part) && other.is_def() => {
                    end = end.max(larger.offset + larger.width)
                }
                [larger]
                    if larger.overlaps(&part) && larger.width > part.width && !other.is_undef() =>
                {
                    return Ok(());
                }
                _ => {}
            }
        }
        if part.offset == 0 && !location.place.per_lane && end > part.width {
            let rest =
                Place::of(Part { offset: part.width, width: end - part.width, ..part }, false);
            match self.side {
                Side::Before => self.fill(rest, Literal::Nothing(Lack::Undefined)),
                Side::After => self.forget(Some(self.inst), rest),
            }
        }
        Ok(())
    }
}
