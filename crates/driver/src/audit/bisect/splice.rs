//! Puts functions of one assembly file into another that was compiled from the same IR.
//!
//! Nothing is recompiled or made external, so both functions stay exactly as they were.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

/// An assembly file, and the lines of each function with its constants and tables.
pub(super) struct Assembly<'a> {
    lines: Vec<&'a str>,
    pub(super) functions: Vec<(&'a str, Range<usize>)>,
}

fn is_symbol(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.' | '$')
}

/// The assembler's own label that `line` defines. A function's local alias is not one.
fn local_label(line: &str) -> Option<&str> {
    let (label, _) = line.split_once(':')?;
    let is_local = label.starts_with(".L") || label.starts_with("GCC_except_table");
    (is_local && label.chars().all(is_symbol) && !label.ends_with("$local")).then_some(label)
}

fn is_directive(line: &str, name: &str) -> bool {
    line.split_whitespace().next() == Some(name)
}

impl<'a> Assembly<'a> {
    pub(super) fn new(text: &'a str) -> Assembly<'a> {
        let lines: Vec<&str> = text.lines().collect();
        let (mut functions, mut open) = (Vec::new(), None);
        for (at, line) in lines.iter().enumerate() {
            if let Some((_, name)) = line.split_once(" -- Begin function ") {
                // The section that the function is in, or its constants are, is named just above.
                let is_section =
                    |line: &&str| is_directive(line, ".section") || is_directive(line, ".text");
                open = Some((name.trim(), at - usize::from(at > 0 && is_section(&lines[at - 1]))));
            } else if line.ends_with(" -- End function") {
                functions.extend(open.take().map(|(name, start)| (name, start..at + 1)));
            }
        }
        Assembly { lines, functions }
    }

    fn body(&self, name: &str) -> Option<&[&'a str]> {
        self.functions
            .iter()
            .find(|(own, _)| *own == name)
            .map(|(_, range)| &self.lines[range.clone()])
    }

    pub(super) fn has_more_functions_than(&self, other: &Assembly) -> bool {
        let others: FxHashSet<&str> = other.functions.iter().map(|&(name, _)| name).collect();
        self.functions.iter().any(|(name, _)| !others.contains(name))
    }

    /// The functions whose text is another in `other`.
    pub(super) fn differing(&self, other: &Assembly) -> Vec<&'a str> {
        let differs =
            |name: &&str| other.body(name).is_some_and(|body| Some(body) != self.body(name));
        self.functions.iter().map(|&(name, _)| name).filter(differs).collect()
    }

    /// This file with the functions `names` of `other`.
    pub(super) fn with(&self, other: &Assembly, names: &[&str]) -> String {
        let names: FxHashSet<&str> = names.iter().copied().collect();
        let (mut text, mut done) = (String::new(), 0);
        for (name, range) in self.functions.iter().filter(|(name, _)| names.contains(name)) {
            let Some(new) = other.body(name) else { continue };
            self.lines[done..range.start].iter().for_each(|line| text.extend([line, "\n"]));
            replace(&self.lines[range.clone()], new, &mut text);
            done = range.end;
        }
        self.lines[done..].iter().for_each(|line| text.extend([line, "\n"]));
        text
    }
}

/// The labels of `new` get names of their own, but for those of blocks whose address is taken. The
/// labels of `old` stay defined, since debug information refers to them.
fn replace(old: &[&str], new: &[&str], text: &mut String) {
    fn taken<'a>(lines: &[&'a str]) -> Vec<&'a str> {
        lines
            .iter()
            .filter(|line| line.contains("Block address taken"))
            .filter_map(|line| local_label(line))
            .collect()
    }
    let mut renamed: FxHashMap<&str, String> = new
        .iter()
        .filter_map(|line| local_label(line))
        .map(|label| (label, format!("{label}.other")))
        .collect();
    renamed.extend(taken(new).into_iter().zip(taken(old).into_iter().map(str::to_owned)));
    let is_file = |line: &&&str| is_directive(line, ".file");
    old.iter().filter(is_file).for_each(|line| text.extend([line, "\n"]));
    for line in new.iter().filter(|line| !is_file(line) && !is_directive(line, ".loc")) {
        if is_directive(line, ".size") {
            let left = old
                .iter()
                .filter(|line| !line.contains("Block address taken"))
                .filter_map(|line| local_label(line));
            left.for_each(|label| text.extend([label, ":\n"]));
        }
        for word in line.split_inclusive(|character| !is_symbol(character)) {
            // AT&T syntax puts a dollar before an address.
            let (start, symbol) = word.split_at(usize::from(word.starts_with("$.")));
            let (symbol, end) =
                symbol.split_at(symbol.trim_end_matches(|character| !is_symbol(character)).len());
            text.extend([start, renamed.get(symbol).map_or(symbol, String::as_str), end]);
        }
        text.push('\n');
    }
}
