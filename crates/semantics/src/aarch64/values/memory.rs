//! Loads, stores and atomics of single registers and of pairs.

use super::{by_letter, relocated, split_form, split_last};
use crate::values::Sign::{self, Signed, Unsigned};
use crate::values::{Builder, Value};

/// The width in memory, and how a load extends it.
fn access(letters: &str) -> Option<(u32, Sign)> {
    Some(match letters {
        "B" | "BB" => (8, Unsigned),
        "H" | "HH" => (16, Unsigned),
        "W" | "S" => (32, Unsigned),
        "X" | "D" => (64, Unsigned),
        "Q" => (128, Unsigned),
        "SBW" | "SBX" => (8, Signed),
        "SHW" | "SHX" => (16, Signed),
        "SW" => (32, Signed),
        _ => return None,
    })
}

fn plain(b: &Builder, name: &str, form: &str) -> Option<()> {
    const KINDS: [&str; 10] =
        ["LDAPUR", "STLUR", "LDUR", "STUR", "LDNP", "STNP", "LDR", "STR", "LDP", "STP"];
    let (kind, letters) = KINDS.iter().find_map(|&kind| Some((kind, name.strip_prefix(kind)?)))?;
    let ((bits, sign), count) = (access(letters)?, 1 + usize::from(kind.ends_with('P')));
    let first = usize::from(matches!(form, "pre" | "post"));
    let (base, bytes) = (first + count, bits / 8);
    let reach = match (form, count) {
        ("ui", _) => 0..4096,
        (_, 2) => -64..64,
        _ => -256..256,
    };
    b.require_encodable(base + 1, reach);
    let offset = match form {
        "ui" if b.data.imm(base + 1).is_none() => relocated(b, base + 1),
        "ui" => b.int(base + 1, 64) * bytes,
        "i" | "pre" | "post" => b.number(64, b.imm(base + 1)) * if count == 2 { bytes } else { 1 },
        "roW" | "roX" => {
            let index = b.get(base + 1).resize(Sign::signed_if(b.field(base + 2, 0..2) == 1), 64);
            index << (b.field(base + 3, 0..2) * bytes.ilog2())
        }
        _ => return None,
    };
    let address = if form == "post" { b.get(base) } else { b.get(base) + offset };
    let address = b.aligned(address, if matches!(kind, "LDAPUR" | "STLUR") { bytes } else { 1 });
    for (nth, index) in (0u32..).zip(first..base) {
        match kind.starts_with("LD") {
            true => b.set(index, b.load(address + nth * bytes, bits).resize(sign, b.bits(index))),
            false => b.store(address + nth * bytes, b.int(index, bits)),
        }
    }
    (first == 1).then(|| b.set(0, b.get(base) + offset));
    Some(())
}

/// With one thread, an exclusive store always succeeds.
fn atomic<'t>(b: &Builder<'t>, name: &str) -> Option<()> {
    let (name, letter) = split_last(name)?;
    let bits = by_letter(&[("B", 8), ("H", 16), ("W", 32), ("X", 64)], letter)?;
    let total = if name.ends_with("XP") || name.starts_with("CASP") { 2 * bits } else { bits };
    let address =
        b.aligned(b.int(b.instruction.opcode.operands().len().saturating_sub(1), 64), total / 8);
    let give = |value: Value<'t>| b.set(0, value.zext(b.bits(0)));
    match name {
        "LDAR" | "LDAPR" | "LDXR" | "LDAXR" => give(b.load(address, bits)),
        "LDXP" | "LDAXP" => b
            .load(address, total)
            .split(bits)
            .into_iter()
            .enumerate()
            .for_each(|(index, it)| b.set(index, it)),
        "STLR" => b.store(address, b.int(0, bits)),
        "STXR" | "STLXR" | "STXP" | "STLXP" => {
            b.store(address, b.join((1..=(total / bits) as usize).map(|index| b.int(index, bits))));
            give(b.number(32, 0));
        }
        _ => {
            let operation =
                ["AL", "A", "L", ""].iter().find_map(|ordering| name.strip_suffix(ordering))?;
            let (old, x) = (b.load(address, total), b.int(1, total));
            let new = match operation {
                "CAS" | "CASP" => old.eq(x).select(b.int(2, total), old),
                "SWP" => x,
                "LDCLR" => old & !x,
                "LDSET" => old | x,
                "LDADD" | "LDEOR" | "LDSMAX" | "LDSMIN" | "LDUMAX" | "LDUMIN" => {
                    super::elements::binary(b, &operation[2..], old, x)?
                }
                _ => return None,
            };
            b.store(address, new);
            give(old);
        }
    }
    Some(())
}

pub(super) fn lift(b: &Builder) -> Option<()> {
    match split_form(b.name()) {
        (name, "")
            if let Some(bits @ ("8" | "16" | "32" | "64")) = name.strip_prefix("CMP_SWAP_") =>
        {
            let bits = bits.parse().ok()?;
            let (address, old) = (b.aligned(b.get(2), bits / 8), b.load(b.get(2), bits));
            b.store_if(old.eq(b.int(3, bits)), address, b.int(4, bits));
            b.set(0, old.zext(b.bits(0)));
            // Its loop compares, though no operand says so.
            super::set_flags(b, [(); 4].map(|()| b.undefined(1)));
            Some(())
        }
        (name, "") => atomic(b, name),
        (name, form) => plain(b, name, form),
    }
}
