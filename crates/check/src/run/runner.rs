//! The state of a run.

use super::trace::{Claim, End, Obligation, Trace};
use crate::product::Node;
use crate::program::{OpId, Programs};
use crate::terms::{AtomId, EffectId, Value};
use crate::verdict::Site;

/// Whether a register that the second side's flags and live-in lists call free loses its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Liveness {
    Honoured,
    Ignored,
}

pub(super) struct Runner<'a> {
    pub(super) programs: &'a Programs<'a>,
    pub(super) liveness: Liveness,
    pub(super) trace: Trace,
    pub(super) node: Node,
    pub(super) end: End,
    /// The time on the side that is running.
    pub(super) time: AtomId,
    pub(super) effects: EffectList,
    pub(super) lanes: LaneSync,
}

/// The first side's effects in the current segment.
#[derive(Default)]
pub(super) struct EffectList {
    /// The id of the first.
    pub(super) base: EffectId,
    pub(super) own: Vec<Listed>,
    /// The time at the start, and after each.
    pub(super) times: Vec<AtomId>,
    /// How many of the first have partners, and how many in all.
    pub(super) prefix: usize,
    pub(super) paired: usize,
}

pub(super) struct Listed {
    pub(super) op: OpId,
    pub(super) is_paired: bool,
    /// For what may look at the reserved registers, what they hold.
    pub(super) reserved: Vec<Value>,
}

/// Lets the second side use the first's terms for the mask of active lanes, each once it has been
/// made an obligation that they are the same. Guards then speak of one side's masks only.
#[derive(Default)]
pub(super) struct LaneSync {
    /// The masks that the first side set in this segment, and where.
    pub(super) masks: Vec<(Value, Site)>,
    /// How many the second has set.
    pub(super) done: usize,
    /// Whether both sides set equally many.
    pub(super) in_step: bool,
}

impl Runner<'_> {
    pub(super) fn require(&mut self, claim: Claim) {
        self.trace.obligations.push(Obligation { node: self.node, claim });
    }
}
