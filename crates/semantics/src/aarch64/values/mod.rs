//! The values of AArch64.

use crate::values::{Convention, Nans, Rules, Shape};

pub(crate) static RULES: Rules = Rules {
    apply_to: |subtarget| subtarget.pointer_bits() == Some(64) && !subtarget.triple().contains("_be"),
    cells: |_, vector_bits| {
        vec![
            ("gpr64all", Shape::data(64)),
            ("zpr", Shape::data(vector_bits)),
            ("ppr", Shape::data(vector_bits / 8)),
            ("nzcv", Shape::flags(4)),
        ]
    },
    convention: Convention {
        pointer_bits: 64,
        stack_pointer: "sp",
        stack_alignment: 16,
        red_zone: 0,
        link: Some("lr"),
        thread_pointer: None,
        integer_arguments: &["x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7"],
        integer_results: ["x0", "x1"],
        float_arguments: &["q0", "q1", "q2", "q3", "q4", "q5", "q6", "q7"],
        widest_float: 128,
        floats_become_integers: false,
        aligns_pairs: true,
        extends_words: false,
        float_count: None,
        nans: Nans::SignallingFirst,
    },
    entries: &[],
};
