//! What the IR says of two accesses.

use mirlathe_check::Checker;
use mirlathe_ir::Module;

use crate::verdict;

const FILE: &str = r#"--- |
  target datalayout = "e-m:e-p:32:32-i64:64-n32-S128"
  %S = type { i32, i64, [4 x i16] }
  @g = global [4 x i32] zeroinitializer
  @h = global i32 0
  @c = constant i32 4
  @a = weak alias i32, ptr @h
  declare noalias ptr @malloc(i32)
  define void @f(ptr noalias sret(%S) %0, ptr %p, ptr %q, ptr byval(%S) %copy, i32 %n, i1 %b) {
    %one = alloca i32
    %two = alloca i32
    %first = alloca i8, i32 %n
    %second = alloca i8, i32 %n
    %heap = tail call ptr @malloc(i32 4)
    %pair = getelementptr { i64, ptr }, ptr %p, i32 1
    %p16 = getelementptr i8, ptr %p, i32 16
    %p20 = getelementptr %S, ptr %p, i32 0,
      i32 2, i32 2
    %back = getelementptr i8, ptr %p20, i8 252
    %wraps = getelementptr i8, ptr %p16, i64 4294967296
    %either = select i1 %b, ptr %one, ptr %p
    %within = select i1 %b, ptr @g, ptr getelementptr (i8, ptr @g, i32 4)
    %far = addrspacecast ptr %p20 to ptr addrspace(1)
    ret void
  }
  !0 = !{!"root"}
  !1 = !{!"int", !0, i64 0}
  !2 = !{!"float", !0}
  !3 = !{!"int", !0, i64 0}
  !4 = !{!"pair", !1, i64 0, !1, i64 4}
  !10 = !{!1, !1, i64 0}
  !11 = !{!2, !2, i64 0, i64 1}
  !12 = !{!3, !3, i64 0}
  !13 = !{!4, !1, i64 0}
  !14 = !{!4, !1, i64 4}
  !15 = !{!4, !4, i64 0}
...
---
name: f
fixedStack:
  - { id: 0, offset: 0, size: 1 }
  - { id: 1, offset: 8, size: 4 }
body: |
  bb.0:
"#;

fn are_apart(to: &str, from: &str) -> bool {
    let store = format!("SW $x11, $x10, 0 :: (store (s32) into {to})");
    let load = format!("$x12 = LW $x13, 0 :: (load (s32) from {from})");
    let [before, after] = [[&store, &load], [&load, &store]].map(|[a, b]| {
        let text = format!("{FILE}    {a}\n    {b}\n    PseudoRET implicit $x12\n");
        Module::parse("test.mir", text).unwrap()
    });
    verdict(&Checker::default(), "-mtriple=riscv32", &before, &after).word() == "equivalent"
}

#[test]
fn accesses_are_apart_by_their_objects_offsets_and_types() {
    for (to, from) in [
        ("%ir.0", "%ir.p"),
        ("%ir.copy", "%ir.p"),
        ("%ir.p", "@c"),
        ("%ir.heap", "%ir.p"),
        ("%ir.one", "%ir.two"),
        ("%ir.one", "%ir.first"),
        ("%ir.pair", "%ir.p20"),
        ("%ir.within", "@h"),
        ("@g", "`ptr getelementptr inbounds ([4 x i32], ptr @g, i32 0, i32 1)`"),
        ("%fixed-stack.0", "%fixed-stack.1"),
        ("%ir.p, !tbaa !10", "%ir.q, !tbaa !11"),
        ("%ir.p, !tbaa !13", "%ir.q, !tbaa !14"),
    ] {
        assert!(are_apart(to, from), "{to} and {from}");
    }
}

#[test]
fn accesses_that_may_meet_are_not_apart() {
    let twice = "`ptr getelementptr (i8, ptr getelementptr (i8, ptr @g, i32 4), i32 4)`";
    for (to, from) in [
        ("%ir.pair", "%ir.p16"),
        ("%ir.back", "%ir.p16"),
        ("%ir.wraps", "%ir.p16"),
        ("%ir.\"p\"", "%ir.p"),
        ("%ir.either", "%ir.q"),
        ("%ir.either", "%ir.one"),
        ("%ir.within", "@g + 4"),
        ("%ir.far", "%ir.p20"),
        ("%ir.first", "%ir.second"),
        ("@h", "@a"),
        ("@g + 8", twice),
        ("%fixed-stack.0 + 8", "%fixed-stack.1"),
        ("%fixed-stack.1", "%ir.copy"),
        ("%ir.p, !tbaa !10", "%ir.q, !tbaa !12"),
        ("%ir.p, !tbaa !15", "%ir.q, !tbaa !14"),
    ] {
        assert!(!are_apart(to, from), "{to} and {from}");
    }
}
