//! What the second side tells later passes: it may be less than the first tells them, but not more.

use crate::{check, check_edits};

const X86: &str = "-mtriple=x86_64";
const LIVE: &str = "tracksRegLiveness: true";

#[test]
fn a_flag_may_be_lost_but_not_gained() {
    let body = "$eax = nsw ADD32rr $eax, $esi, implicit-def dead $eflags; RET 0, $eax";
    check_edits(
        X86,
        body,
        &[
            ("nsw ", "", "equivalent"),
            ("nsw", "nuw nsw", "differs"),
            ("nsw", "frame-setup nsw", "equivalent"),
        ],
    );
    let generic = "%0:_(s32) = COPY $s0; %1:_(s32) = COPY %0; %2:_(s32) = nnan G_FADD %1, %1; $s0 = COPY %2; RET_ReallyLR implicit $s0";
    let edits = [
        ("nnan ", "", "equivalent"),
        ("nnan", "ninf", "undecided"),
        ("COPY %0", "nnan COPY %0", "undecided"),
    ];
    check_edits("-mtriple=aarch64", generic, &edits);
}

#[test]
fn a_memory_operand_may_say_less_but_nothing_new() {
    let body = "$eax = MOV32rm $rdi, 1, $noreg, 0, $noreg :: (non-temporal load (s32) from `ptr null` + 8); RET 0, $eax";
    let edits = [
        ("non-temporal ", "", "equivalent"),
        (" from `ptr null` + 8", "", "equivalent"),
        ("+ 8", "+ 8, align 1", "equivalent"),
        ("+ 8", "+ 8, align 8", "undecided"),
        ("+ 8", "+ 12", "undecided"),
        ("+ 8", "+ 8, addrspace 256", "undecided"),
        ("non-temporal", "invariant", "undecided"),
        ("non-temporal", "dereferenceable", "undecided"),
        ("(s32)", "(s8)", "undecided"),
    ];
    check_edits(X86, body, &edits);
}

#[test]
fn a_new_load_needs_more_than_its_own_word_that_it_is_safe() {
    let load =
        "$ecx = MOV32rm $rdi, 1, $noreg, 0, $noreg :: (dereferenceable invariant load (s32)); RET";
    check_edits(X86, "RET 0", &[("RET", load, "undecided")]);
}

#[test]
fn a_division_stays_behind_its_guard() {
    let start = "%0:_(s32) = COPY $w0; %1:_(s32) = COPY $w1; %2:_(s1) = G_TRUNC %1";
    let (divide, branch) = ("%3:_(s32) = G_SDIV %0, %1", "G_BRCOND %2, %bb.2; bb.1:");
    let end = "$w0 = COPY %3; RET_ReallyLR implicit $w0; bb.2:; RET_ReallyLR";
    let (guarded, hoisted) = (format!("{branch}; {divide}"), format!("{divide}; {branch}"));
    let body = format!("{start}; {guarded}; {end}");
    check_edits("-mtriple=aarch64", &body, &[(&guarded, &hoisted, "differs")]);
    let [body, guarded, hoisted] = [body, guarded, hoisted].map(|it| it.replace("G_SDIV", "G_MUL"));
    check_edits("-mtriple=aarch64", &body, &[(&guarded, &hoisted, "equivalent")]);
}

#[test]
fn a_register_that_is_called_free_loses_its_value() {
    let body = "liveins: $edi; $ecx = COPY $edi; $eax = COPY $edi; bb.1:; liveins: $eax, $ecx;
        $eax = SUB32rr $eax, $ecx, implicit-def $eflags; RET 0, $eax";
    let live = |body: &str| {
        let lines = body.replace("; ", "\n    ").replace(";\n", "\n");
        mirlathe_ir::Module::parse(
            "",
            format!("name: f\n{LIVE}\nbody: |\n  bb.0:\n    {}", lines.replace("    bb.", "  bb.")),
        )
        .unwrap()
    };
    for (old, new, expected) in [
        ("$eax = COPY $edi", "$eax = COPY killed $edi", "equivalent"),
        ("implicit-def", "implicit-def dead", "equivalent"),
        ("$ecx = COPY $edi", "$ecx = COPY killed $edi", "undecided"),
        ("$ecx = COPY", "dead $ecx = COPY", "undecided"),
        ("$eax, $ecx;", "$eax;", "undecided"),
        ("$eax = COPY $edi", "$eax = COPY $edi, implicit-def $ecx", "differs"),
        ("0, $eax", "0, renamable $eax", "undecided"),
        ("$eax, $ecx,", "$eax, undef $ecx,", "differs"),
    ] {
        let after = live(&body.replacen(old, new, 1));
        let found = crate::verdict(&Default::default(), X86, &live(body), &after);
        assert_eq!(found.word(), expected, "{new}: {found:?}");
    }
}

#[test]
fn a_call_destroys_what_it_did() {
    let body = "CALL64pcrel32 &g, csr_64, implicit-def $rsp, implicit-def $rbx; RET 0";
    let edits = [
        ("csr_64", "csr_noregs", "equivalent"),
        ("csr_64", "csr_64_allregs", "undecided"),
        (", implicit-def $rbx", "", "undecided"),
    ];
    check_edits(X86, body, &edits);
}

