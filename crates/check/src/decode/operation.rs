//! Instructions that are unknown functions of their inputs.

use std::ops::Range;

use mirlathe_ir::{
    InstData, InstFlags, MemFlags, MemOperand, Operand, OperandKind, Pointer, Reg, RegFlags,
    RegOperand, Symbol,
};
use mirlathe_target::aarch64::sve;
use mirlathe_target::{Formula, Opcode, Properties};

use super::places::{Location, Writer, contents, literal, undefined};
use super::{Decoded, Decoder};
use crate::Side;
use crate::program::*;

/// The definitions of an operation, whose surroundings are yet to be written.
type Writes = Vec<(RegOperand, Location)>;

/// An operation that is being made.
struct Draft {
    shape: Shape,
    inputs: Vec<Input>,
    outputs: Vec<(Output, Place)>,
    writes: Writes,
    /// The places of the explicit register operands.
    explicit: Vec<Place>,
}

impl Draft {
    fn new(opcode: Symbol) -> Draft {
        let shape = Shape { opcode, args: Vec::new(), implicit: Vec::new(), notes: Vec::new() };
        Draft {
            shape,
            inputs: Vec::new(),
            outputs: Vec::new(),
            writes: Vec::new(),
            explicit: Vec::new(),
        }
    }

    fn input(&mut self, from: Sources, operand: Option<usize>, per_lane: bool) -> usize {
        self.inputs.push(Input {
            from,
            operand,
            memory_bits: None,
            per_lane,
            elements: None,
            may_be_idle: false,
        });
        self.inputs.len() - 1
    }

    fn output(&mut self, place: Place) -> usize {
        let nth =
            self.outputs.iter().filter(|(output, _)| matches!(output, Output::Nth(_))).count();
        self.outputs.push((Output::Nth(nth), place));
        nth
    }
}

fn fixed(text: impl Into<Symbol>) -> OperandKind {
    OperandKind::Other(text.into())
}

fn bits_of(access: &MemOperand) -> Option<u32> {
    access.bytes().filter(|&bytes| bytes <= 1024).map(|bytes| 8 * bytes as u32)
}

