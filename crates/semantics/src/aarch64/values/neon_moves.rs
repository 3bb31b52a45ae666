//! NEON's immediates, moves of elements, table look-ups, and loads and stores of structures.

use super::elements::float_immediate;
use super::neon::{Shape, parse};
use super::{by_letter, split_form};
use crate::values::{Builder, Sign, Value};

const COUNTS: [(&str, u32); 4] = [("One", 1), ("Two", 2), ("Three", 3), ("Four", 4)];

/// Fills the result with `element`.
fn splat<'t>(b: &Builder<'t>, element: Value<'t>) {
    b.set_elements(0, &vec![element; (b.bits(0) / element.bits()) as usize]);
}

/// The element of the register in operand `index` that the immediate behind it picks.
fn lane<'t>(b: &Builder<'t>, index: usize, bits: u32) -> Value<'t> {
    b.int(index, 128).extract(b.field(index + 1, 0..128 / bits) * bits, bits)
}

/// The byte in operand `index`, shifted by the operand behind it.
fn shifted_byte<'t>(b: &Builder<'t>, index: usize, bits: u32) -> Value<'t> {
    let amount = b.field(index + 1, 0..bits);
    b.require(amount.is_multiple_of(8));
    b.number(bits, b.field(index, 0..256)) << amount
}

fn immediates(b: &Builder) -> Option<()> {
    let inverted = -i32::from(b.name().starts_with("MVNI"));
    match b.name() {
        "MOVID" | "MOVIv2d_ns" => splat(
            b,
            b.join(b.number(8, b.field(1, 0..256)).split(1).into_iter().map(|it| it.sext(8))),
        ),
        "MOVIv8b_ns" | "MOVIv16b_ns" => splat(b, b.number(8, b.field(1, 0..256))),
        // It shifts ones in. The amount has a mark of that above it.
        "MOVIv2s_msl" | "MOVIv4s_msl" | "MVNIv2s_msl" | "MVNIv4s_msl" => {
            b.require(matches!(b.imm(2), 264 | 272));
            splat(
                b,
                !(!b.number(32, b.field(1, 0..256)) << (b.field(2, 256..273) - 256)) ^ inverted,
            );
        }
        name => match parse(name)? {
            ("MOVI" | "MVNI", Shape { bits, .. }, "") => {
                splat(b, shifted_byte(b, 1, bits) ^ inverted)
            }
            ("FMOV", Shape { bits, .. }, "_ns") => splat(b, float_immediate(b, 1, bits)),
            (name @ ("ORR" | "BIC"), Shape { count, bits: bits @ (16 | 32) }, "") => {
                let each = b
                    .elements(1, count, bits)
                    .into_iter()
                    .map(|x| super::elements::binary(b, name, x, shifted_byte(b, 2, bits)));
                b.set_elements(0, &each.collect::<Option<Vec<_>>>()?);
            }
            _ => return None,
        },
    }
    Some(())
}

/// The width that `text` begins with, and the rest.
fn split_bits(text: &str) -> Option<(u32, &str)> {
    [("8", 8), ("16", 16), ("32", 32), ("64", 64)]
        .into_iter()
        .find_map(|it| Some((it.1, text.strip_prefix(it.0)?)))
}

