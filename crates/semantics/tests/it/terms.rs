//! Holds the simplifier and the tracking of undefined bits to plain evaluation.

use fastrand::Rng;
use mirlathe_semantics::values::{Bits, Op, Term, Terms, evaluate, mask};

const BINARY: [Op; 16] = {
    use Op::*;
    [Add, Sub, Mul, UDiv, SDiv, URem, SRem, And, Or, Xor, Shl, LShr, AShr, Eq, Ult, Slt]
};
const UNARY: [Op; 5] =
    [Op::Not, Op::CountOnes, Op::LeadingZeros, Op::TrailingZeros, Op::Reverse(1)];

fn number(rng: &mut Rng, bits: u32) -> u128 {
    [0, 1, 2, u128::MAX, 1 << (bits - 1), bits.into(), rng.u128(..)][rng.usize(..7)] & mask(bits)
}

/// An operation with a result of `bits`, and the widths of its arguments.
fn operation(rng: &mut Rng, bits: u32) -> (Op, Vec<u32>) {
    let (narrower, wider) = (rng.u32(1..=bits), rng.u32(bits..=(2 * bits + 2).min(128)));
    match (rng.u32(..10), BINARY[rng.usize(..BINARY.len())]) {
        (0, _) => (UNARY[rng.usize(..UNARY.len())], vec![bits]),
        (1, _) => (Op::Select, vec![1, bits, bits]),
        (2, _) => (if rng.bool() { Op::ZExt } else { Op::SExt }, vec![narrower]),
        (3, _) if narrower < bits => (Op::Concat, vec![narrower, bits - narrower]),
        (_, op @ (Op::Eq | Op::Ult | Op::Slt)) if bits == 1 => (op, vec![wider; 2]),
        (3 | 4, _) | (_, Op::Eq | Op::Ult | Op::Slt) => {
            (Op::Extract(rng.u32(..=wider - bits)), vec![wider])
        }
        (_, op) => (op, vec![bits; 2]),
    }
}

fn apply(op: Op, bits: u32, args: &[Bits], widths: &[u32]) -> Bits {
    let args = std::array::from_fn(|nth| args.get(nth).copied().unwrap_or_default());
    evaluate(op, bits, args, std::array::from_fn(|nth| widths.get(nth).copied().unwrap_or(1)))
}

/// A random term, and its value without any simplification. `Undefined(n)` stands for `inputs[n]`.
fn grow(terms: &Terms, inputs: &[u128; 2], rng: &mut Rng, bits: u32, depth: u32) -> (Term, Bits) {
    if depth == 0 || rng.u32(..5) == 0 {
        let (nth, value) = (rng.usize(..3), number(rng, bits));
        return match inputs.get(nth) {
            Some(input) => (
                terms.make(Op::Undefined(nth as u32), bits, &[]),
                Bits::defined(input & mask(bits)),
            ),
            None => (terms.constant(bits, value), Bits::defined(value)),
        };
    }
    let (op, widths) = operation(rng, bits);
    let (args, values): (Vec<_>, Vec<_>) =
        widths.iter().map(|&bits| grow(terms, inputs, rng, bits, depth - 1)).unzip();
    (terms.make(op, bits, &args), apply(op, bits, &values, &widths))
}

fn value_of(terms: &Terms, inputs: &[u128; 2], term: Term) -> Bits {
    let node = terms.node(term);
    let (args, widths): (Vec<_>, Vec<_>) =
        node.args().iter().map(|&it| (value_of(terms, inputs, it), terms.bits(it))).unzip();
    match node.op {
        Op::Undefined(nth) => Bits::defined(inputs[nth as usize] & mask(node.bits)),
        op => apply(op, node.bits, &args, &widths),
    }
}

#[test]
fn simplified_terms_keep_their_values() {
    for seed in 0..60_000 {
        let (terms, mut rng) = (Terms::default(), Rng::with_seed(seed));
        let bits = [1, 1, 3, 8, 64, 128][rng.usize(..6)];
        let inputs = [number(&mut rng, bits), rng.u128(..)];
        let (term, expected) = grow(&terms, &inputs, &mut rng, bits, 3);
        assert!(!terms.is_ill_formed(), "seed {seed}");
        assert_eq!(value_of(&terms, &inputs, term), expected, "seed {seed}");
    }
}

#[test]
fn no_defined_bit_depends_on_an_undefined_one() {
    let mut partly_defined = 0;
    for seed in 0..60_000 {
        let mut rng = Rng::with_seed(seed);
        let bits = [1, 3, 5, 64, 128][rng.usize(..5)];
        let (op, widths) = operation(&mut rng, bits);
        let mut draw =
            |&bits: &u32| Bits { value: number(&mut rng, bits), undefined: number(&mut rng, bits) };
        let args = Vec::from_iter(widths.iter().map(&mut draw));
        let claimed = apply(op, bits, &args, &widths);
        partly_defined += u32::from(claimed.undefined != 0 && claimed.undefined != mask(bits));
        for _ in 0..8 {
            let chosen = Vec::from_iter(
                args.iter().map(|it| Bits::defined(it.value ^ it.undefined & rng.u128(..))),
            );
            let differences = apply(op, bits, &chosen, &widths).value ^ claimed.value;
            assert_eq!(differences & !claimed.undefined, 0, "{op:?} of {args:x?}");
        }
    }
    assert!(partly_defined > 10_000);
}
