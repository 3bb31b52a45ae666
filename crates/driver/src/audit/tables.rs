//! Chooses the target tables of an audit, and imports them where the embedded ones do not serve.

use std::path::PathBuf;

use mirlathe_ir::Module;
use mirlathe_targets::{Arch, Target, TargetSpec, Variant};

use super::error::Error;
use crate::extractor::{TableFile, cached_table};
use crate::installation::Installation;
use crate::tools::{self, LLVM_VERSION};

pub(super) struct Tables {
    /// llc or clang.
    program: PathBuf,
    /// Its LLVM's major version.
    pub(super) release: Option<u32>,
    spec: TargetSpec,
    /// The table in place of the embedded one.
    pub(super) imported: Option<TableFile>,
    target: Option<Target>,
}

impl Tables {
    pub(super) fn new(program: PathBuf, spec: TargetSpec, given: Option<TableFile>) -> Tables {
        Tables { program, release: None, spec, imported: given, target: None }
    }

    /// The target of the compile that `module` comes from.
    pub(super) fn target(&mut self, module: &Module, note: &mut dyn FnMut(&str)) -> Target {
        if let Some(target) = &self.target {
            return target.clone();
        }
        let target = Target::resolve(&self.spec, module);
        let release = self.release.unwrap_or(LLVM_VERSION);
        if self.imported.is_none() && !(target.has_table() && release == LLVM_VERSION) {
            let wanted = format!("the tables of LLVM {release} for {}", target.triple());
            match self.import(&target, module, release, || note(&format!("importing {wanted}"))) {
                Ok(table) => self.imported = Some(table),
                Err(why) => note(&format!("cannot import {wanted}: {why}")),
            }
        }
        let target =
            self.imported.iter().fold(target, |target, file| target.with_table(file.table));
        self.target.insert(target).clone()
    }

    /// Fails if the table that was given is for another target.
    pub(super) fn check_fit(&self) -> Result<(), Error> {
        let (Some(TableFile { path, table }), Some(target)) = (&self.imported, &self.target) else {
            return Ok(());
        };
        if Arch::of_triple(table.triple()) == target.arch() {
            return Ok(());
        }
        let (path, own, wanted) = (path.display(), table.triple(), target.triple());
        Err(Error::Unfit(format!("{path} is a table for {own}, and the target is {wanted}")))
    }

    fn import(
        &self,
        target: &Target,
        module: &Module,
        release: u32,
        on_import: impl FnOnce(),
    ) -> Result<TableFile, String> {
        let of_release =
            || tools::llvm_release("llvm-config", release).map(|config| Installation { config });
        let llvm = Installation::of(&self.program).or_else(|_| of_release());
        let llvm = llvm.map_err(|missing| missing.to_string())?;
        if let Some(arch) = target.arch() {
            return cached_table(&llvm, arch.variants(), on_import);
        }
        let ir = module.functions.first().and_then(|function| module.ir_function(function));
        let attribute = |name| Some(ir.as_ref()?.attribute(name)?.into_owned());
        let TargetSpec { cpu, attrs, .. } = target.spec();
        let cpu = &attribute("target-cpu").or(cpu).unwrap_or_default();
        let features = &attribute("target-features").unwrap_or_else(|| attrs.concat());
        let own =
            Variant { label: "default", triple: target.triple(), cpu, features, probed: true };
        cached_table(&llvm, &[own], on_import)
    }
}
