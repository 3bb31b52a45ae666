//! Choosing a target, and what a function makes of it.

use mirlathe_ir::{Branch, Flow, Module};
use mirlathe_targets::{Origin, Reserved, Target, TargetSpec};

use crate::{inst, module, subtarget, target};

const RUN: &str = "# RUN: llc --mtriple aarch64 -mcpu=neoverse-v1 %s\n";
const BODY: &str = "---\nname: f\nbody: |\n  bb.0:\n    $x0 = ADDXri $x1, 1, 0\n";

fn with_ir(triple: &str, attributes: &str) -> String {
    format!(
        "--- |\n  target triple = \"{triple}\"\n  define void @f() {attributes} {{ ret void }}\n...\n{BODY}"
    )
}

fn resolve(flags: &str, text: &str) -> (Target, Module) {
    let module = Module::parse("f.mir", text).unwrap();
    (Target::resolve(&TargetSpec::from_words(flags.split(' ')), &module), module)
}

#[test]
fn flags_go_before_the_module_and_that_before_the_run_line() {
    let chosen = |flags, text: &str| {
        let (target, _) = resolve(flags, text);
        (target.triple().to_owned(), target.spec().cpu.is_some(), target.origin())
    };
    let both = format!("{RUN}{}", with_ir("arm64-apple-ios", ""));
    assert_eq!(chosen("-march=x86-64", &both), ("x86_64-apple-ios".into(), false, Origin::Flags));
    assert_eq!(chosen("", &both), ("arm64-apple-ios".into(), true, Origin::Module));
    assert_eq!(chosen("", &format!("{RUN}{BODY}")), ("aarch64".into(), true, Origin::RunLine));
    assert_eq!(chosen("", BODY).2, Origin::Host);
}

#[test]
fn only_a_guess_has_to_fit() {
    let fits = |flags, text: &str| {
        let (target, module) = resolve(flags, text);
        target.check_fit(&module).map_err(|error| error.to_string())
    };
    assert_eq!(fits("", &format!("{RUN}{BODY}")), Ok(()));
    assert_eq!(fits("-mtriple=hexagon", BODY), Ok(()));
    assert!(
        fits("", &format!("# RUN: llc -mtriple=hexagon\n{BODY}")).unwrap_err().contains("`ADDXri`")
    );
}

#[test]
fn features_imply_others_and_flags_have_the_last_word() {
    let text = with_ir("aarch64", r#""target-features"="+sve2" "tune-cpu"="a64fx""#);
    let of = |flags| {
        let (target, module) = resolve(flags, &text);
        target.subtarget(&module, &module.functions[0])
    };
    assert!(of("").has_feature("sve") && !of("-mattr=-sve").has_feature("sve2"));
    assert_eq!((of("").cpu(), of("").tune_cpu()), ("generic", "a64fx"));
    assert!(
        subtarget("-mtriple=x86_64").has_feature("sse2")
            && !subtarget("-mtriple=i686").has_feature("sse2")
    );
}

#[test]
fn reserved_registers_follow_features_systems_and_frames() {
    let cases = [
        ("-mtriple=x86_64", "esp", Reserved::Yes),
        ("-mtriple=x86_64", "ebp", Reserved::Depends),
        ("-mtriple=x86_64", "rbx", Reserved::No),
        ("-mtriple=x86_64", "xmm16", Reserved::Yes),
        ("-mtriple=x86_64 -mcpu=x86-64-v4", "xmm16", Reserved::No),
        ("-mtriple=aarch64", "x18", Reserved::No),
        ("-mtriple=aarch64 -mattr=+reserve-x18", "w18", Reserved::Yes),
        ("-mtriple=arm64-apple-ios15", "x18", Reserved::Yes),
        ("-mtriple=riscv32 -mattr=+e", "x16", Reserved::Yes),
        ("-mtriple=amdgcn", "vgpr3", Reserved::No),
        ("-mtriple=amdgcn", "vgpr200", Reserved::Depends),
    ];
    for (flags, name, expected) in cases {
        let subtarget = subtarget(flags);
        let reg = subtarget.table().unwrap().register(name).unwrap();
        assert_eq!(subtarget.reserved(reg), expected, "{flags} {name}");
    }
    let module =
        Module::parse("", "name: f\nstack:\n  - { id: 0, type: variable-sized }\n").unwrap();
    let dynamic = target("-mtriple=x86_64").subtarget(&module, &module.functions[0]);
    assert_eq!(
        dynamic.reserved(dynamic.table().unwrap().register("rbx").unwrap()),
        Reserved::Depends
    );
}

#[test]
fn what_does_not_fit_its_entry_is_opaque() {
    let is_known = |line| subtarget("-mtriple=x86_64").describe(&inst(line)).is_some();
    assert!(is_known("$eax = ADD32rr $eax, $ecx, implicit-def $eflags"));
    for line in
        ["$eax = ADD32rr $eax, $ecx", "$eax = MOV32rr $ecx, 1", "$eax = MOV32rr $new", "NEW"]
    {
        assert!(!is_known(line), "{line}");
    }
    assert!(subtarget("-mtriple=sparc").describe(&inst("NOP")).is_none());
}

#[test]
fn branches_invert_and_jumps_are_branches() {
    let cases = [
        ("-mtriple=x86_64", "JCC_1 %bb.0, 4, implicit $eflags", "JCC_1 %bb.0, 5, implicit $eflags"),
        ("-mtriple=aarch64", "Bcc 11, %bb.0, implicit $nzcv", "Bcc 10, %bb.0, implicit $nzcv"),
        ("-mtriple=riscv64", "BGEU $x1, $x2, %bb.0", "BLTU $x1, $x2, %bb.0"),
        (
            "-mtriple=hexagon",
            "J2_jumpt $p0, %bb.0, implicit-def $pc",
            "J2_jumpf $p0, %bb.0, implicit-def $pc",
        ),
        (
            "-mtriple=amdgcn",
            "S_CBRANCH_EXECZ %bb.0, implicit $exec",
            "S_CBRANCH_EXECNZ %bb.0, implicit $exec",
        ),
    ];
    for (flags, branch, opposite) in cases {
        let (flow, function) = (subtarget(flags), &module(branch).functions[0]);
        let block = function.layout().entry().unwrap();
        assert_eq!(flow.branch(&inst(branch)), Some(Branch::Conditional(block)));
        assert_eq!(flow.inverted(&inst(branch)), Some(inst(opposite)));
        assert_eq!(flow.branch(&flow.jump(function, block).unwrap()), Some(Branch::Jump(block)));
    }
}

#[test]
fn the_narrow_vcc_that_llc_cannot_read_is_widened() {
    let line = "$vgpr0 = V_CNDMASK_B32_e32 0, $vgpr1, implicit $vcc_lo, implicit $exec";
    let mut module = module(line);
    target("-mtriple=amdgcn -mcpu=gfx1100").repair(&mut module);
    assert!(module.print().contains(&line.replace("vcc_lo", "vcc")));
}

#[test]
fn a_hexagon_tail_call_gets_the_operand_that_llc_misses() {
    let mut module = module("J2_jump &next, hexagoncsr");
    target("-mtriple=hexagon").repair(&mut module);
    assert!(module.print().contains("J2_jump &next, hexagoncsr, implicit-def $pc\n"));
}
