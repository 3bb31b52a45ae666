//! Runs a generated function as llc compiles it, beside what LLVM's constant folder makes of the same call.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use mirlathe_driver::process::Job;
use mirlathe_driver::tools;
use mirlathe_interpreter::isolated::number;
use xtask::supply::{Machine, cache};

use super::generator::BUFFER;

/// A program that calls the `function` called `name` on the input `given`, and prints the result and the buffer.
fn program(name: &str, function: &str, machine: Machine, given: &[String]) -> String {
    let pairs = given.iter().filter_map(|it| it.split_once('='));
    let values = BTreeMap::from_iter(pairs.filter_map(|(key, value)| Some((key, number(value)?))));
    let registers = match machine {
        Machine::X86_64 => ["rdi", "rsi", "rdx", "rcx"],
        Machine::AArch64 => ["x0", "x1", "x2", "x3"],
        _ => ["x10", "x11", "x12", "x13"],
    };
    let [a, b, c, base] = registers.map(|it| values.get(it).copied().unwrap_or(0));
    let byte = |address: u64| {
        let within = |(key, &value): (&&str, &u64)| {
            let (start, size) = key.split_once('/')?;
            let offset =
                address.checked_sub(number(start)?).filter(|&it| Some(it) < number(size))?;
            Some(value >> (8 * offset) & 0xff)
        };
        values.iter().find_map(within).unwrap_or(0)
    };
    let buffer = (0..BUFFER)
        .fold(0u128, |all, nth| all | u128::from(byte(base.wrapping_add(nth.into()))) << (8 * nth));
    let [a, b, c] = [a, b, c].map(|it| it as i64);
    format!(
        r#"target triple = "{}"
{function}
@format = constant [16 x i8] c"%llx %llx %llx\0A\00"
declare i32 @printf(ptr, ...)
define i32 @main() {{
  %p = alloca i128, align 16
  store i128 {}, ptr %p
  %r = call i64 @{name}(i64 {a}, i64 {b}, i64 {c}, ptr %p)
  %q = getelementptr i8, ptr %p, i64 8
  %low = load i64, ptr %p
  %high = load i64, ptr %q
  call i32 (ptr, ...) @printf(ptr @format, i64 %r, i64 %low, i64 %high)
  ret i32 0
}}
"#,
        machine.triple(),
        buffer as i128
    )
}

/// The program, and what it prints when folded and when compiled by `llc`.
pub(super) fn run(
    name: &str,
    function: &str,
    machine: Machine,
    llc: &Job,
    given: &[String],
) -> Result<(PathBuf, [String; 2])> {
    let source = cache::text("hunt/alarm.ll", &program(name, function, machine, given))?;
    let scratch = tempfile::tempdir()?;
    let [folded, object, binary] =
        ["folded.bc", "object.o", "program"].map(|it| scratch.path().join(it));
    let folding =
        Job::new(tools::llvm("opt")?).arg("-passes=cgscc(inline),function(sroa,instsimplify)");
    folding.arg("-inline-threshold=100000").arg(&source).arg("-o").arg(&folded).check()?;
    let output = |llc: Job| -> Result<String> {
        llc.args(["-filetype=obj", "-o"]).arg(&object).check()?;
        machine.link(std::slice::from_ref(&object), &[], &binary)?;
        let outcome = machine.run(&binary)?.run().context("running the alarm")?;
        Ok(outcome.stdout_text().trim().to_owned())
    };
    let outputs = [output(machine.llc()?.arg(&folded))?, output(llc.clone().arg(&source))?];
    Ok((source, outputs))
}
