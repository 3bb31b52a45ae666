//! The page of `show`.

use serde_json::{Value, json};

use super::{Case, Tab, cases};
use crate::show::{LOOPS, mirlathe};

pub(super) const CASES: &[Case] = cases![
    a_click_traces_a_register,
    keys_do_what_the_mouse_does,
    names_stay_text,
    a_large_function_is_drawn_as_it_is_seen,
    the_peak_is_one_click_away,
    live_values_are_those_of_the_command,
    the_address_keeps_the_view,
    a_bundle_reads_what_was_there_before_it,
    the_next_mark_comes_into_view,
    every_kind_of_operand_is_traced,
    sixteen_blocks_fit_and_zoom,
    a_search_finds_exact_names_and_code,
    mangled_names_are_told_apart,
];

const X86: &str = "x86_64";
const CROWDED: &str = include_str!("../../files/show/live.mir");

fn function(name: &str, body: &str) -> String {
    let lines = body.lines().map(|line| format!("  {line}\n"));
    format!("---\nname: '{name}'\nbody: |\n{}...\n", String::from_iter(lines))
}

fn a_click_traces_a_register(tab: &mut Tab) {
    tab.show(X86, LOOPS);
    tab.expect("all('.edge').length", json!(6));
    tab.click(".reg", "%0");
    tab.has_marks(&["d COPY", "u PHI", "u CMP32rr"]);
    tab.has(".node.live text", &["bb.0", "bb.1", "bb.2", "bb.3"]);
    tab.click(".node text", "bb.4");
    tab.has(".line.current", &["bb.4:"]);
}

fn keys_do_what_the_mouse_does(tab: &mut Tab) {
    tab.show(X86, LOOPS);
    tab.press("/ s p Enter End ArrowUp ArrowRight ArrowRight Enter");
    tab.has("li .label", &["spill"]);
    tab.has(".line.def .opcode", &["MOV64rm", "MOV8ri"]);
    tab.has(".alias", &["$al"]);
    let paper = "getComputedStyle(document.body).backgroundColor";
    let first = tab.value(paper);
    tab.press("Escape t");
    assert_ne!(tab.value(paper), first);
    tab.has(".line.def", &[]);
}

fn names_stay_text(tab: &mut Tab) {
    let name = "</script><!--<b>&amp;";
    let call = format!("CALL64pcrel32 &\"{name}\"");
    tab.write("<b>.mir", function("f", "bb.0:") + &function(name, &format!("bb.0:\n  {call}")));
    tab.open("show <b>.mir -mtriple=x86_64");
    tab.search("<b>&");
    tab.has("head title, h1, b, .hits", &["<b>.mir", "1 line", name]);
    tab.has(".line", &["bb.0:", &call]);
}

fn a_large_function_is_drawn_as_it_is_seen(tab: &mut Tab) {
    let block = |n: usize| format!("bb.{n}:\n  JCC_1 %bb.{}, 4, implicit $eflags\n", n / 2 + 1);
    let ends = ["bb.0:\n  $eax = MOV32r0 implicit-def $eflags\n", "bb.1999:\n  RET 0, $eax\n"];
    tab.show(X86, &function("f", &ends.join(&String::from_iter((1..1999).map(block)))));
    tab.click(".node text", "bb.1999");
    tab.click(".reg", "$eax");
    tab.has_marks(&["d MOV32r0", "u RET"]);
    tab.expect("[all('.node.live').length, all('.line').length <= 1000]", json!([2000, true]));
}

fn the_peak_is_one_click_away(tab: &mut Tab) {
    let made = String::from_iter((0..60).map(|it| format!("  %{it}:gr32 = MOV32ri {it}\n")));
    let used = String::from_iter((0..60).map(|it| format!("  NOOP implicit %{it}\n")));
    tab.show(X86, &function("f", &format!("bb.0:\n{made}{used}")));
    tab.sees(".current .literal", &[]);
    tab.click(".chart button", "GPR peak 60 of 15");
    tab.sees(".current .literal", &["59"]);
    tab.expect("one('.current .bar.over').dataset.count", json!("60"));
    // The limit is a quarter of the way up.
    let height = "(1 - (one('.limit').getBBox().y - one('.chart path').getBBox().y) / 60)";
    tab.expect(&format!("Math.round(100 * {height})"), json!(25));
    tab.expect("all('tbody tr').length", json!(60));
    tab.sees(
        "tbody tr:first-child td",
        &["%59:gr32", "1 GPR", "", "bb.0 MOV32ri", "bb.0 NOOP", ""],
    );
    tab.press("Home m");
    tab.sees(".current .literal", &["59"]);
}

