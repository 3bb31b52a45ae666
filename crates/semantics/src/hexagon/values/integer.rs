//! Arithmetic, logic, shifts, bit fields and comparisons.

use super::{Member, Sources};
use crate::values::Sign::{self, Signed, Unsigned};
use crate::values::{Op, Value};

/// How `value` goes into the accumulator `old`.
pub(super) fn accumulate<'t>(name: &str, old: Value<'t>, value: Value<'t>) -> Option<Value<'t>> {
    Some(match name {
        "acc" | "addi" => old + value,
        "nac" | "subi" => old - value,
        "and" | "andi" => old & value,
        "or" | "ori" => old | value,
        "xor" | "xacc" => old ^ value,
        "andn" => old & !value,
        "orn" => old | !value,
        _ => return None,
    })
}

/// A register's amount has seven bits, and a negative one shifts the other way.
pub(super) fn shift<'t>(name: &str, x: Value<'t>, amount: Value<'t>) -> Option<Value<'t>> {
    let amount = amount.low(7).sext(x.bits());
    let (left, right) =
        (|by| x << by, |by| x.shift_right(Sign::signed_if(name.starts_with('a')), by));
    Some(match name {
        "asl" | "lsl" => amount.top().select(right(-amount), left(amount)),
        "asr" | "lsr" => amount.top().select(left(-amount), right(amount)),
        "rol" => x.rotate_left(amount),
        _ => return None,
    })
}

/// `name` is `eq`, `gt` or `gtu`, and may end in `i` or `p`.
pub(super) fn compare<'t>(name: &str, x: Value<'t>, y: Value<'t>) -> Option<Value<'t>> {
    Some(match name.trim_end_matches(['i', 'p']) {
        "eq" => x.eq(y),
        "neq" => x.ne(y),
        "gt" => y.slt(x),
        "gtu" => y.ult(x),
        "lte" => !y.slt(x),
        "lteu" => !y.ult(x),
        _ => return None,
    })
}

/// The upper or the lower half of a word, by its letter.
pub(super) fn half(x: Value, letter: u8) -> Value {
    x.extract(if letter == b'h' { 16 } else { 0 }, 16)
}

fn field<'t>(x: Value<'t>, sign: Sign, width: Value<'t>, low: Value<'t>) -> Value<'t> {
    let [wide, width, low] = [x, width, low].map(|it| it.zext(64));
    let unused = wide.like(64) - width;
    (wide >> low << unused).shift_right(sign, unused).low(x.bits())
}

fn insert<'t>(old: Value<'t>, x: Value<'t>, width: Value<'t>, low: Value<'t>) -> Value<'t> {
    let [width, low] = [width, low].map(|it| it.zext(x.bits()));
    let mask = !(x.like(-1) << width) << low;
    old & !mask | x << low & mask
}

fn sign_bits(x: Value) -> Value {
    (x ^ x.ashr(x.bits() - 1)).unary(Op::LeadingZeros).low(32)
}

fn family<'t>(name: &str, x: Sources<'_, 't>) -> Option<Value<'t>> {
    match Vec::from_iter(name.split('_'))[..] {
        [kind, "i" | "r", "r" | "p"] => shift(kind, x(0), x(1)),
        [kind, "i" | "r", "r" | "p", into] => accumulate(into, x(0), shift(kind, x(1), x(2))?),
        [into, kind, "ri"] => accumulate(into, x(0), shift(kind, x(1), x(2))?),
        [outer @ ("and" | "or" | "xor"), inner] => {
            accumulate(outer, x(0), accumulate(inner, x(1), x(2))?)
        }
        ["combine", halves] => Some(
            half(x(0), *halves.as_bytes().first()?).above(half(x(1), *halves.as_bytes().last()?)),
        ),
        [kind @ ("addh" | "subh"), place, ref rest @ ..] => {
            let letters = rest.last()?.as_bytes();
            // The low form names the half of its second source first.
            let [a, b] = if place == "l16" {
                [b'l', *letters.first()?]
            } else {
                [*letters.first()?, *letters.last()?]
            };
            let (a, b, op) =
                (half(x(0), a), half(x(1), b), if kind == "addh" { Op::Add } else { Op::Sub });
            let value = if rest.len() == 2 { a.saturating(op, Signed, b) } else { a.binary(op, b) };
            Some(value.sext(32) << if place == "h16" { 16 } else { 0 })
        }
        [name] if let Some(relation) = name.strip_prefix("rcmp") => {
            Some(compare(relation, x(0), x(1))?.zext(32))
        }
        [name] => {
            let relation = name.strip_prefix("cmp")?;
            let Some(narrow) = relation.strip_prefix(['b', 'h']) else {
                return compare(relation, x(0), x(1));
            };
            // An immediate is compared whole, but for equality with a byte.
            let (bits, sign) = (
                if relation.starts_with('b') { 8 } else { 16 },
                Sign::signed_if(!narrow.contains('u') && relation != "beqi"),
            );
            let part = |it: Value<'t>| it.low(bits).resize(sign, 32);
            compare(narrow, part(x(0)), if narrow.ends_with('i') { x(1) } else { part(x(1)) })
        }
        _ => None,
    }
}

