//! Finds the pass without which a program is good, by leaving optional passes out.
//!
//! LLVM numbers each run of an optional pass on a function, and can skip any. A binary search finds
//! the first run with which the program is bad. That alone shows little, since all later ones were
//! skipped too, so the program must also be good with all runs but that one. If it is not, the run
//! stays out and the search goes on behind it, which changes no earlier number.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::oracle::{Oracle, Trial};
use crate::audit::compile::Compile;
use crate::audit::error::Error;
use crate::process::shell_quote;

/// The most runs that are left out together.
const MOST_RUNS: usize = 6;

/// After so many failures of the compiler, a search ends where it is.
const MOST_FAILURES: usize = 200;

/// Past the last run of any compile.
const ALL: usize = i32::MAX as usize - 1;

/// Passes that leave work undone when they are skipped, and the switches that they have instead.
const OWN_SWITCHES: [(&str, &str); 1] = [("stack-coloring", "-no-stack-coloring")];

/// One run of an optional pass.
#[derive(Clone, Debug)]
pub(super) struct Run {
    number: usize,
    pub(super) pass: String,
    /// `None` for a pass over the whole module, or over several functions.
    pub(super) function: Option<String>,
}

/// What leaving passes out does to a bad program.
pub(super) enum Omission {
    /// It is good without the pass of this run, which the flags leave out.
    Fixes(Run, String),
    /// It is good without all of these, but without none alone.
    FixesTogether(Vec<Run>),
    /// It is good up to this run, but leaving that out does not fix it.
    Suspect(Run),
    /// It is bad even with no optional pass.
    NoFix,
    /// The compiler fails when told to skip passes.
    Refused,
}

/// `BISECT: running pass (7) gvn on f`
fn parse(line: &str) -> Option<Run> {
    let (number, rest) =
        line.strip_prefix("BISECT: ")?.split_once("running pass (")?.1.split_once(") ")?;
    let (pass, unit) = rest.rsplit_once(" on ")?;
    let unit = unit.rsplit_once(" in function ").map_or(unit, |(_, function)| function);
    let is_function = unit.starts_with("function (");
    let unit =
        ["function ", "SCC "].iter().find_map(|kind| unit.strip_prefix(kind)).unwrap_or(unit);
    let name = unit.strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(unit);
    let is_one = is_function || !name.contains(' ') && !name.starts_with('[') && name != "loop";
    Some(Run {
        number: number.parse().ok()?,
        pass: pass.to_owned(),
        function: is_one.then(|| name.to_owned()),
    })
}

fn runs(trial: &Trial) -> Vec<Run> {
    trial.compile.stderr_text().lines().filter_map(parse).collect()
}

/// The flag that lets the runs up to `limit` go ahead, but for those in `skipped`.
fn flag(skipped: &[Run], limit: usize) -> String {
    let starts = [1].into_iter().chain(skipped.iter().map(|run| run.number + 1));
    let ends = skipped.iter().map(|run| run.number - 1).chain([limit]);
    let spans = starts.zip(ends).filter(|(start, end)| start <= end);
    let spans = spans.map(
        |(start, end)| if start == end { start.to_string() } else { format!("{start}-{end}") },
    );
    let list = spans.collect::<Vec<_>>().join(",");
    match skipped {
        // Older releases know only this one.
        [] => format!("-opt-bisect-limit={limit}"),
        _ if list.is_empty() => "-opt-bisect-limit=0".to_owned(),
        _ => format!("-opt-bisect={list}"),
    }
}

