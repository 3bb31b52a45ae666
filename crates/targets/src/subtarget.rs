//! The target as one function sees it.

use std::sync::Arc;

use mirlathe_ir::{Function, InstData, IrFunction, Reg};
use smallvec::SmallVec;

use crate::arch::Behaviour;
use crate::processor::Processor;
use crate::reserved::Exceptions;
use crate::{Arch, Move, Opcode, PhysReg, StackAccess, Table};

/// A function's CPU, features and reserved registers. It borrows nothing, is cheap to clone, and is
/// the function's [`Flow`](mirlathe_ir::Flow).
#[derive(Clone, Debug)]
pub struct Subtarget {
    pub(crate) processor: Arc<Processor>,
    pub(crate) exceptions: Exceptions,
    callee_saved: Option<Arc<[PhysReg]>>,
}

/// The header's own list, or else that of the function's calling convention.
fn callee_saved(
    table: Table,
    function: &Function,
    ir: Option<&IrFunction>,
) -> Option<Arc<[PhysReg]>> {
    if let Some(list) = function.header().get("calleeSavedRegisters") {
        let names = list.items().iter().map(|item| item.as_str()?.strip_prefix('$'));
        return names.map(|name| table.register(name?)).collect();
    }
    let mut words = ir.into_iter().flat_map(IrFunction::prefix_words);
    let is_numbered = |word: &str| word.starts_with("cc") && word != "ccc";
    let convention = words.find(|word| is_numbered(word) || table.callee_saved(word).is_some());
    Some(table.callee_saved(convention.unwrap_or("ccc"))?.collect())
}

impl Subtarget {
    pub(crate) fn plain(processor: Arc<Processor>) -> Subtarget {
        let saved = processor.table.and_then(|table| table.callee_saved("ccc"));
        Subtarget {
            callee_saved: saved.map(Iterator::collect),
            processor,
            exceptions: Exceptions::default(),
        }
    }

    pub(crate) fn new(
        processor: Arc<Processor>,
        function: &Function,
        ir: Option<&IrFunction>,
    ) -> Subtarget {
        let Some(table) = processor.table else { return Subtarget::plain(processor) };
        let mut exceptions = Exceptions::of(function, ir);
        if let Some(arch) = processor.arch {
            arch.behaviour().reserve(table, function, ir, &mut exceptions);
        }
        Subtarget { callee_saved: callee_saved(table, function, ir), processor, exceptions }
    }

    pub(crate) fn behaviour(&self) -> Option<&'static dyn Behaviour> {
        self.processor.arch.map(Arch::behaviour)
    }

    /// The architecture, if it is one of those with behaviour of their own.
    pub fn arch(&self) -> Option<Arch> {
        self.processor.arch
    }

    /// The triple.
    pub fn triple(&self) -> &str {
        &self.processor.triple
    }

    /// The CPU: the function's, else the target's, else llc's default.
    pub fn cpu(&self) -> &str {
        &self.processor.cpu
    }

    /// The CPU to tune for: the function's `tune-cpu`, else [`cpu`](Self::cpu).
    pub fn tune_cpu(&self) -> &str {
        &self.processor.tune_cpu
    }

    /// Whether the feature `name`, such as `sve`, is written or implied.
    pub fn has_feature(&self, name: &str) -> bool {
        self.processor.has(name)
    }

    /// The size of a pointer in address space 0, if the architecture is known.
    pub fn pointer_bits(&self) -> Option<u64> {
        Some(if self.behaviour()?.has_32_bit_pointers(self.triple()) { 32 } else { 64 })
    }

    /// The table, in the variant that suits the function.
    #[inline]
    #[doc(hidden)]
    pub fn table(&self) -> Option<Table> {
        self.processor.table
    }

    /// The table's id for `reg`, if it is a physical register that the table knows.
    #[doc(hidden)]
    pub fn physical(&self, reg: Reg) -> Option<PhysReg> {
        self.table()?.register(reg.as_phys()?.as_str())
    }

    /// The registers that the function must preserve, without their sub-registers, if its convention
    /// is known. Vector arguments and attributes can make LLVM choose another list.
    #[doc(hidden)]
    pub fn callee_saved(&self) -> Option<&[PhysReg]> {
        self.callee_saved.as_deref()
    }

    /// The entry for the opcode of `inst`, whether or not `inst` fits it.
    #[doc(hidden)]
    pub fn opcode(&self, inst: &InstData) -> Option<Opcode> {
        self.table()?.opcode(inst.opcode.as_str())
    }

    /// The entry of `inst`. `None` means that it is opaque: the table lacks its opcode or a name in
    /// it, or it does not fit its entry, so it may read, write, branch and touch memory.
    pub fn describe(&self, inst: &InstData) -> Option<Opcode> {
        self.opcode(inst).filter(|&opcode| self.misfits(opcode, inst).is_empty())
    }

    /// The ties of `inst`, each as a definition and a use: those written, those of inline asm, and
    /// those that its opcode implies.
    pub fn ties(&self, inst: &InstData) -> SmallVec<[(usize, usize); 2]> {
        let written = inst.regs().filter_map(|(index, reg)| Some((reg.tied_def?.into(), index)));
        let mut ties: SmallVec<_> = written.collect();
        for tie in self.opcode(inst).into_iter().flat_map(Opcode::ties) {
            if inst.reg(tie.1).is_some() && !ties.contains(&tie) {
                ties.push(tie);
            }
        }
        ties
    }

    /// `inst` as a copy of one register: `COPY`, or a move of the target's own. Its implicit
    /// operands are the caller's to mind.
    #[doc(hidden)]
    pub fn as_move(&self, inst: &InstData) -> Option<Move> {
        if inst.opcode == "COPY" {
            let fits = inst.reg(0)?.is_def() && inst.reg(1)?.is_use();
            return fits.then_some(Move { to: 0, from: 1 });
        }
        let found = self.opcode(inst)?.generated_move(inst);
        found
            .or_else(|| self.behaviour()?.other_move(inst))
            .filter(|_| self.describe(inst).is_some())
    }

    /// `inst` as a plain load from or store to a stack object.
    #[doc(hidden)]
    pub fn stack_access(&self, inst: &InstData) -> Option<StackAccess> {
        self.opcode(inst)?.stack_access(inst).filter(|_| self.describe(inst).is_some())
    }

    /// `inst` in a form that llc can read, if llc writes it in one that it cannot.
    pub(crate) fn repair(&self, inst: &InstData) -> Option<InstData> {
        self.behaviour()?.repair(self, inst)
    }
}
