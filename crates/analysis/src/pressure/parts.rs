//! Cuts a function's registers into parts, and says which of those an instruction reads and writes.
//!
//! A virtual register is cut as the first register of its class would be.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use mirlathe_ir::{Function, InstData, OperandKind, Reg, RegFlags, RegOperand, Symbol, VReg};
use mirlathe_semantics::Machine;
use mirlathe_semantics::allocation::RegisterFile;
use mirlathe_targets::{PhysReg, Table, Unit};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// A piece of a register that the function always reads and writes whole.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Part(u32);
entity_impl!(Part, "part");

/// No cell has more parts, so that they fit in a word.
pub(super) const MOST_PARTS: usize = 64;

/// What counts while any of its parts is live: one register of a file, or all of a virtual register
/// of which no sub-register is named.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cell {
    /// The virtual register that it belongs to.
    pub owner: Option<VReg>,
    /// The index of the file in which it counts.
    pub file: Option<usize>,
    /// As how many registers.
    pub registers: u32,
    /// The indices of its parts.
    pub parts: Range<usize>,
}

/// What an instruction does to a part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AccessKind {
    /// It reads what was there before its bundle.
    Read,
    /// It reads what its bundle has written.
    Internal,
    /// It gives it a value.
    Write,
    /// It leaves nothing of use in it.
    Clobber,
    /// It is a PHI, and reads it at the end of another block.
    Input,
}

type List = SmallVec<[Part; 4]>;

/// The parts of a function's registers.
#[derive(Clone, Debug, Default)]
pub struct Parts {
    cells: Vec<Cell>,
    cell_of: PrimaryMap<Part, u32>,
    virtuals: SecondaryMap<VReg, List>,
    /// The parts of each physical register, and of each sub-register of a virtual one.
    named: FxHashMap<(Reg, Option<Symbol>), List>,
    /// What a write to a physical register ends beyond its own parts.
    cleared: FxHashMap<Symbol, List>,
    clobbered: FxHashMap<OperandKind, Vec<Part>>,
    pub(super) set_by_unwinder: Vec<Part>,
}

/// The register of a file that has a unit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Home {
    file: usize,
    reg: PhysReg,
    is_reserved: bool,
}

struct Geometry {
    table: Table,
    homes: FxHashMap<Unit, Home>,
}

impl Geometry {
    fn new(table: Table, files: &[RegisterFile]) -> Geometry {
        let mut homes = FxHashMap::default();
        for (file, all) in files.iter().enumerate() {
            for it in &all.registers {
                let home = Home { file, reg: it.reg, is_reserved: it.is_reserved };
                homes.extend(table.units(it.reg).map(|unit| (unit, home)));
            }
        }
        Geometry { table, homes }
    }

    /// A register of `class` that lies in a file, that file, and how many of its registers it takes.
    fn sample(&self, class: Symbol) -> Option<(PhysReg, usize, u32)> {
        self.table.members(self.table.class(class.as_str())?).find_map(|reg| {
            let homes = self.table.units(reg).filter_map(|unit| self.homes.get(&unit));
            let homes = BTreeSet::from_iter(homes);
            Some((reg, homes.first()?.file, homes.len() as u32))
        })
    }
}

