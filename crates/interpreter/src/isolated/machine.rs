//! The steps of an isolated run.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;

use mirlathe_ir::{Block, FrameState, Inst, InstFlags, StackObject};
use mirlathe_semantics::values::{
    Action, Bits, Boundary, Exit, Field, FloatKind, Label, Listing, Node, Op, Role, Statement,
    Storage, Transfer, Trap, Word, evaluate, mask,
};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::latitude::Float;
use super::long_jumps::JumpBuffer;
use super::memory::{Byte, PRIVATE, Region, STACK_BYTES, stack_top};
use super::outcome::{Datum, End, EventKind, Run, TraceStep};
use super::scenario::{Inventor, Key, Scenario};
use crate::stop::{Cause, Stop};

/// With one of these, a later pass may give another result.
const LAX: InstFlags = InstFlags::NO_NANS
    .union(InstFlags::NO_INFS)
    .union(InstFlags::NO_SIGNED_ZEROS)
    .union(InstFlags::ALLOW_RECIPROCAL)
    .union(InstFlags::CONTRACT)
    .union(InstFlags::APPROXIMATE_FUNCTIONS)
    .union(InstFlags::REASSOCIATE);

/// How a run takes what has no value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// It follows which bits those are.
    Plain,
    /// It also stops at all that LLVM may take for undefined behaviour, and leaves open what LLVM does.
    Wary,
    /// All such bits that it reads are set, or else clear.
    Uniform(bool),
    /// They are random, from this seed.
    Random(u8),
}

/// Why a run does not go on. Without a cause, it is done.
pub(super) struct Halt {
    pub(super) cause: Option<(Cause, String)>,
    pub(super) culprit: Datum,
}

impl Halt {
    pub(super) fn new(cause: Cause, message: impl Into<String>) -> Halt {
        Halt { cause: Some((cause, message.into())), culprit: Datum::default() }
    }

    pub(super) fn done() -> Halt {
        Halt { cause: None, culprit: Datum::default() }
    }
}

pub(super) type Ran<T = ()> = Result<T, Halt>;

pub(super) struct Machine<'m> {
    pub(super) listing: &'m Listing<'m>,
    pub(super) scenario: &'m mut Scenario,
    pub(super) inventor: Option<&'m mut dyn Inventor>,
    manner: Manner,
    pub(super) stack_pointer: Option<Field>,
    /// For a wave, of which only the first lane runs.
    pub(super) active_mask: Vec<Field>,
    pub(super) run: Run,
    pub(super) state: State,
}

/// What changes as the function runs.
#[derive(Default)]
pub(super) struct State {
    pub(super) registers: FxHashMap<Word, Datum>,
    pub(super) virtuals: FxHashMap<Word, Datum>,
    /// For each mask that has been passed, the words that it keeps.
    pub(super) kept: Vec<std::rc::Rc<rustc_hash::FxHashSet<Word>>>,
    pub(super) memory: FxHashMap<u64, Byte>,
    pub(super) written: BTreeMap<u64, [Byte; 2]>,
    pub(super) labels: FxHashMap<Label, u64>,
    pub(super) regions: Vec<Region>,
    /// How many bytes the constants, tables and blocks have taken.
    pub(super) private_bytes: u64,
    pub(super) objects: Vec<(StackObject, Range<u64>)>,
    pub(super) escaped: Vec<Range<u64>>,
    /// Those that had escaped at the last call.
    pub(super) reachable: Vec<Range<u64>>,
    pub(super) arguments: Vec<u64>,
    pub(super) call_frame: Option<u64>,
    pub(super) calls: u32,
    /// The lowest that the stack pointer is in this step.
    pub(super) floor: u64,
    /// The last step that has accessed memory.
    pub(super) touched: Option<usize>,
    pub(super) jump_buffers: FxHashMap<u128, JumpBuffer>,
    /// The `setjmp` behind which a `longjmp` goes on.
    pub(super) resumed: Option<Inst>,
    inst: Option<Inst>,
}

/// Runs the function of `listing` for at most so many `steps`. What the run makes up is added to `scenario`.
pub fn run<'m>(
    listing: &'m Listing<'m>,
    scenario: &'m mut Scenario,
    inventor: Option<&'m mut dyn Inventor>,
    manner: Manner,
    steps: usize,
) -> Run {
    let (convention, top) = (listing.convention(), stack_top(listing.convention().pointer_bits));
    let active_mask = listing.active_mask().unwrap_or_default();
    let mut machine = Machine {
        listing,
        scenario,
        inventor,
        manner,
        stack_pointer: listing.named(convention.stack_pointer).filter(|_| active_mask.is_empty()),
        active_mask,
        run: Run { frame: top - STACK_BYTES..top, private: PRIVATE, ..Run::default() },
        state: State::default(),
    };
    if let Err(Halt { cause: Some((cause, message)), culprit }) =
        machine.enter().and_then(|()| machine.blocks(steps))
    {
        machine.run.end = End::Stopped { cause, message, inst: machine.state.inst, culprit };
    }
    machine.run
}

