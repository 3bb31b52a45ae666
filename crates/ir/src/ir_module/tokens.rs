//! A coarse lexer for LLVM IR.

use crate::operand::is_name_byte;

/// The tokens of IR text with their offsets: words (with their sigil, and quotes if any), strings
/// and single punctuation characters. Comments are skipped.
pub fn ir_tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let bytes = text.as_bytes();
    let mut at = 0;
    let until = move |from: usize, byte: u8| {
        memchr::memchr(byte, &bytes[from..]).map_or(bytes.len(), |found| from + found + 1)
    };
    std::iter::from_fn(move || {
        loop {
            match *bytes.get(at)? {
                b';' => at = until(at, b'\n'),
                byte if byte.is_ascii_whitespace() => at += 1,
                _ => break,
            }
        }
        let start = at;
        at += usize::from(matches!(bytes[at], b'@' | b'%' | b'!' | b'#' | b'$'));
        if bytes.get(at) == Some(&b'"') {
            at = until(at + 1, b'"');
        } else {
            at += bytes[at..].iter().take_while(|&&b| is_name_byte(b) || !b.is_ascii()).count();
        }
        at = at.max(start + 1);
        Some((start, &text[start..at]))
    })
}
