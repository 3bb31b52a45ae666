//! The floating-point operations of the vector ALU.
//!
//! The hardware promises a reciprocal or a root only to within a unit in the last place, and we give
//! the nearest. llc's sequences for division and `sqrt` come out the same for either.

use super::Wave;
use super::integer::{self, Type};
use super::operation::{HIGH, HIGH_FOR_UPPER, Operation};
use crate::values::FloatKind::{self, *};
use crate::values::Rounding::{self, *};
use crate::values::Sign::Signed;
use crate::values::Value;

fn fraction_bits(bits: u32) -> u32 {
    match bits {
        16 => 10,
        32 => 23,
        64 => 52,
        _ => 112,
    }
}

fn exponent(x: Value) -> Value {
    (x.float_abs() >> fraction_bits(x.bits())).zext(32)
}

fn bias(bits: u32) -> i32 {
    (1 << (bits - fraction_bits(bits) - 2)) - 1
}

/// Two to the `power`, which is that of a normal number.
fn two_to(power: Value, bits: u32) -> Value {
    (power + bias(bits)).zext(bits) << fraction_bits(bits)
}

fn flushed(x: Value) -> Value {
    exponent(x).eq(0).select(x.like(0).copy_sign(x), x)
}

/// The lesser or the greater. A quiet NaN counts as missing, and outside IEEE mode any NaN does.
pub(super) fn extreme<'t>(w: &Wave<'_, 't>, is_max: bool, x: Value<'t>, y: Value<'t>) -> Value<'t> {
    let plain = x.is_nan().select(y, y.is_nan().select(x, x.float_extreme(is_max, y)));
    let signals = |it: Value<'t>, other| it.is_signalling().select(it.quieted(), other);
    if w.mode("ieee") { signals(x, signals(y, plain)) } else { plain }
}

impl<'t> Wave<'_, 't> {
    /// A switch of the function's mode. No instruction that changes the mode has an entry.
    fn mode(&self, key: &str) -> bool {
        self.lifter.function.info().target_text(&format!("mode.{key}")) != Some("false")
    }

    /// `x` as the mode lets it into or out of an operation; `side` is `input` or `output`.
    fn by_mode(&self, side: &str, x: Value<'t>) -> Value<'t> {
        let formats = if x.bits() == 32 { "fp32" } else { "fp64-fp16" };
        if self.mode(&format!("{formats}-{side}-denormals")) { x } else { flushed(x) }
    }

    fn converted(&self, x: Value<'t>, bits: u32) -> Value<'t> {
        self.float_as(Convert, NearestEven, bits, &[x])
    }

    fn power(&self, power: i32, bits: u32) -> Value<'t> {
        two_to(self.number(32, power), bits)
    }

    /// `x` times two to the `power`, rounded once to `bits`, for an `x` that is twice as wide.
    fn scaled(&self, x: Value<'t>, power: Value<'t>, bits: u32) -> Value<'t> {
        let most = 3 * bias(bits);
        let factor = two_to(power.max(Signed, -most).min(Signed, most), x.bits());
        self.converted(self.float(Mul, &[x, factor]), bits)
    }

    fn ldexp(&self, x: Value<'t>, power: Value<'t>) -> Value<'t> {
        self.scaled(self.converted(x, 2 * x.bits()), power, x.bits())
    }

    fn reciprocal(&self, x: Value<'t>) -> Value<'t> {
        self.float(Div, &[self.power(0, x.bits()), x])
    }
}

impl<'t> Operation<'_, 't> {
    fn float(&self, nth: usize, bits: u32) -> Value<'t> {
        self.w.by_mode("input", self.signed_magnitude(nth, bits))
    }

    /// Applies the mode and the modifiers of the result.
    fn output(&self, x: Value<'t>) -> Value<'t> {
        let (w, bits) = (self.w, x.bits());
        let x = match self.output_modifier.take() {
            0 => w.by_mode("output", x),
            modifier => {
                w.require(modifier <= 3 && !w.mode("ieee"));
                flushed(w.float(Mul, &[x, w.power([-1, 1, 2][modifier as usize % 3], bits)]))
            }
        };
        if !self.clamps.take() {
            return x;
        }
        let inside = x.float_extreme(true, x.like(0)).float_extreme(false, w.power(0, bits));
        x.is_nan().select(if w.mode("dx10-clamp") { x.like(0) } else { x }, inside)
    }
}

