//! The sources of a vector operation, with their modifiers.

use std::cell::Cell;

use super::Wave;
use crate::values::{Sign, Value};

/// The bits of a source's modifiers.
pub(super) const NEGATE: u32 = 1;
pub(super) const ABSOLUTE: u32 = 2;
pub(super) const HIGH: u32 = 4;
/// In a packed operation, which half feeds the upper result.
pub(super) const HIGH_FOR_UPPER: u32 = 8;
pub(super) const SIGN_EXTEND: u32 = 16;

/// SDWA's choice of a whole word.
pub(super) const WORD: u32 = 6;

/// One operation on one lane.
pub(super) struct Operation<'w, 't> {
    pub(super) w: &'w Wave<'w, 't>,
    /// The operand of each source, with its modifiers.
    pub(super) sources: Vec<(usize, u32)>,
    /// The parts of the first two that SDWA selects.
    pub(super) selections: [u32; 2],
    /// Which half of a packed operation this is.
    pub(super) half: Option<u32>,
    /// Each is taken by the entry that knows what it means.
    pub(super) clamps: Cell<bool>,
    pub(super) output_modifier: Cell<i64>,
    /// The carry, or what else goes to a mask.
    pub(super) flag: Cell<Option<Value<'t>>>,
}

/// The first bit and the width of what SDWA selects.
pub(super) fn selected(selection: u32) -> (u32, u32) {
    match selection {
        0..4 => (8 * selection, 8),
        4 | 5 => (16 * (selection - 4), 16),
        _ => (0, 32),
    }
}

impl<'w, 't> Operation<'w, 't> {
    pub(super) fn new(w: &'w Wave<'w, 't>, sources: impl IntoIterator<Item = usize>) -> Self {
        let (clamps, output_modifier, flag) = Default::default();
        let sources = sources.into_iter().map(|index| (index, 0)).collect();
        Operation { w, sources, selections: [WORD; 2], half: None, clamps, output_modifier, flag }
    }

    /// Source `nth`, with the modifiers that are left to apply.
    pub(super) fn selected(&self, nth: usize, bits: u32) -> (Value<'t>, u32) {
        let w = self.w;
        let Some(&(index, modifiers)) = self.sources.get(nth) else { return (w.rejected(bits), 0) };
        if let Some(half) = self.half {
            // What an inline constant puts in the upper half depends on the generation.
            if w.data.imm(index).is_some_and(|it| it != 0) {
                w.only_for_running();
            }
            let is_high = modifiers & HIGH << half != 0;
            return (
                w.source(index, 2 * bits).extract(bits * u32::from(is_high), bits),
                modifiers >> half & NEGATE,
            );
        }
        match self.selections.get(nth).map_or((0, 32), |&it| selected(it)) {
            (_, 32) if modifiers & HIGH != 0 && bits == 16 => {
                let is_half = w.data.reg(index).is_some() && w.bits(index) == 16;
                (
                    if is_half { w.source(index, 16) } else { w.source(index, 32).extract(16, 16) },
                    modifiers & !HIGH,
                )
            }
            (_, 32) => (w.source(index, bits), modifiers & !SIGN_EXTEND),
            (low, width) => {
                let sign = Sign::signed_if(modifiers & SIGN_EXTEND != 0);
                (
                    w.source(index, 32).extract(low, width).resize(sign, bits),
                    modifiers & !SIGN_EXTEND,
                )
            }
        }
    }

    pub(super) fn int(&self, nth: usize, bits: u32) -> Value<'t> {
        let (value, modifiers) = self.selected(nth, bits);
        self.w.require(modifiers == 0);
        value
    }

    /// A source that has the modifiers of a float.
    pub(super) fn signed_magnitude(&self, nth: usize, bits: u32) -> Value<'t> {
        let (value, modifiers) = self.selected(nth, bits);
        self.w.require(modifiers <= NEGATE | ABSOLUTE);
        let value = if modifiers & ABSOLUTE != 0 { value.float_abs() } else { value };
        if modifiers & NEGATE != 0 { value.float_neg() } else { value }
    }

    /// The lane's bit of the mask in source `nth`, or else of `$vcc`.
    pub(super) fn condition(&self, nth: usize) -> Value<'t> {
        let w = self.w;
        w.own_bit(if nth < self.sources.len() { self.int(nth, w.lanes) } else { w.mask("vcc") })
    }
}
