//! Prints memory operands.

use super::instruction::InstPrinter;
use crate::memory::{MEM_FLAG_WORDS, ORDERING_WORDS};
use crate::*;

impl InstPrinter<'_> {
    pub(super) fn memory_operand(&mut self, access: &MemOperand) {
        self.text(&["("]);
        for (word, _) in MEM_FLAG_WORDS.iter().filter(|(_, flag)| access.flags.contains(*flag)) {
            self.text(&[word, " "]);
        }
        self.words(access.other_flags);
        let (direction, preposition) = match access.flags & (MemFlags::LOAD | MemFlags::STORE) {
            MemFlags::LOAD => ("load ", " from "),
            MemFlags::STORE => ("store ", " into "),
            _ => ("load store ", " on "),
        };
        self.text(&[direction]);
        if let Some(scope) = access.sync_scope {
            self.text(&["syncscope(", scope.0.as_str(), ") "]);
        }
        for ordering in [access.ordering, access.failure_ordering].into_iter().flatten() {
            self.text(&[ORDERING_WORDS[ordering as usize].0, " "]);
        }
        match access.size {
            MemSize::Unknown => self.text(&["unknown-size"]),
            MemSize::Bytes(bytes) => write!(self, "{bytes}"),
            MemSize::Type(ty) => self.text(&["(", ty.0.as_str(), ")"]),
        }
        if let Some(pointer) = access.pointer.or((access.offset != 0).then_some(Pointer::Unknown)) {
            self.text(&[preposition]);
            self.pointer(pointer);
            self.offset(access.offset);
        }
        for &attribute in &access.attributes {
            self.attribute(attribute);
        }
        self.text(&[")"]);
    }

    fn pointer(&mut self, pointer: Pointer) {
        match pointer {
            Pointer::IrValue(name) => self.text(&["%ir.", name.0.as_str()]),
            Pointer::Global(name) => self.text(&["@", name.0.as_str()]),
            Pointer::IrConstant(text) => self.text(&["`", text.as_str(), "`"]),
            Pointer::Object(object) => self.stack_object(object),
            Pointer::Stack => self.text(&["stack"]),
            Pointer::Got => self.text(&["got"]),
            Pointer::JumpTable => self.text(&["jump-table"]),
            Pointer::ConstantPool => self.text(&["constant-pool"]),
            Pointer::GlobalCallEntry(name) => self.text(&["call-entry @", name.0.as_str()]),
            Pointer::ExternalCallEntry(name) => self.text(&["call-entry &", name.0.as_str()]),
            Pointer::Unknown => self.text(&["unknown-address"]),
            Pointer::Other(text) => self.text(&[text.as_str()]),
        }
    }

    fn attribute(&mut self, attribute: MemAttribute) {
        match attribute {
            MemAttribute::Align(bytes) => write!(self, ", align {bytes}"),
            MemAttribute::BaseAlign(bytes) => write!(self, ", basealign {bytes}"),
            MemAttribute::AddressSpace(space) => write!(self, ", addrspace {space}"),
            MemAttribute::Metadata(kind, node) => {
                self.text(&[", !", kind.as_str(), " "]);
                self.metadata(node);
            }
            MemAttribute::Other(text) => self.text(&[", ", text.as_str()]),
        }
    }
}
