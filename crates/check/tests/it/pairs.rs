//! Whole files that differ in one way. `tests/pairs/index.tsv` says how, and has a model-labelled
//! verdict for each: `wrong` or `right`.

use std::fs;
use std::path::Path;

use mirlathe_check::Checker;
use mirlathe_ir::Module;
use mirlathe_targets::{Target, TargetSpec};

/// The right ones that rest on a fact which the two files do not show, or on a rewrite that is not known.
const NOT_PROVED: [&str; 4] = ["endcf-split-by-llc", "ipra", "ternlog-symmetric", "vmadd-commute"];

#[test]
fn a_wrong_change_is_never_equivalent_and_a_right_one_never_differs() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/pairs");
    let index = fs::read_to_string(folder.join("index.tsv")).unwrap();
    let mut faults = Vec::new();
    for row in index.lines().skip(1) {
        let [name, label, flags, _] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let modules = ["before", "after"].map(|side| {
            Module::parse(
                side,
                fs::read_to_string(folder.join(format!("{name}.{side}.mir"))).unwrap(),
            )
            .unwrap()
        });
        let spec = TargetSpec::from_words(flags.split_whitespace());
        let targets = modules.each_ref().map(|module| Target::resolve(&spec, module));
        let verdict =
            Checker::default().modules(modules.each_ref(), targets.each_ref()).remove(0).verdict;
        let allowed: &[&str] = match label {
            "wrong" => &["differs", "undecided"],
            _ if NOT_PROVED.contains(&name) => &["undecided"],
            _ => &["equivalent"],
        };
        if !allowed.contains(&verdict.word()) {
            faults.push(format!("{name}: {verdict:?}"));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
