//! The SVE instructions that fill vectors and move their elements.

use super::elements::{float_immediate, permute, split_sign};
use super::integer::bit_pattern;
use super::sve_operands::{Elements, Sve};
use crate::values::{Sign, Value};

/// The last active element, or the one behind it, and whether any is active.
fn last_active<'t>(sve: &Sve<'_, 't>, all: &[Value<'t>]) -> (Value<'t>, Value<'t>) {
    let step = usize::from(sve.name.ends_with('A'));
    let none = (all[(all.len() - 1 + step) % all.len()], sve.b.truth(false));
    let each = sve.predicate(0).into_iter().enumerate();
    each.fold(none, |(found, any), (nth, is_on)| {
        (is_on.select(all[(nth + step) % all.len()], found), any | is_on)
    })
}

/// The elements that are `chosen`, moved down to close the gaps, and then `rest`.
fn compact<'t>(sve: &Sve<'_, 't>, chosen: &[Value<'t>], rest: Vec<Value<'t>>) -> Vec<Value<'t>> {
    sve.vector(0).into_iter().zip(chosen).rev().fold(rest, |behind, (x, is_on)| {
        let shifted = std::iter::once(x).chain(behind.iter().copied());
        shifted.zip(&behind).map(|(new, &old)| is_on.select(new, old)).collect()
    })
}

fn vector<'t>(sve: &Sve<'_, 't>, amount: &str) -> Elements<'t> {
    let (b, name, bits, count, last) = (sve.b, sve.name, sve.bits, sve.count(), sve.last);
    let (splat, zero) = (|element| sve.merged(vec![element; count]), b.number(bits, 0));
    Some(match (name, sve.form) {
        ("MOVPRFX", "ZZ") => sve.vector(0),
        ("MOVPRFX", "ZPmZ" | "ZPzZ") => sve.merged(sve.vector(sve.vectors.len() - 1)),
        ("SEL", "ZPZZ") => sve
            .predicate(0)
            .into_iter()
            .zip(sve.vector(0))
            .zip(sve.vector(1))
            .map(|((is_on, x), y)| is_on.select(x, y))
            .collect(),
        ("DUP", "ZI") | ("CPY", "ZPmI" | "ZPzI") => splat(sve.shifted_byte(Sign::Signed)),
        ("DUP", "ZR") | ("CPY", "ZPmR" | "ZPmV") => splat(b.int(last, bits)),
        ("DUPM", "ZI") => splat(bit_pattern(b, last, 64)),
        ("FDUP", "ZI") | ("FCPY", "ZPmI") => splat(float_immediate(b, last, bits)),
        ("DUP", "ZZI") => {
            splat(*sve.vector(0).get(b.field(last, 0..512 / bits) as usize).unwrap_or(&zero))
        }
        ("INDEX", "II" | "IR" | "RI" | "RR") => {
            (0..count as u32).map(|nth| b.int(1, bits) + b.int(2, bits) * nth).collect()
        }
        ("INSR", "ZR" | "ZV") => {
            std::iter::once(b.int(last, bits)).chain(sve.vector(0)).take(count).collect()
        }
        ("REV", "ZZ") => sve.vector(0).into_iter().rev().collect(),
        ("SUNPKLO" | "SUNPKHI" | "UUNPKLO" | "UUNPKHI", "ZZ") => {
            let (narrow, sign) = (b.elements(1, 2 * count as u32, bits / 2), split_sign(name)?.0);
            narrow
                .chunks(count)
                .nth(name.ends_with("HI").into())?
                .iter()
                .map(|it| it.resize(sign, bits))
                .collect()
        }
        ("EXT", "ZZI") => {
            let (bytes, first) = (b.lifter.geometry.vector_bits / 8, b.field(last, 0..256));
            let each =
                sve.vectors.iter().flat_map(|&index| b.elements(index, b.bits(index) / 8, 8));
            each.cycle()
                .skip(if first < bytes { first as usize } else { 0 })
                .take(bytes as usize)
                .collect()
        }
        ("TBL", "ZZZ" | "ZZZZ") => {
            let table = b.elements(1, b.bits(1) / bits, bits);
            sve.vector(1).into_iter().map(|index| b.look_up(&table, index, zero)).collect()
        }
        ("HISTSEG", "ZZZ") => {
            let [x, y] =
                [1, 2].map(|index| b.elements(index, b.lifter.geometry.vector_bits / 8, 8));
            let matches = |(nth, x): (usize, &Value<'t>)| {
                y[nth & !15..][..16].iter().map(|&y| x.eq(y).zext(8)).reduce(|sum, it| sum + it)
            };
            x.iter().enumerate().map(matches).collect::<Option<_>>()?
        }
        ("COMPACT", "ZPZ") if bits >= 32 => compact(sve, &sve.predicate(0), vec![zero; count]),
        ("SPLICE", "ZPZ") => {
            let on = sve.predicate(0);
            let any = |part: &[Value<'t>]| part.iter().fold(b.truth(false), |any, &it| any | it);
            compact(
                sve,
                &Vec::from_iter((0..count).map(|nth| any(&on[..=nth]) & any(&on[nth..]))),
                sve.vector(1),
            )
        }
        ("ADR", kind) => {
            let amount: u32 = amount.parse().ok()?;
            let offset =
                |y: Value<'t>| split_sign(kind).map_or(y, |(sign, _)| y.low(32).resize(sign, bits));
            sve.vector(0)
                .into_iter()
                .zip(sve.vector(1))
                .map(|(x, y)| x + (offset(y) << amount))
                .collect()
        }
        (_, "ZZZ") if sve.vectors.len() == 2 => permute(name, &sve.vector(0), &sve.vector(1))?,
        _ => return None,
    })
}

/// `amount` is the shift of `ADR`.
pub(super) fn lift(sve: &Sve, amount: &str) -> Option<()> {
    let b = sve.b;
    match (sve.name, sve.form) {
        ("LASTA" | "LASTB" | "CLASTA" | "CLASTB", "RPZ" | "VPZ") => {
            let (found, any) = last_active(sve, &sve.vector(0));
            let result = if sve.name.starts_with('C') {
                any.select(found, b.int(2, sve.bits))
            } else {
                found
            };
            b.set(0, result.zext(b.bits(0)));
        }
        _ => b.set_elements(0, &vector(sve, amount)?),
    }
    Some(())
}
