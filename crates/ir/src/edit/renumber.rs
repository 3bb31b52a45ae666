//! New numbers for registers and blocks. Every reference follows.

use rustc_hash::FxHashSet;

use crate::*;

/// The numbers from 0 on that are not `taken`.
fn free_numbers(taken: FxHashSet<u32>) -> impl Iterator<Item = u32> {
    (0..).filter(move |number| !taken.contains(number))
}

impl Function {
    /// Numbers the virtual registers from 0, in the order of their first mention in the code.
    pub fn renumber_vregs(&mut self) {
        let operands = self.layout.all_insts().flat_map(|inst| &self[inst].operands);
        let order: Vec<VReg> = operands.filter_map(Operand::as_vreg).collect();
        self.renumber_vregs_in(order);
    }

    /// Numbers the virtual registers from 0: first those of `order`, named ones included, and then
    /// the rest. A pinned register keeps its name.
    #[doc(hidden)]
    pub fn renumber_vregs_in(&mut self, order: impl IntoIterator<Item = VReg>) {
        let mut done: FxHashSet<VReg> =
            self.vregs().filter(|&vreg| self.is_pinned(Entity::VReg(vreg))).collect();
        let taken = done.iter().filter_map(|&vreg| match self[vreg].name {
            VRegName::Number(number) => Some(number),
            VRegName::Named(_) => None,
        });
        let numbers = free_numbers(taken.collect());
        let order = order.into_iter().chain(self.vregs()).filter(|&vreg| done.insert(vreg));
        for (vreg, number) in order.zip(numbers) {
            if self[vreg].name != VRegName::Number(number) {
                self[vreg].name = VRegName::Number(number);
            }
            self.next_vreg = self.next_vreg.max(number + 1);
        }
    }

    /// Numbers the blocks from 0, in layout order.
    pub fn renumber_blocks(&mut self) {
        self.renumber_blocks_in(self.layout.blocks().collect::<Vec<_>>());
    }

    /// Numbers the blocks from 0: first those of `order`, and then the rest. The layout stays as it
    /// is. A pinned block keeps its number.
    #[doc(hidden)]
    pub fn renumber_blocks_in(&mut self, order: impl IntoIterator<Item = Block>) {
        let mut done: FxHashSet<Block> =
            self.blocks.keys().filter(|&block| self.is_pinned(Entity::Block(block))).collect();
        let numbers = free_numbers(done.iter().map(|&block| self[block].number).collect());
        let order = order.into_iter().chain(self.blocks.keys()).filter(|&block| done.insert(block));
        for (block, number) in order.zip(numbers) {
            if self[block].number != number {
                self[block].number = number;
            }
            self.next_block = self.next_block.max(number + 1);
        }
    }
}
