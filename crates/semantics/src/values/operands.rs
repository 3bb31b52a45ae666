//! How an entry reads and writes operands, which it names by their indices.

use std::ops::Range;

use mirlathe_ir::{Operand, OperandKind, Reg, RegFlags};

use super::*;
use crate::{Above, Control, Effects};

impl<'t> Builder<'t> {
    /// The immediate in operand `index`.
    pub(crate) fn imm(&self, index: usize) -> i64 {
        self.require(self.data.imm(index).is_some());
        self.data.imm(index).unwrap_or(0)
    }

    /// The same, which must lie in `range`.
    pub(crate) fn field(&self, index: usize, range: Range<u32>) -> u32 {
        let number = u32::try_from(self.imm(index)).ok().filter(|it| range.contains(it));
        self.require(number.is_some());
        number.unwrap_or(range.start)
    }

    /// For a proof, an immediate in operand `index` must lie in `range`. Frame lowering finds room for any
    /// offset from a stack object.
    pub(crate) fn require_encodable(&self, index: usize, range: Range<i64>) {
        let has_object =
            self.data.operands.iter().any(|it| matches!(it.kind, OperandKind::Stack(_)));
        self.require(
            !self.lifter.is_strict
                || has_object
                || self.data.imm(index).is_none_or(|it| range.contains(&it)),
        );
    }

    /// The opcode allows more than its entry says, so a proof must take it as it is.
    pub(crate) fn only_for_running(&self) {
        self.require(!self.lifter.is_strict);
    }

    /// Whether operand `index` is `$noreg`.
    pub(crate) fn is_absent(&self, index: usize) -> bool {
        self.data.reg(index).is_some_and(|it| it.reg == Reg::None)
    }

