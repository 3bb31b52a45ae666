//! Takes a pair of functions through the steps, and tries another pairing where the first proves nothing.

use mirlathe_semantics::{Machine, Violation};
use rustc_hash::FxHashSet;

use crate::by_values::Settings;
use crate::claims::WEAKER_ORDERING;
use crate::code::Code;
use crate::context::header;
use crate::context::symbols::{MOVED_POINTER, Symbols};
use crate::explain::Explanation;
use crate::geometry::Geometry;
use crate::identical::is_identical;
use crate::identity::{Identities, Matching, Objects};
use crate::product::{Pairing, Product};
use crate::program::Programs;
use crate::prove::{Cause, Fault, Prover};
use crate::run::{Liveness, Role, run};
use crate::subject::Subject;
use crate::verdict::{DifferenceKind, Doubt, Side, Verdict};
use crate::{by_values, decode, legality};

type Decided = Result<Verdict, Doubt>;

/// Small functions get the budget of so many instructions more.
const HEAD_START: usize = 1000;

pub(crate) fn validate(
    mut subjects: [Subject; 2],
    symbols: &Symbols,
    geometry: Option<&Geometry>,
    settings: &Settings,
) -> Decided {
    let [before, after] = subjects;
    let tables = subjects.map(|it| it.subtarget.table().map(|table| format!("{table:?}")));
    if !before.subtarget.has_same_processor(after.subtarget) || tables[0] != tables[1] {
        return Err(Doubt::new(
            "the two sides are for different targets, or have different features",
        ));
    }
    if before.function.info().failed_isel && !after.function.info().failed_isel {
        return Err(Doubt::new("LLVM's IR translator has failed on this function"));
    }
    let moved = symbols.compare(subjects, settings.trusts_globals)?;
    let size = before.function.inst_capacity() + after.function.inst_capacity();
    let validation =
        Validation { geometry, budget: settings.budget.saturating_mul(size + HEAD_START) };
    // What only the second side's IR says of memory is a new claim.
    subjects[Side::After].ir = after.ir.filter(|_| before.ir.is_some());
    let by_row = Identities::new(subjects, geometry, Objects::new(subjects, Matching::ByRow));
    // Only the proof by values can tell whether two variables have come to share their bytes.
    let verdict = if moved.is_empty() {
        validation.by_structure(&by_row)
    } else {
        Err(Doubt::new(MOVED_POINTER))
    };
    let verdict = verdict.or_else(|doubt| match doubt.reason == WEAKER_ORDERING {
        true => Ok(doubt.into_fault(DifferenceKind::Order, "no run of one thread can show")),
        false => Err(doubt),
    });
    by_values::decide(&by_row, &moved, verdict, validation.budget, settings)
}

struct Validation<'a> {
    geometry: Option<&'a Geometry>,
    budget: usize,
}

