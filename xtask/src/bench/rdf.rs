//! How `rdf-opt` grows with its input.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use mirlathe_driver::handover::Point;
use mirlathe_driver::process::Job;
use xtask::supply::{self, DebugInfo, Machine, Unit, cache};

use super::{compare, growth, measure};

pub(super) fn scaling(mirlathe: &Path) -> Result<()> {
    let opt = |file: &Path| {
        let job = Job::new(mirlathe).args(["opt", "-mtriple=hexagon", "-p", "rdf-opt<aggressive>"]);
        measure(&job.arg(file).args(["-o", "/dev/null"]), 5)
    };
    let (small, large) = (many_blocks(300)?, many_blocks(3000)?);
    let flags = ["-run-pass=hexagon-rdf-opt", "-rdf-bb-limit=100000", "-o", "/dev/null"];
    let llvm = measure(&Machine::Hexagon.llc()?.args(flags).arg(&small), 3)?;
    compare("1,501 blocks", opt(&small)?, llvm);
    growth("1,501 to 15,001 blocks", opt(&small)?, opt(&large)?);
    growth("10,000 to 100,000 uses", opt(&many_uses(10_000)?)?, opt(&many_uses(100_000)?)?);
    Ok(())
}

/// One function of five blocks for each step, in which values rotate through calls and joins.
fn many_blocks(steps: usize) -> Result<PathBuf> {
    let mut text = "int next(int);\nint f(int *p, int u, int v, int x, int y) {\n".to_owned();
    text += "  int sum = u - v, mask = x | y;\n";
    for step in 0..steps {
        let (after, bits) = (step + 1, step % 5 + 1);
        writeln!(
            text,
            "  if (p[{step}] < u) {{ u = next(v ^ {step}); int t = x; x = y; y = t; }}"
        )?;
        writeln!(
            text,
            "  else {{ v -= sum; mask ^= p[{after}]; if (mask & {bits}) p[{step}] = x; }}"
        )?;
    }
    text += "  return u + v + x + y + sum + mask;\n}\n";
    let unit = Unit::from_text(&format!("blocks-{steps}.c"), &text, &[])?;
    let ir = supply::ir(&unit, Machine::Hexagon, DebugInfo::Without)?;
    supply::mir(&ir, Machine::Hexagon, Point::Before("hexagon-rdf-opt"), &[])
}

/// One copy, with all its uses to rewrite.
fn many_uses(uses: usize) -> Result<PathBuf> {
    let head = "---\nname: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    liveins: $r0, $r1\n";
    let stores = "    S2_storeri_io $r0, 0, renamable $r2\n".repeat(uses);
    let (copy, end) = ("renamable $r2 = COPY $r1", "PS_jmpret $r31, implicit-def $pc");
    cache::text("src/uses.mir", &format!("{head}    {copy}\n{stores}    {end}\n"))
}
