//! What a mnemonic does to one element. Scalars, NEON and SVE share it.

use super::by_letter;
use crate::values::FloatKind::*;
use crate::values::Sign::{self, Signed, Unsigned};
use crate::values::{Builder, Op, Rounding, Value};

/// The sign that the first letter of `name` stands for, and the rest.
pub(super) fn split_sign(name: &str) -> Option<(Sign, &str)> {
    name.strip_prefix('S')
        .map(|rest| (Signed, rest))
        .or(name.strip_prefix('U').map(|rest| (Unsigned, rest)))
}

fn rounding(letter: &str) -> Option<Rounding> {
    use Rounding::*;
    let table = [
        ("A", NearestAway),
        ("M", Down),
        ("P", Up),
        ("Z", TowardZero),
        ("N", NearestEven),
        ("I", NearestEven),
        ("X", NearestEven),
    ];
    by_letter(&table, letter)
}

/// The conversions, to a result of `bits`.
pub(super) fn convert<'t>(
    b: &Builder<'t>,
    name: &str,
    x: Value<'t>,
    bits: u32,
) -> Option<Value<'t>> {
    let (kind, rounding) = match name {
        "FCVT" => (Convert, Rounding::NearestEven),
        "SCVTF" => (FromSigned, Rounding::NearestEven),
        "UCVTF" => (FromUnsigned, Rounding::NearestEven),
        _ => {
            let (mode, sign) = name.strip_prefix("FCVT")?.split_at_checked(1)?;
            (by_letter(&[("S", ToSigned), ("U", ToUnsigned)], sign)?, rounding(mode)?)
        }
    };
    Some(b.float_as(kind, rounding, bits, &[x]))
}

/// The same with `fraction` bits behind the point of the integer. A quad holds all steps exactly.
pub(super) fn convert_fixed<'t>(
    b: &Builder<'t>,
    name: &str,
    x: Value<'t>,
    bits: u32,
    fraction: u32,
) -> Option<Value<'t>> {
    let (first, exponent, last) = if name.ends_with("CVTF") {
        (name, 16383 - fraction, "FCVT")
    } else {
        ("FCVT", 16383 + fraction, name)
    };
    convert(
        b,
        last,
        b.float(Mul, &[convert(b, first, x, 128)?, b.number(128, i128::from(exponent) << 112)]),
        bits,
    )
}

pub(super) fn unary<'t>(b: &Builder<'t>, name: &str, x: Value<'t>) -> Option<Value<'t>> {
    let bits = x.bits();
    let reversed = |group| x.unary(Op::Reverse(group));
    Some(match name {
        "ABS" => x.abs(),
        "NEG" => -x,
        "NOT" => !x,
        "CNOT" => x.eq(0).zext(bits),
        "CNT" => x.unary(Op::CountOnes),
        "CLZ" => x.unary(Op::LeadingZeros),
        "CLS" => (x ^ x.ashr(1)).unary(Op::LeadingZeros) - 1,
        "RBIT" => reversed(1),
        "REVB" => reversed(8),
        "REVH" => reversed(16),
        "REVW" => reversed(32),
        "FABS" => x.float_abs(),
        "FNEG" => x.float_neg(),
        // A single has over twice the digits of a half, so rounding twice does no harm.
        "FSQRT" if bits == 16 => {
            convert(b, "FCVT", b.float(Sqrt, &[convert(b, "FCVT", x, 32)?]), 16)?
        }
        "FSQRT" => b.float(Sqrt, &[x]),
        _ if let Some(mode) = name.strip_prefix("FRINT") => {
            b.float_as(Round, rounding(mode)?, bits, &[x])
        }
        _ if let Some((sign, width @ ("XTB" | "XTH" | "XTW"))) = split_sign(name) => {
            x.low(by_letter(&[("XTB", 8), ("XTH", 16), ("XTW", 32)], width)?).resize(sign, bits)
        }
        _ => convert(b, name, x, bits)?,
    })
}

fn float_binary<'t>(b: &Builder<'t>, name: &str, x: Value<'t>, y: Value<'t>) -> Option<Value<'t>> {
    let extreme = || {
        (x.is_nan() | y.is_nan())
            .select(b.float(Add, &[x, y]), x.float_extreme(name.starts_with("FMAX"), y))
    };
    Some(match name {
        "FADD" => b.float(Add, &[x, y]),
        "FSUB" => b.float(Sub, &[x, y]),
        "FMUL" => b.float(Mul, &[x, y]),
        "FDIV" => b.float(Div, &[x, y]),
        "FNMUL" => b.float(Mul, &[x, y]).float_neg(),
        "FABD" => b.float(Sub, &[x, y]).float_abs(),
        "FMAX" | "FMIN" => extreme(),
        "FMAXNM" | "FMINNM" => {
            let is_missing = |it: Value<'t>, other: Value<'t>| {
                it.is_nan() & !it.is_signalling() & !other.is_nan()
            };
            is_missing(x, y).select(y, is_missing(y, x).select(x, extreme()))
        }
        _ => return None,
    })
}

