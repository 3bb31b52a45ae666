//! The SVE instructions that make, test and count predicates.

use super::elements::{binary, compare, permute};
use super::sve_operands::{Sve, active};
use super::{by_letter, set_flags};
use crate::values::{Builder, Sign, Value};

/// How many of `count` elements the pattern in operand `index` takes.
fn pattern(b: &Builder, index: usize, count: u32) -> u32 {
    let fixed = |wanted: u32| if wanted <= count { wanted } else { 0 };
    match b.field(index, 0..32) {
        0 => 1 << count.ilog2(),
        wanted @ 1..=8 => fixed(wanted),
        power @ 9..=13 => fixed(16 << (power - 9)),
        29 => count - count % 4,
        30 => count - count % 3,
        31 => count,
        _ => 0,
    }
}

/// Sets the flags by the first, any and the last of those in `result` that are `governed`.
fn test<'t>(b: &Builder<'t>, governed: &[Value<'t>], result: &[Value<'t>]) {
    let (no, pairs) = (b.truth(false), || governed.iter().zip(result));
    let keep_last = |found, (is_on, &bit): (&Value<'t>, &Value<'t>)| is_on.select(bit, found);
    let any = pairs().fold(no, |any, (&is_on, &bit)| any | is_on & bit);
    set_flags(b, [pairs().rev().fold(no, keep_last), !any, !pairs().fold(no, keep_last), no]);
}

/// `CNTW`, `INCD`, `ADDVL` and the like.
fn count(sve: &Sve) -> Option<()> {
    let (b, bytes) = (sve.b, sve.b.lifter.geometry.vector_bits / 8);
    let result = match (sve.name, sve.form) {
        ("RDVLI", "XI") => b.number(64, b.imm(1)) * bytes,
        ("ADDVL", "XXI") => b.get(1) + b.number(64, b.imm(2)) * bytes,
        ("ADDPL", "XXI") => b.get(1) + b.number(64, b.imm(2)) * (bytes / 8),
        ("CNTP" | "INCP" | "DECP", "XPP" | "XP") => {
            let pairs = sve
                .predicate(0)
                .into_iter()
                .zip(sve.predicate(sve.predicates.len().saturating_sub(1)));
            let count = pairs.map(|(x, y)| (x & y).zext(64)).reduce(|sum, it| sum + it)?;
            match sve.name {
                "CNTP" => count,
                "INCP" => b.get(2) + count,
                _ => b.get(2) - count,
            }
        }
        (name, "XPiI" | "ZPiI") => {
            let (name, letter) = super::split_last(name)?;
            let size = by_letter(&[("B", 1), ("H", 2), ("W", 4), ("D", 8)], letter)?;
            let step = i64::from(pattern(b, sve.last - 1, bytes / size) * b.field(sve.last, 1..17));
            let step = by_letter(&[("CNT", step), ("INC", step), ("DEC", -step)], name)?;
            if sve.form == "ZPiI" {
                b.set_elements(
                    0,
                    &Vec::from_iter(
                        b.elements(1, bytes / size, 8 * size).into_iter().map(|it| it + step),
                    ),
                );
                return Some(());
            }
            if name == "CNT" { b.number(64, step) } else { b.get(1) + step }
        }
        _ => return None,
    };
    b.set(0, result);
    Some(())
}

/// `WHILELO` and the like: true until the counter first fails the test.
fn while_counting<'t>(sve: &Sve<'_, 't>, condition: &str) -> Option<Vec<Value<'t>>> {
    let (b, mut holds) = (sve.b, sve.b.truth(true));
    matches!(condition, "LO" | "LS" | "LT" | "LE").then_some(())?;
    let each = (0..sve.count() as u32).map(|nth| {
        holds = holds & compare(b, &format!("CMP{condition}"), b.get(1) + nth, b.get(2))?;
        Some(holds)
    });
    each.collect()
}

/// `WHILEWR` and `WHILERW`: the elements that two accesses can take without meeting.
fn while_apart<'t>(sve: &Sve<'_, 't>) -> Vec<Value<'t>> {
    let (x, y) = (sve.b.get(1), sve.b.get(2));
    let bytes = if sve.name == "WHILERW" {
        x.distance(Sign::Unsigned, y)
    } else {
        x.ult(y).select(y - x, 0)
    };
    let distance = bytes >> (sve.bits / 8).ilog2();
    (0..sve.count() as u32).map(|nth| distance.eq(0) | distance.like(nth).ult(distance)).collect()
}

