//! The target as one function sees it.

use std::sync::Arc;

use mirlathe_ir::{Function, InstData, IrFunction, Reg};
use smallvec::SmallVec;

use crate::backend::Backend;
use crate::processor::Processor;
use crate::reserved::Exceptions;
use crate::{Arch, Opcode, PhysReg, Table};

/// A function's CPU, features and reserved registers. It borrows nothing, is cheap to clone, and is
/// the function's [`Flow`](mirlathe_ir::Flow).
#[derive(Clone, Debug)]
pub struct Subtarget {
    pub(crate) processor: Arc<Processor>,
    pub(crate) exceptions: Exceptions,
    callee_saved: Option<Arc<[PhysReg]>>,
}

/// The attributes by which a function preserves more than its convention says.
const SAVING_ATTRIBUTES: [&str; 3] = ["interrupt", "no_caller_saved_registers", "signal"];

/// The header's own list, or else that of the function's calling convention.
fn callee_saved(
    table: Table,
    function: &Function,
    ir: Option<&IrFunction>,
) -> Option<Arc<[PhysReg]>> {
    if let Some(names) = &function.info().callee_saved_registers {
        return names.iter().map(|name| table.register(name.as_str())).collect();
    }
    let Some(ir) = ir else { return Some(table.callee_saved("ccc")?.collect()) };
    let signature = ir.signature();
    // A function that passes scalable vectors preserves some of their registers too.
    let mut values = signature.parameters.iter().chain([&signature.result]);
    let saves_more = values
        .any(|value| value.ty.contains("vscale") || value.ty.contains("target("))
        || SAVING_ATTRIBUTES.iter().any(|name| ir.has_attribute(name));
    Some(table.callee_saved(&signature.convention).filter(|_| !saves_more)?.collect())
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
            arch.backend().reserve(table, function, ir, &mut exceptions);
        }
        Subtarget { callee_saved: callee_saved(table, function, ir), processor, exceptions }
    }

    /// The same under one of RISC-V's soft-float ABIs, whatever registers the processor has.
    pub(crate) fn saving_no_floats(self) -> Subtarget {
        let is_kept = |&it: &PhysReg| {
            self.table().is_none_or(|table| !table.register_name(it).starts_with('f'))
        };
        let callee_saved =
            self.callee_saved().map(|all| all.iter().copied().filter(is_kept).collect());
        Subtarget { callee_saved, ..self }
    }

    pub(crate) fn backend(&self) -> Option<&'static dyn Backend> {
        self.processor.arch.map(Arch::backend)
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

    /// Whether its CPU is in the table, so that a feature which it is not known to have is absent.
    #[doc(hidden)]
    pub fn knows_cpu(&self) -> bool {
        self.processor.is_known
    }

    /// Whether `other` has the same triple and features.
    #[doc(hidden)]
    pub fn has_same_processor(&self, other: &Subtarget) -> bool {
        Arc::ptr_eq(&self.processor, &other.processor) || self.processor.is_like(&other.processor)
    }

    /// The address spaces of the stack, and of tables such as the constant pool.
    #[doc(hidden)]
    pub fn address_spaces(&self) -> (u64, u64) {
        if self.arch() == Some(Arch::Amdgpu) { (5, 4) } else { (0, 0) }
    }

    /// Whether the low bits of a value may lie elsewhere than at its address.
    #[doc(hidden)]
    pub fn is_big_endian(&self) -> bool {
        let arch = self.triple().split('-').next().unwrap_or_default();
        let little =
            ["arm", "thumb", "loongarch", "wasm", "nvptx", "msp430", "avr", "xtensa", "csky", "ve"];
        let is_little = self.arch().is_some() || little.iter().any(|it| arch.starts_with(it));
        arch.ends_with("be")
            || arch.contains("eb")
            || !(is_little || arch.ends_with("le") || arch.ends_with("el"))
    }

    /// The size of a pointer in address space 0, if the architecture is known.
    pub fn pointer_bits(&self) -> Option<u64> {
        Some(if self.backend()?.has_32_bit_pointers(self.triple()) { 32 } else { 64 })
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

    /// The registers that the function must preserve, without their sub-registers, if they are known.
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

    /// `inst` in a form that llc can read, if llc writes it in one that it cannot.
    pub(crate) fn repair(&self, inst: &InstData) -> Option<InstData> {
        self.backend()?.repair(self, inst)
    }
}
