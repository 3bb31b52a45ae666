//! The flags that choose a target, shared by all commands.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use mirlathe_driver::claims::Claims;
use mirlathe_driver::extractor::TableFile;
use mirlathe_ir::Module;
use mirlathe_targets::{Arch, Origin, Table, Target, TargetSpec};

use super::files;

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Target (by default from the IR module, the RUN line or the host)")]
pub(super) struct TargetFlags {
    /// The target triple
    #[arg(long, value_name = "TRIPLE", overrides_with = "mtriple")]
    mtriple: Option<String>,
    /// The architecture, in place of the triple's
    #[arg(long, value_name = "ARCH", overrides_with = "march")]
    march: Option<String>,
    /// The CPU of functions that name none
    #[arg(long, value_name = "CPU", overrides_with = "mcpu")]
    mcpu: Option<String>,
    /// Features to set or clear, such as +sve,-neon
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// A table from `mirlathe target import`, in place of the embedded one
    #[arg(long, value_name = "FILE", env = "MIRLATHE_TABLE")]
    table: Option<PathBuf>,
}

impl TargetFlags {
    pub(super) fn spec(&self) -> TargetSpec {
        let TargetFlags { mtriple, march, mcpu, mattr, .. } = self.clone();
        let mut spec = TargetSpec::default();
        (spec.triple, spec.march, spec.cpu, spec.attrs) = (mtriple, march, mcpu, mattr);
        spec
    }

    /// The flags that give `module` its `target` again.
    pub(super) fn words(&self, module: &Module, target: &Target) -> Vec<String> {
        let is_named = self.mtriple.is_none()
            && Target::resolve(&self.spec(), module).triple() == target.triple();
        let named = [
            ("mtriple", (!is_named).then(|| target.triple().to_owned())),
            ("march", self.march.clone()),
            ("mcpu", self.mcpu.clone()),
        ];
        let all = named.into_iter().chain(self.mattr.iter().map(|it| ("mattr", Some(it.clone()))));
        let all = all.chain([("table", self.table.as_ref().map(|it| it.display().to_string()))]);
        all.filter_map(|(name, value)| Some(format!("--{name}={}", value?))).collect()
    }

    pub(super) fn claim(&self, claims: &mut Claims) {
        self.table.iter().for_each(|table| claims.input(table));
    }

    pub(super) fn has_table(&self) -> bool {
        self.table.is_some()
    }

    /// The imported table, if there is one.
    pub(super) fn table(&self) -> Result<Option<TableFile>> {
        let Some(path) = self.table.clone() else { return Ok(None) };
        let table = Table::from_bytes(files::read(&path)?);
        let table = table.with_context(|| format!("cannot use {}", path.display()))?;
        Ok(Some(TableFile { path, table }))
    }

    /// `target` with the imported table, if there is one.
    pub(super) fn with_table(&self, target: Target) -> Result<Target> {
        let Some(TableFile { path, table }) = self.table()? else { return Ok(target) };
        let target = target.with_table(table);
        ensure!(
            Arch::of_triple(table.triple()) == target.arch(),
            "{} is a table for {}, and the target is {}",
            path.display(),
            table.triple(),
            target.triple()
        );
        Ok(target)
    }

    /// The targets of two files that belong together. One that names none, as llc's output of a test
    /// file does not, takes the other's.
    pub(super) fn resolve_both(&self, modules: [&Module; 2]) -> Result<[Target; 2]> {
        let [first, second] = self.namers(modules);
        Ok([self.resolve(first)?, self.resolve(second)?])
    }

    /// The same, whether or not the code fits them.
    pub(super) fn guess_both(&self, modules: [&Module; 2]) -> Result<[Target; 2]> {
        let [first, second] = self.namers(modules);
        Ok([self.guess(first)?, self.guess(second)?])
    }

    /// The file that names the target of each.
    fn namers<'m>(&self, modules: [&'m Module; 2]) -> [&'m Module; 2] {
        let names_none = |module| Target::resolve(&self.spec(), module).origin() == Origin::Host;
        [0, 1].map(|own| modules[if names_none(modules[own]) { 1 - own } else { own }])
    }

    /// The target of `module`, whether or not the code fits it.
    pub(super) fn guess(&self, module: &Module) -> Result<Target> {
        self.with_table(Target::resolve(&self.spec(), module))
    }

    /// The target of `module`. A guess that does not fit the code is an error.
    pub(super) fn resolve(&self, module: &Module) -> Result<Target> {
        let target = self.guess(module)?;
        target.check_fit(module).with_context(|| module.source().name().to_owned())?;
        Ok(target)
    }
}
