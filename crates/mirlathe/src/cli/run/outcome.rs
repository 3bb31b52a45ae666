//! How a run ended, as text and as JSON.

use anyhow::{Context, Result};
use mirlathe_interpreter::{BlockCount, Cause, Contents, Location, Stop};
use mirlathe_ir::{Module, Span};
use serde_json::{Value, json};

use super::console::Console;
use crate::cli::Status;
use crate::cli::report::{self, Message, Severity};

/// How many callers a message shows.
const MOST_CALLERS: usize = 8;

pub(super) enum End {
    /// With each value under its IR type or its register.
    Returned(Vec<(String, Contents)>),
    Exited(i32),
    /// An isolated run has printed all that there is to say.
    Done,
    Stopped(Stop),
}

pub(super) struct Outcome {
    pub(super) entry: Option<usize>,
    pub(super) end: End,
    pub(super) steps: u64,
    pub(super) counts: Option<Vec<BlockCount>>,
}

/// The instruction, or else the function's name.
pub(super) fn span(module: &Module, place: Location) -> Span {
    let function = &module.functions[place.function];
    place.inst.and_then(|inst| function.inst_span(inst)).unwrap_or(function.span())
}

pub(super) fn line(module: &Module, place: Location) -> usize {
    module.source().position(span(module, place)).line
}

/// A value as a reader of its type wants it.
fn shown(ty: &str, contents: &Contents) -> String {
    let bits = contents.part(0, contents.bits.min(128));
    match ty {
        _ if bits.undefined != 0 || contents.bits > 128 || ty == "ptr" => contents.to_string(),
        "float" => format!("{:?}", f32::from_bits(bits.value as u32)),
        "double" => format!("{:?}", f64::from_bits(bits.value as u64)),
        "i1" => bits.value.to_string(),
        _ => mirlathe_semantics::values::signed(bits.value, contents.bits).to_string(),
    }
}

fn stop_message<'m>(module: &'m Module, stop: &Stop) -> Message<'m> {
    let severity = if stop.cause.is_finding() { Severity::Error } else { Severity::Warning };
    let mut message = Message::new(severity, &stop.message);
    let name = |place: &Location| module.functions[place.function].name();
    if let Some(place) = stop.stack.first() {
        message = message.at(
            module.source(),
            Some(span(module, *place)),
            format!("in `{}`", name(place)),
        );
    }
    for place in stop.stack.iter().skip(1).take(MOST_CALLERS) {
        let (file, line) = (module.source().name(), line(module, *place));
        message = message.note(format!("called from `{}` at {file}:{line}", name(place)));
    }
    if let Some(more @ 1..) = stop.stack.len().checked_sub(1 + MOST_CALLERS) {
        message = message.note(format!("and {more} more callers"));
    }
    match stop.cause {
        Cause::Limit => message.help("--max-steps, --max-memory and --max-depth set the limits"),
        Cause::UndefinedValue => message.help("--trace shows undefined bits as `?`"),
        _ => message,
    }
}

fn count_table(module: &Module, counts: &[BlockCount]) -> String {
    let name = |it: &BlockCount| {
        let function = &module.functions[it.function];
        format!("{} %bb.{}", function.name(), function[it.block].number)
    };
    let row = |[a, b, c, d]: [String; 4], name: String| {
        format!("{a:>12} {b:>13} {c:>10} {d:>10}  {name}")
    };
    let numbers = |it: &BlockCount| [it.entries, it.instructions, it.spills, it.reloads];
    let total = std::array::from_fn(|nth| {
        counts.iter().map(|it| numbers(it)[nth]).sum::<u64>().to_string()
    });
    let head =
        row(["entries", "instructions", "spills", "reloads"].map(String::from), "block".into());
    let rows = counts.iter().map(|it| row(numbers(it).map(|it| it.to_string()), name(it)));
    Vec::from_iter([head].into_iter().chain(rows).chain([row(total, "total".into())])).join("\n")
}

impl Outcome {
    pub(super) fn unstarted(stop: Stop) -> Outcome {
        Outcome { entry: None, end: End::Stopped(stop), steps: 0, counts: None }
    }

    fn json(&self, module: &Module) -> Value {
        let name = |function: usize| module.functions[function].name();
        let mut object = json!({ "version": 1, "file": module.source().name(), "function": self.entry.map(name), "steps": self.steps });
        let (outcome, key, value) = match &self.end {
            End::Returned(values) => {
                let each = values.iter().map(|(ty, it)| json!({ "type": ty, "value": shown(ty, it), "bits": it.to_string() }));
                ("returned", "results", each.collect())
            }
            End::Done => ("ended", "results", json!([])),
            End::Exited(status) => ("exited", "status", json!(status)),
            End::Stopped(Stop { cause, message, stack }) => {
                let stack = stack
                    .iter()
                    .map(|&it| json!({ "function": name(it.function), "line": line(module, it) }));
                let stop = json!({ "kind": cause.name(), "message": message, "stack": Vec::from_iter(stack) });
                (if cause.is_finding() { "finding" } else { "undecided" }, "stop", stop)
            }
        };
        (object["outcome"], object[key]) = (outcome.into(), value);
        if let Some(counts) = &self.counts {
            let count = |it: &BlockCount| {
                json!({
                    "function": name(it.function), "block": module.functions[it.function][it.block].number,
                    "entries": it.entries, "instructions": it.instructions, "spills": it.spills, "reloads": it.reloads,
                })
            };
            object["counts"] = counts.iter().map(count).collect();
        }
        object
    }

    fn emit(&self, module: &Module) {
        self.counts.iter().for_each(|counts| report::line(&count_table(module, counts)));
        let name = self.entry.map_or("", |entry| module.functions[entry].name());
        match &self.end {
            End::Returned(values) => {
                let value = |(ty, it): &(String, Contents)| {
                    format!(
                        " {ty}{} {}",
                        if ty.starts_with('$') { " =" } else { "" },
                        shown(ty, it)
                    )
                };
                report::line(&format!(
                    "{name} returned{}",
                    Vec::from_iter(values.iter().map(value)).join(",")
                ));
            }
            End::Exited(status) => report::line(&format!("{name} exited with status {status}")),
            End::Done => {}
            End::Stopped(stop) => stop_message(module, stop).emit(),
        }
    }

    pub(super) fn report(&self, console: Console) -> Result<Status> {
        let (module, is_json) = (console.module, console.is_json());
        console
            .close(if is_json { self.json(module) } else { Value::Null })
            .context("cannot write the output")?;
        if !is_json {
            self.emit(module);
        }
        Ok(match &self.end {
            End::Stopped(stop) if stop.cause.is_finding() => Status::Finding,
            End::Stopped(_) => Status::Undecided,
            _ => Status::Success,
        })
    }
}
