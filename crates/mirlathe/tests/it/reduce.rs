//! `mirlathe reduce` with real processes: scripts, llc, limits and signals.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use mirlathe_driver::process::{Ending, Job, Limits, Outcome};
use mirlathe_driver::testing;
use tempfile::TempDir;

const INPUT: &str = "# A comment with NOOP in it.
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $edi
    $ecx = COPY $edi
    $edx = MOV32ri 1
    NOOP
    $eax = COPY $ecx
    RET 0, $eax
";

/// x86's legalizer has no rule for this intrinsic.
const CRASH: &str = r#"target triple = "x86_64-unknown-linux-gnu"
define i32 @fine(i32 %a) {
  ret i32 %a
}
define <4 x i32> @flip(<4 x i32> %a, <4 x i32> %b) {
  %sum = add <4 x i32> %a, %b
  %flipped = call <4 x i32> @llvm.bitreverse.v4i32(<4 x i32> %sum)
  %more = add <4 x i32> %flipped, %b
  ret <4 x i32> %more
}
"#;

/// A folder with `in.mir`, and `tmp` for temporary files.
struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        fs::create_dir(folder.0.path().join("tmp")).unwrap();
        folder.write("in.mir", INPUT);
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap_or_default()
    }

    fn reduce(&self, words: &str) -> Outcome {
        let job = Job::new(env!("CARGO_BIN_EXE_mirlathe")).arg("reduce").args(words.split(' '));
        // A sanitized test would inherit the limit on mapped memory.
        let job = job.limits(Limits { memory: None, ..Limits::default() });
        job.current_dir(self.0.path()).env("TMPDIR", self.0.path().join("tmp")).run().unwrap()
    }

    fn with_script(&self, script: &str, flags: &str) -> Outcome {
        self.write("test.sh", script);
        self.reduce(format!("in.mir -mtriple=x86_64 -test sh -test-arg test.sh {flags}").trim())
    }

    fn is_clean(&self) -> bool {
        fs::read_dir(self.0.path().join("tmp")).unwrap().next().is_none()
    }

    /// Reduces the IR `text` with llc and `flags`, and has lit run the result, which is returned.
    fn lit_test(&self, text: &str, flags: &str, output: &str) -> Option<String> {
        let bin = fs::canonicalize(testing::llvm("llvm-reduce")?).unwrap().with_file_name("");
        self.write("crash.ll", text);
        let outcome =
            self.reduce(&format!("crash.ll -j1 -o {output} -- {}llc {flags}", bin.display()));
        assert!(outcome.success(), "{}", outcome.stderr_text());
        let (said, result) = (crate::show::lit(self.0.path(), &bin, output), self.read(output));
        assert!(said.contains("PASS: ") && !result.contains("/usr/"), "{said}\n{result}");
        Some(result)
    }

    fn instructions(&self) -> Vec<String> {
        let text = self.read("reduced.mir");
        let lines =
            text.lines().filter(|line| line.starts_with("    ") && !line.contains("liveins:"));
        lines.map(|line| line.trim().to_owned()).collect()
    }
}

pub(crate) fn wait_until(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never came to pass");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn takes_the_flags_of_llvm_reduce() {
    let folder = Folder::new();
    let flags = "-x mir -mtriple x86_64 --test=grep --test-arg -q -test-arg=NOOP -j 3 -simplify-mir \
        -abort-on-invalid-reduction --max-pass-iterations=5 --starting-granularity-level=1 --verbose \
        --delta-passes=instructions,branches --skip-delta-passes=branches";
    assert!(folder.reduce(&format!("{flags} in.mir")).success());
    assert_eq!(folder.instructions(), ["NOOP", "RET 0, undef $eax"]);
    assert!(folder.is_clean() && folder.read("in.mir") == INPUT);
    assert!(folder.reduce(&format!("{flags} --in-place in.mir")).success());
    assert_eq!(folder.read("in.mir"), folder.read("reduced.mir"));
}

