//! Interned names.

use std::cell::RefCell;
use std::fmt;
use std::num::NonZeroU32;
use std::sync::{LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashMap;

type Index = FxHashMap<&'static str, Symbol>;

static NAMES: boxcar::Vec<&'static str> = boxcar::Vec::new();
static SHARED: LazyLock<Mutex<Index>> = LazyLock::new(Mutex::default);
thread_local!(static LOCAL: RefCell<Local> = RefCell::default());

/// What one thread has looked up. Registers and most opcodes are short, and so are found by a number
/// that holds their bytes, with no comparison of text.
#[derive(Default)]
struct Local {
    short: FxHashMap<u64, Symbol>,
    long: Index,
}

/// The bytes of `text` behind a 1, if they fit.
fn packed(text: &str) -> Option<u64> {
    (text.len() < 8).then(|| text.bytes().fold(1, |key, byte| key << 8 | u64::from(byte)))
}

/// An interned name: an opcode, a physical register, a class, a global, ...
///
/// Equal names are equal symbols in every function and file, and live as long as the process.
/// Symbols sort by their text. Their hashes and indices depend on thread timing, so nothing that
/// is printed may follow those.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol(NonZeroU32);

impl Symbol {
    /// Interns `text`.
    pub fn new(text: &str) -> Symbol {
        LOCAL.with_borrow_mut(|local| {
            if let Some(key) = packed(text) {
                return *local.short.entry(key).or_insert_with(|| Symbol::shared(text));
            } else if let Some(&symbol) = local.long.get(text) {
                return symbol;
            }
            let symbol = Symbol::shared(text);
            local.long.insert(symbol.as_str(), symbol);
            symbol
        })
    }

    fn shared(text: &str) -> Symbol {
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&symbol) = shared.get(text) {
            return symbol;
        }
        let text: &'static str = Box::leak(text.into());
        let symbol = Symbol(NonZeroU32::MIN.saturating_add(NAMES.push(text) as u32));
        shared.insert(text, symbol);
        symbol
    }

    /// The name.
    #[inline]
    pub fn as_str(self) -> &'static str {
        NAMES[self.index()]
    }

    /// A small dense number, for caches keyed by symbol.
    #[inline]
    #[doc(hidden)]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

impl From<&str> for Symbol {
    fn from(text: &str) -> Symbol {
        Symbol::new(text)
    }
}

impl PartialEq<&str> for Symbol {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl Ord for Symbol {
    fn cmp(&self, other: &Symbol) -> std::cmp::Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl PartialOrd for Symbol {
    fn partial_cmp(&self, other: &Symbol) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
