//! The checker beside the llc that made its input.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use mirlathe_driver::process::Job;
use xtask::supply::{self, DebugInfo, Machine, Program, cache};

use super::{compare, growth, measure};
use crate::check_survey::Span;

/// The largest files of the real programs.
const UNITS: [&str; 3] = ["lua-lvm", "zlib-inflate", "bzip2-decompress"];

pub(super) fn run(mirlathe: &Path) -> Result<()> {
    for program in Program::C {
        for unit in program.units()?.iter().filter(|unit| UNITS.contains(&&*unit.name)) {
            for machine in Machine::CPUS {
                let ir = supply::ir(unit, machine, DebugInfo::Without)?;
                let llc = machine.llc()?.args(["-o", "/dev/null"]).arg(ir);
                let check =
                    Job::new(mirlathe).arg("check").args(Span::Greedy.files(unit, machine)?);
                let what = format!("check the allocation of {} on {machine}", unit.name);
                compare(&what, measure(&check, 2)?, measure(&llc, 2)?);
            }
        }
    }
    for (method, rewrite) in
        [("structure", "COPY %0"), ("values", "AND32ri %0, -1, implicit-def dead $eflags")]
    {
        let cost = |count| {
            let files = [live_values(count, "COPY %0\n    KILL %0")?, live_values(count, rewrite)?];
            measure(&Job::new(mirlathe).args(["check", "-mtriple=x86_64"]).args(files), 2)
        };
        growth(&format!("by {method}, 2,000 to 20,000 live values"), cost(2000)?, cost(20_000)?);
    }
    Ok(())
}

/// A function with `count` values that live across a tenth as many branches. They are made from what `first` gives.
fn live_values(count: usize, first: &str) -> Result<PathBuf> {
    let mut text =
        "name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    liveins: $edi, $rsi\n".to_owned();
    writeln!(text, "    %0:gr32 = COPY $edi\n    %p:gr64 = COPY $rsi\n    %x:gr32 = {first}")?;
    for nth in 0..count {
        writeln!(text, "    %v{nth}:gr32 = IMUL32rri %x, {nth}, implicit-def dead $eflags")?;
    }
    for nth in 0..count / 10 {
        let [then, join] = [2 * nth + 1, 2 * nth + 2];
        writeln!(
            text,
            "    TEST32ri %0, {nth}, implicit-def $eflags\n    JCC_1 %bb.{join}, 4, implicit $eflags"
        )?;
        writeln!(
            text,
            "  bb.{then}:\n    MOV32mi %p, 1, $noreg, 0, $noreg, {nth} :: (store (s32))\n  bb.{join}:"
        )?;
    }
    for nth in 0..count {
        writeln!(text, "    MOV32mr %p, 1, $noreg, {}, $noreg, %v{nth} :: (store (s32))", 4 * nth)?;
    }
    cache::text("scale/live.mir", &(text + "    RET 0\n"))
}
