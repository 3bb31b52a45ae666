//! The reducer against oracles that only look at the text.

use std::collections::HashSet;
use std::sync::Mutex;

use mirlathe_analysis::verify::verify_module;
use mirlathe_ir::Module;
use mirlathe_reduce::*;
use mirlathe_targets::{Target, TargetSpec};

const SUM: &str = include_str!("sum.mir");

struct Needs<'a> {
    parts: &'a [&'a str],
    seen: Mutex<Vec<String>>,
}

impl Oracle for Needs<'_> {
    type CancelToken = ();

    fn cancel_token(&self) -> Result<(), Error> {
        Ok(())
    }

    fn test(&self, text: &str, (): &()) -> Result<Verdict, Error> {
        self.seen.lock().unwrap().push(text.to_owned());
        let holds = self.parts.iter().all(|part| text.contains(part));
        Ok(if holds { Verdict::Interesting } else { Verdict::Uninteresting })
    }

    fn cancel(&self, (): &()) {}
}

impl Observer for Needs<'_> {
    fn improved(&self, _: &'static str, _: &Case) -> Result<(), Error> {
        Ok(())
    }
}

struct Run<'a> {
    text: &'a str,
    triple: &'a str,
    /// All if it is empty.
    reductions: &'a [&'a str],
    jobs: usize,
}

const ALL: Run = Run { text: SUM, triple: "x86_64", reductions: &[], jobs: 1 };

impl Run<'_> {
    /// The result, and all that the test saw.
    fn keeping(&self, parts: &[&str]) -> (String, Vec<String>) {
        let target = Target::new(&TargetSpec::of_triple(self.triple));
        let case = Case::new("in.mir", self.text, &target).unwrap();
        let is_wanted =
            |it: &&Reduction| self.reductions.is_empty() || self.reductions.contains(&it.name);
        let options = Options {
            reductions: REDUCTIONS.iter().filter(is_wanted).collect(),
            drop_defaults: false,
            jobs: self.jobs,
            rounds: usize::MAX,
            granularity: 0,
            abort_on_unreadable: true,
        };
        let oracle = Needs { parts, seen: Mutex::default() };
        let summary = reduce(case, &oracle, &oracle, &options);
        assert!(summary.error.is_none(), "{:?}", summary.error);
        (summary.best.text().to_owned(), oracle.seen.into_inner().unwrap())
    }
}

#[test]
fn one_instruction_is_all_that_stays() {
    let expected = "---\nname: sum\nbody: |\n  bb.0:\n    \
        %0:gr32 = IMUL32rr undef %1:gr32, undef %2:gr32, implicit-def $eflags\n...\n";
    let (result, _) = ALL.keeping(&["IMUL32rr"]);
    assert_eq!(result, expected);
}

#[test]
fn candidates_are_valid_new_and_free_of_comments() {
    let (_, seen) = ALL.keeping(&["tracksRegLiveness", "PHI", "CALL64pcrel32 @log", "%stack.0"]);
    assert_eq!(seen.iter().collect::<HashSet<_>>().len(), seen.len());
    let target = Target::new(&TargetSpec::of_triple("x86_64"));
    for text in seen {
        let reports = verify_module(&Module::parse("", &*text).unwrap(), &target);
        assert!(
            reports.iter().all(|report| report.findings.is_empty()) && !text.contains("remark"),
            "{text}"
        );
    }
}

#[test]
fn the_result_is_the_same_for_any_number_of_jobs_and_is_final() {
    for parts in [&["PHI", "JCC_1"][..], &["%ir.items", "nounwind"], &["ADJCALLSTACKUP64", "RET"]] {
        let (result, _) = ALL.keeping(parts);
        assert_eq!(Run { jobs: 5, ..ALL }.keeping(parts).0, result);
        assert_eq!(Run { text: &result, ..ALL }.keeping(parts).0, result);
    }
}

#[test]
fn a_target_without_a_table_loses_its_blocks_too() {
    let (result, _) = Run { triple: "sparc", ..ALL }.keeping(&["IMUL32rr"]);
    assert_eq!((result.matches("bb.").count(), result.matches(" = ").count()), (1, 1), "{result}");
}

#[test]
fn hints_stay_with_their_registers_until_their_own_reduction() {
    let only = |reductions, parts| Run { reductions, ..ALL }.keeping(parts).0;
    let result = only(&["instructions"], &["IMUL32rr"]);
    // %3 is the product's input. Its hint is at %1, which nothing names any more.
    assert!(result.contains("'$eax'") && !result.contains("'%1'"), "{result}");
    assert!(result.contains("hasWinCFI: false") && result.contains("bb.2"), "nothing is tidied");
    let result = only(&["register-hints"], &["'%1'"]);
    assert!(!result.contains("'$eax'") && result.contains("IMUL32rr"));
}

#[test]
fn an_implicit_def_is_progress_and_goes_in_the_end() {
    let only = |parts| Run { reductions: &["instructions"], ..ALL }.keeping(parts).0;
    assert!(only(&["IMUL32rr %3, %5"]).contains("%5:gr32 = IMPLICIT_DEF"));
    assert!(!only(&["IMUL32rr"]).contains("IMPLICIT_DEF"));
}

#[test]
fn an_error_of_the_input_does_not_stand_in_the_way() {
    let text = SUM.replace("$edi = COPY %6", "$edi = MOV32rr $r9d");
    let (result, _) = Run { text: &text, ..ALL }.keeping(&["tracksRegLiveness", "MOV32rr $r9d"]);
    assert_eq!(result.matches(" = ").count(), 1, "{result}");
}
