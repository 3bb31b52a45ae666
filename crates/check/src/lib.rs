//! Internal to mirlathe: use the `mirlathe` crate instead.
//!
//! Translation validation: whether two machine functions do the same, judged from the two alone.
//!
//! 1. `identity` gives symbols, constants and stack objects one form for both sides. `context` compares
//!    the headers and the IR, and `identical` settles the case in which only spelling has changed.
//! 2. `legality` holds the second side to the constraints of its instructions, and `decode` turns each
//!    function into assignments among *cells* (registers, virtual registers and spill slots) and
//!    *operations*, which are uninterpreted functions of their footprints.
//! 3. `product` walks both control-flow graphs in step, and pairs their branches.
//! 4. `run` executes the product symbolically, from each join to the next. It pairs the effects,
//!    and each pair leaves a proof obligation: that their inputs are the same.
//! 5. `prove` discharges the obligations backwards, as in Rideau and Leroy's validator ("Validating
//!    register allocation and spilling", 2010). Two results are the same if their operations and
//!    inputs are; two cells at a join, if they are on each edge into it. A goal that comes round
//!    again is assumed, so loops reach the greatest fixed point. If an obligation fails, it tells a
//!    fault from a rewrite that it does not know.
//! 6. `explain` puts a fault into words.
//! 7. `by_values` takes what is left. `frames` finds where the stack objects lie, `symbolic` proves with
//!    what the instructions compute, and `search` looks for an input on which the two part.
//!
//! "The same" is a refinement: where the first function has no defined value, the second may have
//! any, and it may promise later passes less. Heuristics choose what to prove and what to call a
//! failure, and a wrong choice only loses a proof. Every field of the model is destructured without
//! `..` in the module that accounts for it. `docs/check.md` lists what is assumed and what is ignored.

#![warn(missing_docs)]

mod alias;
mod align;
mod by_values;
mod claims;
mod code;
mod context;
mod decode;
mod explain;
mod frames;
mod geometry;
mod guard;
mod identical;
mod identity;
mod legality;
mod product;
mod program;
mod prove;
mod run;
mod search;
mod shape;
mod spelling;
mod subject;
mod symbolic;
mod terms;
mod validate;
mod verdict;

use std::sync::{Arc, Mutex, PoisonError};

use mirlathe_ir::{Function, Module};
use mirlathe_targets::{Table, Target};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::by_values::Settings;
use self::context::symbols::Symbols;
use self::geometry::Geometry;
pub use self::subject::Subject;
pub use self::verdict::{
    Counterexample, Difference, DifferenceKind, Doubt, Origin, Side, Site, Verdict,
};

/// The verdict on one function of two files.
#[non_exhaustive]
pub struct Outcome<'a> {
    /// The function in each file, unless that lacks it.
    pub functions: [Option<&'a Function>; 2],
    /// The verdict.
    pub verdict: Verdict,
}

impl Outcome<'_> {
    /// The function's name.
    pub fn name(&self) -> &str {
        self.functions.iter().flatten().next().map_or("", |function| function.name())
    }
}

/// Checks functions. It keeps what it has worked out about a target, and threads can share it.
pub struct Checker {
    settings: Settings,
    geometries: Mutex<FxHashMap<String, Arc<Geometry>>>,
}

impl Default for Checker {
    fn default() -> Checker {
        Checker::with_budget(Checker::DEFAULT_BUDGET)
    }
}

impl Checker {
    /// The steps of proof for each instruction, unless another budget is given.
    pub const DEFAULT_BUDGET: usize = 200;

    /// A checker that gives up after `budget` steps for each instruction.
    pub fn with_budget(budget: usize) -> Checker {
        Checker {
            settings: Settings { budget, ..Settings::default() },
            geometries: Mutex::default(),
        }
    }

    /// The same, which also runs each function that it has proved. A difference then is a fault of its own.
    #[doc(hidden)]
    pub fn testing_proofs(mut self) -> Checker {
        self.settings.tests_proofs = true;
        self
    }