#[test]
fn a_test_of_no_use_is_named_and_shown() {
    let cases = [
        ("echo no luck; exit 1", "the input is not interesting", "no luck"),
        ("grep 'A comment' $1", "the input is not interesting", "exited with status 1"),
        ("echo anything", "holds for an empty file", "anything"),
        ("test -s $1 && mkdir once", "flaky", "once"),
    ];
    for (script, cause, shown) in cases {
        let folder = Folder::new();
        let outcome = folder.with_script(script, "");
        let said = outcome.stderr_text();
        assert!(
            outcome.ending == Ending::Exited(2) && said.contains(cause) && said.contains(shown),
            "{said}"
        );
        assert!(folder.read("reduced.mir").is_empty() && folder.is_clean());
    }
    assert!(
        Folder::new()
            .reduce("in.mir --test ./absent")
            .stderr_text()
            .contains("cannot run `./absent`")
    );
}

#[test]
fn the_input_is_reprinted_if_the_test_needs_that() {
    let folder = Folder::new();
    folder.write("in.mir", &INPUT.replace("MOV32ri 1", "MOV32ri   1"));
    assert!(folder.with_script("grep -q 'MOV32ri 1' $1", "").success());
    assert_eq!(folder.instructions(), ["$edx = MOV32ri 1"]);
}

#[test]
fn a_candidate_that_hangs_is_not_interesting() {
    let folder = Folder::new();
    let script = "test -s $1 || exit 1; grep -q NOOP $1 || sleep 1000";
    assert!(folder.with_script(script, "--timeout=1 -j4").success());
    assert_eq!(folder.instructions(), ["NOOP"]);
}

#[test]
fn a_candidate_that_eats_memory_is_not_interesting() {
    let folder = Folder::new();
    // Without the limit this would succeed, with half a gigabyte.
    let hog = "awk 'BEGIN { s = \"x\"; for (i = 0; i < 29; i++) s = s s; system(\"sleep 0.5\") }'";
    let script = format!("test -s $1 || exit 1; grep -q NOOP $1 || {hog}");
    assert!(folder.with_script(&script, "--memory-limit=32").success());
    assert_eq!(folder.instructions(), ["NOOP"]);
}

/// Sends `signal` while a test's own child is running, and returns the exit status.
fn stopped_by(signal: &str) -> Option<i32> {
    let folder = Folder::new();
    let script = "grep -q NOOP $1 || exit 1; grep -q MOV32ri $1 || exit 1
        if ! grep -q RET $1; then sleep 1000 & echo $! > pid; wait; fi";
    folder.write("test.sh", script);
    let mut command = Command::new(env!("CARGO_BIN_EXE_mirlathe"));
    command.args(
        "reduce in.mir -mtriple=x86_64 --test=sh --test-arg=test.sh -j1 --timeout=999".split(' '),
    );
    command.current_dir(folder.0.path()).env("TMPDIR", folder.0.path().join("tmp"));
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| folder.read("pid").ends_with('\n'));
    Job::new("sh").args(["-c", &format!("kill -s {signal} {}", child.id())]).check().unwrap();
    let status = child.wait().unwrap();
    let state = Job::new("ps").args(["-o", "stat=", "-p", folder.read("pid").trim()]);
    let is_gone =
        || matches!(state.run().unwrap().stdout_text().trim().chars().next(), None | Some('Z'));
    wait_until(|| is_gone() && folder.is_clean());
    assert_eq!(folder.instructions(), ["$edx = MOV32ri 1", "NOOP", "RET 0, undef $eax"]);
    assert!(folder.reduce("reduced.mir --test=grep --test-arg=NOOP").success());
    assert_eq!(folder.instructions(), ["NOOP"]);
    status.code()
}

#[test]
fn an_interrupt_leaves_the_best_result_and_nothing_else() {
    assert_eq!(stopped_by("INT"), Some(130));
}

