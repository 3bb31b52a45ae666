//! `mirlathe check`

use std::path::PathBuf;

use anyhow::Result;
use mirlathe_check::{
    Checker, Counterexample, Difference, Doubt, Origin, Outcome, Side, Site, Verdict,
};
use mirlathe_driver::claims::{Claims, Clash};
use mirlathe_driver::rerun;
use mirlathe_ir::{Function, Inst};
use mirlathe_view::{History, Judgement};
use serde_json::{Value, json};

use super::input::DumpFlags;
use super::report::{Message, Severity};
use super::target_flags::TargetFlags;
use super::{Status, files, show::write_history};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The file that is taken to be right
    #[arg(value_name = "BEFORE.mir")]
    before: PathBuf,
    /// The file to judge
    #[arg(value_name = "AFTER.mir")]
    after: PathBuf,
    /// Print the verdicts as JSON on standard output
    #[arg(long)]
    json: bool,
    /// Also write a page with the two sides, and the differing value traced
    #[arg(long, value_name = "OUT.html")]
    html: Option<PathBuf>,
    /// Also write the questions that the solver was asked, as SMT-LIB
    #[arg(long, value_name = "OUT.smt2")]
    smt_lib: Option<PathBuf>,
    /// Check only this function (may be repeated)
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// The steps of proof for each instruction, past which a function is undecided
    #[arg(long, value_name = "N", default_value_t = Checker::DEFAULT_BUDGET)]
    budget: usize,
    #[command(flatten)]
    dump: DumpFlags,
    #[command(flatten)]
    target: TargetFlags,
}

/// The two functions of a verdict, unless a file lacks one.
pub(super) type Functions<'a> = [Option<&'a Function>; 2];

impl Args {
    pub(super) fn claim(&self, claims: &mut Claims) -> Result<(), Clash> {
        claims.input(&self.before);
        claims.input(&self.after);
        self.target.claim(claims);
        claims.prints();
        self.smt_lib.iter().try_for_each(|path| claims.output("--smt-lib", path))?;
        self.html.iter().try_for_each(|path| claims.output("--html", path))
    }
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let mut modules =
        args.dump.loader(&args.target, &args.functions).both(&args.before, &args.after)?;
    files::keep_functions(&mut modules, &args.functions)?;
    let targets = args.target.resolve_both(modules.each_ref())?;
    let checker = Checker::with_budget(args.budget);
    let checker = if args.smt_lib.is_some() { checker.keeping_questions() } else { checker };
    let outcomes = checker.modules(modules.each_ref(), targets.each_ref());
    if let Some(path) = &args.smt_lib {
        files::write(path, |out| out.write_all(checker.questions().as_bytes()))?;
    }
    let commands =
        |outcome: &Outcome| {
            let (given, paths) =
                (&counterexample(&outcome.verdict)?.given, [&args.before, &args.after]);
            let flags = |side: Side| args.target.words(&modules[side], &targets[side]);
            Some(Side::BOTH.map(|side| {
                rerun::command(paths[side], outcome.name(), &flags(side), &given[side])
            }))
        };
    let explained = |outcome| explained(outcome, commands(outcome));
    if let Some(path) = &args.html {
        let mut history = History::of_comparisons();
        for outcome in &outcomes {
            let explanation = explained(outcome).map(|it| it.plain()).unwrap_or_default();
            let judgement = Judgement::new(outcome.functions, &outcome.verdict, explanation);
            history.judge(["BEFORE", "AFTER"], &judgement);
        }
        write_history(path, modules[1].source().name(), None, &history)?;
    }
    if args.json {
        let entry = |outcome: &Outcome| {
            let mut entry = outcome_json(outcome);
            if let Some([before, after]) = commands(outcome) {
                entry["input"]["commands"] = json!({ "before": before, "after": after });
            }
            entry
        };
        let functions: Vec<Value> = outcomes.iter().map(entry).collect();
        let [before, after] = modules.each_ref().map(|module| module.source().name());
        let all = json!({ "version": 1, "before": before, "after": after, "functions": functions });
        files::print(&format!("{all:#}\n"))?;
    } else {
        outcomes.iter().filter_map(explained).for_each(Message::emit);
        files::print(&summary(&outcomes))?;
    }
    Ok(outcomes.iter().map(|outcome| status(&outcome.verdict)).max().unwrap_or(Status::Success))
}

