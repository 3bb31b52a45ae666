//! Terms with operators, so that an opcode's entry reads like its manual.

use std::ops;

use super::float::infinity_and_quiet_bit;
use super::term::{Op, Term, Terms};
use super::width::mask;

/// A term, and where it lives. `>>` shifts zeros in.
#[derive(Clone, Copy)]
pub(crate) struct Value<'t> {
    pub(super) terms: &'t Terms,
    pub(super) term: Term,
}

/// A value, or a number that takes the width of the value beside it.
pub(crate) trait Beside<'t>: Copy {
    fn beside(self, other: Value<'t>) -> Value<'t>;
}

impl<'t> Beside<'t> for Value<'t> {
    fn beside(self, _: Value<'t>) -> Value<'t> {
        self
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl<'t> Beside<'t> for $number {
            fn beside(self, other: Value<'t>) -> Value<'t> {
                Value { term: other.terms.constant(other.bits(), self as u128), ..other }
            }
        }
    )*};
}
numbers!(i32, u32, i64, u128);

macro_rules! operators {
    ($($name:ident $method:ident $op:ident,)*) => {$(
        impl<'t, T: Beside<'t>> ops::$name<T> for Value<'t> {
            type Output = Value<'t>;

            fn $method(self, other: T) -> Value<'t> {
                self.binary(Op::$op, other)
            }
        }
    )*};
}
operators! {
    Add add Add, Sub sub Sub, Mul mul Mul, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor,
    Shl shl Shl, Shr shr LShr,
}

impl ops::Not for Value<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Op::Not)
    }
}

impl ops::Neg for Value<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.like(0) - self
    }
}

/// How the bits of an integer are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Unsigned,
    Signed,
}

impl Sign {
    pub(crate) fn signed_if(is_signed: bool) -> Sign {
        if is_signed { Sign::Signed } else { Sign::Unsigned }
    }

    pub(crate) fn pick<T>(self, unsigned: T, signed: T) -> T {
        if self == Sign::Signed { signed } else { unsigned }
    }
}

impl<'t> Value<'t> {
    pub(super) fn make(self, op: Op, bits: u32, args: &[Term]) -> Self {
        Value { term: self.terms.make(op, bits, args), ..self }
    }

    pub(crate) fn bits(self) -> u32 {
        self.terms.bits(self.term)
    }

    /// `number` at this width.
    pub(crate) fn like(self, number: impl Beside<'t>) -> Self {
        number.beside(self)
    }

    pub(crate) fn unary(self, op: Op) -> Self {
        self.make(op, self.bits(), &[self.term])
    }

    pub(crate) fn binary(self, op: Op, other: impl Beside<'t>) -> Self {
        let bits = if matches!(op, Op::Eq | Op::Ult | Op::Slt) { 1 } else { self.bits() };
        self.make(op, bits, &[self.term, other.beside(self).term])
    }

    pub(crate) fn ashr(self, amount: impl Beside<'t>) -> Self {
        self.binary(Op::AShr, amount)
    }

    pub(crate) fn shift_right(self, sign: Sign, amount: impl Beside<'t>) -> Self {
        self.binary(sign.pick(Op::LShr, Op::AShr), amount)
    }

    /// Rotates by an amount of at most the width.
    pub(crate) fn rotate_right(self, amount: impl Beside<'t>) -> Self {
        self >> amount | self << (self.like(self.bits()) - amount)
    }

    pub(crate) fn rotate_left(self, amount: impl Beside<'t>) -> Self {
        self.rotate_right(self.like(self.bits()) - amount)
    }

    pub(crate) fn eq(self, other: impl Beside<'t>) -> Self {
        self.binary(Op::Eq, other)
    }

    pub(crate) fn ne(self, other: impl Beside<'t>) -> Self {
        !self.eq(other)
    }

    pub(crate) fn less(self, sign: Sign, other: impl Beside<'t>) -> Self {
        self.binary(sign.pick(Op::Ult, Op::Slt), other)
    }

    pub(crate) fn ult(self, other: impl Beside<'t>) -> Self {
        self.binary(Op::Ult, other)
    }

    pub(crate) fn slt(self, other: impl Beside<'t>) -> Self {
        self.binary(Op::Slt, other)
    }

    /// `then` if this bit is set.
    pub(crate) fn select(self, then: Self, otherwise: impl Beside<'t>) -> Self {
        self.make(Op::Select, then.bits(), &[self.term, then.term, otherwise.beside(then).term])
    }

    pub(crate) fn min(self, sign: Sign, other: impl Beside<'t>) -> Self {
        self.less(sign, other).select(self, other)
    }

    pub(crate) fn max(self, sign: Sign, other: impl Beside<'t>) -> Self {
        self.less(sign, other).select(self.like(other), self)
    }

    pub(crate) fn abs(self) -> Self {
        self.top().select(-self, self)
    }

    pub(crate) fn extract(self, low: u32, bits: u32) -> Self {
        self.make(Op::Extract(low), bits, &[self.term])
    }

    pub(crate) fn low(self, bits: u32) -> Self {
        self.extract(0, bits)
    }

    pub(crate) fn bit(self, index: u32) -> Self {
        self.extract(index, 1)
    }

    /// The sign bit.
    pub(crate) fn top(self) -> Self {
        self.bit(self.bits() - 1)
    }

