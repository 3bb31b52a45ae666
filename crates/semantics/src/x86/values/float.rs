//! Floating point in SSE, AVX and FMA.

use super::flags::{self, CARRY, PARITY, ZERO};
use super::vector_operands::Vector;
use crate::values::FloatKind::*;
use crate::values::{Builder, Rounding, Value, mask};

/// The relations, as [`Builder::float_compare`] takes them, of each predicate of `CMPPS`.
const PREDICATES: [u32; 16] = [1, 4, 5, 8, 14, 11, 10, 7, 9, 12, 13, 0, 6, 3, 2, 15];

/// What is out of range, or a NaN, gives the least integer.
fn to_integer<'t>(b: &Builder<'t>, x: Value<'t>, rounding: Rounding, bits: u32) -> Value<'t> {
    let wide = b.float_as(ToSigned, rounding, bits + 1, &[x]);
    (!x.is_nan() & wide.low(bits).sext(bits + 1).eq(wide)).select(wide.low(bits), !mask(bits - 1))
}

/// Writes a scalar result.
fn put_scalar<'t>(v: &Vector<'_, 't>, value: Value<'t>) {
    v.b.put(if v.keeps_rest { v.b.input(0, 128).insert(0, value) } else { value });
}

fn convert<'t>(v: &Vector<'_, 't>, name: &str) -> Option<()> {
    let b = &v.b;
    let (rounding, name) = name
        .strip_prefix('T')
        .map_or((Rounding::NearestEven, name), |name| (Rounding::TowardZero, name));
    let (from, to) = name.split_once('2')?;
    let width = |name| match name {
        "SS" | "PS" | "SI" | "DQ" => Some(32),
        "SD" | "PD" | "SI64" => Some(64),
        _ => None,
    };
    let (from_bits, bits) = (width(from)?, width(to)?);
    let is_integer = |name| matches!(name, "SI" | "SI64" | "DQ");
    let each = |x| match (is_integer(from), is_integer(to)) {
        (_, true) => to_integer(b, x, rounding, bits),
        (true, _) => b.float_as(FromSigned, rounding, bits, &[x]),
        _ => b.float_as(Convert, rounding, bits, &[x]),
    };
    match from.starts_with('S') {
        true if is_integer(to) => b.put(each(b.input(b.last(), from_bits))),
        true => put_scalar(v, each(b.input(b.last(), from_bits))),
        false => b.put_padded(&Vec::from_iter(
            b.vector(0, v.total / from_bits.max(bits), from_bits).into_iter().map(each),
        )),
    }
    Some(())
}

/// `FMADD213` and the like, for element `nth`. The digits tell the order of the inputs.
fn fused<'t>(
    b: &Builder<'t>,
    name: &str,
    nth: usize,
    arg: &dyn Fn(usize) -> Value<'t>,
) -> Option<Value<'t>> {
    let (name, order) = [("132", [0, 2, 1]), ("213", [1, 0, 2]), ("231", [1, 2, 0])]
        .into_iter()
        .find_map(|it| Some((name.strip_suffix(it.0)?, it.1)))?;
    let (negates_product, subtracts) = match name {
        "FMADD" | "FMSUB" => (false, name == "FMSUB"),
        "FNMADD" | "FNMSUB" => (true, name == "FNMSUB"),
        "FMADDSUB" | "FMSUBADD" => (false, (name == "FMADDSUB") == nth.is_multiple_of(2)),
        _ => return None,
    };
    let [x, y, z] = order.map(arg);
    let negated =
        |it: Value<'t>, negates| if negates { it.is_nan().select(it, it.float_neg()) } else { it };
    Some(b.float(MulAdd, &[negated(x, negates_product), y, negated(z, subtracts)]))
}

/// The result for element `nth`, of which `arg` gives each input.
fn element<'t>(
    v: &Vector<'_, 't>,
    name: &str,
    nth: usize,
    arg: &dyn Fn(usize) -> Value<'t>,
) -> Option<Value<'t>> {
    let b = &v.b;
    let binary = |kind| b.float(kind, &[arg(0), arg(1)]);
    Some(match name {
        "ADD" => binary(Add),
        "SUB" => binary(Sub),
        "MUL" => binary(Mul),
        "DIV" => binary(Div),
        "ADDSUB" => binary(if nth.is_multiple_of(2) { Sub } else { Add }),
        kind @ ("MIN" | "MINC" | "MAX" | "MAXC") => {
            // A later pass may swap the operands of these.
            matches!(kind, "MINC" | "MAXC").then(|| b.only_for_running());
            let [low, high] = if matches!(kind, "MIN" | "MINC") { [0, 1] } else { [1, 0] };
            b.float(Less, &[arg(low), arg(high)]).select(arg(0), arg(1))
        }
        "SQRT" => b.float(Sqrt, &[arg(b.last())]),
        "CMP" => {
            let predicate = b.control() % if b.name().starts_with('V') { 16 } else { 8 };
            b.float_compare(PREDICATES[predicate as usize], arg(0), arg(1)).sext(arg(0).bits())
        }
        "ROUND" => {
            use Rounding::*;
            let rounding = *[NearestEven, Down, Up, TowardZero]
                .get(b.control() as usize & 7)
                .unwrap_or(&NearestEven);
            let x = arg(b.last().saturating_sub(1));
            b.float_as(Round, rounding, x.bits(), &[x])
        }
        _ => fused(b, name, nth, arg)?,
    })
}

pub(super) fn lift(v: &Vector, name: &str) -> Option<()> {
    if let Some(name) = name.strip_prefix("CVT") {
        return convert(v, name);
    }
    let b = &v.b;
    let (name, shape) = name.split_at_checked(name.len().checked_sub(2)?)?;
    let bits =
        [("SS", 32), ("SD", 64), ("PS", 32), ("PD", 64)].into_iter().find(|it| it.0 == shape)?.1;
    match name {
        "UCOMI" | "COMI" => {
            let holds = |relations| b.float_compare(relations, b.input(0, bits), b.input(1, bits));
            flags::set(b, &flags::of_logic(b, b.number(8, 1)));
            flags::set(b, &[(ZERO, holds(9)), (PARITY, holds(8)), (CARRY, holds(12))]);
        }
        "HADD" | "HSUB" => b.put_vector(
            &v.horizontal(bits, |x, y| b.float(if name == "HADD" { Add } else { Sub }, &[x, y])),
        ),
        _ if shape.starts_with('S') => {
            put_scalar(v, element(v, name, 0, &|input| b.input(input, bits))?)
        }
        _ => {
            let each = |nth| element(v, name, nth, &|input| v.all(input, bits)[nth]);
            b.put_vector(&(0..(v.total / bits) as usize).map(each).collect::<Option<Vec<_>>>()?);
        }
    }
    Some(())
}
