//! The integer operations of the vector ALU, and what the scalar one shares with them.

use super::operation::{HIGH_FOR_UPPER, Operation};
use crate::values::Sign::{self, Signed, Unsigned};
use crate::values::{Input, Op, Value};

/// The type that ends an opcode, such as `U32`.
#[derive(Clone, Copy)]
pub(super) struct Type {
    pub(super) bits: u32,
    pub(super) sign: Sign,
    pub(super) is_float: bool,
}

impl Type {
    pub(super) fn of(name: &str) -> Option<Type> {
        let (letter, bits) = name.split_at_checked(1)?;
        let bits = bits.parse().ok().filter(|it| matches!(it, 8 | 16 | 24 | 32 | 64))?;
        matches!(letter, "B" | "U" | "I" | "F").then_some(Type {
            bits,
            sign: Sign::signed_if(letter == "I"),
            is_float: letter == "F",
        })
    }

    /// `name` without its last type, and that type.
    pub(super) fn split(name: &str) -> Option<(&str, Type)> {
        let (rest, last) = name.rsplit_once('_')?;
        Some((rest, Type::of(last)?))
    }
}

pub(super) fn compare<'t>(
    relation: &str,
    sign: Sign,
    x: Value<'t>,
    y: Value<'t>,
) -> Option<Value<'t>> {
    Some(match relation {
        "EQ" => x.eq(y),
        "NE" | "LG" => x.ne(y),
        "LT" => x.less(sign, y),
        "GT" => y.less(sign, x),
        "LE" => !y.less(sign, x),
        "GE" => !x.less(sign, y),
        _ => return None,
    })
}

/// `width` bits of `x` from bit `low` up.
pub(super) fn field<'t>(x: Value<'t>, sign: Sign, low: Value<'t>, width: Value<'t>) -> Value<'t> {
    let unused = x.like(x.bits()) - width.min(Unsigned, x.bits());
    (x.shift_right(sign, low) << unused).shift_right(sign, unused)
}

/// How many zeros, or copies of the sign, `count` finds; -1 if there is nothing else.
pub(super) fn first_bit(x: Value, count: Op, sign: Sign) -> Value {
    let x = sign.pick(x, x ^ x.ashr(x.bits() - 1));
    x.ne(0).select(x.unary(count).low(32), -1)
}

/// Each byte of `picks` names one of the eight `bytes`, the sign of a half, or a constant.
fn permute<'t>(o: &Operation<'_, 't>, bytes: Value<'t>, picks: Value<'t>) -> Value<'t> {
    let signs = (0..4).map(|nth| bytes.bit(16 * nth + 15).sext(8));
    let table = Vec::from_iter(bytes.split(8).into_iter().chain(signs).chain([o.w.number(8, 0)]));
    o.w.join(picks.split(8).into_iter().map(|pick| o.w.look_up(&table, pick, pick.like(-1))))
}

