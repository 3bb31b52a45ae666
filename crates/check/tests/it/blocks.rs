use mirlathe_check::Checker;
use mirlathe_ir::Module;

use crate::{check, verdict};

const X86: &str = "-mtriple=x86_64-linux";
const ARGUMENTS: &str = "%0:_(p0) = COPY $rdi; %1:_(p0) = COPY $rsi; %2:_(s64) = COPY $rdx";
const PASSED: &str = "csr_64, implicit $rsp, implicit $rdi, implicit $rsi, implicit $rdx";

fn generic(opcode: &str) -> String {
    format!("{ARGUMENTS}; {opcode} %0, %1, %2, 0 :: (store (s8)), (load (s8)); RET 0")
}

#[test]
fn a_move_may_not_become_a_copy() {
    let call = format!("CALL64pcrel32 &memmove, {PASSED}; RET 0");
    let (wrong, right) = ("undecided|differs", "equivalent");
    check(X86, "", &generic("G_MEMMOVE"), &call, &[("memmove", "memcpy", wrong)]);
    check(X86, "", &generic("G_MEMCPY"), &call, &[("memmove", "memcpy", right)]);
}

#[test]
fn a_copy_may_say_nothing_new() {
    let before = generic("G_MEMMOVE").replace("(store", "(volatile store");
    let edits = [
        ("G_MEMMOVE", "G_MEMCPY", "undecided|differs"),
        ("volatile ", "", "undecided|differs"),
        ("(load (s8))", "(load (s8), align 16)", "undecided|differs"),
        ("%2, 0", "%2, 1", "undecided|differs"),
    ];
    check(X86, "", &before, &before, &edits);
}

#[test]
fn an_inline_copy_may_not_become_a_call() {
    let before = generic("G_MEMCPY_INLINE").replace("%2, 0", "%2");
    let call =
        format!("$rdi = COPY %0; $rsi = COPY %1; $rdx = COPY %2; CALL64pcrel32 &memcpy, {PASSED}");
    let edits = [("G_MEMCPY_INLINE %0, %1, %2 :: (store (s8)), (load (s8))", &*call, "undecided")];
    check(X86, "", &before, &before, &edits);
}

#[test]
fn a_tail_call_may_not_copy_a_variable() {
    let before = generic("G_MEMCPY").replace("COPY $rsi", "G_FRAME_INDEX %stack.0");
    let call = format!("CALL64pcrel32 &memcpy, {PASSED}; RET 0");
    let after = format!("$rsi = LEA64r %stack.0, 1, $noreg, 0, $noreg; {call}");
    let edits = [(&*call, &*format!("TCRETURNdi64 &memcpy, 0, {PASSED}"), "undecided|differs")];
    check(X86, "stack: [ { id: 0, size: 8, alignment: 8 } ]", &before, &after, &edits);
}

fn file(ir: &str, header: &str, body: &str) -> Module {
    let lines: String = body.split(';').map(|line| format!("    {}\n", line.trim())).collect();
    let text = format!("--- |\n  {ir}\n...\n---\nname: f\n{header}\nbody: |\n  bb.0:\n{lines}");
    Module::parse("test.mir", text).unwrap()
}

#[test]
fn a_variable_is_lost_once_it_has_been_below_the_stack_pointer() {
    let (ir, flags) = ("define i64 @f(i64 %x) nounwind { unreachable }", "-mtriple=riscv64-linux");
    let stack = "stack: [ { id: 0, offset: -16, size: 16, alignment: 16 } ]";
    let before =
        file(ir, stack, "SD $x10, %stack.0, 0; $x10 = LD %stack.0, 0; PseudoRET implicit $x10");
    let word = |between: &str| {
        let body = format!(
            "$x2 = frame-setup ADDI $x2, -16; SD $x10, $x2, 0; {between}; $x10 = LD $x2, 0
            ; $x2 = frame-destroy ADDI $x2, 16; PseudoRET implicit $x10"
        );
        let after = file(ir, &format!("frameInfo: {{ stackSize: 16 }}\n{stack}"), &body);
        verdict(&Checker::default(), flags, &before, &after).word()
    };
    assert_eq!(word(""), "equivalent");
    assert_eq!(word("$x2 = ADDI $x2, 16; $x2 = ADDI $x2, -16"), "differs");
}

#[test]
fn slots_are_not_shared_across_setjmp_whatever_the_header_says() {
    let stack =
        "stack: [ { id: 0, type: spill-slot, size: 8 }, { id: 1, type: spill-slot, size: 8 } ]";
    let body = "STRXui $x0, %stack.0, 0; BL @g, csr_aarch64_aapcs, implicit-def $lr; $x0 = LDRXui %stack.0, 0
        ; $x0 = ADDXri $x0, 1, 0; STRXui $x0, %stack.1, 0; BL @g, csr_aarch64_aapcs, implicit-def $lr
        ; $x0 = LDRXui %stack.1, 0; RET_ReallyLR implicit $x0";
    let is_proved = |attribute: &str| {
        let ir =
            format!("declare void @g() {attribute}\n  define i64 @f(i64 %x) {{ unreachable }}");
        let [before, after] =
            [body, &body.replace("stack.1", "stack.0")].map(|it| file(&ir, stack, it));
        verdict(&Checker::default(), "-mtriple=aarch64-linux", &before, &after).word()
            == "equivalent"
    };
    assert_eq!(["nounwind", "returns_twice"].map(is_proved), [true, false]);
}
