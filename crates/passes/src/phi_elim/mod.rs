//! Turns PHIs into copies.
//!
//! Each PHI gets a register of its own, the *carrier*. Every predecessor copies its input there, and
//! the block copies it to the result. Nothing else reads a carrier, so swaps and lost copies need no
//! care, and a copy does no harm when another edge is taken (Sreedhar and others, "Translating out
//! of static single assignment form", 1999, method I). llc's coalescer removes most copies.
//!
//! Inputs are copied in the real predecessor, never in edge code: in a wave a copy moves only the
//! active lanes, and the lanes that an edge stands for are not active on it.

mod copies;
mod critical;

use mirlathe_ir::{EdgeCode, Function, Inst, Property, Step};
use mirlathe_semantics::Machine;
use mirlathe_targets::{Properties, Subtarget};

use self::copies::Copier;
use crate::{Change, Context, Form, Options, Pass, PassInfo, Purpose, Stage};

pub(crate) const INFO: PassInfo = PassInfo {
    name: "phi-elim",
    aliases: &["phi-node-elimination"],
    summary: "Turn PHIs into copies",
    purpose: Purpose::Lowering,
    targets: &[],
    stage: Stage::PhiElimination,
    needs: Form::Ssa,
    leaves: Form::WithoutPhis,
    options: &[],
};

pub(crate) fn build(_: &Options) -> Box<dyn Pass> {
    Box::new(PhiElim)
}

struct PhiElim;

impl Pass for PhiElim {
    fn run(&self, function: &mut Function, context: &mut Context) -> Change {
        let had_phis = function.computed(Property::NoPhis) == Some(false);
        if had_phis && let Err((inst, reason)) = eliminate(function, context) {
            context.refuse(function, inst, reason);
        }
        let was_declared = function.has(Property::NoPhis);
        function.declare(Property::NoPhis, true);
        if had_phis {
            function.declare(Property::Ssa, false);
            declare_call_frames(function, context);
        }
        Change::from(had_phis || !was_declared)
    }
}

/// Outside SSA form llc requires the header to say that there are call frames. Its own files do.
pub(crate) fn declare_call_frames(function: &mut Function, context: &Context) {
    let frames = Properties::CALL_FRAME_SETUP | Properties::CALL_FRAME_DESTROY;
    let is_frame =
        |inst| context.subtarget.opcode(&function[inst]).is_some_and(|opcode| opcode.is(frames));
    if function.layout().all_insts().any(is_frame) && !function.info().frame.adjusts_stack {
        let (header, frame) = (function.header_mut(), Step::Key("frameInfo"));
        if !header.set(&[frame, Step::Key("adjustsStack")], "true") {
            header.set(&[frame], "{ adjustsStack: true }");
        }
    }
}

/// The instruction at which the work must end, and why.
type Refusal = (Inst, &'static str);

fn eliminate(function: &mut Function, context: &mut Context) -> Result<(), Refusal> {
    let subtarget = context.subtarget;
    let edge_code = EdgeCode::new(function, subtarget);
    if let Some(&inst) = edge_code.misplaced().first() {
        return Err((inst, "this is marked as edge code, and its block is no edge block"));
    }
    let machine = Machine::new(subtarget);
    let waves = machine.as_ref().and_then(Machine::waves);
    waves.and_then(|waves| waves.needs_phis(function)).map_or(Ok(()), Err)?;
    context.count("edges split", critical::split_edges(function, subtarget, waves.is_some()));
    context.count("PHIs eliminated", Copier::new(function, subtarget, edge_code).replace_phis()?);
    Ok(())
}

/// Whether `inst` is one of the terminators of its block.
fn is_among_terminators(function: &Function, subtarget: &Subtarget, inst: Inst) -> bool {
    let block = function.layout().block_of(inst);
    block.is_some_and(|block| function.terminators(block, subtarget).any(|it| it == inst))
}
