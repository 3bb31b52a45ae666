//! What an opcode's entry is written with: terms, memory and exits. Operands are in `operands`.
//!
//! Nothing here fails. What does not fit marks the terms as ill-formed, and the instruction is then
//! unknown.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasherDefault;

use indexmap::IndexMap;
use mirlathe_ir::{FrameState, Inst, InstData, InstFlags, Operand};
use rustc_hash::FxHasher;

use super::*;
use crate::Instruction;

/// The transfer so far. The members of a packet share it.
#[derive(Clone, Default)]
pub(super) struct Pending {
    pub(super) writes: RefCell<IndexMap<Word, Term, BuildHasherDefault<FxHasher>>>,
    pub(super) actions: RefCell<Vec<(Term, Action)>>,
    pub(super) exits: RefCell<Vec<(Term, Exit)>>,
    pub(super) actors: RefCell<Vec<Inst>>,
    pub(super) late_loads: RefCell<Vec<Term>>,
    pub(super) promise: Cell<Option<(InstFlags, Term)>>,
    pub(super) active: Cell<Option<Term>>,
    is_scalable: Cell<bool>,
}

impl Pending {
    pub(super) fn into_transfer(self, terms: Terms) -> Transfer {
        let changes = |&(word, term): &(Word, Term)| terms.node(term).op != Op::Word(word);
        let writes = self.writes.into_inner().into_iter().filter(changes).collect();
        let transfer = Transfer {
            is_needed: Vec::new(),
            terms,
            writes,
            actions: self.actions.into_inner(),
            exits: self.exits.into_inner(),
            actors: self.actors.into_inner(),
            late_loads: self.late_loads.into_inner(),
            promise: self.promise.get(),
            active: self.active.get(),
            is_scalable: self.is_scalable.get(),
        };
        Transfer { is_needed: transfer.needed(transfer.roots()), ..transfer }
    }
}

/// Builds the transfer of one instruction.
pub(crate) struct Builder<'t> {
    pub(crate) lifter: &'t Lifter<'t>,
    pub(crate) data: &'t InstData,
    pub(crate) instruction: &'t Instruction,
    inst: Inst,
    pub(super) terms: &'t Terms,
    pub(super) pending: &'t Pending,
    /// The operands that the entry has written.
    pub(super) written: RefCell<Vec<usize>>,
}

impl<'t> Builder<'t> {
    pub(super) fn new(
        lifter: &'t Lifter<'t>,
        terms: &'t Terms,
        pending: &'t Pending,
        inst: Inst,
        instruction: &'t Instruction,
    ) -> Self {
        let data = &lifter.function[inst];
        Builder { lifter, data, instruction, inst, terms, pending, written: RefCell::default() }
    }

    /// Uses the first of `entries` that has the opcode.
    pub(crate) fn first_of(&self, entries: &[&dyn Fn() -> Option<()>]) -> Option<()> {
        entries.iter().find_map(|entries| self.attempt(entries))
    }

    /// Tries `entries`, and leaves no trace of them if they lack the opcode.
    pub(crate) fn attempt(&self, entries: impl FnOnce() -> Option<()>) -> Option<()> {
        let before = self.pending.clone();
        let found = entries();
        if found.is_none() {
            self.pending.writes.swap(&before.writes);
            self.pending.actions.swap(&before.actions);
            self.pending.exits.swap(&before.exits);
            self.pending.promise.set(before.promise.get());
            self.written.take();
            self.terms.forgive();
        }
        found
    }

    /// Says that the transfer holds for one length of scalable vectors only.
    pub(crate) fn note_scalable(&self) {
        self.pending.is_scalable.set(true);
    }

    pub(crate) fn inst(&self) -> Inst {
        self.inst
    }

