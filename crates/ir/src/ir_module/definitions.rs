//! The instructions that define a function's IR values, each parsed when it is asked for.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::attributes::Attributes;
use super::parser::{Parser, canonical_name};
use super::types::IrType;
use super::values::{IrOperation, IrValue};
use super::{IrModule, ir_tokens};
use crate::IrName;

/// The instructions that can end a block.
const TERMINATORS: [&str; 11] = [
    "ret",
    "br",
    "switch",
    "indirectbr",
    "invoke",
    "callbr",
    "resume",
    "catchswitch",
    "catchret",
    "cleanupret",
    "unreachable",
];

/// Where each value of an IR function is defined.
#[derive(Debug)]
pub struct Definitions<'a> {
    module: &'a IrModule,
    /// The body from behind each `=` on, and whether that is in the entry block.
    texts: FxHashMap<Cow<'a, str>, (&'a str, bool)>,
}

impl<'a> Definitions<'a> {
    pub(super) fn new(module: &'a IrModule, body: &'a str) -> Definitions<'a> {
        let (mut texts, mut previous, mut in_entry) = (FxHashMap::default(), "", true);
        for (at, token) in ir_tokens(body) {
            if let Some(name) = previous.strip_prefix('%').filter(|_| token == "=") {
                texts.insert(canonical_name(name), (&body[at + 1..], in_entry));
            }
            in_entry = in_entry && !TERMINATORS.contains(&token);
            previous = token;
        }
        Definitions { module, texts }
    }

    /// The instruction that defines `%name`, if it is of a kind that [`IrOperation`] has.
    pub fn get(&self, name: IrName) -> Option<IrOperation> {
        let &(text, in_entry) = self.texts.get(&canonical_name(name.0.as_str()))?;
        Parser::new(text, Some(self.module)).instruction(in_entry)
    }

    /// The address space of `%name`, if an instruction defines it as a pointer.
    pub fn address_space(&self, name: IrName) -> Option<u64> {
        let &(text, _) = self.texts.get(&canonical_name(name.0.as_str()))?;
        Parser::new(text, Some(self.module)).result_address_space()
    }
}

impl Parser<'_> {
    /// The opcode and the flags of an instruction, which end at its first type.
    fn head(&mut self) -> Option<(String, Attributes)> {
        self.eat_any(&["tail", "musttail", "notail"]);
        let (opcode, mut flags) = (self.bump().to_owned(), Attributes::default());
        while !self.at_type() {
            self.attribute(&mut flags)?;
        }
        Some((opcode, flags))
    }

    fn result_address_space(&mut self) -> Option<u64> {
        match self.head()?.0.as_str() {
            "load" | "phi" | "call" | "invoke" => {}
            "getelementptr" => self.ty().and_then(|_| self.expect(","))?,
            "select" => self.typed_value().and_then(|_| self.expect(","))?,
            "bitcast" | "addrspacecast" | "inttoptr" => {
                self.typed_value().and_then(|_| self.expect("to"))?
            }
            "alloca" => {
                let (_, rest) = self.rest().lines().next()?.rsplit_once(", addrspace(")?;
                return rest.split_once(')')?.0.parse().ok();
            }
            _ => return None,
        }
        if let IrType::Pointer(space) = self.ty()? { Some(space) } else { None }
    }

    fn instruction(&mut self, in_entry: bool) -> Option<IrOperation> {
        let (opcode, flags) = self.head()?;
        match opcode.as_str() {
            "alloca" => {
                self.ty()?;
                let count = self.attempt(|it| it.expect(",").filter(|()| it.at_type()));
                let is_fixed = count.is_none() || matches!(self.typed_value()?.1, IrValue::Bits(_));
                Some(IrOperation::Alloca {
                    is_static: in_entry && is_fixed && !flags.has("inalloca"),
                })
            }
            "call" | "invoke" => {
                self.ty()?;
                let module = self.module?;
                let callee = module.item(self.next).and_then(|item| module.function_of(item));
                let declared =
                    callee.is_some_and(|it| it.signature().result.attributes.has("noalias"));
                Some(IrOperation::Call { is_noalias: declared || flags.has("noalias") })
            }
            "load" => {
                let line = self.rest().lines().next()?;
                Some(IrOperation::Load { is_dereferenceable: line.contains("!dereferenceable") })
            }
            "getelementptr" => self.element_pointer().map(IrOperation::ElementPointer),
            "phi" => {
                let (ty, mut inputs) = (self.ty()?, Vec::new());
                while self.eat("[") {
                    inputs.push(self.value(&ty)?);
                    self.expect(",").map(|()| self.bump()).and_then(|_| self.expect("]"))?;
                    self.eat(",");
                }
                Some(IrOperation::Choice(inputs))
            }
            "select" => {
                self.typed_value()?;
                let mut arm = || self.expect(",").and_then(|()| Some(self.typed_value()?.1));
                Some(IrOperation::Choice(vec![arm()?, arm()?]))
            }
            _ => self.cast(&opcode),
        }
    }
}
