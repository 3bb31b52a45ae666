//! Saves the MIR around a pass that differs, and finds the `reduce` command that works on it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use mirlathe_ir::Module;
use mirlathe_targets::restart;

use super::compile::{Compile, Generator};
use super::error::Error;
use super::report::{Difference, PassRun};
use super::stops;
use super::tally::{Fault, Tally};
use crate::claims::Claims;
use crate::extractor::TableFile;
use crate::handover::Point;
use crate::plugin::{Plan, Plugin, converse};
use crate::process::{Job, shell_quote};
use crate::reduce::{Command, Goal, Symptom};
use crate::{output, rerun};

/// Where MIR that llc can read comes from.
pub(super) enum Replay {
    /// One more compile.
    Plugin(Plugin),
    /// A compile for each file. This llc stops behind the passes at these places.
    Stops(Compile, Vec<usize>),
}

/// Passes that cannot do their work alone, with those that may have prepared it.
const PREPARED_BY: [(&str, &[&str]); 4] = [
    ("virtregrewriter", &["greedy", "regallocbasic"]),
    ("stack-slot-coloring", &["greedy", "regallocbasic"]),
    ("phi-node-elimination", &["livevars"]),
    ("twoaddressinstruction", &["livevars"]),
];

/// The places from which a run of llc may show what the pass at `place` did: the likeliest first.
fn starts(runs: &[PassRun], place: usize) -> Vec<usize> {
    let helpers =
        PREPARED_BY.iter().find(|row| row.0 == runs[place].name).map_or(&[][..], |row| row.1);
    let helper = runs[..place].iter().rposition(|run| helpers.contains(&&*run.name));
    helper.into_iter().chain([place]).collect()
}

/// Where the files go.
pub(super) struct Saver<'a> {
    pub(super) generator: &'a Generator,
    /// How their names begin.
    pub(super) prefix: &'a Path,
    pub(super) claims: &'a Claims,
}

impl Saver<'_> {
    pub(super) fn save_all(
        &self,
        tally: &mut Tally,
        replay: &Replay,
    ) -> Result<Vec<Difference>, Error> {
        // By the place of the pass that comes next.
        let wanted = tally.faults.iter().flat_map(|(&last, fault)| {
            starts(&tally.runs, last).into_iter().chain([fault.first, last + 1])
        });
        let mut stages = self.replay(replay, &tally.runs, wanted.collect())?;
        for module in stages.values_mut() {
            let target = tally.tables.target(module, &mut |_| ());
            restart::repair(module, &target);
        }
        let table = tally.tables.imported.as_ref();
        tally
            .faults
            .iter()
            .map(|(&last, fault)| self.save(&tally.runs, last, fault, &stages, table))
            .collect()
    }

    /// The whole file in front of each of the passes at `places`, as far as it can be had.
    fn replay(
        &self,
        replay: &Replay,
        runs: &[PassRun],
        places: Vec<usize>,
    ) -> Result<BTreeMap<usize, Module>, Error> {
        let places: Vec<usize> = places.into_iter().filter(|&place| place > 0).collect();
        let mut stages = BTreeMap::new();
        match replay {
            Replay::Plugin(plugin) if !places.is_empty() && self.generator.can_repeat() => {
                let mut plan = Plan::default();
                let keep =
                    |&place: &usize| plan.keep(&[Point::After(&runs[place - 1].to_string())]);
                let points: Vec<usize> = places.iter().map(keep).collect();
                let job = self.generator.job(plugin.flags());
                let ignore = |_| Ok::<_, ()>(String::new());
                let (ended, kept) = converse(&plan, |file| job.inheriting(file).check(), ignore)?;
                if let (Ok(_), Ok(kept)) = (ended, kept) {
                    let read = |(place, point)| Some((place, kept.module(point, "").ok()?));
                    stages.extend(places.into_iter().zip(points).filter_map(read));
                }
            }
            Replay::Plugin(_) => {}
            Replay::Stops(compile, stops) => {
                for place in places {
                    let Some(&stop) = stops.iter().rfind(|&&stop| stop < place) else { continue };
                    stages.extend(
                        stops::stop(compile, runs, stop)?.map(|(_, module)| (place, module)),
                    );
                }
            }
        }
        Ok(stages)
    }

    fn save(
        &self,
        runs: &[PassRun],
        last: usize,
        fault: &Fault,
        stages: &BTreeMap<usize, Module>,
        table: Option<&TableFile>,
    ) -> Result<Difference, Error> {
        // What was checked has no initializers, which a run may read. The translation has them.
        let first = if fault.selects { Some(&*fault.modules[0]) } else { stages.get(&fault.first) };
        let pair = first.zip(stages.get(&(last + 1)));
        let (before, after) = pair.unwrap_or((&fault.modules[0], &fault.modules[1]));
        let pass = &runs[last];
        let files = [self.write(pass, "before", before)?, self.write(pass, "after", after)?];
        let ir = before.ir.as_ref().map_or("", |ir| ir.text());
        let mut tried = Vec::new();
        if fault.selects {
            let llc = self.generator.llc(ir, &self.write_text(pass, "ll", ir)?)?;
            tried.push(Reduction {
                symptom: Some(Symptom::Misselects),
                ..Reduction::new(&llc, Vec::new(), table)
            });
        }
        for start in starts(runs, last).into_iter().filter(|_| !fault.selects) {
            let input = match stages.get(&start) {
                Some(module) if start != last && runs[start].name == "livevars" => {
                    self.write(pass, "ssa", module)?
                }
                Some(module) if start != last => self.write(pass, "unallocated", module)?,
                _ => files[0].clone(),
            };
            let llc = self.generator.llc(ir, &input)?;
            let helper =
                if start == last { String::new() } else { format!("{},", runs[start].name) };
            let (first, last) = (runs[start].to_string(), pass.to_string());
            let alone = vec![format!("-run-pass={helper}{}", pass.name)];
            let in_place =
                vec![Point::Before(&first).start_flag(), Point::After(&last).stop_flag()];
            tried.extend([alone, in_place].map(|flags| Reduction::new(&llc, flags, table)));
        }
        let working = tried.iter().position(Reduction::works);
        Ok(Difference {
            pass: pass.name.clone(),
            function: fault.function.clone(),
            summary: fault.summary.clone(),
            runs: fault.counterexample.as_ref().map(|it| {
                [0, 1].map(|side| {
                    rerun::command(files[side].as_ref(), &fault.function, &[], &it.given[side])
                })
            }),
            files,
            reduce: tried[working.unwrap_or(0)].command(),
            is_reproduced: working.is_some(),
        })
    }

    fn write(&self, pass: &PassRun, part: &str, module: &Module) -> Result<PathBuf, Error> {
        self.write_text(pass, &format!("{part}.mir"), &module.print())
    }

    fn write_text(&self, pass: &PassRun, ending: &str, text: &str) -> Result<PathBuf, Error> {
        let mut path = self.prefix.as_os_str().to_owned();
        path.push(format!(".{}.{ending}", pass.to_string().replace(',', ".")));
        let path = PathBuf::from(path);
        let claimed = self.claims.clone().output("the saved MIR", &path);
        claimed.map_err(|clash| Error::Unfit(clash.to_string()))?;
        let written = path
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| output::write(&path, text));
        written
            .map_err(|error| Error::Unfit(format!("cannot write {}: {error}", path.display())))?;
        Ok(path)
    }
}

