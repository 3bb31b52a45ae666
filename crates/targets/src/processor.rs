//! A triple, a CPU and features, resolved once and shared by all functions that name them.

use rustc_hash::FxHashSet;

use crate::table::Reservations;
use crate::{Arch, Table};

#[derive(Debug)]
pub(crate) struct Processor {
    pub(crate) triple: String,
    pub(crate) arch: Option<Arch>,
    pub(crate) cpu: String,
    pub(crate) tune_cpu: String,
    /// Whether the table has both CPUs. If not, as with `native`, there may be more features.
    pub(crate) is_known: bool,
    /// In the variant that suits this processor.
    pub(crate) table: Option<Table>,
    pub(crate) reservations: Reservations,
    features: FxHashSet<Box<str>>,
}

impl Processor {
    /// An empty CPU is the default one. `features` is a list such as `+avx,-sse4a`.
    pub(crate) fn new(
        triple: &str,
        table: Option<Table>,
        [cpu, tune_cpu, features]: [&str; 3],
    ) -> Processor {
        let arch = Arch::of_triple(triple);
        let backend = arch.map(Arch::backend);
        let default_cpu = backend.map_or("", |backend| backend.default_cpu(triple));
        let cpu = if cpu.is_empty() { default_cpu } else { cpu };
        let tune_cpu = if tune_cpu.is_empty() { cpu } else { tune_cpu };
        let listed =
            [cpu, tune_cpu].map(|name| backend.and_then(|it| it.cpu_alias(name)).unwrap_or(name));
        let of_cpu = table
            .into_iter()
            .flat_map(|t| t.cpu_features(listed[0]).chain(t.tuning_features(listed[1])));
        let is_known =
            table.is_some_and(|t| listed.iter().all(|&name| t.cpus().any(|it| it == name)));
        let mut processor = Processor {
            triple: triple.to_owned(),
            arch,
            cpu: cpu.to_owned(),
            tune_cpu: tune_cpu.to_owned(),
            is_known,
            table,
            reservations: Reservations::default(),
            features: of_cpu.map(Box::from).collect(),
        };
        let defaults = backend.map_or("", |own| own.default_features(&processor, features));
        for change in defaults.split(',').chain(features.split(',')) {
            processor.apply(change.trim());
        }
        let label = backend.map_or("", |backend| backend.variant(&processor));
        if let Some(table) = table.map(|table| table.in_variant(label).unwrap_or(table)) {
            processor.reservations = table.reservations(|feature| processor.has(feature));
            processor.table = Some(table);
        }
        processor
    }

    /// Setting a feature sets what it implies; clearing one clears what implies it.
    fn apply(&mut self, change: &str) {
        let table = self.table;
        let implied =
            |name: &str| table.map(|table| table.implied_features(name)).into_iter().flatten();
        if let Some(name) = change.strip_prefix('-') {
            if self.features.remove(name) {
                self.features.retain(|other| !implied(other).any(|feature| feature == name));
            }
        } else if !change.is_empty() {
            let name = change.trim_start_matches('+');
            self.features.insert(name.into());
            self.features.extend(implied(name).map(Box::from));
        }
    }

    pub(crate) fn has(&self, feature: &str) -> bool {
        self.features.contains(feature)
    }

    /// Whether the two run the same code alike. llc fills up a triple with `unknown`.
    pub(crate) fn is_like(&self, other: &Processor) -> bool {
        let [own, others] = [self, other]
            .map(|it| it.triple.split('-').filter(|part| !matches!(*part, "" | "unknown")));
        let has_same_cpu = self.is_known && other.is_known
            || (&self.cpu, &self.tune_cpu) == (&other.cpu, &other.tune_cpu);
        own.eq(others) && has_same_cpu && self.features == other.features
    }

    /// Whether the triple names one of `systems`, with or without a version.
    pub(crate) fn runs_on(&self, systems: &[&str]) -> bool {
        self.triple.split('-').skip(1).any(|part| systems.iter().any(|name| part.starts_with(name)))
    }

    pub(crate) fn is_windows(&self) -> bool {
        self.runs_on(&["windows", "win32", "mingw", "cygwin", "uefi"])
    }
}
