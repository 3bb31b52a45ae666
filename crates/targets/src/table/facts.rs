//! What LLVM's hooks were seen to do with each opcode: commuting, folding, spilling and moving.
//!
//! The extractor learns these by trial, so the lists are sound but may be incomplete: a rewrite that
//! depends on several immediates at once is missing.

use mirlathe_ir::{InstData, Operand, OperandKind, Reg, RegFlags, StackObject};

use super::format::{FactRecord, item};
use super::{Opcode, PhysReg, Table};

#[derive(Clone, Copy)]
enum Kind {
    Commute,
    Fold,
    StackLoad,
    StackStore,
    Move,
}

/// Where an explicit operand comes from, or what it must be.
#[derive(Clone, Copy)]
enum Part {
    Operand(usize),
    Imm(i64),
    Reg(Option<PhysReg>),
    Slot,
    /// The immediate with this index, looked up in the fact's map.
    Mapped(usize),
    Anything,
}

/// A way to make another instruction out of one.
#[derive(Clone, Copy)]
pub struct Rewrite {
    /// The new opcode.
    pub opcode: Opcode,
    record: &'static FactRecord,
}

/// Two operands that can change places.
#[derive(Clone, Copy)]
pub struct Commute {
    /// The two operands, the lower first.
    pub operands: (usize, usize),
    /// The instruction that computes the same. Its flags may differ, as x86's `SHLD` and `SHRD` do.
    pub rewrite: Rewrite,
}

/// A register operand that can be a spill slot instead.
#[derive(Clone, Copy)]
pub struct Fold {
    /// The operand.
    pub operand: usize,
    /// A second operand that must name the same register, and goes too: the tied input of a
    /// read-modify-write, or the other input of `TEST32rr`.
    pub same_as: Option<usize>,
    /// Whether the new instruction reads the slot.
    pub loads: bool,
    /// Whether it writes the slot.
    pub stores: bool,
    /// The new instruction, for a slot of the class's spill size.
    pub rewrite: Rewrite,
}

/// A load or store that only moves a register from or to the start of a stack object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackAccess {
    /// Whether it stores.
    pub is_store: bool,
    /// The register operand.
    pub value: usize,
    /// The stack object.
    pub object: StackObject,
    /// The size of the access; `None` if it is the spill size of the operand's class. A load of
    /// less than its register, such as RISC-V's `LW`, extends the value in its own way.
    pub bytes: Option<u32>,
}

/// An instruction that copies a register. Like any write it may clear the bits above its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    /// The operand written.
    pub to: usize,
    /// The operand read.
    pub from: usize,
}

fn parts(table: Table, record: &FactRecord) -> impl ExactSizeIterator<Item = Part> + use<> {
    table.data.list(record.parts).as_chunks().0.iter().map(|[kind, value]| {
        let value = value.get();
        match kind.get() {
            0 => Part::Operand(usize::from(value)),
            1 => Part::Imm(i64::from(value as i16)),
            2 => Part::Reg((value != 0).then_some(PhysReg(value))),
            3 => Part::Slot,
            4 => Part::Mapped(usize::from(value)),
            _ => Part::Anything,
        }
    })
}

fn named(table: Table, reg: Option<PhysReg>) -> Reg {
    reg.map_or(Reg::None, |reg| Reg::phys(table.register_name(reg)))
}

fn matches(table: Table, record: &FactRecord, inst: &InstData) -> bool {
    let register = |index| inst.reg(index).map(|operand| (operand.reg, operand.subreg));
    parts(table, record).enumerate().all(|(index, part)| match part {
        Part::Operand(same) => register(index).is_some() && register(index) == register(same),
        Part::Imm(value) => inst.imm(index) == Some(value),
        Part::Reg(reg) => register(index) == Some((named(table, reg), None)),
        Part::Slot => {
            matches!(inst.operands.get(index), Some(Operand { kind: OperandKind::Stack(_), .. }))
        }
        Part::Mapped(_) | Part::Anything => true,
    })
}

