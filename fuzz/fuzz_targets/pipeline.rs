//! Whatever is read, valid or not, goes through the verifier, each pass, the checker and the printer.

#![no_main]

use std::ops::ControlFlow;
use std::sync::LazyLock;

use mirlathe_analysis::verify::verify_module;
use mirlathe_check::Checker;
use mirlathe_ir::{Function, Inst, Module, Place};
use mirlathe_passes::{Observer, Outcome, PASSES, PassInfo, Pipeline, Selection};
use mirlathe_targets::{Target, TargetSpec};

static CHECKER: LazyLock<Checker> = LazyLock::new(Checker::default);

struct Quiet;

impl Observer for Quiet {
    fn wants_remarks(&self) -> bool {
        true
    }

    fn after_pass(&mut self, _: &PassInfo, _: &Module, _: Vec<Outcome>) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(module) = Module::from_bytes("fuzz.mir", bytes.to_vec()) else { return };
    let target = Target::resolve(&TargetSpec::default(), &module);
    verify_module(&module, &target);
    let eager = ["rdf-opt<aggressive>", "spill2reg<force>"];
    for list in PASSES.iter().map(|pass| pass.name).chain(eager) {
        let mut changed = module.clone();
        let pipeline = Pipeline::parse(list).expect("these passes exist");
        if pipeline.run(&mut changed, &target, &Selection::default(), &mut Quiet).is_ok() {
            CHECKER.modules([&module, &changed], [&target; 2]);
            changed.print();
        }
    }
    // Renaming keeps the checker from taking the two for the same text.
    let mut renamed = module.clone();
    for function in &mut renamed.functions {
        function.renumber_blocks_in(function.layout().blocks().rev().collect::<Vec<_>>());
        function.header_mut().set_flag("renamed", true);
    }
    CHECKER.modules([&module, &renamed], [&target; 2]);
    // A fault takes the checker through its explanations.
    renamed.functions.iter_mut().for_each(|function| spoil(function, bytes.len()));
    CHECKER.modules([&module, &renamed], [&target; 2]);
    CHECKER.modules([&renamed, &module], [&target; 2]);
});

/// Removes one instruction, or moves it behind the next.
fn spoil(function: &mut Function, choice: usize) {
    let insts: Vec<Inst> = function.layout().all_insts().collect();
    let Some(&inst) = insts.get(choice / 2 % insts.len().max(1)) else { return };
    match function.layout().next_inst(inst).filter(|_| choice.is_multiple_of(2)) {
        Some(next) => function.move_inst(inst, Place::After(next)),
        None => function.remove_inst(inst),
    }
}
