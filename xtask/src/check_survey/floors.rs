//! The shares of proved functions that must be reached.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use mirlathe_targets::Arch;
use xtask::supply::{self, Machine};

/// The slice's shares as they last were, by stretch and machine.
const RECORD: &str = "xtask/proved.tsv";

/// How many functions of a stretch on a machine were proved, and of how many.
pub(super) type Shares = BTreeMap<String, [usize; 2]>;

/// The percentage that the manual promises of allocation and the passes around it.
pub(super) fn promised(machine: Machine) -> usize {
    if machine.arch() == Arch::Amdgpu { 90 } else { 98 }
}

/// The shares that are below the record. With `MIRLATHE_BLESS` set, they become the record instead.
pub(super) fn fallen(shares: &Shares) -> Result<Vec<String>> {
    let path = supply::root().join(RECORD);
    if std::env::var_os("MIRLATHE_BLESS").is_some() {
        let rows = shares.iter().map(|(key, [proved, all])| format!("{key}\t{proved}\t{all}\n"));
        fs::write(&path, String::from_iter(rows))?;
    }
    below(&fs::read_to_string(path).context(RECORD)?, shares)
}

fn below(record: &str, shares: &Shares) -> Result<Vec<String>> {
    let mut floors = Shares::new();
    for line in record.lines() {
        let row = || {
            let mut cells = line.split('\t');
            Some((
                cells.next()?.to_owned(),
                [cells.next()?.parse().ok()?, cells.next()?.parse().ok()?],
            ))
        };
        floors.extend([row().with_context(|| format!("{RECORD}: cannot read `{line}`"))?]);
    }
    let fault = |(key, &[proved, all]): (&String, &[usize; 2])| match floors.get(key) {
        Some(&[floor, of]) if all > 0 && proved * of >= floor * all => None,
        Some([floor, of]) => {
            Some(format!("{key}: {proved} of {all} are proved, and {RECORD} has {floor} of {of}"))
        }
        None => Some(format!("{key}: not in {RECORD}; MIRLATHE_BLESS=1 adds it")),
    };
    Ok(shares.iter().filter_map(fault).collect())
}

#[test]
fn a_share_may_rise_but_not_fall() {
    let faults = |key: &str, share| {
        below("Greedy x86-64\t9\t10\n", &Shares::from([(key.to_owned(), share)])).unwrap().len()
    };
    assert_eq!([[9, 10], [10, 10], [18, 20]].map(|it| faults("Greedy x86-64", it)), [0; 3]);
    assert_eq!([[8, 10], [17, 20], [0, 0]].map(|it| faults("Greedy x86-64", it)), [1; 3]);
    assert_eq!(faults("Fast x86-64", [10, 10]), 1);
}