/// A run of `mirlathe reduce --miscompiles`.
struct Reduction<'a> {
    llc: Compile,
    /// Where the input is IR.
    symptom: Option<Symptom>,
    table: Option<&'a TableFile>,
}

impl<'a> Reduction<'a> {
    fn new(llc: &Compile, passes: Vec<String>, table: Option<&'a TableFile>) -> Reduction<'a> {
        let clashes = |flag: &OsString| {
            let name = flag.to_str().unwrap_or("").trim_start_matches('-');
            ["start-", "stop-", "filetype"]
                .iter()
                .any(|start| name.starts_with(start) && name.contains('='))
        };
        let mut llc = llc.clone();
        llc.flags.retain(|flag| !clashes(flag));
        llc.flags.extend(passes.into_iter().map(OsString::from));
        Reduction { llc, symptom: None, table }
    }

    fn words(&self) -> impl Iterator<Item = OsString> {
        [self.llc.program.clone().into()].into_iter().chain(self.llc.flags.iter().cloned())
    }

    /// Whether its test holds on its input.
    fn works(&self) -> bool {
        let command =
            Command::new(self.words().chain(["{}", "-o", "-"].map(OsString::from)).collect());
        let run = |job: Job| Ok(job.time_limit(self.llc.time_limit).run()?);
        if let Some(symptom) = &self.symptom {
            return symptom.shows(&command, &self.llc.input, &run).is_ok_and(|shows| shows);
        }
        let goal = Goal::miscompiles(command, self.table.map(|file| file.table));
        goal.judge(&self.llc.input, &run).is_ok_and(|judgement| judgement.holds)
    }

    fn command(&self) -> String {
        let table = self.table.map(|file| format!(" --table {}", shell_quote(&file.path)));
        let llc: Vec<String> = self.words().map(shell_quote).collect();
        let (own, input, table) =
            (rerun::own_name(), rerun::file_word(&self.llc.input), table.unwrap_or_default());
        format!("{own} reduce {input}{table} --miscompiles -- {} {{}} -o -", llc.join(" "))
    }
}