pub(super) fn binary<'t>(
    b: &Builder<'t>,
    name: &str,
    x: Value<'t>,
    y: Value<'t>,
) -> Option<Value<'t>> {
    let bits = x.bits();
    Some(match name {
        "ADD" => x + y,
        "SUB" => x - y,
        "MUL" => x * y,
        "AND" => x & y,
        "BIC" => x & !y,
        "ORR" | "OR" => x | y,
        "ORN" => x | !y,
        "EOR" => x ^ y,
        "NAND" => !(x & y),
        "NOR" => !(x | y),
        "LSL" => x << y,
        "LSR" => x >> y,
        "ASR" => x.ashr(y),
        "SUBR" | "LSLR" | "LSRR" | "ASRR" | "SDIVR" | "UDIVR" | "FSUBR" | "FDIVR" => {
            binary(b, &name[..name.len() - 1], y, x)?
        }
        _ if name.starts_with('F') => float_binary(b, name, x, y)?,
        _ => {
            let (sign, name) = split_sign(name)?;
            let [wide_x, wide_y] = [x, y].map(|it| it.resize(sign, bits + 1));
            match name {
                "MIN" => x.min(sign, y),
                "MAX" => x.max(sign, y),
                "ABD" => x.distance(sign, y),
                "MULH" => x.mul_high(sign, y),
                "DIV" => y.ne(0).select(x.binary(sign.pick(Op::UDiv, Op::SDiv), y), 0),
                "QADD" => x.saturating(Op::Add, sign, y),
                "QSUB" => x.saturating(Op::Sub, sign, y),
                "HADD" => (wide_x + wide_y).extract(1, bits),
                "RHADD" => (wide_x + wide_y + 1).extract(1, bits),
                "HSUB" => (wide_x - wide_y).extract(1, bits),
                "SHL" => y
                    .bit(7)
                    .select(x.shift_right(sign, (-y.low(8)).zext(bits)), x << y.low(8).zext(bits)),
                _ => return None,
            }
        }
    })
}

/// The operations with three inputs, of which `to` is also where the result goes.
pub(super) fn ternary<'t>(
    b: &Builder<'t>,
    name: &str,
    to: Value<'t>,
    x: Value<'t>,
    y: Value<'t>,
) -> Option<Value<'t>> {
    Some(match name {
        "MLA" => to + x * y,
        "MLS" => to - x * y,
        "FMLA" => b.float(MulAdd, &[x, y, to]),
        "FMLS" => b.float(MulAdd, &[x.float_neg(), y, to]),
        "FNMLA" => b.float(MulAdd, &[x.float_neg(), y, to.float_neg()]),
        "FNMLS" => b.float(MulAdd, &[x, y, to.float_neg()]),
        "MAD" | "MSB" | "FMAD" | "FMSB" | "FNMAD" | "FNMSB" => {
            ternary(b, &name.replace("MAD", "MLA").replace("MSB", "MLS"), y, to, x)?
        }
        "SABA" | "UABA" => to + x.distance(Sign::signed_if(name == "SABA"), y),
        "BSL" | "BSP" => x & to | y & !to,
        "BIT" => x & y | to & !y,
        "BIF" => x & !y | to & y,
        "EOR3" => to ^ x ^ y,
        "BCAX" => to ^ x & !y,
        _ => return None,
    })
}

/// The shifts by an immediate. Some add to or insert into `to`.
pub(super) fn shift<'t>(
    b: &Builder<'t>,
    name: &str,
    to: Value<'t>,
    x: Value<'t>,
    index: usize,
) -> Option<Value<'t>> {
    let (bits, is_left) = (x.bits(), matches!(name, "SHL" | "LSL" | "SLI"));
    let amount = b.field(index, if is_left { 0..bits } else { 1..bits + 1 });
    Some(match name {
        "SHL" | "LSL" => x << amount,
        "LSR" | "ASR" => binary(b, name, x, x.like(amount))?,
        "SLI" => x << amount | to & !(x.like(-1) << amount),
        "SRI" => x >> amount | to & !(x.like(-1) >> amount),
        "ASRD" => x.top().select(-(-x >> amount), x >> amount),
        "XAR" => (to ^ x).rotate_right(amount),
        _ => {
            let (sign, name) = split_sign(name)?;
            let (plain, half) = (x.shift_right(sign, amount), x.bit(amount - 1).zext(bits));
            by_letter(
                &[
                    ("SHR", plain),
                    ("RSHR", plain + half),
                    ("SRA", to + plain),
                    ("RSRA", to + plain + half),
                ],
                name,
            )?
        }
    })
}

/// The operations on narrow inputs with a wide result. `to` is the accumulator, or the wide input.
pub(super) fn long<'t>(name: &str, to: Value<'t>, x: Value<'t>, y: Value<'t>) -> Option<Value<'t>> {
    let (sign, name) = split_sign(name)?;
    let [x, y] = [x, y].map(|it| it.resize(sign, to.bits()));
    Some(match name {
        "ADDL" => x + y,
        "SUBL" => x - y,
        "MULL" => x * y,
        "ABDL" => x.distance(sign, y),
        "ADDW" => to + y,
        "SUBW" => to - y,
        "MLAL" => to + x * y,
        "MLSL" => to - x * y,
        "ABAL" => to + x.distance(sign, y),
        _ => return None,
    })
}

