//! The campaigns behind the docs' counts, at the sizes that the docs give. Together they take hours.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Each with the other tasks that it runs.
pub(super) const CAMPAIGNS: &[(&str, &[&str])] = &[
    ("corpus", &["corpus --real", "corpus --old"]),
    ("verifier", &["mutate-verify"]),
    ("dumps", &["dumps"]),
    ("opcodes", &["opcodes --inputs 1000", "run-coverage"]),
    ("programs", &["run-programs --csmith 100 --generated 5 --real"]),
    ("proofs", &["check-survey"]),
    ("mutants", &["mutate-check -n 225"]),
    ("blind-mutants", &["mutate-blind -n 10000"]),
    ("audit", &["check-survey --audit --programs lua,zlib,bzip2,kernels --csmith 4"]),
    (
        "cc-runs",
        &[
            "identity --all",
            "difftest -p rdf-opt --programs lua,zlib,bzip2,json --machines x86-64,aarch64,riscv64 \
             --flag=-g --flag=-fstack-protector-strong --flag=-D_FORTIFY_SOURCE=2 --flag=-fPIC",
            "difftest -p spill2reg<force> --programs lua,zlib,bzip2,json --machines x86-64 \
             --flag=-g --flag=-fstack-protector-strong --flag=-D_FORTIFY_SOURCE=2 --flag=-fPIC",
        ],
    ),
    (
        "restart-runs",
        &[
            "difftest -p none --cc-flag=--no-plugin --programs lua,zlib,bzip2,csmith,sve,pressure -n 5",
        ],
    ),
    ("ptrue-runs", &["difftest -p ptrue-coalesce --programs sve -n 300"]),
    (
        "rdf-runs",
        &[
            "difftest -p rdf-opt -p rdf-opt<aggressive> -n 500",
            "difftest --programs lua,zlib,bzip2 --sizes \
             -p rdf-opt<limit=0> -p rdf-opt -p rdf-opt<aggressive>",
            "difftest --programs lua,zlib,bzip2 --sizes -p none --machines hexagon",
            "rdf-compare -n 500",
        ],
    ),
    (
        "spill-runs",
        &[
            "difftest -p spill2reg<force> --machines x86-64 --cc-flag=--stats \
             --programs pressure -n 500 --flag=-march=x86-64",
            "difftest -p spill2reg<force> --machines x86-64 --cc-flag=--stats \
             --programs pressure -n 500 --flag=-march=x86-64-v3",
            "difftest -p spill2reg<force> --machines x86-64 --cc-flag=--stats \
             --programs pressure -n 500 --flag=-march=x86-64-v4",
            "difftest -p spill2reg<force> --machines x86-64 --cc-flag=--stats \
             --programs lua,zlib,bzip2 --flag=-mtune=skylake-avx512",
            "difftest -p spill2reg --machines x86-64 --cc-flag=--stats \
             --programs lua,zlib,bzip2 --flag=-mtune=skylake-avx512",
        ],
    ),
    ("phi-runs", &["difftest -p phi-elim -n 25"]),
    (
        "regalloc-runs",
        &[
            "regalloc kernels --divergent 460 --mixed 40 --libclc",
            "difftest -p ssa-regalloc --programs pressure -n 175 --machines x86-64,aarch64,riscv64",
            "difftest -p ssa-regalloc --programs csmith -n 25 --machines x86-64,aarch64,riscv64",
            "difftest -p ssa-regalloc --programs lua,zlib,bzip2 --machines x86-64,aarch64,riscv64",
            "regalloc executed",
            "regalloc speed",
        ],
    ),
    (
        "pressure",
        &["pressure --divergent 20 --mixed 20 --libclc --real --demands 25 --processors \
             gfx600,gfx700,gfx802,gfx803,gfx900,gfx908,gfx90a,gfx942,gfx950,gfx1010,gfx1030,gfx1100,gfx1102,gfx1200,gfx1250"],
    ),
    ("kernels", &["difftest --programs divergent,libclc -n 500"]),
];

pub(super) fn run(mirlathe: &Path, tasks: &[&str]) -> Result<()> {
    for task in tasks {
        println!("$ cargo xtask {task}");
        let mut xtask = Command::new(std::env::current_exe().context("finding xtask")?);
        let status = xtask.args(task.split_whitespace()).env("MIRLATHE_BIN", mirlathe).status()?;
        ensure!(status.success(), "failed: {task}");
    }
    Ok(())
}
