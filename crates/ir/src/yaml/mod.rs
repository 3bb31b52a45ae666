//! YAML as a tree of spans.

mod keys;
mod lenient;
mod splice;

use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle};

pub(crate) use self::keys::{Keys, truth};
use self::lenient::Dashed;
pub(crate) use self::lenient::Open;
pub(crate) use self::splice::Splices;
pub use self::splice::quoted;
use crate::limits::MAX_NESTING;

/// A YAML value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    /// The value.
    pub value: Value,
    /// The value's text.
    pub(crate) range: Range<usize>,
    /// Where the whole item begins: at its key or its dash, if it has one.
    pub(crate) item_start: usize,
    /// Just after the colon or the dash.
    slot: usize,
    /// Whether it is a collection in brackets.
    flow: bool,
}

/// The contents of a [`Node`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// Text, without quotes and escapes. A missing value is empty.
    Scalar(String),
    /// A sequence.
    List(Vec<Node>),
    /// A mapping, in the order written.
    Map(Vec<(String, Node)>),
}

impl Node {
    /// The value of `key`, if this is a mapping that has it.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|(name, _)| name == key).map(|(_, node)| node)
    }

    /// The text, if this is a scalar.
    pub fn as_str(&self) -> Option<&str> {
        if let Value::Scalar(text) = &self.value { Some(text) } else { None }
    }

    /// The text of `key`, unless it is missing or empty.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str().filter(|text| !text.is_empty())
    }

    /// The items, if this is a sequence.
    pub fn items(&self) -> &[Node] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    /// The entries, if this is a mapping.
    pub fn entries(&self) -> &[(String, Node)] {
        if let Value::Map(entries) = &self.value { entries } else { &[] }
    }

    /// The items or values.
    pub fn children(&self) -> impl DoubleEndedIterator<Item = &Node> {
        self.items().iter().chain(self.entries().iter().map(|(_, node)| node))
    }

    /// The scalars at any depth, in order.
    pub fn scalars(&self) -> impl Iterator<Item = (&Node, &str)> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            loop {
                let node = pending.pop()?;
                match node.as_str() {
                    Some(text) => return Some((node, text)),
                    None => pending.extend(node.children().rev()),
                }
            }
        })
    }
}

/// An offset in the text, and what is wrong there.
pub(crate) type YamlError = (usize, String);

struct Parent {
    node: Node,
    key: Option<(String, Range<usize>)>,
}

/// Parses one YAML value.
pub(crate) fn parse(text: &str) -> Result<Node, YamlError> {
    let plain = lenient::hide_commas(text);
    let strict = if text.contains('\t') { Err((0, String::new())) } else { parse_as(text, &plain) };
    strict.or_else(|_| parse_as(text, &lenient::standardize(&plain, Dashed::Blank)))
}

