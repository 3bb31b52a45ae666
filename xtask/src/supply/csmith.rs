//! Csmith's random C programs, in a form that every CPU machine can run.

use std::fs;
use std::time::Duration;

use anyhow::Result;
use mirlathe_driver::process::Job;
use mirlathe_driver::tools;

use super::{Machine, Unit, cache};

/// Programs of moderate size, so that a campaign can afford many.
const OPTIONS: &str = "--no-argc --concise --max-funcs 5 --max-block-depth 4 --max-array-dim 2 \
                       --max-array-len-per-dim 6 --max-struct-fields 6";
const SAFE_MATH: &str = "/usr/include/csmith/safe_math.h";
const PRINTS: &str = "\n// On x86-64 this prints ";
/// CPU time on the host past which a program is taken not to end. Nearly all others take 1 ms.
const PATIENCE: Duration = Duration::from_millis(100);

/// The program of a seed, or `None` if it does not end promptly, as one in ten does not.
pub fn csmith(seed: u64) -> Result<Option<Unit>> {
    // With static globals and functions, the optimizer would fold most of a program away.
    let runtime = include_str!("../../programs/csmith.h");
    let header = format!("{runtime}#include \"{SAFE_MATH}\"\n#define static");
    let path = cache::file(&format!("csmith/csmith-{seed}.c"), (OPTIONS, &header), |path| {
        let dir = path.parent().unwrap_or(path);
        let job = Job::new(tools::program("csmith", "csmith")?).args(OPTIONS.split_whitespace());
        let program = job.arg("--seed").arg(seed.to_string()).current_dir(dir).check()?;
        tools::file(SAFE_MATH, "libcsmith-dev")?;
        fs::write(path, program.stdout_text().replace("#include \"csmith.h\"", &header))?;
        let text = match prompt_output(path)? {
            Some(output) => format!("{}{PRINTS}{output}", fs::read_to_string(path)?),
            None => String::new(),
        };
        Ok(fs::write(path, text)?)
    })?;
    let unit = Unit { name: cache::stem(&path), path, flags: Vec::new() };
    Ok((unit.path.metadata()?.len() > 0).then_some(unit))
}

/// What a Csmith program printed when clang built it for x86-64, unoptimized.
pub fn csmith_output(unit: &Unit) -> Option<String> {
    Some(fs::read_to_string(&unit.path).ok()?.rsplit_once(PRINTS)?.1.to_owned())
}

/// Unoptimized, since an optimizer may delete an endless loop for one target and not for another.
fn prompt_output(source: &std::path::Path) -> Result<Option<String>> {
    let (object, program) = (source.with_extension("o"), source.with_extension("exe"));
    Machine::X86_64.clang()?.args(["-O0", "-c", "-o"]).arg(&object).arg(source).check()?;
    Machine::X86_64.link(&[object], &[], &program)?;
    let outcome = Machine::X86_64.run(&program)?.time_limit(PATIENCE * 5).run()?;
    Ok((outcome.success() && outcome.cpu < PATIENCE).then(|| outcome.stdout_text().into_owned()))
}
