//! Calls and returns of a wave. Its stack grows up.

use std::rc::Rc;

use mirlathe_ir::{Block, Inst, StackKind};
use mirlathe_semantics::values::{Bits, Label, Place, Storage, mask};
use mirlathe_targets::PhysReg;
use rustc_hash::FxHashMap;

use super::code::Register;
use super::memory::PRIVATE_BYTES;
use super::routine::{GAP, Listing, Site};
use super::{Wave, WorkGroup};
use crate::link::Code;
use crate::slots::Slot;
use crate::stop::{Cause, Location, Result, undefined};

/// A call that has not returned.
pub(super) struct Frame {
    pub(super) function: usize,
    /// The block, its work, and what of that comes next.
    pub(super) place: Option<(Block, Listing, usize)>,
    pub(super) registers: Vec<Slot>,
    /// In each lane's memory, where the frame begins, where its objects do, and where it ends.
    pub(super) base: u64,
    pub(super) objects: u64,
    pub(super) end: u64,
    pub(super) may_grow: bool,
    site: Rc<Site>,
    /// The registers and the active lanes at the call.
    saved: Vec<Slot>,
    active: u64,
}

impl Wave {
    /// Where the wave is, and the calls that led there.
    pub(super) fn backtrace(&self) -> Vec<Location> {
        let place = |frame: &Frame| {
            let inst = frame
                .place
                .as_ref()
                .and_then(|(_, listing, next)| listing.get(next.checked_sub(1)?)?.0);
            Location { function: frame.function, inst }
        };
        self.frames.iter().rev().map(place).collect()
    }
}

/// `new` in the bits of `mask`, and `old` in the others.
fn merge(new: Slot, old: Slot, mask: u64) -> Slot {
    Slot {
        value: new.value & mask | old.value & !mask,
        undefined: new.undefined & mask | old.undefined & !mask,
    }
}

