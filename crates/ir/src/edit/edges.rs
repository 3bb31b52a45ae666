//! Edits of edges that keep branches, fall-throughs, PHIs and probabilities right.
//!
//! The lists of live-in registers need liveness, and are the caller's to update, except where an edit
//! says otherwise.

use smallvec::SmallVec;

use super::EditError;
use crate::*;

/// The ways by which control takes one edge.
struct Ways {
    /// The instructions that name the successor.
    branches: SmallVec<[Inst; 2]>,
    tables: Vec<JumpTable>,
    falls: bool,
}

impl Function {
    /// The `successors:` line of `block`, which is written out first if it was implied. Changing it
    /// changes nothing else.
    pub fn successors_mut(&mut self, block: Block, flow: &dyn Flow) -> &mut Vec<Successor> {
        let list = match std::mem::take(&mut self[block].successors) {
            Successors::Written(list) => list,
            Successors::Implied => {
                let blocks = self.successors(block, flow).into_iter();
                blocks.map(|block| Successor { block, probability: None }).collect()
            }
        };
        self[block].successors.write(list)
    }

    /// Makes the inputs that the PHIs of `block` have from `old` come from `new`; with `None`,
    /// removes them.
    #[doc(hidden)]
    pub fn move_phi_inputs(&mut self, block: Block, old: Block, new: Option<Block>) {
        for phi in self.phis(block).collect::<Vec<_>>() {
            let inputs = self[phi].phi_inputs().filter(|&(_, from)| from == old);
            for (index, _) in inputs.collect::<Vec<_>>().into_iter().rev() {
                match new {
                    Some(new) => self[phi].operands[index + 1] = Operand::block(new),
                    None => drop(self[phi].operands.drain(index..index + 2)),
                }
            }
        }
    }

    fn ways(&self, from: Block, to: Block, flow: &dyn Flow) -> Result<Ways, EditError> {
        let successors = self.successors(from, flow);
        if !successors.contains(&to) {
            return Err(EditError::NoSuchEdge);
        }
        let names_it = |&inst: &Inst| self[inst].blocks().any(|block| block == to);
        let branches = self.terminators(from, flow).filter(names_it).collect();
        let indirect = |inst: Inst| {
            self[inst].blocks().next().is_none() && flow.is_barrier(&self[inst]) != Some(false)
        };
        let holds = |&table: &JumpTable| {
            let blocks = &self[table].blocks;
            blocks.contains(&to) && blocks.iter().all(|block| successors.contains(block))
        };
        let last = self.layout.last_inst(from).filter(|&last| indirect(last));
        let tables: Vec<JumpTable> =
            last.map_or(Vec::new(), |_| self.jump_tables().filter(holds).collect());
        let falls = self.fall_through(from, flow) == Some(to);
        let ways = Ways { branches, tables, falls };
        let unknown_end =
            falls && self.ends_in_barrier(from, flow).is_none() && !ways.branches.is_empty();
        let by_address = last.is_some() && ways.tables.is_empty() && self[to].has_hidden_entry();
        let special = self[to].is_landing_pad()
            || self[to].attributes.contains(&BlockAttribute::AsmGotoTarget);
        let unexplained = ways.branches.is_empty() && ways.tables.is_empty() && !falls;
        if special
            || by_address
            || unexplained
            || unknown_end && successors.len() > 1
            || self.shares_table(from, &ways.tables, flow)
        {
            return Err(EditError::FixedEdge);
        }
        Ok(ways)
    }

    /// Whether a block other than `from` may also jump through one of `tables`.
    fn shares_table(&self, from: Block, tables: &[JumpTable], flow: &dyn Flow) -> bool {
        !tables.is_empty()
            && self.layout.blocks().filter(|&other| other != from).any(|other| {
                let last = self.layout.last_inst(other).map(|last| &self[last]);
                let indirect = last.is_some_and(|last| {
                    last.blocks().next().is_none() && flow.is_barrier(last) != Some(false)
                });
                let successors = self.successors(other, flow);
                let reaches =
                    |&table: &JumpTable| self[table].blocks.iter().all(|b| successors.contains(b));
                indirect && tables.iter().any(reaches)
            })
    }

