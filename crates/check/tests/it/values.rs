use mirlathe_check::{Checker, Verdict};

use crate::{assert_no_alarm, check, check_edits, module, verdict};

const X86: &str = "-mtriple=x86_64";
const SLOTS: &str =
    "stack: [ { id: 0, type: spill-slot, size: 4 }, { id: 1, type: spill-slot, size: 4 } ]";

#[test]
fn values_are_followed_through_spills_folds_and_calls() {
    let before = "%0:gr32 = COPY $edi; %1:gr32 = COPY $esi; CALL64pcrel32 &g, csr_64;
        %2:gr32 = SUB32rr %0, %1, implicit-def $eflags; $eax = COPY %2; RET 0, $eax";
    let after = "$ebx = COPY $edi; MOV32mr %stack.0, 1, $noreg, 0, $noreg, $esi; CALL64pcrel32 &g, csr_64;
        $ebx = SUB32rm $ebx, %stack.0, 1, $noreg, 0, $noreg, implicit-def $eflags :: (load (s32) from %stack.0);
        $eax = COPY $ebx; RET 0, $eax";
    let edits = [
        ("MOV32mr %stack.0", "MOV32mr %stack.1", "differs"),
        ("$ebx = COPY $edi", "$ebx = COPY $esi", "differs"),
        ("$eax = COPY $ebx", "", "differs"),
        ("csr_64", "csr_noregs", "differs"),
        ("&g", "&h", "differs"),
        ("SUB32rm", "XOR32rm", "differs"),
        ("SUB32rm", "NEW32rm", "undecided"),
    ];
    check(X86, SLOTS, before, after, &edits);
}

#[test]
fn a_move_between_banks_may_have_a_spill_folded_into_it() {
    let before = "%0:gr32 = MOVPDI2DIrr $xmm1; CALL64pcrel32 &g, csr_64;
        %1:vr128 = MOVDI2PDIrr %0; $xmm0 = COPY %1; RET 0, $xmm0";
    let after = "MOVPDI2DImr %stack.0, 1, $noreg, 0, $noreg, $xmm1 :: (store (s32) into %stack.0);
        CALL64pcrel32 &g, csr_64;
        $xmm0 = MOVDI2PDIrm %stack.0, 1, $noreg, 0, $noreg :: (load (s32) from %stack.0);
        RET 0, $xmm0";
    let edits = [
        ("MOVPDI2DImr", "VMOVPDI2DIZmr", "undecided"),
        ("$xmm1", "$xmm2", "differs"),
        ("MOVDI2PDIrm", "MOVQI2PQIrm", "differs"),
        ("$noreg, 0, $noreg, $xmm1", "$noreg, 4, $noreg, $xmm1", "differs"),
    ];
    check(X86, SLOTS, before, after, &edits);
    let wide = after.replace("MOVPDI2DImr", "VMOVPDI2DIZmr");
    check("-mtriple=x86_64 -mattr=+avx512f", SLOTS, before, &wide, &[]);
}

#[test]
fn two_reads_of_the_program_counter_are_two_values() {
    let cases = [
        ("riscv64", "$x10", "$x11", "AUIPC 0", "PseudoRET implicit"),
        ("aarch64", "$x0", "$x1", "ADR 0", "RET_ReallyLR implicit"),
        ("hexagon", "$r0", "$r1", "C4_addipc 0", "PS_jmpret $r31, implicit-def $pc, implicit"),
        ("amdgcn", "$sgpr0_sgpr1", "$sgpr2_sgpr3", "S_GETPC_B64", "SI_RETURN implicit"),
        ("x86_64", "$rax", "$rdx", "LEA64r $rip, 1, $noreg, 0, $noreg", "RET 0, implicit"),
    ];
    for (triple, first, second, read, exit) in cases {
        let (again, copy) = (format!("{second} = {read}"), format!("{second} = COPY {first}"));
        let body = format!("{first} = {read}; {again}; {exit} {first}, implicit {second}");
        let idle = format!("{again}; {first} = COPY {first}");
        let edits = [(&*again, &*idle, "equivalent"), (&*again, &*copy, "undecided")];
        check_edits(&format!("-mtriple={triple}"), &body, &edits);
    }
}

const LOOP: &str = "%0:gr32 = COPY $edi; %1:gr32 = COPY $esi;
    bb.1:; %2:gr32 = PHI %0, %bb.0, %3, %bb.1; %3:gr32 = PHI %1, %bb.0, %4, %bb.1;
    %4:gr32 = ADD32ri %2, 5, implicit-def $eflags; TEST32rr %4, %4, implicit-def $eflags;
    JCC_1 %bb.1, 5, implicit $eflags; bb.2:; $eax = COPY %3; RET 0, $eax";
