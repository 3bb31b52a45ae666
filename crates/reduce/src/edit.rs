//! What a reduction works with: a function, and the choice of sites.

use std::ops::Range;

use mirlathe_ir::{Block, Function, Inst, Module};
use mirlathe_targets::Subtarget;

use crate::input::Input;

/// Says at which sites to edit.
pub(crate) struct Picker {
    chosen: Range<usize>,
    seen: usize,
}

impl Picker {
    pub(crate) fn new(chosen: Range<usize>) -> Picker {
        Picker { chosen, seen: 0 }
    }

    /// How many sites it was asked about.
    pub(crate) fn seen(&self) -> usize {
        self.seen
    }

    /// Whether to edit at the next site.
    pub(crate) fn take(&mut self) -> bool {
        self.seen += 1;
        self.chosen.contains(&(self.seen - 1))
    }

    /// The chosen ones of `sites`.
    pub(crate) fn among<T>(&mut self, sites: impl IntoIterator<Item = T>) -> Vec<T> {
        sites.into_iter().filter(|_| self.take()).collect()
    }
}

/// One function being edited.
pub(crate) struct Edit<'a> {
    pub(crate) function: &'a mut Function,
    pub(crate) subtarget: &'a Subtarget,
    pub(crate) pick: &'a mut Picker,
    /// The function before the edit.
    pub(crate) before: &'a Function,
    /// The file before the edit.
    pub(crate) module: &'a Module,
    pub(crate) input: &'a Input,
}

impl Edit<'_> {
    pub(crate) fn insts(&self) -> Vec<Inst> {
        self.function.layout().all_insts().collect()
    }

    pub(crate) fn blocks(&self) -> Vec<Block> {
        self.function.layout().blocks().collect()
    }
}
