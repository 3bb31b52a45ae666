//! Proves two terms equal, on ever larger cones.

use mirlathe_semantics::values::Op;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::blast::Blaster;
use crate::circuit::Search;
use crate::cone::{BOTH, Question, Reach, is_opaque};
use crate::graph::{Graph, Kind, Term};
use crate::samples::{Row, Samples};

/// Each cone, with the conflicts that the search in it may take.
const ROUNDS: [(Reach, usize); 3] = [
    (Reach { depth: 8, shared_depth: 0, operations: 40, hard_bits: 0 }, 400),
    (Reach { depth: 12, shared_depth: 2, operations: 80, hard_bits: 8 }, 1500),
    (Reach { depth: 64, shared_depth: 5, operations: 400, hard_bits: 16 }, 6000),
];
/// How many facts one question takes in, and how many are looked through for them.
const MOST_FACTS: [usize; 2] = [10, 400];
/// How many questions may wait for one about their arguments.
const MOST_NESTING: u32 = 4;

/// A bit that is clear wherever another is set.
#[derive(Clone, Copy, Debug)]
pub struct Fact {
    /// Where the fact holds.
    pub path: Term,
    /// What is not so there.
    pub excluded: Term,
}

/// What a proof may take for granted.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// A bit that is set.
    pub path: Term,
    /// The nearest come last.
    pub facts: &'a [Fact],
}

impl Context<'_> {
    /// Nothing at all.
    pub const NONE: Context<'static> = Context { path: Term::TRUE, facts: &[] };
}

/// How hard to try.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effort {
    /// For a guess, which may well be wrong.
    Quick,
    /// For an obligation.
    Full,
}

/// A graph with the means to compare its terms.
pub struct Solver {
    /// The terms.
    pub graph: Graph,
    /// Each question that went to the SAT solver, as SMT-LIB, if this is not `None`.
    pub log: Option<String>,
    /// The symbols in the last case where two terms seemed to differ, with their values.
    pub model: Vec<(Term, u128)>,
    samples: Samples,
    /// The terms that [`Self::sweep`] may answer with.
    known: FxHashMap<(u32, Row), SmallVec<[Term; 2]>>,
    swept: FxHashMap<Term, Term>,
    answers: FxHashMap<([Term; 3], usize, Effort), bool>,
    nesting: u32,
}

impl Solver {
    /// A solver that gives up after `budget` steps.
    pub fn new(budget: usize) -> Solver {
        let (log, model, samples, known, swept, answers) = Default::default();
        Solver { graph: Graph::new(budget), log, model, samples, known, swept, answers, nesting: 0 }
    }

    /// Whether the two are equal on all samples.
    pub fn look_equal(&mut self, a: Term, b: Term) -> bool {
        self.samples.of(&self.graph, a) == self.samples.of(&self.graph, b)
    }

    /// Lets [`Self::sweep`] answer with `term`.
    pub fn offer(&mut self, term: Term) {
        if self.swept.insert(term, term) != Some(term) && !self.graph.args(term).is_empty() {
            let key = (self.graph.bits(term), self.samples.of(&self.graph, term));
            self.known.entry(key).or_default().push(term);
        }
    }

    /// A term that was offered and is proved to equal `term`; else `term`.
    pub fn sweep(&mut self, term: Term) -> Term {
        if let Some(&known) = self.swept.get(&term) {
            return known;
        }
        let key = (self.graph.bits(term), self.samples.of(&self.graph, term));
        // Among many look-alikes, the samples do not tell which is meant.
        let candidates =
            self.known.get(&key).filter(|it| it.len() <= 3).cloned().unwrap_or_default();
        let is_equal = |&it: &Term| self.prove_equal(Context::NONE, it, term, Effort::Quick);
        let found = candidates.into_iter().find(is_equal).unwrap_or(term);
        self.swept.insert(term, found);
        found
    }

    /// Whether the path of `context` is proved impossible.
    pub fn refute(&mut self, context: Context, effort: Effort) -> bool {
        self.prove_equal(Context { path: Term::TRUE, ..context }, context.path, Term::FALSE, effort)
    }

