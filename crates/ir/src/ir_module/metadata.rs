//! Metadata tuples, and identities for them that do not depend on their numbers.
//!
//! LLVM takes two tuples with the same operands for one node, unless they are `distinct` or name
//! themselves, as alias scopes do. So a node's identity is a digest of those of its operands, and for
//! a distinct node also of its rank among those that look the same. Different nodes of one file thus
//! never share an identity, and claims that are equal in two files say the same in both.

use rustc_hash::FxHashMap;

use super::digest::Digest;
use super::order::needs_first;
use super::parser::{Parser, canonical_string};
use super::values::IrValue;
use super::{IrItemKind, IrModule};
use crate::{Function, Metadata};

/// An operand of a metadata tuple.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MetadataOperand {
    /// `!7`
    Node(u32),
    /// `!"text"`, with its quotes.
    String(String),
    /// A constant, with its type.
    Value(String, IrValue),
    /// `!{...}`, written in place.
    Tuple(Vec<MetadataOperand>),
    /// `null`
    Null,
}

impl MetadataOperand {
    /// The number, if this is an integer that fits.
    pub fn as_u64(&self) -> Option<u64> {
        let MetadataOperand::Value(_, IrValue::Bits(bits)) = self else { return None };
        bits.try_into().ok()
    }
}

#[derive(Debug)]
struct Tuple {
    number: u32,
    is_distinct: bool,
    operands: Vec<MetadataOperand>,
}

impl Parser<'_> {
    fn tuple(&mut self) -> Option<Vec<MetadataOperand>> {
        self.expect("!").and_then(|()| self.expect("{"))?;
        self.nested(|parser| parser.list("}", Parser::metadata_operand))
    }

    fn metadata_operand(&mut self) -> Option<MetadataOperand> {
        Some(match self.next.strip_prefix('!') {
            Some("") => MetadataOperand::Tuple(self.tuple()?),
            Some(text) if text.starts_with('"') => {
                MetadataOperand::String(canonical_string(&self.bump()[1..]).into_owned())
            }
            Some(_) => MetadataOperand::Node(self.bump()[1..].parse().ok()?),
            None if self.eat("null") => MetadataOperand::Null,
            None => {
                let (ty, value) = self.typed_value()?;
                MetadataOperand::Value(self.types().spell(&ty), value)
            }
        })
    }

    /// What follows `!number =`.
    fn numbered_tuple(&mut self, number: u32) -> Option<Tuple> {
        Some(Tuple { number, is_distinct: self.eat("distinct"), operands: self.tuple()? })
    }
}

/// The tuples of a module or of a machine function.
#[derive(Debug, Default)]
pub(super) struct Tuples {
    operands: FxHashMap<u32, Vec<MetadataOperand>>,
    identities: FxHashMap<u32, Digest>,
    /// How many distinct nodes have each look.
    ranks: FxHashMap<Digest, u32>,
}

fn nodes_in(operands: &[MetadataOperand], found: &mut Vec<u32>) {
    for operand in operands {
        match operand {
            MetadataOperand::Node(number) => found.push(*number),
            MetadataOperand::Tuple(inner) => nodes_in(inner, found),
            _ => {}
        }
    }
}

/// The operands as text, with each node as `spell` gives it.
fn look(operands: &[MetadataOperand], spell: &dyn Fn(u32) -> Option<String>) -> Option<String> {
    let texts = operands.iter().map(|operand| match operand {
        MetadataOperand::Node(number) => spell(*number),
        MetadataOperand::String(text) => Some(text.clone()),
        MetadataOperand::Value(ty, value) => Some(format!("{ty} {value}")),
        MetadataOperand::Tuple(inner) => Some(Digest::of(&look(inner, spell)?).to_string()),
        MetadataOperand::Null => Some("null".to_owned()),
    });
    Some(texts.collect::<Option<Vec<String>>>()?.join(", "))
}

impl Tuples {
    pub(super) fn of_module(module: &IrModule) -> Tuples {
        let items = module.items().iter().filter(|item| item.kind == IrItemKind::Metadata);
        let tuples = items.filter_map(|item| {
            let mut parser = Parser::new(module.item_text(item), Some(module));
            let number = parser.bump().get(1..)?.parse().ok().filter(|_| parser.eat("="))?;
            parser.numbered_tuple(number)
        });
        Tuples::new(tuples.collect(), &Tuples::default())
    }

