//! Finds the function whose code makes a program bad, by mixing a good and a bad compile.

use std::fs;
use std::path::Path;

use mirlathe_ir::ir_tokens;
use mirlathe_targets::Arch;

use super::oracle::{Oracle, unfit};
use super::splice::Assembly;
use crate::audit::compile::Compile;
use crate::audit::error::Error;
use crate::plugin::Host;
use crate::process::Job;
use crate::tools;

fn assembly(compile: &Compile, path: &Path) -> Result<String, Error> {
    compile.job().args(compile.assembly_flags()).arg("-o").arg(path).check()?;
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}

/// The flags that let the assembler take all that the IR's functions may use.
fn assembler_flags(compile: &Compile) -> Result<Vec<String>, Error> {
    let text = compile.ir()?;
    let value = |key: &str| {
        let mut tokens = ir_tokens(&text[text.find(key)?..])
            .map(|(_, token)| token)
            .skip_while(|&token| token != "=");
        Some(tokens.nth(1)?.trim_matches('"').to_owned())
    };
    let given = mirlathe_targets::TargetSpec::from_words(
        compile.flags.iter().filter_map(|flag| flag.to_str()),
    );
    let triple = given.triple.or_else(|| value("target triple"));
    let features = match triple.as_deref().and_then(Arch::of_triple) {
        Some(Arch::AArch64) => Some("+all".to_owned()),
        Some(Arch::X86) => None,
        _ => value("\"target-features\""),
    };
    let flags = [
        ("triple", triple),
        ("mcpu", given.cpu.or_else(|| value("\"target-cpu\""))),
        ("mattr", features),
    ];
    Ok(flags.into_iter().filter_map(|(name, value)| Some(format!("-{name}={}", value?))).collect())
}

/// What mixing two compiles showed.
pub(super) enum Mixing {
    /// The function, and whether it makes the program bad without those that come before it.
    Found(String, bool),
    /// Their functions do not work together, for this reason.
    Impossible(&'static str),
}

pub(super) fn find(
    [good, bad]: [&Compile; 2],
    oracle: &mut Oracle,
    progress: &mut dyn FnMut(&str),
) -> Result<Mixing, Error> {
    // The optimizer changes how functions call each other.
    if [good, bad].iter().any(|it| it.host == Host::Clang) && good.ir()? != bad.ir()? {
        return Ok(Mixing::Impossible("they are not of the same IR"));
    }
    let assembler = Job::new(tools::llvm("llvm-mc")?).args(assembler_flags(good)?);
    let assembler = assembler.args(["-filetype=obj", "-o"]).arg(oracle.object());
    let text = oracle.object().with_extension("s");
    let (good, bad) = (assembly(good, &text)?, assembly(bad, &text)?);
    let (good, bad) = (Assembly::new(&good), Assembly::new(&bad));
    let mut test = |from_bad: &[&str]| {
        assembler.clone().stdin(good.with(&bad, from_bad)).check()?;
        oracle.test()
    };
    let suspects = good.differing(&bad);
    if bad.has_more_functions_than(&good) {
        return Ok(Mixing::Impossible(
            "the bad one has functions of its own, as from the outliner",
        ));
    } else if !assembler.clone().stdin(good.with(&bad, &suspects)).run()?.success() {
        return Ok(Mixing::Impossible("the mix does not assemble, as when globals are merged"));
    }
    let all_good = test(&[])?;
    if !all_good.success() {
        return Err(unfit("the test fails on the good configuration", &all_good));
    }
    let all_bad = test(&suspects)?;
    if all_bad.success() {
        return Err(unfit("the test passes with all functions of the bad configuration", &all_bad));
    }
    // With the first `low` suspects the program is good, and with the first `high` it is bad.
    let (mut low, mut high) = (0, suspects.len());
    while high - low > 1 {
        progress(&format!("{} functions are left", high - low));
        let middle = low.midpoint(high);
        *(if test(&suspects[..middle])?.success() { &mut low } else { &mut high }) = middle;
    }
    let Some(&function) = suspects.get(low) else {
        return Err(unfit("the test gave two answers on the same code", &all_bad));
    };
    Ok(Mixing::Found(function.to_owned(), low == 0 || !test(&[function])?.success()))
}
