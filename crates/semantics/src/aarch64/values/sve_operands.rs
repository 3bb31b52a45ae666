//! The operands of an SVE instruction, as elements.

use crate::values::{Builder, Sign, Value};

/// An instruction on scalable vectors.
pub(super) struct Sve<'a, 't> {
    pub(super) b: &'a Builder<'t>,
    pub(super) name: &'a str,
    pub(super) form: &'a str,
    /// The width of an element.
    pub(super) bits: u32,
    /// Whether its inactive elements are undefined.
    pub(super) is_pseudo: bool,
    /// Its inputs that are vectors, and those that are predicates.
    pub(super) vectors: Vec<usize>,
    pub(super) predicates: Vec<usize>,
    /// Its last operand.
    pub(super) last: usize,
}

pub(super) type Elements<'t> = Option<Vec<Value<'t>>>;

/// Whether each element of `bits` is active in the predicate in operand `index`.
pub(super) fn active<'t>(b: &Builder<'t>, index: usize, bits: u32) -> Vec<Value<'t>> {
    b.elements(index, b.lifter.geometry.vector_bits / bits, bits / 8)
        .into_iter()
        .map(|it| it.low(1))
        .collect()
}

impl<'t> Sve<'_, 't> {
    /// How many elements a vector has.
    pub(super) fn count(&self) -> usize {
        (self.b.lifter.geometry.vector_bits / self.bits) as usize
    }

    /// The elements of the `nth` vector among the inputs.
    pub(super) fn vector(&self, nth: usize) -> Vec<Value<'t>> {
        self.b.elements(
            self.vectors.get(nth).copied().unwrap_or(usize::MAX),
            self.count() as u32,
            self.bits,
        )
    }

    pub(super) fn predicate(&self, nth: usize) -> Vec<Value<'t>> {
        active(self.b, self.predicates.get(nth).copied().unwrap_or(usize::MAX), self.bits)
    }

    /// `all` where the predicate, if there is one, is active, and elsewhere the first vector.
    pub(super) fn merged(&self, all: Vec<Value<'t>>) -> Vec<Value<'t>> {
        if self.predicates.is_empty() {
            return all;
        }
        let old = match () {
            _ if self.is_pseudo => all.iter().map(|_| self.b.undefined(self.bits)).collect(),
            _ if self.form.contains('z') => vec![self.b.number(self.bits, 0); all.len()],
            _ => self.vector(0),
        };
        all.into_iter()
            .zip(old)
            .zip(self.predicate(0))
            .map(|((new, old), is_on)| is_on.select(new, old))
            .collect()
    }

    /// A byte with the shift behind it, in the last two operands.
    pub(super) fn shifted_byte(&self, sign: Sign) -> Value<'t> {
        let (b, amount) = (self.b, self.b.field(self.last, 0..self.bits.min(9)));
        b.require(amount.is_multiple_of(8));
        b.int(self.last - 1, 8).resize(sign, self.bits) << amount
    }
}
