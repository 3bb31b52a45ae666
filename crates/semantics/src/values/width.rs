//! Numbers that are narrower than their container.

/// The widest term. A wider register is read and written in parts.
pub const MAX_BITS: u32 = 128;

/// The lowest `bits` bits.
pub fn mask(bits: u32) -> u128 {
    u128::MAX.checked_shr(MAX_BITS.saturating_sub(bits)).unwrap_or(0)
}

/// `value`, of so many bits, as a signed number.
pub fn signed(value: u128, bits: u32) -> i128 {
    (value << (MAX_BITS - bits)) as i128 >> (MAX_BITS - bits)
}
