//! Logs of llc and pasted lines as the input of the commands.

use std::fs;
use std::path::{Path, PathBuf};

use mirlathe_driver::process::{Ending, Job, Outcome};
use mirlathe_driver::testing;
use tempfile::TempDir;

use crate::show::mirlathe;

const IR: &str = r#"target triple = "x86_64-linux-gnu"
declare void @sink(ptr, double)
define i32 @mix(i32 %a, i32 %b) {
  %m = mul i32 %a, %b
  %r = xor i32 %m, %a
  ret i32 %r
}
define i32 @busy(i32 %n, ptr %p, i64, i64, i64, i64, i32 %far) {
entry:
  %slot = alloca i32
  switch i32 %n, label %other [i32 0, label %a  i32 1, label %b  i32 2, label %c  i32 3, label %d]
a:
  call void @sink(ptr %slot, double 2.5)
  ret i32 %far
b:
  %x = call i32 asm "nop $0 $1 $2 $3; a, b", "=r,0,*m,i,~{rcx}"(i32 %n, ptr elementtype(i32) %p, i32 7)
  ret i32 %x
c:
  store ptr blockaddress(@busy, %d), ptr %p
  ret i32 1
d:
  %y = load i32, ptr %p
  ret i32 %y
other:
  unreachable
}
"#;

struct Folder(TempDir, PathBuf);

impl Folder {
    fn new() -> Option<Folder> {
        let folder = Folder(tempfile::tempdir().unwrap(), testing::llvm("llc")?);
        fs::write(folder.0.path().join("in.ll"), IR).unwrap();
        Some(folder)
    }

    fn llc(&self, words: &str) -> Job {
        Job::new(&self.1).current_dir(self.0.path()).args(words.split(' ')).args(["-o", "-"])
    }

    fn log(&self, flags: &str) {
        let log = self.llc(&format!("in.ll -no-integrated-as {flags}")).check().unwrap().stderr;
        fs::write(self.0.path().join("log"), log).unwrap();
    }

    fn run(&self, words: &str) -> Outcome {
        mirlathe(self.0.path()).args(words.split(' ')).run().unwrap()
    }

    /// The instructions of `mir`, which llc must read, without what they say of the IR.
    fn code(&self, mir: &[u8]) -> Vec<String> {
        self.llc("-x=mir -run-pass=none").stdin(mir).check().unwrap();
        let text = String::from_utf8_lossy(mir).replace("taken.", "").replace(".slot", "");
        let text = text.replace("def %11:gr32_norex2", "def %11");
        let text = String::from_iter(text.split(" /*").map(|it| it.rsplit("*/").next().unwrap()));
        let bodies = text.split("\nbody:").skip(1).filter_map(|rest| rest.split("\n...").next());
        let lines = bodies
            .flat_map(str::lines)
            .filter(|line| line.starts_with("    ") && !line.ends_with('|'));
        lines.map(|line| line.split(" :: ").next().unwrap().trim_end().to_owned()).collect()
    }
}

#[test]
fn a_dump_has_the_instructions_of_a_stop() {
    let Some(folder) = Folder::new() else { return };
    let cases = [
        ("-print-after-all", "after=finalize-isel"),
        ("-print-after-all", "before=greedy"),
        ("-print-before-all", "after=prologepilog"),
        ("-print-changed", "after=machinelicm"),
        ("-print-changed=cdiff-quiet", "after=twoaddressinstruction"),
    ];
    for (flag, point) in cases {
        folder.log(flag);
        let stopped = folder.llc(&format!("in.ll -stop-{point}")).check().unwrap();
        let extracted = folder.run(&format!("extract log --{point}"));
        assert!(extracted.success(), "{flag}: {}", extracted.stderr_text());
        assert_eq!(folder.code(&extracted.stdout), folder.code(&stopped.stdout), "{flag}");
    }
}

#[test]
fn nothing_is_proved_by_what_was_made_up() {
    let Some(folder) = Folder::new() else { return };
    folder.log("-print-after-all");
    let outcome = folder.run("check log log --before=livevars --after=livevars");
    assert_eq!(outcome.stdout_text(), "mix: equivalent\nbusy: undecided\n");
    assert!(folder.run("extract log --function=busy --after=livevars -o busy.mir").success());
    let outcome = folder.run("check busy.mir busy.mir");
    assert!(outcome.ending == Ending::Exited(3) && outcome.stderr_text().contains("was made up"));
}

#[test]
fn every_command_takes_a_log_of_the_new_pass_manager() {
    let Some(folder) = Folder::new() else { return };
    folder.log("-enable-new-pm -print-after-all -stop-after=two-address-instruction");
    let chosen = "log --function=mix --after=twoaddressinstruction";
    for command in ["verify", "opt", "show --liveness", "diff log", "run --reg=edi=3 --reg=esi=5"] {
        let outcome = folder.run(&format!("{command} {chosen}"));
        assert!(outcome.success(), "{command}: {}", outcome.stderr_text());
    }
    assert!(folder.run(&format!("reduce {chosen} --test=grep --test-arg=IMUL")).success());
    let outcome = folder.run("verify log --after=greedy");
    assert!(outcome.stderr_text().contains("PHIEliminationPass, "), "{}", outcome.stderr_text());
}

#[test]
fn llc_reads_what_is_made_of_pasted_lines() {
    let Some(folder) = Folder::new() else { return };
    let pastes = [
        "%3:gpr32 = ADDWrr %1, %2\nSTRWui %3, %stack.2.x, 0 :: (store (s32) into %ir.x)\nCBZW %3, %bb.0",
        "```\r\n> 16B\t  %2:gr32 = IMUL32rr %0:gr32(tied-def 0), %1:gr32, implicit-def dead $eflags\r\n```\r\n",
        "\u{feff}body: |\n  bb.0.entry:\n    liveins: $x10\n    %0 = COPY $x10\n    PseudoRET\n",
        "  %1:_(s32) = G_ADD %0:_(s32), %0:_, debug-location !7; a.c:1:2\n  ...\n  $w0 = COPY %1:_(s32)\n",
    ];
    for paste in pastes {
        let extracted =
            mirlathe(folder.0.path()).args(["extract", "-"]).stdin(paste).check().unwrap();
        assert!(
            folder.code(&extracted.stdout).len() >= 2
                && extracted.stdout_text().contains("# Made up: ")
        );
    }
}

#[test]
fn a_hole_a_misspelt_first_line_and_a_function_without_a_name_are_told() {
    let run =
        |text: &str| mirlathe(Path::new(".")).args(["extract", "-"]).stdin(text).run().unwrap();
    let holed = run("$eax = MOV32ri 1\n...\nRET 0, $eax\n").stdout_text().into_owned();
    assert!(holed.contains("where lines were left out"), "{holed}");
    let misspelt = run("$eax == mov32ri 1\nRET 0, $eax\n").stderr_text().into_owned();
    assert!(misspelt.contains("<stdin>:1:"), "{misspelt}");
    let unnamed =
        run("# Machine code for function : IsSSA\n\nbb.0:\n  RET64\n").stdout_text().into_owned();
    assert!(unnamed.contains("define void @unnamed()"), "{unnamed}");
}

#[test]
fn an_error_in_a_dump_is_shown_on_its_line_of_the_log() {
    let log = "prose\n# Machine code for function f: IsSSA\n\nbb.0:\n  RET 0 0\n";
    let outcome = mirlathe(Path::new(".")).args(["verify", "-"]).stdin(log).run().unwrap();
    assert!(outcome.ending == Ending::Exited(2) && outcome.stderr_text().contains("<stdin>:5:"));
}