/// The operations on wide inputs with a result of half the width. `y` is the second input, if any.
pub(super) fn narrow<'t>(
    b: &Builder<'t>,
    name: &str,
    x: Value<'t>,
    y: &dyn Fn() -> Value<'t>,
    last: usize,
) -> Option<Value<'t>> {
    let (wide, bits) = (x.bits(), x.bits() / 2);
    let shifted =
        |name| shift(b, name, x, x, last).inspect(|_| b.require(b.imm(last) <= bits.into()));
    Some(match name {
        "XTN" => x.low(bits),
        "SQXTN" => x.saturate(Signed, bits),
        "SQXTUN" => x.saturate(Unsigned, bits),
        "UQXTN" => x.zext(wide + 1).saturate(Unsigned, bits),
        "SHRN" => shifted("USHR")?.low(bits),
        "RSHRN" => shifted("URSHR")?.low(bits),
        "ADDHN" => (x + y()).extract(bits, bits),
        "SUBHN" => (x - y()).extract(bits, bits),
        "RADDHN" => (x + y() + (1u128 << (bits - 1))).extract(bits, bits),
        "FCVTN" => convert(b, "FCVT", x, bits)?,
        _ => return None,
    })
}

/// `to` plus the products of the quarters of `x` and `y`.
pub(super) fn dot<'t>(name: &str, to: Value<'t>, x: Value<'t>, y: Value<'t>) -> Option<Value<'t>> {
    let name = by_letter(&[("SDOT", "SMLAL"), ("UDOT", "UMLAL")], name)?;
    x.split(x.bits() / 4)
        .into_iter()
        .zip(y.split(y.bits() / 4))
        .try_fold(to, |sum, (x, y)| long(name, sum, x, y))
}

/// One bit.
pub(super) fn compare<'t>(
    b: &Builder<'t>,
    name: &str,
    x: Value<'t>,
    y: Value<'t>,
) -> Option<Value<'t>> {
    let relations = |name| {
        by_letter(
            &[("EQ", 1), ("GT", 2), ("GE", 3), ("LT", 4), ("LE", 5), ("UO", 8), ("NE", 14)],
            name,
        )
    };
    if let Some(name) = name.strip_prefix("FCM") {
        return Some(b.float_compare(relations(name)?, x, y));
    }
    if let Some(name) = name.strip_prefix("FAC") {
        return Some(b.float_compare(relations(name)?, x.float_abs(), y.float_abs()));
    }
    Some(match name.strip_prefix("CMP").or(name.strip_prefix("CM"))? {
        "EQ" => x.eq(y),
        "NE" => x.ne(y),
        "GT" => y.slt(x),
        "GE" => !x.slt(y),
        "LT" => x.slt(y),
        "LE" => !y.slt(x),
        "HI" => y.ult(x),
        "HS" => !x.ult(y),
        "LO" => x.ult(y),
        "LS" => !y.ult(x),
        "TST" => (x & y).ne(0),
        _ => return None,
    })
}

/// Combines the elements pair by pair, as a tree.
pub(super) fn reduce<'t>(b: &Builder<'t>, name: &str, all: &[Value<'t>]) -> Option<Value<'t>> {
    match all {
        [] | [_] => all.first().copied(),
        _ => binary(
            b,
            name,
            reduce(b, name, &all[..all.len() / 2])?,
            reduce(b, name, &all[all.len() / 2..])?,
        ),
    }
}

/// `ZIP1`, `UZP2`, `TRN1` and the like.
pub(super) fn permute<T: Copy>(name: &str, x: &[T], y: &[T]) -> Option<Vec<T>> {
    let (count, both, second) = (x.len(), [x, y].concat(), usize::from(name.ends_with('2')));
    let source = |nth: usize| match name {
        "ZIP1" | "ZIP2" => Some(nth % 2 * count + nth / 2 + second * count / 2),
        "UZP1" | "UZP2" => Some(2 * nth + second),
        "TRN1" | "TRN2" => Some(nth % 2 * count + (nth & !1) + second),
        _ => None,
    };
    (0..count).map(|nth| both.get(source(nth)?).copied()).collect()
}

/// The float that the eight bits in operand `index` stand for.
pub(super) fn float_immediate<'t>(b: &Builder<'t>, index: usize, bits: u32) -> Value<'t> {
    let byte = b.field(index, 0..256);
    let exponent = if byte & 0x40 == 0 { 0x4000_0000 } else { 0x3e00_0000 };
    let single = b.number(32, byte >> 7 << 31 | exponent | (byte & 0x3f) << 19);
    b.float_as(Convert, Rounding::NearestEven, bits, &[single])
}
