//! `mirlathe audit`

mod args;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use mirlathe_check::Verdict;
use mirlathe_driver::audit::bisect::{self, Search};
use mirlathe_driver::audit::{self, Difference, Finding, Observer, Report, Step};
use mirlathe_driver::claims::Claims;
use mirlathe_view::{History, Judgement};
use serde_json::{Value, json};

pub(super) use self::args::Args;
use super::{Status, check, files, report, show};

struct Auditor<'a> {
    args: &'a Args,
    /// The passes of which a difference has been shown.
    shown: BTreeSet<String>,
    /// For each pass, the JSON of the functions that it changed.
    functions: BTreeMap<String, Vec<Value>>,
    history: History,
}

pub(super) fn run(args: &Args, claims: Claims) -> Result<Status> {
    ensure!(args.input != *"-", "the compiler may run many times, so the input must be a file");
    let is_mir = args.input.extension().is_some_and(|end| end == "mir");
    ensure!(!is_mir, "audit takes IR or a source; to compare two MIR files, use `mirlathe check`");
    std::fs::File::open(&args.input)
        .with_context(|| format!("cannot read {}", args.input.display()))?;
    if let Some(search) = args.search()? {
        return run_search(args, &search);
    }
    let (shown, functions, history) = Default::default();
    let mut auditor = Auditor { args, shown, functions, history };
    let found = audit::run(&args.compile()?, &args.settings(claims)?, &mut auditor)?;
    if let Some(path) = &args.html {
        found.differences.iter().rev().for_each(|it| auditor.history.lead_with(&it.function));
        let (title, report) = (files::name(&args.input), text::report(&found)?);
        show::write_history(path, &title, Some(&report), &auditor.history)?;
    }
    files::print(&if args.json {
        format!("{:#}\n", auditor.json(&found))
    } else {
        text::report(&found)?
    })?;
    Ok(match () {
        _ if !found.differences.is_empty() => Status::Finding,
        _ if found.proved_from_ir < found.functions => Status::Undecided,
        _ => Status::Success,
    })
}

fn run_search(args: &Args, search: &Search) -> Result<Status> {
    let found = bisect::run(search, &mut report::line)?;
    let (pass, flags) = found.pass.clone().unzip();
    let json = json!({
        "version": 1,
        "function": found.function,
        "alone": !found.needs_others,
        "pass": pass,
        "flags": flags,
        "parts_at": found.parts_at,
        "finding": found.finding,
    });
    files::print(&if args.json { format!("{json:#}\n") } else { text::culprit(&found)? })?;
    Ok(if found.function.is_some() || found.pass.is_some() {
        Status::Finding
    } else {
        Status::Undecided
    })
}

impl Observer for Auditor<'_> {
    fn note(&mut self, text: &str) {
        report::line(&format!("note: {text}"));
    }

    fn progress(&mut self, text: &str) {
        report::line(text);
    }

    fn step(&mut self, step: &Step) {
        let title = Vec::from_iter(step.passes.iter().map(|pass| &*pass.name)).join(", ");
        if self.args.html.is_some() {
            self.record(step, &title);
        }
        for outcome in &step.verdicts {
            let is_blamed = if let Verdict::Differs(it) = &outcome.verdict {
                Some(step.blames(it))
            } else {
                None
            };
            if self.args.json {
                let entry = match is_blamed == Some(false) {
                    true => {
                        json!({ "name": outcome.name(), "verdict": "undecided", "reason": BEYOND_REACH })
                    }
                    false => check::outcome_json(outcome),
                };
                for pass in step.passes {
                    self.functions.entry(pass.to_string()).or_default().push(entry.clone());
                }
            } else if (self.args.verbose
                || (is_blamed == Some(true) && self.shown.insert(title.clone())))
                && let Some(message) = check::message(outcome.functions, &outcome.verdict)
            {
                let reach = if is_blamed != Some(false) {
                    ""
                } else {
                    ", which is not blamed without an input that goes wrong"
                };
                message.note(format!("in {title}{reach}")).emit();
            }
        }
    }
}

const BEYOND_REACH: &str = "the pass rewrites code, and no input was found that goes wrong";

impl Auditor<'_> {
    fn record(&mut self, step: &Step, title: &str) {
        for outcome in &step.verdicts {
            let is_excused = matches!(&outcome.verdict, Verdict::Differs(it) if !step.blames(it));
            let message = check::message(outcome.functions, &outcome.verdict);
            let explanation = message.map(|it| it.plain()).unwrap_or_default();
            let judgement = Judgement::new(outcome.functions, &outcome.verdict, explanation);
            let judgement = judgement.excused(is_excused.then_some(BEYOND_REACH));
            self.history.judge([&format!("before {title}"), title], &judgement);
        }
    }

    fn json(&mut self, found: &Report) -> Value {
        let passes = found.rows.iter().map(|(pass, finding)| {
            json!({
                "pass": pass.to_string(),
                "verdict": finding.word(),
                "changed": !matches!(finding, Finding::Unchanged),
                "reason": if let Finding::NoStop(reason) = finding { Some(reason) } else { None },
                "functions": self.functions.remove(&pass.to_string()).unwrap_or_default(),
            })
        });
        json!({
            "version": 1,
            "input": self.args.input.to_string_lossy(),
            "functions": found.functions,
            "proved": found.proved,
            "proved_from_ir": found.proved_from_ir,
            "passes": Vec::from_iter(passes),
            "first_difference": found.differences.first().map(Difference::json),
            "differences": Vec::from_iter(found.differences.iter().map(Difference::json)),
        })
    }
}
