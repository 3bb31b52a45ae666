//! The IR's types: their syntax, their sizes, and a spelling that does not depend on their names.

use rustc_hash::FxHashMap;

use super::digest::Digest;
use super::order::needs_first;
use super::parser::{Parser, canonical_name, canonical_string};
use super::{DataLayout, IrItemKind, IrModule};

/// A named type whose expansion is longer than this is spelled as a digest.
const LONGEST_SPELLING: usize = 200;

/// The floating-point types, each with its width.
const FLOATS: [(&str, u64); 7] = [
    ("half", 16),
    ("bfloat", 16),
    ("float", 32),
    ("double", 64),
    ("x86_fp80", 80),
    ("fp128", 128),
    ("ppc_fp128", 128),
];

/// The types that are one word and have no size.
const PLAIN: [&str; 6] = ["void", "label", "metadata", "token", "x86_mmx", "x86_amx"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum IrType {
    Integer(u64),
    Float(&'static str, u64),
    /// With its address space. What a pointer of LLVM 14 points to is dropped, as llc drops it.
    Pointer(u64),
    Array(u64, Box<IrType>),
    Vector {
        count: u64,
        is_scalable: bool,
        element: Box<IrType>,
    },
    Struct {
        fields: Vec<IrType>,
        is_packed: bool,
    },
    Function {
        result: Box<IrType>,
        parameters: Vec<IrType>,
    },
    /// `target("name", types, numbers)`, with the name and the numbers as `Other`.
    Target(Vec<IrType>),
    Named(String),
    /// `void`, `opaque`, the `...` of a function type, or a word of a newer LLVM.
    Other(String),
}

impl IrType {
    fn parts(&self) -> impl Iterator<Item = &IrType> {
        let (one, many): (Option<&IrType>, &[IrType]) = match self {
            IrType::Array(_, element) | IrType::Vector { element, .. } => (Some(element), &[]),
            IrType::Struct { fields, .. } | IrType::Target(fields) => (None, fields),
            IrType::Function { result, parameters } => (Some(result), parameters),
            _ => (None, &[]),
        };
        one.into_iter().chain(many)
    }
}

fn integer_bits(word: &str) -> Option<u64> {
    word.strip_prefix('i')?.parse::<u32>().ok().map(u64::from).filter(|&bits| bits > 0)
}

impl<'a> Parser<'a> {
    pub(super) fn types(&self) -> Types<'a> {
        Types { module: self.module }
    }

    /// Whether a type that is known begins here.
    pub(super) fn at_type(&self) -> bool {
        let word = self.next;
        word.starts_with(['%', '[', '{', '<'])
            || matches!(word, "ptr" | "target")
            || integer_bits(word).is_some()
            || PLAIN.contains(&word)
            || FLOATS.iter().any(|float| float.0 == word)
    }

    pub(super) fn ty(&mut self) -> Option<IrType> {
        self.nested(|parser| {
            let mut ty = parser.simple_type()?;
            loop {
                ty = match parser.next {
                    "*" | "addrspace" => {
                        let space = parser.address_space()?;
                        parser.expect("*").map(|()| IrType::Pointer(space))?
                    }
                    "(" if !matches!(ty, IrType::Function { .. }) => {
                        parser.bump();
                        let parameters = parser.list(")", Parser::ty)?;
                        IrType::Function { result: Box::new(ty), parameters }
                    }
                    _ => return Some(ty),
                };
            }
        })
    }

    fn address_space(&mut self) -> Option<u64> {
        if self.eat("addrspace") { self.parenthesized()?.parse().ok() } else { Some(0) }
    }

    fn simple_type(&mut self) -> Option<IrType> {
        let is_word = self.at_word();
        Some(match self.bump() {
            "ptr" => IrType::Pointer(self.address_space()?),
            "{" => IrType::Struct { fields: self.list("}", Parser::ty)?, is_packed: false },
            "<" if self.eat("{") => {
                let fields = self.list("}", Parser::ty)?;
                self.expect(">").map(|()| IrType::Struct { fields, is_packed: true })?
            }
            "<" => {
                let is_scalable = self.eat("vscale") && self.eat("x");
                let (count, element) = self.elements(">")?;
                IrType::Vector { count, is_scalable, element }
            }
            "[" => self.elements("]").map(|(count, element)| IrType::Array(count, element))?,
            "target" => {
                self.expect("(")?;
                IrType::Target(self.list(")", |parser| match parser.at_type() {
                    true => parser.ty(),
                    false if parser.at_end() => None,
                    false => Some(IrType::Other(canonical_string(parser.bump()).into_owned())),
                })?)
            }
            name if name.starts_with('%') => IrType::Named(canonical_name(&name[1..]).into_owned()),
            word if is_word || word == "..." => {
                let float = FLOATS.iter().find(|float| float.0 == word);
                (integer_bits(word).map(IrType::Integer))
                    .or(float.map(|&(name, bits)| IrType::Float(name, bits)))
                    .unwrap_or_else(|| IrType::Other(word.to_owned()))
            }
            _ => return None,
        })
    }

    fn elements(&mut self, close: &str) -> Option<(u64, Box<IrType>)> {
        let count = self.number()?;
        self.expect("x")?;
        let element = self.ty()?;
        self.expect(close).map(|()| (count, Box::new(element)))
    }
}

/// How a type lies in memory, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    /// What a store writes.
    pub(super) size: u64,
    /// The distance between two in an array.
    pub(super) stride: u64,
    pub(super) alignment: u64,
}