impl Validation<'_> {
    fn by_structure(&self, by_row: &Identities) -> Decided {
        let (subjects, first) = (by_row.subjects, self.with(by_row));
        if matches!(first, Ok(Verdict::Equivalent)) {
            return first;
        }
        let by_use = Objects::new(subjects, Matching::ByFirstUse);
        if by_use.pairs_alike(&by_row.objects, subjects) {
            return first;
        }
        match (first, self.with(&Identities::new(subjects, self.geometry, by_use))) {
            (_, Ok(Verdict::Equivalent)) => Ok(Verdict::Equivalent),
            (first @ Ok(Verdict::Differs(_)), Ok(Verdict::Differs(_))) | (first @ Err(_), _) => {
                first
            }
            (_, second) => second,
        }
    }

    fn with(&self, identities: &Identities) -> Decided {
        header::compare(identities)?;
        if is_identical(identities) {
            return Ok(Verdict::Equivalent);
        }
        let subjects = identities.subjects;
        let ([Some(before), Some(after)], Some(geometry)) =
            (subjects.map(|it| Machine::new(it.subtarget)), self.geometry)
        else {
            let triple = subjects[Side::Before].subtarget.triple();
            return Err(Doubt::new(format!(
                "there is no table for {triple}; see `mirlathe target import`"
            )));
        };
        let machines = [before, after];
        let decode = |side: Side| Code::new(&machines[side], subjects[side].function, side);
        let code = [decode(Side::Before)?, decode(Side::After)?];
        Side::BOTH
            .into_iter()
            .try_for_each(|side| code[side].require_apart(&before, subjects[0].function, side))?;
        let verdict = self.prove(&decode::both(identities, machines, &code, geometry)?);
        // A value that is wrong tells more than the constraint that is broken along with it.
        match legality::check(subjects, machines, &code) {
            Err(doubt)
                if matches!(verdict, Ok(Verdict::Equivalent))
                    && doubt.reason == Violation::Overlap.to_string() =>
            {
                Ok(doubt.into_fault(
                    DifferenceKind::Operand,
                    "no run can show, as it leaves open what the instruction does",
                ))
            }
            Err(doubt) if !matches!(verdict, Ok(Verdict::Differs(_))) => Err(doubt),
            _ => verdict,
        }
    }

    fn prove(&self, programs: &Programs) -> Decided {
        let first = self.prove_by_condition(programs);
        if matches!(first, Ok(Verdict::Equivalent)) || !programs.has_inverted_branch.get() {
            return first;
        }
        // A branch whose condition alone was inverted looks like one whose arms were swapped too.
        let is_inverted = |fault: &Fault| {
            fault.is_alone
                && matches!(fault.cause, Cause::Condition | Cause::Operand { is_branch: true, .. })
        };
        let product = Product::new(programs, Pairing::ByPosition, self.budget);
        match product.and_then(|product| self.attempt(programs, &product, is_inverted)) {
            Ok(found @ Verdict::Differs(_)) => Ok(found),
            _ => first,
        }
    }

    fn prove_by_condition(&self, programs: &Programs) -> Decided {
        let product = Product::new(programs, Pairing::ByCondition, self.budget)?;
        if !programs.sides[Side::After].forgets {
            return self.attempt(programs, &product, |_| true);
        }
        let Some(doubt) = self.failure_with_liveness(programs, &product) else {
            return Ok(Verdict::Equivalent);
        };
        match self.attempt(programs, &product, |_| true)? {
            Verdict::Equivalent if self.has_true_liveness(programs.subjects[Side::Before]) => {
                Err(doubt)
            }
            verdict => Ok(verdict),
        }
    }

    /// A fault counts only if it `is_wanted`.
    fn attempt(
        &self,
        programs: &Programs,
        product: &Product,
        is_wanted: impl Fn(&Fault) -> bool,
    ) -> Decided {
        let mut prover =
            Prover::new(programs, product, run(programs, product, Liveness::Ignored), self.budget);
        let Some(fault) = prover.verdict()? else { return Ok(Verdict::Equivalent) };
        if !is_wanted(&fault) {
            return Err(Doubt::new("more than one thing has changed"));
        }
        let explanation = Explanation { programs, product, trace: &prover.trace, fault: &fault };
        let difference = explanation.difference();
        // A loop's masks may agree by an invariant that the algebra does not find.
        let (sites, path) = (fault.user.sites, &difference.path);
        let opcodes =
            sites.map(|it| it.map(|it| programs.subjects[it.side].function[it.inst].opcode));
        let comes_round = FxHashSet::from_iter(path).len() < path.len();
        if matches!(fault.user.role, Some((Role::ActiveLanes, _)))
            && opcodes[0] != opcodes[1]
            && comes_round
        {
            let reason = "the lanes of a later turn of a loop are not proved to be the same";
            return Err(Doubt::new(reason).at(sites.into_iter().flatten()));
        }
        Ok(Verdict::Differs(Box::new(difference)))
    }

    /// Where the proof fails if registers that the second side calls free lose their values.
    fn failure_with_liveness(&self, programs: &Programs, product: &Product) -> Option<Doubt> {
        let mut prover =
            Prover::new(programs, product, run(programs, product, Liveness::Honoured), self.budget);
        let reason =
            "this needs a value that a `killed` or `dead` flag, or a live-in list, has given up";
        prover.first_failure().map_or_else(Some, |user| {
            Some(Doubt::new(reason).at(user?.sites.into_iter().flatten()))
        })
    }

    /// A pass cannot be blamed for flags that were wrong before it, as they are in some tests.
    fn has_true_liveness(&self, subject: Subject) -> bool {
        let subjects = [subject; 2];
        let is_untrue = || {
            let (machine, geometry) = (Machine::new(subject.subtarget)?, self.geometry?);
            let identities =
                Identities::new(subjects, self.geometry, Objects::new(subjects, Matching::ByRow));
            let code = Side::BOTH.map(|side| Code::new(&machine, subject.function, side).ok());
            let [Some(before), Some(after)] = code else { return None };
            let code = [before, after];
            let programs = decode::both(&identities, [machine; 2], &code, geometry).ok()?;
            let product = Product::new(&programs, Pairing::ByCondition, self.budget).ok()?;
            self.failure_with_liveness(&programs, &product)?;
            matches!(self.attempt(&programs, &product, |_| true), Ok(Verdict::Equivalent))
                .then_some(())
        };
        is_untrue().is_none()
    }
}