    /// Whether `a` and `b` are proved equal. The opposite answer says nothing.
    pub fn prove_equal(&mut self, context: Context, a: Term, b: Term, effort: Effort) -> bool {
        if a == b || context.path == Term::FALSE {
            return true;
        }
        let key = ([context.path, a, b], context.facts.len(), effort);
        if let Some(&known) = self.answers.get(&key).filter(|_| context.facts.is_empty()) {
            return known;
        }
        let pair = [a, b].map(|it| self.on_path(context.path, it));
        let inner = self.inner_pair(pair);
        let is_proved = pair[0] == pair[1]
            || inner != pair && self.prove_equal(context, inner[0], inner[1], Effort::Quick)
            || self.decide(context, pair, effort);
        self.answers.insert(key, is_proved);
        is_proved
    }

    /// `term` without the choices on top that `path` settles.
    pub fn on_path(&mut self, path: Term, mut term: Term) -> Term {
        let graph = &mut self.graph;
        while let (Kind::Plain(Op::Select), &[test, then, otherwise], 2..) =
            (graph.kind(term), graph.args(term), graph.bits(term))
        {
            term = match () {
                _ if !graph.meets(path, test) => otherwise,
                _ if graph.implies(path, test) => then,
                _ => break,
            };
        }
        if graph.bits(term) == 1 { graph.restrict(term, path) } else { term }
    }

    /// The one place in which two terms differ. If they are equal there, they are so as a whole.
    fn inner_pair(&self, mut pair: [Term; 2]) -> [Term; 2] {
        loop {
            let [a, b] = pair.map(|it| self.graph.node(it));
            let is_alike = (a.kind, a.bits, a.args.len()) == (b.kind, b.bits, b.args.len());
            let mut differing = a.args.iter().zip(&b.args).filter(|(a, b)| a != b);
            match (differing.next(), differing.next()) {
                (Some((&x, &y)), None)
                    if is_alike
                        && a.kind != Kind::Decide
                        && self.graph.bits(x) == self.graph.bits(y) =>
                {
                    pair = [x, y]
                }
                _ => return pair,
            }
        }
    }

    fn decide(&mut self, context: Context, pair: [Term; 2], effort: Effort) -> bool {
        let rounds = if effort == Effort::Quick { &ROUNDS[..2] } else { &ROUNDS[..] };
        let (look_equal, mut last_size) = (self.look_equal(pair[0], pair[1]), 0);
        for (nth, &(reach, conflicts)) in rounds.iter().enumerate() {
            let mut question = Question::new(&self.graph, pair, reach);
            if nth > 0 || !look_equal {
                self.assume(&mut question, context, reach, nth > 1);
            }
            let [a, b, assumed] =
                [pair[0], pair[1], question.assumed].map(|it| self.samples.of(&self.graph, it));
            if self.graph.is_spent() || (0..a.len()).any(|at| assumed[at] == 1 && a[at] != b[at]) {
                continue;
            }
            if nth > 0 {
                self.pair_functions(&mut question, context);
            }
            let size = question.members.values().filter(|it| it.is_open).count()
                + question.equal.len()
                + 1;
            match (size != last_size).then(|| self.ask(&question, conflicts)) {
                Some(Some(true)) => return true,
                Some(None) => last_size = 0,
                _ => last_size = size,
            }
        }
        false
    }

