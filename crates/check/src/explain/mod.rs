//! Gives the verdict. A duty that fails is either a fault, or a rewrite that the checker does not
//! know.
//!
//! It is called a fault only if the two sides have the same instructions (`census`), and a chain of
//! paired instructions leads from the duty to one operand that is wrong (`blame`). Peepholes change
//! the instructions; reassociation, and trading an offset against a base, change two operands at once.

mod blame;
mod census;
mod wording;

use mirlathe_targets::Properties;

use self::blame::Blame;
use self::census::Census;
use crate::alias::Relation;
use crate::program::Framing;
use crate::prove::{Care, Goal, Prover, Via};
use crate::run::{Claim, Duty};
use crate::{DifferenceKind, Doubt, Side, Site, Subject, Verdict};

/// How many failed duties are looked into.
const MOST_FAILURES: usize = 200;

pub(crate) fn verdict(prover: &mut Prover) -> Result<Verdict, Doubt> {
    let duties = std::mem::take(&mut prover.trace.duties);
    let mut failed = Vec::new();
    for duty in &duties {
        if failed.len() < MOST_FAILURES && !holds(prover, duty)? {
            failed.push(duty);
        }
    }
    if failed.is_empty() {
        let reason = "this load may fault, and is not known to be made on the same paths before";
        return match prover.unjustified_load()? {
            Some(op) => Err(Doubt::new(reason).at([prover.programs.ops[op].site])),
            None => Ok(Verdict::Equivalent),
        };
    }
    let census = Census::new(prover, &duties)?;
    let mut blame = Blame::new(prover);
    if let Some(unpaired) = failed.iter().find(|duty| matches!(duty.claim, Claim::Paired(..))) {
        return blame
            .unpaired(unpaired, census.lacks_only_effects())
            .map(|found| Verdict::Differs(Box::new(found)));
    }
    let found = blame.search(&failed)?;
    let programs = prover.programs;
    let is_loaded = |site: Site| {
        let Subject { function, subtarget, .. } = programs.subjects[site.side];
        subtarget.opcode(&function[site.inst]).is_none_or(|it| it.is(Properties::MAY_LOAD))
    };
    // No rewrite makes up for these.
    if found.kind == DifferenceKind::Order
        || found.kind == DifferenceKind::Preserved && !found.found.site.is_some_and(is_loaded)
    {
        return Ok(Verdict::Differs(Box::new(found)));
    }
    let [before, after] = programs.sides.each_ref().map(|side| side.framing == Framing::Final);
    let has_objects = programs.subjects.iter().any(|it| it.function.stack_objects().len() > 0);
    if before != after && has_objects {
        let sites = Side::BOTH.map(|side| found.insts[side].map(|inst| Site { side, inst }));
        return Err(Doubt::new("the frame has been laid out").at(sites.into_iter().flatten()));
    }
    match census.stranger() {
        None => Ok(Verdict::Differs(Box::new(found))),
        Some(stranger) => Err(stranger),
    }
}

/// The goals of a duty, where it has just one way.
fn goals(prover: &mut Prover, claim: &Claim) -> Option<Vec<(Goal, Via)>> {
    match claim {
        &Claim::Inputs(applied) => Some(vec![(Goal::Inputs(applied), Via::Part)]),
        Claim::OppositeInputs(ids) => {
            let applied = [
                prover.trace.terms.applied(ids[0])?.clone(),
                prover.trace.terms.applied(ids[1])?.clone(),
            ];
            let count = applied[0].inputs.len();
            let pairs: Vec<[usize; 2]> = (0..count).map(|input| [input, input]).collect();
            let way = (count <= applied[1].inputs.len())
                .then(|| prover.input_way(&applied, &pairs, None, None))?;
            way.flaw.is_none().then_some(way.goals)
        }
        Claim::Register { values, .. } => Some(
            prover
                .same(values.each_ref(), Care::ALL)
                .into_iter()
                .map(|goal| (goal, Via::Part))
                .collect(),
        ),
        Claim::Independent(_) | Claim::Paired(..) => None,
    }
}

fn order(prover: &Prover, [first, second]: [usize; 2]) -> Relation {
    let access = prover.trace.terms.applied(prover.trace.effects[first].0);
    access.map_or(Relation::Unknown, |access| prover.relation(access, second, true))
}

fn holds(prover: &mut Prover, duty: &Duty) -> Result<bool, Doubt> {
    if let Claim::Independent(effects) = duty.claim {
        prover.spend(1)?;
        return Ok(order(prover, effects) == Relation::Apart);
    }
    match goals(prover, &duty.claim) {
        Some(goals) => prover.all_hold(goals.into_iter().map(|(goal, _)| goal)),
        None => Ok(false),
    }
}
