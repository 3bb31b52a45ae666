//! `mirlathe lsp`, with a client of our own and with Neovim.

use std::fs;
use std::path::Path;
use std::time::Duration;

use mirlathe_driver::editor::Editor;
use mirlathe_driver::process::Job;
use mirlathe_driver::{testing, tools};
use serde_json::{Value, json};

const MIRLATHE: &str = env!("CARGO_BIN_EXE_mirlathe");
const URI: &str = "file:///test.mir";

const FILE: &str = "# RUN: llc -mtriple=x86_64 -run-pass=none %s
--- |
  @g = global i32 0
  define void @f() { ret void }
  define void @h() { ret void }
...
---
name: f
tracksRegLiveness: true
hasWinCFI: false
registers:
  - { id: 7, class: gr32 }
stack:
  - { id: 0, size: 4 }
body: |
  bb.0:
    successors: %bb.3, %bb.5
    liveins: $edi
    /* 𝄞 é */ %7 = COPY $edi
    $ecx = MOV32ri 1
    TEST32rr %7 /* low */, %7, implicit-def $eflags
    JCC_1 %bb.5, 4, implicit $eflags
  bb.3:
    MOV32mr %stack.0, 1, $noreg, 0, $noreg, %7
    $ecx = MOV32ri 2
  bb.5:
    liveins: $ecx
    $eax = MOV32rr $ecx
    RET 0, $eax
...
---
name: h
noPhis: true
body: |
  bb.0:
    $eax = MOV32ri @g
...
";

/// An open file, and the client's own copy of it.
struct Buffer {
    editor: Editor,
    text: String,
    diagnostics: Value,
}

impl Buffer {
    fn new(text: &str) -> Buffer {
        let mut editor = Editor::start(Path::new(MIRLATHE)).unwrap();
        Buffer { diagnostics: editor.open(URI, text).unwrap(), editor, text: text.to_owned() }
    }

    fn position(&self, offset: usize) -> Value {
        let before = self.text[..offset].replace("\r\n", "\n").replace('\r', "\n");
        let column = before.rsplit('\n').next().unwrap().encode_utf16().count();
        json!({ "line": before.matches('\n').count(), "character": column })
    }

    fn offset(&self, position: &Value) -> usize {
        let mut places = (0..=self.text.len()).filter(|&at| self.text.is_char_boundary(at));
        places.rfind(|&at| self.position(at) == *position).unwrap()
    }

    fn replace(&mut self, start: usize, end: usize, text: &str) {
        let range = json!({ "start": self.position(start), "end": self.position(end) });
        self.text.replace_range(start..end, text);
        self.diagnostics = self.editor.change(URI, &range, text).unwrap();
    }

    fn ask_at(&mut self, offset: usize, method: &str, mut params: Value) -> Value {
        let position = self.position(offset);
        params["range"] = json!({ "start": position, "end": position });
        params["position"] = position;
        self.editor.ask(URI, method, params).unwrap()
    }

    /// Asks with the cursor at the end of `before`.
    fn ask(&mut self, before: &str, method: &str, params: Value) -> Value {
        self.ask_at(self.text.find(before).unwrap() + before.len(), method, params)
    }

    fn apply(&mut self, edit: &Value) {
        for edit in edit["changes"][URI].as_array().unwrap_or_else(|| panic!("{edit}")).iter().rev()
        {
            let [start, end] = ["start", "end"].map(|it| self.offset(&edit["range"][it]));
            self.replace(start, end, edit["newText"].as_str().unwrap());
        }
    }

    fn act(&mut self, offset: usize, title: &str) {
        let actions = self.ask_at(offset, "codeAction", json!({}));
        let is_it = |action: &&Value| action["title"].as_str().unwrap().contains(title);
        let action = actions.as_array().unwrap().iter().find(is_it);
        self.apply(&action.unwrap_or_else(|| panic!("no {title} in {actions}"))["edit"]);
    }

    /// The line of each place that is found, and its text.
    fn find(&mut self, before: &str, method: &str) -> Vec<String> {
        let found = self.ask(before, method, json!({}));
        let show = |place: &Value| {
            let [start, end] = ["start", "end"].map(|it| self.offset(&place["range"][it]));
            format!("{} {}", place["range"]["start"]["line"], &self.text[start..end])
        };
        found.as_array().unwrap().iter().map(show).collect()
    }
}

