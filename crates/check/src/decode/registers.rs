//! The physical registers that either side touches. No other can differ.

use indexmap::IndexSet;
use mirlathe_ir::{OperandKind, Reg};
use mirlathe_semantics::{Constraint, Machine};
use mirlathe_targets::{PhysReg, Reserved, Table};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::location::physical;
use crate::code::Code;
use crate::geometry::Geometry;
use crate::program::{CELL_BITS, Cell, Part, Place};
use crate::subject::Subject;

pub(super) struct Registers {
    pub(super) containers: IndexSet<PhysReg, FxBuildHasher>,
    /// Those of them that both sides reserve. A call's mask says nothing of these.
    reserved: FxHashSet<PhysReg>,
    /// Those that hold a value for each lane of a wave.
    per_lane: FxHashSet<PhysReg>,
    /// The reserved ones that a callee may change.
    pub(super) volatile: Vec<PhysReg>,
    /// The mask of active lanes, on a target that has one.
    pub(super) active: Option<Place>,
    /// Whether floating-point exceptions and modes can be seen. llc drops `nofpexcept` where they cannot.
    pub(super) is_strict: bool,
}

pub(super) fn preserves(table: Table, mask: &OperandKind, reg: PhysReg) -> bool {
    match mask {
        OperandKind::RegMask(name) => {
            table.mask(name.as_str()).is_some_and(|it| table.preserves(it, reg))
        }
        OperandKind::CustomRegMask(names) => {
            names.iter().any(|name| *name == table.register_name(reg))
        }
        _ => false,
    }
}

impl Registers {
    pub(super) fn new(
        subjects: [Subject; 2],
        machine: &Machine,
        code: &[Code; 2],
        geometry: &Geometry,
    ) -> Registers {
        let (table, roles) = (machine.table, machine.roles());
        let active =
            machine.waves().and_then(|waves| machine.subtarget.physical(waves.active_mask()));
        let (mut names, mut named) = (FxHashSet::default(), Vec::from_iter(active));
        for (_, known) in code.iter().flat_map(Code::iter) {
            let operands = known
                .data
                .regs()
                .filter(|(_, it)| it.reg.as_phys().is_some_and(|name| names.insert(name)));
            named.extend(operands.filter_map(|(_, it)| machine.subtarget.physical(it.reg)));
            named.extend(known.footprint.constraints.iter().filter_map(|constraint| {
                match *constraint {
                    Constraint::Clobbers(reg) => Some(reg),
                    _ => None,
                }
            }));
        }
        let containers: IndexSet<PhysReg, FxBuildHasher> = named
            .into_iter()
            .flat_map(|reg| geometry.bits(reg))
            .map(|bits| bits.container)
            .collect();
        let is_reserved =
            |reg: &PhysReg| subjects.iter().all(|it| it.subtarget.reserved(*reg) == Reserved::Yes);
        let sources = subjects.map(Subject::source);
        let is_strict = sources.iter().all(Option::is_none)
            || sources.iter().flatten().any(|source| source.has_attribute("strictfp"));
        let is_steady = |&reg: &PhysReg| {
            table.is_constant(reg)
                || roles.zero.contains(table, reg)
                || roles.steady.contains(table, reg)
                || !is_strict && roles.fp_environment.contains(table, reg)
        };
        let is_per_lane = |&reg: &PhysReg| {
            let reg = Reg::phys(table.register_name(reg));
            machine.waves().is_some_and(|waves| waves.is_per_lane(subjects[0].function, reg))
        };
        Registers {
            per_lane: containers.iter().copied().filter(is_per_lane).collect(),
            reserved: containers.iter().copied().filter(is_reserved).collect(),
            volatile: containers
                .iter()
                .copied()
                .filter(|it| is_reserved(it) && !is_steady(it))
                .collect(),
            containers,
            active: active.map(|reg| physical(geometry, reg)),
            is_strict,
        }
    }

    pub(super) fn is_reserved(&self, container: PhysReg) -> bool {
        self.reserved.contains(&container)
    }

    /// The bits that a call with `mask` destroys. Of a vector register, a callee keeps the inactive lanes.
    pub(super) fn clobbers(&self, mask: &OperandKind, geometry: &Geometry) -> Vec<Place> {
        let table = geometry.table;
        let is_exposed = |&&reg: &&PhysReg| !self.is_reserved(reg) && !preserves(table, mask, reg);
        let mut places = Vec::new();
        for &container in self.containers.iter().filter(is_exposed) {
            let kept = table.sub_registers(container).filter(|&(_, it)| preserves(table, mask, it));
            let kept = kept.flat_map(|(_, it)| geometry.bits(it)).filter(|bits| bits.offset == 0);
            let (cell, mut offset) =
                (Cell::Reg(container), kept.map(|bits| bits.width).max().unwrap_or(0));
            if self.per_lane.contains(&container) {
                let width = geometry.width(container).saturating_sub(offset);
                places.push(Place::of(Part { cell, offset, width }, true));
                offset += width;
            }
            places.push(Place::of(Part { cell, offset, width: CELL_BITS - offset }, false));
        }
        places
    }
}
