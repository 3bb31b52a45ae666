//! Holds AMDGPU's semantics to the host: at each stage, a kernel's MIR must leave in memory what the
//! same C leaves there on x86-64.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use mirlathe_driver::process::Job;
use mirlathe_interpreter::{Program, Stop};
use mirlathe_ir::{InstData, Module, Operand, Reg, RegFlags};
use mirlathe_semantics::values::{Lifter, Unknown};
use mirlathe_targets::{Opcode, Properties, Target, TargetSpec};
use rayon::prelude::*;

use crate::generate;
use crate::run_programs::{Stage, Verdict};
use crate::supply::{self, DebugInfo, Machine, Unit, cache, root};
use crate::waves::host::{self, Expected};

/// So many kernels share a file, and with it each run of clang and llc.
const BATCH: u64 = 10;

/// Run generated kernels as MIR at each stage, and compare with the host.
#[derive(clap::Args)]
pub struct Args {
    /// The processors, from gfx9 to gfx11; `gfx1101/64` has waves of 64 lanes.
    #[arg(long = "cpu", default_values = ["gfx90a", "gfx1101"])]
    cpus: Vec<String>,
    /// How many kernels.
    #[arg(long, default_value_t = 4)]
    count: u64,
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The stages; by default generic, selected, allocated and final.
    #[arg(long = "stage")]
    stages: Vec<Stage>,
    /// Bring `crates/semantics/tests/entries/amdgpu.txt` up to date, and mark the opcodes that ran.
    #[arg(long)]
    bless: bool,
}

type Run = (Stage, Verdict, BTreeSet<&'static str>);

/// `None` where GlobalISel gives up.
fn mir(unit: &Unit, cpu: &str, stage: Stage) -> Result<Option<Module>> {
    let (name, is_wide) = cpu.strip_suffix("/64").map_or((cpu, false), |it| (it, true));
    let flags = [format!("-mcpu={name}"), "-fno-strict-aliasing".into()]
        .into_iter()
        .chain(is_wide.then(|| "-mwavefrontsize64".into()));
    let ir = supply::ir(
        &Unit { flags: flags.collect(), ..unit.clone() },
        Machine::Gfx90a,
        DebugInfo::Without,
    )?;
    let job = Job::new(mirlathe_driver::tools::llvm("llc")?).arg(format!("-mcpu={name}"));
    let job = job
        .args(is_wide.then_some("-mattr=+wavefrontsize64"))
        .args(stage.flags(Machine::Gfx90a))
        .arg(&ir);
    match cache::output_of(&format!("mir/{name}/{}.{stage:?}.mir", cache::stem(&ir)), job) {
        Ok(path) => Ok(Some(Module::from_bytes(path.display().to_string(), fs::read(&path)?)?)),
        Err(_) if stage < Stage::Selected => Ok(None),
        Err(error) => Err(error),
    }
}

fn judge(
    program: &Program,
    name: &str,
    expected: &Expected,
) -> Result<(Verdict, BTreeSet<&'static str>)> {
    let module = program.module;
    let (verdict, remark) =
        match host::interpret(program, name, None, expected.uniform, &expected.before) {
            Ok((after, opcodes)) => {
                match (0..after.len()).find(|&at| after[at] != expected.after[at]) {
                    None => return Ok((Verdict::Same, opcodes)),
                    Some(at) => (
                        Verdict::Wrong,
                        format!(" word {at} is {:#x}, not {:#x}", after[at], expected.after[at]),
                    ),
                }
            }
            Err(error) => {
                let stop: Box<Stop> = error.downcast()?;
                let span = stop
                    .stack
                    .first()
                    .and_then(|it| module.functions[it.function].inst_span(it.inst?));
                let line = span.map_or(0, |span| module.source().position(span).line);
                (
                    if stop.cause.is_finding() { Verdict::Wrong } else { Verdict::Unknown },
                    format!("{line}: {stop}"),
                )
            }
        };
    println!("{verdict:?}: {name} in {}:{remark}", module.source().name());
    Ok((verdict, BTreeSet::new()))
}

fn batch(seeds: Range<u64>, cpu: &str, stages: &[Stage]) -> Result<Vec<Run>> {
    let unit = Unit::from_text(
        &format!("kernels-{}.c", seeds.start),
        &generate::kernels(seeds.clone()),
        &[],
    )?;
    let (expected, mut runs) = (host::on_host(&unit)?, Vec::new());
    for &stage in stages {
        let Some(module) = mir(&unit, cpu, stage)? else {
            runs.extend(seeds.clone().map(|_| (stage, Verdict::NoMir, BTreeSet::new())));
            continue;
        };
        let target = Target::resolve(&TargetSpec::default(), &module);
        let program = Program::new(&module, &target, 128)?;
        for name in seeds.clone().map(|seed| format!("k{seed}")) {
            let (verdict, opcodes) = judge(
                &program,
                &name,
                expected.get(&name).context("the host has no such kernel")?,
            )?;
            runs.push((stage, verdict, opcodes));
        }
    }
    Ok(runs)
}

/// The opcodes that have an entry.
fn entries() -> Result<BTreeSet<&'static str>> {
    let mut spec = TargetSpec::of_triple(Machine::Gfx90a.triple());
    spec.cpu = Some("gfx90a".into());
    let target = Target::new(&spec);
    let subtarget = target.plain_subtarget();
    let machine = mirlathe_semantics::Machine::new(&subtarget).context("there is no table")?;
    let (table, geometry) =
        (machine.table, machine.geometry(128).context("there are no semantics")?);
    let mut function =
        Module::parse("", "---\nname: f\nbody: |\n  bb.0:\n    KILL\n...\n")?.functions.remove(0);
    let inst = function.layout().all_insts().next().context("it has an instruction")?;
    let has_entry = |opcode: &Opcode| {
        let operands = opcode.operands().enumerate().map(|(index, info)| {
            let flags = if index < opcode.def_count() { RegFlags::DEF } else { RegFlags::empty() };
            let member = info.class.and_then(|class| table.members(class).next());
            member.map_or(Operand::imm(0), |it| {
                Operand::register(Reg::phys(table.register_name(it)), flags)
            })
        });
        let implicit =
            |flags| move |it| Operand::register(Reg::phys(table.register_name(it)), flags);
        let operands = operands
            .chain(opcode.implicit_defs().map(implicit(RegFlags::IMPLICIT | RegFlags::DEF)));
        let operands = operands.chain(opcode.implicit_uses().map(implicit(RegFlags::IMPLICIT)));
        function[inst] = InstData::new(opcode.symbol(), operands.collect::<Vec<_>>());
        machine.decode(&function, &function[inst]).is_some()
            && Lifter::new(machine, &geometry, &function)
                .is_some_and(|it| !matches!(it.lift(inst), Err(Unknown::Opcode(_))))
    };
    let own = table.opcodes().filter(|it| !it.is(Properties::TARGET_INDEPENDENT));
    Ok(own.filter(has_entry).map(Opcode::name).collect())
}