    /// The opcode.
    pub(crate) fn name(&self) -> &'static str {
        self.data.opcode.as_str()
    }

    pub(crate) fn convention(&self) -> &'static Convention {
        &self.lifter.rules.convention
    }

    /// Says that the entry does not cover these operands.
    pub(crate) fn reject(&self) {
        self.terms.reject(1);
    }

    /// Rejects the operands unless `holds`.
    pub(crate) fn require(&self, holds: bool) {
        if !holds {
            self.reject();
        }
    }

    /// Rejects the operands, and gives a value to go on with.
    pub(crate) fn rejected(&self, bits: u32) -> Value<'t> {
        self.value(self.terms.reject(bits))
    }

    pub(super) fn value(&self, term: Term) -> Value<'t> {
        Value { terms: self.terms, term }
    }

    pub(crate) fn number(&self, bits: u32, number: impl Into<i128>) -> Value<'t> {
        self.value(self.terms.constant(bits, number.into() as u128))
    }

    pub(crate) fn truth(&self, holds: bool) -> Value<'t> {
        self.number(1, holds)
    }

    pub(crate) fn undefined(&self, bits: u32) -> Value<'t> {
        self.value(self.terms.undefined(bits))
    }

    /// `value`, or poison if the bit `when` is set.
    pub(crate) fn poison_if(&self, when: Value<'t>, value: Value<'t>) -> Value<'t> {
        when.select(value.make(Op::Poison, value.bits(), &[]), value)
    }

    pub(crate) fn address(&self, label: Label) -> Value<'t> {
        self.value(self.terms.make(Op::Address(label), self.convention().pointer_bits, &[]))
    }

    /// `parts` as one value, the first lowest.
    pub(crate) fn join(&self, parts: impl IntoIterator<Item = Value<'t>>) -> Value<'t> {
        parts.into_iter().reduce(|low, high| high.above(low)).unwrap_or_else(|| self.rejected(1))
    }

    /// The bits of `parts` in a row, cut anew into elements of `bits`.
    pub(crate) fn regroup(&self, parts: &[Value<'t>], bits: u32) -> Vec<Value<'t>> {
        let (mut elements, mut open, mut filled) = (Vec::new(), Vec::new(), 0);
        for part in parts {
            let mut low = 0;
            while low < part.bits() {
                let taken = (part.bits() - low).min(bits.max(1) - filled);
                open.push(part.extract(low, taken));
                (low, filled) = (low + taken, (filled + taken) % bits.max(1));
                if filled == 0 {
                    elements.push(self.join(open.drain(..)));
                }
            }
        }
        elements.extend((filled > 0).then(|| self.join(open)));
        elements
    }

    /// The element of `table` at `index`, or else `outside`.
    pub(crate) fn look_up(
        &self,
        table: &[Value<'t>],
        index: Value<'t>,
        outside: Value<'t>,
    ) -> Value<'t> {
        let reachable = table.iter().zip(0..=mask(index.bits()));
        reachable.fold(outside, |other, (&element, nth)| index.eq(nth).select(element, other))
    }

    /// A floating-point operation with a result of `bits`.
    pub(crate) fn float_as(
        &self,
        kind: FloatKind,
        rounding: Rounding,
        bits: u32,
        args: &[Value<'t>],
    ) -> Value<'t> {
        let op = Op::Float(FloatOp { kind, rounding, nans: self.convention().nans });
        self.value(self.terms.make(op, bits, &Vec::from_iter(args.iter().map(|arg| arg.term))))
    }

    /// A comparison, or an operation that keeps the format and rounds to the nearest.
    pub(crate) fn float(&self, kind: FloatKind, args: &[Value<'t>]) -> Value<'t> {
        let compares = matches!(kind, FloatKind::Less | FloatKind::Equal);
        let bits = args.first().filter(|_| !compares).map_or(1, |arg| arg.bits());
        self.float_as(kind, Rounding::NearestEven, bits, args)
    }

    /// Whether `x` and `y` stand in one of `relations`. Its bits, from the lowest, are equal,
    /// greater, less and unordered, as in LLVM's predicates.
    pub(crate) fn float_compare(&self, relations: u32, x: Value<'t>, y: Value<'t>) -> Value<'t> {
        if relations & 8 != 0 {
            return !self.float_compare(!relations & 7, x, y);
        }
        let each =
            [(FloatKind::Equal, [x, y]), (FloatKind::Less, [y, x]), (FloatKind::Less, [x, y])];
        let asked = each.iter().enumerate().filter(|(bit, _)| relations >> bit & 1 != 0);
        asked.fold(self.truth(false), |any, (_, (kind, args))| any | self.float(*kind, args))
    }

    pub(super) fn act(&self, when: Value<'t>, action: Action) {
        self.require(when.bits() == 1);
        let mut actions = self.pending.actions.borrow_mut();
        let is_repeated = matches!(action, Action::Load(_) | Action::Trap(_))
            && actions.iter().rev().take(8).any(|it| *it == (when.term, action));
        if self.terms.as_constant(when.term) != Some(0) && !is_repeated {
            actions.push((when.term, action));
        }
    }

    /// Zero, with no access, unless the bit `when` is set.
    pub(crate) fn load_if(&self, when: Value<'t>, address: Value<'t>, bits: u32) -> Value<'t> {
        let value = address.make(Op::Load, bits, &[address.term, when.term]);
        self.act(when, Action::Load(value.term));
        value
    }

    pub(crate) fn load(&self, address: Value<'t>, bits: u32) -> Value<'t> {
        self.load_if(self.truth(true), address, bits)
    }

    /// `total` bits of memory, as elements of `bits`.
    pub(crate) fn load_elements(
        &self,
        address: Value<'t>,
        total: u32,
        bits: u32,
    ) -> Vec<Value<'t>> {
        let load = |low: u32| self.load(address + low / 8, MAX_BITS.min(total - low));
        self.regroup(&Vec::from_iter((0..total).step_by(MAX_BITS as usize).map(load)), bits)
    }

    pub(crate) fn store_if(&self, when: Value<'t>, address: Value<'t>, value: Value<'t>) {
        self.require(value.bits().is_multiple_of(8) && address.bits() <= 64);
        self.act(when, Action::Store { address: address.term, value: value.term });
    }

    pub(crate) fn store(&self, address: Value<'t>, value: Value<'t>) {
        self.store_if(self.truth(true), address, value);
    }

    pub(crate) fn store_elements(&self, address: Value<'t>, elements: &[Value<'t>]) {
        for (nth, word) in (0u32..).zip(self.regroup(elements, 64)) {
            self.store(address + 8 * nth, word);
        }
    }

    pub(crate) fn move_bytes(
        &self,
        to: Value<'t>,
        from: Value<'t>,
        bytes: Value<'t>,
        step: Option<u32>,
    ) {
        let [to, from, bytes] = [to, from, bytes].map(|it| it.zext(64).term);
        self.act(self.truth(true), Action::Move { to, from, bytes, step });
    }

    pub(crate) fn fill(&self, to: Value<'t>, value: Value<'t>, count: Value<'t>) {
        self.require(value.bits().is_multiple_of(8) && value.bits() <= 64);
        let [to, count] = [to, count].map(|it| it.zext(64).term);
        self.act(self.truth(true), Action::Fill { to, value: value.term, count });
    }

    pub(crate) fn trap_if(&self, when: Value<'t>, trap: Trap) {
        self.act(when, Action::Trap(trap));
    }

    pub(crate) fn trap(&self) {
        self.trap_if(self.truth(true), Trap::Deliberate);
    }

    /// `address`, which must be a multiple of `bytes`.
    pub(crate) fn aligned(&self, address: Value<'t>, bytes: u32) -> Value<'t> {
        self.trap_if((address & bytes.saturating_sub(1)).ne(0), Trap::Misaligned);
        address
    }

    pub(crate) fn exit_if(&self, when: Value<'t>, exit: Exit) {
        self.require(when.bits() == 1);
        self.pending.exits.borrow_mut().push((when.term, exit));
    }

    /// Goes to the block in operand `index` if the bit `when` is set.
    pub(crate) fn branch(&self, when: Value<'t>, index: usize) {
        match self.data.operands.get(index).and_then(Operand::as_block) {
            Some(block) => self.exit_if(when, Exit::Jump(block)),
            None => self.reject(),
        }
    }

    pub(crate) fn jump(&self, index: usize) {
        self.branch(self.truth(true), index);
    }

    /// Leaves by `exit`, such as [`Exit::TailCall`], for the address `to`.
    pub(crate) fn leave(&self, exit: fn(Term) -> Exit, to: Value<'t>) {
        self.exit_if(self.truth(true), exit(self.target(to)));
    }

    /// `address` as the target of an exit.
    pub(crate) fn target(&self, address: Value<'t>) -> Term {
        self.require(address.bits() <= 64);
        address.term
    }

    /// Calls `to`, and hands over the return address. To a strict lifter, a push of that is the callee's.
    pub(crate) fn call(&self, to: Value<'t>) {
        let back = self.address(Label::After(self.inst));
        match self.convention().link {
            Some(link) => self.set_named(link, back),
            None if self.lifter.is_strict => {}
            None => self.store(self.move_stack_pointer(-i64::from(back.bits() / 8)), back),
        }
        self.leave(Exit::Call, to);
    }

    /// Returns; in a frame that is laid out, to the address that `find` gives.
    pub(crate) fn return_to(&self, find: impl FnOnce() -> Value<'t>) {
        let to = (self.lifter.frame == FrameState::LaidOut).then(|| self.target(find()));
        self.exit_if(self.truth(true), Exit::Return(to));
    }

    pub(crate) fn stack_pointer(&self) -> Value<'t> {
        self.named(self.convention().stack_pointer)
    }

    /// Adds to the stack pointer, and gives its new value.
    pub(crate) fn move_stack_pointer(&self, bytes: i64) -> Value<'t> {
        let moved = self.stack_pointer() + bytes;
        self.set_named(self.convention().stack_pointer, moved);
        moved
    }

    /// The size of the call frame that the instruction opens or closes.
    pub(crate) fn call_frame_bytes(&self) -> i64 {
        let alignment = self.convention().stack_alignment as u32;
        self.field(0, 0..1 << 30).next_multiple_of(alignment).into()
    }
}
