//! The HTML pages, in a real browser.

use std::fs;
use std::path::Path;

use crate::browser::Browser;
use crate::show::{LOOPS, X86, compile, mirlathe};

/// One browser serves all cases, since starting it is most of the cost.
#[test]
fn pages_answer_to_mouse_and_keyboard() {
    let Some(mut browser) = Browser::start() else { return };
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("in.mir"), LOOPS).unwrap();
    for case in [registers, keyboard, names_stay_text, large_function, passes, check, audit_and_log]
    {
        case(&mut browser, dir.path());
    }
}

fn open(browser: &mut Browser, dir: &Path, args: &[&str]) {
    let page = dir.join("page.html");
    let _ = fs::remove_file(&page);
    let outcome = mirlathe(dir).args(args).args([X86, "--html=page.html"]).run().unwrap();
    assert!(page.exists(), "{}", outcome.stderr_text());
    browser.open(&page);
}

fn registers(browser: &mut Browser, dir: &Path) {
    open(browser, dir, &["show", "in.mir"]);
    assert_eq!(browser.texts(".edge").len(), 6);
    browser.click(".reg", "%0");
    assert_eq!(browser.texts(".line.def"), ["%0:gr32 = COPY $edi"]);
    assert_eq!(browser.texts(".line.use .opcode"), ["PHI", "CMP32rr"]);
    assert_eq!(browser.texts(".node.live rect + text"), ["bb.0", "bb.1", "bb.2", "bb.3"]);
    browser.click(".node text", "bb.4");
    assert_eq!(browser.texts(".line.current"), ["bb.4:"]);
}

fn keyboard(browser: &mut Browser, dir: &Path) {
    open(browser, dir, &["show", "in.mir"]);
    browser.press(&["/", "s", "p", "Enter", "End", "ArrowUp", "ArrowRight", "ArrowRight", "Enter"]);
    assert_eq!(browser.texts("option"), ["spill"]);
    assert_eq!(browser.texts(".line.def .opcode"), ["MOV64rm", "MOV8ri"]);
    assert_eq!(browser.texts(".alias"), ["$al"]);
    let paper = "return getComputedStyle(document.body).backgroundColor";
    let first = browser.value(paper);
    browser.press(&["Escape", "t"]);
    assert_ne!(browser.value(paper), first);
    assert!(browser.texts(".line.def").is_empty());
}

fn names_stay_text(browser: &mut Browser, dir: &Path) {
    let name = "</script><!--<b>&amp;";
    let call = format!("CALL64pcrel32 &\"{name}\"");
    let text = format!("---\nname: '{name}'\nbody: |\n  bb.0:\n    {call}\n");
    fs::write(dir.join("<b>.mir"), text).unwrap();
    open(browser, dir, &["show", "<b>.mir"]);
    assert_eq!(browser.texts("title, h1, b"), ["<b>.mir", name]);
    assert_eq!(browser.texts(".line"), ["bb.0:", &call]);
}

fn large_function(browser: &mut Browser, dir: &Path) {
    let block = |n: usize| format!("  bb.{n}:\n    JCC_1 %bb.{}, 4, implicit $eflags\n", n / 2 + 1);
    let middle: String = (1..4999).map(block).collect();
    let ends =
        ["  bb.0:\n    $eax = MOV32r0 implicit-def $eflags\n", "  bb.4999:\n    RET 0, $eax\n"];
    fs::write(dir.join("large.mir"), format!("---\nname: f\nbody: |\n{}", ends.join(&middle)))
        .unwrap();
    open(browser, dir, &["show", "large.mir"]);
    browser.click(".node text", "bb.4999");
    browser.click(".reg", "$eax");
    assert_eq!(browser.texts(".line.def .opcode, .line.use .opcode"), ["MOV32r0", "RET"]);
    assert_eq!(browser.texts(".node.live").len(), 5000);
    assert!(browser.texts(".line").len() <= 1000, "only what was in view is highlighted");
}

fn passes(browser: &mut Browser, dir: &Path) {
    open(browser, dir, &["opt", "in.mir", "--function=spill", "-p", "rdf-opt"]);
    browser.press(&["/", "s", "p"]);
    assert_eq!(browser.texts(".column > button"), ["input", "rdf-opt"]);
    assert!(browser.texts(".removed:has(+ .remark)").contains(&"$rax = MOV64ri 1".to_owned()));
    browser.click("button", "input");
    assert_eq!(browser.texts(".folded > button"), ["input"]);
}

fn check(browser: &mut Browser, dir: &Path) {
    fs::write(dir.join("wrong.mir"), LOOPS.replace("COPY %3", "COPY %2")).unwrap();
    open(browser, dir, &["check", "in.mir", "wrong.mir"]);
    assert_eq!(
        browser.texts("h1, #summary, .column > button"),
        ["nest", "differs", "BEFORE", "AFTER"]
    );
    let traced = browser.texts(".line:has(+ .fault) .opcode");
    assert!(
        ["INC32r", "RET"].iter().all(|it| traced.iter().any(|found| found == it)),
        "{traced:?}"
    );
}

fn audit_and_log(browser: &mut Browser, dir: &Path) {
    let Some(log) = compile(dir, "-print-after-all") else { return };
    fs::write(dir.join("log"), log.stderr).unwrap();
    for args in [["show", "log"], ["audit", "in.ll"]] {
        open(browser, dir, &args);
        assert!(browser.texts(".column > button").iter().any(|it| it.contains("virtregrewriter")));
    }
}
