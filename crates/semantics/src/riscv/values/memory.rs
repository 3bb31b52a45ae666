//! Loads, stores and atomics.

use super::{integer, source, word, word_bits};
use crate::values::Sign::{self, Signed, Unsigned};
use crate::values::{Builder, Value};

/// The plain loads and stores, whose operands are a value, a base and an offset.
pub(super) fn access(b: &Builder, name: &str) -> Option<()> {
    let address = || source(b, 1) + source(b, 2);
    let load = |bits, sign: Sign| b.set(0, b.load(address(), bits).resize(sign, b.bits(0)));
    let store = |bits| b.store(address(), b.int(0, bits));
    b.require(word_bits(b) == 64 || !matches!(name, "LD" | "SD" | "LWU"));
    match name {
        "LB" => load(8, Signed),
        "LBU" => load(8, Unsigned),
        "LH" => load(16, Signed),
        "LHU" => load(16, Unsigned),
        "LW" | "FLW" => load(32, Signed),
        "LWU" => load(32, Unsigned),
        "LD" | "FLD" => load(64, Signed),
        "SB" => store(8),
        "SH" => store(16),
        "SW" | "FSW" => store(32),
        "SD" | "FSD" => store(64),
        _ => return None,
    }
    Some(())
}

/// `AMOADD_W` and the like, `LR` and `SC`. With one thread, `SC` always succeeds.
fn atomic(b: &Builder) -> Option<()> {
    let mut words = b.name().split('_');
    let name = words.next()?;
    let bits = [("W", 32), ("D", 64)].into_iter().find(|it| Some(it.0) == words.clone().next())?.1;
    words.skip(1).all(|word| matches!(word, "AQ" | "RL" | "AQRL")).then_some(())?;
    let at = |index| b.aligned(word(b, index), bits / 8);
    let (value, address) = (1, 2);
    b.require(bits <= word_bits(b));
    match name {
        "LR" => b.set(0, b.load(at(1), bits).sext(word_bits(b))),
        "SC" => {
            b.store(at(address), b.int(value, bits));
            b.set(0, b.number(word_bits(b), 0));
        }
        _ => {
            let (old, other) = (
                b.load(at(address), bits).sext(word_bits(b)),
                b.int(value, bits).sext(word_bits(b)),
            );
            let new = match name.strip_prefix("AMO")? {
                "SWAP" => other,
                name => integer::binary(name, old, other)?,
            };
            b.store(at(address), new.low(bits));
            b.set(0, old);
        }
    }
    Some(())
}

/// The pseudos that become a loop of `LR` and `SC`. They have a result and one or two scratch
/// registers, and a masked one changes only the bits of its mask in a word. The inputs begin at
/// operand `first`.
fn atomic_loop<'t>(b: &Builder<'t>, name: &str, first: usize) -> Option<()> {
    let (is_masked, name) = name.strip_prefix("Masked").map_or((false, name), |name| (true, name));
    let (name, bits) = name
        .strip_suffix("32")
        .map(|it| (it, 32))
        .or(name.strip_suffix("64").map(|it| (it, 64)))?;
    let ordering = b.data.operands.iter().rev().find_map(|it| it.as_imm());
    b.require(matches!(ordering, Some(2 | 4..=7)));
    let arg = |nth: usize| b.int(first + nth, bits);
    let address = b.aligned(word(b, first), bits / 8);
    let old = b.load(address, bits);
    let mask = if is_masked {
        word(b, first + if name == "CmpXchg" { 3 } else { 2 })
    } else {
        b.number(word_bits(b), -1)
    };
    let field = old.sext(word_bits(b)) & mask;
    // A signed field is extended by shifting the register left and back.
    let signed = || {
        let amount = word(b, first + 3) & (word_bits(b) - 1);
        (field << amount).ashr(amount)
    };
    let other = word(b, first + 1);
    let (changes, new): (Value<'t>, Value<'t>) = match name {
        "CmpXchg" => (field.eq(other), arg(2)),
        "AtomicLoadNand" => (b.truth(true), !(old & arg(1))),
        _ if !is_masked => return None,
        "AtomicSwap" => (b.truth(true), arg(1)),
        "AtomicLoadAdd" => (b.truth(true), old + arg(1)),
        "AtomicLoadSub" => (b.truth(true), old - arg(1)),
        "AtomicLoadUMax" => (field.ult(other), arg(1)),
        "AtomicLoadUMin" => (other.ult(field), arg(1)),
        "AtomicLoadMax" => (signed().slt(other), arg(1)),
        "AtomicLoadMin" => (other.slt(signed()), arg(1)),
        _ => return None,
    };
    b.store_if(changes, address, old ^ (old ^ new) & mask.low(bits));
    b.set(0, old.sext(word_bits(b)));
    Some(())
}

pub(super) fn lift(b: &Builder) -> Option<()> {
    match b.name() {
        "FENCE" | "FENCE_TSO" => Some(()),
        name if let Some(name) = name.strip_prefix("Pseudo") => {
            atomic_loop(b, name, b.instruction.opcode.def_count())
        }
        "G_INTRINSIC_W_SIDE_EFFECTS" => {
            let name = match b.intrinsic()?.strip_prefix("llvm.riscv.masked.")? {
                "cmpxchg" => "CmpXchg",
                "atomicrmw.xchg" => "AtomicSwap",
                "atomicrmw.add" => "AtomicLoadAdd",
                "atomicrmw.sub" => "AtomicLoadSub",
                "atomicrmw.nand" => "AtomicLoadNand",
                "atomicrmw.max" => "AtomicLoadMax",
                "atomicrmw.min" => "AtomicLoadMin",
                "atomicrmw.umax" => "AtomicLoadUMax",
                "atomicrmw.umin" => "AtomicLoadUMin",
                _ => return None,
            };
            atomic_loop(b, &format!("Masked{name}32"), 2)
        }
        name => access(b, name).or_else(|| atomic(b)),
    }
}
