//! The cells that an operand needs, and the values that it holds.

use mirlathe_ir::{Block, Inst, OperandRef, Reg, RegOperand, Symbol, VReg};
use mirlathe_targets::PhysReg;
use smallvec::smallvec;

use super::{Builder, Values};
use crate::regalloc::cells::{Cell, CellSet};
use crate::regalloc::failure::{Result, unsupported};
use crate::regalloc::geometry::{Location, View};
use crate::regalloc::problem::{Operand, Origin, Role, Value};

/// A register operand in a bank.
#[derive(Clone, Copy)]
pub(super) struct Register<'g> {
    pub(super) bank: usize,
    pub(super) width: usize,
    pub(super) is_high: bool,
    pub(super) shape: usize,
    /// For a virtual register, the view of its class or its part.
    pub(super) view: Option<&'g View>,
    /// The first cell: of a part in its virtual register, or of a physical register in the bank.
    pub(super) first: Cell,
    pub(super) physical: Option<PhysReg>,
}

impl<'g> Register<'g> {
    pub(super) fn of_view(view: &'g View, first: Cell) -> Register<'g> {
        let View { bank, width, is_high, shape, .. } = *view;
        Register { bank, width, is_high, shape, view: Some(view), first, physical: None }
    }

    pub(super) fn starts(&self) -> CellSet {
        self.view.map_or_else(|| CellSet::row(self.first, 1), |view| view.starts)
    }

    /// Whether a value can have both without an instruction.
    pub(super) fn lies_like(&self, other: &Register) -> bool {
        (self.bank, self.width) == (other.bank, other.width) && !self.is_high && !other.is_high
    }
}

/// What a cell was given by a write of a physical register.
#[derive(Clone, Copy)]
pub(super) struct Binding {
    block: Block,
    value: Option<Value>,
    written: PhysReg,
    /// Whether a virtual register has told the value's shape.
    has_shape: bool,
}

impl<'g> Builder<'_, 'g> {
    /// `None` for a register that is in no bank or is reserved, and so is none of our business.
    pub(super) fn resolve(
        &mut self,
        inst: Option<Inst>,
        operand: &RegOperand,
    ) -> Result<Option<Register<'g>>> {
        let narrowed = self
            .machine
            .waves()
            .filter(|_| operand.is_implicit())
            .map(|it| it.narrowed(operand.reg));
        match narrowed.unwrap_or(operand.reg) {
            Reg::None => Ok(None),
            Reg::Virt(vreg) => self.resolve_virtual(inst, vreg, operand.subreg).map(Some),
            Reg::Phys(name) if operand.subreg.is_some() => {
                unsupported(inst, format_args!("${name} has an index"))
            }
            Reg::Phys(name) => match self.physical.get(&name) {
                Some(&known) => Ok(known),
                None => {
                    self.locate(inst, name).inspect(|&found| _ = self.physical.insert(name, found))
                }
            },
        }
    }

    pub(super) fn resolve_virtual(
        &mut self,
        inst: Option<Inst>,
        vreg: VReg,
        part: Option<Symbol>,
    ) -> Result<Register<'g>> {
        let (geometry, data) = (self.geometry, &self.function[vreg]);
        let Some(class) = data.class.filter(|_| data.flags.is_empty()) else {
            return unsupported(inst, format_args!("{} has no class, or has flags", data.name));
        };
        let find = || {
            let whole = geometry.named(class.as_str())?;
            part.map_or(Some((whole, 0)), |name| {
                geometry.part(whole, geometry.table.sub_index(name.as_str())?)
            })
        };
        let known = self.views.get(&(class, part)).copied();
        match known.or_else(|| find().inspect(|&found| _ = self.views.insert((class, part), found)))
        {
            Some((view, first)) => Ok(Register::of_view(view, first)),
            None => unsupported(
                inst,
                format_args!("registers of the class `{class}` are not supported"),
            ),
        }
    }

    fn locate(&self, inst: Option<Inst>, name: Symbol) -> Result<Option<Register<'g>>> {
        let Some(reg) = self.geometry.table.register(name.as_str()) else {
            return unsupported(inst, format_args!("${name} is not known"));
        };
        let is_tracked = |(bank, cell): (usize, Cell)| self.files[bank].tracked.contains(cell);
        if !self.geometry.overlapped(reg).any(is_tracked) {
            return Ok(None);
        }
        let Some(at) =
            self.geometry.locate(reg).filter(|_| self.geometry.overlapped(reg).all(is_tracked))
        else {
            return unsupported(inst, format_args!("${name} is no row of free registers"));
        };
        let (Location { bank, first, width, is_high }, shape) =
            (at, self.geometry.shape_of(reg, at, u32::MAX));
        Ok(Some(Register { bank, width, is_high, shape, view: None, first, physical: Some(reg) }))
    }

    /// The values that `operand` reads.
    pub(super) fn held_by(
        &self,
        inst: Inst,
        operand: &RegOperand,
        register: &Register,
    ) -> Result<Values> {
        let cells = register.first..register.first + register.width;
        let Some(reg) = register.physical else {
            let all = operand.reg.as_virt().and_then(|vreg| self.vregs[vreg].as_ref()?.get(cells));
            return match all {
                _ if operand.is_undef() => Ok(smallvec![None; register.width]),
                Some(values) => Ok(values.into()),
                None => unsupported(inst, "it reads a register that is not defined before it"),
            };
        };
        let held =
            |cell: Cell| match self.binding(register.bank, cell).filter(|_| !operand.is_undef()) {
                Some(it) if register.width == 1 && !self.geometry.table.covers(it.written, reg) => {
                    unsupported(inst, "it reads more of a physical register than was last written")
                }
                binding => Ok(binding.and_then(|it| it.value)),
            };
        let is_unknown = !operand.is_undef()
            && cells.clone().all(|cell| self.binding(register.bank, cell).is_none());
        if is_unknown {
            return unsupported(
                inst,
                "it reads a physical register that its block does not define",
            );
        }
        cells.map(held).collect()
    }

    fn binding(&self, bank: usize, cell: Cell) -> Option<Binding> {
        self.bindings[bank][cell].filter(|it| it.block == self.block)
    }

    /// The same for code that needs the values whole. Where no class has told, that is all the register.
    pub(super) fn read_from(
        &mut self,
        inst: Inst,
        operand: &RegOperand,
        register: &Register,
    ) -> Result<Values> {
        let values = self.held_by(inst, operand, register)?;
        if register.physical.is_some()
            && self.binding(register.bank, register.first).is_some_and(|it| !it.has_shape)
        {
            self.widen(register, &values);
        }
        Ok(values)
    }

    pub(super) fn widen(&mut self, register: &Register, values: &[Option<Value>]) {
        for &value in values.iter().flatten() {
            let data = &mut self.problems[register.bank].values[value];
            data.shape = data.shape.max(register.shape);
        }
    }

    /// Says that `operand`, which is a definition, holds `values` from here on.
    pub(super) fn assign(&mut self, operand: &RegOperand, register: &Register, values: Values) {
        let Reg::Virt(vreg) = operand.reg else {
            let Some(written) = register.physical else { return };
            for (cell, value) in (register.first..).zip(values) {
                self.bindings[register.bank][cell] =
                    Some(Binding { block: self.block, value, written, has_shape: true });
            }
            return;
        };
        self.widen(register, &values);
        let hint = self.function[vreg]
            .hint
            .and_then(|reg| self.geometry.locate(self.machine.subtarget.physical(reg)?));
        for (nth, &value) in values.iter().enumerate() {
            let Some(value) = value else { continue };
            let data = &mut self.problems[register.bank].values[value];
            data.name = data.name.or(Some(vreg));
            data.hint = data.hint.or(hint
                .filter(|it| it.bank == register.bank && nth < it.width)
                .map(|it| it.first + nth));
        }
        self.vregs[vreg] = Some(values);
    }

    pub(super) fn new_values(&mut self, register: &Register, origin: Origin) -> Values {
        (0..register.width)
            .map(|_| Some(self.problems[register.bank].new_value(origin, register.shape)))
            .collect()
    }

    /// Adds an operand to the open step of its bank, and returns its place there.
    pub(super) fn add_operand(
        &mut self,
        role: Role,
        register: &Register<'g>,
        values: &[Option<Value>],
        site: Option<OperandRef>,
    ) -> usize {
        let pieces = self.problems[register.bank].new_pieces(values);
        let Some(step) = &mut self.open[register.bank] else { return 0 };
        step.operands.push(Operand {
            role,
            pieces,
            starts: register.starts(),
            view: register.view,
            site,
            tie: None,
        });
        step.operands.len() - 1
    }

    /// Adds the definition of a physical register to the open step. Several in one cell are one value.
    pub(super) fn define_fixed(&mut self, register: Register<'g>, role: Role) {
        let Some(reg) = register.physical else { return };
        let (bank, table) = (register.bank, self.geometry.table);
        for cell in register.first..register.first + register.width {
            let is_same =
                |it: &&mut Operand| !it.is_use() && it.view.is_none() && it.starts.contains(cell);
            let same =
                self.open[bank].as_mut().and_then(|step| step.operands.iter_mut().find(is_same));
            if let Some((same, binding)) = same.zip(self.bindings[bank][cell].as_mut()) {
                same.role = if role == Role::EarlyDef { role } else { same.role };
                if !table.covers(binding.written, reg) {
                    binding.written = if table.covers(reg, binding.written) {
                        reg
                    } else {
                        self.geometry.cells[bank][cell]
                    };
                }
                continue;
            }
            let value = Some(self.problems[bank].new_value(Origin::Step(self.block), 0));
            self.add_operand(role, &Register { first: cell, width: 1, ..register }, &[value], None);
            self.bindings[bank][cell] =
                Some(Binding { block: self.block, value, written: reg, has_shape: false });
        }
    }
}
