//! A module with what is known of its machine.

use std::cell::OnceCell;

use mirlathe_ir::Module;
use mirlathe_semantics::Machine;
use mirlathe_semantics::values::{Convention, Geometry, Lifter};
use mirlathe_targets::{Subtarget, Table, Target};
use rustc_hash::FxHashMap;

use crate::stop::{Cause, Result};

/// A module that can be run.
pub struct Program<'m> {
    /// The module.
    pub module: &'m Module,
    pub(crate) table: Table,
    pub(crate) geometry: Geometry,
    pub(crate) convention: &'static Convention,
    target: &'m Target,
    subtargets: Vec<OnceCell<Subtarget>>,
    functions: FxHashMap<&'m str, usize>,
}

impl<'m> Program<'m> {
    /// Scalable vectors get `vector_bits`, a multiple of 128. Fails if the target has no semantics.
    pub fn new(module: &'m Module, target: &'m Target, vector_bits: u32) -> Result<Program<'m>> {
        let subtarget = match module.functions.first() {
            Some(function) => target.subtarget(module, function),
            None => target.plain_subtarget(),
        };
        let facts = |it: Machine| Some((it.table, it.geometry(vector_bits)?, it.convention()?));
        let (table, geometry, convention) =
            Machine::new(&subtarget).and_then(facts).ok_or_else(|| {
                Cause::Unknown
                    .because(format!("the instructions of {} have no semantics", target.triple()))
            })?;
        let subtargets = module.functions.iter().map(|_| OnceCell::new()).collect();
        let functions = module.functions.iter().map(|it| it.name()).zip(0..).collect();
        Ok(Program { module, table, geometry, convention, target, subtargets, functions })
    }

    /// The index of the function called `name`.
    pub fn function(&self, name: &str) -> Option<usize> {
        self.functions.get(name).copied()
    }

    pub(crate) fn lifter(&self, index: usize) -> Result<Lifter<'_>> {
        let function = &self.module.functions[index];
        let subtarget =
            self.subtargets[index].get_or_init(|| self.target.subtarget(self.module, function));
        Machine::new(subtarget).and_then(|it| Lifter::new(it, &self.geometry, function)).ok_or_else(
            || {
                Cause::Unknown
                    .because(format!("the subtarget of `{}` has no semantics", function.name()))
            },
        )
    }

    /// Whether C's calling convention and types are those that [`Convention`] describes.
    pub(crate) fn has_plain_convention(&self) -> bool {
        let others = ["apple", "darwin", "windows", "mingw", "cygwin", "uefi"];
        !others.iter().any(|system| self.target.triple().contains(system))
    }
}