/// Scales the divisor or the dividend `x` so that no step of the division leaves the normal range.
/// The flag says that the quotient is scaled too.
fn division_scale<'t>(o: &Operation<'_, 't>, [x, divisor, dividend]: [Value<'t>; 3]) -> Value<'t> {
    let (w, bits) = (o.w, x.bits());
    let (step, far) = if bits == 32 { (64, 96) } else { (128, 768) };
    let [up, down] = [step, -step].map(|it| w.float(Mul, &[x, w.power(it, bits)]));
    let is_tiny = |it| exponent(it).eq(0);
    let (tiny_reciprocal, tiny_quotient) =
        (is_tiny(w.reciprocal(divisor)), is_tiny(w.float(Div, &[dividend, divisor])));
    let (no, yes) = (w.truth(false), w.truth(true));
    let cases = [
        (divisor.float_abs().eq(0) | dividend.float_abs().eq(0), x.infinity().quieted(), no),
        (!(exponent(dividend) - exponent(divisor)).slt(far), x.eq(divisor).select(up, x), yes),
        (is_tiny(divisor), up, no),
        (tiny_reciprocal & tiny_quotient, x.eq(divisor).select(down, x), yes),
        (tiny_reciprocal, down, no),
        (tiny_quotient, x.eq(dividend).select(up, x), yes),
        (exponent(dividend).ult(fraction_bits(bits) + 2), up, no),
    ];
    let (value, flag) = cases.into_iter().rfold((x, no), |rest, (when, value, flag)| {
        (when.select(value, rest.0), when.select(flag, rest.1))
    });
    o.flag.set(Some(flag));
    value
}

/// The `quotient`, or what the division gives in a special case.
fn division_fixup<'t>([quotient, divisor, dividend]: [Value<'t>; 3]) -> Value<'t> {
    let (bits, infinity) = (quotient.bits(), quotient.infinity());
    let [below, above] = [divisor, dividend].map(Value::float_abs);
    let vanishes =
        (exponent(above) - exponent(below)).slt(-bias(bits) - fraction_bits(bits) as i32);
    let size = (below.eq(0) | above.eq(infinity)).select(
        infinity,
        (below.eq(infinity) | above.eq(0) | vanishes)
            .select(infinity.like(0), quotient.is_nan().select(infinity, quotient)),
    );
    let is_invalid = below.eq(above) & (below.eq(0) | below.eq(infinity));
    let number =
        is_invalid.select(infinity.quieted().float_neg(), size.copy_sign(divisor ^ dividend));
    dividend.is_nan().select(dividend.quieted(), divisor.is_nan().select(divisor.quieted(), number))
}

/// A fused operation on singles and halves. `keeps` is the half of the old result that stays.
fn mixed<'t>(o: &Operation<'_, 't>, keeps: Option<u32>) -> Value<'t> {
    let w = o.w;
    let source = |nth: usize| {
        let (index, modifiers) = o.sources.get(nth).copied().unwrap_or_default();
        let mut own = Operation::new(w, []);
        own.sources.push((index, modifiers & !HIGH_FOR_UPPER));
        w.require(modifiers & (HIGH | HIGH_FOR_UPPER) != HIGH);
        if modifiers & HIGH_FOR_UPPER != 0 {
            w.converted(own.float(0, 16), 32)
        } else {
            own.float(0, 32)
        }
    };
    let single = w.float(MulAdd, &[0, 1, 2].map(source));
    match keeps {
        None if w.bits(0) == 16 => o.output(w.converted(single, 16)),
        None => o.output(single),
        Some(kept) => o.int(3, 32).insert(16 - kept, o.output(w.converted(single, 16))),
    }
}

