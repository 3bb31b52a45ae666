//! The entry, the calls and the exits of an isolated run.

use mirlathe_ir::{Block, FrameState, Inst, MemFlags};
use mirlathe_semantics::values::{
    Boundary, Extension, Field, Label, Role, Statement, mask, signed,
};

use super::machine::{Halt, Machine, Ran};
use super::memory::Byte;
use super::outcome::{Datum, Event, EventKind};
use super::scenario::Key;
use crate::stop::Cause;

const RETURN_ADDRESS: u128 = 0x0700_0000;
/// How many bytes of the stack an event keeps.
const ARGUMENT_BYTES: u64 = 256;
const MOST_COPIED: u128 = 1 << 12;

fn extended(datum: Datum, Extension { from, to, is_signed }: Extension) -> Datum {
    let low = datum.bits.value & mask(from);
    Datum {
        origin: datum.origin,
        ..datum.with(0, to, Datum::number(if is_signed { signed(low, from) as u128 } else { low }))
    }
}

impl Machine<'_> {
    fn link(&self) -> Option<Field> {
        self.listing.named(self.listing.convention().link?)
    }

    pub(super) fn enter(&mut self) -> Ran {
        let (listing, convention) = (self.listing, self.listing.convention());
        let pointer = self.place_objects();
        if listing.lifter.frame == FrameState::Abstract {
            self.run.dynamic = pointer.saturating_sub(1 << 20)..pointer.saturating_add(1);
        }
        self.take_given(0);
        self.enter_wave();
        // LLVM takes the floating-point environment to be the default one, which is zero where it has a place.
        let machine = listing.lifter.machine;
        let places = machine
            .roles()
            .fp_environment
            .named(machine.table)
            .filter_map(|it| listing.lifter.geometry.physical(it));
        places.for_each(|place| place.fields().for_each(|it| self.set_field(it, Datum::number(0))));
        self.stack_pointer
            .into_iter()
            .for_each(|it| self.set_field(it, Datum::number(pointer.into())));
        if let Some(field) =
            convention.thread_pointer.and_then(|it| listing.named(it)).filter(|it| {
                listing.statements().any(|own| {
                    own.transfer.terms.all().any(|term| {
                        own.transfer.terms.node(term).op
                            == mirlathe_semantics::values::Op::Word(it.word)
                    })
                })
            })
        {
            let address = self.address(Label::ThreadPointer)?;
            self.set_field(field, address);
        }
        match self.link() {
            Some(link) => self.set_field(link, Datum::number(RETURN_ADDRESS)),
            None => self.put(
                self.run.frame.end - convention.pushed_bytes(),
                Datum::number(RETURN_ADDRESS),
                convention.pushed_bytes() as u32,
            ),
        }
        for (field, extension) in listing
            .parameters()
            .into_iter()
            .filter_map(|it| Some((it.0.whole(), listing.extension(it.1)?)))
        {
            let given = self.field(field);
            self.set_field(field, extended(given, extension));
        }
        Ok(())
    }

    pub(super) fn event(
        &mut self,
        kind: EventKind,
        inst: Inst,
        boundary: Option<&Boundary>,
    ) -> &mut Event {
        let passed = boundary.map_or(Vec::new(), |it| it.passed.clone());
        let is_call = matches!(kind, EventKind::Call(_));
        for &field in &passed {
            let datum = self.field(field);
            self.escape(datum);
        }
        let pointer = self.stack_pointer.map_or(0, |it| self.field(it).bits.value as u64);
        let limit = self.state.call_frame.unwrap_or(ARGUMENT_BYTES).min(ARGUMENT_BYTES);
        let own = self
            .state
            .arguments
            .drain(..)
            .filter(|_| is_call)
            .map(|it| it.wrapping_sub(pointer))
            .filter(|&it| it < limit);
        let mut arguments = Vec::from_iter(own);
        arguments.sort_unstable();
        arguments.dedup();
        let stack = Vec::from_iter((0..if is_call { ARGUMENT_BYTES } else { 0 }).map(|it| {
            self.state.memory.get(&pointer.wrapping_add(it)).copied().unwrap_or(Byte::UNDEFINED)
        }));
        arguments.chunks(self.listing.convention().pointer_bits as usize / 8).for_each(|it| {
            self.escape(Byte::join(
                &stack[it[0] as usize..][..it.len().min(stack.len() - it[0] as usize)],
            ))
        });
        // What a variable holds shows once a callee can reach it, and so is kept until then.
        let (escaped, frame) =
            (if is_call { self.state.escaped.clone() } else { Vec::new() }, self.run.frame.clone());
        let is_shown = |at: &u64| !frame.contains(at) || escaped.iter().any(|it| it.contains(at));
        let written = match boundary {
            Some(_) => self.state.written.extract_if(.., |at, _| is_shown(at)).collect(),
            None => Default::default(),
        };
        let (step, registers) = (
            self.run.steps.len().saturating_sub(boundary.is_some().into()) as u32,
            self.state.registers.clone(),
        );
        self.run.events.push_mut(Event {
            kind,
            inst,
            step,
            passed,
            registers,
            stored: None,
            arguments,
            stack,
            written,
            escaped,
        })
    }

    fn size(&self, count: Datum) -> Ran<u64> {
        match self.decisive(count, "the size of an access")? {
            size @ ..=MOST_COPIED => Ok(size as u64),
            size if size > self.run.frame.end.into() => Err(Halt {
                culprit: count,
                ..Halt::new(Cause::BadAccess, format!("no object has {size:#x} bytes"))
            }),
            _ => Err(Halt {
                culprit: count,
                ..Halt::new(
                    Cause::Limit,
                    format!("more than {MOST_COPIED} bytes are copied at once"),
                )
            }),
        }
    }

    fn offset(address: Datum, by: u64) -> Datum {
        Datum {
            bits: mirlathe_semantics::values::Bits {
                value: address.bits.value.wrapping_add(by.into()),
                ..address.bits
            },
            ..address
        }
    }

    /// With `is_apart`, nothing is known of a copy between bytes that overlap.
    pub(super) fn copy(
        &mut self,
        inst: Inst,
        [to, from, bytes]: [Datum; 3],
        is_apart: bool,
    ) -> Ran {
        let size = self.size(bytes)?;
        if is_apart && to.bits.value.abs_diff(from.bits.value) < size.into() {
            return Err(Halt::new(Cause::Unknown, "this copy overlaps itself"));
        }
        self.require_aligned(inst, MemFlags::STORE, to)?;
        self.require_aligned(inst, MemFlags::LOAD, from)?;
        let parts =
            Vec::from_iter((0..size).step_by(8).map(|at| (at, 8 * (size - at).min(8) as u32)));
        let values = parts
            .iter()
            .map(|&(at, bits)| self.load(None, inst, Machine::offset(from, at), bits))
            .collect::<Ran<Vec<_>>>()?;
        parts.iter().zip(values).try_for_each(|(&(at, bits), value)| {
            self.store(None, inst, Machine::offset(to, at), value, bits)
        })
    }

    pub(super) fn fill(&mut self, inst: Inst, [to, value, count]: [Datum; 3], bits: u32) -> Ran {
        self.require_aligned(inst, MemFlags::STORE, to)?;
        (0..self.size(count)?).try_for_each(|nth| {
            self.store(None, inst, Machine::offset(to, nth * u64::from(bits / 8)), value, bits)
        })
    }

    /// Does what the C library does for `name`, since code generators turn such calls into moves and back.
    fn library(&mut self, name: &str, inst: Inst) -> Ran<Option<Datum>> {
        let (listing, mut args) = (self.listing, [Datum::default(); 3]);
        if !matches!(name, "@memcpy" | "@memmove" | "@memset") {
            return Ok(None);
        }
        for (arg, field) in args
            .iter_mut()
            .zip(listing.convention().integer_arguments.iter().filter_map(|it| listing.named(it)))
        {
            *arg = self.field(field);
        }
        match name {
            "@memset" => self.fill(inst, [args[0], args[1].part(0, 8), args[2]], 8)?,
            _ => self.copy(inst, args, name == "@memcpy")?,
        }
        Ok(Some(args[0]))
    }

    fn target(&mut self, target: Datum) -> Ran<String> {
        Ok(self.callee(self.decisive(target, "the target of the call")? as u64))
    }

    /// Gives the landing pad if the callee throws.
    pub(super) fn call(
        &mut self,
        block: Block,
        statement: &Statement,
        target: Datum,
    ) -> Ran<Option<Block>> {
        let (listing, name, Role::Boundary(boundary)) =
            (self.listing, self.target(target)?, &statement.role)
        else {
            return Err(Halt::new(Cause::Unknown, "this call has no operands"));
        };
        let pointer = self.stack_pointer.map_or(0, |it| self.field(it).bits.value as u64);
        if listing.lifter.frame == FrameState::LaidOut
            && !pointer.is_multiple_of(listing.convention().stack_alignment)
        {
            return Err(Halt::new(Cause::BadAccess, "the stack is not aligned at the call"));
        }
        if !self.active_mask.is_empty() {
            return Err(Halt::new(Cause::Unknown, "a wave that runs by itself makes no calls"));
        }
        let (result, long_jump) = (self.library(&name, statement.inst)?, self.long_jump(&name));
        if result.is_none() {
            self.event(EventKind::Call(name), statement.inst, Some(boundary));
            (self.state.calls, self.state.reachable) =
                (self.state.calls + 1, self.state.escaped.clone());
            if self.scenario.0.contains_key(&Key::Exits(self.state.calls)) {
                return Err(Halt::done());
            }
        }
        if listing.lifter.frame == FrameState::LaidOut {
            self.abandon(self.run.frame.start..pointer.min(self.run.frame.end));
        }
        if let Some(kept) = &boundary.kept {
            self.state.registers.retain(|word, _| kept.contains(word));
            self.state.kept.extend(
                (!self.state.kept.iter().any(|it| std::rc::Rc::ptr_eq(it, kept)))
                    .then(|| kept.clone()),
            );
        }
        let maker = Some(self.run.steps.len() as u32 - 1);
        boundary.spoiled.iter().for_each(|&it| self.set_field(it, Datum::undefined(it.bits)));
        if let Some(result) = result {
            boundary.received.iter().take(1).for_each(|&it| self.set_field(it, result));
            return Ok(None);
        }
        self.take_given(self.state.calls);
        let pad = listing.blocks[block]
            .successors
            .iter()
            .map(|it| it.0)
            .find(|&it| statement.may_land && listing.function()[it].is_landing_pad());
        let pad = pad.filter(|_| self.given(Key::Throws(self.state.calls), 1).bits.value != 0);
        let unwinder = listing.lifter.machine.roles().unwinder.named(listing.lifter.machine.table);
        let landed = Vec::from_iter(
            unwinder.filter_map(|it| listing.lifter.geometry.physical(it)?.fields().next()),
        );
        let extension = listing
            .callee(statement)
            .and_then(|it| listing.result(it).zip(listing.extension(&it.result)));
        for &field in if pad.is_some() { &landed } else { &boundary.received } {
            let given = self.given(Key::Register(self.state.calls, field.word), field.word_bits);
            let given = extension
                .filter(|it| pad.is_none() && it.0.word == field.word)
                .map_or(given, |it| extended(given, it.1));
            self.set_field(field, Datum { maker, ..given.part(field.low, field.bits) });
        }
        Ok(pad.or_else(|| self.carry_out(long_jump?, block, statement.inst, boundary)))
    }

    /// Returns, or else goes on in `target`.
    pub(super) fn leave(
        &mut self,
        statement: &Statement,
        target: Option<Datum>,
        address: Option<Datum>,
    ) -> Ran<Option<Block>> {
        let (listing, Role::Boundary(boundary)) = (self.listing, &statement.role) else {
            return Err(Halt::new(Cause::Unknown, "this return has no operands"));
        };
        if target.is_some() && !self.active_mask.is_empty() {
            return Err(Halt::new(Cause::Unknown, "a wave that runs by itself makes no calls"));
        } else if listing.lifter.frame == FrameState::LaidOut && self.active_mask.is_empty() {
            self.check_restored(boundary, target.is_some(), address)?;
        }
        let kind = match target {
            Some(target) => EventKind::TailCall(self.target(target)?),
            None => EventKind::Return,
        };
        self.event(kind, statement.inst, Some(boundary));
        Err(Halt::done())
    }

    fn check_restored(
        &mut self,
        boundary: &Boundary,
        is_tail_call: bool,
        address: Option<Datum>,
    ) -> Ran {
        let (listing, top) = (self.listing, self.run.frame.end);
        let pushed = listing.convention().pushed_bytes();
        let address = address.unwrap_or_else(|| match self.link() {
            Some(link) => self.field(link),
            None => Byte::join(&Vec::from_iter((top - pushed..top).map(|it| self.byte(it)))),
        });
        let mut all = vec![("the return address".to_owned(), address, RETURN_ADDRESS)];
        let pointer = top - if is_tail_call { pushed } else { 0 };
        all.extend(
            self.stack_pointer
                .map(|it| ("the stack pointer".to_owned(), self.field(it), pointer.into())),
        );
        for field in listing
            .callee_saved()
            .into_iter()
            .flatten()
            .filter(|it| boundary.passed.iter().all(|own| own.word != it.word))
        {
            if let Some(found) = self.state.registers.get(&field.word).copied() {
                let due = self.given(Key::Register(0, field.word), field.word_bits).bits.value;
                all.push((
                    format!("the callee-saved register {}", Event::name(listing, field)),
                    found.part(field.low, field.bits),
                    due >> field.low & mask(field.bits),
                ));
            }
        }
        match all.into_iter().find(|it| it.1.bits.undefined != 0 || it.1.bits.value != it.2) {
            Some((name, culprit, _)) => Err(Halt {
                culprit,
                ..Halt::new(Cause::NotRestored, format!("{name} is not restored"))
            }),
            None => Ok(()),
        }
    }
}
