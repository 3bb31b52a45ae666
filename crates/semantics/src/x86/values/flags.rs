//! `EFLAGS`. The auxiliary carry is left out, as no instruction with an entry reads it.

use crate::values::{Builder, Op, Value};

pub(super) const CARRY: u32 = 0;
pub(super) const PARITY: u32 = 2;
pub(super) const ZERO: u32 = 6;
pub(super) const SIGN: u32 = 7;
pub(super) const OVERFLOW: u32 = 11;

/// New values for some flags.
pub(super) type Flags<'t> = Vec<(u32, Value<'t>)>;

pub(super) fn get<'t>(b: &Builder<'t>, flag: u32) -> Value<'t> {
    b.flag("eflags", flag)
}

pub(super) fn set<'t>(b: &Builder<'t>, flags: &[(u32, Value<'t>)]) {
    b.set_flags("eflags", flags);
}

/// All flags after arithmetic.
pub(super) fn of<'t>([result, carry, overflow]: [Value<'t>; 3]) -> Flags<'t> {
    let parity = !result.low(8).unary(Op::CountOnes).low(1);
    vec![
        (CARRY, carry),
        (OVERFLOW, overflow),
        (PARITY, parity),
        (ZERO, result.eq(0)),
        (SIGN, result.top()),
    ]
}

/// All flags after a logical operation.
pub(super) fn of_logic<'t>(b: &Builder<'t>, result: Value<'t>) -> Flags<'t> {
    of([result, b.truth(false), b.truth(false)])
}

/// Sets `flags`, and makes the others undefined.
pub(super) fn set_only<'t>(b: &Builder<'t>, flags: &[(u32, Value<'t>)]) {
    set(b, &[CARRY, PARITY, ZERO, SIGN, OVERFLOW].map(|flag| (flag, b.undefined(1))));
    set(b, flags);
}

/// Whether the condition with this number holds.
pub(super) fn holds<'t>(b: &Builder<'t>, condition: u32) -> Value<'t> {
    let is_less = || get(b, SIGN) ^ get(b, OVERFLOW);
    let plain = match condition / 2 {
        0 => get(b, OVERFLOW),
        1 => get(b, CARRY),
        2 => get(b, ZERO),
        3 => get(b, CARRY) | get(b, ZERO),
        4 => get(b, SIGN),
        5 => get(b, PARITY),
        6 => is_less(),
        _ => is_less() | get(b, ZERO),
    };
    plain ^ (condition % 2)
}
