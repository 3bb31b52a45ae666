//! The state of the decoding of one side.

use cranelift_entity::PrimaryMap;
use indexmap::IndexSet;
use mirlathe_ir::{Function, Inst, OperandKind, Symbol, VReg};
use mirlathe_semantics::Machine;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::frame::Frame;
use super::location::Location;
use super::registers::Registers;
use crate::code::Code;
use crate::geometry::Geometry;
use crate::identity::Identities;
use crate::program::{Cell, OpId, Operation, Place, Program, Step};
use crate::shape::Shape;
use crate::verdict::{Doubt, Side, Site};

pub(super) type Decoded<T = ()> = Result<T, Doubt>;

/// What the two sides make together.
#[derive(Default)]
pub(super) struct Shared {
    pub(super) ops: PrimaryMap<OpId, Operation>,
    pub(super) shapes: IndexSet<Shape, FxBuildHasher>,
    pub(super) masks: IndexSet<OperandKind, FxBuildHasher>,
    pub(super) imprecision: Option<Doubt>,
}

pub(super) struct Decoder<'a> {
    pub(super) side: Side,
    pub(super) function: &'a Function,
    pub(super) machine: &'a Machine<'a>,
    pub(super) code: &'a Code<'a>,
    pub(super) identities: &'a Identities<'a>,
    pub(super) geometry: &'a Geometry,
    pub(super) registers: &'a Registers,
    pub(super) frame: &'a Frame,
    pub(super) shared: &'a mut Shared,
    pub(super) program: Program,
    /// The steps of the chunk that is being made.
    pub(super) steps: Vec<Step>,
    /// The instruction that is being decoded.
    pub(super) inst: Inst,
    /// By the name of a register, a class or a type, a sub-register index, and whether it is virtual.
    pub(super) located: FxHashMap<(Symbol, Option<Symbol>, bool), Option<Location>>,
    /// The sources of `SUBREG_TO_REG`, and all that is copied into those. Their cells go on above them.
    pub(super) widened: FxHashSet<VReg>,
    /// The vector registers in whose lanes scalars are kept.
    pub(super) lane_holders: FxHashSet<Cell>,
}

impl<'a> Decoder<'a> {
    pub(super) fn site(&self) -> Site {
        Site { side: self.side, inst: self.inst }
    }

    pub(super) fn doubt<T>(&self, reason: impl Into<String>) -> Decoded<T> {
        Err(Doubt::new(reason).at([self.site()]))
    }

    /// Notes that the current instruction is taken to do more than it may really do.
    pub(super) fn is_imprecise(&mut self, reason: impl FnOnce() -> String) {
        let site = self.site();
        self.shared.imprecision.get_or_insert_with(|| Doubt::new(reason()).at([site]));
    }

    /// The mask of active lanes, on a target that has one.
    pub(super) fn active_mask(&self) -> Option<&'a Place> {
        self.registers.active.as_ref()
    }
}
