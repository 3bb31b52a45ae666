//! What `spill2reg` does to spill-bound kernels, and how its own time grows.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mirlathe_driver::process::Job;
use mirlathe_driver::tools;
use xtask::supply::{Machine, cache};

use super::{growth, measure};

const RUNS: usize = 40;
const MODES: [(&str, &str); 3] =
    [("off", "none"), ("on", "spill2reg"), ("forced", "spill2reg<force>")];
/// Tuned so that the plain pass acts, with no instruction that a recent host lacks. Vector code would
/// take the place of the spills.
const FLAGS: &str = "-march=x86-64-v3 -mtune=skylake-avx512 -fno-vectorize -fno-slp-vectorize";

pub(super) fn kernels(mirlathe: &Path) -> Result<()> {
    let source =
        cache::text("src/spill-kernels.c", include_str!("../../programs/spill-kernels.c"))?;
    let dir = tempfile::tempdir()?;
    for (mode, passes) in MODES {
        let [assembly, program] =
            ["s", "exe"].map(|kind| dir.path().join(format!("{mode}.{kind}")));
        let cc = Job::new(mirlathe)
            .args(["cc", "--passes", passes])
            .args(Machine::X86_64.clang_flags()?);
        cc.args(FLAGS.split(' ')).arg("-S").arg(&source).arg("-o").arg(&assembly).check()?;
        Machine::X86_64.link(&[assembly], &[], &program)?;
    }
    ["permute", "chain", "lanes"].iter().try_for_each(|kernel| compare_modes(dir.path(), kernel))
}

fn compare_modes(dir: &Path, kernel: &str) -> Result<()> {
    let (mut times, mut checksum) = ([Duration::MAX; 3], None);
    // The modes take turns, so that a busy spell of the host falls on all of them.
    for ((mode, _), turn) in MODES.iter().zip(0..).cycle().take(RUNS * MODES.len()) {
        let outcome = Machine::X86_64.run(&dir.join(format!("{mode}.exe")))?.arg(kernel).check()?;
        times[turn] = outcome.cpu.min(times[turn]);
        ensure!(
            *checksum.get_or_insert(outcome.stdout.clone()) == outcome.stdout,
            "{kernel} is wrong when {mode}"
        );
    }
    for ((mode, _), time) in MODES.iter().zip(times) {
        let assembly = fs::read_to_string(dir.join(format!("{mode}.s")))?;
        let code = hot_code(&assembly, kernel).context("the kernel is not in the assembly")?;
        let (least, most) = (modelled_cycles(code, true)?, modelled_cycles(code, false)?);
        let model = format!("{least:.0} to {most:.0} cycles in the Skylake model");
        println!(
            "{kernel}, {mode}: {} moves; {time:.1?} here; {model}",
            code.matches("xmm").count()
        );
    }
    Ok(())
}

/// The kernel's loop, or all of it if it has none.
fn hot_code<'a>(assembly: &'a str, kernel: &str) -> Option<&'a str> {
    let (body, _) = assembly.split_once(&format!("\n{kernel}:"))?.1.split_once("\tretq")?;
    let inner = body.split_once("\n.LBB").and_then(|(_, rest)| rest.split_once("\tj"));
    Some(inner.map_or(body, |(inner, _)| inner).split_once('\n')?.1)
}

/// Cycles for one pass through `code`, by llvm-mca. It knows no addresses: either no load waits for
/// a store, or each waits for all before it.
fn modelled_cycles(code: &str, no_alias: bool) -> Result<f64> {
    let instructions =
        code.lines().filter(|line| line.starts_with('\t') && !line.starts_with("\t."));
    let mca = Job::new(tools::llvm("llvm-mca")?).stdin(instructions.collect::<Vec<_>>().join("\n"));
    let mca = mca.arg(format!("-noalias={no_alias}"));
    let report =
        mca.args(["-mtriple=x86_64", "-mcpu=skylake-avx512", "-iterations=100"]).check()?;
    let text = report.stdout_text();
    let total = text.lines().find_map(|line| line.strip_prefix("Total Cycles:"));
    Ok(total.context("llvm-mca gave no total")?.trim().parse::<f64>()? / 100.0)
}

pub(super) fn scaling(mirlathe: &Path) -> Result<()> {
    for (what, lifetime) in [("each live for 8 blocks", Some(8)), ("all live at once", None)] {
        let opt = |slots: usize| {
            let job = Job::new(mirlathe).args(["opt", "-mtriple=x86_64", "-p", "spill2reg<force>"]);
            let input = many_slots(slots, lifetime.unwrap_or(slots))?;
            measure(&job.arg(input).args(["-o", "/dev/null"]), 5)
        };
        growth(&format!("2,000 to 20,000 slots, {what}"), opt(2000)?, opt(20_000)?);
    }
    Ok(())
}

/// A chain of blocks. Each spills to a slot of its own, which is reloaded `lifetime` blocks later.
fn many_slots(slots: usize, lifetime: usize) -> Result<PathBuf> {
    let mut text = "---\nname: f\ntracksRegLiveness: true\nstack:\n".to_owned();
    for slot in 0..slots {
        writeln!(text, "  - {{ id: {slot}, type: spill-slot, size: 8, alignment: 8 }}")?;
    }
    text += "body: |\n";
    let address = |slot| format!("%stack.{slot}, 1, $noreg, 0, $noreg");
    for block in 0..slots + lifetime {
        writeln!(text, "  bb.{block}:\n    liveins: $rdi")?;
        if block < slots {
            writeln!(text, "    MOV64mr {}, $rdi", address(block))?;
        }
        if let Some(slot) = block.checked_sub(lifetime) {
            writeln!(text, "    $rdi = MOV64rm {}", address(slot))?;
        }
    }
    cache::text("src/slots.mir", &(text + "    RET 0\n"))
}