#[test]
fn a_kill_leaves_the_best_result_and_nothing_else() {
    assert_eq!(stopped_by("KILL"), None);
}

#[test]
fn a_failure_does_not_drift_to_another() {
    let folder = Folder::new();
    let tool = "if grep -q NOOP $1; then echo \"LLVM ERROR: no room for $(wc -c <$1) bytes\"; \
        else echo 'LLVM ERROR: another'; fi >&2; exit 1";
    folder.write("tool.sh", tool);
    assert!(folder.reduce("in.mir -- sh tool.sh {}").stderr_text().contains("no room for _ bytes"));
    assert_eq!(folder.instructions(), ["NOOP"]);
    assert!(folder.read("reduced.mir").starts_with(
        "# RUN: not sh tool.sh %s 2>&1 | FileCheck %s\n# CHECK: LLVM ERROR: no room for {{.*}} bytes\n"
    ));
}

#[test]
fn a_crash_on_ir_is_reduced_at_its_pass() {
    let Some(llc) = testing::llvm("llc") else { return };
    let folder = Folder::new();
    folder.write("crash.ll", CRASH);
    let outcome = folder.reduce(&format!("crash.ll -- {} -global-isel {{}}", llc.display()));
    let result = folder.read("reduced.mir");
    assert!(
        outcome.success() && outcome.stderr_text().contains("unable to legalize"),
        "{}",
        outcome.stderr_text()
    );
    assert!(
        result.starts_with("# RUN: not llc -mtriple=x86_64-unknown-linux-gnu ")
            && result.contains("-run-pass=legalizer"),
        "{result}"
    );
    assert!(
        result.contains("G_BITREVERSE") && !result.contains("G_ADD") && !result.contains("fine"),
        "{result}"
    );

    folder.write("early.ll", "define void @f() { ret i32 1 }\n");
    let outcome = folder.reduce(&format!("early.ll -- {} {{}}", llc.display()));
    assert!(outcome.ending == Ending::Exited(2) && outcome.stderr_text().contains("llvm-reduce"));
}

#[test]
fn the_other_built_in_tests_keep_what_they_name() {
    let Some(llc) = testing::llvm("llc") else { return };
    let llc = format!("{} -mtriple=x86_64", llc.display());
    let folder = Folder::new();
    assert!(
        folder
            .reduce(&format!("in.mir --match MOV32rr -- {llc} -run-pass=postrapseudos"))
            .success()
    );
    assert!(matches!(&folder.instructions()[..], [only] if only.contains("COPY")));
    assert!(
        folder
            .reduce(&format!("in.mir --changes -- {llc} -run-pass=dead-mi-elimination"))
            .success()
    );
    assert_eq!(folder.instructions().len(), 1);
    folder.write("drop.sh", "sed /NOOP/d $1");
    let job = Job::new(env!("CARGO_BIN_EXE_mirlathe")).current_dir(folder.0.path());
    job.args(["reduce", "in.mir", "--differs-from", "sh drop.sh {}", "--", "cat"]).check().unwrap();
    assert_eq!(folder.instructions(), ["NOOP"]);
}

#[test]
fn a_wrong_rewrite_is_kept_while_the_checker_sees_it() {
    let folder = Folder::new();
    folder.write("in.mir", &INPUT.replace("COPY $ecx", "LEA64_32r $rcx, 1, $rdx, 0, $noreg"));
    folder.write("pass.sh", "sed 's/MOV32ri 1/MOV32ri 2/' $1");
    let outcome = folder.reduce("in.mir --miscompiles -- sh pass.sh {} -mtriple=x86_64");
    assert!(outcome.success(), "{}", outcome.stderr_text());
    let result = folder.read("reduced.mir");
    assert!(result.contains("# RUN: not mirlathe check -mtriple=x86_64 %s %t"), "{result}");
    assert!(result.contains("MOV32ri 1") && !result.contains("COPY"), "{result}");
}

