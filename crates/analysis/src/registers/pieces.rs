//! Cuts the registers that a function names into units, and the upper parts that have none.

use mirlathe_ir::{Function, OperandKind, Reg, RegFlags, Symbol};
use mirlathe_semantics::Machine;
use mirlathe_targets::{PhysReg, Reserved, Subtarget, Table, Unit};
use rustc_hash::{FxHashMap, FxHashSet};

use super::ReservedLanes;

/// What a function's code names.
#[derive(Default)]
pub(super) struct Mentions<'a> {
    pub(super) registers: FxHashSet<PhysReg>,
    renamable: Vec<PhysReg>,
    pub(super) masks: FxHashSet<&'a OperandKind>,
}

impl<'a> Mentions<'a> {
    pub(super) fn of(
        function: &'a Function,
        table: Table,
        extra: impl IntoIterator<Item = PhysReg>,
    ) -> Self {
        let (mut mentions, mut names) = (Mentions::default(), FxHashMap::<Symbol, bool>::default());
        for block in function.layout().blocks() {
            function[block]
                .live_ins
                .iter()
                .for_each(|entry| _ = names.entry(entry.reg).or_default());
        }
        for operand in function.layout().all_insts().flat_map(|inst| &function[inst].operands) {
            match &operand.kind {
                OperandKind::Reg(operand) if let Reg::Phys(name) = operand.reg => {
                    *names.entry(name).or_default() |= operand.flags.contains(RegFlags::RENAMABLE);
                }
                mask @ (OperandKind::RegMask(_) | OperandKind::CustomRegMask(_)) => {
                    mentions.masks.insert(mask);
                }
                _ => {}
            }
        }
        for (name, renamable) in names {
            let Some(reg) = table.register(name.as_str()) else { continue };
            mentions.registers.insert(reg);
            mentions.renamable.extend(renamable.then_some(reg));
        }
        mentions.registers.extend(extra);
        mentions
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Piece {
    Unit(Unit),
    /// What the register has beyond its sub-register with the same units.
    Upper(PhysReg),
}

/// A register, cut into pieces.
pub(super) struct Cut {
    pub(super) reg: PhysReg,
    pub(super) own: Vec<Piece>,
    pub(super) written: Vec<Piece>,
    pub(super) reserved: Reserved,
}

pub(super) struct Pieces {
    table: Table,
    /// The named registers and their sub-registers, smallest first.
    pub(super) registers: Vec<Cut>,
    pub(super) all: Vec<Piece>,
}

impl Pieces {
    pub(super) fn new(
        subtarget: &Subtarget,
        table: Table,
        mentions: &Mentions,
        keep: ReservedLanes,
    ) -> Pieces {
        let mut known: Vec<_> =
            mentions.registers.iter().flat_map(|&r| with_parts(table, r)).collect();
        known.sort_unstable();
        known.dedup();
        // Only a register that is not reserved can be renamable, whatever the table expects.
        let doubted = mentions.renamable.iter().filter(|&&reg| subtarget.may_be_reserved(reg));
        let allocated: FxHashSet<Unit> = doubted.flat_map(|&reg| table.units(reg)).collect();
        let cut = |reg| {
            let reserved = match subtarget.reserved(reg) {
                _ if table.units(reg).any(|unit| allocated.contains(&unit)) => Reserved::No,
                reserved => reserved,
            };
            let written = widened(subtarget, table, reg).flat_map(|r| pieces(table, r)).collect();
            Cut { reg, own: pieces(table, reg).collect(), written, reserved }
        };
        let mut registers: Vec<Cut> = known.into_iter().map(cut).collect();
        registers.sort_by_key(|it| it.own.len());
        let is_kept = |it: &&Cut| keep == ReservedLanes::Tracked || it.reserved != Reserved::Yes;
        let all: FxHashSet<Piece> =
            registers.iter().filter(is_kept).flat_map(|it| it.own.clone()).collect();
        for list in registers.iter_mut().flat_map(|it| [&mut it.own, &mut it.written]) {
            list.retain(|piece| all.contains(piece));
            list.sort_unstable();
            list.dedup();
        }
        Pieces { table, registers, all: all.into_iter().collect() }
    }

    /// The pieces of no register that `mask` preserves. An unknown mask preserves nothing.
    pub(super) fn clobbered(&self, mask: &OperandKind) -> Vec<Piece> {
        let table = self.table;
        let preserves = |reg| match mask {
            OperandKind::RegMask(name) => {
                table.mask(name.as_str()).is_some_and(|mask| table.preserves(mask, reg))
            }
            OperandKind::CustomRegMask(names) => {
                names.iter().any(|&it| it == table.register_name(reg))
            }
            _ => false,
        };
        let preserved = self.registers.iter().filter(|it| preserves(it.reg));
        let kept: FxHashSet<&Piece> = preserved.flat_map(|it| &it.own).collect();
        self.all.iter().filter(|piece| !kept.contains(piece)).copied().collect()
    }
}

fn with_parts(table: Table, reg: PhysReg) -> impl Iterator<Item = PhysReg> {
    table.sub_registers(reg).map(|(_, part)| part).chain([reg])
}

fn pieces(table: Table, reg: PhysReg) -> impl Iterator<Item = Piece> {
    let has_upper = move |&whole: &PhysReg| {
        table
            .sub_registers(whole)
            .any(|(_, part)| table.units(part).len() == table.units(whole).len())
    };
    table
        .units(reg)
        .map(Piece::Unit)
        .chain(with_parts(table, reg).filter(has_upper).map(Piece::Upper))
}

/// `reg`, and the wider registers that a write to it changes all of.
fn widened(subtarget: &Subtarget, table: Table, reg: PhysReg) -> impl Iterator<Item = PhysReg> {
    let machine = Machine::new(subtarget);
    let cleared = with_parts(table, reg).filter_map(move |part| machine?.written_with(part));
    let same_units = move |&whole: &PhysReg| table.units(whole).len() == table.units(reg).len();
    table.super_registers(reg).filter(same_units).chain(cleared).chain([reg])
}

/// Whether a write to `reg` changes no bit outside it, so that a move to itself does nothing.
pub fn is_full_width(subtarget: &Subtarget, reg: PhysReg) -> bool {
    subtarget
        .table()
        .is_some_and(|table| widened(subtarget, table, reg).all(|wide| table.covers(reg, wide)))
}
