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

/// A change to [`VALID`] that keeps the exit status, its warning, and what is suggested.
const SLIPS: &[(&str, &str, &str, Option<&str>)] = &[
    ("isSSA", "isSAA", "spelling", Some("isSSA")),
    ("adjustsStack: true", "adjustsStack: true, hasCall: true", "spelling", Some("hasCalls")),
    ("MOV32ri 1", "MOV23ri 1", "spelling", Some("MOV32ri")),
    ("MOV32ri 1", "MOV32ri target-flags(x86-ptl) &f", "spelling", Some("x86-plt")),
    ("COPY $edi", "COPY kiled $edi", "spelling", Some("killed")),
    ("liveins: $eflags", "livins: $eflags", "spelling", Some("liveins")),
    ("COPY $edi", "COPY %0", "unwritten-read", None),
    ("$esi = INC32r $esi", "early-clobber $esi = ADD32rr $esi, $esi", "early-clobber", None),
];

fn report(text: &str, flags: &str) -> (Ending, Value) {
    let outcome = mirlathe(&format!("verify {flags} --json -")).stdin(text).run().unwrap();
    (outcome.ending, serde_json::from_slice::<Value>(&outcome.stdout).unwrap()["files"][0].take())
}

#[test]
fn warnings_fail_only_when_denied() {
    assert_eq!(report(VALID, "-mtriple=sparc -mtriple=x86_64 -Werror").0, Ending::Exited(0));
    for &(old, new, rule, suggestion) in SLIPS {
        let text = VALID.replace(old, new);
        let (ending, file) = report(&text, "-mtriple=x86_64");
        let warning = &file["warnings"][0];
        let found = (ending, warning["rule"].as_str(), warning["suggestion"].as_str());
        assert_eq!(found, (Ending::Exited(0), Some(rule), suggestion), "{new}");
        assert_eq!(report(&text, "-mtriple=x86_64 --deny-warnings").0, Ending::Exited(1));
    }
}

#[test]
fn values_that_no_path_brings_are_warned_of() {
    let lines = |flags, body: &str| {
        let (_, file) =
            report(&format!("name: f\ntracksRegLiveness: true\nbody: |\n{body}"), flags);
        Vec::from_iter(
            file["warnings"].as_array().unwrap().iter().map(|it| it["line"].as_u64().unwrap()),
        )
    };
    let lanes = "  bb.0:\n    undef %0.sub0:vreg_96 = IMPLICIT_DEF\n  bb.1:\n    \
        S_NOP 0, implicit %0, implicit %0.sub1\n    S_NOP 0, implicit %0.sub2\n    \
        %0.sub1 = IMPLICIT_DEF\n    S_BRANCH %bb.1\n";
    assert_eq!(lines("-mtriple=amdgcn", lanes), [8]);
    let product = "    early-clobber $vgpr4_vgpr5, $sgpr_null = \
        V_MAD_U64_U32_gfx11_e64 7, 7, $vgpr3_vgpr4, 0, implicit $exec\n";
    let twice = format!("  bb.0:\n    liveins: $vgpr3\n{product}{product}");
    assert_eq!(lines("-mtriple=amdgcn -mcpu=gfx1101", &twice), [7]);
    let killed = "  bb.0:\n    liveins: $x0, $x1\n    CBZX killed $x0, %bb.2\n  bb.1:\n    \
        liveins: $x0, $x1\n    $x0 = COPY killed $x1\n  bb.2:\n    liveins: $x0, $x1\n    RET_ReallyLR\n";
    assert_eq!(lines("-mtriple=aarch64", killed), [8]);
}

#[test]
fn a_syntax_error_hides_no_other_error_and_causes_none() {
    let text = VALID.replace("COPY $edi", "COPY ...").replace("MOV32ri 1", "MOV32ri");
    let (ending, file) = report(&text.replace("i32 1", "i32 1 2"), "-mtriple=x86_64");
    let lines = |key: &str| {
        Vec::from_iter(file[key].as_array().unwrap().iter().map(|it| it["line"].as_u64().unwrap()))
    };
    assert_eq!(
        (ending, lines("syntax_errors"), lines("findings")),
        (Ending::Exited(2), vec![9, 19], vec![14])
    );
    assert_eq!(file["error"]["line"], 9);
}

#[test]
fn the_registers_that_a_row_names_must_make_sense() {
    for keys in
        ["split-from: '%1'", "split-from: '%0'", "anti-hints: [ '%9' ]", "assigned-phys: '%1'"]
    {
        let rows = format!(
            "  - {{ id: 0, class: gr32, {keys} }}\n  - {{ id: 1, class: gr32, split-from: '%0' }}"
        );
        let (_, file) = report(&format!("name: f\nregisters:\n{rows}\n"), "-mtriple=x86_64");
        assert_eq!(file["findings"][0]["line"], 3, "{keys}");
    }
}

#[test]
fn llc_knows_every_target_flag_that_we_do() {
    let Some(llc) = testing::llvm("llc") else { return };
    for arch in mirlathe_targets::Arch::ALL {
        let lines = arch.operand_flags().map(|flag| format!("    KILL target-flags({flag}) &f\n"));
        let text = format!("name: f\nbody: |\n  bb.0:\n{}", String::from_iter(lines));
        let job = Job::new(&llc).args(["-x=mir", "-run-pass=none", "-o=/dev/null"]).stdin(text);
        job.arg(format!("-mtriple={}", arch.variants()[0].triple)).check().unwrap();
    }
}