#[test]
fn a_value_does_not_survive_what_may_touch_any_register() {
    let before = "%0:vr128 = COPY $xmm1; FXRSTOR $rdi, 1, $noreg, 0, $noreg, implicit-def $fpsw, implicit-def $fpcw; $xmm0 = COPY %0; RET 0, $xmm0";
    let kept = "$xmm2 = COPY $xmm1; FXRSTOR $rdi, 1, $noreg, 0, $noreg, implicit-def $fpsw, implicit-def $fpcw; $xmm0 = COPY $xmm2";
    check_edits(X86, before, &[(&before[..before.find("; RET").unwrap()], kept, "undecided")]);
}

#[test]
fn flags_that_an_instruction_leaves_are_followed_through_it() {
    let body = "CMP32rr $edi, $esi, implicit-def $eflags; $ecx = INC32r $ecx, implicit-def $eflags;
        $al = SETCCr 2, implicit $eflags; RET 0, $al";
    check_edits(
        X86,
        body,
        &[
            ("$edi, $esi", "$edi, $edx", "differs"),
            ("$ecx = INC32r $ecx", "$edx = INC32r $edx", "equivalent"),
        ],
    );
    let body = "CMP32rr $edi, $esi, implicit-def $eflags; $edx = SHL32rCL $edx, implicit-def $eflags, implicit $cl;
        $al = SETCCr 4, implicit $eflags; RET 0, $al";
    check_edits(X86, body, &[("$edi, $esi", "$edi, $eax", "differs")]);
}

#[test]
fn an_access_does_not_pass_a_change_of_the_stack_pointer() {
    let (load, pop) =
        ("$rax = MOV64rm $rbp, 1, $noreg, -8, $noreg :: (load (s64))", "$rsp = COPY $rbp");
    let (order, swapped) = (format!("{load}; {pop}"), format!("{pop}; {load}"));
    check(
        X86,
        "",
        &format!("{order}; RET 0, $rax"),
        &format!("{order}; RET 0, $rax"),
        &[(&order, &swapped, "undecided")],
    );
}

#[test]
fn a_copy_on_a_processor_that_is_not_known_may_leave_anything_above_it() {
    let body = "$w0 = ORRWrs $wzr, $w1, 0, implicit-def $x0; RET_ReallyLR implicit $x0";
    for (cpu, expected) in
        [("generic", "equivalent"), ("apple-m2", "differs"), ("native", "differs")]
    {
        let edit = ("ORRWrs $wzr, $w1, 0", "COPY $w1", expected);
        check_edits(&format!("-mtriple=aarch64 -mcpu={cpu}"), body, &[edit]);
    }
}

#[test]
fn a_conditional_move_keeps_only_an_old_value_that_it_names() {
    let body =
        "%0:intregs = COPY $r1; %0 = A2_tfrf $p0, $r2, implicit %0(tied-def 0); $r0 = COPY %0;
        PS_jmpret $r31, implicit-def $pc, implicit $r0";
    check_edits("-mtriple=hexagon", body, &[(", implicit %0(tied-def 0)", "", "differs")]);
}

#[test]
fn an_instruction_must_be_one_that_can_stand_there() {
    let header = "stack: [ { id: 0, size: 4, alignment: 4 } ]";
    let body = "$r1 = PS_fi %stack.0, 0; S2_storeri_io $r1, 0, $r2 :: (volatile store (s32) into %stack.0);
        PS_jmpret $r31, implicit-def $pc";
    let edits = [
        ("PS_fi", "S2_asr_i_r", "undecided"),
        ("S2_storeri_io", "S2_storerinew_io", "undecided"),
        ("$r31", "$r0", "differs"),
    ];
    check("-mtriple=hexagon", header, body, body, &edits);
}

#[test]
fn a_folded_offset_must_fit_its_field() {
    let riscv =
        "$x11 = ADDI $x10, 1000; $x10 = LD $x11, 1000 :: (load (s64)); PseudoRET implicit $x10";
    let arm = "$x1 = ADDXri $x0, 100, 0; $x0 = LDURXi $x1, 100 :: (load (s64)); RET_ReallyLR implicit $x0";
    for (triple, body, [base, other], part) in
        [("riscv64", riscv, ["$x11", "$x10"], 1000), ("aarch64", arm, ["$x1", "$x0"], 100)]
    {
        for (own, expected) in [(part, "equivalent"), (2 * part, "undecided")] {
            let (old, new) = (format!("{base}, {own}"), format!("{other}, {}", own + part));
            let body = body.replace(&format!("{base}, {part}"), &old);
            check_edits(&format!("-mtriple={triple}"), &body, &[(&old, &new, expected)]);
        }
    }
}

#[test]
fn an_opcode_that_allows_more_is_not_gained() {
    let body = "$xmm0 = nofpexcept MAXSDrr $xmm0, $xmm1, implicit $mxcsr;
        MOVAPSmr $rdi, 1, $noreg, 0, $noreg, $xmm2 :: (store (s128)); RET 0, $xmm0";
    let edits = [("MAXSDrr", "MAXCSDrr", "undecided"), ("MOVAPSmr", "MOVNTPSmr", "undecided")];
    check_edits(X86, body, &edits);
}

#[test]
fn inactive_lanes_belong_to_the_caller() {
    let body = "$vgpr0 = COPY $vgpr1; SI_RETURN implicit $vgpr0";
    check_edits("-mtriple=amdgcn -mcpu=gfx90a", body, &[("COPY", "WWM_COPY", "undecided")]);
}
