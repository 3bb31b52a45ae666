//! Where a pass belongs, and what it needs of a function.

use std::fmt;

use mirlathe_ir::{Function, Property, RegFlags};

/// A place in llc's pipeline. The earlier is the less.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Among the optimizations on SSA form.
    Ssa,
    /// In the place of PHI elimination, and on AMDGPU of control-flow lowering.
    PhiElimination,
    /// In the place of all from PHI elimination to the end of register allocation.
    Allocation,
    /// After register allocation, before the frame is laid out.
    AfterAllocation,
    /// In the place of Hexagon's RDF pass; on other targets after register allocation.
    RdfOptimization,
}

/// The form of a function's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// Any.
    Any,
    /// Selected instructions, and one definition for each virtual register.
    Ssa,
    /// Selected instructions, and no PHI.
    WithoutPhis,
    /// No virtual register.
    Allocated,
}

impl Form {
    /// Why `function` is not in this form, if it is not.
    pub(crate) fn objection(self, function: &Function) -> Option<&'static str> {
        let registers = || function.layout().all_insts().flat_map(|inst| function[inst].regs());
        let has_vregs = || registers().any(|(_, operand)| operand.reg.as_virt().is_some());
        let renamable =
            || registers().any(|(_, operand)| operand.flags.contains(RegFlags::RENAMABLE));
        let is_ssa =
            || function.has(Property::Ssa) && function.computed(Property::Ssa) == Some(true);
        match self {
            Form::Any => None,
            Form::Allocated => has_vregs().then_some("still has virtual registers"),
            _ if function.is_generic() => Some("is not through instruction selection"),
            Form::Ssa if !has_vregs() && renamable() => Some("has its registers allocated"),
            Form::Ssa => (!is_ssa()).then_some("is not in SSA form"),
            Form::WithoutPhis => {
                (function.computed(Property::NoPhis) == Some(false)).then_some("has PHIs")
            }
        }
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Form::Any => "any code",
            Form::Ssa => "SSA form",
            Form::WithoutPhis => "code without PHIs",
            Form::Allocated => "allocated registers",
        })
    }
}
