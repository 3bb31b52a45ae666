//! The embedded IR module. It stays text, with an index of its top-level items made on first use.
//!
//! An item is parsed when something asks about it, and the result is kept.

mod attributes;
mod constants;
mod data_layout;
mod definitions;
mod digest;
mod function;
mod globals;
mod image;
mod linkage;
mod literals;
mod metadata;
mod order;
mod parser;
mod signature;
mod tokens;
mod types;
mod values;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

pub use self::attributes::Attributes;
pub use self::constants::IrConstant;
pub use self::data_layout::DataLayout;
pub use self::definitions::Definitions;
pub use self::digest::Digest;
pub use self::function::IrFunction;
pub use self::globals::{GlobalDescription, GlobalVariable};
pub use self::image::{GlobalContents, Image};
pub use self::linkage::Linkage;
use self::metadata::Tuples;
pub use self::metadata::{MetadataIdentities, MetadataOperand};
use self::parser::Parser;
use self::signature::Head;
pub use self::signature::{Parameter, Signature};
pub use self::tokens::ir_tokens;
use self::types::NamedTypes;
pub use self::values::{ElementPointer, IrOperation, IrValue};
use crate::operand::unquote;
use crate::source::lines;
use crate::{Source, Span};

/// The IR module of a MIR file.
#[derive(Clone, Debug)]
pub struct IrModule {
    pub(crate) source: Arc<Source>,
    /// The `--- |` line.
    pub(crate) opening: Span,
    pub(crate) code: Span,
    /// What follows the code, up to and including the `...` line.
    pub(crate) closing: Span,
    edited: Option<Arc<str>>,
    index: OnceLock<Arc<Index>>,
}

/// A top-level item of the IR.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IrItem {
    /// What it is.
    pub kind: IrItemKind,
    /// Its name with its sigil, as written (`@f`, `!7`, `#0`, `%struct.s`); for others, the first token.
    pub name: Range<usize>,
    /// Its lines in [`IrModule::text`], with the comments and blank lines that follow.
    pub lines: Range<usize>,
}

/// The kinds of top-level item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IrItemKind {
    /// `define`
    Definition,
    /// `declare`
    Declaration,
    /// A variable, an alias or an ifunc.
    Global,
    /// A named type.
    Type,
    /// A comdat.
    Comdat,
    /// `attributes #N`
    Attributes,
    /// Numbered or named metadata.
    Metadata,
    /// `target`, `source_filename`, `module asm` and `uselistorder`.
    Other,
}

#[derive(Debug, Default)]
struct Index {
    items: Vec<IrItem>,
    /// By name with its sigil, without quotes. Numbered metadata is apart, since there is so much.
    named: FxHashMap<String, usize>,
    metadata: FxHashMap<u32, usize>,
    /// For each item.
    parsed: Vec<OnceLock<Box<Parsed>>>,
    layout: OnceLock<Option<DataLayout>>,
    named_types: OnceLock<NamedTypes>,
    tuples: OnceLock<Tuples>,
}

/// What has been made of an item so far.
#[derive(Debug, Default)]
struct Parsed {
    head: OnceLock<Head>,
    group: OnceLock<Attributes>,
    variable: OnceLock<Option<GlobalVariable>>,
    description: OnceLock<GlobalDescription>,
}

impl IrModule {
    pub(crate) fn new(source: Arc<Source>, opening: Span, code: Span, closing: Span) -> IrModule {
        IrModule { source, opening, code, closing, edited: None, index: OnceLock::new() }
    }

    /// The IR, indented as in the file.
    pub fn text(&self) -> &str {
        self.edited.as_deref().unwrap_or_else(|| self.source.slice(self.code))
    }

    /// Replaces the IR. Its lines must be indented, none less than the first.
    pub fn set_text(&mut self, text: &str) {
        self.edited = Some(text.into());
        self.index = OnceLock::new();
    }

    /// The top-level items in order.
    #[doc(hidden)]
    pub fn items(&self) -> &[IrItem] {
        &self.index().items
    }

    /// The item that `token` (`@f`, `@"a b"`, `!7`, `#0`, `%struct.s`) refers to.
    #[doc(hidden)]
    pub fn item(&self, token: &str) -> Option<&IrItem> {
        let index = self.index();
        let found = match metadata_number(token) {
            Some(number) => index.metadata.get(&number),
            None => index.named.get(&*canonical(token)),
        };
        found.map(|&at| &index.items[at])
    }

    /// The function, variable or alias called `name`, which has no sigil and no quotes.
    #[doc(hidden)]
    pub fn global(&self, name: &str) -> Option<&IrItem> {
        let index = self.index();
        index.named.get(&format!("@{name}")).map(|&at| &index.items[at])
    }

    /// The node `!number`.
    #[doc(hidden)]
    pub fn metadata(&self, number: u32) -> Option<&IrItem> {
        let index = self.index();
        index.metadata.get(&number).map(|&at| &index.items[at])
    }

