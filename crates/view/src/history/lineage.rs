//! Which lines of one state of a function became which lines of the next.
//!
//! Only text is at hand, as in a log. Liveness flags, live-ins and the numbers of blocks
//! are no change. Of the lines that did change, a new one descends from an old one with the same
//! text, which has moved; or else from one at its place with the same opcode, or the same result.

use std::collections::VecDeque;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::diff::names::{self, Names};
use crate::edits::{self, Edit};
use crate::listing::Line;

pub(super) struct Lineage {
    /// For each new line, the old one that it comes from.
    pub(super) parents: Vec<Option<usize>>,
    /// For each new line, whether it is not what stood there.
    pub(super) is_added: Vec<bool>,
    /// The old lines that are no longer there, each with the new line that it would stand before.
    pub(super) removed: Vec<(usize, usize)>,
}

/// What counts of a line, if anything does.
fn essence(line: &Line) -> Option<String> {
    let words = line.text.split_ascii_whitespace();
    let words = Vec::from_iter(words.filter(|it| !matches!(*it, "killed" | "dead" | "renamable")));
    (words.first() != Some(&"liveins:")).then(|| words.join(" "))
}

/// Only opcodes have capitals and no sigil. All labels are alike.
fn opcode(text: &str) -> &str {
    let is_opcode = |word: &&str| {
        word.starts_with(|c: char| c.is_ascii_alphabetic()) && word.contains(char::is_uppercase)
    };
    let first = text.split(['.', ' ']).next().unwrap_or(text);
    if first == "bb" { first } else { text.split(' ').find(is_opcode).unwrap_or(first) }
}

fn result(text: &str) -> Option<&str> {
    text.split_once(" = ")?.0.split([' ', ':', ',', '(']).find(|it| it.starts_with(['%', '$']))
}

/// The edits between two lists, with the blocks of `new` renamed if that leaves fewer.
fn align(old: &Vec<String>, new: &mut Vec<String>) -> Vec<Edit> {
    let size =
        |edits: &[Edit]| edits.iter().flat_map(|it| &it.changed).map(|it| it.len()).sum::<usize>();
    let plain = edits::between(old, new);
    let mut gone = plain.iter().flat_map(|it| &old[it.changed[0].clone()]);
    if !gone.any(|text| text.starts_with("bb.")) {
        return plain;
    }
    let mut renamed = [new.clone()];
    names::adopt(std::slice::from_ref(old), &mut renamed, Names::Blocks);
    let [renamed] = renamed;
    let edits = edits::between(old, &renamed);
    if size(&edits) >= size(&plain) {
        return plain;
    }
    *new = renamed;
    edits
}

struct Pairs<'a> {
    texts: [&'a [String]; 2],
    parents: Vec<Option<usize>>,
    has_child: Vec<bool>,
}

impl<'a> Pairs<'a> {
    fn link(&mut self, old: usize, new: usize) {
        (self.parents[new], self.has_child[old]) = (Some(old), true);
    }

    /// The changed lines of `edits` that have no partner yet.
    fn unpaired(&self, edits: &[Edit]) -> [Vec<usize>; 2] {
        let changed = |side: usize| edits.iter().flat_map(move |it| it.changed[side].clone());
        [
            changed(0).filter(|&it| !self.has_child[it]).collect(),
            changed(1).filter(|&it| self.parents[it].is_none()).collect(),
        ]
    }

    fn link_by<K: Hash + Eq>(&mut self, edits: &[Edit], key: impl Fn(&'a str) -> Option<K>) {
        let ([old, new], mut waiting) =
            (self.unpaired(edits), FxHashMap::<K, VecDeque<_>>::default());
        for (key, at) in old.into_iter().filter_map(|at| Some((key(&self.texts[0][at])?, at))) {
            waiting.entry(key).or_default().push_back(at);
        }
        for at in new {
            if let Some(old) =
                key(&self.texts[1][at]).and_then(|it| waiting.get_mut(&it)?.pop_front())
            {
                self.link(old, at);
            }
        }
    }

    fn link_opcodes_in_order(&mut self, edits: &[Edit]) {
        let lines = self.unpaired(edits);
        if lines.iter().any(Vec::is_empty) {
            return;
        }
        let [old, new] = [0, 1].map(|side| {
            Vec::from_iter(lines[side].iter().map(|&at| opcode(&self.texts[side][at])))
        });
        for Edit { same: [old, new], .. } in edits::between(&old, &new) {
            old.zip(new).for_each(|(old, new)| self.link(lines[0][old], lines[1][new]));
        }
    }
}

impl Lineage {
    pub(super) fn new(old: &[Line], new: &[Line]) -> Lineage {
        let [(old_places, old_texts), (new_places, mut new_texts)] = [old, new].map(|lines| {
            let counted = lines.iter().enumerate().filter_map(|(at, it)| Some((at, essence(it)?)));
            counted.unzip::<_, _, Vec<usize>, Vec<String>>()
        });
        let edits = align(&old_texts, &mut new_texts);
        let mut pairs = Pairs {
            texts: [&old_texts, &new_texts],
            parents: vec![None; new_texts.len()],
            has_child: vec![false; old_texts.len()],
        };
        for Edit { same: [old, new], .. } in &edits {
            old.clone().zip(new.clone()).for_each(|(old, new)| pairs.link(old, new));
        }
        pairs.link_by(&edits, Some);
        for edit in edits.chunks(1) {
            pairs.link_by(edit, |text| {
                Some((result(text)?, opcode(text))).filter(|it| it.0.starts_with('%'))
            });
            pairs.link_opcodes_in_order(edit);
            pairs.link_by(edit, result);
        }
        let mut lineage = Lineage {
            parents: vec![None; new.len()],
            is_added: vec![false; new.len()],
            removed: Vec::new(),
        };
        for (&at, parent) in new_places.iter().zip(pairs.parents) {
            lineage.parents[at] = parent.map(|it| old_places[it]);
        }
        for Edit { changed: [gone, come], .. } in edits {
            let before = new_places.get(come.start).copied().unwrap_or(new.len());
            lineage.removed.extend(gone.map(|it| (old_places[it], before)));
            come.for_each(|it| lineage.is_added[new_places[it]] = true);
        }
        lineage
    }
}
