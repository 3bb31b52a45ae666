//! Operands, constants, and the instructions and expressions that make pointers.

use num_bigint::BigUint;

use super::literals;
use super::parser::{Parser, canonical_name};
use super::types::{IrType, Types};
use crate::operand::unquote_bytes;
use crate::{IrName, Symbol};

const CASTS: [&str; 8] =
    ["bitcast", "addrspacecast", "inttoptr", "ptrtoint", "ptrtoaddr", "trunc", "zext", "sext"];

/// An operand of an IR instruction, or a part of a constant. Names are canonical.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum IrValue {
    /// `%name`
    Local(IrName),
    /// `@name`
    Global(IrName),
    /// An integer or a float. Zero also stands for `null` and `zeroinitializer`, however spelled.
    Bits(BigUint),
    /// The elements of an aggregate or a vector, each with how often it stands in a row.
    Elements(Vec<(u64, IrValue)>),
    /// A constant expression.
    Expression(Box<IrOperation>),
    /// `undef`, `poison`, or a literal that is not understood.
    Word(String),
}

/// What an IR instruction or a constant expression does, as far as addresses go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum IrOperation {
    /// `alloca`
    Alloca {
        /// Whether it has one place for the whole call: it is in the entry block, with a fixed size.
        is_static: bool,
    },
    /// `call` or `invoke`
    Call {
        /// Whether the call or the callee marks the result `noalias`.
        is_noalias: bool,
    },
    /// `load`
    Load {
        /// Whether the loaded pointer is said to point to some number of bytes.
        is_dereferenceable: bool,
    },
    /// `getelementptr`
    ElementPointer(ElementPointer),
    /// `phi` or `select`, with the values that it chooses from.
    Choice(Vec<IrValue>),
    /// A conversion. A `bitcast` between pointers changes nothing.
    Cast {
        /// `bitcast`, `zext`, ...
        opcode: &'static str,
        /// The operand.
        value: IrValue,
        /// The types of the operand and of the result, spelled canonically.
        types: [String; 2],
    },
    /// Any other constant expression.
    Other {
        /// The opcode with its flags and the types of its operands.
        head: String,
        /// The operands.
        operands: Vec<IrValue>,
    },
}

/// A `getelementptr`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ElementPointer {
    /// The pointer that it starts from.
    pub base: IrValue,
    /// The type that it steps through and those of the indices, spelled canonically.
    pub types: Vec<String>,
    /// The indices.
    pub indices: Vec<IrValue>,
    /// How many bytes it adds, if that is a constant which the data layout settles.
    pub offset: Option<i64>,
}

impl IrValue {
    pub(super) const ZERO: IrValue = IrValue::Bits(BigUint::ZERO);

    /// `count` times each value, folded as LLVM folds it.
    fn of_runs(values: impl IntoIterator<Item = (u64, IrValue)>) -> IrValue {
        let mut runs: Vec<(u64, IrValue)> = Vec::new();
        for (count, value) in values {
            match runs.last_mut() {
                Some((total, last)) if *last == value => *total += count,
                _ => runs.push((count, value)),
            }
        }
        match &runs[..] {
            [] => IrValue::ZERO,
            [(_, IrValue::Word(word))] if word == "undef" || word == "poison" => runs.remove(0).1,
            [(_, only)] if *only == IrValue::ZERO => IrValue::ZERO,
            _ => IrValue::Elements(runs),
        }
    }
}

fn name(token: &str) -> IrName {
    IrName(Symbol::new(&canonical_name(&token[1..])))
}

