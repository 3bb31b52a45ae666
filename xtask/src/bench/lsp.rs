//! How soon the language server's diagnostics follow an edit, in a file of 5 MB.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use mirlathe_driver::editor::Editor;
use mirlathe_driver::handover::Point;
use mirlathe_driver::process::Job;
use mirlathe_driver::tools;
use serde_json::json;
use xtask::supply::{self, DebugInfo, Machine, Program, cache};

const URI: &str = "file:///large.mir";
const EDITS: usize = 200;

pub(super) fn run(mirlathe: &Path) -> Result<()> {
    let machine = Machine::X86_64;
    let units = Program::Lua.units()?;
    let parts = units.iter().take(12).map(|unit| supply::ir(unit, machine, DebugInfo::Without));
    let link =
        Job::new(tools::llvm("llvm-link")?).arg("-S").args(parts.collect::<Result<Vec<_>>>()?);
    let path = supply::mir(
        &cache::output_of("ir/linked/lua.ll", link)?,
        machine,
        Point::Before("greedy"),
        &[],
    )?;
    let llc =
        super::measure(&machine.llc()?.args(["-run-pass=none", "-o", "/dev/null"]).arg(&path), 3)?;
    let text = fs::read_to_string(path)?;
    let (mut editor, start) = (Editor::start(mirlathe)?, Instant::now());
    editor.open(URI, &text)?;
    println!(
        "{:.1} MB: opened in {:.0?}; llc reads it in {:.0?}",
        text.len() as f64 / 1e6,
        start.elapsed(),
        llc.wall
    );
    let lines = Vec::from_iter(text.lines());
    let first =
        lines.iter().position(|line| line.starts_with("name:")).context("there is no function")?;
    let mut random = fastrand::Rng::with_seed(1);
    for (what, range) in [("the functions", first..lines.len()), ("the IR", 1..first)] {
        let mut delays = Vec::new();
        for _ in 0..EDITS / 2 {
            let line = random.usize(range.clone());
            let at = |more| json!({ "line": line, "character": lines[line].len() / 2 + more });
            for (length, typed) in [(0, "x"), (1, "")] {
                let start = Instant::now();
                editor.change(URI, &json!({ "start": at(0), "end": at(length) }), typed)?;
                delays.push(start.elapsed());
            }
        }
        delays.sort();
        let [median, high, worst] =
            [EDITS / 2, EDITS * 95 / 100, EDITS - 1].map(|place| delays[place]);
        println!(
            "{EDITS} keystrokes in {what}: median {median:.1?}, 95 % within {high:.1?}, at most {worst:.1?}"
        );
    }
    Ok(())
}