const ALLOCATED_LOOP: &str = "bb.1:; $ecx = LEA64_32r $rdi, 1, $noreg, 5, $noreg;
    TEST32rr $ecx, $ecx, implicit-def $eflags; JCC_1 %bb.3, 4, implicit $eflags;
    bb.2:; $edi = COPY $esi; $esi = COPY $ecx; JMP_1 %bb.1; bb.3:; $eax = COPY $esi; RET 0, $eax";

#[test]
fn a_loop_reaches_a_fixed_point_across_a_split_edge_and_an_inverted_branch() {
    let edits = [
        ("$edi = COPY $esi; $esi = COPY $ecx", "$esi = COPY $ecx; $edi = COPY $esi", "differs"),
        ("$noreg, 5", "$noreg, 6", "differs"),
    ];
    check(X86, "", LOOP, ALLOCATED_LOOP, &edits);
    check(
        X86,
        "",
        LOOP,
        &format!("{LOOP};"),
        &[("%bb.1, 5", "%bb.1, 4", "differs"), ("%bb.1, 5", "%bb.1, 7", "equivalent")],
    );
}

#[test]
fn past_its_budget_a_function_is_undecided() {
    let found =
        verdict(&Checker::with_budget(0), X86, &module("", LOOP), &module("", ALLOCATED_LOOP));
    assert!(format!("{found:?}").contains("budget"), "{found:?}");
}

#[test]
fn a_narrow_write_clears_the_upper_half_and_a_narrower_one_does_not() {
    let before = "%0:gr32 = COPY $edi; %1:gr32 = MOV32rr %0; %2:gr64 = SUBREG_TO_REG 0, %1, %subreg.sub_32bit;
        $rax = COPY %2; RET 0, $rax";
    let edits = [
        ("$edi = MOV32rr $edi", "", "differs"),
        ("$edi = MOV32rr $edi", "$di = MOV16rr $di", "differs"),
    ];
    check(X86, "", before, "$edi = MOV32rr $edi; $rax = COPY $rdi; RET 0, $rax", &edits);
}

#[test]
fn an_undefined_value_may_become_any_but_not_the_other_way() {
    let (undefined, defined) =
        ("$eax = IMPLICIT_DEF; RET 0, $eax", "$eax = COPY $edi; RET 0, $eax");
    check(X86, "", undefined, defined, &[]);
    assert_eq!(
        verdict(&Checker::default(), X86, &module("", defined), &module("", undefined)).word(),
        "differs"
    );
    let zero = "$eax = XOR32rr undef $eax, undef $eax, implicit-def $eflags; RET 0, $eax";
    check(
        X86,
        "",
        zero,
        &format!("{zero};"),
        &[("undef $eax, implicit", "undef $ecx, implicit", "differs")],
    );
}

#[test]
fn reassociation_is_no_fault() {
    let before = "$x3 = ADDXrr $x0, $x1; $x0 = ADDXrr $x3, $x2; RET_ReallyLR implicit $x0";
    let after =
        "$x3 = ADDXrr $x0, $x1; $x0 = ADDXrr $x3, $x2; $x5 = COPY $x0; RET_ReallyLR implicit $x0";
    let edits = [
        ("$x1; $x0 = ADDXrr $x3, $x2", "$x2; $x0 = ADDXrr $x3, $x1", "equivalent"),
        ("$x0, $x1", "$x0, $x2", "differs"),
    ];
    check("-mtriple=aarch64", "", before, after, &edits);
}

#[test]
fn a_call_preserves_only_the_low_part_of_a_vector_register() {
    let body = |width: &str| {
        format!(
            "%0:fpr{0} = COPY ${1}0; BL &g, csr_aarch64_aapcs; ${1}0 = COPY %0; RET_ReallyLR implicit ${1}0",
            if width == "d" { 64 } else { 128 },
            width
        )
    };
    for (width, expected) in [("d", "equivalent"), ("q", "differs")] {
        let after = body(width)
            .replace(":fpr64", "")
            .replace(":fpr128", "")
            .replace("%0", &format!("${width}8"));
        assert_eq!(
            verdict(
                &Checker::default(),
                "-mtriple=aarch64",
                &module("", &body(width)),
                &module("", &after)
            )
            .word(),
            expected
        );
    }
}

#[test]
fn a_predicate_is_judged_by_what_its_user_sees() {
    let before =
        "$p0 = PTRUE_S 31, implicit $vg; $z0 = ABS_ZPmZ_S $z0, $p0, $z0; RET_ReallyLR implicit $z0";
    check(
        "-mtriple=aarch64",
        "",
        before,
        &before.replace("PTRUE_S", "PTRUE_B"),
        &[("PTRUE_B", "PTRUE_D", "differs")],
    );
}

