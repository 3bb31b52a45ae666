//! One instruction for each thing that is read from `TSFlags` or derived by a rule.

use mirlathe_ir::Module;
use mirlathe_semantics::{
    Above, Access, Effects, Footprint, Lanes, Machine, Synchronization, Violation,
};
use mirlathe_targets::{Target, TargetSpec};

const X86: &str = "-mtriple=x86_64 -mattr=+avx512vl";
const GPU: &str = "-mtriple=amdgcn -mcpu=gfx90a";
const AT_RDI: &str = "$rdi, 1, $noreg, 0, $noreg";

fn decode(flags: &str, line: &str) -> (Footprint, Vec<Violation>) {
    let module = Module::parse("", format!("name: f\nbody: |\n  bb.0:\n    {line}\n")).unwrap();
    let function = &module.functions[0];
    let subtarget =
        Target::new(&TargetSpec::from_words(flags.split(' '))).subtarget(&module, function);
    let (machine, data) = (
        Machine::new(&subtarget).unwrap(),
        &function[function.layout().all_insts().next().unwrap()],
    );
    let instruction = machine.decode(function, data).unwrap_or_else(|| panic!("{line} is opaque"));
    let violations = machine.violations(function, data, &instruction).to_vec();
    (instruction.footprint, violations)
}

fn access(flags: &str, line: &str) -> Access {
    decode(flags, line).0.access.unwrap()
}

#[test]
fn the_bits_above_a_result_are_unknown_unless_a_rule_says_otherwise() {
    for (flags, line, above) in [
        (X86, "$eax = NOT32r $eax", Above::Cleared),
        (X86, "$al = NOT8r $al", Above::Kept),
        (X86, "$xmm0 = PXORrr $xmm0, $xmm1", Above::Kept),
        (X86, "$xmm0 = VPXORrr $xmm0, $xmm1", Above::Cleared),
        (X86, "$xmm0 = COPY $xmm1", Above::Cleared),
        ("-mtriple=x86_64", "$xmm0 = COPY $xmm1", Above::Kept),
        (X86, "$eax = RDSSPD $eax, implicit $ssp", Above::Unknown),
        ("-mtriple=aarch64", "$s0 = FNEGSr $s1", Above::Cleared),
        ("-mtriple=riscv64 -mattr=+d", "$f0_f = FSGNJ_S $f1_f, $f1_f", Above::Unknown),
    ] {
        assert_eq!(decode(flags, line).0.writes[0].above, above, "{line}");
    }
}

#[test]
fn an_access_has_the_size_and_the_alignment_of_its_opcode() {
    for (flags, line, bytes, alignment) in [
        (X86, format!("$xmm0 = MOVAPSrm {AT_RDI}"), 16, 16),
        (X86, format!("$xmm0 = MOVUPSrm {AT_RDI}"), 16, 1),
        (X86, format!("$xmm0 = PXORrm $xmm0, {AT_RDI}"), 16, 16),
        (X86, format!("$xmm0 = VPXORrm $xmm0, {AT_RDI}"), 16, 1),
        ("-mtriple=aarch64", "$x0, $x1 = LDPXi $x2, 0".to_owned(), 16, 1),
        ("-mtriple=riscv64", "$x10 = LHU $x10, 0".to_owned(), 2, 1),
        ("-mtriple=hexagon", "$d0 = L2_loadrd_io $r0, 0".to_owned(), 8, 8),
    ] {
        let access = access(flags, &line);
        assert_eq!((access.size.unwrap().most, access.alignment), (bytes, alignment), "{line}");
    }
}

#[test]
fn an_access_is_plain_only_if_its_memory_operands_cover_it() {
    let load =
        |memory: &str| access(X86, &format!("$rax = MOV64rm {AT_RDI} {memory}")).synchronization;
    assert_eq!(load(":: (load (s64))"), Synchronization::Plain);
    assert_eq!(load(":: (volatile load (s64))"), Synchronization::Volatile);
    assert_eq!(load(":: (load (s32))"), Synchronization::Unstated);
    assert_eq!(load(""), Synchronization::Unstated);
    let locked = format!("LOCK_INC32m {AT_RDI}, implicit-def $eflags :: (load store (s32))");
    assert!(matches!(access(X86, &locked).synchronization, Synchronization::Atomic { .. }));
}

#[test]
fn a_mask_or_a_predicate_makes_an_access_partial() {
    assert!(access(X86, &format!("VMOVUPSZ128mrk {AT_RDI}, $k1, $xmm0")).is_masked);
    assert!(!access(X86, &format!("VMOVUPSZ128mr {AT_RDI}, $xmm0")).is_masked);
    let (predicated, _) = decode("-mtriple=hexagon", "$r0 = L2_ploadrit_io $p0, $r1, 0");
    assert!(predicated.access.unwrap().is_masked && predicated.writes[0].is_conditional);
}

#[test]
fn side_effects_reach_all_registers_unless_the_opcode_is_listed() {
    let reaches = |line: &str| decode(X86, line).0.has(Effects::UNNAMED_REGISTERS);
    assert!(reaches(&format!("FXRSTOR {AT_RDI}, implicit-def $fpsw, implicit-def $fpcw")));
    assert!(!reaches("MFENCE"));
}

#[test]
fn lanes_are_apart_unless_they_are_read_across() {
    for (line, lanes) in [
        ("$sgpr0 = S_MOV_B32 1", None),
        ("$vgpr0 = V_NOT_B32_e32 $vgpr1, implicit $exec", Some(Lanes::Apart)),
        ("$vcc = V_CMP_EQ_U32_e64 $vgpr0, $vgpr1, implicit $exec", Some(Lanes::Compares)),
        (
            "$vgpr0 = V_MOV_B32_dpp $vgpr0, $vgpr1, 1, 15, 15, 0, implicit $exec",
            Some(Lanes::ReadsAll),
        ),
    ] {
        assert_eq!(decode(GPU, line).0.lanes, lanes, "{line}");
    }
}

#[test]
fn constraints_come_from_the_opcode_whatever_the_text_says() {
    let violations = |flags, line| decode(flags, line).1;
    assert_eq!(violations("-mtriple=aarch64", "$w0 = STXRW $w1, $x2"), []);
    assert_eq!(violations("-mtriple=aarch64", "$w1 = STXRW $w1, $x2"), [Violation::EarlyClobber]);
    assert_eq!(violations("-mtriple=aarch64", "$x0, $x0 = LDPXi $x2, 0"), [Violation::Overlap]);
    assert_eq!(violations(X86, "$al = MOV8rr $ah"), []);
    assert!(matches!(violations(X86, "$sil = MOV8rr $ah")[..], [Violation::Encoding(_)]));
    assert!(matches!(
        violations("-mtriple=x86_64", "$xmm0 = VPXORrr $xmm0, $xmm1")[..],
        [Violation::Feature(_)]
    ));
}
