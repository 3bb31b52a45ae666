//! Runs a wave up to its next barrier.

use std::ops::Range;

use mirlathe_ir::{Block, Inst};
use mirlathe_semantics::values::{Action, Bits, Exit, Input, Op, PRIVATE, Term, evaluate, mask};

use super::code::{Code, Node, Register, Source};
use super::routine::Work;
use super::{Wave, WorkGroup};
use crate::Observe;
use crate::slots::Slot;
use crate::stop::{Cause, Result, Stop, undefined};

/// The stores of an instruction, for the trace: each with its lane, its address and its width.
pub(super) type Stores = Vec<(usize, u64, Bits, u32)>;

fn slot(bits: Bits) -> Slot {
    Slot { value: bits.value as u64, undefined: bits.undefined as u64 }
}

/// Computes `node` in `lanes`. The common operations are spelt out for arguments that are defined.
fn compute(values: &mut [Bits], node: &Node, op: Op, lanes: Range<usize>) {
    let (Node { to, bits, args: [a, b, c], widths, .. }, all) = (*node, mask(node.bits));
    macro_rules! each {
        (|$x:ident, $y:ident| $value:expr) => {
            for lane in lanes {
                let ($x, $y) = (values[a.slot(lane)], values[b.slot(lane)]);
                values[to.first + lane] = match $value {
                    Some(value) => value,
                    None => evaluate(op, bits, [$x, $y, values[c.slot(lane)]], widths),
                };
            }
        };
    }
    let both = |x: Bits, y: Bits, value: u128| {
        (x.undefined | y.undefined == 0).then_some(Bits { value: value & all, undefined: 0 })
    };
    match op {
        Op::Extract(low) => each!(|x, _y| Some(Bits {
            value: x.value >> low & all,
            undefined: x.undefined >> low & all
        })),
        Op::ZExt => each!(|x, _y| Some(x)),
        Op::Concat => each!(|x, y| Some(Bits {
            value: x.value << widths[1] | y.value,
            undefined: x.undefined << widths[1] | y.undefined
        })),
        Op::Add => each!(|x, y| both(x, y, x.value.wrapping_add(y.value))),
        Op::And => each!(|x, y| both(x, y, x.value & y.value)),
        Op::LShr => each!(|x, y| both(x, y, if y.value < 128 { x.value >> y.value } else { 0 })),
        Op::Select => {
            for lane in lanes {
                let [x, y, z] = [values[a.slot(lane)], values[b.slot(lane)], values[c.slot(lane)]];
                values[to.first + lane] = match x {
                    Bits { value, undefined: 0 } => {
                        if value != 0 {
                            y
                        } else {
                            z
                        }
                    }
                    _ => evaluate(op, bits, [x, y, z], widths),
                };
            }
        }
        _ => each!(|_x, _y| None::<Bits>),
    }
}

