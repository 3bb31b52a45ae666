//! Gives the registers, blocks and table rows of one function the names that they have in another.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::edits::{self, Edit};

/// A name in a line: what it names, and the place of its number.
type Name = (&'static str, Range<usize>);

const NUMBERED: [&str; 5] = ["bb.", "stack.", "fixed-stack.", "const.", "jump-table."];

fn names(line: &str, which: Names) -> Vec<Name> {
    let word = |start: usize| {
        let is_part = |c: char| c.is_ascii_alphanumeric() || c == '_';
        start..line.len() - line[start..].trim_start_matches(is_part).len()
    };
    let mut found = Vec::from_iter(line.starts_with("bb.").then(|| ("bb.", word(3))));
    let mut quoted = false;
    for (at, c) in line.char_indices() {
        quoted ^= matches!(c, '"' | '`');
        let Some(rest) = line.get(at + 1..).filter(|_| c == '%' && !quoted) else { continue };
        if !["ir.", "ir-block.", "subreg."].iter().any(|it| rest.starts_with(it)) {
            let kind = NUMBERED.into_iter().find(|it| rest.starts_with(it)).unwrap_or("");
            found.push((kind, word(at + 1 + kind.len())));
        }
    }
    found.retain(|(kind, _)| which == Names::All || *kind == "bb.");
    found
}

fn rename(line: &str, which: Names, mut new: impl FnMut(&'static str, &str) -> String) -> String {
    let (mut out, mut done) = (String::new(), 0);
    for (kind, range) in names(line, which) {
        out.extend([&line[done..range.start], &new(kind, &line[range.clone()])]);
        done = range.end;
    }
    out + &line[done..]
}

/// Which names are matched up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Names {
    All,
    Blocks,
}

/// Renames the second side, one to one. A name without a partner gets a `'` if another took it.
pub(crate) fn adopt(old: &[Vec<String>], new: &mut [Vec<String>], which: Names) {
    let (mut partners, mut taken) = (FxHashMap::default(), FxHashSet::default());
    for (old, new) in old.iter().zip(&*new) {
        let [before, after] = [old, new].map(|part| {
            Vec::from_iter(part.iter().map(|it| rename(it, which, |_, _| String::new())))
        });
        let pairs = |Edit { same: [a, b], .. }| old[a].iter().zip(&new[b]);
        for (a, b) in edits::between(&before, &after).into_iter().flat_map(pairs) {
            for ((kind, ours), (_, theirs)) in names(a, which).into_iter().zip(names(b, which)) {
                let key = (kind, b[theirs].to_owned());
                if !partners.contains_key(&key) && taken.insert((kind, a[ours.clone()].to_owned()))
                {
                    partners.insert(key, a[ours].to_owned());
                }
            }
        }
    }
    for line in new.iter_mut().flatten() {
        *line = rename(line, which, |kind, name| {
            let key = (kind, name.to_owned());
            let own = || if taken.contains(&key) { format!("{name}'") } else { name.to_owned() };
            partners.get(&key).cloned().unwrap_or_else(own)
        });
    }
}
