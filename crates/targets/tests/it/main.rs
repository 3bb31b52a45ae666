//! Tests of the tables and of choosing a target.

mod subtarget;
mod tables;

use mirlathe_ir::{InstData, Module};
use mirlathe_targets::{Subtarget, Target, TargetSpec};

fn target(flags: &str) -> Target {
    Target::new(&TargetSpec::from_words(flags.split(' ')))
}

fn subtarget(flags: &str) -> Subtarget {
    target(flags).plain_subtarget()
}

/// A function of one instruction, in a frame with one object.
fn module(line: &str) -> Module {
    let text = format!("name: f\nstack:\n  - {{ id: 0, size: 8 }}\nbody: |\n  bb.0:\n    {line}\n");
    Module::parse("f.mir", text).unwrap()
}

fn inst(line: &str) -> InstData {
    let function = &module(line).functions[0];
    function[function.layout().all_insts().next().unwrap()].clone()
}
