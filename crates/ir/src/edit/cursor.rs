//! Walks a function while it is being edited.

use crate::{Block, Function, Inst, InstData, Place};

/// A position in a function, for walking and editing at once.
///
/// ```
/// # let text = "name: f\nbody: |\n  bb.0:\n    NOOP\n    RET 0\n";
/// # let mut module = mirlathe_ir::Module::parse("f.mir", text)?;
/// let mut cursor = module.functions[0].cursor();
/// while let Some(inst) = cursor.next_inst() {
///     if cursor.function[inst].opcode == "NOOP" {
///         cursor.remove();
///     }
/// }
/// assert_eq!(module.print(), text.replace("    NOOP\n", ""));
/// # Ok::<(), mirlathe_ir::ReadError>(())
/// ```
pub struct Cursor<'f> {
    /// The function.
    pub function: &'f mut Function,
    block: Option<Block>,
    current: Option<Inst>,
    /// What the walk goes on with in `block`.
    next: Option<Inst>,
}

impl<'f> Cursor<'f> {
    pub(super) fn new(function: &'f mut Function) -> Cursor<'f> {
        let block = function.layout.entry();
        let next = block.and_then(|block| function.layout.first_inst(block));
        Cursor { function, block, current: None, next }
    }

    /// The block that the cursor is in; `None` at the end of the function.
    pub fn block(&self) -> Option<Block> {
        self.block
    }

    /// The instruction that the cursor is at, unless it was removed.
    pub fn current(&self) -> Option<Inst> {
        self.current
    }

    /// Moves to `inst`.
    pub fn go_to(&mut self, inst: Inst) {
        self.block = self.function.layout.block_of(inst);
        (self.current, self.next) = (Some(inst), self.function.layout.next_inst(inst));
    }

    /// Moves to the next instruction, in this block or a later one. Those that the cursor inserted
    /// are not visited.
    pub fn next_inst(&mut self) -> Option<Inst> {
        self.current = None;
        loop {
            if let Some(inst) = self.next {
                self.go_to(inst);
                return Some(inst);
            }
            self.block = self.function.layout.next_block(self.block?);
            self.next = self.function.layout.first_inst(self.block?);
        }
    }

    /// Adds an instruction before the current one, or where the removed one was.
    pub fn insert_before(&mut self, data: InstData) -> Option<Inst> {
        let place = self.current.or(self.next).map_or(Place::End(self.block?), Place::Before);
        Some(self.function.insert_inst(place, data))
    }

    /// Adds an instruction after the current one, and after those added there before.
    pub fn insert_after(&mut self, data: InstData) -> Option<Inst> {
        let place = self.next.map_or(Place::End(self.block?), Place::Before);
        Some(self.function.insert_inst(place, data))
    }

    /// Puts `data` in place of the current instruction, with its debug location and in its bundle.
    pub fn replace(&mut self, data: InstData) {
        if let Some(inst) = self.current {
            let old = &mut self.function[inst];
            let debug_location = data.debug_location.or(old.debug_location);
            *old = InstData { bundled: old.bundled, debug_location, ..data };
        }
    }

    /// Removes the current instruction.
    pub fn remove(&mut self) {
        if let Some(inst) = self.current.take() {
            self.function.remove_inst(inst);
        }
    }
}
