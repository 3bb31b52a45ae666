//! The mechanisms of public miscompiles in LLVM, each rebuilt with a right twin. `tests/miscompiles/index.tsv`
//! has the verdicts that are reached, none of which is untrue, and the report of each fault.

use std::fs;
use std::path::Path;

use mirlathe_check::Checker;
use mirlathe_ir::Module;

use crate::verdict;

#[test]
fn wrong_forms_differ_and_right_ones_are_proved() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/miscompiles");
    let index = fs::read_to_string(folder.join("index.tsv")).unwrap();
    for row in index.lines().skip(1) {
        let [name, flags, wrong, right, ..] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let read = |form: &str| {
            let text = fs::read_to_string(folder.join(format!("{name}.{form}.mir"))).unwrap();
            Module::parse(form, text).unwrap()
        };
        assert!(wrong != "equivalent" && right != "differs");
        for (form, expected) in [("wrong", wrong), ("right", right)] {
            let found = verdict(&Checker::default(), flags, &read("before"), &read(form));
            assert_eq!(found.word(), expected, "{name}, {form}: {found:?}");
        }
    }
}
