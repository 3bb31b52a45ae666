//! `mirlathe audit`, on llc and on an llc with a fault.

use mirlathe_driver::process::{Ending, Outcome};
use mirlathe_driver::testing;
use serde_json::Value;

use crate::project::Project;

const IR: &str = r#"target triple = "x86_64-unknown-linux-gnu"
define internal i32 @twice(i32 %a) noinline {
  %r = mul i32 %a, %a
  ret i32 %r
}
define i32 @gap(i32 %a, i32 %b) noinline {
  %t = call i32 @twice(i32 %a)
  %r = sub i32 %t, %b
  ret i32 %r
}
define i32 @main() {
  %r = call i32 @gap(i32 3, i32 9)
  ret i32 %r
}
"#;

/// LLVM 22's `hexagon-rdf-opt` gets it wrong with these flags.
const GROWTH: &str = include_str!("../../../../examples/growth.c");
const HEXAGON: &str = "--target=hexagon-unknown-linux-musl -mv67 -O2 -mllvm -hexagon-bit=false";

impl Project {
    pub(crate) fn audit(&self, args: &str) -> Outcome {
        let args = shlex::split(args).unwrap();
        self.job(env!("CARGO_BIN_EXE_mirlathe"), "audit").args(args).run().unwrap()
    }

    fn shell(&self, command: &Value) -> Outcome {
        self.job("sh", "-c").arg(command.as_str().unwrap()).check().unwrap()
    }
}

/// The difference that an audit finds in a file with one more function.
fn selection_fault() -> Option<(Project, Value)> {
    let spare = "define i32 @spare() {\n  ret i32 7\n}\n";
    let ir = include_str!("../../../../examples/select.ll").to_owned() + spare;
    let project = Project::new(&[("in.ll", &ir)])?;
    let first = json(&project.audit("in.ll --json"))["first_difference"].take();
    Some((project, first))
}

pub(crate) fn json(outcome: &Outcome) -> Value {
    serde_json::from_slice(&outcome.stdout).unwrap_or_else(|_| panic!("{}", outcome.stderr_text()))
}

fn verdict_on<'a>(table: &'a str, pass: &str) -> &'a str {
    let row = table
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>())
        .find(|row| row.first() == Some(&pass));
    row.unwrap_or_else(|| panic!("no {pass} in {table}"))[1]
}

#[test]
fn the_report_begins_with_the_answer() {
    let Some(project) = Project::new(&[("in.ll", IR)]) else { return };
    project.job(testing::llvm("llvm-as").unwrap(), "in.ll").check().unwrap();
    for args in ["in.ll", "in.bc", "in.bc --no-plugin"] {
        let outcome = project.audit(&format!("{args} -- -O2"));
        let text = outcome.stdout_text();
        assert_eq!(outcome.ending, Ending::Exited(0), "{text}{}", outcome.stderr_text());
        assert!(text.starts_with("No pass differs. Functions proved through all passes"), "{text}");
        assert!(text.lines().next().unwrap().ends_with("3 of 3. From the IR on: 3."), "{text}");
        assert_eq!(verdict_on(&text, "x86-isel"), "equivalent");
        assert_eq!(verdict_on(&text, "virtregrewriter"), "equivalent");
        assert!(
            text.lines().last().unwrap().starts_with("No change: ")
                && text.contains(", fentry-insert,")
        );
        assert_eq!(outcome.stderr_text().contains("[1/"), args.ends_with("--no-plugin"));
    }
}

#[test]
fn a_frame_that_is_not_laid_out_raises_no_alarm() {
    // The copy into a callee-saved register is sunk after allocation, before there is a prologue.
    let source = "void g(void); void f(int *p) { if (*p) { g(); *p = 1; } }";
    let Some(project) = Project::new(&[("a.c", source)]) else { return };
    let outcome = project.audit("a.c -- --target=aarch64-linux-gnu -O2");
    assert_eq!(verdict_on(&outcome.stdout_text(), "postra-machine-sink"), "equivalent");
}

