//! A term of one bit is a reduced ordered decision diagram. Its *atoms* are the other terms of one bit,
//! the oldest on top, which keeps the condition for reaching a block no larger than the code before it.

use rustc_hash::FxHashMap;

use super::{Graph, Kind, Node, Term};

/// A diagram that is deeper spends the whole budget, since it is walked by recursion.
const MOST_DEPTH: u32 = 2500;

impl Graph {
    /// The top atom of `bit`, which is no constant.
    fn top(&self, bit: Term) -> Term {
        self.decisions[bit.index()][0]
    }

    /// `bit` where `atom`, which is not below its top, is set and where it is clear.
    fn cofactors(&self, bit: Term, atom: Term) -> [Term; 2] {
        let [top, high, low] = self.decisions[bit.index()];
        if top == atom { [high, low] } else { [bit; 2] }
    }

    fn first_atom(&self, bits: &[Term]) -> Term {
        let tops = bits.iter().filter(|&&it| it > Term::TRUE).map(|&it| self.top(it));
        tops.min().unwrap_or(Term::TRUE)
    }

    fn branch(&mut self, atom: Term, high: Term, low: Term) -> Term {
        match (high, low) {
            _ if high == low => high,
            (Term::TRUE, Term::FALSE) => atom,
            _ => {
                let (decision, next) = ([atom, high, low], self.horizon());
                match *self.decision_numbers.entry(decision).or_insert(next) {
                    known if known != next => known,
                    _ => self.push(
                        Node { kind: Kind::Decide, bits: 1, args: decision.into() },
                        decision,
                    ),
                }
            }
        }
    }

