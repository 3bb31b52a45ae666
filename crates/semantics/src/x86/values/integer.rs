//! The general instructions whose names are a mnemonic, a width and a form, as `ADD32ri8` is.

use super::flags::{self, CARRY, OVERFLOW, SIGN, ZERO};
use super::operands::Operands;
use crate::values::{Builder, Op, Sign, Trap, Value, mask};

const FORMS: &str = "r m rr rm mr ri mi ri8 mi8 ri32 mi32 i8 i16 i32 r1 m1 rCL mCL rri rmi rri8 rmi8 \
                     rri32 rmi32 mri8 rrCL mrCL rr8 rm8 rr16 rm16 rr32 rm32 Hrr Hrm";

/// The accumulator of `bits`, and the register for the half above it.
fn accumulator(bits: u32) -> [&'static str; 2] {
    match bits {
        8 => ["al", "ah"],
        16 => ["ax", "dx"],
        32 => ["eax", "edx"],
        _ => ["rax", "rdx"],
    }
}

/// The last input. An immediate is as narrow as the form says.
fn source<'t>(b: &Operands<'_, 't>, bits: u32, form: &str) -> Value<'t> {
    let narrow = [("i8", 8), ("i32", 32)].into_iter().find(|it| form.ends_with(it.0));
    match narrow.map(|it| it.1).filter(|&narrow| narrow < bits) {
        Some(narrow) => b.short_immediate(b.last(), narrow).sext(bits),
        None => b.input(b.last(), bits),
    }
}

pub(super) fn arithmetic(b: &Operands, name: &str, bits: u32, form: &str) -> Option<()> {
    let in_accumulator = form.starts_with('i');
    let x = if in_accumulator { b.named(accumulator(bits)[0]) } else { b.input(0, bits) };
    let (y, no) = (|| source(b, bits, form), b.truth(false));
    let results = match name {
        "ADD" => x.add_carrying(y(), no),
        "ADC" => x.add_carrying(y(), flags::get(b, CARRY)),
        "SUB" | "CMP" => x.sub_borrowing(y(), no),
        "SBB" => x.sub_borrowing(y(), flags::get(b, CARRY)),
        "AND" | "TEST" => [x & y(), no, no],
        "OR" => [x | y(), no, no],
        "XOR" => [x ^ y(), no, no],
        "INC" => x.add_carrying(x.like(1), no),
        "DEC" => x.sub_borrowing(x.like(1), no),
        "NEG" => x.like(0).sub_borrowing(x, no),
        _ => return None,
    };
    flags::set(b, &flags::of(results)[usize::from(matches!(name, "INC" | "DEC"))..]);
    match name {
        "CMP" | "TEST" => {}
        _ if in_accumulator => b.set_named(accumulator(bits)[0], results[0]),
        _ => b.put(results[0]),
    }
    Some(())
}

fn shift(b: &Operands, name: &str, bits: u32, form: &str) -> Option<()> {
    let count = match form {
        "r1" | "m1" => b.number(8, 1),
        _ if form.ends_with("CL") => b.named("cl"),
        _ => b.input(b.last(), 8),
    };
    let (x, count) = (b.input(0, bits), (count & (bits.max(32) - 1)).zext(bits));
    let rest = x.like(bits) - count;
    let (out_left, out_right) =
        ((x << (count - 1)).top(), |sign| x.shift_right(sign, count - 1).low(1));
    // Of a count past the width, the manuals leave the carry open, and for two inputs the result too.
    let (result, carry) = match name {
        "SHL" => (x << count, count.ult(bits).select(out_left, b.undefined(1))),
        "SHR" => (x >> count, count.ult(bits).select(out_right(Sign::Unsigned), b.undefined(1))),
        "SAR" => (x.ashr(count), out_right(Sign::Signed)),
        "SHLD" => (x << count | b.input(1, bits) >> rest, out_left),
        "SHRD" => (x >> count | b.input(1, bits) << rest, out_right(Sign::Unsigned)),
        "ROL" => (x.rotate_left(count & (bits - 1)), x.rotate_left(count & (bits - 1)).low(1)),
        "ROR" => (x.rotate_right(count & (bits - 1)), x.rotate_right(count & (bits - 1)).top()),
        _ => return None,
    };
    let is_open =
        if name.ends_with('D') && bits == 16 { x.like(16).ult(count) } else { b.truth(false) };
    let [result, carry] = [result, carry].map(|it| is_open.select(b.undefined(it.bits()), it));
    let overflow = count.eq(1).select(result.top() ^ x.top(), b.undefined(1));
    let mut new = flags::of([result, carry, overflow]);
    new.truncate(if name.starts_with("RO") { 2 } else { new.len() });
    new.iter_mut()
        .for_each(|(flag, value)| *value = count.eq(0).select(flags::get(b, *flag), *value));
    flags::set(b, &new);
    b.put(result);
    Some(())
}

