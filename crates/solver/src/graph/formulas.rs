//! Bits that are kept as formulas. To a diagram each is an atom, so to make one takes a single step however
//! many conditions it has, and only the solver looks into it.

use mirlathe_semantics::values::Op;

use super::{Graph, Kind, Term};

/// How deep an implication is followed.
const MOST_DEPTH: u32 = 400;

impl Graph {
    /// Either bit.
    pub fn or_formula(&mut self, a: Term, b: Term) -> Term {
        let has = |whole: Term, part| {
            self.kind(whole) == Kind::Plain(Op::Or) && self.args(whole).contains(&part)
        };
        match (a.min(b), a.max(b)) {
            (Term::TRUE, _) => Term::TRUE,
            (low, high) if low == Term::FALSE || low == high || has(high, low) => high,
            (low, high) => self.intern(Kind::Plain(Op::Or), 1, &[low, high]),
        }
    }

    /// `then` if `test` is set, and else `otherwise`.
    pub fn select_formula(&mut self, test: Term, then: Term, otherwise: Term) -> Term {
        match test {
            _ if then == otherwise || then.max(otherwise) <= Term::TRUE => {
                self.decide(test, then, otherwise)
            }
            Term::TRUE => then,
            Term::FALSE => otherwise,
            _ if self.is_negative(test) => {
                let inverse = self.not(test);
                self.select_formula(inverse, otherwise, then)
            }
            _ => self.intern(Kind::Plain(Op::Select), 1, &[test, then, otherwise]),
        }
    }

    /// Whether the forms of two formulas show that `b` is set wherever `a` is.
    pub fn entails(&mut self, a: Term, b: Term) -> bool {
        if a == b || a == Term::FALSE || b == Term::TRUE {
            return true;
        } else if let Some(&known) = self.entailed.get(&[a, b]) {
            return known;
        } else if self.depth > MOST_DEPTH || self.is_spent() {
            return false;
        }
        self.depth += 1;
        self.spend(1);
        let ([x, y], kinds) =
            ([a, b].map(|it| self.node(it).args.clone()), [a, b].map(|it| self.kind(it)));
        let holds = match kinds {
            [_, Kind::Plain(Op::Or)] if y.contains(&a) => true,
            [Kind::Plain(Op::Select), Kind::Plain(Op::Select)] if x[0] == y[0] => {
                self.entails(x[1], y[1]) && self.entails(x[2], y[2])
            }
            [Kind::Plain(Op::Or), _] => x.iter().all(|&it| self.entails(it, b)),
            [_, Kind::Plain(Op::Or)] if y.iter().rev().any(|&it| self.entails(a, it)) => true,
            [Kind::Plain(Op::Select), _] => x[1..].iter().all(|&it| self.entails(it, b)),
            [_, Kind::Plain(Op::Select)] => y[1..].iter().all(|&it| self.entails(a, it)),
            _ => false,
        };
        self.depth -= 1;
        self.entailed.insert([a, b], holds);
        holds
    }
}
