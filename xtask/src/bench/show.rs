//! `show` on many live values, and how soon a browser has SQLite's page open.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use mirlathe_driver::browser::{Browser, Kind};
use mirlathe_driver::handover::Point;
use mirlathe_driver::process::Job;

use xtask::supply::{self, DebugInfo, Machine, Program, cache};

use super::{growth, measure};

/// A function in which so many values live across a tenth as many `if`s.
fn many_live(values: usize) -> Result<PathBuf> {
    let mut text =
        "---\nname: f\nbody: |\n  bb.0:\n    %x:gr32 = COPY $edi\n    %p:gr64 = COPY $rsi\n"
            .to_owned();
    for value in 0..values {
        writeln!(text, "    %{value}:gr32 = IMUL32rri %x, {value}, implicit-def dead $eflags")?;
    }
    for block in (1..values / 5).step_by(2) {
        writeln!(text, "  bb.{block}:\n    TEST32ri %x, {block}, implicit-def $eflags")?;
        writeln!(text, "    JCC_1 %bb.{}, 4, implicit $eflags", block + 2)?;
        writeln!(
            text,
            "  bb.{}:\n    MOV32mi %p, 1, $noreg, 0, $noreg, 0 :: (store (s32))",
            block + 1
        )?;
    }
    writeln!(text, "  bb.{}:", values / 5 + 1)?;
    for value in 0..values {
        writeln!(text, "    MOV32mr %p, 1, $noreg, {value}, $noreg, %{value} :: (store (s32))")?;
    }
    cache::text("scale/live.mir", &(text + "    RET 0\n"))
}

pub(super) fn run(mirlathe: &Path) -> Result<()> {
    for flags in [&[][..], &["--live"], &["--html=/dev/null"]] {
        let show = Job::new(mirlathe).args(["show", "-mtriple=x86_64"]).args(flags);
        let cost = |values| measure(&show.clone().arg(many_live(values)?), 3);
        growth(&format!("show {flags:?}, 2,000 to 20,000 live values"), cost(2000)?, cost(20_000)?);
    }
    let (machine, scratch) = (Machine::X86_64, tempfile::tempdir()?);
    let ir = supply::ir(&Program::Sqlite.units()?[0], machine, DebugInfo::Without)?;
    let mir = supply::mir(&ir, machine, Point::Before("phi-node-elimination"), &[])?;
    let page = scratch.path().join("sqlite.html");
    let cost = measure(&Job::new(mirlathe).arg("show").arg(&mir).arg("--html").arg(&page), 1)?;
    println!("SQLite's page of {:.0} MB is written in {cost}", page.metadata()?.len() as f64 / 1e6);
    for kind in Kind::ALL {
        let mut browser = Browser::start(kind)?;
        for (what, place) in
            [("its first function", ""), ("its largest", "#function=sqlite3VdbeExec")]
        {
            let mut times = Vec::new();
            for _ in 0..5 {
                browser.open("about:blank")?;
                browser.open(&format!("file://{}{place}", page.display()))?;
                times.push(browser.value("return Math.round(performance.now())")?.as_u64());
            }
            let mut times = Vec::from_iter(times.into_iter().flatten());
            times.sort_unstable();
            println!("{kind:?} has drawn {what} after these milliseconds: {times:?}");
        }
    }
    Ok(())
}
