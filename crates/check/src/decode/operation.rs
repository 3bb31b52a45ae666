//! Instructions that are unknown functions of their inputs.

use mirlathe_ir::{
    InstData, InstFlags, MemFlags, MemOperand, Operand, OperandKind, RegFlags, RegOperand, Symbol,
};
use mirlathe_targets::{Formula, Opcode, Properties};

use super::operands::is_implied;
use super::places::{Location, Writer, contents};
use super::{Decoded, Decoder};
use crate::program::*;

/// The definitions of an operation, whose surroundings are yet to be written.
type Writes = Vec<(RegOperand, Location)>;

/// An operation that is being made.
pub(super) struct Draft {
    pub(super) shape: Shape,
    pub(super) inputs: Vec<Input>,
    pub(super) outputs: Vec<(Output, Place)>,
    pub(super) writes: Writes,
    /// The places of the explicit register operands.
    pub(super) explicit: Vec<Place>,
}

impl Draft {
    pub(super) fn new(opcode: Symbol) -> Draft {
        let shape = Shape { opcode, args: Vec::new(), implicit: Vec::new(), notes: Vec::new() };
        Draft {
            shape,
            inputs: Vec::new(),
            outputs: Vec::new(),
            writes: Vec::new(),
            explicit: Vec::new(),
        }
    }

    pub(super) fn input(&mut self, from: Sources, operand: Option<usize>, per_lane: bool) -> usize {
        self.inputs.push(Input {
            from,
            operand,
            memory_bits: None,
            per_lane,
            elements: None,
            is_own_bit: false,
            may_be_idle: false,
        });
        self.inputs.len() - 1
    }

    pub(super) fn output(&mut self, place: Place) -> usize {
        let nth =
            self.outputs.iter().filter(|(output, _)| matches!(output, Output::Nth(_))).count();
        self.outputs.push((Output::Nth(nth), place));
        nth
    }
}

