//! `mirlathe reduce -j 2` beside llvm-reduce, on real code at many stages.
//!
//! Each test asks that one pass of llc adds a line of some kind, with the verifier on.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mirlathe_driver::handover::Point;
use mirlathe_driver::process::{Job, shell_quote};
use mirlathe_driver::tools;
use mirlathe_ir::Module;
use rayon::prelude::*;
use tempfile::TempDir;
use xtask::supply::{self, DebugInfo, Machine, Program, Unit, cache};

/// llvm-reduce has no limit of its own. What it has written by then counts as its result.
const LLVM_TIME: Duration = Duration::from_secs(150);

#[derive(Clone, Copy)]
enum Input {
    Zlib(Machine, &'static str),
    ZlibWithDebugInfo(Machine, &'static str),
    GlobalIsel(&'static str),
    Kernels(Machine),
    /// Over 10 MB, in which one function matters.
    Large,
    /// For a target without a table.
    Arm,
}

/// The input, the pass, and the lines that it must add.
const CASES: [(Input, &str, &str); 10] = [
    (Input::Zlib(Machine::X86_64, "inftrees"), "greedy", "spill-slot"),
    (Input::Zlib(Machine::X86_64, "adler32"), "twoaddressinstruction", "LEA64"),
    (Input::ZlibWithDebugInfo(Machine::X86_64, "inftrees"), "livedebugvalues", "DBG_VALUE"),
    (Input::Zlib(Machine::AArch64, "inftrees"), "aarch64-ldst-opt", "LDP|STP"),
    (Input::GlobalIsel("inftrees"), "instruction-select", "CSEL"),
    (Input::Zlib(Machine::RiscV, "inftrees"), "prologepilog", "SD killed"),
    (Input::Zlib(Machine::Hexagon, "inftrees"), "hexagon-packetizer", "BUNDLE"),
    (Input::Kernels(Machine::Gfx1101), "si-fold-operands", "_e64 0, [0-9]{5,}"),
    (Input::Arm, "phi-node-elimination", "COPY"),
    (Input::Large, "postrapseudos", "MOVAPSrr"),
];

const SORT: &str = "
static void sift(int *heap, int at, int size) {
    for (int child; (child = 2 * at + 1) < size; at = child) {
        if (child + 1 < size && heap[child + 1] > heap[child]) child++;
        if (heap[at] >= heap[child]) return;
        int held = heap[at]; heap[at] = heap[child]; heap[child] = held;
    }
}
void sort(int *items, int size) {
    for (int at = size / 2; at-- > 0;) sift(items, at, size);
    while (size-- > 1) { int top = items[0]; items[0] = items[size]; items[size] = top; sift(items, 0, size); }
}
unsigned digest(const unsigned char *bytes, int size) {
    unsigned sum = ~0u;
    for (int at = 0; at < size; at++) {
        sum ^= bytes[at];
        for (int bit = 0; bit < 8; bit++) sum = sum >> 1 ^ (sum & 1 ? 0xedb88320 : 0);
    }
    return ~sum;
}
";

fn large() -> Result<Unit> {
    let function = |n: usize| match n {
        2500 => "float needle(float a, float b) { return b; }\n".to_owned(),
        _ => format!("int f{n}(int *p, int a) {{ return a > {n} ? p[a] * {n} : p[{n}] ^ a; }}\n"),
    };
    Unit::from_text("many.c", &(0..4000).map(function).collect::<String>(), &[])
}

/// The MIR before `pass`, and the llc that reads it.
fn prepare(input: Input, pass: &str) -> Result<(PathBuf, Job)> {
    let zlib = |name: &str| {
        let units = Program::Zlib.units()?;
        units.into_iter().find(|unit| unit.name.ends_with(name)).context("zlib lacks the file")
    };
    let (unit, machine, flags) = match input {
        Input::Zlib(machine, name) | Input::ZlibWithDebugInfo(machine, name) => {
            (zlib(name)?, machine, &[][..])
        }
        Input::GlobalIsel(name) => (zlib(name)?, Machine::AArch64, &["-global-isel"][..]),
        Input::Kernels(machine) => (Program::Kernels.units()?.remove(0), machine, &[][..]),
        Input::Large => (large()?, Machine::X86_64, &[][..]),
        Input::Arm => {
            let clang = Job::new(tools::llvm("clang")?).args([
                "--target=armv7a-none-eabi",
                "-O3",
                "-S",
                "-emit-llvm",
            ]);
            let ir = cache::output_of("ir/arm/sort.ll", clang.arg(cache::text("sort.c", SORT)?))?;
            let llc = Job::new(tools::llvm("llc")?).arg("-mtriple=armv7a-none-eabi");
            let stop = llc.clone().arg(Point::Before(pass).stop_flag()).arg(ir);
            return Ok((cache::output_of("mir/arm/sort.mir", stop)?, llc));
        }
    };
    let debug = if matches!(input, Input::ZlibWithDebugInfo(..)) {
        DebugInfo::With
    } else {
        DebugInfo::Without
    };
    let mir =
        supply::mir(&supply::ir(&unit, machine, debug)?, machine, Point::Before(pass), flags)?;
    Ok((mir, machine.llc()?.arg(format!("-mtriple={}", machine.triple()))))
}

fn size(path: &Path) -> Result<String> {
    let Ok(bytes) = fs::read(path) else { return Ok("nothing".to_owned()) };
    let module = Module::from_bytes("", bytes)?;
    let insts: usize = module.functions.iter().map(|it| it.layout().all_insts().count()).sum();
    Ok(format!("{insts} instructions, {} bytes", module.source().text().len()))
}

/// A case, with its test in a folder of its own.
struct Trial {
    pass: &'static str,
    input: PathBuf,
    folder: TempDir,
}

impl Trial {
    fn new((input, pass, lines): (Input, &'static str, &str)) -> Result<Trial> {
        let (input, llc) = prepare(input, pass)?;
        let llc =
            llc.args(["-x=mir", "-verify-machineinstrs", "-o", "-", &format!("-run-pass={pass}")]);
        let count = format!("grep -c -E {}", shell_quote(lines));
        let script = format!(
            "#!/bin/sh\nexport LLVM_DISABLE_SYMBOLIZATION=1\nafter=$({llc} \"$1\") || exit 1\n\
             [ $(printf %s \"$after\" | {count}) -gt $({count} \"$1\") ]\n"
        );
        let trial = Trial { pass, input, folder: tempfile::tempdir()? };
        fs::write(trial.file("test.sh"), script)?;
        fs::set_permissions(trial.file("test.sh"), Permissions::from_mode(0o755))?;
        Ok(trial)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn with_test(&self, reducer: Job, from: &Path, to: &Path) -> Job {
        reducer.arg(from).arg("--test").arg(self.file("test.sh")).arg("-o").arg(to)
    }

    fn ours(&self, mirlathe: &Path) -> Result<String> {
        let [result, again] = ["ours.mir", "again.mir"].map(|name| self.file(name));
        let reducer = Job::new(mirlathe).args(["reduce", "-j2"]);
        let wall = self.with_test(reducer.clone(), &self.input, &result).check()?.wall;
        self.with_test(reducer, &result, &again).check()?;
        let is_final = fs::read(&result)? == fs::read(&again)?;
        ensure!(is_final, "the result for {} can be reduced further", self.pass);
        Ok(format!("{} in {wall:.1?}", size(&result)?))
    }

    fn theirs(&self) -> Result<String> {
        let result = self.file("theirs.mir");
        let job = self.with_test(Job::new(tools::llvm("llvm-reduce")?), &self.input, &result);
        let run = job.env("TMPDIR", self.folder.path()).time_limit(LLVM_TIME).run()?;
        let size = size(&result).unwrap_or_else(|_| "an unreadable file".to_owned());
        Ok(format!("{size} in {:.1?}, and {}", run.wall, run.ending))
    }
}

pub(super) fn run(mirlathe: &Path) -> Result<()> {
    let trials = CASES.into_iter().map(Trial::new).collect::<Result<Vec<_>>>()?;
    for trial in &trials {
        println!("{} ({}): mirlathe {}", trial.pass, size(&trial.input)?, trial.ours(mirlathe)?);
    }
    // llvm-reduce crashes with `-j 2`, so each core takes a case.
    trials.par_iter().with_max_len(1).try_for_each(|trial| {
        println!("{}: llvm-reduce {}", trial.pass, trial.theirs()?);
        Ok(())
    })
}
