//! A rule that matches a pattern of names is held to the list of all opcodes that it matches. A new
//! table thus shows each opcode that has joined a family. `MIRLATHE_BLESS=1` writes the lists anew.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use mirlathe_semantics::Machine;
use mirlathe_targets::{Target, TargetSpec};

const LINE: usize = 100;

fn listing(triple: &str) -> String {
    let subtarget =
        Target::new(&TargetSpec::from_words([&*format!("-mtriple={triple}")])).plain_subtarget();
    let machine = Machine::new(&subtarget).unwrap();
    let mut families: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for opcode in machine.table.opcodes() {
        for family in machine.conclusions_from_name(opcode) {
            families.entry(family).or_default().push(opcode.name());
        }
    }
    let mut text = String::new();
    for (family, names) in families {
        let mut column = LINE;
        write!(text, "{family}").unwrap();
        for name in names {
            if column + name.len() >= LINE {
                text.push_str("\n ");
                column = 1;
            }
            write!(text, " {name}").unwrap();
            column += name.len() + 1;
        }
        text.push('\n');
    }
    text
}

#[test]
fn each_family_has_the_opcodes_that_are_listed() {
    for triple in ["x86_64", "aarch64", "riscv64", "hexagon", "amdgcn"] {
        let path =
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/families/{triple}.txt"));
        let found = listing(triple);
        if std::env::var_os("MIRLATHE_BLESS").is_some() {
            fs::write(&path, &found).unwrap();
        }
        assert!(fs::read_to_string(&path).unwrap() == found, "{} is out of date", path.display());
    }
}