fn multiply(b: &Operands, sign: Sign, bits: u32, form: &str) {
    let ([low_name, high_name], is_whole) = (accumulator(bits), b.count() == 1);
    let (x, y) =
        (if is_whole { b.named(low_name) } else { b.input(0, bits) }, source(b, bits, form));
    let (low, high) = (x * y, x.mul_high(sign, y));
    let overflows = high.ne(sign.pick(low.like(0), low.ashr(bits - 1)));
    flags::set_only(b, &[(CARRY, overflows), (OVERFLOW, overflows)]);
    match bits {
        _ if !is_whole => b.put(low),
        8 => b.set_named("ax", high.above(low)),
        _ => [(low_name, low), (high_name, high)]
            .into_iter()
            .for_each(|(name, value)| b.set_named(name, value)),
    }
}

fn divide(b: &Operands, sign: Sign, bits: u32) {
    let [low, high] = accumulator(bits);
    let (x, y) = (b.named(high).above(b.named(low)), b.input(0, bits).resize(sign, 2 * bits));
    let (quotient, rest) =
        (x.binary(sign.pick(Op::UDiv, Op::SDiv), y), x.binary(sign.pick(Op::URem, Op::SRem), y));
    b.trap_if(y.eq(0) | quotient.low(bits).resize(sign, 2 * bits).ne(quotient), Trap::Division);
    b.set_named(low, quotient.low(bits));
    b.set_named(high, rest.low(bits));
    flags::set_only(b, &[]);
}

fn test_bit(b: &Operands, name: &str, bits: u32) -> Option<()> {
    let index = b.input(1, bits);
    // With a register for the index, the bit may lie anywhere round the address.
    let far = (b.is_memory(0) && b.is_register(1))
        .then(|| b.memory_address() + index.sext(64).ashr(bits.ilog2()) * (bits / 8));
    let (x, bit) = (
        far.map_or_else(|| b.input(0, bits), |at| b.load(at, bits)),
        index.like(1) << (index & (bits - 1)),
    );
    let result = match name {
        "BT" => None,
        "BTS" => Some(x | bit),
        "BTR" => Some(x & !bit),
        "BTC" => Some(x ^ bit),
        _ => return None,
    };
    result.inspect(|&result| far.map_or_else(|| b.put(result), |at| b.store(at, result)));
    flags::set_only(b, &[(CARRY, (x & bit).ne(0)), (ZERO, flags::get(b, ZERO))]);
    Some(())
}

/// Clears the bits above a 32-bit register that is written only if `is_written`.
fn clear_above_if<'t>(b: &Builder<'t>, is_written: Value<'t>, place: &crate::values::Place) {
    if place.bits() == 32 {
        let old = b.read(&place.above(), false);
        b.write(
            &place.above(),
            &Vec::from_iter(old.into_iter().map(|it| (!is_written).select(it, 0))),
        );
    }
}

/// `PDEP` and `PEXT`, bit by bit.
fn scatter<'t>(is_deposit: bool, x: Value<'t>, selector: Value<'t>) -> Value<'t> {
    (0..x.bits()).fold(x.like(0), |all, bit| {
        let rank = (selector & mask(bit)).unary(Op::CountOnes);
        all | if is_deposit {
            (x >> rank << bit) & selector & (1u128 << bit)
        } else {
            ((x & selector) >> bit & 1) << rank
        }
    })
}

/// Counting and the BMI extensions.
fn manipulate_bits<'t>(b: &Operands<'_, 't>, name: &str, bits: u32) -> Option<Value<'t>> {
    let (x, y, no) = (b.input(0, bits), b.input(b.last(), bits), b.truth(false));
    let logical = |result: Value<'t>, carry| {
        flags::set_only(
            b,
            &[(CARRY, carry), (OVERFLOW, no), (ZERO, result.eq(0)), (SIGN, result.top())],
        );
        result
    };
    let below = |count: Value<'t>| !(x.like(-1) << count.zext(bits));
    Some(match name {
        "SHLX" => x << (y & (bits - 1)),
        "SHRX" => x >> (y & (bits - 1)),
        "SARX" => x.ashr(y & (bits - 1)),
        "RORX" => x.rotate_right(y & (bits - 1)),
        "PDEP" | "PEXT" => scatter(name == "PDEP", x, y),
        "ANDN" => logical(!x & y, no),
        "BLSI" => logical(x & -x, x.ne(0)),
        "BLSR" => logical(x & (x - 1), x.eq(0)),
        "BLSMSK" => logical(x ^ (x - 1), x.eq(0)),
        "BZHI" => logical(x & below(y.low(8)), !y.low(8).ult(bits)),
        "BEXTR" => {
            let result = x >> y.low(8).zext(bits) & below(y.extract(8, 8));
            flags::set_only(b, &[(CARRY, no), (OVERFLOW, no), (ZERO, result.eq(0))]);
            result
        }
        "POPCNT" => {
            flags::set(b, &flags::of_logic(b, x.like(1)));
            flags::set(b, &[(ZERO, x.eq(0))]);
            x.unary(Op::CountOnes)
        }
        "LZCNT" | "TZCNT" => {
            let result =
                x.unary(if name == "LZCNT" { Op::LeadingZeros } else { Op::TrailingZeros });
            flags::set_only(b, &[(CARRY, x.eq(0)), (ZERO, result.eq(0))]);
            result
        }
        _ => return None,
    })
}

