//! Makes up inputs, and changes them.

use fastrand::Rng;
use mirlathe_interpreter::isolated::{Inventor, Key, Scenario, stack_top};
use mirlathe_ir::{Inst, Parameter};
use mirlathe_semantics::values::{Field, Listing, mask};
use rustc_hash::FxHashMap;

use super::Trial;

/// Each type with its width, and the bits of its fraction.
const FLOATS: [(&str, u32, u32); 3] = [("half", 16, 10), ("float", 32, 23), ("double", 64, 52)];

pub(super) struct Dice<'a> {
    rng: Rng,
    pointer_bits: u32,
    parameters: Vec<(Field, &'a Parameter)>,
    /// Out of 16: how often a value is a pointer, and how often one of the others is a small number.
    odds: [u32; 2],
    /// Whether callees write all memory that they can reach.
    is_noisy: bool,
    /// Whether a pointer takes two registers.
    has_halves: bool,
}

impl<'a> Dice<'a> {
    pub(super) fn new(mut rng: Rng, listing: &Listing<'a>) -> Dice<'a> {
        let (odds, is_noisy) =
            ([[2, 8, 13][rng.usize(..3)], [2, 9, 15][rng.usize(..3)]], rng.u32(..3) == 0);
        Dice {
            rng,
            pointer_bits: listing.convention().pointer_bits,
            parameters: listing.parameters(),
            odds,
            is_noisy,
            has_halves: listing.active_mask().is_some(),
        }
    }

    /// With 64 bits, one that has lost its upper half points elsewhere.
    fn pointer(&mut self) -> u64 {
        let start = if self.pointer_bits == 64 { 0x1_8000_0000 } else { 0x8000_0000 };
        start + (self.rng.u64(..0x4000) << 16)
    }

    fn integer(&mut self, bits: u32) -> u64 {
        let (rng, width) = (&mut self.rng, bits.min(64));
        if rng.u32(..16) < self.odds[1] {
            return [0, 1, 1, 2, 3, 4, 5, 8, rng.u64(..40), rng.u64(..256), u64::MAX]
                [rng.usize(..11)];
        }
        let edge = 1u64
            << [7, 8, 15, 16, 31, 32, 63, width - 1, rng.u32(..width)][rng.usize(..9)]
                .min(width - 1);
        match rng.u32(..8) {
            0 | 1 => edge.wrapping_add(rng.u64(..3)).wrapping_sub(1),
            2 => edge.wrapping_neg(),
            3 if width == 64 => f64::from(rng.i8(..)).to_bits(),
            3 => f32::from(rng.i8(..)).to_bits().into(),
            _ => rng.u64(..),
        }
    }

    /// A zero, a one, an infinity, a NaN or a number beside those, of either sign.
    fn special_float(&mut self, bits: u32, fraction: u32) -> u64 {
        let infinity = (mask(bits - 1) & !mask(fraction)) as u64;
        let one = infinity >> 1 & infinity;
        let nan = infinity | 1 << (fraction - 1);
        let all = [0, 0, 0, 0, 1, one, one, one, one - 1, one + 1, infinity - 1, infinity, nan];
        all[self.rng.usize(..all.len())] | u64::from(self.rng.bool()) << (bits - 1)
    }

    fn parameter(&self, key: &Key) -> Option<&'a Parameter> {
        self.parameters.iter().find(|it| *key == Key::Register(0, it.0.word)).map(|it| it.1)
    }

    /// Another value for an input that has made the first side go wrong.
    pub(super) fn repair(&mut self, key: &Key, is_address: bool) -> u64 {
        let is_wide =
            !matches!(*key, Key::Memory(_, _, bytes) if 8 * u32::from(bytes) < self.pointer_bits);
        let may_point = is_wide && self.parameter(key).is_none_or(|it| it.ty == "ptr");
        if is_address && may_point && !(self.has_halves && self.rng.bool()) && self.rng.u32(..8) > 0
        {
            self.pointer()
        } else {
            self.rng.u64(..4)
        }
    }

    /// The input of `trial` with a change or two. `tried` counts how often each comparison has been turned.
    pub(super) fn mutate(&mut self, trial: &Trial, tried: &mut FxHashMap<Inst, u32>) -> Scenario {
        let (mut scenario, run) =
            (trial.scenario.clone(), &trial.runs[usize::from(self.rng.u32(..4) == 0)]);
        for _ in 0..1 + self.rng.u32(..3) / 2 {
            let Some([key, other]) =
                self.rng.choice(&run.inputs).zip(self.rng.choice(&run.inputs)).map(<[_; 2]>::from)
            else {
                break;
            };
            let picks = [(); 4].map(|()| self.rng.choice(&run.nudges));
            match (
                self.rng.u32(..8),
                picks.into_iter().flatten().min_by_key(|it| tried.get(&it.0).copied()),
            ) {
                (0..5, Some(&(inst, input, by))) => {
                    *tried.entry(inst).or_default() += 1;
                    let value = scenario.0.entry(run.inputs[input as usize].clone()).or_default();
                    *value = value
                        .wrapping_add(by)
                        .wrapping_add([0, 0, 0, 1, u64::MAX][self.rng.usize(..5)]);
                }
                (5, _) => {
                    let near =
                        scenario.0.get(other).copied().unwrap_or(0).wrapping_add(
                            [0, 0, 0, 4, 8, 8u64.wrapping_neg()][self.rng.usize(..6)],
                        );
                    scenario.0.insert(key.clone(), near);
                }
                _ => _ = scenario.0.remove(key),
            }
        }
        scenario.0.iter_mut().for_each(|(key, value)| {
            if let Key::Memory(_, _, bytes) = *key {
                *value &= mask(8 * u32::from(bytes)) as u64
            }
        });
        scenario
    }
}

impl Inventor for Dice<'_> {
    fn invent(&mut self, key: &Key, bits: u32) -> Option<u64> {
        // A callee that is given a variable mostly fills it in.
        let is_in_frame =
            |address: u64| stack_top(self.pointer_bits).wrapping_sub(address) < 1 << 26;
        Some(match (key, self.parameter(key)) {
            (&Key::Memory(1.., address, _), _) if !self.is_noisy && !is_in_frame(address) => {
                return None;
            }
            (Key::Throws(_), _) => (self.rng.u32(..4) == 0).into(),
            // Small upper halves make both valid addresses and small numbers.
            (Key::Register(..), _) if self.has_halves && self.rng.bool() => {
                [0, 0, 4, 16][self.rng.usize(..4)]
            }
            (_, Some(parameter)) if parameter.ty == "ptr" => self.pointer(),
            (_, Some(parameter))
                if let Some(&(_, bits, fraction)) =
                    FLOATS.iter().find(|it| parameter.ty == it.0)
                    && self.rng.u32(..16) < self.odds[1] =>
            {
                self.special_float(bits, fraction)
            }
            (_, None) if bits == self.pointer_bits && self.rng.u32(..16) < self.odds[0] => {
                self.pointer()
            }
            _ => self.integer(bits),
        })
    }
}
