//! Floating point, with the steps of a division of singles and of a product of doubles.

use super::{Member, Sources};
use crate::values::FloatKind::*;
use crate::values::Rounding::*;
use crate::values::{Trap, Value};

/// Every NaN that the machine makes is all ones.
fn canonical(x: Value) -> Value {
    x.is_nan().select(x.like(-1), x)
}

fn is_zero(x: Value) -> Value {
    x.float_abs().eq(0)
}

fn is_infinite(x: Value) -> Value {
    x.float_abs().eq(x.infinity())
}

fn exponent(x: Value) -> Value {
    (x.float_abs() >> if x.bits() == 32 { 23 } else { 52 }).low(32)
}

/// `x` times two to the `power`, rounded to `bits`.
fn scaled<'t>(m: &Member<'_, 't>, x: Value<'t>, power: Value<'t>, bits: u32) -> Value<'t> {
    let (wide, factor) =
        (m.float_as(Convert, NearestEven, 128, &[x]), (power + 16383).zext(128) << 112);
    m.float_as(Convert, NearestEven, bits, &[m.float(Mul, &[wide, factor])])
}

/// The dividend and the divisor, brought into a safe range; an estimate of the divisor's reciprocal;
/// and the power of two that the quotient then lacks.
fn prepare_division<'t>(m: &Member<'_, 't>, n: Value<'t>, d: Value<'t>) -> [Value<'t>; 4] {
    let number = |it: i32| m.number(32, it);
    let [above, below] = [n, d].map(exponent);
    let difference = above - below + 127;
    let cases = [
        (difference.slt(24), [64, -64, 0x80]),
        (!difference.slt(231), [-32, 32, 0x40]),
        (above.ult(26), [64, 64, 0]),
        (below.ult(2), [32, 32, 0]),
        (!below.ult(253), [-32, -32, 0]),
    ];
    let pick = |nth: usize| {
        cases.iter().rfold(number(0), |rest, (when, row)| when.select(number(row[nth]), rest))
    };
    let (dividend, divisor) = (scaled(m, n, pick(0), 32), scaled(m, d, pick(1), 32));
    // Eight bits of the reciprocal of the middle of the divisor's interval. The last one is 0.
    let middle = (divisor >> 16 & 0x7f) * 2 + 257;
    let digits = (number((1 << 18) + 1).binary(crate::values::Op::UDiv, middle) + 1) >> 1 & 0xff;
    let digits = middle.ne(511).select(digits, 0);
    let estimate = ((number(253) - exponent(divisor)) << 23 | digits << 15 | 1).copy_sign(divisor);
    let is_invalid =
        n.is_nan() | d.is_nan() | is_infinite(n) & is_infinite(d) | is_zero(n) & is_zero(d);
    let (is_huge, one) = (is_zero(d) | is_infinite(n), number(0x3f80_0000));
    let is_special = is_huge | is_infinite(d) | is_zero(n);
    let special = is_huge.select(n.infinity(), 0).copy_sign(n ^ d);
    let choose = |special, usual| is_invalid.select(number(-1), is_special.select(special, usual));
    [
        choose(special, dividend),
        choose(one, divisor),
        choose(one, estimate),
        (!is_invalid & !is_special).select(pick(2), 0).low(8),
    ]
}

/// `a * b + c` times two to the `power`. A sum of zeros keeps the sign of `c`.
fn fused_step<'t>(m: &Member<'_, 't>, [c, a, b]: [Value<'t>; 3], power: Value<'t>) -> Value<'t> {
    let wide = [a, b, c].map(|it| m.float_as(Convert, NearestEven, 128, &[it]));
    let [inward, down, up] = [TowardZero, Down, Up].map(|it| m.float_as(MulAdd, it, 128, &wide));
    // With its last bit set if it is inexact, a second rounding does no harm.
    let sum = inward | down.float_abs().ne(up.float_abs()).zext(128);
    let are_zeros = is_zero(c) & (is_zero(a) | is_zero(b));
    // No division comes to this, and QEMU gives no NaN for it.
    m.trap_if(are_zeros & sum.is_nan(), Trap::Uncovered);
    are_zeros.select(c, canonical(scaled(m, sum, power, 32)))
}

/// The same for a library, which wants no infinity from finite numbers, and zero from two that cancel.
fn library_step<'t>(m: &Member<'_, 't>, [c, a, b]: [Value<'t>; 3]) -> Value<'t> {
    let (sum, has_infinity) =
        (fused_step(m, [c, a, b], m.number(32, 0)), is_infinite(a) | is_infinite(b));
    let cancels =
        is_infinite(c) & has_infinity & !m.float(Mul, &[a, b]).is_nan() & (a ^ b ^ c).top();
    cancels.select(sum.like(0), sum - (is_infinite(sum) & !has_infinity & !is_infinite(c)).zext(32))
}

/// The upper 21 bits of a double's significand.
fn upper_digits(x: Value) -> Value {
    x.extract(32, 20).zext(64) | 1 << 20
}

