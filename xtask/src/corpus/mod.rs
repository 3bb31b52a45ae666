//! Reads, prints and verifies many files, with llc as the judge of what they mean.

mod inputs;
mod names;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use mirlathe_driver::process::{Ending, Job};
use mirlathe_driver::tools;
use mirlathe_ir::Module;
use rayon::prelude::*;
use xtask::supply::{self, Profile, cache};

use self::inputs::Input;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    files: Files,
    /// Also run each pass, `check`, `show`, `diff` and `extract`.
    #[arg(long)]
    all_commands: bool,
}

#[derive(clap::Args)]
#[group(required = true)]
struct Files {
    /// A folder of `.mir` files. An `index.tsv` in it may give each path its flags for llc.
    dir: Option<PathBuf>,
    /// Lua, zlib, bzip2 and the GPU kernels, at several stages, with and without `-g`.
    #[arg(long)]
    real: bool,
    /// What llc 14, 16 and 19 write.
    #[arg(long)]
    old: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Check {
    NoPanic,
    Copy,
    Reprint,
    Renumber,
    Verify,
    Equivalent,
    OthersCalm,
    Passes,
    Repair,
    /// Only counted: most files that llc rejects are invalid on purpose.
    RejectedButRead,
}

impl Check {
    fn claim(self) -> &'static str {
        match self {
            Check::NoPanic => "no command panics or hangs",
            Check::Copy => "a plain copy is identical",
            Check::Reprint => "llc prints the same after --reprint",
            Check::Renumber => "llc prints the same, up to names, after renumbering",
            Check::OthersCalm => "nor does any pass, check, show, diff or extract",
            Check::Passes => "llc accepts what each pass makes of it",
            Check::Verify => "verify raises no alarm",
            Check::Equivalent => "check calls it equivalent to llc's reprint",
            Check::Repair => "llc rejects its own output, and accepts it after --reprint",
            Check::RejectedButRead => "rejected by llc, yet read and copied",
        }
    }
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let mirlathe = supply::mirlathe(Profile::Dev)?;
    let inputs = match &args.files.dir {
        Some(dir) => inputs::in_folder(dir)?,
        None if args.files.old => inputs::from_older_llc()?,
        None => inputs::real()?,
    };
    let results: Result<Vec<_>> = inputs
        .par_iter()
        .map(|input| {
            let mut checks = examine(&mirlathe, input)?;
            if args.all_commands {
                checks.extend(other_commands(&mirlathe, input)?);
            }
            Ok(checks)
        })
        .collect();
    let mut totals: BTreeMap<Check, (usize, usize)> = BTreeMap::new();
    let mut failures = 0;
    for (input, checks) in inputs.iter().zip(results?) {
        for (check, holds) in checks {
            let (passed, tried) = totals.entry(check).or_default();
            (*passed, *tried) = (*passed + usize::from(holds), *tried + 1);
            if !holds && check != Check::RejectedButRead {
                println!("FAILED {check:?}: {} {}", input.path.display(), input.flags.join(" "));
                failures += 1;
            }
        }
    }
    for (check, (passed, tried)) in totals {
        println!("{passed:>6} of {tried:<6} {}", check.claim());
    }
    ensure!(failures == 0, "{failures} checks failed");
    Ok(())
}

