//! Checks the steps of a compile as they come, and keeps the counts.

use std::collections::BTreeMap;
use std::sync::Arc;

use mirlathe_check::{Checker, Counterexample, Difference, Outcome, Verdict};
use mirlathe_ir::Module;
use mirlathe_targets::Target;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::compile::Generator;
use super::report::{Finding, PassRun, Report};
use super::tables::Tables;
use super::translation::Translation;

/// The passes that only move values and instructions about. Any other may rewrite in ways that look
/// like a fault to the checker, so it is blamed only with an input that goes wrong.
const WITHIN_REACH: &[&str] = &[
    "block-placement",
    "dead-mi-elimination",
    "detect-dead-lanes",
    "early-machinelicm",
    "early-tailduplication",
    "greedy",
    "hexagon-rdf-opt",
    "livevars",
    "machine-cp",
    "machine-cse",
    "machine-latecleanup",
    "machine-scheduler",
    "machine-sink",
    "machinelicm",
    "opt-phis",
    "phi-node-elimination",
    "post-RA-sched",
    "postmisched",
    "postra-machine-sink",
    "processimpdefs",
    "regallocbasic",
    "regallocfast",
    "register-coalescer",
    "rename-independent-subregs",
    "si-lower-control-flow",
    "stack-slot-coloring",
    "tailduplication",
    "twoaddressinstruction",
    "virtregrewriter",
];

/// One or more passes with no MIR between them, of which at least one changed something.
pub struct Step<'a> {
    /// The passes that changed something.
    pub passes: &'a [PassRun],
    /// The MIR before and after: of the whole file, or of one function.
    pub modules: [&'a Module; 2],
    /// The verdict on each function that changed.
    pub verdicts: Vec<Outcome<'a>>,
    /// Whether the first is the translation of the IR, and the second the first code.
    pub selects: bool,
    is_within_reach: bool,
}

impl Step<'_> {
    /// Whether `difference` is to be taken for a fault of the passes.
    pub fn blames(&self, difference: &Difference) -> bool {
        self.is_within_reach || difference.counterexample.is_some()
    }
}

/// Who is told how an audit goes.
pub trait Observer {
    /// Something that the user should know.
    fn note(&mut self, text: &str);

    /// What is being done, where that takes long.
    fn progress(&mut self, _text: &str) {}

    /// A step has been checked. The steps of one function come in order.
    fn step(&mut self, _step: &Step) {}
}

/// A step that has yet to be checked.
pub(super) struct Transition {
    /// The places in the pipeline of the passes that changed something.
    pub(super) places: Vec<usize>,
    /// What tells functions without a name apart.
    pub(super) number: usize,
    /// Whether the first module is the translation of the IR, and the second the first code.
    pub(super) selects: bool,
    pub(super) modules: [Arc<Module>; 2],
}

/// The first function in which a pass differs.
pub(super) struct Fault {
    /// The place of the step's first pass.
    pub(super) first: usize,
    pub(super) selects: bool,
    pub(super) function: String,
    pub(super) summary: String,
    pub(super) counterexample: Option<Counterexample>,
    pub(super) modules: [Arc<Module>; 2],
}

pub(super) struct Tally<'a> {
    pub(super) runs: Vec<PassRun>,
    pub(super) tables: Tables,
    pub(super) observer: &'a mut dyn Observer,
    /// By the place of the step's last pass.
    pub(super) faults: BTreeMap<usize, Fault>,
    findings: Vec<Finding>,
    /// Whether the selection of each function is proved, and whether all its steps since then are.
    functions: FxHashMap<(usize, String), [bool; 2]>,
    generator: &'a Generator,
    /// Once it has been asked for.
    translation: Option<Option<Translation>>,
    /// For the passes, and for selection. Its two sides have the same IR, though one may have only a part.
    checkers: [Checker; 2],
}

