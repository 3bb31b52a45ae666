//! The runner takes no pass at its word.

use std::ops::ControlFlow;

use mirlathe::ir::{Function, Module};
use mirlathe::pass::{
    Change, Context, Form, Observer, Outcome, Pass, PassInfo, Pipeline, Purpose, RunError,
    Selection,
};
use mirlathe::target::{Target, TargetSpec};

const FILE: &str =
    "name: f\nbody: |\n  bb.0:\n    %0:gr32 = MOV32ri 1\n    $eax = COPY %0\n    RET 0, $eax\n";

/// Changes the constant, and says that it has changed nothing.
struct Denier;

impl Pass for Denier {
    fn run(&self, function: &mut Function, _: &mut Context) -> Change {
        let first = function.layout().all_insts().next().unwrap();
        function[first].operands[1] = mirlathe::ir::Operand::imm(2);
        Change::None
    }
}

struct Watcher(Vec<Outcome>);

impl Observer for Watcher {
    fn wants_before(&self) -> bool {
        true
    }

    fn after_pass(
        &mut self,
        _: &'static PassInfo,
        _: &Module,
        all: Vec<Outcome>,
    ) -> ControlFlow<()> {
        self.0.extend(all);
        ControlFlow::Continue(())
    }
}

fn run(info: &'static PassInfo) -> Result<Vec<Outcome>, RunError> {
    let (mut pipeline, mut watcher) = (Pipeline::default(), Watcher(Vec::new()));
    pipeline.push(info, Denier);
    let (mut module, target) =
        (Module::parse("", FILE).unwrap(), Target::new(&TargetSpec::of_triple("x86_64")));
    pipeline.run(&mut module, &target, &Selection::default(), &mut watcher).map(|()| watcher.0)
}

#[test]
fn a_change_counts_though_the_pass_denies_it() {
    const INFO: PassInfo = PassInfo::new("denier", Purpose::Optimization, Form::Ssa);
    let outcomes = run(&INFO).unwrap();
    assert!(outcomes[0].change == Change::Made && outcomes[0].before.is_some());
}

#[test]
fn a_pass_must_leave_the_form_that_it_declares() {
    const INFO: PassInfo =
        PassInfo::new("denier", Purpose::Optimization, Form::Ssa).leaving(Form::Allocated);
    assert!(matches!(run(&INFO), Err(RunError::WrongResult { .. })));
}
