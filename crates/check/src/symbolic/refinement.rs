//! Whether one value may stand for another: it is equal where that has a value, and no more flawed.

use mirlathe_semantics::values::mask;
use mirlathe_solver::{Context, Effort, Term};
use rustc_hash::FxHashMap;

use super::value::{Flaw, FlawKind, Value, Values};

/// Where the first side lets a flawed value decide a branch, a select or an address. The second side may
/// carry such a flaw to any place.
#[derive(Default)]
pub(super) struct Reliances(FxHashMap<Term, Term>);

impl Reliances {
    fn keys(values: &mut Values, flaw: Flaw) -> Vec<Term> {
        let atoms = values.graph().atoms(flaw.when);
        if atoms.is_empty() { vec![Term::TRUE] } else { atoms }
    }

    pub(super) fn note(&mut self, values: &mut Values, path: Term, flaw: Flaw) {
        let here = values.graph().and(path, flaw.when);
        for key in Reliances::keys(values, flaw) {
            let known = self.0.entry(key).or_insert(Term::FALSE);
            *known = values.graph().or(*known, here);
        }
    }

    /// Whether `flaw` is one of these wherever it occurs on the path of `context`.
    pub(super) fn cover(&self, values: &mut Values, context: Context, flaw: Flaw) -> bool {
        let mut path = values.graph().and(context.path, flaw.when);
        for key in Reliances::keys(values, flaw).into_iter().rev() {
            path = values.graph().and_not(path, self.0.get(&key).copied().unwrap_or(Term::FALSE));
        }
        // The atoms of the flaw are the question, and the rest of the path is only its context.
        let local = values.graph().restrict(path, context.path);
        values.solver.prove_equal(context, local, Term::FALSE, Effort::Full)
    }
}

/// The stretches of bits in which all of `flaws` stay the same.
fn stretches(bits: u32, flaws: &[Flaw]) -> impl Iterator<Item = (u32, u32)> + use<> {
    let edges = flaws.iter().fold(1, |all, it| all | it.mask ^ it.mask << 1) & mask(bits);
    let starts = (0..bits).filter(move |low| edges >> low & 1 != 0);
    starts.map(move |low| (low, (edges >> low >> 1).trailing_zeros().min(bits - low - 1) + 1))
}

impl Values {
    /// Whether `after` is `before` wherever that has a value.
    pub(super) fn agrees(&mut self, context: Context, before: Value, after: Value, effort: Effort) -> bool {
        let mut excuses = self.flaws(before);
        excuses.retain(|it| it.kind != FlawKind::Tainted);
        before.term == after.term
            || stretches(self.bits(before), &excuses).all(|(low, bits)| {
                let graph = &mut self.solver.graph;
                let own = excuses.iter().filter(|it| it.mask >> low & 1 != 0);
                let path = own.fold(context.path, |path, it| graph.and_not(path, it.when));
                let [a, b] = [before, after].map(|it| graph.extract(it.term, low, bits));
                self.solver.prove_equal(Context { path, ..context }, a, b, effort)
            })
    }

    /// Whether `after` has only flaws that `before` has too, or that the first side relies on not to have.
    pub(super) fn is_as_sound(&mut self, context: Context, reliances: &Reliances, before: Value, after: Value) -> bool {
        if before.flaws == after.flaws || after.is_flawless() {
            return true;
        }
        let allowed = self.flaws(before);
        self.flaws(after).into_iter().all(|flaw| {
            let is_alike = |it: &Flaw| it.when == flaw.when && flaw.mask & !it.mask == 0;
            let all = [&allowed[..], &[flaw]].concat();
            allowed.iter().any(is_alike)
                || stretches(self.bits(after), &all).filter(|it| flaw.mask >> it.0 & 1 != 0).all(|(low, _)| {
                    let own = allowed.iter().filter(|it| it.mask >> low & 1 != 0);
                    let path = own.fold(context.path, |path, it| self.solver.graph.and_not(path, it.when));
                    reliances.cover(self, Context { path, ..context }, flaw)
                })
        })
    }
}
