//! Runs a list of passes for `opt` and `cc`, and reports on it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use anyhow::{Result, bail};
use mirlathe_analysis::verify::verify_function;
use mirlathe_check::{Checker, Subject};
use mirlathe_driver::handover::HandOver;
use mirlathe_ir::{Function, Module, Source};
use mirlathe_passes::{
    Change, Form, Observer, Outcome, PassInfo, Pipeline, Remark, RemarkKind, RunError, Selection,
};
use mirlathe_targets::{Arch, Target};
use mirlathe_view::{History, Judgement, Note};
use rayon::prelude::*;

use super::pass_flags::{CheckMode, PassFlags};
use super::report::{self, Message, Severity};
use super::{Registry, Status, check, verify};

/// Runs passes and tells the user what they did.
pub(super) struct Runner<'a> {
    flags: &'a PassFlags,
    pub(super) pipeline: Pipeline,
    /// Whether it is given a build: many files, each in parts. `--function` may then name functions
    /// that are elsewhere, and `--stats` waits for the end of a file.
    pub(super) is_building: bool,
    checker: Checker,
    file: Progress,
}

/// What the passes have done to a file so far.
#[derive(Default)]
struct Progress {
    /// The places of the functions that changed.
    changed: BTreeSet<usize>,
    /// What has yet to be printed.
    stats: Vec<Stats>,
}

/// The counts of one pass.
#[derive(Default)]
struct Stats {
    pass: &'static str,
    functions: usize,
    changed: usize,
    counts: BTreeMap<&'static str, u64>,
}

/// The observer of one run.
struct Reporter<'a> {
    flags: &'a PassFlags,
    target: &'a Target,
    checker: &'a Checker,
    history: Option<&'a mut History>,
    /// Where counts are kept, unless they are printed at once.
    stats: Option<&'a mut Vec<Stats>>,
    status: Status,
    changed: Vec<usize>,
}

/// How a run ended.
pub(super) struct Run {
    /// Unless it is `Success`, the result must not be written.
    pub(super) status: Status,
    /// The places in the file of the functions that changed, once for each pass.
    pub(super) changed: Vec<usize>,
}

impl<'a> Runner<'a> {
    pub(super) fn new(flags: &'a PassFlags, registry: &Registry) -> Result<Runner<'a>> {
        let (pipeline, (checker, file)) = (flags.pipeline(registry)?, Default::default());
        Ok(Runner { flags, pipeline, is_building: false, checker, file })
    }

    /// Whether the passes are given every function.
    pub(super) fn takes_all_functions(&self) -> bool {
        self.flags.functions.is_empty() && self.flags.limit.is_none()
    }

    /// Prints the counts of a file, and forgets it.
    pub(super) fn end_file(&mut self) {
        std::mem::take(&mut self.file).stats.iter().for_each(Stats::print);
    }

    /// Whether it does anything that needs the right target.
    pub(super) fn has_work(&self) -> bool {
        self.pipeline.passes().len() > 0 || self.flags.verify_each
    }

    /// Runs the passes at the places `which` of the list. `offset` functions of the file come before
    /// those of `module`. Each function's states and remarks go to `history`.
    pub(super) fn run(
        &mut self,
        which: &[usize],
        module: &mut Module,
        target: &Target,
        offset: usize,
        mut history: Option<&mut History>,
    ) -> Result<Run> {
        let (flags, checker) = (self.flags, &self.checker);
        let mut selection = Selection::default();
        // A function that has changed before takes no more of the limit.
        let elsewhere = || {
            let here = self.file.changed.range(offset..offset + module.functions.len());
            self.file.changed.len() - here.count()
        };
        selection.limit = flags.limit.map(|limit| limit.saturating_sub(elsewhere()));
        (selection.functions, selection.offset) = (flags.functions.clone(), offset);
        if self.is_building && !flags.functions.is_empty() {
            selection.functions.retain(|name| module.function(name).is_some());
            if selection.functions.is_empty() {
                return Ok(Run { status: Status::Success, changed: Vec::new() });
            }
        }
        if let Some(history) = &mut history {
            module.functions.iter().for_each(|it| history.record("input", it, Vec::new()));
        }
        let stats = self.is_building.then_some(&mut self.file.stats);
        let (status, changed) = (Status::Success, Vec::new());
        let mut reporter = Reporter { flags, target, checker, history, stats, status, changed };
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
        let changed: Vec<usize> =
            reporter.changed.iter().map(|position| offset + position).collect();
        self.file.changed.extend(&changed);
        Ok(Run { status, changed })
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
        let checker = self.checker;
        let verdicts = outcomes.par_iter().filter_map(|outcome| {
            let functions = [outcome.before.as_ref()?, &module.functions[outcome.position]];
            // A pass may reserve registers, so each side has a subtarget of its own.
            let subtargets = functions.map(|function| self.target.subtarget(module, function));
            let [before, after] = [0, 1].map(|side| Subject {
                function: functions[side],
                ir: module.ir.as_ref(),
                subtarget: &subtargets[side],
            });
            Some((functions, checker.functions(before, after)))
        });
        for (functions, verdict) in verdicts.collect::<Vec<_>>() {
            let (functions, place) = (functions.map(Some), format!("after {}", pass.name));
            let message = check::message(functions, &verdict).map(|it| it.note(place));
            if let Some(history) = &mut self.history {
                let explanation = message.as_ref().map(Message::plain).unwrap_or_default();
                history
                    .judge(["input", pass.name], &Judgement::new(functions, &verdict, explanation));
            }
            message.into_iter().for_each(Message::emit);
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
                verify::message(function, &finding, Severity::Error).note(when).emit();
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
            if let Some((span, reason)) = &outcome.report.declined {
                let text = format!(
                    "{} leaves `{}` to LLVM: {reason}",
                    pass.name,
                    function.name().escape_debug()
                );
                Message::new(Severity::Warning, text).at(function.source(), Some(*span), "").emit();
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
        let positions = changed.map(|outcome| outcome.position);
        self.verify(module, positions, &format!("after {}", pass.name));
        self.check(pass, module, &outcomes);
        if self.flags.stats {
            let mut at_once = Vec::new();
            Stats::add(self.stats.as_deref_mut().unwrap_or(&mut at_once), pass, &outcomes);
            at_once.iter().for_each(Stats::print);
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

impl Stats {
    fn add(all: &mut Vec<Stats>, pass: &'static PassInfo, outcomes: &[Outcome]) {
        let place = all.iter().position(|stats| stats.pass == pass.name).unwrap_or_else(|| {
            all.push(Stats { pass: pass.name, ..Stats::default() });
            all.len() - 1
        });
        let stats = &mut all[place];
        stats.functions += outcomes.len();
        stats.changed += outcomes.iter().filter(|outcome| outcome.change == Change::Made).count();
        for &(name, count) in outcomes.iter().flat_map(|outcome| &outcome.report.counts) {
            *stats.counts.entry(name).or_default() += count;
        }
    }

    fn print(&self) {
        let Stats { pass, functions, changed, counts } = self;
        report::line(&format!("{changed:>8} {pass} - functions changed, of {functions}"));
        for (name, count) in counts.iter().filter(|&(_, &count)| count > 0) {
            report::line(&format!("{count:>8} {pass} - {name}"));
        }
    }
}
