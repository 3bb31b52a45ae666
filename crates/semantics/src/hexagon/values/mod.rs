//! The values of Hexagon's scalar core.
//!
//! The members of a packet read the state before it, whatever `internal` says: only the operand that
//! an opcode marks as `.new` sees a result of its own packet. `$usr` has no value here, so nothing
//! that reads it has an entry.

mod control;
mod float;
mod integer;
mod memory;
mod multiply;
mod vector;

use std::ops::Deref;

use super::{PREDICATED, READS_NEW_PREDICATE};
use crate::values::{Builder, Convention, Frames, Label, Nans, Rules, Shape, Value, Variadics};

/// The bit of `TSFlags` for an instruction that runs if its predicate is false.
const ON_FALSE: u64 = 1 << 11;

const fn rules(variadics: Variadics) -> Rules {
    Rules {
        apply_to: |_| true,
        cells: |_, _| {
            let words = ["intregs", "sa0", "lc0", "sa1", "lc1", "m0", "m1", "ugp"];
            words
                .map(|name| (name, Shape::data(32)))
                .into_iter()
                .chain([("predregs", Shape::data(8))])
                .collect()
        },
        convention: Convention {
            pointer_bits: 32,
            stack_pointer: "r29",
            frame_pointer: "r30",
            loop_registers: &["sa0", "lc0", "sa1", "lc1"],
            stack_alignment: 8,
            red_zone: 0,
            link: Some("r31"),
            thread_pointer: Some("ugp"),
            integer_arguments: &["r0", "r1", "r2", "r3", "r4", "r5"],
            integer_results: ["r0", "r1"],
            result_address: None,
            float_arguments: &[],
            widest_float: 0,
            floats_become_integers: true,
            aligns_pairs: true,
            extends_words: false,
            float_count: None,
            va_list_bytes: if matches!(variadics, Variadics::OnStack) { 4 } else { 12 },
            nans: Nans::Canonical,
            frames: Frames {
                reserves_call_frame: true,
                first_fixed_offset: 8,
                frame_record: Some("S2_allocframe"),
                variadics,
            },
        },
        entries: &[lift],
    }
}

pub(crate) static RULES: Rules = rules(Variadics::OnStack);
pub(crate) static MUSL_RULES: Rules = rules(Variadics::SavedByPrologue);

/// A member of a packet.
struct Member<'b, 't>(&'b Builder<'t>);

impl<'t> Deref for Member<'_, 't> {
    type Target = Builder<'t>;

    fn deref(&self) -> &Builder<'t> {
        self.0
    }
}

impl<'t> Member<'_, 't> {
    /// The opcode without its class and version, such as `A2_`.
    fn stem(&self) -> &'static str {
        let is_class = |it: &str| {
            it == "PS"
                || matches!(
                    it.as_bytes(),
                    [b'A' | b'C' | b'F' | b'J' | b'L' | b'M' | b'S', b'2'..=b'6']
                )
        };
        self.name().split_once('_').filter(|it| is_class(it.0)).map_or(self.name(), |it| it.1)
    }

    fn has(&self, flag: u64) -> bool {
        self.instruction.opcode.target_flags() & flag != 0
    }

    /// All of a register, or 32 bits of anything else.
    fn source(&self, index: usize) -> Value<'t> {
        if self.data.reg(index).is_some() {
            return self.join(self.read(&self.place(index), false));
        }
        let symbol = |through_got| self.symbol(self.data.operands.get(index), through_got);
        let mut flags =
            self.target_flags(index).split(',').map(str::trim).filter(|&it| it != "hexagon-ext");
        match (flags.next().unwrap_or(""), self.data.imm(index)) {
            ("", Some(number)) => self.number(32, number),
            ("" | "hexagon-gprel", None) => symbol(false),
            ("hexagon-pcrel", None) if self.name() == "C4_addipc" => symbol(false),
            ("hexagon-lo16", None) => symbol(false) & 0xffff,
            ("hexagon-hi16", None) => symbol(false) >> 16,
            ("hexagon-tprel", None) => symbol(false) - self.address(Label::ThreadPointer),
            ("hexagon-got", None) => {
                symbol(true)
                    - self.address(Label::Global(mirlathe_ir::IrName::new("_GLOBAL_OFFSET_TABLE_")))
            }
            _ => self.rejected(32),
        }
    }

    /// The register as the packet has written it so far.
    fn new_value(&self, index: usize) -> Value<'t> {
        self.join(self.read(&self.place(index), true))
    }

    /// The first operand that is no result and no guard.
    fn first_source(&self) -> usize {
        self.instruction.opcode.def_count() + usize::from(self.has(PREDICATED))
    }

    /// Whether the instruction runs.
    fn guard(&self) -> Value<'t> {
        if !self.has(PREDICATED) {
            return self.truth(true);
        }
        let index = self.instruction.opcode.def_count();
        let predicate =
            if self.has(READS_NEW_PREDICATE) { self.new_value(index) } else { self.source(index) };
        self.require(predicate.bits() == 8);
        predicate.bit(0) ^ u32::from(self.has(ON_FALSE))
    }

    /// Writes a result if the instruction runs. A bit fills a predicate, and a predicate that a packet
    /// writes twice gets the AND of both.
    fn put(&self, index: usize, value: Value<'t>) {
        let place = self.place(index);
        let value = if value.bits() == 1 && place.bits() == 8 { value.sext(8) } else { value };
        let value = if place.bits() == 8 && self.is_pending(&place) {
            value & self.new_value(index)
        } else {
            value
        };
        self.write(&place, &[self.guard().select(value, self.new_value(index))]);
    }

    fn put_named(&self, name: &str, value: Value<'t>) {
        let place = self.named_place(name);
        self.write(&place, &[self.guard().select(value, self.join(self.read(&place, true)))]);
    }
}

