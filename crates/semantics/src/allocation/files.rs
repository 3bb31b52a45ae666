//! A target's register files as people count them, and how much of each a function may allocate.

use std::cmp::Reverse;

use mirlathe_ir::{Function, IrFunction, RegFlags};
use mirlathe_targets::{Arch, Class, PhysReg, Reserved, Table};
use rustc_hash::FxHashSet;

use crate::machine::Machine;

/// Registers that can hold each other's values, as one function has them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RegisterFile {
    /// What users call them, such as `GPR`.
    pub name: &'static str,
    /// All of them, each at its full width. No two overlap.
    pub registers: Vec<FileRegister>,
    /// How many the function may allocate.
    pub limit: usize,
}

/// One register of a [`RegisterFile`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct FileRegister {
    /// The register.
    pub reg: PhysReg,
    /// Whether the function keeps it for a purpose of its own.
    pub is_reserved: bool,
}

/// The files that are in no bank of the allocator, each with its class.
fn other_files(arch: Arch) -> &'static [(&'static str, &'static str)] {
    match arch {
        Arch::X86 => &[("x87", "rfp80"), ("MMX", "vr64"), ("tile", "tile")],
        Arch::RiscV => &[("vector", "vr")],
        Arch::Hexagon => &[
            ("GPR", "intregs"),
            ("predicate", "predregs"),
            ("HVX", "hvxvr"),
            ("HVX predicate", "hvxqr"),
        ],
        _ => &[],
    }
}

/// For a target of which only the table is known: the largest allocatable classes that share no
/// register, and have no two that overlap.
fn largest_classes(table: Table) -> Vec<Class> {
    let units = |class| table.members(class).flat_map(move |reg| table.units(reg));
    let mut classes = Vec::from_iter(table.classes().filter(|&class| table.is_allocatable(class)));
    classes.sort_by_cached_key(|&it| Reverse((table.members(it).len(), table.class_bits(it))));
    let mut taken = FxHashSet::default();
    classes.retain(|&class| {
        let own = FxHashSet::from_iter(units(class));
        let is_new = own.len() == units(class).count() && own.is_disjoint(&taken);
        taken.extend(own.into_iter().filter(|_| is_new));
        is_new
    });
    classes
}

impl Machine<'_> {
    /// The register files of `function`.
    pub fn register_files(
        &self,
        function: &Function,
        ir: Option<&IrFunction>,
    ) -> Vec<RegisterFile> {
        let (table, is_reserved) = (self.table, self.reservation(function, ir));
        let file = |name, class: Option<Class>, budget: usize| {
            let members = class.into_iter().flat_map(|class| table.members(class));
            let registers = Vec::from_iter(
                members.map(|reg| FileRegister { reg, is_reserved: is_reserved(reg) }),
            );
            let limit = registers.iter().take(budget).filter(|it| !it.is_reserved).count();
            RegisterFile { name, registers, limit }
        };
        let Some(arch) = self.subtarget.arch() else {
            let of_class = |class| file(table.class_name(class), Some(class), usize::MAX);
            return largest_classes(table).into_iter().map(of_class).collect();
        };
        let banks = self.allocation().into_iter().flat_map(|target| {
            target.banks().iter().map(move |bank| {
                let budget = target.budget(bank, self.subtarget, function, ir);
                file(bank.name, table.class(bank.class), budget.limit)
            })
        });
        let others = other_files(arch).iter();
        let others = others.map(|&(name, class)| file(name, table.class(class), usize::MAX));
        banks.chain(others).collect()
    }

    /// Whether llc keeps a register from the allocator. Where the tables cannot tell, this gives the
    /// likely answer, not the cautious one.
    fn reservation(
        &self,
        function: &Function,
        ir: Option<&IrFunction>,
    ) -> impl Fn(PhysReg) -> bool {
        let table = self.table;
        let operands = function.layout().all_insts().flat_map(|inst| function[inst].regs());
        let renamable = operands.filter(|(_, it)| it.flags.contains(RegFlags::RENAMABLE));
        let renamable = FxHashSet::from_iter(renamable.filter_map(|(_, it)| it.reg.as_phys()));
        let allocated =
            table.unit_set(renamable.iter().filter_map(|name| table.register(name.as_str())));
        let (frame, gpu) = (self.kept_for_frame(function, ir), self.waves().and(self.allocation()));
        move |reg| match (self.subtarget.reserved(reg), gpu) {
            (Reserved::No, _) => false,
            _ if table.units(reg).any(|unit| allocated.contains(unit.index())) => false,
            (Reserved::Yes, _) => true,
            (_, Some(gpu)) => !gpu.leaves_free(self, function, ir, table.register_name(reg)),
            (_, None) => frame.iter().any(|&kept| table.overlap(kept, reg)),
        }
    }
}
