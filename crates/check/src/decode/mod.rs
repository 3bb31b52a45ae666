//! Turns two functions into [`Programs`].

mod control;
mod decoder;
mod draft;
mod edges;
mod frame;
mod lanes;
mod liveness;
mod location;
mod masks;
mod memory;
mod moves;
mod operands;
mod operation;
mod places;
mod reach;
mod registers;
mod upper_bits;

use mirlathe_ir::{FrameState, Inst, Reg};
use mirlathe_semantics::{Control, Machine};
use mirlathe_targets::{PhysReg, Reserved};

use self::decoder::{Decoded, Decoder, Shared};
use self::frame::Frame;
use self::location::physical;
use self::registers::Registers;
use crate::code::Code;
use crate::geometry::Geometry;
use crate::identity::Identities;
use crate::program::{Cell, Place, Program, Programs};
use crate::subject::Subject;
use crate::verdict::{Doubt, Side};

/// The registers that the second side, whose frame is in `state`, must itself preserve. A target with
/// waves saves the scalar ones long before it lays out the frame.
fn callee_saved(
    subjects: [Subject; 2],
    machine: &Machine,
    code: &Code,
    state: FrameState,
) -> Decoded<Vec<PhysReg>> {
    let function = subjects[Side::After].function;
    let early = machine
        .waves()
        .filter(|_| state == FrameState::Abstract && function.has_callee_saved_info());
    let returns = code.iter().any(|(_, it)| {
        !matches!(it.footprint.control, Control::Continues | Control::Halts)
            && it.data.blocks().next().is_none()
    });
    if returns && function.info().is_outlined {
        return Err(Doubt::new("it is not known which registers of an outlined function are read"));
    }
    if !returns || state == FrameState::Abstract && early.is_none() {
        return Ok(Vec::new());
    }
    let all = subjects[Side::Before].subtarget.callee_saved();
    let all =
        all.ok_or_else(|| Doubt::new("the function's callee-saved registers are not known"))?;
    let is_vector = |reg| {
        early
            .is_some_and(|it| it.is_per_lane(function, Reg::phys(machine.table.register_name(reg))))
    };
    Ok(all
        .iter()
        .copied()
        .filter(|&reg| {
            !is_vector(reg) && (early.is_none() || machine.subtarget.reserved(reg) != Reserved::Yes)
        })
        .collect())
}

pub(crate) fn both<'a>(
    identities: &'a Identities<'a>,
    machines: [Machine<'a>; 2],
    code: &'a [Code<'a>; 2],
    geometry: &Geometry,
) -> Decoded<Programs<'a>> {
    let subjects = identities.subjects;
    let frames = Frame::pair(subjects, &machines, code)?;
    let registers = Registers::new(subjects, &machines[0], code, geometry);
    let mut shared = Shared::default();
    let mut decode = |side: Side| {
        let mut decoder = Decoder {
            side,
            function: subjects[side].function,
            machine: &machines[side],
            code: &code[side],
            identities,
            geometry,
            registers: &registers,
            frame: &frames[side],
            shared: &mut shared,
            program: Program {
                chunks: Default::default(),
                written: Default::default(),
                frame: frames[side].state,
                forgets: false,
            },
            steps: Vec::new(),
            inst: Inst::from_u32(0),
            located: Default::default(),
            widened: Default::default(),
            lane_holders: Default::default(),
        };
        decoder.blocks().map(|()| decoder.program)
    };
    let mut sides = [decode(Side::Before)?, decode(Side::After)?];
    let clobbers: Vec<Vec<Place>> =
        shared.masks.iter().map(|mask| registers.clobbers(mask, geometry)).collect();
    for side in &mut sides {
        side.written
            .extend(clobbers.iter().flatten().flat_map(|it| &it.parts).map(|part| part.cell));
    }
    let is_written = |reg: &PhysReg| {
        let mut containers = geometry.bits(*reg).iter().map(|bits| Cell::Reg(bits.container));
        containers.any(|cell| sides.iter().any(|side| side.written.contains(&cell)))
    };
    let with_place = |reg: PhysReg| (reg, physical(geometry, reg));
    let reserved = registers.containers.iter().copied().filter(|&reg| registers.is_reserved(reg));
    let mut reserved: Vec<(PhysReg, Place)> = reserved.filter(is_written).map(with_place).collect();
    // The mask of active lanes is compared whole, since only then does algebra apply to it.
    if let Some(active) = &registers.active {
        let halves: Vec<_> = reserved.extract_if(.., |(_, place)| place.overlaps(active)).collect();
        reserved.extend(halves.first().map(|&(reg, _)| (reg, active.clone())));
    }
    let preserved = callee_saved(
        subjects,
        &machines[Side::After],
        &code[Side::After],
        sides[Side::After].frame,
    )?;
    let preserved = preserved.into_iter().filter(is_written).map(with_place).collect();
    let has_loose_slots = frames.iter().any(|frame| frame.has_loose_slots);
    let loose_slots = || Doubt::new("a spill slot is used in a way that is not followed");
    // Its tables do not say which branches are each other's opposites, or what a write leaves alone.
    let imported =
        || Doubt::new("a value may differ, but too little is known of this target to tell");
    let is_imported = machines[0].subtarget.arch().is_none();
    Ok(Programs {
        subjects,
        identities,
        machine: machines[0],
        code,
        sides,
        ops: shared.ops,
        shapes: shared.shapes,
        clobbers,
        reserved,
        preserved,
        active: registers.active,
        imprecision: shared
            .imprecision
            .or(has_loose_slots.then(loose_slots))
            .or(is_imported.then(imported)),
        aligner: Default::default(),
        has_inverted_branch: Default::default(),
    })
}
