//! The names of C++ and Rust functions as their source spells them.

use std::fmt::{self, Write};

use rustc_hash::FxHashMap;

/// Substitutions let a short symbol stand for a name of any length.
const LONGEST: usize = 4096;
/// A longer name loses its template arguments in a list.
const LONGEST_LABEL: usize = 60;

#[derive(Default)]
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST { Err(fmt::Error) } else { Ok(()) }
    }
}

/// `None` for a name that is not mangled.
pub(crate) fn demangle(name: &str) -> Option<String> {
    let mut text = Bounded::default();
    // The library for C++ would also take a plain `f` for the type `float`.
    match name
        .get(..2)
        .filter(|start| ["_Z", "_R"].contains(start))
        .map(|_| rustc_demangle::try_demangle(name))?
    {
        Ok(rust) => write!(text, "{rust:#}").ok()?,
        Err(_) => {
            let symbol = cpp_demangle::Symbol::new(name).ok()?;
            symbol.structured_demangle(&mut text, &Default::default()).ok()?
        }
    }
    Some(text.0)
}

/// `name` with `…` for all template arguments, unless an operator makes its brackets unclear.
fn without_arguments(name: &str) -> Option<String> {
    let (mut short, mut depth) = (String::new(), 0usize);
    for c in name.chars() {
        depth = depth.checked_sub(usize::from(c == '>'))?;
        if depth == 0 {
            short.extend([c].into_iter().chain((c == '<').then_some('…')));
        }
        depth += usize::from(c == '<');
    }
    (depth == 0 && !name.contains("operator<") && !name.contains("operator>")).then_some(short)
}

/// For each symbol and its demangled name, the shortest spelling that no other one has.
pub(crate) fn labels(names: &[(&str, Option<&str>)]) -> Vec<String> {
    let spellings = Vec::from_iter(names.iter().map(|&(symbol, demangled)| {
        let Some(full) = demangled else { return vec![symbol.to_owned()] };
        let short = without_arguments(full).filter(|_| full.len() > LONGEST_LABEL);
        short
            .filter(|it| it != full)
            .into_iter()
            .chain([full.to_owned(), format!("{full} [{symbol}]")])
            .collect()
    }));
    let mut counts = FxHashMap::<&str, usize>::default();
    spellings.iter().flatten().for_each(|it| *counts.entry(it).or_default() += 1);
    let label =
        |all: &Vec<String>| all.iter().find(|it| counts[it.as_str()] == 1).or(all.last()).cloned();
    spellings.iter().filter_map(label).collect()
}
