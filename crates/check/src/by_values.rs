//! Decides by what the instructions compute, where their structure has not been enough: with a proof, or else
//! with an input.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use mirlathe_ir::{FrameState, Inst};
use mirlathe_semantics::Machine;
use mirlathe_semantics::values::{Listing, Variadics};
use rustc_hash::FxHashSet;

use crate::code::Code;
use crate::context::header;
use crate::frames::{Frames, save_points};
use crate::identity::Identities;
use crate::legality;
use crate::search::{Found, Search, are_comparable};
use crate::subject::Subject;
use crate::symbolic::{self, Failure, Pair};
use crate::verdict::{Doubt, Side, Site, Verdict};

/// A step of the solver is so much shorter than one of the structural proof.
const STEPS_PER_STEP: usize = 2;

#[derive(Default)]
pub(crate) struct Settings {
    /// The most steps of proof for each instruction of the two functions.
    pub(crate) budget: usize,
    pub(crate) tests_proofs: bool,
    pub(crate) trusts_globals: bool,
    /// The solver's questions about each function, if they are kept.
    pub(crate) questions: Option<Mutex<BTreeMap<String, String>>>,
}

/// A side that does not show its stage has no frame yet if the other has one.
fn states(subjects: [Subject; 2]) -> [FrameState; 2] {
    match Subject::frame_states(subjects) {
        [FrameState::Unstated, FrameState::LaidOut] => [FrameState::Abstract, FrameState::LaidOut],
        states => states,
    }
}

fn prove(
    pair: Pair,
    machines: [Machine; 2],
    code: &[Code; 2],
    budget: usize,
    settings: &Settings,
) -> Result<(), Failure> {
    let subjects = pair.identities.subjects;
    if !pair.selects() {
        header::compare(pair.identities)?;
    }
    symbolic::check_limits(pair, code)?;
    legality::check(subjects, machines, code)?;
    if !pair.frames.is_laid_out[Side::After] {
        save_points::check(subjects[Side::After], &machines[Side::After], &code[Side::After])?;
    }
    let mut log = settings.questions.as_ref().map(|_| String::new());
    let outcome = symbolic::prove(pair, budget.saturating_mul(STEPS_PER_STEP), &mut log);
    if let Some((all, log)) = settings.questions.as_ref().zip(log) {
        all.lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(subjects[0].function.name().to_owned(), log);
    }
    outcome
}

/// `earlier` is what the structure has shown.
pub(crate) fn decide(
    identities: &Identities,
    moved: &FxHashSet<Inst>,
    earlier: Result<Verdict, Doubt>,
    budget: usize,
    settings: &Settings,
) -> Result<Verdict, Doubt> {
    let (subjects, is_proved) = (identities.subjects, matches!(earlier, Ok(Verdict::Equivalent)));
    let machines = subjects.map(|it| Machine::new(it.subtarget));
    let ([Some(before), Some(after)], true) = (machines, !is_proved || settings.tests_proofs)
    else {
        return earlier;
    };
    let (machines, states) = ([before, after], states(subjects));
    let (Some(geometry), true) =
        (before.geometry(Listing::VECTOR_BITS), symbolic::has_known_interface(subjects, &before))
    else {
        return earlier;
    };
    let [Ok(old), Ok(new)] =
        Side::BOTH.map(|side| Code::new(&machines[side], subjects[side].function, side))
    else {
        return earlier;
    };
    // Globals are the same on both sides, though the second side's IR may be missing or in part.
    let ir = subjects[Side::Before].ir;
    let list = |side: Side| {
        let listing = Listing::new(
            machines[side],
            &geometry,
            (subjects[side].function, ir),
            Some(states[side]),
        );
        listing.map_err(|inst| {
            Doubt::new("it is not known what this does").at(inst.map(|inst| Site { side, inst }))
        })
    };
    let listings = match list(Side::Before).and_then(|before| Ok([before, list(Side::After)?])) {
        Ok(listings) => listings,
        Err(doubt) if matches!(states, [FrameState::Abstract, FrameState::LaidOut]) => {
            return earlier.or(Err(doubt));
        }
        Err(_) => return earlier,
    };
    let moves_arguments = states[0] != states[1]
        && listings[0].convention().frames.variadics == Variadics::SavedByPrologue
        && subjects[0].source().is_some_and(|it| it.is_variadic());
    if moves_arguments {
        let reason = "the prologue moves the arguments to make room for a save area";
        return earlier.or(Err(Doubt::new(reason)));
    }
    let frames = Frames::new(identities, &listings);
    let proof = match &frames {
        _ if is_proved => Ok(()),
        Ok(frames) => prove(
            Pair { identities, listings: &listings, frames, moved },
            machines,
            &[old, new],
            budget,
            settings,
        ),
        Err(doubt) => Err(doubt.clone().into()),
    };
    if proof.is_ok() && !settings.tests_proofs {
        return Ok(Verdict::Equivalent);
    }
    let hints = proof.as_ref().err().map_or(&[][..], |it| &it.hints);
    let found = match are_comparable(subjects, &listings) {
        true => Search::new(subjects, &listings, frames.as_ref().ok())
            .find(hints, if proof.is_ok() { budget / 400 } else { budget / 8 }),
        false => Found::Agreement(0),
    };
    match (found, earlier, proof) {
        // The structure tells which operand is at fault.
        (Found::Difference(shown), Ok(Verdict::Differs(mut difference)), _) => {
            difference.counterexample = shown.counterexample;
            Ok(Verdict::Differs(difference))
        }
        (Found::Difference(difference), ..) => Ok(Verdict::Differs(difference)),
        (_, _, Ok(())) => Ok(Verdict::Equivalent),
        (_, Ok(verdict), _) => Ok(verdict),
        (Found::Agreement(agreeing_inputs), _, Err(Failure { doubt, .. })) => {
            Err(Doubt { agreeing_inputs, ..doubt })
        }
    }
}
