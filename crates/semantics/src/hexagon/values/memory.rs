//! Loads, stores, and operations on memory.

use super::Member;
use crate::values::Sign::{self, Signed, Unsigned};
use crate::values::{Trap, Value};

/// The bit of a `BUNDLE`'s immediate for a packet whose load sees its store.
const KEEPS_ORDER: i64 = 4;

/// The letters of what is moved, with its width.
const DATA: [(&str, u32, Sign); 12] = [
    ("rb", 8, Signed),
    ("rub", 8, Unsigned),
    ("rh", 16, Signed),
    ("ruh", 16, Unsigned),
    ("ri", 32, Signed),
    ("rd", 64, Signed),
    ("rf", 16, Signed),
    ("irb", 8, Signed),
    ("irh", 16, Signed),
    ("iri", 32, Signed),
    ("bzw2", 16, Unsigned),
    ("bzw4", 32, Unsigned),
];

fn aligned<'t>(m: &Member<'_, 't>, address: Value<'t>, bits: u32) -> Value<'t> {
    m.trap_if(m.guard() & (address & (bits / 8 - 1)).ne(0), Trap::Misaligned);
    address
}

fn load<'t>(m: &Member<'_, 't>, address: Value<'t>, bits: u32) -> Value<'t> {
    let (function, value) =
        (m.lifter.function, m.load_if(m.guard(), aligned(m, address, bits), bits));
    let head = function
        .layout()
        .insts_before(m.inst())
        .find(|&it| !function[it].bundled)
        .filter(|_| m.data.bundled);
    let keeps_order = head.is_some_and(|it| {
        function[it].opcode == "BUNDLE"
            && function[it].imm(0).is_some_and(|it| it & KEEPS_ORDER != 0)
    });
    if keeps_order { m.after_stores(address, value) } else { value }
}

/// The address of an access in `mode`. It also writes the register that the mode changes.
fn address<'t>(m: &Member<'_, 't>, mode: &str, bits: u32) -> Option<Value<'t>> {
    let x = |nth| m.source(m.first_source() + nth);
    let update = |value| m.put(m.instruction.opcode.def_count().saturating_sub(1), value);
    let number = m.data.imm(m.first_source() + if mode == "rr" { 2 } else { 1 });
    let (number, bytes) = (number.unwrap_or(0), i64::from(bits / 8));
    // The assembler drops the bits that do not fit, unless it extends the immediate.
    m.require(match mode {
        "io" => number % bytes == 0 || !m.target_flags(m.first_source() + 1).is_empty(),
        "pi" => number % bytes == 0 && (-8..8).contains(&(number / bytes)),
        "rr" | "ur" => (0..4).contains(&number),
        _ => true,
    });
    Some(match mode {
        "io" => x(0) + x(1),
        "rr" => x(0) + (x(1) << x(2)),
        "ur" => (x(0) << x(1)) + x(2),
        "abs" => x(0),
        // The linker makes the symbol an offset from `$gp`.
        "gp" => {
            m.require(m.data.imm(m.first_source()).is_none());
            x(0)
        }
        "ap" => {
            update(x(0));
            x(0)
        }
        "pi" | "pr" => {
            update(x(0) + x(1));
            x(0)
        }
        _ => return None,
    })
}

fn access(m: &Member) -> Option<()> {
    let name = m.stem().strip_prefix('p').unwrap_or(m.stem());
    let (name, mode) = name
        .split_once('_')
        .or_else(|| ["gp", "abs"].iter().find_map(|&it| Some((name.strip_suffix(it)?, it))))?;
    let data = name.strip_prefix("load").or(name.strip_prefix("store"))?;
    let &(letters, bits, sign) = DATA.iter().find(|it| data.starts_with(it.0))?;
    let (address, last) = (address(m, mode, bits)?, m.instruction.opcode.operands().len() - 1);
    if name.starts_with("store") {
        // There it is the value that can be extended.
        let offset = m.data.imm(m.first_source() + 1).filter(|_| letters.starts_with('i'));
        m.require(
            offset.is_none_or(|it| (0..64).contains(&(it / i64::from(bits / 8))))
                || m.data.reg(m.first_source()).is_none(),
        );
        let value = if data[letters.len()..].starts_with("new") {
            m.new_value(last)
        } else {
            m.source(last)
        };
        m.store_if(
            m.guard(),
            aligned(m, address, bits),
            value.extract(if letters == "rf" { 16 } else { 0 }, bits),
        );
    } else if letters.starts_with("bzw") {
        m.put(0, m.join(load(m, address, bits).split(8).into_iter().map(|it| it.zext(16))));
    } else {
        m.put(0, load(m, address, bits).resize(sign, bits.max(32)));
    }
    Some(())
}

/// `L4_add_memopw_io` and the like.
fn modify(m: &Member) -> Option<()> {
    let (name, size) = m.stem().strip_suffix("_io")?.split_once("_memop")?;
    let bits = [("b", 8), ("h", 16), ("w", 32)].into_iter().find(|it| it.0 == size)?.1;
    let (address, other) = (address(m, "io", bits)?, m.source(2));
    m.require(m.data.imm(2).is_none_or(|it| (0..32).contains(&it)));
    let old = load(m, address, bits).zext(32);
    let new = match name {
        "add" | "iadd" => old + other,
        "sub" | "isub" => old - other,
        "and" => old & other,
        "or" => old | other,
        "iand" => old & !(old.like(1) << other),
        "ior" => old | old.like(1) << other,
        _ => return None,
    };
    m.store(address, new.low(bits));
    Some(())
}

pub(super) fn lift(m: &Member) -> Option<()> {
    match m.stem() {
        "loadw_locked" | "loadd_locked" => m.put(0, load(m, m.source(1), m.bits(0))),
        // With one thread it always succeeds.
        "storew_locked" | "stored_locked" => {
            m.store(aligned(m, m.source(1), m.bits(2)), m.source(2));
            m.put(0, m.truth(true));
        }
        "LDriw_pred" | "LDriw_ctr" => {
            m.put(0, load(m, m.source(1) + m.source(2), 32).low(m.bits(0)))
        }
        "STriw_pred" | "STriw_ctr" => m.store(m.source(0) + m.source(1), m.source(2).zext(32)),
        _ => return access(m).or_else(|| modify(m)),
    }
    Some(())
}
