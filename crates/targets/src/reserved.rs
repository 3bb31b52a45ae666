//! Which registers a function keeps from the allocator.
//!
//! The table knows what a plain function reserves for each feature. Whether a function gets a frame
//! or base pointer is decided by code that LLVM does not export, so those are [`Reserved::Depends`].

use mirlathe_ir::{Function, IrFunction, Reg, StackKind};

use crate::{PhysReg, Subtarget};

/// Whether a register is reserved. Liveness says nothing of a reserved register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reserved {
    /// It is not.
    No,
    /// It depends on facts about the function that MIR does not state: assume the worse.
    Depends,
    /// It is.
    Yes,
}

/// An object that needs more than this may make the function realign its stack.
const USUAL_ALIGNMENT: u64 = 16;

/// How a function departs from a plain one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Exceptions {
    /// It may need a base pointer, is hardened, or has a convention that reserves registers.
    pub(crate) unusual: bool,
    /// It asks for fewer registers than the processor has.
    pub(crate) small_budget: bool,
    /// These hold for all that overlaps the register.
    pub(crate) registers: Vec<(PhysReg, Reserved)>,
}

impl Exceptions {
    pub(crate) fn of(function: &Function, ir: Option<&IrFunction>) -> Exceptions {
        let mut objects = function.stack_objects().map(|object| &function[object]);
        let info = function.info();
        let unusual = objects.any(|data| {
            data.kind == StackKind::VariableSized
                || data.stack_id.is_some_and(|id| id != "sgpr-spill")
                || data.alignment > Some(USUAL_ALIGNMENT)
        }) || info.frame.has_opaque_sp_adjustment
            || info.has_eh_funclets
            || ir.is_some_and(|ir| {
                ir.has_attribute("speculative_load_hardening")
                    || ir.signature().convention == "graalcc"
            });
        Exceptions { unusual, ..Exceptions::default() }
    }
}

impl Subtarget {
    /// Whether the function reserves `reg`.
    #[doc(hidden)]
    pub fn reserved(&self, reg: PhysReg) -> Reserved {
        let Some(table) = self.table() else { return Reserved::Depends };
        let (sets, exceptions) = (&self.processor.reservations, &self.exceptions);
        let named = exceptions.registers.iter().filter(|&&(other, _)| table.overlap(reg, other));
        let named = named.map(|&(_, reserved)| reserved).max().unwrap_or(Reserved::No);
        let own = self.backend().and_then(|own| own.reserved(table, reg, exceptions));
        let from_table = if sets.always.contains(reg.index()) {
            Reserved::Yes
        } else if sets.with_frame_pointer.contains(reg.index())
            || exceptions.unusual && sets.if_unusual.contains(reg.index())
        {
            Reserved::Depends
        } else {
            Reserved::No
        };
        named.max(own.unwrap_or(from_table))
    }

    /// Whether `reg` may be a physical register that is reserved, so that liveness says nothing of it.
    pub fn is_reserved(&self, reg: Reg) -> bool {
        reg.as_phys().is_some() && self.physical(reg).is_none_or(|reg| self.may_be_reserved(reg))
    }

    /// Whether `reg` is reserved, or may be.
    #[doc(hidden)]
    pub fn may_be_reserved(&self, reg: PhysReg) -> bool {
        self.reserved(reg) != Reserved::No
    }
}
