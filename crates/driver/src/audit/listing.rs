//! Which machine passes llc runs, and which of them change anything.

use rustc_hash::FxHashMap;

use super::compile::Compile;
use super::error::Error;
use super::report::PassRun;
use crate::process::Job;
use crate::tools;

/// The most passes that a target hangs on one of the common ones.
const MOST_HUNG_ON: usize = 8;

/// The pass that a heading of llc's dumps names, and what follows its name.
pub(super) fn heading(line: &str) -> Option<(&str, &str)> {
    let text = line.trim_start_matches(['#', ' ']).strip_prefix("*** IR Dump After ")?;
    let end = text.find(") on ").or(text.rfind(") ***"))?;
    let (title, name) = text[..end].rsplit_once('(')?;
    // A pass that is not registered has only its title.
    Some((if name.is_empty() { title.trim() } else { name }, &text[end + 1..]))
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
    if runs.is_empty() && tools::major_version(&compile.program).is_some_and(|it| it < 16) {
        return Err(Error::Unfit("llc must be of LLVM 16 or later".to_owned()));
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