#[derive(Debug)]
struct NamedType {
    body: IrType,
    shape: Option<Shape>,
    spelling: String,
}

/// The named types of a module. One that contains itself, which LLVM forbids, is left out.
#[derive(Debug, Default)]
pub(super) struct NamedTypes(FxHashMap<String, NamedType>);

impl NamedTypes {
    pub(super) fn new(module: &IrModule) -> NamedTypes {
        let items = module.items().iter().filter(|item| item.kind == IrItemKind::Type);
        let definitions = items.filter_map(|item| {
            let mut parser = Parser::new(module.item_text(item), None);
            let name = canonical_name(parser.bump().get(1..)?).into_owned();
            parser.expect("=").and_then(|()| parser.expect("type"))?;
            Some((name, parser.ty()?))
        });
        let definitions = Vec::from_iter(definitions);
        let indices = FxHashMap::from_iter(definitions.iter().map(|it| it.0.as_str()).zip(0..));
        let needs = definitions.iter().map(|(_, body)| {
            let (mut pending, mut needs) = (vec![body], Vec::new());
            while let Some(ty) = pending.pop() {
                pending.extend(ty.parts());
                if let IrType::Named(name) = ty {
                    needs.extend(indices.get(name.as_str()));
                }
            }
            needs
        });
        let mut named = NamedTypes::default();
        for index in needs_first(&Vec::from_iter(needs)) {
            let (name, body) = definitions[index].clone();
            let scope = Scope { layout: module.layout(), named: &|name| named.0.get(name) };
            let (shape, mut spelling) = (scope.shape(&body), scope.spell(&body));
            if spelling.len() > LONGEST_SPELLING {
                spelling = Digest::of(&spelling).to_string();
            }
            named.0.insert(name, NamedType { body, shape, spelling });
        }
        named
    }
}

/// Answers questions about types, with a module's names and data layout if there is a module.
///
/// llc gives a module that has no data layout its target's. A size is then known only if it is the
/// same on every target: that of a power of two bytes, and of aggregates of those without padding.
#[derive(Clone, Copy)]
pub(super) struct Types<'a> {
    module: Option<&'a IrModule>,
}

impl<'a> Types<'a> {
    pub(super) fn layout(self) -> Option<&'a DataLayout> {
        self.module?.layout()
    }

    fn with<T>(self, ask: impl FnOnce(Scope<'_, 'a>) -> T) -> T {
        ask(Scope { layout: self.layout(), named: &|name| self.module?.named_types().0.get(name) })
    }

    /// The body of `ty`, if it is a name that has one.
    pub(super) fn resolve<'t>(self, ty: &'t IrType) -> &'t IrType
    where
        'a: 't,
    {
        let IrType::Named(name) = ty else { return ty };
        self.with(|scope| (scope.named)(name)).map_or(ty, |named| &named.body)
    }

    pub(super) fn shape(self, ty: &IrType) -> Option<Shape> {
        self.with(|scope| scope.shape(ty))
    }

    /// Where each field of a struct begins.
    pub(super) fn offsets(self, fields: &[IrType], is_packed: bool) -> Option<Vec<u64>> {
        self.with(|scope| scope.place_fields(fields, is_packed)).map(|(offsets, ..)| offsets)
    }

    pub(super) fn spell(self, ty: &IrType) -> String {
        self.with(|scope| scope.spell(ty))
    }
}

