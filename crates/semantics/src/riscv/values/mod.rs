//! The values of RV32GC and RV64GC with Zba, Zbb, Zbs and Zicond, and of the plainest vector instructions.

mod compressed;
mod control;
mod float;
mod integer;
mod memory;
mod vector;

use mirlathe_ir::OperandKind;
use mirlathe_targets::Subtarget;

use crate::values::{Builder, Convention, Frames, Label, Nans, Rules, Shape, Value};

pub(crate) static RULES_64: Rules = rules(64);
pub(crate) static RULES_32: Rules = rules(32);

/// The width of the integer registers, if the byte order and the calling convention are the usual ones.
pub(crate) fn xlen(subtarget: &Subtarget) -> Option<u32> {
    match subtarget.triple().split('-').next()? {
        _ if subtarget.has_feature("e") => None,
        "riscv32" => Some(32),
        "riscv64" => Some(64),
        _ => None,
    }
}

const fn rules(pointer_bits: u32) -> Rules {
    Rules {
        apply_to: |subtarget| xlen(subtarget).is_some(),
        cells: |subtarget, vector_bits| {
            let words = [
                ("gpr", xlen(subtarget).unwrap_or(64)),
                ("dummy_reg_pair_with_x0", xlen(subtarget).unwrap_or(64)),
                ("fpr64", 64),
                ("frm", 3),
                ("vr", vector_bits),
            ];
            words.map(|(name, bits)| (name, Shape::data(bits))).into()
        },
        convention: Convention {
            pointer_bits,
            stack_pointer: "x2",
            frame_pointer: "x8",
            loop_registers: &[],
            stack_alignment: 16,
            red_zone: 0,
            link: Some("x1"),
            thread_pointer: Some("x4"),
            integer_arguments: &["x10", "x11", "x12", "x13", "x14", "x15", "x16", "x17"],
            integer_results: ["x10", "x11"],
            result_address: None,
            float_arguments: &[
                "f10_d", "f11_d", "f12_d", "f13_d", "f14_d", "f15_d", "f16_d", "f17_d",
            ],
            widest_float: 64,
            floats_become_integers: true,
            aligns_pairs: false,
            extends_words: true,
            float_count: None,
            va_list_bytes: pointer_bits / 8,
            nans: Nans::Canonical,
            frames: Frames::USUAL,
        },
        entries: &[
            vector::lift,
            integer::lift,
            memory::lift,
            control::lift,
            float::lift,
            compressed::lift,
        ],
    }
}

fn word_bits(b: &Builder) -> u32 {
    b.convention().pointer_bits
}

/// An integer register, or what may stand for one.
fn word<'t>(b: &Builder<'t>, index: usize) -> Value<'t> {
    b.int(index, word_bits(b))
}

/// The address, or the offset from the thread pointer, of which operand `index` asks for a part.
///
/// With it comes its low part. To run, an `AUIPC` is taken to stand at address zero, which the sum of
/// the parts does not show. To a strict lifter it stands at its label.
fn relocated<'t>(b: &Builder<'t>, index: usize) -> [Value<'t>; 2] {
    let (mut operand, mut label) = (b.data.operands.get(index), b.lifter.label_of(b.inst()));
    if let Some(&OperandKind::McSymbol(name, 0)) = operand.map(|it| &it.kind) {
        operand = b.lifter.labelled(name).and_then(|high| b.lifter.function[high].operands.get(1));
        label = Some(name);
    }
    let whole = match operand.and_then(|it| it.target_flags).map_or("", |it| it.as_str()) {
        "riscv-hi" | "riscv-lo" | "riscv-pcrel-hi" => b.symbol(operand, false),
        "riscv-got-hi" => b.symbol(operand, true),
        "riscv-tprel-hi" | "riscv-tprel-lo" => {
            b.symbol(operand, false) - b.address(Label::ThreadPointer)
        }
        _ => b.rejected(word_bits(b)),
    };
    let origin = label.filter(|_| b.lifter.is_strict).map(|it| b.address(Label::Global(it)));
    [whole, origin.map_or(whole, |it| whole - it).low(12).sext(word_bits(b))]
}

/// A register, a stack object, an immediate, or the low part of a symbol.
fn source<'t>(b: &Builder<'t>, index: usize) -> Value<'t> {
    b.require_encodable(index, -2048..2048);
    match b.target_flags(index) {
        "" => word(b, index),
        "riscv-lo" | "riscv-pcrel-lo" | "riscv-tprel-lo" => relocated(b, index)[1],
        _ => b.rejected(word_bits(b)),
    }
}

/// What `LUI` makes of operand `index`.
fn upper<'t>(b: &Builder<'t>, index: usize) -> Value<'t> {
    b.require_encodable(index, 0..1 << 20);
    let value = match b.data.imm(index) {
        Some(number) => b.number(word_bits(b), number) << 12,
        None => relocated(b, index)[0] - relocated(b, index)[1],
    };
    value.low(32).sext(word_bits(b))
}
