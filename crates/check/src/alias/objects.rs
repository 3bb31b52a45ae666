//! The object that a memory operand points into, found by following the IR's address arithmetic.
//!
//! A pointer reaches only the object that it was derived from, whatever is added to it, so a root
//! survives any `getelementptr`, in bounds or not. An offset survives only if it is a constant that
//! cannot wrap.

use std::cell::RefCell;
use std::rc::Rc;

use mirlathe_ir::{
    Definitions, Function, IrModule, IrName, IrOperation, IrValue, MemOperand, Parameter, Pointer,
    StackKind, StackObject,
};
use rustc_hash::FxHashMap;

use crate::subject::Subject;

/// How many definitions are followed for one pointer.
pub(super) const MOST_STEPS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Root {
    /// A variable. An alias or an ifunc may be any other global, and so is a `Value`.
    Global {
        name: IrName,
        is_constant: bool,
    },
    /// An `alloca` with a place of its own, or the result of a call such as `malloc`.
    Local(IrName),
    /// An `alloca` that moves the stack pointer. Another may have its bytes at another time.
    Dynamic(IrName),
    Argument {
        name: IrName,
        /// Whether it is `noalias`, or points to a copy.
        is_exclusive: bool,
    },
    Object(StackObject),
    /// The fixed objects, which are views of one area and may overlap.
    Incoming,
    /// The area for outgoing arguments.
    Outgoing,
    /// An IR value that is not followed further, by its sigil and name.
    Value(char, IrName),
    Unknown,
}

impl Root {
    /// Whether it is the same address all through a call of the function.
    pub(super) fn is_steady(&self) -> bool {
        matches!(
            self,
            Root::Global { .. } | Root::Argument { .. } | Root::Object(_) | Root::Incoming
        )
    }

    /// Whether it shares no byte with `other`, which is another root, given that one is written.
    pub(super) fn is_apart_from(&self, other: &Root, function: &Function) -> bool {
        use Root::*;
        let is_placed = |object: StackObject| {
            let data = &function[object];
            data.declared && !data.fixed && data.kind != StackKind::VariableSized
        };
        let one_way = |a: Root, b: Root| match (a, b) {
            (Global { is_constant: true, .. }, _) => true,
            (Object(object), Object(_) | Argument { .. } | Incoming | Outgoing) => {
                is_placed(object)
            }
            (Global { .. }, Global { .. } | Local(_) | Dynamic(_)) => true,
            (Global { .. }, Object(_) | Incoming | Outgoing) => true,
            (Local(_), Local(_) | Dynamic(_) | Argument { .. } | Outgoing) => true,
            (Dynamic(_), Argument { .. } | Incoming) => true,
            (Argument { is_exclusive, .. }, Argument { .. } | Global { .. }) => is_exclusive,
            _ => false,
        };
        one_way(*self, *other) || one_way(*other, *self)
    }
}

/// A root, and how far into it a pointer points if that is known.
type Place = (Root, Option<i64>);

/// The definitions of a function's IR values.
pub(crate) struct Pointers<'a> {
    pub(super) function: &'a Function,
    pub(super) ir: Option<&'a IrModule>,
    definitions: Option<Definitions<'a>>,
    pub(super) parameters: &'a [Parameter],
    operations: RefCell<FxHashMap<IrName, Option<Rc<IrOperation>>>>,
    places: RefCell<FxHashMap<Pointer, Place>>,
}

pub(super) fn is_exclusive(parameter: &Parameter) -> bool {
    parameter.attributes.has("noalias") || parameter.attributes.has("byval")
}

/// One search for a root.
struct Search {
    /// The PHIs and selects that are being followed.
    open: Vec<IrName>,
    steps: usize,
}

impl<'a> Pointers<'a> {
    pub(crate) fn new(Subject { function, ir, .. }: Subject<'a>) -> Pointers<'a> {
        let source = ir.and_then(|ir| ir.function(function.name()));
        Pointers {
            function,
            ir,
            definitions: source.as_ref().map(|source| source.definitions()),
            parameters: source.map_or(&[], |source| &source.signature().parameters),
            operations: RefCell::default(),
            places: RefCell::default(),
        }
    }

    pub(super) fn parameter(&self, name: IrName) -> Option<&'a Parameter> {
        self.parameters.iter().find(|parameter| parameter.name == Some(name))
    }

    pub(super) fn operation(&self, name: IrName) -> Option<Rc<IrOperation>> {
        let parse = || self.definitions.as_ref()?.get(name).map(Rc::new);
        self.operations.borrow_mut().entry(name).or_insert_with(parse).clone()
    }

    pub(crate) fn is_alloca(&self, name: IrName) -> bool {
        matches!(self.operation(name).as_deref(), Some(IrOperation::Alloca { .. }))
    }

