//! Floating-point operations, as IEEE 754 defines them. They raise no flags and no exceptions.

use super::width::{mask, signed};

use rustc_apfloat::ieee::{Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round as Mode};

/// How a result that does not fit is rounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// To the nearest, and from a tie to the even one.
    NearestEven,
    /// To the nearest, and from a tie away from zero.
    NearestAway,
    /// Toward zero.
    TowardZero,
    /// Toward negative infinity.
    Down,
    /// Toward positive infinity.
    Up,
}

/// Which NaN an operation gives, which IEEE 754 leaves open. It is always quiet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Nans {
    /// The positive one without a payload, as on RISC-V.
    Canonical,
    /// The first argument that is a NaN, or else the negative one without a payload, as with SSE.
    First,
    /// The first signalling argument, else the first quiet one, else the canonical one, as on
    /// AArch64. The addend of a fused operation comes first.
    SignallingFirst,
}

/// What is computed. The format follows from the width: 16, 32, 64, x87's 80, or 128 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatKind {
    /// The sum.
    Add,
    /// The difference.
    Sub,
    /// The product.
    Mul,
    /// The quotient.
    Div,
    /// C's `fmod`.
    Rem,
    /// The square root of a single or a double, rounded to the nearest.
    Sqrt,
    /// The product of the first two plus the third, rounded once.
    MulAdd,
    /// The integer near it, in the same format.
    Round,
    /// The same number in another format.
    Convert,
    /// From a signed integer.
    FromSigned,
    /// From an unsigned integer.
    FromUnsigned,
    /// To a signed integer. It saturates, and a NaN gives zero.
    ToSigned,
    /// To an unsigned integer, likewise.
    ToUnsigned,
    /// One bit, which is clear if either is a NaN.
    Less,
    /// Likewise.
    Equal,
}

/// A floating-point operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FloatOp {
    /// What it computes.
    pub kind: FloatKind,
    /// How it rounds.
    pub rounding: Rounding,
    /// Which NaN it gives.
    pub nans: Nans,
}

/// How many bits of a format's significand lie behind the point, if there is such a format.
pub(crate) fn fraction_bits(bits: u32) -> Option<u32> {
    [(16, 10), (32, 23), (64, 52), (80, 63), (128, 112)]
        .iter()
        .find(|it| it.0 == bits)
        .map(|it| it.1)
}

/// Positive infinity, and the bit that makes a NaN quiet.
pub(crate) fn infinity_and_quiet_bit(bits: u32) -> (u128, u128) {
    let fraction = fraction_bits(bits).unwrap_or(1);
    (mask(bits - 1) & !mask(fraction), 1 << (fraction - 1))
}

fn is_nan(value: u128, bits: u32) -> bool {
    value & mask(bits - 1) > infinity_and_quiet_bit(bits).0
}

macro_rules! in_format {
    ($bits:expr, $format:ident => $body:expr) => {
        match $bits {
            16 => in_format!(Half as $format => $body),
            32 => in_format!(Single as $format => $body),
            64 => in_format!(Double as $format => $body),
            80 => in_format!(X87DoubleExtended as $format => $body),
            _ => in_format!(Quad as $format => $body),
        }
    };
    ($ty:ident as $format:ident => $body:expr) => {{
        type $format = $ty;
        $body
    }};
}

macro_rules! on_host {
    ($kind:expr, $args:expr, $float:ty, $int:ty) => {{
        let [a, b, c] = $args.map(|arg| <$float>::from_bits(arg as $int));
        let result = match $kind {
            FloatKind::Add => a + b,
            FloatKind::Sub => a - b,
            FloatKind::Mul => a * b,
            FloatKind::Div => a / b,
            FloatKind::Sqrt => a.sqrt(),
            FloatKind::MulAdd => a.mul_add(b, c),
            FloatKind::Less => return Some((a < b).into()),
            FloatKind::Equal => return Some((a == b).into()),
            _ => return None,
        };
        Some(result.to_bits().into())
    }};
}

impl FloatOp {
    pub(super) fn arity(self) -> usize {
        use FloatKind::*;
        match self.kind {
            MulAdd => 3,
            Add | Sub | Mul | Div | Rem | Less | Equal => 2,
            _ => 1,
        }
    }

