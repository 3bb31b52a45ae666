//! Boolean facts about one lane of a wave.
//!
//! On a GPU the checker follows a single lane, which stands for all. Each mask is then one bit, and
//! a [`Guard`] is a function of such bits: the condition under which a goal must hold.

use std::sync::LazyLock;

use biodivine_lib_bdd::{Bdd, BddVariable, BddVariableSet};
use indexmap::IndexSet;
use mirlathe_semantics::Logic;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::terms::{Terms, Value, low_mask};

const MOST_VARIABLES: u16 = 16_000;
const MOST_NODES: usize = 4_000;
/// Making so many nodes takes about as long as a step of the proof.
const NODES_PER_STEP: usize = 8;

static VARIABLES: LazyLock<BddVariableSet> =
    LazyLock::new(|| BddVariableSet::new_anonymous(MOST_VARIABLES));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Guard(u32);

impl Guard {
    pub(crate) const ALWAYS: Guard = Guard(0);
    pub(crate) const NEVER: Guard = Guard(1);
}

#[derive(Default)]
pub(crate) struct Guards {
    formulas: IndexSet<Bdd, FxBuildHasher>,
    /// The masks whose bit is not known to follow from others.
    variables: IndexSet<Value, FxBuildHasher>,
    defined: FxHashMap<Value, Guard>,
    combined: FxHashMap<(Logic, Guard, Guard), Guard>,
    /// Whether a limit was passed. No result can be trusted then.
    pub(crate) exhausted: bool,
    /// The steps of work that no budget has been charged with yet.
    pub(crate) work: usize,
}

impl Guards {
    fn intern(&mut self, formula: Bdd) -> Guard {
        self.exhausted |= formula.size() > MOST_NODES;
        match formula.as_bool() {
            _ if self.exhausted => Guard::NEVER,
            Some(true) => Guard::ALWAYS,
            Some(false) => Guard::NEVER,
            None => Guard(self.formulas.insert_full(formula).0 as u32 + 2),
        }
    }

    fn formula(&self, guard: Guard) -> Bdd {
        match guard {
            Guard::ALWAYS => VARIABLES.mk_true(),
            Guard::NEVER => VARIABLES.mk_false(),
            Guard(index) => self.formulas[index as usize - 2].clone(),
        }
    }

    /// A bit that stands for `mask`, whatever is known of it.
    pub(crate) fn variable(&mut self, mask: &Value) -> Guard {
        let index = self.variables.insert_full(mask.clone()).0;
        self.exhausted |= index >= MOST_VARIABLES.into();
        if self.exhausted {
            Guard::NEVER
        } else {
            self.intern(VARIABLES.mk_var(BddVariable::from_index(index)))
        }
    }

    /// The lane's bit of `mask`.
    pub(crate) fn bit(&mut self, terms: &Terms, mask: &Value) -> Guard {
        let all_are = |ones: bool| {
            mask.pieces().iter().all(|&piece| {
                terms.number(piece) == Some(if ones { low_mask(piece.width) } else { 0 })
            })
        };
        match self.defined.get(mask) {
            Some(&guard) => guard,
            None if all_are(false) => Guard::NEVER,
            None if all_are(true) => Guard::ALWAYS,
            None => self.variable(mask),
        }
    }

    pub(crate) fn define(&mut self, mask: Value, bit: Guard) {
        self.defined.insert(mask, bit);
    }

    pub(crate) fn combine(&mut self, logic: Logic, a: Guard, b: Guard) -> Guard {
        if logic == Logic::And && b == Guard::ALWAYS {
            return a;
        }
        if let Some(&known) = self.combined.get(&(logic, a, b)) {
            return known;
        }
        let (x, y) = (self.formula(a), self.formula(b));
        let result = self.intern(match logic {
            Logic::And => x.and(&y),
            Logic::Or => x.or(&y),
            Logic::Xor => x.xor(&y),
            Logic::AndNot => x.and_not(&y),
            Logic::OrNot => y.imp(&x),
        });
        self.combined.insert((logic, a, b), result);
        result
    }

    /// The masks that `guard` depends on, oldest first.
    pub(crate) fn support(&self, guard: Guard) -> Vec<Value> {
        if guard == Guard::ALWAYS {
            return Vec::new();
        }
        let mut indices: Vec<usize> =
            self.formula(guard).support_set().iter().map(|v| v.to_index()).collect();
        indices.sort_unstable();
        indices.into_iter().map(|index| self.variables[index].clone()).collect()
    }

    /// The weakest fact about the masks that `keep` picks that follows from `guard`.
    pub(crate) fn project(&mut self, guard: Guard, keep: impl Fn(&Value) -> bool) -> Guard {
        if guard == Guard::ALWAYS {
            return guard;
        }
        let formula = self
            .formula(guard)
            .exists_trigger(|variable| !keep(&self.variables[variable.to_index()]));
        self.intern(formula)
    }

    /// `guard` with other bits in the place of some masks', all at once.
    pub(crate) fn substitute(&mut self, guard: Guard, bits: &[(Value, Guard)]) -> Guard {
        if bits.is_empty() {
            return guard;
        }
        let formula = self.formula(guard);
        let mut done = vec![VARIABLES.mk_false(), VARIABLES.mk_true()];
        for node in formula.pointers().skip(2) {
            let variable = formula.var_of(node);
            let new = bits.iter().find(|(mask, _)| *mask == self.variables[variable.to_index()]);
            let test =
                new.map_or_else(|| VARIABLES.mk_var(variable), |&(_, bit)| self.formula(bit));
            let [high, low] = [formula.high_link_of(node), formula.low_link_of(node)]
                .map(|link| &done[link.to_index()]);
            let next = Bdd::if_then_else(&test, high, low);
            self.work += 1 + next.size() / NODES_PER_STEP;
            if next.size() > MOST_NODES {
                return self.intern(next);
            }
            done.push(next);
        }
        self.intern(done.swap_remove(formula.root_pointer().to_index()))
    }
}
