//! From IR on which llc fails to MIR on which one pass fails in the same way.
//!
//! llc tells which pass it runs on which function if asked, so the last one before the error is the
//! one that failed. llc is stopped before that pass and restarted there. State that MIR does not hold
//! can be lost on the way, so earlier passes are tried as well.

use std::fs;

use mirlathe_ir::{Module, Style};
use mirlathe_targets::{Target, TargetSpec};
use rustc_hash::FxHashMap;

use super::wording::pattern;
use super::{Command, Error, Failure, IrCase};
use crate::handover::Point;

/// How many passes right before the one that fails are tried as the place to stop. Beyond them, the
/// distance doubles.
const EARLIER: usize = 4;

/// MIR that fails as the IR did.
#[derive(Debug)]
pub struct Located {
    /// The pass before which the MIR was taken.
    pub pass: String,
    /// The MIR.
    pub module: Module,
    /// The command that fails on it.
    pub command: Command,
}

/// The titles of the passes that a trace shows, each with its function unless it runs on the module.
fn executions(trace: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    trace.lines().filter_map(|line| {
        let (title, unit) = line.split_once("Executing Pass '")?.1.split_once("' on ")?;
        let function = unit.strip_prefix("Function '").and_then(|name| name.strip_suffix("'..."));
        (function.is_some() || unit.starts_with("Module '")).then_some((title, function))
    })
}

/// The passes that ran on `function` from the first machine pass on, named as `-stop-before` takes them.
fn passes_run(trace: &str, function: &str) -> Vec<String> {
    // By title, the name and whether it is a machine function's pass. Analyses have no heading.
    let mut named = FxHashMap::default();
    for heading in
        pattern!(r"(?m)^(#|;)? ?\*\*\* IR Dump Before (.*) \((\S+)\) \*\*\*").captures_iter(trace)
    {
        let is_machine = heading.get(1).is_some_and(|mark| mark.as_str() == "#");
        named.insert(heading[2].to_owned(), (heading[3].to_owned(), is_machine));
    }
    let own = executions(trace).filter(|(_, unit)| unit.is_none_or(|name| name == function));
    let passes =
        own.filter_map(|(title, _)| named.get(title)).skip_while(|(_, is_machine)| !is_machine);
    let mut runs = FxHashMap::default();
    let numbered =
        passes.filter(|(name, _)| name != "machineverifier").map(|(name, _)| {
            match *runs.entry(name).and_modify(|runs| *runs += 1).or_insert(0) {
                0 => name.clone(),
                earlier => format!("{name},{earlier}"),
            }
        });
    numbered.collect()
}

impl IrCase<'_> {
    /// What llc prints of its passes with `flags`, up to the failure.
    fn trace(&self, flags: &[&str]) -> Result<String, Error> {
        let command = self.expected.command.clone().with(["-debug-pass=Executions"]).with(flags);
        let mut trace = self.run(command.quick_job(&self.path))?.stderr_text().into_owned();
        if let Some(error) = pattern!(r"(?m)^(\S+: )?error: ")
            .find(&trace)
            .filter(|_| self.symptom().failure().is_some_and(Failure::is_late))
        {
            trace.truncate(error.start());
        }
        Ok(trace)
    }

    /// The last function that a pass ran on, and the first.
    fn functions(&self) -> Result<Option<[String; 2]>, Error> {
        let trace = self.trace(&[])?;
        let functions = || executions(&trace).filter_map(|(_, function)| function);
        Ok(functions()
            .last()
            .zip(functions().next())
            .map(|(last, first)| [last, first].map(str::to_owned)))
    }

    /// The MIR before `point`, with what llc cannot read repaired; `None` if llc does not get there.
    fn stop(&self, point: Point) -> Result<Option<Module>, Error> {
        let path = self.scratch.path().join("stopped.mir");
        let command = self.expected.command.without(&["o", "stop-before", "stop-after"]);
        let command = command.with([point.stop_flag()]).with(["-o".as_ref(), path.as_os_str()]);
        if !self.run(command.quick_job(&self.path))?.success() {
            return Ok(None);
        }
        let name = format!("the MIR {point}");
        let Ok(mut module) = Module::from_bytes(&name, fs::read(&path)?) else { return Ok(None) };
        let target = Target::resolve(&TargetSpec::from_words(command.words()), &module);
        target.repair(&mut module);
        Ok(Module::parse(
            name,
            module.print_with(Style { reprint: false, spelling: Some(&target) }),
        )
        .ok())
    }

    /// Finds the pass that fails; `None` if the failure comes earlier, or does not survive a stop.
    pub fn locate(&mut self) -> Result<Option<Located>, Error> {
        if self.symptom().failure().is_none() {
            return Ok(None);
        }
        let Some([function, first]) = self.functions()? else { return Ok(None) };
        self.isolate(&function)?;
        // A function that a pass has made, such as an outlined one, shows no heading before that pass.
        let only = format!("-filter-print-funcs={function},{first}");
        let passes = passes_run(&self.trace(&["-print-before-all", &only])?, &function);
        let path = self.scratch.path().join("restarted.mir");
        let is_tried = |nth: usize| match nth {
            _ if self.symptom().failure().is_some_and(Failure::is_time_out) => nth == 0,
            // The last two are instruction selection, and the pass behind it.
            _ => nth <= EARLIER || nth.is_power_of_two() || nth + 2 >= passes.len(),
        };
        for (nth, pass) in passes.iter().rev().enumerate().filter(|it| is_tried(it.0)) {
            let Some(module) = self.stop(Point::Before(pass))? else { continue };
            fs::write(&path, module.source().text())?;
            let alone = format!("-run-pass={}", pass.split(',').next().unwrap_or(pass));
            for start in
                (nth == 0).then_some(alone).into_iter().chain([Point::Before(pass).start_flag()])
            {
                let command =
                    self.expected.command.without(&["start-before", "start-after"]).with([start]);
                if self.recurs(&command, &path)? {
                    return Ok(Some(Located { pass: pass.clone(), module, command }));
                }
            }
        }
        Ok(None)
    }
}
