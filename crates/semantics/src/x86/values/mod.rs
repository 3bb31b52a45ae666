//! The values of x86-64: the general instructions, BMI, SSE to SSE4.1, AVX, AVX2 and FMA.

mod control;
mod flags;
mod float;
mod integer;
mod operands;
mod shuffles;
mod vector;
mod vector_operands;

use crate::values::{Convention, Frames, Nans, Rules, Shape};

pub(crate) static RULES: Rules = Rules {
    apply_to: |subtarget| subtarget.pointer_bits() == Some(64),
    cells: |_, _| {
        vec![
            ("gr64", Shape::data(64)),
            ("vr512", Shape::data(512)),
            ("eflags", Shape::flags("C.P...ZS...O")),
        ]
    },
    convention: Convention {
        pointer_bits: 64,
        stack_pointer: "rsp",
        frame_pointer: "rbp",
        loop_registers: &[],
        stack_alignment: 16,
        red_zone: 128,
        link: None,
        thread_pointer: None,
        integer_arguments: &["rdi", "rsi", "rdx", "rcx", "r8", "r9"],
        integer_results: ["rax", "rdx"],
        result_address: None,
        float_arguments: &["xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7"],
        widest_float: 128,
        floats_become_integers: false,
        aligns_pairs: false,
        extends_words: false,
        float_count: Some("al"),
        va_list_bytes: 24,
        nans: Nans::First,
        frames: Frames::USUAL,
    },
    entries: &[control::lift, integer::lift, vector::lift],
};
