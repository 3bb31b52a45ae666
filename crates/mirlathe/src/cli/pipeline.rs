//! Runs a list of passes for `opt` and `cc`, and reports on it.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use anyhow::{Result, bail};
use mirlathe_analysis::verify::verify_function;
use mirlathe_check::{Checker, Side, Subject};
use mirlathe_driver::handover::HandOver;
use mirlathe_ir::{Function, Module, Source};
use mirlathe_passes::{
    Change, Form, Observer, Outcome, PassInfo, Pipeline, Remark, RemarkKind, RunError, Selection,
};
use mirlathe_targets::{Arch, Target};
use mirlathe_view::{History, Note};
use rayon::prelude::*;

use super::pass_flags::{CheckMode, PassFlags};
use super::report::{self, Message, Severity};
use super::{Status, check, verify};

/// Runs passes and tells the user what they did.
pub(super) struct Runner<'a> {
    flags: &'a PassFlags,
    pub(super) pipeline: Pipeline,
    /// Whether `--function` may name functions of other files, as in a build of many.
    pub(super) functions_may_be_absent: bool,
}

/// The observer of one run.
struct Reporter<'a> {
    flags: &'a PassFlags,
    target: &'a Target,
    history: Option<&'a mut History>,
    status: Status,
    changed: Vec<usize>,
}

/// How a run ended.
pub(super) struct Run {
    /// Unless it is `Success`, the result must not be written.
    pub(super) status: Status,
    /// The places of the functions that changed.
    pub(super) changed: Vec<usize>,
}

impl<'a> Runner<'a> {
    pub(super) fn new(flags: &'a PassFlags) -> Result<Runner<'a>> {
        Ok(Runner { flags, functions_may_be_absent: false, pipeline: flags.pipeline()? })
    }

    /// Whether it does anything that needs the right target.
    pub(super) fn has_work(&self) -> bool {
        self.pipeline.passes().len() > 0 || self.flags.verify_each
    }

    /// Runs the passes at the places `which` of the list.
    pub(super) fn run(&self, which: &[usize], module: &mut Module, target: &Target) -> Result<Run> {
        self.run_recording(which, module, target, None)
    }

    /// The same, and each function's states and remarks go to `history`.
    pub(super) fn run_recording(
        &self,
        which: &[usize],
        module: &mut Module,
        target: &Target,
        mut history: Option<&mut History>,
    ) -> Result<Run> {
        let flags = self.flags;
        let mut selection = Selection::default();
        (selection.functions, selection.limit) = (flags.functions.clone(), flags.limit);
        if self.functions_may_be_absent && !flags.functions.is_empty() {
            selection.functions.retain(|name| module.function(name).is_some());
            if selection.functions.is_empty() {
                return Ok(Run { status: Status::Success, changed: Vec::new() });
            }
        }
        if let Some(history) = &mut history {
            module.functions.iter().for_each(|it| history.record("input", it, Vec::new()));
        }
        let mut reporter =
            Reporter { flags, target, history, status: Status::Success, changed: Vec::new() };
        reporter.verify(module, 0..module.functions.len(), "in the input");
        if reporter.status != Status::Success {
            return Ok(Run { status: reporter.status, changed: Vec::new() });
        }
        let source = module.source().clone();
        let status = match self.pipeline.run_some(which, module, target, &selection, &mut reporter)
        {
            Ok(()) | Err(RunError::Stopped) => reporter.status,
            Err(error) => explain(&error, &source, target)?,
        };
        reporter.changed.sort_unstable();
        reporter.changed.dedup();
        Ok(Run { status, changed: reporter.changed })
    }
}

/// How to get MIR that `pass` can take.
pub(super) fn how_to_feed(pass: &PassInfo, triple: &str) -> String {
    let arch = Arch::of_triple(triple).filter(|&arch| pass.supports(Some(arch)));
    let arch = arch.or(pass.targets.first().copied()).unwrap_or(Arch::X86);
    let flag = HandOver::for_stage(pass.stage, arch).stop.stop_flag();
    let then = if pass.needs == Form::WithoutPhis { ", and run `phi-elim` first" } else { "" };
    format!("stop llc with `{flag}`{then}")
}

fn explain(error: &RunError, source: &Source, target: &Target) -> Result<Status> {
    let message = Message::new(Severity::Error, error.to_string());
    let feed = |pass| how_to_feed(pass, target.triple());
    match *error {
        RunError::WrongTarget { pass, .. } => {
            let note = format!("that is {}; -mtriple names another", target.origin());
            message.note(note).help(format!("compile for that target, and {}", feed(pass))).emit();
        }
        RunError::WrongStage { pass, span, .. } => {
            message.at(source, Some(span), "").help(feed(pass)).emit();
        }
        RunError::Refused { span, .. } | RunError::WrongResult { span, .. } => {
            message.at(source, Some(span), "").emit()
        }
        _ => bail!("{}: {error}", source.name()),
    }
    Ok(Status::Unusable)
}

impl Reporter<'_> {
    fn check(&mut self, pass: &PassInfo, module: &Module, outcomes: &[Outcome]) {
        let Some(mode) = self.flags.check else { return };
        let checker = Checker::default();
        let verdicts = outcomes.par_iter().filter_map(|outcome| {
            let functions = [outcome.before.as_ref()?, &module.functions[outcome.position]];
            let subtarget = &self.target.subtarget(module, functions[1]);
            let [before, after] =
                functions.map(|function| Subject { function, ir: module.ir.as_ref(), subtarget });
            Some((functions, checker.functions(before, after)))
        });
        for (functions, verdict) in verdicts.collect::<Vec<_>>() {
            if let Some(message) = check::message(functions.map(Some), &verdict) {
                message.note(format!("after {}", pass.name)).emit();
            }
            if let Some(history) = &mut self.history {
                history.annotate(functions[1].name(), Note::of_verdict(&verdict, Side::After));
            }
            if mode == CheckMode::Strict || check::status(&verdict) != Status::Undecided {
                self.status = self.status.max(check::status(&verdict));
            }
        }
    }