/// Every entry must stand in the list, which says whether it has run in a kernel that was right.
fn hold_to_list(ran: &BTreeSet<&str>, bless: bool) -> Result<()> {
    let path = root().join("crates/semantics/tests/entries/amdgpu.txt");
    let old = fs::read_to_string(&path).unwrap_or_default();
    let known =
        BTreeSet::from_iter(old.lines().filter_map(|line| line.strip_suffix(" in-programs")));
    let line = |name| {
        format!(
            "{name} {}\n",
            if known.contains(name) || bless && ran.contains(name) {
                "in-programs"
            } else {
                "untested"
            }
        )
    };
    let new = String::from_iter(entries()?.into_iter().map(line));
    println!(
        "AMDGPU: {} entries; {} have run in kernels",
        new.lines().count(),
        new.matches(" in-programs").count()
    );
    ensure!(
        bless || new == old,
        "{} lists other entries; --bless if that is meant",
        path.display()
    );
    Ok(bless.then(|| fs::write(path, new)).transpose().map(drop)?)
}

/// Fails if a run gives another result or a finding, or if more than 2 % stop as unknown.
pub fn run(args: &Args) -> Result<()> {
    let (stages, end) = (
        if args.stages.is_empty() { &Stage::USUAL[..] } else { &args.stages },
        args.seed + args.count,
    );
    let (starts, mut all, mut ran) = (
        Vec::from_iter((args.seed..end).step_by(BATCH as usize)),
        BTreeMap::new(),
        BTreeSet::new(),
    );
    for cpu in &args.cpus {
        let runs =
            starts.par_iter().map(|&start| batch(start..end.min(start + BATCH), cpu, stages));
        let runs = runs.collect::<Result<Vec<_>>>()?.concat();
        for stage in stages {
            let count =
                |verdict| runs.iter().filter(|it| (it.0, it.1) == (*stage, verdict)).count();
            let [same, unknown, wrong, none] =
                [Verdict::Same, Verdict::Unknown, Verdict::Wrong, Verdict::NoMir].map(count);
            println!(
                "{cpu} {stage:?}: {same} same, {unknown} unknown, {wrong} wrong, {none} without MIR"
            );
        }
        for (_, verdict, opcodes) in runs {
            *all.entry(verdict).or_insert(0usize) += 1;
            ran.extend(opcodes);
        }
    }
    hold_to_list(&ran, args.bless)?;
    let count = |verdict| all.get(&verdict).copied().unwrap_or(0);
    ensure!(count(Verdict::Wrong) == 0, "some runs are wrong");
    ensure!(
        count(Verdict::Same) > 0 && 49 * count(Verdict::Unknown) <= count(Verdict::Same),
        "over 2 % of the runs stop as unknown"
    );
    Ok(())
}