    /// Adds what `context` says of the cone, and of what that in turn is compared with if `is_wide`.
    fn assume(&mut self, question: &mut Question, context: Context, reach: Reach, is_wide: bool) {
        let graph = &mut self.graph;
        let (mut kept, mut all, mut taken) =
            (FxHashSet::default(), context.path, FxHashSet::default());
        let atoms = graph.atoms(context.path);
        let reach = Reach { depth: 3 + reach.shared_depth, ..reach };
        for _ in 0..1 + usize::from(is_wide) {
            let touches = |graph: &Graph, atom: Term| question.touches(graph, atom, 3, &mut 40);
            let mut new = Vec::from_iter(
                atoms.iter().rev().copied().filter(|&it| touches(graph, it)).take(24),
            );
            for (nth, fact) in context.facts.iter().rev().take(MOST_FACTS[1]).enumerate() {
                if taken.len() < MOST_FACTS[0]
                    && !taken.contains(&nth)
                    && touches(graph, fact.excluded)
                    && graph.meets(fact.path, context.path)
                {
                    taken.insert(nth);
                    let broken = graph.and(fact.path, fact.excluded);
                    all = graph.and_not(all, broken);
                    new.extend(graph.atoms(fact.excluded));
                    // A fact that holds only on some of the way needs the atoms that tell.
                    let local = graph.restrict(fact.path, context.path);
                    new.extend(
                        graph
                            .atoms(local)
                            .into_iter()
                            .filter(|it| question.members.contains_key(it)),
                    );
                }
            }
            new.retain(|&it| kept.insert(it));
            question.take_in(graph, &Vec::from_iter(new.iter().map(|&it| (it, 0))), reach);
        }
        question.assumed = graph.project(all, &|atom| kept.contains(&atom));
        question.take_in(graph, &[(question.assumed, 0)], Reach { depth: 0, ..reach });
    }

    /// Finds the uninterpreted functions of one side whose arguments equal those of one of the other.
    fn pair_functions(&mut self, question: &mut Question, context: Context) {
        if self.nesting >= MOST_NESTING {
            return;
        }
        let [first, second] = [1, 2].map(|owners| {
            let own =
                question.members.iter().filter(|(_, it)| !it.is_open && it.owners & BOTH == owners);
            let own = own.map(|it| *it.0).filter(|&it| is_opaque(&self.graph, it, 0));
            Vec::from_iter(own.filter(|&it| !self.graph.args(it).is_empty()).rev().take(8))
        });
        self.nesting += 1;
        for &a in &first {
            let partner = second.iter().find(|&&b| self.have_equal_arguments(context, a, b));
            question.equal.extend(partner.map(|&b| [a, b]));
        }
        self.nesting -= 1;
    }

    fn have_equal_arguments(&mut self, context: Context, a: Term, b: Term) -> bool {
        let [a, mut b] = [a, b].map(|it| self.graph.node(it).clone());
        if (a.kind, a.bits, a.args.len()) != (b.kind, b.bits, b.args.len()) {
            return false;
        }
        let commutes = match a.kind {
            Kind::Plain(Op::Float(op)) => Graph::commutes(op),
            kind => kind == Kind::Plain(Op::Mul),
        };
        if commutes && (0..2).any(|nth| self.look_equal(a.args[nth], b.args[1 - nth])) {
            b.args.swap(0, 1);
        }
        a.args.iter().zip(&b.args).all(|(&a, &b)| {
            self.graph.bits(a) == self.graph.bits(b)
                && self.prove_equal(context, a, b, Effort::Quick)
        })
    }

    /// Whether the two terms of `question` are equal; `None` if the search gives up.
    pub(crate) fn ask(&mut self, question: &Question, conflicts: usize) -> Option<bool> {
        let (blaster, goal) = Blaster::new(&self.graph, question);
        let (search, conflicts) = blaster.circuit.search(goal, conflicts);
        let (answer, status) = match search {
            Search::Impossible => (Some(true), "unsat"),
            Search::Found(_) => (Some(false), "sat"),
            Search::GivenUp => (None, "unknown"),
        };
        if answer == Some(false) {
            let symbols = question
                .members
                .keys()
                .filter(|&&it| matches!(self.graph.kind(it), Kind::Symbol { .. }));
            let value = |term: &Term| {
                blaster.buses[term]
                    .iter()
                    .rev()
                    .fold(0, |all, &it| all << 1 | u128::from(search.value(it)))
            };
            self.model = symbols.map(|it| (*it, value(it))).collect();
        }
        if let Some(log) = &mut self.log {
            log.push_str(&question.to_smt_lib(&self.graph, status));
        }
        let work = blaster.circuit.size() + (20 + blaster.circuit.size() / 100) * conflicts;
        self.graph.spend(work);
        answer
    }
}
