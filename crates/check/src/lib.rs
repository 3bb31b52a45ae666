//! Internal to mirlathe: use the `mirlathe` crate instead.
//!
//! Whether two machine functions do the same, judged from the two alone.
//!
//! 1. `decode` turns each function into assignments among *cells* (registers, virtual registers and
//!    spill slots) and *operations*, which are unknown functions of their inputs.
//! 2. `product` walks both control-flow graphs in step, and pairs their branches.
//! 3. `run` executes the product symbolically, from each join to the next. It pairs the effects,
//!    and each pair leaves a duty: that their inputs are the same.
//! 4. `prove` discharges the duties backwards, as in Rideau and Leroy's validator ("Validating
//!    register allocation and spilling", 2010). Two results are the same if their operations and
//!    inputs are; two cells at a join, if they are on each edge into it. A goal that comes round
//!    again is assumed, so loops reach the greatest fixed point.
//! 5. If a duty fails, `explain` tells a fault from a rewrite that the checker does not know.
//!
//! "The same" is a refinement: where the first function has no defined value, the second may have
//! any. Only step 4 can say "equivalent". The heuristics of the other steps choose what to prove and
//! what to call a failure, and a wrong choice only loses a proof. `docs/check.md` lists what is
//! assumed.

#![warn(missing_docs)]

mod alias;
mod align;
mod decode;
mod explain;
mod geometry;
mod guard;
mod product;
mod program;
mod prove;
mod run;
mod terms;
mod verdict;

use std::sync::{Arc, Mutex, PoisonError};

use mirlathe_ir::{Function, IrModule, Module};
use mirlathe_targets::{Subtarget, Table, Target};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::geometry::Geometry;
use self::product::{Pairing, Product};
use self::program::Programs;
use self::prove::Prover;
use self::run::Trace;
pub use self::verdict::{Difference, DifferenceKind, Doubt, Origin, Side, Site, Verdict};

/// One side of a check.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// The function.
    pub function: &'a Function,
    /// The IR module of its file.
    pub ir: Option<&'a IrModule>,
    /// The target as it sees it.
    pub subtarget: &'a Subtarget,
}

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
    /// The most steps of proof for each instruction of the two functions.
    budget: usize,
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

    /// Small functions get the budget of so many instructions more.
    const HEAD_START: usize = 1000;

    /// A checker that gives up after `budget` steps for each instruction.
    pub fn with_budget(budget: usize) -> Checker {
        Checker { budget, geometries: Mutex::default() }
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
        let outcomes = pairs.into_par_iter().map(|functions| {
            let [Some(old), Some(new)] = functions else {
                let side = if functions[0].is_some() { Side::Before } else { Side::After };
                let verdict =
                    Verdict::Undecided(Doubt::new(format!("only {side} has the function")));
                return Outcome { functions, verdict };
            };
            let subtargets = [targets[0].subtarget(before, old), targets[1].subtarget(after, new)];
            let verdict = self.functions(
                Subject { function: old, ir: before.ir.as_ref(), subtarget: &subtargets[0] },
                Subject { function: new, ir: after.ir.as_ref(), subtarget: &subtargets[1] },
            );
            Outcome { functions, verdict }
        });
        outcomes.collect()
    }

    /// Whether `after` does what `before` does.
    pub fn functions(&self, before: Subject, after: Subject) -> Verdict {
        self.decide([before, after]).unwrap_or_else(Verdict::Undecided)
    }

    fn decide(&self, subjects: [Subject; 2]) -> Result<Verdict, Doubt> {
        let [before, after] = subjects.map(|subject| subject.subtarget);
        let variant = |subtarget: &Subtarget| subtarget.table().map(|table| format!("{table:?}"));
        if before.arch() != after.arch() || variant(before) != variant(after) {
            return Err(Doubt::new(
                "the two sides are for different targets, or have features that change the registers",
            ));
        }
        if subjects[0].function.print() == subjects[1].function.print() {
            return Ok(Verdict::Equivalent);
        }
        let table = before.table().ok_or_else(|| {
            Doubt::new(format!(
                "there is no table for {}; see `mirlathe target import`",
                before.triple()
            ))
        })?;
        let geometry = self.geometry(table);
        let programs = decode::both(subjects, &geometry)?;
        let first = self.attempt(&programs, Pairing::ByCondition);
        if matches!(first, Ok(Verdict::Equivalent)) || !programs.has_inverted_branch.get() {
            return first;
        }
        // A branch whose condition alone was inverted looks like one whose arms were swapped too.
        match self.attempt(&programs, Pairing::ByPosition) {
            Ok(Verdict::Differs(found)) if found.kind == DifferenceKind::Condition => {
                Ok(Verdict::Differs(found))
            }
            _ => first,
        }
    }

    fn attempt(&self, programs: &Programs, pairing: Pairing) -> Result<Verdict, Doubt> {
        let size =
            programs.subjects.iter().map(|subject| subject.function.inst_capacity()).sum::<usize>();
        let budget = self.budget.saturating_mul(size + Checker::HEAD_START);
        let product = Product::new(programs, pairing, budget)?;
        let trace = Trace::new(programs, &product)?;
        explain::verdict(&mut Prover::new(programs, &product, trace, budget))
    }

    fn geometry(&self, table: Table) -> Arc<Geometry> {
        let mut known = self.geometries.lock().unwrap_or_else(PoisonError::into_inner);
        let key = format!("{table:?} {}", table.register_capacity());
        known.entry(key).or_insert_with(|| Arc::new(Geometry::new(table))).clone()
    }
}
