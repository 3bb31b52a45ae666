//! Which instructions are copies, and which operands may be given another register.

use std::cell::RefCell;

use mirlathe_analysis::registers::{Lanes, is_full_width};
use mirlathe_ir::{InstData, Metadata, OperandKind, RegFlags, RegOperand};
use mirlathe_targets::{DataFlowRules, Opcode, PhysReg, Properties, Subtarget, Table};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) struct Legality<'a> {
    pub(super) subtarget: &'a Subtarget,
    pub(super) table: Table,
    rules: &'static dyn DataFlowRules,
    lanes: &'a Lanes,
    track_reserved: bool,
    alike: RefCell<FxHashMap<(PhysReg, PhysReg), bool>>,
}

impl<'a> Legality<'a> {
    /// `None` for a target with no table or no rules.
    pub(super) fn new(
        subtarget: &'a Subtarget,
        lanes: &'a Lanes,
        track_reserved: bool,
    ) -> Option<Self> {
        let (table, rules) = (subtarget.table()?, subtarget.data_flow()?);
        Some(Legality { subtarget, table, rules, lanes, track_reserved, alike: RefCell::default() })
    }

    /// Whether the allocator could have chosen either register for one value.
    pub(super) fn are_alike(&self, a: PhysReg, b: PhysReg) -> bool {
        let table = self.table;
        let holds = |class| table.class_contains(class, a) && table.class_contains(class, b);
        let search = || table.classes().any(|class| table.is_allocatable(class) && holds(class));
        *self.alike.borrow_mut().entry((a, b)).or_insert_with(search)
    }

    /// Whether `reg` is reserved, or may be. It need not be one that the function names.
    pub(super) fn is_reserved(&self, reg: PhysReg) -> bool {
        let name = self.table.register_name(reg).into();
        if self.lanes.is_foreign(name) {
            self.subtarget.may_be_reserved(reg)
        } else {
            self.lanes.is_reserved(name)
        }
    }

    fn propagates(&self, reg: PhysReg) -> bool {
        self.rules.propagates(self.table.register_name(reg))
    }

    /// What `inst` copies: each register written, the one read, and the operand that reads it.
    pub(super) fn moves(&self, inst: &InstData) -> SmallVec<[(PhysReg, PhysReg, usize); 2]> {
        let register = |index| {
            let operand = inst.reg(index).filter(|it| it.subreg.is_none() && !it.is_undef())?;
            self.subtarget.physical(operand.reg)
        };
        let checked = |to: Option<PhysReg>, source| {
            let (to, from) = (to?, register(source)?);
            let is_tracked =
                !self.is_reserved(to) && (self.track_reserved || !self.is_reserved(from));
            let is_plain = self.propagates(to) && self.propagates(from) && self.are_alike(to, from);
            (is_tracked && is_plain).then_some((to, from, source))
        };
        if let Some(whole) = self.subtarget.as_move(inst) {
            return checked(register(whole.to), whole.from).into_iter().collect();
        }
        let parts =
            self.rules.combined_parts(inst).filter(|_| self.subtarget.describe(inst).is_some());
        let part = |name| self.table.sub_register(register(0)?, self.table.sub_index(name)?);
        parts
            .into_iter()
            .flatten()
            .zip(1..)
            .filter_map(|(name, source)| checked(part(name), source))
            .collect()
    }

    /// Whether operand `index` of `inst`, a use, may become `new`, which holds the same value.
    pub(super) fn may_take(&self, inst: &InstData, index: usize, new: PhysReg) -> bool {
        if inst.is_debug() {
            return !is_entry_value(inst);
        }
        let (Some(opcode), Some(operand)) = (self.subtarget.describe(inst), inst.reg(index)) else {
            return false;
        };
        let Some(old) = self.subtarget.physical(operand.reg) else { return false };
        let any = |reg, which: &dyn Fn(&RegOperand) -> bool| {
            let operands = inst.regs().filter(|(_, operand)| which(operand));
            let mut registers = operands.filter_map(|(_, it)| self.subtarget.physical(it.reg));
            registers.any(|other| self.table.overlap(other, reg))
        };
        let is_free = operand.flags.contains(RegFlags::RENAMABLE)
            && !operand.is_implicit()
            && operand.subreg.is_none()
            && !opcode.is(Properties::EXTRA_SOURCE_CONSTRAINTS)
            && self.subtarget.ties(inst).iter().all(|&(_, tied)| tied != index)
            // Such an operand speaks of the old register, as a part of a wider one.
            && !any(old, &|it| it.is_implicit() && it.is_use());
        is_free
            && self.propagates(new)
            && self.class_allows(inst, opcode, (index, old), new)
            && !any(new, &|it| it.flags.contains(RegFlags::EARLY_CLOBBER))
            && !self.is_clobbered_early(inst, opcode, new)
            && self.rules.may_substitute(
                inst,
                self.table.register_name(new),
                any(new, &RegOperand::is_def),
            )
    }

    fn class_allows(
        &self,
        inst: &InstData,
        opcode: Opcode,
        (index, old): (usize, PhysReg),
        new: PhysReg,
    ) -> bool {
        if inst.opcode != "COPY" {
            let class = opcode.operand(index).and_then(|info| info.class);
            // To an instruction with effects, a zero register may mean more than the value 0.
            return class.is_some_and(|class| self.table.class_contains(class, new))
                && !(self.is_reserved(new) && opcode.is(Properties::SIDE_EFFECTS));
        }
        let Some(to) = inst.reg(0).and_then(|def| self.subtarget.physical(def.reg)) else {
            return false;
        };
        if self.table.overlap(to, new) || self.table.overlap(to, old) {
            // A copy to itself is dropped, though the one that it was may have cleared upper bits.
            return to == new && is_full_width(self.subtarget, to) && inst.operands.len() == 2;
        }
        self.are_alike(to, new) || (self.are_alike(old, new) && !self.is_reserved(new))
    }

    /// Whether `new` may be overwritten before `inst` reads it, though no flag says so: by an early
    /// result, or by the epilogue that will be put before a tail call.
    fn is_clobbered_early(&self, inst: &InstData, opcode: Opcode, new: PhysReg) -> bool {
        let overlaps = |reg: &PhysReg| self.table.overlap(*reg, new);
        let early = opcode.operands().enumerate().filter(|(_, info)| info.early_clobber);
        let mut early =
            early.filter_map(|(index, _)| self.subtarget.physical(inst.reg(index)?.reg));
        let is_restored = || {
            self.is_reserved(new)
                || self.subtarget.callee_saved().is_none_or(|all| all.iter().any(overlaps))
        };
        early.any(|reg| overlaps(&reg)) || (opcode.is(Properties::RETURN) && is_restored())
    }
}

/// Whether a debug value speaks of what its register held when the function was entered.
fn is_entry_value(inst: &InstData) -> bool {
    inst.operands.iter().any(|operand| match operand.kind {
        OperandKind::Metadata(Metadata::Inline(text)) => text.as_str().contains("entry_value"),
        _ => false,
    })
}
