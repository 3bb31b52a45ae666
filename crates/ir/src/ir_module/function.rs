//! A function of the IR module.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use super::signature::Head;
use super::{Definitions, IrItem, IrItemKind, IrModule, Signature, ir_tokens};
use crate::operand::unquote;

/// A function of the IR module.
#[derive(Clone)]
pub struct IrFunction<'a> {
    pub(super) module: &'a IrModule,
    pub(super) item: &'a IrItem,
    pub(super) head: &'a Head,
}

impl std::fmt::Debug for IrFunction<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("IrFunction").field(self.signature()).finish()
    }
}

impl<'a> IrFunction<'a> {
    /// Its linkage, convention, result, parameters and attributes, in canonical form. They are parsed
    /// once for each module.
    #[doc(hidden)]
    pub fn signature(&self) -> &'a Signature {
        &self.head.signature
    }

    /// An index of the instructions that define its values. It is made on each call.
    #[doc(hidden)]
    pub fn definitions(&self) -> Definitions<'a> {
        Definitions::new(self.module, self.body().unwrap_or(""))
    }

    fn quoted_attribute(&self, name: &str) -> Option<&'a str> {
        let is_it = |key: &str| key.starts_with('"') && unquote(key) == name;
        self.head.written.list().iter().find(|(key, _)| is_it(key)).map(|(_, value)| value.as_str())
    }

    /// Whether it has the attribute `name`: a keyword such as `optnone` or `personality`, or a
    /// quoted one, given here without its quotes.
    pub fn has_attribute(&self, name: &str) -> bool {
        self.head.written.has(name) || self.quoted_attribute(name).is_some()
    }

    /// The value of the attribute `"name"="value"`.
    pub fn attribute(&self, name: &str) -> Option<Cow<'a, str>> {
        self.quoted_attribute(name).map(Cow::Borrowed)
    }

    /// The words between `define` and the name: linkage, calling convention and return type.
    #[doc(hidden)]
    pub fn prefix_words(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let text = &self.module.text()[self.item.lines.start..self.item.name.start];
        ir_tokens(text).map(|(_, token)| token).skip(1)
    }

    /// The parameters with their parentheses.
    #[doc(hidden)]
    pub fn parameters(&self) -> &'a str {
        &self.module.text()[self.head.parameters.clone()]
    }

    /// Whether it takes `...`.
    pub fn is_variadic(&self) -> bool {
        self.signature().is_variadic
    }

    /// The text from the opening brace on; `None` for a declaration.
    #[doc(hidden)]
    pub fn body(&self) -> Option<&'a str> {
        (self.item.kind == IrItemKind::Definition)
            .then(|| &self.module.text()[self.head.body.clone()])
    }

    /// The names of the values and blocks that its text mentions, without sigils and quotes.
    /// Unnamed ones may be missing, since IR need not write their numbers.
    #[doc(hidden)]
    pub fn local_names(&self) -> FxHashSet<Cow<'a, str>> {
        let tokens = ir_tokens(self.parameters()).chain(ir_tokens(self.body().unwrap_or("")));
        let mut previous = "";
        let names = tokens.filter_map(|(_, token)| {
            let label = std::mem::replace(&mut previous, token);
            if token == ":" { Some(label) } else { token.strip_prefix('%') }
        });
        names.map(unquote).collect()
    }
}
