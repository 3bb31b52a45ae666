//! Copies and fills of many bytes.

use mirlathe_ir::{Inst, InstData};
use mirlathe_semantics::Synchronization;
use mirlathe_semantics::values::Op;
use mirlathe_solver::Term;

use super::accesses::{Access, Accessed};
use super::events::{Key, Meeting};
use super::memory::Span;
use super::state::State;
use super::value::Value;
use super::walk::{Walk, Walked};
use crate::claims::MemoryClaims;
use crate::verdict::Side;

/// A longer copy or fill is an event, and not its loads and stores.
const MOST_EXPANDED: u128 = 1024;

/// Whether a generic copy or fill may become a tail call.
fn is_tail(data: &InstData) -> bool {
    data.opcode != "G_MEMCPY_INLINE" && data.imm(data.operands.len() - 1).is_some_and(|it| it != 0)
}

fn is_generic(data: &InstData) -> bool {
    let opcodes = ["G_MEMCPY", "G_MEMCPY_INLINE", "G_MEMMOVE", "G_MEMSET", "G_BZERO"];
    opcodes.contains(&data.opcode.as_str())
}

impl Walk<'_> {
    /// Holds a generic copy or fill of the second side to what one of the first says: the one that it is about
    /// to meet, if that is an event.
    fn check_block_claims(&mut self, path: Term, inst: Inst, is_event: bool) -> Walked {
        let (own, before) =
            (&self.listing().function()[inst], self.pair.identities.subjects[Side::Before]);
        if self.is_first() || !is_generic(own) {
            return Ok(());
        }
        let events = &self.reference.events;
        let met = events.next(&mut self.values.solver.graph, path).filter(|_| is_event);
        let met = met.and_then(|it| events[it].inst).map(|it| &before.function[it]);
        let claims = MemoryClaims {
            identities: self.pair.identities,
            hints: self.listing().lifter.machine.memory_hints(),
            are_binding: false,
        };
        let is_refined = |old: &InstData| {
            is_generic(old)
                && (is_tail(old) || !is_tail(own))
                && claims.refine(&old.memory, &own.memory).is_ok()
                && old.memory.len() == own.memory.len()
        };
        match met.map_or_else(|| before.code().any(is_refined), is_refined) {
            true => Ok(()),
            false => self.doubt("this copy or fill says more of itself than BEFORE does"),
        }
    }

    /// A `memcpy` is undefined if its bytes overlap and are not the same.
    pub(super) fn exclude_overlap(
        &mut self,
        path: Term,
        inst: Inst,
        operands: [Value; 3],
    ) -> Walked {
        let is_inline = |it: &InstData| it.opcode == "G_MEMCPY_INLINE";
        if !self.is_first()
            && !is_inline(&self.listing().function()[inst])
            && self.pair.identities.subjects[Side::Before].code().any(is_inline)
        {
            return self.doubt("this may be a call, where BEFORE has a copy that must not be one");
        }
        let bits = self.pointer_bits();
        let [to, from, bytes] = operands.map(|it| {
            let wide = self.values.make(Op::ZExt, 64, &[it.term.into()]);
            self.values.extract(wide, 0, bits)
        });
        let [up, down] = [[to, from], [from, to]].map(|pair| {
            let distance = self.values.make(Op::Sub, bits, &pair);
            self.values.make(Op::Ult, 1, &[distance, bytes]).term
        });
        let graph = self.values.graph();
        let (is_near, is_same) = (graph.or(up, down), graph.equal(to.term, from.term));
        let overlaps = graph.and_not(is_near, is_same);
        self.exclude(path, overlaps, "the bytes of this copy may overlap");
        Ok(())
    }

    /// The spans of at most `step` bytes that make up so many bytes at `address`, if they are few.
    fn chunks(
        &mut self,
        path: Term,
        inst: Inst,
        address: Value,
        bytes: Option<u128>,
        step: i32,
    ) -> Option<Vec<Span>> {
        let bytes = bytes.filter(|&it| it <= MOST_EXPANDED)? as u32;
        let address = self.values.extract(address, 0, self.pointer_bits());
        let whole = self.locate(path, inst, address, bytes);
        Some(
            whole
                .range()
                .step_by(step as usize)
                .filter_map(|start| whole.within(start..start + step))
                .collect(),
        )
    }

    pub(super) fn copy(
        &mut self,
        state: &mut State,
        access: Access,
        operands @ [to, from, bytes]: [Value; 3],
        step: Option<u32>,
    ) -> Walked {
        let count = self
            .values
            .graph()
            .number(bytes.term)
            .filter(|_| access.order != Some(Synchronization::Volatile) && step.is_none());
        let [Some(to), Some(from)] =
            [to, from].map(|it| self.chunks(state.path, access.inst, it, count, 8))
        else {
            self.check_block_claims(state.path, access.inst, true)?;
            return self
                .meet(
                    state,
                    Meeting::new(Key::Copy(step)).with_operands(operands).writing_memory_if(true),
                )
                .map(drop);
        };
        self.check_block_claims(state.path, access.inst, false)?;
        let (access, accessed) = (Access { order: None, ..access }, &mut Accessed::new());
        let values = from
            .into_iter()
            .map(|span| self.read(state, access, span, accessed))
            .collect::<Walked<Vec<_>>>()?;
        to.into_iter()
            .zip(values)
            .try_for_each(|(span, value)| self.write(state, access, span, value, accessed))
    }

    pub(super) fn fill(
        &mut self,
        state: &mut State,
        access: Access,
        operands @ [to, value, count]: [Value; 3],
    ) -> Walked {
        let bits = self.values.bits(value);
        let bytes = self
            .values
            .graph()
            .number(count.term)
            .filter(|_| access.order != Some(Synchronization::Volatile))
            .map(|it| it * u128::from(bits / 8));
        let Some(spans) = self.chunks(state.path, access.inst, to, bytes, 8) else {
            self.check_block_claims(state.path, access.inst, true)?;
            return self
                .meet(
                    state,
                    Meeting::new(Key::Fill(bits)).with_operands(operands).writing_memory_if(true),
                )
                .map(drop);
        };
        self.check_block_claims(state.path, access.inst, false)?;
        spans.into_iter().try_for_each(|span| {
            let word = self.values.row(&vec![value; 8 * span.bytes as usize / bits as usize]);
            self.write(state, Access { order: None, ..access }, span, word, &mut Accessed::new())
        })
    }
}
