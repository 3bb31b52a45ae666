use mirlathe_check::Checker;
use mirlathe_ir::Module;

use crate::{check, check_edits, verdict};

const RISCV: &str = "-mtriple=riscv64";

#[test]
fn a_load_may_pass_a_store_only_if_they_are_apart() {
    let pair = |load: &str| {
        let (store, load) =
            ("SW $x11, $x10, 0 :: (store (s32))", format!("$x12 = LW {load} :: (load (s32))"));
        [
            format!("{store}; {load}; PseudoRET implicit $x12"),
            format!("{load}; {store}; PseudoRET implicit $x12"),
        ]
    };
    let [before, after] = pair("$x10, 4");
    check(RISCV, "", &before, &after, &[("SW $x11, $x10, 0 :: (store (s32))", "", "differs")]);
    // Another argument can point anywhere. What points into the stack is not known.
    for (load, expected) in
        [("$x10, 2", "differs"), ("$x13, 4", "differs"), ("$x2, 4", "undecided")]
    {
        let [before, after] = pair(load);
        check(RISCV, "", &before, &before, &[(&before, &after, expected)]);
    }
}

#[test]
fn accesses_keep_their_order_if_they_are_volatile_or_have_no_memory_operands() {
    for (first, second, expected) in [
        (
            "$x12 = LW $x2, 0 :: (volatile load (s32))",
            "$x13 = LH $x2, 8 :: (volatile load (s16))",
            "differs",
        ),
        ("SW $x11, $x10, 0", "$x12 = LW $x10, 0", "differs"),
        ("SW $x11, $x10, 0", "$x12 = LW $x14, 0", "differs"),
        ("SW $x11, $x10, 0", "$x12 = LW $x10, 8", "undecided"),
        ("$x13 = LH $x10, 0", "$x12 = LW $x14, 0", "undecided"),
        (
            "PseudoCALL &g, csr_ilp32_lp64, implicit-def $x1",
            "$x9 = LW $x18, 0 :: (load (s32))",
            "differs",
        ),
    ] {
        let [before, after] = [[first, second], [second, first]]
            .map(|[a, b]| format!("{a}; {b}; PseudoRET implicit $x12, implicit $x9"));
        check(RISCV, "", &before, &before, &[(&before, &after, expected)]);
    }
}

#[test]
fn the_ir_tells_whether_a_store_and_a_load_can_meet() {
    let ir = "--- |
  @g = global i32 0
  define void @f(ptr %p, ptr %q, ptr noalias %own, i64 %i, i64 %j) {
    %loaded = load ptr, ptr %q
    %beyond = getelementptr inbounds i8, ptr %q, i64 8
    %pi = getelementptr i32, ptr %p, i64 %i
    %pj = getelementptr i32, ptr %p, i64 %j
    %k = xor i64 %i, 1
    %pk = getelementptr i32, ptr %p, i64 %k
    ret void
  }
  !0 = !{!1}
...
---
name: f
body: |
  bb.0:
";
    for (to, from, expected) in [
        ("%ir.p", "%ir.q", "differs"),
        ("%ir.p", "%ir.loaded", "differs"),
        ("@g", "%ir.q", "differs"),
        ("%ir.pi", "%ir.pj", "differs"),
        ("%ir.p", "%ir.own", "equivalent"),
        // LLVM can tell these apart, and we cannot.
        ("@g", "%ir.beyond", "undecided"),
        ("%ir.pi", "%ir.pk", "undecided"),
        ("%ir.own", "%ir.loaded", "undecided"),
        ("%ir.p, !alias.scope !0", "%ir.q, !noalias !0", "undecided"),
    ] {
        let store = format!("SW $x11, $x10, 0 :: (store (s32) into {to})");
        let load = format!("$x12 = LW $x13, 0 :: (load (s32) from {from})");
        let [before, after] = [[&store, &load], [&load, &store]].map(|[a, b]| {
            let text = format!("{ir}    {a}\n    {b}\n    PseudoRET implicit $x12\n");
            Module::parse("test.mir", text).unwrap()
        });
        let found = verdict(&Checker::default(), RISCV, &before, &after);
        assert_eq!(found.word(), expected, "{to} and {from}: {found:?}");
    }
}

