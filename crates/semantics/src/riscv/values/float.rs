//! The F and D extensions.

use super::{word, word_bits};
use crate::values::FloatKind::{self, *};
use crate::values::{Builder, Rounding, Sign, Value};

/// `kind` with the rounding mode in operand `index`. The dynamic mode is the default one, unless the function
/// itself sets it.
fn rounded<'t>(
    b: &Builder<'t>,
    index: usize,
    kind: FloatKind,
    bits: u32,
    args: &[Value<'t>],
) -> Value<'t> {
    use Rounding::*;
    const MODES: [Rounding; 5] = [NearestEven, TowardZero, Down, Up, NearestAway];
    let (mode, with) = (b.field(index, 0..8), |mode| b.float_as(kind, mode, bits, args));
    b.require(!matches!(mode, 5 | 6));
    match MODES.get(mode as usize) {
        Some(&mode) => with(mode),
        None if b.lifter.sets_fp_environment() => {
            b.look_up(&MODES.map(with), b.named("frm"), b.undefined(bits))
        }
        None => with(NearestEven),
    }
}

/// A whole program could not run with these, as the mode would have to reach other functions.
fn set_mode(b: &Builder) -> Option<()> {
    let new = match b.name() {
        "ReadFRM" => None,
        "WriteFRM" | "WriteFRMImm" => Some(word(b, 0)),
        "SwapFRMImm" => Some(word(b, 1)),
        _ => return None,
    };
    b.require(b.lifter.is_strict);
    (b.instruction.opcode.def_count() == 1).then(|| b.set(0, b.named("frm").zext(word_bits(b))));
    new.inspect(|it| b.set_named("frm", it.low(3)));
    Some(())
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
    let op = |kind, bits, from| rounded(b, 2, kind, bits, &[b.int(1, from)]);
    Some(match (format(to), format(from)) {
        (Some(to), Some(from)) => op(Convert, to, from),
        (Some(to), None) => {
            integer(from).map(|(from, sign)| op(sign.pick(FromUnsigned, FromSigned), to, from))?
        }
        (None, from) => {
            let (from, (bits, sign)) = (from?, integer(to)?);
            b.require(bits <= word_bits(b));
            let result = op(sign.pick(ToUnsigned, ToSigned), bits, from);
            let most = result.like(-1) >> sign.pick(0, 1);
            b.int(1, from).is_nan().select(most, result).sext(word_bits(b))
        }
    })
}

fn compute<'t>(b: &Builder<'t>, name: &str, bits: u32) -> Option<Value<'t>> {
    let arg = |index| b.int(index, bits);
    let op = |kind: FloatKind, args: &[Value<'t>]| rounded(b, args.len() + 1, kind, bits, args);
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
        "FEQ" => b.float_compare(1, arg(1), arg(2)).zext(word_bits(b)),
        "FLT" | "PseudoQuietFLT" => b.float_compare(4, arg(1), arg(2)).zext(word_bits(b)),
        "FLE" | "PseudoQuietFLE" => b.float_compare(5, arg(1), arg(2)).zext(word_bits(b)),
        "FCLASS" => {
            let mut classes = arg(1).float_classes();
            classes.rotate_left(2);
            b.join(classes).zext(word_bits(b))
        }
        // It goes through an integer, unless the number is at least its second input.
        "PseudoFROUND" => {
            let whole = rounded(b, 3, ToSigned, bits, &[arg(1)]);
            let near = rounded(b, 3, FromSigned, bits, &[whole]).copy_sign(arg(1));
            b.float(Less, &[arg(1).float_abs(), arg(2)]).select(near, arg(1))
        }
        _ => return None,
    })
}

pub(super) fn lift(b: &Builder) -> Option<()> {
    let result = match Vec::from_iter(b.name().split('_'))[..] {
        ["FMV", "X", "W"] => b.int(1, 32).sext(word_bits(b)),
        ["FMV", "W", "X"] => b.int(1, 32),
        ["FMV", "X", "D"] | ["FMV", "D", "X"] => b.int(1, 64),
        ["BuildPairF64Pseudo"] if word_bits(b) == 32 => b.int(2, 32).above(b.int(1, 32)),
        ["SplitF64Pseudo"] if word_bits(b) == 32 => {
            b.set(1, b.int(2, 64).extract(32, 32));
            b.int(2, 32)
        }
        ["FCVT", to, from] => convert(b, to, from)?,
        [name, letter] => compute(b, name, format(letter)?)?,
        _ => return set_mode(b),
    };
    b.set(0, result);
    Some(())
}