impl WorkGroup<'_> {
    fn value(&self, code: &Code, term: Term, lane: usize) -> Bits {
        self.values[code.term(term).0.slot(lane)]
    }

    /// The value of `term`, which `what` depends on.
    fn defined(&self, code: &Code, term: Term, lane: usize, what: &str) -> Result<u64> {
        let Bits { value, undefined: bits } = self.value(code, term, lane);
        if bits == 0 { Ok(value as u64) } else { Err(undefined(what)) }
    }

    /// Adds to a message which work-item it is about, if `width` says that it is about one.
    fn blame(&self, wave: &Wave, lane: usize, width: usize, mut stop: Box<Stop>) -> Box<Stop> {
        if width == self.lanes && stop.cause.is_finding() {
            stop.message += &format!(", in work-item {}", self.item(wave, lane));
        }
        stop
    }

    fn load_term(&self, wave: &Wave, node: &Node, lane: usize) -> Result<Bits> {
        match [node.args[0], node.args[1]].map(|it| self.values[it.slot(lane)]) {
            [_, when] if when.undefined != 0 => Err(undefined("whether the load happens")),
            [_, when] if when.value == 0 => Ok(Bits::default()),
            [address, _] if address.undefined != 0 => Err(undefined("the address of a load")),
            [address, _] => self.load(wave, lane, address.value as u64, node.bits),
        }
    }

    fn evaluate(&mut self, wave: &Wave, node: &Node, lanes: Range<usize>) -> Result<()> {
        let (Node { to, args: [a, b, _], .. }, all) = (*node, mask(node.bits));
        let lanes = if to.width > 1 { lanes } else { 0..1 };
        let op = match node.source {
            Source::Constant(value) => {
                self.values[to.first] = value;
                return Ok(());
            }
            Source::Register(register) => {
                for lane in lanes {
                    let Slot { value, undefined } = wave.get(register, lane);
                    self.values[to.first + lane] = Bits {
                        value: u128::from(value) & all,
                        undefined: u128::from(undefined) & all,
                    };
                }
                return Ok(());
            }
            Source::Frame { offset, is_fixed } => {
                let start =
                    wave.frames.last().map_or(0, |it| if is_fixed { it.base } else { it.objects });
                self.values[to.first] =
                    Bits::defined((PRIVATE + start).wrapping_add(offset).into());
                return Ok(());
            }
            Source::Op(op) => op,
        };
        if !matches!(op, Op::Input(_) | Op::Load | Op::Ballot | Op::InLane) {
            compute(&mut self.values, node, op, lanes);
            return Ok(());
        }
        for lane in lanes {
            self.values[to.first + lane] = match op {
                Op::Input(Input::Lane) => Bits::defined(lane as u128),
                Op::Input(Input::WorkItem) => Bits::defined(self.item(wave, lane).into()),
                Op::Input(_) => Bits::defined(mask(
                    (self.launch.threads - self.item(wave, 0)).min(self.lanes as u32),
                )),
                Op::Load => self
                    .load_term(wave, node, lane)
                    .map_err(|it| self.blame(wave, lane, to.width, it))?,
                Op::Ballot => (0..self.lanes).fold(Bits::default(), |all, lane| {
                    let Bits { value, undefined } = self.values[a.slot(lane)];
                    Bits {
                        value: all.value | value << lane,
                        undefined: all.undefined | undefined << lane,
                    }
                }),
                _ => match self.values[b.slot(lane)] {
                    from if from.undefined % self.lanes as u128 != 0 => {
                        Bits { value: 0, undefined: all }
                    }
                    from => self.values[a.slot(from.value as usize % self.lanes)],
                },
            };
        }
        Ok(())
    }

    fn act(
        &mut self,
        wave: &mut Wave,
        code: &Code,
        (when, action): (Term, Action),
        lane: usize,
        stores: &mut Stores,
    ) -> Result<()> {
        let what = if let Action::Trap(_) = action {
            "whether the instruction traps"
        } else {
            "whether the store happens"
        };
        if self.defined(code, when, lane, what)? == 0 {
            return Ok(());
        }
        let address = |term| self.defined(code, term, lane, "the address of an access");
        match action {
            Action::Load(_) | Action::Barrier => {}
            Action::Trap(trap) => return Err(trap.into()),
            Action::Store { address: to, value } => {
                let (to, bits, value) =
                    (address(to)?, code.term(value).1, self.value(code, value, lane));
                self.store(wave, lane, to, value, bits)?;
                stores.extend((self.observe == Observe::Trace).then_some((lane, to, value, bits)));
            }
            Action::Move { to, from, bytes, .. } => {
                let (to, from) = (address(to)?, address(from)?);
                let bytes = 0..self.defined(code, bytes, lane, "the size of an access")?;
                let bytes = bytes
                    .map(|nth| self.load(wave, lane, from.wrapping_add(nth), 8))
                    .collect::<Result<Vec<_>>>()?;
                self.work += bytes.len() as u64;
                (0..).zip(bytes).try_for_each(|(nth, byte)| {
                    self.store(wave, lane, to.wrapping_add(nth), byte, 8)
                })?;
            }
            Action::Fill { to, value, count } => {
                let (to, bits, value) =
                    (address(to)?, code.term(value).1, self.value(code, value, lane));
                for nth in 0..self.defined(code, count, lane, "the size of an access")? {
                    self.work += 1;
                    self.store(
                        wave,
                        lane,
                        to.wrapping_add(nth * u64::from(bits / 8)),
                        value,
                        bits,
                    )?;
                }
            }
        }
        Ok(())
    }

    /// Does all of `code` but its exits. With `only`, it writes no other lanes.
    pub(super) fn apply(
        &mut self,
        wave: &mut Wave,
        code: &Code,
        only: Option<u64>,
    ) -> Result<Stores> {
        let (turn, mut stores) = (if code.is_atomic { 1 } else { self.lanes }, Stores::new());
        self.values.resize(self.values.len().max(code.size + 1), Bits::default());
        for lanes in (0..self.lanes).step_by(turn).map(|first| first..first + turn) {
            code.nodes.iter().try_for_each(|node| self.evaluate(wave, node, lanes.clone()))?;
            for &action in code.actions.iter().filter(|it| !matches!(it.1, Action::Load(_))) {
                let width = code.term(action.0).0.width;
                for lane in if width > 1 { lanes.clone() } else { 0..1 } {
                    self.act(wave, code, action, lane, &mut stores)
                        .map_err(|it| self.blame(wave, lane, width, it))?;
                }
            }
            for &(register, term) in &code.writes {
                let (from, slots) = (code.term(term).0, wave.slots(register));
                for lane in if register.width > 1 { lanes.clone() } else { 0..1 } {
                    if only.is_none_or(|only| only >> lane & 1 != 0) {
                        slots[lane] = slot(self.values[from.slot(lane)]);
                    }
                }
            }
        }
        Ok(stores)
    }

    /// The active lanes, on which `what` depends.
    pub(super) fn lanes_for(&self, wave: &Wave, what: &str) -> Result<u64> {
        let Slot { value, undefined: bits } = self.active(wave);
        if bits == 0 { Ok(value) } else { Err(undefined(&format!("the mask of {what}"))) }
    }

    fn take(&self, wave: &mut Wave, moves: &[[Register; 2]]) -> Result<()> {
        let active = self.lanes_for(wave, "a PHI")?;
        for &[to, from] in moves {
            for lane in (0..self.lanes).filter(|lane| active >> lane & 1 != 0) {
                wave.slots(to)[lane] = wave.get(from, lane);
            }
        }
        Ok(())
    }

    /// Goes to the top of `block`.
    pub(super) fn jump(
        &mut self,
        wave: &mut Wave,
        from: Option<Block>,
        block: Block,
    ) -> Result<()> {
        let Some(index) = wave.frames.last().map(|it| it.function) else { return Ok(()) };
        let function = &self.program.module.functions[index];
        if !function.layout().has_block(block) {
            return Err(Cause::BadJump.because("the block to jump to is not in the function"));
        }
        if from.is_some() && function.phis(block).next().is_some() {
            for (_, work) in self.listing(index, from, block)?.iter() {
                if let Work::Between(code) = work.as_ref().map_err(Clone::clone)? {
                    self.apply(wave, code, None)?;
                }
            }
        }
        self.count(index, block, None)?;
        let listing = self.listing(index, None, block)?;
        wave.frames
            .last_mut()
            .into_iter()
            .for_each(|frame| frame.place = Some((block, listing.clone(), 0)));
        Ok(())
    }

    fn count(&mut self, function: usize, block: Block, inst: Option<Inst>) -> Result<()> {
        self.steps += u64::from(inst.is_some_and(|inst| self.program.is_step(function, inst)));
        self.work += self.lanes as u64;
        if self.observe != Observe::Nothing {
            *self.hits.entry((function, block, inst)).or_default() += 1;
        }
        match () {
            _ if self.work > self.limits.steps => Err(Cause::Limit
                .because(format!("the limit of {} steps is reached", self.limits.steps))),
            _ if self.host.is_closed() => Err(Cause::Limit.because("the output is closed")),
            _ => Ok(()),
        }
    }

    fn leave(&mut self, wave: &mut Wave, code: &Code, block: Block, inst: Inst) -> Result<()> {
        for &(when, exit) in &code.exits {
            if self.defined(code, when, 0, "the branch")? == 0 {
                continue;
            }
            let target = |term| match code.term(term).0.width {
                1 => self.defined(code, term, 0, "the target of the call"),
                _ => Err(Cause::Unknown.because("the lanes have targets of their own")),
            };
            return match exit {
                Exit::Jump(to) => self.jump(wave, Some(block), to),
                Exit::Call(to) => self.call(wave, inst, target(to)?),
                Exit::TailCall(to) => self.tail_call(wave, target(to)?),
                Exit::Return(to) => {
                    self.return_to(wave, inst, to.map(|it| self.value(code, it, 0)))
                }
                Exit::End => {
                    wave.frames.clear();
                    Ok(())
                }
                Exit::JumpTo(_) => {
                    Err(Cause::Unknown.because("a wave's jump to an address has no semantics"))
                }
            };
        }
        Ok(())
    }

    pub(super) fn advance(&mut self, wave: &mut Wave) -> Result<()> {
        while let Some(frame) = wave.frames.last_mut()
            && let Some((block, listing, next)) = &mut frame.place
        {
            let (function, block, listing) = (frame.function, *block, listing.clone());
            let (inst, work) = &listing[std::mem::replace(next, *next + 1)];
            match (work.as_ref().map_err(Clone::clone)?, *inst) {
                (Work::Instruction(code), Some(inst)) => {
                    self.count(function, block, Some(inst))?;
                    match self.observe {
                        Observe::Trace => self.trace(wave, function, inst, code)?,
                        _ => drop(self.apply(wave, code, None)?),
                    }
                    self.leave(wave, code, block, inst)?;
                    if code.actions.iter().any(|it| it.1 == Action::Barrier) {
                        break;
                    }
                }
                (Work::Instruction(code) | Work::Between(code), _) => {
                    drop(self.apply(wave, code, None)?)
                }
                (Work::HandOver(code), _) => {
                    drop(self.apply(wave, code, Some(self.lanes_for(wave, "a PHI")?))?)
                }
                (Work::TakeInputs(moves), _) => self.take(wave, moves)?,
                (&Work::FallThrough(next), _) => self.jump(wave, Some(block), next)?,
            }
        }
        Ok(())
    }
}
