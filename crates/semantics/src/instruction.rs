//! The typed form of an instruction.

use std::ops::Index;

use cranelift_entity::SecondaryMap;
use mirlathe_ir::{Inst, InstData, OperandKind};
use mirlathe_targets::{Opcode, StackAccess};

use crate::footprint::Footprint;
use crate::meaning::Meaning;

/// A decoded instruction.
#[derive(Clone, Debug)]
pub struct Instruction {
    /// Its entry in the table.
    pub opcode: Opcode,
    /// What it may touch.
    pub footprint: Footprint,
    /// What it computes.
    pub meaning: Meaning,
    /// The instruction as a plain load from or store to the start of a stack object.
    pub stack_access: Option<StackAccess>,
    /// The other instructions that do the same.
    pub rewrites: Rewrites,
}

/// The other instructions that do what one does.
#[derive(Clone, Debug, Default)]
pub struct Rewrites {
    /// The usual way to write it, if that is another. The caller checks that it fits the tables.
    pub canonical: Option<Box<InstData>>,
    /// Whether the commutes that the table lists for its opcode hold for it.
    pub commutes: bool,
    /// Whether the folds do.
    pub folds: bool,
    /// Two operands that can change places, though the table does not say so.
    pub symmetric: Option<[usize; 2]>,
    /// Whether all that it wants of the condition flags is whether two values were equal.
    pub tests_equality: bool,
    /// The same access without the advance of its base.
    pub post_increment: Option<Box<PostIncrement>>,
    /// Whether a later pass may need an input to differ from the result, if it does now.
    pub wants_result_apart: bool,
    /// Whether it loads its whole result and does nothing else, so that a user could fold it.
    pub is_plain_load: bool,
    /// Whether it is an ordinary instruction, and a terminator only so that it stays last.
    pub is_terminator_for_order_only: bool,
}

/// An access that also advances its base register, and the same access without that.
#[derive(Clone, Debug)]
pub struct PostIncrement {
    /// The operand that defines the new base.
    pub base: usize,
    /// The plain access. The caller checks that it fits the tables.
    pub plain: InstData,
}

impl PostIncrement {
    /// `inst` as `opcode`, without operand `base`. The increment becomes an offset of 0.
    pub(crate) fn at_offset_zero(
        inst: &InstData,
        opcode: &str,
        base: usize,
        increment: usize,
    ) -> Option<PostIncrement> {
        let mut plain = inst.with_opcode(opcode);
        inst.imm(increment)?;
        plain.operands[increment] = OperandKind::Imm(0).into();
        plain.remove_operand(base);
        Some(PostIncrement { base, plain })
    }
}

/// The instructions of a function, each decoded once. It is a snapshot.
///
/// One that the tables lack, or that does not fit its entry, is *opaque* and has `None`: it may read,
/// write, branch and touch memory. So has a debug instruction.
#[derive(Clone, Debug, Default)]
pub struct Instructions(pub(crate) SecondaryMap<Inst, Option<Instruction>>);

impl Index<Inst> for Instructions {
    type Output = Option<Instruction>;

    fn index(&self, inst: Inst) -> &Option<Instruction> {
        &self.0[inst]
    }
}