/// The atomic operations that give back what was in memory.
fn exchange(b: &Operands, name: &str, bits: u32) -> Option<()> {
    let has_memory = b.is_memory(0) || b.is_memory(1);
    let register = usize::from(b.is_memory(0));
    let (new, old) = (b.input(register, bits), b.input(1 - register, bits));
    match name {
        "XCHG" if !has_memory => (0..2).for_each(|index| b.set(index, b.input(1 - index, bits))),
        "XCHG" => {
            b.store(b.memory_address(), new);
            b.set(0, old);
        }
        "LXADD" => {
            let results = old.add_carrying(new, b.truth(false));
            b.store(b.memory_address(), results[0]);
            b.set(0, old);
            flags::set(b, &flags::of(results));
        }
        "LCMPXCHG" => {
            let name = accumulator(bits)[0];
            b.store(b.memory_address(), b.named(name).eq(old).select(new, old));
            b.set_named(name, old);
            clear_above_if(b, b.named(name).ne(old), &b.named_place(name));
            flags::set(b, &flags::of(b.named(name).sub_borrowing(old, b.truth(false))));
        }
        _ => return None,
    }
    Some(())
}

pub(super) fn lift(b: &Builder) -> Option<()> {
    let name = b.name().strip_prefix("LOCK_").unwrap_or(b.name());
    let (name, suffix) = name.split_once('_').unwrap_or((name, ""));
    matches!(suffix, "" | "REV" | "NOREX" | "DB" | "TC").then_some(())?;
    let (name, rest) = name.split_at(name.find(|it: char| it.is_ascii_digit())?);
    let (width, form) =
        rest.split_at(rest.find(|it: char| !it.is_ascii_digit()).unwrap_or(rest.len()));
    let bits: u32 = width.parse().ok().filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?;
    let b = &Operands::new(b);
    if form.is_empty() || name == "XCHG" && matches!(form, "rr" | "rm") {
        return exchange(b, name, bits);
    }
    FORMS.split(' ').any(|it| it == form).then_some(())?;
    match name {
        "MOV" => b.put(source(b, bits, form)),
        "MOVBE" if form != "rr" => b.put(b.input(b.last(), bits).unary(Op::Reverse(8))),
        "MOVZX" | "MOVSX" => {
            let from = form.get(2..)?.parse().ok().filter(|&from: &u32| from < bits)?;
            b.put(b.input(0, from).resize(Sign::signed_if(name == "MOVSX"), bits));
        }
        "BSWAP" => b.put(b.input(0, bits).unary(Op::Reverse(8))),
        "NOT" => b.put(!b.input(0, bits)),
        "CMOV" => b.put(b.condition().select(b.input(1, bits), b.input(0, bits))),
        // An `OR` of values with no common bit, which may also become an addition.
        "ADD" if suffix == "DB" => arithmetic(b, "OR", bits, form)?,
        "MUL" | "IMUL" => multiply(b, Sign::signed_if(name == "IMUL"), bits, form),
        "DIV" | "IDIV" => divide(b, Sign::signed_if(name == "IDIV"), bits),
        "MULX" => {
            let (x, y) = (b.named(accumulator(bits)[1]), b.input(0, bits));
            (!form.starts_with('H')).then(|| b.set(1, x * y));
            b.set(0, x.mul_high(Sign::Unsigned, y));
        }
        // For zero, all processors leave the result as it was, and LLVM counts on that.
        "BSF" | "BSR" => {
            let x = b.input(1, bits);
            let index = if name == "BSF" {
                x.unary(Op::TrailingZeros)
            } else {
                x.unary(Op::LeadingZeros) ^ (bits - 1)
            };
            b.put(x.eq(0).select(b.input(0, bits), index));
            clear_above_if(b, x.ne(0), &b.place(0));
            flags::set_only(b, &[(ZERO, x.eq(0))]);
        }
        "BT" | "BTS" | "BTR" | "BTC" => test_bit(b, name, bits)?,
        "SHL" | "SHR" | "SAR" | "ROL" | "ROR" | "SHLD" | "SHRD" => shift(b, name, bits, form)?,
        _ => arithmetic(b, name, bits, form)
            .or_else(|| manipulate_bits(b, name, bits).map(|it| b.put(it)))?,
    }
    Some(())
}
