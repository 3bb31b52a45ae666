//! Where a register operand is, and what it reads.

use mirlathe_ir::{InstData, Reg, RegOperand};
use mirlathe_semantics::Meaning;
use mirlathe_targets::{Class, PhysReg};

use super::decoder::{Decoded, Decoder};
use super::location::{Location, contents, literal, physical, slice, undefined};
use crate::program::*;

impl Decoder<'_> {
    fn is_per_lane(&self, reg: Reg) -> bool {
        self.machine.waves().is_some_and(|waves| waves.is_per_lane(self.function, reg))
    }

    fn is_ordinary(&self, reg: PhysReg) -> bool {
        self.machine.roles().interchangeable.contains(self.machine.table, reg)
    }

    pub(super) fn class_of(&self, operand: &RegOperand) -> Option<Class> {
        self.geometry.table.class(self.function[operand.reg.as_virt()?].class?.as_str())
    }

    pub(super) fn locate(&mut self, operand: &RegOperand) -> Decoded<Location> {
        let is_generic = operand.reg.as_virt().is_some() && self.class_of(operand).is_none();
        let name = match operand.reg {
            Reg::Virt(vreg) if is_generic => self.function[vreg].ty.map(|ty| ty.0),
            Reg::Virt(vreg) => self.function[vreg].class,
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
            let operand = self.function.show_operand(&(*operand).into());
            return self.doubt(format!("the bits of {operand} are not known"));
        };
        if let Reg::Virt(vreg) = operand.reg {
            location.place.parts[0].cell = Cell::VReg(vreg);
        }
        if is_generic {
            location.place.per_lane = self.is_per_lane(operand.reg);
        }
        Ok(location)
    }

    fn work_out(&mut self, operand: &RegOperand) -> Option<Location> {
        let (geometry, table) = (self.geometry, self.geometry.table);
        let index =
            operand.subreg.map(|name| table.sub_index(name.as_str()).ok_or(())).transpose().ok()?;
        let Reg::Virt(vreg) = operand.reg else {
            let reg = self.machine.subtarget.physical(operand.reg)?;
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
        let place = Place::of(
            Part { cell: Cell::VReg(vreg), offset, width },
            self.is_per_lane(operand.reg),
        );
        let sample =
            class.and_then(|class| table.members(class).next()).filter(|_| index.is_none());
        Some(Location {
            place,
            room,
            whole,
            kept_bits: sample.and_then(|reg| self.machine.kept_bits(reg)),
            is_scalable: sample.is_some_and(|reg| geometry.is_scalable(reg)),
            is_ordinary: class
                .and_then(|it| table.members(it).next())
                .is_some_and(|it| self.is_ordinary(it)),
            is_constant: false,
            is_zero: false,
        })
    }

    pub(super) fn locate_physical(&self, reg: PhysReg) -> Location {
        let (geometry, table) = (self.geometry, self.geometry.table);
        let per_lane = self.is_per_lane(Reg::phys(table.register_name(reg)));
        let place = Place { per_lane, ..physical(geometry, reg) };
        let room = match geometry.bits(reg) {
            [only] if only.offset == 0 => geometry.width(only.container),
            _ => place.width(),
        };
        let is_zero = place.parts.len() == 1 && self.machine.roles().zero.contains(table, reg);
        Location {
            place,
            room,
            whole: 0,
            kept_bits: self.machine.kept_bits(reg),
            is_scalable: geometry.is_scalable(reg),
            is_ordinary: self.is_ordinary(reg),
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
            class.filter(|_| location.place.parts.len() == 1 && self.machine.waves().is_none())
        {
            location.place = slice(&location.place, 0, self.geometry.value_width(class));
        }
        Ok(location)
    }

    /// What the use `operand` of `data` reads. An `undef` one has no value on either side: later passes
    /// may give it any register.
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
            let Some(kept) = location.kept_bits.filter(|&kept| kept < width) else {
                return Ok(contents(&location.place));
            };
            let mut sources = contents(&slice(&location.place, 0, kept));
            sources.extend(literal(Literal::Zero, width - kept));
            return Ok(sources);
        }
        // `XOR32rr undef $eax, undef $eax` is zero only because both are the same.
        let is_twin = |other: &&RegOperand| {
            other.is_use()
                && other.is_undef()
                && (other.reg, other.subreg) == (operand.reg, operand.subreg)
        };
        let first = data.regs().map(|(_, other)| other).find(is_twin);
        let computes =
            self.code.get(self.inst).is_some_and(|it| it.meaning == Meaning::Uninterpreted)
                && !data.is_phi();
        if computes && !operand.is_implicit() && first.is_some_and(|it| !std::ptr::eq(it, operand))
        {
            return Ok(literal(Literal::SameUndef, width));
        }
        // Another operand may say that a part of it matters after all.
        let mut sources = undefined(width);
        for (_, other) in data.regs().filter(|(_, it)| {
            it.is_use() && it.is_implicit() && !it.is_undef() && it.reg != Reg::None
        }) {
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
        Ok(sources)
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
}
