//! Each command at the usual size and at ten times that, under a memory cap.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use mirlathe_driver::process::{Job, Limits};
use xtask::supply::cache;

use super::{growth, measure};

const MEMORY_CAP: u64 = 12 << 30;

/// How the blocks of an input are written.
#[derive(Clone, Copy, Hash)]
enum Form {
    /// After allocation, with a copy and a spill in each block.
    Allocated,
    /// The same with the copy propagated.
    Propagated,
    /// In SSA form, with a PHI in each block.
    Ssa,
}

#[derive(Clone, Copy, Hash)]
struct Shape {
    functions: usize,
    blocks: usize,
}

const SHAPES: [(&str, [Shape; 2]); 3] = {
    const fn of(functions: usize, blocks: usize) -> Shape {
        Shape { functions, blocks }
    }
    [
        ("10,000 to 100,000 blocks", [of(1, 10_000), of(1, 100_000)]),
        ("10,000 to 100,000 functions", [of(10_000, 2), of(100_000, 2)]),
        ("50 to 500 MB", [of(150, 1000), of(1500, 1000)]),
    ]
};

/// Each command with its inputs.
const COMMANDS: [(&str, &[Form]); 10] = {
    use Form::*;
    [
        ("opt --reprint", &[Allocated]),
        ("verify", &[Allocated]),
        ("opt -p rdf-opt", &[Allocated]),
        ("opt -p spill2reg<force>", &[Allocated]),
        ("opt -p phi-elim", &[Ssa]),
        ("check", &[Allocated, Propagated]),
        ("diff", &[Allocated, Propagated]),
        ("show", &[Allocated]),
        ("show --html /dev/null", &[Allocated]),
        ("extract --function f0", &[Allocated]),
    ]
};

fn allocated(text: &mut String, blocks: usize, addend: &str) -> std::fmt::Result {
    const SLOT: &str = "%stack.0, 1, $noreg, 0, $noreg";
    writeln!(text, "stack: [ {{ id: 0, type: spill-slot, size: 4, alignment: 4 }} ]\nbody: |")?;
    for block in 0..blocks {
        writeln!(text, "  bb.{block}:\n    liveins: $eax, $esi")?;
        writeln!(text, "    MOV32mr {SLOT}, $eax :: (store (s32) into %stack.0)")?;
        writeln!(text, "    $eax = MOV32rm {SLOT} :: (load (s32) from %stack.0)")?;
        writeln!(text, "    $ecx = COPY $esi")?;
        writeln!(text, "    $eax = ADD32rr $eax, renamable {addend}, implicit-def $eflags")?;
        writeln!(text, "    JCC_1 %bb.{}, 4, implicit $eflags", blocks.min(block + 2))?;
    }
    writeln!(text, "  bb.{blocks}:\n    liveins: $eax\n    RET 0, $eax")
}

fn ssa(text: &mut String, blocks: usize) -> std::fmt::Result {
    writeln!(text, "body: |\n  bb.0:\n    liveins: $esi\n    %sum0:gr32 = COPY $esi")?;
    for (before, block) in (0..blocks).zip(1..) {
        let inputs = format!("%sum{before}, %bb.{before}, %sum{block}, %bb.{block}");
        writeln!(text, "  bb.{block}:\n    %old{block}:gr32 = PHI {inputs}")?;
        writeln!(text, "    %sum{block}:gr32 = ADD32rr %old{block}, %sum0, implicit-def $eflags")?;
        writeln!(text, "    TEST32rr %sum{block}, %old{block}, implicit-def $eflags")?;
        writeln!(text, "    JCC_1 %bb.{block}, 4, implicit $eflags")?;
    }
    writeln!(text, "  bb.{}:\n    $eax = COPY %sum{blocks}\n    RET 0, $eax", blocks + 1)
}

fn input(form: Form, shape: Shape) -> Result<PathBuf> {
    let mut body = String::new();
    match form {
        Form::Allocated => allocated(&mut body, shape.blocks, "$ecx"),
        Form::Propagated => allocated(&mut body, shape.blocks, "$esi"),
        Form::Ssa => ssa(&mut body, shape.blocks),
    }?;
    cache::file("scale/chain.mir", (shape, &body), |path| {
        let function = |nth| format!("---\nname: f{nth}\ntracksRegLiveness: true\n{body}");
        Ok(std::fs::write(path, (0..shape.functions).map(function).collect::<String>())?)
    })
}

pub(super) fn run(mirlathe: &Path) -> Result<()> {
    for (name, shapes) in SHAPES {
        for (command, forms) in COMMANDS {
            let cost = |shape| {
                let inputs = forms.iter().map(|&form| input(form, shape));
                // `diff` exits with 1 where files differ.
                let script = r#""$@" >/dev/null || [ "$? $2" = "1 diff" ]"#;
                let job = Job::new("sh").args(["-c", script, "sh"]).arg(mirlathe);
                let job = job.args(command.split(' ')).args(inputs.collect::<Result<Vec<_>>>()?);
                let job = job.arg("-mtriple=x86_64");
                measure(&job.limits(Limits { memory: Some(MEMORY_CAP), ..Limits::default() }), 1)
            };
            growth(&format!("{command}, {name}"), cost(shapes[0])?, cost(shapes[1])?);
        }
    }
    Ok(())
}
