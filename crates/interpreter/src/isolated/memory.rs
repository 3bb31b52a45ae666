//! The addresses and the memory of an isolated run. Every address but the lowest can be used.

use std::ops::Range;

use mirlathe_ir::{
    FrameState, GlobalContents, Image, Inst, IrName, MemFlags, MemOperand, MemSize, Pointer,
    StackKind, StackObject, ir_tokens,
};
use mirlathe_semantics::values::{self, Bits, Label, Listing, Statement};
use mirlathe_semantics::{Synchronization, stated_alignment};

use super::machine::{Halt, Machine, Ran};
use super::outcome::{Datum, EventKind, Touch};
use super::scenario::Key;
use crate::stop::Cause;

/// No object lies at a lower address.
const FIRST_ADDRESS: u64 = 0x1000;
pub(super) const PRIVATE: Range<u64> = 0x0800_0000..0x1000_0000;
/// Code that is not position-independent can reach these.
const GLOBALS: Range<u64> = 0x1000_0000..0x7000_0000;
pub(super) const STACK_BYTES: u64 = 1 << 26;
const LARGEST_CONSTANT: u64 = 1 << 16;

/// The stack pointer before the function is called.
pub fn stack_top(pointer_bits: u32) -> u64 {
    if pointer_bits == 64 { 0x7ffe_0000_0000 } else { 0xf000_0000 }
}

/// A byte of memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Byte {
    value: u8,
    undefined: u8,
    poison: u8,
    origin: Option<u32>,
    maker: Option<u32>,
    /// How many calls there had been when it was last looked at.
    seen: u32,
}

impl Byte {
    pub(super) const UNDEFINED: Byte =
        Byte { value: 0, undefined: 0xff, poison: 0, origin: None, maker: None, seen: 0 };

    fn of(datum: Datum, nth: u32) -> Byte {
        let Datum { bits, poison, origin, maker } = datum.part(8 * nth, 8);
        Byte {
            value: bits.value as u8,
            undefined: bits.undefined as u8,
            poison: poison as u8,
            origin,
            maker,
            ..Byte::default()
        }
    }

    /// At most 16 as one value, the first lowest.
    pub fn join(bytes: &[Byte]) -> Datum {
        bytes.iter().zip(0..16).fold(Datum::default(), |all, (it, nth)| {
            let bits = Bits { value: it.value.into(), undefined: it.undefined.into() };
            all.with(
                8 * nth,
                8,
                Datum { bits, poison: it.poison.into(), origin: it.origin, maker: it.maker },
            )
        })
    }
}

/// A global, or a constant or table of the function.
pub(super) struct Region {
    range: Range<u64>,
    is_constant: bool,
    image: Option<Image>,
}

/// Where `object` lies in a frame that is laid out, if its row tells.
fn laid_out(listing: &Listing, object: StackObject) -> Option<u64> {
    let (function, convention) = (listing.function(), listing.convention());
    let (row, entry) =
        (&function[object], stack_top(convention.pointer_bits) - convention.pushed_bytes());
    let is_known = row.fixed
        || listing.lifter.frame == FrameState::LaidOut
            && function.info().frame.max_alignment <= convention.stack_alignment;
    is_known.then(|| {
        entry.wrapping_add_signed(row.offset.wrapping_add(listing.frame_origin(row.fixed)))
    })
}

