//! Integer arithmetic on the general registers.

use super::{by_letter, holds, relocated, set_flags, set_flags_if, split_form, split_last};
use crate::values::{Builder, Op, Sign, Value, mask};

/// The bits that a logical immediate stands for: a rotated run of ones, repeated.
pub(super) fn bit_pattern<'t>(b: &Builder<'t>, index: usize, bits: u32) -> Value<'t> {
    let encoded = b.field(index, 0..1 << 13);
    let period = 1 << (encoded >> 6 & 0x40 | !encoded & 0x3f).max(1).ilog2();
    let (ones, rotation) = ((encoded & (period - 1)) + 1, encoded >> 6 & (period - 1));
    b.require(ones < period && period <= bits);
    let element = b.number(period, mask(ones) as i128).rotate_right(rotation);
    b.join(vec![element; (bits / period) as usize])
}

/// The second input, in operands 2 and 3.
fn second<'t>(b: &Builder<'t>, form: &str, bits: u32, is_logical: bool) -> Option<Value<'t>> {
    Some(match form {
        "rr" | "r" => b.int(2, bits),
        "ri" if is_logical => bit_pattern(b, 2, bits),
        "ri" if b.data.imm(2).is_none() => relocated(b, 2).low(bits),
        "ri" => {
            b.require(matches!(b.imm(3), 0 | 12));
            b.number(bits, b.field(2, 0..4096)) << b.field(3, 0..13)
        }
        "rs" => {
            let (x, shift) = (b.int(2, bits), b.field(3, 0..if is_logical { 256 } else { 192 }));
            b.require(shift % 64 < bits);
            [x << (shift % 64), x >> (shift % 64), x.ashr(shift % 64), x.rotate_right(shift % 64)]
                [shift as usize / 64]
        }
        "rx" | "rx64" => {
            let extension = b.field(3, 0..64);
            b.require(
                extension % 8 <= 4 && (bits == 32 || (form == "rx64") == (extension >> 3 & 3 == 3)),
            );
            let narrow = b.int(2, bits.min(8 << (extension >> 3 & 3)));
            narrow.resize(Sign::signed_if(extension >= 32), bits) << (extension % 8)
        }
        _ => return None,
    })
}

/// The sum or the difference, and its flags.
fn sum<'t>(
    subtracts: bool,
    x: Value<'t>,
    y: Value<'t>,
    carry: Value<'t>,
) -> (Value<'t>, [Value<'t>; 4]) {
    let [result, out, overflow] =
        if subtracts { x.sub_borrowing(y, !carry) } else { x.add_carrying(y, carry) };
    (result, [result.top(), result.eq(0), out ^ u32::from(subtracts), overflow])
}

fn arithmetic<'t>(b: &Builder<'t>, name: &str, form: &str, bits: u32) -> Option<Value<'t>> {
    let (name, sets_flags) = name.strip_suffix('S').map_or((name, false), |name| (name, true));
    let (x, y) = (b.int(1, bits), second(b, form, bits, !matches!(name, "ADD" | "SUB"))?);
    let logical =
        |result: Value<'t>| (result, [result.top(), result.eq(0), b.truth(false), b.truth(false)]);
    let (result, flags) = match name {
        "ADD" | "SUB" => sum(name == "SUB", x, y, b.truth(name == "SUB")),
        "ADC" | "SBC" => sum(name == "SBC", x, y, b.flag("nzcv", 1)),
        "AND" => logical(x & y),
        "BIC" => logical(x & !y),
        "ORR" => logical(x | y),
        "ORN" => logical(x | !y),
        "EOR" => logical(x ^ y),
        "EON" => logical(x ^ !y),
        _ => return None,
    };
    sets_flags.then(|| set_flags(b, flags));
    Some(result)
}

/// `UBFM`, `SBFM` and `BFM`. Only the last keeps the other bits of its result.
fn move_field<'t>(b: &Builder<'t>, name: &str, bits: u32) -> Value<'t> {
    let from = 1 + usize::from(name == "BFM");
    let (x, rotation, top) =
        (b.int(from, bits), b.field(from + 1, 0..bits), b.field(from + 2, 0..bits));
    let (field, low) = if top >= rotation {
        (x.extract(rotation, top - rotation + 1), 0)
    } else {
        (x.low(top + 1), bits - rotation)
    };
    match name {
        "BFM" => b.int(1, bits).insert(low, field),
        _ => field.resize(Sign::signed_if(name == "SBFM"), bits) << low,
    }
}

