//! All of an IR function but its body.

use std::ops::Range;

use super::attributes::{Attributes, UNKNOWN};
use super::linkage::Linkage;
use super::parser::{Parser, canonical_name};
use super::{IrItem, IrModule};
use crate::{IrName, Symbol};

/// The conventions that are often written as numbers.
const NUMBERED: [(&str, &str); 3] = [("0", "ccc"), ("8", "fastcc"), ("9", "coldcc")];

/// The beginnings of the conventions' keywords that do not end in `cc`.
const FAMILIES: [&str; 6] = ["amdgpu_", "ptx_", "spir_", "aarch64_", "riscv_vls_cc", "cheriot_"];

/// What a `define` or a `declare` says of a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// How it is linked.
    pub linkage: Linkage,
    /// The calling convention: `ccc` if none is written, another keyword, or such as `cc(11)`.
    pub convention: String,
    /// The result. It has no name.
    pub result: Parameter,
    /// The parameters.
    pub parameters: Vec<Parameter>,
    /// Whether it takes `...`.
    pub is_variadic: bool,
    /// The function's attributes, with their groups resolved and in the words of LLVM 22, and its
    /// `section`, `align`, `personality` and the like.
    pub attributes: Attributes,
}

/// A parameter or a result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parameter {
    /// The canonical name; for an unnamed parameter, its number.
    pub name: Option<IrName>,
    /// The type, with named types expanded.
    pub ty: String,
    /// `noalias`, `byval`, `signext`, ...
    pub attributes: Attributes,
}

/// A signature, and where its parts lie in the module's text.
#[derive(Debug)]
pub(super) struct Head {
    pub(super) signature: Signature,
    /// The function's attributes in the words of the file.
    pub(super) written: Attributes,
    /// With their parentheses.
    pub(super) parameters: Range<usize>,
    /// From the opening brace on.
    pub(super) body: Range<usize>,
}

impl Head {
    pub(super) fn new(module: &IrModule, item: &IrItem) -> Head {
        let (text, end) = (module.text(), item.lines.end.max(item.name.end));
        let mut written = Attributes::default();
        let mut parser = Parser::new(&text[item.lines.start..item.name.start], Some(module));
        parser.bump();
        while parser.next.starts_with('!') && parser.attribute(&mut written).is_some() {}
        let (linkage, (convention, result)) = (parser.linkage(), parser.result());

        let mut parser = Parser::new(&text[item.name.end..end], Some(module));
        let mut is_variadic = false;
        let parameters =
            parser.attempt(|it| it.parameters(&mut is_variadic)).unwrap_or_else(|| {
                let list = parser.parenthesized().unwrap_or_default();
                is_variadic = list.ends_with("...");
                written.append(UNKNOWN, &list);
                Vec::new()
            });
        let listed = text[item.name.end..end - parser.rest().len()].trim_end();
        while !matches!(parser.next, "{" | "") {
            if parser.attribute(&mut written).is_none() {
                written.append(UNKNOWN, parser.bump());
            }
        }
        let mut attributes = written.clone();
        attributes.upgrade_function();
        Head {
            signature: Signature {
                linkage,
                convention,
                result,
                parameters,
                is_variadic,
                attributes,
            },
            written,
            parameters: item.name.end..item.name.end + listed.len(),
            body: end - parser.rest().len()..end,
        }
    }
}

impl Parser<'_> {
    /// The convention, the attributes and the type in front of a function's name.
    fn result(&mut self) -> (String, Parameter) {
        let (convention, mut result) = (self.convention(), Parameter::default());
        while !self.at_type() && !self.second().is_empty() {
            if self.attribute(&mut result.attributes).is_none() {
                break;
            }
        }
        let ty = self.attempt(|it| it.ty().filter(|_| it.at_end()));
        result.ty = ty.map(|ty| self.types().spell(&ty)).unwrap_or_else(|| self.remainder());
        (convention, result)
    }

    fn convention(&mut self) -> String {
        let word = self.next;
        let number = match word.strip_prefix("cc") {
            Some("") => {
                self.bump();
                self.bump()
            }
            Some(digits) if digits.parse::<u32>().is_ok() => &self.bump()[2..],
            _ if word.ends_with("cc") || FAMILIES.iter().any(|it| word.starts_with(it)) => {
                self.bump();
                let argument = self.attempt(Parser::parenthesized);
                return argument.map_or_else(|| word.to_owned(), |it| format!("{word}({it})"));
            }
            _ => "0",
        };
        let named = NUMBERED.iter().find(|known| known.0 == number);
        named.map_or_else(|| format!("cc({number})"), |known| known.1.to_owned())
    }

    fn parameters(&mut self, is_variadic: &mut bool) -> Option<Vec<Parameter>> {
        self.expect("(")?;
        let mut unnamed = 0u32;
        let parameters = self.list(")", |parser| {
            if parser.eat("...") {
                *is_variadic = true;
                return Some(None);
            }
            let (ty, mut attributes) = (parser.ty()?, Attributes::default());
            while parser.attribute(&mut attributes).is_some() {}
            let name = match parser.next.starts_with('%') {
                true => canonical_name(&parser.bump()[1..]),
                false => unnamed.to_string().into(),
            };
            unnamed = name.parse::<u32>().map_or(unnamed, |number| number.saturating_add(1));
            let name = Some(IrName(Symbol::new(&name)));
            Some(Some(Parameter { name, ty: parser.types().spell(&ty), attributes }))
        })?;
        Some(parameters.into_iter().flatten().collect())
    }
}
