//! Random control flow, with unreachable blocks and irreducible cycles, as x86-64 MIR.

use std::fmt::Write;

use fastrand::Rng;
use mirlathe_ir::{Function, Module};
use mirlathe_targets::{Subtarget, Target, TargetSpec};

/// The successors of each block. The first is the entry.
pub(crate) type Graph = Vec<Vec<usize>>;

pub(crate) fn random_graph(rng: &mut Rng) -> Graph {
    let count = rng.usize(1..11);
    let successors = |from: usize| {
        let next = Some(from + 1).filter(|&next| next < count && rng.u32(..4) > 0);
        let mut all = Vec::from_iter((0..rng.usize(..3)).map(|_| rng.usize(..count)).chain(next));
        all.sort_unstable();
        all.dedup();
        all
    };
    (0..count).map(successors).collect()
}

/// The function of `graph`, with `lines(block)` in each block.
pub(crate) fn parse(graph: &Graph, lines: impl Fn(usize) -> Vec<String>) -> (Function, Subtarget) {
    let mut text = "---\nname: f\nbody: |\n".to_owned();
    for (number, successors) in graph.iter().enumerate() {
        let successors = Vec::from_iter(successors.iter().map(|to| format!("%bb.{to}")));
        writeln!(text, "  bb.{number}:\n    successors: {}", successors.join(", ")).unwrap();
        lines(number).iter().for_each(|line| writeln!(text, "    {line}").unwrap());
    }
    let mut module = Module::parse("random", text).unwrap();
    let target = Target::new(&TargetSpec::of_triple("x86_64-linux-gnu"));
    let subtarget = target.subtarget(&module, &module.functions[0]);
    (module.functions.remove(0), subtarget)
}
