//! What `rdf-opt` leaves of each Hexagon function, beside what LLVM's pass leaves.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use mirlathe_driver::handover::Point;
use mirlathe_driver::process::Job;
use mirlathe_ir::{Function, Module};
use xtask::supply::{self, DebugInfo, Machine, Program, cache};

const MACHINE: Machine = Machine::Hexagon;
const STOP: Point = Point::Before("hexagon-rdf-opt");

/// Compare `rdf-opt` with LLVM's pass on Hexagon, function by function.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// `.ll` or `.mir` files to take instead of Lua, zlib, bzip2 and Csmith programs.
    files: Vec<PathBuf>,
    /// How many Csmith programs to take.
    #[arg(long, short = 'n', default_value_t = 100)]
    count: usize,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let mirlathe = supply::mirlathe(supply::Profile::Dev)?;
    let inputs = if args.files.is_empty() { programs(args.count)? } else { args.files.clone() };
    let (mut totals, mut functions, mut worse) = ([0; 4], 0, 0);
    for input in inputs {
        let versions = versions(&mirlathe, &input)?;
        for (index, function) in versions[0].functions.iter().enumerate() {
            let sizes = versions.each_ref().map(|module| size(&module.functions[index]));
            (0..4).for_each(|version| totals[version] += sizes[version]);
            functions += 1;
            if sizes[2].max(sizes[3]) > sizes[1] {
                println!("{}: {} has {sizes:?}", input.display(), function.name());
                worse += 1;
            }
        }
    }
    let [before, llvm, plain, aggressive] = totals;
    println!("{functions} functions of {before} instructions: LLVM's pass leaves {llvm},");
    println!("rdf-opt {plain} and rdf-opt<aggressive> {aggressive}");
    ensure!(worse == 0, "{worse} functions keep more than with LLVM's pass");
    Ok(())
}

fn programs(count: usize) -> Result<Vec<PathBuf>> {
    let mut units = (1..)
        .filter_map(|seed| supply::csmith(seed).transpose())
        .take(count)
        .collect::<Result<Vec<_>>>()?;
    for program in Program::C {
        units.extend(program.units()?);
    }
    units.iter().map(|unit| supply::ir(unit, MACHINE, DebugInfo::Without)).collect()
}

/// The code before, after LLVM's pass, and after ours in both forms.
fn versions(mirlathe: &Path, input: &Path) -> Result<[Module; 4]> {
    let name = input.file_name().unwrap_or_default().to_string_lossy();
    let copy = cache::text(&format!("src/{name}"), &fs::read_to_string(input)?)?;
    let before = if name.ends_with(".mir") {
        copy
    } else {
        supply::mir(&copy, MACHINE, STOP, &["-mtriple=hexagon"])?
    };
    let llc = MACHINE.llc()?.args(["-mtriple=hexagon", "-run-pass=hexagon-rdf-opt"]).arg(&before);
    let llvm = cache::output_of("mir/hexagon/after-llvm.mir", llc)?;
    let ours = |passes| -> Result<Module> {
        let opt = Job::new(mirlathe).args(["opt", "-mtriple=hexagon", "-p", passes]).arg(&before);
        Ok(Module::from_bytes(passes, opt.check()?.stdout)?)
    };
    let read = |path: &Path| -> Result<Module> { Ok(Module::from_bytes(&*name, fs::read(path)?)?) };
    Ok([read(&before)?, read(&llvm)?, ours("rdf-opt")?, ours("rdf-opt<aggressive>")?])
}

fn size(function: &Function) -> usize {
    function.layout().all_insts().filter(|&inst| !function[inst].is_debug()).count()
}
