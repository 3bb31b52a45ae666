//! Reads memory operands.

use super::operand::is_keyword;
use super::{Parsed, Reader};
use crate::memory::{MEM_FLAG_WORDS, ORDERING_WORDS};
use crate::*;

impl Reader<'_> {
    pub(super) fn memory_operand(&mut self) -> Parsed<MemOperand> {
        self.scan.expect(b'(')?;
        let mut access = MemOperand::new(MemFlags::empty(), MemSize::Unknown, None);
        self.access_flags(&mut access)?;
        if self.scan.eat_word("syncscope") {
            self.scan.expect(b'(')?;
            access.sync_scope = Some(IrName(self.scan.quoted(b'"')?.into()));
            self.scan.expect(b')')?;
        }
        access.ordering = self.ordering();
        access.failure_ordering = self.ordering();
        access.size = match self.scan.peek() {
            b'0'..=b'9' => MemSize::Bytes(self.scan.unsigned()?),
            _ if self.scan.eat(b'(') => MemSize::Type(self.scan.closed_type()?),
            _ if self.scan.eat_word("unknown-size") => MemSize::Unknown,
            _ => return self.scan.expected("the size of the access, such as `(s32)`"),
        };
        if matches!(self.scan.peek_word(), "from" | "into" | "on") {
            self.scan.word();
            access.pointer = Some(self.pointer()?);
            access.offset = self.scan.offset()?;
        }
        while self.scan.eat(b',') {
            access.attributes.push(self.access_attribute()?);
        }
        self.scan.expect(b')')?;
        Ok(access)
    }

    fn access_flags(&mut self, access: &mut MemOperand) -> Parsed<()> {
        let before = self.scan;
        loop {
            let word = match self.scan.peek() {
                b'"' => self.scan.quoted(b'"')?,
                _ => self.scan.word(),
            };
            match MEM_FLAG_WORDS.iter().find(|(name, _)| *name == word) {
                Some(&(_, flag)) => access.flags |= flag,
                None if word == "load" || word == "store" => {
                    access.flags.set(MemFlags::LOAD, word == "load");
                    access
                        .flags
                        .set(MemFlags::STORE, word == "store" || self.scan.eat_word("store"));
                    return Ok(());
                }
                None if word.starts_with('"') || is_keyword(word) => {
                    self.scan.add_word(&mut access.other_flags, word)?;
                }
                None => return before.expected("`load` or `store`"),
            }
        }
    }

    fn ordering(&mut self) -> Option<Ordering> {
        let word = self.scan.peek_word();
        let &(_, ordering) = ORDERING_WORDS.iter().find(|(name, _)| *name == word)?;
        self.scan.word();
        Some(ordering)
    }

    fn pointer(&mut self) -> Parsed<Pointer> {
        let before = self.scan;
        let scan = &mut self.scan;
        Ok(match scan.peek() {
            b'%' if scan.eat_str("%ir.") => Pointer::IrValue(scan.ir_name()?),
            b'%' => match self.reference()? {
                Entity::Stack(object) => Pointer::Object(object),
                _ => return before.expected("an IR value or a stack object"),
            },
            b'@' => Pointer::Global(scan.sigil_name("@")?),
            b'`' => Pointer::IrConstant(scan.quoted(b'`')?.trim_matches('`').into()),
            _ => match scan.word() {
                "stack" => Pointer::Stack,
                "got" => Pointer::Got,
                "jump-table" => Pointer::JumpTable,
                "constant-pool" => Pointer::ConstantPool,
                "unknown-address" => Pointer::Unknown,
                "call-entry" if scan.peek() == b'@' => {
                    Pointer::GlobalCallEntry(scan.sigil_name("@")?)
                }
                "call-entry" => Pointer::ExternalCallEntry(scan.sigil_name("&")?),
                "custom" if scan.peek() == b'"' => {
                    scan.quoted(b'"')?;
                    Pointer::Other(scan.since(before.start()).into())
                }
                _ => {
                    self.scan = before;
                    Pointer::Other(self.unknown_text("what the access points at")?)
                }
            },
        })
    }

    fn access_attribute(&mut self) -> Parsed<MemAttribute> {
        let before = self.scan;
        if self.scan.eat(b'!') {
            let kind = self.scan.symbol("a kind of metadata")?;
            return Ok(MemAttribute::Metadata(kind, self.scan.metadata()?));
        }
        Ok(match self.scan.word() {
            "align" => MemAttribute::Align(self.scan.unsigned()?),
            "basealign" => MemAttribute::BaseAlign(self.scan.unsigned()?),
            "addrspace" => MemAttribute::AddressSpace(self.scan.unsigned()?),
            _ => {
                self.scan = before;
                MemAttribute::Other(self.unknown_text("an attribute, such as `align 4`")?)
            }
        })
    }

    /// Text that is not understood, in the place of `what`.
    pub(super) fn unknown_text(&mut self, what: &str) -> Parsed<Symbol> {
        match self.scan.raw()? {
            "" => self.scan.expected(what),
            text => Ok(self.unknown(text)),
        }
    }
}