/// Parses `standard`, whose characters stand where those of `text` do.
fn parse_as(text: &str, standard: &str) -> Result<Node, YamlError> {
    // The parser counts characters.
    let offsets: Option<Vec<usize>> =
        (!text.is_ascii()).then(|| text.char_indices().map(|(at, _)| at).collect());
    let offset = |index: usize| match &offsets {
        Some(offsets) => offsets.get(index).copied().unwrap_or(text.len()),
        None => index.min(text.len()),
    };
    let mut open: Vec<Parent> = Vec::new();
    for event in Parser::new_from_str(standard) {
        let (event, span) = event.map_err(|e| (offset(e.marker().index()), e.info().to_owned()))?;
        let start = offset(span.start.index());
        let leaf =
            |value, range| Node { value, range, item_start: start, slot: start, flow: false };
        let node = match event {
            Event::Scalar(value, style, ..) => {
                let end = scalar_end(text, start..offset(span.end.index()), style);
                let missing = style == ScalarStyle::Plain
                    && !text[start..].starts_with(['~'])
                    && matches!(&*value, "" | "~");
                if missing {
                    leaf(Value::Scalar(String::new()), start..start)
                } else if style == ScalarStyle::Plain
                    && let written = &text[start..end]
                    && written.contains(',')
                    && written.replace(',', "_") == *value
                {
                    leaf(Value::Scalar(written.to_owned()), start..end)
                } else {
                    leaf(Value::Scalar(value.into_owned()), start..end)
                }
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                if open.len() >= MAX_NESTING {
                    return Err((start, format!("nested more than {MAX_NESTING} deep")));
                }
                let (value, bracket) = match event {
                    Event::SequenceStart(..) => (Value::List(Vec::new()), '['),
                    _ => (Value::Map(Vec::new()), '{'),
                };
                let flow = !span.is_empty() && text[start..].starts_with(bracket);
                open.push(Parent { node: Node { flow, ..leaf(value, start..start) }, key: None });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => match open.pop() {
                Some(Parent { node, .. }) => close(node, text, start),
                None => continue,
            },
            Event::Alias(_) => return Err((start, "MIR has no YAML aliases".to_owned())),
            _ => continue,
        };
        match open.last_mut() {
            Some(parent) => adopt(parent, node, text)?,
            None => return Ok(node),
        }
    }
    Err((0, "expected a YAML value".to_owned()))
}

fn scalar_end(text: &str, range: Range<usize>, style: ScalarStyle) -> usize {
    let bytes = text.as_bytes();
    let mut at = range.start + 1;
    while at < bytes.len() {
        match (style, &bytes[at..]) {
            (ScalarStyle::SingleQuoted, [b'\'', b'\'', ..]) => at += 2,
            (ScalarStyle::DoubleQuoted, [b'\\', ..]) => at += 2,
            (ScalarStyle::SingleQuoted, [b'\'', ..]) | (ScalarStyle::DoubleQuoted, [b'"', ..]) => {
                return at + 1;
            }
            (ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted, _) => at += 1,
            _ => break,
        }
    }
    range.start + text.get(range).unwrap_or("").trim_end().len()
}

fn close(mut node: Node, text: &str, at: usize) -> Node {
    let first = node.children().next().map(|child| child.item_start);
    let last = node.children().next_back().map_or(node.range.start, |child| child.range.end);
    if node.flow {
        node.range.end = text[at..].find([']', '}']).map_or(last, |close| at + close + 1);
    } else {
        node.range = first.unwrap_or(node.range.start).min(last)..last;
    }
    node.item_start = node.range.start;
    node.slot = node.range.start;
    node
}

fn adopt(parent: &mut Parent, mut node: Node, text: &str) -> Result<(), YamlError> {
    match (&mut parent.node.value, parent.key.take()) {
        (Value::Map(entries), Some((key, range))) => {
            let after = &text[range.end..];
            let colon = after.trim_start().strip_prefix(':');
            node.item_start = range.start;
            node.slot = colon.map_or(range.end, |rest| text.len() - rest.len());
            if node.range.is_empty() {
                node.range = node.slot..node.slot;
            }
            entries.push((key, node));
        }
        (Value::List(items), _) => {
            let dash = text[..node.range.start].trim_end().strip_suffix('-');
            if let Some(before) = dash.filter(|_| !parent.node.flow) {
                node.item_start = before.len();
                node.slot = before.len() + 1;
            }
            items.push(node);
        }
        _ => match node.value {
            Value::Scalar(key) => parent.key = Some((key, node.range)),
            _ => return Err((node.range.start, "expected a key".to_owned())),
        },
    }
    Ok(())
}

/// As [`parse_entry`], but with all that LLVM reads, and with ranges that are good for nothing.
pub(crate) fn parse_values(text: &str) -> Result<Node, YamlError> {
    if text.contains("fwdArgRegs") {
        return parse_entry(&lenient::standardize(text, Dashed::Keep));
    }
    parse_entry(text)
}

/// Parses `key: value` and returns the value.
pub(crate) fn parse_entry(text: &str) -> Result<Node, YamlError> {
    match parse(text)?.value {
        Value::Map(mut entries) if entries.len() == 1 => Ok(entries.remove(0).1),
        _ => Err((0, "expected `key: value`".to_owned())),
    }
}
