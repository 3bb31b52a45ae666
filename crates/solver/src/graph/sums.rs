//! Arithmetic: a sum is a constant plus multiples of other terms, in the order of their numbers.

use mirlathe_semantics::values::{Op, mask, signed};
use smallvec::{SmallVec, smallvec};

use super::{Args, Graph, Kind, Term};

/// A longer sum or product is a single term of the next, so that a chain costs linear time.
const MOST_TERMS: usize = 24;

/// Terms with their factors.
pub(crate) type Addends = SmallVec<[(u128, Term); 4]>;

impl Graph {
    /// `term` as a constant and multiples of other terms.
    pub(crate) fn addends(&self, term: Term) -> (u128, Addends) {
        let (args, ones) = (self.args(term), mask(self.bits(term)));
        let number = |term| self.number(term).unwrap_or(0);
        match self.kind(term) {
            Kind::Plain(Op::Const(value)) => (value, Addends::new()),
            Kind::Plain(Op::Not) => (ones, smallvec![(ones, args[0])]),
            Kind::Sum => {
                (number(args[0]), args[1..].chunks(2).map(|it| (number(it[0]), it[1])).collect())
            }
            _ => (0, smallvec![(1, term)]),
        }
    }

    /// The terms that `term` adds just once, as an address does its base.
    pub fn plain_addends(&self, term: Term) -> impl Iterator<Item = Term> + use<> {
        self.addends(term).1.into_iter().filter(|it| it.0 == 1).map(|it| it.1)
    }

    /// The sum.
    pub fn add(&mut self, a: Term, b: Term) -> Term {
        self.linear(self.bits(a), 0, &[(1, a), (1, b)])
    }

    /// `term` plus a number.
    pub fn offset(&mut self, term: Term, number: u128) -> Term {
        if number == 0 { term } else { self.linear(self.bits(term), number, &[(1, term)]) }
    }

    /// `term` without its constant part, and that.
    pub fn split_offset(&mut self, term: Term) -> (Term, u128) {
        match self.addends(term) {
            (0, _) => (term, 0),
            (constant, addends) => (self.linear(self.bits(term), 0, &addends), constant),
        }
    }

    /// Bounds on `a` less `b`, if all that they do not share are extensions of narrow values.
    pub fn distance(&self, a: Term, b: Term) -> Option<[i128; 2]> {
        let (bits, (first, mut all), (second, others)) =
            (self.bits(a), self.addends(a), self.addends(b));
        for (factor, term) in others {
            match all.iter_mut().find(|it| it.1 == term) {
                Some(own) => own.0 = own.0.wrapping_sub(factor),
                None => all.push((factor.wrapping_neg(), term)),
            }
        }
        let mut bounds = [signed(first.wrapping_sub(second), bits); 2];
        for (factor, term) in all.into_iter().filter(|it| it.0 & mask(bits) != 0) {
            let top = *self
                .args(term)
                .last()
                .filter(|&&it| self.kind(term) == Kind::Row && self.number(it) == Some(0))?;
            let most =
                signed(factor, bits).checked_mul(mask((bits - self.bits(top)).min(64)) as i128)?;
            bounds = [bounds[0].checked_add(most.min(0))?, bounds[1].checked_add(most.max(0))?];
        }
        bounds.iter().all(|it| it.unsigned_abs() >> (bits - 2) == 0).then_some(bounds)
    }

    /// How many low bits of `term` are sure to be clear.
    pub fn low_zeros(&self, term: Term) -> u32 {
        let of_symbol =
            |term| if let Kind::Symbol { zeros, .. } = self.kind(term) { zeros } else { 0 };
        let (constant, addends) = self.addends(term);
        let each = addends.iter().map(|&(factor, term)| factor.trailing_zeros() + of_symbol(term));
        each.fold(constant.trailing_zeros(), u32::min).min(self.bits(term))
    }

    /// `constant` plus the multiples.
    pub fn linear(&mut self, bits: u32, mut constant: u128, terms: &[(u128, Term)]) -> Term {
        if bits == 1 {
            let odd = terms.iter().filter(|it| it.0 & 1 != 0);
            let start = self.constant(1, constant);
            return odd.fold(start, |all, it| self.bitwise(Op::Xor, all, it.1));
        }
        let (mut all, mut pending) = (Addends::new(), Addends::from_slice(terms));
        while let Some((factor, term)) = pending.pop() {
            let factor = factor & mask(bits);
            let (own, inner) = self.addends(term);
            match self.kind(term) {
                _ if factor == 0 => {}
                _ if inner.len() > MOST_TERMS && terms.len() > 1 => all.push((factor, term)),
                Kind::Sum | Kind::Plain(Op::Not | Op::Const(_)) => {
                    constant = constant.wrapping_add(factor.wrapping_mul(own));
                    pending.extend(inner.iter().map(|it| (it.0.wrapping_mul(factor), it.1)));
                }
                Kind::Repeat => pending
                    .push((factor.wrapping_neg(), self.zero_extend(self.args(term)[0], bits))),
                Kind::Row => match self.simpler_addend(factor, term) {
                    Some(simpler) => pending.push((factor, simpler)),
                    None => all.push((factor, term)),
                },
                _ => all.push((factor, term)),
            }
        }
        all.sort_unstable_by_key(|it| it.1);
        all.dedup_by(|next, kept| {
            kept.0 = kept.0.wrapping_add(if next.1 == kept.1 { next.0 } else { 0 }) & mask(bits);
            next.1 == kept.1
        });
        all.retain(|it| it.0 != 0);
        self.sum(bits, constant & mask(bits), &all)
    }

