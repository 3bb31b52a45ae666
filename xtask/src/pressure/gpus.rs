//! Each kernel's figures at three stages, beside the comments in llc's assembly.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use mirlathe_driver::process::Job;
use mirlathe_driver::tools;
use rayon::prelude::*;

use super::{Args, above_limits, peaks, shown};
use crate::generate;
use crate::supply::{self, Machine, cache};
use crate::waves::size::{Size, sizes};

/// Before allocation, behind it, and at the end. A compile that stops before the end never learns which
/// registers a callee spares, so there a kernel with calls is other code than that of the assembly.
const STOPS: [&str; 3] =
    ["-stop-before=greedy", "-stop-after=virtregrewriter,2", "-stop-after=stack-frame-layout"];

#[derive(Default)]
struct Tally {
    kernels: usize,
    /// At each stop, those that have llc's occupancy.
    agreeing: [usize; 3],
    failures: Vec<String>,
}

pub(super) fn run(mirlathe: &Path, args: &Args) -> Result<Vec<String>> {
    let (mut groups, mut failures) = (Vec::<(String, String, Vec<PathBuf>)>::new(), Vec::new());
    let cases = args.kernels.cases()?;
    for machine in Machine::GPUS {
        let files = cases.par_iter().map(|case| supply::kernels::ir(&case.unit, machine));
        groups.push(("compiled".to_owned(), machine.to_string(), files.collect::<Result<_>>()?));
    }
    for (cpu, nth) in args.processors.iter().zip(0..).filter(|_| args.demands > 0) {
        let features = mirlathe_targets::Arch::Amdgpu.table().map(|table| table.cpu_features(cpu));
        let has_agprs = features.into_iter().flatten().any(|it| it == "mai-insts");
        let first = args.kernels.seed + nth * args.demands;
        let text = generate::demands(first..first + args.demands, has_agprs);
        groups.push((
            "random".to_owned(),
            cpu.clone(),
            vec![cache::text("pressure/demands.ll", &text)?],
        ));
    }
    let tallies = groups.par_iter().map(|(_, cpu, files)| {
        let mut tally = Tally::default();
        files.iter().try_for_each(|file| tally.add(mirlathe, cpu, file)).map(|()| tally)
    });
    for ((kind, cpu, _), tally) in groups.iter().zip(tallies.collect::<Result<Vec<_>>>()?) {
        let (kernels, [before, behind, last]) = (tally.kernels, tally.agreeing);
        println!(
            "{kernels} {kind} kernels on {cpu} have llc's occupancy: {last} at the end, {behind} behind allocation, {before} before it"
        );
        failures.extend(tally.failures);
    }
    Ok(failures)
}

impl Tally {
    fn add(&mut self, mirlathe: &Path, cpu: &str, ir: &Path) -> Result<()> {
        let flag = format!("-mcpu={cpu}");
        let llc = Job::new(tools::llvm("llc")?).arg(&flag).arg(ir);
        let name = |ending| format!("pressure/{cpu}/{}.{ending}", cache::stem(ir));
        let assembly = fs::read_to_string(cache::output_of(&name("s"), llc.clone())?)?;
        let theirs = sizes(&assembly).into_iter().filter(|it| it.1.occupancy > 0);
        let theirs: HashMap<&str, Size> = theirs.collect();
        self.kernels += theirs.len();
        for (stage, stop) in STOPS.into_iter().enumerate() {
            let file = cache::output_of(&name("mir"), llc.clone().arg(stop))?;
            for function in shown(mirlathe, &file, &[&flag])? {
                let Some(size) = function["name"].as_str().and_then(|it| theirs.get(it)) else {
                    continue;
                };
                let ours = &function["occupancy"];
                self.agreeing[stage] += usize::from(ours["waves"] == size.occupancy);
                if stage == 0 {
                    continue;
                }
                self.failures.extend(above_limits(&function, &file));
                let used = [("VGPR", size.vgprs), ("AGPR", size.agprs), ("SGPR", size.sgprs)];
                let is_above = peaks(&function)
                    .any(|(set, peak, _)| used.iter().any(|it| it.0 == set && it.1 < peak));
                let figures =
                    ["waves", "vgprs", "agprs", "sgprs", "scratch"].map(|key| ours[key].as_u64());
                let wanted =
                    [size.occupancy, size.vgprs, size.agprs, size.sgprs, size.scratch].map(Some);
                if is_above || stage == 2 && figures != wanted {
                    let (name, peaks) = (&function["name"], Vec::from_iter(peaks(&function)));
                    self.failures.push(format!(
                        "{name} in {}: {ours}, {peaks:?}; llc has {size:?}",
                        file.display()
                    ));
                }
            }
        }
        Ok(())
    }
}
