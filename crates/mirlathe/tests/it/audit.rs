//! `mirlathe audit`, on llc and on an llc with a fault.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use mirlathe_driver::process::{Ending, Job, Outcome};
use mirlathe_driver::testing;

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

fn script(dir: &Path, name: &str, text: &str) {
    fs::write(dir.join(name), format!("#!/bin/bash\n{text}\n")).unwrap();
    fs::set_permissions(dir.join(name), fs::Permissions::from_mode(0o755)).unwrap();
}

fn audit(dir: &Path, args: &[&str]) -> Outcome {
    fs::write(dir.join("in.ll"), IR).unwrap();
    Job::new(env!("CARGO_BIN_EXE_mirlathe"))
        .args(["audit", "in.ll"])
        .args(args)
        .current_dir(dir)
        .run()
        .unwrap()
}

fn verdict_on<'a>(table: &'a str, pass: &str) -> &'a str {
    let row = table
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>())
        .find(|row| row.first() == Some(&pass));
    row.unwrap_or_else(|| panic!("no {pass} in {table}"))[1]
}

#[test]
fn the_first_pass_that_differs_is_named_and_saved() {
    let Some(llc) = testing::llvm("llc") else { return };
    let dir = tempfile::tempdir().unwrap();
    let sound = audit(dir.path(), &["--", "-O2"]);
    let table = sound.stdout_text();
    assert_eq!(sound.ending, Ending::Exited(3), "{}", sound.stderr_text());
    for (pass, verdict) in [
        ("virtregrewriter", "equivalent"),
        ("twoaddressinstruction", "equivalent"),
        ("prologepilog", "undecided"),
    ] {
        assert_eq!(verdict_on(&table, pass), verdict);
    }

    let fault = r#"sed -i 's/\(SUB32rr [^,]*\), [^,]*/\1, $esi/' "${@: -1}""#;
    script(
        dir.path(),
        "llc",
        &format!(
            "{} \"$@\" || exit\nif [[ $* == *-stop-after=virtregrewriter* ]]; then {fault}; fi",
            llc.display()
        ),
    );
    let faulty = audit(dir.path(), &["--llc", "./llc", "--", "-O2"]);
    let table = faulty.stdout_text();
    assert_eq!(
        (faulty.ending, verdict_on(&table, "virtregrewriter")),
        (Ending::Exited(1), "differs")
    );
    assert!(
        table.contains("--miscompiles -- ./llc -O2 -run-pass=greedy,virtregrewriter {} -o -"),
        "{table}"
    );
    assert!(faulty.stderr_text().contains("`gap` differs: SUB32rr reads another value in $esi"));
    assert!(dir.path().join("in.virtregrewriter.after.mir").exists());
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn running_finds_the_function_and_the_pass_at_which_it_parts() {
    let (Some(llc), Some(clang)) = (testing::llvm("llc"), testing::llvm("clang")) else { return };
    let dir = tempfile::tempdir().unwrap();
    script(dir.path(), "test.sh", &format!("{} \"$1\" -o program && ./program", clang.display()));
    let fault = r#"sed -i 's/subl\t%/addl\t%/' "${@: -1}""#;
    let flags = "-frame-pointer=all";
    script(
        dir.path(),
        "bad-llc",
        &format!(
            "{} {flags} \"$@\" || exit\nif [[ $* == *=asm* ]]; then {fault}; fi",
            llc.display()
        ),
    );
    let found =
        audit(dir.path(), &["--test", "./test.sh", "--good", "-O2", "--bad", "./bad-llc -O2"]);
    assert_eq!(
        found.stdout_text(),
        "function: gap\nfirst pass at which it parts: prologepilog\n",
        "{}",
        found.stderr_text()
    );

    let same = audit(dir.path(), &["--test", "./test.sh", "--good", "-O2", "--bad", "-O1"]);
    assert!(
        same.ending == Ending::Exited(2)
            && same.stderr_text().contains("the test passes with all functions")
    );
}
