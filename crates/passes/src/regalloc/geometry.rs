//! Which cells each register and each class of a table stands for. It is worked out as it is asked
//! for, and shared by all functions.

use std::sync::{Mutex, OnceLock, PoisonError};

use mirlathe_ir::{Reg, Symbol};
use mirlathe_semantics::allocation::{Allocation, Bank};
use mirlathe_targets::{Class, PhysReg, SubIndex, Table};
use rustc_hash::FxHashMap;

use super::cells::{Cell, CellSet};

/// The cells of a physical register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Location {
    pub(super) bank: usize,
    pub(super) first: Cell,
    pub(super) width: usize,
    /// Whether it lies in a cell above the lowest bits, as `$ah` does.
    pub(super) is_high: bool,
}

/// The registers of a class that are rows of cells, and lie alike in them.
#[derive(Debug)]
pub(super) struct View {
    pub(super) class: Class,
    pub(super) bank: usize,
    pub(super) width: usize,
    pub(super) is_high: bool,
    /// How many bits of each cell it has.
    pub(super) bits: u32,
    /// The narrowest shape of the bank that holds those.
    pub(super) shape: usize,
    pub(super) starts: CellSet,
    /// By their first cells.
    registers: Vec<Option<(PhysReg, Symbol)>>,
}

impl View {
    pub(super) fn physical(&self, start: Cell) -> Option<PhysReg> {
        Some((*self.registers.get(start)?)?.0)
    }

    pub(super) fn register(&self, start: Cell) -> Reg {
        self.registers.get(start).copied().flatten().map_or(Reg::None, |it| Reg::Phys(it.1))
    }
}

/// A sub-register of a class: its own class, whether it is high, and its first cell in the whole.
type Part = (Class, bool, usize);

pub(super) struct Geometry {
    pub(super) table: Table,
    pub(super) target: &'static dyn Allocation,
    /// The register of each cell of each bank.
    pub(super) cells: Vec<Vec<PhysReg>>,
    /// The bank and the cell of each unit.
    units: Vec<Option<(usize, Cell)>>,
    /// The low and the high view of each class.
    views: Vec<[OnceLock<Option<View>>; 2]>,
    parts: Mutex<FxHashMap<(Class, SubIndex), Option<Part>>>,
}

impl Geometry {
    pub(super) fn new(table: Table, target: &'static dyn Allocation) -> Geometry {
        let registers = |bank: &Bank| -> Vec<PhysReg> {
            let members =
                table.class(bank.class).into_iter().flat_map(|class| table.members(class));
            members
                .take(bank.size)
                .chain(bank.extra.iter().filter_map(|name| table.register(name)))
                .collect()
        };
        let cells: Vec<_> = target.banks().iter().map(registers).collect();
        let mut units = vec![None; table.unit_count()];
        for (bank, registers) in cells.iter().enumerate() {
            for (cell, &reg) in registers.iter().enumerate() {
                table.units(reg).for_each(|unit| units[unit.index()] = Some((bank, cell)));
            }
        }
        let views = table.classes().map(|_| Default::default()).collect();
        Geometry { table, target, cells, units, views, parts: Mutex::default() }
    }

    /// The banks and cells that `reg` overlaps, each at least once.
    pub(super) fn overlapped(&self, reg: PhysReg) -> impl Iterator<Item = (usize, Cell)> {
        self.table.units(reg).filter_map(|unit| self.units[unit.index()])
    }

    /// `None` unless `reg` is a row of cells, or lies in one.
    pub(super) fn locate(&self, reg: PhysReg) -> Option<Location> {
        let (table, (bank, _)) = (self.table, self.overlapped(reg).next()?);
        let mut cells = CellSet::NONE;
        for unit in table.units(reg) {
            cells.insert(self.units[unit.index()].filter(|it| it.0 == bank)?.1);
        }
        let (first, width) = (cells.first()?, cells.len());
        let index =
            (width == 1).then(|| table.sub_index_of(self.cells[bank][first], reg)).flatten();
        let is_high = index.and_then(|it| table.sub_index_offset(it)).is_some_and(|it| it > 0);
        (cells.end() == first + width).then_some(Location { bank, first, width, is_high })
    }

