//! Calls and returns, with what they promise about registers.

use mirlathe_ir::{FrameState, Inst, Symbol};
use mirlathe_semantics::Machine;
use mirlathe_semantics::values::{Label, Word};
use mirlathe_targets::{PhysReg, Table};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::execute::Next;
use crate::link::Code;
use crate::slots::{Slot, SlotId};
use crate::stop::{Cause, Location, Result};
use crate::{Ending, Interpreter, library};

/// The registers that a callee keeps.
struct Mask {
    /// Each word, with the widest of them that has it.
    preserved: Vec<(SlotId, PhysReg)>,
    /// Those, and the reserved ones.
    spared: FxHashSet<Word>,
    /// The other slots among the first `seen` of the physical ones.
    clobbered: Vec<SlotId>,
    seen: usize,
}

struct Site {
    mask: usize,
    /// Whether it has a mask. A call of outlined code has none, and its operands tell all.
    clobbers: bool,
    results: Vec<SlotId>,
    return_address: u64,
}

#[derive(Default)]
pub(crate) struct Calls {
    masks: Vec<Mask>,
    mask_numbers: FxHashMap<Vec<PhysReg>, usize>,
    sites: Vec<Site>,
    /// The preserved registers at each call that has not returned.
    saved: Vec<Slot>,
    link: Option<SlotId>,
}

/// A call that has not returned.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    pub(crate) function: usize,
    site: usize,
    /// The micro-operation that made the call.
    caller: Option<usize>,
    /// The stack pointer before the call.
    stack_pointer: u64,
    is_laid_out: bool,
}

fn registers(table: Table, names: &[Symbol]) -> Vec<PhysReg> {
    names.iter().filter_map(|name| table.register(name.as_str())).collect()
}

/// Whether no call clobbers `cell`, whatever its mask says.
pub(crate) fn is_steady(machine: &Machine, cell: PhysReg) -> bool {
    let roles = machine.roles();
    [roles.stack_pointer, roles.fp_environment, roles.zero]
        .iter()
        .any(|it| it.contains(machine.table, cell))
        || machine.subtarget.may_be_reserved(cell)
}

