//! `mirlathe verify`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use mirlathe_analysis::verify::{Finding, Report, Subject, verify_module};
use mirlathe_ir::{Entity, Function, Module, ReadError, Symbol};
use mirlathe_targets::Target;
use serde_json::{Value, json};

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
    #[command(flatten)]
    target: TargetFlags,
}

struct Verified {
    module: Module,
    target: Target,
    reports: Vec<Report>,
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let (mut status, mut entries) = (Status::Success, Vec::new());
    for path in &args.inputs {
        match Verified::new(path, &args.target) {
            Ok(verified) => {
                if verified.findings().next().is_some() {
                    status = status.max(Status::Finding);
                }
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
    let (message, at) = match error.downcast_ref::<ReadError>() {
        Some(error) => (error.message.clone(), error.span.map(|span| error.file.position(span))),
        None => (format!("{error:#}"), None),
    };
    let (line, column) = at.map(|at| (at.line, at.column)).unzip();
    let error = json!({ "message": message, "line": line, "column": column });
    json!({ "file": files::name(path), "error": error })
}

/// `finding` on its line of the source.
pub(super) fn message<'a>(function: &'a Function, finding: &Finding) -> Message<'a> {
    let text = format!("{} [{}]", finding.summary, finding.rule.name());
    let span = Some(finding.subject.span(function));
    let message = Message::new(Severity::Error, text).at(function.source(), span, &finding.detail);
    message.note(format!("in function {}", function.name()))
}

impl Verified {
    fn new(path: &Path, flags: &TargetFlags) -> Result<Verified> {
        let module = files::read_module(path)?;
        let target = flags.resolve(&module)?;
        Ok(Verified { reports: verify_module(&module, &target), module, target })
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
        self.findings().for_each(|(function, finding)| message(function, finding).emit());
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
        let findings: Vec<Value> =
            self.findings().map(|(function, it)| finding_json(function, it)).collect();
        let skipped = self.functions().filter(|(_, report)| report.skipped.is_some());
        json!({
            "file": self.module.source().name(),
            "triple": self.target.triple(),
            "has_table": self.target.has_table(),
            "opaque_instructions": self.opaque().count(),
            "skipped_functions": skipped.map(|(function, _)| function.name()).collect::<Vec<_>>(),
            "findings": findings,
        })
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
        "function": function.name(),
        "block": block.map(|block| function[block].number),
        "instruction": finding.subject.inst().map(|inst| function.show_inst(&function[inst])),
        "operand": if let Subject::Operand(_, index) = finding.subject { Some(index) } else { None },
        "line": at.line,
        "column": at.column,
    })
}