/// The message on `outcome`, with the `commands` that show its difference.
fn explained<'a>(outcome: &Outcome<'a>, commands: Option<[String; 2]>) -> Option<Message<'a>> {
    let help = commands.map(|it| format!("to see it, run\n{}", it.join("\n")));
    Some(help.into_iter().fold(message(outcome.functions, &outcome.verdict)?, Message::help))
}

fn counterexample(verdict: &Verdict) -> Option<&Counterexample> {
    if let Verdict::Differs(difference) = verdict {
        difference.counterexample.as_ref()
    } else {
        None
    }
}

pub(super) fn status(verdict: &Verdict) -> Status {
    match verdict {
        Verdict::Equivalent => Status::Success,
        Verdict::Differs(_) => Status::Finding,
        Verdict::Undecided(_) => Status::Undecided,
    }
}

fn summary(outcomes: &[Outcome]) -> String {
    let lines = outcomes
        .iter()
        .map(|outcome| format!("{}: {}\n", outcome.name().escape_debug(), outcome.verdict.word()));
    lines.collect()
}

/// Shows `inst` on its line, or as it now is if a pass has changed the function.
fn show<'a>(
    message: Message<'a>,
    function: Option<&'a Function>,
    inst: Option<Inst>,
    label: String,
) -> Message<'a> {
    let Some((function, inst)) = function.zip(inst) else { return message };
    match function.inst_span(inst).filter(|_| !function.is_edited()) {
        Some(span) => message.at(function.source(), Some(span), label),
        None => message.note(format!("{label}: {}", function.show_inst(&function[inst]))),
    }
}

/// What to tell of a verdict other than "equivalent".
pub(super) fn message<'a>(functions: Functions<'a>, verdict: &Verdict) -> Option<Message<'a>> {
    let name = functions.iter().flatten().next()?.name();
    match verdict {
        Verdict::Equivalent => None,
        Verdict::Differs(difference) => Some(difference_message(functions, name, difference)),
        Verdict::Undecided(Doubt { reason, insts, agreeing_inputs, .. }) => {
            let message =
                Message::new(Severity::Warning, format!("`{name}` is undecided: {reason}"));
            let message = match agreeing_inputs {
                0 => message,
                count => message
                    .note(format!("inputs on which both were run, and did the same: {count}")),
            };
            Some(Side::BOTH.into_iter().fold(message, |message, side| {
                show(message, functions[side], insts[side], side.to_string())
            }))
        }
    }
}

fn difference_message<'a>(
    functions: Functions<'a>,
    name: &str,
    difference: &Difference,
) -> Message<'a> {
    let mut message =
        Message::new(Severity::Error, format!("`{name}` differs: {}", difference.summary));
    for (side, origin) in [(Side::Before, &difference.expected), (Side::After, &difference.found)] {
        let operand = operand_text(functions, difference, side)
            .map_or(String::new(), |text| format!(" `{text}`"));
        let verb = if side == Side::Before { "should be" } else { "is" };
        let label = format!(
            "{side}:{} {verb} {}",
            if operand.is_empty() { " it" } else { &operand },
            origin.text
        );
        if difference.insts[side].is_none() {
            message = message.note(label.clone());
        }
        message = show(message, functions[side], difference.insts[side], label);
        if let Some(Site { side, inst }) = origin.site {
            message = show(
                message,
                functions[side],
                Some(inst),
                format!("{side}: which comes from here"),
            );
        }
    }
    let path = path_names(functions, difference);
    const SHOWN: usize = 40;
    let skipped = path.len().saturating_sub(SHOWN);
    let start = if skipped > 0 { format!("({skipped} more) -> ") } else { String::new() };
    if path.is_empty() {
        return message;
    }
    let message =
        message.note(format!("on this path in AFTER: {start}{}", path[skipped..].join(" -> ")));
    match &difference.counterexample {
        Some(shown) => with_input(message, functions, shown),
        None => message.note("no input was found that shows this in a run"),
    }
}

