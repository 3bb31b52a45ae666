//! Branches, as edits and the CFG need to know them.

use mirlathe_ir::{Block, Branch, Flow, Function, GenericFlow, InstData, Operand, Reg, RegFlags};

use crate::backend::only_block;
use crate::{Opcode, Properties, Subtarget};

impl Opcode {
    /// An instruction with these explicit operands, followed by the implicit ones of the entry.
    pub fn instruction(self, explicit: impl IntoIterator<Item = Operand>) -> InstData {
        let operand =
            |flags| move |reg| Operand::register(Reg::phys(self.table().register_name(reg)), flags);
        let defs = self.implicit_defs().map(operand(RegFlags::IMPLICIT | RegFlags::DEF));
        let uses = self.implicit_uses().map(operand(RegFlags::IMPLICIT));
        InstData::new(self.name(), explicit.into_iter().chain(defs).chain(uses))
    }
}

impl Flow for Subtarget {
    fn is_terminator(&self, inst: &InstData) -> Option<bool> {
        let known = self.opcode(inst).map(|opcode| opcode.is(Properties::TERMINATOR));
        known.or_else(|| GenericFlow.is_terminator(inst))
    }

    fn is_barrier(&self, inst: &InstData) -> Option<bool> {
        let known = self.opcode(inst).map(|opcode| opcode.is(Properties::BARRIER));
        known.or_else(|| GenericFlow.is_barrier(inst))
    }

    fn branch(&self, inst: &InstData) -> Option<Branch> {
        GenericFlow.branch(inst).or_else(|| {
            let (own, block) = (self.backend()?, only_block(inst)?);
            self.describe(inst)?;
            if inst.opcode == own.jump() {
                return Some(Branch::Jump(block));
            }
            own.inverted(inst).map(|_| Branch::Conditional(block))
        })
    }

    fn jump(&self, function: &Function, target: Block) -> Option<InstData> {
        GenericFlow.jump(function, target).or_else(|| {
            let opcode = self.table()?.opcode(self.backend()?.jump())?;
            Some(opcode.instruction([Operand::block(target)]))
        })
    }

    fn marks_edge_code(&self, inst: &InstData) -> bool {
        self.backend().is_some_and(|own| own.marks_edge_code(inst))
    }

    fn inverted(&self, inst: &InstData) -> Option<InstData> {
        self.describe(inst)?;
        self.backend()?.inverted(inst)
    }
}
