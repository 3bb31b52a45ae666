//! The goals that an obligation comes to.

use super::fault::{Cause, Fault, Use};
use super::goal::{Care, Goal, Via};
use super::search::Prover;
use crate::alias::{Relation, Root, base_object};
use crate::program::{Kind, OpId};
use crate::run::{Claim, Obligation};
use crate::terms::{AtomId, EffectId};
use crate::verdict::{Doubt, Side};

impl Prover<'_> {
    /// The goals of a claim, where it has just one way.
    pub(super) fn goals(&mut self, claim: &Claim) -> Option<Vec<(Goal, Via)>> {
        match claim {
            &Claim::Inputs(applied) => Some(vec![(Goal::Inputs(applied), Via::Part)]),
            Claim::OppositeInputs(ids) => {
                let applied = [
                    self.trace.terms.applied(ids[0])?.clone(),
                    self.trace.terms.applied(ids[1])?.clone(),
                ];
                self.programs.keeps_contract(applied.each_ref().map(|it| it.op)).ok()?;
                let count = applied[0].inputs.len();
                let pairs: Vec<[usize; 2]> = (0..count).map(|input| [input, input]).collect();
                let way = (count <= applied[1].inputs.len())
                    .then(|| self.input_way(&applied, &pairs, None, None))?;
                way.flaw.is_none().then_some(way.goals)
            }
            Claim::Register { values, .. } => Some(
                self.same(values.each_ref(), Care::ALL)
                    .into_iter()
                    .map(|goal| (goal, Via::Part))
                    .collect(),
            ),
            Claim::Independent(_) | Claim::Paired(..) => None,
        }
    }

    pub(super) fn order(&self, [first, second]: [EffectId; 2]) -> Relation {
        let access = self.trace.terms.applied(self.trace.effects[first].0);
        access.map_or(Relation::Unknown, |access| self.relation(access, second, true))
    }

    pub(super) fn discharges(&mut self, obligation: &Obligation) -> Result<bool, Doubt> {
        if let Claim::Independent(effects) = obligation.claim {
            self.spend(1)?;
            return Ok(self.order(effects) == Relation::Apart);
        }
        match self.goals(&obligation.claim) {
            Some(goals) => self.all_hold(goals.into_iter().map(|(goal, _)| goal)),
            None => Ok(false),
        }
    }

    /// The instructions that `claim` is about.
    pub(super) fn user_of(&self, claim: &Claim) -> Use {
        match *claim {
            Claim::Inputs(applied) | Claim::OppositeInputs(applied) => self.user(applied),
            Claim::Register { role, reg, sites, .. } => {
                Use { sites, role: Some((role, reg)), ..Use::default() }
            }
            Claim::Independent([_, effect]) => {
                let (before, after) = self.trace.effects[effect];
                self.user([before, after.unwrap_or(before)])
            }
            Claim::Paired(_, applied, other) => self.user([applied, other.unwrap_or(applied)]),
        }
    }

    /// Whether `op` writes the function's own frame, which nobody reads once it has returned.
    fn writes_local(&self, op: OpId) -> bool {
        let pointers = self.aliases.pointers(self.programs, self.programs.ops[op].site.side);
        let mut roots = self.programs.memory(op).iter().map(|access| pointers.resolve(access).0);
        base_object(&self.programs.ops[op]).is_some()
            || roots.any(|it| {
                matches!(it, Root::Object(_) | Root::Local(_) | Root::Dynamic(_) | Root::Incoming)
            })
    }

    /// Whether `applied` is a store that may be needless: one to a local, or one that another close by
    /// overlaps.
    fn may_be_dead(&self, applied: AtomId) -> bool {
        const NEAR: usize = 16;
        let effects = &self.trace.effects;
        let store = |id| self.op_of(id).filter(|&op| self.programs.ops[op].kind == Kind::Store);
        let Some(at) = effects.iter().position(|effect| effect.0 == applied) else { return false };
        let mut near =
            (at.saturating_sub(NEAR)..effects.len().min(at + NEAR)).filter(|&other| other != at);
        let is_plain = self.op_of(applied).filter(|&op| {
            self.programs.ops[op].kind != Kind::Call
                && !self.programs.memory(op).iter().any(|it| it.is_ordered())
        });
        is_plain.is_some_and(|op| self.writes_local(op))
            || store(applied).is_some()
                && near.any(|other| {
                    store(effects[other].0).is_some()
                        && self.order([at, other]) == Relation::Overlapping
                })
    }

    /// An effect with no partner. That is a fault if `is_lone`: if nothing else has changed.
    pub(super) fn unpaired(&self, obligation: &Obligation, is_lone: bool) -> Result<Fault, Doubt> {
        let Claim::Paired(side, applied, other) = obligation.claim else {
            return Err(Doubt::new("the effects do not pair up"));
        };
        let (site, op) = (self.site_of(applied), self.op_of(applied));
        let is_needed =
            op.is_some_and(|op| self.programs.is_essential(op)) && !self.may_be_dead(applied);
        if is_lone && side == Side::Before && is_needed {
            let user = Use { sites: [site, None], ..Use::default() };
            return Ok(Fault {
                cause: Cause::Missing,
                user,
                trail: vec![obligation.node],
                is_alone: false,
            });
        }
        let name = op.map_or("an instruction", |op| self.programs.shape(op).opcode.as_str());
        let reason = format!("the effects do not pair up: the {name} of {side} has no partner");
        Err(Doubt::new(reason)
            .at(site.into_iter().chain(other.and_then(|other| self.site_of(other)))))
    }
}