fn examine(mirlathe: &Path, input: &Input) -> Result<Vec<(Check, bool)>> {
    let original = fs::read(&input.path)?;
    let scratch = tempfile::tempdir()?;
    let out = scratch.path().join("out.mir");
    let mut calm = true;
    let mut run = |args: &[&str]| {
        let job = Job::new(mirlathe).args(args).args(input.target_flags()).arg(&input.path);
        let outcome = if args[0] == "opt" { job.arg("-o").arg(&out) } else { job }.run()?;
        calm &= matches!(outcome.ending, Ending::Exited(0..=3));
        anyhow::Ok(outcome.success().then(|| fs::read(&out).unwrap_or_default()))
    };
    let copied = run(&["opt"])?.is_some_and(|copy| copy == original);
    let reprinted = run(&["opt", "--reprint"])?;
    let verified = run(&["verify"])?.is_some();
    let reprinted = || anyhow::Ok(reprinted.map(|it| llc_print(input, &it)).transpose()?.flatten());
    let Some(llc_file) = llc_file(input, &original)? else {
        let mut checks = vec![(Check::NoPanic, calm), (Check::RejectedButRead, copied)];
        if input.must_be_valid {
            checks.push((Check::Repair, reprinted()?.is_some()));
        }
        return Ok(checks);
    };
    let (reprinted, expected) = (reprinted()?, steady_text(&llc_file)?);
    let mut checks = vec![
        (Check::NoPanic, calm),
        (Check::Copy, copied),
        (Check::Reprint, reprinted.as_ref() == Some(&expected)),
    ];
    if input.release == tools::LLVM_VERSION {
        let text = Module::from_bytes("", original).ok().map(renumbered);
        let printed = text.map(|text| llc_print(input, text.as_bytes())).transpose()?.flatten();
        let same = printed.is_some_and(|printed| names::same_up_to_names(&printed, &expected));
        checks.extend([(Check::Renumber, same), (Check::Verify, verified)]);
        let check = Job::new(mirlathe).arg("check").args(input.target_flags());
        let check = check.arg(&input.path).arg(&llc_file);
        let outcome = check.run()?;
        checks[0].1 &= matches!(outcome.ending, Ending::Exited(0..=3));
        checks.push((Check::Equivalent, outcome.success()));
        if !outcome.success() {
            println!("{check}\n  {}", outcome.stderr_text().lines().next().unwrap_or(""));
        }
    }
    Ok(checks)
}

fn other_commands(mirlathe: &Path, input: &Input) -> Result<Vec<(Check, bool)>> {
    let (original, path) = (fs::read(&input.path)?, input.path.to_string_lossy());
    let mut calm = true;
    let mut run = |args: &[&str]| {
        let outcome = Job::new(mirlathe).args(args).args(input.target_flags()).arg(&*path).run()?;
        calm &= matches!(outcome.ending, Ending::Exited(0..=3));
        anyhow::Ok(Some(outcome.stdout).filter(|_| outcome.ending == Ending::Exited(0)))
    };
    let module = Module::from_bytes("", original.clone()).ok();
    let first =
        module.iter().flat_map(|module| &module.functions).next().map_or("f", |first| first.name());
    run(&["show", "--html", "/dev/null"])?;
    run(&["extract", "--function", first])?;
    run(&["diff", &path])?;
    let is_valid = llc_print(input, &original)?.is_some();
    let mut accepted = true;
    for pass in mirlathe_passes::PASSES {
        let list = if pass.name == "spill2reg" { "spill2reg<force>" } else { pass.name };
        let changed =
            run(&["opt", "--check", "-p", list])?.filter(|text| is_valid && *text != original);
        accepted &= changed
            .map_or(Ok(true), |text| llc_print(input, &text).map(|print| print.is_some()))?;
    }
    Ok([(Check::OthersCalm, calm)]
        .into_iter()
        .chain(is_valid.then_some((Check::Passes, accepted)))
        .collect())
}

/// The module with its registers and blocks numbered backwards.
fn renumbered(mut module: Module) -> String {
    for function in &mut module.functions {
        function.renumber_vregs_in(function.vregs().collect::<Vec<_>>().into_iter().rev());
        function.renumber_blocks_in(function.layout().blocks().rev().collect::<Vec<_>>());
    }
    module.print()
}

/// What llc prints of `mir`, unless it rejects it.
fn llc_print(input: &Input, mir: &[u8]) -> Result<Option<String>> {
    llc_file(input, mir)?.as_deref().map(steady_text).transpose()
}

fn steady_text(path: &Path) -> Result<String> {
    Ok(names::steady(&String::from_utf8_lossy(&fs::read(path)?)))
}

/// The same as a cached file, exactly as llc wrote it.
fn llc_file(input: &Input, mir: &[u8]) -> Result<Option<PathBuf>> {
    let llc = Job::new(tools::llvm_release("llc", input.release)?);
    let llc = llc.args(&input.flags).args(["-x", "mir", "-run-pass=none"]);
    let printed = cache::file("printed/llc.mir", (llc.to_string(), mir), |path| {
        if !llc.stdin(mir).arg("-o").arg(path).run()?.success() {
            fs::write(path, "rejected")?;
        }
        Ok(())
    })?;
    Ok((fs::read(&printed)? != b"rejected").then_some(printed))
}