#[test]
fn each_quick_fix_cures_its_finding() {
    let cases = [
        ("    liveins: $edi\n", "", "Add $edi to the live-ins"),
        ("$ecx = MOV32ri 1", "$ecx = MOV32rr killed $edi\n    $ecx = MOV32rr $edi", "ends $edi"),
        ("TEST32rr %7", "TEST32rr killed %7", "ends %7"),
        ("%bb.3, %bb.5", "%bb.3", "Add %bb.5 to the successors"),
        ("%bb.3, %bb.5", "%bb.3, %bb.5, %bb.0", "Remove %bb.0 from the successors"),
        ("4, implicit $eflags", "4", "Add `implicit $eflags`"),
        ("MOV32rr $ecx", "MVO32rr $ecx", "Change to `MOV32rr`"),
        ("MOV32rr $ecx", "MOV32rr $exc", "Change to `ecx`"),
        ("hasWinCFI", "hasWinCfi", "Change to `hasWinCFI`"),
    ];
    let mut buffer = Buffer::new(FILE);
    for (old, new, title) in cases {
        assert_eq!(buffer.diagnostics, json!([]), "before {title}");
        let start = buffer.text.find(old).unwrap();
        buffer.replace(start, start + old.len(), new);
        buffer.act(buffer.offset(&buffer.diagnostics[0]["range"]["start"]), title);
    }
    assert_eq!(buffer.diagnostics, json!([]));
}

#[test]
fn names_lead_to_their_definitions_and_uses() {
    let mut buffer = Buffer::new(FILE);
    assert_eq!(buffer.find("TEST32rr %", "definition"), ["18 %7"]);
    assert_eq!(buffer.find("JCC_1 %b", "definition"), ["25 bb.5"]);
    assert_eq!(buffer.find("%stack", "definition"), ["13 0"]);
    assert_eq!(buffer.find("MOV32ri @", "definition"), ["2 @g"]);
    assert_eq!(buffer.find("MOV32rr $e", "definition"), ["19 $ecx", "24 $ecx"]);
    assert_eq!(buffer.find("COPY $e", "definition"), ["17 liveins: $edi"]);
    assert_eq!(buffer.find("$edi\n    $e", "references"), ["19 $ecx", "27 $ecx"]);
    assert_eq!(
        buffer.find("TEST32rr %", "references"),
        ["11 7", "18 %7", "20 %7", "20 %7", "23 %7"]
    );
    let outline = buffer.ask("", "documentSymbol", json!({}));
    assert_eq!([&outline[0]["children"][2]["name"], &outline[1]["name"]], ["bb.5", "h"]);
}

#[test]
fn renaming_renumbering_and_tidying_leave_a_valid_file() {
    let mut buffer = Buffer::new(&FILE.replace('\n', "\r\n"));
    let refusal = buffer.ask("JCC_1 %b", "rename", json!({ "newName": "%bb.3" }));
    assert_eq!(refusal, "there is a %bb.3 already");
    let place = buffer.text.find("name: f").unwrap();
    buffer.act(place, "Renumber");
    assert!(buffer.text.contains("JCC_1 %bb.2") && buffer.text.contains("{ id: 0, class: gr32 }"));
    let edit = buffer.ask("TEST32rr %", "rename", json!({ "newName": "sum" }));
    buffer.apply(&edit);
    buffer.act(place, "Tidy");
    let Buffer { text, diagnostics, .. } = &buffer;
    assert!(
        text.contains("%sum:gr32 = COPY") && text.contains("TEST32rr %sum /* low */, %sum"),
        "{text}"
    );
    assert!(text.contains("/* 𝄞 é */"), "{text}");
    assert!(!text.contains("registers") && !text.contains("hasWinCFI"), "{text}");
    assert_eq!(
        (text.matches('\n').count(), diagnostics),
        (text.matches("\r\n").count(), &json!([]))
    );
}

#[test]
fn a_register_that_the_header_names_keeps_a_number() {
    let rows = [
        "liveins: [ { reg: '$edi', virtual-reg: '%7' } ]",
        "registers: [ { id: 8, class: gr32, preferred-register: '%7' } ]",
    ];
    for row in rows {
        let body = "  bb.0:\n    %7:gr32 = COPY $edi\n    %8:gr32 = COPY %7\n    RET 0\n";
        let mut buffer = Buffer::new(&format!("name: f\n{row}\nbody: |\n{body}"));
        let refusal = buffer.ask("= COPY %", "rename", json!({ "newName": "sum" }));
        assert!(refusal.as_str().is_some_and(|it| it.ends_with("only a number")), "{refusal}");
        let named = Buffer::new(&buffer.text.replace("%7", "%sum")).diagnostics.to_string();
        assert!(named.contains("only by a number"), "{named}");
    }
}

