//! A pass outside the tree: `cargo run --example drop_self_copies IN.mir`

use mirlathe::check::{Checker, Verdict};
use mirlathe::ir::{Function, Module};
use mirlathe::pass::{Change, Context, Form, Pass, PassInfo, Pipeline, Purpose, Selection};
use mirlathe::target::{Target, TargetSpec};
use mirlathe::verify::verify_function;

const INFO: PassInfo = PassInfo::new("drop-self-copies", Purpose::Optimization, Form::Allocated);

struct DropSelfCopies;

impl Pass for DropSelfCopies {
    fn run(&self, function: &mut Function, _: &mut Context) -> Change {
        let (mut cursor, mut change) = (function.cursor(), Change::None);
        while let Some(inst) = cursor.next_inst() {
            let data = &cursor.function[inst];
            let register = |index| data.reg(index).map(|operand| operand.reg);
            if data.opcode == "COPY" && data.operands.len() == 2 && register(0) == register(1) {
                cursor.remove();
                change = Change::Made;
            }
        }
        change
    }
}

fn main() -> anyhow::Result<()> {
    let path = std::env::args().nth(1).ok_or(anyhow::anyhow!("name a MIR file"))?;
    let before = Module::from_bytes(&path, std::fs::read(&path)?)?;
    let target = Target::resolve(&TargetSpec::default(), &before);
    let (mut after, mut pipeline) = (before.clone(), Pipeline::default());
    pipeline.push(&INFO, DropSelfCopies);
    pipeline.run(&mut after, &target, &Selection::default(), &mut ())?;

    for function in &after.functions {
        let report = verify_function(&after, function, &target.subtarget(&after, function));
        anyhow::ensure!(report.findings.is_empty(), "invalid: {:?}", report.findings);
    }
    for outcome in Checker::default().modules([&before, &after], [&target, &target]) {
        eprintln!("{}: {}", outcome.name(), outcome.verdict.word());
        anyhow::ensure!(matches!(outcome.verdict, Verdict::Equivalent), "not proved");
    }
    print!("{}", after.print());
    Ok(())
}
