//! What a run of the product finds: terms for all values, and the proof obligations.

use cranelift_entity::SecondaryMap;
use mirlathe_targets::PhysReg;

use super::cells::Cells;
use crate::guard::{Guard, Guards};
use crate::product::Node;
use crate::program::{CELL_BITS, Cell, Lack, OpId, Programs};
use crate::terms::{Atom, AtomId, EffectId, Piece, Terms, Value};
use crate::verdict::{Side, Site};

/// Something that must hold at a node.
#[derive(Clone, Debug)]
pub(crate) struct Obligation {
    pub(crate) node: Node,
    pub(crate) claim: Claim,
}

#[derive(Clone, Debug)]
pub(crate) enum Claim {
    /// Two applied operations have the same inputs.
    Inputs([AtomId; 2]),
    /// Two branches with opposite conditions have.
    OppositeInputs([AtomId; 2]),
    /// A register holds the same on both sides.
    Register { role: Role, reg: Option<PhysReg>, values: [Value; 2], sites: [Option<Site>; 2] },
    /// Two effects, which the second side has in the other order, do not touch the same memory.
    Independent([EffectId; 2]),
    /// An effect of this side has no partner. It never holds.
    Paired(Side, AtomId, Option<AtomId>),
}

/// Why a register must hold the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    CalleeSaved,
    Reserved,
    ActiveLanes,
}

/// The state at the end of a node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct End {
    pub(crate) root: Node,
    pub(super) moment: u32,
    pub(crate) time: AtomId,
    /// What the branches since the root say about the lane.
    pub(crate) facts: Guard,
}

/// All that the run found.
#[derive(Default)]
pub(crate) struct Trace {
    pub(crate) terms: Terms,
    pub(crate) guards: Guards,
    pub(crate) cells: Cells,
    pub(crate) ends: SecondaryMap<Node, Option<End>>,
    /// The applied operations of each pair of effects. The second is missing if there is no partner.
    pub(crate) effects: Vec<(AtomId, Option<AtomId>)>,
    pub(crate) obligations: Vec<Obligation>,
    /// The joins at which the sides may have different lanes active, as when one leaves out a
    /// restore that another follows at once.
    pub(super) out_of_step: SecondaryMap<Node, bool>,
    /// The operations that each side applied in each node, other than effects.
    pub(crate) applied: SecondaryMap<Node, [Vec<AtomId>; 2]>,
}

impl Trace {
    pub(crate) fn op_of(&self, applied: AtomId) -> Option<OpId> {
        self.terms.applied(applied).map(|applied| applied.op)
    }

    /// The operation on each side of a pair of effects.
    pub(crate) fn effect_ops(&self, effect: EffectId) -> [Option<OpId>; 2] {
        let (before, after) = self.effects[effect];
        [Some(before), after].map(|id| self.op_of(id?))
    }

    /// The operation of `side` whose result `piece` is a part of.
    pub(crate) fn producer(&self, side: Side, piece: Piece) -> Option<OpId> {
        match self.terms[piece.atom] {
            Atom::Out(applied, _) => self.op_of(applied),
            Atom::Result(effect, ..) => self.effect_ops(effect)[side],
            _ => None,
        }
    }

    /// What `cell` holds at the end of a node.
    pub(crate) fn cell_at(
        &mut self,
        programs: &Programs,
        end: End,
        side: Side,
        cell: Cell,
    ) -> Value {
        let is_active_mask =
            programs.active.iter().flat_map(|place| &place.parts).any(|part| part.cell == cell);
        if let Some(value) = self.cells.at((side, cell), end.moment) {
            return value.clone();
        }
        // At all other joins the sides share the mask, which each way in has the obligation to show.
        let side = if is_active_mask && !self.out_of_step[end.root] { Side::Before } else { side };
        let is_untouched = end.root.as_u32() == 0 || !programs.sides[side].written.contains(&cell);
        let atom = match cell {
            Cell::Reg(reg) if is_untouched => Atom::Entry(reg),
            _ if is_untouched => Atom::Nothing(Lack::Unwritten(cell), None),
            _ => Atom::In(end.root, side, cell),
        };
        self.terms.value(atom, CELL_BITS)
    }
}
