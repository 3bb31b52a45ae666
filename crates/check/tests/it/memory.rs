use crate::check;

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
    for (load, expected) in [("$x10, 2", "differs"), ("$x13, 4", "undecided")] {
        let [before, after] = pair(load);
        check(RISCV, "", &before, &before, &[(&before, &after, expected)]);
    }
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
        &[(&body("", load), &body(load, ""), "undecided")],
    );
}

#[test]
fn what_follows_from_a_doubt_is_no_fault() {
    let (store, load) = (
        "S2_storeri_io $r1, 0, $r2 :: (store (s32));",
        "$r3 = L2_loadri_io $r4, 0 :: (load (s32));",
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
    check(
        "-mtriple=hexagon",
        "",
        &needs_base,
        &needs_base,
        &[(&needs_base, &lacks_it, "undecided")],
    );
}
