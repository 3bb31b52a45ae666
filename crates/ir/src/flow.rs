//! What edits need to know about a target's branches.

use smallvec::SmallVec;

use crate::{Block, Function, Inst, InstData, Operand, Successors};

/// A direct branch that does nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Branch {
    /// Always taken.
    Jump(Block),
    /// Taken, or execution goes on with the next instruction.
    Conditional(Block),
}

/// A target's knowledge of control flow. `None` always means "not known".
pub trait Flow {
    /// Whether `inst` belongs to the terminators at the end of a block.
    fn is_terminator(&self, inst: &InstData) -> Option<bool>;

    /// Whether execution never goes on past `inst`.
    fn is_barrier(&self, inst: &InstData) -> Option<bool>;

    /// `inst` as a direct branch, if removing or redirecting it changes only the control flow.
    fn branch(&self, inst: &InstData) -> Option<Branch>;

    /// An unconditional branch to `target`, fit for the stage that `function` is at.
    fn jump(&self, function: &Function, target: Block) -> Option<InstData>;

    /// The conditional branch that is taken exactly when `inst` is not, to the same block.
    fn inverted(&self, inst: &InstData) -> Option<InstData>;

    /// Whether `inst` says that its block is [code on an edge](crate::EdgeCode).
    fn marks_edge_code(&self, _inst: &InstData) -> bool {
        false
    }
}

/// The fallback, which knows only GlobalISel's branches and a few target-independent opcodes.
#[derive(Clone, Copy, Debug, Default)]
pub struct GenericFlow;

impl Flow for GenericFlow {
    fn is_terminator(&self, inst: &InstData) -> Option<bool> {
        match inst.opcode.as_str() {
            "G_BR" | "G_BRCOND" | "G_BRINDIRECT" | "G_BRJT" => Some(true),
            "COPY" | "IMPLICIT_DEF" | "KILL" | "CFI_INSTRUCTION" | "EH_LABEL" => Some(false),
            _ => (inst.is_phi() || inst.is_debug()).then_some(false),
        }
    }

    fn is_barrier(&self, inst: &InstData) -> Option<bool> {
        self.is_terminator(inst).map(|terminator| terminator && inst.opcode != "G_BRCOND")
    }

    fn branch(&self, inst: &InstData) -> Option<Branch> {
        match inst.opcode.as_str() {
            "G_BR" => inst.blocks().next().map(Branch::Jump),
            "G_BRCOND" => inst.blocks().next().map(Branch::Conditional),
            _ => None,
        }
    }

    fn jump(&self, function: &Function, target: Block) -> Option<InstData> {
        function.is_generic().then(|| InstData::new("G_BR", [Operand::block(target)]))
    }

    fn inverted(&self, _: &InstData) -> Option<InstData> {
        None
    }
}

impl Function {
    /// The successors of `block`: those written, or else those that llc would infer. Where `flow`
    /// cannot tell, the block is taken to fall through. A written list may repeat a block, and
    /// either may name one that is not in the layout.
    pub fn successors(&self, block: Block, flow: &dyn Flow) -> SmallVec<[Block; 2]> {
        if let Successors::Written(written) = &self[block].successors {
            return written.iter().map(|successor| successor.block).collect();
        }
        let insts = self.layout().insts(block).map(|inst| &self[inst]);
        // Like llc, this does not look inside bundles.
        let named = insts.filter(|inst| !inst.is_phi() && !inst.bundled).flat_map(InstData::blocks);
        let next = self.layout().next_block(block);
        let next = next.filter(|_| self.ends_in_barrier(block, flow) != Some(true));
        let mut seen = rustc_hash::FxHashSet::default();
        named.chain(next).filter(|&successor| seen.insert(successor)).collect()
    }

    /// Whether the last instruction or bundle of `block` stops execution from running off its end.
    pub fn ends_in_barrier(&self, block: Block, flow: &dyn Flow) -> Option<bool> {
        let insts = self.layout().insts(block).rev().map(|inst| &self[inst]);
        let mut answer = Some(false);
        for inst in insts.skip_while(|inst| inst.is_debug() && !inst.bundled) {
            match flow.is_barrier(inst) {
                Some(true) => return Some(true),
                Some(false) => {}
                None => answer = None,
            }
            if !inst.bundled {
                break;
            }
        }
        answer
    }

    /// The block that `block` may reach by running off its end.
    pub fn fall_through(&self, block: Block, flow: &dyn Flow) -> Option<Block> {
        let next = self.layout().next_block(block)?;
        let open = self.ends_in_barrier(block, flow) != Some(true);
        (open && self.successors(block, flow).contains(&next)).then_some(next)
    }

    /// The instructions of `block` from its [first terminator](Self::first_terminator) on.
    pub fn terminators(&self, block: Block, flow: &dyn Flow) -> impl Iterator<Item = Inst> {
        let first = self.first_terminator(block, flow);
        std::iter::successors(first, |&inst| self.layout().next_inst(inst))
    }

    /// The first of the terminators that end `block`, or the head of its bundle. An unknown
    /// instruction counts as one if it names a block.
    pub fn first_terminator(&self, block: Block, flow: &dyn Flow) -> Option<Inst> {
        let (mut first, mut terminates) = (None, false);
        for inst in self.layout().insts(block).rev() {
            let data = &self[inst];
            terminates |= flow.is_terminator(data).unwrap_or(data.blocks().next().is_some());
            if data.bundled {
                continue;
            }
            if std::mem::take(&mut terminates) {
                first = Some(inst);
            } else if !data.is_debug() {
                break;
            }
        }
        first
    }
}
