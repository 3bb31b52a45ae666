//! Pairs the effects of a segment.
//!
//! The first side runs first and lists its effects. Each of the second side's then takes the first
//! that is left, or a later one that is plainly the same store, which makes it an obligation that the order
//! does not matter.

use mirlathe_ir::{MemOperand, Pointer};

use super::runner::{EffectList, Listed, Runner};
use super::trace::Claim;
use crate::program::{Kind, OpId};
use crate::terms::{Atom, AtomId, EffectId};
use crate::verdict::Side;

/// How many effects one may have moved past.
const REACH: usize = 256;

/// Whether two lists of memory operands name the same, as far as that can be told across files.
fn same_names(a: &[MemOperand], b: &[MemOperand]) -> bool {
    let name = |access: &MemOperand| {
        (access.pointer.filter(|pointer| !matches!(pointer, Pointer::Object(_))), access.offset)
    };
    a.iter().map(name).eq(b.iter().map(name))
}

impl Runner<'_> {
    pub(super) fn begin_effects(&mut self) {
        let (base, times) = (self.trace.effects.len(), vec![self.end.time]);
        self.effects = EffectList { base, times, ..EffectList::default() };
    }

    fn after(&mut self, effect: EffectId) -> AtomId {
        let count =
            if let Atom::After(_, _, count) = self.trace.terms[self.time] { count } else { 0 };
        self.trace.terms.add(Atom::After(effect, self.time, count + 1))
    }

    /// Records an effect, and returns its pair.
    pub(super) fn effect(&mut self, op: OpId, applied: AtomId) -> EffectId {
        let operation = &self.programs.ops[op];
        let side = operation.site.side;
        let is_asm = operation.kind == Kind::Barrier
            && self.programs.instruction(op).is_some_and(|it| it.data.is_inline_asm());
        let reserved = if operation.kind == Kind::Call || is_asm {
            self.reserved_values(side)
        } else {
            Vec::new()
        };
        if side == Side::Before {
            let effect = self.trace.effects.len();
            self.trace.effects.push((applied, None));
            self.effects.own.push(Listed { op, is_paired: false, reserved });
            self.time = self.after(effect);
            self.effects.times.push(self.time);
            return effect;
        }
        let Some(index) = self.partner(op) else {
            let other = (self.effects.prefix < self.effects.own.len())
                .then(|| self.trace.effects[self.effects.base + self.effects.prefix].0);
            self.require(Claim::Paired(Side::After, applied, other));
            self.trace.effects.push((applied, None));
            return self.trace.effects.len() - 1;
        };
        let (base, effect) = (self.effects.base, self.effects.base + index);
        self.trace.effects[effect].1 = Some(applied);
        self.require(Claim::Inputs([self.trace.effects[effect].0, applied]));
        let listed = &mut self.effects.own[index];
        listed.is_paired = true;
        let (first, site) =
            (std::mem::take(&mut listed.reserved), self.programs.ops[listed.op].site);
        self.require_reserved([first, reserved], [Some(site), Some(operation.site)]);
        for passed in self.effects.prefix..index {
            if !self.effects.own[passed].is_paired {
                self.require(Claim::Independent([base + passed, effect]));
            }
        }
        let pairing = &mut self.effects;
        pairing.paired += 1;
        pairing.prefix +=
            pairing.own[pairing.prefix..].iter().take_while(|listed| listed.is_paired).count();
        self.time = if pairing.prefix == pairing.paired {
            pairing.times[pairing.paired]
        } else {
            self.after(effect)
        };
        effect
    }

    fn partner(&self, op: OpId) -> Option<usize> {
        let (programs, own) = (self.programs, &self.effects.own);
        let left =
            || (self.effects.prefix..own.len()).take(REACH).filter(|&index| !own[index].is_paired);
        let is_same = |&index: &usize| {
            let [before, after] = [own[index].op, op].map(|op| &programs.ops[op]);
            let fits = || {
                programs
                    .align([own[index].op, op])
                    .first()
                    .is_some_and(|first| first.flaws.is_empty())
            };
            same_names(programs.memory(own[index].op), programs.memory(op))
                && (before.shape == after.shape || fits())
        };
        let is_like = |&index: &usize| !programs.align([own[index].op, op]).is_empty();
        let first = left().next()?;
        let names_same = || same_names(programs.memory(own[first].op), programs.memory(op));
        let is_store = |index: usize| programs.ops[own[index].op].kind == Kind::Store;
        if is_same(&first) || is_like(&first) && !is_store(first) && names_same() {
            return Some(first);
        }
        let later = left().find(is_same);
        // A store whose offset alone was changed must not be taken for a later one that moved up.
        let is_named_alike = |&index: &usize| {
            is_like(&index) && same_names(programs.memory(own[index].op), programs.memory(op))
        };
        // Its own partner may lie out of reach.
        let guess = Some(first).filter(|_| own.len() - self.effects.prefix <= REACH);
        later.or_else(|| left().find(is_named_alike)).or(guess.filter(is_like))
    }

    /// Returns the time at the segment's end.
    pub(super) fn finish_effects(&mut self) -> AtomId {
        for index in self.effects.prefix..self.effects.own.len() {
            if !self.effects.own[index].is_paired {
                self.require(Claim::Paired(
                    Side::Before,
                    self.trace.effects[self.effects.base + index].0,
                    None,
                ));
            }
        }
        self.effects.times.last().copied().unwrap_or(self.time)
    }
}