#[test]
fn llvm_reduces_spellings_work() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new();
    folder.write("keep.sh", "#!/bin/sh\ngrep -q NOOP \"$1\"\n");
    fs::set_permissions(folder.0.path().join("keep.sh"), fs::Permissions::from_mode(0o755))
        .unwrap();
    let outcome =
        folder.reduce("in.mir -mtriple=x86_64 --test=keep.sh -j 0 -in-place=false -verbose=1");
    assert!(outcome.success(), "{}", outcome.stderr_text());
    assert_eq!((folder.instructions(), &*folder.read("in.mir")), (vec!["NOOP".to_owned()], INPUT));
}

#[test]
fn a_change_by_one_of_our_passes_can_be_kept() {
    let folder = Folder::new();
    let opt = format!("{} opt -mtriple=x86_64 -p rdf-opt {{}}", env!("CARGO_BIN_EXE_mirlathe"));
    let outcome = folder.reduce(&format!("in.mir --changes -- {opt}"));
    assert!(outcome.success(), "{}", outcome.stderr_text());
    assert_eq!(folder.instructions().len(), 1);
}

#[test]
fn an_error_that_llc_reports_late_becomes_a_test_of_its_pass() {
    let asm = |name: &str, constraints: &str| {
        let inputs = vec!["i32 %a"; constraints.len().div_ceil(2)];
        let sums = (0..inputs.len()).map(|n| format!("  %v{n} = mul i32 %a, 1{n}1\n"));
        let inputs = Vec::from_iter((0..inputs.len()).map(|n| format!("i32 %v{n}"))).join(", ");
        let call = format!("  call void asm sideeffect \"\", \"{constraints}\"({inputs})\n");
        format!("define void @{name}(i32 %a) {{\n{}{call}  ret void\n}}\n", String::from_iter(sums))
    };
    // The second function fails before the first machine pass is through.
    let text = asm("tight", "Q,Q,Q,Q,Q") + &asm("other", "y,n");
    let Some(result) = Folder::new().lit_test(&text, "-mtriple=x86_64", "test.mir") else { return };
    assert!(result.contains("-run-pass=greedy") && !result.contains("other"), "{result}");
}

#[test]
fn a_cause_in_the_ir_is_left_to_llvm_reduce() {
    let text = "target triple = \"x86_64\"\ndefine i32 @f(i32 %a, ptr %p) {\n  %c = mul i32 %a, %a\n  \
        store i32 %c, ptr %p\n  %d = call i32 @llvm.amdgcn.workitem.id.x()\n  ret i32 %d\n}\n";
    let folder = Folder::new();
    let Some(result) = folder.lit_test(text, "-O2", "test.mir") else { return };
    assert!(
        result.contains("CHECK: LLVM ERROR: Cannot select") && !result.contains("mul"),
        "{result}"
    );
    let llc = testing::llvm("llc").unwrap();
    let again = folder
        .reduce(&format!("test.mir -- {} -mtriple=x86_64 -start-before=x86-isel", llc.display()));
    assert_eq!(again.ending, Ending::Exited(3));
}

#[test]
fn an_error_in_one_place_does_not_stop_the_reduction_elsewhere() {
    let cases = [
        ("NOOP", "DBG_VALUE %3:gr32, $noreg", "DBG_VALUE.%3"),
        ("NOOP", "NOOP ...", "NOOP.[.]"),
        (
            "    NOOP\n",
            "  bb.1:\n    NOOP\n  bb.2:\n    %0:gr32 = PHI undef %1:gr32, %bb.2\n",
            "PHI.undef",
        ),
    ];
    for (old, new, kept) in cases {
        let folder = Folder::new();
        folder.write("in.mir", &INPUT.replace(old, new));
        assert!(folder.with_script(&format!("grep -q '{kept}' $1"), "").success());
        let result = folder.read("reduced.mir");
        assert!(
            folder.instructions().len() == 1 && result.matches(" bb.").count() == 1,
            "{result}"
        );
    }
}

