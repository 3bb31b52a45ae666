//! The time of the pass on one thread, beside that of llc's passes from PHI elimination to the last rewriter.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result};
use mirlathe_driver::handover::HandOver;
use mirlathe_driver::process::Job;
use mirlathe_passes::Stage;

use super::kernels;
use crate::generate;
use crate::supply::{self, DebugInfo, Machine, Profile, Program, Unit};

const RUNS: usize = 3;

pub(super) fn run() -> Result<()> {
    let mirlathe = supply::mirlathe(Profile::Release)?;
    let input = |unit: &Unit, machine: Machine| {
        let stop = HandOver::for_stage(Stage::Allocation, machine.arch()).stop;
        supply::mir(&supply::ir(unit, machine, DebugInfo::Without)?, machine, stop, &[])
    };
    let sqlite = Program::Sqlite.units()?.into_iter().next().context("SQLite has no source")?;
    compare(&mirlathe, "SQLite", Machine::X86_64, &input(&sqlite, Machine::X86_64)?)?;
    let large = [
        Unit::from_text("kernels-0.c", &generate::kernels(0..10), &[])?,
        supply::kernels::libclc_units()?.remove(2),
    ];
    for (unit, machine) in large.iter().flat_map(|unit| Machine::GPUS.map(|it| (unit, it))) {
        compare(&mirlathe, &unit.name, machine, &kernels::source(unit, machine)?)?;
    }
    let cost = |steps| {
        let mir = input(&long_function(steps)?, Machine::X86_64)?;
        let memory = Job::new(&mirlathe)
            .args(["opt", "-p", "ssa-regalloc", "-o", "/dev/null"])
            .arg(&mir)
            .check()?
            .peak_memory;
        anyhow::Ok((ours(&mirlathe, &mir)?, memory as f64))
    };
    let (small, large) = (cost(200)?, cost(2000)?);
    println!(
        "ten times the function: {:.1} times the time, {:.1} times the memory",
        large.0 / small.0,
        large.1 / small.1
    );
    Ok(())
}

/// Seconds of the processor: those of `opt` with the pass, less those for reading and printing.
fn ours(mirlathe: &Path, mir: &Path) -> Result<f64> {
    let least = |flags: &[&str], mir: &Path| -> Result<f64> {
        let job = Job::new(mirlathe).env("RAYON_NUM_THREADS", "1").args(flags).arg(mir);
        (0..RUNS).try_fold(f64::MAX, |least, _| Ok(least.min(job.check()?.cpu.as_secs_f64())))
    };
    Ok(least(&["opt", "-p", "ssa-regalloc", "-o", "/dev/null"], mir)?
        - least(&["opt", "--reprint", "-o", "/dev/null"], mir)?)
}

fn compare(mirlathe: &Path, name: &str, machine: Machine, mir: &Path) -> Result<()> {
    let HandOver { stop, start } = HandOver::for_stage(Stage::Allocation, machine.arch());
    let llc = machine.llc()?.args([stop.start_flag(), start.stop_flag()]).args([
        "-time-passes",
        "-o",
        "/dev/null",
    ]);
    let report = llc.arg(mir).check()?.stderr_text().into_owned();
    let table =
        report.split_once("Pass execution timing report").context("llc has timed no passes")?.1;
    // The last two columns with a share are the processor's time and the clock's.
    let seconds =
        |line: &str| line.rsplit("%)").nth(2)?.split('(').next()?.trim().parse::<f64>().ok();
    let rows = table.lines().take_while(|line| !line.ends_with("  Total"));
    let is_other = |line: &&str| {
        ["MIR Printing", "Verifier", "Free MachineFunction"].iter().any(|it| line.contains(it))
    };
    let (theirs, ours) =
        (rows.filter(|it| !is_other(it)).filter_map(seconds).sum::<f64>(), ours(mirlathe, mir)?);
    println!(
        "{name} on {machine}: {ours:.3} s against {theirs:.3} s, {:.1} times as fast",
        theirs / ours
    );
    Ok(())
}

/// Twenty values that live through a chain of branches, loops and calls.
fn long_function(steps: usize) -> Result<Unit> {
    let mut text = "int next(int);\nint f(int *p) {\n".to_owned();
    (0..20).try_for_each(|nth| writeln!(text, "  int v{nth} = p[{nth}];"))?;
    for step in 0..steps {
        let [a, b, c] = [1, 7, 13].map(|factor| (step * factor + factor) % 20);
        writeln!(
            text,
            "  if (p[{step}] < v{a}) v{b} += next(v{c}); else while (p[v{a}]) v{a} ^= v{b} * p[v{c}];"
        )?;
    }
    text += &format!(
        "  return {};\n}}\n",
        Vec::from_iter((0..20).map(|nth| format!("v{nth}"))).join(" ^ ")
    );
    Unit::from_text(&format!("long-{steps}.c"), &text, &["-O1"])
}
