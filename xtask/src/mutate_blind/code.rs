//! Plain questions about a function's code, answered from the tables and the footprints.
//!
//! They sort the mutants that were passed, and so share no reasoning with the checker.

use std::collections::{HashMap, HashSet};

use mirlathe_ir::{Function, Inst, InstData, MemOperand, Module, Reg, RegOperand};
use mirlathe_semantics::{Control, Instruction, Machine, Meaning};
use mirlathe_targets::{Properties, Subtarget, Target};

/// How many readers in a row may be dead themselves.
const DEAD_CHAIN: usize = 3;

pub(super) struct Code<'a> {
    pub(super) function: &'a Function,
    subtarget: Subtarget,
}

impl<'a> Code<'a> {
    pub(super) fn new(module: &'a Module, target: &Target) -> Option<Code<'a>> {
        let function = module.functions.first()?;
        Some(Code { function, subtarget: target.subtarget(module, function) })
    }

    /// The instruction on a line of the file, counted from 0.
    pub(super) fn at(&self, line: usize) -> Option<Inst> {
        let text = self.function.source().text();
        let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
        let end = start + text[start..].find('\n')?;
        let is_there = |&inst: &Inst| {
            self.function
                .inst_span(inst)
                .is_some_and(|it| (start..end).contains(&(it.start as usize)))
        };
        self.function.layout().all_insts().find(is_there)
    }

    pub(super) fn is(&self, inst: Inst, any: Properties) -> bool {
        self.subtarget
            .opcode(&self.function[inst])
            .is_some_and(|it| it.properties().intersects(any))
    }

    pub(super) fn commutes(&self, inst: Inst) -> bool {
        self.is(inst, Properties::COMMUTABLE)
            || self.decode(inst).is_some_and(|it| {
                it.rewrites.symmetric.is_some() || matches!(it.meaning, Meaning::Sum(..))
            })
            || self
                .subtarget
                .opcode(&self.function[inst])
                .is_some_and(|it| it.commutes().count() > 0)
    }

    pub(super) fn is_move(&self, inst: Inst) -> bool {
        self.function[inst].opcode == "COPY"
            || self.is(inst, Properties::MOVE_REGISTER)
            || self
                .subtarget
                .describe(&self.function[inst])
                .is_some_and(|it| it.as_move(&self.function[inst]).is_some())
    }

    fn decode(&self, inst: Inst) -> Option<Instruction> {
        Machine::new(&self.subtarget)?.decode(self.function, &self.function[inst])
    }

    /// Whether it is a move, a constant, a sum or the like.
    pub(super) fn has_meaning(&self, inst: Inst) -> bool {
        self.decode(inst).is_some_and(|it| it.meaning != Meaning::Uninterpreted)
    }

    /// Whether it combines or moves lane masks.
    pub(super) fn is_mask_logic(&self, inst: Inst) -> bool {
        self.decode(inst).is_some_and(|it| {
            matches!(it.meaning, Meaning::Masks(_)) || it.rewrites.is_terminator_for_order_only
        })
    }

    pub(super) fn has_no_value(&self, inst: Inst) -> bool {
        self.decode(inst).is_some_and(|it| it.meaning == Meaning::Undefined)
    }

    /// Whether some definition of `reg` gives it no value.
    pub(super) fn is_never_given_a_value(&self, reg: Reg) -> bool {
        let mut all = self.function.layout().all_insts();
        all.any(|it| {
            self.function[it].reg(0).is_some_and(|def| def.reg == reg) && self.has_no_value(it)
        })
    }

    pub(super) fn has_mask(&self, inst: Inst) -> bool {
        self.function[inst].operands.iter().any(|it| it.is_register_mask())
    }

    /// Whether operand `index` is a register that takes no write.
    pub(super) fn is_discarded(&self, inst: Inst, index: usize) -> bool {
        let reg = self.function[inst]
            .reg(index)
            .filter(|it| it.is_def())
            .and_then(|it| self.subtarget.physical(it.reg));
        self.subtarget.table().zip(reg).is_some_and(|(table, reg)| table.is_constant(reg))
    }

    /// Whether its last operand defines what another does too, or a register that takes no write.
    pub(super) fn defines_twice(&self, inst: Inst) -> bool {
        let data = &self.function[inst];
        let Some((index, last)) = data.regs().last() else { return false };
        self.is_discarded(inst, index)
            || data
                .regs()
                .any(|(at, it)| at != index && it.is_def() && self.overlap(it.reg, last.reg))
    }

    /// Whether it sets the mask of active lanes, and the wave then ends without running anything else.
    pub(super) fn only_restores_before_end(&self, inst: Inst) -> bool {
        let mut rest =
            self.function.layout().insts_after(inst).filter(|&it| !self.is_mask_logic(it));
        self.is_mask_logic(inst)
            && rest
                .next()
                .and_then(|it| self.decode(it))
                .is_some_and(|it| it.footprint.control == Control::Halts)
    }

    /// Whether its place among other effects matters, whatever memory it touches.
    fn is_ordered(&self, inst: Inst) -> bool {
        self.is(inst, Properties::CALL | Properties::TERMINATOR | Properties::SIDE_EFFECTS)
            || self.function[inst].is_inline_asm()
            || self.function[inst].memory.iter().any(MemOperand::is_ordered)
    }

    /// Whether it does nothing but make its results.
    pub(super) fn is_pure(&self, inst: Inst) -> bool {
        let makes = self.function[inst].regs().any(|(_, it)| it.is_def());
        makes && !self.is_ordered(inst) && !self.is(inst, Properties::MAY_STORE)
    }

    fn overlap(&self, a: Reg, b: Reg) -> bool {
        match (self.subtarget.table(), self.subtarget.physical(a), self.subtarget.physical(b)) {
            (Some(table), Some(a), Some(b)) => table.overlap(a, b),
            _ => a == b && a != Reg::None,
        }
    }

    fn covers(&self, def: &RegOperand, reg: Reg) -> bool {
        match (
            self.subtarget.table(),
            self.subtarget.physical(def.reg),
            self.subtarget.physical(reg),
        ) {
            (Some(table), Some(whole), Some(part)) => table.covers(whole, part),
            _ => def.reg == reg && def.subreg.is_none(),
        }
    }

    /// Whether the caller relies on `reg`, though the return does not name it.
    fn outlives_return(&self, reg: Reg) -> bool {
        let Some((table, reg)) = self.subtarget.table().zip(self.subtarget.physical(reg)) else {
            return false;
        };
        let saved = self.subtarget.callee_saved().filter(|_| self.function.has_frame());
        table.in_allocatable_class(reg) && self.subtarget.may_be_reserved(reg)
            || saved.unwrap_or(&[]).iter().any(|&it| table.overlap(it, reg))
    }

    /// Whether live code reads what `reg` holds behind `inst`.
    fn is_read(&self, inst: Inst, reg: Reg, depth: usize) -> bool {
        let (function, layout) = (self.function, self.function.layout());
        let mut pending = vec![(layout.block_of(inst), layout.next_inst(inst))];
        let mut seen = HashSet::new();
        'paths: while let Some((Some(block), first)) = pending.pop() {
            for next in std::iter::successors(first, |&it| layout.next_inst(it)) {
                let regs = || function[next].regs().map(|(_, it)| it);
                let reads = regs().any(|it| it.is_use() && it.reads() && self.overlap(it.reg, reg));
                if reads && (depth == 0 || !self.is_dead_within(next, depth - 1))
                    || self.is(next, Properties::RETURN) && self.outlives_return(reg)
                {
                    return true;
                } else if regs().any(|it| it.is_def() && self.covers(it, reg)) {
                    continue 'paths;
                }
            }
            let successors = function.successors(block, &self.subtarget);
            let unseen = successors.iter().filter(|&&it| seen.insert(it));
            pending.extend(unseen.map(|&it| (Some(it), layout.first_inst(it))));
        }
        false
    }

