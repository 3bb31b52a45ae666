//! A module with what is known of its machine.

use std::cell::OnceCell;

use mirlathe_ir::{Inst, Module, Signature};
use mirlathe_semantics::Machine;
use mirlathe_semantics::values::{Convention, Geometry, Lifter};
use mirlathe_targets::{Properties, Subtarget, Table, Target};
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

    /// Whether its functions run in a [`WorkGroup`](crate::WorkGroup), and not in an
    /// [`Interpreter`](crate::Interpreter).
    pub fn has_waves(&self) -> bool {
        Machine::new(&self.target.plain_subtarget()).is_some_and(|it| it.waves().is_some())
    }

    /// What the IR says of `function`, unless that is the stand-in that llc makes up for a file without IR.
    pub(crate) fn signature(&self, function: usize) -> Option<&'m Signature> {
        let module = self.module;
        let ir = module.ir_function(&module.functions[function])?;
        let signature = ir.signature();
        let is_stub = || {
            ir.body().is_none_or(|body| {
                body.split_whitespace()
                    .all(|it| matches!(it, "{" | "}" | "entry:" | "unreachable" | "ret" | "void"))
            })
        };
        (!signature.parameters.is_empty() || signature.result.ty != "void" || !is_stub())
            .then_some(signature)
    }

    /// Whether `inst` counts as an executed instruction.
    pub(crate) fn is_step(&self, function: usize, inst: Inst) -> bool {
        let data = &self.module.functions[function][inst];
        let is_meta =
            self.table.opcode(data.opcode.as_str()).is_some_and(|it| it.is(Properties::META));
        !is_meta && !data.is_phi() && data.opcode != "BUNDLE"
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
        Machine::new(&self.target.plain_subtarget()).is_some_and(|it| it.has_plain_convention())
    }
}
