//! Sets of opcodes that are given by patterns of their names.
//!
//! A name is no evidence of what an instruction does. So patterns are matched against the embedded
//! table only, and `tests/families` lists each opcode that they match, for a reader to check.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use mirlathe_targets::Opcode;

/// The families of one target.
pub(crate) struct Families {
    /// Each with its name and its globs. A glob behind a `!` takes opcodes out again.
    rows: &'static [(&'static str, &'static str)],
    /// For each opcode, its families as bits, with [`WORKED_OUT`].
    members: OnceLock<Box<[AtomicU64]>>,
}

const WORKED_OUT: u64 = 1 << 63;

/// Declares the enum `Family` and the static `FAMILIES`.
macro_rules! families {
    ($($(#[doc = $doc:literal])+ $name:ident = $globs:literal;)*) => {
        #[derive(Clone, Copy)]
        pub(super) enum Family { $($(#[doc = $doc])+ $name,)* }

        impl From<Family> for u32 {
            fn from(family: Family) -> u32 {
                family as u32
            }
        }

        pub(super) static FAMILIES: $crate::family::Families =
            $crate::family::Families::new(&[$((stringify!($name), $globs)),*]);
    };
}
pub(crate) use families;

fn matches(globs: &str, name: &str) -> bool {
    globs.split_ascii_whitespace().fold(false, |is_in, glob| match glob.strip_prefix('!') {
        Some(exception) => is_in && !fast_glob::glob_match(exception, name),
        None => is_in || fast_glob::glob_match(glob, name),
    })
}

impl Families {
    pub(crate) const fn new(rows: &'static [(&'static str, &'static str)]) -> Families {
        assert!(rows.len() < 63);
        Families { rows, members: OnceLock::new() }
    }

    /// The families of `opcode`, which is from the embedded table, as bits.
    pub(crate) fn of(&self, opcode: Opcode) -> u64 {
        let fresh = || (0..opcode.table().opcode_count()).map(|_| AtomicU64::new(0)).collect();
        let known = &self.members.get_or_init(fresh)[opcode.index()];
        if known.load(Ordering::Relaxed) == 0 {
            let rows = self.rows.iter().enumerate();
            let own = rows.filter(|(_, (_, globs))| matches(globs, opcode.name()));
            known.store(own.fold(WORKED_OUT, |all, (bit, _)| all | 1 << bit), Ordering::Relaxed);
        }
        known.load(Ordering::Relaxed)
    }

    /// The names of the families of `opcode`.
    pub(crate) fn names(&self, opcode: Opcode) -> impl Iterator<Item = &'static str> {
        let bits = self.of(opcode);
        self.rows.iter().enumerate().filter(move |(bit, _)| bits >> bit & 1 != 0).map(|it| it.1.0)
    }
}
