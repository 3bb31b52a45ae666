//! The pages with a column for each pass, or for each side of a check.

use serde_json::json;

use super::{Case, Tab, cases};
use crate::show::{LOOPS, compile};

pub(super) const CASES: &[Case] = cases![
    remarks_are_whole,
    a_wrong_spill_shows_both_values,
    an_audit_opens_at_its_finding,
    an_instruction_is_followed_through_the_passes,
    a_real_log_has_columns,
];

fn remarks_are_whole(tab: &mut Tab) {
    let copy = |it| format!("    %value_with_a_name_as_long_as_a_template_can_make_it_{it}:gr64");
    let made = String::from_iter(
        (0..18).map(|it| format!("{} = MOV64rm $rdi, 1, $noreg, {it}, $noreg\n", copy(it))),
    );
    let used =
        String::from_iter((0..18).map(|it| format!("    NOOP implicit {}\n", copy(it).trim())));
    let body = format!("  bb.0:\n    liveins: $rdi\n{made}{used}    RET 0\n");
    tab.write("in.mir", format!("---\nname: f\ntracksRegLiveness: true\nbody: |\n{body}"));
    tab.open("opt in.mir -mtriple=x86_64 -p ssa-regalloc");
    tab.has(".title", &["input", "ssa-regalloc"]);
    tab.holds("one('.code .remark').textContent.endsWith('its next use is the furthest')");
    let (remark, pane) = ("one('.code .remark')", "one('.pass:last-child .code')");
    tab.value(&format!("{pane}.scrollLeft = 100"));
    let [text, pane] = [remark, pane].map(|it| format!("{it}.getBoundingClientRect()"));
    let is_within = format!("{text}.left >= {pane}.left - 1 && {text}.right <= {pane}.right + 1");
    tab.holds(&format!("isSeen({remark}) && {text}.height > 30 && {is_within}"));
    tab.click(".title", "input");
    tab.has(".folded .title", &["input"]);
}

fn a_wrong_spill_shows_both_values(tab: &mut Tab) {
    let right = include_str!("../../files/check/wrong-spill.mir");
    tab.write("before.mir", format!("{LOOPS}{right}"));
    let wrong = right.replace("0, $noreg, $rdi", "0, $noreg, $rsi");
    tab.write("after.mir", format!("{LOOPS}{wrong}"));
    tab.open("check before.mir after.mir -mtriple=x86_64");
    tab.has("li .verdict", &["differs", "equivalent", "equivalent"]);
    let values = [
        "it should be the result of ADD64rr in $rdi (BEFORE, instruction 1 of bb.0)",
        "it is the result of ADD64rr in $rsi (AFTER, instruction 2 of bb.0)",
    ];
    tab.sees(".title", &["BEFORE", "AFTER"]);
    tab.sees(".culprit", &values);
    tab.has(".line:has(+ .culprit) mark", &["$rax", "$rax"]);
    tab.holds("one('.finding pre').textContent.includes('mirlathe run')");
}

fn an_audit_opens_at_its_finding(tab: &mut Tab) {
    let Some(_) = mirlathe_driver::testing::llvm("llc") else { return };
    let (target, faulty) =
        include_str!("../../../../../examples/select.ll").split_once("define").unwrap();
    tab.write("in.ll", format!("{target}define i32 @fine() {{\n  ret i32 7\n}}\ndefine{faulty}"));
    let outcome = tab.open("audit in.ll");
    tab.sees("li > *, h1", &["differs", "f", "equivalent", "fine", "f"]);
    let [report, message] = [outcome.stdout_text(), outcome.stderr_text()];
    tab.sees("#answer span", &[report.lines().next().unwrap()]);
    tab.sees(".pass:has(.differs) .title", &["x86-isel"]);
    let explanation = tab.value("one('.finding pre').textContent");
    assert!(
        explanation.as_str().is_some_and(|it| it.contains("error:") && message.contains(it)),
        "{explanation}"
    );
    let input = message.lines().find_map(|line| line.split_once("the input: ")).unwrap().1;
    tab.sees(".input:first-of-type", &[&format!("The failing input: {input}")]);
    tab.holds("all('.culprit').some(isSeen)");
    let colour = |verdict| format!("getComputedStyle(one('li .{verdict}')).backgroundColor");
    tab.holds(&format!("{} != {}", colour("differs"), colour("equivalent")));
    tab.click("#answer button", "Report");
    tab.has(".report", &[report.trim()]);
}

fn an_instruction_is_followed_through_the_passes(tab: &mut Tab) {
    let filler = |lines: usize| String::from_iter((0..lines).map(|it| format!("  NOOP {it}\n")));
    let dump = |pass: &str, lines: usize, [first, second]: [u32; 2], sum: &str| {
        let start =
            format!("bb.0:\n{}  JMP_1 %bb.{second}\n\nbb.{first}:\n  RET 1\n\n", filler(lines));
        let code = format!("{start}bb.{second}:\n  {sum}\n{}", filler(60));
        let heading =
            format!("# *** IR Dump After {pass} ***:\n# Machine code for function f: IsSSA\n\n");
        format!("{heading}{code}\n# End machine code for function f.\n\n")
    };
    let log = [
        dump("first", 60, [1, 2], "%2:gr32 = ADD32rr %0:gr32, %1:gr32"),
        dump("flags", 60, [1, 2], "dead %2:gr32 = ADD32rr killed %0:gr32, %1:gr32"),
        dump("numbers", 60, [2, 1], "dead %2:gr32 = ADD32rr killed %0:gr32, %1:gr32"),
        dump("grow", 160, [2, 1], "%2:gr32 = ADD32rr %0:gr32, %1:gr32"),
        dump("assign", 160, [2, 1], "$eax = ADD32rr $eax, $ecx"),
        dump("convert", 160, [2, 1], "$eax = LEA32r $eax, 1, $ecx, 0, $noreg"),
    ];
    tab.write("log", log.concat());
    tab.open("show log");
    tab.has(
        ".title, .quiet",
        &["Only flags or numbers changed in flags, numbers", "first", "grow", "assign", "convert"],
    );
    tab.expect("all('.pass:nth-child(2) :is(.added, .removed)').length", json!(100));
    tab.click(".pass:first-child .opcode", "ADD32rr");
    tab.has(".deed", &["changed by assign", "changed by convert"]);
    tab.sees(".current .opcode", &["ADD32rr", "ADD32rr"]);
    tab.holds("new Set(all('.current').map(it => Math.round(middle(it)[1] / 4))).size == 1");
    tab.click(".deed", "changed by convert");
    tab.sees(".current .opcode", &["ADD32rr", "LEA32r"]);
    tab.browser.reload().unwrap();
    tab.sees(".current .opcode", &["ADD32rr", "LEA32r"]);
}

fn a_real_log_has_columns(tab: &mut Tab) {
    let Some(log) = compile(tab.dir(), "-print-after-all") else { return };
    tab.write("log", log.stderr);
    tab.open("show log --function=wanted");
    tab.holds("one('.quiet').textContent.includes('(livevars)')");
    tab.click(".pass:first-child .opcode", "MOV32mr");
    tab.holds(
        "all('.deed').some(it => it.textContent.includes('changed by Virtual Register Rewriter'))",
    );
}
