//! The stage that a function is at: what it declares, and what its code shows.

use crate::{Entity, Function, InstFlags, Operand};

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

/// Whether a function's frame is laid out, so that callee-saved registers are the code's to preserve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FrameState {
    /// The prologue and the epilogue have yet to be inserted.
    Abstract,
    /// They have been inserted.
    LaidOut,
    /// Neither the header nor the code shows which, as in many tests.
    Unstated,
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
        self.frame_state(false) == FrameState::LaidOut
    }

    /// Whether the frame is laid out. It is not while code has a virtual register or names a stack
    /// object.
    ///
    /// `saves_early` is for a GPU, which saves its scalar registers long before its frame is laid
    /// out. There the header shows nothing, and only a prologue counts.
    #[doc(hidden)]
    pub fn frame_state(&self, saves_early: bool) -> FrameState {
        let code = || self.layout.all_insts().map(|inst| &self[inst]).filter(|it| !it.is_debug());
        let mut entities = code().flat_map(|data| &data.operands).filter_map(Operand::entity);
        if entities.any(|it| matches!(it, Entity::VReg(_) | Entity::Stack(_))) {
            return FrameState::Abstract;
        }
        let has_prologue = || {
            code().any(|it| {
                it.flags.contains(InstFlags::FRAME_SETUP) && it.opcode != "CFI_INSTRUCTION"
            })
        };
        if saves_early {
            return if has_prologue() { FrameState::LaidOut } else { FrameState::Abstract };
        }
        let frame = &self.info().frame;
        // x86 marks the code of a `longjmp` as an epilogue from the start.
        let may_have_epilogue = frame.is_callee_saved_info_valid != Some(false) || has_prologue();
        let is_shown = self.has_callee_saved_info()
            || frame.stack_size != 0
            || may_have_epilogue && code().any(|it| it.flags.contains(InstFlags::FRAME_DESTROY));
        match frame.is_callee_saved_info_valid {
            _ if is_shown => FrameState::LaidOut,
            None if has_prologue() => FrameState::LaidOut,
            None => FrameState::Unstated,
            Some(_) => FrameState::Abstract,
        }
    }

    /// Whether llc takes it as settled which callee-saved registers the function saves.
    #[doc(hidden)]
    pub fn has_callee_saved_info(&self) -> bool {
        self.info().frame.is_callee_saved_info_valid == Some(true)
            || self.stack_objects().any(|object| self[object].saved_register.is_some())
    }

    /// Whether it calls such a function as `setjmp`. GlobalISel leaves that out of the header.
    #[doc(hidden)]
    pub fn may_return_twice(&self, ir: Option<&crate::IrModule>) -> bool {
        let is_one = |operand: &Operand| match operand.kind {
            crate::OperandKind::Global(name, _) => ir
                .and_then(|ir| ir.function(&name.decoded()))
                .is_some_and(|it| it.has_attribute("returns_twice")),
            _ => false,
        };
        self.info().exposes_returns_twice
            || self.layout.all_insts().flat_map(|it| &self[it].operands).any(is_one)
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