    /// What `access` points into, and how far if that is known. Its own offset comes on top.
    pub(crate) fn resolve(&self, access: &MemOperand) -> Place {
        let Some(pointer) = access.pointer else { return (Root::Unknown, None) };
        *self.places.borrow_mut().entry(pointer).or_insert_with(|| self.place(pointer))
    }

    /// Whether the IR of `other` derives the pointer of `access` from the same place.
    pub(crate) fn agrees_with(&self, other: &Pointers, access: &MemOperand) -> bool {
        if !matches!(access.pointer, Some(Pointer::IrValue(_))) {
            return true;
        }
        // Without a data layout, an offset is not known.
        let ((root, offset), (other_root, other_offset)) =
            (self.resolve(access), other.resolve(access));
        let has_layouts =
            [self, other].iter().all(|it| it.ir.is_some_and(|ir| ir.layout().is_some()));
        !has_layouts && (offset.is_none() || root != other_root && matches!(root, Root::Value(..)))
            || (root, offset) == (other_root, other_offset)
    }

    fn place(&self, pointer: Pointer) -> Place {
        let value = match pointer {
            Pointer::Object(object) => {
                let data = &self.function[object];
                let is_incoming = data.fixed && data.declared && data.kind != StackKind::SpillSlot;
                return match is_incoming {
                    true => (Root::Incoming, data.stack_id.is_none().then_some(data.offset)),
                    false => (Root::Object(object), Some(0)),
                };
            }
            Pointer::Stack => return (Root::Outgoing, Some(0)),
            Pointer::Global(name) => Some(IrValue::Global(name.canonical())),
            Pointer::IrValue(name) => Some(IrValue::Local(name.canonical())),
            Pointer::IrConstant(text) => self.ir.and_then(|ir| ir.parse_value(text.as_str())),
            _ => None,
        };
        let Some(value) = value else { return (Root::Unknown, None) };
        let (root, offset) =
            self.follow(&value, &mut Search { open: Vec::new(), steps: MOST_STEPS });
        // Two offsets within a quarter of the range, and their accesses, lie within one range.
        let cannot_wrap = |offset: &i64| {
            let distance = offset.unsigned_abs().saturating_mul(4);
            self.ir.is_none_or(|ir| ir.is_within_address_range(distance))
        };
        (root, offset.filter(cannot_wrap))
    }

    fn follow(&self, value: &IrValue, search: &mut Search) -> Place {
        match *value {
            IrValue::Global(name) => {
                let variable = self.ir.and_then(|ir| ir.global_variable(&name.decoded()));
                let root = variable.map(|it| Root::Global { name, is_constant: it.is_constant });
                (root.unwrap_or(Root::Value('@', name)), Some(0))
            }
            IrValue::Local(name) => self.follow_local(name, search),
            IrValue::Expression(ref operation) => self.derive(operation, search),
            _ => (Root::Unknown, None),
        }
    }

    fn follow_local(&self, name: IrName, search: &mut Search) -> Place {
        if let Some(parameter) = self.parameter(name) {
            return (Root::Argument { name, is_exclusive: is_exclusive(parameter) }, Some(0));
        }
        let stop = (Root::Value('%', name), Some(0));
        let goes_on = search.steps > 0 && !search.open.contains(&name);
        let Some(operation) = self.operation(name).filter(|_| goes_on) else { return stop };
        search.steps -= 1;
        match &*operation {
            IrOperation::Alloca { is_static: false } => (Root::Dynamic(name), Some(0)),
            IrOperation::Alloca { is_static: true } | IrOperation::Call { is_noalias: true } => {
                (Root::Local(name), Some(0))
            }
            IrOperation::Choice(inputs) => {
                search.open.push(name);
                let mut roots = Vec::from_iter(inputs.iter().map(|it| self.follow(it, search).0));
                search.open.pop();
                roots.retain(|root| *root != stop.0);
                roots.dedup();
                match roots[..] {
                    [root @ Root::Value('%', outer)] if search.open.contains(&outer) => {
                        (root, None)
                    }
                    [Root::Value(..) | Root::Unknown] => stop,
                    [root] => (root, None),
                    _ => stop,
                }
            }
            // Of a root that says nothing, the nearer name at least has an offset.
            operation => match self.derive(operation, search) {
                (Root::Value(..), None) if search.open.is_empty() => stop,
                (Root::Unknown, _) => stop,
                place => place,
            },
        }
    }

    fn derive(&self, operation: &IrOperation, search: &mut Search) -> Place {
        match operation {
            IrOperation::ElementPointer(pointer) => {
                let (root, offset) = self.follow(&pointer.base, search);
                (root, offset.zip(pointer.offset).and_then(|(base, own)| base.checked_add(own)))
            }
            IrOperation::Cast { opcode: "bitcast", value, .. } => self.follow(value, search),
            // It points into the same object, but its bytes need not be numbered alike.
            IrOperation::Cast { opcode: "addrspacecast", value, .. } => {
                (self.follow(value, search).0, None)
            }
            _ => (Root::Unknown, None),
        }
    }
}