impl Parts {
    pub(super) fn new(
        function: &Function,
        machine: Option<Machine>,
        files: &[RegisterFile],
    ) -> Parts {
        let mut parts = Parts::default();
        let (mut physical, mut indices) = (FxHashSet::default(), BTreeSet::new());
        let mut is_named = SecondaryMap::<VReg, bool>::new();
        let code = function.layout().all_insts().map(|inst| &function[inst]);
        for (data, operand) in code.flat_map(|data| data.operands.iter().map(move |it| (data, it)))
        {
            match operand.as_reg().map(|it| (it.reg, it.subreg)) {
                Some((Reg::Phys(_), _)) if data.is_debug() => {}
                Some((Reg::Phys(name), _)) => _ = physical.insert(name),
                Some((Reg::Virt(vreg), index)) => {
                    is_named[vreg] = true;
                    indices.extend(index.map(|index| (vreg, index)));
                }
                _ if operand.is_register_mask() => {
                    _ = parts.clobbered.insert(operand.kind.clone(), Vec::new())
                }
                _ => {}
            }
        }
        let physical = BTreeSet::from_iter(physical);
        let geometry = machine.map(|machine| Geometry::new(machine.table, files));
        match machine.zip(geometry.as_ref()) {
            Some((machine, geometry)) => parts.add_physical(machine, geometry, &physical),
            None => physical.into_iter().for_each(|name| {
                let whole = parts.add_cell(None, None, 1, 1).map(Part::new).collect();
                parts.named.insert((Reg::Phys(name), None), whole);
            }),
        }
        let (mut samples, mut indices) = (FxHashMap::default(), indices.into_iter().peekable());
        for vreg in function.vregs().filter(|&vreg| is_named[vreg]) {
            let own = std::iter::from_fn(|| indices.next_if(|it| it.0 == vreg).map(|it| it.1));
            let own = Vec::from_iter(own);
            let sample =
                geometry.as_ref().zip(function[vreg].class).and_then(|(geometry, class)| {
                    Some((
                        geometry,
                        (*samples.entry(class).or_insert_with(|| geometry.sample(class)))?,
                    ))
                });
            match sample {
                Some((geometry, (reg, ..))) if !own.is_empty() => {
                    parts.add_tuple(geometry, vreg, reg, &own)
                }
                _ => {
                    let (file, registers) = sample.map(|(_, it)| (it.1, it.2)).unzip();
                    let whole = parts.add_cell(Some(vreg), file, registers.unwrap_or(1), 1);
                    parts.virtuals[vreg] = whole.map(Part::new).collect();
                }
            }
        }
        parts
    }

    fn add_cell(
        &mut self,
        owner: Option<VReg>,
        file: Option<usize>,
        registers: u32,
        count: usize,
    ) -> Range<usize> {
        let parts = self.cell_of.len()..self.cell_of.len() + count;
        parts.clone().for_each(|_| _ = self.cell_of.push(self.cells.len() as u32));
        self.cells.push(Cell { owner, file, registers, parts: parts.clone() });
        parts
    }

    /// Makes a part of the units that lie in one register of a file and in the same of `cuts`.
    fn cut(
        &mut self,
        Geometry { table, homes }: &Geometry,
        owner: Option<VReg>,
        cuts: &[PhysReg],
    ) -> FxHashMap<Unit, Part> {
        let mut within = BTreeMap::<Unit, Vec<PhysReg>>::new();
        for &reg in cuts {
            table.units(reg).for_each(|unit| within.entry(unit).or_default().push(reg));
        }
        // A unit that is in no file is a cell by itself.
        let mut cells = BTreeMap::<Result<Home, Unit>, BTreeMap<Vec<PhysReg>, Vec<Unit>>>::new();
        for (unit, cuts) in within {
            let cell = cells.entry(homes.get(&unit).copied().ok_or(unit)).or_default();
            cell.entry(cuts).or_default().push(unit);
        }
        let mut part_of = FxHashMap::default();
        for (home, groups) in cells {
            let file = home.ok().filter(|it| owner.is_some() || !it.is_reserved).map(|it| it.file);
            let parts = self.add_cell(owner, file, 1, groups.len().min(MOST_PARTS));
            for (units, index) in groups.into_values().zip(parts.start..) {
                let part = Part::new(index.min(parts.end - 1));
                part_of.extend(units.into_iter().map(|unit| (unit, part)));
            }
        }
        part_of
    }

    fn add_physical(&mut self, machine: Machine, geometry: &Geometry, names: &BTreeSet<Symbol>) {
        let table = machine.table;
        let known = names.iter().filter_map(|&name| Some((name, table.register(name.as_str())?)));
        let part_of = self.cut(geometry, None, &Vec::from_iter(known.clone().map(|it| it.1)));
        for (name, reg) in known {
            let own = parts_in(table, &part_of, reg);
            let mut wider = parts_in(table, &part_of, machine.written_with(reg).unwrap_or(reg));
            wider.retain(|part| !own.contains(part));
            self.cleared.insert(name, wider);
            self.named.insert((Reg::Phys(name), None), own);
        }
        for (mask, clobbered) in &mut self.clobbered {
            let kept = match mask {
                OperandKind::RegMask(name) => {
                    let mask = table.mask(name.as_str());
                    table.unit_set(mask.into_iter().flat_map(|mask| table.preserved(mask)))
                }
                OperandKind::CustomRegMask(names) => {
                    table.unit_set(names.iter().filter_map(|name| table.register(name.as_str())))
                }
                _ => table.unit_set([]),
            };
            // A call leaves the stack pointer and its like alone, whatever its mask says.
            let is_lost = |unit: Unit| {
                !kept.contains(unit.index())
                    && geometry.homes.get(&unit).is_none_or(|home| !home.is_reserved)
            };
            let lost = part_of.iter().filter(|it| is_lost(*it.0)).map(|it| *it.1);
            *clobbered = BTreeSet::from_iter(lost).into_iter().collect();
        }
        let unwinder = machine.roles().unwinder.named(table);
        self.set_by_unwinder = unwinder.flat_map(|reg| parts_in(table, &part_of, reg)).collect();
    }

