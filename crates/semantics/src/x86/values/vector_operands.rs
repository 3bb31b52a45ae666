//! The operands of an SSE or AVX instruction, as elements.

use super::operands::Operands;
use crate::values::Value;

/// An instruction on vectors of `total` bits.
pub(super) struct Vector<'a, 't> {
    pub(super) b: Operands<'a, 't>,
    pub(super) total: u32,
    /// Whether a scalar instruction also gives the rest of its first input.
    pub(super) keeps_rest: bool,
}

/// The width that the last letter of an integer mnemonic stands for.
pub(super) fn element(letter: &str) -> Option<u32> {
    [("B", 8), ("W", 16), ("D", 32), ("Q", 64)].into_iter().find(|it| it.0 == letter).map(|it| it.1)
}

/// `name` without its last letter, and the width that this stands for.
pub(super) fn split_element(name: &str) -> Option<(&str, u32)> {
    let (stem, letter) = name.split_at_checked(name.len().checked_sub(1)?)?;
    Some((stem, element(letter)?))
}

impl<'t> Vector<'_, 't> {
    /// All elements of an input.
    pub(super) fn all(&self, input: usize, bits: u32) -> Vec<Value<'t>> {
        self.b.vector(input, self.total / bits, bits)
    }

    /// Applies `each` to the same elements of the first two inputs.
    pub(super) fn zip(
        &self,
        bits: u32,
        each: impl Fn(Value<'t>, Value<'t>) -> Option<Value<'t>>,
    ) -> Option<Vec<Value<'t>>> {
        self.all(0, bits).into_iter().zip(self.all(1, bits)).map(|(x, y)| each(x, y)).collect()
    }

    /// Applies `each` to the same 128 bits of the first two inputs.
    pub(super) fn halves(
        &self,
        bits: u32,
        each: impl Fn(&[Value<'t>], &[Value<'t>]) -> Vec<Value<'t>>,
    ) -> Vec<Value<'t>> {
        let second = usize::from(self.b.is_register(1) || self.b.is_memory(1));
        let (x, y, count) = (self.all(0, bits), self.all(second, bits), (128 / bits) as usize);
        x.chunks(count).zip(y.chunks(count)).flat_map(|(x, y)| each(x, y)).collect()
    }

    /// Combines neighbours, first of the one input and then of the other.
    pub(super) fn horizontal(
        &self,
        bits: u32,
        each: impl Fn(Value<'t>, Value<'t>) -> Value<'t>,
    ) -> Vec<Value<'t>> {
        self.halves(bits, |x, y| {
            x.chunks(2).chain(y.chunks(2)).map(|pair| each(pair[0], pair[1])).collect()
        })
    }
}