impl Decoder<'_> {
    pub(super) fn push(&mut self, operation: Operation) {
        let op = self.shared.ops.push(operation);
        self.steps.push(Step::Operate(op));
    }

    fn finish(&mut self, draft: Draft, kind: Kind) -> Operation {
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

    fn is_slot(&self, access: &MemOperand) -> bool {
        access.object().is_some_and(|object| self.frame.cells.contains(&object))
    }

    /// llc describes a read-modify-write of a slot as a store alone. Only a pop, which reads the
    /// stack, stores to a slot what it has loaded from elsewhere.
    fn reads_slot(&self, data: &InstData, opcode: Opcode) -> bool {
        let pops = data.opcode.as_str().starts_with("POP") && opcode.is(Properties::MAY_STORE);
        opcode.is(Properties::MAY_LOAD)
            && !pops
            && data.memory.iter().any(|access| self.is_slot(access))
    }

    fn load_kind(&self, memory: &[MemOperand]) -> Kind {
        let is_fixed = |access: &MemOperand| match access.pointer {
            Some(Pointer::ConstantPool | Pointer::Got | Pointer::JumpTable) => true,
            Some(Pointer::Object(object)) => self.frame.immutable.contains(&object),
            _ => false,
        };
        let all = |flag, or: &dyn Fn(&MemOperand) -> bool| {
            memory
                .iter()
                .all(|access| access.flags.contains(flag) || is_fixed(access) || or(access))
        };
        Kind::Load {
            constant: all(MemFlags::INVARIANT, &|_| false),
            may_fault: !all(MemFlags::DEREFERENCEABLE, &|access| access.object().is_some()),
        }
    }

    /// The one plain load of an instruction that computes with it, and where its address is.
    fn folded_load<'d>(
        &self,
        data: &'d InstData,
        opcode: Opcode,
    ) -> Option<(&'d MemOperand, Range<usize>)> {
        let [access] = &data.memory[..] else { return None };
        let is_plain = !access.is_ordered()
            && !access.flags.contains(MemFlags::STORE)
            && bits_of(access).is_some();
        let only_loads = opcode.is(Properties::MAY_LOAD)
            && !opcode.is(Properties::MAY_STORE)
            && !data.opcode.as_str().contains("GATHER");
        Some((
            access,
            self.semantics
                .folded_address(data, opcode)
                .filter(|_| is_plain && only_loads && !self.is_slot(access))?,
        ))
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
        let may_trap = opcode.is(Properties::MAY_RAISE_FP_EXCEPTION)
            && !data.flags.contains(InstFlags::NO_FP_EXCEPT);
        let is_frame = opcode.is(Properties::CALL_FRAME_SETUP | Properties::CALL_FRAME_DESTROY);
        let is_label = matches!(
            data.opcode.as_str(),
            "CFI_INSTRUCTION" | "EH_LABEL" | "GC_LABEL" | "ANNOTATION_LABEL"
        );
        if opcode.is(Properties::CALL) {
            Kind::Call
        } else if is_frame || is_label || !loads && !stores && self.semantics.spares_memory(data) {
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

    /// Adds the load of `data` by itself, and returns the bits from its address on.
    fn split_load(
        &mut self,
        data: &InstData,
        opcode: Opcode,
        access: &MemOperand,
        address: Range<usize>,
    ) -> Decoded<Part> {
        let mut draft = Draft::new("load".into());
        for index in address.clone() {
            self.explicit(&mut draft, data, opcode, index)?;
        }
        let loaded = Part::low(Cell::Inside(self.inst), CELL_BITS);
        let nth = draft.output(Place::of(loaded, false));
        draft.shape.args.push(Arg::Output(nth));
        let extent = self.extent(data, opcode, &draft.shape.args, address.start);
        let load = self.finish(draft, self.load_kind(std::slice::from_ref(access)));
        self.push(Operation { memory: vec![access.clone()], extent, ..load });
        Ok(loaded)
    }

    /// A load that could be folded into its user is just the value that a folded one would read.
    fn plain_load(&mut self, data: &InstData, opcode: Opcode) -> Decoded<bool> {
        let Some((access, address)) =
            self.folded_load(data, opcode).filter(|_| opcode.can_access_stack_plainly())
        else {
            return Ok(false);
        };
        let mut from_stack = data.clone();
        from_stack.operands.splice(
            address.clone(),
            slot_address(OperandKind::Stack(mirlathe_ir::StackObject::from_u32(0)).into()),
        );
        let Some((plain, result)) = opcode.stack_access(&from_stack).zip(data.reg(0)) else {
            return Ok(false);
        };
        let (bits, location) = self.moved_bits(data, opcode, plain)?;
        if bits < location.place.width() {
            return Ok(false);
        }
        let loaded = self.split_load(data, opcode, access, address)?;
        self.set(location.place.clone(), [Source::Part(Part { width: bits, ..loaded })].into());
        self.surround(data, result, &location, Writer::Machine).map(|()| true)
    }

    /// `args` are those of the operands from `first` on.
    fn extent(
        &self,
        data: &InstData,
        opcode: Opcode,
        args: &[Arg],
        first: usize,
    ) -> Option<Extent> {
        let bytes = data
            .memory
            .iter()
            .filter(|access| access.flags == data.memory[0].flags)
            .map(MemOperand::bytes)
            .sum::<Option<u64>>()?;
        let address = self.semantics.address(data, opcode, bytes).filter(|_| bytes > 0)?;
        let args =
            address.operands.iter().map(|&index| args.get(index.checked_sub(first)?).cloned());
        Some(Extent {
            args: args.collect::<Option<_>>()?,
            bytes: address.offset..address.offset.checked_add_unsigned(bytes)?,
        })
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
        let is_explicit = |operand: &Operand| operand.as_reg().is_none_or(|reg| !reg.is_implicit());
        for index in (0..data.operands.len()).filter(|&index| is_explicit(&data.operands[index])) {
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
        let waves = self
            .waves
            .filter(|_| uses_lanes || kind == Kind::Call || data.opcode.as_str().starts_with("V_"));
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

    /// If the instruction computes with a slot or a plain load, the operands of the address and the
    /// arguments that take their place.
    fn memory_argument(
        &mut self,
        draft: &mut Draft,
        data: &InstData,
        opcode: Opcode,
    ) -> Decoded<Option<(Range<usize>, Vec<Arg>)>> {
        let (mut input, mut output) = (None, None);
        let mut read = |draft: &mut Draft, part: Part, bits| {
            let nth = draft.input([Source::Part(part)].into(), None, false);
            draft.inputs[nth].memory_bits = bits;
            input = Some(nth);
        };
        let is_cell = |operand: &Operand| matches!(operand.kind, OperandKind::Stack(object) if self.frame.cells.contains(&object));
        let address = if let Some((access, address)) = self.folded_load(data, opcode) {
            let loaded = self.split_load(data, opcode, access, address.clone())?;
            read(draft, loaded, bits_of(access));
            address
        } else if let Some(base) = data.operands.iter().position(is_cell) {
            let Some(mirlathe_ir::Entity::Stack(object)) = data.operands[base].entity() else {
                return Ok(None);
            };
            let bits = |flag| {
                data.memory
                    .iter()
                    .find(|access| self.is_slot(access) && access.flags.contains(flag))
                    .and_then(bits_of)
            };
            let plain = self
                .subtarget
                .stack_access(data)
                .and_then(|access| access.bytes)
                .map(|bytes| 8 * bytes);
            let modified = bits(MemFlags::STORE).filter(|_| self.reads_slot(data, opcode));
            if let Some(bits) = plain.or(bits(MemFlags::LOAD)).or(modified) {
                read(draft, Part::low(Cell::Slot(object), CELL_BITS), Some(bits));
            }
            output = bits(MemFlags::STORE)
                .map(|bits| draft.output(Place::of(Part::low(Cell::Slot(object), bits), false)));
            self.semantics.folded_address(data, opcode).unwrap_or(base..base + 1)
        } else {
            return Ok(None);
        };
        let mut args: Vec<Arg> =
            slot_address(Operand::imm(0)).into_iter().map(Arg::Fixed).collect();
        args[0] = Arg::Memory { input, output };
        Ok(Some((address, args)))
    }

    fn explicit(
        &mut self,
        draft: &mut Draft,
        data: &InstData,
        opcode: Opcode,
        index: usize,
    ) -> Decoded {
        let operand = &data.operands[index];
        let function = self.function;
        let kind = match operand.kind {
            OperandKind::Reg(RegOperand { reg: Reg::None, .. }) => Operand::using(Reg::None).kind,
            OperandKind::Reg(ref reg) => {
                return self.explicit_register(draft, data, opcode, index, reg);
            }
            OperandKind::Block(_) if opcode.is(Properties::TERMINATOR) || data.is_inline_asm() => {
                fixed("a block")
            }
            OperandKind::Block(block) => {
                let input = draft.input(literal(Literal::Address(block), 1), Some(index), false);
                draft.shape.args.push(Arg::Input(input));
                return Ok(());
            }
            OperandKind::Stack(object) => fixed(self.frame.names[&object]),
            OperandKind::Constant(constant, offset) => {
                fixed(format!("{} + {offset}", function[constant].value).as_str())
            }
            OperandKind::JumpTable(table) => {
                fixed(format!("%jump-table.{}", function[table].id).as_str())
            }
            // Their numbers change from file to file, and they do not change the code.
            OperandKind::Metadata(_) => fixed("metadata"),
            ref kind => kind.clone(),
        };
        draft.shape.args.push(Arg::Fixed(Operand {
            kind,
            target_flags: operand.target_flags,
            comment: None,
        }));
        Ok(())
    }

    fn explicit_register(
        &mut self,
        draft: &mut Draft,
        data: &InstData,
        opcode: Opcode,
        index: usize,
        operand: &RegOperand,
    ) -> Decoded {
        let location =
            self.locate_as(operand, opcode.operand(index).and_then(|info| info.class))?;
        draft.explicit.push(location.place.clone());
        if let Some(ty) = operand
            .reg
            .as_virt()
            .and_then(|vreg| self.function[vreg].ty)
            .filter(|_| opcode.is(Properties::GENERIC))
        {
            draft
                .shape
                .notes
                .push(mirlathe_ir::Annotation { key: "type".into(), value: fixed(ty.0) });
        }
        let arg = if operand.is_def() {
            let nth = draft.output(self.destination(&location));
            draft.writes.push((*operand, location));
            Arg::Output(nth)
        } else {
            let input = draft.input(
                self.read(data, operand, &location)?,
                Some(index),
                location.place.per_lane,
            );
            if self.subtarget.arch() == Some(mirlathe_target::Arch::AArch64)
                && location.place.width() == 16
            {
                draft.inputs[input].elements = sve::read_size(self.subtarget, data, index);
            }
            Arg::Input(input)
        };
        draft.shape.args.push(arg);
        Ok(())
    }

    /// The allocator adds implicit uses of the larger registers around explicit ones, which only keep
    /// those live. All others are inputs.
    fn implicit_uses(&mut self, draft: &mut Draft, data: &InstData, opcode: Opcode) -> Decoded {
        let keeps_old = self
            .subtarget
            .data_flow()
            .is_some_and(|rules| rules.may_keep_old_values(data, opcode.target_flags()));
        let is_open = opcode.is(Properties::CALL | Properties::RETURN) || data.is_inline_asm();
        let active = self.active_mask().unwrap_or_default();
        let mut uses = Vec::new();
        for (index, operand) in
            data.regs().filter(|(_, op)| op.is_use() && op.is_implicit() && op.reg != Reg::None)
        {
            uses.push((index, operand, self.locate(operand)?));
        }
        for (nth, (_, result)) in draft.writes.clone().iter().enumerate().filter(|_| keeps_old) {
            let tied = uses.iter().find(|(_, operand, _)| {
                operand.tied_def == Some(nth as u16)
                    && operand.subreg.is_none()
                    && operand.reg.as_virt().is_some()
            });
            let is_said = uses.iter().any(|(_, operand, location)| {
                !operand.is_undef() && location.place.overlaps(&result.place)
            });
            let from = match tied.filter(|(_, _, location)| !location.place.overlaps(&result.place))
            {
                Some((_, operand, location)) => self.read(data, operand, location)?,
                None if is_said || self.side == Side::After => contents(&result.place),
                None => undefined(result.place.width()),
            };
            let input = draft.input(from, None, false);
            draft.shape.implicit.push((input, Some("the old value".into())));
        }
        for (index, operand, location) in uses {
            let is_listed = self
                .subtarget
                .physical(operand.reg)
                .is_some_and(|reg| opcode.implicit_uses().any(|listed| listed == reg));
            let is_tied = operand.tied_def.is_some();
            let is_around = draft.explicit.iter().any(|place| place.overlaps(&location.place));
            let is_lanes = location.place.overlaps(&active)
                && data.opcode.as_str().starts_with(|first| first != 'S');
            if is_lanes || keeps_old && is_tied || is_around && !(is_listed || is_open || is_tied) {
                continue;
            }
            let input = draft.input(
                self.read(data, operand, &location)?,
                Some(index),
                location.place.per_lane,
            );
            draft.inputs[input].may_be_idle = !(is_listed || is_open || is_tied);
            draft.shape.implicit.push((input, operand.reg.as_phys().filter(|_| !is_tied)));
        }
        Ok(())
    }

    fn implicit_defs(&mut self, draft: &mut Draft, data: &InstData, opcode: Opcode) -> Decoded {
        let results: Vec<Place> =
            draft.writes.iter().map(|(_, location)| location.place.clone()).collect();
        for (_, operand) in
            data.regs().filter(|(_, op)| op.is_def() && op.is_implicit() && op.reg != Reg::None)
        {
            let location = self.locate(operand)?;
            let is_listed = self
                .subtarget
                .physical(operand.reg)
                .is_some_and(|reg| opcode.implicit_defs().any(|listed| listed == reg));
            let is_around = |place: &Place| {
                place.parts.iter().any(|a| location.place.parts.iter().any(|b| a.cell == b.cell))
            };
            let is_known = results
                .iter()
                .chain(draft.outputs.iter().map(|(_, place)| place))
                .any(|place| place.overlaps(&location.place));
            if let Some(offset) = self.semantics.clears_from(data) {
                let upper = Part {
                    offset,
                    width: location.room.saturating_sub(offset),
                    ..location.place.parts[0]
                };
                self.fill(Place::of(upper, false), Literal::Zero);
            } else if is_listed
                || !results.iter().any(is_around) && (!is_known || opcode.is(Properties::CALL))
            {
                let place = self.destination(&location);
                match operand.reg.as_phys() {
                    Some(name) => draft.outputs.push((Output::Named(name), place)),
                    None => drop(draft.output(place)),
                }
                draft.writes.push((*operand, location));
            }
        }
        Ok(())
    }
}

fn is_idle_note(note: &mirlathe_ir::Annotation) -> bool {
    note.key == "debug-instr-number" || matches!(note.value, OperandKind::Metadata(_))
}

/// The operands of a folded access to the start of `base`.
fn slot_address(base: Operand) -> [Operand; 5] {
    [base, Operand::imm(1), Operand::using(Reg::None), Operand::imm(0), Operand::using(Reg::None)]
}
