//! Targets whose vector registers have one value for each lane of a wave.

use mirlathe_ir::{Block, Function, Inst, InstData, Reg, RegOperand, VReg};

/// What code that names no target must know of one with waves.
pub trait Waves {
    /// The register that holds the mask of active lanes.
    fn active_mask(&self) -> Reg;

    /// The part of the implicit operand `reg` that a wave of this size uses.
    fn narrowed(&self, reg: Reg) -> Reg;

    /// Whether `reg` holds a value for each lane, or might.
    fn is_per_lane(&self, function: &Function, reg: Reg) -> bool;

    /// The width of a pointer into an address space, if it is a plain one.
    fn pointer_bits(&self, space: u32) -> Option<u32>;

    /// Where an address space begins among flat addresses.
    fn aperture(&self, space: u32) -> u64;

    /// Whether the allocator keeps the inactive lanes of `vreg` too.
    fn keeps_whole_wave(&self, function: &Function, vreg: VReg) -> bool;

    /// The write of the mask that follows the PHIs of `block` at once, unless a pseudo does it. LLVM
    /// puts the copies for the PHIs behind it.
    fn opening_mask_write(&self, function: &Function, block: Block) -> Option<Inst>;

    /// An instruction that is right only as long as `function` has its PHIs, with the reason.
    fn needs_phis(&self, function: &Function) -> Option<(Inst, &'static str)>;

    /// A copy that may stand among the terminators of a block, if there is one for these registers.
    fn terminator_copy(&self, function: &Function, to: VReg, from: RegOperand) -> Option<InstData>;

    /// Where code for the lanes that came into a block must end, given its first `terminator`.
    fn end_of_lane_code(&self, function: &Function, terminator: Inst) -> Inst;
}
