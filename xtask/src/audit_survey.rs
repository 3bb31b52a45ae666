//! Audits real code, and sorts llc's passes by how much of their work is proved.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use mirlathe_check::Verdict;
use mirlathe_driver::audit::{self, Compile, Finding, Observer, Settings, Step};
use mirlathe_driver::plugin::Host;
use mirlathe_driver::tools;
use mirlathe_ir::Module;
use xtask::supply::{Machine, cache};

struct Alarms {
    machine: Machine,
    /// Whether to list the undecided functions of the passes that can be blamed.
    verbose: bool,
}

impl Observer for Alarms {
    fn note(&mut self, text: &str) {
        eprintln!("{text}");
    }

    fn step(&mut self, step: &Step) {
        let Some(pass) = step.passes.last().filter(|_| step.is_within_reach) else { return };
        for outcome in &step.verdicts {
            let reason = match &outcome.verdict {
                Verdict::Differs(difference) => &difference.summary,
                Verdict::Undecided(doubt) if self.verbose => &doubt.reason,
                _ => continue,
            };
            let keep = |module: &Module| {
                let kept = cache::text("audit/step.mir", &module.print());
                kept.map_or_else(|error| error.to_string(), |path| path.display().to_string())
            };
            let ([before, after], name) = (step.modules.map(keep), outcome.name());
            let (word, machine) = (outcome.verdict.word(), self.machine);
            println!("{word} {pass} {machine}: {reason} :: {before} {after} --function {name}");
        }
    }
}

/// Returns how many functions were said to differ.
pub(crate) fn run(files: &[PathBuf], machine: Machine, verbose: bool) -> Result<usize> {
    let settings =
        Settings { save_as: cache::dir().join("audit/difference"), ..Settings::default() };
    let mut totals: BTreeMap<String, [usize; 3]> = BTreeMap::new();
    for input in files.iter().cloned() {
        if !std::fs::read_to_string(&input)?.contains("\ndefine ") {
            continue;
        }
        let compile = Compile {
            program: tools::llvm("llc")?,
            host: Host::Llc,
            flags: machine.llc_flags().iter().map(Into::into).collect(),
            input,
            time_limit: Duration::from_secs(600),
        };
        for (pass, finding) in
            audit::run(&compile, &settings, &mut Alarms { machine, verbose })?.rows
        {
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