impl Machine<'_> {
    pub(super) fn is_wary(&self) -> bool {
        self.manner == Manner::Wary
    }

    /// `datum`, which `op` has given. Two reads of one register get the same bits.
    fn filled(&self, op: Op, mut datum: Datum) -> Datum {
        let filling = match self.manner {
            Manner::Plain | Manner::Wary => return datum,
            Manner::Uniform(is_set) => 0u128.wrapping_sub(is_set.into()),
            Manner::Random(seed) => u128::from(FxBuildHasher.hash_one((seed, op))) * (1 << 64 | 1),
        };
        let Bits { value, undefined } = datum.bits;
        datum.bits = Bits::defined(value & !undefined | filling & undefined);
        datum
    }

    /// The number of `key` among the inputs.
    pub(super) fn input(&mut self, key: Key) -> u32 {
        self.run.inputs.push(key);
        self.run.inputs.len() as u32 - 1
    }

    /// Asks the inventor, and keeps its answer.
    pub(super) fn invent(&mut self, key: &Key, bits: u32) -> Option<u64> {
        let value = self.inventor.as_mut()?.invent(key, bits)? & mask(bits) as u64;
        self.scenario.0.insert(key.clone(), value);
        Some(value)
    }

    pub(super) fn given(&mut self, key: Key, bits: u32) -> Datum {
        let value =
            self.scenario.0.get(&key).copied().or_else(|| self.invent(&key, bits)).unwrap_or(0);
        Datum { origin: Some(self.input(key)), ..Datum::number(u128::from(value) & mask(bits)) }
    }

    /// A register that nothing has written, and that each call has kept, is as at the entry.
    pub(super) fn word(&mut self, word: Word, bits: u32) -> Datum {
        match word.storage {
            Storage::Virtual(_) => {
                self.state.virtuals.get(&word).copied().unwrap_or(Datum::undefined(bits))
            }
            Storage::Cell(_) if let Some(&known) = self.state.registers.get(&word) => known,
            Storage::Cell(_) if self.state.kept.iter().any(|it| !it.contains(&word)) => {
                Datum::undefined(bits)
            }
            Storage::Cell(_) => {
                let given = self.given(Key::Register(0, word), bits);
                *self.state.registers.entry(word).or_insert(given)
            }
        }
    }

    pub(super) fn field(&mut self, field: Field) -> Datum {
        self.word(field.word, field.word_bits).part(field.low, field.bits)
    }

    pub(super) fn set_field(&mut self, field: Field, datum: Datum) {
        let old = if field.bits == field.word_bits {
            Datum::default()
        } else {
            self.word(field.word, field.word_bits)
        };
        self.set_word(field.word, old.with(field.low, field.bits, datum));
    }

    fn set_word(&mut self, word: Word, datum: Datum) {
        if let Storage::Cell(_) = word.storage {
            &mut self.state.registers
        } else {
            &mut self.state.virtuals
        }
        .insert(word, datum);
    }

    /// The number that `datum` is, which `what` depends on. To a machine, poison is a number like another.
    pub(super) fn decisive(&self, datum: Datum, what: &str) -> Ran<u128> {
        let lack = match () {
            _ if datum.bits.undefined != 0 => "an undefined value",
            _ if datum.poison != 0 && self.is_wary() => "poison",
            _ => return Ok(datum.bits.value),
        };
        Err(Halt {
            culprit: datum,
            ..Halt::new(Cause::UndefinedValue, format!("{what} depends on {lack}"))
        })
    }

    fn blocks(&mut self, most: usize) -> Ran {
        let (listing, function) = (self.listing, self.listing.function());
        let mut block = function
            .layout()
            .entry()
            .ok_or_else(|| Halt::new(Cause::Unknown, "the function has no code"))?;
        loop {
            if self.run.steps.len().max(self.run.blocks.len()).max(self.run.touches.len() / 4)
                > most
            {
                return Err(Halt::new(
                    Cause::Limit,
                    format!("the limit of {most} steps is reached"),
                ));
            }
            self.run.blocks.push((block, self.run.steps.len() as u32));
            let listed = &listing.blocks[block];
            let resumed = self
                .state
                .resumed
                .take()
                .and_then(|call| listed.statements.iter().position(|it| it.inst == call));
            let taken = listed.statements[resumed.map_or(0, |it| it + 1)..]
                .iter()
                .find_map(|it| self.statement(block, it).transpose())
                .transpose()?;
            let next = taken.or(listed.next).ok_or_else(|| {
                // A part of a shader runs on into the next.
                let cause =
                    if self.active_mask.is_empty() { Cause::BadJump } else { Cause::Unknown };
                Halt::new(cause, "control runs off the end of the block")
            })?;
            if self.state.resumed.is_some() {
                block = next;
                continue;
            }
            let edge = listed.successors.iter().find(|it| it.0 == next);
            let edge = edge.ok_or_else(|| {
                Halt::new(Cause::Unknown, "this leads to a block that is not among the successors")
            })?;
            if let Some((phis, inst)) = edge.1.as_ref().zip(function.phis(next).next()) {
                self.transfer(None, inst, phis)?;
            }
            block = next;
        }
    }

    /// Gives the block that it goes to, unless it goes on.
    fn statement(&mut self, block: Block, statement: &Statement) -> Ran<Option<Block>> {
        self.state.inst = Some(statement.inst);
        let mut transfer = &statement.transfer;
        match &statement.role {
            Role::Opaque(boundary) => {
                let opcode = self.listing.function()[statement.inst].opcode;
                transfer =
                    boundary.values.as_ref().filter(|_| boundary.kept.is_none()).ok_or_else(
                        || Halt::new(Cause::Unknown, format!("{opcode} has no semantics")),
                    )?;
            }
            &Role::OpensFrame(bytes) => self.state.call_frame = Some(bytes),
            Role::ClosesFrame => self.state.call_frame = None,
            &Role::Lifetime(object, _) => {
                let own =
                    self.state.objects.iter().find(|it| it.0 == object).map(|it| it.1.clone());
                // Another object may have the same place, and be alive.
                let is_alone = |own: &Range<u64>| {
                    self.state.objects.iter().all(|it| it.0 == object || it.1.start != own.start)
                };
                own.filter(is_alone).into_iter().for_each(|it| self.abandon(it));
            }
            _ => {}
        }
        self.require_one_result(statement.inst)?;
        let values = self.transfer(Some(statement), statement.inst, transfer)?;
        for &(when, exit) in &transfer.exits {
            if self.decisive(values[when.index()], "the branch")? == 0 {
                continue;
            }
            return match exit {
                Exit::Jump(to) => Ok(Some(to)),
                Exit::JumpTo(to) => self.jump_to(block, values[to.index()]).map(Some),
                Exit::Call(to) => self.call(block, statement, values[to.index()]),
                Exit::TailCall(to) => self.leave(statement, Some(values[to.index()]), None),
                Exit::Return(to) => self.leave(statement, None, to.map(|it| values[it.index()])),
                Exit::End => {
                    self.event(EventKind::Return, statement.inst, Some(&Boundary::default()));
                    Err(Halt::done())
                }
            };
        }
        Ok(None)
    }

    fn jump_to(&mut self, block: Block, target: Datum) -> Ran<Block> {
        // Only a read past a table gives that. Where the blocks lie is not the same in two functions.
        if self.is_wary() && target.origin.is_some() {
            return Err(Halt::new(Cause::Unknown, "the target of the jump comes from an input"));
        }
        let address = self.decisive(target, "the target of the jump")? as u64;
        if self.listing.blocks[block].successors.is_empty() {
            return Err(Halt::new(Cause::Unknown, "this jump leaves the function"));
        }
        let mut successors = self.listing.blocks[block].successors.iter().map(|it| it.0);
        let found = successors.find(|&it| {
            self.address(Label::Block(it)).is_ok_and(|own| own.bits.value as u64 == address)
        });
        found.ok_or_else(|| Halt {
            culprit: target,
            ..Halt::new(
                Cause::BadJump,
                format!("the jump goes to {address:#x}, where no successor begins"),
            )
        })
    }

    fn transfer(
        &mut self,
        statement: Option<&Statement>,
        inst: Inst,
        transfer: &Transfer,
    ) -> Ran<Vec<Datum>> {
        let (mut values, mut inputs) =
            (Vec::<Datum>::with_capacity(transfer.terms.all().len()), SmallVec::new());
        let (maker, needed) = (Some(self.run.steps.len() as u32), &transfer.is_needed);
        let old_pointer = self.stack_pointer.map_or(0, |it| self.field(it).bits.value as u64);
        self.state.floor = old_pointer;
        let mut done = 0;
        for term in transfer.terms.all() {
            let node = transfer.terms.node(term);
            let args: [Datum; 3] = std::array::from_fn(|nth| {
                node.args().get(nth).map_or(Datum::default(), |it| values[it.index()])
            });
            let datum = match node.op {
                _ if !needed[term.index()] => Datum::default(),
                Op::Const(value) => Datum::number(value),
                Op::Word(word) => self.word(word, node.bits),
                Op::Address(label) => self.address(label)?,
                Op::Undefined(_) => Datum::undefined(node.bits),
                Op::Poison => Datum { poison: mask(node.bits), ..Datum::default() },
                Op::Input(_) | Op::Ballot | Op::InLane => self.in_first_lane(node.op, args)?,
                Op::Load if self.decisive(args[1], "whether the load happens")? == 0 => {
                    Datum::default()
                }
                Op::Load => {
                    let action = transfer.actions.iter().position(|it| it.1 == Action::Load(term));
                    let earlier = action
                        .filter(|_| transfer.late_loads.contains(&term))
                        .map_or(0..0, |it| std::mem::replace(&mut done, it)..it);
                    earlier
                        .into_iter()
                        .try_for_each(|nth| self.act(statement, transfer, nth, &values))?;
                    self.load(
                        statement,
                        action.map_or(inst, |it| transfer.actors[it]),
                        args[0],
                        node.bits,
                    )?
                }
                _ => self.compute(inst, transfer, node, args),
            };
            inputs.extend(
                datum
                    .maker
                    .filter(|it| matches!(node.op, Op::Word(_) | Op::Load) && !inputs.contains(it)),
            );
            values.push(Datum {
                maker: if statement.is_some() { maker } else { datum.maker.or(args[0].maker) },
                ..self.filled(node.op, datum)
            });
        }
        let new_pointer =
            transfer.writes.iter().find(|it| Some(it.0) == self.stack_pointer.map(|it| it.word));
        let new_pointer =
            new_pointer.map_or(old_pointer, |it| values[it.1.index()].bits.value as u64);
        if new_pointer > old_pointer
            && self.listing.lifter.frame == FrameState::Abstract
            && new_pointer > self.bottom()
        {
            return Err(Halt::new(Cause::Unknown, "the stack pointer rises above where it began"));
        }
        self.state.floor = old_pointer.min(new_pointer);
        (done..transfer.actions.len())
            .try_for_each(|nth| self.act(statement, transfer, nth, &values))?;
        let stored = transfer.actions.iter().filter_map(|it| {
            if let Action::Store { value, .. } = it.1 { Some(value) } else { None }
        });
        let mut results =
            SmallVec::from_iter(stored.map(|it| (values[it.index()], transfer.terms.bits(it))));
        self.run.may_hide_poison |= transfer.promise.is_some_and(|it| !LAX.contains(it.0));
        let is_lax = self.is_wary() && transfer.promise.is_some_and(|it| it.0.intersects(LAX));
        for &(word, term) in &transfer.writes {
            let bits = transfer.terms.bits(term);
            let datum = if is_lax { Datum::undefined(bits) } else { values[term.index()] };
            // The legalizer turns what a load takes for granted into an assertion.
            self.run.has_guessed |=
                datum.poison != 0 && self.listing.function()[inst].opcode == "G_LOAD";
            self.set_word(word, self.with_latitude(inst, word, datum));
            results.extend(
                (bits > 1 && (word.index == 0 || values[term.index()].bits.value != 0))
                    .then_some((values[term.index()], bits)),
            );
        }
        if new_pointer > old_pointer && self.listing.lifter.frame == FrameState::LaidOut {
            self.abandon(
                self.run.frame.start
                    ..new_pointer
                        .saturating_sub(self.listing.convention().red_zone)
                        .min(self.run.frame.end),
            );
        }
        self.require_one_lane()?;
        let branches = transfer.exits.iter().any(|it| {
            transfer.terms.as_constant(it.0).is_none() || matches!(it.1, Exit::JumpTo(_))
        });
        self.run.steps.extend(statement.map(|_| TraceStep { inst, inputs, results, branches }));
        Ok(values)
    }

    fn compute(
        &mut self,
        inst: Inst,
        transfer: &Transfer,
        node: Node,
        args @ [a, b, c]: [Datum; 3],
    ) -> Datum {
        let widths = std::array::from_fn(|nth| {
            node.args().get(nth).map_or(1, |&it| transfer.terms.bits(it))
        });
        let mut bits = evaluate(node.op, node.bits, args.map(|it| it.bits), widths);
        let poisoned = args.map(|it| Bits { value: it.bits.value, undefined: it.poison });
        let mut poison = if a.poison | b.poison | c.poison == 0 {
            0
        } else {
            evaluate(node.op, node.bits, poisoned, widths).undefined
        };
        let mut origin =
            if b.bits.value > a.bits.value { b.origin.or(a.origin) } else { a.origin.or(b.origin) };
        match node.op {
            Op::Select if transfer.terms.node(node.args()[1]).op == Op::Poison => {
                (bits, origin) = (c.bits, c.origin)
            }
            Op::Select => {
                self.run.has_guessed |= a.poison | a.bits.undefined != 0;
                (poison, origin) = (
                    if a.poison != 0 { mask(node.bits) } else { poison },
                    [c, b][a.bits.value as usize & 1].origin.or(a.origin),
                );
            }
            // Any value will do, and the other side need not choose ours.
            Op::Freeze => {
                (bits.undefined, poison, self.run.has_guessed) = (
                    if self.is_wary() { a.bits.undefined | a.poison } else { 0 },
                    0,
                    self.run.has_guessed || a.poison != 0,
                )
            }
            Op::Eq | Op::Ult | Op::Slt => {
                let distance = mirlathe_semantics::values::signed(
                    b.bits.value.wrapping_sub(a.bits.value),
                    widths[0],
                ) as u64;
                let nudges = [(a.origin, distance), (b.origin, distance.wrapping_neg())];
                self.run.nudges.extend(
                    nudges.into_iter().filter_map(|(origin, by)| Some((inst, origin?, by))),
                );
            }
            Op::Extract(low) if node.bits == 1 && widths[0] <= 64 => {
                self.run.nudges.extend(a.origin.map(|it| (inst, it, 1 << low)))
            }
            Op::Float(op)
                if self.is_wary()
                    && !matches!(op.kind, FloatKind::ToSigned | FloatKind::ToUnsigned)
                    && Float { value: bits.value, bits: node.bits }.is_nan() =>
            {
                bits.undefined = mask(node.bits)
            }
            Op::And | Op::Or | Op::Shl | Op::LShr | Op::AShr | Op::Mul | Op::URem | Op::UDiv
                if a.poison | b.poison != 0 && self.spreads_poison(inst) =>
            {
                poison = mask(node.bits)
            }
            // Any bit of poison makes all of an arithmetic result so.
            Op::Add | Op::Sub | Op::Mul if poison != 0 => {
                poison = (poison | poison.wrapping_neg()) & mask(node.bits)
            }
            _ => {}
        }
        if matches!(node.op, Op::Eq | Op::Ult | Op::Slt) && a.poison | b.poison != 0 {
            poison = 1;
        }
        Datum { bits, poison, origin, maker: None }
    }

    fn act(
        &mut self,
        statement: Option<&Statement>,
        transfer: &Transfer,
        nth: usize,
        values: &[Datum],
    ) -> Ran {
        let ((when, action), inst) = (transfer.actions[nth], transfer.actors[nth]);
        let value = |term: mirlathe_semantics::values::Term| values[term.index()];
        match action {
            Action::Load(_) | Action::Barrier => Ok(()),
            _ if self.decisive(value(when), "whether this has its effect")? == 0 => Ok(()),
            Action::Store { address, value: own } => {
                self.store(statement, inst, value(address), value(own), transfer.terms.bits(own))
            }
            Action::Move { to, from, bytes, step } => {
                let opcode = self.listing.function()[inst].opcode;
                let is_apart =
                    step.is_some() || opcode == "G_MEMCPY" || opcode == "G_MEMCPY_INLINE";
                self.copy(inst, [to, from, bytes].map(value), is_apart)
            }
            Action::Fill { to, value: own, count } => {
                self.fill(inst, [to, own, count].map(value), transfer.terms.bits(own))
            }
            Action::Trap(Trap::Deliberate) if !self.active_mask.is_empty() => {
                Err(Halt::new(Cause::Unknown, "a wave without a handler ends at a trap"))
            }
            Action::Trap(Trap::Deliberate) => {
                self.event(EventKind::Trap, inst, None);
                Err(Halt::done())
            }
            Action::Trap(trap) => {
                let Stop { cause, message, .. } = *Box::<Stop>::from(trap);
                Err(Halt { culprit: value(when), ..Halt::new(cause, message) })
            }
        }
    }
}
