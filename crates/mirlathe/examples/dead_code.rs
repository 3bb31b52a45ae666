//! `mirlathe` with one more pass, which can then run inside clang:
//! `make CC="target/debug/examples/dead_code cc --passes=dead-code --check"`

use mirlathe::analysis::{Liveness, refresh_liveness};
use mirlathe::ir::{Function, Inst};
use mirlathe::pass::{Change, Context, Form, Pass, PassInfo, Purpose};
use mirlathe::target::Machine;

const INFO: PassInfo = PassInfo::new("dead-code", Purpose::Optimization, Form::Allocated);

struct DeadCode;

impl Pass for DeadCode {
    fn run(&self, function: &mut Function, context: &mut Context) -> Change {
        let Some(machine) = Machine::new(context.subtarget) else { return Change::None };
        let liveness = Liveness::new(function, context.subtarget);
        let is_dead = |&inst: &Inst| {
            let mut results = function[inst].regs().filter(|(_, operand)| operand.is_def());
            machine.footprint(function, inst).is_some_and(|it| !it.has_side_effects())
                && function[inst].explicit_defs() > 0
                && !function.in_bundle(inst)
                && results.all(|(_, operand)| !liveness.is_live_after(inst, operand.reg))
        };
        let dead: Vec<Inst> = function.layout().all_insts().filter(is_dead).collect();
        for &inst in &dead {
            context.done(function, inst, "nothing reads its results");
            function.remove_inst(inst);
        }
        if !dead.is_empty() {
            refresh_liveness(function, context.subtarget);
        }
        Change::from(!dead.is_empty())
    }
}

fn main() -> std::process::ExitCode {
    mirlathe::Command::new().pass(&INFO, DeadCode).run()
}
