//! The values of gfx9 to gfx11, in both wave sizes.
//!
//! Nothing takes time, so waits, fences and cache controls do nothing.

mod control;
mod encodings;
mod float;
mod generic;
mod integer;
mod kernel;
mod lanes;
mod memory;
mod operation;
mod scalar;

use std::ops::Deref;

use mirlathe_targets::Properties;
use mirlathe_targets::amdgpu::wave_size;

pub use self::kernel::Kernel;
use crate::values::{
    Builder, Convention, Frames, Input, Nans, PRIVATE, Place, Rules, SHARED, Shape, Value,
};

pub(crate) static RULES: Rules = Rules {
    apply_to: |it| it.has_feature("gfx9-insts") && !it.has_feature("gfx12-insts"),
    cells: |_, _| {
        let words = "sgpr_32 vgpr_32 agpr_32 vcc_lo vcc_hi exec_lo exec_hi m0 flat_scr_lo flat_scr_hi fp_reg";
        let others = [("scc", Shape::data(1)), ("private_rsrc_reg", Shape::data(128))];
        words.split(' ').map(|name| (name, Shape::data(32))).chain(others).collect()
    },
    convention: Convention {
        pointer_bits: 64,
        stack_pointer: "sgpr32",
        frame_pointer: "sgpr33",
        loop_registers: &[],
        stack_alignment: 16,
        red_zone: 0,
        link: Some("sgpr30_sgpr31"),
        thread_pointer: None,
        integer_arguments: &[],
        integer_results: ["vgpr0", "vgpr1"],
        result_address: None,
        float_arguments: &[],
        widest_float: 0,
        floats_become_integers: true,
        aligns_pairs: false,
        extends_words: false,
        float_count: None,
        va_list_bytes: 8,
        nans: Nans::First,
        frames: Frames::USUAL,
    },
    entries: &[lift],
};

/// A builder that knows the wave.
struct Wave<'b, 't> {
    builder: &'b Builder<'t>,
    lanes: u32,
}

impl<'t> Deref for Wave<'_, 't> {
    type Target = Builder<'t>;

    fn deref(&self) -> &Builder<'t> {
        self.builder
    }
}

impl<'b, 't> Wave<'b, 't> {
    fn new(builder: &'b Builder<'t>) -> Self {
        Wave { builder, lanes: wave_size(builder.lifter.machine.subtarget) }
    }

    fn has(&self, feature: &str) -> bool {
        self.lifter.machine.subtarget.has_feature(feature)
    }

