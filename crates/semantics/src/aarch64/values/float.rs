//! Scalar floating point.

use super::elements::{
    binary, compare, convert, convert_fixed, float_immediate, shift, ternary, unary,
};
use super::{by_letter, holds, set_flags, set_flags_if, size, split_form, split_last};
use crate::values::{Builder, Value};

fn compared<'t>(b: &Builder<'t>, x: Value<'t>, y: Value<'t>) -> [Value<'t>; 4] {
    [4, 1, 11, 8].map(|relations| b.float_compare(relations, x, y))
}

/// The conversions to and from a general register, as `FCVTZSUWDr` and `SCVTFSXDri` are.
fn convert_general<'t>(b: &Builder<'t>, name: &str, bits: u32) -> Option<Value<'t>> {
    let (name, register) = split_last(name)?;
    let ((name, scaling), integer) =
        (split_last(name)?, by_letter(&[("W", 32), ("X", 64)], register)?);
    let (from, to) = if name.ends_with("CVTF") { (integer, bits) } else { (bits, integer) };
    match scaling {
        "U" => convert(b, name, b.int(1, from), to),
        "S" => convert_fixed(b, name, b.int(1, from), to, b.field(2, 1..integer + 1)),
        _ => None,
    }
}

fn of_width<'t>(b: &Builder<'t>, name: &str, form: &str, bits: u32) -> Option<Value<'t>> {
    let arg = |index| b.int(index, bits);
    let fused = [("FMADD", "FMLA"), ("FMSUB", "FMLS"), ("FNMADD", "FNMLA"), ("FNMSUB", "FNMLS")];
    match (name, form) {
        ("FMOV", "r") => Some(arg(1)),
        ("FMOV", "i") => Some(float_immediate(b, 1, bits)),
        ("FCSEL", "rrr") => Some(holds(b, 3).select(arg(1), arg(2))),
        ("FCVTH" | "FCVTS" | "FCVTD", "r") => convert(b, "FCVT", arg(1), size(&name[4..])?),
        (_, "r" | "ri") if name.contains("CVT") => convert_general(b, name, bits),
        _ if !name.starts_with('F') => None,
        (_, "r") => unary(b, name, arg(1)),
        (_, "rr") => binary(b, name, arg(1), arg(2)),
        (_, "rrr") => ternary(b, by_letter(&fused, name)?, arg(3), arg(1), arg(2)),
        _ => None,
    }
}

/// The scalar forms of NEON that name no vector, as `FABD64` and `SHLd` do.
fn of_neon<'t>(b: &Builder<'t>, name: &str, form: &str) -> Option<Value<'t>> {
    if let Some(bits) = by_letter(&[("h", 16), ("s", 32), ("d", 64)], form) {
        let last = b.instruction.opcode.operands().len().checked_sub(1)?;
        let (to, x) = (b.int(1, bits), b.int(last.checked_sub(1)?, bits));
        return match name.contains("CVT") {
            true => convert_fixed(b, name, x, bits, b.field(last, 1..bits + 1)),
            false => shift(b, name, to, x, last),
        };
    }
    let (name, bits) = [("16", 16), ("32", 32), ("64", 64)]
        .into_iter()
        .find_map(|it| Some((name.strip_suffix(it.0)?, it.1)))?;
    let (x, y) = (b.int(1, bits), b.int(2, bits));
    if name == "FABD" { binary(b, name, x, y) } else { Some(compare(b, name, x, y)?.sext(bits)) }
}

pub(super) fn lift(b: &Builder) -> Option<()> {
    let (name, form) = split_form(b.name());
    let result = match (name, form) {
        ("FMOVH0" | "FMOVS0" | "FMOVD0", "") => b.number(b.bits(0), 0),
        ("FMOVWS" | "FMOVSW" | "FMOVXD" | "FMOVDX", "r") => b.get(1),
        ("FMOVWH" | "FMOVXH" | "FMOVHW" | "FMOVHX", "r") => b.int(1, 16).zext(b.bits(0)),
        ("FMOVDXH", "ighr") => b.get(1).extract(64, 64),
        ("F128CSEL", "") => holds(b, 3).select(b.get(1), b.get(2)),
        (_, "" | "h" | "s" | "d") => of_neon(b, name, form)?,
        _ => {
            let (name, letter) = split_last(name)?;
            let bits = size(letter).filter(|&bits| bits > 8)?;
            let flags = || {
                compared(
                    b,
                    b.int(0, bits),
                    if form == "ri" { b.number(bits, 0) } else { b.int(1, bits) },
                )
            };
            match (name, form) {
                ("FCMP" | "FCMPE", "rr" | "ri") => set_flags(b, flags()),
                ("FCCMP" | "FCCMPE", "rr") => set_flags_if(b, flags()),
                _ => b.set(0, of_width(b, name, form, bits)?),
            }
            return Some(());
        }
    };
    b.set(0, result);
    Some(())
}
