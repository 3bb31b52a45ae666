//! What each call of a function has of its own: virtual registers and stack objects.

use std::rc::Rc;

use mirlathe_ir::{Block, Entity, FrameState, Function, Operand, StackObject};
use mirlathe_semantics::values::{Lifter, Storage, Word};
use rustc_hash::FxHashMap;

use crate::Interpreter;
use crate::clobbers::Clobbers;
use crate::memory::{Kind, ObjectId};
use crate::slots::{Slot, SlotId};
use crate::stop::{Cause, Result};

/// Stack objects that lie together, each with the slot for its address and its offset.
struct Area {
    name: String,
    bytes: u64,
    members: Vec<(SlotId, u64)>,
}

/// What is known of a function that has been called.
pub(crate) struct Routine<'p> {
    pub(crate) lifter: Rc<Lifter<'p>>,
    /// Where the code for each block begins; with PHIs, for each way into it.
    pub(crate) entries: FxHashMap<(Option<Block>, Block), usize>,
    pub(crate) start: Option<usize>,
    pub(crate) clobbers: Option<Rc<Clobbers>>,
    words: FxHashMap<Word, SlotId>,
    addresses: FxHashMap<StackObject, SlotId>,
    /// The slots of both. A recursive call puts their values aside.
    locals: Vec<SlotId>,
    areas: Vec<Area>,
    /// The fixed objects, with their offsets from the stack pointer before the call.
    fixed: Vec<(SlotId, i64)>,
    /// What the prologue is to do: the room for calls, and how many registers it saves.
    prologue: (u64, usize),
    /// The memory of the areas, for each depth of recursion.
    objects: Vec<Vec<ObjectId>>,
    /// For each call that has not returned, how many locals it has put aside.
    active: Vec<usize>,
    aside: Vec<Slot>,
}

