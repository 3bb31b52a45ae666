//! What LLVM takes as YAML, and the standard does not.

use std::borrow::Cow;

/// The brackets, the quote and the comment that are open at a place in YAML text.
#[derive(Default)]
pub(crate) struct Open {
    brackets: usize,
    quote: Option<u8>,
    comment: bool,
    previous: u8,
    /// Whether a plain scalar has begun, in which quotes and opening brackets are just text.
    in_scalar: bool,
}

impl Open {
    pub(crate) fn is_closed(&self) -> bool {
        self.brackets == 0 && self.quote.is_none()
    }

    /// Whether it is as at the start of the text, so that a line with no byte that may open anything
    /// can be passed over.
    pub(crate) fn is_at_rest(&self) -> bool {
        self.is_closed() && !self.comment && !self.in_scalar
    }

    pub(crate) fn may_open(byte: u8) -> bool {
        matches!(byte, b'\'' | b'"' | b'[' | b'{')
    }

    pub(crate) fn step(&mut self, byte: u8) {
        let previous = std::mem::replace(&mut self.previous, byte);
        match (self.quote, byte) {
            _ if self.comment => self.comment = byte != b'\n',
            (Some(b'"'), b'"') if previous == b'\\' => {}
            (Some(quote), _) => self.quote = Some(quote).filter(|&quote| quote != byte),
            (None, b'\'' | b'"') if !self.in_scalar => self.quote = Some(byte),
            (None, b'[' | b'{') if !self.in_scalar => self.brackets += 1,
            (None, b']' | b'}') => self.brackets = self.brackets.saturating_sub(1),
            (None, b'#') if previous <= b' ' => self.comment = true,
            (None, b':' | b',' | b'\n') => self.in_scalar = false,
            (None, b' ' | b'\t' | b'\r' | b'-') => {}
            (None, _) => self.in_scalar = true,
        }
    }
}

/// What becomes of a list with dashes inside brackets, which is how llc writes the arguments of a call
/// site.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dashed {
    /// It becomes an empty list, so that each character stays in its place.
    Blank,
    /// It gets brackets and commas, which shifts what follows.
    Keep,
}

/// `text` as standard YAML.
///
/// Tabs become spaces, and all in brackets goes on one line, so that its indentation does not
/// matter.
pub(super) fn standardize(text: &str, lists: Dashed) -> String {
    let mut open = Open::default();
    let mut out: Vec<char> = Vec::with_capacity(text.len());
    // The depth of the dashed list that is open, and where its last character is.
    let mut dashed: Option<(usize, usize)> = None;
    let mut line_start = true;
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let in_flow = open.brackets > 0 && open.quote.is_none();
        open.step(u8::try_from(character).unwrap_or(b'x'));
        let blank = character == '\t' || in_flow && (open.comment || character.is_whitespace());
        let dash = character == '-' && characters.peek().is_some_and(|next| next.is_whitespace());
        let next = match dashed {
            Some((depth, last))
                if open.brackets < depth
                    || open.brackets == depth && in_flow && character == ',' =>
            {
                match lists {
                    Dashed::Blank => out[last] = ']',
                    Dashed::Keep => out.push(']'),
                }
                dashed = None;
                character
            }
            Some((depth, _)) if lists == Dashed::Keep => match character {
                _ if in_flow && line_start && dash && open.brackets == depth => ',',
                _ if blank => ' ',
                _ => character,
            },
            Some((depth, last)) => {
                dashed = Some((depth, if blank { last } else { out.len() }));
                ' '
            }
            None if in_flow && line_start && dash => {
                dashed = Some((open.brackets, out.len()));
                '['
            }
            None if blank => ' ',
            None => character,
        };
        line_start = character == '\n' || line_start && character.is_whitespace();
        out.push(next);
    }
    out.into_iter().collect()
}

/// The keys of which one follows the name in a row of `stack`.
const AFTER_NAME: [&str; 4] = ["type:", "offset:", "size:", "alignment:"];

/// `text` with a stand-in for each comma in a stack object's name, which llc writes without quotes.
pub(super) fn hide_commas(text: &str) -> Cow<'_, str> {
    let mut hidden = Cow::Borrowed(text);
    let names = text.trim_start().starts_with("stack:").then(|| text.match_indices(", name: "));
    for (at, key) in names.into_iter().flatten() {
        let start = at + key.len();
        let rest = &text[start..];
        let rest = &rest[..rest.find(['}', '\'', '"']).unwrap_or(rest.len())];
        // llc may break the line behind the name's last comma.
        let ends_name = |&(comma, _): &(usize, &str)| {
            let next = rest[comma + 1..].trim_start();
            AFTER_NAME.iter().any(|key| next.starts_with(key))
        };
        let name = rest.match_indices(',').find(ends_name).map_or("", |(end, _)| &rest[..end]);
        if name.contains(',') && !name.contains([':', '\n']) {
            hidden.to_mut().replace_range(start..start + name.len(), &name.replace(',', "_"));
        }
    }
    hidden
}
