//! `%` names, and the entities that they stand for.

use std::ops::Range;

use super::scanner::{Scanner, in_name};
use super::{Parsed, Reader};
use crate::*;

/// How text refers to an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Name {
    Block(u32),
    VReg(VRegName),
    Stack { fixed: bool, id: u32 },
    Constant(u32),
    JumpTable(u32),
}

impl Scanner<'_> {
    /// A `%` name, without the IR name that may follow a block's or a stack object's number.
    pub(super) fn name(&mut self) -> Parsed<Name> {
        self.expect(b'%')?;
        if self.adjacent().is_ascii_digit() {
            return Ok(Name::VReg(VRegName::Number(self.number()?)));
        }
        let word = self.take(|byte| byte != b'.' && in_name(byte));
        let numbered = matches!(self.rest().as_bytes(), [b'.', b'0'..=b'9', ..]);
        let make: fn(u32) -> Name = match word {
            "" => return self.expected("a name or a number after `%`"),
            "bb" if numbered => Name::Block,
            "stack" if numbered => |id| Name::Stack { fixed: false, id },
            "fixed-stack" if numbered => |id| Name::Stack { fixed: true, id },
            "const" if numbered => Name::Constant,
            "jump-table" if numbered => Name::JumpTable,
            _ => return Ok(Name::VReg(VRegName::Named(Symbol::new(word)))),
        };
        self.at += 1;
        Ok(make(self.number()?))
    }
}

/// All `%` names in `text`, whatever its form, with their places.
pub(crate) fn mentions(text: &str) -> impl Iterator<Item = (Name, Range<usize>)> {
    memchr::memchr_iter(b'%', text.as_bytes()).filter_map(|at| {
        let mut scan = Scanner::new(text, Span::new(at, text.len()));
        let foreign = ["%ir.", "%ir-block.", "%subreg."].iter().any(|p| scan.rest().starts_with(p));
        let name = scan.name().ok().filter(|_| !foreign)?;
        Some((name, at..scan.at))
    })
}

impl Reader<'_> {
    /// The entity called `name`. The first mention makes it, as yet undeclared.
    pub(super) fn entity(&mut self, name: Name) -> Entity {
        let function = &mut self.function;
        *self.entities.entry(name).or_insert_with(|| match name {
            Name::Block(number) => {
                function.next_block = function.next_block.max(number + 1);
                Entity::Block(function.blocks.push(BlockData { number, ..Default::default() }))
            }
            Name::VReg(name) => {
                if let VRegName::Number(number) = name {
                    function.next_vreg = function.next_vreg.max(number + 1);
                }
                Entity::VReg(function.vregs.push(VRegData::named(name)))
            }
            Name::Stack { fixed, id } => {
                let data = StackObjectData { id, fixed, ..Default::default() };
                Entity::Stack(function.objects.push(data))
            }
            Name::Constant(id) => {
                Entity::Constant(function.constants.push(ConstantData { id, ..Default::default() }))
            }
            Name::JumpTable(id) => {
                let data = JumpTableData { id, ..Default::default() };
                Entity::JumpTable(function.jump_tables.push(data))
            }
        })
    }

    /// Takes a `%` name, with the IR name behind it.
    pub(super) fn reference(&mut self) -> Parsed<Entity> {
        let name = self.scan.name()?;
        let entity = self.entity(name);
        if self.scan.adjacent() == b'.' && matches!(entity, Entity::Block(_) | Entity::Stack(_)) {
            self.scan.at += 1;
            // llc writes an object's name bare, whatever is in it.
            let known =
                if let Entity::Stack(slot) = entity { self.function[slot].name } else { None };
            let known = known.map_or("", Symbol::as_str);
            if self.quoted_name().is_none() {
                self.scan.at += if self.scan.rest().starts_with(known) { known.len() } else { 0 };
                self.scan.take(in_name);
            }
        }
        Ok(entity)
    }

    /// Takes a name in quotes, if one stands right here.
    pub(super) fn quoted_name(&mut self) -> Option<Symbol> {
        let mut ahead = Some(self.scan).filter(|scan| scan.adjacent() == b'"')?;
        let name = Symbol::new(&ahead.ir_name().ok()?.decoded());
        self.scan = ahead;
        Some(name)
    }

    pub(super) fn block_reference(&mut self) -> Parsed<Block> {
        let before = self.scan;
        match if before.peek() == b'%' { Some(self.reference()?) } else { None } {
            Some(Entity::Block(block)) => Ok(block),
            _ => before.expected("a block, such as `%bb.1`"),
        }
    }

    /// Keeps `text`, which is not understood, and pins all that it mentions.
    pub(super) fn unknown(&mut self, text: &str) -> Symbol {
        self.pin(text);
        Symbol::new(text)
    }

    pub(super) fn pin(&mut self, text: &str) {
        for (name, _) in mentions(text) {
            let entity = self.entity(name);
            self.function.pinned.insert(entity);
        }
    }
}
