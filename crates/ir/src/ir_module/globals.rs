//! Global variables, and descriptions of globals that can be compared across files.

use super::attributes::{Attributes, UNKNOWN};
use super::constants::globals_in;
use super::linkage::Linkage;
use super::parser::Parser;
use super::signature::{Parameter, Signature};
use super::types::IrType;
use super::values::IrValue;
use super::{IrItem, IrItemKind, IrModule};

/// The attributes that llc adds from its flags. They bear on a function's own code only.
const SUBTARGET: [&str; 3] = ["\"target-cpu\"", "\"target-features\"", "\"tune-cpu\""];

/// What code may take for granted about a global variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GlobalVariable {
    /// How it is linked. The address of an `extern_weak` one may be null.
    pub linkage: Linkage,
    /// Whether nothing writes it while the program runs.
    pub is_constant: bool,
    /// Whether the initializer, and so the size, is the one that the program will have.
    pub is_definitive: bool,
    /// Its address space.
    pub address_space: u64,
    /// Whether each thread has its own.
    pub is_thread_local: bool,
    /// The size of its type in bytes, if the data layout settles it.
    pub size: Option<u64>,
    /// The alignment in bytes: as written, or else the one that its type needs.
    pub alignment: Option<u64>,
}

/// All about a global that bears on code which refers to it.
///
/// It does not depend on white space, the spelling of constants, or the names and numbers of types,
/// attribute groups and metadata. A function's body is no part of it, and nor are the attributes that
/// name its processor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GlobalDescription {
    /// The description.
    pub text: String,
    /// The globals that it mentions, without sigils and quotes, sorted.
    pub globals: Vec<String>,
}

/// A variable, an alias or an ifunc, up to its value.
pub(super) struct Declarator<'a> {
    linkage: Linkage,
    attributes: Attributes,
    /// `global`, `constant`, `alias` or `ifunc`
    pub(super) kind: &'a str,
    has_value: bool,
    pub(super) ty: IrType,
}

impl<'a> Parser<'a> {
    pub(super) fn declarator(&mut self) -> Option<Declarator<'a>> {
        self.bump();
        self.expect("=")?;
        let is_declaration = matches!(self.next, "external" | "extern_weak");
        let (linkage, mut attributes) = (self.linkage(), Attributes::default());
        let kind = loop {
            match self.eat_any(&["global", "constant", "alias", "ifunc"]) {
                Some(kind) => break kind,
                None => self.attribute(&mut attributes)?,
            }
        };
        if attributes.get("addrspace") == Some("0") {
            attributes.remove("addrspace");
        }
        let has_value = !is_declaration || matches!(kind, "alias" | "ifunc");
        Some(Declarator { linkage, attributes, kind, has_value, ty: self.ty()? })
    }

    /// The initializer or the aliasee. The attributes behind it go to `declarator`.
    pub(super) fn global_value(&mut self, declarator: &mut Declarator) -> Option<Option<IrValue>> {
        let value = match declarator.kind {
            "alias" | "ifunc" => {
                self.expect(",")?;
                let ty = if self.at_type() { self.ty()? } else { IrType::Pointer(0) };
                Some(self.value(&ty)?)
            }
            _ if declarator.has_value => Some(self.value(&declarator.ty)?),
            _ => None,
        };
        while !self.at_end() {
            self.eat(",");
            self.attribute(&mut declarator.attributes)?;
        }
        Some(value)
    }
}

fn describe_function(name: &str, signature: &Signature) -> String {
    let Signature { linkage, convention, result, parameters, is_variadic, attributes } = signature;
    // llc gives an intrinsic the signature and the attributes that go with its name.
    if name.starts_with("llvm.") {
        return "intrinsic".to_owned();
    }
    let spell = |Parameter { name: _, ty, attributes }: &Parameter| format!("{ty}{attributes}");
    let mut parameters = Vec::from_iter(parameters.iter().map(spell));
    parameters.extend(is_variadic.then(|| "...".to_owned()));
    let mut attributes = without_own_comdat(attributes.clone(), name);
    SUBTARGET.iter().for_each(|key| _ = attributes.remove(key));
    format!("{linkage} {convention} {} ({}){attributes}", spell(result), parameters.join(", "))
}

/// A bare `comdat` means the one of the global's own name.
fn without_own_comdat(mut attributes: Attributes, name: &str) -> Attributes {
    if attributes.get("comdat").is_some_and(|own| crate::operand::unquote(own) == name) {
        attributes.set("comdat", "");
    }
    attributes
}

impl IrModule {
    /// The variable called `name`, which has no sigil and no quotes. A function, an alias and an ifunc
    /// are none.
    #[doc(hidden)]
    pub fn global_variable(&self, name: &str) -> Option<GlobalVariable> {
        let item = self.global(name).filter(|item| item.kind == IrItemKind::Global)?;
        let parse = || {
            let mut parser = Parser::new(self.item_text(item), Some(self));
            let mut declarator =
                parser.declarator().filter(|it| matches!(it.kind, "global" | "constant"))?;
            parser.global_value(&mut declarator)?;
            let Declarator { linkage, attributes, kind, has_value, ty } = declarator;
            let shape = parser.types().shape(&ty);
            let needed = shape.filter(|_| self.layout().is_some()).map(|shape| shape.alignment);
            Some(GlobalVariable {
                linkage,
                is_constant: kind == "constant",
                is_definitive: has_value
                    && !linkage.is_interposable()
                    && linkage.kind != "appending"
                    && !attributes.has("externally_initialized"),
                address_space: attributes
                    .get("addrspace")
                    .and_then(|it| it.parse().ok())
                    .unwrap_or(0),
                is_thread_local: attributes.has("thread_local"),
                size: shape.map(|shape| shape.stride),
                alignment: attributes.get("align").and_then(|it| it.parse().ok()).or(needed),
            })
        };
        *self.parsed(item)?.variable.get_or_init(parse)
    }

    /// Describes the function, variable, alias or ifunc called `name`, which has no sigil and no
    /// quotes. Where two files give equal descriptions of it and of all that those mention, it means
    /// the same in both. The result is kept, so that asking again is cheap.
    #[doc(hidden)]
    pub fn describe_global(&self, name: &str) -> Option<&GlobalDescription> {
        let item = self.global(name)?;
        Some(self.parsed(item)?.description.get_or_init(|| {
            let text = match self.function_of(item) {
                Some(function) => describe_function(name, function.signature()),
                None => self.describe_variable(name, item),
            };
            GlobalDescription { globals: globals_in(&text), text }
        }))
    }

    fn describe_variable(&self, name: &str, item: &IrItem) -> String {
        let mut parser = Parser::new(self.item_text(item), Some(self));
        let described = parser.attempt(|parser| {
            let mut declarator = parser.declarator()?;
            let value = parser.global_value(&mut declarator)?;
            let Declarator { linkage, attributes, kind, has_value: _, ty } = declarator;
            let (attributes, ty) =
                (without_own_comdat(attributes, name), parser.types().spell(&ty));
            let value = value.map_or(String::new(), |value| format!(" {value}"));
            Some(format!("{linkage}{attributes} {kind} {ty}{value}"))
        });
        described.unwrap_or_else(|| format!("{UNKNOWN} {}", parser.remainder()))
    }
}
