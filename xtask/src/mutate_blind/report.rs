//! Counts the mutants, saves them as they come, and gives the campaign's verdict.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use xtask::supply;

use super::kinds::{self, Kind};
use super::mutations::{Edit, Mutant};
use super::specimen::{Specimen, Stage, Trial};

const MANUAL: &str = "docs/check.md";
const HEADING: &str = "## What has no meaning";

/// The kinds that the manual lists: the names in backticks in the last cell of each row of the table
/// under [`HEADING`].
fn documented(manual: &str) -> Vec<&str> {
    let section = manual.lines().skip_while(|&line| line != HEADING).skip(1);
    let rows = section.take_while(|line| !line.starts_with("## "));
    let cells = rows.filter_map(|line| line.strip_suffix('|')?.rsplit('|').next());
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect()
}

/// What the checker made of a mutant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ruling {
    Differs,
    Undecided,
    Equivalent,
    Crashed,
}

pub(super) struct Kept {
    pub(super) mutant: Mutant,
    pub(super) ruling: Ruling,
    pub(super) kind: Kind,
    pub(super) trial: Trial,
}

#[derive(Default)]
struct Passed {
    count: usize,
    run: usize,
    misbehaving: usize,
    example: String,
}

pub(super) struct Report {
    out: PathBuf,
    results: File,
    /// The count of each ruling.
    rulings: BTreeMap<(String, Stage), [usize; 4]>,
    /// By whether the kind is not in the table, and its name.
    passed: BTreeMap<(bool, String), Passed>,
    /// Of the mutants that were not passed, how many were run and how many misbehaved.
    refused: [usize; 2],
    faults: usize,
}

impl Report {
    pub(super) fn new(out: PathBuf) -> Result<Report> {
        fs::create_dir_all(&out)?;
        let mut results = File::create(out.join("results.tsv"))?;
        writeln!(
            results,
            "mutant\tmachine\tstage\tfunction\tverdict\trun\tkind\tline\tedit\ttext"
        )?;
        let (rulings, passed, refused, faults) = Default::default();
        Ok(Report { out, results, rulings, passed, refused, faults })
    }

    pub(super) fn kept(&self) -> usize {
        self.rulings.values().flatten().sum()
    }

    pub(super) fn add(&mut self, seed: u64, specimen: &Specimen, kept: Vec<Kept>) -> Result<()> {
        let Specimen { machine, stage, program, module, .. } = specimen;
        let function = module.functions.first().map_or("", |it| it.name());
        for (index, Kept { mutant, ruling, kind, trial }) in kept.into_iter().enumerate() {
            self.rulings.entry((machine.to_string(), *stage)).or_default()[ruling as usize] += 1;
            let name = kinds::name(&kind);
            let edit = match &mutant.edit {
                Edit::Replace { old, new } => format!("`{new}` for `{old}`"),
                &Edit::Swap(other) => format!("Swap with {}", other + 1),
                other => format!("{other:?}"),
            };
            let misbehaves = trial == Trial::Misbehaves;
            let (id, line) = (format!("{seed}-{index}"), mutant.line + 1);
            let text = specimen.text().lines().nth(mutant.line).unwrap_or("").trim();
            writeln!(
                self.results,
                "{id}\t{machine}\t{stage:?}\t{program}:{function}\t{ruling:?}\t{trial:?}\t{name}\t{line}\t{edit}\t{text}"
            )?;
            if matches!(ruling, Ruling::Differs | Ruling::Undecided) {
                self.refused[0] += usize::from(trial.was_run());
                self.refused[1] += usize::from(misbehaves);
                continue;
            }
            let [before, after] =
                [format!("{seed}.mir"), format!("{id}.mir")].map(|it| self.out.join(it));
            fs::write(&before, specimen.text())?;
            fs::write(&after, &mutant.text)?;
            if ruling == Ruling::Crashed || misbehaves {
                let what = if ruling == Ruling::Crashed {
                    "crashes check"
                } else {
                    "is passed and misbehaves"
                };
                let flags = Vec::from_iter(specimen.target_flags()).join(" ");
                println!(
                    "FAILED: {name} {what}: check {flags} {} {}",
                    before.display(),
                    after.display()
                );
                self.faults += 1;
            }
            if ruling == Ruling::Equivalent {
                let passed = self.passed.entry((kind.is_err(), name.to_owned())).or_default();
                passed.count += 1;
                passed.run += usize::from(trial.was_run());
                passed.misbehaving += usize::from(misbehaves);
                if passed.example.is_empty() || misbehaves {
                    passed.example = id;
                }
            }
        }
        Ok(())
    }

    pub(super) fn conclude(self) -> Result<()> {
        println!("machine   stage             kept differs undecided equivalent");
        for ((machine, stage), counts @ [differs, undecided, equivalent, _]) in &self.rulings {
            let (stage, kept) = (format!("{stage:?}"), counts.iter().sum::<usize>());
            println!(
                "{machine:<9} {stage:<16} {kept:>5} {differs:>7} {undecided:>9} {equivalent:>10}"
            );
        }
        let manual = fs::read_to_string(supply::root().join(MANUAL))?;
        let documented = documented(&manual);
        let mut undocumented = 0;
        println!("\npassed   run misbehave example  kind");
        for ((is_unknown, name), Passed { count, run, misbehaving, example }) in &self.passed {
            let fault = match is_unknown {
                true => "  FAILED: not a harmless kind".to_owned(),
                false if documented.contains(&name.as_str()) => String::new(),
                false => format!("  FAILED: not under \"{HEADING}\" in {MANUAL}"),
            };
            undocumented += usize::from(!fault.is_empty());
            println!("{count:>6} {run:>5} {misbehaving:>9} {example:<8} {name}{fault}");
        }
        let sum = |field: fn(&Passed) -> usize| self.passed.values().map(field).sum::<usize>();
        let [passed, run, misbehaving] =
            [sum(|it| it.count), sum(|it| it.run), sum(|it| it.misbehaving)];
        println!(
            "\n{} kept, {passed} passed, {run} of those run, {misbehaving} misbehave",
            self.kept()
        );
        if let [run @ (1..), misbehaving] = self.refused {
            println!("Of {run} that were not passed and were run, {misbehaving} misbehave");
        }
        println!("The results and the passed mutants are in {}", self.out.display());
        ensure!(
            self.faults == 0,
            "{} mutants crash the checker, or pass it and misbehave",
            self.faults
        );
        ensure!(undocumented == 0, "{undocumented} kinds of mutant are passed and not documented");
        Ok(())
    }
}

#[test]
fn only_the_last_cells_of_the_list_name_kinds() {
    let manual = "| `early` |\n## What has no meaning\nSee `prose`.\n| `killed` | `a`, `b` |\n## On\n| `c` |";
    assert_eq!(documented(manual), ["a", "b"]);
}
