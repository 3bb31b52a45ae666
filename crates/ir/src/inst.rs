//! Instructions.

use std::ops::Range;

use crate::{
    Block, Entity, IrName, MemOperand, Metadata, Operand, OperandKind, Pointer, RegOperand, Symbol,
};

/// An instruction. Its operands are numbered as LLVM numbers them: those before the `=` first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct InstData {
    /// The opcode's name.
    pub opcode: Symbol,
    /// The flags before the opcode.
    pub flags: InstFlags,
    /// Flags from a newer LLVM or a fork, as written.
    pub other_flags: Option<Symbol>,
    /// Whether the instruction is in one bundle with the one before it.
    pub bundled: bool,
    /// All operands, implicit ones included.
    pub operands: Vec<Operand>,
    /// What follows the operands, other than the debug location.
    pub annotations: Vec<Annotation>,
    /// `debug-location`
    pub debug_location: Option<Metadata>,
    /// What follows `::`.
    pub memory: Vec<MemOperand>,
}

/// A keyword and its value after the operands: `debug-instr-number 3`, `pre-instr-symbol <...>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Annotation {
    /// The keyword.
    pub key: Symbol,
    /// The value.
    pub value: OperandKind,
}

macro_rules! inst_flags {
    ($($name:ident = $bit:literal, $word:literal;)*) => {
        bitflags::bitflags! {
            /// The flags of an instruction.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct InstFlags: u32 {
                $(#[doc = concat!("`", $word, "`")] const $name = 1 << $bit;)*
            }
        }

        /// The words for instruction flags, in llc's order.
        pub(crate) const INST_FLAG_WORDS: &[(&str, InstFlags)] = &[$(($word, InstFlags::$name)),*];
    };
}

inst_flags! {
    FRAME_SETUP = 0, "frame-setup";
    FRAME_DESTROY = 1, "frame-destroy";
    NO_NANS = 2, "nnan";
    NO_INFS = 3, "ninf";
    NO_SIGNED_ZEROS = 4, "nsz";
    ALLOW_RECIPROCAL = 5, "arcp";
    CONTRACT = 6, "contract";
    APPROXIMATE_FUNCTIONS = 7, "afn";
    REASSOCIATE = 8, "reassoc";
    NO_UNSIGNED_WRAP = 9, "nuw";
    NO_SIGNED_WRAP = 10, "nsw";
    EXACT = 11, "exact";
    NO_FP_EXCEPT = 12, "nofpexcept";
    NO_MERGE = 13, "nomerge";
    UNPREDICTABLE = 14, "unpredictable";
    NO_CONVERGENT = 15, "noconvergent";
    NON_NEGATIVE = 16, "nneg";
    DISJOINT = 17, "disjoint";
    NO_UNSIGNED_SIGNED_WRAP = 18, "nusw";
    SAME_SIGN = 19, "samesign";
    IN_BOUNDS = 20, "inbounds";
}

/// One operand of inline asm: a flag word and the machine operands that it describes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AsmGroup {
    /// The flag word. Its low three bits are the kind.
    pub flag: u32,
    /// The indices of the machine operands.
    pub operands: Range<usize>,
}

impl InstData {
    /// An instruction with no flags, location or memory operands.
    pub fn new(opcode: impl Into<Symbol>, operands: impl IntoIterator<Item = Operand>) -> InstData {
        InstData {
            opcode: opcode.into(),
            flags: InstFlags::empty(),
            other_flags: None,
            bundled: false,
            operands: operands.into_iter().collect(),
            annotations: Vec::new(),
            debug_location: None,
            memory: Vec::new(),
        }
    }

    /// A copy with another opcode.
    pub fn with_opcode(&self, opcode: impl Into<Symbol>) -> InstData {
        InstData { opcode: opcode.into(), ..self.clone() }
    }

    /// The register operands with their indices.
    pub fn regs(&self) -> impl Iterator<Item = (usize, &RegOperand)> {
        self.operands.iter().enumerate().filter_map(|(index, op)| Some((index, op.as_reg()?)))
    }

