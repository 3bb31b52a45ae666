//! Whether two accesses touch the same memory: by their addresses, by what their memory operands
//! point into, and by their types and scopes.

mod bases;
mod feasible;
mod objects;
mod relation;
mod scopes;
mod types;

use std::cell::OnceCell;
use std::ops::Range;

use mirlathe_ir::{MemOperand, Pointer, StackKind};

use self::feasible::Feasibility;
pub(crate) use self::objects::{Pointers, Root};
use self::relation::same_base;
pub(crate) use self::relation::{Relation, base_object};
use crate::identity::Home;
use crate::program::{Extent, Kind, Programs};
use crate::terms::{Applied, Terms};
use crate::verdict::Side;

#[derive(Default)]
pub(crate) struct Aliases<'a> {
    pointers: [OnceCell<Pointers<'a>>; 2],
}

fn of_ranges(a: &Range<i64>, b: &Range<i64>) -> Relation {
    if a.end <= b.start || b.end <= a.start { Relation::Apart } else { Relation::Overlapping }
}

impl<'a> Aliases<'a> {
    pub(crate) fn pointers(&self, programs: &Programs<'a>, side: Side) -> &Pointers<'a> {
        self.pointers[side].get_or_init(|| Pointers::new(programs.subjects[side]))
    }

    /// How an access and an effect of one side relate. Their terms must be of the same visit.
    /// `same_round` says that no loop has gone round between them, so that an IR name means one
    /// address in both.
    pub(crate) fn relation(
        &self,
        programs: &Programs<'a>,
        terms: &Terms,
        pair: [&Applied; 2],
        same_round: bool,
    ) -> Relation {
        let side = programs.ops[pair[0].op].site.side;
        match self.known_relation(programs, terms, pair, same_round) {
            // What does not read memory is held back only in case the effect never returns.
            Relation::Unknown
                if !matches!(
                    programs.ops[pair[0].op].kind,
                    Kind::Function { reads_memory: false, .. }
                ) =>
            {
                let (subject, pointers) = (programs.subjects[side], self.pointers(programs, side));
                Feasibility { programs, terms, subject, pointers }.relation(pair)
            }
            known => known,
        }
    }

    fn known_relation(
        &self,
        programs: &Programs<'a>,
        terms: &Terms,
        pair: [&Applied; 2],
        same_round: bool,
    ) -> Relation {
        let ops = pair.map(|applied| &programs.ops[applied.op]);
        match (ops[0].kind, ops[1].kind) {
            (Kind::Function { .. }, Kind::Marker | Kind::Frame)
            | (Kind::Function { reads_memory: false, .. }, Kind::Store) => return Relation::Apart,
            (Kind::Store | Kind::Marker, Kind::Frame)
            | (Kind::Frame, Kind::Store | Kind::Marker)
                if ops.iter().any(|op| op.accesses_memory) =>
            {
                return Relation::Apart;
            }
            (Kind::Function { .. } | Kind::Store, Kind::Store) => {}
            (Kind::Store | Kind::Call, Kind::Call) | (Kind::Call, Kind::Store) => {
                return Relation::Overlapping;
            }
            _ => return Relation::Unknown,
        }
        if let [Some(a), Some(b)] = ops.map(|op| op.extent.as_ref().and_then(Extent::bytes))
            && same_base(terms, pair, ops)
        {
            let is_exact = ops.iter().flat_map(|op| &op.extent).all(|extent| extent.is_exact);
            return if is_exact {
                of_ranges(&a, &b)
            } else {
                of_ranges(&a, &b).min(Relation::Unknown)
            };
        }
        // An address that starts from an object stays in it. Only fixed objects may overlap.
        if let [Some(a), Some(b)] = ops.map(base_object)
            && a != b
            && [a, b].iter().any(|&it| programs.identities.objects.homes[it] == Home::Local)
            && programs.sides.iter().all(|side| side.frame == mirlathe_ir::FrameState::Abstract)
        {
            return Relation::Apart;
        }
        let memory = pair.map(|applied| programs.memory(applied.op));
        let side = ops[0].site.side;
        let pairs = memory[0].iter().flat_map(|a| memory[1].iter().map(move |b| [a, b]));
        pairs
            .map(|pair| self.pointers(programs, side).relation(pair, same_round))
            .max()
            .unwrap_or(Relation::Unknown)
    }
}

impl Pointers<'_> {
    /// Whether no alias analysis could keep apart two accesses that have met in a run.
    pub(crate) fn are_free_to_meet(&self, pair: [&MemOperand; 2]) -> bool {
        let [a, b] = pair.map(|it| self.resolve(it).0);
        let is_scoped = |[a, b]: [&MemOperand; 2]| {
            a.metadata("alias.scope").is_some() && b.metadata("noalias").is_some()
        };
        // Slots are apart by their rows alone, which the run has honoured.
        let is_vague = |it: &MemOperand| {
            matches!(
                it.pointer,
                None | Some(Pointer::Unknown | Pointer::Object(_) | Pointer::Stack)
            )
        };
        pair.iter().any(|it| is_vague(it))
            || !is_scoped(pair)
                && !is_scoped([pair[1], pair[0]])
                && self.ir.is_none_or(|ir| types::can_meet(ir, pair))
                && (a == b
                    && (pair[0].pointer == pair[1].pointer
                        || !matches!(a, Root::Argument { .. } | Root::Value(..))
                        || pair.iter().any(|it| self.resolve(it).1.is_some()))
                    || self.relation(pair, false) != Relation::Apart
                        && (self.can_meet(pair)
                            || [a, b].iter().any(|it| matches!(it, Root::Value(..)))
                                && self.has_opaque_base(pair)))
    }

    /// Whether one of the pointers comes only from memory or from outside, as one that was stored does, and
    /// nothing ties the other to it or keeps the other to itself.
    fn has_opaque_base(&self, pair: [&MemOperand; 2]) -> bool {
        let [a, b] = pair.map(|it| self.bases(it));
        let is_opaque = |all: &[bases::Base]| {
            all.iter().all(|it| matches!(it, bases::Base::Free { is_sized: false, .. }))
        };
        let may_be_exclusive = self.has_noalias_argument()
            && (a.contains(&bases::Base::Other) || b.contains(&bases::Base::Other));
        (is_opaque(&a) || is_opaque(&b)) && !a.iter().any(|it| b.contains(it)) && !may_be_exclusive
    }

    /// What two memory operands of one function say of each other. `same_round` is as above.
    pub(crate) fn relation(&self, pair: [&MemOperand; 2], same_round: bool) -> Relation {
        let function = self.function;
        let [(a, a_offset), (b, b_offset)] = pair.map(|access| self.resolve(access));
        let range = |offset: Option<i64>, access: &MemOperand| {
            let start = offset?.checked_add(access.offset)?;
            Some(start..start.checked_add_unsigned(access.bytes()?)?)
        };
        let ranges = range(a_offset, pair[0]).zip(range(b_offset, pair[1]));
        let is_slot = |root: &Root| matches!(*root, Root::Object(object) if function[object].kind == StackKind::SpillSlot);
        match ranges {
            Some((x, y)) if a == b && a != Root::Unknown && (same_round || a.is_steady()) => {
                of_ranges(&x, &y)
            }
            _ if a != b && (is_slot(&a) || is_slot(&b) || a.is_apart_from(&b, function)) => {
                Relation::Apart
            }
            _ if self
                .ir
                .is_some_and(|ir| types::are_apart(ir, pair) || scopes::are_apart(ir, pair)) =>
            {
                Relation::Apart
            }
            _ => Relation::Unknown,
        }
    }
}