pub(super) fn compute<'t>(o: &Operation<'_, 't>, name: &str, bits: u32) -> Option<Value<'t>> {
    let (w, x) = (o.w, |nth| o.float(nth, bits));
    let all = || [0, 1, 2].map(x);
    let round = |rounding: Rounding| w.float_as(Round, rounding, bits, &[x(0)]);
    let (min, max) = (|a, b| extreme(w, false, a, b), |a, b| extreme(w, true, a, b));
    // On singles these take no subnormal number and give none.
    let estimate = |of: &dyn Fn(Value<'t>) -> Value<'t>| match bits {
        16 => w.converted(of(w.converted(x(0), 32)), 16),
        32 => flushed(of(flushed(x(0)))),
        _ => of(x(0)),
    };
    let is_plain = || x(0).float_abs().ne(0) & x(0).float_abs().ult(x(0).infinity());
    let power = || exponent(w.converted(x(0), 2 * bits)) - (bias(2 * bits) - 1);
    Some(o.output(match name {
        "ADD" => w.float(Add, &[x(0), x(1)]),
        "SUB" => w.float(Sub, &[x(0), x(1)]),
        "SUBREV" => w.float(Sub, &[x(1), x(0)]),
        "MUL" => w.float(Mul, &[x(0), x(1)]),
        "FMA" | "FMAC" | "FMAAK" | "FMAMK" => w.float(MulAdd, &all()),
        "MAD" | "MAC" | "MADAK" | "MADMK" => {
            let [a, b, c] = all().map(flushed);
            flushed(w.float(Add, &[flushed(w.float(Mul, &[a, b])), c]))
        }
        "FMA_MIX" => return Some(mixed(o, None)),
        "FMA_MIXLO" => return Some(mixed(o, Some(16))),
        "FMA_MIXHI" => return Some(mixed(o, Some(0))),
        "MIN" => min(x(0), x(1)),
        "MAX" => max(x(0), x(1)),
        "MIN3" => min(min(x(0), x(1)), x(2)),
        "MAX3" => max(max(x(0), x(1)), x(2)),
        "MINMAX" => max(min(x(0), x(1)), x(2)),
        "MAXMIN" => min(max(x(0), x(1)), x(2)),
        "MED3" => {
            let [a, b, c] = all();
            (a.is_nan() | b.is_nan() | c.is_nan())
                .select(min(min(a, b), c), max(min(a, b), min(max(a, b), c)))
        }
        "FLOOR" => round(Down),
        "CEIL" => round(Up),
        "TRUNC" => round(TowardZero),
        "RNDNE" => round(NearestEven),
        "FRACT" => {
            let rest = w.float(Sub, &[x(0), round(Down)]);
            rest.eq(w.power(0, bits)).select(rest - 1, rest)
        }
        "LDEXP" => w.ldexp(x(0), o.int(1, bits.min(32)).sext(32)),
        "FREXP_MANT" => is_plain().select(w.ldexp(x(0), -power()), x(0)),
        "FREXP_EXP_I32" | "FREXP_EXP_I16" => {
            return Some(is_plain().select(power(), 0).low(bits.min(32)));
        }
        "PACK_B32" => return Some(x(1).above(x(0))),
        "RCP" | "RCP_IFLAG" => estimate(&|it| w.reciprocal(it)),
        "SQRT" => estimate(&|it| w.float(Sqrt, &[it])),
        "RSQ" => estimate(&|it| {
            w.converted(w.reciprocal(w.float(Sqrt, &[w.converted(it, 64)])), it.bits())
        }),
        "DIV_SCALE" => division_scale(o, all()),
        "DIV_FMAS" => {
            let step = w.number(32, 2 * bits);
            let power = exponent(x(2)).slt(bias(bits)).select(-step, step);
            let wide = w.float(MulAdd, &all().map(|it| w.converted(it, 2 * bits)));
            o.condition(3).select(w.scaled(wide, power, bits), w.float(MulAdd, &all()))
        }
        "DIV_FIXUP" => division_fixup(all()),
        _ => return None,
    }))
}

pub(super) fn convert<'t>(o: &Operation<'_, 't>, to: &str, from: Type) -> Option<Value<'t>> {
    let w = o.w;
    let apply = |kind: FloatKind, rounding, bits, x| w.float_as(kind, rounding, bits, &[x]);
    let to = match to {
        "PK_U16" | "PK_I16" if !from.is_float => return Some(integer::pack(o, from.sign)),
        "PKRTZ_F16" => {
            return Some(
                w.join([0, 1].map(|nth| apply(Convert, TowardZero, 16, o.float(nth, 32)))),
            );
        }
        to => Type::of(to)?,
    };
    Some(match (to.is_float, from.is_float) {
        (true, true) => o.output(w.converted(o.float(0, from.bits), to.bits)),
        (true, false) => o.output(apply(
            from.sign.pick(FromUnsigned, FromSigned),
            NearestEven,
            to.bits,
            o.int(0, from.bits),
        )),
        (false, true) => {
            apply(to.sign.pick(ToUnsigned, ToSigned), TowardZero, to.bits, o.float(0, from.bits))
        }
        (false, false) => o.int(0, from.bits).resize(from.sign, to.bits),
    })
}

pub(super) fn from_byte<'t>(o: &Operation<'_, 't>, byte: u32) -> Value<'t> {
    o.output(o.w.float_as(FromUnsigned, NearestEven, 32, &[o.int(0, 32).extract(8 * byte, 8)]))
}

pub(super) fn compare<'t>(o: &Operation<'_, 't>, relation: &str, bits: u32) -> Option<Value<'t>> {
    /// In the order of LLVM's predicates.
    const RELATIONS: [&str; 16] = [
        "F", "EQ", "GT", "GE", "LT", "LE", "LG", "O", "U", "NLG", "NLE", "NLT", "NGE", "NGT",
        "NEQ", "TRU",
    ];
    if relation == "CLASS" {
        return Some(
            (o.w.join(o.signed_magnitude(0, bits).float_classes()) & o.int(1, 16).low(10)).ne(0),
        );
    }
    let relations = RELATIONS.iter().position(|&it| it == relation)? as u32;
    Some(o.w.float_compare(relations, o.float(0, bits), o.float(1, bits)))
}
