//! The differential test of AMDGPU's control flow, without a GPU.
//!
//! A file of kernels goes through the three passes. Each stage is printed, read back, verified,
//! proved and interpreted, and the interpreter must give what the host gives, lane by lane. It is
//! first held to the same standard on LLVM's own lowering. Then llc finishes both, to compare sizes.

mod arithmetic;
mod instructions;
mod interpreter;
mod registers;
mod sabotage;
mod size;
mod trial;

use std::collections::HashMap;
use std::fs;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use mirlathe_ir::Function;
use mirlathe_targets::Subtarget;
use rayon::prelude::*;

use self::trial::{Tally, Trial};
use crate::generate;
use crate::supply::{Machine, Program, Unit, cache};

/// So many kernels share a file, and with it each run of clang and llc.
const BATCH: u64 = 25;

/// What one kernel does on the host.
struct Expected {
    uniform: [u32; 2],
    before: Vec<u32>,
    after: Vec<u32>,
}

fn lanes(subtarget: &Subtarget) -> usize {
    if subtarget.has_feature("wavefrontsize32") { 32 } else { 64 }
}

/// What a generated kernel leaves in memory on some fixed inputs, with all lanes and with some.
/// `None` if it has an instruction that the interpreter does not know.
pub fn memories_after(function: &Function, subtarget: &Subtarget) -> Option<Result<Vec<Vec<u32>>>> {
    let (mut rng, all) = (fastrand::Rng::with_seed(1), u64::MAX >> (64 - lanes(subtarget)));
    let runs = (0..4).map(|round| {
        let active = if round % 2 == 0 { all } else { rng.u64(1..all) };
        let memory = Vec::from_iter((0..64 * 8).map(|_| rng.u32(..)));
        interpreter::run(function, subtarget, active, [rng.u32(..), rng.u32(..)], &memory)
    });
    match runs.collect::<Result<Vec<_>>>() {
        Err(error) if error.root_cause().to_string() == instructions::UNKNOWN => None,
        result => Some(result),
    }
}

/// Tests the generated kernels of `seeds`. The first file is also sabotaged.
pub(crate) fn divergent(machine: Machine, seeds: Range<u64>) -> Result<()> {
    let starts: Vec<u64> = seeds.clone().step_by(BATCH as usize).collect();
    let batch = |&start: &u64| {
        let text = generate::divergent(start..seeds.end.min(start + BATCH));
        let unit = Unit::from_text(&format!("divergent-{start}.c"), &text, &[])?;
        Trial::new(&unit, machine, on_host(&unit)?)?.run(start == seeds.start).context(unit.name)
    };
    conclude("divergent", machine, starts.par_iter().map(batch).collect::<Result<_>>()?)
}

/// Tests the kernels that call libclc's maths. They are not interpreted.
pub(crate) fn libclc(machine: Machine) -> Result<()> {
    let trial = |unit: &Unit| Trial::new(unit, machine, HashMap::new())?.run(false);
    conclude(
        "libclc",
        machine,
        Program::Kernels.units()?.par_iter().map(trial).collect::<Result<_>>()?,
    )
}

fn on_host(unit: &Unit) -> Result<HashMap<String, Expected>> {
    let host = Machine::X86_64;
    let output = cache::file(&format!("output/{host}/{}.txt", unit.name), &unit.path, |path| {
        let [object, program] = ["o", "exe"].map(|kind| path.with_extension(kind));
        host.clang()?.args(["-O0", "-c"]).arg(&unit.path).arg("-o").arg(&object).check()?;
        host.link(&[object], &[], &program)?;
        Ok(fs::write(path, host.run(&program)?.check()?.stdout)?)
    })?;
    let parse = |line: &str| {
        let (name, numbers) = line.split_once(' ')?;
        let numbers: Vec<u32> =
            numbers.split(' ').map(|it| it.parse().ok()).collect::<Option<_>>()?;
        let (&uniform, memory) = numbers.split_first_chunk()?;
        let (before, after) = memory.split_at(memory.len() / 2);
        Some((name.to_owned(), Expected { uniform, before: before.into(), after: after.into() }))
    };
    let kernels: Option<_> = fs::read_to_string(output)?.lines().map(parse).collect();
    kernels.context("reading what the host printed")
}

fn conclude(kind: &str, machine: Machine, tallies: Vec<Tally>) -> Result<()> {
    let mut total = Tally::default();
    tallies.into_iter().for_each(|tally| total.add(tally));
    total.failures.iter().for_each(|failure| println!("FAILED: {failure}"));
    let Tally { functions, runs, proofs, sizes: [llvm, ours], .. } = total;
    let growth =
        |a: u64, b: u64| format!("{b} against {a} ({:+.2} %)", 100.0 * (b as f64 / a as f64 - 1.0));
    println!(
        "{kind} on {machine}: {functions} functions, {runs} runs as on the host, {proofs} proofs"
    );
    println!("  instructions: {}", growth(llvm.instructions, ours.instructions));
    println!("  VGPRs: {}", growth(llvm.vgprs, ours.vgprs));
    total.notes.iter().for_each(|note| println!("  {note}"));
    ensure!(total.failures.is_empty(), "{} failures", total.failures.len());
    Ok(())
}
