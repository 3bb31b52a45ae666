//! What generated kernels do on the host, and in the interpreter.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use anyhow::{Context, Result};
use mirlathe_interpreter::{Argument, Limits, Observe, Program, WorkGroup};

use crate::supply::{Machine, Unit, cache};

/// What one kernel does on the host. Each work-item has eight words of the memory.
pub(crate) struct Expected {
    pub(crate) uniform: [u32; 2],
    pub(crate) before: Vec<u32>,
    pub(crate) after: Vec<u32>,
}

pub(crate) fn on_host(unit: &Unit) -> Result<HashMap<String, Expected>> {
    let host = Machine::X86_64;
    let output = cache::file(&format!("output/{host}/{}.txt", unit.name), &unit.path, |path| {
        let [object, program] = ["o", "exe"].map(|kind| path.with_extension(kind));
        host.clang()?.args(["-O0", "-c"]).arg(&unit.path).arg("-o").arg(&object).check()?;
        host.link(&[object], &["-lm", "-pthread"], &program)?;
        Ok(fs::write(path, host.run(&program)?.check()?.stdout)?)
    })?;
    let parse = |line: &str| {
        let (name, numbers) = line.split_once(' ')?;
        let numbers: Vec<u32> =
            numbers.split(' ').map(|it| it.parse().ok()).collect::<Option<_>>()?;
        let (&uniform, memory) = numbers.split_first_chunk()?;
        let (before, after) = memory.split_at(memory.len() / 2);
        Some((name.to_owned(), Expected { uniform, before: before.into(), after: after.into() }))
    };
    let kernels: Option<_> = fs::read_to_string(output)?.lines().map(parse).collect();
    kernels.context("reading what the host printed")
}

/// The memory after a kernel has run on it, and the opcodes that ran. With `active`, there is one
/// wave, of those lanes. An early end is a [`Stop`](mirlathe_interpreter::Stop) in a box.
pub(crate) fn interpret(
    program: &Program,
    name: &str,
    active: Option<u64>,
    uniform: [u32; 2],
    memory: &[u32],
) -> Result<(Vec<u32>, BTreeSet<&'static str>)> {
    let (function, mut output) =
        (program.function(name).context("there is no such kernel")?, Vec::new());
    let limits = Limits { steps: 100_000_000, ..Limits::default() };
    let mut group = WorkGroup::new(program, function, &mut output, limits, Observe::Counts)?;
    let bytes = Vec::from_iter(memory.iter().flat_map(|it| it.to_le_bytes()));
    let address = group.add_buffer(&bytes, "the memory".into())?;
    let number = |it: u64| Argument::Number(it.to_string());
    let threads = active.map_or(memory.len() as u32 / 8, |lanes| 64 - lanes.leading_zeros());
    group.pass(
        threads,
        Some(&[Argument::Pointer(address), number(uniform[0].into()), number(uniform[1].into())]),
    )?;
    active.map_or(Ok(()), |lanes| group.pass_in_register("exec", &number(lanes)))?;
    group.run()?;
    let opcodes = group
        .executed()
        .map(|(function, inst)| program.module.functions[function][inst].opcode.as_str())
        .collect();
    let after = group.output(address, bytes.len() as u64, "the memory")?;
    Ok((after.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect(), opcodes))
}
