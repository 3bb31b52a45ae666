//! What register data flow needs to know of a target, beyond its tables.

use mirlathe_ir::{InstData, OperandKind};

use crate::Subtarget;

/// An access that also advances its base register, and the same access without that.
#[derive(Clone, Debug)]
pub struct PostIncrement {
    /// The operand that defines the new base.
    pub base: usize,
    /// The plain access. The caller checks that its opcode exists.
    pub plain: InstData,
}

/// A target's rules. They are asked only about instructions that fit the tables.
pub trait DataFlowRules: Sync {
    /// If `inst` puts two registers together, the parts of its result that operands 1 and 2 become.
    fn combined_parts(&self, _inst: &InstData) -> Option<[&'static str; 2]> {
        None
    }

    /// Whether a copy of `reg` may be looked through.
    fn propagates(&self, _reg: &str) -> bool {
        true
    }

    /// Whether `inst` may leave what it defines as it was. `flags` are its `TSFlags`.
    fn may_keep_old_values(&self, _inst: &InstData, _flags: u64) -> bool {
        false
    }

    /// Whether `inst`, by writing `reg`, leaves the rest of a wider register with the same units.
    fn keeps_upper_part(&self, _inst: &InstData, _reg: &str) -> bool {
        false
    }

    /// The wider register whose rest is cleared by a write to `reg`, if it has more units.
    fn cleared_with(&self, _reg: &str) -> Option<String> {
        None
    }

    /// The registers that the unwinder sets before it enters a landing pad.
    fn unwinder_registers(&self) -> &'static [&'static str];

    /// Whether the encoding and expansion of `inst` let a use take `new`, given that its class
    /// does. `is_written` says whether `inst` also defines some of `new`.
    fn may_substitute(&self, _inst: &InstData, _new: &str, _is_written: bool) -> bool {
        true
    }

    /// `inst` as a post-increment access.
    fn post_increment(&self, _inst: &InstData) -> Option<PostIncrement> {
        None
    }
}

impl Subtarget {
    /// The rules for register data flow, on the targets that have them.
    #[doc(hidden)]
    pub fn data_flow(&self) -> Option<&'static dyn DataFlowRules> {
        self.behaviour()?.data_flow()
    }
}

/// The number of a register such as `x12`, whose name is `prefix` and digits.
pub(crate) fn number_after(name: &str, prefix: &str) -> Option<u32> {
    name.strip_prefix(prefix)?.parse().ok()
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