    /// The view of `class` in the first bank that has registers of it.
    pub(super) fn view(&self, class: Class, is_high: bool) -> Option<&View> {
        self.views[class.index()][usize::from(is_high)]
            .get_or_init(|| self.make_view(class, is_high))
            .as_ref()
    }

    /// The view of the class `name`.
    pub(super) fn named(&self, name: &str) -> Option<&View> {
        self.view(self.table.class(name)?, false)
    }

    fn make_view(&self, class: Class, is_high: bool) -> Option<View> {
        let table = self.table;
        let located = table.members(class).filter_map(|reg| Some((reg, self.locate(reg)?)));
        let members: Vec<_> = located.filter(|it| it.1.is_high == is_high).collect();
        let &(sample, at) = members.iter().min_by_key(|it| it.1.bank)?;
        let mut registers = vec![None; self.cells[at.bank].len()];
        for (reg, other) in
            members.into_iter().filter(|it| (it.1.bank, it.1.width) == (at.bank, at.width))
        {
            registers[other.first] = Some((reg, table.register_name(reg).into()));
        }
        let bits = table.class_bits(class) / at.width as u32;
        let starts = (0..registers.len()).filter(|&cell| registers[cell].is_some()).collect();
        let shape = self.shape_of(sample, at, bits);
        Some(View {
            class,
            bank: at.bank,
            width: at.width,
            is_high,
            bits,
            shape,
            starts,
            registers,
        })
    }

    /// The narrowest shape that holds `bits` of each cell of `reg`, or else all that `reg` has.
    pub(super) fn shape_of(&self, reg: PhysReg, at: Location, bits: u32) -> usize {
        let (table, cell) = (self.table, self.cells[at.bank][at.first]);
        let in_cell = || table.sub_registers(cell).map(|it| it.1).chain([cell]);
        let holds = |class: Class, own: PhysReg| {
            let mut wanted = in_cell().filter(|&part| table.covers(reg, part));
            table.class_contains(class, own) && wanted.all(|part| table.covers(own, part))
        };
        let mut found = None;
        for (shape, name) in self.target.banks()[at.bank].shapes.iter().enumerate() {
            let Some(class) = table.class(name) else { continue };
            let Some(own) = in_cell().find(|&own| holds(class, own)) else { continue };
            if found.is_some_and(|(_, narrower)| narrower != own) {
                break;
            }
            found = Some((shape, own));
            if table.class_bits(class) >= bits {
                break;
            }
        }
        found.map_or(0, |it| it.0)
    }

    /// The view of the part `index` of `whole`, and its first cell in that.
    pub(super) fn part(&self, whole: &View, index: SubIndex) -> Option<(&View, usize)> {
        let mut parts = self.parts.lock().unwrap_or_else(PoisonError::into_inner);
        let (class, is_high, offset) =
            (*parts.entry((whole.class, index)).or_insert_with(|| self.find_part(whole, index)))?;
        drop(parts);
        Some((self.view(class, is_high).filter(|it| it.bank == whole.bank)?, offset))
    }

    /// An instruction that takes this part of each register takes the smallest class that has them all.
    fn find_part(&self, whole: &View, index: SubIndex) -> Option<Part> {
        let table = self.table;
        let part_at = |start| Some((start, table.sub_register(whole.physical(start)?, index)?));
        let parts: Vec<_> = whole.starts.iter().filter_map(part_at).collect();
        let (start, sample) = *parts.first()?;
        let at = self.locate(sample)?;
        let holders = table
            .classes()
            .filter(|&class| parts.iter().all(|it| table.class_contains(class, it.1)));
        let class = holders.min_by_key(|&class| {
            (table.members(class).len(), std::cmp::Reverse(table.class_bits(class)))
        })?;
        Some((class, at.is_high, at.first.checked_sub(start)?))
    }
}
