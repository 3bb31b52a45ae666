//! Lowers one transfer to micro-operations.

use mirlathe_ir::{Block, Inst};
use mirlathe_semantics::values::{
    Action, Bits, Exit, Label, Node, Op, Term, Transfer, Trap, evaluate, mask,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Interpreter;
use crate::code::{Kind, MicroOp, Rare};
use crate::observe::Observe;
use crate::slots::SlotId;
use crate::stop::Result;

/// Where the value of a term is.
#[derive(Clone, Copy, Default)]
struct Location {
    slot: SlotId,
    /// Whether the slot may have bits set above the term's width.
    is_dirty: bool,
    constant: Option<Bits>,
}

/// The micro-operations of a transfer.
pub(crate) struct Lowered {
    pub(crate) body: Vec<MicroOp>,
    pub(crate) exits: Vec<MicroOp>,
}

struct Lowering<'a, 'p> {
    run: &'a mut Interpreter<'p>,
    function: usize,
    transfer: &'a Transfer,
    locations: Vec<Location>,
    ops: Vec<MicroOp>,
    temporaries: usize,
}

impl Interpreter<'_> {
    pub(crate) fn lower(
        &mut self,
        function: usize,
        block: Block,
        inst: Inst,
        transfer: &Transfer,
    ) -> Result<Lowered> {
        let terms = &transfer.terms;
        let is_needed = &transfer.is_needed;
        let locations = vec![Location::default(); is_needed.len()];
        let mut lowering =
            Lowering { run: self, function, transfer, locations, ops: Vec::new(), temporaries: 0 };
        for term in terms.all().filter(|term| is_needed[term.index()]) {
            lowering.locations[term.index()] = lowering.term(terms.node(term))?;
        }
        lowering.actions();
        let mut exits = lowering.exits(block, inst)?;
        lowering.writes(&mut exits);
        Ok(Lowered { body: lowering.ops, exits })
    }
}

impl Lowering<'_, '_> {
    fn slot(&self, term: Term) -> SlotId {
        self.locations[term.index()].slot
    }

    fn constant(&mut self, bits: Bits) -> Location {
        Location { slot: self.run.slots.constant(bits), is_dirty: false, constant: Some(bits) }
    }

    fn emit(&mut self, op: MicroOp) -> Location {
        let to = self.run.slots.temporary(self.temporaries);
        self.temporaries += 1;
        self.ops.push(MicroOp { to, ..op });
        Location { slot: to, ..Location::default() }
    }

    /// A slot that holds nothing above the bits of `term`.
    fn clean(&mut self, term: Term) -> SlotId {
        let Location { slot, is_dirty, .. } = self.locations[term.index()];
        let bits = self.transfer.terms.bits(term);
        if is_dirty { self.emit(MicroOp::new(Kind::Move, bits, &[slot])).slot } else { slot }
    }

    fn term(&mut self, node: Node) -> Result<Location> {
        let Node { op, bits, .. } = node;
        let arg = |nth: usize| node.args().get(nth);
        let args: [Location; 3] = std::array::from_fn(|nth| {
            arg(nth).map_or(Location::default(), |it| self.locations[it.index()])
        });
        let widths: [u32; 3] =
            std::array::from_fn(|nth| arg(nth).map_or(1, |&it| self.transfer.terms.bits(it)));
        let slots = args.map(|it| it.slot);
        let is_narrow = bits <= 64 && widths.iter().all(|&it| it <= 64);
        let with = |kind, bits, extra| MicroOp { extra, ..MicroOp::new(kind, bits, &slots) };
        let micro = match op {
            Op::Const(value) => return Ok(self.constant(Bits::defined(value))),
            Op::Undefined(_) | Op::Poison => {
                return Ok(self.constant(Bits { value: 0, undefined: mask(bits) }));
            }
            Op::Word(word) => {
                // What a call leaves in a register fills its slot.
                return Ok(Location {
                    slot: self.run.word(self.function, word),
                    is_dirty: bits < 64,
                    constant: None,
                });
            }
            Op::Address(Label::Stack(object)) => {
                return Ok(Location {
                    slot: self.run.stack_object(self.function, object)?,
                    ..Location::default()
                });
            }
            Op::Address(label) => {
                let address = self.run.linker().address(self.function, label)?;
                return Ok(self.constant(Bits::defined(address.into())));
            }
            Op::Load => {
                let address = self.clean(node.args()[0]);
                match is_narrow && args[1].constant == Some(Bits::defined(1)) {
                    true => MicroOp::new(Kind::Load, bits, &[address]),
                    false => self.run.code.rare(Rare::Load, bits, &[address, slots[1]]),
                }
            }
            _ if args[..op.arity()].iter().all(|it| it.constant.is_some()) => {
                let values = args.map(|it| it.constant.unwrap_or_default());
                return Ok(self.constant(evaluate(op, bits, values, widths)));
            }
            Op::Extract(low) if low % 64 + bits <= 64 => {
                let slot = if low < 64 { slots[0] } else { slots[0].upper() };
                if low % 64 == 0 {
                    return Ok(Location { slot, is_dirty: bits < 64, constant: None });
                }
                MicroOp { extra: low % 64, ..MicroOp::new(Kind::Move, bits, &[slot]) }
            }
            Op::ZExt if is_narrow => {
                return Ok(Location { slot: self.clean(node.args()[0]), ..Location::default() });
            }
            Op::SExt if is_narrow => with(Kind::SExt, widths[0], bits),
            Op::Concat if is_narrow => with(Kind::Concat, bits, widths[1]),
            _ if is_narrow && let Some(kind) = Kind::of(op) => with(kind, bits.max(widths[0]), 0),
            _ => self.run.code.rare(Rare::Compute { op, bits, widths }, bits, &slots),
        };
        Ok(self.emit(micro))
    }