#[test]
fn a_dropped_access_differs_unless_another_store_may_cover_it() {
    let accesses = [
        ("SW $x11, $x10, 0 :: (store (s32));", "equivalent"),
        ("SW $x12, $x10, 0 :: (store (s32));", "differs"),
        ("SH $x12, $x10, 8 :: (store (s16));", "differs"),
        ("$x5 = LB $x13, 0 :: (volatile load (s8));", "differs"),
    ];
    let body = accesses.map(|(access, _)| access).concat() + "PseudoRET";
    check_edits(RISCV, &body, &accesses.map(|(access, expected)| (access, "", expected)));
}

#[test]
fn a_load_may_sink_but_not_rise_above_its_guard() {
    let load = "$x12 = LD $x10, 0 :: (load (s64))";
    let body = |early: &str, late: &str| {
        format!(
            "{early}; BEQ $x10, $x0, %bb.2; bb.1:; {late}; PseudoRET implicit $x12; bb.2:; PseudoRET"
        )
    };
    check(RISCV, "", &body(load, ""), &body("", load), &[]);
    check(
        RISCV,
        "",
        &body("", load),
        &body("", load),
        &[(&body("", load), &body(load, ""), "differs")],
    );
}

#[test]
fn what_follows_from_a_doubt_is_no_fault() {
    let (store, load) = (
        "S2_storeri_io $r1, 0, $r2 :: (store (s32));",
        "$r3 = L2_loadri_io $r29, 0 :: (load (s32));",
    );
    let rest = "$r0 = A2_not $r3; $r0 = A2_tfrf $p0, $r3, implicit $r0; PS_jmpret $r31, implicit-def $pc, implicit $r0";
    let before = format!("{store}{load}{rest}");
    check(
        "-mtriple=hexagon",
        "",
        &before,
        &before,
        &[(&format!("{store}{load}"), &format!("{load}{store}"), "undecided")],
    );
}

#[test]
fn a_post_increment_is_a_plain_access_and_a_sum() {
    let before = "$r0, $r1 = L2_loadri_pi $r1, 4 :: (load (s32)); PS_jmpret $r31, implicit-def $pc, implicit $r0";
    let after = before.replace("$r0, $r1 = L2_loadri_pi $r1, 4", "$r0 = L2_loadri_io $r1, 0");
    check("-mtriple=hexagon", "", before, &after, &[("$r1, 0", "$r1, 4", "differs")]);
    let [needs_base, lacks_it] = [before, &after].map(|body| format!("{body}, implicit $r1"));
    check("-mtriple=hexagon", "", &needs_base, &needs_base, &[(&needs_base, &lacks_it, "differs")]);
}

#[test]
fn a_load_at_a_join_stays_justified_when_the_next_join_is_duplicated() {
    let load = "$x12 = LD $x11, 0 :: (load (s64))";
    let head = "BEQ $x10, $x0, %bb.2; bb.1:; BEQ $x13, $x0, %bb.3; bb.2:";
    let end = "PseudoRET implicit $x12";
    let before = format!("{head}; {load}; bb.3:; {end}");
    let after = format!("{head}; {load}; {end}; bb.3:; {end}");
    let on_another_path = format!("bb.3:; {}", load.replace("$x12", "$x14"));
    check(RISCV, "", &before, &after, &[("bb.3:", &on_another_path, "differs")]);
}

#[test]
fn an_added_store_is_judged_on_its_own_side() {
    let store = "SD $x10, $x11, 0 :: (store (s64));";
    let more = format!("{store}{}SD $x10, $x12, 0 :: (store (s64));", "$x5 = COPY $x6;".repeat(8));
    check_edits(RISCV, &format!("{store}PseudoRET"), &[(store, &more, "differs")]);
}

#[test]
fn an_access_through_a_stack_object_is_not_said_to_meet_a_global() {
    let frame = "fixedStack: [ { id: 0, offset: -56, size: 56, alignment: 8 } ]";
    let (load, store) =
        ("$x11 = LW %fixed-stack.0, 0 :: (load (s32))", "SW $x10, $x12, 0 :: (store (s32))");
    let (order, swapped) = (format!("{store}; {load}"), format!("{load}; {store}"));
    let body = format!("{order}; PseudoRET implicit $x11");
    crate::check("-mtriple=riscv64", frame, &body, &body, &[(&order, &swapped, "undecided")]);
}