    /// The intrinsic that an operand names.
    pub(crate) fn intrinsic(&self) -> Option<&'static str> {
        self.data.operands.iter().find_map(|it| match it.kind {
            OperandKind::Intrinsic(name) => Some(name.0.as_str()),
            _ => None,
        })
    }

    /// What stands in the `target-flags` of operand `index`.
    pub(crate) fn target_flags(&self, index: usize) -> &'static str {
        self.data.operands.get(index).and_then(|it| it.target_flags).map_or("", |it| it.as_str())
    }

    /// The address that a symbol stands for, whatever its flags; with `through_got`, the address
    /// of the place that holds it.
    pub(crate) fn symbol(&self, operand: Option<&Operand>, through_got: bool) -> Value<'t> {
        let (label, offset) = match operand.map(|it| &it.kind) {
            Some(&(OperandKind::Global(name, offset) | OperandKind::External(name, offset))) => {
                (if through_got { Label::GotEntry(name) } else { Label::Global(name) }, offset)
            }
            _ if through_got => return self.rejected(self.convention().pointer_bits),
            // AArch64 names the helpers of the C library so.
            Some(&OperandKind::McSymbol(name, 0)) => (Label::Global(name), 0),
            Some(&OperandKind::Stack(object)) => (Label::Stack(object), 0),
            Some(&OperandKind::Constant(constant, offset)) => (Label::Constant(constant), offset),
            Some(&OperandKind::JumpTable(table)) => (Label::JumpTable(table), 0),
            Some(&OperandKind::Block(block)) => (Label::Block(block), 0),
            Some(&OperandKind::BlockAddress { function, block, offset }) => {
                (Label::IrBlock(function, block), offset)
            }
            _ => return self.rejected(self.convention().pointer_bits),
        };
        self.address(label) + offset
    }

    pub(crate) fn place(&self, index: usize) -> Place {
        let place = self.data.reg(index).and_then(|operand| self.lifter.place(operand));
        self.require(place.is_some());
        // LLVM calls the return address `undef`, so as not to track it.
        let is_undef = self.lifter.is_strict
            && !matches!(self.instruction.footprint.control, Control::Returns { .. })
            && self.data.reg(index).is_some_and(|it| it.is_use() && it.is_undef());
        let mut place = place.unwrap_or_default();
        place.0.iter_mut().for_each(|piece| piece.is_undef = is_undef);
        place
    }

    /// The width of the register in operand `index`.
    pub(crate) fn bits(&self, index: usize) -> u32 {
        self.place(index).bits()
    }

    fn is_zero_register(&self, word: Word) -> bool {
        let machine = &self.lifter.machine;
        matches!(word.storage, Storage::Cell(cell) if machine.roles().zero.contains(machine.table, cell))
    }

    pub(super) fn word(&self, field: Field, is_new: bool) -> Value<'t> {
        let new = is_new.then(|| self.pending.writes.borrow().get(&field.word).copied()).flatten();
        self.value(match new {
            Some(term) => term,
            None if self.is_zero_register(field.word) => self.terms.constant(field.word_bits, 0),
            None => self.terms.make(Op::Word(field.word), field.word_bits, &[]),
        })
    }

    /// The bits of `place` in parts; with `is_new`, as the transfer has written them so far.
    pub(crate) fn read(&self, place: &Place, is_new: bool) -> Vec<Value<'t>> {
        let is_undef = place.0.iter().any(|piece| piece.is_undef);
        let word = |it: Field| match is_undef && !self.is_zero_register(it.word) {
            true => self.undefined_in(it),
            false => self.word(it, is_new),
        };
        place.fields().map(|it| word(it).extract(it.low, it.bits)).collect()
    }

    /// Writes `parts`, which fill `place`, and nothing else.
    pub(crate) fn write(&self, place: &Place, parts: &[Value<'t>]) {
        self.require(parts.iter().map(|part| part.bits()).sum::<u32>() == place.bits());
        let (mut parts, mut rest) = (parts.iter().copied(), None);
        for field in place.fields() {
            let (mut taken, mut filled) = (Vec::new(), 0);
            while filled < field.bits {
                let Some(part): Option<Value> = rest.take().or_else(|| parts.next()) else {
                    return;
                };
                let bits = part.bits().min(field.bits - filled);
                rest = (bits < part.bits()).then(|| part.extract(bits, part.bits() - bits));
                taken.push(part.low(bits));
                filled += bits;
            }
            if !self.is_zero_register(field.word) {
                let new = self.word(field, true).insert(field.low, self.join(taken));
                self.pending.writes.borrow_mut().insert(field.word, new.term);
            }
        }
    }

    /// Makes `place` zero, or else undefined.
    pub(crate) fn wipe(&self, place: &Place, to_zero: bool) {
        let part =
            |it: Field| if to_zero { self.number(it.bits, 0) } else { self.undefined(it.bits) };
        self.write(place, &Vec::from_iter(place.fields().map(part)));
    }

    /// `count` elements of `bits` from the low end of the register in operand `index`. In a packet, an
    /// `internal` operand sees what the members before it wrote.
    pub(crate) fn elements(&self, index: usize, count: u32, bits: u32) -> Vec<Value<'t>> {
        let is_new = self.data.reg(index).is_some_and(|it| it.flags.contains(RegFlags::INTERNAL));
        let place = self.place(index).part(0, count.saturating_mul(bits));
        if place.bits() != count.saturating_mul(bits) || bits == 0 {
            return vec![self.rejected(bits); count as usize];
        }
        self.regroup(&self.read(&place, is_new), bits)
    }

    /// The low `bits` of a register, of an immediate, or of a symbol that has no target flags.
    pub(crate) fn int(&self, index: usize, bits: u32) -> Value<'t> {
        match self.data.operands.get(index) {
            Some(Operand { kind: OperandKind::Reg(_), .. }) => self.elements(index, 1, bits)[0],
            Some(&Operand { kind: OperandKind::Imm(number), .. }) => self.number(bits, number),
            symbol => {
                self.require(self.target_flags(index).is_empty());
                self.symbol(symbol, false).zext(bits)
            }
        }
    }

    /// All of the register in operand `index`, or the address that stands there.
    pub(crate) fn get(&self, index: usize) -> Value<'t> {
        let is_register = self.data.reg(index).is_some();
        self.int(index, if is_register { self.bits(index) } else { self.convention().pointer_bits })
    }

    /// Writes `elements` to the low end of operand `index`, whose other bits become undefined. The
    /// footprint decides about the bits above the operand.
    pub(crate) fn set_elements(&self, index: usize, elements: &[Value<'t>]) {
        let (place, bits) = (self.place(index), elements.iter().map(|it| it.bits()).sum());
        self.require(self.data.reg(index).is_some_and(|it| it.is_def()));
        self.written.borrow_mut().push(index);
        let promised = self.promised(index, elements);
        self.write(&place.part(0, bits), promised.as_ref().map_or(elements, std::slice::from_ref));
        self.wipe(&place.part(bits, u32::MAX), false);
        let above = self.instruction.footprint.write(index).map(|write| write.above);
        let keeps_rest = self.data.reg(index).is_some_and(|it| it.reads());
        match above {
            Some(Above::Cleared) => self.wipe(&place.above(), true),
            Some(Above::Undefined | Above::Unknown) if !keeps_rest => {
                self.wipe(&place.above(), false)
            }
            _ => {}
        }
    }

    pub(crate) fn set(&self, index: usize, value: Value<'t>) {
        self.set_elements(index, &[value]);
    }

    /// Copies as many bits as both registers have.
    pub(crate) fn copy(&self, to: usize, from: usize) {
        let bits = self.bits(to).min(self.bits(from));
        let is_new = self.data.reg(from).is_some_and(|it| it.flags.contains(RegFlags::INTERNAL));
        self.set_elements(to, &self.read(&self.place(from).part(0, bits), is_new));
    }

    pub(crate) fn named_place(&self, name: &str) -> Place {
        let place = self.lifter.geometry.named(name);
        self.require(place.is_some());
        place.unwrap_or_default()
    }

    /// The physical register `name`.
    pub(crate) fn named(&self, name: &str) -> Value<'t> {
        self.join(self.read(&self.named_place(name), false))
    }

    fn def_of(&self, name: &str) -> Option<usize> {
        let mut defs = self.data.regs().filter(|(_, it)| it.is_def());
        defs.find(|(_, it)| it.reg.as_phys().is_some_and(|own| own == name)).map(|it| it.0)
    }

    pub(crate) fn set_named(&self, name: &str, value: Value<'t>) {
        match self.def_of(name) {
            Some(index) => self.set(index, value),
            None => self.write(&self.named_place(name), &[value]),
        }
    }

    /// Bit `index` of the register of flags `name`.
    pub(crate) fn flag(&self, name: &str, index: u32) -> Value<'t> {
        self.join(self.read(&self.named_place(name).part(index, 1), false))
    }

    /// Writes some bits of the register of flags `name`.
    pub(crate) fn set_flags(&self, name: &str, flags: &[(u32, Value<'t>)]) {
        let (place, def) = (self.named_place(name), self.def_of(name));
        self.written.borrow_mut().extend(def);
        for &(index, flag) in flags {
            self.write(&place.part(index, 1), &[flag]);
        }
    }

    /// Whether the entry has seen to operand `index`, or to one that overlaps it.
    fn is_written(&self, index: usize) -> bool {
        let machine = &self.lifter.machine;
        let physical = |index| machine.subtarget.physical(self.data.reg(index)?.reg);
        let overlaps = |other| {
            physical(index).zip(physical(other)).is_some_and(|(a, b)| machine.table.overlap(a, b))
        };
        self.written.borrow().iter().any(|&other| other == index || overlaps(other))
    }

    /// Makes undefined each result of the opcode that the entry did not write. Further implicit
    /// operands are there for liveness, and those of a call are the callee's to write.
    pub(super) fn finish(&self) {
        let (opcode, footprint) = (self.instruction.opcode, &self.instruction.footprint);
        if footprint.has(Effects::CALL | Effects::CALL_FRAME) || self.data.is_phi() {
            return;
        }
        let machine = &self.lifter.machine;
        for write in &footprint.writes {
            let Some(operand) = self.data.reg(write.operand) else { continue };
            let is_listed = |reg| {
                opcode.implicit_defs().any(|it| it == reg)
                    && !machine.roles().stack_pointer.contains(machine.table, reg)
            };
            let is_result = !operand.is_implicit()
                || machine.subtarget.physical(operand.reg).is_some_and(is_listed);
            if is_result && !self.is_written(write.operand) {
                self.lifter.place(operand).inspect(|_| self.set_elements(write.operand, &[]));
            } else if !is_result && self.lifter.is_strict {
                self.forget_unwritten(operand);
            }
        }
    }

    /// Says that the result `name` keeps its value.
    pub(crate) fn keep_named(&self, name: &str) {
        self.written.borrow_mut().extend(self.def_of(name));
    }

    /// Says that operand `index` keeps its value.
    pub(crate) fn keep(&self, index: usize) {
        self.written.borrow_mut().push(index);
    }
}
