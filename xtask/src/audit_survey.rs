//! Audits real code, and sorts llc's passes by how much of their work is proved.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use mirlathe_check::{Checker, Verdict};
use mirlathe_driver::audit::{self, Compile, Error, Finding, Observer, Step};
use mirlathe_driver::tools;
use mirlathe_ir::Module;
use mirlathe_targets::{Target, TargetSpec};
use xtask::supply::{Machine, cache};

struct Alarms {
    machine: Machine,
    /// Whether to list the undecided functions of the passes that can be blamed.
    verbose: bool,
}

impl Observer for Alarms {
    fn target(&mut self, module: &Module) -> Result<Target, Error> {
        Ok(Target::resolve(
            &TargetSpec::from_words(self.machine.llc_flags().iter().copied()),
            module,
        ))
    }

    fn progress(&mut self, _: usize, _: usize, _: &str) {}

    fn step(&mut self, step: &Step) -> Result<(), Error> {
        let Some(pass) = step.passes.last().filter(|_| step.is_within_reach) else { return Ok(()) };
        for outcome in &step.verdicts {
            let reason = match &outcome.verdict {
                Verdict::Differs(difference) => &difference.summary,
                Verdict::Undecided(doubt) if self.verbose => &doubt.reason,
                _ => continue,
            };
            let keep = |module: &Module| {
                let kept = cache::text("audit/step.mir", module.source().text());
                kept.map_or_else(|error| error.to_string(), |path| path.display().to_string())
            };
            let ([before, after], name) = (step.modules.map(keep), outcome.name());
            let (word, machine) = (outcome.verdict.word(), self.machine);
            println!("{word} {pass} {machine}: {reason} :: {before} {after} --function {name}");
        }
        Ok(())
    }
}

/// Returns how many functions were said to differ.
pub(crate) fn run(files: &[PathBuf], machine: Machine, verbose: bool) -> Result<usize> {
    let checker = Checker::default();
    let mut totals: BTreeMap<String, [usize; 3]> = BTreeMap::new();
    for input in files.iter().cloned() {
        if !std::fs::read_to_string(&input)?.contains("\ndefine ") {
            continue;
        }
        let compile = Compile {
            program: tools::llvm("llc")?,
            flags: machine.llc_flags().iter().map(Into::into).collect(),
            input,
            time_limit: Duration::from_secs(600),
        };
        for (pass, finding) in audit::run(&compile, &checker, &mut Alarms { machine, verbose })? {
            if let Finding::Checked(counts) = finding {
                totals
                    .entry(pass.name)
                    .or_default()
                    .iter_mut()
                    .zip(counts)
                    .for_each(|(total, count)| *total += count);
            }
        }
    }
    for (title, shares) in [("90 % or more", 90..101), ("some", 1..90), ("none", 0..1)] {
        let fits = |[proved, undecided, _]: &[usize; 3]| {
            shares.contains(&(100 * proved / (proved + undecided).max(1)))
        };
        let names: Vec<String> = totals
            .iter()
            .filter(|(_, counts)| fits(counts))
            .map(|(name, [proved, undecided, _])| {
                format!("`{name}` {proved}/{}", proved + undecided)
            })
            .collect();
        println!("{machine}, {title}: {}", names.join(", "));
    }
    Ok(totals.values().map(|&[_, _, differing]| differing).sum())
}