#[test]
fn what_a_row_names_stays() {
    let folder = Folder::new();
    let rows = "registers:\n  - { id: 4, class: gr32 }\n  - { id: 5, class: gr32 }\n  \
        - { id: 7, class: gr32, split-from: '%5' }\nbody:";
    folder.write("in.mir", &INPUT.replace("body:", rows).replace("NOOP", "%7 = MOV32ri 7"));
    assert!(folder.with_script("grep -q split-from $1 && grep -q 'MOV32ri 7' $1", "").success());
    let result = folder.read("reduced.mir");
    assert!(result.contains("id: 5,") && !result.contains("id: 4"), "{result}");
}

#[test]
fn a_sanitized_test_runs_in_the_environment_of_llvm_reduce() {
    let Some(gcc) = testing::or_skip(mirlathe_driver::tools::program("gcc", "gcc")) else { return };
    let folder = Folder::new();
    let build = Job::new(gcc).args(["-fsanitize=address", "-xc", "-", "-o", "sanitized"]);
    build.current_dir(folder.0.path()).stdin("int main(void) {}").check().unwrap();
    let script = "grep -q NOOP $1 && test -n \"$LLVM_DISABLE_CRASH_REPORT\" && ./sanitized";
    assert!(
        folder.with_script(script, "--skip-verify-interesting-after-counting-chunks").success()
    );
    assert!(!folder.with_script(script, "--preserve-debug-environment").success());
}

#[test]
fn a_crash_in_a_module_pass_is_reduced_at_that_pass() {
    let Some(llc) = testing::llvm("llc") else { return };
    // An llc whose outliner crashes once it has outlined something.
    let script = format!(
        r#"case "$*" in *-stop-before*) exec {0} "$@";; esac
        {0} "$@" -o "$TMPDIR/out" 2>&1 | sed "/Executing Pass 'Machine Outliner'/q" >&2
        {0} "$@" -o - 2>/dev/null | grep -q OUTLINED_FUNCTION || exit 0
        echo "Running pass 'Machine Outliner' on module" >&2; kill -SEGV $$"#,
        llc.display()
    );
    let Some(project) = crate::project::Project::new(&[]) else { return };
    project.script("llc-broken", &script);
    let stores = String::from_iter((0..4).map(|n| format!("  store volatile i32 {n}, ptr %p\n")));
    let function = |name| {
        format!(
            "define void @{name}(ptr %p) minsize nounwind noredzone {{\n{stores}  ret void\n}}\n"
        )
    };
    let folder = Folder::new();
    folder.write("in.ll", &["f", "g", "h"].map(function).concat());
    let broken = project.0.path().join("llc-broken");
    let outcome = folder
        .reduce(&format!("in.ll --delta-passes=tidy -- {} -mtriple=aarch64", broken.display()));
    assert!(
        folder.read("reduced.mir").contains("-run-pass=machine-outliner"),
        "{}",
        outcome.stderr_text()
    );
}

#[test]
fn a_match_behind_env_ends_in_a_test_that_lit_passes() {
    let (folder, Some(llc)) = (Folder::new(), testing::llvm("llc")) else { return };
    let bin = fs::canonicalize(&llc).unwrap().with_file_name("");
    let words = format!(
        r"in.mir --match MOV32ri\s\d -- env LC_ALL=C {} -mtriple=x86_64 -run-pass=none",
        llc.display()
    );
    assert!(folder.reduce(&words).success());
    let (said, result) =
        (crate::show::lit(folder.0.path(), &bin, "reduced.mir"), folder.read("reduced.mir"));
    assert!(
        said.contains("PASS: ") && result.contains("LC_ALL=C") && !result.contains("%S"),
        "{said}\n{result}"
    );
}
