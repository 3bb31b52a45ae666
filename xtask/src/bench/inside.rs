//! What `cc` and `audit` cost beside the compiler that they run in.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use mirlathe_driver::process::{Job, shell_quote};
use mirlathe_driver::tools;
use xtask::supply::{self, DebugInfo, Machine, Program, Unit};

use super::{Cost, measure};

const AUDITED: Machine = Machine::X86_64;

/// The least cost of each of two jobs. They take turns, so that both meet the same load, and the
/// first turn fills the caches.
fn in_turns(jobs: [Job; 2], turns: usize) -> Result<[Cost; 2]> {
    let mut best = [measure(&jobs[0], 1)?, measure(&jobs[1], 1)?];
    for (job, place) in jobs.iter().zip(0..).cycle().take(2 * (turns - 1)) {
        best[place] = std::cmp::min_by_key(best[place], measure(job, 1)?, |cost| cost.wall);
    }
    Ok(best)
}

fn print_ratio(what: &str, ours: Cost, llvm: Cost) {
    let (wall, cpu) = (ours.wall.div_duration_f64(llvm.wall), ours.cpu.div_duration_f64(llvm.cpu));
    println!("{what}: mirlathe {ours}; LLVM {llvm}; {wall:.2} times the time ({cpu:.2} in CPU)");
}

pub(super) fn building(mirlathe: &Path) -> Result<()> {
    let (dir, units) = (tempfile::tempdir()?, Program::Lua.units()?);
    let objects: Vec<_> = units.iter().map(|unit| format!("{}.o", unit.name)).collect();
    let mut makefile = format!("lua: {}\n\t$(CC) $^ -lm -o $@\n", objects.join(" "));
    for (unit, object) in units.iter().zip(&objects) {
        let flags: Vec<_> = unit.flags.iter().map(shell_quote).collect();
        let source = shell_quote(&unit.path);
        writeln!(makefile, "{object}:\n\t$(CC) -O2 -w {} -c {source} -o $@", flags.join(" "))?;
    }
    fs::write(dir.path().join("Makefile"), makefile)?;
    let make = Job::new(tools::program("make", "make")?).arg("-B").current_dir(dir.path());
    let compilers = [
        shell_quote(tools::llvm("clang")?),
        format!("{} cc --passes=rdf-opt", shell_quote(mirlathe)),
    ];
    let [clang, ours] =
        in_turns(compilers.map(|compiler| make.clone().arg(format!("CC={compiler}"))), 3)?;
    Job::new(dir.path().join("lua")).check()?;
    print_ratio("Lua with make", ours, clang);
    Ok(())
}

pub(super) fn auditing(mirlathe: &Path) -> Result<()> {
    let generated = [(1, 7, 20), (100, 70, 2), (1, 7000, 1)];
    for (functions, steps, turns) in generated {
        audit_beside_llc(mirlathe, &branches(functions, steps)?, turns)?;
    }
    for program in [Program::Lua, Program::Zlib, Program::Bzip2] {
        let mut costs = Vec::new();
        for unit in program.units()? {
            let input = supply::ir(&unit, AUDITED, DebugInfo::Without)?;
            if fs::read_to_string(&input)?.contains("\ndefine ") {
                costs.push(audit_beside_llc(mirlathe, &input, 1)?);
            }
        }
        let mut ratios =
            Vec::from_iter(costs.iter().map(|[llc, ours]| ours.wall.div_duration_f64(llc.wall)));
        ratios.sort_by(f64::total_cmp);
        let [llc, ours] =
            [0, 1].map(|nth| costs.iter().map(|it| it[nth].wall.as_secs_f64()).sum::<f64>());
        let (median, worst) = (ratios[ratios.len() / 2], ratios[ratios.len() - 1]);
        println!(
            "{program:?}: {:.1} times in all, {median:.1} for the median file, {worst:.1} at worst",
            ours / llc
        );
    }
    Ok(())
}

/// The costs of llc and of the audit.
fn audit_beside_llc(mirlathe: &Path, input: &Path, turns: usize) -> Result<[Cost; 2]> {
    let assembly = AUDITED.llc()?.arg(input).args(["-o", "-"]).check()?;
    let is_instruction = |line: &&str| line.starts_with('\t') && !line.starts_with("\t.");
    let count = assembly.stdout_text().lines().filter(is_instruction).count();
    // A step may be undecided.
    let audit = Job::new("sh").args(["-c", r#""$@" || [ $? = 3 ]"#, "sh"]).arg(mirlathe);
    let audit = audit.arg("audit").arg(input).arg("--").args(AUDITED.llc_flags());
    let [llc, ours] =
        in_turns([AUDITED.llc()?.arg(input).args(["-o", "/dev/null"]), audit], turns)?;
    print_ratio(&format!("{}, {count} instructions", supply::cache::stem(input)), ours, llc);
    Ok([llc, ours])
}

/// The IR of functions in which each step is a branch, with a call on one side and a store on the other.
fn branches(functions: usize, steps: usize) -> Result<PathBuf> {
    let mut text = "int next(int);\n".to_owned();
    for function in 0..functions {
        writeln!(text, "int f{function}(int *p, int u, int v, int x) {{")?;
        for step in 0..steps {
            let (after, salt) = (step + 1, step + function);
            writeln!(text, "  if (p[{step}] < u) u = next(v ^ {salt}) + x;")?;
            writeln!(text, "  else {{ v -= u; x ^= p[{after}]; p[{step}] = x * 3; }}")?;
        }
        text += "  return u + v + x;\n}\n";
    }
    let unit = Unit::from_text(&format!("branches-{functions}x{steps}.c"), &text, &["-O1"])?;
    supply::ir(&unit, AUDITED, DebugInfo::Without)
}
