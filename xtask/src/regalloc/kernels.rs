//! Kernels through the pass: each must be proved, give the host's results and pass llc's verifier.
//! Their sizes are compared with what greedy makes of the same MIR.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use mirlathe_driver::handover::HandOver;
use mirlathe_driver::process::Job;
use mirlathe_interpreter::Program;
use mirlathe_ir::{Module, Property};
use mirlathe_passes::Stage;
use mirlathe_targets::{Target, TargetSpec};
use rayon::prelude::*;

use super::against;
use crate::supply::kernels::{Case, KernelSet};
use crate::supply::{self, Machine, Profile, Unit, cache};
use crate::waves::host::{self, Expected};
use crate::waves::size::{Size, sizes};

const BASELINES: [(&str, &[&str]); 2] =
    [("greedy without the scheduler", &["-enable-misched=false"]), ("llc's default", &[])];

/// Allocate generated kernels and libclc's, run them, and compare their sizes with greedy's.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The pass with its options; repeat the flag to try several. Sizes are those of the plain pass.
    #[arg(long, short, default_values = ["ssa-regalloc", "ssa-regalloc<vgprs=16;sgprs=20>"])]
    passes: Vec<String>,
    /// Which machines.
    #[arg(long, value_delimiter = ',', default_values = ["gfx90a", "gfx1101"])]
    machines: Vec<Machine>,
    #[command(flatten)]
    kernels: KernelSet,
    /// Print each kernel's sizes.
    #[arg(long)]
    each: bool,
}

#[derive(Default)]
struct Tally {
    functions: usize,
    proved: usize,
    runs: usize,
    refusals: BTreeMap<String, usize>,
    failures: Vec<String>,
    kernels: Vec<Kernel>,
}

struct Kernel {
    name: String,
    ours: Size,
    theirs: [Size; 2],
    /// The peak pressure on VGPRs, unless it calls, and so has registers that its convention fixes.
    pressure: Option<u64>,
}

pub(super) fn source(unit: &Unit, machine: Machine) -> Result<PathBuf> {
    let ir = supply::kernels::ir(unit, machine)?;
    let written = supply::mir(
        &ir,
        machine,
        HandOver::for_stage(Stage::Allocation, machine.arch()).stop,
        &[],
    )?;
    cache::file(&format!("regalloc/{machine}/{}.mir", unit.name), &written, |path| {
        let mut module = read(&written)?;
        Target::resolve(&TargetSpec::default(), &module).repair(&mut module);
        Ok(fs::write(path, module.print())?)
    })
}

fn read(path: &Path) -> Result<Module> {
    Ok(Module::from_bytes(path.display().to_string(), fs::read(path)?)?)
}

struct Trial<'a> {
    mirlathe: &'a Path,
    machine: Machine,
    passes: &'a str,
    case: &'a Case,
    before: PathBuf,
    after: PathBuf,
    tally: Tally,
}

impl Trial<'_> {
    fn run(mut self) -> Result<Tally> {
        let opt =
            Job::new(self.mirlathe).args(["opt", "--remarks", "-p", self.passes]).arg(&self.before);
        let remarks = opt.arg("-o").arg(&self.after).check()?.stderr_text().into_owned();
        for (_, reason) in remarks.lines().filter_map(|line| line.split_once("` to LLVM: ")) {
            *self.tally.refusals.entry(reason.to_owned()).or_default() += 1;
        }
        let verdicts =
            Job::new(self.mirlathe).arg("check").args([&self.before, &self.after]).run()?;
        let mut module = read(&self.after)?;
        self.tally.functions = module.functions.len();
        self.tally.proved = verdicts
            .stdout_text()
            .lines()
            .filter(|line| line.split(' ').any(|it| it == "equivalent"))
            .count();
        if !verdicts.success() {
            self.tally.failures.push(format!(
                "mirlathe check {} {}",
                self.before.display(),
                self.after.display()
            ));
        }
        if self.case.runs {
            self.interpret(&module)?;
        }
        let assembly = self.finish(&mut module)?;
        if self.passes == "ssa-regalloc" {
            self.measure(&module, &assembly, &remarks)?;
        }
        Ok(self.tally)
    }

    fn interpret(&mut self, module: &Module) -> Result<()> {
        let target = Target::resolve(&TargetSpec::default(), module);
        let program = Program::new(module, &target, 128)?;
        for (name, Expected { uniform, before, after }) in host::on_host(&self.case.unit)? {
            match host::interpret(&program, &name, None, uniform, &before) {
                Ok((memory, _)) if memory == after => self.tally.runs += 1,
                Ok(_) => {
                    self.tally.failures.push(format!("{name} in {} is wrong", self.after.display()))
                }
                Err(error) => {
                    self.tally.failures.push(format!("{name} in {}: {error}", self.after.display()))
                }
            }
        }
        Ok(())
    }

    fn llc(&self, ending: &str, flags: &[String]) -> Result<PathBuf> {
        let start = HandOver::for_stage(Stage::Allocation, self.machine.arch()).stop.start_flag();
        let job = self.machine.llc()?.arg(start).args(flags).arg(&self.before);
        cache::output_of(
            &format!("regalloc/{}/{}.{ending}", self.machine, self.case.unit.name),
            job,
        )
    }

    /// The assembly, with greedy's code for the functions that the pass has refused.
    fn finish(&self, module: &mut Module) -> Result<String> {
        let start = HandOver::for_stage(Stage::Allocation, self.machine.arch()).start;
        if !self.tally.refusals.is_empty() {
            let greedy =
                read(&self.llc("greedy.mir", &[start.stop_flag(), BASELINES[0].1[0].to_owned()])?)?;
            let pairs = module.functions.iter_mut().zip(greedy.functions);
            pairs
                .filter(|it| !it.0.has(Property::NoVRegs))
                .for_each(|(ours, theirs)| *ours = theirs);
        }
        Target::resolve(&TargetSpec::default(), module).repair(module);
        let job = self.machine.llc()?.args([
            &start.start_flag(),
            "-verify-machineinstrs",
            "-x=mir",
            "-o=-",
        ]);
        Ok(job
            .stdin(module.print())
            .check()
            .with_context(|| self.after.display().to_string())?
            .stdout_text()
            .into_owned())
    }

    fn measure(&mut self, module: &Module, assembly: &str, remarks: &str) -> Result<()> {
        let baseline = |(_, flags): (_, &[&str])| {
            anyhow::Ok(fs::read_to_string(
                self.llc("s", &Vec::from_iter(flags.iter().map(|it| it.to_string())))?,
            )?)
        };
        let texts = [baseline(BASELINES[0])?, baseline(BASELINES[1])?];
        let theirs =
            texts.each_ref().map(|text| sizes(text).into_iter().collect::<HashMap<_, _>>());
        for (name, ours) in sizes(assembly).into_iter().filter(|it| it.1.occupancy > 0) {
            let said = remarks
                .split_once(&format!("`{name}`: VGPR: peak pressure "))
                .and_then(|it| it.1.split(',').next()?.parse().ok());
            let pressure =
                said.filter(|_| module.function(name).is_some_and(|it| !it.info().frame.has_calls));
            let theirs = theirs.each_ref().map(|all| all.get(name).copied().unwrap_or_default());
            self.tally.kernels.push(Kernel {
                name: format!("{} {name}", self.case.unit.name),
                ours,
                theirs,
                pressure,
            });
        }
        Ok(())
    }
}

