//! Whether one value may stand for another: it is equal where that has a value, and no more flawed.

use indexmap::IndexSet;
use mirlathe_semantics::values::mask;
use mirlathe_solver::{Context, Effort, Term};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::value::{Flaw, FlawKind, Value, Values};

/// How many of the first side's reliances are tried for one flaw.
const MOST_CANDIDATES: usize = 48;

/// Where the first side lets a flawed value decide a branch, a select or an address. The second side may
/// carry such a flaw to any place.
#[derive(Default)]
pub(super) struct Reliances {
    /// Each path with the condition of a flaw on it.
    all: IndexSet<[Term; 2], FxBuildHasher>,
    /// Those of each value.
    by_term: FxHashMap<Term, Vec<usize>>,
}

impl Reliances {
    pub(super) fn note(&mut self, path: Term, term: Term, flaw: Flaw) {
        let (index, own) =
            (self.all.insert_full([path, flaw.when]).0, self.by_term.entry(term).or_default());
        own.extend((own.last() != Some(&index)).then_some(index));
    }

    /// Whether the first side has just this flaw on just this path.
    pub(super) fn has(&self, path: Term, flaw: Flaw) -> bool {
        self.all.contains(&[path, flaw.when])
    }

    /// Whether `flaw`, of the value `term`, is one of these or of `allowed` wherever it occurs on the path of
    /// `context`.
    pub(super) fn cover(
        &self,
        values: &mut Values,
        context: Context,
        term: Term,
        flaw: Flaw,
        allowed: &[Term],
    ) -> bool {
        let graph = values.graph();
        let own = self.by_term.get(&term).into_iter().flatten().map(|&it| self.all[it]);
        let mut near = Vec::from_iter(
            allowed
                .iter()
                .map(|&it| [Term::TRUE, it])
                .chain(own)
                .filter(|it| graph.meets(it[0], context.path)),
        );
        let mut path = context.path;
        for nth in 0..2 {
            for &[on, when] in &near {
                path = if graph.entails(flaw.when, when) { graph.and_not(path, on) } else { path };
            }
            if !graph.meets(path, flaw.when) {
                return true;
            } else if nth == 0 {
                // The nearest are those whose conditions were made at about the same time.
                let mut others =
                    Vec::from_iter(self.all.iter().copied().filter(|it| graph.meets(it[0], path)));
                graph.spend(self.all.len() / 8);
                others.sort_by_key(|it| {
                    (it[1] != flaw.when, it[0] != context.path, std::cmp::Reverse(it[1]))
                });
                near.extend(others.into_iter().take(MOST_CANDIDATES));
            }
        }
        let relied = near.into_iter().fold(Term::FALSE, |all, [on, when]| {
            let local = graph.restrict(on, path);
            let here = graph.select_formula(local, when, Term::FALSE);
            graph.or_formula(all, here)
        });
        let either = graph.or_formula(relied, flaw.when);
        values.solver.prove_equal(Context { path, ..context }, relied, either, Effort::Full)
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
    pub(super) fn agrees(
        &mut self,
        context: Context,
        before: Value,
        after: Value,
        effort: Effort,
    ) -> bool {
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
    pub(super) fn is_as_sound(
        &mut self,
        context: Context,
        reliances: &Reliances,
        before: Value,
        after: Value,
    ) -> bool {
        if before.flaws == after.flaws || after.is_flawless() {
            return true;
        }
        let allowed = self.flaws(before);
        self.flaws(after).into_iter().all(|flaw| {
            let is_alike = |it: &Flaw| it.when == flaw.when && flaw.mask & !it.mask == 0;
            let (all, mut last) = ([&allowed[..], &[flaw]].concat(), None);
            allowed.iter().any(is_alike)
                || stretches(self.bits(after), &all).filter(|it| flaw.mask >> it.0 & 1 != 0).all(
                    |(low, _)| {
                        let own = Vec::from_iter(
                            allowed.iter().filter(|it| it.mask >> low & 1 != 0).map(|it| it.when),
                        );
                        last.replace(own.clone()).is_some_and(|it| it == own)
                            || reliances.cover(self, context, after.term, flaw, &own)
                    },
                )
        })
    }
}
