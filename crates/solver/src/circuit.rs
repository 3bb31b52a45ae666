//! Gates with structural hashing, and the search for inputs that set one.

use batsat::{Callbacks, ClauseKind, Lit, SolverInterface, lbool};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// The output of a gate, inverted if it is odd.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Wire(u32);

impl Wire {
    pub(crate) const OFF: Wire = Wire(0);
    pub(crate) const ON: Wire = Wire(1);

    fn gate(self) -> usize {
        self.0 as usize / 2
    }

    fn is_inverted(self) -> bool {
        self.0 & 1 != 0
    }
}

impl std::ops::Not for Wire {
    type Output = Wire;

    fn not(self) -> Wire {
        Wire(self.0 ^ 1)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Gate {
    Off,
    Input(usize),
    And(Wire, Wire),
    Xor(Wire, Wire),
}

pub(crate) struct Circuit(IndexSet<Gate, FxBuildHasher>);

/// What the search has found.
pub(crate) enum Search {
    Impossible,
    /// The value of each gate that matters.
    Found(Vec<bool>),
    GivenUp,
}

impl Search {
    pub(crate) fn value(&self, wire: Wire) -> bool {
        matches!(self, Search::Found(gates) if gates[wire.gate()] != wire.is_inverted())
    }
}

struct Budget {
    conflicts_left: usize,
}

impl Callbacks for Budget {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        self.conflicts_left =
            self.conflicts_left.saturating_sub((kind == ClauseKind::Learnt).into());
    }

    fn stop(&self) -> bool {
        self.conflicts_left == 0
    }
}

impl Circuit {
    pub(crate) fn new() -> Circuit {
        Circuit([Gate::Off].into_iter().collect())
    }

    pub(crate) fn size(&self) -> usize {
        self.0.len()
    }

    fn add(&mut self, gate: Gate) -> Wire {
        Wire(2 * self.0.insert_full(gate).0 as u32)
    }

    pub(crate) fn input(&mut self) -> Wire {
        self.add(Gate::Input(self.size()))
    }

    pub(crate) fn and(&mut self, a: Wire, b: Wire) -> Wire {
        match (a.min(b), a.max(b)) {
            (Wire::ON, other) => other,
            (low, high) if low == Wire::OFF || low == !high => Wire::OFF,
            (low, high) if low == high => low,
            (low, high) => self.add(Gate::And(low, high)),
        }
    }

    pub(crate) fn or(&mut self, a: Wire, b: Wire) -> Wire {
        !self.and(!a, !b)
    }

    pub(crate) fn xor(&mut self, a: Wire, b: Wire) -> Wire {
        let plain = match (Wire(a.0.min(b.0) & !1), Wire(a.0.max(b.0) & !1)) {
            (low, high) if low == high => Wire::OFF,
            (Wire::OFF, other) => other,
            (low, high) => self.add(Gate::Xor(low, high)),
        };
        if a.is_inverted() == b.is_inverted() { plain } else { !plain }
    }

    pub(crate) fn select(&mut self, test: Wire, then: Wire, otherwise: Wire) -> Wire {
        if then == otherwise {
            return then;
        }
        let (then, otherwise) = (self.and(test, then), self.and(!test, otherwise));
        self.or(then, otherwise)
    }

    /// Looks for inputs that set `goal`, through at most so many conflicts. Gives those that it took.
    pub(crate) fn search(&self, goal: Wire, conflicts: usize) -> (Search, usize) {
        if goal == Wire::OFF {
            return (Search::Impossible, 0);
        }
        let mut solver =
            batsat::Solver::new(Default::default(), Budget { conflicts_left: conflicts });
        let mut is_needed = vec![false; self.size()];
        is_needed[goal.gate()] = true;
        for (index, gate) in self.0.iter().enumerate().rev() {
            if let (Gate::And(a, b) | Gate::Xor(a, b), true) = (*gate, is_needed[index]) {
                (is_needed[a.gate()], is_needed[b.gate()]) = (true, true);
            }
        }
        let off = Lit::new(solver.new_var_default(), true);
        let mut new = |needed| if needed { Lit::new(solver.new_var_default(), true) } else { off };
        let outputs =
            Vec::from_iter(is_needed.iter().enumerate().map(|(index, &it)| new(it && index > 0)));
        let literal = |wire: Wire| outputs[wire.gate()] ^ wire.is_inverted();
        let mut scratch = Vec::new();
        let mut require = |clause: &[Lit]| {
            scratch.clear();
            scratch.extend_from_slice(clause);
            solver.add_clause_reuse(&mut scratch);
        };
        require(&[!off]);
        for (gate, &out) in self.0.iter().zip(&outputs).filter(|it| *it.1 != off) {
            match *gate {
                Gate::And(a, b) => {
                    let [a, b] = [a, b].map(literal);
                    [&[!out, a][..], &[!out, b], &[out, !a, !b]].into_iter().for_each(&mut require);
                }
                Gate::Xor(a, b) => {
                    let [a, b] = [a, b].map(literal);
                    let clauses = [[!out, a, b], [!out, !a, !b], [out, !a, b], [out, a, !b]];
                    clauses.iter().for_each(|it| require(it));
                }
                Gate::Off | Gate::Input(_) => {}
            }
        }
        require(&[literal(goal)]);
        let search = match solver.solve_limited(&[]) {
            answer if answer == lbool::FALSE => Search::Impossible,
            answer if answer == lbool::TRUE => Search::Found(
                outputs.iter().map(|&it| solver.value_lit(it) == lbool::TRUE).collect(),
            ),
            _ => Search::GivenUp,
        };
        (search, conflicts - solver.cb().conflicts_left)
    }
}
