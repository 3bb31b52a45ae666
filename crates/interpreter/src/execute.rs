//! The loop over micro-operations.

use mirlathe_semantics::Synchronization;
use mirlathe_semantics::values::{Trap, evaluate, mask};

use crate::code::{Kind, MicroOp, Rare};
use crate::link::Code;
use crate::observe::Observe;
use crate::slots::{Slot, SlotId, Slots};
use crate::stop::{Cause, Location, Result, Stop, undefined};
use crate::{Ending, Interpreter};

/// What comes after a micro-operation.
pub(crate) enum Next {
    At(usize),
    End(Ending),
}

/// The result of a plain operation of which some argument is not all defined.
#[inline(never)]
fn compute_undefined(slots: &Slots, op: &MicroOp) -> Slot {
    let (Some(operation), bits) = (op.kind.op(), u32::from(op.bits)) else {
        return Slot::UNDEFINED;
    };
    let widths = [if op.kind == Kind::Select { 1 } else { bits }, bits, bits];
    let args = [slots.read(op.a, widths[0]), slots.read(op.b, bits), slots.read(op.c, bits)];
    let result_bits = if matches!(op.kind, Kind::Eq | Kind::Ult | Kind::Slt) { 1 } else { bits };
    Slot::halves(evaluate(operation, result_bits, args, widths))[0]
}

