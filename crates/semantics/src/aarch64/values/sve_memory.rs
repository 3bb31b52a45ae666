//! SVE's loads and stores: whole registers, contiguous elements, structures, gathers and scatters.

use super::sve_operands::active;
use super::{by_letter, size};
use crate::values::{Builder, Sign, Value};

/// `LDR_ZXI` and the like, whose offset counts in the length of one register.
fn whole(b: &Builder, name: &str, form: &str) -> Option<()> {
    matches!(form, "ZXI" | "ZZXI" | "ZZZXI" | "ZZZZXI" | "PXI").then_some(())?;
    let bytes = b.lifter.geometry.vector_bits / if form == "PXI" { 64 } else { 8 };
    let address = b.get(1) + b.number(64, b.imm(2)) * bytes;
    match name {
        "LDR" => b.set_elements(0, &b.load_elements(address, b.bits(0), 64)),
        _ => b.store_elements(address, &b.read(&b.place(0), false)),
    }
    Some(())
}

pub(super) fn lift<'t>(b: &Builder<'t>) -> Option<()> {
    let (name, rest) = b.name().split_once('_').unwrap_or((b.name(), ""));
    if let "LDR" | "STR" = name {
        return whole(b, name, rest);
    }
    let words = Vec::from_iter(rest.split('_').filter(|it| !it.is_empty()));
    let (kind, name) = ["GLD", "SST", "LD", "ST"]
        .into_iter()
        .find_map(|kind| Some((kind, name.strip_prefix(kind)?)))?;
    let (fields, name) = name.split_at_checked(1)?;
    let fields: u32 = fields.parse().ok().filter(|it| (1..=4).contains(it))?;
    let (repeats, name) =
        ["RQ", "R", ""].into_iter().find_map(|it| Some((it, name.strip_prefix(it)?)))?;
    let (sign, name) =
        name.strip_prefix('S').map_or((Sign::Unsigned, name), |name| (Sign::Signed, name));
    // A quadword has the size of its elements behind the first `_`.
    let (name, words) = if repeats == "RQ" {
        words.split_first().map(|(name, rest)| (*name, rest))?
    } else {
        (name, &words[..])
    };
    let stored = by_letter(&[("B", 8), ("H", 16), ("W", 32), ("D", 64)], name)?;
    let (wider, words) = words
        .split_first()
        .and_then(|(first, rest)| Some((Some(size(first)?), rest)))
        .unwrap_or((None, words));
    let is_scattered = kind.len() == 3;
    let usual = if sign == Sign::Signed && !is_scattered { 2 * stored } else { stored };
    let (bits, bytes) = (wider.unwrap_or(usual), stored / 8);
    let total = b.lifter.geometry.vector_bits / bits;
    let count = if repeats == "RQ" { 128 / bits } else { total };
    let offset = |scale: u32| b.number(64, b.imm(3)) * scale;
    let starts: Vec<Value<'t>> = match (is_scattered, words) {
        (true, ["IMM"]) => {
            b.elements(2, count, bits).into_iter().map(|it| it.zext(64) + offset(bytes)).collect()
        }
        (true, [] | ["SCALED"] | ["SXTW" | "UXTW"] | ["SXTW" | "UXTW", "SCALED"]) => {
            let extended = |it: Value<'t>| {
                words
                    .first()
                    .and_then(|it| super::elements::split_sign(it))
                    .filter(|it| it.1 == "XTW")
                    .map_or(it, |(sign, _)| it.low(32).resize(sign, 64))
            };
            let scale = if words.contains(&"SCALED") { bytes } else { 1 };
            b.elements(3, count, bits)
                .into_iter()
                .map(|it| b.get(2) + extended(it) * scale)
                .collect()
        }
        (false, ["IMM"]) if repeats == "R" => vec![b.get(2) + offset(bytes); count as usize],
        (false, [] | ["IMM"]) => {
            let first = b.get(2)
                + if words.is_empty() { b.get(3) * bytes } else { offset(count * fields * bytes) };
            (0..count).map(|nth| first + nth * fields * bytes).collect()
        }
        _ => return None,
    };
    let is_on = active(b, 1, bits);
    let spots = (0..fields)
        .flat_map(|field| (0..total as usize).map(move |nth| (field, nth % count as usize)));
    let spots = spots.map(|(field, nth)| (is_on[nth], starts[nth] + field * bytes));
    match kind.ends_with("LD") {
        true => b.set_elements(
            0,
            &Vec::from_iter(spots.map(|(when, at)| b.load_if(when, at, stored).resize(sign, bits))),
        ),
        false => spots
            .zip(b.elements(0, fields * total, bits))
            .for_each(|((when, at), it)| b.store_if(when, at, it.low(stored))),
    }
    Some(())
}