#[test]
fn subreg_to_reg_makes_no_zeros() {
    let body =
        "%0:gr64 = COPY $rdi; %1:gr32 = COPY %0.sub_32bit; %2:gr32 = MOV32rr %1; %3:gr32 = COPY %2;
        %4:gr64 = SUBREG_TO_REG 0, %2, %subreg.sub_32bit; $rax = COPY %4; RET 0, $rax";
    let edits = [
        ("0, %2,", "0, %3,", "equivalent"),
        ("0, %2,", "0, %1,", "differs"),
        ("MOV32rr", "COPY", "differs"),
    ];
    check_edits(X86, body, &edits);
}

#[test]
fn a_value_is_passed_in_the_register_that_is_named() {
    let moved = [
        ("$rax = COPY $rsi; RET 0, $rax", "RET 0, $rsi", "differs"),
        ("0, $rax", "0, implicit $rax", "equivalent"),
    ];
    check_edits(X86, "$rax = COPY $rsi; RET 0, $rax", &moved);
    let call = "$x0 = COPY $x3; BL &g, csr_aarch64_aapcs, implicit $x0; RET_ReallyLR";
    check_edits("-mtriple=aarch64", call, &[("implicit $x0", "implicit $x3", "differs")]);
}

#[test]
fn a_predicated_write_keeps_the_old_value_and_a_predicate_eight_bits() {
    let end = "PS_jmpret $r31, implicit-def $pc, implicit $r0";
    for (old, expected) in [(", implicit $r0", "differs"), ("", "differs")] {
        let body = format!("$r0 = A2_tfr $r1; $r0 = C2_cmoveit $p0, 7{old}; {end}");
        check_edits("-mtriple=hexagon", &body, &[("$r0 = A2_tfr $r1", "", expected)]);
    }
    let through = [("$r0 = COPY $r1", "$p1 = COPY $r1; $r0 = COPY $p1", "differs")];
    check_edits("-mtriple=hexagon", &format!("$r0 = COPY $r1; {end}"), &through);
}

#[test]
fn operands_may_change_places_where_that_cannot_matter() {
    for (operation, expected) in
        [("ADDXrr", "equivalent"), ("SMULHrr", "equivalent"), ("SUBXrr", "differs")]
    {
        let body = format!("$x0 = {operation} $x1, $x2; RET_ReallyLR implicit $x0");
        check_edits("-mtriple=aarch64", &body, &[("$x1, $x2", "$x2, $x1", expected)]);
    }
    for (condition, expected) in [(4, "equivalent"), (12, "differs")] {
        let body = format!(
            "CMP32rr $edi, $esi, implicit-def $eflags; $al = SETCCr {condition}, implicit $eflags; RET 0, $al"
        );
        check_edits(X86, &body, &[("$edi, $esi", "$esi, $edi", expected)]);
    }
}

#[test]
fn another_condition_or_immediate_differs_though_the_opcode_changes_its_role() {
    let body = "$x12 = ADDI $x13, 1; BEQ $x10, $x11, %bb.2; bb.1:; PseudoRET implicit $x12; bb.2:; PseudoRET";
    let edits = [
        ("$x10, $x11", "$x11, $x10", "equivalent"),
        ("BEQ", "BLTU", "differs"),
        ("$x13, 1", "$x13, 0", "differs"),
    ];
    check_edits("-mtriple=riscv64", body, &edits);
}

#[test]
fn two_parts_of_a_register_can_be_defined_at_once() {
    let before = "%0:gpr64, %1:gpr64 = LDPXi $x0, 0 :: (load (s128)); $x0 = COPY %0; $x1 = COPY %1;
        RET_ReallyLR implicit $x0, implicit $x1";
    let after = before
        .replace(
            "%0:gpr64, %1:gpr64",
            "undef %2.sube64:xseqpairsclass, undef %2.subo64:xseqpairsclass",
        )
        .replace("%0", "%2.sube64")
        .replace("%1", "%2.subo64");
    check(
        "-mtriple=aarch64",
        "",
        before,
        &after,
        &[("COPY %2.subo64", "COPY %2.sube64", "differs")],
    );
}

#[test]
fn an_implicit_virtual_result_is_not_followed() {
    let body = "%0:gr32 = NOT32r $edi, implicit-def %1:gr32; $eax = COPY %1; RET 0, $eax";
    let [before, after] = [body, &body.replace("$edi", "$esi")].map(|body| module("", body));
    assert_eq!(verdict(&Checker::default(), X86, &before, &after).word(), "undecided");
}

