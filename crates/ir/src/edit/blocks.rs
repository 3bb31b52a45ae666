//! Making, splitting, merging and removing blocks.

use rustc_hash::FxHashSet;

use super::EditError;
use crate::*;

impl Function {
    /// An empty block with no successors, before `before` or last. No edge is changed, so the block
    /// in front of it must not fall through.
    pub fn new_block(&mut self, before: Option<Block>) -> Block {
        let successors = Successors::Written(Vec::new());
        let block = self.blocks.push(BlockData {
            number: self.next_block,
            successors,
            ..Default::default()
        });
        self.next_block += 1;
        self.move_block(block, before);
        block
    }

    /// Lays `block` out before `before`, or last. Fall-throughs are the caller's to update.
    pub fn move_block(&mut self, block: Block, before: Option<Block>) {
        self.edited = true;
        self.forget_info();
        self.layout.place_block(block, before);
    }

    /// Takes `block` and its instructions out of the layout. All that refers to it is the caller's
    /// to update.
    #[doc(hidden)]
    pub fn detach_block(&mut self, block: Block) {
        self.edited = true;
        self.forget_info();
        self.layout.unplace_block(block);
        while let Some(inst) = self.layout.first_inst(block) {
            self.layout.unplace_inst(inst);
        }
    }

    /// Moves `first` and all behind it to the end of `target`, bundles and comments included.
    fn move_tail(&mut self, source: Block, first: Option<Inst>, target: Block) {
        let tail: Vec<Inst> =
            std::iter::successors(first, |&inst| self.layout.next_inst(inst)).collect();
        for before in tail.iter().copied().map(Some).chain([None]) {
            if let Some(comments) = self.origin.orphans.remove(&(source, before)) {
                self.origin.orphans.entry((target, before)).or_default().extend(comments);
            }
        }
        for inst in tail {
            self.layout.unplace_inst(inst);
            self.layout.place_inst(inst, target, None);
        }
    }

    /// Hands the successors of `old`, and the PHI inputs in them, over to `new`.
    fn move_successors(&mut self, old: Block, new: Block, flow: &dyn Flow) {
        let list = std::mem::take(self.successors_mut(old, flow));
        for successor in &list {
            self.move_phi_inputs(successor.block, old, Some(new));
        }
        self[new].successors = Successors::Written(list);
    }

    /// Begins a new block at `inst`, into which the old one falls. Its live-ins are the caller's to
    /// fill in.
    pub fn split_block(&mut self, inst: Inst, flow: &dyn Flow) -> Result<Block, EditError> {
        let block = self.layout.block_of(inst).ok_or(EditError::BadPlace)?;
        let behind_terminator = (self.layout.insts(block).take_while(|&other| other != inst))
            .any(|other| flow.is_terminator(&self[other]) == Some(true));
        if self[inst].is_phi() || self[inst].bundled || behind_terminator {
            return Err(EditError::BadPlace);
        }
        // Which half such an edge leaves from depends on where the call or the asm is.
        let unwinds = |&next: &Block| {
            self[next].is_landing_pad()
                || self[next].attributes.contains(&BlockAttribute::AsmGotoTarget)
        };
        if self.successors(block, flow).iter().any(unwinds) {
            return Err(EditError::FixedEdge);
        }
        self.successors_mut(block, flow);
        let tail = self.new_block(self.layout.next_block(block));
        self.move_successors(block, tail, flow);
        self.move_tail(block, Some(inst), tail);
        self[block].successors = Successors::only(tail);
        Ok(tail)
    }

    fn must_stay(&self, block: Block) -> bool {
        self.layout.entry() == Some(block) || self.is_pinned(Entity::Block(block))
    }

    /// Appends `second` to `first`. The edge between them must be the only one out of `first` and
    /// the only one into `second`. PHIs become copies.
    pub fn merge_blocks(
        &mut self,
        first: Block,
        second: Block,
        flow: &dyn Flow,
    ) -> Result<(), EditError> {
        let enters =
            |block: Block| block != first && self.successors(block, flow).contains(&second);
        if first == second
            || *self.successors(first, flow) != [second]
            || self.layout.blocks().any(enters)
        {
            return Err(EditError::NoSuchEdge);
        }
        let in_table =
            |table: JumpTable| self[table].declared && self[table].blocks.contains(&second);
        if self.must_stay(second)
            || self[second].has_hidden_entry()
            || self.jump_tables().any(in_table)
        {
            return Err(EditError::Pinned);
        }
        let terminators = std::iter::successors(self.first_terminator(first, flow), |&inst| {
            self.layout.next_inst(inst)
        });
        let branches: Vec<Inst> = terminators.filter(|&inst| !self[inst].is_debug()).collect();
        if branches.iter().any(|&inst| flow.branch(&self[inst]).is_none()) {
            return Err(EditError::FixedEdge);
        }
        let adjacent = self.layout.next_block(first) == Some(second);
        let falls_to = self.fall_through(second, flow).filter(|_| !adjacent);
        let jump =
            falls_to.map(|next| flow.jump(self, next).ok_or(EditError::NoJump)).transpose()?;

        self.successors_mut(first, flow);
        self.move_successors(second, first, flow);
        branches.into_iter().for_each(|inst| self.remove_inst(inst));
        for phi in self.phis(second).collect::<Vec<_>>() {
            let data = &mut self[phi];
            data.operands.truncate(2);
            data.opcode = if data.operands.len() == 2 { "COPY" } else { "IMPLICIT_DEF" }.into();
        }
        self.move_tail(second, self.layout.first_inst(second), first);
        if let Some(jump) = jump {
            self.insert_inst(Place::End(first), jump);
        }
        self.detach_block(second);
        Ok(())
    }

    /// Removes `blocks` with the edges into and out of them, as [`Function::remove_edge`] does.
    /// Uses of the values that they define are the caller's to update.
    ///
    /// If an edge into them cannot be removed, the blocks stay, but other such edges may be gone.
    pub fn remove_blocks(&mut self, blocks: &[Block], flow: &dyn Flow) -> Result<(), EditError> {
        if blocks.iter().any(|&block| self.must_stay(block)) {
            return Err(EditError::Pinned);
        }
        let doomed: FxHashSet<Block> = blocks.iter().copied().collect();
        let staying: Vec<Block> =
            self.layout.blocks().filter(|block| !doomed.contains(block)).collect();
        for &from in &staying {
            while let Some(&to) = self.successors(from, flow).iter().find(|to| doomed.contains(to))
            {
                self.remove_edge(from, to, flow)?;
            }
        }
        for &block in blocks {
            for successor in self.successors(block, flow) {
                self.move_phi_inputs(successor, block, None);
            }
        }
        blocks.iter().for_each(|&block| self.detach_block(block));
        for table in self.jump_tables() {
            if self[table].blocks.iter().any(|block| doomed.contains(block)) {
                self[table].blocks.retain(|block| !doomed.contains(block));
            }
        }
        Ok(())
    }
}
