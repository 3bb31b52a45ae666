//! Turns PHIs into copies.
//!
//! Each PHI gets a register of its own, the *carrier*. Every predecessor copies its input there, and
//! the block copies it to the result. Nothing else reads a carrier, so swaps and lost copies need no
//! care, and a copy does no harm when another edge is taken (Sreedhar and others, "Translating out
//! of static single assignment form", 1999, method I). llc's coalescer removes most copies.
//!
//! Inputs are copied in the real predecessor, never in edge code: on AMDGPU a copy moves only the
//! active lanes, and the lanes that an edge stands for are not active on it.

mod critical;

use mirlathe_analysis::registers::{is_entered_midway, refresh_virtual_flags};
use mirlathe_ir::{
    Block, DefUse, EdgeCode, Function, Inst, InstData, Operand, Place, Property, RegFlags,
    RegOperand, Step, VReg,
};
use mirlathe_target::amdgpu::{MaskOp, Masks, Pseudo};
use mirlathe_target::{Properties, Subtarget};
use rustc_hash::FxHashMap;

use crate::{Change, Context, Form, Pass, PassInfo, Purpose, Stage};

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
    build: |_| Box::new(PhiElim),
};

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
fn declare_call_frames(function: &mut Function, context: &Context) {
    let frames = Properties::CALL_FRAME_SETUP | Properties::CALL_FRAME_DESTROY;
    let is_frame =
        |inst| context.subtarget.opcode(&function[inst]).is_some_and(|opcode| opcode.is(frames));
    let is_said =
        function.header().scalar(&["frameInfo", "adjustsStack"]).is_some_and(|said| said == "true");
    if !is_said && function.layout().all_insts().any(is_frame) {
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
    let masks = Masks::new(subtarget);
    masks.map_or(Ok(()), |masks| admit_lanes(function, masks))?;
    context.count("edges split", critical::split_edges(function, subtarget, masks));
    let def_use = DefUse::new(function);
    let touched = Vec::new();
    let mut copier = Copier { function, subtarget, masks, edge_code, def_use, touched };
    let mut results = Vec::new();
    for block in copier.function.layout().blocks().collect::<Vec<_>>() {
        for phi in copier.function.phis(block).collect::<Vec<_>>() {
            results.push((block, phi, copier.copy_inputs(phi, block)?));
        }
    }
    context.count("PHIs eliminated", results.len());
    for group in results.chunk_by(|a, b| a.0 == b.0) {
        copier.copy_results(group);
    }
    let touched = copier.touched;
    refresh_virtual_flags(function, subtarget, touched);
    Ok(())
}

/// Refuses the AMDGPU code that is right only as long as it has its PHIs.
fn admit_lanes(function: &Function, masks: Masks) -> Result<(), Refusal> {
    for block in function.layout().blocks() {
        let results =
            || function.phis(block).filter_map(|phi| function[phi].operands.first()?.as_vreg());
        for inst in function.layout().insts(block) {
            if masks.copies_lanes_to_scalar(function, inst) {
                return Err((
                    inst,
                    "this moves a vector to a scalar register, which only SSA form allows",
                ));
            }
            let index = Pseudo::of(&function[inst]).and_then(Pseudo::waiting_operand);
            let waiting = index.and_then(|index| function[inst].operands.get(index)?.as_vreg());
            if waiting.is_some_and(|waiting| results().any(|result| result == waiting))
                && results().any(|result| masks.is_per_lane(function, result))
            {
                return Err((
                    inst,
                    "this restores a mask from a PHI; run `si-lower-control-flow` first",
                ));
            }
        }
    }
    Ok(())
}

/// Whether `inst` is one of the terminators of its block.
fn is_among_terminators(function: &Function, subtarget: &Subtarget, inst: Inst) -> bool {
    let first =
        function.layout().block_of(inst).and_then(|it| function.first_terminator(it, subtarget));
    std::iter::successors(first, |&it| function.layout().next_inst(it)).any(|it| it == inst)
}

struct Copier<'a> {
    function: &'a mut Function,
    subtarget: &'a Subtarget,
    masks: Option<Masks>,
    edge_code: EdgeCode,
    def_use: DefUse,
    touched: Vec<VReg>,
}