/// The opcode that a predicated one of the ALU stands for.
fn unpredicated(name: &str) -> Option<&str> {
    match name.trim_end_matches("new").strip_suffix(['t', 'f'])?.trim_end_matches("new") {
        "cmovei" | "cmovenewi" => Some("tfrsi"),
        "ccombinew" => Some("combinew"),
        name @ ("tfr" | "tfrp") => Some(name),
        name => name.strip_prefix('p'),
    }
}

fn compute(m: &Member) -> Option<()> {
    let name = if m.has(PREDICATED) { unpredicated(m.stem())? } else { m.stem() };
    let x = &|nth| m.source(m.first_source() + nth);
    let families = [integer::compute, multiply::compute, vector::compute, float::compute];
    let mut result = None;
    families
        .iter()
        .find_map(|family| m.attempt(|| family(m, name, x).map(|it| result = Some(it))))?;
    // The assembler drops the bits of a count that do not fit.
    let counts = ["_i_", "bit_i", "extract", "insert", "_ri", "_rrri", "mask", "bitspliti"];
    if !m.name().starts_with('M') && counts.iter().any(|it| name.contains(it)) {
        let most = match () {
            _ if name.ends_with("_vh") => 16,
            _ if m.bits(0) == 64 && !name.ends_with("_vw") && name != "bitspliti" => 64,
            _ if name.ends_with("_rrri") => 8,
            _ => 32,
        };
        let numbers = (0..m.data.operands.len()).skip(if name.ends_with("_ri") { 2 } else { 0 });
        m.require(numbers.filter_map(|index| m.data.imm(index)).all(|it| (0..most).contains(&it)));
    }
    // So it does with these numbers, which no extender can widen.
    let most = match name {
        "bitsclri" | "nbitsclri" => Some(64),
        "mpysin" => Some(256),
        _ => None,
    };
    m.require(most.zip(m.data.imm(2)).is_none_or(|(most, it)| (0..most).contains(&it)));
    result.map(|result| m.put(0, result))
}

/// The sources of an operation, from 0.
type Sources<'s, 't> = &'s dyn Fn(usize) -> Value<'t>;

fn lift(b: &Builder) -> Option<()> {
    let m = &Member(b);
    if b.name() == "COPY" {
        return (b.bits(1) == 8).then(|| b.set(0, b.get(1).zext(b.bits(0))));
    }
    b.first_of(&[&|| control::lift(m), &|| memory::lift(m), &|| compute(m)])?;
    (0..b.data.operands.len()).for_each(|index| b.keep(index));
    Some(())
}
