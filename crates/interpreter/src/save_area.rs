//! The registers of variadic arguments, where it is the prologue that saves them.

use mirlathe_semantics::values::Class;
use mirlathe_semantics::values::Variadics;

use crate::Interpreter;
use crate::stop::{Cause, Result};

impl Interpreter<'_> {
    /// How many of the registers for arguments the prologue of `function` puts below the arguments
    /// on the stack. It saves whole pairs.
    pub(crate) fn variadic_registers(&self, function: usize) -> Result<usize> {
        let convention = self.program.convention;
        let signature = self.program.signature(function);
        let Some(signature) = signature.filter(|it| {
            it.is_variadic && convention.frames.variadics == Variadics::SavedByPrologue
        }) else {
            return Ok(0);
        };
        let used = signature.parameters.iter().try_fold(0usize, |used, it| {
            let words = Class::of(&it.ty, convention)
                .filter(|_| !it.attributes.has("byval"))?
                .bits()
                .div_ceil(convention.pointer_bits) as usize;
            Some(used.next_multiple_of(words) + words)
        });
        let unknown = || {
            Cause::Unknown.because("where the prologue puts the variadic arguments is not known")
        };
        Ok(convention
            .integer_arguments
            .len()
            .saturating_sub(used.ok_or_else(unknown)?)
            .next_multiple_of(2))
    }

    /// Saves the last `count` of those registers below `top`, and gives where they begin.
    pub(crate) fn save_registers(&mut self, count: usize, mut top: u64) -> Result<u64> {
        let convention = self.program.convention;
        let bytes = u64::from(convention.pointer_bits / 8);
        for name in convention.integer_arguments.iter().rev().take(count) {
            let slot = self.named(name);
            top = top.wrapping_sub(bytes);
            self.memory.store(top, bytes, self.slots[slot], top)?;
        }
        Ok(top)
    }
}