    /// The register operands.
    pub fn regs_mut(&mut self) -> impl Iterator<Item = &mut RegOperand> {
        self.operands.iter_mut().filter_map(Operand::as_reg_mut)
    }

    /// Operand `index`, if it is a register.
    pub fn reg(&self, index: usize) -> Option<&RegOperand> {
        self.operands.get(index)?.as_reg()
    }

    /// Operand `index`, if it is an immediate.
    pub fn imm(&self, index: usize) -> Option<i64> {
        self.operands.get(index)?.as_imm()
    }

    /// The blocks that operands name.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        self.operands.iter().filter_map(Operand::as_block)
    }

    /// All that operands and memory operands refer to.
    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        let objects = self.memory.iter().filter_map(MemOperand::object).map(Entity::Stack);
        self.operands.iter().filter_map(Operand::entity).chain(objects)
    }

    /// The globals that operands and memory operands name.
    #[doc(hidden)]
    pub fn globals(&self) -> impl Iterator<Item = IrName> {
        let operands = self.operands.iter().filter_map(|operand| match operand.kind {
            OperandKind::Global(name, _) | OperandKind::BlockAddress { function: name, .. } => {
                Some(name)
            }
            _ => None,
        });
        operands.chain(self.memory.iter().filter_map(|access| match access.pointer {
            Some(Pointer::Global(name) | Pointer::GlobalCallEntry(name)) => Some(name),
            _ => None,
        }))
    }

    /// How many operands stand before the `=`.
    pub fn explicit_defs(&self) -> usize {
        let leads = |op: &&Operand| op.as_reg().is_some_and(|r| r.is_def() && !r.is_implicit());
        self.operands.iter().take_while(leads).count()
    }

    /// Removes an operand, and renumbers the written ties. Ties to it are dropped.
    pub fn remove_operand(&mut self, index: usize) -> Operand {
        for reg in self.regs_mut() {
            reg.tied_def = match reg.tied_def {
                Some(def) if usize::from(def) == index => None,
                Some(def) if usize::from(def) > index => Some(def - 1),
                other => other,
            };
        }
        self.operands.remove(index)
    }

    /// `PHI` or `G_PHI`.
    pub fn is_phi(&self) -> bool {
        matches!(self.opcode.as_str(), "PHI" | "G_PHI")
    }

    /// A PHI's inputs: the index of each value operand, and the block that it comes from.
    pub fn phi_inputs(&self) -> impl Iterator<Item = (usize, Block)> {
        let blocks = self.operands.iter().enumerate().skip(2).step_by(2);
        blocks.filter_map(|(index, op)| Some((index - 1, op.as_block()?)))
    }

    /// `DBG_VALUE`, `DBG_VALUE_LIST`, `DBG_INSTR_REF`, `DBG_PHI` or `DBG_LABEL`.
    pub fn is_debug(&self) -> bool {
        matches!(
            self.opcode.as_str(),
            "DBG_VALUE" | "DBG_VALUE_LIST" | "DBG_INSTR_REF" | "DBG_PHI" | "DBG_LABEL"
        )
    }

    /// `INLINEASM` or `INLINEASM_BR`.
    pub fn is_inline_asm(&self) -> bool {
        matches!(self.opcode.as_str(), "INLINEASM" | "INLINEASM_BR")
    }

    /// The operand groups of inline asm, as far as they are well formed.
    #[doc(hidden)]
    pub fn asm_groups(&self) -> impl Iterator<Item = AsmGroup> {
        // The text and the word of extra information come first.
        let mut next = 2;
        std::iter::from_fn(move || {
            let flag = self.imm(next)? as u32;
            let operands = next + 1..next + 1 + ((flag & 0xffff) >> 3) as usize;
            next = operands.end;
            (next <= self.operands.len()).then_some(AsmGroup { flag, operands })
        })
    }

    /// The number by which `DBG_INSTR_REF` refers to this instruction.
    pub fn debug_number(&self) -> Option<u32> {
        self.annotations.iter().find_map(|annotation| match annotation.value {
            OperandKind::Imm(number) if annotation.key == "debug-instr-number" => {
                u32::try_from(number).ok()
            }
            _ => None,
        })
    }
}