pub(super) fn compute<'t>(o: &Operation<'_, 't>, name: &str, ty: Type) -> Option<Value<'t>> {
    let (w, Type { bits, sign, .. }) = (o.w, ty);
    // The 24 bits are the low ones of a word.
    let x = |nth| if bits == 24 { o.int(nth, 32).low(24) } else { o.int(nth, bits) };
    let amount = |nth| (o.int(nth, bits.min(32)) & (bits - 1)).zext(bits);
    let product = |wide| x(0).resize(sign, wide) * x(1).resize(sign, wide);
    let sum = |op, a: Value<'t>, b| {
        if o.clamps.take() { a.saturating(op, sign, b) } else { a.binary(op, b) }
    };
    let carrying = |[value, carry, _]: [Value<'t>; 3]| {
        o.flag.set(Some(carry));
        value
    };
    let below = || !(w.number(64, -1) << w.input(Input::Lane, 64));
    let no = w.truth(false);
    Some(match name {
        "MOV" => o.signed_magnitude(0, bits),
        "CNDMASK" => {
            o.condition(2).select(o.signed_magnitude(1, bits), o.signed_magnitude(0, bits))
        }
        "NOT" => !x(0),
        "AND" => x(0) & x(1),
        "OR" => x(0) | x(1),
        "XOR" => x(0) ^ x(1),
        "XNOR" => !(x(0) ^ x(1)),
        "ADD" | "ADD_NC" if bits <= 32 => sum(Op::Add, x(0), x(1)),
        "SUB" | "SUB_NC" if bits <= 32 => sum(Op::Sub, x(0), x(1)),
        "SUBREV" => sum(Op::Sub, x(1), x(0)),
        "ADD_CO" => carrying(x(0).add_carrying(x(1), no)),
        "SUB_CO" => carrying(x(0).sub_borrowing(x(1), no)),
        "SUBREV_CO" => carrying(x(1).sub_borrowing(x(0), no)),
        "ADDC" => carrying(x(0).add_carrying(x(1), o.condition(2))),
        "SUBB" => carrying(x(0).sub_borrowing(x(1), o.condition(2))),
        "SUBBREV" => carrying(x(1).sub_borrowing(x(0), o.condition(2))),
        "MUL_LO" => x(0) * x(1),
        "MUL_HI" => x(0).mul_high(sign, x(1)),
        "MUL_U32" | "MUL_I32" => product(32),
        "MUL_HI_U32" | "MUL_HI_I32" => product(64).extract(32, 32),
        "MAD" => x(0) * x(1) + x(2),
        "MAD_U32" | "MAD_I32" => product(32) + o.int(2, 32),
        "MAD_U64" | "MAD_I64" => {
            let whole = product(64).resize(sign, 65) + o.int(2, 64).resize(sign, 65);
            o.flag.set(Some(whole.top()));
            product(64) + o.int(2, 64)
        }
        "LSHLREV" => x(1) << amount(0),
        "LSHRREV" | "ASHRREV" => x(1).shift_right(sign, amount(0)),
        "MIN" => x(0).min(sign, x(1)),
        "MAX" => x(0).max(sign, x(1)),
        "MIN3" => x(0).min(sign, x(1)).min(sign, x(2)),
        "MAX3" => x(0).max(sign, x(1)).max(sign, x(2)),
        "MED3" => x(0).min(sign, x(1)).max(sign, x(0).max(sign, x(1)).min(sign, x(2))),
        "MINMAX" => x(0).min(sign, x(1)).max(sign, x(2)),
        "MAXMIN" => x(0).max(sign, x(1)).min(sign, x(2)),
        "ADD3" => x(0) + x(1) + x(2),
        "OR3" => x(0) | x(1) | x(2),
        "XOR3" => x(0) ^ x(1) ^ x(2),
        "AND_OR" => x(0) & x(1) | x(2),
        "XAD" => (x(0) ^ x(1)) + x(2),
        "LSHL_ADD" if bits == 32 => (x(0) << amount(1)) + x(2),
        "LSHL_ADD" => {
            w.trap_if(!amount(1).ult(5), crate::values::Trap::Uncovered);
            (x(0) << amount(1)) + x(2)
        }
        "LSHL_OR" => x(0) << amount(1) | x(2),
        "ADD_LSHL" => (x(0) + x(1)) << amount(2),
        "SAD" if bits == 32 => x(0).distance(Unsigned, x(1)) + x(2),
        "BFE" => field(x(0), sign, amount(1), amount(2)),
        "BFI" => x(0) & x(1) | !x(0) & x(2),
        "BFM" => !(w.number(32, -1) << amount(0)) << amount(1),
        "BFREV" => x(0).unary(Op::Reverse(1)),
        "ALIGNBIT" => (x(0).above(x(1)) >> o.int(2, 16).low(5).zext(64)).low(32),
        "ALIGNBYTE" => (x(0).above(x(1)) >> (o.int(2, 16).low(2).zext(64) << 3)).low(32),
        "PERM" => permute(o, x(0).above(x(1)), x(2)),
        "FFBH" => first_bit(x(0), Op::LeadingZeros, sign),
        "FFBL" => first_bit(x(0), Op::TrailingZeros, Unsigned),
        "BCNT_U32" => x(0).unary(Op::CountOnes) + x(1),
        "MBCNT_LO_U32" => (x(0) & below().low(32)).unary(Op::CountOnes) + x(1),
        "MBCNT_HI_U32" => (x(0) & below().extract(32, 32)).unary(Op::CountOnes) + x(1),
        "DOT2_U32" | "DOT2_I32" => {
            let addend = o.sources.get(2).filter(|it| it.1 & !HIGH_FOR_UPPER == 0);
            let addend = addend.map_or_else(|| w.rejected(32), |it| w.source(it.0, 32));
            (0..2).fold(addend, |all, half| {
                let sources = o.sources.clone();
                let packed = Operation { sources, half: Some(half), ..Operation::new(w, []) };
                all + packed.int(0, 16).resize(sign, 32) * packed.int(1, 16).resize(sign, 32)
            })
        }
        "DOT4_U32" | "DOT4_I32" | "DOT4C_I32" | "DOT2C_I32" => {
            w.require(o.sources.iter().all(|it| it.1 & !HIGH_FOR_UPPER == 0));
            let word = |nth: usize| {
                o.sources.get(nth).map_or_else(|| w.rejected(32), |it| w.source(it.0, 32))
            };
            let pairs = word(0).split(bits).into_iter().zip(word(1).split(bits));
            pairs.fold(word(2), |all, (a, b)| all + a.resize(sign, 32) * b.resize(sign, 32))
        }
        _ => return None,
    })
}

/// `V_CVT_PK_U16_U32` and `V_CVT_PK_I16_I32`.
pub(super) fn pack<'t>(o: &Operation<'_, 't>, sign: Sign) -> Value<'t> {
    let half = |nth| {
        sign.pick(o.int(nth, 32).min(Unsigned, 0xffff).low(16), o.int(nth, 32).saturate(Signed, 16))
    };
    half(1).above(half(0))
}
