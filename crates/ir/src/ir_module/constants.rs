//! Constants by value.

use std::fmt;

use super::IrModule;
use super::parser::Parser;
use super::types::{IrType, Types};
use super::values::{ElementPointer, IrOperation, IrValue};
use crate::limits::MAX_NESTING;

/// The largest constant that is laid out as bytes.
const MOST_BYTES: u64 = 1 << 16;

/// An IR constant in a form that does not depend on its spelling.
///
/// Compare whole values where the type matters, as for the operand of `G_CONSTANT`. Compare with
/// [`IrConstant::same_in_memory`] for entries of the constant pool.
///
/// ```
/// # use mirlathe_ir::IrConstant;
/// let parse = |text| IrConstant::parse(text, None);
/// assert_eq!(parse("i32 -1"), parse("i32 4294967295"));
/// assert!(parse("float 1.0").same_in_memory(&parse("i32 1065353216")));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct IrConstant {
    /// The type, with named types expanded, and the value. If the constant is not understood, this is
    /// its tokens.
    pub text: String,
    /// Its bytes in memory, unless it is huge, or holds an address or `undef`, or its layout is not
    /// known. Without a data layout, the low byte comes first.
    pub bytes: Option<Vec<u8>>,
    /// The globals that it mentions, without sigils and quotes, sorted.
    pub globals: Vec<String>,
}

impl IrConstant {
    /// Reads a type and a value, such as `<2 x double> splat (double 1.0)`.
    pub fn parse(text: &str, module: Option<&IrModule>) -> IrConstant {
        let mut parser = Parser::new(text, module);
        let Some((ty, value)) = parser.attempt(|it| it.typed_value().filter(|_| it.at_end()))
        else {
            return IrConstant { text: parser.remainder(), bytes: None, globals: globals_in(text) };
        };
        let size = parser.types().shape(&ty).map(|it| it.size).filter(|&size| size <= MOST_BYTES);
        let bytes = size.and_then(|size| {
            let mut bytes = vec![0; size as usize];
            parser.types().store(&ty, &value, &mut bytes, MAX_NESTING).map(|()| bytes)
        });
        let text = format!("{} {value}", parser.types().spell(&ty));
        IrConstant { globals: globals_in(&text), text, bytes }
    }

    /// Whether memory that holds the one holds the other.
    pub fn same_in_memory(&self, other: &IrConstant) -> bool {
        self.text == other.text || self.bytes.is_some() && self.bytes == other.bytes
    }
}

/// The globals that `text` mentions, without sigils and quotes, sorted.
pub(super) fn globals_in(text: &str) -> Vec<String> {
    let tokens = super::ir_tokens(text).filter_map(|(_, token)| token.strip_prefix('@'));
    let mut names = Vec::from_iter(tokens.map(|name| crate::operand::unquote(name).into_owned()));
    names.sort_unstable();
    names.dedup();
    names
}

impl Types<'_> {
    /// Writes `value` to the start of `out`, which is zeroed.
    fn store(self, ty: &IrType, value: &IrValue, out: &mut [u8], depth: usize) -> Option<()> {
        let (ty, depth) = (self.resolve(ty), depth.checked_sub(1)?);
        let runs = match (ty, value) {
            // A null pointer is not all zeros on every target.
            (IrType::Pointer(1..), _) => return None,
            _ if *value == IrValue::ZERO => return Some(()),
            (IrType::Float("ppc_fp128", _), _) => return None,
            (IrType::Integer(_) | IrType::Float(..), IrValue::Bits(bits)) => {
                let out = out.get_mut(..self.shape(ty)?.size as usize)?;
                out.iter_mut().zip(bits.to_bytes_le()).for_each(|(to, byte)| *to = byte);
                if self.layout().is_some_and(|layout| layout.is_big_endian()) {
                    out.reverse();
                }
                return Some(());
            }
            (_, IrValue::Elements(runs)) => runs,
            _ => return None,
        };
        let places: Vec<(&IrType, u64)> = match ty {
            IrType::Struct { fields, is_packed } => {
                fields.iter().zip(self.offsets(fields, *is_packed)?).collect()
            }
            IrType::Array(count, element) => {
                let stride = self.shape(element)?.stride;
                (0..*count.min(&MOST_BYTES)).map(|index| (&**element, index * stride)).collect()
            }
            IrType::Vector { count, element, .. } => {
                let (IrType::Integer(bits) | IrType::Float(_, bits)) = **element else {
                    return None;
                };
                let stride = Some(bits / 8).filter(|_| bits % 8 == 0)?;
                (0..*count).map(|index| (&**element, index * stride)).collect()
            }
            _ => return None,
        };
        let mut values = runs.iter().flat_map(|(count, value)| (0..*count).map(move |_| value));
        for (ty, offset) in places {
            self.store(ty, values.next()?, out.get_mut(offset as usize..)?, depth)?;
        }
        values.next().is_none().then_some(())
    }
}

/// The canonical text, from which the type is missing.
impl fmt::Display for IrValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            IrValue::Local(name) => write!(f, "%{}", name.0),
            IrValue::Global(name) => write!(f, "@{}", name.0),
            IrValue::Bits(bits) => write!(f, "{bits:#x}"),
            IrValue::Word(word) => f.write_str(word),
            IrValue::Elements(runs) => {
                for (index, (count, value)) in runs.iter().enumerate() {
                    f.write_str(if index == 0 { "[" } else { ", " })?;
                    if *count == 1 {
                        write!(f, "{value}")
                    } else {
                        write!(f, "{count} x {value}")
                    }?;
                }
                f.write_str("]")
            }
            IrValue::Expression(operation) => {
                let list = |values: &[IrValue]| {
                    Vec::from_iter(values.iter().map(IrValue::to_string)).join(", ")
                };
                match &**operation {
                    IrOperation::ElementPointer(ElementPointer {
                        base,
                        types,
                        indices,
                        offset,
                    }) => match offset {
                        Some(offset) => write!(f, "({base} + {offset})"),
                        None => write!(f, "({base} + {} ({}))", types.join(" "), list(indices)),
                    },
                    IrOperation::Cast { opcode, value, types: [from, to] } => {
                        write!(f, "{opcode} ({from} {value} to {to})")
                    }
                    IrOperation::Other { head, operands } => {
                        write!(f, "{head} ({})", list(operands))
                    }
                    instruction => write!(f, "{instruction:?}"),
                }
            }
        }
    }
}
