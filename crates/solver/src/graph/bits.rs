//! Bitwise operations and selects. They are made at the narrowest width that their arguments have.

use mirlathe_semantics::values::{Op, mask};

use super::{Args, Graph, Kind, Term};

/// An operation that only picks bits becomes a row, unless that has more slices.
const MOST_SLICES: u32 = 16;

impl Graph {
    /// Each bit inverted.
    pub fn not(&mut self, term: Term) -> Term {
        let (bits, args) = (self.bits(term), Args::from_slice(self.args(term)));
        match self.kind(term) {
            _ if bits == 1 => self.decide(term, Term::FALSE, Term::TRUE),
            Kind::Plain(Op::Const(value)) => self.constant(bits, !value),
            Kind::Plain(Op::Not) => args[0],
            Kind::Sum => self.linear(bits, u128::MAX, &[(u128::MAX, term)]),
            Kind::Repeat => {
                let bit = self.not(args[0]);
                self.repeat(bit, bits)
            }
            Kind::Row => {
                let slices: Args = args.iter().map(|&it| self.not(it)).collect();
                self.row(&slices)
            }
            _ => self.intern(Kind::Plain(Op::Not), bits, &[term]),
        }
    }

    pub(super) fn bitwise(&mut self, op: Op, a: Term, b: Term) -> Term {
        let bits = self.bits(a);
        match op {
            Op::And if bits == 1 => return self.and(a, b),
            Op::Or if bits == 1 => return self.or(a, b),
            _ if bits == 1 => {
                let inverse = self.not(b);
                return self.decide(a, inverse, b);
            }
            Op::Xor if a == b => return self.constant(bits, 0),
            _ if a == b => return a,
            _ => {}
        }
        if let Some(simpler) = self.with_known(op, a, b).or_else(|| self.with_known(op, b, a)) {
            return simpler;
        } else if let Some(row) = self.picked(op, a, b) {
            return row;
        }
        let width = self.unsigned_width(a).min(self.unsigned_width(b));
        let narrow = match op == Op::And && width < bits {
            true => Some(([a, b].map(|it| self.extract(it, 0, width)), Op::ZExt)),
            false => self.narrowed([a, b]),
        };
        match narrow {
            Some((pair, extension)) => {
                let narrow = self.make(op, self.bits(pair[0]), &pair);
                self.make(extension, bits, &[narrow])
            }
            None => self.intern(Kind::Plain(op), bits, &[a.min(b), a.max(b)]),
        }
    }

    /// The rules for a special second argument.
    fn with_known(&mut self, op: Op, a: Term, b: Term) -> Option<Term> {
        let bits = self.bits(a);
        match (op, self.kind(b)) {
            (Op::Xor, Kind::Plain(Op::Const(value))) if value == mask(bits) => Some(self.not(a)),
            (Op::Xor, Kind::Plain(Op::Not)) => {
                let plain = self.bitwise(op, a, self.args(b)[0]);
                Some(self.not(plain))
            }
            (Op::And | Op::Or, Kind::Repeat) => {
                let (bit, is_and) = (self.args(b)[0], op == Op::And);
                let forced = self.constant(bits, if is_and { 0 } else { u128::MAX });
                Some(if is_and { self.select(bit, a, forced) } else { self.select(bit, forced, a) })
            }
            // Bits that are put below an aligned address are added to it.
            (Op::Or | Op::Xor, Kind::Sum | Kind::Symbol { .. })
                if self.unsigned_width(a) <= self.low_zeros(b) && self.slices(b).len() == 1 =>
            {
                Some(self.add(a, b))
            }
            _ => None,
        }
    }

    /// The result as a row, if each of its bits is a constant or that of one argument.
    fn picked(&mut self, op: Op, a: Term, b: Term) -> Option<Term> {
        let (bits, [a0, a1], [b0, b1]) = (self.bits(a), self.known_bits(a), self.known_bits(b));
        let ([zeros, ones], [from_a, from_b]) = match op {
            Op::And => ([a0 | b0, a1 & b1], [b1, a1]),
            Op::Or => ([a0 & b0, a1 | b1], [b0, a0]),
            _ => ([a0 & b0 | a1 & b1, a0 & b1 | a1 & b0], [b0, a0]),
        };
        let fixed = zeros | ones;
        let (from_a, from_b) = (from_a & !fixed, from_b & !fixed);
        let edges = (from_a ^ from_a << 1 | from_b ^ from_b << 1) & mask(bits) | 1;
        if fixed | from_a | from_b != mask(bits) || edges.count_ones() > MOST_SLICES {
            return None;
        }
        let (mut slices, mut low) = (Args::new(), 0);
        while low < bits {
            let width = (edges >> low >> 1).trailing_zeros().min(bits - low - 1) + 1;
            slices.push(match [from_a, from_b].map(|it| it >> low & 1) {
                [1, _] => self.extract(a, low, width),
                [_, 1] => self.extract(b, low, width),
                _ => self.constant(width, ones >> low),
            });
            low += width;
        }
        Some(self.row(&slices))
    }

    pub(super) fn is_select(&self, term: Term) -> bool {
        self.kind(term) == Kind::Plain(Op::Select) && self.bits(term) > 1
    }

    /// `then` if the bit `test` is set.
    pub fn select(&mut self, test: Term, then: Term, otherwise: Term) -> Term {
        let bits = self.bits(then);
        match test {
            Term::TRUE => return then,
            Term::FALSE => return otherwise,
            _ if then == otherwise => return then,
            _ if bits == 1 => return self.decide(test, then, otherwise),
            _ if self.is_negative(test) => {
                let inverse = self.not(test);
                return self.select(inverse, otherwise, then);
            }
            _ => {}
        }
        let arms = [self.arm(then, test, true), self.arm(otherwise, test, false)];
        if arms != [then, otherwise] {
            return self.select(test, arms[0], arms[1]);
        } else if let Some(([then, otherwise], extension)) = self.narrowed(arms) {
            let narrow = self.select(test, then, otherwise);
            return self.make(extension, bits, &[narrow]);
        }
        self.merged_select(test, arms)
            .unwrap_or_else(|| self.intern(Kind::Plain(Op::Select), bits, &[test, then, otherwise]))
    }

    /// Two selects among two values are one.
    fn merged_select(&mut self, test: Term, arms: [Term; 2]) -> Option<Term> {
        let nth = (0..2).find(|&nth| {
            self.is_select(arms[nth]) && self.args(arms[nth])[1..].contains(&arms[1 - nth])
        })?;
        let [inner, then, otherwise] = *self.args(arms[nth]) else { return None };
        let other = if arms[1 - nth] == then { Term::TRUE } else { Term::FALSE };
        let test = if nth == 0 {
            self.decide(test, inner, other)
        } else {
            self.decide(test, other, inner)
        };
        Some(self.select(test, then, otherwise))
    }
}
