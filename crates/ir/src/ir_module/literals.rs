//! The bits of integer and floating-point literals.

use num_bigint::{BigInt, BigUint};

/// Wider integers stay text, since their cost grows with their width and not with their literal.
const MOST_BITS: u64 = 1 << 12;

pub(super) fn integer(text: &str, bits: u64) -> Option<BigUint> {
    if bits > MOST_BITS || text.len() as u64 > MOST_BITS {
        return None;
    }
    let value = match (text, text.strip_prefix("u0x")) {
        ("true" | "false", _) => BigInt::from(u8::from(text == "true")),
        (_, Some(digits)) => BigInt::parse_bytes(digits.as_bytes(), 16)?,
        _ => text.parse().ok()?,
    };
    (value & ((BigInt::from(1) << bits) - 1u8)).to_biguint()
}

/// The value of the low `bits` bits with their sign, if it fits.
pub(super) fn signed(value: &BigUint, bits: u64) -> Option<i64> {
    let wrap = BigInt::from(u8::from(value.bit(bits.checked_sub(1)?))) << bits;
    i64::try_from(BigInt::from(value.clone()) - wrap).ok()
}

/// Without a letter behind `0x`, a literal of any type is written as the `double` of its value.
pub(super) fn float(text: &str, ty: &str) -> Option<BigUint> {
    let hex = |digits: &str, count: usize| {
        u128::from_str_radix(digits, 16).ok().filter(|_| digits.len() == count)
    };
    let double = match (ty, text.split_at_checked(3).unwrap_or((text, ""))) {
        ("half", ("0xH", digits)) | ("bfloat", ("0xR", digits)) => {
            return Some(hex(digits, 4)?.into());
        }
        ("x86_fp80", ("0xK", digits)) => return Some(hex(digits, 20)?.into()),
        // The low word comes first.
        ("fp128", ("0xL", digits)) | ("ppc_fp128", ("0xM", digits)) => {
            return Some(hex(digits, 32)?.rotate_left(64).into());
        }
        _ => match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok()?,
            None => text.parse::<f64>().ok().filter(|_| text.contains('.'))?.to_bits(),
        },
    };
    let bits = match ty {
        "double" => double,
        "float" => narrow(double, 8, 23)?,
        "half" => narrow(double, 5, 10)?,
        "bfloat" => narrow(double, 8, 7)?,
        _ => return None,
    };
    Some(bits.into())
}

/// The bits of a `double` in a narrower format, if that holds it exactly.
fn narrow(double: u64, exponent_bits: u32, fraction_bits: u32) -> Option<u64> {
    let (exponent, fraction) = ((double >> 52 & 0x7ff) as i32, double & ((1 << 52) - 1));
    let (top, dropped) = ((1 << exponent_bits) - 1, 52 - fraction_bits);
    let (exponent, fraction, shift) = match exponent - 1023 + top / 2 {
        _ if exponent == 0x7ff => (top, fraction, dropped),
        _ if exponent == 0 && fraction == 0 => (0, 0, 0),
        own if own >= top => return None,
        own if own > 0 => (own, fraction, dropped),
        own => (0, fraction | 1 << 52, dropped + 1 + own.unsigned_abs()),
    };
    let magnitude = (exponent as u64) << fraction_bits | fraction.checked_shr(shift)?;
    let sign = double >> 63 << (exponent_bits + fraction_bits);
    (fraction.trailing_zeros() >= shift).then_some(sign | magnitude)
}