    /// The row `term` without the upper slices that `factor` shifts out.
    fn simpler_addend(&mut self, factor: u128, term: Term) -> Option<Term> {
        let (bits, lost) = (self.bits(term), factor.trailing_zeros());
        let top = self.bits(*self.args(term).last()?);
        let kept = (top <= lost).then(|| self.extract(term, 0, bits - lost))?;
        // A sum of the narrow width would come back as the same row.
        let simpler = (self.kind(kept) != Kind::Sum).then(|| self.widened(kept, bits))?;
        (simpler < term).then_some(simpler)
    }

    fn sum(&mut self, bits: u32, constant: u128, all: &[(u128, Term)]) -> Term {
        let ones = mask(bits);
        match *all {
            [] => self.constant(bits, constant),
            [(1, only)] if constant == 0 => only,
            [(factor, only)]
                if factor == ones
                    && let Some(bit) = self.extended_bit(only)
                    && constant == 0 =>
            {
                self.repeat(bit, bits)
            }
            [(1, only)]
                if constant == ones
                    && let Some(bit) = self.extended_bit(only) =>
            {
                let bit = self.not(bit);
                self.repeat(bit, bits)
            }
            [(factor, only)] if factor == ones && constant == ones => self.not(only),
            _ => {
                let mut args = Args::from_slice(&[self.constant(bits, constant)]);
                all.iter()
                    .for_each(|&(factor, term)| args.extend([self.constant(bits, factor), term]));
                self.intern(Kind::Sum, bits, &args)
            }
        }
    }

    /// The bit that `term` is the zero extension of.
    fn extended_bit(&self, term: Term) -> Option<Term> {
        match (self.kind(term), self.args(term)) {
            (Kind::Row, &[bit, rest]) if self.bits(bit) == 1 && self.number(rest) == Some(0) => {
                Some(bit)
            }
            _ => None,
        }
    }

    pub(super) fn product(&mut self, a: Term, b: Term) -> Term {
        let (bits, mut scale, mut factors) = (self.bits(a), 1u128, Args::new());
        match [a, b].map(|it| self.number(it)) {
            _ if bits == 1 => return self.and(a, b),
            [Some(number), _] => return self.linear(bits, 0, &[(number, b)]),
            [_, Some(number)] => return self.linear(bits, 0, &[(number, a)]),
            [None, None] => {}
        }
        for mut factor in [a, b] {
            if let (0, addends) = self.addends(factor)
                && let [(own, inner)] = addends[..]
            {
                (scale, factor) = (scale.wrapping_mul(own), inner);
            }
            match self.kind(factor) == Kind::Plain(Op::Mul) && self.args(factor).len() < MOST_TERMS
            {
                true => factors.extend_from_slice(self.args(factor)),
                false => factors.push(factor),
            }
        }
        factors.sort_unstable();
        let product = self.intern(Kind::Plain(Op::Mul), bits, &factors);
        self.linear(bits, 0, &[(scale, product)])
    }

    /// A remainder is what the quotient leaves, as machines without one compute it.
    pub(super) fn division(&mut self, op: Op, a: Term, b: Term) -> Term {
        let bits = self.bits(a);
        let power = self.number(b).filter(|it| it.is_power_of_two());
        match (op, power) {
            (Op::UDiv, Some(power)) => {
                let amount = self.constant(bits, power.ilog2().into());
                self.shift(Op::LShr, a, amount)
            }
            (Op::URem, Some(power)) => {
                let low = self.constant(bits, power - 1);
                self.bitwise(Op::And, a, low)
            }
            (Op::URem | Op::SRem, _) => {
                let quotient =
                    self.division(if op == Op::URem { Op::UDiv } else { Op::SDiv }, a, b);
                let multiple = self.make(Op::Mul, bits, &[quotient, b]);
                self.make(Op::Sub, bits, &[a, multiple])
            }
            _ => self.intern(Kind::Plain(op), bits, &[a, b]),
        }
    }
}
