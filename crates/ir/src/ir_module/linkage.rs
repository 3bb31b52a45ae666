//! How a function or a variable is linked.

use std::fmt;

use super::parser::Parser;

const KINDS: [&str; 11] = [
    "external",
    "private",
    "internal",
    "available_externally",
    "linkonce",
    "linkonce_odr",
    "weak",
    "weak_odr",
    "common",
    "appending",
    "extern_weak",
];

/// The words in front of a global, with what LLVM implies filled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Linkage {
    /// `external`, `internal`, `weak`, ...
    pub kind: &'static str,
    /// Whether it is known to lie in the same executable or library.
    pub is_dso_local: bool,
    /// `default`, `hidden` or `protected`
    pub visibility: &'static str,
    /// `dllimport` or `dllexport`
    pub dll_storage: Option<&'static str>,
}

impl Linkage {
    /// Whether the linker may choose another definition, which need not be equivalent.
    pub fn is_interposable(self) -> bool {
        matches!(self.kind, "linkonce" | "weak" | "common" | "extern_weak")
    }
}

impl fmt::Display for Linkage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Linkage { kind, is_dso_local, visibility, dll_storage } = *self;
        let local = if is_dso_local { "dso_local" } else { "dso_preemptable" };
        write!(f, "{kind} {local} {visibility}")?;
        dll_storage.map_or(Ok(()), |storage| write!(f, " {storage}"))
    }
}

impl Parser<'_> {
    pub(super) fn linkage(&mut self) -> Linkage {
        let mut word = |words: &[&'static str]| words.iter().copied().find(|word| self.eat(word));
        let kind = word(&KINDS).unwrap_or("external");
        let says_local = word(&["dso_local", "dso_preemptable"]) == Some("dso_local");
        let visibility = word(&["default", "hidden", "protected"]).unwrap_or("default");
        let is_dso_local = says_local
            || matches!(kind, "private" | "internal")
            || visibility != "default" && kind != "extern_weak";
        Linkage { kind, is_dso_local, visibility, dll_storage: word(&["dllimport", "dllexport"]) }
    }
}
