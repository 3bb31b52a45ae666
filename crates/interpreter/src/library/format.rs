//! The formats of `printf`, as the GNU C library prints them.

use std::iter::Peekable;
use std::vec::IntoIter;

use mirlathe_semantics::values::Class;
use mirlathe_semantics::values::signed;

use super::Call;
use crate::stop::{Cause, Result};

/// The greatest width or precision.
const MOST: usize = 60_000;

type Format = Peekable<IntoIter<u8>>;

/// One conversion.
struct Spec {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
}

impl Spec {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        let signs = [(is_negative, "-"), (self.has(b'+'), "+"), (self.has(b' '), " ")];
        signs.iter().find(|it| it.0).map_or("", |it| it.1)
    }

    fn pad(&self, prefix: &str, body: &[u8], takes_zeros: bool) -> Vec<u8> {
        let fill = |byte| vec![byte; self.width.saturating_sub(prefix.len() + body.len())];
        match () {
            _ if self.has(b'-') => [prefix.as_bytes(), body, &fill(b' ')].concat(),
            _ if self.has(b'0') && takes_zeros => [prefix.as_bytes(), &fill(b'0'), body].concat(),
            _ => [&fill(b' '), prefix.as_bytes(), body].concat(),
        }
    }

    fn integer(&self, conversion: u8, value: u128, bits: u32) -> Vec<u8> {
        let marked = |prefix| if self.has(b'#') && value != 0 { prefix } else { "" };
        let (prefix, digits) = match conversion {
            b'd' | b'i' => {
                (self.sign(signed(value, bits) < 0), signed(value, bits).unsigned_abs().to_string())
            }
            b'o' => ("", format!("{}{value:o}", marked("0"))),
            b'x' => (marked("0x"), format!("{value:x}")),
            b'X' => (marked("0X"), format!("{value:X}")),
            b'p' if value == 0 => return self.pad("", b"(nil)", false),
            b'p' => ("0x", format!("{value:x}")),
            _ => ("", value.to_string()),
        };
        let is_empty =
            value == 0 && self.precision == Some(0) && !(conversion == b'o' && self.has(b'#'));
        let digits =
            format!("{:0>1$}", if is_empty { "" } else { &digits }, self.precision.unwrap_or(0));
        self.pad(prefix, digits.as_bytes(), self.precision.is_none())
    }

    /// The digits and the exponent of `%a`.
    fn hexadecimal(&self, size: f64) -> (String, String) {
        let (field, fraction) = ((size.to_bits() >> 52) as i32, size.to_bits() & ((1 << 52) - 1));
        let (precision, all) =
            (self.precision.unwrap_or(13), u64::from(field != 0) << 52 | fraction);
        let (kept, exponent) =
            (precision.min(13), if size == 0.0 { 0 } else { field.max(1) - 1023 });
        let rounded = (all as f64 / (1u64 << (52 - 4 * kept)) as f64).round_ties_even() as u64;
        let digits = format!("{rounded:00$x}", kept + 1);
        (format!("{}.{:0<precision$}", &digits[..1], &digits[1..]), format!("p{exponent:+}"))
    }

    fn float(&self, conversion: u8, value: f64) -> Vec<u8> {
        let (size, precision, kind) =
            (value.abs(), self.precision.unwrap_or(6), conversion.to_ascii_lowercase());
        let scientific = |precision: usize| {
            let text = format!("{size:.precision$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or_default();
            (digits.to_owned(), exponent.parse::<i32>().unwrap_or(0))
        };
        let with_exponent = |(digits, exponent)| (digits, format!("e{exponent:+03}"));
        let (mut digits, exponent) = match kind {
            _ if !size.is_finite() => {
                (String::new(), if size.is_nan() { "nan" } else { "inf" }.to_owned())
            }
            b'f' => (format!("{size:.precision$}"), String::new()),
            b'e' => with_exponent(scientific(precision)),
            b'a' => self.hexadecimal(size),
            _ => match (precision.max(1) as i32, scientific(precision.max(1) - 1)) {
                (most, (_, exponent)) if (-4..most).contains(&exponent) => {
                    (format!("{size:.0$}", (most - 1 - exponent) as usize), String::new())
                }
                (_, both) => with_exponent(both),
            },
        };
        if digits.contains('.')
            && (kind == b'g' && !self.has(b'#') || kind == b'a' && self.precision.is_none())
        {
            digits.truncate(digits.trim_end_matches('0').len());
        }
        digits.truncate(digits.trim_end_matches('.').len());
        digits.extend((self.has(b'#') && size.is_finite() && !digits.contains('.')).then_some('.'));
        let prefix = [
            self.sign(value.is_sign_negative()),
            if kind == b'a' && size.is_finite() { "0x" } else { "" },
        ]
        .concat();
        let case = |text: String| if kind == conversion { text } else { text.to_uppercase() };
        self.pad(&case(prefix), case(digits + &exponent).as_bytes(), size.is_finite())
    }
}