    /// The function called `name`, defined or declared.
    pub fn function(&self, name: &str) -> Option<IrFunction<'_>> {
        self.function_of(self.global(name)?)
    }

    fn function_of<'a>(&'a self, item: &'a IrItem) -> Option<IrFunction<'a>> {
        let is_function = matches!(item.kind, IrItemKind::Definition | IrItemKind::Declaration);
        let head =
            self.parsed(item).filter(|_| is_function)?.head.get_or_init(|| Head::new(self, item));
        Some(IrFunction { module: self, item, head })
    }

    /// The attributes of the group `token`, such as `#0`.
    fn attribute_group(&self, token: &str) -> Option<&Attributes> {
        let item = self.item(token)?;
        let parse = || Parser::new(self.item_text(item), Some(self)).attribute_group();
        Some(self.parsed(item)?.group.get_or_init(parse))
    }

    fn item_text(&self, item: &IrItem) -> &str {
        &self.text()[item.lines.clone()]
    }

    fn parsed(&self, item: &IrItem) -> Option<&Parsed> {
        let index = self.index();
        let at = index.items.binary_search_by_key(&item.lines.start, |it| it.lines.start).ok()?;
        Some(index.parsed[at].get_or_init(Box::default))
    }

    fn named_types(&self) -> &NamedTypes {
        self.index().named_types.get_or_init(|| NamedTypes::new(self))
    }

    fn tuples(&self) -> &Tuples {
        self.index().tuples.get_or_init(|| Tuples::of_module(self))
    }

    /// The data layout, parsed, so that two can be compared.
    ///
    /// llc puts its target's in the place of the one that is written, or of none. So it tells how
    /// to read this module's types, and is no fact about the code.
    #[doc(hidden)]
    pub fn layout(&self) -> Option<&DataLayout> {
        self.index().layout.get_or_init(|| DataLayout::parse(self.data_layout()?)).as_ref()
    }

    /// Whether two addresses that lie `distance` bytes apart are sure to differ. Addresses wrap at the
    /// width of a pointer, and without a data layout that may be 16 bits.
    #[doc(hidden)]
    pub fn is_within_address_range(&self, distance: u64) -> bool {
        let bits = self.layout().map_or(16, DataLayout::least_index_bits);
        bits >= 64 || distance >> bits == 0
    }

    /// A typed operand, such as the constant expression in a memory operand's backquotes.
    #[doc(hidden)]
    pub fn parse_value(&self, text: &str) -> Option<IrValue> {
        let mut parser = Parser::new(text, Some(self));
        parser.typed_value().filter(|_| parser.at_end()).map(|(_, value)| value)
    }

    /// `target triple`
    pub fn triple(&self) -> Option<&str> {
        self.target_line("triple")
    }

    /// `target datalayout`
    pub fn data_layout(&self) -> Option<&str> {
        self.target_line("datalayout")
    }

    /// Needs no index, so that choosing a target costs nothing on a large module.
    fn target_line(&self, key: &str) -> Option<&str> {
        let text = self.text();
        memchr::memmem::find_iter(text.as_bytes(), key).find_map(|at| {
            let before = text[..at].trim_end().strip_suffix("target")?;
            let before = before.trim_end_matches([' ', '\t']);
            let mut tokens = ir_tokens(&text[at..]).map(|(_, token)| token);
            let (equals, value) = (tokens.nth(1)?, tokens.next()?.trim_matches('"'));
            let first = before.is_empty() || before.ends_with('\n');
            (first && equals == "=" && !value.is_empty()).then_some(value)
        })
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| Arc::new(Index::new(self.text())))
    }
}

fn metadata_number(token: &str) -> Option<u32> {
    token.strip_prefix('!')?.parse().ok()
}

/// `token` with its sigil and without quotes.
fn canonical(token: &str) -> Cow<'_, str> {
    match token.split_at_checked(1) {
        Some((sigil, name)) if name.starts_with('"') => format!("{sigil}{}", unquote(name)).into(),
        _ => token.into(),
    }
}

impl Index {
    /// An item begins on a line that is outside all braces and looks like the start of one.
    fn new(text: &str) -> Index {
        let mut index = Index::default();
        let mut depth = 0isize;
        for (start, line) in lines(text, 0..text.len()) {
            if let Some((kind, name)) = (depth <= 0).then(|| item_at(text, start, line)).flatten() {
                let at = index.items.len();
                match metadata_number(&text[name.clone()]) {
                    Some(number) => index.metadata.insert(number, at),
                    None => index.named.insert(canonical(&text[name.clone()]).into_owned(), at),
                };
                index.items.push(IrItem { kind, name, lines: start..start });
                depth = 0;
            }
            if let Some(item) = index.items.last_mut() {
                item.lines.end = start + line.len();
            }
            if memchr::memchr2(b'{', b'}', line.as_bytes()).is_some() {
                let step = |token| isize::from(token == "{") - isize::from(token == "}");
                depth += ir_tokens(line).map(|(_, token)| step(token)).sum::<isize>();
            }
        }
        index.parsed.resize_with(index.items.len(), OnceLock::new);
        index
    }
}

fn item_at(text: &str, start: usize, line: &str) -> Option<(IrItemKind, Range<usize>)> {
    let mut tokens = ir_tokens(line);
    let (_, first) = tokens.next()?;
    let mut assigned = || tokens.next().is_some_and(|(_, token)| token == "=");
    let (kind, sigil) = match (first, first.as_bytes()[0]) {
        ("define", _) => (IrItemKind::Definition, "@"),
        ("declare", _) => (IrItemKind::Declaration, "@"),
        ("attributes", _) => (IrItemKind::Attributes, "#"),
        ("target" | "source_filename" | "module" | "uselistorder" | "uselistorder_bb", _) => {
            (IrItemKind::Other, "")
        }
        (_, b'@') if assigned() => (IrItemKind::Global, ""),
        (_, b'%') if assigned() => (IrItemKind::Type, ""),
        (_, b'$') if assigned() => (IrItemKind::Comdat, ""),
        (_, b'!') if assigned() => (IrItemKind::Metadata, ""),
        _ => return None,
    };
    // The name may be on a later line, but not far off.
    let mut tokens = ir_tokens(&text[start..]).take(4096);
    let (at, name) = tokens.find(|(_, token)| token.starts_with(sigil))?;
    Some((kind, start + at..start + at + name.len()))
}
