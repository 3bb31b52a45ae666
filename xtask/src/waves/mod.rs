//! The differential test of AMDGPU's control flow, without a GPU.
//!
//! A file of kernels goes through the three passes. Each stage is printed, read back, verified,
//! proved and interpreted, and the interpreter must give what the host gives, lane by lane. It is
//! first held to the same standard on LLVM's own lowering. Then llc finishes both, to compare sizes.

pub(crate) mod host;
mod sabotage;
pub(crate) mod size;
mod trial;

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use mirlathe_interpreter::{Cause, Stop};
use mirlathe_ir::Module;
use mirlathe_targets::{Subtarget, Target};
use rayon::prelude::*;

use self::trial::{Tally, Trial};
use crate::generate;
use crate::supply::{Machine, Program, Unit};

/// So many kernels share a file, and with it each run of clang and llc.
const BATCH: u64 = 25;

fn lanes(subtarget: &Subtarget) -> usize {
    if subtarget.has_feature("wavefrontsize32") { 32 } else { 64 }
}

/// What a generated kernel leaves in memory on some fixed inputs, with all lanes and with some.
/// `None` if it has an instruction that the interpreter does not know.
pub fn memories_after(module: &Module, target: &Target) -> Option<Result<Vec<Vec<u32>>>> {
    let (function, program) =
        (module.functions.first()?, mirlathe_interpreter::Program::new(module, target, 128).ok()?);
    let subtarget = &target.subtarget(module, function);
    let (mut rng, all) = (fastrand::Rng::with_seed(1), u64::MAX >> (64 - lanes(subtarget)));
    let runs = (0..4).map(|round| {
        let active = if round % 2 == 0 { all } else { rng.u64(1..all) };
        let memory = Vec::from_iter((0..64 * 8).map(|_| rng.u32(..)));
        Ok(host::interpret(
            &program,
            function.name(),
            Some(active),
            [rng.u32(..), rng.u32(..)],
            &memory,
        )?
        .0)
    });
    match runs.collect::<Result<Vec<_>>>() {
        Err(error)
            if error.downcast_ref::<Box<Stop>>().is_none_or(|it| it.cause == Cause::Unknown) =>
        {
            None
        }
        result => Some(result),
    }
}

/// Tests the generated kernels of `seeds`. The first file is also sabotaged.
pub(crate) fn divergent(machine: Machine, seeds: Range<u64>) -> Result<()> {
    let starts: Vec<u64> = seeds.clone().step_by(BATCH as usize).collect();
    let batch = |&start: &u64| {
        let text = generate::divergent(start..seeds.end.min(start + BATCH));
        let unit = Unit::from_text(&format!("divergent-{start}.c"), &text, &[])?;
        Trial::new(&unit, machine, host::on_host(&unit)?)?
            .run(start == seeds.start)
            .context(unit.name)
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