    fn add_tuple(&mut self, geometry: &Geometry, vreg: VReg, whole: PhysReg, indices: &[Symbol]) {
        let table = geometry.table;
        let sub_register = |index: &Symbol| {
            let index = table.sub_index(index.as_str());
            index.and_then(|index| table.sub_register(whole, index)).unwrap_or(whole)
        };
        let cuts = Vec::from_iter(indices.iter().map(sub_register).chain([whole]));
        let part_of = self.cut(geometry, Some(vreg), &cuts);
        self.virtuals[vreg] = parts_in(table, &part_of, whole);
        for (&index, reg) in indices.iter().zip(cuts) {
            self.named.insert((Reg::Virt(vreg), Some(index)), parts_in(table, &part_of, reg));
        }
    }

    /// The cells, in the order of their parts.
    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    /// The index of the cell that has `part`.
    pub fn cell_of(&self, part: Part) -> usize {
        self.cell_of[part] as usize
    }

    /// All parts, in the order of their indices.
    pub fn all(&self) -> impl ExactSizeIterator<Item = Part> + use<> {
        self.cell_of.keys()
    }

    /// The parts that `operand` names.
    pub fn of(&self, operand: &RegOperand) -> &[Part] {
        let named = |index| self.named.get(&(operand.reg, index));
        let list = match operand.reg {
            Reg::Virt(vreg) => {
                operand.subreg.and_then(|it| named(Some(it))).or(Some(&self.virtuals[vreg]))
            }
            _ => named(None),
        };
        list.map_or(&[], |list| list)
    }

    /// Each physical register, and each sub-register of a virtual one, with its parts.
    pub fn named(&self) -> impl Iterator<Item = (Reg, Option<Symbol>, &[Part])> {
        self.named.iter().map(|(&(reg, index), parts)| (reg, index, &parts[..]))
    }

    /// Calls `visit` with each part that `data` touches, and the index of the operand that does.
    pub(super) fn visit(&self, data: &InstData, mut visit: impl FnMut(Part, AccessKind, usize)) {
        for (index, operand) in data.operands.iter().enumerate() {
            let mut touch =
                |parts: &[Part], kind| parts.iter().for_each(|&it| visit(it, kind, index));
            let Some(register) = operand.as_reg() else {
                if operand.is_register_mask() {
                    touch(&self.clobbered[&operand.kind], AccessKind::Clobber);
                }
                continue;
            };
            let own = self.of(register);
            let read = match () {
                _ if register.flags.contains(RegFlags::INTERNAL) => AccessKind::Internal,
                _ if data.is_phi() && register.is_use() => AccessKind::Input,
                _ => AccessKind::Read,
            };
            if register.is_use() {
                touch(if register.is_undef() { &[] } else { own }, read);
                continue;
            }
            touch(own, AccessKind::Write);
            match (register.reg, register.subreg) {
                (Reg::Phys(name), _) => {
                    touch(self.cleared.get(&name).map_or(&[], |it| it), AccessKind::Clobber)
                }
                (Reg::Virt(vreg), Some(_)) if register.is_undef() => {
                    let rest = self.virtuals[vreg].iter().filter(|it| !own.contains(it));
                    touch(&List::from_iter(rest.copied()), AccessKind::Clobber);
                }
                // The bits that this leaves have no part of their own.
                (Reg::Virt(vreg), Some(_)) if own.len() == self.virtuals[vreg].len() => {
                    touch(own, read)
                }
                _ => {}
            }
        }
    }
}

fn parts_in(table: Table, part_of: &FxHashMap<Unit, Part>, reg: PhysReg) -> List {
    let mut parts: List = table.units(reg).filter_map(|unit| part_of.get(&unit).copied()).collect();
    parts.sort_unstable();
    parts.dedup();
    parts
}
