use mirlathe_check::Checker;
use mirlathe_ir::Module;

use crate::{module, verdict};

/// The verdict on two functions, each a header and lines that are parted by semicolons.
fn word(triple: &str, sides: [(&str, &str); 2]) -> &'static str {
    let [before, after] = sides.map(|(header, body)| {
        let lines = body.replace("; ", "\n    ");
        Module::parse("", format!("name: f\n{header}\nbody: |\n  bb.0:\n    {lines}")).unwrap()
    });
    verdict(&Checker::default(), &format!("-mtriple={triple}"), &before, &after).word()
}

#[test]
fn callee_saved_registers_count_once_the_frame_is_laid_out() {
    for (is_final, expected) in [(false, "equivalent"), (true, "differs")] {
        let header = &*format!("frameInfo: {{ isCalleeSavedInfoValid: {is_final} }}");
        for before in ["$rcx = MOV64ri 1; RET 0", "RET 0"] {
            let found = word("x86_64", [(header, before), (header, "$rbx = MOV64ri 1; RET 0")]);
            assert_eq!(found, expected, "{before}");
        }
    }
}

#[test]
fn without_a_word_on_the_frame_the_first_side_shows_what_is_preserved() {
    for (before, after, expected) in [
        ("%0:gr64 = MOV64ri 1; RET 0", "$rbx = MOV64ri 1; RET 0", "equivalent"),
        ("$rbx = MOV64ri 1; $rbx = MOV64ri 2; RET 0", "$rbx = MOV64ri 1; RET 0", "equivalent"),
        ("$rcx = MOV64ri 1; RET 0", "$rbx = MOV64ri 1; RET 0", "differs"),
        (
            "$r10 = COPY $rbx; $rbx = MOV64ri 1; $rbx = COPY $r10; RET 0",
            "$rbx = MOV64ri 1; RET 0",
            "differs",
        ),
    ] {
        assert_eq!(word("x86_64", [("", before), ("", after)]), expected, "{before} to {after}");
    }
}

#[test]
fn a_value_that_leaves_its_slot_for_a_vector_register_is_followed() {
    let slot = "stack: [ { id: 0, type: spill-slot, size: 8 } ]";
    let spilled = "MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rdi; \
        $rax = MOV64rm %stack.0, 1, $noreg, 0, $noreg; RET 0, $rax";
    for (source, expected) in [("$rdi", "equivalent"), ("$rsi", "differs")] {
        let parked =
            format!("$xmm0 = MOV64toPQIrr {source}; $rax = MOVPQIto64rr $xmm0; RET 0, $rax");
        assert_eq!(word("x86_64", [(slot, spilled), ("", &parked)]), expected);
    }
}

#[test]
fn a_dropped_spill_is_traced_to_its_slot() {
    let [before, after] =
        ["%0:gr64 = COPY $rdi; $rax = COPY %0", "$rax = MOV64rm %stack.3, 1, $noreg, 0, $noreg"]
            .map(|code| {
                module(
                    "stack: [ { id: 3, type: spill-slot, size: 8 } ]",
                    &format!("{code}; RET 0, $rax"),
                )
            });
    let found = verdict(&Checker::default(), "-mtriple=x86_64", &before, &after);
    assert!(format!("{found:?}").contains("from %stack.3, where nothing was stored"), "{found:?}");
}

#[test]
fn objects_are_paired_by_their_rows() {
    let [before, after] = [[0, 1], [5, 0]].map(|[a, b]| {
        let rows = format!("stack: [ {{ id: {a}, size: 8 }}, {{ id: {b}, size: 8 }} ]");
        (
            rows,
            format!(
                "$x10 = ADDI %stack.{a}, 0; $x11 = ADDI %stack.{b}, 0; PseudoRET implicit $x10"
            ),
        )
    });
    assert_eq!(word("riscv64", [(&before.0, &before.1), (&after.0, &after.1)]), "equivalent");
}

#[test]
fn a_slot_must_suit_its_accesses() {
    let copied = "%0:vr128 = COPY $xmm1; $xmm0 = COPY %0; RET 0, $xmm0";
    for (opcode, alignment, expected) in
        [("MOVAPS", 16, "equivalent"), ("MOVUPS", 4, "equivalent"), ("MOVAPS", 4, "undecided")]
    {
        let slot = format!("stack: [ {{ id: 0, size: 16, alignment: {alignment} }} ]");
        let spilled = format!(
            "{opcode}mr %stack.0, 1, $noreg, 0, $noreg, $xmm1; \
             $xmm0 = {opcode}rm %stack.0, 1, $noreg, 0, $noreg; RET 0, $xmm0"
        );
        assert_eq!(word("x86_64", [("", copied), (&slot, &spilled)]), expected, "{opcode}");
    }
    let copied = "%0:zpr = COPY $z1; $z0 = COPY %0; RET_ReallyLR implicit $z0";
    let spilled = "STR_ZXI $z1, %stack.0, 0; $z0 = LDR_ZXI %stack.0, 0; RET_ReallyLR implicit $z0";
    for (stack, expected) in [("scalable-vector", "equivalent"), ("default", "undecided")] {
        let slot = format!("stack: [ {{ id: 0, type: spill-slot, size: 16, stack-id: {stack} }} ]");
        assert_eq!(
            word("aarch64 -mattr=+sve", [("", copied), (&slot, spilled)]),
            expected,
            "{stack}"
        );
    }
}

#[test]
fn an_odd_argument_on_the_stack_takes_only_its_own_bytes() {
    let call = "MOV64mi32 $rsp, 1, $noreg, 0, $noreg, 7; CALL64pcrel32 &g, csr_64, implicit $rsp";
    let operands =
        "implicit-def $rsp, implicit-def $eflags, implicit-def $ssp, implicit $rsp, implicit $ssp";
    let before = format!(
        "ADJCALLSTACKDOWN64 8, 0, 0, {operands}; {call}; ADJCALLSTACKUP64 8, 0, {operands}; RET 0"
    );
    let after = format!(
        "frame-setup PUSH64r undef $rax, implicit-def $rsp, implicit $rsp; {call}; \
        $rax = frame-destroy POP64r implicit-def $rsp, implicit $rsp; RET 0"
    );
    let headers = [
        "adjustsStack: true, hasCalls: true, isCalleeSavedInfoValid: false",
        "adjustsStack: true, hasCalls: true, stackSize: 8, maxCallFrameSize: 8, isCalleeSavedInfoValid: true",
    ];
    let [old, new] = headers.map(|it| format!("frameInfo: {{ {it} }}"));
    assert_eq!(word("x86_64", [(&old, &before), (&new, &after)]), "equivalent");
    assert_eq!(
        word("x86_64", [(&old, &before), (&new, &after.replace("$noreg, 0,", "$noreg, 8,"))]),
        "differs"
    );
}
