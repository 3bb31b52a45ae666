//! Edits to YAML text that leave the rest of it alone.

use std::borrow::Cow;
use std::ops::Range;

use super::Node;

/// `text` as a single-quoted scalar.
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// Changes to a YAML text, gathered and then applied together. Of two that overlap, the one that
/// starts first wins.
pub(crate) struct Splices<'a> {
    text: &'a str,
    newline: &'a str,
    edits: Vec<(Range<usize>, String)>,
}

impl<'a> Splices<'a> {
    pub(crate) fn new(text: &'a str, newline: &'a str) -> Splices<'a> {
        Splices { text, newline, edits: Vec::new() }
    }

    /// Gives `node` the value `yaml`, which is on one line.
    pub(crate) fn replace(&mut self, node: &Node, yaml: &str) {
        let in_place = !node.range.is_empty() && (node.flow || node.as_str().is_some());
        self.edits.push(match in_place {
            true => (node.range.clone(), yaml.to_owned()),
            false => (node.slot..node.range.end, format!(" {yaml}")),
        });
    }

    /// Sets `key` of the mapping `map` to `yaml`.
    pub(crate) fn set(&mut self, map: &Node, key: &str, yaml: &str) {
        match map.get(key) {
            Some(node) => self.replace(node, yaml),
            None if map.entries().is_empty() => self.replace(map, &format!("{{ {key}: {yaml} }}")),
            None => self.append(map, &format!("{key}: {yaml}"), ""),
        }
    }

    /// Removes the children of `parent` for which `keep` is false, and adds `new` to a sequence.
    pub(crate) fn rewrite_items(&mut self, parent: &Node, keep: &[bool], new: &[String]) {
        if !keep.contains(&true) {
            if !keep.is_empty() || !new.is_empty() {
                self.refill(parent, new);
            }
            return;
        }
        let children: Vec<&Node> = parent.children().collect();
        let last_kept = keep.iter().rposition(|&kept| kept).unwrap_or(0);
        for (index, child) in children.iter().enumerate().filter(|&(index, _)| !keep[index]) {
            let line_start = self.line_start(child.item_start);
            let own_line = self.text[line_start..child.item_start].trim().is_empty();
            let range = match children.get(index + 1) {
                _ if own_line && !parent.flow => line_start..self.line_end(child.range.end),
                Some(next) if index < last_kept => child.item_start..next.item_start,
                _ => children[index.saturating_sub(1)].range.end..child.range.end,
            };
            self.edits.push((range, String::new()));
        }
        for item in new {
            self.append(parent, item, "- ");
        }
    }

    fn refill(&mut self, parent: &Node, items: &[String]) {
        let line = &self.text[self.line_start(parent.item_start)..parent.item_start];
        if items.is_empty() {
            self.replace(parent, if parent.entries().is_empty() { "[]" } else { "{}" });
        } else if line.trim().is_empty() {
            let rows = items.iter().map(|item| format!("{}{line}  - {item}", self.newline));
            self.edits.push((parent.slot..parent.range.end, rows.collect()));
        } else {
            self.replace(parent, &format!("[ {} ]", items.join(", ")));
        }
    }

    fn append(&mut self, parent: &Node, item: &str, dash: &str) {
        let Some(last) = parent.children().next_back() else { return };
        let (at, text) = if parent.flow {
            (last.range.end, format!(", {item}"))
        } else {
            let at = self.line_end(last.range.end);
            let open = if self.text[..at].ends_with('\n') { "" } else { self.newline };
            let indent = last.item_start - self.line_start(last.item_start);
            (at, format!("{open}{:indent$}{dash}{item}{}", "", self.newline))
        };
        self.edits.push((at..at, text));
    }

    fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |end| end + 1)
    }

    fn line_end(&self, at: usize) -> usize {
        self.text[at..].find('\n').map_or(self.text.len(), |end| at + end + 1)
    }

    pub(crate) fn apply(mut self) -> Cow<'a, str> {
        if self.edits.is_empty() {
            return Cow::Borrowed(self.text);
        }
        self.edits.sort_by_key(|(range, _)| range.start);
        let (mut out, mut done) = (String::with_capacity(self.text.len()), 0);
        for (range, text) in &self.edits {
            if range.start >= done && range.start <= range.end {
                out.push_str(&self.text[done..range.start]);
                out.push_str(text);
                done = range.end;
            }
        }
        out.push_str(&self.text[done..]);
        Cow::Owned(out)
    }
}
