//! What the few instructions compute that passes rewrite into each other.

use smallvec::SmallVec;

/// What an instruction's first result is, in terms of its operands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Meaning {
    /// An uninterpreted function of its footprint.
    #[default]
    Uninterpreted,
    /// It heads a bundle, and only sums up the members.
    BundleHeader,
    /// No value in particular.
    Undefined,
    /// `KILL`: operand 1, in the same place.
    Kill,
    /// `COPY` of operand 1, which may yet become a move or nothing.
    Copy,
    /// A real move of this operand.
    Move(usize),
    /// Each of its first two operands gets what the other held.
    Swap,
    /// `EXTRACT_SUBREG`
    ExtractSubreg,
    /// `INSERT_SUBREG`
    InsertSubreg,
    /// `SUBREG_TO_REG`
    SubregToReg,
    /// `REG_SEQUENCE`
    RegSequence,
    /// Operands 1 and 2, as the parts with these sub-register indices.
    Combine([&'static str; 2]),
    /// A number. For a store of an immediate, it is what is stored.
    Constant(u64),
    /// A sum of operands, each with a factor, and a constant.
    Sum(SmallVec<[(usize, i64); 2]>, i64),
    /// So many low bits of operand 1, or of what is loaded, and zeros above them. For a store,
    /// they are those of the operand behind the address.
    ZeroExtend(u32),
    /// The same with copies of the sign above them.
    SignExtend(u32),
    /// This operand, or else what the result's register held before.
    ConditionalMove(usize),
    /// A predicate in which every element of so many bytes is active.
    AllActive(u32),
    /// It clears the registers that it defines from this bit on, and leaves the rest.
    ClearsFrom(u32),
    /// Operations on lane masks.
    Masks(Box<MaskProgram>),
    /// A branch on whether any lane is active.
    BranchOnLanes {
        /// Whether it is taken just when none is, or else just when some is.
        taken_when_idle: bool,
    },
    /// A move between a scalar register and one lane.
    LaneSpill(LaneSpill),
    /// A copy, spill or reload of all lanes, active or not. Operand 0 is the register, and operand 1
    /// the source of a copy or else the slot.
    WholeWaveMove,
}

/// An operation on lane masks, bit by bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Logic {
    /// `a & b`
    And,
    /// `a | b`
    Or,
    /// `a ^ b`
    Xor,
    /// `a & !b`
    AndNot,
    /// `a | !b`
    OrNot,
}

/// A mask that a [`MaskStep`] reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mask {
    /// An operand of the instruction.
    Operand(usize),
    /// The mask of active lanes.
    Active,
    /// A value that lives only inside the instruction.
    Scratch,
}

/// One assignment among masks. With no operation it is a copy of the first input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MaskStep {
    /// What is written.
    pub to: Mask,
    /// How the inputs are combined.
    pub logic: Option<Logic>,
    /// The inputs.
    pub from: [Mask; 2],
}

/// An instruction that computes with lane masks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MaskProgram {
    /// What it does at the top of its block, wherever it stands.
    pub at_top: Vec<MaskStep>,
    /// What it does where it stands.
    pub steps: Vec<MaskStep>,
    /// The opcode of the branch that it ends with, to its block operand.
    pub branch: Option<&'static str>,
    /// Whether it is a pseudo, after which the condition flags mean nothing.
    pub is_pseudo: bool,
}

/// A move between a scalar register and one lane of a vector register, active or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaneSpill {
    /// The operand of the vector register. It is 0 for a spill.
    pub vector: usize,
    /// The operand of the scalar one. It is 0 for a reload.
    pub scalar: usize,
    /// The lane.
    pub lane: u8,
}
