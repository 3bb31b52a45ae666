//! Scalar, global, flat, scratch and LDS memory, and spills.

use std::ops::Range;

use super::integer::Type;
use super::{Wave, kernel};
use crate::values::FloatKind;
use crate::values::Sign::{self, Signed, Unsigned};
use crate::values::{PRIVATE, SHARED, Trap, Value};

fn flat<'t>(aperture: u64, offset: Value<'t>) -> Value<'t> {
    offset.zext(64) | u128::from(aperture)
}

/// The offset in operand `index`, whose field has `range`. The assembler would cut another to fit.
fn offset(w: &Wave, index: usize, range: Range<i64>) -> i64 {
    w.require_encodable(index, range);
    w.imm(index)
}

/// The same with the cache policy behind it, which a proof must take as it is.
fn cached_offset(w: &Wave, index: usize, range: Range<i64>) -> i64 {
    if (index + 1..w.instruction.opcode.operands().len())
        .any(|it| w.data.imm(it).is_some_and(|it| it != 0))
    {
        w.only_for_running();
    }
    offset(w, index, range)
}

/// That of a flat, global or scratch access.
fn flat_offset(w: &Wave, index: usize) -> i64 {
    let end = if w.has("gfx10-insts") && !w.has("gfx11-insts") { 2048 } else { 4096 };
    cached_offset(w, index, if w.name().starts_with("FLAT") { 0 } else { -end }..end)
}

/// What a load or a store moves.
#[derive(Clone, Copy)]
struct Data {
    bits: u32,
    sign: Sign,
    /// For `D16`, the first bit of the half of the register.
    half: Option<u32>,
}

impl Data {
    fn of(name: &str) -> Option<Data> {
        let (name, half) = match name.split_once("_D16") {
            Some((name, "")) => (name, Some(0)),
            Some((name, "_HI")) => (name, Some(16)),
            _ => (name, None),
        };
        let (bits, sign) = match name {
            "BYTE" | "UBYTE" => (8, Unsigned),
            "SBYTE" => (8, Signed),
            "SHORT" | "USHORT" => (16, Unsigned),
            "SSHORT" => (16, Signed),
            "DWORD" => (32, Unsigned),
            "B96" => (96, Unsigned),
            "B128" => (128, Unsigned),
            _ if let Some(words) = name.strip_prefix("DWORDX") => {
                (32 * u32::from(words.parse::<u8>().ok()?), Unsigned)
            }
            _ => Type::of(name).map(|it| (it.bits, it.sign))?,
        };
        Some(Data { bits, sign, half })
    }

    fn load<'t>(self, w: &Wave<'_, 't>, address: Value<'t>) {
        let value = w.load_if(w.is_active(), address, self.bits);
        w.put(
            0,
            match self.half.filter(|_| w.bits(0) == 32) {
                // The last operand is tied to the result.
                Some(low) => w
                    .source(w.instruction.opcode.operands().len() - 1, 32)
                    .insert(low, value.resize(self.sign, 16)),
                None => value.resize(self.sign, w.bits(0).max(self.bits)),
            },
        );
    }

    fn store<'t>(self, w: &Wave<'_, 't>, address: Value<'t>, index: usize) {
        let low = self.half.unwrap_or(0);
        w.store_if(
            w.is_active(),
            address,
            w.source(index, low + self.bits).extract(low, self.bits),
        );
    }
}

/// `other` has the value to compare with above the new one.
fn atomic<'t>(
    w: &Wave<'_, 't>,
    name: &str,
    address: Value<'t>,
    bits: u32,
    other: Value<'t>,
) -> Option<()> {
    let (old, x) = (w.load_if(w.is_active(), address, bits), other.low(bits));
    let new = match name {
        "SWAP" | "WRXCHG" => x,
        "CMPSWAP" => old.eq(other.extract(bits, bits)).select(x, old),
        "ADD" => old + x,
        "SUB" => old - x,
        "AND" => old & x,
        "OR" => old | x,
        "XOR" => old ^ x,
        "SMIN" => old.min(Signed, x),
        "SMAX" => old.max(Signed, x),
        "UMIN" => old.min(Unsigned, x),
        "UMAX" => old.max(Unsigned, x),
        "INC" => old.ult(x).select(old + 1, 0),
        "DEC" => (old.eq(0) | x.ult(old)).select(x, old - 1),
        "FADD" => w.float(FloatKind::Add, &[old, x]),
        _ => return None,
    };
    w.trap_if(w.is_active() & (address & (bits / 8 - 1)).ne(0), Trap::Misaligned);
    w.store_if(w.is_active(), address, new);
    (w.instruction.opcode.def_count() == 1).then(|| w.put(0, old));
    Some(())
}

