//! `mirlathe audit`

mod args;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use mirlathe_check::{Side, Verdict};
use mirlathe_driver::audit::bisect::{self, Search};
use mirlathe_driver::audit::{self, Difference, Finding, Observer, Report, Step};
use mirlathe_driver::claims::Claims;
use mirlathe_view::{History, Note};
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
        show::write_history(path, &files::name(&args.input), &auditor.history)?;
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
            let [Some(before), Some(after)] = outcome.functions else { continue };
            if !self.history.has(before.name()) {
                self.history.record(&format!("before {title}"), before, Vec::new());
            }
            let notes = match &outcome.verdict {
                Verdict::Differs(difference) if !step.blames(difference) => {
                    vec![Note::new(None, format!("undecided: {BEYOND_REACH}"))]
                }
                _ => Note::of_verdict(&outcome.verdict, Side::After),
            };
            self.history.record(title, after, notes);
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
