//! Tokens of the body's language.

use super::{Parsed, error};
use crate::limits::{MAX_NESTING, MAX_NUMBER};
use crate::operand::is_name_byte;
use crate::{IrName, Span, Symbol};

/// A position in the source. Blanks and `/* */` comments before a token are skipped; line ends and
/// `;` comments are not.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    /// The source, cut off where scanning must end.
    text: &'a str,
    /// Just past the last token.
    pub(super) at: usize,
}

/// Whether `byte` can be part of a name. Other scripts can, though llc only writes them.
#[inline]
pub(super) fn in_name(byte: u8) -> bool {
    is_name_byte(byte) || !byte.is_ascii()
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a str, span: Span) -> Scanner<'a> {
        Scanner { text: text.get(..span.end as usize).unwrap_or(""), at: span.start as usize }
    }

    /// All that has not been scanned.
    pub(super) fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or("")
    }

    /// What is left of this line, without its end.
    pub(super) fn rest_of_line(&self) -> &'a str {
        self.rest().lines().next().unwrap_or("")
    }

    /// The text from `start` to here.
    pub(super) fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.at).unwrap_or("")
    }

    #[inline]
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(b'\n')
    }

    /// Where the next token begins.
    #[inline]
    pub(super) fn start(&self) -> usize {
        let mut at = self.at;
        loop {
            match self.byte(at) {
                b' ' | b'\t' | b'\r' => at += 1,
                b'/' => match self.comment_at(at) {
                    Some(comment) => at += comment.len() + "/**/".len(),
                    None => return at,
                },
                _ => return at,
            }
        }
    }

    #[cold]
    fn comment_at(&self, at: usize) -> Option<&'a str> {
        let rest = self.text.get(at..)?.strip_prefix("/*")?;
        let bytes = rest.as_bytes();
        let ends = |&at: &usize| bytes[at] == b'\n' || bytes[at..].starts_with(b"*/");
        let end = memchr::memchr2_iter(b'*', b'\n', bytes).find(ends)?;
        (bytes[end] == b'*').then(|| &rest[..end])
    }

    /// Takes a `/* */` comment, and returns what is in it.
    #[inline]
    pub(super) fn comment(&mut self) -> Option<&'a str> {
        let at = self.at + usize::from(self.byte(self.at) == b' ');
        let comment = (self.byte(at) == b'/').then(|| self.comment_at(at))??;
        self.at = at + comment.len() + "/**/".len();
        Some(comment.trim())
    }

    /// The first byte of the next token; a line feed at the end.
    #[inline]
    pub(super) fn peek(&self) -> u8 {
        self.byte(self.start())
    }

    /// The very next byte, blank or not.
    #[inline]
    pub(super) fn adjacent(&self) -> u8 {
        self.byte(self.at)
    }

    pub(super) fn at_end(&self) -> bool {
        self.start() >= self.text.len()
    }

    #[inline]
    pub(super) fn at_line_end(&self) -> bool {
        matches!(self.peek(), b'\n' | b';')
    }

    /// Goes past the line's end.
    pub(super) fn skip_line(&mut self) {
        self.at = self.start().min(self.text.len());
        let end = match self.rest().as_bytes() {
            [b'\n', ..] => Some(0),
            rest => memchr::memchr(b'\n', rest),
        };
        self.at = end.map_or(self.text.len(), |end| self.at + end + 1);
    }

    #[inline]
    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let start = self.start();
        let found = self.byte(start) == byte;
        if found {
            self.at = start + 1;
        }
        found
    }

    /// Takes `prefix`, which need not be a whole token.
    #[inline]
    pub(super) fn eat_str(&mut self, prefix: &str) -> bool {
        let start = self.start();
        let found =
            self.text.as_bytes().get(start..).is_some_and(|it| it.starts_with(prefix.as_bytes()));
        if found {
            self.at = start + prefix.len();
        }
        found
    }

    pub(super) fn expect(&mut self, byte: u8) -> Parsed<()> {
        if self.eat(byte) { Ok(()) } else { self.expected(&format!("`{}`", char::from(byte))) }
    }

    /// An error at the next token.
    pub(super) fn expected<T>(&self, what: &str) -> Parsed<T> {
        let start = self.start().min(self.text.len());
        let mut rest = self.text[start..].char_indices().skip(1).take(40);
        let end =
            rest.find(|&(_, c)| !c.is_ascii_alphanumeric() && c != '_').map_or(0, |(at, _)| at);
        let found = match &self.text[start..start + end] {
            _ if self.at_line_end() => {
                let span = Span::new(self.at.min(start), self.at.min(start));
                return error(span, format!("expected {what} before the end of the line"));
            }
            "" => String::new(),
            token => format!(", found `{}`", token.escape_debug()),
        };
        error(Span::new(start, start + end), format!("expected {what}{found}"))
    }

    /// Takes the bytes from here on that are `wanted`, with no blanks before them.
    #[inline]
    pub(super) fn take(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let start = self.at;
        let rest = self.text.as_bytes().get(start..).unwrap_or_default();
        self.at += rest.iter().position(|&byte| !wanted(byte)).unwrap_or(rest.len());
        self.since(start)
    }

    /// Takes an identifier; empty if there is none.
    #[inline]
    pub(super) fn word(&mut self) -> &'a str {
        let start = self.start();
        if !matches!(self.byte(start), b'a'..=b'z' | b'A'..=b'Z' | b'_') {
            return "";
        }
        self.at = start;
        self.take(is_name_byte)
    }

    #[inline]
    pub(super) fn peek_word(&self) -> &'a str {
        { *self }.word()
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.peek_word() == word && !self.word().is_empty()
    }

    pub(super) fn symbol(&mut self, what: &str) -> Parsed<Symbol> {
        match self.word() {
            "" => self.expected(what),
            word => Ok(Symbol::new(word)),
        }
    }

    /// A decimal or hexadecimal number of 64 bits, signed or not.
    pub(super) fn integer(&mut self) -> Parsed<i64> {
        let (before, start) = (*self, self.start());
        self.at = start;
        let negative = self.eat(b'-');
        let radix =
            if self.rest().starts_with("0x") || self.rest().starts_with("0X") { 16 } else { 10 };
        self.at += if radix == 16 { 2 } else { 0 };
        let digits = self.take(|byte| char::from(byte).is_digit(radix));
        match u64::from_str_radix(digits, radix) {
            _ if digits.is_empty() => before.expected("a number"),
            Ok(value) if !negative => Ok(value as i64),
            Ok(value) if value <= 1 << 63 => Ok((value as i64).wrapping_neg()),
            _ => error(Span::new(start, self.at), "the number does not fit in 64 bits"),
        }
    }

    pub(super) fn unsigned<T: TryFrom<u64>>(&mut self) -> Parsed<T> {
        let start = self.start();
        if self.byte(start) == b'-' {
            return self.expected("a number that is not negative");
        }
        let value = T::try_from(self.integer()? as u64);
        value.or_else(|_| error(Span::new(start, self.at), "the number is too large"))
    }

    /// The digits of a name such as `%bb.3`.
    pub(super) fn number(&mut self) -> Parsed<u32> {
        let start = self.at;
        match self.take(|byte| byte.is_ascii_digit()) {
            "" => self.expected("a number"),
            digits => match digits.parse() {
                Ok(number) if number <= MAX_NUMBER => Ok(number),
                _ => error(Span::new(start, self.at), format!("numbers end at {MAX_NUMBER}")),
            },
        }
    }

    /// `+ 8`, `- 8` or nothing.
    pub(super) fn offset(&mut self) -> Parsed<i64> {
        if self.eat(b'+') {
            self.integer()
        } else if self.eat(b'-') {
            Ok(self.integer()?.wrapping_neg())
        } else {
            Ok(0)
        }
    }

    /// Text between two `quote`s on one line, with them.
    pub(super) fn quoted(&mut self, quote: u8) -> Parsed<&'a str> {
        let start = self.start();
        self.expect(quote)?;
        self.take(|byte| byte != quote && byte != b'\n');
        if self.adjacent() != quote {
            return error(Span::new(start, start + 1), "this quote is not closed on its line");
        }
        self.at += 1;
        Ok(self.since(start))
    }

    /// The name behind a sigil, quoted or not.
    pub(super) fn ir_name(&mut self) -> Parsed<IrName> {
        match if self.adjacent() == b'"' { self.quoted(b'"')? } else { self.take(in_name) } {
            "" => self.expected("a name"),
            name => Ok(IrName(Symbol::new(name))),
        }
    }

    /// Text of unknown form, up to a comma, a closing bracket, `::`, `{` or the line's end.
    pub(super) fn raw(&mut self) -> Parsed<&'a str> {
        let start = self.start();
        let mut depth = 0usize;
        loop {
            let at = self.start();
            match self.byte(at) {
                b'\n' | b';' if depth > 0 => return self.expected("a closing bracket"),
                b'\n' | b';' => break,
                b',' | b')' | b'}' if depth == 0 => break,
                b'{' if depth == 0 && self.byte(at.saturating_sub(1)) != b'!' => break,
                b':' if depth == 0 && self.byte(at + 1) == b':' => break,
                quote @ (b'"' | b'`') => {
                    self.quoted(quote)?;
                    continue;
                }
                b'(' | b'[' | b'{' | b'<' if depth == MAX_NESTING => {
                    return error(Span::new(at, at + 1), format!("nested more than {depth} deep"));
                }
                b'(' | b'[' | b'{' | b'<' => depth += 1,
                b')' | b']' | b'}' | b'>' => depth = depth.saturating_sub(1),
                _ => {}
            }
            self.at = self.text.ceil_char_boundary(at + 1);
        }
        Ok(self.since(start))
    }

    /// `(item, item, ...)`, which may be empty.
    pub(super) fn list<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Box<[T]>> {
        self.expect(b'(')?;
        let mut items = Vec::new();
        while !self.eat(b')') {
            items.push(item(self)?);
            if !self.eat(b',') && self.peek() != b')' {
                return self.expected("`,` or `)`");
            }
        }
        Ok(items.into())
    }

    /// `$name`
    pub(super) fn physical(&mut self) -> Parsed<Symbol> {
        if !self.eat(b'$') {
            return self.expected("a physical register");
        }
        match self.take(|byte| byte != b'.' && is_name_byte(byte)) {
            "" => self.expected("a register's name"),
            name => Ok(Symbol::new(name)),
        }
    }
}
