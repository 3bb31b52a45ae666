//! Reading, reprinting and verifying, beside `llc -run-pass=none`.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use mirlathe_driver::handover::{Point, last_rewriter};
use mirlathe_driver::process::Job;
use xtask::supply::{self, DebugInfo, Machine, Program, Unit};

use super::{compare, measure};

const TWO_KERNELS: &str = "
kernel void scale(global float *data, float by) { data[__builtin_amdgcn_workitem_id_x()] *= by; }
kernel void clip(global int *data, int most) {
    unsigned id = __builtin_amdgcn_workitem_id_x();
    if (data[id] > most) data[id] = most;
}
";

pub(super) fn run(mirlathe: &Path) -> Result<()> {
    let reprint =
        |mir: &Path| Job::new(mirlathe).args(["opt", "--reprint", "-o", "/dev/null"]).arg(mir);
    let llc = |machine: Machine, mir: &Path| {
        let job = machine.llc()?.args(["-run-pass=none", "-o", "/dev/null"]).arg(mir);
        anyhow::Ok(job.time_limit(Duration::from_secs(900)))
    };

    let machine = Machine::X86_64;
    let ir = supply::ir(&Program::Sqlite.units()?[0], machine, DebugInfo::Without)?;
    let mir = supply::mir(&ir, machine, last_rewriter(machine.arch()), &[])?;
    let what =
        format!("reprint SQLite after allocation ({} MB)", mir.metadata()?.len() / 1_000_000);
    compare(&what, measure(&reprint(&mir), 5)?, measure(&llc(machine, &mir)?, 1)?);

    let machine = Machine::Gfx90a;
    let ir =
        supply::ir(&Unit::from_text("two.cl", TWO_KERNELS, &[])?, machine, DebugInfo::Without)?;
    let mir = supply::mir(&ir, machine, Point::Before("phi-node-elimination"), &[])?;
    let llvm = measure(&llc(machine, &mir)?, 20)?;
    compare("reprint two AMDGPU kernels", measure(&reprint(&mir), 20)?, llvm);
    compare("verify them", measure(&Job::new(mirlathe).arg("verify").arg(&mir), 20)?, llvm);
    Ok(())
}
