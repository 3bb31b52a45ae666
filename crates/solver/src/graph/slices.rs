//! Wiring: extracts, extensions and shifts by constants become a row of slices.
//!
//! A row never begins with a constant. That is the sum `constant + 2^k * rest`, so that a shifted index
//! has one form, and [`Graph::slices`] sees through it.

use mirlathe_semantics::values::{Op, mask, signed};

use super::{Args, Graph, Kind, Term};

/// How far an extract is pushed into the arguments of a term.
const MOST_DEPTH: u32 = 150;

/// The widths at which machines compute.
const NATURAL: [u32; 4] = [8, 16, 32, 64];

impl Graph {
    /// The slices of `term`, the lowest first.
    pub(super) fn slices(&mut self, term: Term) -> Args {
        let bits = self.bits(term);
        match (self.kind(term), self.args(term)) {
            (Kind::Row, args) => args.into(),
            (Kind::Sum, &[constant, factor, rest])
                if let (Some(constant), Some(factor)) =
                    (self.number(constant), self.number(factor))
                    && factor.is_power_of_two()
                    && factor > constant.max(1) =>
            {
                let low = factor.ilog2();
                let mut all = Args::from_slice(&[self.constant(low, constant)]);
                let rest = self.extract(rest, 0, bits - low);
                all.extend(self.slices(rest));
                all
            }
            _ => Args::from_slice(&[term]),
        }
    }

    /// `parts` side by side, the lowest first.
    pub fn row(&mut self, parts: &[Term]) -> Term {
        if let [only] = *parts {
            return only;
        }
        let mut all = Args::new();
        for &part in parts {
            for mut slice in self.slices(part) {
                while let Some(joined) = all.last().and_then(|&low| self.joined(low, slice)) {
                    all.pop();
                    slice = joined;
                }
                all.push(slice);
            }
        }
        let bits = all.iter().map(|&it| self.bits(it)).sum();
        match (self.number(all[0]), &all[1..]) {
            (_, []) => all[0],
            (Some(constant), rest) => {
                let rest = self.plain_row(rest);
                let rest = self.widened(rest, bits);
                self.linear(bits, constant, &[(1 << self.bits(all[0]), rest)])
            }
            (None, _) => self.plain_row(&all),
        }
    }

    fn plain_row(&mut self, slices: &[Term]) -> Term {
        match *slices {
            [only] => only,
            _ => self.intern(Kind::Row, slices.iter().map(|&it| self.bits(it)).sum(), slices),
        }
    }

    /// The bit that fills `term`, if one does.
    fn repeated(&self, term: Term) -> Option<Term> {
        match self.kind(term) {
            Kind::Repeat => Some(self.args(term)[0]),
            _ => (self.bits(term) == 1).then_some(term),
        }
    }

    /// Two neighbours as one slice.
    fn joined(&mut self, low: Term, high: Term) -> Option<Term> {
        let (below, bits) = (self.bits(low), self.bits(low) + self.bits(high));
        if let (Some(low), Some(high)) = (self.number(low), self.number(high)) {
            return Some(self.constant(bits, high << below | low));
        } else if let Some(bit) = self.repeated(low).filter(|&it| Some(it) == self.repeated(high)) {
            return Some(self.repeat(bit, bits));
        }
        match (self.kind(low), self.kind(high)) {
            (Kind::Load(first), Kind::Load(second)) => {
                let args = Args::from_slice(self.args(low));
                (self.args(high) == &args[..] && first + i64::from(below) == second)
                    .then(|| self.intern(Kind::Load(first), bits, &args))
            }
            (_, Kind::Plain(Op::Extract(start))) if start >= below => {
                let whole = self.args(high)[0];
                let may_join = self.number(low).is_none() || bits == self.bits(whole);
                let joined = (may_join && self.extract(whole, start - below, below) == low)
                    .then(|| self.extract(whole, start - below, bits));
                joined.filter(|&it| self.kind(it) != Kind::Row)
            }
            _ => None,
        }
    }

    /// A term of `bits` whose low end is `term`: that which it was cut from, where that shows.
    pub(super) fn widened(&mut self, term: Term, bits: u32) -> Term {
        let mut slices = match self.kind(term) {
            Kind::Row => Args::from_slice(self.args(term)),
            _ => Args::from_slice(&[term]),
        };
        let top = slices.pop().unwrap_or(term);
        let wanted = self.bits(top) + bits - self.bits(term);
        slices.push(match self.kind(top) {
            Kind::Repeat => self.repeat(self.args(top)[0], wanted),
            Kind::Plain(Op::Extract(0)) if self.bits(self.args(top)[0]) >= wanted => {
                self.extract(self.args(top)[0], 0, wanted)
            }
            Kind::Load(offset)
                if !self.bits(top).is_multiple_of(8) && offset % 8 == 0 && wanted == bits =>
            {
                self.intern(Kind::Load(offset), wanted, &Args::from_slice(self.args(top)))
            }
            _ => self.zero_extend(top, wanted),
        });
        self.row(&slices)
    }