fn compared<'t>(sve: &Sve<'_, 't>) -> Option<Vec<Value<'t>>> {
    let (b, bits) = (sve.b, sve.bits);
    let y = match sve.form {
        "PPzZZ" => sve.vector(1),
        "PPzZ0" => vec![b.number(bits, 0); sve.count()],
        _ => {
            let is_unsigned = matches!(sve.name, "CMPHI" | "CMPHS" | "CMPLO" | "CMPLS");
            b.require(if is_unsigned { 0..128 } else { -16..16 }.contains(&b.imm(3)));
            vec![b.int(3, bits); sve.count()]
        }
    };
    let each = sve.vector(0).into_iter().zip(y).zip(sve.predicate(0));
    each.map(|((x, y), is_on)| Some(is_on & compare(b, sve.name, x, y)?)).collect()
}

pub(super) fn lift<'t>(sve: &Sve<'_, 't>) -> Option<()> {
    let (b, name, count) = (sve.b, sve.name, sve.count());
    let bits = |index| active(b, index, 8);
    let whole = |index| b.elements(index, count as u32, sve.bits / 8);
    // The result with a bit for each element, and the elements by which it sets the flags.
    let (result, governed): (Vec<Value<'t>>, Option<Vec<Value<'t>>>) = match (name, sve.form) {
        ("PTRUE" | "PTRUES", "") => {
            let result = Vec::from_iter(
                (0..count as u32).map(|nth| b.truth(nth < pattern(b, 1, count as u32))),
            );
            (result.clone(), (name == "PTRUES").then_some(result))
        }
        ("PFALSE", "") => (vec![b.truth(false); count], None),
        ("PTEST", "PP") => {
            test(b, &bits(0), &bits(1));
            return Some(());
        }
        ("WHILEWR" | "WHILERW", "PXX") => (while_apart(sve), Some(vec![b.truth(true); count])),
        (_, "PXX" | "PWW") => {
            (while_counting(sve, name.strip_prefix("WHILE")?)?, Some(vec![b.truth(true); count]))
        }
        (_, "PPzZZ" | "PPzZI" | "PPzZ0") => {
            (compared(sve)?, name.starts_with("CMP").then(|| sve.predicate(0)))
        }
        ("SEL", "PPPP") => (
            bits(1)
                .into_iter()
                .zip(bits(2))
                .zip(bits(3))
                .map(|((is_on, x), y)| is_on.select(x, y))
                .collect(),
            None,
        ),
        (_, "PPzPP") => {
            let each = bits(1).into_iter().zip(bits(2)).zip(bits(3));
            let each = each.map(|((is_on, x), y)| {
                Some(is_on & binary(b, name.strip_suffix('S').unwrap_or(name), x, y)?)
            });
            (each.collect::<Option<_>>()?, name.ends_with('S').then(|| bits(1)))
        }
        ("BRKA" | "BRKB" | "BRKAS" | "BRKBS", "PPzP") => {
            let mut is_broken = b.truth(false);
            let each = bits(1).into_iter().zip(bits(2)).map(|(is_on, x)| {
                let before = is_broken;
                is_broken = before | is_on & x;
                is_on & !if name.starts_with("BRKA") { before } else { is_broken }
            });
            (each.collect(), name.ends_with('S').then(|| bits(1)))
        }
        ("PUNPKLO" | "PUNPKHI", "PP") => {
            (bits(1).chunks(bits(1).len() / 2).nth((name == "PUNPKHI").into())?.to_vec(), None)
        }
        ("REV", "PP") => (whole(1).into_iter().rev().collect(), None),
        (_, "PPP") => (permute(name, &whole(1), &whole(2))?, None),
        _ => return self::count(sve),
    };
    governed.inspect(|governed| test(b, governed, &result));
    let bits = b.lifter.geometry.vector_bits / 8 / result.len() as u32;
    b.set_elements(0, &Vec::from_iter(result.iter().map(|it| it.zext(bits))));
    Some(())
}