fn live_values_are_those_of_the_command(tab: &mut Tab) {
    tab.show("amdgcn-amd-amdhsa", CROWDED);
    let rows =
        "all('tbody tr').map(row => [...row.cells].map(it => it.textContent).join('|')).sort()";
    let mut compared = 0;
    for (text, line) in CROWDED.lines().zip(1..).filter(|it| it.0.contains(", debug-location")) {
        let show =
            mirlathe(tab.dir()).args(["show", "in.mir", "--json", &format!("--live={line}")]);
        let all: Value = serde_json::from_slice(&show.check().unwrap().stdout).unwrap();
        let sets = all["functions"][0]["live"].as_array().unwrap().iter();
        let sets = sets.flat_map(|set| {
            set["values"].as_array().unwrap().iter().map(|it| row(&set["set"], it))
        });
        let mut expected = Vec::from_iter(sets);
        expected.sort();
        compared += expected.len();
        tab.click(".line .opcode", opcode(text));
        tab.expect(rows, json!(expected));
    }
    assert!(compared > 10);
    tab.click(".tools button", "Spills and copies");
    tab.has("tbody tr:first-child td", &["loop bb.1, depth 1", "8", "0", "0", "0", "0", "1", "8"]);
}

fn opcode(text: &str) -> &str {
    text.split(' ').find(|word| word.starts_with(char::is_uppercase)).unwrap()
}

/// A live value of the JSON as the page's table has it.
fn row(set: &Value, value: &Value) -> String {
    let text = |it: &Value| it.as_str().unwrap_or("").to_owned();
    let site = |it: &Value| match it["text"].as_str() {
        Some(line) => format!("{} {}", text(&it["block"]), opcode(line)),
        None => "on entry".to_owned(),
    };
    let name = Vec::from_iter(["register", "class"].iter().filter_map(|key| value[key].as_str()))
        .join(":");
    let (size, place) =
        (format!("{} {}", value["size"], text(set)), text(&value["passes_through"]));
    [
        name,
        size,
        place,
        site(&value["definition"]),
        site(&value["next_use"]),
        text(&value["source"]),
    ]
    .join("|")
}

fn the_address_keeps_the_view(tab: &mut Tab) {
    tab.show(X86, LOOPS);
    tab.click("li .label", "spill");
    tab.click(".reg", "$al");
    tab.click(".opcode", "RET");
    let is_as_it_was = |tab: &mut Tab, opcode| {
        tab.has("h1, .same, .current .opcode", &["spill", "$al", opcode]);
    };
    is_as_it_was(tab, "RET");
    tab.browser.reload().unwrap();
    is_as_it_was(tab, "RET");
    tab.value("history.back()");
    is_as_it_was(tab, "MOV8ri");
    tab.press("ArrowDown");
    tab.expect("location.hash", json!("#function=spill&line=7&trace=6.1"));
    let address = tab.value("location.href");
    tab.value("history.go(-2)");
    tab.has("h1", &["nest"]);
    tab.browser.open("about:blank").unwrap();
    tab.browser.open(address.as_str().unwrap()).unwrap();
    is_as_it_was(tab, "COPY");
}

fn a_bundle_reads_what_was_there_before_it(tab: &mut Tab) {
    let body = "bb.0:
  $r1 = A2_tfrsi 7
  BUNDLE implicit-def $r0, implicit-def $r1, implicit $r1, implicit $r2 {
    $r1 = A2_addi $r2, 1
    $r0 = A2_sxtb $r1
    S2_storerinew_io $r2, 0, internal $r1
  }
  $r3 = A2_zxth $r1";
    tab.show("hexagon", &function("f", body));
    tab.click(".line:nth-child(5) .reg", "$r1");
    tab.has_marks(&["d A2_tfrsi", "u A2_sxtb"]);
    tab.click(".line:nth-child(6) .reg", "$r1");
    tab.has_marks(&["d A2_addi", "u S2_storerinew_io", "u A2_zxth"]);
}

fn the_next_mark_comes_into_view(tab: &mut Tab) {
    let long = format!("  NOOP {}implicit $ebx\n", "implicit $eax, ".repeat(40));
    let body = format!("bb.0:\n  $ebx = MOV32ri 1\n{long}{}  RET 0, $ebx", "  NOOP\n".repeat(80));
    tab.show(X86, &function("f", &body));
    tab.click(".line:nth-child(3) .reg", "$ebx");
    tab.holds("one('.code').scrollLeft > 1000");
    tab.press("n");
    tab.sees(".current .opcode, .current .reg", &["RET", "$ebx"]);
}

