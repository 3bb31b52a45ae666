//! `mirlathe verify`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use mirlathe_analysis::verify::{Finding, Report, Subject, lint_module};
use mirlathe_ir::{Entity, Function, Module, ReadError, Symbol};
use mirlathe_targets::{Target, TargetSpec};
use serde_json::{Value, json};

use super::input::{DumpFlags, Input};
use super::report::{self, Message, Severity};
use super::target_flags::TargetFlags;
use super::{Status, files};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The MIR files, or `-` for standard input
    #[arg(required = true, value_name = "IN.mir")]
    inputs: Vec<PathBuf>,
    /// Print the findings as JSON on standard output
    #[arg(long)]
    json: bool,
    /// Take warnings for errors
    #[arg(long, alias = "Werror")]
    deny_warnings: bool,
    /// Verify only this function (may be repeated)
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    #[command(flatten)]
    dump: DumpFlags,
    #[command(flatten)]
    target: TargetFlags,
}

struct Verified {
    module: Module,
    target: Target,
    reports: Vec<Report>,
    syntax_errors: Vec<ReadError>,
    denies_warnings: bool,
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let (mut status, mut entries) = (Status::Success, Vec::new());
    for path in &args.inputs {
        match Verified::new(path, args) {
            Ok(verified) => {
                status = status.max(verified.status());
                if args.json { entries.push(verified.json()) } else { verified.emit() }
            }
            Err(error) => {
                status = status.max(report::failure(&error));
                entries.push(unreadable(path, &error));
            }
        }
    }
    if args.json {
        files::print(&format!("{:#}\n", json!({ "version": 1, "files": entries })))?;
    }
    Ok(status)
}

fn unreadable(path: &Path, error: &anyhow::Error) -> Value {
    let other = || json!({ "message": format!("{error:#}"), "line": null, "column": null });
    json!({ "file": files::name(path), "error": error.downcast_ref().map_or_else(other, syntax_json) })
}

fn syntax_json(error: &ReadError) -> Value {
    let at = error.span.map(|span| error.file.position(span));
    let (line, column) = at.map(|at| (at.line, at.column)).unzip();
    json!({ "message": error.message, "line": line, "column": column })
}

/// `finding` on its line of the source.
pub(super) fn message<'a>(
    function: &'a Function,
    finding: &Finding,
    severity: Severity,
) -> Message<'a> {
    let text = format!("{} [{}]", finding.summary, finding.rule.name());
    let span = Some(finding.subject.span(function));
    let message = Message::new(severity, text).at(function.source(), span, &finding.detail);
    let guesses = finding.suggestion.iter().map(|it| format!("did you mean `{}`?", it.right));
    guesses.fold(message.note(format!("in function {}", function.name())), Message::help)
}

impl Verified {
    fn new(path: &Path, args: &Args) -> Result<Verified> {
        let loader = args.dump.loader(&args.target, &args.functions);
        let (mut module, syntax_errors) = loader.with_errors(Input::read(path)?)?;
        let target = match (args.target.resolve(&module), syntax_errors.first()) {
            (Ok(target), _) => target,
            // The syntax can be put right before the target is named.
            (Err(_), Some(_)) => Target::new(&TargetSpec::of_triple("unknown")),
            (Err(error), None) => return Err(error),
        };
        let mut reports = lint_module(&module, &target);
        // The others stay in the module until now, since code may name them.
        let mut names = module.functions.iter().map(Function::name);
        let is_wanted =
            |name| args.functions.is_empty() || args.functions.iter().any(|it| it == name);
        reports.retain(|_| names.next().is_some_and(is_wanted));
        files::keep_functions(std::slice::from_mut(&mut module), &args.functions)?;
        Ok(Verified { module, target, reports, syntax_errors, denies_warnings: args.deny_warnings })
    }

    fn severity(&self, finding: &Finding) -> Severity {
        if finding.is_warning() && !self.denies_warnings {
            Severity::Warning
        } else {
            Severity::Error
        }
    }

