//! Instructions that only move bits: copies, spills, constants and the like.

use mirlathe_ir::{InstData, Operand, OperandKind, Reg, RegOperand};
use mirlathe_targets::{Formula, Opcode, Properties, StackAccess};

use super::places::{Location, Writer, contents, literal, slice, undefined};
use super::{Decoded, Decoder};
use crate::Side;
use crate::program::*;

const BYTE: u32 = 8;

impl Decoder<'_> {
    /// Adds the steps of `data` if it is such an instruction.
    pub(super) fn copy_like(&mut self, data: &InstData, opcode: Opcode) -> Decoded<bool> {
        match data.opcode.as_str() {
            "BUNDLE" => {}
            "IMPLICIT_DEF" | "G_IMPLICIT_DEF" | "INIT_UNDEF" => {
                self.assign(data, Writer::Call, undefined)?
            }
            "KILL" => self.kill(data)?,
            "REG_SEQUENCE" | "INSERT_SUBREG" | "SUBREG_TO_REG" => self.assemble(data)?,
            "EXTRACT_SUBREG" => {
                let subreg = Some(self.index_name(data, 2)?);
                let source = data
                    .reg(1)
                    .filter(|source| source.subreg.is_none())
                    .map(|source| source.with_subreg(subreg));
                let Some(source) = source else { return self.doubt("this is a part of a part") };
                self.copy(
                    &InstData::new("COPY", [data.operands[0].clone(), source.into()]),
                    1,
                    Writer::Copy,
                )?;
            }
            _ => return self.target_move(data, opcode),
        }
        Ok(true)
    }

    fn target_move(&mut self, data: &InstData, opcode: Opcode) -> Decoded<bool> {
        let access = self
            .subtarget
            .stack_access(data)
            .filter(|access| self.frame.cells.contains(&access.object));
        let combined = self.subtarget.data_flow().and_then(|rules| rules.combined_parts(data));
        let is_register = |index| data.reg(index).is_some_and(|operand| operand.reg != Reg::None);
        if let Some(access) = access {
            return self.spill(data, opcode, access);
        } else if let Some(found) =
            self.subtarget.as_move(data).filter(|found| found.to == 0 && is_register(found.from))
        {
            self.copy(
                data,
                found.from,
                if data.opcode == "COPY" { Writer::Copy } else { Writer::Machine },
            )?;
        } else if let Some(parts) = combined.filter(|_| is_register(1) && is_register(2)) {
            self.combine(data, parts)?;
        } else {
            match self.semantics.formula(data) {
                Some(Formula::Constant(value)) => return self.constant(data, value),
                Some(Formula::LowBits(width))
                    if opcode.is(Properties::MAY_LOAD | Properties::MAY_STORE) =>
                {
                    return self.partial_spill(data, opcode, width);
                }
                Some(formula) if is_register(1) && !opcode.is(Properties::MAY_LOAD) => {
                    let (_, source) = self.read_operand(data, 1)?;
                    if source.place.parts.len() != 1
                        || !self.extend(data, &formula, source.place.parts[0])?
                    {
                        return Ok(false);
                    }
                }
                _ => return Ok(false),
            }
        }
        self.clobber_implicit(data, opcode).map(|()| true)
    }

    /// Gives operand 0 the low bits of `source` as `formula` says, if that is an extension.
    fn extend(&mut self, data: &InstData, formula: &Formula, source: Part) -> Decoded<bool> {
        match *formula {
            Formula::LowBits(width) if width <= source.width => {
                let from = [
                    Source::Part(Part { width, ..source }),
                    Source::Literal(Literal::Zero, CELL_BITS),
                ];
                self.assign(data, Writer::Machine, |_| from.into_iter().collect())?;
            }
            Formula::SignedLowBits(width) if width <= source.width => {
                let (_, location) = self.result(data)?;
                let to = self.destination(&location);
                self.synthetic(
                    &format!("extension of {width} bits"),
                    [Part { width, ..source }],
                    to,
                );
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// What such an instruction writes on the side, as `MOV32r0` does the flags, is lost, unless
    /// the code goes on to read it.
    fn clobber_implicit(&mut self, data: &InstData, opcode: Opcode) -> Decoded {
        for reg in opcode.implicit_defs() {
            let place = self.locate_physical(reg).place;
            let is_read = |(_, operand): (usize, &RegOperand)| {
                operand.is_def()
                    && self.subtarget.physical(operand.reg) == Some(reg)
                    && !operand.flags.contains(mirlathe_ir::RegFlags::DEAD)
            };
            if data.regs().any(is_read) {
                self.synthetic(data.opcode.as_str(), [], place);
            } else {
                self.fill(place, Literal::Nothing(Lack::Clobbered));
            }
        }
        Ok(())
    }

    fn result(&mut self, data: &InstData) -> Decoded<(RegOperand, Location)> {
        let Some(&result) = data.reg(0).filter(|result| result.is_def()) else {
            return self.doubt("it has no result");
        };
        Ok((result, self.locate(&result)?))
    }

    /// Gives operand 0 the sources that `from` makes for its width.
    fn assign(
        &mut self,
        data: &InstData,
        writer: Writer,
        from: impl FnOnce(u32) -> Sources,
    ) -> Decoded {
        let (result, location) = self.result(data)?;
        let to = self.destination(&location);
        self.set(to, from(location.place.width()));
        self.surround(data, &result, &location, writer)
    }

    fn copy(&mut self, data: &InstData, from: usize, writer: Writer) -> Decoded {
        let (mut sources, source) = self.read_operand(data, from)?;
        let (result, location) = self.result(data)?;
        if writer == Writer::Copy
            && result.reg.as_phys().is_some()
            && location.place == source.place
        {
            return self.kill(data);
        }
        if source.place.per_lane && !location.place.per_lane {
            return self.doubt("this copies a vector register to a scalar one");
        }
        // A zero register that is copied is a constant that is made, and counts as one.
        if let [Source::Literal(zero @ Literal::Zero, _)] = &mut sources[..] {
            *zero = Literal::Const(0);
        }
        if let (Some(kept), None) = (location.kept_bits, source.kept_bits)
            && let [Source::Part(part)] = &mut sources[..]
        {
            part.width = part.width.min(kept);
            sources.push(Source::Literal(Literal::Zero, CELL_BITS));
        }
        self.assign(data, writer, |_| sources)
    }

    /// It emits nothing, so a physical register keeps its bits.
    fn kill(&mut self, data: &InstData) -> Decoded {
        let Some(result) = data.reg(0).filter(|result| result.is_def()) else { return Ok(()) };
        let source = data.reg(1).filter(|source| source.is_use() && !source.is_undef()).copied();
        let location = self.locate(result)?;
        match source {
            _ if result.reg.as_virt().is_some() && source.is_some() => {
                self.copy(data, 1, Writer::Copy)
            }
            _ if result.reg.as_virt().is_some() => self.assign(data, Writer::Call, undefined),
            Some(_) if !self.semantics.clears_above(data, location.place.width()) => {
                self.forget_rest(data, &location)
            }
            _ => Ok(()),
        }
    }

    fn index_name(&self, data: &InstData, index: usize) -> Decoded<mirlathe_ir::Symbol> {
        let table = self.geometry.table;
        let name = match data.operands.get(index).map(|operand| &operand.kind) {
            Some(&OperandKind::SubRegIndex(name)) => Some(name),
            Some(&OperandKind::Imm(number)) => table
                .sub_indices()
                .find(|index| index.index() as i64 == number)
                .map(|index| table.sub_index_name(index).into()),
            _ => None,
        };
        name.map_or_else(|| self.doubt("an operand is not a sub-register index"), Ok)
    }

    /// `REG_SEQUENCE`, `INSERT_SUBREG` and `SUBREG_TO_REG`.
    fn assemble(&mut self, data: &InstData) -> Decoded {
        let explicit = data
            .operands
            .iter()
            .take_while(|op| op.as_reg().is_none_or(|reg| !reg.is_implicit()))
            .count();
        let first = if data.opcode == "REG_SEQUENCE" { 1 } else { 2 };
        let parts = (first..explicit)
            .step_by(2)
            .map(|index| Ok((index, self.index_name(data, index + 1)?)));
        let parts = parts.collect::<Decoded<Vec<_>>>()?;
        let (_, location) = self.result(data)?;
        let base = match data.opcode.as_str() {
            "INSERT_SUBREG" => self.read_operand(data, 1)?.0,
            "SUBREG_TO_REG" => self.above_source(data, &location)?,
            _ => undefined(location.place.width()),
        };
        self.put_together(data, base, &parts, Writer::Copy)
    }

    /// `SUBREG_TO_REG` only says that the instruction before it has cleared the upper bits. LLVM also
    /// uses it where they do not matter, so the first function has zeros only if that is so. The
    /// second has what its last write left above the source.
    fn above_source(&mut self, data: &InstData, result: &Location) -> Decoded<Sources> {
        let (width, (_, source)) = (result.place.width(), self.read_operand(data, 2)?);
        let is_tight =
            data.reg(2).and_then(|source| source.reg.as_virt().filter(|_| source.subreg.is_none()));
        let is_tight = is_tight.is_some_and(|vreg| !self.loosely_defined.contains(&vreg));
        Ok(match self.side {
            _ if result.place.overlaps(&source.place) && result.whole == 0 => {
                contents(&result.place)
            }
            Side::Before if !is_tight => undefined(width),
            Side::After if source.whole > 0 => match source.place.parts[..] {
                [part] if part.offset == 0 => [Source::Part(Part { width, ..part })].into(),
                _ => undefined(width),
            },
            _ => literal(Literal::Zero, width),
        })
    }

    pub(super) fn is_real(&self, data: &InstData) -> bool {
        self.subtarget.opcode(data).is_some_and(|op| !op.is(Properties::TARGET_INDEPENDENT))
    }

    /// Notes the virtual registers whose definitions may not clear the bits above them.
    pub(super) fn note_loose_definitions(&mut self, data: &InstData) {
        if data.opcode == "SUBREG_TO_REG" && self.side == Side::After {
            self.widened.extend(data.operands.get(2).and_then(Operand::as_vreg));
        }
        let is_real = self.is_real(data);
        for (_, def) in data.regs().filter(|(_, operand)| operand.is_def()) {
            let width = || self.class_of(def).map(|class| self.geometry.value_width(class));
            let clears = is_real
                && def.subreg.is_none()
                && width().is_some_and(|bits| self.semantics.clears_above(data, bits));
            self.loosely_defined.extend(def.reg.as_virt().filter(|_| !clears));
        }
    }

    fn combine(&mut self, data: &InstData, [first, second]: [&str; 2]) -> Decoded {
        let width = self.result(data)?.1.place.width();
        self.put_together(
            data,
            undefined(width),
            &[(1, first.into()), (2, second.into())],
            Writer::Machine,
        )
    }

    /// Gives operand 0 the bits of `base`, with each operand of `parts` in the part that it names.
    fn put_together(
        &mut self,
        data: &InstData,
        base: Sources,
        parts: &[(usize, mirlathe_ir::Symbol)],
        writer: Writer,
    ) -> Decoded {
        let (result, location) = self.result(data)?;
        let table = self.geometry.table;
        let class = self
            .class_of(&result)
            .or_else(|| table.minimal_class(self.subtarget.physical(result.reg)?));
        let inside = Place::of(Part::low(Cell::Inside(self.inst), location.place.width()), false);
        self.set(inside.clone(), base);
        for &(operand, name) in parts {
            let index = table.sub_index(name.as_str());
            let index = result
                .subreg
                .map_or(index, |outer| table.compose(table.sub_index(outer.as_str())?, index?));
            let Some(range) =
                class.zip(index).and_then(|(class, index)| self.geometry.range(class, index))
            else {
                return self.doubt(format!("the bits of the part `{name}` are not known"));
            };
            let start = if result.subreg.is_some() { location.place.parts[0].offset } else { 0 };
            let (from, _) = self.read_operand(data, operand)?;
            self.set(slice(&inside, range.offset.saturating_sub(start), range.width), from);
        }
        self.assign(data, writer, |_| contents(&inside))
    }

    fn constant(&mut self, data: &InstData, value: u64) -> Decoded<bool> {
        if data.reg(0).is_some_and(|result| result.is_def()) {
            self.assign(data, Writer::Machine, |width| literal(Literal::Const(value), width))?;
            return self.clobber_implicit(data, self.describe(data)?).map(|()| true);
        }
        let slot = data.memory.first().and_then(|access| Some((access.object()?, access.bytes()?)));
        let Some((object, bytes)) = slot.filter(|(object, _)| self.frame.cells.contains(object))
        else {
            return Ok(false);
        };
        self.fill(
            Place::of(Part::low(Cell::Slot(object), BYTE * bytes.min(64) as u32), false),
            Literal::Const(value),
        );
        Ok(true)
    }

    /// How many bits a plain access moves, and where its register is.
    pub(super) fn moved_bits(
        &mut self,
        data: &InstData,
        opcode: Opcode,
        access: StackAccess,
    ) -> Decoded<(u32, Location)> {
        let Some(operand) = data.reg(access.value) else { return self.doubt("it has no register") };
        let class = opcode.operand(access.value).and_then(|info| info.class);
        let location = self.locate_as(operand, class)?;
        let whole =
            class.is_some_and(|class| Some(self.geometry.table.spill_size(class)) == access.bytes);
        let bits = access
            .bytes
            .filter(|_| !whole && self.waves.is_none())
            .map_or(u32::MAX, |bytes| bytes * BYTE);
        Ok((bits.min(location.place.width()), location))
    }

    fn spill(&mut self, data: &InstData, opcode: Opcode, access: StackAccess) -> Decoded<bool> {
        let (bits, location) = self.moved_bits(data, opcode, access)?;
        let Some(operand) = data.operands.get(access.value).and_then(Operand::as_reg) else {
            return Ok(false);
        };
        let object = &self.function[access.object];
        if location.is_scalable && object.stack_id.is_none() {
            return self.doubt("a scalable register does not fit into a slot of a fixed size");
        }
        let slot = Place::of(Part::low(Cell::Slot(access.object), bits), location.place.per_lane);
        if access.is_store {
            let mut from = self.read(data, operand, &location)?;
            if let [Source::Literal(zero @ Literal::Zero, _)] = &mut from[..] {
                *zero = Literal::Const(0);
            }
            self.set(slot, from);
        } else if bits < location.place.width() {
            let formula = self.semantics.formula(data);
            return formula.map_or(Ok(false), |formula| self.extend(data, &formula, slot.parts[0]));
        } else {
            let to = self.destination(&location);
            self.set(to, contents(&slot));
            self.surround(data, operand, &location, Writer::Machine)?;
        }
        Ok(true)
    }

    /// A move of `width` low bits into which a spill or a reload was folded.
    fn partial_spill(&mut self, data: &InstData, opcode: Opcode, width: u32) -> Decoded<bool> {
        let Some(address) = self.semantics.folded_address(data, opcode) else { return Ok(false) };
        let OperandKind::Stack(object) = data.operands[address.start].kind else {
            return Ok(false);
        };
        if !self.frame.cells.contains(&object) || self.function[object].size < (width / BYTE).into()
        {
            return Ok(false);
        }
        let slot = Part::low(Cell::Slot(object), width);
        if opcode.is(Properties::MAY_LOAD) {
            return self.extend(data, &Formula::LowBits(width), slot);
        }
        let (from, _) = self.read_operand(data, address.end)?;
        self.set(Place::of(slot, false), from);
        Ok(true)
    }
}
