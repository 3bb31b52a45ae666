//! Syntax errors and the verifier's findings, each on the narrowest piece of text.

use mirlathe_analysis::verify::{Finding, Fix, Subject, Suggestion, lint_function};
use mirlathe_ir::{Function, Module, ReadError, Span};
use mirlathe_targets::Target;
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use crate::text::{Bytes, Range};
use crate::tokens::{self, Kind, is_name_byte};

/// As the protocol numbers them.
#[derive(Clone, Copy)]
enum Severity {
    Error = 1,
    Warning = 2,
    Information = 3,
}

#[derive(Clone)]
pub(crate) struct Problem {
    pub(crate) range: Bytes,
    severity: Severity,
    code: &'static str,
    message: String,
    /// The text that may be meant in place of that in `range`.
    pub(crate) respelling: Option<&'static str>,
    pub(crate) fixes: Vec<Fix>,
}

impl Problem {
    fn new(range: Bytes, severity: Severity, code: &'static str, message: String) -> Problem {
        Problem { range, severity, code, message, respelling: None, fixes: Vec::new() }
    }

    pub(crate) fn of_syntax(error: &ReadError) -> Problem {
        let message =
            error.help.iter().fold(error.message.clone(), |text, help| format!("{text}; {help}"));
        Problem::new(error.span.map_or(0..0, Span::range), Severity::Error, "syntax", message)
    }

    pub(crate) fn of_second_function(function: &Function) -> Problem {
        let message = format!("function `{}` is defined twice", function.name());
        Problem::new(function.span().range(), Severity::Error, "syntax", message)
    }

    fn of_finding(function: &Function, finding: Finding) -> Problem {
        let severity = if finding.is_warning() { Severity::Warning } else { Severity::Error };
        let gap = if finding.detail.is_empty() { "" } else { ": " };
        let mut message = format!("{}{gap}{}", finding.summary, finding.detail);
        let whole = finding.subject.span(function).range();
        let misspelt = finding.suggestion.and_then(|Suggestion { wrong, right }| {
            message += &format!("; did you mean `{right}`?");
            Some((word_in(function.source().text(), whole.clone(), wrong.as_str())?, right))
        });
        let (word, respelling) = misspelt.unzip();
        let range = word.or_else(|| register(function, finding.subject)).unwrap_or(whole);
        let problem = Problem::new(range, severity, finding.rule.name(), message);
        Problem { respelling, fixes: finding.fixes, ..problem }
    }

    /// As a diagnostic at `range`.
    pub(crate) fn json(&self, range: Range) -> Value {
        let (severity, Problem { code, message, .. }) = (self.severity as u8, self);
        json!({ "range": range, "severity": severity, "code": code, "source": "mirlathe", "message": message })
    }
}

/// Where `word` stands alone in `range` of `text`.
fn word_in(text: &str, range: Bytes, word: &str) -> Option<Bytes> {
    let is_apart = |at: Option<usize>| {
        at.and_then(|at| text.as_bytes().get(at)).is_none_or(|&it| !is_name_byte(it))
    };
    let places = text.get(range.clone())?.match_indices(word).map(|(at, _)| range.start + at);
    places
        .map(|at| at..at + word.len())
        .find(|it| is_apart(it.start.checked_sub(1)) && is_apart(Some(it.end)))
}

/// Where the operand stands, if `subject` is one and a register.
fn register(function: &Function, subject: Subject) -> Option<Bytes> {
    let Subject::Operand(inst, index) = subject else { return None };
    let place = function[inst].regs().position(|(own, _)| own == index)?;
    let mut all = tokens::of_instruction(function, inst);
    all.retain(|token| token.is_register());
    (all.len() == function[inst].regs().count()).then(|| all.swap_remove(place).range)
}

pub(crate) fn of_function(module: &Module, function: &Function, target: &Target) -> Vec<Problem> {
    let subtarget = target.subtarget(module, function);
    let report = lint_function(module, function, &subtarget);
    let explained =
        FxHashSet::from_iter(report.findings.iter().filter_map(|it| Some(it.suggestion?.wrong)));
    let mut opaque = FxHashSet::from_iter(report.opaque.into_iter().filter(|_| target.has_table()));
    opaque.retain(|opcode| !explained.contains(opcode));
    let unknown =
        function.layout().all_insts().filter(|&inst| opaque.contains(&function[inst].opcode));
    let unknown = unknown.map(|inst| {
        let token =
            tokens::of_instruction(function, inst).into_iter().find(|it| it.kind == Kind::Opcode);
        let range = token.map_or_else(|| Subject::Inst(inst).span(function).range(), |it| it.range);
        let message = format!("the table of {} lacks {}", target.triple(), function[inst].opcode);
        Problem::new(range, Severity::Information, "opaque", message)
    });
    report
        .findings
        .into_iter()
        .map(|finding| Problem::of_finding(function, finding))
        .chain(unknown)
        .collect()
}
