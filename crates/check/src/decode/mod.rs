//! Turns a function into a [`Program`].

mod control;
mod edges;
mod frame;
mod lanes;
mod masks;
mod memory;
mod moves;
mod operands;
mod operation;
mod places;

use cranelift_entity::PrimaryMap;
use indexmap::IndexSet;
use mirlathe_ir::{Function, Inst, InstData, OperandKind, RegOperand, Symbol};
use mirlathe_targets::{Opcode, PhysReg, Reserved, Semantics, Subtarget, Waves};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use self::frame::Frame;
use crate::geometry::Geometry;
use crate::program::*;
use crate::{Doubt, Side, Site, Subject};

/// What the two sides have in common.
#[derive(Default)]
struct Shared {
    ops: PrimaryMap<OpId, Operation>,
    shapes: IndexSet<Shape, FxBuildHasher>,
    masks: IndexSet<OperandKind, FxBuildHasher>,
    /// The containers that an instruction names.
    containers: IndexSet<PhysReg, FxBuildHasher>,
}

struct Decoder<'a> {
    side: Side,
    function: &'a Function,
    subtarget: &'a Subtarget,
    semantics: &'static dyn Semantics,
    waves: Option<&'static dyn Waves>,
    geometry: &'a Geometry,
    frame: &'a Frame,
    /// Whether floating-point exceptions can be seen. llc drops `nofpexcept` where they cannot.
    is_strict: bool,
    shared: &'a mut Shared,
    program: Program,
    /// The steps of the chunk that is being made.
    steps: Vec<Step>,
    /// The instruction that is being decoded.
    inst: Inst,
    located: FxHashMap<(Symbol, Option<Symbol>, bool), Option<places::Location>>,
    /// The virtual registers with a definition that may leave bits above them as they were.
    loosely_defined: FxHashSet<mirlathe_ir::VReg>,
    /// In the second function, the sources of `SUBREG_TO_REG`. Their cells go on above them.
    widened: FxHashSet<mirlathe_ir::VReg>,
    /// The vector registers in whose lanes scalars are kept.
    lane_holders: FxHashSet<Cell>,
}

type Decoded<T = ()> = Result<T, Doubt>;

pub(crate) fn both<'a>(subjects: [Subject<'a>; 2], geometry: &Geometry) -> Decoded<Programs<'a>> {
    let (frames, same_objects) = Frame::pair(subjects);
    let mut shared = Shared::default();
    let mut active = None;
    let sources = subjects.map(|subject| subject.ir?.function(subject.function.name()));
    let is_strict = sources.iter().all(Option::is_none)
        || sources.iter().flatten().any(|source| source.has_attribute("strictfp"));
    let mut decode = |side: Side| {
        let Subject { function, subtarget, .. } = subjects[side];
        let semantics = subtarget.semantics();
        let mut decoder = Decoder {
            side,
            function,
            subtarget,
            semantics,
            waves: semantics.waves(),
            geometry,
            frame: &frames[side],
            is_strict,
            shared: &mut shared,
            program: Program { framing: frames[side].framing, ..Program::default() },
            steps: Vec::new(),
            inst: Inst::from_u32(0),
            located: FxHashMap::default(),
            loosely_defined: FxHashSet::default(),
            widened: FxHashSet::default(),
            lane_holders: FxHashSet::default(),
        };
        active = decoder.active_mask();
        decoder.blocks().map(|()| decoder.program)
    };
    let mut sides = [decode(Side::Before)?, decode(Side::After)?];
    let subtarget = subjects[Side::Before].subtarget;
    let clobbers: Vec<Vec<Part>> = shared
        .masks
        .iter()
        .map(|mask| clobbers(mask, &shared.containers, subtarget, geometry))
        .collect();
    let is_written = |reg: &PhysReg| {
        let mut containers = geometry.bits(*reg).iter().map(|bits| Cell::Reg(bits.container));
        containers.any(|cell| sides.iter().any(|side| side.written.contains(&cell)))
    };
    let with_place = |reg: PhysReg| (reg, places::physical(geometry, reg));
    let reserved =
        shared.containers.iter().copied().filter(|&reg| subtarget.reserved(reg) == Reserved::Yes);
    let mut reserved: Vec<(PhysReg, Place)> = reserved.filter(is_written).map(with_place).collect();
    // The mask of active lanes is compared whole, since only then does algebra apply to it.
    if let Some(active) = &active {
        let halves: Vec<_> = reserved.extract_if(.., |(_, place)| place.overlaps(active)).collect();
        reserved.extend(halves.first().map(|&(reg, _)| (reg, active.clone())));
    }
    let saved =
        subtarget.callee_saved().or((sides[Side::After].framing == Framing::Early).then_some(&[]));
    let saved =
        saved.ok_or_else(|| Doubt::new("the function's callee-saved registers are not known"))?;
    let preserved = saved.iter().copied().filter(is_written).map(with_place).collect();
    for side in &mut sides {
        side.written.extend(clobbers.iter().flatten().map(|part| part.cell));
    }
    Ok(Programs {
        subjects,
        table: geometry.table,
        sides,
        ops: shared.ops,
        shapes: shared.shapes,
        clobbers,
        reserved,
        preserved,
        active,
        same_objects,
        alignments: Default::default(),
        has_inverted_branch: Default::default(),
    })
}