/// With the runs up to the start of `bounds` the program is good, and with those up to the end it is
/// bad. Brings the two together, but for limits with which the compiler fails: those show nothing.
fn narrow(
    mut bounds: Range<usize>,
    progress: &mut dyn FnMut(&str),
    mut try_limit: impl FnMut(usize) -> Result<Trial, Error>,
) -> Result<Range<usize>, Error> {
    let mut failing = Vec::new();
    loop {
        let middle = bounds.start.midpoint(bounds.end);
        let open = bounds.clone().skip(1).filter(|limit| !failing.contains(limit));
        let Some(limit) = open
            .min_by_key(|limit| limit.abs_diff(middle))
            .filter(|_| failing.len() < MOST_FAILURES)
        else {
            return Ok(bounds);
        };
        progress(&format!("{} runs of passes are left", bounds.len()));
        match try_limit(limit)? {
            Trial { test: None, .. } => failing.push(limit),
            trial if trial.is_good() => bounds.start = limit,
            _ => bounds.end = limit,
        }
    }
}

/// The program that `compile` makes must be bad.
pub(super) fn find(
    compile: &Compile,
    oracle: &mut Oracle,
    progress: &mut dyn FnMut(&str),
) -> Result<Omission, Error> {
    let mut with = |flag: &str| oracle.try_out(&compile.with_llvm_flags(&[flag]));
    let fix = |run: &Run, flag: &str| {
        let words: Vec<String> = compile.spell(&[flag]).iter().map(shell_quote).collect();
        Ok(Omission::Fixes(run.clone(), words.join(" ")))
    };
    let bare = with(&flag(&[], 0))?;
    if !bare.is_good() {
        return Ok(if bare.test.is_some() { Omission::NoFix } else { Omission::Refused });
    }
    let (mut skipped, mut whole) = (Vec::<Run>::new(), with(&flag(&[], ALL))?);
    while skipped.len() < MOST_RUNS && whole.test.is_some() && !whole.is_good() {
        let all = runs(&whole);
        let bounds =
            skipped.last().map_or(0, |run| run.number)..all.last().map_or(0, |run| run.number);
        let Range { start, end } = narrow(bounds, progress, |limit| with(&flag(&skipped, limit)))?;
        // There are several if the compiler fails between them. The last one made the difference.
        let suspects: Vec<&Run> =
            all.iter().rev().filter(|run| start < run.number && run.number <= end).collect();
        let mut tried = FxHashSet::default();
        for run in suspects.iter().filter(|run| tried.insert(&run.pass)) {
            let own = OWN_SWITCHES.iter().find(|row| row.0 == run.pass).map(|row| row.1.to_owned());
            for everywhere in own.into_iter().chain([format!("-opt-disable={}", run.pass)]) {
                if with(&everywhere)?.is_good() {
                    return fix(run, &everywhere);
                }
            }
        }
        let Some(&run) = suspects.first() else { break };
        skipped.push(run.clone());
        whole = with(&flag(&skipped, ALL))?;
        if whole.is_good() && skipped.iter().all(|other| other.pass == run.pass) {
            return fix(&skipped[0], &flag(&skipped, ALL));
        }
    }
    Ok(match skipped.first() {
        None => Omission::Refused,
        Some(_) if whole.is_good() => Omission::FixesTogether(skipped),
        Some(first) => Omission::Suspect(first.clone()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_unit_gives_its_function() {
        for (unit, function) in [
            ("f", Some("f")),
            ("function (f)", Some("f")),
            ("(f)", Some("f")),
            ("loop %<unnamed loop> in function f", Some("f")),
            ("(f, g)", None),
            ("[module]", None),
            ("module (a.ll)", None),
        ] {
            let run =
                parse(&format!("BISECT: NOT running pass (7) X86 Atom pad on {unit}")).unwrap();
            assert_eq!(
                (run.number, &*run.pass, run.function.as_deref()),
                (7, "X86 Atom pad", function)
            );
        }
    }

    #[test]
    fn skipped_runs_leave_gaps() {
        let skipped = [1, 3, 4].map(|number| Run { number, pass: String::new(), function: None });
        assert_eq!(flag(&skipped, 9), "-opt-bisect=2,5-9");
        assert_eq!(flag(&skipped[..1], 1), "-opt-bisect-limit=0");
    }
}