    /// Runs `step` one level deeper; `None` once the budget is spent.
    fn descend<T>(&mut self, step: impl FnOnce(&mut Graph) -> T) -> Option<T> {
        self.spend(if self.depth > MOST_DEPTH { usize::MAX } else { 1 });
        if self.is_spent() {
            return None;
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        Some(result)
    }

    /// A select among bits.
    pub(super) fn decide(&mut self, test: Term, then: Term, otherwise: Term) -> Term {
        let then = if then == test { Term::TRUE } else { then };
        let otherwise = if otherwise == test { Term::FALSE } else { otherwise };
        let key = match (test, then, otherwise) {
            (Term::TRUE, ..) => return then,
            (Term::FALSE, ..) => return otherwise,
            (_, Term::TRUE, Term::FALSE) => return test,
            _ if then == otherwise => return then,
            _ => [test, then, otherwise],
        };
        if let Some(&known) = self.decided.get(&key) {
            return known;
        }
        let atom = self.first_atom(&key);
        let [a, b, c] = key.map(|bit| self.cofactors(bit, atom));
        let halves = self.descend(|graph| [0, 1].map(|at| graph.decide(a[at], b[at], c[at])));
        let result = halves.map_or(Term::FALSE, |[high, low]| self.branch(atom, high, low));
        self.decided.insert(key, result);
        result
    }

    /// Both bits.
    pub fn and(&mut self, a: Term, b: Term) -> Term {
        self.decide(a.min(b), a.max(b), Term::FALSE)
    }

    /// Either bit.
    pub fn or(&mut self, a: Term, b: Term) -> Term {
        self.decide(a.min(b), Term::TRUE, a.max(b))
    }

    /// The first bit without the second.
    pub fn and_not(&mut self, a: Term, b: Term) -> Term {
        self.decide(b, Term::FALSE, a)
    }

    /// Whether some choice of atoms sets both bits.
    pub fn meets(&mut self, a: Term, b: Term) -> bool {
        let key = [a.min(b), a.max(b)];
        if key[0] <= Term::TRUE || a == b {
            return key[0] != Term::FALSE;
        } else if let Some(&known) = self.meetings.get(&key) {
            return known;
        }
        let atom = self.first_atom(&key);
        let [a, b] = key.map(|bit| self.cofactors(bit, atom));
        let meets = self.descend(|graph| graph.meets(a[0], b[0]) || graph.meets(a[1], b[1]));
        self.meetings.insert(key, meets.unwrap_or(true));
        meets.unwrap_or(true)
    }

    /// Whether `b` is set for each choice of atoms that sets `a`.
    pub fn implies(&mut self, a: Term, b: Term) -> bool {
        self.and_not(a, b) == Term::FALSE
    }

    /// A bit that is `bit` wherever `care` is set, and mostly smaller: Coudert and Madre's `restrict`.
    pub fn restrict(&mut self, bit: Term, care: Term) -> Term {
        if bit <= Term::TRUE || care <= Term::TRUE {
            return bit;
        } else if bit == care {
            return Term::TRUE;
        } else if let Some(&known) = self.restricted.get(&[bit, care]) {
            return known;
        }
        let atom = self.first_atom(&[bit, care]);
        let ([high, low], cares) = (self.cofactors(bit, atom), self.cofactors(care, atom));
        let result = self.descend(|graph| match cares {
            [Term::FALSE, rest] => graph.restrict(low, rest),
            [rest, Term::FALSE] => graph.restrict(high, rest),
            [a, b] if high == low => {
                let either = graph.or(a, b);
                graph.restrict(bit, either)
            }
            [a, b] => {
                let (high, low) = (graph.restrict(high, a), graph.restrict(low, b));
                graph.branch(atom, high, low)
            }
        });
        let result = result.unwrap_or(bit);
        self.restricted.insert([bit, care], result);
        result
    }

    /// The atoms of `bit`, in their order.
    pub fn atoms(&mut self, bit: Term) -> Vec<Term> {
        let (mut seen, mut pending) = (rustc_hash::FxHashSet::default(), vec![bit]);
        let mut atoms = Vec::new();
        while let Some(next) = pending.pop() {
            if next > Term::TRUE && seen.insert(next) {
                atoms.push(self.top(next));
                pending.extend(self.cofactors(next, self.top(next)));
            }
        }
        self.spend(seen.len() / 4);
        atoms.sort_unstable();
        atoms.dedup();
        atoms
    }

    /// What `bit` says of the atoms that `keeps` holds for.
    pub fn project(&mut self, bit: Term, keeps: &dyn Fn(Term) -> bool) -> Term {
        self.project_with(bit, keeps, &mut FxHashMap::default())
    }

    fn project_with(
        &mut self,
        bit: Term,
        keeps: &dyn Fn(Term) -> bool,
        done: &mut FxHashMap<Term, Term>,
    ) -> Term {
        if let Some(&known) = done.get(&bit).or((bit <= Term::TRUE).then_some(&bit)) {
            return known;
        }
        let atom = self.top(bit);
        let halves = self.cofactors(bit, atom);
        let result =
            match self.descend(|graph| halves.map(|it| graph.project_with(it, keeps, done))) {
                Some([high, low]) if keeps(atom) => self.branch(atom, high, low),
                Some([high, low]) => self.or(high, low),
                None => Term::TRUE,
            };
        done.insert(bit, result);
        result
    }

    /// `bit` where its atoms are as `is_set` says.
    pub(crate) fn follow(&self, mut bit: Term, is_set: impl Fn(Term) -> bool) -> bool {
        while bit > Term::TRUE {
            let [atom, high, low] = self.decisions[bit.index()];
            bit = if is_set(atom) { high } else { low };
        }
        bit == Term::TRUE
    }

    /// Whether `bit` is set where all its atoms are clear.
    pub(super) fn is_negative(&self, bit: Term) -> bool {
        self.follow(bit, |_| false)
    }

    /// `term` where the bit `test` is set, or where it is clear, if it is a select on just that.
    pub fn arm(&self, term: Term, test: Term, is_set: bool) -> Term {
        match *self.args(term) {
            [own, then, otherwise] if own == test && self.is_select(term) => {
                if is_set {
                    then
                } else {
                    otherwise
                }
            }
            _ => term,
        }
    }
}
