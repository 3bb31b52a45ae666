//! The inputs of an instruction, of which one may be the five operands of an address.

use std::ops::Deref;

use crate::values::{Builder, Label, Value};
use crate::x86::address;

/// A builder that numbers inputs, and not operands.
pub(super) struct Operands<'a, 't> {
    builder: &'a Builder<'t>,
    /// The first operand of each explicit input.
    inputs: Vec<usize>,
    memory: Option<usize>,
}

impl<'t> Deref for Operands<'_, 't> {
    type Target = Builder<'t>;

    fn deref(&self) -> &Builder<'t> {
        self.builder
    }
}

/// The immediate or the symbol in operand `index`.
pub(super) fn displacement<'t>(b: &Builder<'t>, index: usize) -> Value<'t> {
    let symbol = |through_got| b.symbol(b.data.operands.get(index), through_got);
    match b.target_flags(index) {
        "" => b.int(index, 64),
        "x86-plt" => symbol(false),
        "x86-gotpcrel" | "x86-gotpcrel-norelax" => symbol(true),
        "x86-tpoff" | "x86-dtpoff" => symbol(false) - b.address(Label::ThreadPointer),
        _ => b.rejected(64),
    }
}

/// The sum of base, scaled index and displacement, from operand `base` on.
pub(super) fn effective_address<'t>(b: &Builder<'t>, base: usize) -> Value<'t> {
    let is_relative =
        b.data.reg(base).and_then(|it| it.reg.as_phys()).is_some_and(|it| it == "rip");
    b.require(!is_relative || b.data.imm(base + 3).is_none());
    let part =
        |index| (!(b.is_absent(index) || index == base && is_relative)).then(|| b.get(index));
    let bits = part(base).or(part(base + 2)).map_or(64, Value::bits);
    let [start, index] = [part(base), part(base + 2)].map(|it| it.unwrap_or(b.number(bits, 0)));
    (start + index * b.imm(base + 1) + displacement(b, base + 3).low(32).sext(bits)).zext(64)
}

/// The same with its segment.
pub(super) fn linear_address<'t>(b: &Builder<'t>, base: usize) -> Value<'t> {
    let sum = effective_address(b, base);
    match b.data.reg(base + 4).and_then(|it| it.reg.as_phys()).map(|it| it.as_str()) {
        None => sum,
        Some("fs") => sum + b.address(Label::ThreadPointer),
        Some(_) => b.rejected(64),
    }
}

impl<'a, 't> Operands<'a, 't> {
    pub(super) fn new(builder: &'a Builder<'t>) -> Self {
        let opcode = builder.instruction.opcode;
        let memory = address::find(builder.data, opcode).map(|operands| operands.start);
        let is_first = |&index: &usize| {
            memory.is_none_or(|base| !(base + 1..base + address::OPERANDS).contains(&index))
        };
        Operands {
            builder,
            inputs: (opcode.def_count()..opcode.operands().len()).filter(is_first).collect(),
            memory,
        }
    }

    /// How many inputs there are.
    pub(super) fn count(&self) -> usize {
        self.inputs.len()
    }

    /// The last input.
    pub(super) fn last(&self) -> usize {
        self.count().saturating_sub(1)
    }

    fn operand(&self, input: usize) -> usize {
        self.inputs.get(input).copied().unwrap_or(usize::MAX)
    }

    pub(super) fn is_memory(&self, input: usize) -> bool {
        self.memory == Some(self.operand(input))
    }

    pub(super) fn is_register(&self, input: usize) -> bool {
        !self.is_memory(input) && self.data.reg(self.operand(input)).is_some()
    }

    pub(super) fn memory_address(&self) -> Value<'t> {
        self.memory.map_or_else(|| self.rejected(64), |base| linear_address(self, base))
    }

    /// The same for an access of `bits`. Only one of a whole vector can need alignment.
    fn checked_address(&self, bits: u32) -> Value<'t> {
        let alignment =
            self.instruction.footprint.access.as_ref().map_or(1, |access| access.alignment);
        self.aligned(self.memory_address(), if bits < 128 { 1 } else { alignment })
    }

    /// The low `bits` of an input.
    pub(super) fn input(&self, input: usize, bits: u32) -> Value<'t> {
        match self.operand(input) {
            _ if self.is_memory(input) => self.load(self.checked_address(bits), bits),
            index if self.is_register(input) => self.int(index, bits),
            index => displacement(self, index).sext(bits),
        }
    }

    /// The low `count` elements of an input.
    pub(super) fn vector(&self, input: usize, count: u32, bits: u32) -> Vec<Value<'t>> {
        match self.is_memory(input) {
            true => self.load_elements(self.checked_address(count * bits), count * bits, bits),
            false => self.elements(self.operand(input), count, bits),
        }
    }

    /// An immediate that is extended from `bits`. One that does not fit means one thing in an object
    /// file, and another in assembly.
    pub(super) fn short_immediate(&self, input: usize, bits: u32) -> Value<'t> {
        self.require(
            self.data.imm(self.operand(input)).is_none_or(|it| matches!(it >> (bits - 1), 0 | -1)),
        );
        self.input(input, bits)
    }

    /// Whether the condition that is the last input holds.
    pub(super) fn condition(&self) -> Value<'t> {
        super::flags::holds(self, self.field(self.operand(self.last()), 0..16))
    }

    /// The byte that is the last input.
    pub(super) fn control(&self) -> u32 {
        u32::from(self.imm(self.operand(self.last())) as u8)
    }

    /// Writes the result, which is in memory if no operand is defined.
    pub(super) fn put(&self, value: Value<'t>) {
        self.put_vector(&[value]);
    }

    pub(super) fn put_vector(&self, elements: &[Value<'t>]) {
        match self.instruction.opcode.def_count() {
            0 => self.store_elements(
                self.checked_address(elements.iter().map(|it| it.bits()).sum()),
                elements,
            ),
            _ => self.set_elements(0, elements),
        }
    }

    /// The same, with zeros in the rest of a register.
    pub(super) fn put_padded(&self, elements: &[Value<'t>]) {
        let total = if self.instruction.opcode.def_count() == 0 { 0 } else { self.bits(0) };
        let filled: u32 = elements.iter().map(|it| it.bits()).sum();
        let zeros = (filled..total).step_by(64).map(|low| self.number(64.min(total - low), 0));
        self.put_vector(&Vec::from_iter(elements.iter().copied().chain(zeros)));
    }
}