    /// `bit` in each of so many places.
    pub fn repeat(&mut self, bit: Term, bits: u32) -> Term {
        match self.number(bit) {
            _ if bits == 1 => bit,
            Some(value) => self.constant(bits, value.wrapping_neg()),
            None => self.intern(Kind::Repeat, bits, &[bit]),
        }
    }

    /// `term` with zeros above it.
    pub fn zero_extend(&mut self, term: Term, bits: u32) -> Term {
        let rest = bits - self.bits(term);
        if rest == 0 {
            return term;
        }
        let zeros = self.constant(rest, 0);
        self.row(&[term, zeros])
    }

    /// `term` with its sign above it.
    pub fn sign_extend(&mut self, term: Term, bits: u32) -> Term {
        let rest = bits - self.bits(term);
        if rest == 0 {
            return term;
        }
        let sign = self.sign(term);
        let signs = self.repeat(sign, rest);
        self.row(&[term, signs])
    }

    pub(super) fn sign(&mut self, term: Term) -> Term {
        self.extract(term, self.bits(term) - 1, 1)
    }

    /// The `bits` of `term` from bit `low` up.
    pub fn extract(&mut self, term: Term, low: u32, bits: u32) -> Term {
        if bits == self.bits(term) {
            return term;
        } else if let Some(value) = self.number(term) {
            return self.constant(bits, value >> low);
        } else if let Some(&known) = self.extracted.get(&(term, low, bits)) {
            return known;
        }
        self.depth += 1;
        let simpler = self.extract_from_wiring(term, low, bits).or_else(|| {
            (self.depth < MOST_DEPTH).then(|| self.extract_from_arguments(term, low, bits))?
        });
        self.depth -= 1;
        let result =
            simpler.unwrap_or_else(|| self.intern(Kind::Plain(Op::Extract(low)), bits, &[term]));
        self.extracted.insert((term, low, bits), result);
        result
    }

    fn extract_from_wiring(&mut self, term: Term, low: u32, bits: u32) -> Option<Term> {
        let args = Args::from_slice(self.args(term));
        Some(match self.kind(term) {
            Kind::Plain(Op::Extract(start)) => self.extract(args[0], start + low, bits),
            Kind::Repeat => self.repeat(args[0], bits),
            Kind::Load(offset) => self.intern(Kind::Load(offset + i64::from(low)), bits, &args),
            Kind::Sum if low == 0 && NATURAL.contains(&bits) => return None,
            _ => {
                let (slices, mut start, mut parts) = (self.slices(term), 0, Args::new());
                for &slice in slices.iter().filter(|_| slices.len() > 1) {
                    let end = start + self.bits(slice);
                    let (from, to) = (low.max(start), end.min(low + bits));
                    if from < to {
                        parts.push(self.extract(slice, from - start, to - from));
                    }
                    start = end;
                }
                (!parts.is_empty()).then(|| self.row(&parts))?
            }
        })
    }

    fn extract_from_arguments(&mut self, term: Term, low: u32, bits: u32) -> Option<Term> {
        let (kind, args) = (self.kind(term), Args::from_slice(self.args(term)));
        let is_element =
            NATURAL.contains(&bits) && low.is_multiple_of(bits) || (low, bits) == (0, 1);
        let parts = |graph: &mut Graph, args: &[Term]| -> Args {
            args.iter().map(|&it| graph.extract(it, low, bits)).collect()
        };
        match kind {
            Kind::Plain(Op::Not) => {
                let part = self.extract(args[0], low, bits);
                Some(self.not(part))
            }
            Kind::Plain(Op::Select) if bits > 1 || low == 0 => {
                let arms = parts(self, &args[1..]);
                Some(self.select(args[0], arms[0], arms[1]))
            }
            Kind::Plain(op @ (Op::And | Op::Or | Op::Xor | Op::Mul))
                if is_element && (op != Op::Mul || low == 0) =>
            {
                parts(self, &args).into_iter().reduce(|a, b| self.make(op, bits, &[a, b]))
            }
            Kind::Sum if is_element && low == 0 => {
                let (constant, mut addends) = self.addends(term);
                addends.iter_mut().for_each(|it| it.1 = self.extract(it.1, 0, bits));
                Some(self.linear(bits, constant, &addends))
            }
            Kind::Sum | Kind::Symbol { .. }
                if let Some(found) = self.extract_from_aligned(term, low, bits) =>
            {
                Some(found)
            }
            Kind::Sum | Kind::Plain(Op::And | Op::Or | Op::Xor | Op::Mul) => {
                let covers = |&it: &u32| low + bits <= it && it < self.bits(term);
                let narrow = NATURAL.into_iter().find(covers)?;
                let narrow = self.extract(term, 0, narrow);
                Some(self.extract(narrow, low, bits))
            }
            _ => None,
        }
    }

