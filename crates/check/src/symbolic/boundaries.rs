//! The entry, calls and returns.

use std::rc::Rc;

use mirlathe_ir::{Block, FrameState, Operand};
use mirlathe_semantics::values::{
    Boundary, Extension, Field, Label, Listing, Op, Place, Statement, Storage, Word,
};
use mirlathe_solver::Term;
use mirlathe_targets::Reserved;
use rustc_hash::FxHashSet;

use super::Pair;
use super::addresses::Name;
use super::events::{Input, Key, Meeting, Met};
use super::memory::{History, Memory, Span};
use super::obligations::Claim;
use super::plan::{boundary, written};
use super::state::{Location, State};
use super::value::Value;
use super::walk::{Walk, Walked};
use crate::frames::{Anchor, has_alloca};
use crate::verdict::Side;

/// No call has more bytes of arguments on the stack.
const MOST_ARGUMENTS: u64 = 1 << 16;

/// What a call of the first side says of itself.
pub(super) struct Call {
    kept: Option<Rc<FxHashSet<Word>>>,
    frame: Option<u64>,
    may_land: bool,
}

/// The reserved registers that either side writes, but for those of the frame.
pub(super) fn watched(pair: Pair) -> Vec<Field> {
    let (listing, convention) = (&pair.listings[0], pair.listings[0].convention());
    let (machine, own) =
        (listing.lifter.machine, [convention.stack_pointer, convention.frame_pointer]);
    let own = if machine.waves().is_some() { &[][..] } else { &own };
    let words = pair.listings.iter().flat_map(|it| it.statements()).flat_map(written);
    let mut cells = Vec::from_iter(
        words.filter_map(|it| if let Storage::Cell(cell) = it.storage { Some(cell) } else { None }),
    );
    cells.sort_unstable();
    cells.dedup();
    cells.retain(|&cell| {
        let name = machine.table.register_name(cell);
        machine.subtarget.reserved(cell) == Reserved::Yes
            && !own
                .iter()
                .chain(convention.loop_registers)
                .chain(&convention.link)
                .any(|&it| it == name)
    });
    cells
        .into_iter()
        .filter_map(|it| listing.lifter.geometry.physical(it))
        .flat_map(|it| Vec::from_iter(it.fields()))
        .collect()
}

/// The registers that a side must give back.
fn preserved(listing: &Listing) -> Vec<Field> {
    listing
        .callee_saved()
        .filter(|_| listing.lifter.frame != FrameState::Abstract)
        .unwrap_or_default()
}

/// The words that matter though no operand says so: everywhere, and at the exits.
pub(super) fn implied(listing: &Listing, watched: &[Field]) -> [Vec<Word>; 2] {
    let (convention, machine) = (listing.convention(), listing.lifter.machine);
    let link = convention
        .link
        .filter(|_| listing.lifter.frame == FrameState::LaidOut)
        .and_then(|it| listing.lifter.geometry.named(it))
        .unwrap_or_default();
    let at_exits =
        Vec::from_iter(preserved(listing).into_iter().chain(link.fields()).map(|it| it.word));
    let changed: FxHashSet<Word> = listing.statements().flat_map(written).collect();
    let source = listing.ir.and_then(|ir| ir.function(listing.function().name()));
    let frame = machine
        .frame_registers(listing.function(), source.as_ref())
        .into_iter()
        .map(|it| machine.table.register_name(it));
    let is_reserved = machine
        .table
        .register(convention.frame_pointer)
        .is_some_and(|it| machine.subtarget.reserved(it) == Reserved::Yes);
    let named = frame
        .chain([convention.stack_pointer])
        .chain(is_reserved.then_some(convention.frame_pointer))
        .filter_map(|it| listing.named(it));
    let everywhere = named
        .chain(watched.iter().copied())
        .chain(listing.active_mask().into_iter().flatten())
        .map(|it| it.word)
        .chain(at_exits.iter().copied().filter(|it| !changed.contains(it)));
    [everywhere.collect(), at_exits]
}