impl Call<'_, '_> {
    /// A width or a precision.
    fn count(&mut self, format: &mut Format) -> Result<i64> {
        let count = match format.next_if_eq(&b'*') {
            Some(_) => self.int()?.into(),
            None => std::iter::from_fn(|| format.next_if(u8::is_ascii_digit))
                .fold(0, |count: i64, digit| {
                    count.saturating_mul(10).saturating_add((digit - b'0').into())
                }),
        };
        Ok(count)
    }

    fn conversion(&mut self, format: &mut Format) -> Result<Vec<u8>> {
        let mut flags =
            Vec::from_iter(std::iter::from_fn(|| format.next_if(|it| b"-+ #0'".contains(it))));
        let width = self.count(format)?;
        flags.extend((width < 0).then_some(b'-'));
        let precision = format.next_if_eq(&b'.').map(|_| self.count(format)).transpose()?;
        let spec = Spec {
            flags,
            width: width.unsigned_abs() as usize,
            precision: precision.and_then(|it| it.try_into().ok()),
        };
        let length =
            Vec::from_iter(std::iter::from_fn(|| format.next_if(|it| b"hlLjzt".contains(it))));
        let conversion = format.next().unwrap_or(b' ');
        if spec.width.max(spec.precision.filter(|_| conversion != b's').unwrap_or(0)) > MOST {
            return Err(Cause::Limit
                .because(format!("the limit of {MOST} for a width or a precision is reached")));
        }
        let bits = match (&length[..], conversion) {
            (b"l" | b"z" | b"t", _) | (_, b'p') => self.word_class().bits(),
            (b"ll" | b"j" | b"L", _) => 64,
            (b"h", _) => 16,
            (b"hh", _) | (_, b'c') => 8,
            _ => 32,
        };
        Ok(match conversion {
            b'%' => vec![b'%'],
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' | b'p' => {
                spec.integer(conversion, self.take_defined(Class::Integer(bits))?, bits)
            }
            b'c' if length.is_empty() => {
                spec.pad("", &[self.take_defined(Class::Integer(8))? as u8], false)
            }
            b's' if length.is_empty() => {
                let (address, most) =
                    (self.word()?, spec.precision.map_or(u64::MAX, |it| it as u64));
                spec.pad("", &self.string(address, most)?, false)
            }
            _ if b"aefg".contains(&conversion.to_ascii_lowercase()) && length != b"L" => {
                spec.float(conversion, f64::from_bits(self.take_defined(Class::Float(64))? as u64))
            }
            _ => {
                let (length, conversion) = (length.escape_ascii(), conversion.escape_ascii());
                return Err(Cause::Unknown
                    .because(format!("`{}` does not know %{length}{conversion}", self.name)));
            }
        })
    }

    /// Takes a format and its arguments.
    pub(super) fn formatted(&mut self) -> Result<Vec<u8>> {
        let (mut format, mut text) = (self.take_string()?.into_iter().peekable(), Vec::new());
        self.assigner.is_variadic = true;
        while let Some(byte) = format.next() {
            if byte == b'%' {
                text.extend(self.conversion(&mut format)?)
            } else {
                text.push(byte)
            }
            if text.len() as u64 > self.run.memory.limit() {
                self.run.memory.charge(u64::MAX)?;
            }
        }
        self.run.spend(text.len() as u64);
        Ok(text)
    }
}
