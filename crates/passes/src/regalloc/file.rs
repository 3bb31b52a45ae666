//! The register file of one bank, as one function has it.

use mirlathe_ir::{Function, IrFunction, OperandKind, Reg};
use mirlathe_semantics::Machine;
use mirlathe_semantics::allocation::{Bank, Budget};
use mirlathe_targets::{PhysReg, Reserved};
use smallvec::SmallVec;

use super::cells::{Cell, CellSet};
use super::failure::{Result, unsupported};
use super::geometry::{Geometry, View};

/// The cells in which a call destroys a value, for each shape.
pub(super) type Clobbers = SmallVec<[CellSet; 2]>;

pub(super) struct RegisterFile<'g> {
    pub(super) bank: &'static Bank,
    pub(super) shapes: Vec<&'g View>,
    pub(super) budget: Budget,
    /// All that is not reserved. The code may name any of these.
    pub(super) tracked: CellSet,
    /// Those of them that the function's budget has.
    pub(super) affordable: CellSet,
    /// Those of them that values may be given.
    pub(super) usable: CellSet,
    /// Those that the function must save before it writes them.
    pub(super) saved: CellSet,
    /// Those with the return address, if the function must look after it.
    pub(super) return_address: CellSet,
    /// Those that no budget counts.
    pub(super) extra: CellSet,
}

impl<'g> RegisterFile<'g> {
    pub(super) fn new(
        geometry: &'g Geometry,
        index: usize,
        machine: &Machine,
        function: &Function,
        ir: Option<&IrFunction>,
    ) -> Result<RegisterFile<'g>> {
        let (table, target, subtarget) = (geometry.table, geometry.target, machine.subtarget);
        let (bank, registers) = (&target.banks()[index], &geometry.cells[index]);
        let Some(shapes) = bank.shapes.iter().map(|name| geometry.named(name)).collect() else {
            return unsupported(None, "the table lacks a register class");
        };
        let is_free = |reg: PhysReg| match subtarget.reserved(reg) {
            Reserved::Depends => {
                target.leaves_free(machine, function, ir, table.register_name(reg))
            }
            reserved => reserved == Reserved::No,
        };
        let tracked: CellSet =
            (0..registers.len()).filter(|&cell| is_free(registers[cell])).collect();
        let cells_of = |list: &mut dyn Iterator<Item = PhysReg>| -> CellSet {
            list.flat_map(|reg| geometry.overlapped(reg))
                .filter(|it| it.0 == index)
                .map(|it| it.1)
                .collect()
        };
        let named =
            |names: &[&str]| cells_of(&mut names.iter().filter_map(|name| table.register(name)));
        let is_kernel = function.info().target_text("isEntryFunction") == Some("true");
        let (saved, return_address) = match subtarget.callee_saved() {
            _ if is_kernel => (CellSet::NONE, CellSet::NONE),
            None if machine.waves().is_some() => {
                return unsupported(None, "its callee-saved registers are not known");
            }
            list => {
                (cells_of(&mut list.into_iter().flatten().copied()), named(target.return_address()))
            }
        };
        let (budget, extra) = (target.budget(bank, subtarget, function, ir), named(bank.extra));
        // A narrow wave has only the low half of the mask among them.
        let narrowed =
            machine.waves().and_then(|waves| subtarget.physical(waves.narrowed(Reg::phys("vcc"))));
        let counted = CellSet::row(0, budget.limit) - extra;
        let affordable =
            (counted | cells_of(&mut narrowed.into_iter())) & (tracked - return_address);
        Ok(RegisterFile {
            bank,
            shapes,
            budget,
            tracked,
            affordable,
            usable: affordable,
            saved,
            return_address,
            extra,
        })
    }

    /// Leaves it `count` cells: on a GPU the first, and elsewhere some of both kinds.
    pub(super) fn shrink(&mut self, count: usize) {
        if !self.budget.occupancy.is_empty() {
            self.usable &= CellSet::row(0, count) | self.extra;
            return;
        }
        let saved: CellSet = (self.usable & self.saved).iter().take(count / 3).collect();
        let others =
            (self.usable - self.saved).iter().chain((self.usable & (self.saved - saved)).iter());
        self.usable = others.take(count - saved.len()).collect::<CellSet>() | saved;
    }

    pub(super) fn register(&self, cell: Cell, shape: usize) -> Reg {
        self.shapes[shape].register(cell)
    }

    /// What a call with `mask` destroys. A mask that the table lacks gives `None`.
    pub(super) fn clobbers(&self, geometry: &Geometry, mask: &OperandKind) -> Option<Clobbers> {
        let table = geometry.table;
        let preserves: Box<dyn Fn(PhysReg) -> bool> = match mask {
            OperandKind::RegMask(name) => {
                let mask = table.mask(name.as_str())?;
                Box::new(move |reg| table.preserves(mask, reg))
            }
            OperandKind::CustomRegMask(names) => {
                Box::new(move |reg| names.contains(&table.register_name(reg).into()))
            }
            _ => return None,
        };
        let lost = |view: &&View| {
            self.tracked
                .iter()
                .filter(|&cell| !view.physical(cell).is_some_and(&preserves))
                .collect()
        };
        Some(self.shapes.iter().map(lost).collect())
    }

    /// The cell of `free` that costs least, given those that are `used` anyway.
    pub(super) fn cheapest(&self, free: CellSet, used: CellSet) -> Option<Cell> {
        free.preferring(free - (self.saved - used)).first()
    }

    /// How many waves fit with so many cells, on a GPU.
    pub(super) fn waves(&self, cells: usize) -> Option<u32> {
        let steps = &self.budget.occupancy;
        steps.iter().find(|step| step.0 >= cells).or(steps.last()).map(|step| step.1)
    }

    /// The usable cells that can be had without fewer waves than those below `end` allow.
    pub(super) fn at_same_occupancy(&self, end: Cell) -> CellSet {
        let step = self.budget.occupancy.iter().rfind(|step| Some(step.1) == self.waves(end));
        step.map_or(self.usable, |step| {
            self.usable & (CellSet::row(0, step.0.max(end)) | self.extra)
        })
    }
}