impl Decoder<'_> {
    pub(super) fn push(&mut self, operation: Operation) {
        let op = self.shared.ops.push(operation);
        self.steps.push(Step::Operate(op));
    }

    pub(super) fn finish(&mut self, draft: Draft, kind: Kind) -> Operation {
        self.program
            .written
            .extend(draft.outputs.iter().flat_map(|(_, place)| &place.parts).map(|part| part.cell));
        Operation {
            site: self.site(),
            shape: self.shared.shapes.insert_full(draft.shape).0,
            kind,
            inputs: draft.inputs,
            outputs: draft.outputs,
            mask: None,
            sum: None,
            choice: None,
            memory: Vec::new(),
            extent: None,
            inverted: None,
            lanes: None,
            is_compare: false,
        }
    }

    /// Adds an unknown function called `name`.
    pub(super) fn synthetic(
        &mut self,
        name: &str,
        inputs: impl IntoIterator<Item = Part>,
        output: Place,
    ) {
        let mut draft = Draft::new(format!("({name})").as_str().into());
        for part in inputs {
            let input = draft.input([Source::Part(part)].into(), None, false);
            draft.shape.args.push(Arg::Input(input));
        }
        let nth = draft.output(output);
        draft.shape.args.push(Arg::Output(nth));
        let operation = self.finish(draft, Kind::Pure);
        self.push(operation);
    }

    pub(super) fn operate(&mut self, data: &InstData, opcode: Opcode) -> Decoded {
        if self.plain_load(data, opcode)? {
            return Ok(());
        }
        let kind = self.kind(data, opcode);
        let (operation, writes) = self.operation(data, opcode, kind)?;
        self.push(operation);
        let writer =
            if kind == Kind::Call || data.is_inline_asm() { Writer::Call } else { Writer::Machine };
        writes
            .iter()
            .try_for_each(|(operand, location)| self.surround(data, operand, location, writer))
    }

    /// The plain access, and a sum that is made before it and written after it.
    pub(super) fn post_increment(
        &mut self,
        data: &InstData,
        opcode: Opcode,
        base: usize,
        plain: &InstData,
        plain_opcode: Opcode,
    ) -> Decoded {
        let Some(result) = data.reg(base) else { return self.operate(data, opcode) };
        let location = self.locate(result)?;
        let inside = Place::of(Part::low(Cell::Inside(self.inst), location.place.width()), false);
        let (mut advance, _) = self.operation(data, opcode, Kind::Pure)?;
        advance.outputs = vec![(Output::Nth(base), inside.clone())];
        self.program.written.insert(Cell::Inside(self.inst));
        self.push(advance);
        self.operate(plain, plain_opcode)?;
        self.set(location.place.clone(), contents(&inside));
        self.surround(data, result, &location, Writer::Machine)
    }

    pub(super) fn kind(&self, data: &InstData, opcode: Opcode) -> Kind {
        let on_slot = |flag| {
            data.memory.iter().any(|access| self.is_slot(access) && access.flags.contains(flag))
        };
        let is_folded = self.folded_load(data, opcode).is_some();
        let loads = opcode.is(Properties::MAY_LOAD) && !self.reads_slot(data, opcode) && !is_folded;
        let stores = opcode.is(Properties::MAY_STORE) && !on_slot(MemFlags::STORE);
        let is_ordered = data.memory.iter().any(MemOperand::is_ordered)
            || data.memory.iter().all(|access| self.is_slot(access));
        let is_atomic = data.memory.iter().any(|access| access.ordering.is_some());
        let may_trap = self.is_strict
            && opcode.is(Properties::MAY_RAISE_FP_EXCEPTION)
            && !data.flags.contains(InstFlags::NO_FP_EXCEPT);
        let is_frame = opcode.is(Properties::CALL_FRAME_SETUP | Properties::CALL_FRAME_DESTROY);
        let is_label = matches!(
            data.opcode.as_str(),
            "CFI_INSTRUCTION" | "EH_LABEL" | "GC_LABEL" | "ANNOTATION_LABEL"
        );
        if opcode.is(Properties::CALL) {
            Kind::Call
        } else if is_frame {
            Kind::Frame
        } else if is_label || !loads && !stores && self.semantics.spares_memory(data) {
            Kind::Marker
        } else if opcode.is(Properties::SIDE_EFFECTS)
            || data.is_inline_asm()
            || is_atomic
            || stores && is_ordered
        {
            Kind::Barrier
        } else if stores {
            Kind::Store
        } else if loads && is_ordered
            || may_trap
            || self.semantics.reads_own_address(data)
            || opcode.is(Properties::META)
            || !data.annotations.iter().all(is_idle_note)
        {
            Kind::Marker
        } else if loads {
            self.load_kind(&data.memory)
        } else {
            Kind::Pure
        }
    }

    pub(super) fn operation(
        &mut self,
        data: &InstData,
        opcode: Opcode,
        kind: Kind,
    ) -> Decoded<(Operation, Writes)> {
        self.check_constraints(data)?;
        let mut draft = Draft::new(data.opcode);
        draft.shape.notes =
            data.annotations.iter().filter(|note| !is_idle_note(note)).cloned().collect();
        let memory = self.memory_argument(&mut draft, data, opcode)?;
        for index in (0..data.operands.len()).filter(|&index| !is_implied(data, opcode, index)) {
            match &memory {
                Some((address, args)) if address.contains(&index) => {
                    draft.shape.args.push(args[index - address.start].clone())
                }
                _ => self.explicit(&mut draft, data, opcode, index)?,
            }
        }
        self.implicit_uses(&mut draft, data, opcode)?;
        self.implicit_defs(&mut draft, data, opcode)?;
        let input_of = |(operand, factor): (usize, i64)| {
            Some((draft.inputs.iter().position(|input| input.operand == Some(operand))?, factor))
        };
        let sum = match self.semantics.formula(data) {
            Some(Formula::Sum(terms, constant)) => {
                terms.into_iter().map(input_of).collect::<Option<_>>().zip(Some(constant))
            }
            _ => None,
        };
        let choice = match (self.semantics.formula(data), draft.shape.implicit.first()) {
            (Some(Formula::Conditional(source)), Some(&(old, _))) => {
                input_of((source, 1)).map(|(source, _)| [source, old])
            }
            _ => None,
        };
        let extent = self.extent(data, opcode, &draft.shape.args, 0);
        let is_mask = |operand: &&Operand| {
            matches!(operand.kind, OperandKind::RegMask(_) | OperandKind::CustomRegMask(_))
        };
        let mask = data
            .operands
            .iter()
            .find(is_mask)
            .map(|mask| self.shared.masks.insert_full(mask.kind.clone()).0);
        let uses_lanes = draft.inputs.iter().any(|input| input.per_lane)
            || draft.outputs.iter().any(|(_, place)| place.per_lane);
        let waves =
            self.waves.filter(|waves| uses_lanes || kind == Kind::Call || waves.is_vector(data));
        let writes = std::mem::take(&mut draft.writes);
        let operation = Operation {
            mask,
            sum,
            choice,
            extent,
            memory: data.memory.clone(),
            lanes: waves.map(|waves| waves.lanes(data)),
            is_compare: waves.is_some_and(|waves| waves.is_compare(data)),
            ..self.finish(draft, kind)
        };
        Ok((operation, writes))
    }

    /// Code that breaks a tie or an early clobber does not do what its operands say.
    fn check_constraints(&mut self, data: &InstData) -> Decoded {
        let ties = self.subtarget.ties(data);
        for (index, def) in
            data.regs().filter(|(_, operand)| operand.is_def() && operand.reg.as_phys().is_some())
        {
            let is_early = def.flags.contains(RegFlags::EARLY_CLOBBER)
                && ties.iter().all(|tie| tie.0 != index);
            for (at, input) in
                data.regs().filter(|(_, input)| input.is_use() && input.reg.as_phys().is_some())
            {
                if ties.contains(&(index, at)) && input.reg != def.reg {
                    return self.doubt("two tied operands are different registers");
                }
                let counts =
                    is_early && !input.is_undef() && !input.is_implicit() && !def.is_implicit();
                if counts && self.locate(def)?.place.overlaps(&self.locate(input)?.place) {
                    return self.doubt("an early-clobber result shares a register with an input");
                }
            }
        }
        Ok(())
    }
}

fn is_idle_note(note: &mirlathe_ir::Annotation) -> bool {
    note.key == "debug-instr-number" || matches!(note.value, OperandKind::Metadata(_))
}
