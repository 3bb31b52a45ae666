//! The contents of a register or of memory, as a user gives and sees them.

use std::fmt;

use mirlathe_semantics::values::{Bits, mask};
use num_bigint::BigUint;

/// Bits of any number, of which some may be undefined.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    /// How many there are.
    pub bits: u32,
    /// The bits.
    pub value: BigUint,
    /// Which are undefined.
    pub undefined: BigUint,
    /// If they are flags, a letter for each, or `.` for a bit that nothing models.
    pub flags: &'static str,
}

impl Contents {
    /// `bytes`, the lowest first.
    pub fn from_bytes(bytes: &[u8]) -> Contents {
        Contents {
            bits: 8 * bytes.len() as u32,
            value: BigUint::from_bytes_le(bytes),
            ..Contents::default()
        }
    }

    pub(crate) fn of(value: Bits, bits: u32) -> Contents {
        let mut contents = Contents::default();
        contents.push(value, bits);
        contents
    }

    /// Adds the low `bits` of `part` at the top.
    pub(crate) fn push(&mut self, part: Bits, bits: u32) {
        self.value |= BigUint::from(part.value & mask(bits)) << self.bits;
        self.undefined |= BigUint::from(part.undefined & mask(bits)) << self.bits;
        self.bits += bits;
    }

    /// At most 128 of its bits. Those past its end are undefined.
    pub fn part(&self, low: u32, bits: u32) -> Bits {
        let part = |of: &BigUint| {
            (of >> low)
                .iter_u64_digits()
                .take(2)
                .rev()
                .fold(0, |all, it| all << 64 | u128::from(it))
        };
        let missing = !mask(self.bits.saturating_sub(low));
        Bits {
            value: part(&self.value) & mask(bits),
            undefined: (part(&self.undefined) | missing) & mask(bits),
        }
    }
}

/// In hexadecimal, with `?` for a digit that has an undefined bit. Flags are letters, in
/// upper case if they are set.
impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.flags.is_empty() {
            let letter = |(bit, letter): (usize, char)| match bit as u64 {
                bit if self.undefined.bit(bit) => '?',
                bit if self.value.bit(bit) => letter,
                _ => letter.to_ascii_lowercase(),
            };
            let flags = self.flags.char_indices().rev().filter(|it| it.1 != '.');
            return f.write_str(&String::from_iter(flags.map(letter)));
        }
        let width = self.bits.div_ceil(4) as usize;
        let [value, undefined] = [&self.value, &self.undefined].map(|it| format!("{it:0width$x}"));
        let digits = value
            .chars()
            .zip(undefined.chars())
            .map(|(digit, mask)| if mask == '0' { digit } else { '?' });
        write!(f, "0x{}", String::from_iter(digits))
    }
}