fn moves(b: &Builder) -> Option<()> {
    let (name, form) = split_form(b.name());
    match (
        name,
        form.trim_start_matches('v').strip_prefix('i').and_then(split_bits),
        parse(b.name()),
    ) {
        ("DUP", Some((bits, "")), _) => b.set(0, lane(b, 1, bits)),
        ("DUP", _, Some((_, shape, "gpr"))) => splat(b, b.int(1, shape.bits)),
        ("DUP", _, Some((_, shape, "lane"))) => splat(b, lane(b, 1, shape.bits)),
        ("UMOV" | "SMOV", Some((bits, suffix)), _) => {
            b.require(!suffix.ends_with("idx0") || b.imm(2) == 0);
            b.set(0, lane(b, 1, bits).resize(Sign::signed_if(name == "SMOV"), b.bits(0)));
        }
        ("INS", Some((bits, from @ ("gpr" | "lane"))), _) => {
            let new = if from == "gpr" { b.int(3, bits) } else { lane(b, 3, bits) };
            b.set(0, b.get(1).insert(b.field(2, 0..128 / bits) * bits, new));
        }
        ("EXT", _, Some((_, Shape { count, .. }, ""))) => {
            let both = [b.elements(1, count, 8), b.elements(2, count, 8)].concat();
            b.set_elements(0, &both[b.field(3, 0..count) as usize..][..count as usize]);
        }
        ("TBL" | "TBX", _, Some((_, Shape { count, .. }, tables))) => {
            let (first, bytes) = (1 + usize::from(name == "TBX"), 16 * by_letter(&COUNTS, tables)?);
            let (table, old) = (b.elements(first, bytes, 8), b.elements(1, count, 8));
            let each = b.elements(first + 1, count, 8).into_iter().zip(old);
            b.set_elements(
                0,
                &Vec::from_iter(each.map(|(index, old)| {
                    b.look_up(&table, index, if first == 2 { old } else { old.like(0) })
                })),
            );
        }
        _ => return None,
    }
    Some(())
}

/// `LD2Twov8b`, `ST1i32`, `LD1Rv4s_POST` and the like.
fn structures(b: &Builder) -> Option<()> {
    let (name, has_increment) =
        b.name().strip_suffix("_POST").map_or((b.name(), false), |name| (name, true));
    let (loads, (fields, rest)) = (
        name.starts_with("LD"),
        name.strip_prefix("LD").or(name.strip_prefix("ST"))?.split_at_checked(1)?,
    );
    let fields: u32 = fields.parse().ok().filter(|it| (1..=4).contains(it))?;
    let (list, base) = (
        usize::from(has_increment),
        b.instruction.opcode.operands().len().checked_sub(1 + usize::from(has_increment))?,
    );
    let address = b.get(base);
    let bytes = if let Some((bits, "")) = rest.strip_prefix('i').and_then(split_bits) {
        let low = b.field(base.checked_sub(1)?, 0..128 / bits) * bits;
        let registers = b.elements(base.checked_sub(2)?, fields, 128).into_iter();
        match loads {
            true => {
                let loaded = b.load_elements(address, fields * bits, bits);
                b.set_elements(
                    list,
                    &Vec::from_iter(registers.zip(loaded).map(|(it, new)| it.insert(low, new))),
                );
            }
            false => b.store_elements(
                address,
                &Vec::from_iter(registers.map(|it| it.extract(low, bits))),
            ),
        }
        fields * bits / 8
    } else {
        let (kind, shape) = rest.split_once('v')?;
        let (count, letter) = super::split_last(shape)?;
        let (count, bits): (u32, u32) = (count.parse().ok()?, super::size(&letter.to_uppercase())?);
        let registers = if kind == "R" { fields } else { by_letter(&COUNTS, kind)? };
        let total = if kind == "R" { fields } else { registers * count };
        // Where in memory each element of the registers lies.
        let spot = |nth: u32| match (kind, fields) {
            ("R", _) => (nth / count) as usize,
            (_, 1) => nth as usize,
            _ => (nth % count * fields + nth / count) as usize,
        };
        if loads {
            let loaded = b.load_elements(address, total * bits, bits);
            b.set_elements(
                list,
                &Vec::from_iter((0..registers * count).map(|nth| loaded[spot(nth)])),
            );
        } else {
            let mut all = Vec::from_iter((0..).zip(b.elements(list, total, bits)));
            all.sort_by_key(|it| spot(it.0));
            b.store_elements(address, &Vec::from_iter(all.into_iter().map(|it| it.1)));
        }
        total * bits / 8
    };
    if has_increment {
        let is_fixed =
            b.data.reg(base + 1).and_then(|it| it.reg.as_phys()).is_some_and(|it| it == "xzr");
        b.set(0, if is_fixed { address + bytes } else { address + b.get(base + 1) });
    }
    Some(())
}

pub(super) fn lift(b: &Builder) -> Option<()> {
    [immediates, moves, structures].iter().find_map(|entries| b.attempt(|| entries(b)))
}
