//! Converts llc's dumps of Lua, and compares the result with what `-stop-after` gives.

use std::fs;
use std::path::Path;

use anyhow::Result;
use mirlathe_driver::handover::{Point, last_rewriter};
use mirlathe_driver::process::Job;
use mirlathe_ir::*;
use rayon::prelude::*;
use xtask::supply::{self, DebugInfo, Machine, Profile, Program, Unit, cache};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The machines.
    #[arg(long = "machine", default_values = ["x86-64", "aarch64", "riscv64"])]
    machines: Vec<Machine>,
    /// Compile with `-g`.
    #[arg(short = 'g')]
    debug: bool,
}

fn stages(machine: Machine) -> [&'static str; 5] {
    let (Point::Before(allocated) | Point::After(allocated)) = last_rewriter(machine.arch());
    ["finalize-isel", "register-coalescer", allocated, "prologepilog", "livedebugvalues"]
}

/// The blocks and instructions of `function`, less debug information and the names of IR values.
fn listing(function: &Function) -> Vec<String> {
    let (mut function, mut lines) = (function.clone(), Vec::new());
    function.stack_objects().for_each(|object| function[object].name = None);
    for block in function.layout().blocks() {
        lines.push(format!("bb.{} {:?}", function[block].number, function[block].live_ins));
        for inst in function.layout().insts(block).filter(|&inst| !function[inst].is_debug()) {
            let mut data = function[inst].clone();
            data.debug_location = None;
            data.operands.retain(|operand| !matches!(operand.kind, OperandKind::Metadata(_)));
            for operand in &mut data.operands {
                operand.comment = None;
                if let OperandKind::BlockAddress { block, .. } = &mut operand.kind {
                    *block = IrName(block.decoded().trim_start_matches("taken.").into());
                }
            }
            for access in &mut data.memory {
                access.attributes.retain(|it| {
                    matches!(it, MemAttribute::Align(_) | MemAttribute::AddressSpace(_))
                });
                if let Some(Pointer::IrValue(_) | Pointer::IrConstant(_)) = access.pointer {
                    (access.pointer, access.offset) = (None, 0);
                }
            }
            lines.push(function.show_inst(&data));
        }
    }
    lines
}

/// For each stage, how many functions there are, and what is wrong with those that do not convert.
fn of_unit(
    mirlathe: &Path,
    unit: &Unit,
    machine: Machine,
    debug: DebugInfo,
) -> Result<Vec<(usize, Vec<String>)>> {
    let (ir, folder) = (supply::ir(unit, machine, debug)?, tempfile::tempdir()?);
    let passes = stages(machine).map(|stage| stage.split(',').next().unwrap_or(stage)).join(",");
    let print =
        machine.llc()?.arg(&ir).args([&format!("-print-after={passes}"), "-o", "/dev/null"]);
    let log = folder.path().join("log");
    fs::write(&log, print.check()?.stderr)?;
    let of_stage = |stage: &str| {
        let stop = machine.llc()?.arg(&ir).arg(Point::After(stage).stop_flag());
        let stopped = Module::from_bytes(
            "",
            fs::read(cache::output_of(&format!("dumps/{}.mir", unit.name), stop)?)?,
        )?;
        let extract = Job::new(mirlathe).args(["extract", "--after", stage]).arg(&log);
        let extract = extract.arg(format!("-mtriple={}", machine.triple()));
        let read = |functions: &[String]| -> Result<Module> {
            let text = extract.clone().args(functions).check()?.stdout;
            machine
                .llc()?
                .args(["-x=mir", "-run-pass=none", "-o", "/dev/null"])
                .stdin(&*text)
                .check()?;
            Ok(Module::from_bytes("", text)?)
        };
        let whole = read(&[]).ok();
        let fault = |due: &Function| {
            let alone = whole.is_none().then(|| read(&[format!("--function={}", due.name())]));
            let alone = match alone.transpose() {
                Ok(alone) => alone,
                Err(error) => return Some(format!("{}: {error}", due.name())),
            };
            let module = whole.as_ref().or(alone.as_ref());
            let ours =
                module.and_then(|it| it.function(due.name())).map(listing).unwrap_or_default();
            let theirs = listing(due);
            let first = ours.iter().zip(&theirs).find(|(ours, theirs)| ours != theirs);
            (ours != theirs).then(|| format!("{}: {first:#?}", due.name()))
        };
        Ok((stopped.functions.len(), stopped.functions.iter().filter_map(fault).collect()))
    };
    stages(machine).into_iter().map(of_stage).collect()
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (mirlathe, units) = (supply::mirlathe(Profile::Dev)?, Program::Lua.units()?);
    let debug = if args.debug { DebugInfo::With } else { DebugInfo::Without };
    for &machine in &args.machines {
        let all = units.par_iter().map(|unit| of_unit(&mirlathe, unit, machine, debug));
        let all = all.collect::<Result<Vec<_>>>()?;
        for (place, stage) in stages(machine).iter().enumerate() {
            let total: usize = all.iter().map(|stages| stages[place].0).sum();
            let faults = Vec::from_iter(all.iter().flat_map(|stages| &stages[place].1));
            println!("{machine} after {stage}: {} of {total} functions", total - faults.len());
            faults.iter().take(3).for_each(|fault| println!("{fault}"));
        }
    }
    Ok(())
}