    /// Sends the branches and tables of `ways` to `new`, and moves the edge's weight there.
    fn retarget(&mut self, from: Block, ways: &Ways, old: Block, new: Block, flow: &dyn Flow) {
        let list = self.successors_mut(from, flow);
        let joined = |successor: &Successor| successor.block == old || successor.block == new;
        let weights =
            list.iter().filter(|successor| joined(successor)).filter_map(|s| s.probability);
        let mut merged =
            Some(Successor { block: new, probability: weights.reduce(u32::saturating_add) });
        list.retain_mut(|entry| {
            !joined(entry) || merged.take().map(|merged| *entry = merged).is_some()
        });
        for &inst in &ways.branches {
            for operand in self[inst].operands.iter_mut().filter(|op| op.as_block() == Some(old)) {
                operand.kind = OperandKind::Block(new);
            }
        }
        for &table in &ways.tables {
            self[table]
                .blocks
                .iter_mut()
                .filter(|block| **block == old)
                .for_each(|block| *block = new);
        }
    }

    /// Makes the edge from `from` to `old` lead to `new` instead. The PHIs of `old` lose their
    /// input; those of `new` must have one for `from` already.
    pub fn redirect_edge(
        &mut self,
        from: Block,
        old: Block,
        new: Block,
        flow: &dyn Flow,
    ) -> Result<(), EditError> {
        let ways = self.ways(from, old, flow)?;
        if old == new {
            return Ok(());
        }
        if self.phis(new).any(|phi| self[phi].phi_inputs().all(|(_, block)| block != from)) {
            return Err(EditError::MissingPhiInput);
        }
        let jump = ways.falls.then(|| flow.jump(self, new).ok_or(EditError::NoJump)).transpose()?;
        self.retarget(from, &ways, old, new, flow);
        if let Some(jump) = jump {
            self.insert_inst(Place::End(from), jump);
        }
        self.move_phi_inputs(old, from, None);
        Ok(())
    }

    /// Whether [`Function::split_edge`] can lead the edge from `from` to `to` through a new block.
    #[doc(hidden)]
    pub fn can_split_edge(&self, from: Block, to: Block, flow: &dyn Flow) -> bool {
        self.ways(from, to, flow).is_ok()
    }

    /// Puts a new block on the edge from `from` to `to`, with the live-ins of `to`. It is laid out
    /// so as to need no jump if that can be done.
    pub fn split_edge(
        &mut self,
        from: Block,
        to: Block,
        flow: &dyn Flow,
    ) -> Result<Block, EditError> {
        let ways = self.ways(from, to, flow)?;
        let previous = self.layout.prev_block(to);
        let in_front =
            ways.falls || previous.is_some_and(|block| self.fall_through(block, flow).is_none());
        let jump = (!in_front).then(|| flow.jump(self, to).ok_or(EditError::NoJump)).transpose()?;
        if let Some(neighbour) = if in_front { previous } else { self.layout.blocks().next_back() }
        {
            self.fix_successors(neighbour, flow);
        }
        self.successors_mut(from, flow);
        let middle = self.new_block(in_front.then_some(to));
        self.retarget(from, &ways, to, middle, flow);
        self[middle].successors = Successors::only(to);
        self[middle].live_ins = self[to].live_ins.clone();
        let frame =
            self[to].attributes.iter().filter(|a| matches!(a, BlockAttribute::CallFrameSize(_)));
        self[middle].attributes = frame.copied().collect();
        if let Some(jump) = jump {
            self.insert_inst(Place::End(middle), jump);
        }
        self.move_phi_inputs(to, from, Some(middle));
        Ok(middle)
    }

