//! Discharges the obligations, and gives the verdict.
//!
//! An obligation that fails is either a fault, or a rewrite that the checker does not know. It is
//! called a fault only if the two sides have the same instructions (`histogram`), and a chain of paired
//! instructions leads from it to one operand that is wrong (`localize`). Peepholes change the
//! instructions; reassociation, and trading an offset against a base, change two operands at once.

mod contracts;
mod crossing;
mod excuses;
mod fault;
mod goal;
mod histogram;
mod localize;
mod memory;
mod obligations;
mod rules;
mod search;

use mirlathe_ir::FrameState;

pub(crate) use self::fault::{Cause, Fault};
use self::histogram::Histogram;
use self::localize::Localizer;
pub(crate) use self::search::Prover;
use crate::program::OpId;
use crate::run::{Claim, Obligation, Role};
use crate::verdict::{Doubt, Side};

/// How many failed obligations are looked into.
const MOST_FAILURES: usize = 200;

impl Prover<'_> {
    /// Up to `most` of the obligations that fail.
    fn failures(&mut self, all: &[Obligation], most: usize) -> Result<Vec<Obligation>, Doubt> {
        let mut failed = Vec::new();
        for obligation in all {
            if failed.len() < most && !self.discharges(obligation)? {
                failed.push(obligation.clone());
            }
        }
        let programs = self.programs;
        let doubt = |reason, op: OpId| Err(Doubt::new(reason).at([programs.ops[op].site]));
        if !failed.is_empty() {
            Ok(failed)
        } else if let Some(op) = self.unheard_of() {
            doubt("this is new, and the processor may not have it", op)
        } else if let Some(op) = self.unguarded()? {
            doubt(
                "this may fault or trap, and is not known to be done on the same paths before",
                op,
            )
        } else {
            Ok(failed)
        }
    }

    /// The instructions at the first obligation that fails, if one does.
    pub(crate) fn first_failure(&mut self) -> Result<Option<fault::Use>, Doubt> {
        let all = std::mem::take(&mut self.trace.obligations);
        Ok(self.failures(&all, 1)?.first().map(|failed| self.user_of(&failed.claim)))
    }

    /// `None` if the two sides are equivalent, and an error if that is undecided.
    pub(crate) fn verdict(&mut self) -> Result<Option<Fault>, Doubt> {
        let all = std::mem::take(&mut self.trace.obligations);
        let failed = self.failures(&all, MOST_FAILURES)?;
        if failed.is_empty() {
            return Ok(None);
        }
        let histogram = Histogram::new(self, &all)?;
        let mut fault = match failed.iter().find(|it| matches!(it.claim, Claim::Paired(..))) {
            Some(unpaired) => self.unpaired(unpaired, histogram.lacks_only_effects())?,
            None => Localizer::new(self).search(&failed)?,
        };
        fault.is_alone = failed.iter().all(|it| self.user_of(&it.claim).sites == fault.user.sites);
        let programs = self.programs;
        let [before, after] =
            programs.sides.each_ref().map(|side| side.frame == FrameState::LaidOut);
        let has_objects = programs.subjects.iter().any(|it| it.function.stack_objects().len() > 0);
        match programs.imprecision.clone() {
            Some(doubt) if doubt.insts == [None; 2] => {
                Err(doubt.at(fault.user.sites.into_iter().flatten()))
            }
            Some(doubt) => Err(doubt),
            None if self.is_beyond_repair(&fault) => Ok(Some(fault)),
            None if let Some(reason) = self.excuse(&fault, &failed) => {
                Err(Doubt::new(reason).at(fault.user.sites.into_iter().flatten()))
            }
            None if before != after && has_objects => {
                Err(Doubt::new("the frame has been laid out").at(fault
                    .user
                    .sites
                    .into_iter()
                    .flatten()))
            }
            None => histogram.unmatched().map_or(Ok(Some(fault)), Err),
        }
    }

    /// Whether no rewrite elsewhere could make up for `fault`.
    fn is_beyond_repair(&self, fault: &Fault) -> bool {
        match fault.cause {
            Cause::Order { .. } | Cause::Missing => true,
            Cause::Value([_, found]) => {
                let producer = self
                    .trace
                    .producer(Side::After, found)
                    .and_then(|op| self.programs.instruction(op));
                let is_loaded = producer
                    .is_some_and(|it| it.footprint.access.as_ref().is_some_and(|it| it.loads));
                matches!(fault.user.role, Some((Role::CalleeSaved, _))) && !is_loaded
            }
            Cause::Operand { .. } | Cause::Condition => false,
        }
    }
}
