//! A fault, as the prover finds it.

use mirlathe_ir::Operand;
use mirlathe_targets::PhysReg;

use super::search::Prover;
use crate::alias::Relation;
use crate::product::Node;
use crate::run::Role;
use crate::terms::{AtomId, EffectId, Piece};
use crate::verdict::{Side, Site};

pub(crate) struct Fault {
    pub(crate) cause: Cause,
    /// The instructions at which it shows.
    pub(crate) user: Use,
    /// Nodes on a way from the entry to them, each the last before a join.
    pub(crate) trail: Vec<Node>,
    /// Whether all obligations but those of these instructions hold.
    pub(crate) is_alone: bool,
}

pub(crate) enum Cause {
    /// They read these, which are different values.
    Value([Piece; 2]),
    /// They have these immediates or symbols, each with its place.
    Operand { flaw: [(usize, Operand); 2], is_branch: bool },
    /// They are branches with different conditions.
    Condition,
    /// They have changed places with this effect.
    Order { effect: EffectId, relation: Relation },
    /// The second side lacks it.
    Missing,
}

/// Two instructions that read a value.
#[derive(Clone, Copy, Default)]
pub(crate) struct Use {
    pub(crate) sites: [Option<Site>; 2],
    pub(crate) operands: [Option<usize>; 2],
    /// Why it matters, if not as an operand.
    pub(crate) role: Option<(Role, Option<PhysReg>)>,
    pub(crate) may_be_idle: bool,
}

impl Prover<'_> {
    pub(super) fn site_of(&self, applied: AtomId) -> Option<Site> {
        self.op_of(applied).map(|op| self.programs.ops[op].site)
    }

    pub(super) fn user(&self, applied: [AtomId; 2]) -> Use {
        Use { sites: applied.map(|id| self.site_of(id)), ..Use::default() }
    }

    pub(super) fn user_of_input(&self, applied: [AtomId; 2], inputs: [usize; 2]) -> Use {
        let input = |side: Side| {
            self.op_of(applied[side]).map(|op| &self.programs.ops[op].inputs[inputs[side]])
        };
        let operands = Side::BOTH.map(|side| {
            let (site, index) = (self.site_of(applied[side])?, input(side)?.operand?);
            let data = &self.programs.subjects[side].function[site.inst];
            // An instruction that was read in another form has its operands in other places.
            let is_as_written = self.op_of(applied[side]).is_some_and(|op| {
                let opcode = self.programs.shape(op).opcode;
                opcode == data.opcode || opcode == "load"
            });
            is_as_written.then_some(index)
        });
        // A folded access may read only the part of a register that the instruction uses.
        let width = self.trace.terms.applied(applied[0]).map(|it| it.inputs[inputs[0]].width());
        let is_folded = |side| input(side).and_then(|it| it.memory_bits);
        let reads_less = is_folded(Side::Before).is_none()
            && is_folded(Side::After).is_some_and(|bits| Some(bits) < width);
        Use {
            operands,
            may_be_idle: input(Side::Before).is_some_and(|input| input.may_be_idle) || reads_less,
            ..self.user(applied)
        }
    }
}
