//! What looks like a fault by its structure, and is something that LLVM's passes are free to do.

use mirlathe_analysis::Cfg;
use mirlathe_ir::{InstData, Pointer, ir_tokens};
use mirlathe_semantics::{Effects, Synchronization};
use rustc_hash::FxHashSet;

use super::fault::{Cause, Fault};
use super::search::Prover;
use crate::code::Known;
use crate::run::Obligation;
use crate::subject::Subject;
use crate::verdict::{Side, Site};

impl Prover<'_> {
    /// Why `fault`, which lies behind one of `failed`, may be none.
    pub(super) fn excuse(&self, fault: &Fault, failed: &[Obligation]) -> Option<&'static str> {
        let users = failed.iter().filter_map(|it| self.user_of(&it.claim).sites[Side::Before]);
        let producer = match fault.cause {
            Cause::Value([wanted, _]) => self.trace.producer(Side::Before, wanted),
            _ => None,
        };
        let producer = producer.map(|op| self.programs.ops[op].site);
        if users.chain(producer).any(|site| self.may_have_moved(site)) {
            return Some("effects of one kind may have changed places");
        } else if self.is_redirected(fault) {
            return Some("a branch has other targets as well as another condition");
        }
        let site =
            fault.user.sites[Side::Before].filter(|_| matches!(fault.cause, Cause::Value(_)))?;
        let user = self.programs.code[site.side].get(site.inst)?;
        if user.footprint.has(Effects::CALL_FRAME) {
            Some("a call may only have come to name the stack pointer")
        } else if self.reads_nothing(fault, &user.data) {
            Some("this reads what has no value")
        } else if self.may_be_padding(fault, &user.data) {
            Some("a value may differ in the elements that only pad a vector")
        } else if self.copies_behind_waterfall() {
            Some("a copy has left a waterfall loop, and does its job only once it is coalesced")
        } else if self.is_one_load(fault) {
            Some("a load may have moved past a store that leaves its bytes alone")
        } else if self.programs.machine.waves().is_some() && self.is_another_turn(fault) {
            Some("a lane may have left a loop in another turn than the wave")
        } else if self.programs.machine.waves().is_some() && self.may_lose_lanes(user) {
            Some("a value may differ in lanes or parts that LLVM knows to be undefined")
        } else {
            None
        }
    }

    /// Whether `site` has an effect that is paired in its order, though LLVM may move it past its like.
    fn may_have_moved(&self, site: Site) -> bool {
        let (code, subject) = (&self.programs.code[site.side], self.programs.subjects[site.side]);
        let (function, layout) = (subject.function, subject.function.layout());
        let is_loose = |known: &Known| {
            let order = known.footprint.access.as_ref().map(|it| it.synchronization);
            order == Some(Synchronization::Unstated) && !known.data.memory.is_empty()
                || known.footprint.has(Effects::FP_EXCEPTION)
                    && subject.source().is_some_and(|it| it.has_attribute("strictfp"))
                // The first bit says that it has side effects.
                || known.data.is_inline_asm() && known.data.imm(1).is_some_and(|it| it & 1 == 0)
                || matches!(known.data.opcode.as_str(), "EXP" | "EXP_DONE")
        };
        let mut block = layout.block_of(site.inst).into_iter().flat_map(|it| layout.insts(it));
        block.any(|it| {
            it != site.inst
                && function[it].opcode == function[site.inst].opcode
                && code.get(it).is_some_and(is_loose)
        })
    }

    /// Whether the operand at fault is a virtual register that only `IMPLICIT_DEF` writes.
    fn reads_nothing(&self, fault: &Fault, user: &InstData) -> bool {
        let operand = fault.user.operands[Side::Before].and_then(|it| user.reg(it));
        operand.filter(|it| it.reg.as_virt().is_some()).is_some_and(|own| {
            let writes =
                |data: &&InstData| data.regs().any(|(_, it)| it.is_def() && it.reg == own.reg);
            let mut defs = self.programs.subjects[Side::Before].code().filter(writes);
            defs.all(|it| it.opcode == "IMPLICIT_DEF")
        })
    }

    /// Whether a whole virtual register is read, where the IR has a scalable vector that is widened to a power of
    /// two. Live intervals know that the added registers are undefined, though the MIR may not show it.
    fn may_be_padding(&self, fault: &Fault, user: &InstData) -> bool {
        let operand = fault.user.operands[Side::Before].and_then(|it| user.reg(it));
        let body = self.programs.subjects[Side::Before].source().and_then(|it| it.body());
        let mut lengths = body.unwrap_or("").split("<vscale x ").skip(1);
        let is_odd = |rest: &str| {
            let length = rest.split(' ').next().and_then(|it| it.parse::<u32>().ok());
            length.is_some_and(|it| !it.is_power_of_two())
        };
        operand.is_some_and(|it| it.reg.as_virt().is_some() && it.subreg.is_none())
            && lengths.any(is_odd)
    }

    /// Whether AFTER copies to a virtual register at the exit of a waterfall loop, where no lane is active.
    fn copies_behind_waterfall(&self) -> bool {
        let Subject { function, subtarget, .. } = self.programs.subjects[Side::After];
        let code = |block| function.layout().insts(block).map(|it| &function[it]);
        let is_copy = |it: &InstData| {
            it.opcode == "COPY" && it.reg(0).is_some_and(|it| it.reg.as_virt().is_some())
        };
        function.layout().blocks().any(|latch| {
            code(latch).find(|it| it.opcode == "SI_WATERFALL_LOOP").is_some_and(|branch| {
                let exits = function.successors(latch, subtarget).into_iter();
                exits.filter(|&to| branch.blocks().all(|it| it != to)).flat_map(code).any(is_copy)
            })
        })
    }

    /// Whether the fault is in the condition of a branch whose edges may have been split.
    fn is_redirected(&self, fault: &Fault) -> bool {
        let [before, after] = Side::BOTH.map(|side| {
            let function = self.programs.subjects[side].function;
            let targets = function[fault.user.sites[side]?.inst].blocks();
            let numbers = Vec::from_iter(targets.map(|it| function[it].number));
            Some((numbers, function.layout().blocks().count()))
        });
        matches!(fault.cause, Cause::Condition | Cause::Operand { is_branch: true, .. })
            && before.zip(after).is_some_and(|(old, new)| old.0 != new.0 && old.1 != new.1)
    }

    /// Whether both values are loaded from what one memory operand names.
    fn is_one_load(&self, fault: &Fault) -> bool {
        let Cause::Value(pieces) = fault.cause else { return false };
        let [before, after] = Side::BOTH.map(|side| {
            let known = self.programs.instruction(self.trace.producer(side, pieces[side])?)?;
            let [access] = &known.data.memory[..] else { return None };
            let is_named = matches!(access.pointer, Some(Pointer::IrValue(_)));
            is_named.then_some((known.data.opcode, access))
        });
        before.is_some() && before == after
    }

    /// Whether both sides read the result of one PHI, in a function with a divergent loop. That is no excuse
    /// if lanes have come to read the result behind its loop, and it is a scalar: that has the value of the wave's last turn.
    fn is_another_turn(&self, fault: &Fault) -> bool {
        let [before, after] = Side::BOTH.map(|side| {
            let function = self.programs.subjects[side].function;
            let data = &function[fault.user.sites[side]?.inst];
            let read = data.reg(fault.user.operands[side]?)?;
            let joins =
                |it: &InstData| it.is_phi() && it.reg(0).is_some_and(|it| it.reg == read.reg);
            let name = function[read.reg.as_virt()?].name;
            self.programs.subjects[side].code().any(joins).then_some((
                data.opcode,
                name,
                read.subreg,
            ))
        });
        before.is_some()
            && before == after
            && self.programs.subjects[Side::Before].code().any(|it| it.opcode == "SI_LOOP")
            && (self.escapes(fault, Side::Before) || !self.escapes(fault, Side::After))
    }

    /// Whether the instruction at fault writes a scalar that a vector instruction reads behind its cycle.
    fn escapes(&self, fault: &Fault, side: Side) -> bool {
        let Subject { function, subtarget, .. } = self.programs.subjects[side];
        let (Some(waves), Some(site)) = (self.programs.machine.waves(), fault.user.sites[side])
        else {
            return false;
        };
        let is_per_lane = |reg| waves.is_per_lane(function, reg);
        let result = function[site.inst].reg(0).filter(|it| it.is_def() && !is_per_lane(it.reg));
        let layout = function.layout();
        let (Some(result), Some(home)) = (result, layout.block_of(site.inst)) else { return false };
        let cfg = Cfg::new(function, subtarget);
        let (mut pending, mut earlier) = (vec![home], FxHashSet::default());
        while let Some(block) = pending.pop() {
            pending.extend(cfg.predecessors(block).iter().filter(|&&it| earlier.insert(it)));
        }
        if !earlier.contains(&home) {
            return false;
        }
        let outside = layout.blocks().filter(|it| !earlier.contains(it));
        outside.flat_map(|block| layout.insts(block)).any(|inst| {
            let regs = || function[inst].regs().map(|(_, it)| it.reg);
            regs().any(|it| it == result.reg) && regs().any(is_per_lane)
        })
    }

    /// The live intervals of a wave's registers know of more that is undefined than the MIR shows: the lanes
    /// that are inactive or killed, and the parts that came from `poison`.
    fn may_lose_lanes(&self, user: &Known) -> bool {
        let subject = self.programs.subjects[Side::Before];
        let kills = |it: &InstData| {
            ["SI_KILL_", "SI_DEMOTE_"].iter().any(|name| it.opcode.as_str().starts_with(name))
        };
        let body = subject.source().and_then(|it| it.body()).unwrap_or("");
        user.data.opcode == "V_READLANE_B32" && user.data.reg(2).is_some()
            || subject.code().any(kills)
            || leaves_poison(body)
    }
}

/// Whether the IR in `body` uses `poison`, other than as the start of a value whose parts it then inserts.
fn leaves_poison(body: &str) -> bool {
    let (mut elements, mut inserted) = (0_usize, 0);
    for line in body.lines() {
        let has_poison = ir_tokens(line).any(|it| matches!(it.1, "poison" | "undef"));
        if let Some((_, ty)) = line.split_once("insertelement <") {
            let length = ty.split(' ').next().and_then(|it| it.parse().ok());
            elements = elements.saturating_add(length.filter(|_| has_poison).unwrap_or(0));
            inserted += 1;
        } else if has_poison && !line.contains("insertvalue") {
            return true;
        }
    }
    inserted < elements
}
