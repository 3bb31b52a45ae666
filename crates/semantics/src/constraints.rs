//! Whether an instruction's registers are ones that it can have.

use std::fmt;

use mirlathe_ir::{Reg, RegFlags, RegOperand};
use mirlathe_targets::{Class, PhysReg};
use smallvec::SmallVec;

use crate::footprint::{Constraint, Footprint};
use crate::isa::Written;

/// A reason why an instruction would not do what its operands say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Violation {
    /// Two tied operands are different registers, and nothing will make them the same.
    Tie,
    /// An early-clobber result shares a register with an input, or may come to.
    EarlyClobber,
    /// Two operands that must differ overlap.
    Overlap,
    /// This operand is not in its class.
    Class(usize),
    /// The instruction cannot be encoded, for this reason.
    Encoding(&'static str),
    /// The processor lacks this feature.
    Feature(&'static str),
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Violation::Tie => f.write_str("two tied operands are different registers"),
            Violation::EarlyClobber => {
                f.write_str("an early-clobber result is not kept apart from an input")
            }
            Violation::Overlap => f.write_str("two operands that must differ share a register"),
            Violation::Class(index) => write!(f, "operand {index} is not in its register class"),
            Violation::Encoding(reason) => f.write_str(reason),
            Violation::Feature(name) => write!(f, "the processor has no `{name}`"),
        }
    }
}

impl Written<'_> {
    fn physical(&self, index: usize) -> Option<PhysReg> {
        self.subtarget.physical(self.data.reg(index)?.reg)
    }

    /// A register that always reads the same takes no write, and so is in nobody's way.
    fn overlap(&self, a: usize, b: usize) -> bool {
        let (table, pair) = (self.table(), self.physical(a).zip(self.physical(b)));
        pair.is_some_and(|(a, b)| table.overlap(a, b) && !table.is_constant(a))
    }

    fn fits(&self, operand: &RegOperand, wanted: Class) -> bool {
        let table = self.table();
        let own = operand.reg.as_virt().and_then(|vreg| self.function[vreg].class);
        match (operand.reg, own.and_then(|name| table.class(name.as_str()))) {
            (Reg::None, _) | (Reg::Virt(_), None) => true,
            (_, Some(own)) if operand.subreg.is_none() => table.is_sub_class(own, wanted),
            _ => self.sample(operand).is_some_and(|reg| table.class_contains(wanted, reg)),
        }
    }

    /// Whether result `def` overlaps no input but the one that is tied to it.
    pub(crate) fn is_kept_apart(&self, footprint: &Footprint, def: usize) -> bool {
        let Some(result) = self.data.reg(def) else { return true };
        if result.reg.as_virt().is_some() {
            let is_listed = self.opcode.operand(def).is_some_and(|info| info.early_clobber);
            return is_listed || result.flags.contains(RegFlags::EARLY_CLOBBER);
        }
        let is_fixed = |index| footprint.constraints.contains(&Constraint::Fixed(index));
        let is_tied = |input| footprint.constraints.contains(&Constraint::Tied { def, input });
        let is_input = |&(index, it): &(usize, &RegOperand)| {
            let is_named_twice = is_fixed(index) && is_fixed(def);
            it.is_use() && !(it.is_implicit() || is_tied(index) || is_named_twice)
        };
        self.data.regs().filter(is_input).all(|(input, _)| !self.overlap(def, input))
    }

    fn violation(&self, footprint: &Footprint, constraint: Constraint) -> Option<Violation> {
        match constraint {
            Constraint::Tied { def, input } => {
                let (result, used) = self.data.reg(def).zip(self.data.reg(input))?;
                let is_settled = result.reg.as_phys().is_some() && used.reg.as_phys().is_some();
                let is_seen = self.subtarget.ties(self.data).contains(&(def, input));
                (result.reg != used.reg && (is_settled || !is_seen)).then_some(Violation::Tie)
            }
            Constraint::EarlyClobber(def) => {
                (!self.is_kept_apart(footprint, def)).then_some(Violation::EarlyClobber)
            }
            Constraint::Distinct(a, b) => self.overlap(a, b).then_some(Violation::Overlap),
            Constraint::InClass(index, class) => {
                (!self.fits(self.data.reg(index)?, class)).then_some(Violation::Class(index))
            }
            Constraint::Fixed(_) | Constraint::ZeroIsSpecial(_) | Constraint::Clobbers(_) => None,
        }
    }

    /// All but [`Violation::Encoding`], which the target finds.
    pub(crate) fn violations(&self, footprint: &Footprint) -> SmallVec<[Violation; 1]> {
        let constraints = footprint.constraints.iter();
        let broken = constraints.filter_map(|&it| self.violation(footprint, it));
        let misplaced = self.opcode.operands().enumerate().filter_map(|(index, info)| {
            let operand = self.data.reg(index).filter(|it| !it.is_implicit())?;
            (!self.fits(operand, info.class?)).then_some(Violation::Class(index))
        });
        let lacking = footprint.feature.filter(|name| !self.subtarget.has_feature(name));
        broken.chain(misplaced).chain(lacking.map(Violation::Feature)).collect()
    }
}