#[test]
fn the_stub_that_llc_adds_does_not_change_what_counts_as_an_effect() {
    let code = "name: f\nbody: |\n  bb.0:\n    $d0 = FADDDrr $d0, $d1, implicit $fpcr\n    RET_ReallyLR implicit $d0\n";
    let with_stub =
        format!("--- |\n  define void @f() {{\n    unreachable\n  }}\n...\n---\n{code}");
    let [before, after] =
        [code, &with_stub].map(|text| mirlathe_ir::Module::parse("", text).unwrap());
    assert_eq!(
        verdict(&Checker::default(), "-mtriple=aarch64", &before, &after).word(),
        "equivalent"
    );
}

#[test]
fn a_zero_put_into_an_operation_is_no_fault() {
    let body = "$x11 = COPY $x0; $x10 = OR $x11, $x10; PseudoRET implicit $x10";
    check_edits("-mtriple=riscv64", body, &[("OR $x11", "OR $x0", "equivalent")]);
}

#[test]
fn code_behind_a_conditional_return_is_checked() {
    let body = "successors: %bb.1; PS_jmprett $p0, $r31, implicit-def $pc, implicit $r0; bb.1:; \
        $r0 = A2_not $r1; J2_jump @g, hexagoncsr, implicit $r0";
    let edits = [
        ("A2_not $r1", "A2_not $r2", "differs"),
        ("J2_jump", "PS_tailcall_i", "equivalent"),
        ("PS_jmprett $p0,", "PS_jmpret", "differs"),
    ];
    check_edits("-mtriple=hexagon", body, &edits);
}

#[test]
fn a_successor_behind_a_return_is_never_reached() {
    let body = "successors: %bb.1; RET 0; bb.1:; $eax = MOV32ri 1; RET 0, $eax";
    let [before, after] = [body, &body.replace("ri 1", "ri 2")].map(|body| module("", body));
    assert_eq!(verdict(&Checker::default(), X86, &before, &after).word(), "equivalent");
}

#[test]
fn a_conditional_write_to_a_part_keeps_what_it_names() {
    let body = "%0:predregs = C2_cmpeqi $r0, 0; undef %1.isub_hi:doubleregs = C2_cmoveit %0, -1;
        undef %1.isub_hi:doubleregs = C2_cmoveif %0, 0, implicit %1.isub_hi(tied-def 0);
        $r0 = COPY %1.isub_hi; PS_jmpret $r31, implicit-def $pc, implicit $r0";
    check_edits("-mtriple=hexagon", body, &[("%0, -1", "%0, 7", "differs")]);
}

#[test]
fn a_packet_writes_a_register_once() {
    let body = "BUNDLE implicit-def $r0, implicit-def $r1 {; $r0 = A2_tfrsi 5; $r1 = A2_tfrsi 6; };
        PS_jmpret $r31, implicit-def $pc, implicit $r0, implicit $r1";
    check_edits(
        "-mtriple=hexagon",
        body,
        &[("$r1 = A2", "$r0 = A2_tfrsi 5; $r1 = A2", "undecided")],
    );
}

#[test]
fn a_flag_whose_poison_is_not_known_raises_no_alarm() {
    let before = "%0:gpr = COPY $x10; %1:gpr = nsw ADDW %0, %0; %2:gpr = ANDI %1, 6; $x10 = COPY %2
        PseudoRET implicit $x10";
    assert_no_alarm("-mtriple=riscv64", before, &before.replace("ADDW", "ADD"));
}

#[test]
fn a_copy_of_a_register_has_the_upper_bits_of_its_last_write() {
    let start = "%0:gr32 = COPY $edi; $eax = COPY $esi; $edx = MOV32ri 0
        DIV32r %0, implicit-def $eax, implicit-def $edx, implicit-def $eflags, implicit $eax, implicit $edx
        %1:gr32 = COPY $edx";
    let end = "%3:gr64 = SUBREG_TO_REG 0, %2, %subreg.sub_32bit; $rax = COPY %3; RET 0, $rax";
    let before = format!("{start}; %2:gr32 = ADD32ri %1, 0, implicit-def dead $eflags; {end}");
    let after = format!("{start}; %2:gr32 = COPY %1; {end}");
    check(X86, "", &before, &after, &[("COPY $edx", "COPY $edi", "differs")]);
}

#[test]
fn accesses_that_have_changed_places_are_made_to_meet() {
    let (store, load) =
        ("SW $x12, $x10, 1020 :: (store (s32))", "$x13 = LW $x11, 36 :: (load (s32))");
    let [before, after] = [[store, load], [load, store]]
        .map(|[a, b]| module("", &format!("{a}; {b}; $x10 = COPY $x13; PseudoRET implicit $x10")));
    let found = verdict(&Checker::default(), "-mtriple=riscv64", &before, &after);
    assert!(matches!(&found, Verdict::Differs(it) if it.counterexample.is_some()), "{found:?}");
}
