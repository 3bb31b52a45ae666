//! Makes the code of a block or an edge, when control first gets there.

use mirlathe_ir::{Block, Inst};
use mirlathe_semantics::values::{Transfer, Unknown};
use rustc_hash::FxHashSet;

use crate::Interpreter;
use crate::code::{Kind, MicroOp, Rare};
use crate::stop::{Cause, Result};

type Listing = Vec<(MicroOp, Option<Inst>)>;

impl Interpreter<'_> {
    /// Where the code for entering `to` begins.
    pub(crate) fn entry(&mut self, index: usize, from: Option<Block>, to: Block) -> Result<usize> {
        let function = &self.program.module.functions[index];
        if !function.layout().has_block(to) {
            return Err(Cause::BadJump.because("the block to jump to is not in the function"));
        }
        let from = from.filter(|_| function.phis(to).next().is_some());
        if let Some(&start) = self.routine(index)?.entries.get(&(from, to)) {
            return Ok(start);
        }
        let listing = match from {
            Some(from) => self.edge(index, from, to)?,
            None => self.block(index, to)?,
        };
        let (start, listing) = (self.code.ops.len(), self.without_dead_code(listing));
        self.code.ops.extend(listing.iter().map(|it| it.0));
        self.code.insts.extend(listing.iter().map(|it| it.1));
        self.routine(index)?.entries.insert((from, to), start);
        Ok(start)
    }

    fn edge(&mut self, index: usize, from: Block, to: Block) -> Result<Listing> {
        let phis = Vec::from_iter(self.program.module.functions[index].phis(to));
        let (transfer, mut listing) = (self.routine(index)?.lifter.lift_edge(from, to), Vec::new());
        self.append(index, to, &phis, transfer, &mut listing)?;
        let (jump, start) = (self.code.edge(from, to, &[]), self.entry(index, None, to)?);
        self.code.edges[jump.extra as usize].start = Some(start as u32);
        listing.push((jump, phis.first().copied()));
        Ok(listing)
    }

    fn block(&mut self, index: usize, block: Block) -> Result<Listing> {
        let (function, mut listing) = (&self.program.module.functions[index], Vec::new());
        let lifter = self.routine(index)?.lifter.clone();
        let suspects = self.suspect_uses(index, block)?;
        listing.extend(self.watch(index, block, None).map(|op| (op, None)));
        let mut next = function.layout().insts(block).find(|&inst| !function[inst].is_phi());
        while let Some(first) = next {
            let packet = Vec::from_iter(lifter.packet(first));
            next = packet.last().and_then(|&last| function.layout().next_inst(last));
            for inst in &packet {
                for &(operand, slot) in suspects.get(inst).into_iter().flatten() {
                    listing.push((self.code.rare(Rare::Use(operand), 64, &[slot]), Some(*inst)));
                }
            }
            let (start, steps) = (
                listing.len(),
                packet.iter().filter(|&&it| self.program.is_step(index, it)).count(),
            );
            listing.push((MicroOp::new(Kind::Nop, 64, &[]), Some(first)));
            listing[start].0.steps = steps.min(u16::MAX.into()) as u16;
            self.append(index, block, &packet, lifter.lift(first), &mut listing)?;
        }
        let successors = function.successors(block, lifter.machine.subtarget);
        let end = match function.layout().next_block(block).filter(|next| successors.contains(next))
        {
            Some(next) => self.code.edge(block, next, &[]),
            None => {
                let message = format!("control runs off the end of %bb.{}", function[block].number);
                self.code.rare(Rare::Stop(Cause::BadJump.because(message)), 64, &[])
            }
        };
        listing.push((end, function.layout().last_inst(block)));
        Ok(listing)
    }

    fn append(
        &mut self,
        index: usize,
        block: Block,
        insts: &[Inst],
        transfer: std::result::Result<Transfer, Unknown>,
        listing: &mut Listing,
    ) -> Result<()> {
        let function = &self.program.module.functions[index];
        // The head of a packet only sums up its members.
        let is_call = |&inst: &Inst| {
            function[inst].operands.iter().any(|it| it.is_register_mask())
                && function[inst].opcode != "BUNDLE"
        };
        let Some(first) = insts.iter().copied().find(is_call).or(insts.first().copied()) else {
            return Ok(());
        };
        let (inst, stop) = match transfer.map(|transfer| self.lower(index, block, first, &transfer))
        {
            Ok(Ok(lowered)) => {
                listing.extend(lowered.body.into_iter().map(|op| (op, Some(first))));
                for &inst in insts.iter().filter(|&&inst| !function[inst].is_debug()) {
                    listing.extend(self.watch(index, block, Some(inst)).map(|op| (op, Some(inst))));
                }
                listing.extend(lowered.exits.into_iter().map(|op| (op, Some(first))));
                return Ok(());
            }
            Ok(Err(stop)) => (first, stop),
            Err(Unknown::Opcode(inst)) => (
                inst,
                Cause::Unknown.because(format!("{} has no semantics", function[inst].opcode)),
            ),
            Err(Unknown::Operands(inst)) => (
                inst,
                Cause::Unknown.because(format!(
                    "{} has no semantics with these operands",
                    function[inst].opcode
                )),
            ),
        };
        listing.push((self.code.rare(Rare::Stop(stop), 64, &[]), Some(inst)));
        Ok(())
    }

    /// Drops what computes a value that is overwritten unread, as most flags are.
    fn without_dead_code(&self, listing: Listing) -> Listing {
        let (mut overwritten, mut live_temporaries) = (FxHashSet::default(), FxHashSet::default());
        let mut kept: Listing = Vec::with_capacity(listing.len());
        for (op, inst) in listing.into_iter().rev() {
            let is_dead = match op.kind {
                Kind::Nop => true,
                _ if !op.kind.is_pure() => false,
                _ if self.slots.is_temporary(op.to) => {
                    !(live_temporaries.remove(&op.to) | live_temporaries.remove(&op.to.upper()))
                }
                _ => !overwritten.insert(op.to),
            };
            if is_dead
                && let Some((next, _)) = kept.last_mut()
                && let Some(sum) = next.steps.checked_add(op.steps)
            {
                next.steps = sum;
                continue;
            }
            match op.kind {
                Kind::Load | Kind::Store => _ = overwritten.remove(&self.stack_pointer),
                kind if !kind.is_pure() => overwritten.clear(),
                _ => {}
            }
            for slot in [op.a, op.b, op.c] {
                overwritten.remove(&slot);
                live_temporaries.extend(self.slots.is_temporary(slot).then_some(slot));
            }
            kept.push((op, inst));
        }
        kept.reverse();
        kept
    }
}