impl Machine<'_> {
    /// Gives the stack objects their addresses, and gives the stack pointer.
    pub(super) fn place_objects(&mut self) -> u64 {
        let (listing, function) = (self.listing, self.listing.function());
        let (top, is_abstract) = (self.run.frame.end, listing.lifter.frame == FrameState::Abstract);
        let (locals, mut next) = (top - STACK_BYTES / 8, top - STACK_BYTES / 4);
        for object in function.stack_objects().filter(|&it| {
            function[it].declared
                && function[it].kind != StackKind::VariableSized
                && function[it].stack_id.is_none()
        }) {
            let (row, given) =
                (&function[object], self.scenario.0.get(&Key::Object(object)).copied());
            let own = || match row.local_offset {
                Some(offset) => locals.wrapping_add_signed(offset),
                None => {
                    next = next.saturating_sub(row.size.saturating_add(256)) & !255;
                    next
                }
            };
            let address = if is_abstract && !row.fixed {
                Some(given.unwrap_or_else(own))
            } else {
                laid_out(listing, object)
            };
            self.state.objects.extend(address.map(|it| (object, it..it.saturating_add(row.size))));
        }
        match is_abstract {
            true => self.bottom(),
            false => top - listing.convention().pushed_bytes(),
        }
    }

    /// Where the stack pointer of a frame that is not laid out begins.
    pub(super) fn bottom(&self) -> u64 {
        self.scenario.0.get(&Key::Bottom).copied().unwrap_or(self.run.frame.end - STACK_BYTES / 2)
    }

    /// The variable at `address`.
    pub(super) fn variable(&self, address: u64) -> Option<Range<u64>> {
        let mut all = self
            .state
            .objects
            .iter()
            .filter(|it| self.run.frame.contains(&address) && it.1.contains(&address));
        all.find(|it| self.listing.function()[it.0].kind != StackKind::SpillSlot)
            .map(|it| it.1.clone())
    }

    /// A callee can reach the variable that `datum` points into.
    pub(super) fn escape(&mut self, datum: Datum) {
        let variable = self
            .variable(datum.bits.value as u64)
            .filter(|it| datum.bits.undefined as u32 == 0 && !self.state.escaped.contains(it));
        self.state.escaped.extend(variable);
    }

    fn private(&mut self, image: Option<Image>) -> u64 {
        let (start, size) =
            (PRIVATE.start + self.state.private_bytes, image.as_ref().map_or(0, |it| it.size));
        self.state.private_bytes += (size + 1).next_multiple_of(64);
        self.state.regions.push(Region { range: start..start + size, is_constant: true, image });
        start
    }

    fn global(&mut self, name: &str) -> u64 {
        let variable = self.listing.ir.and_then(|ir| ir.global_variable(name));
        let size =
            variable.and_then(|it| it.size).filter(|&it| it > 0).unwrap_or(1 << 16).min(1 << 24);
        let used = self
            .scenario
            .0
            .iter()
            .filter(|it| matches!(it.0, Key::Symbol(_)))
            .map(|it| *it.1)
            .max();
        let next = used.map_or(GLOBALS.start, |it| it.saturating_add(1 << 20)).max(
            self.state
                .regions
                .iter()
                .map(|it| it.range.end)
                .max()
                .unwrap_or(0)
                .next_multiple_of(1 << 20),
        );
        let start =
            *self.scenario.0.entry(Key::Symbol(name.to_owned())).or_insert(next.min(GLOBALS.end));
        self.run.symbols.insert(name.to_owned(), start);
        let is_constant = variable.is_some_and(|it| it.is_constant);
        let contents = self
            .listing
            .ir
            .filter(|_| is_constant)
            .and_then(|ir| ir.global_contents(name, LARGEST_CONSTANT));
        let image =
            if let Some(GlobalContents::Defined(image)) = contents { Some(image) } else { None };
        self.state.regions.push(Region {
            range: start..start.saturating_add(size),
            is_constant,
            image,
        });
        start
    }

    pub(super) fn address(&mut self, label: Label) -> Ran<Datum> {
        if let Some(&known) = self.state.labels.get(&label) {
            return Ok(Datum::number(known.into()));
        }
        let (function, bytes) =
            (self.listing.function(), self.listing.convention().pointer_bits as usize / 8);
        let image = |bytes: Vec<u8>| {
            Some(Image { size: bytes.len() as u64, bytes, relocations: Vec::new() })
        };
        let unknown = |what: &str| Halt::new(Cause::Unknown, format!("{what} is not known"));
        let address = match label {
            Label::After(_) => return Ok(Datum::undefined(8 * bytes as u32)),
            Label::Stack(object) => {
                self.state
                    .objects
                    .iter()
                    .find(|it| it.0 == object)
                    .ok_or_else(|| unknown("the place of this object"))?
                    .1
                    .start
            }
            Label::Global(name)
                if self
                    .listing
                    .function()
                    .layout()
                    .all_insts()
                    .take(if name.0.as_str().starts_with(".L") { usize::MAX } else { 0 })
                    .any(|it| self.listing.lifter.label_of(it) == Some(name)) =>
            {
                self.private(None)
            }
            Label::Global(name) => self.global(&name.decoded()),
            Label::ThreadPointer => self.global("the thread"),
            Label::IrBlock(owner, block) => {
                self.global(&format!("{} {}", owner.decoded(), block.decoded()))
            }
            Label::Block(block) if let Some(name) = self.listing.ir_label(block) => {
                self.address(Label::IrBlock(IrName::new(function.name()), name))?.bits.value as u64
            }
            Label::Block(_) => self.private(None),
            Label::GotEntry(name) => {
                let target = self.address(Label::Global(name))?.bits.value;
                self.private(image(target.to_le_bytes()[..bytes].to_vec()))
            }
            Label::Constant(constant) => {
                let is_open = |(_, word): (usize, &str)| matches!(word, "undef" | "poison");
                if self.is_wary() && ir_tokens(&function[constant].value).any(is_open) {
                    return Err(unknown("a part of this constant"));
                }
                let own =
                    Image::parse(&function[constant].value, self.listing.ir, LARGEST_CONSTANT)
                        .filter(|it| it.relocations.is_empty());
                self.private(Some(
                    own.filter(|_| !function[constant].is_target_specific)
                        .ok_or_else(|| unknown("this constant"))?,
                ))
            }
            Label::JumpTable(table) => {
                let (size, is_relative) = self
                    .listing
                    .lifter
                    .jump_table_entry()
                    .ok_or_else(|| unknown("the form of this jump table"))?;
                let targets = function[table]
                    .blocks
                    .iter()
                    .map(|&it| self.address(Label::Block(it)))
                    .collect::<Ran<Vec<_>>>()?;
                let origin =
                    if is_relative { (PRIVATE.start + self.state.private_bytes).into() } else { 0 };
                self.private(image(
                    targets
                        .iter()
                        .flat_map(|it| {
                            it.bits
                                .value
                                .wrapping_sub(origin)
                                .to_le_bytes()
                                .into_iter()
                                .take(size as usize)
                        })
                        .collect(),
                ))
            }
        };
        self.state.labels.insert(label, address);
        Ok(Datum::number(address.into()))
    }

    /// The name of the function at `address`.
    pub(super) fn callee(&self, address: u64) -> String {
        let name = self.state.labels.iter().find_map(|(label, &own)| {
            if let Label::Global(name) = label
                && own == address
            {
                Some::<IrName>(*name)
            } else {
                None
            }
        });
        name.map_or_else(|| format!("{address:#x}"), |it| format!("@{}", it.decoded()))
    }

    fn region(&self, address: u64) -> Option<&Region> {
        self.state.regions.iter().find(|it| it.range.contains(&address))
    }

    /// Takes in the memory that is given for the time after call `call`.
    pub(super) fn take_given(&mut self, call: u32) {
        let given = self.scenario.0.range(Key::Memory(call, 0, 0)..Key::Memory(call + 1, 0, 0));
        for (key, value) in Vec::from_iter(given.map(|(key, &value)| (key.clone(), value))) {
            self.put_given(key, value);
        }
    }

    fn put_given(&mut self, key: Key, value: u64) {
        let Key::Memory(call, address, bytes) = key else { return };
        let datum = Datum { origin: Some(self.input(key)), ..Datum::number(value.into()) };
        for nth in 0..bytes.into() {
            self.state.memory.insert(
                address.wrapping_add(nth.into()),
                Byte { seen: call, ..Byte::of(datum, nth) },
            );
        }
    }

    pub(super) fn byte(&self, address: u64) -> Byte {
        let image = self
            .region(address)
            .and_then(|it| Some((it.image.as_ref()?, address - it.range.start)));
        match image.filter(|(image, at)| {
            image.relocations.iter().all(|it| !(it.0..it.0 + it.1).contains(at))
        }) {
            Some((image, at)) => Byte {
                value: image.bytes.get(at as usize).copied().unwrap_or(0),
                ..Byte::default()
            },
            None if let Some(&known) = self.state.memory.get(&address) => known,
            None if self.run.frame.contains(&address) || PRIVATE.contains(&address) => {
                Byte::UNDEFINED
            }
            None => Byte::default(),
        }
    }

    /// Lets the inventor fill bytes that nothing has looked at: at all, or since the last call.
    fn make_up(&mut self, address: u64, bytes: u32) {
        let (is_in_frame, region) = (self.run.frame.contains(&address), self.region(address));
        // No callee has the address of an argument.
        let is_fixed = address >= self.run.frame.end || region.is_some_and(|it| it.is_constant);
        if self.inventor.is_none()
            || region
                .is_some_and(|it| it.image.as_ref().is_some_and(|it| it.relocations.is_empty()))
        {
            return;
        }
        let range = address..address + u64::from(bytes);
        let is_open = !is_fixed
            && (!is_in_frame
                || self
                    .state
                    .reachable
                    .iter()
                    .any(|it| it.start <= range.start && range.end <= it.end));
        let is_stale = self.state.calls > 0
            && is_open
            && range
                .clone()
                .all(|it| self.state.memory.get(&it).is_none_or(|it| it.seen < self.state.calls));
        let is_new = !is_in_frame && range.clone().all(|it| !self.state.memory.contains_key(&it));
        for call in
            [is_stale.then_some(self.state.calls), is_new.then_some(0)].into_iter().flatten()
        {
            let key = Key::Memory(call, address, bytes as u8);
            if let Some(value) = self.invent(&key, 8 * bytes) {
                return self.put_given(key, value);
            }
        }
    }

    /// Stops unless `inst` may access so many bytes at `address`.
    fn touch(&mut self, inst: Inst, address: Datum, bytes: u32, is_store: bool) -> Ran<u64> {
        let (start, operands) = (
            self.decisive(address, "the address of an access")? as u64,
            &self.listing.function()[inst].memory,
        );
        let wrong = |problem: &str| {
            Err(Halt {
                culprit: address,
                ..Halt::new(Cause::BadAccess, format!("an access at {start:#x} {problem}"))
            })
        };
        let is_named = !operands.is_empty()
            && operands.iter().all(|it| {
                matches!(
                    it.pointer,
                    Some(Pointer::IrValue(_) | Pointer::Global(_) | Pointer::IrConstant(_))
                )
            });
        let (end, floor) = (
            start.saturating_add(bytes.into()),
            self.state.floor.saturating_sub(self.listing.convention().red_zone),
        );
        let is_inside =
            |range: Range<u64>| end <= range.end || !is_store && start.is_multiple_of(bytes.into());
        let is_dynamic = || {
            self.state.objects.iter().all(|it| end <= it.1.start)
                && self
                    .listing
                    .function()
                    .stack_objects()
                    .any(|it| self.listing.function()[it].kind == StackKind::VariableSized)
        };
        if !self.active_mask.is_empty() && start >> 32 == values::PRIVATE >> 32 {
            return Err(Halt::new(
                Cause::Unknown,
                "a wave that runs by itself has no scratch memory",
            ));
        } else if start < FIRST_ADDRESS || end > self.run.frame.end + STACK_BYTES {
            return wrong("goes where no object can be");
        } else if self.run.frame.contains(&start)
            && start < floor
            && self.listing.lifter.frame == FrameState::LaidOut
        {
            return wrong("is below the stack pointer");
        } else if self.is_wary()
            && is_named
            && self.run.frame.contains(&start)
            && !self.variable(start).is_some_and(is_inside)
            && !is_dynamic()
        {
            return wrong("leaves its variable");
        } else if self.is_wary()
            && (PRIVATE.start..GLOBALS.end).contains(&start)
            && !self
                .region(start)
                .is_some_and(|it| is_inside(it.range.clone()) && !(is_store && it.is_constant))
        {
            return wrong("leaves its object, or changes a constant");
        } else if let ([only], true) =
            (&operands[..], self.is_wary() && self.state.touched != Some(self.run.steps.len()))
            && only.bytes().is_none_or(|it| it >= bytes.into())
            && !start.is_multiple_of(self.alignment(only))
        {
            return wrong("lacks the alignment that its memory operand states");
        }
        self.state.touched = Some(self.run.steps.len());
        self.run.touches.push(Touch {
            inst,
            address: start,
            bytes,
            is_store,
            calls: self.state.calls,
            origin: address.origin,
        });
        Ok(start)
    }

    /// The same as [`stated_alignment`], also for pointers, whose width only the target knows.
    fn alignment(&self, access: &MemOperand) -> u64 {
        let mut sized = access.clone();
        if let (MemSize::Type(ty), None) = (access.size, access.bytes())
            && let Some((count, bits)) = self.listing.lifter.elements(ty)
        {
            sized.size = MemSize::Bytes(u64::from(count) * u64::from(bits / 8));
        }
        stated_alignment(&sized)
    }

    /// A wary run stops unless a copy or a fill has the alignment that it states for this `direction`.
    pub(super) fn require_aligned(&self, inst: Inst, direction: MemFlags, start: Datum) -> Ran {
        let mut operands = self.listing.function()[inst].memory.iter();
        let lacks = |it| !(start.bits.value as u64).is_multiple_of(stated_alignment(it));
        if self.is_wary() && operands.any(|it| it.flags.contains(direction) && lacks(it)) {
            let message = "this lacks the alignment that its memory operand states";
            return Err(Halt { culprit: start, ..Halt::new(Cause::BadAccess, message) });
        }
        Ok(())
    }

    fn is_volatile(statement: Option<&Statement>, inst: Inst) -> bool {
        statement.is_some_and(|it| it.ordered.contains(&(inst, Synchronization::Volatile)))
    }

    pub(super) fn load(
        &mut self,
        statement: Option<&Statement>,
        inst: Inst,
        address: Datum,
        bits: u32,
    ) -> Ran<Datum> {
        let (bytes, start) = (bits / 8, self.touch(inst, address, bits / 8, false)?);
        (0..bytes)
            .step_by(8)
            .for_each(|low| self.make_up(start + u64::from(low), 8.min(bytes - low)));
        let all = smallvec::SmallVec::<[Byte; 8]>::from_iter(
            (start..start + u64::from(bytes)).map(|it| self.byte(it)),
        );
        for (at, &byte) in (start..).zip(&all) {
            self.state.memory.insert(at, Byte { seen: self.state.calls, ..byte });
        }
        if Machine::is_volatile(statement, inst) && !self.run.frame.contains(&start) {
            self.event(EventKind::Load(start, bytes), inst, None);
        }
        Ok(Byte::join(&all))
    }

    pub(super) fn store(
        &mut self,
        statement: Option<&Statement>,
        inst: Inst,
        address: Datum,
        value: Datum,
        bits: u32,
    ) -> Ran {
        let (bytes, start) = (bits / 8, self.touch(inst, address, bits / 8, true)?);
        self.put(start, value, bytes);
        if !self.run.frame.contains(&start) || self.variable(start).is_some() {
            self.escape(value);
        } else if self.state.call_frame.is_some()
            || self.listing.function()[inst]
                .memory
                .iter()
                .any(|it| it.pointer == Some(Pointer::Stack))
        {
            self.state.arguments.extend(start..start + u64::from(bytes));
        }
        if Machine::is_volatile(statement, inst) && !self.run.frame.contains(&start) {
            self.event(EventKind::Store(start, bytes), inst, None).stored = Some(value);
        }
        Ok(())
    }

    pub(super) fn put(&mut self, start: u64, value: Datum, bytes: u32) {
        for nth in 0..bytes {
            let (at, new) = (
                start.wrapping_add(nth.into()),
                Byte { seen: self.state.calls, ..Byte::of(value, nth) },
            );
            let old = self.byte(at);
            self.state.written.entry(at).or_insert([old; 2])[1] = new;
            self.state.memory.insert(at, new);
        }
    }

    /// Makes the stack within `range` undefined.
    pub(super) fn abandon(&mut self, range: Range<u64>) {
        self.state.memory.retain(|at, _| !range.contains(at));
        self.state.written.retain(|at, _| !range.contains(at));
        self.state.escaped.retain(|it| !range.contains(&it.start));
        self.state.reachable.retain(|it| !range.contains(&it.start));
    }
}
