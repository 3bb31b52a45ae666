//! Constants and initializers as a loader needs them: bytes, and the places that hold addresses.

use super::parser::Parser;
use super::types::{IrType, Types};
use super::values::IrValue;
use super::{IrItemKind, IrModule};
use crate::limits::MAX_NESTING;

/// A constant in memory, with the low byte of each number first. What is `undef` is zero, as in an
/// object file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Image {
    /// Its size in bytes.
    pub size: u64,
    /// Its first bytes. All others are zero.
    pub bytes: Vec<u8>,
    /// The values that depend on addresses, each with its offset and its size.
    pub relocations: Vec<(u64, u64, IrValue)>,
}

/// What a global that is no function stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GlobalContents {
    /// A variable with its initial value.
    Defined(Image),
    /// Another name for this address.
    Alias(IrValue),
}

impl Image {
    /// Reads a type and a value. `None` if it is not understood, or has more than `most` bytes that
    /// are not zero.
    pub fn parse(text: &str, module: Option<&IrModule>, most: u64) -> Option<Image> {
        let mut parser = Parser::new(text, module);
        let (ty, value) = parser.typed_value().filter(|_| parser.at_end())?;
        Image::new(parser.types(), &ty, &value, most)
    }

    fn new(types: Types, ty: &IrType, value: &IrValue, most: u64) -> Option<Image> {
        let mut image = Image { size: types.shape(ty)?.stride, ..Image::default() };
        let is_big_endian = types.layout().is_some_and(|layout| layout.is_big_endian());
        if is_big_endian || image.size > most && *value != IrValue::ZERO {
            return None;
        }
        image.place(types, ty, value, 0, MAX_NESTING).map(|()| image)
    }

    fn place(
        &mut self,
        types: Types,
        ty: &IrType,
        value: &IrValue,
        at: u64,
        depth: usize,
    ) -> Option<()> {
        let (ty, depth) = (types.resolve(ty), depth.checked_sub(1)?);
        let size = types.shape(ty)?.size;
        let runs = match value {
            // A null pointer is not all zeros on every target.
            IrValue::Bits(_) if matches!(ty, IrType::Pointer(1..)) => return None,
            _ if *value == IrValue::ZERO => return Some(()),
            IrValue::Word(word) => return (word == "undef" || word == "poison").then_some(()),
            IrValue::Bits(bits) => {
                let bytes = bits.to_bytes_le();
                let (start, end) = (at as usize, at as usize + bytes.len().min(size as usize));
                self.bytes.resize(self.bytes.len().max(end), 0);
                self.bytes[start..end].copy_from_slice(&bytes[..end - start]);
                return Some(());
            }
            IrValue::Elements(runs) => runs,
            _ => {
                self.relocations.push((at, size, value.clone()));
                return Some(());
            }
        };
        let mut values = runs.iter().flat_map(|(count, value)| (0..*count).map(move |_| value));
        match ty {
            IrType::Struct { fields, is_packed } => {
                for (ty, offset) in fields.iter().zip(types.offsets(fields, *is_packed)?) {
                    self.place(types, ty, values.next()?, at + offset, depth)?;
                }
            }
            IrType::Array(count, element) | IrType::Vector { count, element, .. } => {
                let stride = types.shape(element)?.stride;
                // The elements of a vector are packed bit by bit.
                let is_packed = matches!(**element, IrType::Integer(bits) if bits != 8 * stride);
                (!is_packed || matches!(ty, IrType::Array(..))).then_some(())?;
                for index in 0..*count {
                    self.place(types, element, values.next()?, at + index * stride, depth)?;
                }
            }
            _ => return None,
        }
        values.next().is_none().then_some(())
    }
}

impl IrModule {
    /// What the variable or the alias `name` stands for. `None` if it is only declared, or as for
    /// [`Image::parse`].
    #[doc(hidden)]
    pub fn global_contents(&self, name: &str, most: u64) -> Option<GlobalContents> {
        let item = self.global(name).filter(|item| item.kind == IrItemKind::Global)?;
        let mut parser = Parser::new(self.item_text(item), Some(self));
        let mut declarator = parser.declarator()?;
        let value = parser.global_value(&mut declarator)??;
        match declarator.kind {
            "alias" => Some(GlobalContents::Alias(value)),
            "ifunc" => None,
            _ => Image::new(parser.types(), &declarator.ty, &value, most)
                .map(GlobalContents::Defined),
        }
    }
}