    /// No carry leaves the low bits of an aligned value plus a constant.
    fn extract_from_aligned(&mut self, term: Term, low: u32, bits: u32) -> Option<Term> {
        let (base, offset) = self.split_offset(term);
        let zeros = self.low_zeros(base);
        let rest = offset & mask(zeros);
        if low + bits <= zeros {
            return Some(self.constant(bits, rest >> low));
        } else if rest == 0 && (low >= zeros || NATURAL.contains(&bits)) {
            return None;
        }
        let aligned = self.offset(base, offset - rest);
        let upper = self.extract(aligned, low.max(zeros), low + bits - low.max(zeros));
        let lower = (low < zeros).then(|| self.constant(zeros - low, rest >> low));
        Some(lower.map_or(upper, |lower| self.row(&[lower, upper])))
    }

    /// The bits of `term` that are sure to be clear, and those that are sure to be set.
    pub fn known_bits(&mut self, term: Term) -> [u128; 2] {
        let (mut known, mut low) = ([0; 2], 0);
        for slice in self.slices(term) {
            let bits = self.bits(slice);
            match self.number(slice) {
                Some(value) => {
                    known[0] |= (!value & mask(bits)) << low;
                    known[1] |= value << low;
                }
                None => known[0] |= mask(self.low_zeros(slice)) << low,
            }
            low += bits;
        }
        known
    }

    /// How many low bits `term` is the zero extension of.
    pub fn unsigned_width(&mut self, term: Term) -> u32 {
        let unknown = !self.known_bits(term)[0] & mask(self.bits(term));
        (u128::BITS - unknown.leading_zeros()).max(1)
    }

    /// How many low bits it is the sign extension of.
    pub fn signed_width(&mut self, term: Term) -> u32 {
        let (bits, slices) = (self.bits(term), self.slices(term));
        let top = slices[slices.len() - 1];
        let width = self.bits(top);
        match (self.number(top), self.repeated(top), slices.len().checked_sub(2)) {
            (Some(value), ..) => {
                let value = signed(value, width);
                bits - width + (u128::BITS + 1 - (value ^ value >> 127).leading_zeros())
            }
            (_, Some(bit), Some(next)) if self.sign(slices[next]) == bit => bits - width,
            (_, Some(_), _) => bits - width + 1,
            _ => bits,
        }
    }

    /// Both terms cut to the fewest bits that they are extensions of, with that extension.
    pub(super) fn narrowed(&mut self, pair: [Term; 2]) -> Option<([Term; 2], Op)> {
        let is_wiring = |&it: &Term| {
            matches!(
                self.kind(it),
                Kind::Row | Kind::Repeat | Kind::Sum | Kind::Plain(Op::Const(_))
            )
        };
        if !pair.iter().all(is_wiring) {
            return None;
        }
        let unsigned = self.unsigned_width(pair[0]).max(self.unsigned_width(pair[1]));
        let signed = self.signed_width(pair[0]).max(self.signed_width(pair[1]));
        let (bits, op) = if unsigned <= signed { (unsigned, Op::ZExt) } else { (signed, Op::SExt) };
        (bits < self.bits(pair[0])).then(|| (pair.map(|it| self.extract(it, 0, bits)), op))
    }

    pub(super) fn shift(&mut self, op: Op, term: Term, amount: Term) -> Term {
        let bits = self.bits(term);
        let Some(amount) = self.number(amount).map(|it| it.min(bits.into()) as u32) else {
            return self.intern(Kind::Plain(op), bits, &[term, amount]);
        };
        let amount = if op == Op::AShr { amount.min(bits - 1) } else { amount };
        match op {
            _ if amount == bits => self.constant(bits, 0),
            Op::Shl => self.linear(bits, 0, &[(1 << amount, term)]),
            _ => {
                let rest = self.extract(term, amount, bits - amount);
                if op == Op::AShr {
                    self.sign_extend(rest, bits)
                } else {
                    self.zero_extend(rest, bits)
                }
            }
        }
    }
}
