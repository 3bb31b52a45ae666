//! Functions that are too large to follow as a whole.

use crate::check;

/// So many diamonds, each of which tests the sum so far and may change it. `first` makes the first sum.
fn diamonds(count: usize, first: &str) -> String {
    let diamond = |nth: usize| {
        let [top, arm, join, next] = [2 * nth, 2 * nth + 1, 2 * nth + 2, nth + 1];
        format!(
            "TEST32ri %s{nth}, {next}, implicit-def $eflags; JCC_1 %bb.{join}, 4, implicit $eflags;
            bb.{arm}:; %t{nth}:gr32 = IMUL32rr %s{nth}, %x, implicit-def $eflags;
            MOV32mr $rdx, 1, $noreg, {nth}, $noreg, %t{nth};
            bb.{join}:; %s{next}:gr32 = PHI %s{nth}, %bb.{top}, %t{nth}, %bb.{arm};"
        )
    };
    let middle = String::from_iter((0..count).map(diamond));
    format!(
        "%x:gr32 = COPY $esi; %y:gr32 = COPY $edi; %s0:gr32 = {first}, implicit-def $eflags; {middle} $eax = COPY %s{count}; RET 0, $eax"
    )
}

#[test]
fn a_rewrite_is_proved_in_front_of_many_joins() {
    let [before, after] = ["IMUL32rri %y, 4", "SHL32ri %y, 2"].map(|it| diamonds(200, it));
    let edits = [
        ("%y, 2", "%y, 3", "differs"),
        ("PHI %s70,", "PHI %s69,", "differs|undecided"),
        ("IMUL32rr %s150, %x", "IMUL32rr %s150, %y", "differs|undecided"),
        ("$noreg, 199,", "$noreg, 200,", "differs|undecided"),
    ];
    check("-mtriple=x86_64", "", &before, &after, &edits);
}

#[test]
fn many_values_live_across_many_joins() {
    let function = |first: &str| {
        let values = String::from_iter(
            (0..400).map(|nth| format!("%v{nth}:gr32 = ADD32ri %y, {nth}, implicit-def $eflags;")),
        );
        let stores = String::from_iter(
            (0..400).map(|nth| format!("MOV32mr $rdx, 1, $noreg, {}, $noreg, %v{nth};", 4 * nth)),
        );
        diamonds(100, first)
            .replacen("%s0:gr32", &(values + "%s0:gr32"), 1)
            .replace("$eax =", &(stores + "$eax ="))
    };
    let edits = [("$noreg, %v77;", "$noreg, %v78;", "differs")];
    check("-mtriple=x86_64", "", &function("IMUL32rri %y, 4"), &function("SHL32ri %y, 2"), &edits);
}

#[test]
fn poison_outlasts_a_cut() {
    // The ninth join is the first cut.
    let before = diamonds(40, "IMUL32rri %y, 4").replace("$eax = COPY %s40", "$eax = COPY %x");
    let before = before.replace("%s9:gr32 =", "%p:gr32 = PHI %q, %bb.16, %x, %bb.17; %s9:gr32 =");
    let before = before.replacen(
        "%s0:gr32",
        "%q:gr32 = nsw ADD32rr %x, %y, implicit-def $eflags; %s0:gr32",
        1,
    );
    let before =
        before.replace("$eax = COPY %x", "MOV32mr $rcx, 1, $noreg, 0, $noreg, %p; $eax = COPY %x");
    let after = before.replace("IMUL32rri %y, 4", "SHL32ri %y, 2");
    let undone = "%u:gr32 = XOR32rr %x, %p, implicit-def $eflags; %v:gr32 = XOR32rr %u, %p, implicit-def $eflags; $eax = COPY %v";
    check(
        "-mtriple=x86_64",
        "",
        &before,
        &after,
        &[("$eax = COPY %x", undone, "differs|undecided")],
    );
}