impl Interpreter<'_> {
    fn mask(&mut self, function: usize, registers: Vec<PhysReg>) -> Result<usize> {
        if let Some(&number) = self.calls.mask_numbers.get(&registers) {
            return Ok(number);
        }
        let (program, machine) = (self.program, self.routine(function)?.lifter.machine);
        let words = |reg| {
            program
                .geometry
                .physical(reg)
                .into_iter()
                .flat_map(|place| Vec::from_iter(place.fields().map(|it| it.word)))
        };
        let (mut spared, mut preserved) = (FxHashSet::default(), Vec::new());
        let mut widest_first = registers.clone();
        widest_first.sort_by_cached_key(|&reg| {
            let place = program.geometry.physical(reg);
            place.map(|it| (it.0.len(), std::cmp::Reverse(it.bits())))
        });
        for (reg, word) in widest_first.iter().flat_map(|&reg| words(reg).map(move |it| (reg, it)))
        {
            let slot = self.slots.cell(word);
            if spared.insert(word) && slot != self.stack_pointer && Some(slot) != self.calls.link {
                preserved.push((slot, reg));
            }
        }
        spared.extend(
            program.geometry.cells().filter(|&cell| is_steady(&machine, cell)).flat_map(words),
        );
        self.calls.masks.push(Mask { preserved, spared, clobbered: Vec::new(), seen: 0 });
        self.calls.mask_numbers.insert(registers, self.calls.masks.len() - 1);
        Ok(self.calls.masks.len() - 1)
    }

    pub(crate) fn call_site(&mut self, function: usize, inst: Inst) -> Result<usize> {
        let lifter = self.routine(function)?.lifter.clone();
        let data = &lifter.function[inst];
        let defs = data.regs().filter(|(_, it)| it.is_def() && it.reg.as_phys().is_some());
        let places = Vec::from_iter(defs.filter_map(|(_, it)| lifter.place(it)));
        let preserved = lifter.preserved_by(data);
        let site = Site {
            clobbers: preserved.is_some(),
            mask: self.mask(function, preserved.unwrap_or_default())?,
            results: places.iter().flat_map(|place| self.slots.of(place)).collect(),
            return_address: self.linker().address(function, Label::After(inst))?,
        };
        self.calls.sites.push(site);
        Ok(self.calls.sites.len() - 1)
    }

    /// Sets the stack pointer and the return address as they are just after a call.
    fn hand_over(&mut self, stack_pointer: u64, site: usize) -> Result<()> {
        let (address, pushed) = (
            Slot::defined(self.calls.sites[site].return_address),
            self.program.convention.pushed_bytes(),
        );
        let top = stack_pointer.wrapping_sub(pushed);
        self.slots[self.stack_pointer] = Slot::defined(top);
        match self.calls.link {
            Some(link) => self.slots[link] = address,
            None => self.memory.store(top, pushed, address, top)?,
        }
        Ok(())
    }

    /// Calls `function` from outside.
    pub(crate) fn start(&mut self, function: usize) -> Result<Next> {
        self.calls.link = self.program.convention.link.map(|name| self.named(name));
        let lifter = self.routine(function)?.lifter.clone();
        let preserved = match &lifter.function.info().callee_saved_registers {
            Some(names) => registers(self.program.table, names),
            None => lifter.machine.subtarget.callee_saved().unwrap_or_default().to_vec(),
        };
        let mask = self.mask(function, preserved)?;
        // Undefined values that differ, so that it shows if one takes another's place.
        for (nth, &(slot, _)) in (1..).zip(&self.calls.masks[mask].preserved) {
            if self.slots[slot] == Slot::CLOBBERED {
                self.slots[slot].value = 0x0123_4567_89ab_cdef_u64.wrapping_mul(2 * nth + 1);
            }
        }
        let return_address =
            self.linker().address(function, Label::After(Inst::from_u32(u32::MAX - 1)))?;
        let site = self
            .calls
            .sites
            .iter()
            .position(|it| it.return_address == return_address)
            .unwrap_or_else(|| {
                self.calls.sites.push(Site {
                    mask,
                    clobbers: false,
                    results: Vec::new(),
                    return_address,
                });
                self.calls.sites.len() - 1
            });
        self.hand_over(self.slots[self.stack_pointer].value, site)?;
        self.push_frame(function, site, None)?;
        self.enter(Code::Function(function))
    }

    fn push_frame(&mut self, function: usize, site: usize, caller: Option<usize>) -> Result<()> {
        if self.frames.len() >= self.limits.depth {
            return Err(Cause::Limit
                .because(format!("the limit of {} nested calls is reached", self.limits.depth)));
        }
        let top = self.defined(self.stack_pointer, "the stack pointer at the call")?;
        let Calls { masks, sites, saved, .. } = &mut self.calls;
        saved.extend(masks[sites[site].mask].preserved.iter().map(|it| self.slots[it.0]));
        self.memory.abandon_stack(top);
        let stack_pointer = top.wrapping_add(self.program.convention.pushed_bytes());
        self.frames.push(Frame { function, site, caller, stack_pointer, is_laid_out: false });
        Ok(())
    }

    fn callee(&self, address: u64) -> Result<Code> {
        match self.symbols.code_at(address) {
            Some(code @ (Code::Function(_) | Code::External(_))) => Ok(code),
            _ => Err(Cause::BadJump
                .because(format!("the call goes to {address:#x}, where no function begins"))),
        }
    }

    pub(crate) fn call(&mut self, site: usize, address: u64) -> Result<Next> {
        let callee = self.callee(address)?;
        self.push_frame(self.current(), site, Some(self.at))?;
        // What goes wrong before the callee's first instruction is the call's fault.
        self.enter(callee).inspect_err(|_| _ = self.frames.pop())
    }

    /// Runs `callee` in the newest frame.
    fn enter(&mut self, callee: Code) -> Result<Next> {
        let (last, before_call) =
            (self.frames.len() - 1, self.frames[self.frames.len() - 1].stack_pointer);
        let function = match callee {
            Code::Function(function) => function,
            Code::External(name) if let Some(ending) = library::call(self, name, before_call)? => {
                return Ok(Next::End(ending));
            }
            _ => return Ok(self.pop_frame()),
        };
        let routine = self.routine(function)?;
        let is_laid_out = routine.lifter.frame == FrameState::LaidOut;
        let start = match (routine.start, routine.lifter.function.layout().entry()) {
            (Some(start), _) => start,
            (None, Some(entry)) => self.entry(function, None, entry)?,
            (None, None) => {
                return Err(Cause::Unknown
                    .because(format!("`{}` has no code", routine.lifter.function.name())));
            }
        };
        self.routine(function)?.start = Some(start);
        self.open_frame(function, before_call)?;
        (self.frames[last].function, self.frames[last].is_laid_out) = (function, is_laid_out);
        Ok(Next::At(start))
    }

    /// Checks what the epilogue has restored, or else does its work. It is to leave the stack
    /// pointer `pushed` bytes below where it was before the call.
    fn leave(&mut self, pushed: u64) -> Result<Frame> {
        let frame = self.frames[self.frames.len() - 1];
        let Calls { masks, sites, saved, .. } = &self.calls;
        let (site, wanted) = (&sites[frame.site], frame.stack_pointer.wrapping_sub(pushed));
        let preserved = &masks[site.mask].preserved;
        for (&(slot, reg), &before) in preserved.iter().zip(&saved[saved.len() - preserved.len()..])
        {
            // A slot may hold more bits than a register has.
            let [now, then] = [self.slots[slot], before]
                .map(|it| Slot::join([it; 2], self.program.convention.pointer_bits));
            if now == then || site.results.contains(&slot) {
                continue;
            }
            if frame.is_laid_out {
                let name = self.program.table.register_name(reg);
                return Err(Cause::NotRestored
                    .because(format!("the callee-saved register ${name} is not restored")));
            }
            self.slots[slot] = before;
        }
        if frame.is_laid_out && self.defined(self.stack_pointer, "the stack pointer")? != wanted {
            let offset = self.slots[self.stack_pointer].value.wrapping_sub(wanted) as i64;
            let (bytes, side) = (offset.unsigned_abs(), if offset < 0 { "low" } else { "high" });
            return Err(Cause::NotRestored.because(format!(
                "the stack pointer is not restored: it is {bytes} bytes too {side}"
            )));
        }
        self.close_frame(frame.function);
        Ok(frame)
    }

    fn check_return_address(&self, address: Slot) -> Result<()> {
        let wanted = self
            .frames
            .last()
            .map(|frame| Slot::defined(self.calls.sites[frame.site].return_address));
        match wanted == Some(address) {
            true => Ok(()),
            false => {
                Err(Cause::NotRestored
                    .because("the return address is not the one that the call gave"))
            }
        }
    }

    pub(crate) fn return_to(&mut self, address: Option<Slot>) -> Result<Next> {
        self.leave(0)?;
        address.map_or(Ok(()), |address| self.check_return_address(address))?;
        Ok(self.pop_frame())
    }

    pub(crate) fn tail_call(&mut self, address: u64) -> Result<Next> {
        let (callee, pushed) = (self.callee(address)?, self.program.convention.pushed_bytes());
        let frame = self.leave(pushed)?;
        match self.calls.link {
            _ if !frame.is_laid_out => self.hand_over(frame.stack_pointer, frame.site)?,
            Some(link) => self.check_return_address(self.slots[link])?,
            None => {
                let address = self.memory.try_load(self.slots[self.stack_pointer].value, pushed, 0);
                self.check_return_address(address.unwrap_or(Slot::UNDEFINED))?;
            }
        }
        self.memory.abandon_stack(self.slots[self.stack_pointer].value);
        self.enter(callee)
    }

    /// Goes back to the caller, which finds undefined what the callee was free to change.
    fn pop_frame(&mut self) -> Next {
        let Some(frame) = self.frames.pop() else { return Next::At(self.at + 1) };
        let Calls { masks, sites, saved, .. } = &mut self.calls;
        let (site, slots) = (&sites[frame.site], &mut self.slots);
        let mask = &mut masks[site.mask];
        saved.truncate(saved.len() - mask.preserved.len());
        slots[self.stack_pointer] = Slot::defined(frame.stack_pointer);
        self.memory.abandon_stack(frame.stack_pointer);
        if site.clobbers {
            let new = slots.physical[mask.seen..].iter().filter(|it| !mask.spared.contains(&it.0));
            mask.clobbered.extend(new.map(|it| it.1));
            mask.seen = slots.physical.len();
            let results = smallvec::SmallVec::<[Slot; 8]>::from_iter(
                site.results.iter().map(|&slot| slots[slot]),
            );
            mask.clobbered.iter().for_each(|&slot| slots[slot] = Slot::CLOBBERED);
            site.results.iter().zip(results).for_each(|(&slot, value)| slots[slot] = value);
        }
        match frame.caller {
            Some(call) => Next::At(call + 1),
            None => Next::End(Ending::Returned(self.location(frame.function, self.at))),
        }
    }

    /// Where the run is, and the calls that led there.
    pub(crate) fn backtrace(&self) -> Vec<Location> {
        let frames = self.frames.iter().rev();
        let places =
            std::iter::once(self.at).chain(frames.clone().filter_map(|frame| frame.caller));
        frames.zip(places).map(|(frame, at)| self.location(frame.function, at)).collect()
    }

    /// Drops the calls that a run has left open.
    pub(crate) fn unwind(&mut self) {
        while let Some(frame) = self.frames.pop() {
            self.close_frame(frame.function);
        }
        self.calls.saved.clear();
    }
}