fn global(w: &Wave, name: &str) -> Option<()> {
    let (name, has_base) = name
        .trim_end_matches("_agpr")
        .trim_end_matches("_RTN")
        .strip_suffix("_SADDR")
        .map_or((name, false), |it| (it, true));
    let first = w.instruction.opcode.def_count();
    // The operands of the scalar base and of the vector, and the last of those and the data.
    let address = |base: usize, vector: usize, last: usize| match has_base {
        true => w.source(base, 64) + w.source(vector, 32).zext(64) + flat_offset(w, last + 2),
        false => w.source(first, 64) + flat_offset(w, last + 1),
    };
    match name.split_once('_')? {
        ("LOAD", data) => Data::of(data)?.load(w, address(1, 2, 1)),
        ("STORE", data) => Data::of(data)?.store(w, address(2, 0, 1), 1),
        ("ATOMIC", name) => {
            let name = name.trim_end_matches("_agpr").trim_end_matches("_RTN");
            let (name, bits) = name.strip_suffix("_X2").map_or((name, 32), |it| (it, 64));
            (name != "FADD").then_some(())?;
            atomic(w, name, address(first + 2, first, first + 1), bits, w.get(first + 1))?;
        }
        _ => return None,
    }
    Some(())
}

/// Operand 0 is the data of either direction.
fn private<'t>(w: &Wave<'_, 't>, name: &str, offset: Value<'t>) -> Option<()> {
    match name.split_once('_')? {
        ("LOAD", data) => Data::of(data)?.load(w, flat(PRIVATE, offset)),
        ("STORE", data) => Data::of(data)?.store(w, flat(PRIVATE, offset), 0),
        _ => return None,
    }
    Some(())
}

fn scratch(w: &Wave, name: &str) -> Option<()> {
    let (name, registers) = match name.rsplit_once('_')? {
        (name, "ST") => (name, 0),
        (name, "SADDR") => (name, 1),
        (name, "SVS") => (name, 2),
        _ => (name, 1),
    };
    let offset = w.number(32, flat_offset(w, registers + 1));
    private(w, name, (1..=registers).fold(offset, |sum, index| sum + w.source(index, 32)))
}

/// Only with a descriptor of scratch memory, whose base and scalar offset count bytes of the wave.
fn buffer(w: &Wave, name: &str) -> Option<()> {
    let (name, own, at) = match name.rsplit_once('_')? {
        (name, "OFFSET") => (name, w.number(32, 0), 1),
        (name, "OFFEN") => (name, w.source(1, 32), 2),
        _ => return None,
    };
    let descriptor = w.source(at, 128);
    let stated =
        w.lifter.function.info().target_text("scratchRSrcReg").unwrap_or("$private_rsrc_reg");
    if !w.lifter.is_strict || stated.strip_prefix('$') != Some(w.physical_name(at)) {
        w.trap_if(!descriptor.bit(kernel::ADDS_LANE), Trap::Uncovered);
    }
    let shared = (descriptor.low(32) + w.source(at + 1, 32)) >> w.lanes.ilog2();
    private(w, name, shared + own + cached_offset(w, at + 2, 0..4096))
}

