//! Reads of virtual registers, in SSA form or not.
//!
//! One walk of each block finds the reads that need a value from above, and what the block leaves
//! of each register. From those reads a search runs backwards, and must end at definitions: not at
//! a kill, and not at the entry. In SSA form that is the rule that a definition dominates its uses.
//! Like llc, it lets a register go undefined where liveness is not tracked, and lets the entry block
//! read one before it defines it.

use cranelift_entity::{EntitySet, SecondaryMap};
use mirlathe_ir::{Block, Inst, RegFlags, RegOperand, VReg};
use rustc_hash::FxHashMap;

use super::{Fix, Rule, Verifier};

/// The last thing that a block does to a register.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Defined,
    Dead,
    Killed,
}

/// A read that needs its register at the end of `block`, or of each block before it.
struct Need {
    vreg: VReg,
    at: (Inst, usize),
    block: Block,
    at_end: bool,
}

#[derive(Default)]
struct Summary {
    defined: EntitySet<VReg>,
    states: FxHashMap<(VReg, Block), State>,
    needs: Vec<Need>,
}

impl<'a> Verifier<'a> {
    pub(super) fn virtual_registers(&mut self) {
        let function = self.function;
        if !self.tracks_liveness || function.vregs().len() == 0 {
            return;
        }
        let mut summary = Summary::default();
        let operands = function.layout().all_insts().flat_map(|inst| function[inst].regs());
        summary
            .defined
            .extend(operands.filter(|(_, op)| op.is_def()).filter_map(|(_, op)| op.reg.as_virt()));
        for block in function.layout().blocks() {
            for head in function.layout().insts(block).filter(|&inst| !function[inst].bundled) {
                self.virtual_reads(block, head, &mut summary);
                self.virtual_writes(block, head, &mut summary);
            }
        }
        summary.needs.sort_by_key(|need| need.vreg);
        let mut visited: SecondaryMap<Block, Option<VReg>> = SecondaryMap::new();
        for need in &summary.needs {
            self.search(need, &summary.states, &mut visited);
        }
    }

    pub(super) fn virtual_operands(
        &self,
        head: Inst,
    ) -> impl Iterator<Item = ((Inst, usize), &'a RegOperand, VReg)> + use<'a> {
        let function = self.function;
        let members = function.bundle(head).filter(move |&inst| !function[inst].is_debug());
        members.flat_map(move |inst| {
            function[inst]
                .regs()
                .filter_map(move |(index, op)| Some(((inst, index), op, op.reg.as_virt()?)))
        })
    }

    fn virtual_reads(&mut self, block: Block, head: Inst, summary: &mut Summary) {
        for (at, operand, vreg) in self.virtual_operands(head) {
            if !operand.reads() || operand.flags.contains(RegFlags::INTERNAL) {
                continue;
            }
            let data = &self.function[at.0];
            if !summary.defined.contains(vreg) {
                let summary = "a virtual register is read and never defined";
                self.report_operand(Rule::Ssa, at, summary, "");
            } else if data.is_phi() {
                let from = data.operands.get(at.1 + 1).and_then(|operand| operand.as_block());
                summary.needs.extend(from.map(|block| Need { vreg, at, block, at_end: true }));
            } else {
                match summary.states.get(&(vreg, block)) {
                    Some(State::Defined) => {}
                    Some(State::Killed) => {
                        let summary = "a virtual register is read after it is killed";
                        self.report_operand(Rule::Liveness, at, summary, "");
                        self.offer(Fix::ClearFlags(vreg));
                    }
                    Some(State::Dead) | None => {
                        summary.needs.push(Need { vreg, at, block, at_end: false })
                    }
                }
            }
        }
    }

    fn virtual_writes(&self, block: Block, head: Inst, summary: &mut Summary) {
        let operands = || self.virtual_operands(head);
        for (_, operand, vreg) in
            operands().filter(|(_, op, _)| !op.flags.contains(RegFlags::INTERNAL))
        {
            if operand.reads() && operand.flags.contains(RegFlags::KILLED) {
                summary.states.insert((vreg, block), State::Killed);
            } else if operand.is_def() && operand.flags.contains(RegFlags::DEAD) {
                let state = summary.states.entry((vreg, block)).or_insert(State::Dead);
                *state = if *state == State::Killed { State::Killed } else { State::Dead };
            }
        }
        for (_, _, vreg) in
            operands().filter(|(_, op, _)| op.is_def() && !op.flags.contains(RegFlags::DEAD))
        {
            summary.states.insert((vreg, block), State::Defined);
        }
    }

    fn search(
        &mut self,
        need: &Need,
        states: &FxHashMap<(VReg, Block), State>,
        visited: &mut SecondaryMap<Block, Option<VReg>>,
    ) {
        let &Need { vreg, at, block, at_end } = need;
        let mut pending = if at_end { vec![block] } else { self.cfg.predecessors(block).to_vec() };
        let (mut killed_in, mut reaches_entry, mut is_dead) = (None, false, false);
        while let Some(block) = pending.pop() {
            if visited[block].replace(vreg) == Some(vreg) {
                continue;
            }
            match states.get(&(vreg, block)) {
                Some(State::Defined) => {}
                Some(State::Killed) => killed_in = Some(block),
                state => {
                    is_dead |= state.is_some();
                    reaches_entry |= self.cfg.entry() == Some(block);
                    pending.extend(self.cfg.predecessors(block));
                }
            }
        }
        if let Some(block) = killed_in {
            let detail = format!("in {}", self.block_name(block));
            let summary = "a virtual register is read after it is killed";
            self.report_operand(Rule::Liveness, at, summary, &detail);
            self.offer(Fix::ClearFlags(vreg));
        } else if reaches_entry && is_dead {
            let summary = "a virtual register is read whose definition is `dead`";
            self.report_operand(Rule::Liveness, at, summary, "");
            self.offer(Fix::ClearFlags(vreg));
        } else if reaches_entry {
            let summary = "a virtual register is not defined on every path to this read";
            self.report_operand(Rule::Ssa, at, summary, "");
        }
    }
}
