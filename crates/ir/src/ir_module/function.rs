//! The signature and attributes of an IR function.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use super::{IrItem, IrItemKind, IrModule, ir_tokens};
use crate::operand::unquote;

/// A function of the IR module.
#[derive(Clone, Debug)]
pub struct IrFunction<'a> {
    /// From `define` up to the name: linkage, calling convention, return type.
    before_name: &'a str,
    /// The parameters with their parentheses.
    parameters: &'a str,
    /// What stands between the parameters and the body, and the attribute groups that it names.
    attributes: Vec<&'a str>,
    /// From the opening brace on.
    body: Option<&'a str>,
}

impl<'a> IrFunction<'a> {
    pub(super) fn new(module: &'a IrModule, item: &IrItem) -> IrFunction<'a> {
        let text = module.text();
        let rest = text.get(item.name.end..item.lines.end).unwrap_or("");
        let mut tokens = ir_tokens(rest);
        let mut depth = 0isize;
        let close = tokens.find(|&(_, token)| {
            depth += isize::from(token == "(") - isize::from(token == ")");
            depth <= 0
        });
        let close = close.map_or(rest.len(), |(at, token)| at + token.len());
        let open = tokens.find(|&(_, token)| token == "{").map_or(rest.len(), |(at, _)| at);
        let own = &rest[close..open];
        let groups = ir_tokens(own)
            .filter(|(_, token)| token.starts_with('#'))
            .filter_map(|(_, token)| Some(&text[module.item(token)?.lines.clone()]));
        IrFunction {
            before_name: &text[item.lines.start..item.name.start],
            parameters: &rest[..close],
            attributes: std::iter::once(own).chain(groups).collect(),
            body: (item.kind == IrItemKind::Definition).then(|| &rest[open..]),
        }
    }

    fn attribute_tokens(&self) -> impl Iterator<Item = &'a str> {
        self.attributes.iter().flat_map(|text| ir_tokens(text)).map(|(_, token)| token)
    }

    /// Whether it has the attribute `name`: a keyword such as `optnone` or `personality`, or a
    /// quoted one, given here without its quotes.
    pub fn has_attribute(&self, name: &str) -> bool {
        let mut previous = "";
        self.attribute_tokens()
            .any(|token| std::mem::replace(&mut previous, token) != "=" && unquote(token) == name)
    }

    /// The value of the attribute `"name"="value"`.
    pub fn attribute(&self, name: &str) -> Option<Cow<'a, str>> {
        let mut window = ["", ""];
        self.attribute_tokens().find_map(|token| {
            let [key, equals] = std::mem::replace(&mut window, ["", token]);
            window[0] = equals;
            (equals == "=" && unquote(key) == name).then(|| unquote(token))
        })
    }

    /// The words between `define` and the name: linkage, calling convention and return type.
    #[doc(hidden)]
    pub fn prefix_words(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        ir_tokens(self.before_name).map(|(_, token)| token).skip(1)
    }

    /// The parameters with their parentheses.
    #[doc(hidden)]
    pub fn parameters(&self) -> &'a str {
        self.parameters
    }

    /// Whether it takes `...`.
    pub fn is_variadic(&self) -> bool {
        ir_tokens(self.parameters).any(|(_, token)| token == "...")
    }

    /// The text from the opening brace on; `None` for a declaration.
    #[doc(hidden)]
    pub fn body(&self) -> Option<&'a str> {
        self.body
    }

    /// The names of the values and blocks that its text mentions, without sigils and quotes.
    /// Unnamed ones may be missing, since IR need not write their numbers.
    #[doc(hidden)]
    pub fn local_names(&self) -> FxHashSet<Cow<'a, str>> {
        let tokens = ir_tokens(self.parameters).chain(ir_tokens(self.body.unwrap_or("")));
        let mut previous = "";
        let names = tokens.filter_map(|(_, token)| {
            let label = std::mem::replace(&mut previous, token);
            if token == ":" { Some(label) } else { token.strip_prefix('%') }
        });
        names.map(unquote).collect()
    }
}
