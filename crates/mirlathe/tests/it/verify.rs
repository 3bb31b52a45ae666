//! `mirlathe verify` with llc as the judge, and with an imported table.

use mirlathe_driver::process::{Ending, Job, Outcome};
use mirlathe_driver::testing;
use serde_json::Value;

const VALID: &str = "name: f
tracksRegLiveness: true
isSSA: true
frameInfo: { adjustsStack: true }
body: |
  bb.0:
    successors: %bb.1, %bb.2
    liveins: $edi, $esi
    %0:gr32 = COPY $edi
    $esi = INC32r $esi, implicit-def $eflags
    JCC_1 %bb.2, 4, implicit $eflags
  bb.1:
    liveins: $eflags
    %1:gr32 = MOV32ri 1
    ADJCALLSTACKDOWN64 8, 0, 0, implicit-def $rsp, implicit-def $eflags, implicit-def $ssp, implicit $rsp, implicit $ssp
    ADJCALLSTACKUP64 8, 0, implicit-def $rsp, implicit-def $eflags, implicit-def $ssp, implicit $rsp, implicit $ssp
  bb.2:
    %2:gr32 = PHI %0, %bb.0, %1, %bb.1
    %3:_(s32) = G_CONSTANT i32 1
    BUNDLE implicit-def $eax {
      $ecx = COPY %2
      $eax = COPY internal $ecx
    }
    RET 0, $eax
";

/// A change to [`VALID`], and the rule and line of an error that it makes.
const BREAKS: &[(&str, &str, &str, u64)] = &[
    ("MOV32ri 1", "MOV32ri", "operand-count", 14),
    ("$esi, implicit-def $eflags", "$esi", "operand-count", 10),
    ("MOV32ri 1", "MOV32rr 1", "operand-kind", 14),
    ("%1:gr32 =", "%1:gr64 =", "operand-class", 14),
    ("$esi = INC", "$edx = INC", "tie", 10),
    ("i32 1", "i64 1", "type", 19),
    ("COPY %2", "COPY %1", "ssa", 21),
    ("%2:gr32 = PHI", "%0:gr32 = PHI", "ssa", 18),
    (", %1, %bb.1", "", "phi", 18),
    ("RET 0, $eax", "RET 0, $eax\n    NOOP", "terminator-order", 25),
    ("%bb.1, %bb.2\n", "%bb.1\n", "successors", 11),
    ("liveins: $edi, $esi", "liveins: $edi", "liveness", 10),
    ("$esi, implicit-def $eflags", "$esi, implicit-def dead $eflags", "liveness", 11),
    ("4, implicit $eflags", "4, implicit killed $eflags", "live-in", 13),
    ("internal $ecx", "$ecx", "bundle", 22),
    ("UP64 8", "UP64 16", "call-frame", 16),
    ("MOV32ri 1", "MOV32ri %const.3", "reference", 14),
    ("isSSA: true", "noPhis: true", "property", 18),
];

fn mirlathe(words: &str) -> Job {
    Job::new(env!("CARGO_BIN_EXE_mirlathe")).args(words.split(' '))
}

fn findings(outcome: &Outcome) -> Vec<(String, u64)> {
    let json: Value = serde_json::from_slice(&outcome.stdout).unwrap();
    let all = json["files"][0]["findings"].as_array().unwrap().iter();
    all.map(|it| (it["rule"].as_str().unwrap().to_owned(), it["line"].as_u64().unwrap())).collect()
}

#[test]
fn each_rule_finds_what_llc_rejects_on_its_line() {
    let llc = testing::llvm("llc").map(|llc| {
        let job =
            Job::new(llc).args(["-mtriple=x86_64", "-x=mir", "-run-pass=none", "-o=/dev/null"]);
        job.env("LLVM_DISABLE_SYMBOLIZATION", "1")
    });
    let verify = |text: &str, is_valid| {
        let accepts = |llc: &Job| llc.clone().stdin(text).run().unwrap().success();
        assert!(llc.iter().all(|llc| accepts(llc) == is_valid), "{text}");
        mirlathe("verify -mtriple=x86_64 --json -").stdin(text).run().unwrap()
    };
    assert!(verify(VALID, true).success());
    for &(old, new, rule, line) in BREAKS {
        let outcome = verify(&VALID.replace(old, new), false);
        assert_eq!(outcome.ending, Ending::Exited(1), "{new}");
        assert!(
            findings(&outcome).contains(&(rule.to_owned(), line)),
            "{new}: {:?}",
            findings(&outcome)
        );
    }
}

#[test]
fn an_imported_table_makes_another_target_known() {
    let Some(_) = testing::llvm("llvm-config") else { return };
    let folder = tempfile::tempdir().unwrap();
    let run = |words| {
        let text = "name: f\nbody: |\n  bb.0:\n    $r0 = MOVr $d1, 14, $noreg, $noreg\n";
        mirlathe(words).current_dir(folder.path()).stdin(text).run().unwrap()
    };
    let outcome = run("target import -mtriple=armv7 -o arm.table");
    assert!(outcome.success(), "{}", outcome.stderr_text());
    assert!(findings(&run("verify -mtriple=armv7 --json -")).is_empty());
    assert_eq!(
        findings(&run("verify --table arm.table --json -")),
        [("operand-class".to_owned(), 4)]
    );
    assert_eq!(run("verify --table arm.table -mtriple=riscv64 -").ending, Ending::Exited(2));
}
