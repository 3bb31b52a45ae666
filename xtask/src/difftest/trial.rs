//! Builds one case through `mirlathe cc` with each list of passes, and compares its behaviour.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use mirlathe_driver::process::Job;
use serde_json::Value;

use super::built::Built;
use super::case::Case;
use super::tally::Tally;
use super::{Campaign, failure};
use crate::supply::Unit;

/// A program that fails when clang alone builds it, and so can show nothing.
#[derive(Debug)]
pub(super) struct Unusable;

impl std::fmt::Display for Unusable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the program fails even when clang alone builds it")
    }
}

impl std::error::Error for Unusable {}

/// The tally of each list of passes on `case`.
pub(super) fn run(campaign: &Campaign, case: &Case) -> Result<Vec<Tally>> {
    let scratch = tempfile::tempdir()?;
    let mut passed: Vec<Vec<Vec<u8>>> = Vec::new();
    let mut tallies = Vec::new();
    for (number, passes) in campaign.args.passes.iter().enumerate() {
        let dir = scratch.path().join(number.to_string());
        fs::create_dir(&dir)?;
        let compile = |unit| compile(campaign, case, unit, passes, &dir);
        let built = case.units.iter().map(compile).collect::<Result<Vec<_>>>();
        let mut tally = Tally::of(case, built.as_deref().unwrap_or(&[]), campaign.args.sizes)?;
        let complaint = match &built {
            Ok(built) => {
                let objects =
                    built.iter().map(|it| fs::read(&it.object)).collect::<Result<_, _>>()?;
                let wrong =
                    if passed.contains(&objects) { None } else { judge(case, built, &dir)? };
                passed.extend(wrong.is_none().then_some(objects));
                wrong.or_else(|| built.iter().find_map(|it| it.unproved.clone()))
            }
            Err(error) => Some(format!("{error:#}")),
        };
        if let Some(complaint) = complaint {
            println!("FAILED: {} on {} with {passes}: {complaint}", case.name, case.machine);
            failure::hand_over(campaign, case, passes, &built.unwrap_or_default())?;
            tally.failures = 1;
        }
        tallies.push(tally);
    }
    Ok(tallies)
}

fn compile(
    campaign: &Campaign,
    case: &Case,
    unit: &Unit,
    passes: &str,
    dir: &Path,
) -> Result<Built> {
    let [object, summary] = ["o", "json"].map(|kind| dir.join(format!("{}.{kind}", unit.name)));
    let job = Job::new(&campaign.mirlathe).arg("cc").arg(format!("--passes={passes}"));
    let job = job.arg("--save-temps=obj").arg(format!("--summary={}", summary.display()));
    let job = job.args(&campaign.args.cc_flags).args(case.machine.clang_flags()?).args(&unit.flags);
    let job = job.arg("-c").arg(&unit.path).arg("-o").arg(&object);
    // A change that is not proved is still built, so that a run can confirm it and it can be reduced.
    let (outcome, unproved) = match job.clone().arg("--check=strict").check() {
        Ok(outcome) => (outcome, None),
        Err(error) => (job.check()?, Some(error.to_string())),
    };
    let summary: Value =
        serde_json::from_slice(&fs::read(&summary)?).context("reading cc's summary")?;
    let may_restart = campaign.args.cc_flags.iter().any(|flag| flag == "--no-plugin");
    ensure!(
        may_restart || summary["plugin"] == true,
        "the plug-in did not run: {}",
        outcome.stderr_text()
    );
    Ok(Built { object, summary, messages: outcome.stderr_text().into_owned(), unproved })
}

/// What is wrong with the program, if anything. LLVM's verifier has judged each edit.
fn judge(case: &Case, built: &[Built], dir: &Path) -> Result<Option<String>> {
    if let Some(fault) = built.iter().find_map(Built::fault) {
        return Ok(Some(fault.to_owned()));
    }
    if !case.runnable {
        return Ok(None);
    }
    let objects: Vec<_> = built.iter().map(|built| built.object.clone()).collect();
    let ours = match case.behaviour(&objects, &dir.join("program")) {
        Ok(ours) => ours,
        Err(error) => return Ok(Some(format!("{error:#}"))),
    };
    // Nearly every Csmith program prints the same on all machines, which saves a direct build.
    if case.known_output.as_ref() == Some(&ours) {
        return Ok(None);
    }
    if case.fails_directly()? {
        return Err(Unusable.into());
    }
    let direct = case.direct_output()?;
    let line = ours.lines().zip(direct.lines()).take_while(|(a, b)| a == b).count();
    let [a, b] = [&ours, &direct].map(|text| text.lines().nth(line).unwrap_or("nothing"));
    Ok((ours != direct).then(|| format!("line {} of its output is `{a}`, not `{b}`", line + 1)))
}
