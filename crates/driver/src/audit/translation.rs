//! The meaning of the IR as generic MIR, against which instruction selection is checked.

use std::sync::Arc;

use mirlathe_ir::{Function, Module};
use mirlathe_targets::Arch;
use rustc_hash::FxHashMap;

use super::compile::Generator;
use super::error::Error;

/// LLVM's IR translator, with no fallback and nothing behind it.
pub(crate) const TRANSLATING: [&str; 3] =
    ["-global-isel", "-global-isel-abort=0", "-stop-after=irtranslator"];

pub(super) struct Translation {
    /// The file without its functions.
    rest: Module,
    functions: FxHashMap<String, Function>,
}

impl Translation {
    /// Whether generic MIR has semantics there.
    pub(super) fn is_for(arch: Option<Arch>) -> bool {
        matches!(arch, Some(Arch::X86 | Arch::AArch64 | Arch::RiscV))
    }

    pub(super) fn new(generator: &Generator) -> Result<Translation, Error> {
        if !generator.can_repeat() {
            return Err(Error::Unfit("the source can be read only once".to_owned()));
        }
        let scratch = tempfile::Builder::new().prefix("mirlathe-audit-").tempdir()?;
        let (mut llc, path) =
            (generator.as_llc(scratch.path())?, scratch.path().join("generic.mir"));
        let clashes = ["global-isel", "fast-isel", "stop-", "filetype"];
        llc.flags.retain(|flag| {
            !clashes.iter().any(|it| flag.to_string_lossy().trim_start_matches('-').starts_with(it))
        });
        llc.job().args(TRANSLATING).arg("-o").arg(&path).check()?;
        let read = Module::from_bytes("after irtranslator", std::fs::read(path)?);
        let mut rest = read.map_err(|error| Error::Unfit(error.to_string()))?;
        let functions = std::mem::take(&mut rest.functions)
            .into_iter()
            .map(|it| (it.name().to_owned(), it))
            .collect();
        rest.ir.iter().for_each(|ir| _ = ir.items());
        Ok(Translation { rest, functions })
    }

    /// The file with the functions that `selected` has.
    pub(super) fn take(&mut self, selected: &Module) -> Arc<Module> {
        let mut module = self.rest.clone();
        module
            .functions
            .extend(selected.functions.iter().filter_map(|it| self.functions.remove(it.name())));
        Arc::new(module)
    }
}