    /// Removes `middle` with all that it holds, and sends its only predecessor `from` on to `to`,
    /// which must have no PHIs. A jump is added only if a fall-through is lost.
    #[doc(hidden)]
    pub fn bypass_block(
        &mut self,
        from: Block,
        middle: Block,
        to: Block,
        flow: &dyn Flow,
    ) -> Result<(), EditError> {
        let ways = self.ways(from, middle, flow)?;
        if self.phis(to).next().is_some() {
            return Err(EditError::MissingPhiInput);
        }
        if self.is_pinned(Entity::Block(middle)) {
            return Err(EditError::Pinned);
        }
        let is_lost = ways.falls && self.layout.next_block(middle) != Some(to);
        let jump = is_lost.then(|| flow.jump(self, to).ok_or(EditError::NoJump)).transpose()?;
        self.retarget(from, &ways, middle, to, flow);
        if let Some(jump) = jump {
            self.insert_inst(Place::End(from), jump);
        }
        self.detach_block(middle);
        Ok(())
    }

    /// Writes out the successors of `block` if they would change with the block behind it.
    pub(super) fn fix_successors(&mut self, block: Block, flow: &dyn Flow) {
        let implied = self[block].successors == Successors::Implied;
        if implied && self.ends_in_barrier(block, flow) != Some(true) {
            self.successors_mut(block, flow);
        }
    }

    /// Removes the edge from `from` to `to`. What took it now takes the block's other way out; with
    /// no other, the block ends as after a call that does not return.
    pub fn remove_edge(
        &mut self,
        from: Block,
        to: Block,
        flow: &dyn Flow,
    ) -> Result<(), EditError> {
        // An edge to a landing pad is in the list and nowhere else.
        if !(self[to].is_landing_pad() && self.successors(from, flow).contains(&to)) {
            let ways = self.ways(from, to, flow)?;
            self.close_ways(from, to, &ways, flow)?;
        }
        let list = self.successors_mut(from, flow);
        list.retain(|successor| successor.block != to);
        Successor::scale(list);
        self.move_phi_inputs(to, from, None);
        Ok(())
    }

    fn close_ways(
        &mut self,
        from: Block,
        to: Block,
        ways: &Ways,
        flow: &dyn Flow,
    ) -> Result<(), EditError> {
        let plain = |&inst: &Inst| !self.in_bundle(inst) && flow.branch(&self[inst]).is_some();
        let emptied = |&table: &JumpTable| self[table].blocks.iter().all(|&block| block == to);
        if !ways.branches.iter().all(plain) || ways.tables.iter().any(emptied) {
            return Err(EditError::FixedEdge);
        }
        // Where the last way out goes, the last conditional branch that stays is always taken.
        let jumps = |&inst: &Inst| flow.branch(&self[inst]) == Some(Branch::Jump(to));
        let mut always = None;
        if ways.falls || ways.branches.iter().any(jumps) {
            let mut others =
                self.layout.insts(from).rev().filter(|inst| !ways.branches.contains(inst));
            if let Some(inst) =
                others.find(|&inst| !self[inst].is_phi() && self[inst].blocks().next().is_some())
            {
                let Some(Branch::Conditional(target)) =
                    flow.branch(&self[inst]).filter(|_| plain(&inst))
                else {
                    return Err(EditError::FixedEdge);
                };
                always = Some((inst, flow.jump(self, target).ok_or(EditError::NoJump)?));
            }
        }
        self.successors_mut(from, flow);
        if let Some((inst, jump)) = always {
            self[inst] = InstData { debug_location: self[inst].debug_location, ..jump };
        }
        ways.branches.iter().for_each(|&inst| self.remove_inst(inst));
        for &table in &ways.tables {
            let blocks = &mut self[table].blocks;
            let other = blocks.iter().copied().find(|&block| block != to).unwrap_or(to);
            blocks.iter_mut().filter(|block| **block == to).for_each(|block| *block = other);
        }
        Ok(())
    }
}
