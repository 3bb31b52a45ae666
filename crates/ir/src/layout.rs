//! The order of blocks and instructions, apart from their contents.

use cranelift_entity::packed_option::{PackedOption, ReservedValue};
use cranelift_entity::{EntityRef, SecondaryMap};

use crate::{Block, Inst};

/// Doubly linked lists of blocks, and of each block's instructions. No edit invalidates an index.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    order: Ends<Block>,
    blocks: Links<Block>,
    placed: SecondaryMap<Block, bool>,
    contents: SecondaryMap<Block, Ends<Inst>>,
    insts: Links<Inst>,
    parents: SecondaryMap<Inst, PackedOption<Block>>,
}

/// A list's first and last entry, or an entry's neighbours before and after.
#[derive(Clone, Debug)]
struct Ends<T: ReservedValue> {
    front: PackedOption<T>,
    back: PackedOption<T>,
}

impl<T: ReservedValue> Default for Ends<T> {
    fn default() -> Self {
        Ends { front: None.into(), back: None.into() }
    }
}

type Links<T> = SecondaryMap<T, Ends<T>>;

fn link<T: EntityRef + ReservedValue>(
    list: &mut Ends<T>,
    links: &mut Links<T>,
    item: T,
    before: Option<T>,
) {
    let slot = match before {
        Some(next) => &mut links[next].front,
        None => &mut list.back,
    };
    let previous = std::mem::replace(slot, item.into());
    match previous.expand() {
        Some(previous) => links[previous].back = item.into(),
        None => list.front = item.into(),
    }
    links[item] = Ends { front: previous, back: before.into() };
}

fn unlink<T: EntityRef + ReservedValue>(list: &mut Ends<T>, links: &mut Links<T>, item: T) {
    let Ends { front, back } = std::mem::take(&mut links[item]);
    match front.expand() {
        Some(previous) => links[previous].back = back,
        None => list.front = back,
    }
    match back.expand() {
        Some(next) => links[next].front = front,
        None => list.back = front,
    }
}

/// Walks one list from either end.
#[derive(Clone)]
struct Walk<'a, T: EntityRef + ReservedValue> {
    links: &'a Links<T>,
    rest: Option<(T, T)>,
}

impl<'a, T: EntityRef + ReservedValue> Walk<'a, T> {
    fn new(list: &Ends<T>, links: &'a Links<T>) -> Self {
        Walk { links, rest: list.front.expand().zip(list.back.expand()) }
    }
}

impl<T: EntityRef + ReservedValue> Iterator for Walk<'_, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        let (first, last) = self.rest?;
        self.rest = self.links[first].back.expand().filter(|_| first != last).zip(Some(last));
        Some(first)
    }
}

impl<T: EntityRef + ReservedValue> DoubleEndedIterator for Walk<'_, T> {
    #[inline]
    fn next_back(&mut self) -> Option<T> {
        let (first, last) = self.rest?;
        self.rest = Some(first).zip(self.links[last].front.expand().filter(|_| first != last));
        Some(last)
    }
}

impl Layout {
    /// The blocks in order.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + Clone {
        Walk::new(&self.order, &self.blocks)
    }

    /// The instructions of `block` in order, members of bundles included.
    pub fn insts(&self, block: Block) -> impl DoubleEndedIterator<Item = Inst> + Clone {
        Walk::new(&self.contents[block], &self.insts)
    }

    /// The instructions of all blocks in order.
    pub fn all_insts(&self) -> impl DoubleEndedIterator<Item = Inst> {
        self.blocks().flat_map(|block| self.insts(block))
    }

    /// The first block.
    pub fn entry(&self) -> Option<Block> {
        self.order.front.expand()
    }

    /// Whether `block` is in the function. One that is only referred to, or was removed, is not.
    pub fn has_block(&self, block: Block) -> bool {
        self.placed[block]
    }

    /// The block after `block`.
    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.blocks[block].back.expand()
    }

    /// The block before `block`.
    pub fn prev_block(&self, block: Block) -> Option<Block> {
        self.blocks[block].front.expand()
    }

    /// The block that holds `inst`; `None` once it is removed.
    pub fn block_of(&self, inst: Inst) -> Option<Block> {
        self.parents[inst].expand()
    }

    /// The first instruction of `block`.
    pub fn first_inst(&self, block: Block) -> Option<Inst> {
        self.contents[block].front.expand()
    }

    /// The last instruction of `block`.
    pub fn last_inst(&self, block: Block) -> Option<Inst> {
        self.contents[block].back.expand()
    }

    /// The instruction after `inst` in its block.
    pub fn next_inst(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].back.expand()
    }

    /// The instruction before `inst` in its block.
    pub fn prev_inst(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].front.expand()
    }

    /// The instructions in front of `inst` in its block, the nearest first.
    pub fn insts_before(&self, inst: Inst) -> impl Iterator<Item = Inst> {
        std::iter::successors(self.prev_inst(inst), |&inst| self.prev_inst(inst))
    }

    /// The instructions behind `inst` in its block.
    pub fn insts_after(&self, inst: Inst) -> impl Iterator<Item = Inst> {
        std::iter::successors(self.next_inst(inst), |&inst| self.next_inst(inst))
    }

    /// Puts `block` before `before`, or last. A block that is placed already moves.
    pub(crate) fn place_block(&mut self, block: Block, before: Option<Block>) {
        if before != Some(block) {
            self.unplace_block(block);
            let before = before.filter(|&next| self.placed[next]);
            link(&mut self.order, &mut self.blocks, block, before);
            self.placed[block] = true;
        }
    }

    pub(crate) fn unplace_block(&mut self, block: Block) {
        if std::mem::take(&mut self.placed[block]) {
            unlink(&mut self.order, &mut self.blocks, block);
        }
    }

    /// Puts `inst`, which is in no block, into `block` before `before`, or last.
    pub(crate) fn place_inst(&mut self, inst: Inst, block: Block, before: Option<Inst>) {
        link(&mut self.contents[block], &mut self.insts, inst, before);
        self.parents[inst] = block.into();
    }

    pub(crate) fn unplace_inst(&mut self, inst: Inst) {
        if let Some(block) = self.parents[inst].take() {
            unlink(&mut self.contents[block], &mut self.insts, inst);
        }
    }
}
