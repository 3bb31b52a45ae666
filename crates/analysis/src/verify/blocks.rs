//! The order within a block, its PHIs, and its successors.

use mirlathe_ir::{Block, Branch, EdgeCode, Flow, GenericFlow, Inst, Operand, Successors};
use mirlathe_semantics::Machine;
use rustc_hash::FxHashSet;

use super::{Fix, Rule, Subject, Verifier};
use crate::registers::is_entered_midway;

impl Verifier<'_> {
    pub(super) fn blocks(&mut self) {
        for block in self.function.layout().blocks() {
            self.order(block);
            self.phis(block);
            self.successors(block);
        }
        for &inst in EdgeCode::new(self.function, self.subtarget).misplaced() {
            let detail = "it needs one predecessor, one successor and only terminators; \
                          did llc eliminate the PHIs, in place of `phi-elim`?";
            let summary = "edge code is in no edge block";
            self.report(Rule::TerminatorOrder, Subject::Inst(inst), summary, detail);
        }
    }

    fn order(&mut self, block: Block) {
        let function = self.function;
        let (mut past_phis, mut terminator) = (false, None);
        for inst in function.layout().insts(block).filter(|&inst| !function[inst].bundled) {
            if function[inst].is_phi() && past_phis {
                let summary = "a PHI follows an instruction that is none";
                self.report(Rule::Phi, Subject::Inst(inst), summary, "");
            }
            past_phis |= !function[inst].is_phi();
            let answers = || {
                function.bundle(inst).map(|member| self.subtarget.is_terminator(&function[member]))
            };
            if answers().any(|answer| answer == Some(true)) {
                terminator = terminator.or(Some(function[inst].opcode));
            } else if let Some(first) = terminator.filter(|&first| first != "G_INVOKE_REGION_START")
                && answers().all(|answer| answer.is_some())
            {
                let summary = "an instruction that is no terminator follows one";
                self.report(
                    Rule::TerminatorOrder,
                    Subject::Inst(inst),
                    summary,
                    format!("it is behind {first}"),
                );
            }
        }
    }

    fn phis(&mut self, block: Block) {
        let mut phis = self.function.phis(block).peekable();
        if phis.peek().is_some() {
            let predecessors = self.cfg.predecessors(block).iter().copied().collect();
            phis.for_each(|phi| self.phi(phi, block, &predecessors));
        }
    }

    fn phi(&mut self, phi: Inst, block: Block, predecessors: &FxHashSet<Block>) {
        let data = &self.function[phi];
        let defines =
            data.reg(0).is_some_and(|result| result.is_def() && result.reg.as_virt().is_some());
        let pairs = data.operands.get(1..).unwrap_or(&[]).chunks(2);
        let is_pair = |pair: &[Operand]| match pair {
            [value, from] => {
                value.as_reg().is_some_and(|it| it.is_use()) && from.as_block().is_some()
            }
            _ => false,
        };
        if !defines || !pairs.into_iter().all(is_pair) {
            let summary = "a PHI needs a virtual result, and pairs of a register and a block";
            return self.report(Rule::Phi, Subject::Inst(phi), summary, "");
        }
        for (index, from) in data.phi_inputs() {
            if !predecessors.contains(&from) && self.function.layout().has_block(from) {
                let summary = "a PHI's input is from no predecessor";
                self.report_operand(Rule::Phi, (phi, index + 1), summary, "");
            }
        }
        if self.cfg.is_reachable(block) {
            let given: FxHashSet<Block> = data.phi_inputs().map(|(_, from)| from).collect();
            for &from in self.cfg.predecessors(block).iter().filter(|from| !given.contains(from)) {
                let detail = format!("none comes from {}", self.block_name(from));
                self.report(Rule::Phi, Subject::Inst(phi), "a PHI lacks an input", detail);
            }
        }
    }

    /// The branches that end `block`, if they are in a form that llc follows too: at most one
    /// conditional branch, and then at most one jump.
    fn branches(&self, block: Block) -> Option<Vec<(Inst, Branch)>> {
        let function = self.function;
        let mut branches = Vec::new();
        for inst in function.layout().insts(block).rev().filter(|&inst| !function[inst].is_debug())
        {
            let data = &function[inst];
            if !self.subtarget.is_terminator(data)? && !data.bundled {
                break;
            }
            let is_undef = data.regs().any(|(_, operand)| operand.is_undef());
            if function.in_bundle(inst) || is_undef || GenericFlow.branch(data).is_some() {
                return None;
            }
            let decoded = Machine::new(self.subtarget).and_then(|it| it.decode(function, data));
            if !decoded.is_some_and(|it| it.rewrites.is_terminator_for_order_only) {
                branches.insert(0, (inst, self.subtarget.branch(data)?));
            }
            if branches.len() > 2 {
                return None;
            }
        }
        let usual =
            matches!(branches[..], [] | [_] | [(_, Branch::Conditional(_)), (_, Branch::Jump(_))]);
        usual.then_some(branches)
    }

    fn successors(&mut self, block: Block) {
        let (mut listed, subject) = (FxHashSet::default(), Subject::Successors(block));
        for successor in self.function.successors(block, self.subtarget) {
            if !listed.insert(successor) {
                self.report_edge(subject, "a successor is listed twice", successor);
                self.offer(Fix::RemoveSuccessor(block, successor));
            }
        }
        if let Some(branches) = self.branches(block) {
            self.ways_out(block, &branches, &listed);
        }
    }

    /// Compares where `branches` and the fall-through lead with the `listed` successors.
    fn ways_out(&mut self, block: Block, branches: &[(Inst, Branch)], listed: &FxHashSet<Block>) {
        let (function, subject) = (self.function, Subject::Successors(block));
        let mut reached = Vec::from_iter(function.layout().next_block(block));
        match (branches.last(), reached.first()) {
            (Some((_, Branch::Jump(_))), _) => reached.clear(),
            (Some(&(inst, _)), None) => {
                let summary = "a conditional branch falls off the function's end";
                self.report(Rule::Successors, Subject::Inst(inst), summary, "");
            }
            (Some(_), Some(&next)) if !listed.contains(&next) => {
                self.report_edge(subject, "the block falls into one that is no successor", next);
                self.offer(Fix::AddSuccessor(block, next));
            }
            _ => {}
        }
        for &(inst, Branch::Jump(target) | Branch::Conditional(target)) in branches {
            reached.push(target);
            if !listed.contains(&target) && function.layout().has_block(target) {
                let summary = "a branch goes to a block that is no successor";
                self.report_edge(Subject::Inst(inst), summary, target);
                self.offer(Fix::AddSuccessor(block, target));
            }
        }
        let Successors::Written(written) = &function[block].successors else { return };
        for to in written.iter().map(|it| it.block).filter(|&to| function.layout().has_block(to)) {
            if !reached.contains(&to) && !is_entered_midway(&function[to]) {
                self.report_edge(subject, "no branch or fall-through reaches a successor", to);
                self.offer(Fix::RemoveSuccessor(block, to));
            }
        }
    }

    fn report_edge(&mut self, subject: Subject, summary: &'static str, to: Block) {
        self.report(Rule::Successors, subject, summary, self.block_name(to));
    }
}
