//! Semantic tokens.

use crate::document::Document;
use crate::text::{Bytes, Position, utf16_len};
use crate::tokens::{self, Kind, Role, Space};

/// The protocol's names for the types of token, which are sent as places in this list.
pub(crate) const TYPES: [&str; 12] = [
    "variable",
    "namespace",
    "enumMember",
    "parameter",
    "function",
    "keyword",
    "type",
    "property",
    "macro",
    "number",
    "string",
    "comment",
];

pub(crate) const MODIFIERS: [&str; 1] = ["definition"];

fn type_of(kind: Kind) -> usize {
    let name = match kind {
        Kind::Name(Space::VReg) => "variable",
        Kind::Name(Space::Block) => "namespace",
        Kind::Name(_) => "enumMember",
        Kind::Physical => "parameter",
        Kind::Opcode => "function",
        Kind::Word => "keyword",
        Kind::Class => "type",
        Kind::SubIndex | Kind::Key => "property",
        Kind::Foreign => "macro",
        Kind::Number => "number",
        Kind::String => "string",
        Kind::Comment => "comment",
    };
    TYPES.iter().position(|&it| it == name).unwrap_or(0)
}

/// The tokens that touch `wanted`, five numbers for each, with places relative to the token before.
pub(crate) fn tokens(document: &Document, wanted: Bytes) -> Vec<usize> {
    let (text, head) = (document.text.as_str(), document.head());
    let touches = |range: &Bytes| range.start <= wanted.end && wanted.start <= range.end;
    let of_head = touches(&head).then(|| (0, tokens::of_head(&text[head])));
    let parts = document.parts.iter().filter(|part| touches(&part.range));
    let (mut data, mut last, mut last_start) = (Vec::new(), Position::default(), 0);
    for (base, tokens) in
        of_head.into_iter().chain(parts.map(|part| (part.range.start, part.tokens())))
    {
        for token in tokens {
            let range = base + token.range.start..base + token.range.end;
            if !touches(&range) {
                continue;
            }
            let gap = &text[last_start..range.start];
            let (lines, columns) = if gap.contains(['\n', '\r']) {
                let line = std::mem::replace(&mut last, document.text.position(range.start)).line;
                (last.line - line, last.character)
            } else {
                (0, utf16_len(gap))
            };
            last_start = range.start;
            let modifiers = usize::from(token.role != Role::Use);
            data.extend([lines, columns, utf16_len(&text[range]), type_of(token.kind), modifiers]);
        }
    }
    data
}