impl Interpreter<'_> {
    /// Runs from micro-operation `self.at` on. After a stop, that is the one at fault.
    pub(crate) fn execute(&mut self) -> Result<Ending> {
        loop {
            self.execute_plain()?;
            match self.execute_other(self.code.ops[self.at])? {
                Next::At(next) => self.at = next,
                Next::End(ending) => return Ok(ending),
            }
        }
    }

    /// Runs up to a micro-operation that is rare, or that meets something out of the ordinary.
    fn execute_plain(&mut self) -> Result<()> {
        let Interpreter { code, slots, memory, stack_pointer, .. } = self;
        let (mut at, mut steps, mut jumps) = (self.at, self.steps, self.jumps);
        let (red_zone, limit) = (self.program.convention.red_zone, self.limits.steps);
        let result = loop {
            let op = &code.ops[at];
            steps += u64::from(op.steps);
            let unused = 64u32.wrapping_sub(op.bits.into()) & 63;
            let (mask, a) = (u64::MAX >> unused, slots[op.a]);
            let signed = |value: u64| (value << unused) as i64 >> unused;
            macro_rules! arithmetic {
                (|$x:ident, $y:ident| $value:expr) => {{
                    let b = slots[op.b];
                    let ($x, $y) = (a.value & mask, b.value & mask);
                    match (a.undefined | b.undefined) & mask {
                        0 => Slot::defined($value & mask),
                        _ => compute_undefined(slots, op),
                    }
                }};
            }
            let masked =
                |value, undefined| Slot { value: value & mask, undefined: undefined & mask };
            slots[op.to] = match op.kind {
                Kind::Move => masked(a.value >> (op.extra & 63), a.undefined >> (op.extra & 63)),
                Kind::Not => masked(!a.value, a.undefined),
                Kind::Add => arithmetic!(|x, y| x.wrapping_add(y)),
                Kind::Sub => arithmetic!(|x, y| x.wrapping_sub(y)),
                Kind::Mul => arithmetic!(|x, y| x.wrapping_mul(y)),
                Kind::And => arithmetic!(|x, y| x & y),
                Kind::Or => arithmetic!(|x, y| (x | y)),
                Kind::Xor => {
                    masked(a.value ^ slots[op.b].value, a.undefined | slots[op.b].undefined)
                }
                Kind::Shl => arithmetic!(|x, y| x.unbounded_shl(y.min(64) as u32)),
                Kind::LShr => arithmetic!(|x, y| x.unbounded_shr(y.min(64) as u32)),
                Kind::AShr => arithmetic!(|x, y| (signed(x) >> y.min(63)) as u64),
                Kind::Eq => arithmetic!(|x, y| u64::from(x == y)),
                Kind::Ult => arithmetic!(|x, y| u64::from(x < y)),
                Kind::Slt => arithmetic!(|x, y| u64::from(signed(x) < signed(y))),
                Kind::CountOnes => arithmetic!(|x, _y| u64::from(x.count_ones())),
                Kind::Select if a.undefined & 1 != 0 => compute_undefined(slots, op),
                Kind::Select => {
                    let chosen = slots[if a.value & 1 != 0 { op.b } else { op.c }];
                    masked(chosen.value, chosen.undefined)
                }
                Kind::SExt => {
                    let extend = |it| signed(it) as u64 & u64::MAX >> (64 - op.extra);
                    Slot { value: extend(a.value), undefined: extend(a.undefined) }
                }
                Kind::Concat => {
                    let (b, join) = (slots[op.b], |high: u64, low: u64| {
                        high << op.extra | low & !(u64::MAX << op.extra)
                    });
                    masked(join(a.value, b.value), join(a.undefined, b.undefined))
                }
                Kind::Load => {
                    let floor = slots[*stack_pointer].value.wrapping_sub(red_zone);
                    match memory.try_load(a.value, u64::from(op.bits / 8), floor) {
                        Some(loaded) if a.undefined == 0 => loaded,
                        _ => break Ok(()),
                    }
                }
                Kind::Store if a.undefined == 0 => {
                    let floor =
                        slots[*stack_pointer].value.min(slots[op.c].value).wrapping_sub(red_zone);
                    if memory.store(a.value, u64::from(op.bits / 8), slots[op.b], floor).is_err() {
                        break Ok(());
                    }
                    at += 1;
                    continue;
                }
                Kind::If if a.undefined & 1 == 0 => {
                    at += 2 - (a.value & 1) as usize;
                    continue;
                }
                Kind::Branch | Kind::Jump if a.undefined & 1 == 0 => {
                    if (a.value ^ slots[op.b].value) & 1 != 0 {
                        at += 1;
                        continue;
                    }
                    jumps += 1;
                    match code.edges[op.extra as usize].start {
                        Some(start) if steps.max(jumps / 4) <= limit => at = start as usize,
                        _ => break Ok(()),
                    }
                    continue;
                }
                Kind::Compute => {
                    if let Rare::Compute { op: operation, bits, widths } =
                        code.rare[op.extra as usize]
                    {
                        let args = [
                            slots.read(op.a, widths[0]),
                            slots.read(op.b, widths[1]),
                            slots.read(op.c, widths[2]),
                        ];
                        slots.write(op.to, bits, evaluate(operation, bits, args, widths));
                    }
                    at += 1;
                    continue;
                }
                _ => break Ok(()),
            };
            at += 1;
        };
        (self.at, self.steps, self.jumps) = (at, steps, jumps);
        result
    }

    /// The value in `slot`, which `what` depends on.
    pub(crate) fn defined(&self, slot: SlotId, what: &str) -> Result<u64> {
        let Slot { value, undefined: mask } = self.slots[slot];
        if mask == 0 { Ok(value) } else { Err(undefined(what)) }
    }

    /// The lowest address of the stack that may be used.
    pub(crate) fn floor(&self) -> u64 {
        self.slots[self.stack_pointer].value.wrapping_sub(self.program.convention.red_zone)
    }

    /// Counts the work on `bytes` of memory as steps, so that the limit bounds the time.
    pub(crate) fn spend(&mut self, bytes: u64) {
        self.jumps = self.jumps.saturating_add(bytes / 16);
    }

    fn check_steps(&self) -> Result<()> {
        match self.steps.max(self.jumps / 4) > self.limits.steps {
            true => Err(Cause::Limit
                .because(format!("the limit of {} steps is reached", self.limits.steps))),
            false => Ok(()),
        }
    }

    fn load(&mut self, op: MicroOp) -> Result<()> {
        let (address, bits) = (self.defined(op.a, "the address of a load")?, op.bits.into());
        let halves = self.memory.load(address, u64::from(bits / 8), self.floor())?;
        self.slots.write(op.to, bits, Slot::join(halves, bits));
        Ok(())
    }

    fn store(&mut self, op: MicroOp) -> Result<()> {
        let (address, bits) = (self.defined(op.a, "the address of a store")?, u32::from(op.bits));
        let floor =
            self.floor().min(self.slots[op.c].value.wrapping_sub(self.program.convention.red_zone));
        let value = self.slots.read(op.b, bits);
        let (whole, room) = (u64::from(bits / 8), self.memory.room(address));
        // For a narrow atomic update LLVM takes the word round it, and puts the rest back as it was.
        let is_widened = (1..whole).contains(&room)
            && address.is_multiple_of(whole)
            && !value.undefined & mask(bits) < 1 << (8 * room)
            && self.is_at_atomic();
        let (bytes, defined) =
            self.memory.edit(address, if is_widened { room } else { whole }, floor)?;
        bytes.copy_from_slice(&value.value.to_le_bytes()[..bytes.len()]);
        defined.copy_from_slice(&(!value.undefined).to_le_bytes()[..bytes.len()]);
        if self.observe == Observe::Trace {
            self.note_store(address, value, bits);
        }
        Ok(())
    }

    fn is_at_atomic(&self) -> bool {
        let Location { function, inst } = self.location(self.current(), self.at);
        let lifter = self.routines[function].as_ref().map(|it| &it.lifter);
        let decode = || lifter?.machine.decode(lifter?.function, &lifter?.function[inst?]);
        let access = decode().and_then(|it| it.footprint.access);
        access.is_some_and(|it| matches!(it.synchronization, Synchronization::Atomic { .. }))
    }

    /// Says what the undefined condition of `If` decides.
    fn undefined_guard(&self) -> Box<Stop> {
        let guarded = &self.code.ops[self.at + 1];
        undefined(
            match self.code.rare.get(guarded.extra as usize).filter(|_| guarded.kind == Kind::Rare)
            {
                Some(Rare::Trap(Trap::Division)) => "whether the division traps",
                Some(Rare::Trap(Trap::Misaligned)) => "the address of an access",
                Some(Rare::Store) | None => "whether the store happens",
                _ => "the branch",
            },
        )
    }

    fn execute_other(&mut self, op: MicroOp) -> Result<Next> {
        self.check_steps()?;
        if self.host.is_closed() {
            return Err(Cause::Limit.because("the output is closed"));
        }
        match op.kind {
            Kind::Load => self.load(op)?,
            Kind::Store => self.store(op)?,
            Kind::If => return Err(self.undefined_guard()),
            Kind::Branch if self.slots[op.a].undefined & 1 != 0 => {
                return Err(undefined("the branch"));
            }
            Kind::Branch | Kind::Jump => {
                let edge = self.code.edges[op.extra as usize];
                let start = self.entry(self.current(), Some(edge.from), edge.to)?;
                self.code.edges[op.extra as usize].start = Some(start as u32);
                return Ok(Next::At(start));
            }
            Kind::Rare => return self.execute_rare(op),
            _ => {}
        }
        Ok(Next::At(self.at + 1))
    }

    fn execute_rare(&mut self, op: MicroOp) -> Result<Next> {
        match self.code.rare[op.extra as usize] {
            Rare::Load => match self.slots[op.b] {
                guard if guard.undefined & 1 != 0 => {
                    return Err(undefined("whether the load happens"));
                }
                guard if guard.value & 1 != 0 => self.load(op)?,
                _ => self.slots.write(op.to, op.bits.into(), Default::default()),
            },
            Rare::Store => self.store(op)?,
            Rare::Move(_) | Rare::Fill => {
                let (count, floor) = (self.defined(op.c, "the size of an access")?, self.floor());
                let address = |slot| {
                    if count == 0 { Ok(0) } else { self.defined(slot, "the address of an access") }
                };
                match self.code.rare[op.extra as usize] {
                    Rare::Move(step) => {
                        let (to, from) = (address(op.a)?, address(op.b)?);
                        let step = step
                            .filter(|_| to.wrapping_sub(from) < count)
                            .map_or(count.max(1), u64::from);
                        for done in (0..count).step_by(step as usize) {
                            self.memory.copy(
                                to.wrapping_add(done),
                                from.wrapping_add(done),
                                step.min(count - done),
                                floor,
                            )?;
                        }
                    }
                    _ => self.memory.fill(
                        address(op.a)?,
                        self.slots[op.b],
                        usize::from(op.bits / 8),
                        count,
                        floor,
                    )?,
                }
                self.spend(count);
            }
            Rare::Trap(trap) => return Err(trap.into()),
            Rare::Use(operand) if self.slots[op.a] == Slot::CLOBBERED => {
                return Err(self.clobbered_use(operand));
            }
            Rare::Use(_) | Rare::Compute { .. } => {}
            Rare::JumpTo(from) => {
                let (address, current) =
                    (self.defined(op.a, "the target of the jump")?, self.current());
                return match self.symbols.code_at(address) {
                    Some(Code::Block(function, to)) if function == current => {
                        self.entry(current, Some(from), to).map(Next::At)
                    }
                    _ => Err(Cause::BadJump.because(format!(
                        "the jump goes to {address:#x}, where no block of the function begins"
                    ))),
                };
            }
            Rare::Call(site) => {
                return self.call(site, self.defined(op.a, "the target of the call")?);
            }
            Rare::TailCall => return self.tail_call(self.defined(op.a, "the target of the call")?),
            Rare::Return { checks_address } => {
                return self.return_to(checks_address.then(|| self.slots[op.a]));
            }
            Rare::Observe(watch) => self.report(watch),
            Rare::Stop(ref stop) => return Err(stop.clone()),
        }
        Ok(Next::At(self.at + 1))
    }
}
