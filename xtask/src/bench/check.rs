//! The checker beside the llc that made its input.

use std::path::Path;

use anyhow::Result;
use mirlathe_driver::process::Job;
use xtask::supply::{self, DebugInfo, Machine, Program};

use super::{compare, measure};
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
    Ok(())
}
