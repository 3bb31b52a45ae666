//! Fixed-size stand-ins for canonical text that would grow without bound.

use std::fmt;

use siphasher::sip128::SipHasher13;

/// A 128-bit hash of a canonical description. It is the same in every file and every run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(u128);

impl Digest {
    pub(super) fn of(text: &str) -> Digest {
        Digest(SipHasher13::new().hash(text.as_bytes()).as_u128())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{:032x}", self.0)
    }
}
