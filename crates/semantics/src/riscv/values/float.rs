//! The F and D extensions.

use crate::values::FloatKind::{self, *};
use crate::values::{Builder, Rounding, Sign, Value};

/// The rounding mode in operand `index`. The dynamic one never changes.
fn rounding(b: &Builder, index: usize) -> Rounding {
    use Rounding::*;
    let mode = b.field(index, 0..8);
    b.require(!matches!(mode, 5 | 6));
    *[NearestEven, TowardZero, Down, Up, NearestAway].get(mode as usize).unwrap_or(&NearestEven)
}

fn format(letter: &str) -> Option<u32> {
    [("S", 32), ("D", 64)].into_iter().find(|it| it.0 == letter).map(|it| it.1)
}

fn integer(letters: &str) -> Option<(u32, Sign)> {
    let sign = Sign::signed_if(!letters.ends_with('U'));
    [("W", 32), ("L", 64)]
        .into_iter()
        .find(|it| it.0 == letters.trim_end_matches('U'))
        .map(|it| (it.1, sign))
}

fn convert<'t>(b: &Builder<'t>, to: &str, from: &str) -> Option<Value<'t>> {
    let op = |kind, bits, from| b.float_as(kind, rounding(b, 2), bits, &[b.int(1, from)]);
    Some(match (format(to), format(from)) {
        (Some(to), Some(from)) => op(Convert, to, from),
        (Some(to), None) => {
            integer(from).map(|(from, sign)| op(sign.pick(FromUnsigned, FromSigned), to, from))?
        }
        (None, from) => {
            let (from, (bits, sign)) = (from?, integer(to)?);
            let result = op(sign.pick(ToUnsigned, ToSigned), bits, from);
            let most = result.like(-1) >> sign.pick(0, 1);
            b.int(1, from).is_nan().select(most, result).sext(64)
        }
    })
}

fn compute<'t>(b: &Builder<'t>, name: &str, bits: u32) -> Option<Value<'t>> {
    let arg = |index| b.int(index, bits);
    let op = |kind: FloatKind, args: &[Value<'t>]| {
        b.float_as(kind, rounding(b, args.len() + 1), bits, args)
    };
    Some(match name {
        "FADD" => op(Add, &[arg(1), arg(2)]),
        "FSUB" => op(Sub, &[arg(1), arg(2)]),
        "FMUL" => op(Mul, &[arg(1), arg(2)]),
        "FDIV" => op(Div, &[arg(1), arg(2)]),
        "FSQRT" => op(Sqrt, &[arg(1)]),
        "FMADD" => op(MulAdd, &[arg(1), arg(2), arg(3)]),
        "FMSUB" => op(MulAdd, &[arg(1), arg(2), arg(3).float_neg()]),
        "FNMSUB" => op(MulAdd, &[arg(1).float_neg(), arg(2), arg(3)]),
        "FNMADD" => op(MulAdd, &[arg(1).float_neg(), arg(2), arg(3).float_neg()]),
        "FSGNJ" => arg(1).copy_sign(arg(2)),
        "FSGNJN" => arg(1).copy_sign(!arg(2)),
        "FSGNJX" => arg(1).copy_sign(arg(1) ^ arg(2)),
        "FMIN" | "FMAX" => {
            let (x, y) = (arg(1), arg(2));
            let other = y.is_nan().select(x.infinity().quieted(), y);
            x.is_nan().select(other, y.is_nan().select(x, x.float_extreme(name == "FMAX", y)))
        }
        "FEQ" => b.float_compare(1, arg(1), arg(2)).zext(64),
        "FLT" | "PseudoQuietFLT" => b.float_compare(4, arg(1), arg(2)).zext(64),
        "FLE" | "PseudoQuietFLE" => b.float_compare(5, arg(1), arg(2)).zext(64),
        "FCLASS" => {
            let mut classes = arg(1).float_classes();
            classes.rotate_left(2);
            b.join(classes).zext(64)
        }
        // It goes through an integer, unless the number is at least its second input.
        "PseudoFROUND" => {
            let whole = b.float_as(ToSigned, rounding(b, 3), bits, &[arg(1)]);
            let rounded = b.float_as(FromSigned, rounding(b, 3), bits, &[whole]).copy_sign(arg(1));
            b.float(Less, &[arg(1).float_abs(), arg(2)]).select(rounded, arg(1))
        }
        _ => return None,
    })
}

pub(super) fn lift(b: &Builder) -> Option<()> {
    let result = match Vec::from_iter(b.name().split('_'))[..] {
        ["FMV", "X", "W"] => b.int(1, 32).sext(64),
        ["FMV", "W", "X"] => b.int(1, 32),
        ["FMV", "X", "D"] | ["FMV", "D", "X"] => b.int(1, 64),
        ["FCVT", to, from] => convert(b, to, from)?,
        [name, letter] => compute(b, name, format(letter)?)?,
        _ => return None,
    };
    b.set(0, result);
    Some(())
}