    /// The same, for which both sides have the same globals and module flags, whatever their IR says.
    #[doc(hidden)]
    pub fn trusting_globals(mut self) -> Checker {
        self.settings.trusts_globals = true;
        self
    }

    /// The same, which keeps the solver's questions.
    #[doc(hidden)]
    pub fn keeping_questions(mut self) -> Checker {
        self.settings.questions = Some(Mutex::default());
        self
    }

    /// Those so far as SMT-LIB, by the names of their functions.
    #[doc(hidden)]
    pub fn questions(&self) -> String {
        let all = self
            .settings
            .questions
            .as_ref()
            .map(|it| it.lock().unwrap_or_else(PoisonError::into_inner));
        let each = all
            .iter()
            .flat_map(|it| it.iter())
            .map(|(name, script)| format!("; {}\n{script}", name.escape_debug()));
        each.collect()
    }

    /// The verdicts on all functions: those of `before` in order, then those that only `after` has.
    pub fn modules<'a>(
        &self,
        [before, after]: [&'a Module; 2],
        targets: [&Target; 2],
    ) -> Vec<Outcome<'a>> {
        let mut later: FxHashMap<&str, &Function> =
            after.functions.iter().map(|f| (f.name(), f)).collect();
        let mut pairs: Vec<_> =
            before.functions.iter().map(|f| [Some(f), later.remove(f.name())]).collect();
        pairs.extend(
            after
                .functions
                .iter()
                .filter(|f| later.contains_key(f.name()))
                .map(|f| [None, Some(f)]),
        );
        let symbols = Symbols::new([before.ir.as_ref(), after.ir.as_ref()]);
        let outcomes = pairs.into_par_iter().map(|functions| {
            let [Some(old), Some(new)] = functions else {
                let side = if functions[0].is_some() { Side::Before } else { Side::After };
                // llc gives a function that only the IR defines an empty body.
                let other = if side == Side::Before { &after.ir } else { &before.ir };
                let is_implied = |function: &Function| {
                    let source = other.as_ref().and_then(|ir| ir.function(function.name()));
                    function.layout().entry().is_none()
                        && source.is_some_and(|it| it.body().is_some())
                };
                let verdict = match functions[side].is_some_and(is_implied) {
                    true => Verdict::Equivalent,
                    false => {
                        Verdict::Undecided(Doubt::new(format!("only {side} has the function")))
                    }
                };
                return Outcome { functions, verdict };
            };
            let subtargets = [targets[0].subtarget(before, old), targets[1].subtarget(after, new)];
            let verdict = self.decide(
                [
                    Subject { function: old, ir: before.ir.as_ref(), subtarget: &subtargets[0] },
                    Subject { function: new, ir: after.ir.as_ref(), subtarget: &subtargets[1] },
                ],
                &symbols,
            );
            Outcome { functions, verdict }
        });
        outcomes.collect()
    }

    /// Whether `after` does what `before` does.
    pub fn functions(&self, before: Subject, after: Subject) -> Verdict {
        self.decide([before, after], &Symbols::new([before.ir, after.ir]))
    }

    fn decide(&self, subjects: [Subject; 2], symbols: &Symbols) -> Verdict {
        let geometry = subjects[Side::Before].subtarget.table().map(|table| self.geometry(table));
        let made_up = subjects.iter().find_map(|subject| subject.function.made_up());
        validate::validate(subjects, symbols, geometry.as_deref(), &self.settings)
            .unwrap_or_else(Verdict::Undecided)
            .resting_on(made_up)
    }

    fn geometry(&self, table: Table) -> Arc<Geometry> {
        let mut known = self.geometries.lock().unwrap_or_else(PoisonError::into_inner);
        let key = format!("{table:?} {}", table.register_capacity());
        known.entry(key).or_insert_with(|| Arc::new(Geometry::new(table))).clone()
    }
}
