//! Comparisons. Two terms have an atom for their equality and one for each order, whichever way round
//! they are compared, so that a diagram knows how the ten relations hang together.

use mirlathe_semantics::values::{Op, mask};

use super::{Args, Graph, Kind, Term};

impl Graph {
    /// Whether the two are equal.
    pub fn equal(&mut self, a: Term, b: Term) -> Term {
        let bits = self.bits(a);
        match [a, b].map(|it| self.number(it)) {
            _ if a == b => return Term::TRUE,
            [Some(_), Some(_)] => return Term::FALSE,
            _ if bits == 1 => {
                let differ = self.bitwise(Op::Xor, a, b);
                return self.not(differ);
            }
            [Some(number), _] => return self.is_number(b, number),
            [_, Some(number)] => return self.is_number(a, number),
            [None, None] => {}
        }
        if let Some(([a, b], _)) = self.narrowed([a, b]) {
            return self.equal(a, b);
        } else if [a, b].iter().all(|&it| self.kind(it) != Kind::Sum) {
            return self.intern(Kind::Plain(Op::Eq), 1, &[a.min(b), a.max(b)]);
        }
        let difference = self.linear(bits, 0, &[(1, a), (u128::MAX, b)]);
        self.is_number(difference, 0)
    }

    fn is_number(&mut self, term: Term, number: u128) -> Term {
        let (bits, ones, args) =
            (self.bits(term), mask(self.bits(term)), Args::from_slice(self.args(term)));
        let constant = self.constant(bits, number);
        let slices = self.slices(term);
        match self.kind(term) {
            _ if bits == 1 || self.number(term).is_some() => return self.equal(term, constant),
            _ if slices.len() > 1 => return self.slices_are(&slices, number),
            Kind::Repeat if number == ones => return args[0],
            Kind::Repeat if number == 0 => return self.not(args[0]),
            Kind::Repeat => return Term::FALSE,
            Kind::Plain(Op::Not) => return self.is_number(args[0], !number & ones),
            Kind::Plain(Op::Xor) if number == 0 => return self.equal(args[0], args[1]),
            Kind::Plain(Op::Xor)
                if let Some(nth) = args.iter().position(|&it| self.number(it).is_some()) =>
            {
                return self.is_number(args[1 - nth], number ^ self.number(args[nth]).unwrap_or(0));
            }
            Kind::Plain(Op::Select) if args[1..].iter().all(|&it| self.number(it).is_some()) => {
                let [then, otherwise] = [1, 2].map(|nth| self.equal(args[nth], constant));
                return self.decide(args[0], then, otherwise);
            }
            Kind::Sum => return self.sum_is(term, number),
            _ => {}
        }
        self.intern(Kind::Plain(Op::Eq), 1, &[term, constant])
    }

    /// Each slice by itself. That leaves out constants, and a sign that is repeated.
    fn slices_are(&mut self, slices: &[Term], number: u128) -> Term {
        let (mut all, mut low, mut sign) = (Term::TRUE, 0, None);
        for &slice in slices {
            let (bits, own) = (self.bits(slice), number >> low & mask(self.bits(slice)));
            let is_equal = match sign {
                Some(below)
                    if self.kind(slice) == Kind::Repeat
                        && self.sign(below) == self.args(slice)[0] =>
                {
                    self.constant(1, (own == (number >> (low - 1) & 1) * mask(bits)).into())
                }
                _ => self.is_number(slice, own),
            };
            (all, low, sign) = (self.and(all, is_equal), low + bits, Some(slice));
        }
        all
    }

    fn sum_is(&mut self, sum: Term, number: u128) -> Term {
        let (bits, ones) = (self.bits(sum), mask(self.bits(sum)));
        let (constant, mut addends) = self.addends(sum);
        let mut number = number.wrapping_sub(constant) & ones;
        if addends[0].0 > addends[0].0.wrapping_neg() & ones {
            addends.iter_mut().for_each(|it| it.0 = it.0.wrapping_neg() & ones);
            number = number.wrapping_neg() & ones;
        }
        match addends[..] {
            [(1, a), (factor, b)]
                if factor == ones
                    && number == 0
                    && [a, b].iter().all(|&it| self.kind(it) != Kind::Sum) =>
            {
                self.equal(a, b)
            }
            _ => match self.linear(bits, 0, &addends) {
                rest if self.kind(rest) != Kind::Sum || self.slices(rest).len() > 1 => {
                    self.is_number(rest, number)
                }
                rest => {
                    let number = self.constant(bits, number);
                    self.intern(Kind::Plain(Op::Eq), 1, &[rest, number])
                }
            },
        }
    }

    /// `op` is `Ult` or `Slt`.
    pub(super) fn less(&mut self, op: Op, a: Term, b: Term) -> Term {
        let bits = self.bits(a);
        if bits == 1 {
            return if op == Op::Ult { self.and_not(b, a) } else { self.and_not(a, b) };
        } else if let Some((pair, extension)) = self.narrowed([a, b]) {
            return self.make(if extension == Op::ZExt { Op::Ult } else { op }, 1, &pair);
        }
        let least = if op == Op::Ult { 0 } else { 1 << (bits - 1) };
        match [a, b].map(|it| self.number(it)) {
            _ if a == b => Term::FALSE,
            [Some(number), _] if number.wrapping_add(1) & mask(bits) == least => Term::FALSE,
            [Some(number), _] => {
                let is_below = self.below(op, b, number.wrapping_add(1) & mask(bits), least);
                self.not(is_below)
            }
            [_, Some(number)] => self.below(op, a, number, least),
            [None, None] => {
                let is_equal = self.equal(a, b);
                let order = self.intern(Kind::Plain(op), 1, &[a.min(b), a.max(b)]);
                let order = if a < b { order } else { self.not(order) };
                self.and_not(order, is_equal)
            }
        }
    }

    fn below(&mut self, op: Op, term: Term, number: u128, least: u128) -> Term {
        let bits = self.bits(term);
        match number.wrapping_sub(least) & mask(bits) {
            0 => Term::FALSE,
            1 => self.is_number(term, least),
            distance if distance == mask(bits) => {
                let is_greatest = self.is_number(term, number);
                self.not(is_greatest)
            }
            _ if op == Op::Slt && number == 0 => self.sign(term),
            _ if op == Op::Ult && number.is_power_of_two() => {
                let upper = self.extract(term, number.ilog2(), bits - number.ilog2());
                self.is_number(upper, 0)
            }
            _ => {
                let number = self.constant(bits, number);
                self.intern(Kind::Plain(op), 1, &[term, number])
            }
        }
    }
}
