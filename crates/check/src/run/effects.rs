//! Pairs the effects of a segment.
//!
//! The first side runs first and lists its effects. Each of the second side's then takes the first
//! that is left, or a later one that is plainly the same store, which makes it a duty that the order
//! does not matter.

use mirlathe_ir::{MemOperand, Pointer};

use super::{Claim, Runner};
use crate::Side;
use crate::program::{Kind, OpId};
use crate::terms::{Atom, AtomId, EffectId, Value};

/// How many effects one may have moved past.
const REACH: usize = 256;

#[derive(Default)]
pub(super) struct Pairing {
    /// The id of the segment's first effect.
    base: EffectId,
    own: Vec<Listed>,
    /// The first side's time at the start, and after each effect.
    times: Vec<AtomId>,
    /// How many of the first have partners, and how many in all.
    prefix: usize,
    paired: usize,
}

struct Listed {
    op: OpId,
    is_paired: bool,
    /// For a call, what the reserved registers hold.
    reserved: Vec<Value>,
}

impl Pairing {
    pub(super) fn begin(&mut self, base: EffectId, time: AtomId) {
        *self = Pairing { base, times: vec![time], ..Pairing::default() };
    }
}

/// Whether two lists of memory operands name the same, as far as that can be told across files.
fn same_names(a: &[MemOperand], b: &[MemOperand]) -> bool {
    let name = |access: &MemOperand| {
        (access.pointer.filter(|pointer| !matches!(pointer, Pointer::Object(_))), access.offset)
    };
    a.iter().map(name).eq(b.iter().map(name))
}

impl Runner<'_> {
    fn after(&mut self, effect: EffectId) -> AtomId {
        let count =
            if let Atom::After(_, _, count) = self.trace.terms[self.time] { count } else { 0 };
        self.trace.terms.add(Atom::After(effect, self.time, count + 1))
    }

    /// Records an effect, and returns its pair.
    pub(super) fn effect(&mut self, op: OpId, applied: AtomId) -> EffectId {
        let operation = &self.programs.ops[op];
        let side = operation.site.side;
        let reserved =
            if operation.kind == Kind::Call { self.reserved_values(side) } else { Vec::new() };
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
            self.owe(Claim::Paired(Side::After, applied, other));
            self.trace.effects.push((applied, None));
            return self.trace.effects.len() - 1;
        };
        let (base, effect) = (self.effects.base, self.effects.base + index);
        self.trace.effects[effect].1 = Some(applied);
        self.owe(Claim::Inputs([self.trace.effects[effect].0, applied]));
        let listed = &mut self.effects.own[index];
        listed.is_paired = true;
        let (first, site) =
            (std::mem::take(&mut listed.reserved), self.programs.ops[listed.op].site);
        self.owe_reserved([first, reserved], [Some(site), Some(operation.site)]);
        for passed in self.effects.prefix..index {
            if !self.effects.own[passed].is_paired {
                self.owe(Claim::Independent([base + passed, effect]));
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
            same_names(&before.memory, &after.memory) && (before.shape == after.shape || fits())
        };
        let is_like = |&index: &usize| !programs.align([own[index].op, op]).is_empty();
        let first = left().next()?;
        let names_same =
            || same_names(&programs.ops[own[first].op].memory, &programs.ops[op].memory);
        let is_store = |index: usize| programs.ops[own[index].op].kind == Kind::Store;
        if is_same(&first) || is_like(&first) && !is_store(first) && names_same() {
            return Some(first);
        }
        let later = left().find(is_same);
        // A store whose offset alone was changed must not be taken for a later one that moved up.
        let is_named_alike = |&index: &usize| {
            is_like(&index)
                && same_names(&programs.ops[own[index].op].memory, &programs.ops[op].memory)
        };
        later.or_else(|| left().find(is_named_alike)).or(Some(first).filter(is_like))
    }

    /// Returns the time at the segment's end.
    pub(super) fn finish_effects(&mut self) -> AtomId {
        for index in self.effects.prefix..self.effects.own.len() {
            if !self.effects.own[index].is_paired {
                self.owe(Claim::Paired(
                    Side::Before,
                    self.trace.effects[self.effects.base + index].0,
                    None,
                ));
            }
        }
        self.effects.times.last().copied().unwrap_or(self.time)
    }
}
