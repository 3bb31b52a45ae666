//! Goals, and the ways in which one can follow from others.

use mirlathe_ir::Operand;

use crate::alias::Relation;
use crate::guard::Guard;
use crate::product::Node;
use crate::program::OpId;
use crate::terms::{AtomId, EffectId, Piece};

/// Which bits of a value matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Care {
    /// Those of the lanes for which the guard holds.
    Lanes(Guard),
    /// Of a mask, the bits of those lanes.
    Bits(Guard),
    /// Of a predicate with a bit for each byte, the lowest of each element of so many bytes.
    Elements(u32),
}

impl Care {
    pub(crate) const ALL: Care = Care::Lanes(Guard::ALWAYS);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Goal {
    /// The second piece is the first, unless that is undefined.
    Same([Piece; 2], Care),
    /// Two applied operations have the same inputs.
    Inputs([AtomId; 2]),
    /// Two applied compares give the same in the lanes for which the guard holds.
    Condition([AtomId; 2], Guard),
    /// No lane gets here with the guard true.
    Never(Guard),
}

/// A fault that is overlooked, to see what else then fails.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Assumption {
    /// The immediates of these operations are taken to be the same.
    Immediates([OpId; 2]),
    /// Any value is taken for this one of the first side.
    Value(AtomId),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Way {
    pub(crate) goals: Vec<(Goal, Via)>,
    /// With one, the way proves nothing. It serves to say what is wrong.
    pub(crate) flaw: Option<Flaw>,
}

/// What a goal has to do with the one that needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Via {
    /// It is about these inputs of the two operations.
    Input([usize; 2]),
    /// It is about the masks of active lanes under which they run.
    Lanes,
    /// It is the same goal, at the end of this node before a join.
    Edge(Node),
    /// It is about a part of the same values.
    Part,
    /// It would be enough, but there is no reason to expect it, so its failure shows no fault.
    Sufficient,
}

#[derive(Clone, Debug)]
pub(crate) enum Flaw {
    /// Immediates or symbols differ. Each has its place among the explicit operands.
    Fixed(Vec<[(usize, Operand); 2]>),
    /// A load is on the other side of this effect, which may or does write what it reads.
    Order {
        effect: EffectId,
        relation: Relation,
    },
    /// The second side promises later passes more than the first, or asks more of memory.
    Contract(&'static str),
    Unknown(&'static str),
}

impl Way {
    pub(super) fn of(goals: impl IntoIterator<Item = Goal>, via: Via) -> Way {
        Way { goals: goals.into_iter().map(|goal| (goal, via)).collect(), flaw: None }
    }

    pub(super) fn unknown(reason: &'static str) -> Way {
        Way { goals: Vec::new(), flaw: Some(Flaw::Unknown(reason)) }
    }

    pub(super) fn add(&mut self, goals: impl IntoIterator<Item = Goal>, via: Via) {
        self.goals.extend(goals.into_iter().map(|goal| (goal, via)));
    }
}