/// The named types that are known so far. It recurses only on the depth of a type's own text.
struct Scope<'s, 'a> {
    layout: Option<&'a DataLayout>,
    named: &'s dyn Fn(&str) -> Option<&'a NamedType>,
}

impl Scope<'_, '_> {
    fn scalar_bits(&self, ty: &IrType) -> Option<u64> {
        match *ty {
            IrType::Integer(bits) | IrType::Float(_, bits) => Some(bits),
            IrType::Pointer(space) => Some(self.layout?.pointer_shape(space).0),
            _ => None,
        }
    }

    fn shape(&self, ty: &IrType) -> Option<Shape> {
        let of_kind = |kind, bits: u64| {
            let natural = Some(bits.div_ceil(8)).filter(|bytes| bytes.is_power_of_two());
            Some((bits, self.layout.map_or(natural, |layout| layout.alignment(kind, bits))?))
        };
        let (bits, alignment) = match ty {
            &IrType::Integer(bits) => of_kind(b'i', bits)?,
            &IrType::Float(_, bits) => of_kind(b'f', bits)?,
            &IrType::Pointer(space) => self.layout?.pointer_shape(space),
            IrType::Vector { count, is_scalable: false, element } => {
                of_kind(b'v', self.scalar_bits(element)?.checked_mul(*count)?)?
            }
            IrType::Array(count, element) => {
                let Shape { stride, alignment, .. } = self.shape(element)?;
                let size = stride.checked_mul(*count)?;
                return Some(Shape { size, stride: size, alignment });
            }
            IrType::Struct { fields, is_packed } => return self.of_struct(fields, *is_packed),
            IrType::Named(name) => return (self.named)(name)?.shape,
            _ => return None,
        };
        let size = bits.div_ceil(8);
        Some(Shape { size, stride: size.checked_next_multiple_of(alignment)?, alignment })
    }

    fn pad(&self, end: u64, alignment: u64) -> Option<u64> {
        end.checked_next_multiple_of(alignment).filter(|&it| it == end || self.layout.is_some())
    }

    /// Where each field begins, where the last ends, and the largest alignment among them.
    fn place_fields(&self, fields: &[IrType], is_packed: bool) -> Option<(Vec<u64>, u64, u64)> {
        let (mut offsets, mut end, mut alignment) = (Vec::with_capacity(fields.len()), 0, 1);
        for field in fields {
            let shape = self.shape(field)?;
            let needed = if is_packed { 1 } else { shape.alignment };
            let offset = self.pad(end, needed)?;
            offsets.push(offset);
            (end, alignment) = (offset.checked_add(shape.stride)?, alignment.max(needed));
        }
        Some((offsets, end, alignment))
    }

    fn of_struct(&self, fields: &[IrType], is_packed: bool) -> Option<Shape> {
        let (_, end, mut alignment) = self.place_fields(fields, is_packed)?;
        let size = self.pad(end, alignment)?;
        if let Some(layout) = self.layout.filter(|_| !is_packed) {
            alignment = alignment.max(layout.alignment(b'a', 0)?);
        }
        Some(Shape { size, stride: self.pad(size, alignment)?, alignment })
    }

    fn spell(&self, ty: &IrType) -> String {
        let list =
            |types: &[IrType]| Vec::from_iter(types.iter().map(|it| self.spell(it))).join(", ");
        match ty {
            IrType::Integer(bits) => format!("i{bits}"),
            IrType::Float(name, _) => (*name).to_owned(),
            IrType::Pointer(0) => "ptr".to_owned(),
            IrType::Pointer(space) => format!("ptr addrspace({space})"),
            IrType::Array(count, element) => format!("[{count} x {}]", self.spell(element)),
            IrType::Vector { count, is_scalable, element } => {
                let scale = if *is_scalable { "vscale x " } else { "" };
                format!("<{scale}{count} x {}>", self.spell(element))
            }
            IrType::Struct { fields, is_packed: false } => format!("{{ {} }}", list(fields)),
            IrType::Struct { fields, is_packed: true } => format!("<{{ {} }}>", list(fields)),
            IrType::Function { result, parameters } => {
                format!("{} ({})", self.spell(result), list(parameters))
            }
            IrType::Target(parts) => format!("target({})", list(parts)),
            IrType::Named(name) => {
                (self.named)(name).map_or_else(|| format!("%{name}"), |it| it.spelling.clone())
            }
            IrType::Other(word) => word.clone(),
        }
    }
}