    /// The opcode without the words that only tell its encoding.
    fn stem(&self) -> &'static str {
        const ENCODINGS: [&str; 14] = [
            "e32", "e64", "sdwa", "t16", "fake16", "opsel", "nosdst", "gfx9", "gfx11", "term",
            "ec", "soft", "pseudo", "PSEUDO",
        ];
        let mut name = self.name();
        while let Some((rest, _)) = name.rsplit_once('_').filter(|it| ENCODINGS.contains(&it.1)) {
            name = rest;
        }
        name
    }

    fn physical_name(&self, index: usize) -> &'static str {
        self.data.reg(index).and_then(|it| it.reg.as_phys()).map_or("", |it| it.as_str())
    }

    /// What the operand is, if it is a register that holds a constant.
    fn constant_register(&self, index: usize) -> Option<u64> {
        Some(match self.physical_name(index) {
            "sgpr_null" | "sgpr_null64" => 0,
            "src_shared_base" => SHARED,
            "src_private_base" => PRIVATE,
            _ => return None,
        })
    }

    /// Whether an operand of 64 bits is sure to get all of `number`, though a literal has only 32.
    fn is_exact_literal(&self, number: i64) -> bool {
        (-16..1 << 31).contains(&number)
            || self.name().ends_with("_PSEUDO")
            || self.stem().ends_with("_F64") && number as u32 == 0
    }

    /// The low `bits` of any operand. `S_GETPC_B64` is taken to give zero, which a sum with a
    /// symbol's distance from it does not show.
    fn source(&self, index: usize, bits: u32) -> Value<'t> {
        let symbol = |through_got| self.symbol(self.data.operands.get(index), through_got);
        // From the end of `S_GETPC_B64` to the literal. A wait between them has four bytes.
        let distance = |least: u32| {
            let function = self.lifter.function;
            let before = function.layout().insts_before(self.inst()).map(|it| function[it].opcode);
            let between = before.take(4).take_while(|it| !it.as_str().starts_with("S_GETPC"));
            least
                + 4 * between.filter(|&it| it == "S_WAITCNT_DEPCTR" || it == "S_NOP").count() as u32
        };
        if self.data.imm(index).is_some_and(|it| bits == 64 && !self.is_exact_literal(it)) {
            self.only_for_running();
        }
        let value = match self.target_flags(index) {
            "" if let Some(number) = self.constant_register(index) => self.number(bits, number),
            // It stands for the stack pointer until selection has ended.
            "" if self.physical_name(index) == "sp_reg" => self.named("sgpr32"),
            "" => self.int(index, bits),
            "amdgpu-abs32-lo" => symbol(false).low(32),
            "amdgpu-abs32-hi" => symbol(false).extract(32, 32),
            "amdgpu-rel32-lo" => (symbol(false) - distance(4)).low(32),
            "amdgpu-rel32-hi" => (symbol(false) - distance(12)).extract(32, 32),
            "amdgpu-gotprel32-lo" => (symbol(true) - distance(4)).low(32),
            "amdgpu-gotprel32-hi" => (symbol(true) - distance(12)).extract(32, 32),
            _ => self.rejected(bits),
        };
        self.require(value.bits() == bits);
        value
    }

    /// Writes all of operand `index`, and nothing round it.
    fn put(&self, index: usize, value: Value<'t>) {
        if !self.physical_name(index).starts_with("sgpr_null") {
            self.write(&self.place(index), &[self.promised(index, &[value]).unwrap_or(value)]);
        }
    }

    /// The part of `$exec` or `$vcc` that the wave uses.
    fn mask_place(&self, name: &str) -> Place {
        self.named_place(name).part(0, self.lanes)
    }

    fn mask(&self, name: &str) -> Value<'t> {
        self.join(self.read(&self.mask_place(name), false))
    }

    fn set_mask(&self, name: &str, mask: Value<'t>) {
        self.write(&self.mask_place(name), &[mask]);
    }

    fn set_scc(&self, bit: Value<'t>) {
        self.write(&self.named_place("scc"), &[bit]);
    }

    /// The lane's own bit of `mask`.
    fn own_bit(&self, mask: Value<'t>) -> Value<'t> {
        (mask >> self.input(Input::Lane, mask.bits())).bit(0)
    }

    fn is_active(&self) -> Value<'t> {
        self.own_bit(self.mask("exec"))
    }

    /// The mask of the active lanes in which `bit` is set.
    fn where_set(&self, bit: Value<'t>) -> Value<'t> {
        (bit & self.is_active()).ballot(self.lanes) & self.mask("exec")
    }

    /// Says that the entry has seen to all results.
    fn keep_all(&self) {
        (0..self.data.operands.len()).for_each(|index| self.keep(index));
    }
}

fn copy(w: &Wave) -> Option<()> {
    (w.name() == "COPY").then_some(())?;
    match [0, 1].map(|index| w.physical_name(index) == "scc") {
        [true, false] => w.set_scc(w.get(1).ne(0)),
        [false, true] => w.put(0, w.get(1).zext(w.bits(0))),
        _ if w.physical_name(1) == "sp_reg" => w.put(0, w.source(1, 32)),
        _ => w.put(0, w.number(w.bits(0), w.constant_register(1)?)),
    }
    Some(())
}

fn lift(b: &Builder) -> Option<()> {
    let w = &Wave::new(b);
    // Other encodings for one generation do not stand in MIR.
    (b.instruction.opcode.is(Properties::PSEUDO | Properties::TARGET_INDEPENDENT)
        || b.name().starts_with("V_DUAL_"))
    .then_some(())?;
    let in_active_lanes = || {
        b.first_of(&[
            &|| copy(w),
            &|| b.shared_entries(),
            &|| memory::lift(w),
            &|| lanes::indexed(w),
            &|| encodings::lift(w),
        ])
        .map(|()| b.write_lanes_only_if(w.is_active()))
    };
    let in_wave = || {
        b.first_of(&[
            &|| scalar::lift(w),
            &|| control::divergent(w),
            &|| lanes::whole_wave(w),
            &in_active_lanes,
        ])
    };
    match b.lifter.is_generic() {
        true => b.first_of(&[&|| control::lift(w), &|| generic::lift(w), &|| copy(w), &|| {
            b.shared_entries()
        }]),
        false => b.first_of(&[&|| control::lift(w), &in_wave]),
    }
    .map(|()| w.keep_all())
}
