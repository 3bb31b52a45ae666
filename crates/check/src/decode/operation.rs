//! Instructions that are uninterpreted functions of their inputs.

use std::borrow::Cow;

use mirlathe_ir::{RegOperand, Symbol};
use mirlathe_semantics::{Constraint, Control, Effects, Meaning, Synchronization};

use super::decoder::{Decoded, Decoder};
use super::draft::{Draft, Writes};
use super::location::contents;
use super::operands::is_implied;
use crate::code::Known;
use crate::program::*;
use crate::shape::Arg;

/// No access may pass an instruction with one of these.
const BARRIERS: Effects = Effects::UNMODELLED
    .union(Effects::UNNAMED_REGISTERS)
    .union(Effects::SETS_STACK_POINTER)
    .union(Effects::BECOMES_CALL)
    .union(Effects::BINDS_NEIGHBOURS)
    .union(Effects::MAY_THROW)
    .union(Effects::KILLS_LANES);

impl<'a> Decoder<'a> {
    /// What `data`, which the function does not hold, would do in the place of the current instruction.
    pub(super) fn decode(&self, data: mirlathe_ir::InstData) -> Option<Known<'a>> {
        Known::new(self.machine, self.function, Cow::Owned(data))
    }

    /// Adds the steps of an instruction that does not branch.
    pub(super) fn instruction(&mut self, known: &Known) -> Decoded {
        let defs = || {
            known
                .data
                .regs()
                .map(|(_, it)| it)
                .filter(|it| it.is_def() && it.reg.as_virt().is_some())
        };
        let is_hidden = |def: &RegOperand| defs().all(|it| it.reg != def.reg || it.is_implicit());
        if known.meaning != Meaning::BundleHeader && defs().any(is_hidden) {
            return self
                .doubt("it is not known what an implicit definition of a virtual register holds");
        }
        if self.is_only_its_meaning(known) && (self.lane_spill(known)? || self.copy_like(known)?) {
            if known.footprint.has(Effects::SETS_STACK_POINTER) {
                self.marker("a new stack pointer", Kind::Barrier);
            }
            return Ok(());
        } else if matches!(known.meaning, Meaning::LaneSpill(_) | Meaning::WholeWaveMove) {
            return self.doubt("this moves inactive lanes");
        }
        let split =
            known.rewrites.post_increment.as_deref().filter(|_| !known.footprint.has(BARRIERS));
        match split.and_then(|split| Some((split.base, self.decode(split.plain.clone())?))) {
            Some((base, plain)) => self.post_increment(known, base, &plain),
            None => self.operate(known),
        }
    }

    pub(super) fn push(&mut self, operation: Operation) {
        let op = self.shared.ops.push(operation);
        self.steps.push(Step::Operate(op));
    }

    pub(super) fn finish(&mut self, draft: Draft, kind: Kind, portion: Portion) -> Operation {
        let parts = draft.outputs.iter().flat_map(|(_, place)| &place.parts);
        self.program.written.extend(parts.map(|part| part.cell));
        Operation {
            site: self.site(),
            portion,
            shape: self.shared.shapes.insert_full(draft.shape).0,
            kind,
            inputs: draft.inputs,
            outputs: draft.outputs,
            mask: None,
            sum: None,
            choice: None,
            accesses_memory: false,
            extent: None,
            inverted: None,
            lanes: None,
            taken_when_idle: None,
        }
    }

    /// Adds an uninterpreted function called `name`.
    pub(super) fn synthetic(
        &mut self,
        name: &str,
        inputs: impl IntoIterator<Item = Part>,
        output: Place,
    ) {
        let mut draft = Draft::new(format!("({name})").as_str().into());
        for part in inputs {
            let input = draft.input([Source::Part(part)].into(), None, false);
            draft.inputs[input].may_be_idle = part.cell == Cell::Old;
            draft.shape.args.push(Arg::Input(input));
        }
        let nth = draft.output(output);
        draft.shape.args.push(Arg::Output(nth));
        let operation = self.finish(draft, Kind::PURE, Portion::Aside);
        self.push(operation);
    }

    /// Adds an effect called `name`, which the other side must have in the same place.
    pub(super) fn marker(&mut self, name: &str, kind: Kind) {
        let operation =
            self.finish(Draft::new(format!("({name})").as_str().into()), kind, Portion::Aside);
        self.push(operation);
    }

    pub(super) fn operate(&mut self, known: &Known) -> Decoded {
        if self.plain_load(known)? {
            return Ok(());
        }
        let (operation, writes) = self.operation(known, self.kind(known))?;
        // Flags that may stay as they were must not make the other results depend on them.
        let is_optional = |(index, _): &&(usize, _)| {
            known.footprint.write(*index).is_some_and(|it| it.is_conditional)
                && known.data.reg(*index).is_some_and(RegOperand::is_implicit)
        };
        let optional: Vec<Part> =
            writes.iter().filter(is_optional).flat_map(|(_, it)| it.place.parts.clone()).collect();
        let all = Place { parts: optional.iter().copied().collect(), per_lane: false };
        self.set(Place::of(Part::low(Cell::Old, all.width()), false), contents(&all));
        self.push(operation);
        let mut offset = 0;
        for part in optional {
            let old = Part { cell: Cell::Old, offset, width: part.width };
            self.synthetic("the new value or the old", [part, old], Place::of(part, false));
            offset += part.width;
        }
        writes.iter().try_for_each(|(index, location)| self.surround(known, *index, location))
    }

    /// The plain access, and a sum that is made before it and written after it.
    fn post_increment(&mut self, known: &Known, base: usize, plain: &Known) -> Decoded {
        let Some(result) = known.data.reg(base) else { return self.operate(known) };
        let location = self.locate(result)?;
        let inside = Place::of(Part::low(Cell::Inside(self.inst), location.place.width()), false);
        let (mut advance, _) = self.operation(known, Kind::PURE)?;
        advance.outputs = vec![(Output::Nth(base), inside.clone())];
        self.program.written.insert(Cell::Inside(self.inst));
        self.push(Operation {
            portion: Portion::Aside,
            accesses_memory: false,
            extent: None,
            ..advance
        });
        self.operate(plain)?;
        self.set(location.place.clone(), contents(&inside));
        self.surround(known, base, &location)
    }

    /// Whether it must run as often as it does, and in its place among effects.
    fn is_pinned(&self, known: &Known) -> bool {
        let (footprint, table) = (&known.footprint, self.machine.table);
        let names_environment = || {
            let mut used =
                known.data.regs().filter_map(|(_, it)| self.machine.subtarget.physical(it.reg));
            used.any(|reg| self.machine.roles().fp_environment.contains(table, reg))
        };
        let is_strict = footprint.has(Effects::FP_EXCEPTION)
            || footprint.has(Effects::READS_FP_ENVIRONMENT) && !names_environment();
        footprint.has(Effects::PINNED | Effects::READS_OWN_ADDRESS | Effects::NO_CODE)
            || self.registers.is_strict && is_strict
            || self.has_annotations(known)
    }

    pub(super) fn has_annotations(&self, known: &Known) -> bool {
        let all = &known.data.annotations;
        !all.is_empty()
            && self.identities.annotations(self.side, all).is_none_or(|it| !it.is_empty())
    }

    pub(super) fn kind(&self, known: &Known) -> Kind {
        let footprint = &known.footprint;
        let access = self.own_access(known);
        let is_plain = access.is_none_or(|it| it.synchronization == Synchronization::Plain);
        let is_volatile = access.is_some_and(|it| it.synchronization == Synchronization::Volatile);
        let stores = access.is_some_and(|it| it.stores);
        match access {
            _ if footprint.has(Effects::CALL) => Kind::Call,
            _ if footprint.has(Effects::CALL_FRAME) => Kind::Frame,
            _ if footprint.has(BARRIERS) || !is_plain && (stores || !is_volatile) => Kind::Barrier,
            _ if stores
                && self.is_pinned(known)
                && !footprint.has(Effects::READS_FP_ENVIRONMENT) =>
            {
                Kind::Barrier
            }
            _ if stores => Kind::Store,
            _ if is_volatile || self.is_pinned(known) => Kind::Marker,
            Some(_) => self.load_kind(&known.data.memory),
            None => {
                Kind::Function { reads_memory: false, may_trap: footprint.has(Effects::MAY_TRAP) }
            }
        }
    }

    /// If control arrives at `known` from afar, the last code in front of it in its block.
    fn code_in_front(&self, known: &Known) -> Option<Symbol> {
        let layout = self.function.layout();
        let earlier = || layout.insts_before(self.inst).filter_map(|it| self.code.get(it));
        let is_label = |it: &Known| it.data.opcode == "EH_LABEL";
        let opens_pad = || {
            is_label(known)
                && layout.block_of(self.inst).is_some_and(|it| self.function[it].is_landing_pad())
                && !earlier().any(is_label)
        };
        let emits = |it: &&Known| !it.footprint.has(Effects::NO_CODE) && !it.data.is_phi();
        (known.footprint.has(Effects::MARKS_ENTRY) || opens_pad())
            .then(|| Some(earlier().find(emits)?.data.opcode))?
    }

    /// The code since the last instruction that read its own address, as far as its size depends on it.
    fn distance(&self) -> Decoded<String> {
        const MOST_INSTRUCTIONS: usize = 64;
        let earlier = self
            .function
            .layout()
            .insts_before(self.inst)
            .filter_map(|it| Some((it, self.code.get(it)?)));
        let mut text = format!("{}", self.function[self.inst].bundled);
        for (inst, known) in earlier.take(MOST_INSTRUCTIONS) {
            let fixed = self.function[inst].operands.iter().filter(|it| it.as_reg().is_none());
            let fixed: Vec<_> = fixed.map(|it| self.identities.operand(self.side, it)).collect();
            text += &format!("; {} {fixed:?}", self.function[inst].opcode);
            if known.footprint.has(Effects::READS_OWN_ADDRESS) {
                return Ok(text);
            }
            text += &format!(" {}", self.function[inst].bundled);
        }
        self.doubt("it is not known which address this counts from")
    }

    pub(super) fn operation(&mut self, known: &Known, kind: Kind) -> Decoded<(Operation, Writes)> {
        let (data, rewrites) = (&*known.data, &known.rewrites);
        let mut draft = Draft::new(data.opcode);
        let Some(notes) = self.identities.annotations(self.side, &data.annotations) else {
            return self.doubt("an annotation is not understood");
        };
        let shape = &mut draft.shape;
        (shape.notes, shape.symmetric) = (notes, rewrites.symmetric);
        (shape.commutes, shape.folds) = (rewrites.commutes, rewrites.folds);
        if known.footprint.has(Effects::COUNTS_DISTANCE) {
            draft.note("distance", self.distance()?.as_str());
        }
        if let Some(code) = self.code_in_front(known) {
            draft.note("behind", code);
        }
        // A register that a call leaves out, such as the link register, is not saved by the prologue.
        let constraints = known.footprint.constraints.iter();
        for constraint in constraints.filter(|_| known.footprint.has(Effects::CALL)) {
            if let &Constraint::Clobbers(reg) = constraint {
                draft.note("unnamed", self.machine.table.register_name(reg));
            }
        }
        // What a return writes goes to the caller, so it matters where it is put.
        if matches!(known.footprint.control, Control::Returns { .. }) {
            let results = data.regs().filter(|(_, it)| it.is_def() && !it.is_implicit());
            results.filter_map(|(_, it)| it.reg.as_phys()).for_each(|name| draft.note("to", name));
        }
        let memory = self.memory_argument(&mut draft, known)?;
        for index in (0..data.operands.len()).filter(|&index| !is_implied(known, index)) {
            match &memory {
                Some((address, args)) if address.contains(&index) => {
                    draft.shape.args.extend(args.get(index - address.start).cloned())
                }
                _ => self.explicit(&mut draft, known, index)?,
            }
        }
        self.implicit_uses(&mut draft, known)?;
        self.implicit_defs(&mut draft, known)?;
        self.unnamed_registers(&mut draft, known);
        let input_of =
            |operand: usize| draft.inputs.iter().position(|input| input.operand == Some(operand));
        let (mut sum, mut choice, mut taken_when_idle) = (None, None, None);
        match known.meaning {
            Meaning::Sum(ref terms, constant) => {
                let terms =
                    terms.iter().map(|&(operand, factor)| Some((input_of(operand)?, factor)));
                sum = terms.collect::<Option<_>>().zip(Some(constant));
            }
            Meaning::ConditionalMove(source) => {
                choice = input_of(source)
                    .zip(draft.shape.implicit.first())
                    .map(|(new, old)| [new, old.0]);
            }
            Meaning::BranchOnLanes { taken_when_idle: taken } => taken_when_idle = Some(taken),
            _ => {}
        }
        let mut masks = data.operands.iter().filter(|operand| operand.is_register_mask());
        let mask = masks.next().map(|mask| self.shared.masks.insert_full(mask.kind.clone()).0);
        if masks.next().is_some() {
            return self.doubt("this has two register masks");
        }
        let accesses_memory = self.own_access(known).is_some();
        let extent = self.extent(known, &draft.shape.args, 0).filter(|_| accesses_memory);
        let portion =
            if self.folded_load(known).is_some() { Portion::Rest } else { Portion::Whole };
        let (writes, lanes) = (std::mem::take(&mut draft.writes), known.footprint.lanes);
        let operation = self.finish(draft, kind, portion);
        Ok((
            Operation {
                mask,
                sum,
                choice,
                extent,
                accesses_memory,
                lanes,
                taken_when_idle,
                ..operation
            },
            writes,
        ))
    }
}