    /// Extends or truncates.
    pub(crate) fn resize(self, sign: Sign, bits: u32) -> Self {
        let op = if bits < self.bits() { Op::Extract(0) } else { sign.pick(Op::ZExt, Op::SExt) };
        self.make(op, bits, &[self.term])
    }

    pub(crate) fn zext(self, bits: u32) -> Self {
        self.resize(Sign::Unsigned, bits)
    }

    pub(crate) fn sext(self, bits: u32) -> Self {
        self.resize(Sign::Signed, bits)
    }

    /// This above `low`.
    pub(crate) fn above(self, low: Self) -> Self {
        self.make(Op::Concat, self.bits() + low.bits(), &[self.term, low.term])
    }

    /// This with `part` in place of the bits from `low` up.
    pub(crate) fn insert(self, low: u32, part: Self) -> Self {
        let end = low + part.bits();
        let below = if low == 0 { part } else { part.above(self.low(low)) };
        match self.bits().checked_sub(end) {
            Some(0) => below,
            rest => self.extract(end, rest.unwrap_or(0)).above(below),
        }
    }

    /// Its parts of `bits` each, the lowest first.
    pub(crate) fn split(self, bits: u32) -> Vec<Self> {
        (0..self.bits() / bits.max(1)).map(|nth| self.extract(nth * bits, bits)).collect()
    }

    /// The upper half of the whole product.
    pub(crate) fn mul_high(self, sign: Sign, other: Self) -> Self {
        let bits = self.bits();
        (self.resize(sign, 2 * bits) * other.resize(sign, 2 * bits)).extract(bits, bits)
    }

    /// The sum with a carry bit, whether it carries out, and whether it overflows as signed.
    pub(crate) fn add_carrying(self, other: Self, carry: Self) -> [Self; 3] {
        let sum = self + other + carry.zext(self.bits());
        [sum, sum.ult(self) | carry & sum.eq(self), ((sum ^ self) & (sum ^ other)).top()]
    }

    /// The difference with a borrow bit, whether it borrows, and whether it overflows as signed.
    pub(crate) fn sub_borrowing(self, other: Self, borrow: Self) -> [Self; 3] {
        let rest = self - other - borrow.zext(self.bits());
        let overflows = match self.terms.as_constant(borrow.term) {
            Some(0) => self.slt(other) ^ rest.top(),
            _ => ((self ^ other) & (self ^ rest)).top(),
        };
        [rest, self.ult(other) | borrow & self.eq(other), overflows]
    }

    /// This signed number, brought into the range of a narrower integer.
    pub(crate) fn saturate(self, sign: Sign, bits: u32) -> Self {
        let (least, most) = sign.pick((0, mask(bits)), (!mask(bits - 1), mask(bits - 1)));
        self.max(Sign::Signed, least).min(Sign::Signed, most).low(bits)
    }

    /// The sum or the difference, brought into range.
    pub(crate) fn saturating(self, op: Op, sign: Sign, other: Self) -> Self {
        let [a, b] = [self, other].map(|it| it.resize(sign, self.bits() + 2));
        a.binary(op, b).saturate(sign, self.bits())
    }

    /// The distance between two numbers.
    pub(crate) fn distance(self, sign: Sign, other: Self) -> Self {
        self.less(sign, other).select(other - self, self - other)
    }

    pub(crate) fn float_abs(self) -> Self {
        self & mask(self.bits() - 1)
    }

    pub(crate) fn float_neg(self) -> Self {
        self ^ !mask(self.bits() - 1)
    }

    /// This with the sign bit of `other`.
    pub(crate) fn copy_sign(self, other: Self) -> Self {
        self.insert(self.bits() - 1, other.top())
    }

    pub(crate) fn infinity(self) -> Self {
        self.like(infinity_and_quiet_bit(self.bits()).0)
    }

    pub(crate) fn is_nan(self) -> Self {
        self.infinity().ult(self.float_abs())
    }

    /// This with the bit set that makes a NaN quiet.
    pub(crate) fn quieted(self) -> Self {
        self | infinity_and_quiet_bit(self.bits()).1
    }

    pub(crate) fn is_signalling(self) -> Self {
        self.is_nan() & self.ne(self.quieted())
    }

    /// The lesser or the greater of two floats that are no NaNs, with -0 below +0.
    pub(crate) fn float_extreme(self, is_max: bool, other: Self) -> Self {
        let key = |it: Self| it.top().select(it ^ mask(it.bits() - 1), it);
        let (a, b) = if is_max { (other, self) } else { (self, other) };
        key(a).slt(key(b)).select(self, other)
    }

    /// Whether a float is each of: a signalling NaN, a quiet one, and then from negative infinity up:
    /// infinite, normal, subnormal, zero, zero, subnormal, normal, infinite.
    pub(crate) fn float_classes(self) -> [Self; 10] {
        let (size, infinity) = (self.float_abs(), self.infinity());
        let is_small = (self & infinity).eq(0);
        let is_small = if self.bits() == 80 { (self >> 64 & 0x7fff).eq(0) } else { is_small };
        let kinds =
            [size.eq(infinity), !is_small & size.ult(infinity), is_small & size.ne(0), size.eq(0)];
        std::array::from_fn(|class| match class {
            0 => self.is_signalling(),
            1 => self.is_nan() & !self.is_signalling(),
            2..6 => self.top() & kinds[class - 2],
            _ => !self.top() & kinds[9 - class],
        })
    }
}
