//! Colour for a terminal.

use std::fmt::Display;

#[derive(Clone, Copy)]
pub(crate) enum Paint {
    Plain = 0,
    Bold = 1,
    Red = 31,
    Green = 32,
    Cyan = 36,
}

impl Paint {
    /// `text` in this colour. Its own control characters are spelled out.
    pub(crate) fn on(self, text: impl Display) -> String {
        let text = printable(&text.to_string());
        match self {
            Paint::Plain => text,
            _ => format!("\x1b[{}m{text}\x1b[0m", self as u8),
        }
    }
}

pub(crate) fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() { out.extend(c.escape_default()) } else { out.push(c) }
    }
    out
}