/// The bits of `containers` that a call with `mask` destroys. Masks say nothing of reserved
/// registers, which a callee is taken to leave as they were.
fn clobbers(
    mask: &OperandKind,
    containers: &IndexSet<PhysReg, FxBuildHasher>,
    subtarget: &Subtarget,
    geometry: &Geometry,
) -> Vec<Part> {
    let table = geometry.table;
    let preserves = |reg: PhysReg| match mask {
        OperandKind::RegMask(name) => {
            table.mask(name.as_str()).is_some_and(|mask| table.preserves(mask, reg))
        }
        OperandKind::CustomRegMask(names) => {
            names.iter().any(|name| *name == table.register_name(reg))
        }
        _ => false,
    };
    let exposed = containers
        .iter()
        .filter(|&&reg| subtarget.reserved(reg) != Reserved::Yes && !preserves(reg));
    let parts = exposed.map(|&container| {
        let kept = table.sub_registers(container).filter(|&(_, part)| preserves(part));
        let kept = kept.flat_map(|(_, part)| geometry.bits(part)).filter(|bits| bits.offset == 0);
        let offset = kept.map(|bits| bits.width).max().unwrap_or(0);
        Part { cell: Cell::Reg(container), offset, width: CELL_BITS - offset }
    });
    parts.collect()
}

impl Decoder<'_> {
    fn site(&self) -> Site {
        Site { side: self.side, inst: self.inst }
    }

    fn doubt<T>(&self, reason: impl Into<String>) -> Decoded<T> {
        Err(Doubt::new(reason).at([self.site()]))
    }

    fn describe(&self, data: &InstData) -> Decoded<Opcode> {
        let is_new = data.other_flags.is_some()
            || data.regs().any(|(_, operand)| operand.other_flags.is_some())
            || data.opcode != "CFI_INSTRUCTION"
                && data
                    .operands
                    .iter()
                    .any(|operand| matches!(operand.kind, OperandKind::Other(_)));
        match self.subtarget.describe(data).filter(|_| !is_new) {
            Some(_) if self.semantics.is_indirect(data) => self
                .doubt(format!("{} reaches registers or lanes that it does not name", data.opcode)),
            Some(opcode) => Ok(opcode),
            None => self
                .doubt(format!("{} is not in the tables, or does not fit its entry", data.opcode)),
        }
    }

    /// Adds the steps of an instruction that does not branch.
    fn instruction(&mut self, data: &InstData, opcode: Opcode) -> Decoded {
        let defs =
            || data.regs().map(|(_, it)| it).filter(|it| it.is_def() && it.reg.as_virt().is_some());
        let is_hidden = |def: &RegOperand| defs().all(|it| it.reg != def.reg || it.is_implicit());
        if data.opcode != "BUNDLE" && defs().any(is_hidden) {
            return self
                .doubt("it is not known what an implicit definition of a virtual register holds");
        }
        if self.lane_spill(data)?
            || self.copy_like(data, opcode)?
            || self.mask_steps(data, opcode)?
        {
            return Ok(());
        }
        let post_increment =
            self.subtarget.data_flow().and_then(|rules| rules.post_increment(data));
        let split =
            post_increment.and_then(|split| Some((self.subtarget.describe(&split.plain)?, split)));
        match split {
            Some((plain, split)) => {
                self.post_increment(data, opcode, split.base, &split.plain, plain)
            }
            None => self.operate(data, opcode),
        }
    }
}
