//! Runs every SVE opcode that has an element size, to see that it reads no other bit of its predicate.

use std::fmt::Write;
use std::fs;

use mirlathe_driver::process::Job;
use mirlathe_driver::{testing, tools};
use mirlathe_ir::{InstData, Module, Operand, Reg};
use mirlathe_semantics::aarch64::sve;
use mirlathe_targets::{Opcode, Properties, Target, TargetSpec};

/// An instruction with `$p0` as operand `tested`, in the registers that the C side fills and saves.
fn instruction(opcode: Opcode, tested: usize) -> InstData {
    let table = opcode.table();
    let (mut names, mut immediate): (Vec<Option<&str>>, _) = (Vec::new(), 1);
    let tied_to_tested = opcode.operand(tested).and_then(|info| info.tied_to);
    let mut operands = Vec::new();
    for (index, info) in opcode.operands().enumerate() {
        let is_def = index < opcode.def_count();
        let name = info.tied_to.and_then(|def| names[def]).or(info.class.map(|class| match table
            .class_name(class)
        {
            _ if index == tested || Some(index) == tied_to_tested => "p0",
            name if name.starts_with("ppr") => ["p1", "p2"][usize::from(is_def)],
            "gpr64sp" if opcode.is(Properties::MAY_LOAD | Properties::MAY_STORE) => "x0",
            name if name.starts_with("gpr64") => ["x1", "x3"][usize::from(is_def)],
            name if name.starts_with("gpr32") => ["w1", "w3"][usize::from(is_def)],
            _ => table.register_name(table.members(class).nth(index).unwrap()),
        }));
        names.push(name);
        operands.push(match name.map(Reg::phys) {
            Some(reg) if is_def => Operand::def(reg),
            Some(reg) => Operand::using(reg),
            None => Operand::imm(std::mem::take(&mut immediate)),
        });
    }
    opcode.instruction(operands)
}

/// The MIR of one function for each case, and the C table of them.
fn cases() -> (String, String) {
    let subtarget = Target::new(&TargetSpec::of_triple("aarch64")).plain_subtarget();
    let table = subtarget.table().unwrap();
    let empty = Module::parse("", "name: f").unwrap();
    let (mut mir, mut declarations, mut rows) = (String::new(), String::new(), String::new());
    // llc has no expansion for these pseudos.
    for opcode in table
        .opcodes()
        .filter(|opcode| !["FRINT32", "FRINT64"].iter().any(|name| opcode.name().starts_with(name)))
    {
        let is_predicate = |&index: &usize| {
            opcode
                .operand(index)
                .and_then(|info| info.class)
                .is_some_and(|class| table.class_name(class).starts_with("ppr"))
        };
        let is_special = opcode.operands().filter_map(|info| info.class).any(|class| {
            table.members(class).len() < 8 || table.class_name(class).contains("index")
        });
        for tested in (opcode.def_count()..opcode.operands().len())
            .filter(is_predicate)
            .filter(|_| !is_special)
        {
            let inst = instruction(opcode, tested);
            let Some((_, size)) = sve::read_sizes(opcode).find(|it| it.0 == tested) else {
                continue;
            };
            let name = format!("{}_{tested}", opcode.name());
            let keep = if inst.reg(0).is_some_and(|def| def.is_def() && def.reg == Reg::phys("p0"))
            {
                "$p2 = COPY $p0"
            } else {
                ""
            };
            let code = empty.functions[0].show_inst(&inst);
            writeln!(
                mir,
                "---\nname: {name}\nbody: |\n  bb.0:\n    {code}\n    {keep}\n    RET $lr"
            )
            .unwrap();
            let accesses = opcode.is(Properties::MAY_LOAD | Properties::MAY_STORE)
                && size >= sve::ElementSize::Single;
            let vectors = if !accesses {
                "DATA"
            } else if code.contains("$x0") {
                "OFFSETS"
            } else {
                "ADDRESSES"
            };
            writeln!(declarations, "void {name}(void);").unwrap();
            writeln!(rows, "{{\"{name}\", {name}, {}, {vectors}}},", 1 << size as u32).unwrap();
        }
    }
    (mir, format!("{declarations}static const struct Case cases[] = {{\n{rows}{{0}}}};\n"))
}

#[test]
fn each_opcode_reads_only_the_lowest_bit_of_each_element() {
    let (Some(llc), Some(clang), Some(lld)) =
        (testing::llvm("llc"), testing::llvm("clang"), testing::llvm("ld.lld"))
    else {
        return;
    };
    let Some(qemu) = testing::or_skip(tools::program("qemu-aarch64", "qemu-user")) else { return };
    let (dir, (mir, header)) = (tempfile::tempdir().unwrap(), cases());
    for (name, text) in
        [("cases.mir", &*mir), ("cases.h", &header), ("main.c", include_str!("sve_sizes.c"))]
    {
        fs::write(dir.path().join(name), text).unwrap();
    }
    let run = |job: Job, args: &str| {
        job.args(args.split(' '))
            .current_dir(dir.path())
            .check()
            .unwrap_or_else(|error| panic!("{error}"))
    };
    run(
        Job::new(llc),
        "-mtriple=aarch64-linux-gnu -mattr=+sve2 -O0 -start-after=prologepilog -filetype=obj cases.mir",
    );
    let clang = Job::new(clang).arg(format!("--ld-path={}", lld.display()));
    run(
        clang,
        "--target=aarch64-linux-gnu -march=armv9-a -O1 -fno-vectorize -static -Wall -Werror main.c cases.o",
    );
    let outcome = run(Job::new(qemu), "-cpu max,sve-default-vector-length=64 a.out");
    let text = outcome.stdout_text();
    let with = |word| text.lines().filter(|line| line.starts_with(word)).collect::<Vec<_>>();
    assert_eq!(with("wrong"), [""; 0]);
    // The rest are newer than QEMU, or are prefetches, which change nothing.
    let (confirmed, unseen) = (with("confirmed").len(), with("unseen"));
    assert!(confirmed > 1300 && unseen.len() < confirmed / 10, "{confirmed} confirmed; {unseen:?}");
}