impl<'a> Tally<'a> {
    pub(super) fn new(
        generator: &'a Generator,
        tables: Tables,
        checker: impl Fn() -> Checker,
        observer: &'a mut dyn Observer,
    ) -> Tally<'a> {
        let (runs, faults, findings, functions) = Default::default();
        Tally {
            runs,
            tables,
            observer,
            faults,
            findings,
            functions,
            checkers: [checker(), checker().trusting_globals()],
            generator,
            translation: None,
        }
    }

    pub(super) fn set_pipeline(&mut self, runs: Vec<PassRun>) {
        self.findings = vec![Finding::Unchanged; runs.len()];
        self.runs = runs;
    }

    /// The pass at `place` cannot be checked at all.
    pub(super) fn pass_over(&mut self, place: usize, reason: &'static str) {
        if matches!(self.findings[place], Finding::Unchanged) {
            self.findings[place] = Finding::NoStop(reason);
        }
    }

    /// Takes in the first code of some functions, which the passes at `places` have made. Gives the step to
    /// check, if there is anything to check it against.
    pub(super) fn begin(
        &mut self,
        places: Vec<usize>,
        number: usize,
        module: &Arc<Module>,
    ) -> Option<Transition> {
        let is_translated = places.iter().any(|&it| self.runs[it].name == "irtranslator");
        for function in &module.functions {
            self.functions.insert((number, function.name().to_owned()), [is_translated, true]);
        }
        let observer = &mut *self.observer;
        let is_known = !is_translated
            && Translation::is_for(
                self.tables.target(module, &mut |text| observer.note(text)).arch(),
            );
        let note =
            |error: &_| observer.note(&format!("instruction selection is not checked: {error}"));
        let translation = is_known.then(|| {
            self.translation
                .get_or_insert_with(|| Translation::new(self.generator).inspect_err(note).ok())
        });
        let Some(generic) = translation.and_then(Option::as_mut).map(|it| it.take(module)) else {
            let reason = if is_translated {
                "it is trusted to give the meaning of the IR"
            } else {
                "there is no MIR before it"
            };
            places.into_iter().for_each(|place| self.pass_over(place, reason));
            return None;
        };
        Some(Transition { places, number, selects: true, modules: [generic, module.clone()] })
    }

    /// What the pass at `place` did to a function cannot be checked.
    pub(super) fn leave_undecided(&mut self, place: usize, number: usize, name: &str) {
        self.count(&[place], UNDECIDED);
        self.functions.entry((number, name.to_owned())).or_default()[1] = false;
    }

    /// All functions go through a pass that is not checked.
    pub(super) fn withdraw_proofs(&mut self) {
        self.functions.values_mut().for_each(|is_proved| is_proved[1] = false);
    }

    fn count(&mut self, places: &[usize], column: usize) {
        for &place in places {
            let mut counts =
                if let Finding::Checked(it) = self.findings[place] { it } else { [0; 3] };
            counts[column] += 1;
            self.findings[place] = Finding::Checked(counts);
        }
    }

    /// Checks the steps in parallel, and counts them in order.
    pub(super) fn check(&mut self, batch: &[Transition]) {
        let Some(first) = batch.first() else { return };
        let observer = &mut *self.observer;
        let target = self.tables.target(&first.modules[0], &mut |text| observer.note(text));
        if self.tables.check_fit().is_err() {
            return;
        }
        let checkers = &self.checkers;
        let verdicts: Vec<_> = batch
            .par_iter()
            .map(|it| changes(&checkers[usize::from(it.selects)], it, &target))
            .collect();
        batch.iter().zip(verdicts).for_each(|(step, verdicts)| self.record(step, verdicts));
    }

    fn record<'m>(&mut self, transition: &'m Transition, verdicts: Vec<Outcome<'m>>) {
        let Transition { places, number, selects, modules } = transition;
        let (Some(&first), Some(&last)) = (places.first(), places.last()) else { return };
        let passes: Vec<PassRun> = places.iter().map(|&place| self.runs[place].clone()).collect();
        let is_within_reach =
            passes.iter().all(|pass| WITHIN_REACH.contains(&&*pass.name) || pass.is_analysis());
        let step = Step {
            passes: &passes,
            modules: modules.each_ref().map(|it| &**it),
            verdicts,
            selects: *selects,
            is_within_reach,
        };
        for outcome in &step.verdicts {
            let column = match &outcome.verdict {
                Verdict::Equivalent => EQUIVALENT,
                Verdict::Differs(difference) if step.blames(difference) => {
                    let (function, summary) =
                        (outcome.name().to_owned(), difference.summary.clone());
                    let fault = Fault {
                        first,
                        selects: *selects,
                        function,
                        summary,
                        counterexample: difference.counterexample.clone(),
                        modules: modules.clone(),
                    };
                    self.faults.entry(last).or_insert(fault);
                    DIFFERENT
                }
                Verdict::Differs(_) | Verdict::Undecided(_) => UNDECIDED,
            };
            self.count(places, column);
            let is_proved =
                self.functions.entry((*number, outcome.name().to_owned())).or_insert([false, true]);
            is_proved[usize::from(!selects)] = column == EQUIVALENT && (*selects || is_proved[1]);
        }
        self.observer.step(&step);
    }

    /// The report, without its differences.
    pub(super) fn report(&self) -> Report {
        let rows = self.runs.iter().cloned().zip(self.findings.iter().cloned());
        let rows = rows.filter_map(|(run, finding)| match finding {
            _ if run.name.ends_with("asm-printer") => {
                Some((run, Finding::NoStop("there is no MIR after it")))
            }
            Finding::Unchanged if run.is_analysis() => None,
            finding => Some((run, finding)),
        });
        Report {
            rows: rows.collect(),
            functions: self.functions.len(),
            proved: self.functions.values().filter(|it| it[1]).count(),
            proved_from_ir: self.functions.values().filter(|it| it[0] && it[1]).count(),
            differences: Vec::new(),
        }
    }
}

/// The columns of [`Finding::Checked`].
const EQUIVALENT: usize = 0;
const UNDECIDED: usize = 1;
const DIFFERENT: usize = 2;

/// The verdicts on the functions that changed.
fn changes<'m>(checker: &Checker, step: &'m Transition, target: &Target) -> Vec<Outcome<'m>> {
    let mut verdicts = checker.modules(step.modules.each_ref().map(|it| &**it), [target; 2]);
    verdicts.retain(|outcome| {
        let [before, after] = outcome.functions.map(|it| it.map(|function| function.print()));
        step.selects || before != after
    });
    verdicts
}
