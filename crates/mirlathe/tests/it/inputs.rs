//! The input that `check` gives for a difference, and the questions that it asks of its solver.

use mirlathe_driver::process::{Ending, Job, Outcome};
use serde_json::Value;

/// Checks `$x10 = operation` against doubling, in a folder that holds both.
fn check(operation: &str, flags: &[&str]) -> (tempfile::TempDir, Outcome) {
    let folder = tempfile::tempdir().unwrap();
    for (name, operation) in [("it's.mir", "ADD $x10, $x10"), ("after.mir", operation)] {
        let body = format!(
            "  bb.0:\n    liveins: $x10\n    $x10 = {operation}\n    PseudoRET implicit $x10\n"
        );
        std::fs::write(folder.path().join(name), format!("name: f\nbody: |\n{body}")).unwrap();
    }
    let job = Job::new(env!("CARGO_BIN_EXE_mirlathe")).current_dir(folder.path());
    let job = job.args(["check", "it's.mir", "after.mir", "--json", "-mtriple=riscv64-linux-gnu"]);
    (folder, job.args(flags).run().unwrap())
}

#[test]
fn the_commands_of_a_difference_give_its_outcomes() {
    // The two agree on all that fits in 31 bits.
    let (folder, outcome) = check("SLLIW $x10, 1", &[]);
    assert_eq!(outcome.ending, Ending::Exited(1), "{}", outcome.stderr_text());
    let report: Value = serde_json::from_slice(&outcome.stdout).unwrap();
    let input = &report["functions"][0]["input"];
    assert_ne!(input["outcomes"]["before"], input["outcomes"]["after"]);
    assert_eq!(input["parts_at"]["text"], "$x10 = SLLIW $x10, 1");
    for side in ["before", "after"] {
        let shell = Job::new("sh").arg("-c").arg(input["commands"][side].as_str().unwrap());
        let run = shell.current_dir(folder.path()).check().unwrap();
        assert_eq!(Value::from_iter(run.stdout_text().lines()), input["outcomes"][side]);
    }
}

#[test]
fn a_rewritten_computation_is_proved() {
    assert_eq!(check("SLLI $x10, 1", &[]).1.ending, Ending::Exited(0));
}

#[test]
fn the_questions_do_not_replace_an_input() {
    let (folder, outcome) = check("SLLI $x10, 1", &["--smt-lib", "after.mir"]);
    assert_eq!(outcome.ending, Ending::Exited(2));
    assert!(std::fs::read_to_string(folder.path().join("after.mir")).unwrap().contains("SLLI"));
}
