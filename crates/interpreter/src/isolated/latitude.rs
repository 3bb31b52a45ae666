//! What LLVM leaves open in generic code, beyond what the transfers say. A wary run counts on none of it.

use mirlathe_ir::{Inst, InstData};
use mirlathe_semantics::values::{Word, mask};
use mirlathe_targets::Properties;

use super::machine::{Halt, Machine, Ran};
use super::outcome::Datum;
use crate::stop::Cause;

/// The bits of a float.
#[derive(Clone, Copy)]
pub(super) struct Float {
    pub(super) value: u128,
    pub(super) bits: u32,
}

impl Float {
    fn exponent_bits(self) -> u32 {
        match self.bits {
            16 => 5,
            32 => 8,
            64 => 11,
            _ => 15,
        }
    }

    fn fraction_bits(self) -> u32 {
        self.bits - 1 - self.exponent_bits()
    }

    fn magnitude(self) -> u128 {
        self.value & mask(self.bits - 1)
    }

    /// The power of two at or below it.
    fn exponent(self) -> i128 {
        (self.magnitude() >> self.fraction_bits()) as i128 - mask(self.exponent_bits() - 1) as i128
    }

    pub(super) fn is_nan(self) -> bool {
        self.bits >= 16 && self.magnitude() > mask(self.exponent_bits()) << self.fraction_bits()
    }

    fn is_signalling(self) -> bool {
        self.is_nan() && self.value >> (self.fraction_bits() - 1) & 1 == 0
    }
}

/// Whether the generic opcode `name` only passes on the bits of its inputs.
fn only_moves(name: &str) -> bool {
    let opcodes = "PHI SELECT FREEZE BITCAST LOAD MERGE_VALUES UNMERGE_VALUES EXTRACT INSERT ANYEXT \
        TRUNC BUILD_VECTOR CONCAT_VECTORS SHUFFLE_VECTOR INSERT_VECTOR_ELT EXTRACT_VECTOR_ELT";
    opcodes.split(' ').any(|it| it == name)
}

impl Machine<'_> {
    /// The name of `inst` without its `G_`, if it is generic and the run is wary.
    fn generic_name(&self, inst: Inst) -> Option<&'static str> {
        self.listing.function()[inst].opcode.as_str().strip_prefix("G_").filter(|_| self.is_wary())
    }

    fn element_bits(&self, data: &InstData, index: usize) -> Option<u32> {
        let ty = self.listing.function()[data.reg(index)?.reg.as_virt()?].ty?;
        Some(self.listing.lifter.elements(ty)?.1)
    }

    /// The elements of all that `data` reads.
    fn floats(&mut self, data: &InstData) -> Vec<Float> {
        let mut all = Vec::new();
        for (index, operand) in data.regs().filter(|it| it.1.is_use()) {
            let bits = self.element_bits(data, index).filter(|it| (16..=128).contains(it));
            let Some((bits, place)) = bits.zip(self.listing.lifter.place(operand)) else {
                continue;
            };
            let bytes = Vec::from_iter(place.fields().flat_map(|it| {
                self.field(it).bits.value.to_le_bytes().into_iter().take(it.bits as usize / 8)
            }));
            all.extend(bytes.chunks(bits as usize / 8).map(|own| Float {
                value: own.iter().rev().fold(0, |all, &it| all << 8 | u128::from(it)),
                bits,
            }));
        }
        all
    }

    /// Stops where `inst` may give one of several results on the floats that it has.
    pub(super) fn require_one_result(&mut self, inst: Inst) -> Ran {
        let Some(name) = self.generic_name(inst) else { return Ok(()) };
        let data = &self.listing.function()[inst];
        let is_open = match name.trim_start_matches("VECREDUCE_") {
            // Of a `va_list`, the fields for registers that are used up may hold anything.
            "ATOMICRMW_FMIN" | "ATOMICRMW_FMAX" | "VASTART" => true,
            "IS_FPCLASS" => self.element_bits(data, 1) == Some(80),
            // A comparison and a select may become one of the others.
            "FCMP" | "FMINIMUMNUM" | "FMAXIMUMNUM" => {
                let all = self.floats(data);
                all.iter().any(|it| it.is_signalling())
                    || name != "FCMP" && all.iter().filter(|it| it.is_nan()).count() > 1
            }
            "FMINNUM" | "FMAXNUM" | "FMIN" | "FMAX" => {
                let all = self.floats(data);
                all.iter().any(|it| it.is_signalling())
                    || all.iter().filter(|it| it.is_nan()).count() > 1
                    || all.iter().any(|it| it.value == 0)
                        && all.iter().any(|it| it.value != 0 && it.magnitude() == 0)
            }
            "INTRINSIC_LRINT" | "INTRINSIC_LLRINT" | "LROUND" | "LLROUND" => {
                let most = i128::from(self.element_bits(data, 0).unwrap_or(0)) - 2;
                let is_finite = |it: &Float| it.exponent() < 1 << (it.exponent_bits() - 1);
                !self.floats(data).iter().all(|it| is_finite(it) && it.exponent() < most)
            }
            _ => false,
        };
        match is_open {
            true => Err(Halt::new(Cause::Unknown, "more than one result is right here")),
            false => Ok(()),
        }
    }

    /// Whether `inst` makes all of a result poison if a bit of an input is.
    pub(super) fn spreads_poison(&self, inst: Inst) -> bool {
        self.generic_name(inst).is_some_and(|it| !only_moves(it))
    }

    /// Whether it is a minimum or a maximum of floats that may be commuted, and so give another NaN.
    fn picks_float(&self, data: &InstData) -> bool {
        let opcode = || self.listing.lifter.machine.subtarget.opcode(data);
        let is = |property| opcode().is_some_and(|it| it.is(property));
        ["MIN", "MAX"].iter().any(|it| data.opcode.as_str().contains(it))
            && is(Properties::COMMUTABLE)
            && is(Properties::MAY_RAISE_FP_EXCEPTION)
    }

    /// What `inst` has written to `word`, with no NaN in particular, and poison in all of each element that has any. The translator
    /// writes the IR's `poison` as `G_IMPLICIT_DEF`.
    pub(super) fn with_latitude(&self, inst: Inst, word: Word, mut datum: Datum) -> Datum {
        let (data, word_bits) =
            (&self.listing.function()[inst], self.listing.lifter.word_bits(word));
        if self.generic_name(inst) == Some("IMPLICIT_DEF") {
            datum.poison = mask(word_bits);
        } else if self.is_wary() && self.picks_float(data) {
            for (bits, low) in
                [(32, 0), (32, 32), (64, 0)].into_iter().filter(|it| it.0 + it.1 <= word_bits)
            {
                let is_nan = Float { value: datum.bits.value >> low & mask(bits), bits }.is_nan();
                datum.bits.undefined |= if is_nan { mask(bits) << low } else { 0 };
            }
        } else if datum.poison != 0 && self.spreads_poison(inst) {
            let bits = self.element_bits(data, 0).filter(|&it| word_bits.is_multiple_of(it));
            let bits = bits.unwrap_or(word_bits);
            for element in (0..word_bits).step_by(bits as usize).map(|low| mask(bits) << low) {
                datum.poison |= if datum.poison & element != 0 { element } else { 0 };
            }
        }
        datum
    }
}
