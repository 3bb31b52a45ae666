//! The prover that knows what instructions compute.
//!
//! Each side is executed symbolically, each block once, so that every value becomes a term over the
//! entry's registers and memory and over what callees give back. Where paths join, a value is a select on
//! the conditions that led there, so a select equals a diamond.
//!
//! 1. The first side goes first, and leaves its *events* in their order: calls, returns, ordered
//!    accesses, instructions without semantics, and the entries and back edges of loops.
//! 2. The second side must meet the same events on the same paths, and takes its results from them. Its
//!    terms are replaced by the first side's wherever the two are proved equal, so that a rewrite leaves
//!    no trace in what follows.
//! 3. At the head of a loop, each of its values is assumed to be one of the first side's, perhaps in the
//!    low bits only. Relations that do not come round again are dropped, and the walk is repeated.
//! 4. Then the obligations go to the solver: at each event the inputs and the memory are the same.
//!
//! `regions` keeps that cheap for a large function, and `waves` adds what the code of a GPU needs.
//!
//! Registers and spill slots are each side's own. Everything else is memory, which they must agree on.

mod accesses;
mod addresses;
mod blocks;
mod boundaries;
mod claims;
mod contracts;
mod control;
mod events;
mod histories;
mod limits;
mod liveness;
mod loops;
mod memory;
mod obligations;
mod opaque;
mod plan;
mod refinement;
mod regions;
mod selection;
mod stack;
mod state;
mod steady;
mod step;
mod unwind;
mod value;
mod walk;
mod waves;

use mirlathe_ir::Inst;
use mirlathe_semantics::values::{Listing, Word};
use rustc_hash::FxHashSet;

pub(crate) use self::limits::{check_limits, has_known_interface};
use self::loops::Invariants;
use self::plan::Plan;
use self::regions::Regions;
use self::walk::Walk;
use crate::frames::Frames;
use crate::identity::Identities;
use crate::verdict::{Doubt, Side};

/// How often one side may be walked.
const MOST_ROUNDS: usize = 16;
/// A function of more blocks is first tried in regions.
const MOST_BLOCKS: usize = 48;

/// The two functions of a proof.
#[derive(Clone, Copy)]
pub(crate) struct Pair<'a> {
    pub(crate) identities: &'a Identities<'a>,
    pub(crate) listings: &'a [Listing<'a>; 2],
    pub(crate) frames: &'a Frames,
    /// The second side's instructions whose pointers the IR now derives from another variable.
    pub(crate) moved: &'a FxHashSet<Inst>,
}

impl Pair<'_> {
    /// Whether instructions are selected between the two sides.
    pub(crate) fn selects(self) -> bool {
        self.listings[Side::Before].lifter.is_generic()
            && !self.listings[Side::After].lifter.is_generic()
    }
}

/// Why there is no proof.
pub(crate) struct Failure {
    pub(crate) doubt: Doubt,
    /// Values at the entry for which two terms differed, if only in the cone that the solver saw.
    pub(crate) hints: Vec<(Word, u64)>,
}

impl From<Doubt> for Failure {
    fn from(doubt: Doubt) -> Failure {
        Failure { doubt, hints: Vec::new() }
    }
}

/// Proves that the second side refines the first. The solver's questions are added to `log`.
pub(crate) fn prove(pair: Pair, budget: usize, log: &mut Option<String>) -> Result<(), Failure> {
    let watched = boundaries::watched(pair);
    let plan = |side: Side| {
        let implied = boundaries::implied(&pair.listings[side], &watched);
        Plan::new(&pair.listings[side], implied.each_ref().map(|it| &it[..]), budget)
            .ok_or_else(Doubt::over_budget)
    };
    let plans = [plan(Side::Before)?, plan(Side::After)?];
    let mut follow = |in_regions: bool, budget: usize| {
        let mut walk = Walk::new(pair, &plans, watched.clone(), budget, log.take())?;
        walk.regions = in_regions.then(|| Regions::new(&mut walk));
        let mut outcome = attempt(&mut walk, Invariants::default());
        if outcome.is_err()
            && walk.invariants.may_be_narrow()
            && !walk.values.solver.graph.is_spent()
        {
            outcome = attempt(&mut walk, Invariants::narrow()).or(outcome);
        }
        *log = walk.values.solver.log.take();
        match outcome {
            _ if walk.values.solver.graph.is_spent() => Err(Doubt::over_budget().into()),
            outcome => outcome.map_err(|doubt| Failure { doubt, hints: walk.hints() }),
        }
    };
    let is_spent = |it: &Failure| it.doubt.reason == Doubt::over_budget().reason;
    let is_large =
        pair.listings[Side::Before].function().layout().blocks().nth(MOST_BLOCKS).is_some();
    match follow(is_large, budget) {
        Err(first) if is_large || is_spent(&first) => follow(!is_large, budget / 4)
            .map_err(|second| if is_spent(&second) { first } else { second }),
        outcome => outcome,
    }
}

fn attempt(walk: &mut Walk, invariants: Invariants) -> Result<(), Doubt> {
    walk.invariants = invariants;
    for side in Side::BOTH {
        let mut rounds = (0..MOST_ROUNDS)
            .map(|_| (walk.run(side), std::mem::take(&mut walk.invariants.has_changed)));
        let unsettled = || Err(Doubt::new("the relations round its loops do not settle"));
        rounds.find(|it| !it.1).map_or_else(unsettled, |it| it.0)?;
    }
    walk.discharge()
}
