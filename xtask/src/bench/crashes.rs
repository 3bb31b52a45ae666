//! Failures of llc on real code, each reduced by one command to a test that lit must pass.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use mirlathe_driver::process::Job;
use mirlathe_driver::tools;
use xtask::supply::{self, DebugInfo, Machine, Program};

/// The file, and the flags with which llc fails on it. The C++ is compiled with `-g`.
const CASES: [(Program, &str, Machine, &str); 6] = [
    (Program::Lua, "lvm", Machine::X86_64, "-global-isel"),
    (Program::Lua, "lvm", Machine::X86_64, "-stress-regalloc=2"),
    (Program::Lua, "lvm", Machine::X86_64, "-enable-subreg-liveness -verify-machineinstrs"),
    (Program::Exceptions, "exceptions", Machine::X86_64, "-global-isel"),
    (Program::Exceptions, "exceptions", Machine::X86_64, "-regalloc=fast -optimize-regalloc"),
    (Program::Exceptions, "exceptions", Machine::AArch64, "-stress-regalloc=1"),
];

pub(super) fn run(mirlathe: &Path) -> Result<()> {
    let (llc, folder) = (tools::llvm("llc")?, tempfile::tempdir()?);
    let bin = fs::canonicalize(&llc)?.with_file_name("");
    let config = format!(
        "import lit.formats\nconfig.test_format = lit.formats.ShTest()\nconfig.suffixes = ['.mir']\n\
         config.environment['PATH'] = {bin:?}\n"
    );
    fs::write(folder.path().join("lit.cfg"), config)?;
    for (program, name, machine, flags) in CASES {
        let debug = if program == Program::Lua { DebugInfo::Without } else { DebugInfo::With };
        let unit = program.units()?.into_iter().find(|unit| unit.name.ends_with(name));
        let ir = supply::ir(&unit.context("the program lacks the file")?, machine, debug)?;
        let test = folder.path().join("test.mir");
        let reduce = Job::new(mirlathe).args(["reduce", "-j2", "-o"]).args([&test, &ir]);
        let cost = reduce.arg("--").arg(&llc).args(flags.split(' ')).check()?;
        Job::new(bin.join("lit")).arg(&test).check()?;
        let text = fs::read_to_string(&test)?;
        let check = text.lines().nth(1).unwrap_or("");
        let [before, after] = [fs::read_to_string(&ir)?, text.clone()].map(|it| it.lines().count());
        println!(
            "{name}, {machine}, {flags}: {before} to {after} lines in {:.1?} of CPU\n  {check}",
            cost.cpu
        );
    }
    Ok(())
}