    pub(super) fn is_unread(&self, inst: Inst, def: &RegOperand) -> bool {
        def.is_def() && !self.is_read(inst, def.reg, DEAD_CHAIN)
    }

    pub(super) fn is_dead(&self, inst: Inst) -> bool {
        self.is_dead_within(inst, DEAD_CHAIN)
    }

    fn is_dead_within(&self, inst: Inst, depth: usize) -> bool {
        let mut defs = self.function[inst].regs().filter(|(_, it)| it.is_def());
        self.is_pure(inst) && defs.all(|(_, it)| !self.is_read(inst, it.reg, depth))
    }

    /// Whether `a` writes a register that `b` reads, or one that `b` writes for a reader.
    pub(super) fn feeds(&self, a: Inst, b: Inst) -> bool {
        let regs = |inst: Inst| self.function[inst].regs().map(|(_, it)| it);
        let is_part = |it: &RegOperand| it.subreg.is_some();
        regs(a).filter(|it| it.is_def()).any(|def| {
            let mut shared = regs(b).filter(|it| self.overlap(it.reg, def.reg));
            shared.any(|it| match it.is_def() {
                _ if is_part(it) && is_part(def) && it.subreg != def.subreg => false,
                true => a != b && !self.is_unread(b, it),
                false => it.reads(),
            })
        })
    }

