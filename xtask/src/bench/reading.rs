//! Reading, reprinting and verifying, beside `llc -run-pass=none`.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use mirlathe_driver::handover::{Point, last_rewriter};
use mirlathe_driver::process::Job;
use xtask::supply::{self, DebugInfo, Machine, Program, Unit};

use super::{Cost, compare, measure};

const ORDINARY_BYTES: std::ops::Range<u64> = 300_000..2_000_000;

const TWO_KERNELS: &str = "
kernel void scale(global float *data, float by) { data[__builtin_amdgcn_workitem_id_x()] *= by; }
kernel void clip(global int *data, int most) {
    unsigned id = __builtin_amdgcn_workitem_id_x();
    if (data[id] > most) data[id] = most;
}
";

/// The cost of running them in turn.
fn total(costs: &[Cost]) -> Cost {
    Cost {
        wall: costs.iter().map(|it| it.wall).sum(),
        cpu: costs.iter().map(|it| it.cpu).sum(),
        memory: costs.iter().map(|it| it.memory).max().unwrap_or(0),
    }
}

pub(super) fn run(mirlathe: &Path) -> Result<()> {
    let reprint =
        |mir: &Path| Job::new(mirlathe).args(["opt", "--reprint", "-o", "/dev/null"]).arg(mir);
    let llc = |machine: Machine, mir: &Path| {
        let job = machine.llc()?.args(["-run-pass=none", "-o", "/dev/null"]).arg(mir);
        anyhow::Ok(job.time_limit(Duration::from_secs(900)))
    };

    for machine in Machine::CPUS {
        let (mut ours, mut llvm) = (Vec::new(), Vec::new());
        for unit in Program::Lua.units()? {
            let ir = supply::ir(&unit, machine, DebugInfo::Without)?;
            let mir = supply::mir(&ir, machine, last_rewriter(machine.arch()), &[])?;
            if ORDINARY_BYTES.contains(&mir.metadata()?.len()) {
                ours.push(measure(&reprint(&mir), 15)?);
                llvm.push(measure(&llc(machine, &mir)?, 5)?);
            }
        }
        let ratios = ours.iter().zip(&llvm).map(|(a, b)| b.wall.div_duration_f64(a.wall));
        let least = ratios.fold(f64::INFINITY, f64::min);
        let what = format!(
            "reprint {} files of Lua for {machine} (the least ratio is {least:.1})",
            ours.len()
        );
        compare(&what, total(&ours), total(&llvm));
    }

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