impl Parser<'_> {
    pub(super) fn typed_value(&mut self) -> Option<(IrType, IrValue)> {
        let ty = self.ty()?;
        let value = self.value(&ty)?;
        Some((ty, value))
    }

    pub(super) fn value(&mut self, ty: &IrType) -> Option<IrValue> {
        self.nested(|parser| parser.value_of(parser.types().resolve(ty)))
    }

    fn value_of(&mut self, ty: &IrType) -> Option<IrValue> {
        let is_word = self.at_word();
        Some(match self.bump() {
            token if token.starts_with('%') => IrValue::Local(name(token)),
            token if token.starts_with('@') => IrValue::Global(name(token)),
            "null" | "zeroinitializer" => IrValue::ZERO,
            word @ ("undef" | "poison" | "none") => IrValue::Word(word.to_owned()),
            "c" => {
                let bytes = unquote_bytes(self.bump());
                IrValue::of_runs(bytes.iter().map(|&byte| (1, IrValue::Bits(byte.into()))))
            }
            "[" => self.members("]")?,
            "{" => self.members("}")?,
            "<" if self.eat("{") => self.members("}").filter(|_| self.eat(">"))?,
            "<" => self.members(">")?,
            "splat" => {
                let &IrType::Vector { count, .. } = ty else { return None };
                self.expect("(")?;
                let (_, value) = self.typed_value().filter(|_| self.eat(")"))?;
                IrValue::of_runs([(count, value)])
            }
            word @ ("true" | "false") => self.literal(word, ty)?,
            word if word.starts_with("u0x") || word.starts_with("s0x") => self.literal(word, ty)?,
            opcode if is_word => self.expression(opcode)?,
            "+" => {
                let digits = self.bump();
                self.literal(digits, ty)?
            }
            digits => self.literal(digits, ty)?,
        })
    }

    fn members(&mut self, close: &str) -> Option<IrValue> {
        self.list(close, |parser| Some((1, parser.typed_value()?.1))).map(IrValue::of_runs)
    }

    fn literal(&mut self, token: &str, ty: &IrType) -> Option<IrValue> {
        token.chars().next().filter(|&first| first == '-' || first.is_ascii_alphanumeric())?;
        let mut text = token.to_owned();
        // The lexer ends a word at the plus of an exponent.
        if text.ends_with(['e', 'E']) && self.eat("+") {
            text.extend(["+", self.bump()]);
        }
        let bits = match *ty {
            IrType::Integer(bits) => literals::integer(&text, bits),
            IrType::Float(name, _) => literals::float(&text, name),
            _ => None,
        };
        Some(bits.map_or(IrValue::Word(text), IrValue::Bits))
    }

    fn expression(&mut self, opcode: &str) -> Option<IrValue> {
        let mut head = opcode.to_owned();
        while self.at_word() {
            let flag = self.bump();
            head.extend([" ", flag]);
            if flag == "inrange" {
                head.push_str(&self.parenthesized()?);
            }
        }
        let operation = match opcode {
            "dso_local_equivalent" | "no_cfi" => {
                IrOperation::Other { head, operands: vec![self.value(&IrType::Pointer(0))?] }
            }
            _ if !self.eat("(") => return None,
            "blockaddress" => {
                let operands = self.list(")", |parser| parser.value(&IrType::Pointer(0)))?;
                IrOperation::Other { head, operands }
            }
            "getelementptr" => match self.element_pointer().filter(|_| self.eat(")"))? {
                ElementPointer { base, offset: Some(0), .. } => return Some(base),
                pointer => IrOperation::ElementPointer(pointer),
            },
            _ if CASTS.contains(&opcode) => match self.cast(opcode).filter(|_| self.eat(")"))? {
                IrOperation::Cast { value, types: [from, to], .. } if from == to => {
                    return Some(value);
                }
                cast => cast,
            },
            _ => {
                let (types, operands): (Vec<_>, _) =
                    self.list(")", Parser::typed_value)?.into_iter().unzip();
                types.iter().for_each(|ty| head.extend([" ", &self.types().spell(ty)]));
                IrOperation::Other { head, operands }
            }
        };
        Some(IrValue::Expression(Box::new(operation)))
    }

    /// What follows a cast's opcode and flags; `None` too if `opcode` is no cast.
    pub(super) fn cast(&mut self, opcode: &str) -> Option<IrOperation> {
        let opcode = CASTS.into_iter().find(|&cast| cast == opcode)?;
        let (from, value) = self.typed_value().filter(|_| self.eat("to"))?;
        let types = [from, self.ty()?].map(|ty| self.types().spell(&ty));
        Some(IrOperation::Cast { opcode, value, types })
    }

    /// What follows `getelementptr` and its flags.
    pub(super) fn element_pointer(&mut self) -> Option<ElementPointer> {
        let source = self.ty().filter(|_| self.eat(","))?;
        let (pointer, base) = self.typed_value()?;
        let mut indices = Vec::new();
        while self.next == "," && !self.second().starts_with('!') {
            self.bump();
            self.eat("inrange");
            indices.push(self.typed_value()?);
        }
        let is_scalar = matches!(pointer, IrType::Pointer(_));
        let offset = self.types().offset(&source, &indices).filter(|_| is_scalar);
        let types = [&source].into_iter().chain(indices.iter().map(|(ty, _)| ty));
        let types = types.map(|ty| self.types().spell(ty)).collect();
        let indices = indices.into_iter().map(|(_, index)| index).collect();
        Some(ElementPointer { base, types, indices, offset })
    }
}

impl Types<'_> {
    fn offset(self, source: &IrType, indices: &[(IrType, IrValue)]) -> Option<i64> {
        let (mut ty, mut offset) = (source, 0i64);
        for (position, index) in indices.iter().enumerate() {
            let (&IrType::Integer(bits), IrValue::Bits(index)) = (&index.0, &index.1) else {
                return None;
            };
            let index = literals::signed(index, bits)?;
            let step = |element: &IrType| match index {
                0 => Some(0),
                _ => index.checked_mul(self.shape(element)?.stride.try_into().ok()?),
            };
            let (inner, distance) = match self.resolve(ty) {
                _ if position == 0 => (ty, step(ty)?),
                IrType::Array(_, element) => (&**element, step(element)?),
                // The elements of a vector have no padding between them.
                IrType::Vector { element, .. } => {
                    self.shape(element).filter(|shape| shape.size == shape.stride)?;
                    (&**element, step(element)?)
                }
                IrType::Struct { fields, is_packed } => {
                    let field = usize::try_from(index).ok()?;
                    let start = match field {
                        0 => 0,
                        _ => *self.offsets(fields.get(..=field)?, *is_packed)?.last()?,
                    };
                    (fields.get(field)?, start.try_into().ok()?)
                }
                _ => return None,
            };
            (ty, offset) = (inner, offset.checked_add(distance)?);
        }
        Some(offset)
    }
}