impl<'p> Interpreter<'p> {
    pub(crate) fn routine(&mut self, index: usize) -> Result<&mut Routine<'p>> {
        let routine = match self.routines[index].take() {
            Some(routine) => routine,
            None => Box::new(self.new_routine(index)?),
        };
        Ok(self.routines[index].insert(routine))
    }

    fn new_routine(&mut self, index: usize) -> Result<Routine<'p>> {
        let lifter = Rc::new(self.program.lifter(index)?);
        let (entries, words, addresses, locals, areas, fixed, objects, active, aside) =
            Default::default();
        let prologue = match lifter.frame {
            FrameState::LaidOut => (0, 0),
            _ => (lifter.reserved_call_frame(), self.variadic_registers(index)?),
        };
        let mut routine = Routine {
            prologue,
            lifter,
            entries,
            start: None,
            clobbers: None,
            words,
            addresses,
            locals,
            areas,
            fixed,
            objects,
            active,
            aside,
        };
        self.plan_frame(&self.program.module.functions[index], &mut routine);
        Ok(routine)
    }

    fn plan_frame(&mut self, function: &Function, routine: &mut Routine) {
        let code =
            function.layout().all_insts().map(|inst| &function[inst]).filter(|it| !it.is_debug());
        // Code may reach one object of the local block from the address of another.
        let block = function
            .stack_objects()
            .filter_map(|it| Some((function[it].local_offset?, function[it].size)));
        let (low, high) = block.fold((0, 0), |(low, high): (i64, i64), (offset, size)| {
            (low.min(offset), high.max(offset.saturating_add_unsigned(size)))
        });
        let low = low & -(function.info().frame.max_alignment.clamp(16, 4096) as i64);
        let mut block = Area {
            name: format!("the local objects of `{}`", function.name()),
            bytes: high.abs_diff(low),
            members: Vec::new(),
        };
        let is_abstract = routine.lifter.frame != FrameState::LaidOut;
        let fixed = function
            .stack_objects()
            .filter(|&it| function[it].fixed && is_abstract)
            .map(Entity::Stack);
        for entity in code.flat_map(|data| &data.operands).filter_map(Operand::entity).chain(fixed)
        {
            let Entity::Stack(object) = entity else { continue };
            let data = &function[object];
            let scale = match data.stack_id.map(|it| it.as_str()) {
                None => 1,
                Some("scalable-vector" | "scalable-predicate-vector") => {
                    self.program.geometry.vector_bits / 128
                }
                Some(_) => continue,
            };
            if !data.declared || routine.addresses.contains_key(&object) {
                continue;
            }
            let slot = self.slots.add(Slot::UNDEFINED);
            routine.addresses.insert(object, slot);
            routine.locals.push(slot);
            match data.local_offset {
                _ if data.fixed => routine.fixed.push((slot, data.offset)),
                Some(offset) => block.members.push((slot, offset.abs_diff(low))),
                None => routine.areas.push(Area {
                    name: format!("{} of `{}`", function.name_of(entity), function.name()),
                    bytes: data.size.saturating_mul(scale.into()),
                    members: vec![(slot, 0)],
                }),
            }
        }
        routine.areas.extend((!block.members.is_empty()).then_some(block));
    }

    /// The slot of `word` in a function that has its routine.
    pub(crate) fn word(&mut self, function: usize, word: Word) -> SlotId {
        let (Storage::Virtual(_), Some(routine)) = (word.storage, &mut self.routines[function])
        else {
            return self.slots.cell(word);
        };
        *routine.words.entry(word).or_insert_with(|| {
            let slot = self.slots.add(Slot::UNDEFINED);
            routine.locals.push(slot);
            slot
        })
    }

    /// The slot that holds the address of `object`.
    pub(crate) fn stack_object(&mut self, function: usize, object: StackObject) -> Result<SlotId> {
        let routine = self.routine(function)?;
        routine.addresses.get(&object).copied().ok_or_else(|| {
            let name = routine.lifter.function.name_of(Entity::Stack(object));
            Cause::Unknown.because(format!("{name} is not in the frame's memory"))
        })
    }

    /// Gives a call its registers and objects. `before_call` is where the stack pointer was.
    pub(crate) fn open_frame(&mut self, function: usize, before_call: u64) -> Result<()> {
        let (call_frame, saved) = self.routine(function)?.prologue;
        let before_call = self.save_registers(saved, before_call)?;
        let before_call =
            before_call.wrapping_sub(self.program.convention.frames.first_fixed_offset as u64);
        let Interpreter { routines, slots, memory, .. } = self;
        let Some(routine) = &mut routines[function] else { return Ok(()) };
        let depth = routine.active.len();
        if routine.objects.len() == depth {
            let objects = routine
                .areas
                .iter()
                .map(|it| memory.allocate(Kind::Local, it.bytes, it.name.clone()));
            routine.objects.push(objects.collect::<Result<_>>()?);
        }
        let put_aside = if depth == 0 { 0 } else { routine.locals.len() };
        memory.charge((put_aside * size_of::<Slot>()) as u64)?;
        routine.aside.extend(routine.locals[..put_aside].iter().map(|&slot| slots[slot]));
        routine.active.push(put_aside);
        routine.locals.iter().for_each(|&slot| slots[slot] = Slot::UNDEFINED);
        for (area, &object) in routine.areas.iter().zip(&routine.objects[depth]) {
            memory.revive(object);
            self.jumps += area.bytes / 64;
            area.members.iter().for_each(|&(slot, offset)| {
                slots[slot] = Slot::defined(memory.base(object).wrapping_add(offset))
            });
        }
        let mut lowest = slots[self.stack_pointer].value;
        for &(slot, offset) in &routine.fixed {
            slots[slot] = Slot::defined(before_call.wrapping_add_signed(offset));
            lowest = lowest.min(slots[slot].value);
        }
        if routine.lifter.frame == FrameState::Abstract {
            slots[self.stack_pointer].value =
                lowest.wrapping_sub(call_frame) & !(self.program.convention.stack_alignment - 1);
        }
        let Lifter { machine, function, frame, .. } = *routine.lifter;
        if frame != FrameState::LaidOut && function.info().frame.is_frame_address_taken {
            for &pointer in machine.frame_registers(function, None).iter().take(1) {
                let slot = self.named(machine.table.register_name(pointer));
                self.slots[slot] = Slot::defined(lowest);
            }
        }
        Ok(())
    }

    pub(crate) fn close_frame(&mut self, function: usize) {
        let Interpreter { routines, slots, memory, .. } = self;
        let Some(routine) = &mut routines[function] else { return };
        let Some(put_aside) = routine.active.pop() else { return };
        routine.objects[routine.active.len()].iter().for_each(|&object| memory.end_life(object));
        let values = routine.aside.drain(routine.aside.len() - put_aside..);
        routine.locals.iter().zip(values).for_each(|(&slot, value)| slots[slot] = value);
        memory.refund((put_aside * size_of::<Slot>()) as u64);
    }
}
