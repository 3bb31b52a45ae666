//! Whether two accesses that are not known to be apart can really meet.
//!
//! LLVM's alias analysis knows more than ours, so a swap that we cannot justify is not yet a fault.
//! It is one where no analysis could: the pointers come from outside, as arguments or out of memory,
//! and nothing in the file keeps them apart. This only tells "differs" from "undecided".

use mirlathe_ir::{MemOperand, OperandKind, Pointer};
use mirlathe_targets::{Properties, Reserved};

use super::bases::Base;
use super::objects::Pointers;
use super::relation::{Relation, base_object, same_base};
use super::types;
use crate::claims::address_space;
use crate::program::{Kind, OpId, Programs};
use crate::shape::Arg;
use crate::subject::Subject;
use crate::terms::{Applied, Atom, Terms, Value};

pub(super) struct Feasibility<'c, 'a> {
    pub(super) programs: &'c Programs<'a>,
    pub(super) terms: &'c Terms,
    pub(super) subject: Subject<'a>,
    pub(super) pointers: &'c Pointers<'a>,
}

impl Feasibility<'_, '_> {
    pub(super) fn relation(&self, pair: [&Applied; 2]) -> Relation {
        let ops = pair.map(|applied| &self.programs.ops[applied.op]);
        if pair.iter().all(|it| self.programs.memory(it.op).iter().any(MemOperand::is_ordered)) {
            return Relation::Ordered;
        }
        // What a memory operand says may be vaguer than the stack object that the address names.
        if ops.iter().any(|op| base_object(op).is_some()) {
            return Relation::Unknown;
        }
        let any = Properties::MAY_LOAD | Properties::MAY_STORE;
        let can_meet = match ops.map(|op| op.kind == Kind::Call) {
            [false, true] => self.has(pair[0].op, any) && self.is_exposed(pair[0]),
            [true, false] => self.has(pair[1].op, any) && self.is_exposed(pair[1]),
            _ => {
                pair.iter().all(|applied| self.has(applied.op, any))
                    && pair.iter().any(|applied| self.has(applied.op, Properties::MAY_STORE))
                    && self.accesses_can_meet(pair)
            }
        };
        if can_meet { Relation::Possible } else { Relation::Unknown }
    }

    fn has(&self, op: OpId, properties: Properties) -> bool {
        let data = &self.subject.function[self.programs.ops[op].site.inst];
        self.subject.subtarget.opcode(data).is_some_and(|opcode| opcode.is(properties))
    }

    /// Whether a callee can reach what `access` touches.
    fn is_exposed(&self, access: &Applied) -> bool {
        match self.programs.memory(access.op) {
            [own] if is_named(own) => self.pointers.bases(own).iter().any(|it| *it != Base::Other),
            _ => self.free_address(access).is_some(),
        }
    }

    fn accesses_can_meet(&self, pair: [&Applied; 2]) -> bool {
        let ops = pair.map(|applied| &self.programs.ops[applied.op]);
        if let [[a], [b]] = pair.map(|it| self.programs.memory(it.op)) {
            if !self.notes_allow([a, b]) {
                return false;
            } else if is_named(a) && is_named(b) {
                return self.pointers.can_meet([a, b]);
            }
        }
        let starts = ops.map(|op| op.extent.as_ref().map(|extent| extent.start));
        match pair.map(|applied| self.free_address(applied)) {
            [Some(a), Some(b)] if a == b => {
                same_base(self.terms, pair, ops) && starts[0] == starts[1]
            }
            [Some(_), Some(_)] => !self.pointers.has_noalias_argument(),
            _ => false,
        }
    }

    /// Whether their address spaces, alias scopes and types let them meet.
    fn notes_allow(&self, pair: [&MemOperand; 2]) -> bool {
        let has_scope = pair.iter().any(|access| access.metadata("alias.scope").is_some());
        address_space(pair[0]) == address_space(pair[1])
            && !has_scope
            && self.subject.ir.is_none_or(|ir| types::can_meet(ir, pair))
    }

    /// The values in the address of `access`, if it has only such as come from outside, and globals.
    fn free_address<'v>(&self, access: &'v Applied) -> Option<Vec<&'v Value>> {
        let args = &self.programs.ops[access.op].extent.as_ref()?.args;
        let is_global =
            |arg: &Arg| matches!(arg, Arg::Fixed(it) if matches!(it.kind, OperandKind::Global(..)));
        let mut values = Vec::new();
        for arg in args {
            match arg {
                &Arg::Input(input) if self.is_free(&access.inputs[input]) => {
                    values.push(&access.inputs[input])
                }
                Arg::Input(_) if args.iter().any(is_global) => {}
                Arg::Fixed(operand) if operand.entity().is_none() => {}
                _ => return None,
            }
        }
        Some(values)
    }

    fn is_free(&self, value: &Value) -> bool {
        let [piece] = *value.pieces() else { return false };
        match self.terms[piece.atom] {
            Atom::Entry(reg) => self.subject.subtarget.reserved(reg) == Reserved::No,
            Atom::Out(applied, _) => self.terms.applied(applied).is_some_and(|applied| {
                matches!(
                    self.programs.ops[applied.op].kind,
                    Kind::Function { reads_memory: true, .. }
                )
            }),
            _ => false,
        }
    }
}

fn is_named(access: &MemOperand) -> bool {
    !matches!(access.pointer, None | Some(Pointer::Unknown))
}
