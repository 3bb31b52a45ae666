//! Audits real code, and sorts llc's passes by how much of their work is proved.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use mirlathe_check::{Checker, Verdict};
use mirlathe_driver::audit::{self, Compile, Error, Finding, Observer, Step};
use mirlathe_driver::tools;
use mirlathe_ir::Module;
use mirlathe_target::{Target, TargetSpec};
use xtask::supply::{self, DebugInfo, Machine, Unit};

struct Alarms(Machine);

impl Observer for Alarms {
    fn target(&mut self, module: &Module) -> Result<Target, Error> {
        Ok(Target::resolve(&TargetSpec::from_words(self.0.llc_flags().iter().copied()), module))
    }

    fn progress(&mut self, _: usize, _: usize, _: &str) {}

    fn step(&mut self, step: &Step) -> Result<(), Error> {
        for outcome in &step.verdicts {
            if let (Verdict::Differs(difference), Some(pass)) =
                (&outcome.verdict, step.passes.last())
            {
                let reach = if step.is_within_reach { "ALARM" } else { "beyond reach" };
                println!("{reach}: {} {pass} {}: {}", self.0, outcome.name(), difference.summary);
            }
        }
        Ok(())
    }
}

pub(crate) fn run(units: &[Unit], machine: Machine) -> Result<()> {
    let checker = Checker::default();
    let mut totals: BTreeMap<String, [usize; 3]> = BTreeMap::new();
    for unit in units {
        let compile = Compile {
            program: tools::llvm("llc")?,
            flags: machine.llc_flags().iter().map(Into::into).collect(),
            input: supply::ir(unit, machine, DebugInfo::Without)?,
            time_limit: Duration::from_secs(600),
        };
        for (pass, finding) in audit::run(&compile, &checker, &mut Alarms(machine))? {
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
            .map(|(name, _)| format!("`{name}`"))
            .collect();
        println!("{machine}, {title}: {}", names.join(", "));
    }
    ensure!(totals.values().all(|&[_, _, differing]| differing == 0), "a pass was blamed");
    Ok(())
}
