//! Audits real code, and counts how much of the work of llc's passes is proved.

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
    /// Whether to list the undecided functions too.
    verbose: bool,
    /// For how many functions selection is not proved, and has been run with no difference.
    tested: usize,
}

impl Observer for Alarms {
    fn note(&mut self, text: &str) {
        eprintln!("{text}");
    }

    fn step(&mut self, step: &Step) {
        let Some(pass) = step.passes.last() else { return };
        for outcome in &step.verdicts {
            self.tested += usize::from(
                step.selects
                    && matches!(&outcome.verdict, Verdict::Undecided(it) if it.agreeing_inputs > 0),
            );
            let (word, reason) = match &outcome.verdict {
                Verdict::Differs(difference) if step.blames(difference) => {
                    ("differs", &difference.summary)
                }
                Verdict::Differs(difference) if self.verbose => ("undecided", &difference.summary),
                Verdict::Undecided(doubt) if self.verbose => ("undecided", &doubt.reason),
                _ => continue,
            };
            let keep = |module: &Module| {
                let kept = cache::text("audit/step.mir", &module.print());
                kept.map_or_else(|error| error.to_string(), |path| path.display().to_string())
            };
            let ([before, after], name, machine) =
                (step.modules.map(keep), outcome.name(), self.machine);
            println!("{word} {pass} {machine}: {reason} :: {before} {after} --function {name}");
        }
    }
}

fn share(part: usize, whole: usize) -> String {
    format!("{part} of {whole} ({:.1} %)", 100.0 * part as f64 / whole.max(1) as f64)
}

/// Returns how many functions were said to differ.
pub(crate) fn run(files: &[PathBuf], machine: Machine, verbose: bool) -> Result<usize> {
    let settings = Settings {
        tests_proofs: true,
        save_as: cache::dir().join("audit/difference"),
        ..Settings::default()
    };
    let (mut totals, mut functions) = (BTreeMap::<String, [usize; 3]>::new(), [0; 2]);
    let mut alarms = Alarms { machine, verbose, tested: 0 };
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
        let report = audit::run(&compile, &settings, &mut alarms)?;
        functions = [functions[0] + report.proved, functions[1] + report.functions];
        for (pass, finding) in report.rows {
            if let Finding::Checked(counts) = finding {
                let total = totals.entry(pass.name).or_default();
                total.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
            }
        }
    }
    let is_selector =
        |name: &String, _: &mut [usize; 3]| name.ends_with("-isel") && name != "finalize-isel";
    let selected = totals.extract_if(.., is_selector).map(|it| it.1).next().unwrap_or_default();
    let [proved, undecided, differing] =
        std::array::from_fn(|nth| totals.values().map(|it| it[nth]).sum());
    let left = totals.iter().filter(|(_, counts)| counts[1] > 0);
    let left =
        Vec::from_iter(left.map(|(name, [proved, undecided, _])| {
            format!("`{name}` {proved}/{}", proved + undecided)
        }));
    println!(
        "{machine}: proved {} steps, and {} functions through all\n  in part: {}\n  selection: proved {}, and {} more tested",
        share(proved, proved + undecided + differing),
        share(functions[0], functions[1]),
        left.join(", "),
        share(selected[0], selected.iter().sum()),
        alarms.tested
    );
    Ok(differing + selected[2])
}
