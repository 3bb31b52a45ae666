//! Runs a list of passes over a module, each pass on all functions in parallel.

use std::ops::ControlFlow;

use mirlathe_ir::{EdgeCode, Function, IrModule, Module, Property, Span};
use mirlathe_targets::{Subtarget, Target};
use rayon::prelude::*;

use crate::{Change, Context, Pass, PassInfo, Purpose, Report, SpecError, options};

/// Passes with their options, ready to run.
#[derive(Default)]
pub struct Pipeline {
    passes: Vec<options::Built>,
}

/// Which functions may change. Both parts serve bisection.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Only these, unless there are none.
    pub functions: Vec<String>,
    /// At most this many: the first in the file that a pass changes.
    pub limit: Option<usize>,
    /// How many functions of the file come before the module's, if that holds only a part.
    #[doc(hidden)]
    pub offset: usize,
}

/// What one pass did to one function.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The function's place in the module.
    pub position: usize,
    /// Whether it changed.
    pub change: Change,
    /// The function before the pass, if it changed and the observer wants it.
    pub before: Option<Function>,
    /// What the pass said.
    pub report: Report,
}

/// Who is told of each pass's work.
pub trait Observer {
    /// Whether passes are to make remarks.
    fn wants_remarks(&self) -> bool {
        false
    }

    /// Whether to keep a copy of each function from before each pass. With one, a change counts even
    /// if the pass denies it.
    fn wants_before(&self) -> bool {
        false
    }

    /// Called after each pass, with the outcomes in file order. `Break` ends the run.
    fn after_pass(
        &mut self,
        pass: &'static PassInfo,
        module: &Module,
        outcomes: Vec<Outcome>,
    ) -> ControlFlow<()>;
}

/// Listens to nothing.
impl Observer for () {
    fn after_pass(&mut self, _: &'static PassInfo, _: &Module, _: Vec<Outcome>) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// Why a run ended early. The module may be changed in part.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The pass is for other targets.
    #[error("{} is a pass for {}, and the target is {triple}", pass.name, targets(pass))]
    #[non_exhaustive]
    WrongTarget {
        /// The pass.
        pass: &'static PassInfo,
        /// The target.
        triple: String,
    },
    /// A function is not in the form that the pass needs.
    #[error("{} needs {}, and `{function}` {objection}", pass.name, pass.needs)]
    #[non_exhaustive]
    WrongStage {
        /// The pass.
        pass: &'static PassInfo,
        /// The function's name.
        function: String,
        /// The function's place in the source.
        span: Span,
        /// What is wrong with it.
        objection: &'static str,
    },
    /// A pass has not left a function in the form that it declares.
    #[error("{} is to leave {}, and `{function}` {objection}", pass.name, pass.leaves)]
    #[non_exhaustive]
    WrongResult {
        /// The pass.
        pass: &'static PassInfo,
        /// The function's name.
        function: String,
        /// The function's place in the source.
        span: Span,
        /// What is wrong with it.
        objection: &'static str,
    },
    /// A lowering cannot be done.
    #[error("{} cannot lower `{function}`: {reason}", pass.name)]
    #[non_exhaustive]
    Refused {
        /// The pass.
        pass: &'static PassInfo,
        /// The function's name.
        function: String,
        /// The place in the source.
        span: Span,
        /// Why.
        reason: String,
    },
    /// The selection names a function that is not there.
    #[error("there is no function `{0}`")]
    NoSuchFunction(String),
    /// The observer ended the run.
    #[error("the run was stopped")]
    Stopped,
}

fn targets(pass: &PassInfo) -> String {
    pass.targets.iter().map(|arch| arch.name()).collect::<Vec<_>>().join(", ")
}

/// One function in a run.
struct Slot {
    position: usize,
    subtarget: Subtarget,
    selected: bool,
    changed: bool,
}

/// One pass in a run.
struct Step<'a> {
    info: &'static PassInfo,
    pass: &'a dyn Pass,
    ir: Option<&'a IrModule>,
    wants_remarks: bool,
    keeps_before: bool,
    offset: usize,
}

impl Pipeline {
    /// Our own passes, as `mirlathe opt -p` takes them: `a<flag;number=3>,b`.
    pub fn parse(list: &str) -> Result<Pipeline, SpecError> {
        Pipeline::parse_with_flags(list, &[])
    }

    /// The same with the flags of LLVM's that set options, without dashes, each with its value.
    #[doc(hidden)]
    pub fn parse_with_flags(list: &str, flags: &[(&str, &str)]) -> Result<Pipeline, SpecError> {
        Ok(Pipeline { passes: options::parse(list, flags)? })
    }

    /// Adds a pass at the end.
    pub fn push(&mut self, info: &'static PassInfo, pass: impl Pass + 'static) {
        self.passes.push((info, Box::new(pass)));
    }

    /// Adds the passes of `other` at the end.
    pub fn append(&mut self, other: Pipeline) {
        self.passes.extend(other.passes);
    }

