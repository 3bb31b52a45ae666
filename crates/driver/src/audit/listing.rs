//! Which machine passes llc runs, and which of them change anything.

use std::fmt;

use rustc_hash::FxHashMap;

use super::{Compile, Error};
use crate::process::Job;

/// The most passes that a target hangs on one of the common ones.
const MOST_HUNG_ON: usize = 8;

/// What llc lists among its passes, though it only works out facts for others.
const ANALYSES: &[&str] = &[
    "amdgpu-resource-usage",
    "edge-bundles",
    "gc-analysis",
    "lazy-machine-block-freq",
    "livedebugvars",
    "liveintervals",
    "liveregmatrix",
    "livestacks",
    "machine-block-freq",
    "machine-cycles",
    "machine-domfrontier",
    "machine-loops",
    "machine-opt-remark-emitter",
    "machine-trace-metrics",
    "machinedomtree",
    "machinepostdomtree",
    "reaching-defs-analysis",
    "slotindexes",
    "spill-code-placement",
    "virtregmap",
];

/// One run of a pass in the pipeline. It displays as `-stop-after` takes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PassRun {
    /// The pass.
    pub name: String,
    /// How often it has run before.
    pub instance: usize,
    /// Whether it changes some function.
    pub changes: bool,
}

impl PassRun {
    pub(super) fn is_analysis(&self) -> bool {
        ANALYSES.contains(&&*self.name)
    }
}

impl fmt::Display for PassRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.instance {
            0 => f.pad(&self.name),
            instance => f.pad(&format!("{},{instance}", self.name)),
        }
    }
}

/// The pass that a heading of llc's dumps names, and what follows its name.
pub(super) fn heading(line: &str) -> Option<(&str, &str)> {
    let text = line.trim_start_matches(['#', ' ']).strip_prefix("*** IR Dump After ")?;
    let end = text.find(") on ").or(text.rfind(") ***"))?;
    Some((text[..end].rsplit_once('(')?.1, &text[end + 1..]))
}

pub(super) fn passes(compile: &Compile) -> Result<Vec<PassRun>, Error> {
    compile.job().args(["-o", "/dev/null"]).check()?;
    // The dumps run to gigabytes, and only their headings are wanted.
    let script = r#""$@" -print-changed -o /dev/null 2>&1 | grep -a '^\*\*\* IR Dump After '"#;
    let job = Job::new("sh")
        .args(["-c", script, "sh"])
        .arg(&compile.program)
        .args(&compile.flags)
        .arg(&compile.input);
    let limits = crate::process::Limits {
        output: 1 << 30,
        time: Some(10 * compile.time_limit),
        ..Default::default()
    };
    let listed = job.limits(limits).run()?;
    let text = listed.stdout_text();
    let mut runs: Vec<PassRun> = Vec::new();
    let mut places: FxHashMap<(&str, usize), usize> = FxHashMap::default();
    let mut counts: FxHashMap<(&str, &str), usize> = FxHashMap::default();
    for (name, rest) in
        text.lines().filter_map(heading).filter(|(name, _)| *name != "machineverifier")
    {
        let unchanged = rest.strip_suffix(" omitted because no change ***");
        let count =
            counts.entry((name, unchanged.unwrap_or(rest.trim_end_matches(" ***")))).or_default();
        let place = *places.entry((name, *count)).or_insert_with(|| {
            runs.push(PassRun { name: name.to_owned(), instance: *count, changes: false });
            runs.len() - 1
        });
        runs[place].changes |= unchanged.is_none();
        *count += 1;
    }
    if runs.is_empty() {
        let input = compile.input.display();
        return Err(Error::Unfit(format!(
            "llc ran no machine pass on {input}: it must define a function, and llc be 16 or later"
        )));
    }
    Ok(runs)
}

/// Where llc really stopped when told to stop behind `runs[place]`, by the output of
/// `-debug-pass=Arguments`. It accepts a place that is none, and then runs to the end.
pub(super) fn last_run(arguments: &str, runs: &[PassRun], place: usize) -> Option<usize> {
    /// The printer comes with a few analyses.
    const MOST_TRAILING: usize = 4;
    let line = arguments.lines().find(|line| line.starts_with("Pass Arguments:"))?;
    let names: Vec<&str> =
        line.split_whitespace().filter_map(|word| word.strip_prefix('-')).collect();
    let (at, _) = names
        .iter()
        .enumerate()
        .filter(|(_, name)| **name == runs[place].name)
        .nth(runs[place].instance)?;
    let later = &names[at + 1..];
    let hung_on =
        later.iter().zip(&runs[place + 1..]).take_while(|(name, run)| **name == run.name).count();
    (hung_on < MOST_HUNG_ON && later.len() - hung_on <= MOST_TRAILING).then_some(place + hung_on)
}