fn finish_product<'t>(m: &Member<'_, 't>, [sum, a, b]: [Value<'t>; 3]) -> Value<'t> {
    let whole = ((upper_digits(a) * upper_digits(b)).zext(128) << 33) + sum.zext(128);
    let value = scaled(
        m,
        m.float_as(FromUnsigned, NearestEven, 128, &[whole]),
        exponent(a) + exponent(b) - (2046 + 73),
        64,
    );
    let value = (exponent(a).ne(0) & exponent(b).ne(0)).select(value, 0).copy_sign(a ^ b);
    let is_special = |it| is_zero(it) | exponent(it).eq(0x7ff);
    (is_special(a) | is_special(b)).select(canonical(m.float(Mul, &[a, b])), value)
}

fn convert<'t>(m: &Member<'_, 't>, name: &str, x: Value<'t>) -> Option<Value<'t>> {
    let (name, rounding) =
        name.strip_suffix("_chop").map_or((name, NearestEven), |it| (it, TowardZero));
    let (from, to) = name.split_once('2')?;
    let apply = |kind| m.float_as(kind, rounding, m.bits(0), &[x]);
    Some(match (from.ends_with('f'), to.ends_with('f')) {
        (true, true) => canonical(apply(Convert)),
        (false, _) => apply(if from.starts_with('u') { FromUnsigned } else { FromSigned }),
        (true, false) => {
            (!x.is_nan()).select(apply(if to.starts_with('u') { ToUnsigned } else { ToSigned }), -1)
        }
    })
}

pub(super) fn compute<'t>(m: &Member<'_, 't>, name: &str, x: Sources<'_, 't>) -> Option<Value<'t>> {
    if let Some(name) = name.strip_prefix("conv_") {
        return convert(m, name, x(0));
    }
    let binary = |kind| canonical(m.float(kind, &[x(0), x(1)]));
    Some(match name.strip_prefix("sf").or(name.strip_prefix("df"))? {
        "add" => binary(Add),
        "sub" => binary(Sub),
        "mpy" => binary(Mul),
        "fma" => canonical(m.float(MulAdd, &[x(1), x(2), x(0)])),
        "fms" => canonical(m.float(MulAdd, &[x(1).float_neg(), x(2), x(0)])),
        kind @ ("min" | "max") => {
            let either = x(1).is_nan().select(x(0), x(0).float_extreme(kind == "max", x(1)));
            x(0).is_nan().select(canonical(x(1)), either)
        }
        "cmpeq" => m.float_compare(1, x(0), x(1)),
        "cmpgt" => m.float_compare(2, x(0), x(1)),
        "cmpge" => m.float_compare(3, x(0), x(1)),
        "cmpuo" => m.float_compare(8, x(0), x(1)),
        "class" => {
            let all = x(0).float_classes();
            (m.join([[5, 6], [3, 8], [4, 7], [2, 9], [0, 1]].map(|[a, b]| all[a] | all[b]))
                & x(1).low(5))
            .ne(0)
        }
        kind @ ("imm_p" | "imm_n") => {
            m.field(1, 0..1024);
            let value = if m.bits(0) == 32 {
                (x(0) + (121 << 6)) << 17
            } else {
                (x(0) + (1017 << 6)).zext(64) << 46
            };
            if kind == "imm_n" { value.float_neg() } else { value }
        }
        "fixupn" => prepare_division(m, x(0), x(1))[0],
        "fixupd" => prepare_division(m, x(0), x(1))[1],
        "recipa" => {
            let [_, _, estimate, power] = prepare_division(m, x(0), x(1));
            m.put(1, power);
            estimate
        }
        "fma_lib" => library_step(m, [x(0), x(1), x(2)]),
        "fms_lib" => library_step(m, [x(0), x(1).float_neg(), x(2)]),
        "fma_sc" => {
            // QEMU may drop a subnormal addend. A division has one only at the least scale.
            m.trap_if(exponent(x(0)).eq(0) & !is_zero(x(0)) & x(3).ne(0x80), Trap::Uncovered);
            fused_step(m, [0, 1, 2].map(x), x(3).sext(32))
        }
        "mpyfix" => {
            let needs = |small, big| {
                exponent(small).eq(0) & !is_zero(small) & (exponent(big) - 512).ult(0x7ff - 512)
            };
            let by = |power| scaled(m, x(0), m.number(32, power), 64);
            needs(x(0), x(1)).select(by(52), needs(x(1), x(0)).select(by(-52), x(0)))
        }
        "mpyll" => {
            let product = x(0).low(32).zext(64) * x(1).low(32).zext(64);
            product >> 32 << 1 | product.low(32).ne(0).zext(64)
        }
        "mpylh" => x(0) + ((x(1).low(32).zext(64) * upper_digits(x(2))) << 1),
        "mpyhh" => finish_product(m, [0, 1, 2].map(x)),
        _ => return None,
    })
}
