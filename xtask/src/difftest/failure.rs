//! Hands a failure to `mirlathe reduce`: the MIR of the unit at fault, and a test for it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result};
use mirlathe_driver::process::{Job, shell_quote};

use super::Campaign;
use super::built::Built;
use super::case::Case;
use crate::supply::cache;

/// Keeps the evidence in the cache. Only the first failure of a campaign is reduced.
pub(super) fn hand_over(
    campaign: &Campaign,
    case: &Case,
    passes: &str,
    built: &[Built],
) -> Result<()> {
    let name = format!("{}-{}-{passes}", case.name, case.machine);
    let dir = cache::dir().join("failures").join(name.replace(['<', '>', ';', '/'], "_"));
    fs::create_dir_all(&dir)?;
    let Some(culprit) = culprit(case, built, &dir)? else { return Ok(()) };
    let (Some(before), Some(after)) = (built[culprit].mir("before"), built[culprit].mir("after"))
    else {
        return Ok(());
    };
    fs::copy(before, dir.join("before.mir"))?;
    fs::copy(after, dir.join("after.mir"))?;
    let test = dir.join("test.sh");
    fs::write(&test, script(campaign, case, passes, &built[culprit], culprit)?)?;
    fs::set_permissions(&test, Permissions::from_mode(0o755))?;
    let reduce = Job::new(&campaign.mirlathe).arg("reduce").arg(dir.join("before.mir"));
    let reduce = reduce.arg("--test").arg(test).arg("-o").arg(dir.join("reduced.mir"));
    println!("    to reduce it: {reduce}");
    let patience = Duration::from_secs(campaign.args.reduce_for);
    if !patience.is_zero() && !campaign.has_reduced.swap(true, Ordering::Relaxed) {
        println!("    which {}", reduce.time_limit(patience).run()?.ending);
    }
    Ok(())
}

/// The first unit that spoils the program on its own.
fn culprit(case: &Case, built: &[Built], dir: &Path) -> Result<Option<usize>> {
    if let Some(rejected) = built.iter().position(|built| built.fault().is_some()) {
        return Ok(Some(rejected));
    }
    let (direct, expected) = (case.direct_objects()?, case.direct_output()?);
    Ok((0..built.len()).find(|&unit| {
        let mut objects = direct.clone();
        objects[unit] = built[unit].object.clone();
        case.behaviour(&objects, &dir.join("program")).ok().as_ref() != Some(&expected)
    }))
}

/// A test that holds for MIR that works as it is, and does not after the passes.
fn script(
    campaign: &Campaign,
    case: &Case,
    passes: &str,
    built: &Built,
    unit: usize,
) -> Result<String> {
    let llc = built.summary["llc"].as_str().context("cc did not get as far as llc")?;
    let mut steps = format!("{llc} \"$1\" -o unit.o");
    if built.fault().is_none() {
        let (mut objects, program) = (case.direct_objects()?, Path::new("./program"));
        objects[unit] = PathBuf::from("unit.o");
        steps += &format!(" &&\n  {}", case.machine.linker(&objects, case.link_flags(), program)?);
        for &bits in case.vector_lengths() {
            steps +=
                &format!(" &&\n  timeout 10 {}", case.machine.run_with_vectors(program, bits)?);
        }
    }
    let opt = format!("{} opt -p {}", shell_quote(&campaign.mirlathe), shell_quote(passes));
    Ok(format!(
        "#!/bin/sh\n\
         behave() {{\n  {steps}\n}}\n\
         input=$(realpath \"$1\") && scratch=$(mktemp -d) && cd \"$scratch\" || exit 2\n\
         trap 'rm -r \"$scratch\"' EXIT\n\
         ulimit -d 4000000\n\
         # Twice, since a reduced program may come to print an address.\n\
         behave \"$input\" >expected && behave \"$input\" | cmp -s expected || exit 1\n\
         {opt} \"$input\" -o after.mir || exit 1\n\
         ! {{ behave after.mir >actual && cmp -s expected actual; }}\n"
    ))
}