    fn new(mut tuples: Vec<Tuple>, outer: &Tuples) -> Tuples {
        tuples.sort_by_key(|tuple| tuple.number);
        let indices = FxHashMap::from_iter(tuples.iter().map(|tuple| tuple.number).zip(0..));
        let needs = tuples.iter_mut().map(|tuple| {
            let mut nodes = Vec::new();
            nodes_in(&tuple.operands, &mut nodes);
            tuple.is_distinct |= nodes.contains(&tuple.number);
            let others = nodes.iter().filter(|&&node| node != tuple.number);
            others.filter_map(|node| indices.get(node).copied()).collect()
        });
        let mut table = Tuples::default();
        for index in needs_first(&Vec::from_iter(needs)) {
            let Tuple { number, is_distinct, operands } = &tuples[index];
            let spell = |node| match table.identity(outer, node) {
                _ if node == *number => Some("self".to_owned()),
                identity => Some(identity?.to_string()),
            };
            let Some(mut identity) = look(operands, &spell).map(|it| Digest::of(&it)) else {
                continue;
            };
            if *is_distinct {
                let before = outer.ranks.get(&identity).copied().unwrap_or(0);
                let rank = table.ranks.entry(identity).or_insert(before);
                *rank += 1;
                identity = Digest::of(&format!("distinct {rank} {identity}"));
            }
            table.identities.insert(*number, identity);
        }
        table.operands = tuples.into_iter().map(|tuple| (tuple.number, tuple.operands)).collect();
        table
    }

    fn identity(&self, outer: &Tuples, number: u32) -> Option<Digest> {
        outer.identities.get(&number).or(self.identities.get(&number)).copied()
    }

    fn describe(
        &self,
        outer: &Tuples,
        node: Metadata,
        module: Option<&IrModule>,
    ) -> Option<Digest> {
        let text = match node {
            Metadata::Numbered(number) => return self.identity(outer, number),
            Metadata::Inline(text) => text.as_str(),
        };
        let mut parser = Parser::new(text, module);
        if let Some(operands) = parser.attempt(Parser::tuple) {
            let spell = |node| Some(self.identity(outer, node)?.to_string());
            return look(&operands, &spell).map(|it| Digest::of(&it));
        }
        let is_numbered = |(_, token): (usize, &str)| super::metadata_number(token).is_some();
        (!super::ir_tokens(text).any(is_numbered)).then(|| Digest::of(&parser.remainder()))
    }
}

/// The identities of the metadata that one machine function can name: the module's and its own.
///
/// Make one for each function, and compare `before.get(a)` with `after.get(b)`. `None` says that
/// nothing is known, and must not be taken as equal to `None`.
#[derive(Debug)]
pub struct MetadataIdentities<'a> {
    module: Option<&'a IrModule>,
    own: Tuples,
}

impl<'a> MetadataIdentities<'a> {
    /// It is cheap unless the function has `machineMetadataNodes`.
    pub fn new(module: Option<&'a IrModule>, function: &Function) -> MetadataIdentities<'a> {
        let nodes = function.info().machine_metadata_nodes.iter();
        let tuples =
            nodes.filter_map(|(number, text)| Parser::new(text, module).numbered_tuple(*number));
        let tuples = Vec::from_iter(tuples);
        let own = match module.filter(|_| !tuples.is_empty()) {
            Some(module) => Tuples::new(tuples, module.tuples()),
            None => Tuples::new(tuples, &Tuples::default()),
        };
        MetadataIdentities { module, own }
    }

    /// As [`IrModule::describe_metadata`].
    pub fn get(&self, node: Metadata) -> Option<Digest> {
        self.own.describe(self.module.map_or(&self.own, IrModule::tuples), node, self.module)
    }
}

impl IrModule {
    /// An identity for `node` that is the same in every file that has the node, whatever its number.
    ///
    /// Tuples have one, and so all that `!tbaa`, `!range`, `!alias.scope` and `!noalias` name. Debug
    /// information has none. [`MetadataIdentities`] also knows a function's `machineMetadataNodes`.
    #[doc(hidden)]
    pub fn describe_metadata(&self, node: Metadata) -> Option<Digest> {
        self.tuples().describe(self.tuples(), node, Some(self))
    }

    /// The operands of `!number`, if it is a tuple.
    #[doc(hidden)]
    pub fn metadata_operands(&self, number: u32) -> Option<&[MetadataOperand]> {
        self.tuples().operands.get(&number).map(Vec::as_slice)
    }

    /// The entries of `!llvm.module.flags`, sorted: each name without quotes, and its value as
    /// canonical text, such as `("PIC Level", "0x2")`. How a flag is merged on linking is left out.
    #[doc(hidden)]
    pub fn module_flags(&self) -> Vec<(String, String)> {
        let Some(item) = self.item("!llvm.module.flags") else { return Vec::new() };
        let mut parser = Parser::new(self.item_text(item), Some(self));
        parser.bump();
        let listed = parser.expect("=").and_then(|()| parser.tuple()).unwrap_or_default();
        let flags = listed.iter().filter_map(|entry| {
            let operands = match entry {
                MetadataOperand::Node(number) => self.metadata_operands(*number)?,
                MetadataOperand::Tuple(operands) => operands,
                _ => return None,
            };
            let [_, MetadataOperand::String(name), value] = operands else { return None };
            let spell = |node| Some(self.describe_metadata(Metadata::Numbered(node))?.to_string());
            let value = match value {
                MetadataOperand::Value(_, value) => value.to_string(),
                _ => look(std::slice::from_ref(value), &spell).unwrap_or_default(),
            };
            Some((crate::operand::unquote(name).into_owned(), value))
        });
        let mut flags = Vec::from_iter(flags);
        flags.sort_unstable();
        flags
    }
}
