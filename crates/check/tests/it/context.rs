//! The header and the IR.

use mirlathe_check::Checker;
use mirlathe_ir::Module;

use crate::verdict;

const FILE: &str = r#"--- |
  @table = constant [2 x ptr] [ptr @inner, ptr null]
  @inner = global i32 1
  @unused = global i32 2
  declare void @g()
  define void @f(ptr noalias %p, ptr %q) nounwind {
    %a = getelementptr i8, ptr %p, i64 4
    ret void
  }
...
---
name: f
alignment: 16
frameInfo: { maxAlignment: 8, hasCalls: true }
fixedStack: [ { id: 0, offset: 0, size: 8, alignment: 16 } ]
stack: [ { id: 0, size: 8, alignment: 8 } ]
constants: [ { id: 0, value: 'double 1.0', alignment: 8 } ]
someday: 1
body: |
  bb.0:
    $rax = LEA64r $rip, 1, $noreg, @table, $noreg
    $xmm0 = MOVSDrm_alt $rip, 1, $noreg, %const.0, $noreg :: (load (s64) from constant-pool)
    MOV64mr $rdi, 1, $noreg, 4, $noreg, $rax :: (store (s64) into %ir.a)
    $rdi = LEA64r %stack.0, 1, $noreg, 0, $noreg
    CALL64pcrel32 @g, csr_64, implicit $rdi, implicit $xmm0
    RET 0
...
"#;

#[track_caller]
fn check(edits: &[(&str, &str, &str)]) {
    let before = Module::parse("", FILE).unwrap();
    for &(old, new, expected) in edits {
        assert!(FILE.contains(old), "{old}");
        let after = Module::parse("", FILE.replacen(old, new, 1)).unwrap();
        let found = verdict(&Checker::default(), "-mtriple=x86_64", &before, &after);
        assert_eq!(found.word(), expected, "with `{new}` for `{old}`: {found:?}");
    }
}

#[test]
fn the_header_may_only_become_more_careful() {
    check(&[
        ("alignment: 16\n", "alignment: 32\n", "equivalent"),
        ("alignment: 16\n", "alignment: 4\n", "undecided"),
        ("hasCalls: true", "hasCalls: true, adjustsStack: true", "equivalent"),
        ("hasCalls: true", "hasCalls: false", "undecided"),
        ("offset: 0,", "offset: 0, isImmutable: true,", "undecided"),
        ("size: 8, alignment: 8", "size: 4, alignment: 8", "undecided"),
        ("size: 8, alignment: 8", "size: 8, alignment: 4", "undecided"),
        ("someday: 1", "someday: 2", "undecided"),
        ("someday: 1", "", "undecided"),
        ("someday: 1", "someday: 1\nmachineFunctionInfo: { amxProgModel: None }", "equivalent"),
        ("someday: 1", "someday: 1\nmachineFunctionInfo: { newKey: false }", "undecided"),
    ]);
}

#[test]
fn a_constant_goes_by_its_bytes() {
    check(&[
        ("double 1.0", "i64 4607182418800017408", "equivalent"),
        ("double 1.0", "double 2.0", "differs"),
        ("1.0', alignment: 8", "1.0', alignment: 4", "undecided"),
    ]);
}

#[test]
fn what_the_code_refers_to_must_be_the_same_in_the_ir() {
    check(&[
        ("i32 2", "i32 3", "equivalent"),
        ("ptr null]", "ptr zeroinitializer]", "equivalent"),
        ("i32 1", "i32 3", "undecided"),
        ("= constant", "= global", "undecided"),
        ("declare void @g()", "declare void @g() noreturn", "undecided"),
        ("ptr %q)", "ptr noalias %q)", "undecided"),
        ("nounwind", "nounwind \"target-features\"=\"+avx\"", "undecided"),
        ("i8, ptr %p", "i8, ptr %q", "undecided"),
    ]);
}
