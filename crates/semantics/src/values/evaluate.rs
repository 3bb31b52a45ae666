//! What each operation gives, and which bits of that are undefined.
//!
//! A bit counts as defined only if it is the same however the undefined bits of the arguments are
//! chosen. The rules are those of Valgrind's Memcheck at its most exact. Poison counts as undefined
//! in every bit.

use super::term::Op;
use super::width::{MAX_BITS, mask, signed};

/// A value of which some bits may be undefined. Both parts are zero above its width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bits {
    /// The bits. Where they are undefined, this is one of the choices.
    pub value: u128,
    /// Which of them are undefined.
    pub undefined: u128,
}

impl Bits {
    /// A number.
    pub fn defined(value: u128) -> Bits {
        Bits { value, undefined: 0 }
    }

    fn least(self) -> u128 {
        self.value & !self.undefined
    }

    fn most(self) -> u128 {
        self.value | self.undefined
    }
}

/// The result, `bits` wide, of an operation with arguments on `args`, which have `widths`.
pub fn evaluate(op: Op, bits: u32, args: [Bits; 3], widths: [u32; 3]) -> Bits {
    let value = compute(op, bits, args.map(|arg| arg.value), widths) & mask(bits);
    let is_defined = args[..op.arity()].iter().all(|arg| arg.undefined == 0);
    let undefined = if is_defined { 0 } else { undefined_bits(op, bits, args, widths) };
    Bits { value, undefined: undefined & mask(bits) }
}

fn compute(op: Op, bits: u32, [a, b, c]: [u128; 3], widths: [u32; 3]) -> u128 {
    let sign = |value| signed(value, widths[0]);
    let amount = b.min(MAX_BITS.into()) as u32;
    match op {
        Op::Const(value) => value,
        Op::Word(_) | Op::Address(_) | Op::Undefined(_) | Op::Poison | Op::Load => 0,
        Op::Freeze | Op::ZExt => a,
        // As they are where all lanes are alike.
        Op::Input(_) => 0,
        Op::InLane => a,
        Op::Ballot => a.wrapping_neg(),
        Op::Not => !a,
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::UDiv => a.checked_div(b).unwrap_or(u128::MAX),
        Op::URem => a.checked_rem(b).unwrap_or(a),
        Op::SDiv if b == 0 => (if sign(a) < 0 { 1 } else { -1i128 }) as u128,
        Op::SDiv => sign(a).wrapping_div(sign(b)) as u128,
        Op::SRem if b == 0 => a,
        Op::SRem => sign(a).wrapping_rem(sign(b)) as u128,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a.unbounded_shl(amount),
        Op::LShr => a.unbounded_shr(amount),
        Op::AShr => sign(a).unbounded_shr(amount) as u128,
        Op::Eq => (a == b).into(),
        Op::Ult => (a < b).into(),
        Op::Slt => (sign(a) < sign(b)).into(),
        Op::Select => [c, b][a as usize & 1],
        Op::Extract(low) => a >> low,
        Op::SExt => sign(a) as u128,
        Op::Concat => a << widths[1] | b,
        Op::CountOnes => a.count_ones().into(),
        Op::LeadingZeros => (a.leading_zeros() - (MAX_BITS - bits)).into(),
        Op::TrailingZeros => a.trailing_zeros().min(bits).into(),
        Op::Reverse(group) => (0..bits / group)
            .fold(0, |all: u128, nth| all.unbounded_shl(group) | a >> (nth * group) & mask(group)),
        Op::Float(op) => op.compute(bits, [a, b, c], widths[0]),
    }
}

fn undefined_bits(op: Op, bits: u32, [a, b, c]: [Bits; 3], widths: [u32; 3]) -> u128 {
    let either = a.undefined | b.undefined;
    let on = |a, b| compute(op, bits, [a, b, 0], widths);
    // Of all numbers between two, only the leading bits that they share are sure.
    let between = |a: u128, b: u128| mask(MAX_BITS - (a ^ b).leading_zeros());
    match op {
        Op::Freeze => 0,
        Op::Not => a.undefined,
        Op::Xor => either,
        Op::And | Op::Or => on(a.least(), b.least()) ^ on(a.most(), b.most()),
        Op::Add => either | (on(a.least(), b.least()) ^ on(a.most(), b.most())),
        Op::Sub => either | (on(a.least(), b.most()) ^ on(a.most(), b.least())),
        Op::Mul => {
            let from = |a: Bits, b: Bits| a.undefined.trailing_zeros() + b.most().trailing_zeros();
            let reach = a.most().checked_mul(b.most()).map_or(u128::MAX, |most| between(0, most));
            u128::MAX.unbounded_shl(from(a, b).min(from(b, a))) & reach
        }
        Op::Shl | Op::LShr | Op::AShr if b.undefined == 0 => on(a.undefined, b.value),
        Op::Extract(_) | Op::ZExt | Op::SExt | Op::Concat | Op::Reverse(_) => {
            on(a.undefined, b.undefined)
        }
        Op::Eq => ((a.value ^ b.value) & !either == 0).into(),
        Op::Ult | Op::Slt => {
            let bias = u128::from(op == Op::Slt) << (widths[0] - 1);
            let [a, b] = [a, b].map(|it| Bits { value: it.value ^ bias, ..it });
            ((a.least() < b.most()) != (a.most() < b.least())).into()
        }
        Op::Select if a.undefined == 0 => [c, b][a.value as usize & 1].undefined,
        Op::Select => b.undefined | c.undefined | (b.value ^ c.value),
        Op::CountOnes | Op::LeadingZeros | Op::TrailingZeros => {
            between(on(a.least(), 0), on(a.most(), 0))
        }
        _ => u128::MAX,
    }
}