impl Rewrite {
    /// For each new explicit operand, the old one that it is a copy of, if any.
    pub fn sources(self) -> impl ExactSizeIterator<Item = Option<usize>> {
        let source = |part| if let Part::Operand(index) = part { Some(index) } else { None };
        parts(self.opcode.table, self.record).map(source)
    }

    /// The new instruction's explicit operands; `None` if the rewrite does not hold for the
    /// immediate that `inst` has. A fold needs the `slot`.
    pub fn operands(self, inst: &InstData, slot: Option<StackObject>) -> Option<Vec<Operand>> {
        let table = self.opcode.table;
        let operand = |part| match part {
            Part::Operand(index) => inst.operands.get(index).cloned(),
            Part::Imm(value) => Some(Operand::imm(value)),
            Part::Reg(reg) => Some(Operand::register(named(table, reg), RegFlags::empty())),
            Part::Slot => Some(OperandKind::Stack(slot?).into()),
            Part::Mapped(index) => {
                let old = usize::try_from(inst.imm(index)?).ok()?;
                item(table.data.list(self.record.map), old).map(|new| Operand::imm(new.into()))
            }
            Part::Anything => None,
        };
        parts(table, self.record).map(operand).collect()
    }
}

impl Opcode {
    fn facts(self, kind: Kind) -> impl Iterator<Item = &'static FactRecord> {
        let all = self.table.data.facts.get(self.record.first_fact.get() as usize..).unwrap_or(&[]);
        let own = all.iter().take(usize::from(self.record.fact_count.get()));
        own.filter(move |record| record.kind.get() == kind as u16)
    }

    fn rewrites(self, kind: Kind) -> impl Iterator<Item = (usize, usize, Rewrite)> {
        self.facts(kind).filter_map(move |record| {
            let rewrite = Rewrite { opcode: self.table.opcode_by_id(record.opcode.get())?, record };
            Some((record.first.get().into(), record.second.get().into(), rewrite))
        })
    }

    /// The ways to commute it.
    #[doc(hidden)]
    pub fn commutes(self) -> impl Iterator<Item = Commute> {
        self.rewrites(Kind::Commute).map(|(a, b, rewrite)| Commute { operands: (a, b), rewrite })
    }

    /// The ways to fold a spill slot into it. Some of them commute it as well.
    #[doc(hidden)]
    pub fn folds(self) -> impl Iterator<Item = Fold> {
        self.rewrites(Kind::Fold).map(move |(operand, last, rewrite)| Fold {
            operand,
            same_as: (last != operand).then_some(last),
            loads: last >= self.def_count(),
            stores: operand < self.def_count(),
            rewrite,
        })
    }

    /// Whether some of its instructions are plain stack accesses.
    #[doc(hidden)]
    pub fn can_access_stack_plainly(self) -> bool {
        self.facts(Kind::StackLoad).chain(self.facts(Kind::StackStore)).next().is_some()
    }

    /// Whether some of its instructions are moves.
    #[doc(hidden)]
    pub fn can_move(self) -> bool {
        self.facts(Kind::Move).next().is_some()
    }

    /// `inst`, which has this opcode, as a plain stack access.
    #[doc(hidden)]
    pub fn stack_access(self, inst: &InstData) -> Option<StackAccess> {
        let mut records = self.facts(Kind::StackLoad).chain(self.facts(Kind::StackStore));
        let record = records.find(|record| matches(self.table, record, inst))?;
        let slot = parts(self.table, record).position(|part| matches!(part, Part::Slot))?;
        let OperandKind::Stack(object) = inst.operands.get(slot)?.kind else { return None };
        Some(StackAccess {
            is_store: record.kind.get() == Kind::StackStore as u16,
            value: record.first.get().into(),
            object,
            bytes: Some(record.second.get().into()).filter(|&bytes| bytes != 0),
        })
    }

    /// `inst`, which has this opcode, as a move that LLVM reports.
    #[doc(hidden)]
    pub fn as_move(self, inst: &InstData) -> Option<Move> {
        let record = self.facts(Kind::Move).find(|record| matches(self.table, record, inst))?;
        Some(Move { to: record.first.get().into(), from: record.second.get().into() })
    }
}
