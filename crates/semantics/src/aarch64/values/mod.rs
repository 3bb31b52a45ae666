//! The values of AArch64: the base instructions, LSE, floating point, NEON, SVE and SVE2.

mod before_selection;
mod control;
mod elements;
mod float;
mod inserts;
mod integer;
mod memory;
mod neon;
mod neon_moves;
mod predicates;
mod sve;
mod sve_memory;
mod sve_moves;
mod sve_operands;
mod variadic;

use crate::values::{Builder, Convention, Frames, Label, Nans, Rules, Shape, Value};

pub(crate) static RULES: Rules = Rules {
    apply_to: |subtarget| {
        subtarget.pointer_bits() == Some(64) && !subtarget.triple().contains("_be")
    },
    cells: |_, vector_bits| {
        vec![
            ("gpr64all", Shape::data(64)),
            ("zpr", Shape::data(vector_bits)),
            ("ppr", Shape::data(vector_bits / 8)),
            ("nzcv", Shape::flags("VCZN")),
        ]
    },
    convention: Convention {
        pointer_bits: 64,
        stack_pointer: "sp",
        frame_pointer: "fp",
        loop_registers: &[],
        stack_alignment: 16,
        red_zone: 0,
        link: Some("lr"),
        thread_pointer: None,
        integer_arguments: &["x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7"],
        integer_results: ["x0", "x1"],
        result_address: Some("x8"),
        float_arguments: &["q0", "q1", "q2", "q3", "q4", "q5", "q6", "q7"],
        widest_float: 128,
        floats_become_integers: false,
        aligns_pairs: true,
        extends_words: false,
        float_count: None,
        va_list_bytes: 32,
        nans: Nans::SignallingFirst,
        frames: Frames::USUAL,
    },
    entries: &[
        before_selection::lift,
        inserts::lift,
        control::lift,
        memory::lift,
        integer::lift,
        float::lift,
        neon_moves::lift,
        neon::lift,
        |b| sve_memory::lift(b).map(|()| b.note_scalable()),
        |b| sve::lift(b).map(|()| b.note_scalable()),
    ],
};

/// What `letter` stands for in `table`.
fn by_letter<T: Copy>(table: &[(&str, T)], letter: &str) -> Option<T> {
    table.iter().find(|it| it.0 == letter).map(|it| it.1)
}

/// The width of a float or of an element.
fn size(letter: &str) -> Option<u32> {
    by_letter(&[("B", 8), ("H", 16), ("S", 32), ("D", 64)], letter)
}

/// `name` without its last letter, and that letter.
fn split_last(name: &str) -> Option<(&str, &str)> {
    name.split_at_checked(name.len().checked_sub(1)?)
}

/// `name` up to its first small letter, and the rest.
fn split_form(name: &str) -> (&str, &str) {
    name.split_at(name.find(|it: char| it.is_ascii_lowercase()).unwrap_or(name.len()))
}

/// The part of an address that the flags of the symbol in operand `index` ask for, in its place.
fn relocated<'t>(b: &Builder<'t>, index: usize) -> Value<'t> {
    let (mut through_got, mut is_local, mut part) = (false, false, u64::MAX);
    for flag in b.target_flags(index).split(',').map(str::trim) {
        match flag.strip_prefix("aarch64-").unwrap_or(flag) {
            "" | "nc" => {}
            "got" => through_got = true,
            "tls" => is_local = true,
            "page" => part = !0xfff,
            "pageoff" => part = 0xfff,
            "hi12" => part = 0xff_f000,
            "g0" | "g1" | "g2" | "g3" => {
                part = 0xffff << (16 * (flag.as_bytes()[flag.len() - 1] - b'0'))
            }
            _ => b.reject(),
        }
    }
    b.require(!(is_local && (through_got || part == !0xfff)));
    let address = b.symbol(b.data.operands.get(index), through_got);
    let address = if is_local { address - b.address(Label::ThreadPointer) } else { address };
    // So the two parts add up to the address by the rules of sums.
    if part == !0xfff { address - (address & 0xfff) } else { address & u128::from(part) }
}

fn set_flags<'t>(b: &Builder<'t>, [negative, zero, carry, overflow]: [Value<'t>; 4]) {
    b.set_flags("nzcv", &[(3, negative), (2, zero), (1, carry), (0, overflow)]);
}

/// Whether the condition in operand `index` holds.
fn holds<'t>(b: &Builder<'t>, index: usize) -> Value<'t> {
    let (condition, [v, c, z, n]) =
        (b.field(index, 0..16), [0, 1, 2, 3].map(|bit| b.flag("nzcv", bit)));
    match [z, c, n, v, c & !z, !(n ^ v), !(n ^ v) & !z].get(condition as usize / 2) {
        Some(&plain) => plain ^ (condition % 2),
        None => b.truth(true),
    }
}

/// Sets the flags to `compared` if the condition in operand 3 holds, and else to operand 2.
fn set_flags_if<'t>(b: &Builder<'t>, compared: [Value<'t>; 4]) {
    let otherwise = b.field(2, 0..16);
    set_flags(
        b,
        std::array::from_fn(|nth| holds(b, 3).select(compared[nth], otherwise >> (3 - nth) & 1)),
    );
}