fn shared(w: &Wave, name: &str) -> Option<()> {
    let (first, last) =
        (w.instruction.opcode.def_count(), w.instruction.opcode.operands().len().checked_sub(1)?);
    let at = |index: usize, scale: u32| {
        let offset = offset(w, index, 0..if scale > 1 { 1 << 8 } else { 1 << 16 });
        flat(SHARED, w.source(first, 32) + offset.wrapping_mul(scale.into()))
    };
    let (verb, rest) = name.trim_end_matches("_agpr").split_once('_')?;
    let data = Data::of(rest.trim_start_matches("RTN_"))?;
    let (bits, scale) = (data.bits, data.bits / 8 * if verb.ends_with("ST64") { 64 } else { 1 });
    // The last immediate asks for the global data share.
    w.require(w.imm(if w.data.reg(last).is_some() { last - 1 } else { last }) == 0);
    match verb {
        "READ" => data.load(w, at(2, 1)),
        "WRITE" => data.store(w, at(2, 1), 1),
        "READ2" | "READ2ST64" => {
            w.put(0, w.join([2, 3].map(|it| w.load_if(w.is_active(), at(it, scale), bits))))
        }
        "WRITE2" | "WRITE2ST64" => (1..3).for_each(|it| data.store(w, at(it + 2, scale), it)),
        _ => {
            let x = |nth| w.source(first + nth, bits);
            let is_float = rest.contains('F');
            let (name, other) = match verb {
                "ADD" if is_float => ("FADD", x(1)),
                _ if is_float => return None,
                "MIN" => (data.sign.pick("UMIN", "SMIN"), x(1)),
                "MAX" => (data.sign.pick("UMAX", "SMAX"), x(1)),
                "CMPST" => ("CMPSWAP", x(1).above(x(2))),
                "CMPSTORE" => ("CMPSWAP", x(2).above(x(1))),
                _ => (verb, x(1)),
            };
            atomic(w, name, at(last.checked_sub(1)?, 1), bits, other)?;
        }
    }
    Some(())
}

fn scalar(w: &Wave, name: &str) -> Option<()> {
    let (data, form) = name.split_once('_')?;
    let offset = match form {
        "IMM" => w.number(64, cached_offset(w, 2, 0..1 << 20)),
        "SGPR" => {
            w.require(!w.lifter.is_strict || w.imm(3) == 0);
            w.source(2, 32).zext(64)
        }
        "SGPR_IMM" => w.source(2, 32).zext(64) + cached_offset(w, 3, 0..1 << 20),
        _ => return None,
    };
    let bits = Data::of(data).filter(|it| it.bits >= 32)?.bits;
    w.write(&w.place(0), &w.load_elements((w.source(1, 64) + offset) & -4, bits, 32));
    Some(())
}

/// The spills of scalar registers and of whole waves, or else those of the active lanes.
pub(super) fn spill(w: &Wave, ignores_mask: bool) -> Option<()> {
    let (class, direction) = w.name().strip_prefix("SI_SPILL_")?.rsplit_once('_')?;
    let bank = class.trim_end_matches(|it: char| it.is_ascii_digit());
    let banks = if ignores_mask { ["S", "WWM_V", "WWM_AV"] } else { ["V", "A", "AV"] };
    banks.contains(&bank).then_some(())?;
    let when = match bank {
        "S" => w.truth(true),
        _ if ignores_mask => w.input(crate::values::Input::Lane, 32).ult(w.lanes),
        _ => w.is_active(),
    };
    let (place, start) = (w.place(0), w.source(1, 32) + if bank == "S" { 0 } else { w.imm(3) });
    for low in (0..place.bits()).step_by(32) {
        let (word, address) = (place.part(low, 32), flat(PRIVATE, start + low / 8));
        match direction {
            "SAVE" => w.store_if(when, address, w.join(w.read(&word, false))),
            "RESTORE" => w.write(&word, &[w.load_if(when, address, word.bits())]),
            _ => return None,
        }
    }
    matches!(direction, "SAVE" | "RESTORE").then_some(())
}

pub(super) fn lift(w: &Wave) -> Option<()> {
    match w.stem().split_once('_')? {
        ("GLOBAL" | "FLAT", name) => global(w, name),
        ("SCRATCH", name) => scratch(w, name),
        ("BUFFER", name) => buffer(w, name),
        ("DS", name) => shared(w, name),
        ("S", name) => scalar(w, name.strip_prefix("LOAD_")?),
        _ => spill(w, false),
    }
}
