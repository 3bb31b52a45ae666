//! Attributes of functions, results, parameters and globals, and the words that act like them.

use super::literals;
use super::parser::{Parser, canonical_name, canonical_string};
use super::types::IrType;
use crate::Metadata;
use crate::operand::unquote;

/// The key under which text that is not understood is kept.
pub(super) const UNKNOWN: &str = "?";

/// Attachments that bear only on debugging and on profiles.
const IDLE_METADATA: [&str; 2] = ["!dbg", "!prof"];

/// Keys and values, sorted by key.
///
/// The key of `"name"="value"` keeps its quotes, and its value loses them. The value of `align 8` or
/// `sret(%T)` is canonical text, with named types expanded; that of `nounwind` is empty. Attached
/// metadata has a key such as `!kcfi_type`, and what is not understood has the key `?`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attributes(Vec<(String, String)>);

impl Attributes {
    /// All the keys and values.
    pub fn list(&self) -> &[(String, String)] {
        &self.0
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(own, _)| own.as_str().cmp(key))
    }

    /// The value of `key`.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.position(key).ok().map(|at| self.0[at].1.as_str())
    }

    /// Whether `key` is there.
    pub fn has(&self, key: &str) -> bool {
        self.position(key).is_ok()
    }

    pub(super) fn set(&mut self, key: &str, value: impl Into<String>) {
        match self.position(key) {
            Ok(at) => self.0[at].1 = value.into(),
            Err(at) => self.0.insert(at, (key.to_owned(), value.into())),
        }
    }

    /// Adds to the value of a key that may come several times.
    pub(super) fn append(&mut self, key: &str, value: &str) {
        match self.position(key) {
            Ok(at) => self.0[at].1.extend([" ", value]),
            Err(_) => self.set(key, value),
        }
    }

    pub(super) fn remove(&mut self, key: &str) -> Option<String> {
        self.position(key).ok().map(|at| self.0.remove(at).1)
    }

    pub(super) fn merge(&mut self, other: &Attributes) {
        other.0.iter().for_each(|(key, value)| self.set(key, value));
    }

    /// Puts a function's attributes of older versions into the words that llc reads them as.
    pub(super) fn upgrade_function(&mut self) {
        let mut take = |keys: [(&str, &'static str); 3]| {
            keys.into_iter()
                .filter(|(key, _)| self.remove(key).is_some())
                .fold(None, |_, it| Some(it.1))
        };
        let access = take([("readonly", "read"), ("writeonly", "write"), ("readnone", "none")]);
        let places = take([
            ("inaccessiblemem_or_argmemonly", "argmem inaccessiblemem"),
            ("argmemonly", "argmem"),
            ("inaccessiblememonly", "inaccessiblemem"),
        ]);
        match (access, places) {
            (None, None) => {}
            (Some(access @ "none"), _) | (Some(access), None) => self.set("memory", access),
            (_, Some(places)) => {
                let each =
                    places.split(' ').map(|it| format!("{it}: {}", access.unwrap_or("readwrite")));
                self.set("memory", Vec::from_iter(each).join(", "));
            }
        }
        let non_leaf = self.remove("\"no-frame-pointer-elim-non-leaf\"").map(|_| "non-leaf");
        let frame_pointer = match self.remove("\"no-frame-pointer-elim\"").as_deref() {
            Some("true") => Some("all"),
            Some(_) => non_leaf.or(Some("none")),
            None => non_leaf,
        };
        frame_pointer.into_iter().for_each(|kind| self.set("\"frame-pointer\"", kind));
        if self.remove("\"null-pointer-is-valid\"").is_some_and(|value| value == "true") {
            self.set("null_pointer_is_valid", "");
        }
    }
}

impl std::fmt::Display for Attributes {
    /// Each attribute has a space in front.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|(key, value)| match value.as_str() {
            "" => write!(f, " {key}"),
            _ if key.starts_with('"') => write!(f, " {key}={value:?}"),
            _ => write!(f, " {key}({value})"),
        })
    }
}

impl Parser<'_> {
    /// Takes one attribute, a group or an attachment. On failure, nothing is taken.
    pub(super) fn attribute(&mut self, into: &mut Attributes) -> Option<()> {
        self.attempt(|parser| {
            let is_word = parser.at_word();
            match parser.bump() {
                key if key.starts_with('"') => {
                    let value = if parser.eat("=") { unquote(parser.bump()) } else { "".into() };
                    into.set(&canonical_string(key), value);
                }
                key if key.starts_with('#') => {
                    parser.module?.attribute_group(key).into_iter().for_each(|it| into.merge(it));
                }
                key if key.starts_with('!') => {
                    let node = parser.attachment()?;
                    if !IDLE_METADATA.contains(&key) {
                        let digest = parser.module?.describe_metadata(node);
                        into.append(key, &digest.map_or(UNKNOWN.to_owned(), |it| it.to_string()));
                    }
                }
                "nocapture" => into.set("captures", "none"),
                key if is_word => into.set(key, parser.argument(key)?),
                _ => return None,
            }
            Some(())
        })
    }

    fn attachment(&mut self) -> Option<Metadata> {
        let start = self.rest();
        if let Ok(number) = self.bump().strip_prefix('!')?.parse() {
            return Some(Metadata::Numbered(number));
        }
        let mut depth = 0usize;
        loop {
            depth = match self.bump() {
                "" => return None,
                "(" | "{" => depth + 1,
                ")" | "}" => depth.checked_sub(1)?,
                _ => depth,
            };
            if depth == 0 {
                return Some(Metadata::Inline(
                    start[..start.len() - self.rest().len()].trim().into(),
                ));
            }
        }
    }

    /// What belongs to the keyword `key`.
    fn argument(&mut self, key: &str) -> Option<String> {
        let text = match key {
            "prefix" | "prologue" | "personality" => {
                let (ty, value) = self.typed_value()?;
                format!("{} {value}", self.types().spell(&ty))
            }
            "section" | "partition" | "gc" | "code_model" => {
                canonical_string(self.bump()).into_owned()
            }
            _ if self.eat("=") => self.number::<u64>()?.to_string(),
            "align" | "prefalign" | "cc" if self.next != "(" => self.number::<u64>()?.to_string(),
            _ if self.next != "(" => String::new(),
            "byval" | "byref" | "sret" | "inalloca" | "preallocated" | "elementtype" => {
                self.bump();
                let ty = self.ty().filter(|_| self.eat(")"))?;
                self.types().spell(&ty)
            }
            "range" => {
                self.bump();
                let IrType::Integer(bits) = self.ty()? else { return None };
                let ends =
                    self.list(")", |it| Some(literals::integer(it.bump(), bits)?.to_string()))?;
                format!("i{bits} {}", ends.join(", "))
            }
            "comdat" => canonical_name(self.parenthesized()?.strip_prefix('$')?).into_owned(),
            _ => self.parenthesized()?,
        };
        Some(match (key, text.as_str()) {
            ("uwtable", "async") => String::new(),
            ("vscale_range", only) if !only.contains(',') => format!("{only}, {only}"),
            _ => text,
        })
    }

    /// The attributes of `attributes #N = { ... }`.
    pub(super) fn attribute_group(&mut self) -> Attributes {
        let mut attributes = Attributes::default();
        while !matches!(self.bump(), "{" | "") {}
        // A group cannot name another, and so not itself.
        while !self.next.starts_with(['#', '!']) && self.attribute(&mut attributes).is_some() {}
        if self.next != "}" {
            attributes.set(UNKNOWN, self.remainder());
        }
        attributes
    }
}