    /// Whether it can make a result of `bits` from an argument of `from`.
    pub(super) fn takes(self, from: u32, bits: u32) -> bool {
        use FloatKind::*;
        let [is_from_float, is_float] = [from, bits].map(|it| fraction_bits(it).is_some());
        match self.kind {
            Sqrt => {
                from == bits && matches!(bits, 32 | 64) && self.rounding == Rounding::NearestEven
            }
            Convert => is_from_float && is_float,
            FromSigned | FromUnsigned => is_float,
            ToSigned | ToUnsigned => is_from_float,
            Less | Equal => is_from_float && bits == 1,
            _ => is_float && from == bits,
        }
    }

    pub(super) fn compute(self, bits: u32, args: [u128; 3], from: u32) -> u128 {
        use FloatKind::*;
        let result = self.on_host(args, from).unwrap_or_else(|| self.in_software(bits, args, from));
        match self.kind {
            ToSigned | ToUnsigned | Less | Equal => result,
            _ if is_nan(result, bits) => self.nan(bits, args, from),
            _ => result,
        }
    }

    fn on_host(self, args: [u128; 3], from: u32) -> Option<u128> {
        match (from, self.rounding) {
            (32, Rounding::NearestEven) => on_host!(self.kind, args, f32, u32),
            (64, Rounding::NearestEven) => on_host!(self.kind, args, f64, u64),
            _ => None,
        }
    }

    fn in_software(self, bits: u32, args: [u128; 3], from: u32) -> u128 {
        use FloatKind::*;
        let round = match self.rounding {
            Rounding::NearestEven => Mode::NearestTiesToEven,
            Rounding::NearestAway => Mode::NearestTiesToAway,
            Rounding::TowardZero => Mode::TowardZero,
            Rounding::Down => Mode::TowardNegative,
            Rounding::Up => Mode::TowardPositive,
        };
        let format = if matches!(self.kind, FromSigned | FromUnsigned) { bits } else { from };
        in_format!(format, F => {
            let [a, b, c] = args.map(F::from_bits);
            let result = match self.kind {
                Add => a.add_r(b, round),
                Sub => a.sub_r(b, round),
                Mul => a.mul_r(b, round),
                Div => a.div_r(b, round),
                Rem => a.c_fmod(b),
                MulAdd => a.mul_add_r(b, c, round),
                Round => a.round_to_integral(round),
                FromSigned => F::from_i128_r(signed(args[0], from), round),
                FromUnsigned => F::from_u128_r(args[0], round),
                Convert => return in_format!(bits, To => {
                    FloatConvert::<To>::convert_r(a, round, &mut false).value.to_bits()
                }),
                ToSigned => {
                    let (whole, most) = (a.to_i128_r(128, round, &mut false), mask(bits) >> 1);
                    return whole.value.clamp(!most as i128, most as i128) as u128;
                }
                ToUnsigned => return a.to_u128_r(bits as usize, round, &mut false).value,
                Less => return (a < b).into(),
                Equal => return (a == b).into(),
                Sqrt => return F::NAN.to_bits(),
            };
            result.value.to_bits()
        })
    }

    fn nan(self, bits: u32, [a, b, c]: [u128; 3], from: u32) -> u128 {
        let (infinity, quiet) = infinity_and_quiet_bit(bits);
        let (from_infinity, from_quiet) = infinity_and_quiet_bit(from);
        let is_addend_first = self.kind == FloatKind::MulAdd && self.nans == Nans::SignallingFirst;
        let args = if is_addend_first { [c, a, b] } else { [a, b, c] };
        let nans = || args[..self.arity()].iter().copied().filter(|&arg| is_nan(arg, from));
        let factors = [a, b].map(|it| it & mask(from - 1));
        let is_invalid =
            is_addend_first && factors.contains(&0) && factors.contains(&from_infinity);
        let chosen = match self.nans {
            Nans::Canonical => None,
            Nans::First => nans().next(),
            Nans::SignallingFirst => {
                nans().find(|nan| nan & from_quiet == 0).or(nans().next().filter(|_| !is_invalid))
            }
        };
        let sign = chosen.map_or((self.nans == Nans::First).into(), |nan| nan >> (from - 1));
        let payload = chosen.unwrap_or(0) & (from_quiet - 1);
        let payload = payload << from_quiet.leading_zeros() >> quiet.leading_zeros();
        sign << (bits - 1) | infinity | quiet | payload
    }
}