    /// The micro-operation that lets the next run only if `when` holds, unless it always does.
    fn guard(&self, when: Term) -> Option<MicroOp> {
        let location = self.locations[when.index()];
        (location.constant != Some(Bits::defined(1)))
            .then(|| MicroOp::new(Kind::If, 1, &[location.slot]))
    }

    fn actions(&mut self) {
        let (transfer, mut stack_pointer) = (self.transfer, self.run.stack_pointer);
        for &(word, term) in &transfer.writes {
            if self.run.word(self.function, word) == self.run.stack_pointer {
                stack_pointer = self.clean(term);
            }
        }
        for &(when, action) in &transfer.actions {
            let (rare, bits, args) = match action {
                Action::Load(_) | Action::Barrier => continue,
                Action::Store { address, value } => (
                    Rare::Store,
                    transfer.terms.bits(value),
                    [self.clean(address), self.slot(value), stack_pointer],
                ),
                Action::Move { to, from, bytes, step } => {
                    (Rare::Move(step), 64, [to, from, bytes].map(|it| self.slot(it)))
                }
                Action::Fill { to, value, count } => (
                    Rare::Fill,
                    transfer.terms.bits(value),
                    [to, value, count].map(|it| self.slot(it)),
                ),
                Action::Trap(trap) => (Rare::Trap(trap), 1, Default::default()),
            };
            let is_plain =
                matches!(rare, Rare::Store) && bits <= 64 && self.run.observe != Observe::Trace;
            let op = if is_plain {
                MicroOp::new(Kind::Store, bits, &args)
            } else {
                self.run.code.rare(rare, bits, &args)
            };
            // What an `If` guards tells what the condition is for.
            self.ops.extend(self.guard(when).into_iter().chain([op]));
        }
    }

    fn exits(&mut self, block: Block, inst: Inst) -> Result<Vec<MicroOp>> {
        let mut exits = Vec::new();
        for &(when, exit) in &self.transfer.exits {
            let guard = self.guard(when);
            let (rare, target) = match exit {
                Exit::Jump(to) => {
                    let node = self.transfer.terms.node(when);
                    let (bit, wanted) =
                        if node.op == Op::Not { (node.args()[0], 0) } else { (when, 1) };
                    let args = [self.slot(bit), self.run.slots.constant(Bits::defined(wanted))];
                    exits.push(self.run.code.edge(
                        block,
                        to,
                        if guard.is_some() { &args } else { &[] },
                    ));
                    continue;
                }
                Exit::End => (Rare::Trap(Trap::Uncovered), None),
                Exit::JumpTo(to) => (Rare::JumpTo(block), Some(to)),
                Exit::Call(to) => (Rare::Call(self.run.call_site(self.function, inst)?), Some(to)),
                Exit::TailCall(to) => (Rare::TailCall, Some(to)),
                Exit::Return(to) => (Rare::Return { checks_address: to.is_some() }, to),
            };
            let target = target.map(|it| self.clean(it));
            exits.extend(guard.into_iter().chain([self.run.code.rare(
                rare,
                64,
                target.as_slice(),
            )]));
        }
        Ok(exits)
    }

    /// Writes all words as if at once. Where it can, it computes a value straight into its word.
    fn writes(&mut self, exits: &mut [MicroOp]) {
        let mut moves = Vec::new();
        for &(word, term) in &self.transfer.writes {
            let to = self.run.word(self.function, word);
            moves.push(MicroOp {
                to,
                ..MicroOp::new(Kind::Move, self.transfer.terms.bits(term), &[self.slot(term)])
            });
        }
        let written = FxHashSet::from_iter(moves.iter().map(|it| it.to));
        let mut late_reads = FxHashMap::<SlotId, u32>::default();
        for late in moves.iter_mut().chain(exits) {
            if written.contains(&late.a) && late.a != late.to {
                late.a = self.emit(MicroOp::new(Kind::Move, 64, &[late.a])).slot;
            }
            *late_reads.entry(late.a).or_default() += 1;
        }
        let (mut last_read, mut made_by) = (FxHashMap::default(), FxHashMap::default());
        for (index, op) in self.ops.iter().enumerate() {
            last_read.extend([op.a, op.b, op.c].map(|slot| (slot, index)));
            if !op.kind.is_pure() {
                last_read.insert(self.run.stack_pointer, index);
            }
            made_by.insert(op.to, index);
        }
        let is_whole = self.transfer.writes.iter().map(|it| !self.locations[it.1.index()].is_dirty);
        for (write, is_whole) in moves.into_iter().zip(is_whole) {
            let is_free = |&&index: &&usize| {
                let is_read_later = |slot| last_read.get(&slot).is_some_and(|&read| read > index);
                let is_alone = write.a != SlotId::default() && late_reads[&write.a] == 1;
                is_whole
                    && is_alone
                    && self.ops[index].bits <= 64
                    && !is_read_later(write.a)
                    && !is_read_later(write.to)
            };
            match made_by.get(&write.a).filter(is_free) {
                Some(&index) => self.ops[index].to = write.to,
                None => self.ops.push(write),
            }
        }
    }
}
