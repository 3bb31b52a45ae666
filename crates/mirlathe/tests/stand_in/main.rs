//! A program with passes of its own, in the place of `mirlathe`. Run as a test, it tries itself out.

mod passes;

use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use mirlathe_driver::process::{Ending, Job, Outcome};
use mirlathe_driver::testing;

const SOURCE: &str = r#"
    #define F __attribute__((noinline))
    volatile int noise;
    F int wrong(int x) { return noise + x; }
    F int right(int x) { return noise - x; }
    F int pick(int x, int y) {
      switch (x) {
      case 0: return wrong(y) * y;
      case 1: noise = 0; return y + noise;
      case 2: return right(y + x * noise) * y;
      case 3: while (y > 2) y = y / 2 + noise; return y;
      case 4: return wrong(y * y) ^ 1;
      }
      return 7;
    }
    int main(void) { int sum = 0; for (int x = 0; x < 6; x++) sum += pick(x, 3); return sum; }
"#;

fn main() -> ExitCode {
    if env::args().nth(1).is_some_and(|word| word == "cc" || word == "opt") {
        return passes::command().run();
    }
    if cfg!(all(target_arch = "x86_64", target_os = "linux")) && testing::llvm("clang").is_some() {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("a.c"), SOURCE).unwrap();
        each_kind_of_edit_reaches_the_program(dir.path());
        opt_runs_the_same_passes(dir.path());
        a_failure_on_either_side_gives_its_cause_and_no_object(dir.path());
    }
    ExitCode::SUCCESS
}

fn own(dir: &Path, args: &str) -> Outcome {
    Job::new(env::current_exe().unwrap()).args(args.split(' ')).current_dir(dir).run().unwrap()
}

fn each_kind_of_edit_reaches_the_program(dir: &Path) {
    for (passes, count, status) in [
        ("none", "", 19),
        ("through-memory", "through-memory - sums", 19),
        ("reshape", "reshape - edges", 19),
        ("reshape,merge,through-memory,phi-elim,rdf-opt", "merge - blocks", 19),
        ("split-late", "split-late - blocks", 19),
        ("retarget", "retarget - functions changed", 239),
    ] {
        let flags = "--stats --require-passes --save-temps -O2 -g -mllvm -verify-machineinstrs";
        let built = own(dir, &format!("cc --passes={passes} {flags} a.c"));
        assert!(
            built.success() && built.stderr_text().contains(count),
            "{passes}: {}",
            built.stderr_text()
        );
        assert_eq!(
            Job::new(dir.join("a.out")).run().unwrap().ending,
            Ending::Exited(status),
            "{passes}"
        );
    }
    // What the call passes in which register has followed it.
    let [before, after] =
        ["a.before.mir", "a.after.mir"].map(|name| fs::read_to_string(dir.join(name)).unwrap());
    assert!(before.contains("fwdArgRegs"));
    assert_eq!(before.matches("fwdArgRegs").count(), after.matches("fwdArgRegs").count());
}

fn opt_runs_the_same_passes(dir: &Path) {
    assert!(own(dir, "opt --list-passes").stdout_text().contains("\nretarget\n"));
    let edited = own(dir, "opt -p retarget,rdf-opt a.before.mir");
    assert!(edited.success() && !edited.stdout_text().contains("pcrel32 @wrong"));
    assert!(own(dir, "opt -p other a.before.mir").stderr_text().contains(", retarget,"));
}

fn a_failure_on_either_side_gives_its_cause_and_no_object(dir: &Path) {
    for (pass, cause) in [
        ("unknown-opcode", "a.c: cannot apply an edit to `wrong`: the target has no such opcode"),
        ("invalid", "LLVM's verifier rejects `wrong`"),
        ("landing-pad", "the attributes of bb.0"),
        ("panic", "at its wits' end"),
        ("abort", ""),
        ("kill-clang", "killed by SIGKILL"),
    ] {
        let failed = own(dir, &format!("cc --passes={pass} -O2 -c a.c"));
        assert!(!failed.success() && failed.ending != Ending::TimedOut, "{pass}");
        assert!(failed.stderr_text().contains(cause), "{pass}: {}", failed.stderr_text());
        assert!(!dir.join("a.o").exists(), "{pass}");
    }
}
