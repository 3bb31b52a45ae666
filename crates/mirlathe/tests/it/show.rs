//! `show`, `extract`, and the command's place among other tools.

use std::fs;
use std::path::Path;
use std::time::Duration;

use mirlathe_driver::process::{Job, Outcome};
use mirlathe_driver::testing;
use serde_json::Value;

pub(crate) const LOOPS: &str = include_str!("../files/show/loops.mir");
pub(crate) const X86: &str = "-mtriple=x86_64-linux-gnu";

const IR: &str = r#"target triple = "x86_64-linux-gnu"
@needed = global i32 1
@unneeded = global i32 2
@other_name = alias i32 (), ptr @other
define internal i32 @other() noinline {
  %x = load i32, ptr @unneeded
  ret i32 %x
}
define i32 @wanted() {
  %x = call i32 @other_name()
  store i32 %x, ptr @needed
  ret i32 %x
}
"#;

pub(crate) fn mirlathe(dir: &Path) -> Job {
    Job::new(env!("CARGO_BIN_EXE_mirlathe")).current_dir(dir)
}

/// Writes `in.ll`, and compiles it to `in.out`.
pub(crate) fn compile(dir: &Path, flag: &str) -> Option<Outcome> {
    fs::write(dir.join("in.ll"), IR).unwrap();
    let llc = Job::new(testing::llvm("llc")?).current_dir(dir);
    Some(llc.args(["in.ll", "-o", "in.out", flag]).check().unwrap())
}

/// What lit says of the tests `name` in `dir`, with mirlathe and the tools in `bin` on its path.
pub(crate) fn lit(dir: &Path, bin: &Path, name: &str) -> String {
    let own = Path::new(env!("CARGO_BIN_EXE_mirlathe")).with_file_name("");
    let config = format!(
        "import lit.formats\nconfig.name = 'docs'\nconfig.test_format = lit.formats.ShTest()\n\
         config.suffixes = ['.mir']\nconfig.environment['PATH'] = {own:?} + ':' + {bin:?} + ':/usr/bin'\n"
    );
    fs::write(dir.join("lit.cfg"), config).unwrap();
    let outcome = Job::new(bin.join("lit")).args(["-j1", "-v"]).arg(dir.join(name)).run().unwrap();
    (outcome.stdout_text() + outcome.stderr_text()).into_owned()
}

fn printed(job: Job) -> String {
    job.check().unwrap().stdout_text().into_owned()
}

#[test]
fn llc_compiles_an_extracted_function() {
    let (Some(llc), dir) = (testing::llvm("llc"), tempfile::tempdir().unwrap()) else { return };
    compile(dir.path(), "-stop-after=finalize-isel");
    let text = printed(mirlathe(dir.path()).args(["extract", "in.out", "--function=wanted"]));
    assert!(text.contains("@needed = global i32 1") && !text.contains("unneeded"), "{text}");
    let flags = ["-x=mir", "-start-after=finalize-isel", "-verify-machineinstrs"];
    let assembly = printed(Job::new(llc).args(flags).stdin(text));
    assert!(assembly.contains("wanted:") && !assembly.contains("other:"), "{assembly}");
}

#[test]
fn a_log_has_a_column_for_each_pass_that_changes_the_code() {
    let dir = tempfile::tempdir().unwrap();
    let Some(log) = compile(dir.path(), "-print-after-all") else { return };
    let show = mirlathe(dir.path()).args(["show", "-", "--json", "--function=wanted"]);
    let all: Value = serde_json::from_str(&printed(show.stdin(log.stderr))).unwrap();
    let columns = all["functions"][0]["columns"].as_array().unwrap();
    let has = |pass| columns.iter().any(|it| it["title"].as_str().unwrap().contains(pass));
    assert!(has("(prologepilog)") && !has("(slotindexes)"));
}

#[test]
fn names_stay_text_in_dot_and_on_a_terminal() {
    let text = "---\nname: \"a\\\"]\\\\N\\e[2J\"\nbody: |\n  bb.0:\n    RET 0\n";
    let show = || mirlathe(Path::new(".")).args(["show", "-", X86]).stdin(text);
    assert!(printed(show().arg("--dot")).starts_with(r#"digraph "a\"]\\N\\u{1b}[2J" {"#));
    let coloured = || show().env("CLICOLOR_FORCE", "1");
    assert!(printed(coloured().env("NO_COLOR", "")).starts_with("\x1b[1ma\"]\\N\\u{1b}[2J"));
    assert!(!printed(coloured().env("NO_COLOR", "1")).contains('\x1b'));
}

#[test]
fn a_graph_with_very_many_paths_is_laid_out() {
    let block = |n: usize| format!("  bb.{n}:\n    JCC_1 %bb.{}, 4, implicit $eflags\n", n + 2);
    let body: String = (0..150).map(block).collect();
    let text = format!("---\nname: f\nbody: |\n{body}  bb.150:\n  bb.151:\n    RET 0\n");
    let show = mirlathe(Path::new(".")).args(["show", "-", X86, "--html=-"]).stdin(text);
    assert!(printed(show.time_limit(Duration::from_secs(60))).contains(r#""layered":true"#));
}

#[test]
fn the_command_describes_itself() {
    let dir = tempfile::tempdir().unwrap();
    let run = |args: &[&str]| printed(mirlathe(dir.path()).args(args));
    assert!(run(&["--version"]).contains("tables from LLVM 22."));
    let complete = "COMP_WORDS=(mirlathe show --pre) COMP_CWORD=2; _mirlathe mirlathe --pre show";
    let script = format!("{}\n{complete}; echo $COMPREPLY", run(&["completions", "bash"]));
    assert_eq!(printed(Job::new("bash").stdin(script)), "--pressure\n");
    assert!(run(&["man"]).contains(".TH mirlathe 1"));
    run(&["man", "--dir=man1"]);
    assert!(fs::read_to_string(dir.path().join("man1/mirlathe-show.1")).unwrap().contains("html"));
}

#[test]
fn the_lit_test_of_the_docs_passes() {
    let Some(file_check) = testing::llvm("FileCheck") else { return };
    let bin = fs::canonicalize(file_check).unwrap().with_file_name("");
    let (dir, docs) =
        (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs"));
    let docs = fs::read_to_string(docs.join("opt.md")).unwrap();
    let test = docs.split("```yaml\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    fs::write(dir.path().join("with.mir"), test).unwrap();
    fs::write(dir.path().join("without.mir"), test.replace("=rdf-opt", "=none")).unwrap();
    let said = lit(dir.path(), &bin, ".");
    assert!(
        said.contains("PASS: docs :: with.mir") && said.contains("FAIL: docs :: without.mir"),
        "{said}"
    );
}

#[test]
fn the_example_pass_is_run_verified_and_checked() {
    let example =
        Path::new(env!("CARGO_BIN_EXE_mirlathe")).with_file_name("examples/drop_self_copies");
    assert!(example.exists(), "`cargo test` builds the example, unless it is given `--test`");
    let text = format!("# RUN: llc {X86}\n---\n{}", LOOPS.rsplit("---\n").next().unwrap());
    let outcome = Job::new(example).arg("/dev/stdin").stdin(&*text).check().unwrap();
    assert_eq!(outcome.stderr_text(), "spill: equivalent\n");
    assert_eq!(outcome.stdout_text(), text.replace("    $rax = COPY $rax\n", ""));
}
