//! Cuts a file into YAML documents, and a function's document into its top-level keys.
//!
//! This goes by lines, without a YAML parser: nearly all of a file is in block scalars, which need
//! none, and LLVM takes some things that YAML forbids, such as a function directly behind the IR.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::Syntax;
use crate::header::Section;
use crate::source::{indentation, lines, margin_lines};
use crate::yaml::Open;
use crate::{Span, Symbol};

pub(super) struct Container {
    pub(super) preamble: Span,
    /// The opening line, the code, and what closes it.
    pub(super) ir: Option<[Span; 3]>,
    pub(super) functions: Vec<Document>,
    pub(super) epilogue: Span,
    pub(super) errors: Vec<Syntax>,
}

pub(super) struct Document {
    /// From the end of the document before, to past the `...` line.
    pub(super) whole: Span,
    /// From the first key to the `...` line.
    pub(super) content: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Blank, or a comment.
    Trivia,
    Start,
    End,
    /// `--- |`, or a lone `|`.
    Literal,
    Content,
}

fn classify(line: &str) -> Kind {
    let marked = |marker| {
        let rest: &str = line.strip_prefix(marker)?;
        rest.chars().next().is_none_or(char::is_whitespace).then(|| rest.trim_start())
    };
    match line.trim_ascii_start().as_bytes().first() {
        None | Some(b'#') => Kind::Trivia,
        Some(b'|') => Kind::Literal,
        Some(b'%') if line.starts_with("%YAML") => Kind::Trivia,
        Some(b'.') if marked("...").is_some() => Kind::End,
        Some(b'-') => match marked("---").map(|rest| rest.as_bytes().first()) {
            Some(Some(b'|')) => Kind::Literal,
            Some(None | Some(b'#' | b'!')) => Kind::Start,
            _ => Kind::Content,
        },
        _ => Kind::Content,
    }
}

/// Where the documents of functions stand in `text`, each with the comments above it. Any one of them
/// can be read without the rest. `text` must not be larger than a file may be.
pub fn function_ranges(text: &str) -> impl Iterator<Item = Range<usize>> + use<> {
    split(text).functions.into_iter().map(|document| document.whole.range())
}

pub(super) fn split(text: &str) -> Container {
    let first = text.len() - text.trim_start_matches('\u{feff}').len();
    // A line's start, its end and its kind.
    let describe = |found: Option<(usize, &str)>| {
        found.map_or((text.len(), text.len(), Kind::End), |(at, line)| {
            (at, at + line.len(), classify(line))
        })
    };
    let find = |from: usize, wanted: &dyn Fn(&str) -> bool| {
        describe(lines(text, from..text.len()).find(|(_, line)| wanted(line)))
    };
    let find_in_margin = |from: usize, wanted: &dyn Fn(&str) -> bool| {
        describe(margin_lines(text, from..text.len()).find(|(_, line)| wanted(line)))
    };
    let not_trivia = |line: &str| classify(line) != Kind::Trivia;
    let in_margin = |line: &str| !line.starts_with([' ', '\t', '\r', '\n']);
    let is_marker = |line: &str| {
        line.starts_with(['-', '.']) && !matches!(classify(line), Kind::Content | Kind::Trivia)
    };
    let preamble = Span::new(0, find(first, &not_trivia).0);
    let (mut ir, mut functions, mut errors) = (None, Vec::new(), Vec::new());
    let mut done = preamble.end as usize;
    loop {
        let opens = |line: &str| matches!(classify(line), Kind::Literal | Kind::Content);
        let (start, line_end, kind) = find(done, &opens);
        if kind == Kind::End {
            break;
        }
        let (content_end, (next, past_next, next_kind)) = if kind == Kind::Literal {
            let code_end = find_in_margin(line_end, &in_margin).0;
            (code_end, find(code_end, &not_trivia))
        } else {
            let marker = find_in_margin(line_end, &is_marker);
            (marker.0, marker)
        };
        let end = if next_kind == Kind::End { past_next } else { next.min(content_end) };
        if kind == Kind::Content {
            let content = Span::new(start, content_end);
            functions.push(Document { whole: Span::new(done, end), content });
        } else if ir.is_some() || !functions.is_empty() {
            let message = "only the first document can be an IR module".to_owned();
            errors.push(Syntax { span: Span::new(start, start + 1), message });
        } else {
            let (opening, code) = (Span::new(done, line_end), Span::new(line_end, content_end));
            ir = Some([opening, code, Span::new(content_end, end)]);
        }
        done = end;
    }
    Container { preamble, ir, functions, epilogue: Span::new(done, text.len()), errors }
}

pub(super) struct Keys {
    pub(super) indent: usize,
    pub(super) sections: Vec<Section>,
    pub(super) errors: Vec<Syntax>,
}

/// The key that `line` begins with, after its indentation.
fn key_of(line: &str) -> Option<&str> {
    let (key, rest) = line.split_once(':')?;
    let key = key.trim().trim_matches(['\'', '"']);
    let plain = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
    let spaced = rest.chars().next().is_none_or(char::is_whitespace);
    (plain && spaced && key.starts_with(|c| c != '-')).then_some(key)
}

pub(super) fn keys(text: &str, content: Span) -> Keys {
    let indent = indentation(&text[content.range()]);
    let mut sections: Vec<Section> = Vec::new();
    let (mut seen, mut errors) = (FxHashSet::default(), Vec::new());
    // Whether the lines belong to no section, as those of a key that came before do.
    let mut is_astray = false;
    let (mut open, mut in_body) = (Open::default(), false);
    let (mut next, end) = (content.start as usize, content.end as usize);
    loop {
        if in_body && indent == 0 {
            next = margin_lines(text, next..end).next().map_or(end, |(at, _)| at);
        }
        if let Some(section) = sections.last_mut().filter(|_| !is_astray) {
            section.span.end = next as u32;
        }
        let Some((at, line)) = lines(text, next..end).next() else { break };
        next = at + line.len();
        let here = || Span::new(at, at + line.trim_end().len());
        let mut report = |message: String| errors.push(Syntax { span: here(), message });
        let outer = !line.as_bytes().get(indent).is_none_or(u8::is_ascii_whitespace)
            && indentation(line) <= indent
            && classify(line) != Kind::Trivia;
        // An unclosed bracket must not swallow the body, or the error would point far from it.
        let key = if outer { key_of(line) } else { None };
        match key.filter(|&key| open.is_closed() || key == "body") {
            Some(key) if !seen.insert(key) => {
                report(format!("the key `{key}` appears twice"));
                is_astray = true;
            }
            Some(key) => {
                (open, in_body, is_astray) = (Open::default(), key == "body", false);
                sections.push(Section { key: Symbol::new(key), span: here(), edited: None });
            }
            None if is_astray => {}
            None if sections.is_empty() => {
                report("expected a machine function, which begins with `name:`".to_owned());
                is_astray = true;
            }
            None if outer && in_body => {
                report("expected a key; the lines of the body must be indented".to_owned());
            }
            None => {}
        }
        if !in_body && (!open.is_at_rest() || line.bytes().any(Open::may_open)) {
            line.bytes().for_each(|byte| open.step(byte));
        }
    }
    Keys { indent, sections, errors }
}
