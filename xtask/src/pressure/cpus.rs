//! No allocated function is above its limit, and one that is short of registers is at it.

use std::path::Path;

use anyhow::Result;
use mirlathe_driver::handover::Point;
use mirlathe_driver::process::Job;
use mirlathe_driver::tools;
use rayon::prelude::*;

use super::{above_limits, peaks, shown};
use crate::supply::{self, DebugInfo, Machine, Program, cache};

/// Flags for llc, a register file, and a type that takes one of its registers.
const FILES: [(&str, &str, &str); 15] = [
    ("-mtriple=x86_64-linux-gnu", "GPR", "i64"),
    ("-mtriple=x86_64-linux-gnu -mattr=+egpr", "GPR", "i16"),
    ("-mtriple=x86_64-linux-gnu", "XMM", "double"),
    ("-mtriple=x86_64-linux-gnu -mattr=+avx512f", "XMM", "<8 x double>"),
    ("-mtriple=i686-linux-gnu", "GPR", "i32"),
    ("-mtriple=aarch64-linux-gnu", "GPR", "i64"),
    ("-mtriple=arm64-apple-macosx", "GPR", "i32"),
    ("-mtriple=aarch64-linux-gnu", "FPR", "<2 x double>"),
    ("-mtriple=aarch64-linux-gnu -mattr=+sve", "predicate", "<vscale x 16 x i1>"),
    ("-mtriple=riscv64-linux-gnu", "GPR", "i64"),
    ("-mtriple=riscv32 -mattr=+e -target-abi=ilp32e", "GPR", "i32"),
    ("-mtriple=riscv64-linux-gnu -mattr=+d", "FPR", "double"),
    ("-mtriple=riscv64-linux-gnu -mattr=+v", "vector", "<vscale x 1 x i64>"),
    ("-mtriple=hexagon", "GPR", "i32"),
    ("-mtriple=hexagon -mattr=+hvxv68,+hvx-length64b", "HVX", "<16 x i32>"),
];

const FRAME_POINTERS: [&str; 5] = ["none", "all", "non-leaf", "non-leaf-no-reserve", "reserved"];

/// Functions that hold more values of type `ty` than any file has registers.
fn crowded(ty: &str) -> String {
    let loads =
        String::from_iter((0..40).map(|it| format!("  %v{it} = load volatile {ty}, ptr %p\n")));
    let stores =
        String::from_iter((0..40).map(|it| format!("  store volatile {ty} %v{it}, ptr %p\n")));
    let function = |kind| {
        format!(
            "define void @{kind}(ptr %p) nounwind \"frame-pointer\"=\"{kind}\" {{\n{loads}{stores}  ret void\n}}\n"
        )
    };
    FRAME_POINTERS.map(function).concat()
}

/// The limit that is shown before allocation must be the peak behind it.
pub(super) fn limits(mirlathe: &Path) -> Result<Vec<String>> {
    let trial = |&(flags, set, ty): &(&str, &str, &str)| {
        let (flags, ir) =
            (Vec::from_iter(flags.split(' ')), cache::text("pressure/crowded.ll", &crowded(ty))?);
        let figures = |stop: &str| {
            let llc = Job::new(tools::llvm("llc")?).args(&flags).arg(stop).arg(&ir);
            let all = shown(mirlathe, &cache::output_of("pressure/crowded.mir", llc)?, &flags)?;
            let own = |function| peaks(function).find(|it| it.0 == set).map(|it| (it.1, it.2));
            anyhow::Ok(Vec::from_iter(all.iter().map(own)))
        };
        let pairs = figures("-stop-after=finalize-isel")?
            .into_iter()
            .zip(figures("-stop-before=prologepilog")?);
        let wrong = pairs.zip(FRAME_POINTERS).filter(|((before, behind), _)| {
            before.is_none_or(|(_, limit)| *behind != Some((limit, limit)))
        });
        let text =
            |(pair, kind)| format!("{set} with {flags:?} and frame pointer {kind}: {pair:?}");
        anyhow::Ok(Vec::from_iter(wrong.map(text)))
    };
    let failures = FILES.par_iter().map(trial).collect::<Result<Vec<_>>>()?.concat();
    let all = FILES.len() * FRAME_POINTERS.len();
    println!(
        "{} of {all} crowded functions are given as many registers as their limit",
        all - failures.len()
    );
    Ok(failures)
}

pub(super) fn programs(mirlathe: &Path) -> Result<Vec<String>> {
    let units = Program::C.into_iter().map(Program::units).collect::<Result<Vec<_>>>()?.concat();
    let mut failures = Vec::new();
    for machine in Machine::CPUS {
        let functions = units.par_iter().map(|unit| {
            let ir = supply::ir(unit, machine, DebugInfo::Without)?;
            let file = supply::mir(&ir, machine, Point::After("prologepilog"), &[])?;
            let all = shown(mirlathe, &file, machine.llc_flags())?;
            let judge =
                |it| (peaks(it).any(|(_, peak, limit)| peak == limit), above_limits(it, &file));
            anyhow::Ok(Vec::from_iter(all.iter().map(judge)))
        });
        let functions = functions.collect::<Result<Vec<_>>>()?.concat();
        let (at, above) =
            (functions.iter().filter(|it| it.0), functions.iter().filter(|it| !it.1.is_empty()));
        println!(
            "{} allocated functions on {machine}: {} at a limit, {} above",
            functions.len(),
            at.count(),
            above.count()
        );
        failures.extend(functions.into_iter().flat_map(|it| it.1));
    }
    Ok(failures)
}