    /// The passes in order.
    pub fn passes(&self) -> impl ExactSizeIterator<Item = &'static PassInfo> {
        self.passes.iter().map(|&(info, _)| info)
    }

    /// Runs all passes.
    pub fn run(
        &self,
        module: &mut Module,
        target: &Target,
        selection: &Selection,
        observer: &mut dyn Observer,
    ) -> Result<(), RunError> {
        let all: Vec<usize> = (0..self.passes.len()).collect();
        self.run_some(&all, module, target, selection, observer)
    }

    /// Runs the passes at the places `which` of the list.
    #[doc(hidden)]
    pub fn run_some(
        &self,
        which: &[usize],
        module: &mut Module,
        target: &Target,
        selection: &Selection,
        observer: &mut dyn Observer,
    ) -> Result<(), RunError> {
        let passes = || which.iter().filter_map(|&place| self.passes.get(place));
        if let Some(&(pass, _)) = passes().find(|(info, _)| !info.supports(target.arch())) {
            return Err(RunError::WrongTarget { pass, triple: target.triple().to_owned() });
        }
        if let Some(name) = selection.functions.iter().find(|name| module.function(name).is_none())
        {
            return Err(RunError::NoSuchFunction(name.clone()));
        }
        let mut slots =
            if which.is_empty() { Vec::new() } else { slots(module, target, selection) };
        let mut allowance = selection.limit.unwrap_or(usize::MAX);
        for (info, pass) in passes() {
            let keeps_before = observer.wants_before() || selection.limit.is_some();
            let (ir, wants_remarks) = (module.ir.as_ref(), observer.wants_remarks());
            let step = Step {
                info,
                pass: &**pass,
                ir,
                wants_remarks,
                keeps_before,
                offset: selection.offset,
            };
            let work =
                module.functions.par_iter_mut().zip(&slots).filter(|(_, slot)| slot.selected);
            let outcomes: Vec<_> = work.map(|(function, slot)| step.run(function, slot)).collect();
            let mut outcomes = outcomes.into_iter().collect::<Result<Vec<Outcome>, RunError>>()?;
            outcomes.retain_mut(|outcome| {
                let function = &mut module.functions[outcome.position];
                slots[outcome.position].admit(outcome, function, &mut allowance)
            });
            if info.purpose == Purpose::Lowering {
                let mut all = module.functions.iter().zip(&slots);
                let warn = all.any(|(function, slot)| needs_our_phi_elim(function, slot));
                module.warn_of_edge_code(warn);
            }
            if observer.after_pass(info, module, outcomes).is_break() {
                return Err(RunError::Stopped);
            }
        }
        Ok(())
    }
}

impl Slot {
    /// Whether `outcome` stands. The first change to a function needs some `allowance`; without
    /// any, it is undone, and the function is left alone from then on.
    fn admit(
        &mut self,
        outcome: &mut Outcome,
        function: &mut Function,
        allowance: &mut usize,
    ) -> bool {
        if outcome.change == Change::None || self.changed {
            return true;
        }
        if let Some(rest) = allowance.checked_sub(1) {
            (*allowance, self.changed) = (rest, true);
        } else if let Some(before) = outcome.before.take() {
            (*function, self.selected) = (before, false);
        }
        self.changed
    }
}

fn needs_our_phi_elim(function: &Function, slot: &Slot) -> bool {
    !function.has(Property::NoPhis) && !EdgeCode::new(function, &slot.subtarget).is_empty()
}

fn slots(module: &Module, target: &Target, selection: &Selection) -> Vec<Slot> {
    let names = &selection.functions;
    let slots = module.functions.par_iter().enumerate().map(|(position, function)| Slot {
        position,
        subtarget: target.subtarget(module, function),
        selected: names.is_empty() || names.iter().any(|name| name == function.name()),
        changed: false,
    });
    slots.collect()
}

impl Step<'_> {
    fn run(&self, function: &mut Function, slot: &Slot) -> Result<Outcome, RunError> {
        let (pass, position) = (self.info, slot.position);
        if let Some(objection) = pass.needs.objection(function) {
            let (function, span) = (function.name().to_owned(), function.span());
            return Err(RunError::WrongStage { pass, function, span, objection });
        }
        let mut context = Context {
            subtarget: &slot.subtarget,
            ir: self.ir,
            position: self.offset + position,
            wants_remarks: self.wants_remarks,
            report: Report::default(),
        };
        let optnone =
            || context.ir_function(function).is_some_and(|ir| ir.has_attribute("optnone"));
        let (before, claimed) = if pass.purpose == Purpose::Optimization && optnone() {
            context.missed(function, None, "the function is `optnone`");
            (None, Change::None)
        } else {
            (self.keeps_before.then(|| function.clone()), self.pass.run(function, &mut context))
        };
        let mut report = context.report;
        if let Some((span, reason)) = report.refusal.take() {
            let span = span.unwrap_or_else(|| function.span());
            let function = function.name().to_owned();
            return Err(RunError::Refused { pass, function, span, reason });
        }
        // What is checked afterwards must not rest on the pass's word.
        let differs =
            |before: &Function| function.is_edited() && before.print() != function.print();
        let change = if before.as_ref().is_some_and(differs) { Change::Made } else { claimed };
        if let Some(objection) = pass.leaves.objection(function) {
            let (function, span) = (function.name().to_owned(), function.span());
            return Err(RunError::WrongResult { pass, function, span, objection });
        }
        Ok(Outcome { position, change, before: before.filter(|_| change == Change::Made), report })
    }
}
