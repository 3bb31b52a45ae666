//! Generic scalars that are wider than a term, as those of long bit-fields are. Each is a row of
//! 64-bit limbs, the lowest first. Their flags make no poison.

use mirlathe_ir::OperandKind;

use super::generic::{parts, shape, truncated};
use super::{Builder, MAX_BITS, Sign, Value};

/// A shift by any amount takes the square of the number of limbs.
const WIDEST: u32 = 2048;

/// `count` limbs of operand `index`, extended by `sign`.
fn limbs<'t>(b: &Builder<'t>, index: usize, sign: Sign, count: usize) -> Vec<Value<'t>> {
    let mut limbs =
        Vec::from_iter(b.regroup(&parts(b, index), 64).iter().map(|it| it.resize(sign, 64)));
    let above =
        limbs.last().filter(|_| sign == Sign::Signed).map_or(b.number(64, 0), |top| top.ashr(63));
    limbs.resize(count, above);
    limbs
}

fn shift<'t>(b: &Builder<'t>, name: &str, count: usize) -> Vec<Value<'t>> {
    let (x, amount) = (
        limbs(b, 1, Sign::signed_if(name == "ASHR"), count + 1),
        limbs(b, 2, Sign::Unsigned, 1)[0],
    );
    let (whole, rest) = (amount >> 6, amount & 63);
    let limb = |index| b.look_up(&x, index, x[count]);
    let each = (0..count as u32).map(|nth| match name {
        "SHL" => limb(-whole + nth) << rest | limb(-whole + nth - 1) >> (-rest + 64),
        _ => limb(whole + nth) >> rest | limb(whole + nth + 1) << (-rest + 64),
    });
    each.map(|it| b.poison_if(!amount.ult(shape(b, 0).1), it)).collect()
}

pub(super) fn lift<'t>(b: &Builder<'t>, name: &str) -> Option<()> {
    let shapes = Vec::from_iter(b.data.regs().map(|(index, _)| shape(b, index)));
    let widest =
        shapes.iter().map(|it| it.1).max().filter(|&bits| bits > MAX_BITS && bits <= WIDEST)?;
    b.require(shapes.iter().all(|it| it.0 == 1));
    let count = widest.div_ceil(64) as usize;
    let pairs = |first, sign| {
        limbs(b, first, sign, count).into_iter().zip(limbs(b, first + 1, sign, count))
    };
    let result: Vec<Value<'t>> = match name {
        "TRUNC" | "ZEXT" | "ANYEXT" | "SEXT" => limbs(b, 1, Sign::signed_if(name == "SEXT"), count),
        "AND" => pairs(1, Sign::Unsigned).map(|(x, y)| x & y).collect(),
        "OR" => pairs(1, Sign::Unsigned).map(|(x, y)| x | y).collect(),
        "XOR" => pairs(1, Sign::Unsigned).map(|(x, y)| x ^ y).collect(),
        "SELECT" => pairs(2, Sign::Unsigned).map(|(x, y)| b.int(1, 1).select(x, y)).collect(),
        "SHL" | "LSHR" | "ASHR" => shift(b, name, count),
        "ADD" | "SUB" => {
            let (mut carry, step) = (
                b.truth(false),
                if name == "ADD" { Value::add_carrying } else { Value::sub_borrowing },
            );
            let each = pairs(1, Sign::Unsigned).map(|(x, y)| {
                let results = step(x, y, carry);
                carry = results[1];
                results[0]
            });
            each.collect()
        }
        "ICMP" => {
            let OperandKind::IntPredicate(predicate) = b.data.operands.get(1)?.kind else {
                return None;
            };
            // The highest limbs that differ decide. Below the top one, a bias undoes the sign.
            let is_signed = predicate.as_str().starts_with('s');
            let each = pairs(2, Sign::signed_if(is_signed)).enumerate().map(|(nth, (x, y))| {
                let bias = u128::from(is_signed && nth + 1 < count) << 63;
                (x ^ bias, y ^ bias)
            });
            let (x, y) =
                each.reduce(|low, (x, y)| (x.eq(y).select(low.0, x), x.eq(y).select(low.1, y)))?;
            vec![super::generic_arithmetic::relation(b, x, y).zext(64)]
        }
        _ => return None,
    };
    b.set_elements(0, &truncated(b, &result, shape(b, 0).1));
    Some(())
}