fn with_input<'a>(
    message: Message<'a>,
    functions: Functions<'a>,
    shown: &Counterexample,
) -> Message<'a> {
    const SHOWN: usize = 6;
    let value = shown.parts_with.as_ref().map_or(String::new(), |it| format!(", with {it}"));
    let message = show(
        message,
        functions[Side::After],
        shown.parts_at,
        format!("AFTER: the runs part here{value}"),
    );
    let given = &shown.given[Side::After];
    let input = if given.is_empty() {
        "all zeros".to_owned()
    } else {
        format!("{}, and zeros elsewhere", given.join(" "))
    };
    Side::BOTH.into_iter().fold(message.note(format!("the input: {input}")), |message, side| {
        let lines = &shown.outcomes[side];
        let skipped = lines.len().saturating_sub(SHOWN);
        let start = if skipped > 0 { format!("({skipped} more); ") } else { String::new() };
        message.note(format!("{side} {start}{}", lines[skipped..].join("; ")))
    })
}

fn operand_text(functions: Functions, difference: &Difference, side: Side) -> Option<String> {
    let function = functions[side]?;
    Some(
        function.show_operand(
            function[difference.insts[side]?].operands.get(difference.operands[side]?)?,
        ),
    )
}

fn path_names(functions: Functions, difference: &Difference) -> Vec<String> {
    let function = functions[Side::After].into_iter();
    function
        .flat_map(|function| {
            difference.path.iter().map(|&block| format!("bb.{}", function[block].number))
        })
        .collect()
}

fn inst_json(function: Option<&Function>, inst: Option<Inst>) -> Value {
    let Some((function, inst)) = function.zip(inst) else { return Value::Null };
    let line = function.inst_span(inst).map(|span| function.source().position(span).line);
    let block =
        function.layout().block_of(inst).map(|block| format!("bb.{}", function[block].number));
    json!({ "file": function.source().name(), "line": line, "block": block, "text": function.show_inst(&function[inst]) })
}

pub(super) fn outcome_json(outcome: &Outcome) -> Value {
    let functions = outcome.functions;
    let mut entry = json!({ "name": outcome.name(), "verdict": outcome.verdict.word() });
    let origin = |origin: &Origin| {
        let from = origin.site.map(|site| inst_json(functions[site.side], Some(site.inst)));
        json!({ "value": origin.text, "from": from })
    };
    let (reason, insts) = match &outcome.verdict {
        Verdict::Equivalent => return entry,
        Verdict::Undecided(doubt) => {
            entry["agreeing_inputs"] = doubt.agreeing_inputs.into();
            (&doubt.reason, doubt.insts)
        }
        Verdict::Differs(difference) => {
            entry["kind"] = difference.kind.name().into();
            entry["operand"] = json!({ "index": difference.operands[Side::After], "text": operand_text(functions, difference, Side::After) });
            (entry["expected"], entry["found"]) =
                (origin(&difference.expected), origin(&difference.found));
            entry["path"] = path_names(functions, difference).into();
            let by_side =
                |[before, after]: &[Vec<String>; 2]| json!({ "before": before, "after": after });
            entry["input"] = difference.counterexample.as_ref().map_or(Value::Null, |it| {
                json!({ "given": by_side(&it.given), "outcomes": by_side(&it.outcomes), "parts_at": inst_json(functions[Side::After], it.parts_at) })
            });
            (&difference.summary, difference.insts)
        }
    };
    entry["reason"] = reason.as_str().into();
    entry["before"] = inst_json(functions[Side::Before], insts[Side::Before]);
    entry["after"] = inst_json(functions[Side::After], insts[Side::After]);
    entry
}
