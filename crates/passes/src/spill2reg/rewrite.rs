//! Carries out and reports the verdicts on one slot.

use std::collections::BTreeMap;

use mirlathe_ir::{
    Entity, Function, InstData, Metadata, Operand, OperandKind, OperandRef, Reg, Symbol,
};
use mirlathe_semantics::x86::spills::Encoding;
use mirlathe_targets::Table;

use super::obstacle::Obstacle;
use super::plan::Verdict;
use super::slots::{Access, Slot};
use super::timeline::{Position, Timeline};
use crate::Context;
use crate::debug_values::forget_location;

pub(super) struct Rewriter<'a> {
    pub(super) function: &'a mut Function,
    pub(super) table: Table,
    pub(super) timeline: &'a Timeline,
    pub(super) encoding: Encoding,
    pub(super) slot: &'a Slot,
    /// At least one.
    pub(super) verdicts: &'a [Verdict],
}

impl<'a> Rewriter<'a> {
    fn accesses(&self, verdict: &'a Verdict) -> impl Iterator<Item = &'a Access> + use<'a> {
        let slot = self.slot;
        verdict.value.accesses.iter().map(|&index| &slot.accesses[index])
    }

    pub(super) fn report(&self, verdict: &'a Verdict, context: &mut Context) {
        let kinds = || self.accesses(verdict).map(|it| it.spill.map(|spill| spill.is_reload));
        let [spills, reloads, others] =
            [Some(false), Some(true), None].map(|kind| kinds().filter(|&it| it == kind).count());
        let counts = match verdict.outcome {
            Ok(_) => [("spills converted", spills), ("reloads converted", reloads)],
            Err(why) => {
                [(why.count(), spills + reloads), ("other accesses to spill slots", others)]
            }
        };
        counts.into_iter().for_each(|(name, count)| context.count(name, count));
        if !context.wants_remarks() {
            return;
        }
        let (function, first) = (&*self.function, self.accesses(verdict).next().map(|it| it.inst));
        let slot = function.name_of(Entity::Stack(verdict.slot));
        let value =
            format!("{slot} (spills: {spills}, reloads: {reloads}, other accesses: {others})");
        match verdict.outcome {
            Ok(xmm) => context.done(function, first, format!("{value} moved to ${xmm}")),
            Err(why) => context.missed(function, first, format!("{value} stays: {}", why.reason())),
        }
    }

    pub(super) fn apply(&mut self, context: &mut Context) {
        let mut converted = 0;
        for verdict in self.verdicts {
            let Ok(xmm) = verdict.outcome else { continue };
            converted += 1;
            for &Access { inst, spill, .. } in self.accesses(verdict) {
                if let Some(moved) = spill
                    .and_then(|it| it.through(&self.function[inst], xmm, self.table, self.encoding))
                {
                    self.function[inst] = moved;
                }
            }
        }
        if converted > 0 {
            self.move_debug_values();
        }
        if converted == self.verdicts.len() {
            self.function[self.verdicts[0].slot].declared = false;
            context.count("slots removed", 1);
        }
    }

    /// A debug value follows the value that is live at it. Where none is, memory may now be stale.
    fn move_debug_values(&mut self) {
        let mut ranges = BTreeMap::<Position, (Position, Result<Symbol, Obstacle>)>::new();
        for Verdict { value, outcome, .. } in self.verdicts {
            ranges.extend(
                value.ranges.iter().map(|range| (*range.start(), (*range.end(), *outcome))),
            );
        }
        for &at in &self.slot.debug_operands {
            let here = self.timeline.of_inst(at.inst);
            let holder = ranges.range(..=here).next_back().filter(|(_, (end, _))| here <= *end);
            match holder.map(|(_, &(_, outcome))| outcome) {
                Some(Err(_)) => {}
                Some(Ok(xmm)) if is_value_in_slot(&self.function[at.inst]) => {
                    self.point_at(at, xmm)
                }
                _ => forget_location(self.function, at),
            }
        }
    }

    fn point_at(&mut self, at: OperandRef, xmm: Symbol) {
        let direct = [Reg::Phys(xmm), Reg::None].map(Operand::using);
        self.function[at.inst].operands.splice(..2, direct);
    }
}

/// Whether a debug value says no more than that its variable, or a part of it, is in the slot.
fn is_value_in_slot(inst: &InstData) -> bool {
    let is_plain = |operand: &Operand| match operand.kind {
        OperandKind::Metadata(Metadata::Inline(text)) => {
            text == "!DIExpression()"
                || text.as_str().starts_with("!DIExpression(DW_OP_LLVM_fragment")
        }
        _ => false,
    };
    inst.opcode == "DBG_VALUE"
        && inst.imm(1) == Some(0)
        && inst.operands.get(3).is_some_and(is_plain)
}
