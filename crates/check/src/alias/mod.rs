//! Whether two accesses touch the same memory: by their addresses, by what their memory operands
//! point into, and by their types.

mod bases;
mod chance;
mod objects;
mod types;

use std::cell::OnceCell;
use std::ops::Range;

use mirlathe_ir::{MemOperand, StackKind};

use self::chance::Chance;
use self::objects::{Pointers, Root};
use crate::Side;
use crate::program::{Arg, Extent, Kind, Operation, Programs};
use crate::terms::{Applied, Terms};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Relation {
    Apart,
    Unknown,
    /// They overlap for some inputs of the function.
    Possible,
    /// Both are volatile or atomic.
    Ordered,
    Overlapping,
}

#[derive(Default)]
pub(crate) struct Aliases<'a> {
    pointers: [OnceCell<Pointers<'a>>; 2],
}

fn of_ranges(a: &Range<i64>, b: &Range<i64>) -> Relation {
    if a.end <= b.start || b.end <= a.start { Relation::Apart } else { Relation::Overlapping }
}

/// Whether the addresses of two accesses differ only by a constant.
fn same_base(terms: &Terms, pair: [&Applied; 2], ops: [&Operation; 2]) -> bool {
    let same = |(x, y): (&Arg, &Arg)| match (x, y) {
        (&Arg::Input(x), &Arg::Input(y)) => {
            let pairs = pair[0].inputs[x].zip(&pair[1].inputs[y]);
            pairs.iter().all(|&[x, y]| {
                x == y || terms.number(x).is_some() && terms.number(x) == terms.number(y)
            })
        }
        _ => x == y && matches!(x, Arg::Fixed(_)),
    };
    let [Some(a), Some(b)] = ops.map(|op| op.extent.as_ref()) else { return false };
    a.args.len() == b.args.len() && a.args.iter().zip(&b.args).all(same)
}

impl<'a> Aliases<'a> {
    fn pointers(&self, programs: &Programs<'a>, side: Side) -> &Pointers<'a> {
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
            Relation::Unknown => {
                let (subject, pointers) = (programs.subjects[side], self.pointers(programs, side));
                Chance { programs, terms, subject, pointers }.relation(pair)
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
        let is_load = matches!(ops[0].kind, Kind::Load { .. });
        match (ops[0].kind, ops[1].kind) {
            (_, Kind::Marker | Kind::Frame) if is_load => return Relation::Apart,
            (Kind::Store | Kind::Marker, Kind::Frame)
            | (Kind::Frame, Kind::Store | Kind::Marker)
                if ops.iter().any(|op| !op.memory.is_empty()) =>
            {
                return Relation::Apart;
            }
            (Kind::Load { .. } | Kind::Store, Kind::Store) => {}
            (Kind::Store | Kind::Call, Kind::Call) | (Kind::Call, Kind::Store) => {
                return Relation::Overlapping;
            }
            _ => return Relation::Unknown,
        }
        if let [Some(a), Some(b)] = ops.map(|op| op.extent.as_ref().and_then(Extent::bytes))
            && same_base(terms, pair, ops)
        {
            return of_ranges(&a, &b);
        }
        let side = ops[0].site.side;
        let pairs = ops[0].memory.iter().flat_map(|a| ops[1].memory.iter().map(move |b| [a, b]));
        pairs
            .map(|pair| self.of_operands(programs, side, pair, same_round))
            .max()
            .unwrap_or(Relation::Unknown)
    }

    fn of_operands(
        &self,
        programs: &Programs<'a>,
        side: Side,
        pair: [&MemOperand; 2],
        same_round: bool,
    ) -> Relation {
        let (subject, pointers) = (programs.subjects[side], self.pointers(programs, side));
        let function = subject.function;
        let [(a, a_offset), (b, b_offset)] = pair.map(|access| pointers.resolve(access));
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
            _ if subject.ir.is_some_and(|ir| types::are_apart(ir, pair)) => Relation::Apart,
            _ => Relation::Unknown,
        }
    }
}