    /// Whether no register and no effect ties the two. They may still touch memory.
    pub(super) fn are_independent(&self, a: Inst, b: Inst) -> bool {
        let touches = |inst| {
            self.is_ordered(inst) || self.is(inst, Properties::MAY_LOAD | Properties::MAY_STORE)
        };
        let only_loads = |inst| {
            !self.is(inst, Properties::MAY_STORE | Properties::CALL | Properties::SIDE_EFFECTS)
        };
        // `volatile` orders an access only against others that are ordered.
        let only_volatile = |inst| {
            !self.is(inst, Properties::CALL | Properties::SIDE_EFFECTS)
                && !self.function[inst].is_inline_asm()
                && self.function[inst].memory.iter().all(|it| it.ordering.is_none())
        };
        let is_tied = |a, b| {
            self.feeds(a, b)
                && !(self.function[a].is_phi() && self.function[b].is_phi() || self.has_no_value(a))
                || self.is(a, Properties::TERMINATOR)
                || self.is_ordered(a)
                    && touches(b)
                    && (self.is_ordered(b) || !(only_volatile(a) || only_loads(a) && only_loads(b)))
        };
        !is_tied(a, b) && !is_tied(b, a)
    }

    /// Whether both touch memory, and one writes it.
    pub(super) fn may_conflict(&self, a: Inst, b: Inst) -> bool {
        [a, b].iter().all(|&it| self.is(it, Properties::MAY_LOAD | Properties::MAY_STORE))
            && [a, b].iter().any(|&it| self.is(it, Properties::MAY_STORE))
    }

    /// An instruction as text, without its results and the flags of its registers.
    fn formula(&self, data: &InstData) -> Vec<String> {
        let inputs = data.operands.iter().filter(|it| !it.as_reg().is_some_and(RegOperand::is_def));
        let texts = inputs.map(|operand| match operand.as_reg() {
            Some(it) => format!("{:?} {:?}", it.reg, it.subreg),
            None => self.function.show_operand(operand),
        });
        texts.chain([data.opcode.to_string()]).collect()
    }

    /// Whether moves, or one formula in two places, could have given both registers one value.
    pub(super) fn could_be_equal(&self, a: Reg, b: Reg) -> bool {
        let insts = Vec::from_iter(self.function.layout().all_insts());
        let result =
            |inst: Inst| self.function[inst].reg(0).filter(|it| it.is_def()).map(|it| it.reg);
        let (mut pairs, mut by_formula) = (Vec::new(), HashMap::new());
        for &inst in insts.iter().filter(|&&it| self.is_pure(it)) {
            let data = &self.function[inst];
            let sources = data
                .regs()
                .filter(|(_, it)| self.is_move(inst) && it.is_use() && !it.is_implicit());
            let twin = by_formula.insert(self.formula(data), inst).and_then(result);
            let others = sources.map(|(_, it)| it.reg).chain(twin);
            pairs.extend(others.filter_map(|other| Some([result(inst)?, other])));
        }
        let mut pending = vec![a];
        while let Some(known) = pending.pop() {
            let linked =
                pairs.extract_if(.., |pair| pair.iter().any(|&it| self.overlap(it, known)));
            pending.extend(linked.flatten());
            if pending.iter().any(|&it| self.overlap(it, b)) {
                return true;
            }
        }
        false
    }

    /// Whether the result of `inst` is no value, or one that its register could hold already.
    pub(super) fn is_needless(&self, inst: Inst) -> bool {
        let data = &self.function[inst];
        let copies_back = |it: Inst| {
            let source = self.function[it].reg(1).filter(|_| it != inst && self.is_move(it));
            source
                .zip(data.reg(0))
                .is_some_and(|(source, result)| self.overlap(source.reg, result.reg))
        };
        data.opcode == "IMPLICIT_DEF"
            || self.is_move(inst) && self.function.layout().all_insts().any(copies_back)
            || self.could_be_redundant(inst)
    }

    /// Whether another instruction could have left the same value in the result of `inst`.
    fn could_be_redundant(&self, inst: Inst) -> bool {
        let data = &self.function[inst];
        let is_twin = |it: Inst| {
            let other = &self.function[it];
            let regs = |data: &InstData| Vec::from_iter(data.regs().map(|(_, it)| it.reg));
            it != inst && regs(other) == regs(data) && self.formula(other) == self.formula(data)
        };
        let is_identity = self.is_move(inst)
            && data.reg(0).zip(data.reg(1)).is_some_and(|(a, b)| self.overlap(a.reg, b.reg));
        self.is_pure(inst) && (is_identity || self.function.layout().all_insts().any(is_twin))
    }
}