/// The immediate or the part of a symbol that `MOVZ` and `MOVK` place, and where.
fn halfword<'t>(b: &Builder<'t>, index: usize, bits: u32) -> (Value<'t>, u32) {
    let low = b.field(index + 1, 0..bits - 15);
    b.require(low.is_multiple_of(16));
    (
        if b.data.imm(index).is_some() {
            b.int(index, 16)
        } else {
            relocated(b, index).extract(low, 16)
        },
        low,
    )
}

fn of_width<'t>(b: &Builder<'t>, name: &str, form: &str, bits: u32) -> Option<Value<'t>> {
    let arg = |index| b.int(index, bits);
    let amount = || arg(2) & (bits - 1);
    let reversed_within =
        |group| b.join(arg(1).split(group).into_iter().map(|it| it.unary(Op::Reverse(8))));
    Some(match (name, form) {
        ("MOVZ" | "MOVN", "i") => {
            let (half, low) = halfword(b, 1, bits);
            (half.zext(bits) << low) ^ -i32::from(name == "MOVN")
        }
        ("MOVK", "i") => arg(1).insert(halfword(b, 2, bits).1, halfword(b, 2, bits).0),
        ("UBFM" | "SBFM" | "BFM", "ri") => move_field(b, name, bits),
        ("EXTR", "rri") => arg(2) >> b.field(3, 0..bits) | arg(1) << (bits - b.field(3, 0..bits)),
        ("LSLV", "r") => arg(1) << amount(),
        ("LSRV", "r") => arg(1) >> amount(),
        ("ASRV", "r") => arg(1).ashr(amount()),
        ("RORV", "r") => arg(1).rotate_right(amount()),
        ("UDIV" | "SDIV", "r") => super::elements::binary(b, name, arg(1), arg(2))?,
        ("CLZ" | "CLS" | "RBIT", "r") => super::elements::unary(b, name, arg(1))?,
        ("MADD", "rrr") => arg(3) + arg(1) * arg(2),
        ("MSUB", "rrr") => arg(3) - arg(1) * arg(2),
        ("CSEL", "r") => holds(b, 3).select(arg(1), arg(2)),
        ("CSINC", "r") => holds(b, 3).select(arg(1), arg(2) + 1),
        ("CSINV", "r") => holds(b, 3).select(arg(1), !arg(2)),
        ("CSNEG", "r") => holds(b, 3).select(arg(1), -arg(2)),
        ("REV", "r") => reversed_within(bits),
        ("REV16", "r") => reversed_within(16),
        ("REV32", "r") => reversed_within(32),
        _ => arithmetic(b, name, form, bits)?,
    })
}

pub(super) fn lift(b: &Builder) -> Option<()> {
    let (name, form) = split_form(b.name());
    let sign = Sign::signed_if(name.starts_with('S'));
    let long_product = || b.int(1, 32).resize(sign, 64) * b.int(2, 32).resize(sign, 64);
    let result = match (name, form) {
        ("MOV", "i32imm" | "i64imm") => b.number(b.bits(0), b.imm(1)),
        ("SMADDL" | "UMADDL", "rrr") => b.get(3) + long_product(),
        ("SMSUBL" | "UMSUBL", "rrr") => b.get(3) - long_product(),
        ("SMULH" | "UMULH", "rr") => b.get(1).mul_high(sign, b.get(2)),
        _ => {
            let (name, letter) = split_last(name)?;
            let bits = by_letter(&[("W", 32), ("X", 64)], letter)?;
            if matches!((name, form), ("CCMP" | "CCMN", "r" | "i")) {
                let y =
                    if form == "i" { b.number(bits, b.field(1, 0..32)) } else { b.int(1, bits) };
                set_flags_if(b, sum(name == "CCMP", b.int(0, bits), y, b.truth(name == "CCMP")).1);
                return Some(());
            }
            of_width(b, name, form, bits)?
        }
    };
    b.set(0, result);
    Some(())
}
