//! Holds each opcode's entry to a machine.
//!
//! Every opcode of a target's table that has an entry is put, with random operands, into tiny
//! functions. llc compiles those, and they run on the host or under QEMU and in our interpreter, on
//! edge and random inputs. All registers and the memory must then agree in each bit that we call
//! defined. What cannot stand alone, as a call cannot, must run in one of our own programs.

mod errata;
mod footprints;
mod inputs;
mod model;
mod native;
mod recipe;
mod rewrites;
mod sample;
mod trial;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anyhow::{Result, ensure};
use mirlathe_targets::{Opcode, Properties};
use rayon::prelude::*;

use self::recipe::Recipe;
use self::sample::Sampler;
use crate::run_programs;
use crate::supply::{Machine, root};

/// How many opcodes go into one program.
const BATCH: usize = 250;

/// Confirm each opcode's semantics on the host or under QEMU.
#[derive(clap::Args)]
pub struct Args {
    /// The machines; by default all that can run here.
    #[arg(long = "machine")]
    machines: Vec<Machine>,
    /// Inputs for each opcode.
    #[arg(long, default_value_t = 24)]
    inputs: usize,
    /// Only the opcodes that match this glob.
    #[arg(long)]
    only: Option<String>,
    /// Run only every fourth entry, as CI does. The others must still be in the lists.
    #[arg(long, conflicts_with_all = ["only", "bless"])]
    slice: bool,
    /// The seed of operands and inputs.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The length of a scalable vector.
    #[arg(long, default_value_t = 256)]
    vector_bits: u32,
    /// Write the lists in `crates/semantics/tests/entries`, and do not compare with them.
    #[arg(long, conflicts_with = "only")]
    bless: bool,
}

/// What holds an entry to the truth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// It ran by itself, on a machine.
    Alone,
    /// It ran in programs that print what their compiled forms print.
    InPrograms,
    /// The machine here does not have it.
    NoMachine,
    /// It is listed as having no test.
    Untested,
}

impl Evidence {
    fn word(self) -> &'static str {
        ["alone", "in-programs", "no-machine", "untested"][self as usize]
    }
}

#[derive(Default)]
struct Findings {
    /// How many inputs agreed, for each opcode that has an entry.
    agreed: BTreeMap<&'static str, usize>,
    /// The opcodes that the machine does not have.
    illegal: BTreeSet<&'static str>,
    rewrites: usize,
    faults: Vec<String>,
}

fn confirm(args: &Args, recipe: &Recipe, opcodes: &[Opcode]) -> Result<Findings> {
    let (sampler, mut findings) = (Sampler::new(recipe)?, Findings::default());
    let mut samples = Vec::new();
    for &opcode in opcodes {
        let mut rng = fastrand::Rng::with_seed(args.seed << 32 | opcode.index() as u64);
        findings.agreed.insert(opcode.name(), 0);
        samples.extend(sampler.samples(opcode, 4 + args.inputs / 100, &mut rng));
    }
    for own in samples.chunk_by(|a, b| a.data.opcode == b.data.opcode) {
        let fault = |it: &sample::Sample| {
            Some(format!("{}: {}", it.text, footprints::check(&sampler, it)?))
        };
        findings.faults.extend(own.iter().find_map(fault));
    }
    trial::run(&sampler, samples, args, &mut findings)?;
    Ok(findings)
}

fn with_entries(recipe: &Recipe, args: &Args) -> Result<Vec<Opcode>> {
    let sampler = Sampler::new(recipe)?;
    let is_wanted = |opcode: &Opcode| {
        !opcode.is(Properties::TARGET_INDEPENDENT | Properties::GENERIC)
            && args.only.as_ref().is_none_or(|glob| fast_glob::glob_match(glob, opcode.name()))
            && sampler.has_entry(*opcode)
    };
    Ok(sampler.table().opcodes().filter(is_wanted).collect())
}

fn run_machine(args: &Args, recipe: &Recipe) -> Result<Vec<String>> {
    let entries = with_entries(recipe, args)?;
    let opcodes = Vec::from_iter(entries.iter().copied().step_by(if args.slice { 4 } else { 1 }));
    let batches = opcodes.par_chunks(BATCH).map(|batch| confirm(args, recipe, batch));
    let mut all = Findings::default();
    for batch in batches.collect::<Result<Vec<_>>>()? {
        all.agreed.extend(batch.agreed);
        all.illegal.extend(batch.illegal);
        all.rewrites += batch.rewrites;
        all.faults.extend(batch.faults);
    }
    let in_programs = if args.only.is_some() {
        BTreeSet::new()
    } else {
        run_programs::confirmed_opcodes(recipe.machine)?
    };
    let (mut list, mut counts) = (String::new(), [0; 4]);
    for (name, &agreed) in &all.agreed {
        let evidence = match () {
            _ if agreed >= args.inputs => Evidence::Alone,
            _ if in_programs.contains(name) => Evidence::InPrograms,
            _ if all.illegal.contains(name) => Evidence::NoMachine,
            _ => Evidence::Untested,
        };
        counts[evidence as usize] += 1;
        writeln!(list, "{name} {}", evidence.word())?;
    }
    let [alone, in_programs, no_machine, untested] = counts;
    println!(
        "{}: {} entries; {alone} agree alone on {} inputs, {in_programs} ran in programs, \
         {no_machine} have no machine here, {untested} are untested; \
         {} commute and fold rows agree",
        recipe.machine,
        all.agreed.len(),
        args.inputs,
        all.rewrites
    );
    let path = root().join(format!("crates/semantics/tests/entries/{}.txt", recipe.machine));
    if args.bless {
        std::fs::write(path, list)?;
    } else if args.only.is_none() {
        // An entry may be untested only where the list says so.
        let known = std::fs::read_to_string(&path)?;
        let skipped = entries.iter().map(|it| it.name()).filter(|it| !all.agreed.contains_key(it));
        let mut skipped = BTreeSet::from_iter(skipped);
        let is_run = |line: &&str| !line.split(' ').next().is_some_and(|it| skipped.remove(it));
        let known = BTreeSet::from_iter(known.lines().filter(is_run));
        let now = BTreeSet::from_iter(list.lines());
        let lost = known.difference(&now).map(|line| format!("no longer `{line}`"));
        let new = now.difference(&known).chain(&skipped).map(|line| format!("now `{line}`"));
        all.faults.extend(
            lost.chain(new)
                .map(|change| format!("{}: {change}; --bless if that is meant", path.display())),
        );
    }
    Ok(all.faults)
}

/// Fails if an entry disagrees, or has lost its test.
pub fn run(args: &Args) -> Result<()> {
    let mut faults = Vec::new();
    for machine in Machine::CPUS
        .into_iter()
        .filter(|it| args.machines.is_empty() || args.machines.contains(it))
    {
        if let Some(recipe) = Recipe::of(machine, args.vector_bits) {
            faults.extend(run_machine(args, &recipe)?);
        }
    }
    faults.iter().for_each(|fault| println!("{fault}"));
    ensure!(faults.is_empty(), "{} faults", faults.len());
    Ok(())
}
