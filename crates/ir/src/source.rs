//! The text that a module was read from, and places in it.

use std::ops::Range;
use std::sync::OnceLock;

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The reader refuses files whose offsets would not fit.
    pub(crate) fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    /// The span as a range for slicing.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Whether the span holds no byte.
    pub fn is_empty(self) -> bool {
        self.start >= self.end
    }
}

/// A line and a column, both counted from 1. Columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
}

/// A file's name and text.
#[derive(Debug, Default)]
pub struct Source {
    name: String,
    text: String,
    line_starts: OnceLock<Vec<u32>>,
}

impl Source {
    /// `name` is what messages call the file.
    #[doc(hidden)]
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Source {
        Source { name: name.into(), text: text.into(), line_starts: OnceLock::new() }
    }

    /// What messages call the file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text of `span`; empty if the span belongs to another source.
    pub fn slice(&self, span: Span) -> &str {
        self.text.get(span.range()).unwrap_or("")
    }

    /// Where `span` starts.
    pub fn position(&self, span: Span) -> Position {
        let line = self.line_index(span.start);
        let before = self.slice(Span { start: self.line_starts()[line], end: span.start });
        Position { line: line + 1, column: before.chars().count() + 1 }
    }

    /// The line on which `span` starts, without its line end.
    #[doc(hidden)]
    pub fn line_of(&self, span: Span) -> Span {
        let start = self.line_starts()[self.line_index(span.start)] as usize;
        let line = self.text[start..].lines().next().unwrap_or("");
        Span::new(start, start + line.len())
    }

    /// The line end that new lines get: that of the first line.
    #[doc(hidden)]
    pub fn newline(&self) -> &'static str {
        match self.text.find('\n') {
            Some(at) if self.text[..at].ends_with('\r') => "\r\n",
            _ => "\n",
        }
    }

    fn line_index(&self, offset: u32) -> usize {
        self.line_starts().partition_point(|&start| start <= offset) - 1
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let ends = memchr::memchr_iter(b'\n', self.text.as_bytes());
            std::iter::once(0).chain(ends.map(|at| at as u32 + 1)).collect()
        })
    }
}

/// The lines of `text[range]` with their line ends, each with its offset in `text`.
pub(crate) fn lines(text: &str, range: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
    let mut at = range.start;
    std::iter::from_fn(move || {
        let rest = text.get(at..range.end).filter(|rest| !rest.is_empty())?;
        let length = memchr::memchr(b'\n', rest.as_bytes()).map_or(rest.len(), |end| end + 1);
        at += length;
        Some((at - length, &rest[..length]))
    })
}

/// The lines of `range` that begin with neither a space nor a line feed, each with its offset.
///
/// Nearly all lines of a file are indented, so this looks at many bytes at once instead of at each line.
pub(crate) fn margin_lines(text: &str, range: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
    const STRIDE: usize = 64;
    let opens = |(&before, &byte): (&u8, &u8)| (before == b'\n') & (byte != b' ') & (byte != b'\n');
    let (bytes, mut at) = (&text.as_bytes()[..range.end], range.start);
    std::iter::from_fn(move || {
        if matches!(bytes.get(at)?, b' ' | b'\n') {
            while let Some(chunk) = bytes[at..].first_chunk::<{ STRIDE + 1 }>()
                && !chunk.iter().zip(&chunk[1..]).fold(false, |any, pair| any | opens(pair))
            {
                at += STRIDE;
            }
            at += 1 + bytes[at..].iter().zip(&bytes[at + 1..]).position(opens)?;
        }
        lines(text, at..range.end).next().inspect(|(_, line)| at += line.len())
    })
    .fuse()
}

/// The number of spaces that `line` begins with.
pub(crate) fn indentation(line: &str) -> usize {
    line.bytes().take_while(|&byte| byte == b' ').count()
}

#[test]
fn margin_lines_are_the_lines_that_are_not_indented() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let mut text = String::new();
        for _ in 0..rng.usize(..8) {
            let start = rng.choice(["", " ", "  ", "\t", "é"]).unwrap();
            text.extend([start, &"x".repeat(rng.usize(..2) * rng.usize(..140)), "\n"]);
        }
        text.push_str(rng.choice(["", " ", "x"]).unwrap());
        let expected = lines(&text, 0..text.len()).filter(|it| !it.1.starts_with([' ', '\n']));
        assert!(margin_lines(&text, 0..text.len()).eq(expected), "{text:?}");
    }
}
