//! A table as release 0.1.0 stored it, by `mirlathe target import -mtriple=bpfel`. Never write it anew.

use mirlathe_driver::process::{Ending, Job};

const TABLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/released/bpf-format-1.table");

#[test]
fn a_table_of_format_1_still_opens_and_tells_the_classes_of_operands() {
    assert_eq!(&std::fs::read(TABLE).unwrap()[..12], b"MIRLTABL\x01\0\0\0");
    let verify = |source: &str| {
        let text = format!("name: f\nbody: |\n  bb.0:\n    $r0 = MOV_rr {source}\n");
        let job = Job::new(env!("CARGO_BIN_EXE_mirlathe")).args(["verify", "--json", "-"]);
        job.args(["--table", TABLE]).stdin(text).run().unwrap()
    };
    let (valid, invalid) = (verify("$r1"), verify("$w1"));
    assert!(valid.success(), "{}", valid.stderr_text());
    assert_eq!(invalid.ending, Ending::Exited(1));
    assert!(invalid.stdout_text().contains("operand-class"), "{}", invalid.stdout_text());
}
