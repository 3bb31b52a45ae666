//! What a register operand reads and writes.

use mirlathe_ir::{InstData, Reg, RegOperand};
use mirlathe_targets::{Class, PhysReg};
use smallvec::smallvec;

use super::lanes::FIRST_LANE_BIT;
use super::{Decoded, Decoder};
use crate::Side;
use crate::geometry::Geometry;
use crate::program::*;

/// A register operand's bits. For a virtual register, the cache holds them under no register.
#[derive(Clone, Debug)]
pub(super) struct Location {
    pub(super) place: Place,
    /// If it is the low end of a larger register, the bits from there to that one's end.
    pub(super) room: u32,
    /// The width of the whole virtual register; 0 for a physical one.
    pub(super) whole: u32,
    /// How many bits it keeps of a copy from another kind of register, if not all.
    pub(super) kept_bits: Option<u32>,
    pub(super) is_scalable: bool,
    is_constant: bool,
    is_zero: bool,
}

/// How far `SUBREG_TO_REG` can widen a register.
const MOST_WIDENED_BITS: u32 = 512;

/// How an instruction writes a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Writer {
    /// As the hardware does.
    Machine,
    /// As `COPY` does, which may yet become a move or nothing.
    Copy,
    /// As a call does: only the bits named mean anything.
    Call,
}

pub(super) fn physical(geometry: &Geometry, reg: PhysReg) -> Place {
    let part = |bits: &crate::geometry::Bits| Part {
        cell: Cell::Reg(bits.container),
        offset: bits.offset,
        width: bits.width,
    };
    Place { parts: geometry.bits(reg).iter().map(part).collect(), per_lane: false }
}

pub(super) fn literal(literal: Literal, width: u32) -> Sources {
    smallvec![Source::Literal(literal, width)]
}

pub(super) fn undefined(width: u32) -> Sources {
    literal(Literal::Nothing(Lack::Undefined), width)
}

pub(super) fn contents(place: &Place) -> Sources {
    place.parts.iter().copied().map(Source::Part).collect()
}

/// `width` bits of `place` from `offset` on.
pub(super) fn slice(place: &Place, offset: u32, width: u32) -> Place {
    let mut start = 0;
    let parts = place.parts.iter().filter_map(|part| {
        let (from, to) = (offset.max(start), offset.saturating_add(width).min(start + part.width));
        start += part.width;
        (from < to).then(|| Part {
            cell: part.cell,
            offset: part.offset + from + part.width - start,
            width: to - from,
        })
    });
    Place { parts: parts.collect(), per_lane: place.per_lane }
}