impl Walk<'_> {
    pub(super) fn entry_memory(&mut self) -> Memory {
        let name = self.symbol(Name::EntryMemory, 64);
        self.memories.add(History::Unknown(name))
    }

    /// What `field` held at the entry.
    pub(super) fn at_entry(&mut self, field: Field) -> Value {
        let word = self.symbol(Name::Entry(field.word), field.word_bits);
        self.values.extract(word.into(), field.low, field.bits)
    }

    /// `value` with the extension that the calling convention promises.
    fn extended(&mut self, value: Value, Extension { from, to, is_signed }: Extension) -> Value {
        let to = to.min(self.values.bits(value));
        if from >= to {
            return value;
        }
        let low = self.values.extract(value, 0, from);
        let low = self.values.make(if is_signed { Op::SExt } else { Op::ZExt }, to, &[low]);
        self.values.insert(value, 0, low)
    }

    /// Where the return address is at the entry, and must be at a tail call.
    pub(super) fn link(&mut self) -> Result<Place, Span> {
        let (convention, base) = (self.listing().convention(), self.anchor(Anchor::Top));
        let bytes = convention.pushed_bytes() as i32;
        convention.link.and_then(|name| self.listing().lifter.geometry.named(name)).ok_or(Span {
            base,
            offset: -bytes,
            bytes,
        })
    }

    pub(super) fn enter(&mut self, state: &mut State, entry: Block) {
        let (listing, bits) = (self.listing(), self.pointer_bits());
        for &word in &self.plan().live[entry] {
            let Storage::Cell(cell) = word.storage else { continue };
            let field = listing
                .lifter
                .geometry
                .physical(cell)
                .and_then(|it| it.fields().nth(word.index as usize));
            field
                .into_iter()
                .for_each(|it| _ = state.locations.insert(Location::Word(word), self.at_entry(it)));
        }
        let first = &self.pair.listings[Side::Before];
        for (field, parameter) in first
            .parameters()
            .into_iter()
            .filter(|it| state.locations.contains_key(&Location::Word(it.0.word)))
            .collect::<Vec<_>>()
        {
            let value = self.at_entry(field);
            let value = first.extension(parameter).map_or(value, |it| self.extended(value, it));
            state.set_field(&mut self.values, field, value);
        }
        state.locations.insert(Location::Word(self.stack_word), self.first_stack_pointer().into());
        if let Some((field, Ok(address))) = listing
            .convention()
            .thread_pointer
            .and_then(|it| listing.named(it))
            .map(|it| (it, self.label(Label::ThreadPointer)))
        {
            state.set_field(&mut self.values, field, address);
        }
        let address = self.symbol(Name::ReturnAddress, bits).into();
        match self.link() {
            Ok(place) => {
                let mut low = 0;
                for field in place.fields() {
                    let part = self.values.extract(address, low, field.bits);
                    state.set_field(&mut self.values, field, part);
                    low += field.bits;
                }
            }
            Err(span) if listing.lifter.frame != FrameState::Abstract => {
                state.set_cells(&mut self.values, span, address)
            }
            Err(_) => {}
        }
    }

    pub(super) fn passed(&mut self, state: &State, boundary: &Boundary) -> Vec<(Input, Value)> {
        let fields = Vec::from_iter(boundary.passed.iter().chain(&self.watched).copied());
        fields.into_iter().map(|it| (Input::Register(it), self.handed_over(state, it))).collect()
    }

    /// What must be the same in two calls, beyond their values.
    fn check_calls(&mut self, met: &Met, statement: &Statement) -> Walked {
        let flags =
            |operands: &[Operand]| Vec::from_iter(operands.iter().filter_map(|it| it.target_flags));
        let (own, before) = (
            &self.listing().function()[statement.inst],
            self.pair.listings[Side::Before].function(),
        );
        let mut others = met.partners.iter().filter_map(|it| self.reference.events[it.0].inst);
        // Hexagon's extenders come and go.
        let is_same = |other: mirlathe_ir::Inst| {
            self.pair.selects()
                || flags(&before[other].operands) == flags(&own.operands)
                || self.listing().convention().pointer_bits == 32
        };
        let machine = &self.listing().lifter.machine;
        let is_saved_for = |other: mirlathe_ir::Inst| {
            self.pair.frames.is_laid_out[Side::After]
                || super::contracts::names_what_is_saved(machine, &before[other], own)
        };
        if self.is_first() {
            Ok(())
        } else if !others.clone().all(is_saved_for) {
            self.doubt("this call no longer names a register that must be saved for it")
        } else if others.all(is_same) {
            Ok(())
        } else {
            self.doubt("this call reaches its symbol in another way")
        }
    }

    pub(super) fn call(
        &mut self,
        block: Block,
        state: &mut State,
        statement: &Statement,
        target: Value,
    ) -> Walked {
        let Some(boundary) = boundary(statement) else {
            return self.doubt("this call has no operands");
        };
        let (listing, is_laid_out) = (self.listing(), self.pair.frames.is_laid_out);
        self.check_unwinding(state, statement);
        if let Some(result) = self.library(state, statement, target)? {
            self.clobber(state, boundary);
            let own = boundary
                .received
                .iter()
                .filter(|it| listing.named(listing.convention().integer_results[0]) == Some(**it));
            own.for_each(|&it| state.set_field(&mut self.values, it, result));
            return Ok(());
        }
        let (area, pointer) = (self.arguments(state), self.stack_pointer(state));
        let argument = move |walk: &mut Walk, state: &State, input: Input| {
            let (Input::Argument(offset), Some(area)) = (input, area) else { return None };
            Some(state.in_cells(
                &mut walk.values,
                Span { offset: area.offset + offset, bytes: 4, ..area },
            ))
        };
        let bytes = state.call_frame.filter(|_| area.is_some() && self.is_first()).unwrap_or(0);
        if bytes > MOST_ARGUMENTS {
            return self.doubt("this call has too many arguments");
        }
        let arguments = (0..bytes as i32).step_by(4).map(Input::Argument);
        let mut inputs =
            Vec::from_iter(arguments.filter_map(|it| Some((it, argument(self, state, it)?))));
        inputs.extend(self.passed(state, boundary));
        // Where the arguments are memory, both sides must have them in one place.
        let is_shared =
            area.is_none() && (is_laid_out[0] == is_laid_out[1] || has_alloca(listing.function()));
        let frame_pointer =
            listing.named(listing.convention().frame_pointer).filter(|_| is_laid_out[Side::Before]);
        let chain =
            frame_pointer.map(|it| (Input::Register(it), state.field(&mut self.values, it)));
        inputs.extend(chain.filter(|it| {
            !self.is_first()
                || Some(self.span(it.1.term, 0)).is_some_and(|it| self.stack.is_base(it.base))
        }));
        let unwinder = listing.lifter.machine.roles().unwinder.named(listing.lifter.machine.table);
        let mut landed = Vec::from_iter(
            unwinder
                .filter_map(|it| listing.lifter.geometry.physical(it)?.fields().next())
                .map(Field::whole)
                .filter(|_| statement.may_land),
        );
        landed.dedup_by_key(|it| it.word);
        let results = Vec::from_iter(boundary.received.iter().chain(&self.watched).copied());
        let meeting = Meeting::new(Key::Call)
            .with_operands([target].into_iter().chain(is_shared.then_some(pointer.into())))
            .with_inputs(inputs)
            .with_results(results.iter().map(|&it| (Input::Register(it), it.bits)))
            .with_results(
                (0..)
                    .map(Input::Operand)
                    .zip([1].into_iter().chain(landed.iter().map(|it| it.bits)))
                    .filter(|_| statement.may_land),
            )
            .writing_memory_if(true)
            .or_else(&argument);
        let mut met = self.meet(state, meeting)?;
        self.check_calls(&met, statement)?;
        self.note_call(state, statement, &met)?;
        if let Some((signature, true)) = listing.callee(statement).map(|it| (it, self.is_first()))
            && let Some((field, extension)) =
                listing.result(signature).zip(listing.extension(&signature.result))
            && let Some(nth) = results.iter().position(|it| (it.word, it.low) == (field.word, 0))
        {
            met.results[nth] = self.extended(met.results[nth], extension);
            self.sharpen(nth, met.results[nth]);
        }
        self.clobber(state, boundary);
        if let Some([throws, given @ ..]) =
            met.results.get(results.len()..).filter(|_| statement.may_land)
        {
            self.land(
                block,
                state,
                throws.term,
                &Vec::from_iter(landed.into_iter().zip(given.iter().copied())),
            )?;
        }
        results
            .into_iter()
            .zip(met.results)
            .for_each(|(field, value)| state.set_field(&mut self.values, field, value));
        Ok(())
    }

    /// The first side notes what its callee keeps and is given. The second side's callee is the same.
    fn note_call(&mut self, state: &mut State, statement: &Statement, met: &Met) -> Walked {
        let (mut bytes, alignment) =
            (state.call_frame.unwrap_or(0), self.listing().convention().stack_alignment);
        if self.is_first() {
            let kept = boundary(statement).and_then(|it| it.kept.clone());
            self.reference.calls.extend(met.partners.iter().map(|it| {
                (
                    it.0,
                    Call {
                        kept: kept.clone(),
                        frame: state.call_frame,
                        may_land: statement.may_land,
                    },
                )
            }));
        } else {
            for Call { kept, frame, may_land } in
                met.partners.iter().filter_map(|it| self.reference.calls.get(&it.0))
            {
                let is_framed = self.pair.frames.is_laid_out[Side::After]
                    || frame.is_some() == state.call_frame.is_some()
                        && *frame <= state.call_frame.map(|it| it.next_multiple_of(alignment));
                if !is_framed || *may_land != statement.may_land {
                    return self.doubt("this call has another frame or landing pad");
                }
                let own = boundary(statement).and_then(|it| it.kept.as_ref());
                if own.zip(kept.as_ref()).is_none_or(|(own, kept)| !own.is_subset(kept)) {
                    return self.doubt("a call is said to preserve more registers");
                }
                bytes = bytes.max(frame.unwrap_or(0));
            }
        }
        if self.pair.frames.is_laid_out == [false, true] && !self.is_first() {
            self.check_call_frame(state, bytes)?;
        }
        let pointer = self.stack_pointer(state);
        let area = self.span(pointer, 0);
        let end = if self.pair.frames.is_laid_out[self.side] {
            area.offset + bytes as i32
        } else {
            i32::MAX / 2
        };
        if self.pair.frames.is_laid_out[self.side] || self.arguments(state).is_some() {
            state.forget_cells_below(&mut self.values, area.base, end);
        }
        Ok(())
    }

    pub(super) fn clobber(&mut self, state: &mut State, boundary: &Boundary) {
        if let Some(kept) = &boundary.kept {
            let is_lost =
                |word: &Word| matches!(word.storage, Storage::Cell(_)) && !kept.contains(word);
            self.values.graph().spend(state.locations.len() / 16);
            state.locations.retain(|it, _| !matches!(it, Location::Word(word) if is_lost(word)));
        }
        boundary.spoiled.iter().for_each(|&it| state.forget_field(&mut self.values, it));
    }

    fn land(
        &mut self,
        block: Block,
        state: &mut State,
        throws: Term,
        given: &[(Field, Value)],
    ) -> Walked {
        let successors = self.listing().blocks[block].successors.iter().map(|it| it.0);
        let [pad] =
            Vec::from_iter(successors.filter(|&it| self.listing().function()[it].is_landing_pad()))
                [..]
        else {
            return self.doubt("this call has several landing pads");
        };
        let Some(mut taken) = self.fork(state, throws) else { return Ok(()) };
        given.iter().for_each(|&(field, value)| taken.set_field(&mut self.values, field, value));
        // The unwinder closes the call frame.
        if taken.call_frame.take().is_some() && self.arguments(&taken).is_some() {
            taken
                .locations
                .insert(Location::Word(self.stack_word), self.first_stack_pointer().into());
        }
        self.edge(block, pad, taken)
    }

    pub(super) fn tail_call(
        &mut self,
        mut state: State,
        statement: &Statement,
        target: Value,
    ) -> Walked {
        if let Some(results) = self.as_plain_call(&mut state, statement, target)? {
            return self.exit(state, statement, Meeting::new(Key::Return), Some(results), None);
        }
        let address = self.return_address(&state);
        self.exit(
            state,
            statement,
            Meeting::new(Key::TailCall).with_operands([target]),
            None,
            address,
        )
    }

    /// Where a return would go that names no address, if the frame is laid out.
    fn return_address(&mut self, state: &State) -> Option<Value> {
        match self.link() {
            _ if !self.pair.frames.is_laid_out[self.side] => None,
            Ok(place) => {
                let parts =
                    Vec::from_iter(place.fields().map(|it| state.field(&mut self.values, it)));
                Some(self.values.row(&parts))
            }
            Err(span) => Some(state.in_cells(&mut self.values, span)),
        }
    }

    pub(super) fn leave(
        &mut self,
        state: State,
        statement: &Statement,
        address: Option<Value>,
    ) -> Walked {
        let address =
            address.or_else(|| self.wave.is_one().then(|| self.return_address(&state))?);
        self.exit(state, statement, Meeting::new(Key::Return), None, address)
    }

    /// `results` take the place of what `statement` passes.
    fn exit(
        &mut self,
        mut state: State,
        statement: &Statement,
        meeting: Meeting,
        results: Option<Vec<(Input, Value)>>,
        address: Option<Value>,
    ) -> Walked {
        let Some(boundary) = boundary(statement) else {
            return self.doubt("this return has no operands");
        };
        let (frame, bits) = (self.listing().lifter.frame, self.pointer_bits());
        let mut inputs = results.unwrap_or_else(|| self.passed(&state, boundary));
        let pushed = if meeting.key == Key::TailCall {
            self.listing().convention().pushed_bytes()
        } else {
            0
        };
        let pointer = self.listing().named(self.listing().convention().stack_pointer);
        if self.pair.frames.is_laid_out == [false, true] {
            if !self.is_first() {
                let top = self.anchor(Anchor::Top);
                let due =
                    self.start_of(Span { base: top, offset: -(pushed as i32), bytes: 0 }).into();
                let own = Vec::from_iter(
                    preserved(self.listing())
                        .into_iter()
                        .filter(|it| boundary.passed.iter().all(|passed| passed.word != it.word)),
                );
                let own = Vec::from_iter(
                    own.into_iter()
                        .map(|it| (it, self.at_entry(it)))
                        .chain(pointer.map(|it| (it, due))),
                );
                for (field, due) in own {
                    let found = state.field(&mut self.values, field);
                    (found != due).then(|| {
                        self.oblige(state.path, Claim::Same(Input::Register(field), [due, found]))
                    });
                }
            }
        } else {
            for field in preserved(self.listing()).into_iter().chain(pointer.filter(|_| {
                frame != FrameState::Abstract || !has_alloca(self.listing().function())
            })) {
                let value = state.field(&mut self.values, field);
                // Where neither side shows its stage, the registers that the first overwrites are free.
                let is_free = frame == FrameState::Unstated
                    && self.is_first()
                    && Some(field) != pointer
                    && value != self.at_entry(field);
                inputs.extend((!is_free).then_some((Input::Register(field), value)));
            }
        }
        let due = self.symbol(Name::ReturnAddress, bits).into();
        if self.pair.frames.is_laid_out == [true; 2] {
            inputs.extend(address.map(|it| (Input::ReturnAddress, it)));
        } else if let Some(found) = address.filter(|&it| it != due && !self.is_first()) {
            self.oblige(state.path, Claim::Same(Input::ReturnAddress, [due, found]));
        } else if address
            .is_some_and(|it| self.values.solver.on_path(state.path, it.term) != due.term)
            && self.is_first()
        {
            return self.doubt("this may return elsewhere than to its caller");
        }
        let met = self.meet(&mut state, meeting.with_inputs(inputs).with_memory())?;
        self.check_calls(&met, statement)
    }
}
