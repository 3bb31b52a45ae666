//! The rules by which terms simplify as they are made.

use super::evaluate::{Bits, evaluate};
use super::term::{Node, Op, Term, Terms};
use super::width::mask;

impl Terms {
    /// A simpler term for `node`, if there is one. It may put the arguments in their usual order.
    pub(super) fn simplify(&self, node: &mut Node) -> Option<Term> {
        let Node { op, bits, args } = *node;
        if op.arity() == 0 {
            return None;
        }
        let numbers = args.map(|arg| self.as_constant(arg));
        if op != Op::Load && numbers[..op.arity()].iter().all(Option::is_some) {
            let values = numbers.map(|number| Bits::defined(number.unwrap_or(0)));
            let widths = args.map(|arg| self.bits(arg));
            return Some(self.constant(bits, evaluate(op, bits, values, widths).value));
        }
        let commutes = matches!(op, Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Eq);
        if commutes && (numbers[0].is_some(), args[0]) > (numbers[1].is_some(), args[1]) {
            node.args.swap(0, 1);
        }
        let [a, b, c] = node.args;
        let inner = self.node(a);
        match op {
            Op::Load => (numbers[1] == Some(0)).then(|| self.constant(bits, 0)),
            Op::Not => (inner.op == Op::Not).then_some(inner.args[0]),
            Op::Select => match numbers {
                [Some(0), ..] => Some(c),
                [Some(_), ..] => Some(b),
                _ if b == c => Some(b),
                [_, Some(1), Some(0)] => Some(self.make(Op::ZExt, bits, &[a])),
                _ => (inner.op == Op::Not).then(|| self.make(op, bits, &[inner.args[0], c, b])),
            },
            Op::Extract(_) | Op::ZExt | Op::SExt if inner.bits == bits => Some(a),
            Op::Extract(low) => self.simplify_extract(inner, low, bits),
            Op::ZExt | Op::SExt => (inner.op == op || inner.op == Op::ZExt)
                .then(|| self.make(inner.op, bits, inner.args())),
            Op::Concat if numbers[0] == Some(0) => Some(self.make(Op::ZExt, bits, &[b])),
            Op::Concat => {
                let lower = self.node(b);
                let (Op::Extract(high), Op::Extract(low)) = (inner.op, lower.op) else {
                    return None;
                };
                (inner.args == lower.args && low + lower.bits == high)
                    .then(|| self.make(lower.op, bits, lower.args()))
            }
            _ if op.arity() != 2 => None,
            _ if a == b => match op {
                Op::And | Op::Or => Some(a),
                Op::Sub | Op::Xor | Op::Ult | Op::Slt => Some(self.constant(bits, 0)),
                Op::Eq => Some(self.constant(1, 1)),
                _ => None,
            },
            _ => self.simplify_with_constant(op, bits, a, self.as_constant(b)?),
        }
    }

    fn simplify_with_constant(&self, op: Op, bits: u32, a: Term, number: u128) -> Option<Term> {
        let (inner, ones) = (self.node(a), mask(bits));
        let with = |op, a, number| self.make(op, bits, &[a, self.constant(bits, number)]);
        Some(match (op, number) {
            (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr, 0) => a,
            (Op::Mul | Op::UDiv | Op::SDiv, 1) => a,
            (Op::Mul | Op::And | Op::Ult, 0) => self.constant(bits, 0),
            (Op::And, _) if number == ones => a,
            (Op::Or, _) if number == ones => self.constant(bits, ones),
            (Op::Xor, _) if number == ones => self.make(Op::Not, bits, &[a]),
            (Op::Shl | Op::LShr, _) if number >= bits.into() => self.constant(bits, 0),
            (Op::Sub, _) => with(Op::Add, a, number.wrapping_neg()),
            (Op::Mul, _) if number.is_power_of_two() => with(Op::Shl, a, number.ilog2().into()),
            (Op::Add, _) if inner.op == op => {
                with(op, inner.args[0], number.wrapping_add(self.as_constant(inner.args[1])?))
            }
            (Op::Eq, 1) if inner.bits == 1 => a,
            (Op::Eq, 0) if inner.bits == 1 => self.make(Op::Not, 1, &[a]),
            (Op::Eq, 0) if matches!(inner.op, Op::Sub | Op::Xor) => self.make(op, 1, inner.args()),
            _ => return None,
        })
    }

    fn simplify_extract(&self, whole: Node, low: u32, bits: u32) -> Option<Term> {
        let part = |of, low, bits| self.make(Op::Extract(low), bits, &[of]);
        let [first, second, _] = whole.args;
        Some(match whole.op {
            Op::Extract(base) => part(first, base + low, bits),
            Op::ZExt | Op::SExt => match self.bits(first).saturating_sub(low).min(bits) {
                0 if whole.op == Op::ZExt => self.constant(bits, 0),
                0 => return None,
                inside => self.make(whole.op, bits, &[part(first, low, inside)]),
            },
            Op::Concat => match self.bits(second).saturating_sub(low) {
                0 => part(first, low - self.bits(second), bits),
                below if below >= bits => part(second, low, bits),
                below => {
                    let halves = [part(first, 0, bits - below), part(second, low, below)];
                    self.make(Op::Concat, bits, &halves)
                }
            },
            _ => return None,
        })
    }
}
