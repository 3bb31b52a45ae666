//! The cursor of the recursive-descent parser for IR. Each neighbouring file adds its productions.
//!
//! A production returns `None` on text that it does not understand, and its caller then claims
//! nothing about that text, or keeps it as it is written.

use std::borrow::Cow;
use std::fmt::Write;

use super::{IrModule, ir_tokens};
use crate::limits::MAX_NESTING;
use crate::operand::{is_plain_name, unquote_bytes};
use crate::{IrName, Symbol};

#[derive(Clone)]
pub(super) struct Parser<'a> {
    /// What gives names and sizes, if the text is part of a module.
    pub(super) module: Option<&'a IrModule>,
    /// The next token; empty at the end.
    pub(super) next: &'a str,
    /// The text from the next token on.
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str, module: Option<&'a IrModule>) -> Parser<'a> {
        let mut parser = Parser { module, next: "", rest: text, depth: 0 };
        parser.bump();
        parser
    }

    pub(super) fn rest(&self) -> &'a str {
        self.rest
    }

    pub(super) fn at_end(&self) -> bool {
        self.next.is_empty()
    }

    /// The token behind the next.
    pub(super) fn second(&self) -> &'a str {
        ir_tokens(&self.rest[self.next.len()..]).next().map_or("", |(_, token)| token)
    }

    pub(super) fn bump(&mut self) -> &'a str {
        let (taken, behind) = self.rest.split_at(self.next.len());
        let (at, next) = ir_tokens(behind).next().unwrap_or((behind.len(), ""));
        (self.next, self.rest) = (next, &behind[at..]);
        taken
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        self.eat_any(&[token]).is_some()
    }

    pub(super) fn eat_any(&mut self, tokens: &[&str]) -> Option<&'a str> {
        tokens.contains(&self.next).then(|| self.bump())
    }

    pub(super) fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    pub(super) fn at_word(&self) -> bool {
        self.next.starts_with(|first: char| first.is_ascii_alphabetic())
    }

    pub(super) fn number<T: std::str::FromStr>(&mut self) -> Option<T> {
        let number = self.next.parse().ok()?;
        self.bump();
        Some(number)
    }

    /// Runs a production that may come to run itself.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = if self.depth <= MAX_NESTING { read(self) } else { None };
        self.depth -= 1;
        result
    }

    /// Runs a production, and goes back if it fails.
    pub(super) fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before = self.clone();
        let result = read(self);
        if result.is_none() {
            *self = before;
        }
        result
    }

    /// Items with commas between them, up to and including `close`.
    pub(super) fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Some(items)
    }

    /// The tokens in the parentheses that come next, with single spaces between them.
    pub(super) fn parenthesized(&mut self) -> Option<String> {
        self.expect("(")?;
        let (mut depth, mut tokens) = (1usize, Vec::new());
        loop {
            match self.bump() {
                "" => return None,
                ")" if depth == 1 => return Some(joined(tokens)),
                token => {
                    depth = depth + usize::from(token == "(") - usize::from(token == ")");
                    tokens.push(token);
                }
            }
        }
    }

    /// All the tokens that are left, with single spaces between them.
    pub(super) fn remainder(&mut self) -> String {
        joined(std::iter::from_fn(|| Some(self.bump()).filter(|token| !token.is_empty())))
    }
}

fn joined<'a>(tokens: impl IntoIterator<Item = &'a str>) -> String {
    let mut text = String::new();
    for token in tokens {
        if !text.is_empty() && !text.ends_with('(') && !matches!(token, "," | ":" | ")") {
            text.push(' ');
        }
        text.push_str(token);
    }
    text
}

/// A string with its quotes, with just the escapes that LLVM writes.
pub(super) fn canonical_string(token: &str) -> Cow<'_, str> {
    if token.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'\\') {
        return token.into();
    }
    let mut text = String::from('"');
    for &byte in unquote_bytes(token).iter() {
        match byte {
            b' '..=b'~' if !matches!(byte, b'"' | b'\\') => text.push(char::from(byte)),
            _ => _ = write!(text, "\\{byte:02X}"),
        }
    }
    (text + "\"").into()
}

/// A name without its sigil, quoted only if it must be.
pub(super) fn canonical_name(name: &str) -> Cow<'_, str> {
    if !name.starts_with('"') {
        return name.into();
    }
    let quoted = canonical_string(name);
    let inner = quoted.trim_matches('"');
    let is_bare = is_plain_name(inner) && !inner.starts_with(|first: char| first.is_ascii_digit());
    if is_bare { inner.to_owned().into() } else { quoted }
}

impl IrName {
    /// The one spelling that all spellings of this name have in common.
    #[doc(hidden)]
    pub fn canonical(self) -> IrName {
        IrName(Symbol::new(&canonical_name(self.0.as_str())))
    }
}
