//! Symbolic values: bit ranges of atoms, laid end to end.

use cranelift_entity::{EntityRef, entity_impl};
use indexmap::IndexSet;
use mirlathe_ir::Block;
use mirlathe_semantics::Logic;
use mirlathe_targets::PhysReg;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use crate::product::Node;
use crate::program::{Cell, Lack, OpId, Output};
use crate::verdict::{Side, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct AtomId(u32);
entity_impl!(AtomId);

/// The index of a pair of effects.
pub(crate) type EffectId = usize;

/// An endless string of bits, a point in time, or an application. Every atom but the constants is
/// relative to one arrival at one join of the product.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Atom {
    Const(u64, Option<Site>),
    LikelyZero,
    Nothing(Lack, Option<Site>),
    /// Bits that are the same as no others, not even those of the same instruction on the other side.
    Unknown(Site),
    SameUndef,
    Address(Side, Block),
    /// What a register holds when the function is entered.
    Entry(PhysReg),
    /// What a cell holds on arrival at a join.
    In(Node, Side, Cell),
    /// An operation on its inputs. It is no value; its results are.
    Applied(Applied),
    Out(AtomId, Output),
    /// A result of a pair of effects, in the visit that began at the given time. Both sides have it.
    Result(EffectId, AtomId, Output),
    /// What the unwinder leaves in a register at the given time.
    Landed(AtomId, Output),
    Logic(Site, Logic, Box<[Value; 2]>),
    /// The mask of active lanes, the value in those, and the value in the others.
    Merge(Site, Box<[Value; 3]>),
    /// The time of arrival at a join.
    Arrival(Node),
    /// The time after an effect, the time before it, and the number of effects since the arrival.
    After(EffectId, AtomId, usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Applied {
    pub(crate) op: OpId,
    pub(crate) inputs: Box<[Value]>,
    /// When it reads memory or may trap.
    pub(crate) time: Option<AtomId>,
    /// The mask of active lanes, if that matters. It is empty in a term for one result that ignores it.
    pub(crate) active: Option<Box<Value>>,
    /// Whether it has been taken back across a join.
    pub(crate) has_moved: bool,
}

/// All atoms, each once.
#[derive(Default)]
pub(crate) struct Terms(IndexSet<Atom, FxBuildHasher>);

impl Terms {
    pub(crate) fn add(&mut self, atom: Atom) -> AtomId {
        AtomId::new(self.0.insert_full(atom).0)
    }

    /// The low bits of a new atom.
    pub(crate) fn value(&mut self, atom: Atom, width: u32) -> Value {
        Value::from(Piece { atom: self.add(atom), offset: 0, width })
    }

    pub(crate) fn applied(&self, id: AtomId) -> Option<&Applied> {
        if let Atom::Applied(applied) = &self[id] { Some(applied) } else { None }
    }

    /// Whether `atom` is computed from bits that have no value, since the last join.
    pub(crate) fn rests_on_nothing(&self, atom: AtomId) -> bool {
        let (mut pending, mut seen) = (vec![atom], FxHashSet::default());
        while let Some(atom) = pending.pop() {
            let inputs = match &self[atom] {
                Atom::Nothing(..) | Atom::SameUndef => return true,
                Atom::Out(applied, _) => self.applied(*applied).map(|it| &it.inputs[..]),
                Atom::Merge(_, values) => Some(&values[1..2]),
                _ => None,
            };
            let atoms = inputs.into_iter().flatten().flat_map(Value::pieces).map(|it| it.atom);
            pending.extend(atoms.filter(|&it| seen.insert(it)));
        }
        false
    }

    /// The number that `piece` is, if it is a constant.
    pub(crate) fn number(&self, piece: Piece) -> Option<u64> {
        let Atom::Const(bits, _) = self[piece.atom] else { return None };
        Some(bits.checked_shr(piece.offset).unwrap_or(0) & low_mask(piece.width))
    }
}

impl std::ops::Index<AtomId> for Terms {
    type Output = Atom;

    fn index(&self, id: AtomId) -> &Atom {
        &self.0[id.index()]
    }
}

pub(crate) fn low_mask(bits: u32) -> u64 {
    1u64.checked_shl(bits).map_or(u64::MAX, |bit| bit - 1)
}

/// Some bits of an atom.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Piece {
    pub(crate) atom: AtomId,
    pub(crate) offset: u32,
    pub(crate) width: u32,
}

/// Pieces, lowest first. Neighbouring bits of one atom are one piece.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Value(SmallVec<[Piece; 1]>);

impl From<Piece> for Value {
    fn from(piece: Piece) -> Value {
        let mut value = Value::default();
        value.push(piece);
        value
    }
}

impl Value {
    pub(crate) fn pieces(&self) -> &[Piece] {
        &self.0
    }

    pub(crate) fn width(&self) -> u32 {
        self.0.iter().map(|piece| piece.width).sum()
    }

    pub(crate) fn push(&mut self, piece: Piece) {
        match self.0.last_mut() {
            _ if piece.width == 0 => {}
            Some(last) if last.atom == piece.atom && last.offset + last.width == piece.offset => {
                last.width += piece.width;
            }
            _ => self.0.push(piece),
        }
    }

    /// Appends as many of the `width` bits of `other` from `offset` on as it has.
    pub(crate) fn push_slice(&mut self, other: &Value, offset: u32, width: u32) {
        let mut start = 0;
        for piece in &other.0 {
            let (from, to) =
                (offset.max(start), offset.saturating_add(width).min(start + piece.width));
            if from < to {
                self.push(Piece {
                    atom: piece.atom,
                    offset: piece.offset + from - start,
                    width: to - from,
                });
            }
            start += piece.width;
        }
    }

    pub(crate) fn slice(&self, offset: u32, width: u32) -> Value {
        let mut slice = Value::default();
        slice.push_slice(self, offset, width);
        slice
    }

    /// The bits of `self` that `piece` would be, if its atom were `self`.
    pub(crate) fn as_piece(&self, piece: Piece) -> Value {
        self.slice(piece.offset, piece.width)
    }

    /// `self` with `new` in it from `offset` on.
    pub(crate) fn with(&self, offset: u32, new: &Value) -> Value {
        let mut value = self.slice(0, offset);
        value.push_slice(new, 0, u32::MAX);
        value.push_slice(self, offset + new.width(), u32::MAX);
        value
    }

    /// Both values in pairs of pieces of equal width, as far as the shorter goes.
    pub(crate) fn zip(&self, other: &Value) -> SmallVec<[[Piece; 2]; 2]> {
        let (mut pairs, mut start) = (SmallVec::new(), 0);
        for &own in &self.0 {
            let mut offset = own.offset;
            for &piece in other.slice(start, own.width).pieces() {
                pairs.push([Piece { atom: own.atom, offset, width: piece.width }, piece]);
                offset += piece.width;
            }
            start += own.width;
        }
        pairs
    }
}