    fn status(&self) -> Status {
        if !self.syntax_errors.is_empty() {
            Status::Unusable
        } else if self.findings().any(|(_, finding)| self.severity(finding) == Severity::Error) {
            Status::Finding
        } else {
            Status::Success
        }
    }

    fn functions(&self) -> impl Iterator<Item = (&Function, &Report)> {
        self.module.functions.iter().zip(&self.reports)
    }

    fn findings(&self) -> impl Iterator<Item = (&Function, &Finding)> {
        self.functions()
            .flat_map(|(function, report)| report.findings.iter().map(move |it| (function, it)))
    }

    fn opaque(&self) -> impl Iterator<Item = Symbol> {
        self.reports.iter().flat_map(|report| report.opaque.iter().copied())
    }

    fn emit(&self) {
        let file = self.module.source().name();
        let mut syntax = self.syntax_errors.iter().peekable();
        for (function, finding) in self.findings() {
            let place = Some(finding.subject.span(function));
            while let Some(error) = syntax.next_if(|error| error.span <= place) {
                report::unreadable(error);
            }
            message(function, finding, self.severity(finding)).emit();
        }
        syntax.for_each(report::unreadable);
        for (function, report) in self.functions() {
            if let Some(property) = report.skipped {
                let text = format!(
                    "{file}: {} has `{}`, so only its references were checked",
                    function.name(),
                    property.key()
                );
                Message::new(Severity::Note, text).emit();
            }
        }
        let (triple, opaque) = (self.target.triple(), self.opaque().count());
        let were = if opaque == 1 { "instruction was" } else { "instructions were" };
        let text = if !self.target.has_table() {
            format!(
                "there is no table for {triple}, so only the rules that need none were applied; \
                 {opaque} {were} opaque"
            )
        } else if opaque > 0 {
            let names: BTreeSet<Symbol> = self.opaque().collect();
            let some: Vec<&str> = names.iter().take(5).map(|name| name.as_str()).collect();
            let more = if names.len() > some.len() { ", ..." } else { "" };
            format!(
                "{opaque} {were} opaque, since the table of {triple} lacks {}{more}",
                some.join(", ")
            )
        } else {
            return;
        };
        let help = "`mirlathe target import` makes a table from your LLVM, for use with --table";
        Message::new(Severity::Warning, format!("{file}: {text}")).help(help).emit();
    }

    fn json(&self) -> Value {
        let all = |severity| {
            let findings =
                self.findings().filter(|(_, finding)| self.severity(finding) == severity);
            Vec::from_iter(findings.map(|(function, finding)| finding_json(function, finding)))
        };
        let skipped = self.functions().filter(|(_, report)| report.skipped.is_some());
        let mut entry = json!({
            "file": self.module.source().name(),
            "triple": self.target.triple(),
            "has_table": self.target.has_table(),
            "opaque_instructions": self.opaque().count(),
            "skipped_functions": skipped.map(|(function, _)| function.name()).collect::<Vec<_>>(),
            "findings": all(Severity::Error),
            "warnings": all(Severity::Warning),
            "syntax_errors": Vec::from_iter(self.syntax_errors.iter().map(syntax_json)),
        });
        if let Some(first) = self.syntax_errors.first() {
            entry["error"] = syntax_json(first);
        }
        entry
    }
}

fn finding_json(function: &Function, finding: &Finding) -> Value {
    let at = function.source().position(finding.subject.span(function));
    let block = match finding.subject {
        Subject::Entity(Entity::Block(block))
        | Subject::Successors(block)
        | Subject::LiveIns(block) => Some(block),
        subject => subject.inst().and_then(|inst| function.layout().block_of(inst)),
    };
    json!({
        "rule": finding.rule.name(),
        "message": finding.summary,
        "detail": finding.detail,
        "suggestion": finding.suggestion.map(|it| it.right),
        "function": function.name(),
        "block": block.map(|block| function[block].number),
        "instruction": finding.subject.inst().map(|inst| function.show_inst(&function[inst])),
        "operand": if let Subject::Operand(_, index) = finding.subject { Some(index) } else { None },
        "line": at.line,
        "column": at.column,
    })
}
