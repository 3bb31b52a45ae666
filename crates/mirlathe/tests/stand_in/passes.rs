//! Passes for x86-64 that make each kind of edit, and passes that go wrong.

use mirlathe::Command;
use mirlathe::analysis::refresh_liveness;
use mirlathe::ir::{
    BlockAttribute, Function, Inst, InstData, InstFlags, Operand, OperandKind, Place, Reg,
    StackObjectData,
};
use mirlathe::pass::{Change, Context, Form, Pass, PassInfo, Purpose};

type Run = fn(&mut Function, &mut Context);

struct Plain(Run);

impl Pass for Plain {
    fn run(&self, function: &mut Function, context: &mut Context) -> Change {
        self.0(function, context);
        Change::Made
    }
}

pub(crate) fn command() -> Command {
    let passes: [(_, _, Run); _] = [
        ("through-memory", Form::Ssa, through_memory),
        ("reshape", Form::Ssa, reshape),
        ("merge", Form::Ssa, merge),
        ("split-late", Form::Allocated, split_late),
        ("retarget", Form::Allocated, retarget),
        ("unknown-opcode", Form::Allocated, |function, _| {
            prepend(function, InstData::new("NO_SUCH", []))
        }),
        ("invalid", Form::Allocated, |function, _| prepend(function, InstData::new("MOV32rr", []))),
        ("landing-pad", Form::Ssa, |function, _| {
            let entry = function.layout().entry().unwrap();
            function[entry].attributes.push(BlockAttribute::LandingPad);
        }),
        ("panic", Form::Ssa, |_, _| panic!("the pass is at its wits' end")),
        ("abort", Form::Ssa, |_, _| std::process::abort()),
        ("kill-clang", Form::Ssa, |_, _| kill_clang()),
    ];
    passes.into_iter().fold(Command::new(), |command, (name, form, run)| {
        command.pass(Box::leak(Box::new(PassInfo::new(name, Purpose::Lowering, form))), Plain(run))
    })
}

fn all_insts(function: &Function) -> Vec<Inst> {
    function.layout().all_insts().collect()
}

fn prepend(function: &mut Function, data: InstData) {
    function.insert_inst(Place::Start(function.layout().entry().unwrap()), data);
}

/// Each sum goes to a new stack object, and comes back from there into a new register.
fn through_memory(function: &mut Function, context: &mut Context) {
    for inst in all_insts(function) {
        if function[inst].opcode != "ADD32rr" {
            continue;
        }
        let result = function[inst].operands[0].as_vreg().unwrap();
        let mut shape = StackObjectData::default();
        (shape.size, shape.alignment) = (4, Some(4));
        let (object, sum) = (function.new_stack_object(shape), function.new_vreg_like(result));
        let none = Operand::using(Reg::None);
        let address = [
            OperandKind::Stack(object).into(),
            Operand::imm(1),
            none.clone(),
            Operand::imm(0),
            none,
        ];
        function[inst].operands[0] = Operand::def(sum);
        function[inst].flags.remove(InstFlags::NO_SIGNED_WRAP);
        let store =
            InstData::new("MOV32mr", address.clone().into_iter().chain([Operand::using(sum)]));
        let mut load = InstData::new("MOV32rm", [Operand::def(result)].into_iter().chain(address));
        load.debug_location = function[inst].debug_location;
        let store = function.insert_inst(Place::After(inst), store);
        function.insert_inst(Place::After(store), load);
        context.count("sums", 1);
    }
}

/// Splits each edge that can be split, jump tables' too, and numbers all anew.
fn reshape(function: &mut Function, context: &mut Context) {
    for block in Vec::from_iter(function.layout().blocks()) {
        for next in function.successors(block, context.subtarget) {
            if let Ok(new) = function.split_edge(block, next, context.subtarget) {
                function[new].attributes.push(BlockAttribute::Align(64));
                context.count("edges", 1);
            }
        }
    }
    function.renumber_blocks();
    function.renumber_vregs();
}

/// Removes each block that only one block leads to, and that leads nowhere else.
fn merge(function: &mut Function, context: &mut Context) {
    for block in Vec::from_iter(function.layout().blocks()) {
        if function.layout().has_block(block)
            && let [next] = function.successors(block, context.subtarget)[..]
            && function.merge_blocks(block, next, context.subtarget).is_ok()
        {
            context.count("blocks", 1);
        }
    }
}

/// Begins a block, which needs its live-ins, at each multiplication.
fn split_late(function: &mut Function, context: &mut Context) {
    for inst in all_insts(function) {
        if function[inst].opcode == "IMUL32rr"
            && function.split_block(inst, context.subtarget).is_ok()
        {
            context.count("blocks", 1);
        }
    }
    refresh_liveness(function, context.subtarget);
}

/// Calls of `wrong` go to `right`, which the function does not name.
fn retarget(function: &mut Function, _: &mut Context) {
    for inst in all_insts(function) {
        if let Some(OperandKind::Global(name, _)) =
            function[inst].operands.first_mut().map(|it| &mut it.kind)
            && name.0 == "wrong"
        {
            name.0 = "right".into();
        }
    }
}

/// Kills the compiler that this process has started.
fn kill_clang() {
    let tasks = std::fs::read_dir("/proc/self/task").unwrap().flatten();
    let children: String = tasks
        .filter_map(|task| std::fs::read_to_string(task.path().join("children")).ok())
        .collect();
    for child in children.split_whitespace() {
        if std::fs::read_to_string(format!("/proc/{child}/cmdline"))
            .is_ok_and(|line| line.contains("-cc1"))
        {
            std::process::Command::new("sh").args(["-c", "kill -KILL $0", child]).status().unwrap();
        }
    }
}