impl WorkGroup<'_> {
    pub(super) fn site(
        &mut self,
        function: usize,
        inst: Inst,
        preserved: &[PhysReg],
        results: Vec<Place>,
    ) -> Result<Site> {
        let (program, mut kept) = (self.program, FxHashMap::default());
        // The parts of a tuple are in the mask too.
        let words =
            preserved.iter().filter(|&&reg| program.table.sub_registers(reg).nth(2).is_none());
        let places = words.filter_map(|&reg| program.geometry.physical(reg));
        for place in places.chain(program.geometry.named(program.convention.stack_pointer)) {
            for field in place.fields() {
                *kept.entry(field.word).or_insert(Some(0)).get_or_insert(0) |=
                    (mask(field.bits) as u64) << field.low;
            }
        }
        let steady = self.kernel.steady.iter().filter_map(|name| program.geometry.named(name));
        steady
            .chain(results)
            .for_each(|place| kept.extend(place.fields().map(|it| (it.word, None))));
        Ok(Site { kept, return_address: self.address(function, Label::After(inst))? })
    }

    fn stack_pointer(&mut self, function: usize) -> Result<Register> {
        let place =
            self.program.geometry.named(self.program.convention.stack_pointer).unwrap_or_default();
        let field = place
            .fields()
            .next()
            .ok_or_else(|| Cause::Unknown.because("there is no stack pointer"))?;
        self.register(function, field.word)
    }

    /// Begins `function`. Until its frame is laid out, this does the work of its prologue.
    pub(super) fn enter(&mut self, wave: &mut Wave, function: usize, site: Rc<Site>) -> Result<()> {
        if wave.frames.len() >= self.limits.depth {
            return Err(Cause::Limit
                .because(format!("the limit of {} nested calls is reached", self.limits.depth)));
        }
        let (pointer, scale) = (self.stack_pointer(function)?, self.kernel.stack_scale);
        let base = match wave.get(pointer, 0) {
            top if top.undefined as u32 == 0 => u64::from(top.value as u32) / scale,
            _ => return Err(undefined("the stack pointer at the call")),
        };
        let (active, routine) = (self.lanes_for(wave, "the call")?, self.routine(function)?);
        let (code, plan) = (routine.lifter.function, &routine.objects);
        let entry = code
            .layout()
            .entry()
            .ok_or_else(|| Cause::Unknown.because(format!("`{}` has no code", code.name())))?;
        let (info, objects) = (
            &code.info().frame,
            (base + plan.argument_bytes + GAP).next_multiple_of(plan.alignment),
        );
        let (end, is_planned) = match plan.all.iter().map(|it| it.0.end).max() {
            Some(size) => ((objects + size + GAP).next_multiple_of(16), true),
            None => (
                base.saturating_add(info.stack_size.max(plan.argument_bytes))
                    .saturating_add(info.max_alignment),
                false,
            ),
        };
        if end > PRIVATE_BYTES {
            return Err(Cause::Limit.because(format!(
                "the limit of {} MiB of stack for a lane is reached",
                PRIVATE_BYTES >> 20
            )));
        }
        let is_dynamic = code.stack_objects().any(|it| code[it].kind == StackKind::VariableSized);
        let may_grow = is_dynamic
            || code
                .layout()
                .all_insts()
                .any(|it| code[it].operands.iter().any(|it| it.is_register_mask()));
        let moves_pointer = is_planned || !routine.is_laid_out && info.stack_size == 0;
        let (registers, saved) = (Vec::new(), wave.cells.clone());
        self.memory.charge(size_of_val(&saved[..]) as u64)?;
        self.work += saved.len() as u64 / 16;
        if moves_pointer {
            wave.slots(pointer)[0] = Slot::defined(end.next_multiple_of(16) * scale);
        }
        wave.frames.push(Frame {
            function,
            place: None,
            registers,
            base,
            objects,
            end,
            may_grow,
            site,
            saved,
            active,
        });
        self.jump(wave, None, entry)
    }

    fn callee(&self, address: u64) -> Result<usize> {
        match self.symbols.code_at(address) {
            Some(Code::Function(function)) => Ok(function),
            Some(Code::External(name)) => {
                Err(Cause::Unknown.because(format!("`{}` is not in the file", name.decoded())))
            }
            _ => Err(Cause::BadJump
                .because(format!("the call goes to {address:#x}, where no function begins"))),
        }
    }

    pub(super) fn call(&mut self, wave: &mut Wave, inst: Inst, address: u64) -> Result<()> {
        let (callee, caller) =
            (self.callee(address)?, wave.frames.last().map_or(0, |it| it.function));
        let routine = self.routine(caller)?;
        let (lifter, known) = (routine.lifter.clone(), routine.sites.get(&inst).cloned());
        let site = match known {
            Some(site) => site,
            None => {
                let data = &lifter.function[inst];
                let results = data
                    .regs()
                    .filter(|(_, it)| it.is_def())
                    .filter_map(|(_, it)| lifter.place(it));
                let preserved = lifter.preserved_by(data).unwrap_or_default();
                let site = Rc::new(self.site(caller, inst, &preserved, results.collect())?);
                self.routine(caller)?.sites.entry(inst).or_insert(site).clone()
            }
        };
        self.enter(wave, callee, site)
    }

    /// Checks what the epilogue has restored, or else does its work. With `clobbers`, what the callee
    /// was free to change becomes undefined, in the lanes that it ran in.
    fn close(&mut self, wave: &mut Wave, clobbers: bool) -> Result<Option<Frame>> {
        let Some(frame) = wave.frames.last() else { return Ok(None) };
        let is_laid_out = self.routine(frame.function)?.is_laid_out;
        wave.cells.resize(self.cells.size, Slot::UNDEFINED);
        let mut changed = Vec::new();
        for (word, register) in &self.cells.registers {
            let Some(kept) = frame.site.kept.get(word).copied().unwrap_or(Some(0)) else {
                continue;
            };
            for lane in 0..register.width {
                let now = &mut wave.cells[register.first + lane];
                let before =
                    frame.saved.get(register.first + lane).copied().unwrap_or(Slot::UNDEFINED);
                let differs = (now.undefined ^ before.undefined
                    | (now.value ^ before.value) & !before.undefined)
                    & kept;
                if let Storage::Cell(cell) = word.storage
                    && is_laid_out
                    && differs != 0
                {
                    changed.push(self.program.table.register_name(cell));
                }
                *now = match register.width > 1 && frame.active >> lane & 1 == 0 {
                    true if is_laid_out => *now,
                    true => before,
                    false => merge(before, if clobbers { Slot::UNDEFINED } else { *now }, kept),
                };
            }
        }
        if let Some(name) = changed.iter().min() {
            return Err(Cause::NotRestored
                .because(format!("the callee-saved register ${name} is not restored")));
        }
        self.memory.refund(size_of_val(&frame.saved[..]) as u64);
        Ok(wave.frames.pop())
    }

    pub(super) fn return_to(
        &mut self,
        wave: &mut Wave,
        inst: Inst,
        address: Option<Bits>,
    ) -> Result<()> {
        let wanted = wave.frames.last().map(|it| Bits::defined(it.site.return_address.into()));
        if address.is_some() && address != wanted {
            return Err(
                Cause::NotRestored.because("the return address is not the one that the call gave")
            );
        }
        if let Some(frame) = self.close(wave, wave.frames.len() > 1)? {
            wave.private.iter_mut().for_each(|it| it.abandon(frame.base));
            wave.returned_by = wave.frames.is_empty().then_some((frame.function, inst));
        }
        Ok(())
    }

    pub(super) fn tail_call(&mut self, wave: &mut Wave, address: u64) -> Result<()> {
        let callee = self.callee(address)?;
        self.close(wave, false)?.map_or(Ok(()), |frame| self.enter(wave, callee, frame.site))
    }
}