impl Copier<'_> {
    fn definition(&self, input: &RegOperand) -> Option<Inst> {
        Some(self.def_use.def(input.reg.as_virt()?)?.inst)
    }

    fn is_undefined(&self, input: &RegOperand) -> bool {
        let is_empty = |def: Inst| self.function[def].opcode == "IMPLICIT_DEF";
        input.is_undef() || self.definition(input).is_some_and(is_empty)
    }

    /// Fills the carrier of `phi` in all predecessors. There is none if no input is defined.
    fn copy_inputs(&mut self, phi: Inst, block: Block) -> Result<Option<VReg>, Refusal> {
        let data = self.function[phi].clone();
        let result = data.operands.first().and_then(Operand::as_vreg);
        let result = result.ok_or((phi, "the result is no virtual register"))?;
        let (mut inputs, mut seen) = (Vec::new(), FxHashMap::default());
        for (index, from) in data.phi_inputs() {
            let mut input = *data.reg(index).ok_or((phi, "an input is no register"))?;
            input.flags &= RegFlags::UNDEF;
            self.touched.extend(input.reg.as_virt());
            if !self.function.layout().has_block(from) {
                return Err((phi, "an input comes from a block that is not there"));
            }
            match seen.insert(self.edge_code.real_predecessor(from), input) {
                None => inputs.push((input, from)),
                Some(other) if other == input => {}
                Some(_) => return Err((phi, "one predecessor gives it two different inputs")),
            }
        }
        if inputs.iter().all(|(input, _)| self.is_undefined(input)) {
            return Ok(None);
        }
        let carrier = self.function.new_vreg_like(result);
        self.touched.push(carrier);
        for (input, from) in inputs {
            self.copy_input(carrier, input, from, block).map_err(|reason| (phi, reason))?;
        }
        Ok(Some(carrier))
    }

    fn copy_input(
        &mut self,
        carrier: VReg,
        input: RegOperand,
        from: Block,
        to: Block,
    ) -> Result<(), &'static str> {
        let real = self.edge_code.real_predecessor(from);
        let is_near = |&def: &Inst| {
            self.function.layout().block_of(def).is_some_and(|it| it == from || it == real)
        };
        let def = self.definition(&input).filter(is_near);
        let (place, data) = if self.is_undefined(&input) {
            // This emits nothing, and tells the allocator that the carrier holds nothing here.
            (self.place(real, to, None), InstData::new("IMPLICIT_DEF", [Operand::def(carrier)]))
        } else if let Some(def) =
            def.filter(|&def| is_among_terminators(self.function, self.subtarget, def))
        {
            return self.copy_late_input(carrier, input, def);
        } else {
            (
                self.place(real, to, def),
                InstData::new("COPY", [Operand::def(carrier), input.into()]),
            )
        };
        self.function.insert_inst(place, data);
        Ok(())
    }

    /// Hands over an input that the terminator `def` defines, behind which no `COPY` may stand.
    fn copy_late_input(
        &mut self,
        carrier: VReg,
        input: RegOperand,
        def: Inst,
    ) -> Result<(), &'static str> {
        let is_private = |&vreg: &VReg| {
            self.def_use.uses(vreg).len() == 1
                && input.subreg.is_none()
                && self.function[vreg].class == self.function[carrier].class
        };
        if input.reg.as_virt().filter(is_private).is_some() {
            let results = self.function[def].regs_mut().filter(|it| it.reg == input.reg);
            results.for_each(|result| result.reg = carrier.into());
            return Ok(());
        }
        let is_mask = |masks: &Masks| {
            masks.scalar_bits(self.function, &input) == Some(masks.lanes())
                && !masks.is_per_lane(self.function, carrier)
        };
        let masks = self.masks.filter(is_mask);
        let masks = masks.ok_or("a terminator defines an input, and no copy can follow it")?;
        let copy = masks.terminator(MaskOp::Move, [Operand::def(carrier), input.into()]);
        self.function.insert_inst(Place::After(def), copy);
        Ok(())
    }

    /// The last place in `from` that the lanes which go to `to` pass, but not before `def`.
    fn place(&self, from: Block, to: Block, def: Option<Inst>) -> Place {
        let (function, layout) = (&*self.function, self.function.layout());
        let terminator = function.first_terminator(from, self.subtarget);
        let leaves = |&inst: &Inst| {
            let is_call = |inst: Inst| match self.subtarget.opcode(&function[inst]) {
                Some(opcode) => opcode.is(Properties::CALL),
                None => function[inst].operands.iter().any(is_register_mask),
            };
            let mut members = function.bundle(inst).take_while(|_| !function[inst].bundled);
            members.any(|it| is_call(it) || function[it].opcode == "INLINEASM_BR")
        };
        let early = match (is_entered_midway(&function[to]), self.masks.zip(terminator)) {
            (true, _) => layout.insts(from).rfind(leaves),
            (false, Some((masks, last))) => Some(masks.start_of_mask_write(function, last)),
            (false, None) => None,
        };
        let mut behind = std::iter::successors(early, |&inst| layout.next_inst(inst));
        match behind.find(|&inst| Some(inst) == def) {
            // An `asm goto` hands its results to all its targets.
            Some(def) if is_entered_midway(&function[to]) => {
                Place::After(function.bundle(def).last().unwrap_or(def))
            }
            Some(_) => terminator.map_or(Place::End(from), Place::Before),
            None => early.or(terminator).map_or(Place::End(from), Place::Before),
        }
    }

    /// Turns the PHIs of one block into copies of their carriers, behind the block's labels.
    fn copy_results(&mut self, phis: &[(Block, Inst, Option<VReg>)]) {
        let function = &mut *self.function;
        let is_head = |&inst: &Inst| function[inst].is_phi() || function[inst].opcode == "EH_LABEL";
        let heads = phis.first().into_iter().flat_map(|it| function.layout().insts(it.0));
        let label = heads.take_while(is_head).last().filter(|&last| !function[last].is_phi());
        for &(_, phi, carrier) in phis.iter().rev() {
            let data = &mut function[phi];
            data.opcode = if carrier.is_some() { "COPY" } else { "IMPLICIT_DEF" }.into();
            data.operands.truncate(1);
            data.operands.extend(carrier.map(Operand::using));
            if let Some(label) = label {
                function.move_inst(phi, Place::After(label));
            }
        }
    }
}

fn is_register_mask(operand: &Operand) -> bool {
    use mirlathe_ir::OperandKind::{CustomRegMask, RegMask};
    matches!(operand.kind, RegMask(_) | CustomRegMask(_))
}
