//! Instructions that only move bits: copies, spills, constants and the like.

use mirlathe_ir::{InstFlags, OperandKind, Reg, RegFlags, RegOperand, Symbol};
use mirlathe_semantics::{Above, Effects, Meaning};
use mirlathe_targets::{Properties, StackAccess};

use super::decoder::{Decoded, Decoder};
use super::location::{Location, contents, literal, slice, undefined};
use super::memory::BYTE;
use crate::code::Known;
use crate::program::*;
use crate::spelling::numbered_sub_index;
use crate::verdict::Side;

/// A move never wraps, so these promise nothing of one.
const NO_WRAP: InstFlags = InstFlags::NO_SIGNED_WRAP
    .union(InstFlags::NO_UNSIGNED_WRAP)
    .union(InstFlags::NO_UNSIGNED_SIGNED_WRAP);

/// A zero register that is copied is a constant that is made, and counts as one.
fn as_made(mut sources: Sources) -> Sources {
    if let [Source::Literal(zero @ Literal::Zero, _)] = &mut sources[..] {
        *zero = Literal::Const(0);
    }
    sources
}

impl Decoder<'_> {
    /// Whether `known` has a flag that may make its result poison. Once the result has a class, no
    /// pass reads the flags of a `COPY` or a PHI. The first side's only give the second more freedom.
    pub(super) fn promises_something(&self, known: &Known) -> bool {
        let is_generic = || {
            known
                .data
                .reg(0)
                .is_some_and(|it| it.reg.as_virt().is_some() && self.class_of(it).is_none())
        };
        self.side == Side::After
            && !(known.footprint.promises - NO_WRAP).is_empty()
            && (!known.opcode.is(Properties::TARGET_INDEPENDENT) || is_generic())
    }

    /// Whether nothing that is written on `known` adds to what its meaning says.
    pub(super) fn is_only_its_meaning(&self, known: &Known) -> bool {
        known.data.operands.iter().all(|operand| operand.target_flags.is_none())
            && !self.has_annotations(known)
            && !self.promises_something(known)
            && (known.meaning == Meaning::BundleHeader
                || known.footprint.writes.iter().all(|it| !it.is_conditional))
    }

    /// Adds the steps of `known` if it is such an instruction.
    pub(super) fn copy_like(&mut self, known: &Known) -> Decoded<bool> {
        let is_register =
            |index| known.data.reg(index).is_some_and(|operand| operand.reg != Reg::None);
        let slot = self.slot_of(known).map(|(_, object)| Cell::Slot(object));
        let is_done = match (&known.meaning, slot) {
            (Meaning::BundleHeader, _) => return Ok(true),
            (Meaning::Masks(_), _) => return self.mask_steps(known).map(|()| true),
            (Meaning::Undefined, _) => return self.undefine(known).map(|()| true),
            (_, Some(slot)) => self.spill(known, slot)?,
            _ if known.footprint.access.is_some() => false,
            (Meaning::Swap, _) => self.swap(known).map(|()| true)?,
            (Meaning::Kill, _) => self.kill(known).map(|()| true)?,
            (Meaning::RegSequence | Meaning::InsertSubreg | Meaning::SubregToReg, _) => {
                self.assemble(known).map(|()| true)?
            }
            (Meaning::ExtractSubreg, _) => {
                let subreg = Some(self.index_name(known, 2)?);
                let Some(source) = known.data.reg(1).filter(|source| source.subreg.is_none())
                else {
                    return self.doubt("this is a part of a part");
                };
                self.copy(known, &source.with_subreg(subreg))?
            }
            (Meaning::Copy, _)
                if known.footprint.has(Effects::NO_CODE)
                    && known.data.reg(0).is_some_and(|it| it.reg.as_phys().is_some()) =>
            {
                self.kill(known).map(|()| true)?
            }
            (meaning @ (Meaning::Copy | Meaning::Move(_)), _) => {
                let from = if let Meaning::Move(from) = *meaning { from } else { 1 };
                match known.data.reg(from).filter(|_| is_register(from)) {
                    Some(source) => self.copy(known, source)?,
                    None => false,
                }
            }
            (&Meaning::Combine([first, second]), _) if is_register(1) && is_register(2) => {
                let width = self.result(known)?.place.width();
                self.put_together(known, undefined(width), &[(1, first.into()), (2, second.into())])
                    .map(|()| true)?
            }
            (&Meaning::Constant(value), _) => {
                self.assign(known, |width| literal(Literal::Const(value), width)).map(|()| true)?
            }
            (Meaning::ZeroExtend(_) | Meaning::SignExtend(_), _) if is_register(1) => {
                match self.read_operand(&known.data, 1)?.0[..] {
                    [Source::Part(source)] => self.extend(known, source)?,
                    _ => false,
                }
            }
            _ => false,
        };
        if is_done { self.other_definitions(known).map(|()| true) } else { Ok(false) }
    }

    /// Gives operand 0 the low bits of `source`, if `known` is an extension of no more than it has.
    fn extend(&mut self, known: &Known, source: Part) -> Decoded<bool> {
        match known.meaning {
            Meaning::ZeroExtend(width) if width <= source.width => {
                let from = [
                    Source::Part(Part { width, ..source }),
                    Source::Literal(Literal::Zero, CELL_BITS),
                ];
                self.assign(known, |_| from.into_iter().collect())?;
            }
            Meaning::SignExtend(width) if width <= source.width => {
                let location = self.result(known)?;
                let to = self.destination(&location);
                self.synthetic(
                    &format!("extension of {width} bits"),
                    [Part { width, ..source }],
                    to,
                );
                self.surround(known, 0, &location)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// What such an instruction writes on the side, as `MOV32r0` does the flags, is lost, unless the
    /// code goes on to read it. A definition that it does not make says that the old value is not needed.
    pub(super) fn other_definitions(&mut self, known: &Known) -> Decoded {
        for (_, def) in known
            .data
            .regs()
            .filter(|(_, it)| it.is_def() && it.is_implicit() && it.reg.as_phys().is_some())
        {
            let (place, reg) = (self.locate(def)?.place, self.machine.subtarget.physical(def.reg));
            if !known.opcode.implicit_defs().any(|listed| Some(listed) == reg) {
                let mut others = known
                    .data
                    .regs()
                    .filter(|(_, it)| !std::ptr::eq(*it, def) && it.reg.as_phys().is_some());
                let shares = |other: Place| {
                    other.parts.iter().any(|a| place.parts.iter().any(|b| a.cell == b.cell))
                };
                let is_around =
                    others.any(|(_, it)| self.locate(it).is_ok_and(|it| shares(it.place)));
                if !is_around && self.side == Side::After {
                    self.forget(Some(self.inst), place);
                }
            } else if def.flags.contains(RegFlags::DEAD) {
                self.fill(place, Literal::Nothing(Lack::Clobbered));
            } else {
                self.synthetic(known.data.opcode.as_str(), [], place);
            }
        }
        Ok(())
    }

    fn result(&mut self, known: &Known) -> Decoded<Location> {
        match known.data.reg(0).filter(|result| result.is_def()) {
            Some(result) => self.locate(result),
            None => self.doubt("it has no result"),
        }
    }

    /// Gives operand 0 the sources that `from` makes for its width.
    fn assign(&mut self, known: &Known, from: impl FnOnce(u32) -> Sources) -> Decoded {
        let location = self.result(known)?;
        let to = self.destination(&location);
        self.set(to, from(location.place.width()));
        self.surround(known, 0, &location)
    }

    fn undefine(&mut self, known: &Known) -> Decoded {
        self.assign(known, undefined)?;
        self.other_definitions(known)
    }

    fn copy(&mut self, known: &Known, operand: &RegOperand) -> Decoded<bool> {
        let (source, location) = (self.locate(operand)?, self.result(known)?);
        let mut sources = as_made(self.read(&known.data, operand, &source)?);
        if source.place.per_lane && !location.place.per_lane {
            return self.doubt("this copies a vector register to a scalar one");
        }
        // A copy between a flag and a wider register is a compare or a select.
        let [from, to] = [&source, &location].map(|it| it.place.width());
        if from != to && from.min(to) < BYTE && (source.whole == 0 || location.whole == 0) {
            return Ok(false);
        }
        // A status or control register may drop bits of what is copied into it.
        let is_control = |part: &Part| matches!(part.cell, Cell::Reg(reg) if !self.machine.table.in_allocatable_class(reg));
        if source.is_ordinary
            && !location.is_ordinary
            && location.place.parts.iter().any(is_control)
        {
            return Ok(false);
        }
        if let (Some(kept), None) = (location.kept_bits, source.kept_bits)
            && let [Source::Part(part)] = &mut sources[..]
        {
            part.width = part.width.min(kept);
            sources.push(Source::Literal(Literal::Zero, CELL_BITS));
        }
        self.assign(known, |_| sources).map(|()| true)
    }

    /// Each result gets the input that the other result names.
    fn swap(&mut self, known: &Known) -> Decoded {
        let Some((first, second)) = known.data.reg(0).zip(known.data.reg(1)) else {
            return self.doubt("it has no two results");
        };
        let input = |of: &RegOperand| {
            if known.data.reg(2).is_some_and(|it| it.reg == of.reg) { 2 } else { 3 }
        };
        let (for_second, location) = self.read_operand(&known.data, input(first))?;
        let aside = Place::of(Part::low(Cell::Inside(self.inst), location.place.width()), false);
        self.set(aside.clone(), for_second);
        let (for_first, _) = self.read_operand(&known.data, input(second))?;
        self.assign(known, |_| for_first)?;
        let location = self.locate(second)?;
        let to = self.destination(&location);
        self.set(to, contents(&aside));
        Ok(())
    }

    /// It emits nothing, so a physical register keeps its bits.
    fn kill(&mut self, known: &Known) -> Decoded {
        let Some(result) = known.data.reg(0).filter(|result| result.is_def()) else {
            return Ok(());
        };
        let source = known
            .data
            .reg(1)
            .filter(|source| source.is_use() && !source.is_undef() && source.reg != Reg::None);
        let location = self.locate(result)?;
        match source {
            Some(source) if result.reg.as_virt().is_some() => match self.copy(known, source)? {
                true => Ok(()),
                false => self.doubt("it is not known what this keeps"),
            },
            None if result.reg.as_virt().is_some() => self.assign(known, undefined),
            // It says that the register is defined here, and so that its old value is not needed.
            Some(source)
                if self.side == Side::After
                    && !self.locate(source)?.place.overlaps(&location.place) =>
            {
                self.forget(Some(self.inst), location.place);
                Ok(())
            }
            Some(_) if self.above_move(result) == Above::Kept => {
                self.forget_rest(&known.data, &location)
            }
            _ => Ok(()),
        }
    }

    fn index_name(&self, known: &Known, index: usize) -> Decoded<Symbol> {
        let table = self.geometry.table;
        let name = match known.data.operands.get(index).map(|operand| &operand.kind) {
            Some(&OperandKind::SubRegIndex(name)) => Some(name),
            _ => numbered_sub_index(table, &known.data, index).map(Symbol::from),
        };
        name.map_or_else(|| self.doubt("an operand is not a sub-register index"), Ok)
    }

    /// `REG_SEQUENCE`, `INSERT_SUBREG` and `SUBREG_TO_REG`.
    fn assemble(&mut self, known: &Known) -> Decoded {
        let operands = known.data.operands.iter();
        let explicit =
            operands.take_while(|op| op.as_reg().is_none_or(|reg| !reg.is_implicit())).count();
        let first = if known.meaning == Meaning::RegSequence { 1 } else { 2 };
        let parts = (first..explicit)
            .step_by(2)
            .map(|index| Ok((index, self.index_name(known, index + 1)?)));
        let parts = parts.collect::<Decoded<Vec<_>>>()?;
        let location = self.result(known)?;
        let base = match known.meaning {
            Meaning::InsertSubreg => self.read_operand(&known.data, 1)?.0,
            Meaning::SubregToReg => self.above_source(known, &location)?,
            _ => undefined(location.place.width()),
        };
        self.put_together(known, base, &parts)
    }

    /// `SUBREG_TO_REG` only says that the instruction before it has cleared the upper bits, and LLVM
    /// also uses it where they do not matter. So they are what the last write left above the source.
    fn above_source(&mut self, known: &Known, result: &Location) -> Decoded<Sources> {
        let (width, (_, source)) = (result.place.width(), self.read_operand(&known.data, 2)?);
        Ok(match source.place.parts[..] {
            _ if result.place.overlaps(&source.place) && result.whole == 0 => {
                contents(&result.place)
            }
            [part] if source.whole > 0 && part.offset == 0 => {
                [Source::Part(Part { width, ..part })].into()
            }
            _ if source.whole > 0 => undefined(width),
            // It becomes a move into the low part of the result.
            _ => {
                let low = known.data.reg(2).map(|it| RegOperand::new(it.reg, RegFlags::DEF));
                let clears = low.is_some_and(|low| self.above_move(&low) == Above::Cleared);
                let zero =
                    if self.side == Side::Before { Literal::LikelyZero } else { Literal::Zero };
                literal(if clears { zero } else { Literal::Unknown }, width)
            }
        })
    }

    /// Gives operand 0 the bits of `base`, with each operand of `parts` in the part that it names.
    fn put_together(&mut self, known: &Known, base: Sources, parts: &[(usize, Symbol)]) -> Decoded {
        let (location, table) = (self.result(known)?, self.geometry.table);
        let Some(result) = known.data.reg(0) else { return Ok(()) };
        let class = self
            .class_of(result)
            .or_else(|| table.minimal_class(self.machine.subtarget.physical(result.reg)?));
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
            let (from, source) = self.read_operand(&known.data, operand)?;
            if source.place.per_lane && !location.place.per_lane {
                return self.doubt("this copies a vector register to a scalar one");
            }
            self.set(slice(&inside, range.offset.saturating_sub(start), range.width), from);
        }
        self.assign(known, |_| contents(&inside))
    }

    /// An access to `slot` that only moves or extends.
    fn spill(&mut self, known: &Known, slot: Cell) -> Decoded<bool> {
        let Some(access) = &known.footprint.access else { return Ok(false) };
        let bits = access.size.and_then(|size| size.exact()).map(|bytes| BYTE * bytes);
        match (known.stack_access, &known.meaning, bits) {
            (Some(plain), ..) => return self.plain_spill(known, plain),
            (_, &Meaning::Constant(value), Some(bits)) => {
                self.fill(Place::of(Part::low(slot, bits), false), Literal::Const(value));
            }
            (_, Meaning::ZeroExtend(_), Some(bits)) if access.loads => {
                return self.extend(known, Part::low(slot, bits));
            }
            (_, &Meaning::ZeroExtend(width), _) if let Some(address) = &access.folded => {
                let (from, _) = self.read_operand(&known.data, address.end)?;
                self.set(Place::of(Part::low(slot, width), false), from);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn plain_spill(&mut self, known: &Known, access: StackAccess) -> Decoded<bool> {
        let Some(operand) = known.data.reg(access.value) else { return Ok(false) };
        let class = known.opcode.operand(access.value).and_then(|info| info.class);
        let location = self.locate_as(operand, class)?;
        if location.is_scalable && self.function[access.object].stack_id.is_none() {
            return self.doubt("a scalable register does not fit into a slot of a fixed size");
        }
        let is_whole =
            class.is_some_and(|class| Some(self.geometry.table.spill_size(class)) == access.bytes);
        let bytes = access.bytes.filter(|_| !is_whole && self.machine.waves().is_none());
        // LLVM reports Hexagon's stores of a byte or a half as spills of the whole register.
        let size = known.footprint.access.as_ref().and_then(|it| it.size?.exact());
        let whole = class.map(|class| self.geometry.table.spill_size(class));
        let bytes = size.filter(|&size| Some(size) < bytes.or(whole)).or(bytes);
        let bits = bytes.map_or(u32::MAX, |bytes| bytes * BYTE).min(location.place.width());
        let slot = Place::of(Part::low(Cell::Slot(access.object), bits), location.place.per_lane);
        if access.is_store {
            let from = as_made(self.read(&known.data, operand, &location)?);
            // It may write more than the register has, as the spill of a mask does.
            let size = known
                .footprint
                .access
                .as_ref()
                .and_then(|it| it.size)
                .map_or(0, |it| BYTE * it.most);
            let rest = Part { offset: bits, width: size.saturating_sub(bits), ..slot.parts[0] };
            self.fill(Place::of(rest, slot.per_lane), Literal::Nothing(Lack::Undefined));
            self.set(slot, from);
        } else if bits < location.place.width() {
            return self.extend(known, slot.parts[0]);
        } else {
            let to = self.destination(&location);
            self.set(to, contents(&slot));
            self.surround(known, access.value, &location)?;
        }
        Ok(true)
    }
}