fn every_kind_of_operand_is_traced(tab: &mut Tab) {
    let body = "bb.0:
  $ebx = MOV32ri 0
  %my-val:gr32 = COPY $edi
  MOV32mr %stack.2, 1, $noreg, 0, $noreg, %my-val
bb.1:
  $ebx = INC32r $ebx, implicit-def $eflags
  JCC_1 %bb.1, 4, implicit $eflags
bb.2:
  $eax = MOV32rm $rsp, 1, $noreg, 4, $noreg :: (load (s32) from %stack.2)
  MOV32mi %stack.2, 1, $noreg, 0, $noreg, 5";
    let stack = "stack: [ { id: 2, type: spill-slot, size: 4 } ]\nbody:";
    tab.show(X86, &function("f", body).replace("body:", stack));
    tab.click(".reg", "$ebx");
    tab.has_marks(&["d MOV32ri", "du INC32r"]);
    tab.click(".reg", "%my-val");
    tab.has_marks(&["d COPY", "u MOV32mr"]);
    tab.click(".reg", "%stack.2");
    tab.has_marks(&["d MOV32mr", "u MOV32rm", "d MOV32mi"]);
}

fn sixteen_blocks_fit_and_zoom(tab: &mut Tab) {
    // Each block lies below the one before, which is the tallest that such a graph can be.
    let block = |n: usize| {
        format!(
            "bb.{n}:\n  JCC_1 %bb.{}, 4, implicit $eflags\n",
            [n + 2, n + 3, n / 2 + 1][n % 3].min(15)
        )
    };
    tab.show(X86, &function("f", &(String::from_iter((0..15).map(block)) + "bb.15:\n  RET 0")));
    let (seen, size) =
        ("all('.node text').filter(isSeen).length", "12 * one('.node text').getScreenCTM().a");
    tab.expect(&format!("[{seen}, {size} >= 11]"), json!([16, true]));
    tab.click(".graph button", "+");
    tab.press("+");
    tab.expect(&format!("[{seen} < 16, {size} >= 17]"), json!([true, true]));
    tab.click(".graph button", "Fit");
    tab.expect(seen, json!(16));
}

fn a_search_finds_exact_names_and_code(tab: &mut Tab) {
    let (plain, neg) = ("bb.0:\n  RET 0", "  $eax = NEG32r $eax, implicit-def $eflags\n");
    let far = format!("bb.0:\n{}{neg}  NOOP\n{neg}", "  NOOP\n".repeat(80));
    let all =
        [("checksum", plain), ("sums", &far), ("sum", plain), ("other", &format!("bb.0:\n{neg}"))];
    tab.show(X86, &all.map(|(name, body)| function(name, body)).concat());
    tab.search("sum");
    tab.has("li .label, h1", &["sum", "sums", "checksum", "sum"]);
    tab.press("Enter");
    tab.search("NEG32r");
    tab.has("li > *", &["2 lines", "sums", "1 line", "other"]);
    tab.sees("h1, .current.found .opcode", &["sums", "NEG32r"]);
    tab.press("Enter n");
    tab.expect("location.hash", json!("#function=sums&line=84"));
}

fn mangled_names_are_told_apart(tab: &mut Tab) {
    let class = "_ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE";
    let names =
        [&format!("{class}5clearEv"), &format!("{class}7reserveEm"), "_ZN1AC1Ev", "_ZN1AC2Ev"];
    let names = names.into_iter().chain(["_ZN4core3fmt5write17h0123456789abcdefE", "_Z"]);
    tab.show(X86, &String::from_iter(names.map(|name| function(name, "bb.0:\n  RET 0"))));
    let labels = [
        "std::vector<…>::clear()",
        "std::vector<…>::reserve(unsigned long)",
        "A::A() [_ZN1AC1Ev]",
        "A::A() [_ZN1AC2Ev]",
        "core::fmt::write",
        "_Z",
    ];
    tab.sees("li .label", &labels);
    tab.holds("all('li').every(it => it.scrollWidth <= it.clientWidth)");
    tab.search("reserve");
    tab.holds(
        "/^std::vector<std::__cxx11::basic_string<char.*::reserve/.test(one('h1').textContent)",
    );
}
