//! An open file's text, and the protocol's places in it.

use std::ops;

use serde::{Deserialize, Serialize};

/// A line and a column, both counted from 0. Columns count UTF-16 code units.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Position {
    pub(crate) line: usize,
    pub(crate) character: usize,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Range {
    pub(crate) start: Position,
    pub(crate) end: Position,
}

/// A range of bytes.
pub(crate) type Bytes = ops::Range<usize>;

pub(crate) struct Text {
    string: String,
    line_starts: Vec<usize>,
}

/// Where lines begin in `text[range]`, but for the first. As in the protocol, a lone CR ends one too.
fn line_starts(text: &str, range: Bytes) -> impl Iterator<Item = usize> {
    let (bytes, first) = (text.as_bytes(), range.start);
    let ends = memchr::memchr2_iter(b'\n', b'\r', &bytes[range]).map(move |at| first + at);
    ends.filter(|&at| !bytes[at..].starts_with(b"\r\n")).map(|at| at + 1)
}

pub(crate) fn utf16_len(text: &str) -> usize {
    text.chars().map(char::len_utf16).sum()
}

impl Text {
    pub(crate) fn new(string: String) -> Text {
        let line_starts = std::iter::once(0).chain(line_starts(&string, 0..string.len())).collect();
        Text { string, line_starts }
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.string
    }

    pub(crate) fn replace(&mut self, range: Range, new: &str) {
        let old = self.bytes(range);
        self.string.replace_range(old.clone(), new);
        // The edit may join a CR before it to an LF.
        let from = old.start.saturating_sub(1);
        let [first, last] =
            [from, old.end].map(|at| self.line_starts.partition_point(|&it| it <= at));
        for start in &mut self.line_starts[last..] {
            *start = *start - old.len() + new.len();
        }
        self.line_starts
            .splice(first..last, line_starts(&self.string, from..old.start + new.len()));
    }

    /// A place past the end of its line or of the file counts as that end.
    pub(crate) fn offset(&self, position: Position) -> usize {
        let Some(&start) = self.line_starts.get(position.line) else { return self.string.len() };
        let end = self.line_starts.get(position.line + 1).copied().unwrap_or(self.string.len());
        let (line, mut units) = (self.string[start..end].trim_end_matches(['\n', '\r']), 0);
        let beyond = line.char_indices().find(|(_, character)| {
            units += character.len_utf16();
            units > position.character
        });
        start + beyond.map_or(line.len(), |(at, _)| at)
    }

    pub(crate) fn bytes(&self, range: Range) -> Bytes {
        let start = self.offset(range.start);
        start..self.offset(range.end).max(start)
    }

    pub(crate) fn position(&self, offset: usize) -> Position {
        let offset = self.string.floor_char_boundary(offset);
        let line = self.line_starts.partition_point(|&start| start <= offset) - 1;
        Position { line, character: utf16_len(&self.string[self.line_starts[line]..offset]) }
    }

    pub(crate) fn range(&self, bytes: Bytes) -> Range {
        Range { start: self.position(bytes.start), end: self.position(bytes.end) }
    }
}
