//! `mirlathe run --isolated`

use anyhow::{Context, Result, anyhow};
use mirlathe_interpreter::isolated::{self, Run, Scenario};
use mirlathe_interpreter::{Cause, Host, Location, Stop, Stream};
use mirlathe_ir::Function;
use mirlathe_semantics::Machine;
use mirlathe_semantics::values::Listing;
use mirlathe_targets::Target;

use super::Args;
use super::console::Console;
use super::outcome::{End, Outcome};
use crate::cli::{Status, report};

/// An isolated run keeps all its steps.
const MOST_STEPS: u64 = 2_000_000;

fn trace(function: &Function, run: &Run) {
    for step in &run.steps {
        let results = Vec::from_iter(step.results.iter().map(|(datum, bits)| datum.text(*bits)));
        report::line(&format!(
            "{}{}{}",
            function.show_inst(&function[step.inst]),
            if results.is_empty() { "" } else { "  ; " },
            results.join(", ")
        ));
    }
}

pub(super) fn run(
    args: &Args,
    target: &Target,
    entry: usize,
    mut console: Console,
) -> Result<Status> {
    let (module, function) = (console.module, &console.module.functions[entry]);
    let subtarget = target.subtarget(module, function);
    let machine = Machine::new(&subtarget);
    let known = machine.and_then(|it| Some((it, it.geometry(Listing::VECTOR_BITS)?)));
    let (machine, geometry) =
        known.with_context(|| format!("--isolated is not for {}", target.triple()))?;
    let stop = |cause, message, inst| {
        End::Stopped(Stop { cause, message, stack: vec![Location { function: entry, inst }] })
    };
    let (end, steps) = match Listing::new(machine, &geometry, (function, module.ir.as_ref()), None)
    {
        Err(inst) => (stop(Cause::Unknown, "it is not known what this does".to_owned(), inst), 0),
        Ok(listing) => {
            let scenario = Scenario::parse(args.given.iter().map(|it| &**it), &listing);
            let mut scenario = scenario.map_err(|it| {
                anyhow!("--given {it}: this is no input of `{}` with a number", function.name())
            })?;
            let run = isolated::run(
                &listing,
                &mut scenario,
                None,
                isolated::Manner::Plain,
                args.max_steps.min(MOST_STEPS) as usize,
            );
            if args.trace {
                trace(function, &run);
            }
            for line in run.events.iter().flat_map(|it| it.lines(&listing, &run.frame)) {
                console.write(Stream::Out, format!("{line}\n").as_bytes());
            }
            let end = match run.end {
                isolated::End::Done => End::Done,
                isolated::End::Stopped { cause, message, inst, .. } => stop(cause, message, inst),
            };
            (end, run.steps.len() as u64)
        }
    };
    Outcome { entry: Some(entry), end, steps, counts: None }.report(console)
}