#[test]
fn hovers_and_completions_come_from_the_table() {
    let mut buffer = Buffer::new(FILE);
    let hovers = [
        ("TEST3", "implicit-def: $eflags"),
        ("MOV32r", "meaning: the constant 0x1"),
        ("COPY $e", "overlaps: $rdi"),
        ("TEST32rr %", "class gr32"),
    ];
    for (before, shown) in hovers {
        let hover = buffer.ask(before, "hover", json!({}));
        assert!(hover["contents"]["value"].as_str().unwrap().contains(shown), "{hover}");
    }
    let completions = [
        ("TEST32r", "TEST32ri"),
        ("COPY $ed", "$edx"),
        ("class: gr", "gr64"),
        ("JCC_1 %bb.", "%bb.3"),
        ("tracksR", "tracksRegLiveness"),
        ("0, si", "size"),
    ];
    for (before, label) in completions {
        let list = buffer.ask(before, "completion", json!({}));
        assert!(list["items"].as_array().unwrap().iter().any(|it| it["label"] == label), "{list}");
    }
}

#[test]
fn random_edits_never_put_the_server_out_of_step() {
    const PIECES: [&str; 14] =
        ["é", "𝄞", "\r\n", "\n", "\r", "%", "$", ":", "---\n", "...\n", "\"", "'", " ", "{"];
    const METHODS: [&str; 8] = [
        "hover",
        "definition",
        "references",
        "completion",
        "codeAction",
        "rename",
        "documentSymbol",
        "semanticTokens/range",
    ];
    let mut random = fastrand::Rng::with_seed(18);
    let mut buffer = Buffer::new("");
    for round in 0..100 {
        buffer.replace(0, buffer.text.len(), &FILE.replace('\n', ["\n", "\r\n"][round % 2]));
        for _ in 0..30 {
            // The protocol has no place inside a line end.
            let place = |text: &str, at: usize| {
                let at = text.floor_char_boundary(at);
                at - usize::from(text[..at].ends_with('\r') && text[at..].starts_with('\n'))
            };
            let start = place(&buffer.text, random.usize(..=buffer.text.len()));
            let end = place(&buffer.text, start + random.usize(..6)).max(start);
            let from = place(FILE, random.usize(..FILE.len()));
            let copied = &FILE[from..place(FILE, from + random.usize(..30))];
            buffer.replace(
                start,
                end,
                if random.bool() { copied } else { PIECES[random.usize(..14)] },
            );
            let at = place(&buffer.text, random.usize(..=buffer.text.len()));
            buffer.ask_at(at, METHODS[random.usize(..8)], json!({ "newName": "9" }));
        }
        let Buffer { editor, text, diagnostics } = &mut buffer;
        assert_eq!(editor.open("file:///fresh.mir", text).unwrap(), *diagnostics, "{text}");
        let [edited, fresh] = [URI, "file:///fresh.mir"]
            .map(|uri| editor.ask(uri, "semanticTokens/full", json!({})).unwrap());
        assert_eq!(edited, fresh);
    }
}

/// Opens the file, and has Neovim's own client see an error, go to a definition and rename.
const SESSION: &str = r#"
vim.cmd('edit test.mir')
local function wait_for(count)
  assert(vim.wait(60000, function() return #vim.diagnostic.get(0) == count end), 'no diagnostics')
end
local function ask(method, extra)
  local params = vim.tbl_extend('force', vim.lsp.util.make_position_params(0, 'utf-16'), extra)
  return select(2, next(vim.lsp.buf_request_sync(0, method, params, 60000))).result
end
wait_for(1)
local problem = vim.diagnostic.get(0)[1]
vim.api.nvim_buf_set_text(0, problem.lnum, problem.col, problem.lnum, problem.end_col, { 'edi' })
wait_for(0)
vim.fn.search('TEST32rr \\zs%7')
assert(ask('textDocument/definition', {})[1].range.start.line == 18)
vim.lsp.util.apply_workspace_edit(ask('textDocument/rename', { newName = '4' }), 'utf-16')
vim.cmd('write')
"#;

#[test]
fn neovim_works_with_the_set_up_of_the_manual() {
    let Some(nvim) = testing::or_skip(tools::program("nvim", "neovim")) else { return };
    let (dir, manual) = (tempfile::tempdir().unwrap(), include_str!("../../../../docs/lsp.md"));
    let set_up = manual.split("```lua\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let set_up = set_up.replace("cmd = { 'mirlathe'", &format!("cmd = {{ {MIRLATHE:?}"));
    fs::write(dir.path().join("session.lua"), set_up + SESSION).unwrap();
    let text = FILE.replace("COPY $edi", "COPY $eid").replace('\n', "\r\n");
    fs::write(dir.path().join("test.mir"), text).unwrap();
    let job =
        Job::new(nvim).args(["--headless", "--clean", "-n", "+luafile session.lua", "+quitall!"]);
    let job =
        job.current_dir(dir.path()).env("HOME", dir.path()).time_limit(Duration::from_secs(200));
    let said = job.check().unwrap().stderr_text().into_owned();
    let text = fs::read_to_string(dir.path().join("test.mir")).unwrap();
    assert!(text.contains("%4:gr32 = COPY $edi\r\n") && !text.contains("%7"), "{said}\n{text}");
}
