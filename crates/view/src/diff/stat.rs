//! How the figures of each function changed between two builds.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use indexmap::IndexMap;
use mirlathe_ir::Inst;
use mirlathe_semantics::{Effects, Instruction, Meaning};
use serde::Serialize;

use crate::facts::Facts;
use crate::paint::Paint::{self, Bold, Green, Plain, Red};
use crate::table::{Align, Table};
use crate::text::{counted, weight};
use crate::traffic::Tally;

/// What one function costs, or several do together.
#[derive(Clone, Default, Serialize)]
pub struct Figures {
    /// Without debug instructions and the headers of bundles.
    instructions: usize,
    #[serde(flatten)]
    traffic: Tally,
    /// For each file, the registers that are used; before allocation, the peak pressure.
    registers: BTreeMap<&'static str, usize>,
    occupancy: Option<usize>,
}

/// The figures by which functions are ranked, the weightiest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Key {
    /// The waves of a kernel.
    Occupancy,
    /// Spills and reloads.
    Spills,
    /// Instructions.
    Instructions,
    /// Registers, of all files.
    Registers,
    /// Copies.
    Copies,
}

impl Key {
    /// All of them, each with its name.
    pub const ALL: [(&str, Key); 5] = [
        ("occupancy", Key::Occupancy),
        ("spills", Key::Spills),
        ("instructions", Key::Instructions),
        ("registers", Key::Registers),
        ("copies", Key::Copies),
    ];
}

impl Figures {
    /// Those of the function of `facts`.
    pub fn new(facts: &Facts) -> Figures {
        let function = facts.function;
        let is_code = |&inst: &Inst| {
            let is_idle = |it: &Instruction| {
                it.meaning == Meaning::BundleHeader || it.footprint.has(Effects::NO_CODE)
            };
            !function[inst].is_debug() && !facts.instructions[inst].as_ref().is_some_and(is_idle)
        };
        let kernel = facts.kernel.map(|it| &it.occupancy);
        let registers = facts.pressure.files.iter().map(|file| {
            let used = match (file.name, kernel) {
                _ if file.has_virtuals => file.peak as usize,
                ("SGPR", Some(kernel)) => kernel.sgprs,
                ("VGPR", Some(kernel)) => kernel.vgprs,
                ("AGPR", Some(kernel)) => kernel.agprs,
                _ => file.named as usize,
            };
            (file.name, used)
        });
        Figures {
            instructions: function.layout().all_insts().filter(is_code).count(),
            traffic: facts.traffic.totals(facts).0,
            registers: registers.filter(|it| it.1 > 0).collect(),
            occupancy: kernel.map(|it| it.waves),
        }
    }

    fn add(&mut self, other: &Figures) {
        self.instructions += other.instructions;
        self.traffic += other.traffic;
        other.registers.iter().for_each(|(file, n)| *self.registers.entry(file).or_default() += n);
        self.occupancy = self.occupancy.into_iter().chain(other.occupancy).reduce(|a, b| a + b);
    }

    fn in_file(&self, file: &str) -> usize {
        self.registers.get(file).copied().unwrap_or(0)
    }

    /// How far apart the two are.
    fn distance(&self, other: &Figures, key: Key) -> usize {
        let apart = |of: &dyn Fn(&Figures) -> usize| of(self).abs_diff(of(other));
        match key {
            Key::Occupancy => apart(&|it| it.occupancy.unwrap_or(0)),
            Key::Spills => {
                apart(&|it| it.traffic.counts.spills) + apart(&|it| it.traffic.counts.reloads)
            }
            Key::Instructions => apart(&|it| it.instructions),
            Key::Registers => {
                let new = other.registers.keys().filter(|it| !self.registers.contains_key(*it));
                self.registers.keys().chain(new).map(|file| apart(&|it| it.in_file(file))).sum()
            }
            Key::Copies => apart(&|it| it.traffic.counts.copies),
        }
    }

    /// The spills and reloads that run for one call, rounded as they are printed.
    fn weighted(&self) -> f64 {
        let sum = self.traffic.weighted.spills + self.traffic.weighted.reloads;
        weight(sum).parse().unwrap_or(sum)
    }
}

/// One function, in either build or in both.
#[derive(Serialize)]
pub struct Row {
    /// The path below the folders, if folders are compared.
    file: Option<String>,
    name: String,
    old: Option<Figures>,
    new: Option<Figures>,
}

impl Row {
    /// Pairs the functions of the old and the new `file` by their names.
    pub fn pair(file: Option<&str>, [old, new]: [Vec<(String, Figures)>; 2]) -> Vec<Row> {
        let mut pairs = IndexMap::<String, [Option<Figures>; 2]>::new();
        for (side, functions) in [old, new].into_iter().enumerate() {
            functions
                .into_iter()
                .for_each(|(name, it)| pairs.entry(name).or_default()[side] = Some(it));
        }
        let row =
            |(name, [old, new]): (_, [_; 2])| Row { file: file.map(str::to_owned), name, old, new };
        pairs.into_iter().map(row).collect()
    }

