//! How much of real code has semantics.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use mirlathe_interpreter::{Coverage, Program, coverage};
use mirlathe_ir::Module;
use mirlathe_targets::{Target, TargetSpec};
use rayon::prelude::*;

use crate::run_programs::{Stage, files};
use crate::supply::{self, Machine, Unit};

/// Count the instructions and functions of real programs that have semantics.
#[derive(clap::Args)]
pub struct Args {
    /// The machines.
    #[arg(long = "machine", default_values = ["x86-64", "aarch64", "riscv64"])]
    machines: Vec<Machine>,
    /// The stages.
    #[arg(long = "stage", default_values = ["selected", "final"])]
    stages: Vec<Stage>,
}

fn of_unit(machine: Machine, unit: &Unit, stage: Stage) -> Result<Coverage> {
    let Some(mir) = files(machine, &unit.name, std::slice::from_ref(unit), stage)?.1 else {
        return Ok(Coverage::default());
    };
    let module = Module::from_bytes(mir.display().to_string(), fs::read(&mir)?)?;
    let target = Target::resolve(&TargetSpec::default(), &module);
    coverage(&Program::new(&module, &target, 128)?, None).with_context(|| unit.name.clone())
}

/// Prints a line for each machine and stage, with the commonest opcodes that lack semantics.
pub fn run(args: &Args) -> Result<()> {
    use supply::Program::*;
    let units = [Lua, Zlib, Bzip2, Zstd, Sqlite]
        .map(|it| it.units())
        .into_iter()
        .collect::<Result<Vec<_>>>()?
        .concat();
    for (&machine, &stage) in args
        .machines
        .iter()
        .flat_map(|machine| args.stages.iter().map(move |stage| (machine, stage)))
    {
        let all = units
            .par_iter()
            .map(|unit| of_unit(machine, unit, stage))
            .collect::<Result<Vec<_>>>()?;
        let mut unknown = BTreeMap::new();
        all.iter().flat_map(|it| &it.unknown).for_each(|(opcode, places)| {
            *unknown.entry(opcode).or_insert(0) += places.len() as u64
        });
        let sum = |field: fn(&Coverage) -> u64| all.iter().map(field).sum::<u64>();
        let share = |missing: u64, total: u64| {
            format!("{:.3} % of {total}", 100.0 - 100.0 * missing as f64 / total as f64)
        };
        let instructions = share(unknown.values().sum(), sum(|it| it.instructions));
        let functions = share(sum(|it| it.incomplete_functions), sum(|it| it.functions));
        let mut unknown = Vec::from_iter(unknown);
        unknown.sort_by_key(|it| std::cmp::Reverse(it.1));
        let missing = Vec::from_iter(
            unknown.iter().take(40).map(|(opcode, count)| format!("{opcode} {count}")),
        )
        .join(", ");
        println!(
            "{machine} {stage:?}: {instructions} instructions, {functions} functions; missing: {missing}"
        );
    }
    Ok(())
}
