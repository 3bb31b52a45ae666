//! What each architecture's folder supplies.

use mirlathe_ir::{Block, Function, InstData, IrFunction};

use crate::processor::Processor;
use crate::reserved::Exceptions;
use crate::{PhysReg, Reserved, Subtarget, Table};

/// A configuration in which the extractor asks LLVM.
#[derive(Clone, Copy, Debug)]
pub struct Variant<'a> {
    /// Its name in the table.
    pub label: &'a str,
    /// The triple.
    pub triple: &'a str,
    /// The CPU.
    pub cpu: &'a str,
    /// Features, as `-mattr` takes them.
    pub features: &'a str,
    /// Whether instructions are tried in it. What any variant shows holds for all.
    pub probed: bool,
}

impl Variant<'static> {
    pub(crate) const fn plain(
        label: &'static str,
        triple: &'static str,
        cpu: &'static str,
    ) -> Self {
        Variant { label, triple, cpu, features: "", probed: false }
    }

    pub(crate) const fn probed(self, features: &'static str) -> Self {
        Variant { features, probed: true, ..self }
    }
}

/// What LLVM does not export of a target's subtargets and branches. What instructions do is in the
/// `semantics` crate. Instructions fit their entries, but for `repair`'s.
pub(crate) trait Backend: Sync {
    fn embedded(&self) -> &'static [u8];

    /// The first must have as few features as it can, since each is then tried on top of it.
    fn variants(&self) -> &'static [Variant<'static>];

    /// The label of the variant that suits `processor`.
    fn variant(&self, processor: &Processor) -> &'static str;

    /// The CPU that llc takes when none is named.
    fn default_cpu(&self, triple: &str) -> &'static str;

    /// The CPU that `cpu` is another name of. LLVM's tables do not list those.
    fn cpu_alias(&self, _cpu: &str) -> Option<&'static str> {
        None
    }

    fn has_32_bit_pointers(&self, _triple: &str) -> bool {
        false
    }

    /// The features that the triple and the CPU stand for, before those that are written.
    fn default_features(&self, _processor: &Processor, _written: &str) -> &'static str {
        ""
    }

    /// The opcode of an unconditional branch, whose one operand is the block.
    fn jump(&self) -> &'static str;

    /// The conditional branch that is taken when `inst` is not. Only direct branches that do
    /// nothing else have one.
    fn inverted(&self, inst: &InstData) -> Option<InstData>;

    /// Whether `inst` says that its block is code on an edge.
    fn marks_edge_code(&self, _inst: &InstData) -> bool {
        false
    }

    /// Adds what the function reserves in the target's own ways.
    fn reserve(
        &self,
        _table: Table,
        _function: &Function,
        _ir: Option<&IrFunction>,
        _exceptions: &mut Exceptions,
    ) {
    }

    /// Overrules the table for a register that no exception names.
    fn reserved(&self, _table: Table, _reg: PhysReg, _exceptions: &Exceptions) -> Option<Reserved> {
        None
    }

    /// Whether the implicit operand `$written` stands for the `$listed` of the opcode's entry.
    fn stands_for(&self, _processor: &Processor, _written: &str, _listed: &str) -> bool {
        false
    }

    /// Whether [`repair`](Self::repair) ever does anything.
    fn has_repairs(&self) -> bool {
        false
    }

    /// `inst` in a form that llc can read, if llc writes it in one that it cannot.
    fn repair(&self, _subtarget: &Subtarget, _inst: &InstData) -> Option<InstData> {
        None
    }
}

/// `inst` with the other opcode of the pair that has its own.
pub(crate) fn with_opposite(inst: &InstData, pairs: &[(&str, &str)]) -> Option<InstData> {
    let mut both_ways = pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
    let (_, opposite) = both_ways.find(|&(own, _)| inst.opcode == own)?;
    Some(inst.with_opcode(opposite))
}

/// `inst` with the lowest bit of its condition flipped, if that is below `conditions`.
pub(crate) fn with_flipped(inst: &InstData, index: usize, conditions: i64) -> Option<InstData> {
    let condition = inst.imm(index).filter(|condition| (0..conditions).contains(condition))?;
    let mut inverted = inst.clone();
    inverted.operands[index] = mirlathe_ir::Operand::imm(condition ^ 1);
    Some(inverted)
}

/// The block that `inst` names, if it names just one.
pub(crate) fn only_block(inst: &InstData) -> Option<Block> {
    let mut blocks = inst.blocks();
    blocks.next().filter(|_| blocks.next().is_none())
}