    fn verify(&mut self, module: &Module, positions: impl Iterator<Item = usize>, when: &str) {
        for function in positions.filter(|_| self.flags.verify_each).map(|at| &module.functions[at])
        {
            let subtarget = self.target.subtarget(module, function);
            for finding in verify_function(module, function, &subtarget).findings {
                verify::message(function, &finding).note(when).emit();
                self.status = Status::Finding;
            }
        }
    }
}

impl Observer for Reporter<'_> {
    fn wants_remarks(&self) -> bool {
        self.flags.remarks || self.history.is_some()
    }

    fn wants_before(&self) -> bool {
        self.flags.check.is_some() || self.flags.verify_each
    }

    fn after_pass(
        &mut self,
        pass: &'static PassInfo,
        module: &Module,
        outcomes: Vec<Outcome>,
    ) -> ControlFlow<()> {
        for outcome in &outcomes {
            let function = &module.functions[outcome.position];
            if !outcome.report.dump.is_empty() {
                report::line(outcome.report.dump.trim_end());
            }
            let remarks = outcome.report.remarks.iter();
            if let Some(history) = &mut self.history {
                let note =
                    |it: &Remark| Note::new(it.inst, format!("{}: {}", word(it), it.message));
                history.record(pass.name, function, remarks.clone().map(note).collect());
            }
            remarks.filter(|_| self.flags.remarks).for_each(|it| print_remark(pass, function, it));
        }
        let changed = outcomes.iter().filter(|outcome| outcome.change == Change::Made);
        self.changed.extend(changed.clone().map(|outcome| outcome.position));
        let positions = changed.clone().map(|outcome| outcome.position);
        self.verify(module, positions, &format!("after {}", pass.name));
        self.check(pass, module, &outcomes);
        if self.flags.stats {
            print_stats(pass, changed.count(), &outcomes);
        }
        if self.status == Status::Success {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    }
}

fn word(remark: &Remark) -> &'static str {
    if remark.kind == RemarkKind::Done { "done" } else { "missed" }
}

/// One line each, as a compiler's remarks, so that editors can jump to them.
fn print_remark(pass: &PassInfo, function: &Function, remark: &Remark) {
    let (source, name) = (function.source(), function.name().escape_debug());
    let at = source.position(remark.span);
    let kind = word(remark);
    let place = format!("{}:{}:{}", source.name(), at.line, at.column);
    report::line(&format!("{place}: remark: {} {kind} in `{name}`: {}", pass.name, remark.message));
}

fn print_stats(pass: &PassInfo, changed: usize, outcomes: &[Outcome]) {
    let mut totals: BTreeMap<&str, u64> = BTreeMap::new();
    for &(name, count) in outcomes.iter().flat_map(|outcome| &outcome.report.counts) {
        *totals.entry(name).or_default() += count;
    }
    report::line(&format!("{changed:>8} {} - functions changed, of {}", pass.name, outcomes.len()));
    for (name, count) in totals.into_iter().filter(|&(_, count)| count > 0) {
        report::line(&format!("{count:>8} {} - {name}", pass.name));
    }
}