impl Decoder<'_> {
    fn is_per_lane(&self, reg: PhysReg) -> bool {
        let container = self
            .geometry
            .bits(reg)
            .first()
            .map(|bits| self.geometry.table.register_name(bits.container));
        self.waves.zip(container).is_some_and(|(waves, name)| waves.is_per_lane(name))
    }

    pub(super) fn class_of(&self, operand: &RegOperand) -> Option<Class> {
        self.geometry.table.class(self.function[operand.reg.as_virt()?].class?.as_str())
    }

    pub(super) fn locate(&mut self, operand: &RegOperand) -> Decoded<Location> {
        let name = match operand.reg {
            Reg::Virt(vreg) => self
                .class_of(operand)
                .and(self.function[vreg].class)
                .or(self.function[vreg].ty.map(|ty| ty.0)),
            reg => reg.as_phys(),
        };
        let key = name.map(|name| (name, operand.subreg, operand.reg.as_virt().is_some()));
        let known = key.map(|key| {
            self.located.get(&key).cloned().unwrap_or_else(|| {
                let found = self.work_out(operand);
                self.located.insert(key, found.clone());
                found
            })
        });
        let Some(mut location) = known.flatten() else {
            return self.doubt(format!(
                "the bits of {} are not known",
                self.function.show_operand(&(*operand).into())
            ));
        };
        if let Reg::Virt(vreg) = operand.reg {
            location.place.parts[0].cell = Cell::VReg(vreg);
        }
        Ok(location)
    }

    fn work_out(&mut self, operand: &RegOperand) -> Option<Location> {
        let (geometry, table) = (self.geometry, self.geometry.table);
        let index =
            operand.subreg.map(|name| table.sub_index(name.as_str()).ok_or(())).transpose().ok()?;
        let Reg::Virt(vreg) = operand.reg else {
            let reg = self.subtarget.physical(operand.reg)?;
            return Some(self.locate_physical(
                index.map_or(Some(reg), |index| table.sub_register(reg, index))?,
            ));
        };
        let class = self.class_of(operand);
        // Pointers and scalable vectors are only ever copied whole.
        let typed = || {
            self.function[vreg].ty.map(|ty| ty.bits().unwrap_or(4096).min(CELL_BITS.into()) as u32)
        };
        let whole = class.map(|class| geometry.value_width(class)).or_else(typed)?;
        let (offset, width, room) = match index {
            Some(index) => geometry
                .range(class?, index)
                .map(|range| (range.offset, range.width, range.room))?,
            None => (0, whole, whole),
        };
        let sample = class.and_then(|class| table.members(class).next());
        let per_lane = sample.map_or(self.waves.is_some(), |reg| self.is_per_lane(reg));
        let place = Place::of(Part { cell: Cell::VReg(vreg), offset, width }, per_lane);
        let sample = sample.filter(|_| index.is_none());
        let kept_bits = sample.and_then(|reg| self.semantics.kept_bits(table.register_name(reg)));
        let is_scalable = sample.is_some_and(|reg| geometry.is_scalable(reg));
        Some(Location {
            place,
            room,
            whole,
            kept_bits,
            is_scalable,
            is_constant: false,
            is_zero: false,
        })
    }

    pub(super) fn locate_physical(&mut self, reg: PhysReg) -> Location {
        let (geometry, table) = (self.geometry, self.geometry.table);
        let place = Place { per_lane: self.is_per_lane(reg), ..physical(geometry, reg) };
        self.shared.containers.extend(geometry.bits(reg).iter().map(|bits| bits.container));
        let room = match geometry.bits(reg) {
            [only] if only.offset == 0 => geometry.width(only.container),
            _ => place.width(),
        };
        let is_zero = self.semantics.is_zero(table.register_name(reg));
        Location {
            place,
            room,
            whole: 0,
            kept_bits: self.semantics.kept_bits(table.register_name(reg)),
            is_scalable: geometry.is_scalable(reg),
            is_constant: is_zero || table.is_constant(reg),
            is_zero,
        }
    }

    /// The operand's bits, as far as the class that the opcode wants there has any.
    pub(super) fn locate_as(
        &mut self,
        operand: &RegOperand,
        class: Option<Class>,
    ) -> Decoded<Location> {
        let mut location = self.locate(operand)?;
        if let Some(class) =
            class.filter(|_| location.place.parts.len() == 1 && self.waves.is_none())
        {
            location.place = slice(&location.place, 0, self.geometry.value_width(class));
        }
        Ok(location)
    }

    /// What the use `operand` of `data` reads. In the second function a physical register holds what
    /// it holds, whatever a flag says.
    pub(super) fn read(
        &mut self,
        data: &InstData,
        operand: &RegOperand,
        location: &Location,
    ) -> Decoded<Sources> {
        let width = location.place.width();
        if location.is_zero {
            return Ok(literal(Literal::Zero, width));
        }
        if !operand.is_undef() {
            return Ok(contents(&location.place));
        }
        // `XOR32rr undef $eax, undef $eax` is zero only because both are the same.
        let is_twin =
            |other: &&RegOperand| other.is_use() && other.is_undef() && other.reg == operand.reg;
        let first = data.regs().map(|(_, other)| other).find(is_twin);
        if operand.reg.as_phys().is_some()
            && !operand.is_implicit()
            && first.is_some_and(|first| !std::ptr::eq(first, operand))
        {
            return Ok(literal(Literal::SameUndef, width));
        }
        // Another operand may say that a part of it matters after all.
        let mut sources = undefined(width);
        for (_, other) in data
            .regs()
            .filter(|(_, other)| other.is_use() && other.is_implicit() && !other.is_undef())
        {
            let part = self.locate(other)?.place;
            if part.overlaps(&location.place) {
                let is_low =
                    part.parts[0].offset == 0 && part.parts[0].cell == location.place.parts[0].cell;
                sources =
                    contents(&slice(&location.place, 0, if is_low { part.width() } else { width }));
                sources.extend(
                    undefined(width.saturating_sub(part.width())).into_iter().filter(|_| is_low),
                );
            }
        }
        let is_actual = self.side == Side::After && operand.reg.as_phys().is_some();
        Ok(if is_actual { contents(&location.place) } else { sources })
    }

    /// The sources of operand `index` of `data`, a register.
    pub(super) fn read_operand(
        &mut self,
        data: &InstData,
        index: usize,
    ) -> Decoded<(Sources, Location)> {
        let Some(operand) = data.reg(index) else {
            return self.doubt("an operand is not a register");
        };
        let location = self.locate(operand)?;
        Ok((self.read(data, operand, &location)?, location))
    }

    pub(super) fn set(&mut self, to: Place, from: Sources) {
        if to.width() > 0 {
            self.program.written.extend(to.parts.iter().map(|part| part.cell));
            self.steps.push(Step::Set { inst: self.inst, to, from });
        }
    }

    pub(super) fn fill(&mut self, to: Place, with: Literal) {
        let width = to.width();
        self.set(to, literal(with, width));
    }

    /// Where a write to `location` goes. A constant register takes none.
    pub(super) fn destination(&mut self, location: &Location) -> Place {
        let place = if location.is_constant { Place::default() } else { location.place.clone() };
        self.program.written.extend(place.parts.iter().map(|part| part.cell));
        place
    }

    /// Adds the steps for what a write to `location` by the definition `operand` of `data` does to
    /// the bits around it.
    pub(super) fn surround(
        &mut self,
        data: &InstData,
        operand: &RegOperand,
        location: &Location,
        writer: Writer,
    ) -> Decoded {
        let nothing = Literal::Nothing(Lack::Undefined);
        let Some(&part) = location.place.parts.first().filter(|_| !location.is_constant) else {
            return Ok(());
        };
        let around = |offset, end: u32| {
            Place::of(
                Part { offset, width: end.saturating_sub(offset), ..part },
                location.place.per_lane,
            )
        };
        let (end, full) = (part.offset + part.width, self.locate(operand)?.place.parts[0].width);
        self.fill(around(end, part.offset + full), nothing);
        let is_whole_undef =
            operand.is_undef() && operand.subreg.is_some() && operand.reg.as_virt().is_some();
        if is_whole_undef {
            let mut start = 0;
            for written in self.parts_written(data, operand)? {
                self.fill(around(start, written.offset), nothing);
                start = start.max(written.offset + written.width);
            }
            self.fill(around(start, location.whole), nothing);
        }
        let clears = location.room > full
            && writer != Writer::Call
            && self.semantics.clears_above(data, full);
        let above = match (writer, self.side) {
            _ if !clears => None,
            (Writer::Copy, Side::Before) if is_whole_undef => None,
            (Writer::Copy, Side::Before) => Some(Literal::LikelyZero),
            _ => Some(Literal::Zero),
        };
        match above {
            Some(zero) => self.fill(around(part.offset + full, part.offset + location.room), zero),
            None => self.forget_rest(data, location)?,
        }
        if operand.reg.as_virt().is_some_and(|vreg| self.widened.contains(&vreg)) {
            let above = if self.leaves_zeros(data, full) { Literal::Zero } else { nothing };
            self.fill(around(location.whole, MOST_WIDENED_BITS), above);
        }
        for part in &location.place.parts {
            if self.lane_holders.contains(&part.cell) {
                let lanes =
                    Part { offset: FIRST_LANE_BIT, width: CELL_BITS - FIRST_LANE_BIT, ..*part };
                self.fill(Place::of(lanes, false), Literal::Nothing(Lack::Clobbered));
            }
            let Cell::Reg(container) = part.cell else { continue };
            for &other in self.geometry.neighbours(container) {
                self.overwrite_neighbour(other, *part);
            }
        }
        Ok(())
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

    /// Whether `data` leaves zeros above the `bits` that it writes, even if copies are coalesced.
    fn leaves_zeros(&self, data: &InstData, bits: u32) -> bool {
        let source = data.reg(1).filter(|source| data.opcode == "COPY" && source.subreg.is_none());
        match source.and_then(|source| source.reg.as_virt()) {
            Some(source) => !self.loosely_defined.contains(&source),
            None => self.is_real(data) && self.semantics.clears_above(data, bits),
        }
    }

    /// An `implicit-def` of a larger register, with no use of it, says that its other bits do not
    /// matter. Without this the first function would insist on what they happened to hold.
    pub(super) fn forget_rest(&mut self, data: &InstData, location: &Location) -> Decoded {
        let [part] = location.place.parts[..] else { return Ok(()) };
        let mut end = 0;
        for (_, other) in
            data.regs().filter(|(_, other)| other.is_implicit() && other.reg.as_phys().is_some())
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
        if self.side == Side::Before && part.offset == 0 && !location.place.per_lane {
            let rest = Part { offset: part.width, width: end.saturating_sub(part.width), ..part };
            self.fill(Place::of(rest, false), Literal::Nothing(Lack::Undefined));
        }
        Ok(())
    }

    /// A register that overlaps in an unknown way becomes an unknown function of both.
    fn overwrite_neighbour(&mut self, neighbour: PhysReg, written: Part) {
        let whole = Part::low(Cell::Reg(neighbour), self.geometry.width(neighbour));
        let name = format!("the overlap of ${}", self.geometry.table.register_name(neighbour));
        if self.shared.containers.contains(&neighbour) {
            self.synthetic(&name, [whole, written], Place::of(whole, false));
        }
    }
}
