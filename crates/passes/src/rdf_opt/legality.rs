//! Which instructions are copies, and which operands may be given another register.

use std::cell::RefCell;

use mirlathe_analysis::rdf::DataFlowGraph;
use mirlathe_analysis::registers::{Lanes, is_full_width};
use mirlathe_ir::{Function, Inst, InstData, Metadata, OperandKind, Reg, RegFlags, RegOperand};
use mirlathe_semantics::{
    Constraint, Control, Effects, Instruction, Instructions, Machine, Meaning, Violation,
};
use mirlathe_targets::{Opcode, PhysReg, Properties, Reserved, Subtarget, Table};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) struct Legality<'a> {
    pub(super) subtarget: &'a Subtarget,
    pub(super) table: Table,
    function: &'a Function,
    machine: Machine<'a>,
    instructions: &'a Instructions,
    lanes: &'a Lanes,
    track_reserved: bool,
    alike: RefCell<FxHashMap<(PhysReg, PhysReg), bool>>,
}

impl<'a> Legality<'a> {
    pub(super) fn new(
        function: &'a Function,
        machine: Machine<'a>,
        graph: &'a DataFlowGraph,
        track_reserved: bool,
    ) -> Self {
        Legality {
            subtarget: machine.subtarget,
            table: machine.table,
            function,
            machine,
            instructions: graph.instructions(),
            lanes: graph.lanes(),
            track_reserved,
            alike: RefCell::default(),
        }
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
        self.machine.roles().interchangeable.contains(self.table, reg)
    }

    /// What `at` copies: each register written, the one read, and the operand that reads it.
    pub(super) fn moves(&self, at: Inst) -> SmallVec<[(PhysReg, PhysReg, usize); 2]> {
        let inst = &self.function[at];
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
        let part = |name| self.table.sub_register(register(0)?, self.table.sub_index(name)?);
        let moves = match self.instructions[at].as_ref().map(|known| &known.meaning) {
            Some(Meaning::Copy) => [checked(register(0), 1), None],
            Some(&Meaning::Move(from)) => [checked(register(0), from), None],
            Some(&Meaning::Combine([first, second])) => {
                [checked(part(first), 1), checked(part(second), 2)]
            }
            _ => [None, None],
        };
        moves.into_iter().flatten().collect()
    }

    /// Whether operand `index` of `inst`, a use, may become `new`, which holds the same value. Other
    /// operands may have changed since it was decoded.
    pub(super) fn may_take(&self, at: Inst, inst: &InstData, index: usize, new: PhysReg) -> bool {
        if inst.is_debug() {
            return !is_entry_value(inst);
        }
        let (Some(known), Some(operand)) = (&self.instructions[at], inst.reg(index)) else {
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
            && !known.opcode.is(Properties::EXTRA_SOURCE_CONSTRAINTS)
            && !known.footprint.has(Effects::UNNAMED_REGISTERS)
            && !known.footprint.constraints.contains(&Constraint::Fixed(index))
            && self.subtarget.ties(inst).iter().all(|&(_, tied)| tied != index)
            // Such an operand speaks of the old register, as a part of a wider one.
            && !any(old, &|it| it.is_implicit() && it.is_use());
        is_free
            && self.propagates(new)
            && self.exists(new)
            && self.class_allows(inst, known.opcode, (index, old), new)
            && !any(new, &|it| it.flags.contains(RegFlags::EARLY_CLOBBER))
            && !(known.rewrites.wants_result_apart && any(new, &RegOperand::is_def))
            && !self.is_restored_first(known, new)
            && self.keeps_constraints(inst, known, index, new)
    }

    /// Whether the subtarget has `reg`. One that is reserved, though the register round it is not, is
    /// so because no encoding names it, as with `$sil` in 32-bit x86.
    fn exists(&self, reg: PhysReg) -> bool {
        let is_reserved = |reg| self.subtarget.reserved(reg) == Reserved::Yes;
        !is_reserved(reg) || self.table.super_registers(reg).all(is_reserved)
    }

    /// Whether `inst` breaks no constraint with `new`. A feature that was not declared is no matter.
    fn keeps_constraints(
        &self,
        inst: &InstData,
        known: &Instruction,
        index: usize,
        new: PhysReg,
    ) -> bool {
        if self.is_reserved(new)
            && known.footprint.constraints.contains(&Constraint::ZeroIsSpecial(index))
        {
            return false;
        }
        let mut changed = inst.clone();
        if let Some(operand) = changed.operands[index].as_reg_mut() {
            operand.reg = Reg::phys(self.table.register_name(new));
        }
        let violations = self.machine.violations(self.function, &changed, known);
        violations.iter().all(|violation| matches!(violation, Violation::Feature(_)))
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

    /// Whether `new` may be overwritten by the epilogue that will be put before a tail call.
    fn is_restored_first(&self, known: &Instruction, new: PhysReg) -> bool {
        let overlaps = |reg: &PhysReg| self.table.overlap(*reg, new);
        matches!(known.footprint.control, Control::Returns { .. })
            && (self.is_reserved(new)
                || self.subtarget.callee_saved().is_none_or(|all| all.iter().any(overlaps)))
    }
}

/// Whether a debug value speaks of what its register held when the function was entered.
fn is_entry_value(inst: &InstData) -> bool {
    inst.operands.iter().any(|operand| match operand.kind {
        OperandKind::Metadata(Metadata::Inline(text)) => text.as_str().contains("entry_value"),
        _ => false,
    })
}