impl Tally {
    fn add(&mut self, other: Tally) {
        (self.functions, self.proved, self.runs) =
            (self.functions + other.functions, self.proved + other.proved, self.runs + other.runs);
        other
            .refusals
            .into_iter()
            .for_each(|(reason, count)| *self.refusals.entry(reason).or_default() += count);
        self.failures.extend(other.failures);
        self.kernels.extend(other.kernels);
    }

    fn print_sizes(&self, each: bool) {
        for Kernel { name, ours, theirs, pressure } in self.kernels.iter().filter(|_| each) {
            println!("  {name}: pressure {pressure:?}; ours {ours:?}; greedy {:?}", theirs[0]);
        }
        let total = |of: &dyn Fn(&Kernel) -> u64| self.kernels.iter().map(of).sum::<u64>();
        for (nth, (name, _)) in BASELINES.iter().enumerate() {
            let compare = |of: fn(&Size) -> u64| {
                against(total(&|it| of(&it.ours)), total(&|it| of(&it.theirs[nth])))
            };
            let count = |order| {
                self.kernels
                    .iter()
                    .filter(|it| it.ours.occupancy.cmp(&it.theirs[nth].occupancy) == order)
                    .count()
            };
            println!("  against {name}, on {} kernels:", self.kernels.len());
            println!(
                "    occupancy: lower on {}, higher on {}",
                count(std::cmp::Ordering::Less),
                count(std::cmp::Ordering::Greater)
            );
            println!("    VGPRs: {}", compare(|it| it.vgprs));
            println!("    scratch: {}", compare(|it| it.scratch));
            println!("    instructions: {}", compare(|it| it.instructions));
        }
        // A kernel that spills or rematerializes does not make up for the others.
        let registers = total(&|it| it.pressure.map_or(0, |_| it.ours.vgprs));
        println!(
            "  VGPRs against peak pressure, without calls: {}",
            against(registers, total(&|it| it.pressure.map_or(0, |peak| peak.min(it.ours.vgprs))))
        );
    }
}

pub(super) fn run(args: &Args) -> Result<()> {
    let (mirlathe, cases, mut failures) =
        (&supply::mirlathe(Profile::Dev)?, args.kernels.cases()?, 0);
    for &machine in &args.machines {
        for (passes, nth) in args.passes.iter().zip(0..) {
            let trial = |case: &Case| {
                let before = source(&case.unit, machine)?;
                let after = before.with_file_name(format!("{}.after-{nth}.mir", case.unit.name));
                let tally = Trial {
                    mirlathe,
                    machine,
                    passes,
                    case,
                    before,
                    after,
                    tally: Tally::default(),
                }
                .run();
                anyhow::Ok(tally.unwrap_or_else(|error| Tally {
                    failures: vec![format!("{error:#}")],
                    ..Tally::default()
                }))
            };
            let mut total = Tally::default();
            cases
                .par_iter()
                .map(trial)
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .for_each(|it| total.add(it));
            let (Tally { functions, proved, runs, .. }, refused) =
                (&total, total.refusals.values().sum::<usize>());
            println!(
                "{passes} on {machine}: {functions} functions, {refused} refused, {proved} proved, {runs} run as on the host"
            );
            total
                .refusals
                .iter()
                .for_each(|(reason, count)| println!("  {count} refused: {reason}"));
            total.failures.iter().for_each(|failure| println!("FAILED: {failure}"));
            if !total.kernels.is_empty() {
                total.print_sizes(args.each);
            }
            failures += total.failures.len();
        }
    }
    ensure!(failures == 0, "{failures} failures");
    Ok(())
}