pub(super) fn compute<'t>(m: &Member<'_, 't>, name: &str, x: Sources<'_, 't>) -> Option<Value<'t>> {
    let bit = || shift("lsl", m.number(32, 1), x(1));
    let count = |op, it: Value<'t>| it.unary(op).low(32);
    let (width, low) = (|nth| x(nth).extract(32, 6), |nth| x(nth).low(7).sext(32));
    let placed = |sign| {
        let value = shift("lsr", x(0).zext(64), x(1).low(32))?;
        Some(field(value, sign, width(1), m.number(32, 0)).low(x(0).bits()))
    };
    Some(match name {
        "tfr" | "tfrp" | "tfrsi" | "CONST32" | "pxfer_map" => x(0),
        "addipc" if m.data.imm(1).is_none() => x(0),
        "tfrcrr" | "tfrrcr" => {
            m.require(m.place(0).0.len() == 1 && m.place(1).0.len() == 1);
            x(0)
        }
        "tfrpi" | "CONST64" => m.number(64, m.imm(1)),
        "tfril" => x(0).insert(0, x(1).low(16)),
        "tfrih" => x(0).insert(16, x(1).low(16)),
        "tfrpr" => x(0).zext(32),
        "tfrrp" => x(0).low(8),
        "true" | "false" => m.truth(name == "true"),
        "add" | "addi" | "addp" => x(0) + x(1),
        "sub" | "subri" | "subp" => x(0) - x(1),
        "addsp" => x(0).sext(64) + x(1),
        "addspl" => x(0).low(32).sext(64) + x(1),
        "addsph" => x(0).ashr(32) + x(1),
        "addsat" | "addpsat" => x(0).saturating(Op::Add, Signed, x(1)),
        "subsat" => x(0).saturating(Op::Sub, Signed, x(1)),
        "addp_c" | "subp_c" => {
            let [sum, carry, _] =
                x(0).add_carrying(if name == "addp_c" { x(1) } else { !x(1) }, x(2).bit(0));
            m.put(1, carry);
            sum
        }
        "addaddi" | "acci" | "accii" => x(0) + x(1) + x(2),
        "nacci" | "naccii" => x(0) - x(1) - x(2),
        "subaddi" | "subacc" => x(0) + x(1) - x(2),
        "addasl_rrri" => x(0) + (x(1) << x(2)),
        "and" | "andir" | "andp" => x(0) & x(1),
        "or" | "orir" | "orp" => x(0) | x(1),
        "xor" | "xorp" => x(0) ^ x(1),
        // That is how a predicate is made false or true, whatever it held.
        "andn" | "orn" if m.name().starts_with("C2_") && m.place(1) == m.place(2) => {
            m.truth(name == "orn")
        }
        "andn" | "andnp" => x(0) & !x(1),
        "orn" | "ornp" => x(0) | !x(1),
        "or_andix" => x(0) | x(1) & x(2),
        "not" | "notp" => !x(0),
        "neg" | "negp" => -x(0),
        "abs" | "absp" => x(0).abs(),
        "abssat" => x(0).sext(64).abs().saturate(Signed, 32),
        "negsat" => (-x(0).sext(64)).saturate(Signed, 32),
        "min" | "minp" => x(0).min(Signed, x(1)),
        "max" | "maxp" => x(0).max(Signed, x(1)),
        "minu" | "minup" => x(0).min(Unsigned, x(1)),
        "maxu" | "maxup" => x(0).max(Unsigned, x(1)),
        "sat" => x(0).saturate(Signed, 32),
        "satb" => x(0).saturate(Signed, 8).sext(32),
        "sath" => x(0).saturate(Signed, 16).sext(32),
        "satub" => x(0).saturate(Unsigned, 8).zext(32),
        "satuh" => x(0).saturate(Unsigned, 16).zext(32),
        "sxtb" => x(0).low(8).sext(32),
        "sxth" => x(0).low(16).sext(32),
        "sxtw" => x(0).sext(64),
        "zxtb" => x(0) & 0xff,
        "zxth" => x(0) & 0xffff,
        "aslh" => x(0) << 16,
        "asrh" => x(0).ashr(16),
        "lsli" => shift("lsl", x(0), x(1))?,
        "asr_i_r_rnd" | "asr_i_p_rnd" => {
            (x(0).ashr(x(1).zext(x(0).bits())).sext(65) + 1).extract(1, x(0).bits())
        }
        "asl_i_r_sat" => (x(0).sext(64) << x(1).zext(64)).saturate(Signed, 32),
        "combinew" | "combineii" | "combineir" | "combineri" | "TFRI64_V2_ext" => x(0).above(x(1)),
        "mux" | "muxii" | "muxir" | "muxri" | "pselect" => x(0).bit(0).select(x(1), x(2)),
        "swiz" => x(0).unary(Op::Reverse(8)),
        "brev" | "brevp" => x(0).unary(Op::Reverse(1)),
        "cl0" | "cl0p" => count(Op::LeadingZeros, x(0)),
        "cl1" | "cl1p" => count(Op::LeadingZeros, !x(0)),
        "ct0" | "ct0p" => count(Op::TrailingZeros, x(0)),
        "ct1" | "ct1p" => count(Op::TrailingZeros, !x(0)),
        "clb" | "clbp" => sign_bits(x(0)),
        "clbaddi" | "clbpaddi" => sign_bits(x(0)) + x(1),
        "clbnorm" | "clbpnorm" => x(0).ne(0).select(sign_bits(x(0)) - 1, 0),
        "popcountp" => count(Op::CountOnes, x(0)),
        "parity" | "parityp" => count(Op::CountOnes, x(0) & x(1)) & 1,
        "setbit_i" | "setbit_r" => x(0) | bit()?,
        "clrbit_i" | "clrbit_r" => x(0) & !bit()?,
        "togglebit_i" | "togglebit_r" => x(0) ^ bit()?,
        "tstbit_i" | "tstbit_r" => (x(0) & bit()?).ne(0),
        "ntstbit_i" | "ntstbit_r" => (x(0) & bit()?).eq(0),
        "bitsclr" | "bitsclri" => (x(0) & x(1)).eq(0),
        "nbitsclr" | "nbitsclri" => (x(0) & x(1)).ne(0),
        "bitsset" => (!x(0) & x(1)).eq(0),
        "nbitsset" => (!x(0) & x(1)).ne(0),
        "any8" => x(0).ne(0),
        "all8" => x(0).eq(0xff),
        "mask" if m.name() == "S2_mask" => !(m.number(32, -1) << x(0)) << x(1),
        "extractu" | "extractup" => field(x(0), Unsigned, x(1), x(2)),
        "extract" | "extractp" => field(x(0), Signed, x(1), x(2)),
        "extractu_rp" | "extractup_rp" => placed(Unsigned)?,
        "extract_rp" | "extractp_rp" => placed(Signed)?,
        "insert" | "insertp" => insert(x(0), x(1), x(2), x(3)),
        "insert_rp" | "insertp_rp" => {
            (!low(2).top()).select(insert(x(0), x(1), width(2), low(2)), 0)
        }
        "bitsplit" | "bitspliti" => {
            (x(0) >> (x(1) & 31)).above(x(0) & !(x(0).like(-1) << (x(1) & 31)))
        }
        "modwrapu" => x(0).top().select(x(0) + x(1), x(0).ult(x(1)).select(x(0), x(0) - x(1))),
        _ => family(name, x)?,
    })
}
