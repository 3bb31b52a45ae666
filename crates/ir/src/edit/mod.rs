//! Edits. To change an entity in place, index the function with it.

mod blocks;
mod cursor;
mod edges;
mod renumber;

pub use self::cursor::Cursor;
use crate::*;

/// A place for an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Directly before an instruction; inside its bundle if it is a member.
    Before(Inst),
    /// Directly after an instruction; inside its bundle if a member follows.
    After(Inst),
    /// Before all that a block holds, PHIs included.
    Start(Block),
    /// After all that a block holds, terminators included.
    End(Block),
}

/// Why an edit of the control flow was refused. The function then means what it did before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EditError {
    /// There is no such edge, or the blocks are not joined as the edit needs.
    #[error("the blocks are not joined as the edit needs")]
    NoSuchEdge,
    /// The edge is taken by an exception, an indirect branch or an instruction that is not known.
    #[error("the edge is not made by a branch that can be changed")]
    FixedEdge,
    /// A fall-through would be lost, and the target's jump is not known.
    #[error("a jump is needed, and the target's is not known")]
    NoJump,
    /// The new successor's PHIs have no input for the edge.
    #[error("the new successor has PHIs with no input for the edge")]
    MissingPhiInput,
    /// The block is the entry, can be entered by address, or is named by unknown text.
    #[error("the block must stay")]
    Pinned,
    /// The place is among PHIs or terminators, or inside a bundle.
    #[error("a block cannot be split here")]
    BadPlace,
}

impl Function {
    /// A new virtual register of `class`, with the next free number.
    pub fn new_vreg(&mut self, class: impl Into<Symbol>) -> VReg {
        self.push_vreg(Some(class.into()), None)
    }

    /// A new virtual register with the class and type of `model`.
    pub fn new_vreg_like(&mut self, model: VReg) -> VReg {
        self.push_vreg(self[model].class, self[model].ty)
    }

    fn push_vreg(&mut self, class: Option<Symbol>, ty: Option<Type>) -> VReg {
        self.edited = true;
        let name = VRegName::Number(self.next_vreg);
        self.next_vreg += 1;
        self.vregs.push(VRegData { class, ty, ..VRegData::named(name) })
    }

    /// A new stack object. Its `id` is set to the next free one.
    pub fn new_stack_object(&mut self, data: StackObjectData) -> StackObject {
        self.edited = true;
        let peers = self.stack_objects().filter(|&object| self[object].fixed == data.fixed);
        let id = peers.map(|object| self[object].id + 1).max().unwrap_or(0);
        self.forget_info();
        self.objects.push(StackObjectData { id, declared: true, ..data })
    }

    /// Takes the virtual registers of `vregs` that no instruction names out of the tables: their
    /// rows, the hints at them, and their part in `liveins:`.
    pub fn forget_unused_vregs(&mut self, vregs: impl IntoIterator<Item = VReg>) {
        let mut unused = cranelift_entity::EntitySet::new();
        unused.extend(vregs.into_iter().filter(|&vreg| !self.is_pinned(Entity::VReg(vreg))));
        let operands = self.layout.all_insts().flat_map(|inst| self[inst].entities());
        for entity in operands.chain(self.mentions.iter().map(|&(entity, _)| entity)) {
            if let Entity::VReg(vreg) = entity {
                unused.remove(vreg);
            }
        }
        let is_unused = |vreg: Option<VReg>| vreg.is_some_and(|vreg| unused.contains(vreg));
        for vreg in self.vregs() {
            let VRegData { declared, hint, .. } = self[vreg];
            if unused.contains(vreg) && (declared || hint.is_some()) {
                (self[vreg].declared, self[vreg].hint) = (false, None);
            } else if is_unused(hint.and_then(Reg::as_virt)) {
                self[vreg].hint = None;
            }
        }
        for live_in in self.live_ins.iter_mut().filter(|live_in| is_unused(live_in.vreg)) {
            live_in.vreg = None;
            self.edited = true;
        }
    }

    /// Whether `inst` is in a block of the function.
    pub fn is_placed(&self, inst: Inst) -> bool {
        self.layout.block_of(inst).is_some_and(|block| self.layout.has_block(block))
    }

    /// Adds an instruction. Next to one that was removed, it is made but placed nowhere.
    pub fn insert_inst(&mut self, place: Place, data: InstData) -> Inst {
        let inst = self.insts.push(data);
        self.place(inst, place);
        inst
    }

    /// Moves `inst` out of its bundle, if it is in one, and to `place`. Its comments go with it.
    pub fn move_inst(&mut self, inst: Inst, place: Place) {
        if !matches!(place, Place::Before(other) | Place::After(other) if other == inst) {
            self.unplace(inst, None);
            if self[inst].bundled {
                self[inst].bundled = false;
            }
            self.place(inst, place);
        }
    }

    /// Removes `inst`, whose data can still be read. The comment lines above it stay, its call-site
    /// rows go, and if it heads a bundle the next member takes its place.
    pub fn remove_inst(&mut self, inst: Inst) {
        let above = self.origin.insts[inst].above();
        self.unplace(inst, Some(above).filter(|&span| !self.source.slice(span).trim().is_empty()));
    }

    fn place(&mut self, inst: Inst, place: Place) {
        self.edited = true;
        let (block, before) = match place {
            Place::Before(next) => (self.layout.block_of(next), Some(next)),
            Place::After(previous) => {
                (self.layout.block_of(previous), self.layout.next_inst(previous))
            }
            Place::Start(block) => (Some(block), self.layout.first_inst(block)),
            Place::End(block) => (Some(block), None),
        };
        if before.is_some_and(|next| self[next].bundled) {
            self[inst].bundled = true;
        }
        if let Some(block) = block {
            self.layout.place_inst(inst, block, before);
        }
    }

    /// Takes `inst` out of the layout, and leaves `comments` in its place.
    fn unplace(&mut self, inst: Inst, comments: Option<Span>) {
        let Some(block) = self.layout.block_of(inst) else { return };
        self.edited = true;
        let next = self.layout.next_inst(inst);
        if let Some(next) = next.filter(|&next| self[next].bundled && !self[inst].bundled) {
            self[next].bundled = false;
        }
        self.layout.unplace_inst(inst);
        let mut orphans = self.origin.orphans.remove(&(block, Some(inst))).unwrap_or_default();
        orphans.extend(comments);
        if !orphans.is_empty() {
            let later = self.origin.orphans.entry((block, next)).or_default();
            orphans.append(later);
            *later = orphans;
        }
    }

    /// A cursor that stands before the function's first instruction.
    pub fn cursor(&mut self) -> Cursor<'_> {
        Cursor::new(self)
    }
}
