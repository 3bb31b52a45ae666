//! The stage that a function is at: what it declares, and what its code shows.

use crate::Function;

/// A property that a function's header can declare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Property {
    /// Each virtual register has one definition, of all of it.
    Ssa,
    /// There is no PHI.
    NoPhis,
    /// There is no virtual register.
    NoVRegs,
    /// Live-in lists are accurate.
    TracksLiveness,
    /// GlobalISel's legalizer has run.
    Legalized,
    /// GlobalISel has assigned register banks.
    RegBankSelected,
    /// GlobalISel has selected instructions.
    Selected,
    /// GlobalISel gave up on the function.
    FailedISel,
    /// llc's verifier is known to reject the function, and skips it.
    FailsVerification,
}

impl Property {
    /// The key in the header.
    pub fn key(self) -> &'static str {
        match self {
            Property::Ssa => "isSSA",
            Property::NoPhis => "noPhis",
            Property::NoVRegs => "noVRegs",
            Property::TracksLiveness => "tracksRegLiveness",
            Property::Legalized => "legalized",
            Property::RegBankSelected => "regBankSelected",
            Property::Selected => "selected",
            Property::FailedISel => "failedISel",
            Property::FailsVerification => "failsVerification",
        }
    }
}

impl Function {
    /// What the header says of `property`.
    pub fn declared(&self, property: Property) -> Option<bool> {
        self.header.flag(property.key())
    }

    /// Whether llc takes the function to have `property`: as declared, or else as the code shows.
    pub fn has(&self, property: Property) -> bool {
        self.declared(property).or_else(|| self.computed(property)).unwrap_or(false)
    }

    /// What the code shows of `property`, for the three that can be seen from it.
    pub fn computed(&self, property: Property) -> Option<bool> {
        let mut insts = self.layout.all_insts().map(|inst| &self[inst]);
        match property {
            Property::NoPhis => Some(!insts.any(|inst| inst.is_phi())),
            Property::NoVRegs => Some(
                !self.vregs().any(|vreg| self[vreg].declared)
                    && !insts.any(|inst| inst.operands.iter().any(|op| op.as_vreg().is_some())),
            ),
            Property::Ssa => {
                let mut defined = vec![false; self.vregs.len()];
                let mut defs = insts.flat_map(|inst| inst.regs()).filter(|(_, reg)| reg.is_def());
                Some(defs.all(|(_, def)| {
                    let Some(vreg) = def.reg.as_virt() else { return true };
                    let again = std::mem::replace(&mut defined[vreg.as_u32() as usize], true);
                    !again && def.subreg.is_none()
                }))
            }
            _ => None,
        }
    }

    /// Records that `property` now is `value`. The key is added only if llc would conclude otherwise.
    pub fn declare(&mut self, property: Property, value: bool) {
        if self.has(property) != value {
            self.header_mut().set_flag(property.key(), value);
        }
    }

    /// Whether the frame is laid out, and so the code saves and restores registers by itself.
    pub fn has_frame(&self) -> bool {
        let frame = self.header.get("frameInfo");
        let says = |key| frame.as_ref().and_then(|frame| frame.text(key));
        let mut insts = self.layout.all_insts().map(|inst| &self[inst]);
        says("isCalleeSavedInfoValid") == Some("true")
            || says("stackSize").is_some_and(|size| size != "0")
            || self.stack_objects().any(|object| self[object].saved_register.is_some())
            || insts.any(|inst| inst.flags.contains(crate::InstFlags::FRAME_DESTROY))
    }

    /// Whether GlobalISel has yet to select the function's instructions.
    pub fn is_generic(&self) -> bool {
        // On AMDGPU the other selector gives types to some registers too, along with their classes.
        let mut typed =
            self.vregs().map(|vreg| &self[vreg]).filter(|it| it.ty.is_some()).peekable();
        !self.has(Property::Selected)
            && typed.peek().is_some()
            && (typed.any(|it| it.class.is_none_or(|class| class == "_"))
                || self.layout.all_insts().any(|it| self[it].opcode.as_str().starts_with("G_")))
    }
}