    /// The name of its function.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn both(&self) -> Option<[&Figures; 2]> {
        Some([self.old.as_ref()?, self.new.as_ref()?])
    }

    fn has_changed(&self) -> bool {
        self.both().is_none_or(|[old, new]| {
            Key::ALL.iter().any(|it| old.distance(new, it.1) > 0)
                || old.weighted() != new.weighted()
        })
    }
}

/// The functions that changed, ranked. Its serialized form is the JSON that users see.
#[derive(Serialize)]
pub struct Stat {
    functions: Vec<Row>,
    unchanged: usize,
    /// Of the functions that both builds have.
    totals: Totals,
}

#[derive(Default, Serialize)]
struct Totals {
    functions: usize,
    old: Figures,
    new: Figures,
}

impl Stat {
    /// Ranks `rows` by `first`, and then by the other keys. Those in one build only come last.
    pub fn new(mut rows: Vec<Row>, first: Key) -> Stat {
        let (mut totals, all) = (Totals::default(), rows.len());
        for [old, new] in rows.iter().filter_map(Row::both) {
            totals.functions += 1;
            totals.old.add(old);
            totals.new.add(new);
        }
        rows.retain(Row::has_changed);
        rows.sort_by_cached_key(|row| {
            let keys = [first].into_iter().chain(Key::ALL.map(|it| it.1));
            Reverse(
                row.both().map(|[old, new]| Vec::from_iter(keys.map(|key| old.distance(new, key)))),
            )
        });
        Stat { unchanged: all - rows.len(), functions: rows, totals }
    }

    /// Whether no figure differs.
    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    /// The cells of one line. A figure that is nothing in all functions leaves its column empty.
    fn cells(&self, files: &[&str], [old, new]: [&Figures; 2]) -> Vec<(Paint, String)> {
        let cell = |of: &dyn Fn(&Figures) -> f64,
                    show: fn(f64) -> String,
                    [more, less]: [Paint; 2]| {
            let (old, new) = (of(old), of(new));
            match new - old {
                _ if of(&self.totals.old) + of(&self.totals.new) == 0.0 => (Plain, String::new()),
                0.0 => (Plain, show(new)),
                change @ ..0.0 => (less, format!("{} (-{})", show(new), show(-change))),
                change => (more, format!("{} (+{})", show(new), show(change))),
            }
        };
        let (whole, cost) = (|value: f64| format!("{value:.0}"), [Red, Green]);
        let count = |of: &dyn Fn(&Figures) -> usize| cell(&|it| of(it) as f64, whole, cost);
        let mut cells = vec![
            count(&|it| it.instructions),
            count(&|it| it.traffic.counts.spills),
            count(&|it| it.traffic.counts.reloads),
            cell(&Figures::weighted, weight, cost),
            count(&|it| it.traffic.counts.copies),
        ];
        cells.extend(files.iter().map(|file| count(&|it| it.in_file(file))));
        cells.push(match old.occupancy.or(new.occupancy) {
            Some(_) => cell(&|it| it.occupancy.unwrap_or(0) as f64, whole, [Green, Red]),
            None => (Plain, String::new()),
        });
        cells
    }
}

impl fmt::Display for Stat {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Totals { functions, old, new } = &self.totals;
        let mut files = Vec::from_iter(old.registers.keys().chain(new.registers.keys()).copied());
        files.sort_unstable();
        files.dedup();
        let headings = ["instructions", "spills", "reloads", "weighted", "copies"].into_iter();
        let headings = headings.chain(files.iter().copied()).chain(["occupancy"]);
        // Names come last, since one long name would push all figures off the screen.
        let mut table =
            Table::new(headings.map(|it| (it, Align::Right)).chain([("function", Align::Left)]));
        let name = |row: &Row| match &row.file {
            Some(file) => format!("{file}: {}", row.name),
            None => row.name.clone(),
        };
        for (row, both) in self.functions.iter().filter_map(|row| Some((row, row.both()?))) {
            table.add(self.cells(&files, both).into_iter().chain([(Plain, name(row))]));
        }
        let all = counted(*functions, ["function", "functions"]);
        let total = format!("total of {all}, {} unchanged", self.unchanged);
        table.add(self.cells(&files, [old, new]).into_iter().chain([(Bold, total)]));
        table.write("", f)?;
        for row in self.functions.iter().filter(|row| row.both().is_none()) {
            let (word, own) =
                if row.new.is_some() { ("added", &row.new) } else { ("removed", &row.old) };
            let size = own.as_ref().map_or(0, |it| it.instructions);
            writeln!(
                f,
                "{word}: {} ({})",
                Plain.on(name(row)),
                counted(size, ["instruction", "instructions"])
            )?;
        }
        Ok(())
    }
}