#[test]
fn a_prologue_that_moves_the_arguments_raises_no_alarm() {
    let source = "void g(__builtin_va_list *);
        void f(int n, ...) { __builtin_va_list list; __builtin_va_start(list, n); g(&list); }";
    let Some(project) = Project::new(&[("a.c", source)]) else { return };
    let outcome = project.audit(&format!("a.c -- {HEXAGON}"));
    assert_eq!(verdict_on(&outcome.stdout_text(), "prologepilog"), "undecided");
}

#[test]
fn a_constant_table_holds_the_same_on_both_sides_of_selection() {
    let source = "static const unsigned table[4] = {3, 1, 4, 159};
        unsigned f(unsigned n) { unsigned r = 1; while (n--) r = r * r ^ table[n & 3]; return r; }";
    let Some(project) = Project::new(&[("a.c", source)]) else { return };
    let outcome = project.audit("a.c -- --target=aarch64-linux-gnu -O2 -fno-pic");
    assert_ne!(verdict_on(&outcome.stdout_text(), "aarch64-isel"), "differs");
}

#[test]
fn a_fault_in_llvm_is_saved_with_a_command_that_shrinks_it() {
    let Some(project) = Project::new(&[("it's.c", GROWTH)]) else { return };
    for way in ["", "--no-plugin"] {
        let outcome =
            project.audit(&format!(r#""it's.c" --json --save-dir 'a b' {way} -- {HEXAGON} -g"#));
        let first = &json(&outcome)["first_difference"];
        assert_eq!(outcome.ending, Ending::Exited(1));
        assert!(first["pass"] == "hexagon-rdf-opt" && first["function"] == "growth", "{first}");
        assert!(
            first["reproduced"] == true && first["before"] == "a b/it's.hexagon-rdf-opt.before.mir"
        );
        let reduce =
            first["reduce"].as_str().unwrap().replace(" -- ", " --delta-passes=instructions -- ");
        project.job("sh", "-c").arg(reduce).check().unwrap();
        assert!(project.read("reduced.mir").contains("A2_sub"));
    }
}

#[test]
fn a_fault_in_selection_comes_with_runs_that_show_it() {
    let Some((project, first)) = selection_fault() else { return };
    assert!(first["pass"] == "x86-isel" && first["reproduced"] == true, "{first}");
    assert_ne!(project.shell(&first["runs"][0]).stdout, project.shell(&first["runs"][1]).stdout);
}

#[test]
fn a_fault_in_selection_is_shrunk_as_ir() {
    let Some((project, first)) = selection_fault() else { return };
    project.shell(&first["reduce"]);
    let reduced = project.read("reduced.ll");
    assert!(reduced.contains("select") && !reduced.contains("@spare"), "{reduced}");
}

#[test]
fn a_build_is_audited_as_it_makes_its_objects() {
    let Some(project) =
        Project::new(&[("a.c", GROWTH), ("b.c", crate::project::TWICE), ("c.c", "int data;")])
    else {
        return;
    };
    let built = project
        .cc_job(&format!("--audit --summary=summary {HEXAGON} -c a.c b.c c.c"))
        .check()
        .unwrap();
    assert!(
        built.stderr_text().starts_with("mirlathe: warning: a.c: The pass hexagon-rdf-opt differs")
    );
    assert_eq!(project.read("a.o"), project.clang(&format!("{HEXAGON} -c a.c -o -")).stdout_text());
    assert!(
        project.has("a.hexagon-rdf-opt.before.mir") && project.has("a.hexagon-rdf-opt.after.mir")
    );
    let total = project.cc_job("--audit --summary=summary").run().unwrap();
    assert_eq!(total.ending, Ending::Exited(1));
    let lead = "Files audited: 3 of 3. Differences: 1.\n  a.c: hexagon-rdf-opt differs in `growth`";
    assert!(total.stdout_text().starts_with(lead), "{}", total.stdout_text());
}

#[test]
fn tables_for_another_target_are_imported_and_every_row_has_a_name() {
    let ir = "define i32 @f(i32 %a, i32 %b) {\n  %c = icmp slt i32 %a, %b\n  \
              %s = select i1 %c, i32 %a, i32 %b\n  ret i32 %s\n}\n";
    let Some(project) = Project::new(&[("in.ll", ir)]) else { return };
    for way in ["", "--no-plugin"] {
        let report =
            json(&project.audit(&format!("in.ll --json -mtriple=thumbv7em-none-eabi {way}")));
        let passes = report["passes"].as_array().unwrap();
        assert!(
            passes.iter().all(|row| row["pass"].as_str().unwrap().starts_with(char::is_alphabetic))
        );
        let rewriter = passes.iter().find(|row| row["pass"] == "virtregrewriter").unwrap();
        assert!(rewriter["verdict"] == "equivalent" && rewriter["changed"] == true, "{rewriter}");
    }
}

#[test]
fn tables_alone_blame_no_pass() {
    // Block placement inverts its branch, and no table says that of two conditions.
    let source = "unsigned f(unsigned a, unsigned b) { return b ? a / b + a % b : 7; }";
    let Some(project) = Project::new(&[("a.c", source)]) else { return };
    let outcome = project.audit("a.c -- --target=powerpc64le-linux-gnu -O2");
    assert_eq!(outcome.ending, Ending::Exited(3), "{}", outcome.stdout_text());
    assert_ne!(verdict_on(&outcome.stdout_text(), "block-placement"), "differs");
}

#[test]
fn an_llc_without_the_plugin_is_stopped_behind_each_pass() {
    let Some(project) = Project::new(&[("in.ll", IR)]) else { return };
    let llc = testing::llvm("llc").unwrap();
    let fault = r#"sed -i 's/\(SUB32rr [^,]*\), [^,]*/\1, $esi/' "${@: -1}""#;
    let condition = "[[ $* == *-stop-after=virtregrewriter* ]]";
    project.script(
        "llc",
        &format!("{} \"$@\" || exit\nif {condition}; then {fault}; fi", llc.display()),
    );
    let faulty = project.audit("in.ll --llc ./llc -- -O2");
    let text = faulty.stdout_text();
    assert_eq!(
        (faulty.ending, verdict_on(&text, "virtregrewriter")),
        (Ending::Exited(1), "differs")
    );
    // This llc has its fault only when it writes a file.
    assert!(
        text.contains("does not repeat it") && text.contains("-run-pass=greedy,virtregrewriter"),
        "{text}"
    );
    assert!(faulty.stderr_text().contains("`gap` differs"));
    assert!(project.has("in.virtregrewriter.after.mir"));
}

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod running {
    use super::*;

    fn project(files: &[(&str, &str)]) -> Option<Project> {
        let project = Project::new(files)?;
        let clang = testing::llvm("clang")?;
        project.script(
            "test.sh",
            &format!("{} -no-pie \"$1\" -o program && ./program", clang.display()),
        );
        Some(project)
    }

    #[test]
    fn finds_the_pass_without_which_the_program_is_right() {
        // It uses `a` after its end, which shows once `a` and `b` share a slot.
        let source = "#define F __attribute__((noinline))\nint *keep;\n\
            F void fill(int *p, int v) { for (int i = 0; i < 16; i++) p[i] = v + i; asm volatile(\"\" :: \"r\"(p) : \"memory\"); }\n\
            F int victim(int v) { { int a[16]; fill(a, v); keep = a; } { int b[16]; fill(b, 100); }\n\
              return ((volatile int *)keep)[3]; }\n\
            int main(int c, char **v) { return victim(c) != 4; }\n";
        let Some(project) = project(&[("a.c", source)]) else { return };
        assert!(project.clang("-O2 -S -emit-llvm a.c").success());
        for args in ["a.ll", "a.ll --good=-O0 --bad=-O2"] {
            let found = project.audit(&format!("{args} --test ./test.sh"));
            let expected = "function: victim\npass: stack-coloring\nthe program is right with: -no-stack-coloring\n";
            assert_eq!((found.ending, &*found.stdout_text()), (Ending::Exited(1), expected));
        }
    }

    #[test]
    fn mixes_no_compiles_whose_functions_call_each_other_in_other_ways() {
        // At -O2 `helper` loses an argument. The victim's name has a space, which a log must keep.
        let source = "#define F __attribute__((noinline))\nvolatile int k = 3; int *volatile kept;\n\
            static F int helper(int unused, int x) { return x * 7; }\n\
            F int innocent(void) { return helper(100, k); }\n\
            F int victim(void) asm(\"the victim\");\n\
            int main(void) { return innocent() != 21 || victim() != 5; }\n\
            F void keep(volatile int *p) { kept = (int *)p; }\n\
            int victim(void) { { volatile int a[8]; a[0] = 5; keep(a); } volatile int *old = kept;\n\
              { volatile int b[8]; b[0] = 9; keep(b); } return *old; }\n";
        let Some(project) = project(&[("a.c", source)]) else { return };
        let found = json(&project.audit("a.c --json --test ./test.sh --good=-O0 --bad=-O2"));
        assert!(found["function"] == "the victim" && found["pass"] == "stack-coloring", "{found}");
        let late = project.audit("a.c --test ./test.sh -- -O2 -flto");
        assert!(late.ending == Ending::Exited(2) && late.stderr_text().contains("-flto"));
    }

    #[test]
    fn leaves_out_passes_on_ir_too() {
        // Its `memset` is wrong, which shows once a loop is turned into a call of that.
        let idiom = "void *memset(void *p, int c, unsigned long n) { return p; }\n\
            __attribute__((noinline)) void clear(char *p, int n) { while (n--) *p++ = 0; }\n\
            char bytes[99] = {1}; int main(int c, char **v) { clear(bytes, c + 9); return *bytes; }\n";
        // It breaks the rule on types, which shows once any of several passes replaces the load.
        let pun = "__attribute__((noinline)) int pun(int *i, float *f) { *i = 1; *f = 0; return *i; }\n\
                   int main(void) { int x; return pun(&x, (float *)&x); }\n";
        let Some(project) = project(&[("idiom.c", idiom), ("pun.c", pun)]) else { return };
        let found = json(&project.audit("idiom.c --json --test ./test.sh -- -O1"));
        assert!(found["function"] == "clear" && found["pass"] == "loop-idiom", "{found}");
        assert_eq!(found["flags"], "-mllvm -opt-disable=loop-idiom");
        let found = json(&project.audit("pun.c --json --test ./test.sh -- -O1"));
        assert!(found["function"] == "pun" && found["pass"].is_null(), "{found}");
    }

    #[test]
    fn blames_no_pass_where_none_fixes_it() {
        let Some(project) = project(&[("in.ll", IR), ("wrong.c", "int main(void) { return 1; }")])
        else {
            return;
        };
        let wrong = project.audit("wrong.c --test ./test.sh -- -O2");
        assert_eq!(wrong.ending, Ending::Exited(3));
        assert!(
            wrong
                .stdout_text()
                .contains("no pass is blamed: the program is wrong even with no optional")
        );
        let right = project.audit("in.ll --test ./test.sh");
        assert!(
            right.ending == Ending::Exited(2) && right.stderr_text().contains("the test passes")
        );

        let llc = testing::llvm("llc").unwrap();
        let fault = r#"if [[ $* == *=asm* ]]; then sed -i 's/subl\t%/addl\t%/' "${@: -1}"; fi"#;
        project.script(
            "bad-llc",
            &format!("{} -frame-pointer=all \"$@\" || exit\n{fault}", llc.display()),
        );
        let found =
            json(&project.audit("in.ll --json --test ./test.sh --good -O2 --bad './bad-llc -O2'"));
        assert!(
            found["function"] == "gap"
                && found["pass"].is_null()
                && found["parts_at"] == "prologepilog",
            "{found}"
        );
        let same = project.audit("in.ll --test ./test.sh --good -O2 --bad -O1");
        assert!(
            same.ending == Ending::Exited(2)
                && same.stderr_text().contains("the test passes with all functions")
        );
    }
}
