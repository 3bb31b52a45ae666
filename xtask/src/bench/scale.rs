//! The checker beside llc, and each command at ten times the usual size.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use mirlathe_driver::process::{Job, Limits};
use xtask::supply::{self, DebugInfo, Machine, Program, cache};

use super::{compare, growth, measure};
use crate::check_survey::Span;

const MEMORY_CAP: u64 = 8 << 30;

/// `functions` functions, each a chain of `blocks` blocks that copy, add and may leave.
fn chain(functions: usize, blocks: usize, copies: bool) -> Result<PathBuf> {
    cache::file("scale/chain.mir", (functions, blocks, copies), |path| {
        let mut text = String::new();
        let add = if copies {
            "$ecx = COPY $esi\n    $eax = ADD32rr $eax, renamable $ecx"
        } else {
            "$eax = ADD32rr $eax, $esi"
        };
        for function in 0..functions {
            writeln!(text, "---\nname: f{function}\ntracksRegLiveness: true\nbody: |")?;
            for block in 0..blocks {
                writeln!(
                    text,
                    "  bb.{block}:\n    liveins: $eax, $esi\n    {add}, implicit-def $eflags"
                )?;
                writeln!(text, "    JCC_1 %bb.{}, 4, implicit $eflags", blocks.min(block + 2))?;
            }
            writeln!(text, "  bb.{blocks}:\n    liveins: $eax\n    RET 0, $eax")?;
        }
        Ok(std::fs::write(path, text)?)
    })
}

pub(super) fn checking(mirlathe: &Path) -> Result<()> {
    let units = Program::Lua.units()?;
    for unit in units.iter().filter(|unit| unit.name == "lua-lvm") {
        for machine in [Machine::X86_64, Machine::AArch64] {
            let ir = supply::ir(unit, machine, DebugInfo::Without)?;
            let llc = machine.llc()?.args(["-o", "/dev/null"]).arg(ir);
            let check = Job::new(mirlathe).arg("check").args(Span::Greedy.files(unit, machine)?);
            compare(
                &format!("check the allocation of {} on {machine}", unit.name),
                measure(&check, 3)?,
                measure(&llc, 1)?,
            );
        }
    }
    Ok(())
}

pub(super) fn sizes(mirlathe: &Path) -> Result<()> {
    // The last is 50 and 500 MB.
    let shapes = [
        ("10,000 to 100,000 blocks", [(1, 10_000), (1, 100_000)]),
        ("10,000 to 100,000 functions", [(10_000, 2), (100_000, 2)]),
        ("50 to 500 MB", [(360, 1000), (3600, 1000)]),
    ];
    let commands = ["opt --reprint -o /dev/null", "verify", "opt -p rdf-opt -o /dev/null", "check"];
    for (shape, sizes) in shapes {
        for command in commands {
            let cost = |(functions, blocks)| {
                let job = Job::new(mirlathe)
                    .args(command.split(' '))
                    .arg("-mtriple=x86_64")
                    .arg(chain(functions, blocks, true)?);
                let job = job.args(
                    (command == "check").then(|| chain(functions, blocks, false)).transpose()?,
                );
                measure(&job.limits(Limits { memory: Some(MEMORY_CAP), ..Limits::default() }), 1)
            };
            growth(&format!("{command}, {shape}"), cost(sizes[0])?, cost(sizes[1])?);
        }
    }
    Ok(())
}
