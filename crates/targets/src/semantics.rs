//! The meaning of the few instructions that passes rewrite into each other. All others are unknown
//! functions of their inputs.

use mirlathe_ir::InstData;
use smallvec::SmallVec;

use crate::aarch64::sve::ElementSize;
use crate::{Opcode, Subtarget};

/// What an instruction's first result is, in terms of its operands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Formula {
    /// A number. For a store of an immediate, it is what is stored.
    Constant(u64),
    /// A sum of operands, each with a factor, and a constant.
    Sum(SmallVec<[(usize, i64); 2]>, i64),
    /// So many low bits of operand 1, or of what is loaded, and zeros above them. For a store,
    /// they are those of the operand behind the address.
    LowBits(u32),
    /// The same with copies of the sign above them.
    SignedLowBits(u32),
    /// This operand, or else what the result's register held before.
    Conditional(usize),
}

/// Where an access goes: the sum of some operands and a number of bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// The operands that make up the rest of the address: registers, symbols and scales.
    pub operands: SmallVec<[usize; 4]>,
    /// The constant part.
    pub offset: i64,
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

/// What an instruction does with the lanes of a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    /// Each active lane computes from its own inputs alone.
    Apart,
    /// It reads the active lanes, and the result depends on which those are.
    Active,
    /// It may read any lane.
    All,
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

/// A target whose vector registers have one value for each lane of a wave.
pub trait Waves: Sync {
    /// The register that holds the mask of active lanes.
    fn active_mask(&self, subtarget: &Subtarget) -> &'static str;

    /// The part of the implicit operand `reg` that a narrow wave uses, if that is less than all.
    fn narrowed(&self, subtarget: &Subtarget, reg: &str) -> Option<&'static str>;

    /// Whether `reg`, which is not a tuple, has a value for each lane.
    fn is_per_lane(&self, reg: &str) -> bool;

    /// Whether `inst` runs once for the wave, so that the mask of active lanes is a value to it like
    /// any other.
    fn is_scalar(&self, inst: &InstData) -> bool;

    /// Whether `inst` runs in each active lane, even if all its operands are scalar.
    fn is_vector(&self, inst: &InstData) -> bool;

    /// What `inst` does with the lanes.
    fn lanes(&self, inst: &InstData) -> Lanes;

    /// `inst` as the spill of a scalar to one lane of a vector register, or as its reload.
    fn lane_spill(&self, inst: &InstData) -> Option<LaneSpill>;

    /// Whether `inst` copies, spills or reloads all lanes of a register, active or not. Operand 0 is
    /// the register, and operand 1 the source of a copy or else the slot.
    fn moves_whole_wave(&self, inst: &InstData) -> bool;

    /// Whether operand `index` is a mask of which each lane reads only its own bit.
    fn reads_own_bit(&self, inst: &InstData, index: usize) -> bool;

    /// Whether the return `opcode` ends the wave, so that no caller sees its registers.
    fn ends_wave(&self, opcode: &str) -> bool;

    /// Whether the scalar result of `inst` is a mask that is clear for inactive lanes.
    fn is_compare(&self, inst: &InstData) -> bool;

    /// `inst` as operations on masks.
    fn mask_program(&self, subtarget: &Subtarget, inst: &InstData) -> Option<MaskProgram>;

    /// Whether the branch `opcode` is taken (true) or not taken (false) just when no lane is active.
    fn taken_when_idle(&self, opcode: &str) -> Option<bool>;
}

/// A target's meanings. They are asked only about instructions that fit the tables.
pub trait Semantics: Sync {
    /// The first result of `inst`.
    fn formula(&self, _inst: &InstData) -> Option<Formula> {
        None
    }

    /// Whether `inst`, by writing the low `bits` of a register, clears the rest of it.
    fn clears_above(&self, _inst: &InstData, _bits: u32) -> bool {
        false
    }

    /// If `inst` only clears the registers that it lists from some bit on, that bit.
    fn clears_from(&self, _inst: &InstData) -> Option<u32> {
        None
    }

    /// Whether `reg` always reads as zero.
    fn is_zero(&self, _reg: &str) -> bool {
        false
    }

    /// The operands that form the address of an instruction that can also compute, as x86's do.
    fn folded_address(&self, _inst: &InstData, _opcode: Opcode) -> Option<std::ops::Range<usize>> {
        None
    }

    /// Where the load or store `inst` goes.
    fn address(&self, _inst: &InstData, _opcode: Opcode) -> Option<Address> {
        None
    }

    /// Whether `inst` reads its own address, and no symbol makes up for where it lies.
    fn reads_own_address(&self, _inst: &InstData) -> bool {
        false
    }

    /// Whether the side effects that LLVM declares for `inst` leave memory alone.
    fn spares_memory(&self, _inst: &InstData) -> bool {
        false
    }

    /// An instruction that computes the same as `inst` and is the usual way to write that.
    fn usual_form(&self, _inst: &InstData) -> Option<InstData> {
        None
    }

    /// Whether execution may go on past `opcode` though LLVM's tables call it a barrier.
    fn is_conditional_barrier(&self, _opcode: Opcode) -> bool {
        false
    }

    /// Whether `inst` reaches registers that its operands do not name, or writes inactive lanes.
    fn is_indirect(&self, _inst: &InstData) -> bool {
        false
    }

    /// Two operands of `inst` that can change places, though LLVM's tables do not say so. Only its
    /// opcode and its immediates count.
    fn symmetric_operands(&self, _inst: &InstData) -> Option<[usize; 2]> {
        None
    }

    /// Whether all that `inst` wants of the condition flags is whether two values were equal.
    fn tests_equality(&self, _inst: &InstData) -> bool {
        false
    }

    /// Whether `inst` stores to its address what it has loaded from elsewhere.
    fn stores_other_load(&self, _inst: &InstData) -> bool {
        false
    }

    /// Whether `inst` faults unless its access of `bytes` is aligned to that size.
    fn needs_alignment(&self, _inst: &InstData, _bytes: u64) -> bool {
        false
    }

    /// How many bits `reg` keeps of what is copied into it, if that is fewer than its class says.
    fn kept_bits(&self, _reg: &str) -> Option<u32> {
        None
    }

    /// The element size at which `inst` reads the predicate that is its operand `index`.
    fn element_size(&self, _: &Subtarget, _inst: &InstData, _index: usize) -> Option<ElementSize> {
        None
    }

    /// Whether all members of a bundle read their inputs before any of them writes.
    fn runs_bundles_at_once(&self) -> bool {
        false
    }

    /// The rules for lanes, if the target has them.
    fn waves(&self) -> Option<&'static dyn Waves> {
        None
    }
}

/// A target of which nothing is known but its table.
struct Unknown;

impl Semantics for Unknown {}

impl Subtarget {
    /// What is known of the meaning of instructions.
    #[doc(hidden)]
    pub fn semantics(&self) -> &'static dyn Semantics {
        self.behaviour().map_or(&Unknown, |own| own.semantics())
    }
}

impl Address {
    /// The address of an instruction whose operands `base` and `base + 1` are a register or a stack
    /// object, and an offset in units of `scale` bytes.
    pub(crate) fn base_and_offset(inst: &InstData, base: usize, scale: i64) -> Option<Address> {
        Some(match inst.imm(base + 1) {
            Some(offset) => Address {
                operands: [base].into_iter().collect(),
                offset: offset.checked_mul(scale)?,
            },
            None => Address { operands: [base, base + 1].into_iter().collect(), offset: 0 },
        })
    }
}
