//! A machine function.

use std::ops::{Index, IndexMut};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashSet;

use crate::header::Header;
use crate::origin::{HeaderLine, Origin};
use crate::read::Name;
use crate::tracked::Tracked;
use crate::*;

/// One function: its YAML header and its body.
///
/// Index it with any entity to get that entity's data: `function[inst].opcode`. Whatever is changed
/// that way is printed from the model; all else is printed as it was read.
#[derive(Clone, Debug)]
pub struct Function {
    pub(crate) name: String,
    pub(crate) source: Arc<Source>,
    pub(crate) header: Header,
    pub(crate) info: OnceLock<Arc<FunctionInfo>>,
    pub(crate) layout: Layout,
    pub(crate) blocks: Tracked<Block, BlockData>,
    pub(crate) insts: Tracked<Inst, InstData>,
    pub(crate) vregs: Tracked<VReg, VRegData>,
    pub(crate) objects: Tracked<StackObject, StackObjectData>,
    pub(crate) constants: Tracked<Constant, ConstantData>,
    pub(crate) jump_tables: Tracked<JumpTable, JumpTableData>,
    pub(crate) live_ins: Vec<FunctionLiveIn>,
    pub(crate) call_sites: Vec<CallSite>,
    /// What `frameInfo` and `machineFunctionInfo` refer to.
    pub(crate) mentions: Vec<(Entity, Span)>,
    /// What unknown text refers to.
    pub(crate) pinned: FxHashSet<Entity>,
    /// Numbers that no register and no block has yet.
    pub(crate) next_vreg: u32,
    pub(crate) next_block: u32,
    pub(crate) origin: Origin,
    pub(crate) edited: bool,
    /// Whether names that llc cannot read are to be printed so that it can.
    pub(crate) repair_names: bool,
    pub(crate) links: Vec<RegisterLink>,
    pub(crate) has_unread_keys: bool,
}

/// Begins a comment between a function's `---` and its first key that lists what was made up.
pub const MADE_UP: &str = "# Made up: ";

macro_rules! arenas {
    ($($field:ident: $key:ty => $value:ty $(, then $also:ident)?);*) => {$(
        impl Index<$key> for Function {
            type Output = $value;

            #[inline]
            fn index(&self, key: $key) -> &$value {
                self.$field.get(key)
            }
        }

        impl IndexMut<$key> for Function {
            fn index_mut(&mut self, key: $key) -> &mut $value {
                self.edited = true;
                $(self.$also();)?
                self.$field.get_mut(key)
            }
        }
    )*};
}

arenas! {
    blocks: Block => BlockData;
    insts: Inst => InstData;
    vregs: VReg => VRegData;
    objects: StackObject => StackObjectData, then forget_info;
    constants: Constant => ConstantData;
    jump_tables: JumpTable => JumpTableData
}

impl Function {
    pub(crate) fn empty(header: Header, origin: Origin) -> Function {
        Function {
            name: String::new(),
            source: header.source.clone(),
            header,
            info: OnceLock::new(),
            layout: Layout::default(),
            blocks: Tracked::default(),
            insts: Tracked::default(),
            vregs: Tracked::default(),
            objects: Tracked::default(),
            constants: Tracked::default(),
            jump_tables: Tracked::default(),
            live_ins: Vec::new(),
            call_sites: Vec::new(),
            mentions: Vec::new(),
            pinned: FxHashSet::default(),
            next_vreg: 0,
            next_block: 0,
            origin,
            edited: false,
            repair_names: false,
            links: Vec::new(),
            has_unread_keys: false,
        }
    }

    /// Declares the function as it now is to be the file's.
    pub(crate) fn finish_reading(&mut self) {
        self.blocks.finish_reading();
        self.insts.finish_reading();
        self.vregs.finish_reading();
        self.objects.finish_reading();
        self.constants.finish_reading();
        self.jump_tables.finish_reading();
        self.edited = false;
    }

    /// The function's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file that it was read from.
    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// Whether anything was changed, or borrowed for changing, since it was read.
    #[doc(hidden)]
    pub fn is_edited(&self) -> bool {
        self.edited
    }

    /// The order of blocks and instructions.
    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The YAML keys.
    #[doc(hidden)]
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The YAML keys, for changing.
    #[doc(hidden)]
    pub fn header_mut(&mut self) -> &mut Header {
        self.edited = true;
        self.forget_info();
        &mut self.header
    }

    /// A bound on the indices of blocks, for sizing side tables.
    #[doc(hidden)]
    pub fn block_capacity(&self) -> usize {
        self.blocks.len()
    }

    /// A bound on the indices of instructions, for sizing side tables.
    #[doc(hidden)]
    pub fn inst_capacity(&self) -> usize {
        self.insts.len()
    }

    /// All virtual registers, whether or not an instruction still names them.
    pub fn vregs(&self) -> impl ExactSizeIterator<Item = VReg> + use<> {
        self.vregs.keys()
    }

    /// All stack objects, declared or not.
    pub fn stack_objects(&self) -> impl ExactSizeIterator<Item = StackObject> + use<> {
        self.objects.keys()
    }

    /// All constants, declared or not.
    pub fn constants(&self) -> impl ExactSizeIterator<Item = Constant> + use<> {
        self.constants.keys()
    }

    /// All jump tables, declared or not.
    pub fn jump_tables(&self) -> impl ExactSizeIterator<Item = JumpTable> + use<> {
        self.jump_tables.keys()
    }

    /// The function's `liveins:` table.
    pub fn live_ins(&self) -> &[FunctionLiveIn] {
        &self.live_ins
    }

    /// The function's `liveins:` table, for changing.
    pub fn live_ins_mut(&mut self) -> &mut Vec<FunctionLiveIn> {
        self.edited = true;
        &mut self.live_ins
    }

    /// The rows of `callSites:` and `calledGlobals:`.
    #[doc(hidden)]
    pub fn call_sites(&self) -> &[CallSite] {
        &self.call_sites
    }

    /// The rows of `callSites:` and `calledGlobals:`, for moving them to other calls.
    #[doc(hidden)]
    pub fn call_sites_mut(&mut self) -> &mut [CallSite] {
        self.edited = true;
        self.forget_info();
        &mut self.call_sites
    }

    /// Drops the call-site rows for which `keep` is false.
    #[doc(hidden)]
    pub fn retain_call_sites(&mut self, keep: impl FnMut(&CallSite) -> bool) {
        self.edited = true;
        self.forget_info();
        self.call_sites.retain(keep);
    }

    /// What `frameInfo` and `machineFunctionInfo` refer to, and where. These references follow a
    /// new name, and are cleared when the entity is removed.
    #[doc(hidden)]
    pub fn header_mentions(&self) -> &[(Entity, Span)] {
        &self.mentions
    }

    /// The registers that the rows of `registers:` named when they were read, but for hints.
    #[doc(hidden)]
    pub fn register_links(&self) -> &[RegisterLink] {
        &self.links
    }

    /// Whether a syntax error has left some of the header unread.
    #[doc(hidden)]
    pub fn has_unread_keys(&self) -> bool {
        self.has_unread_keys
    }

    /// What had to be made up when the function was converted from a dump, if anything.
    #[doc(hidden)]
    pub fn made_up(&self) -> Option<&str> {
        self.source.slice(self.origin.opening).lines().find_map(|line| line.strip_prefix(MADE_UP))
    }

    /// Whether text that is not understood mentions `entity`, which must then stay, under its name.
    pub fn is_pinned(&self, entity: Entity) -> bool {
        self.pinned.contains(&entity)
    }

    /// Whether `entity` is there: a block in the layout, a declared row, or any virtual register.
    pub fn exists(&self, entity: Entity) -> bool {
        match entity {
            Entity::Block(block) => self.layout.has_block(block),
            Entity::VReg(_) => true,
            Entity::Stack(object) => self[object].declared,
            Entity::Constant(constant) => self[constant].declared,
            Entity::JumpTable(table) => self[table].declared,
        }
    }

    /// How text refers to `entity`: `%bb.3`, `%7`, `%stack.0`.
    pub fn name_of(&self, entity: Entity) -> String {
        match entity {
            Entity::Block(block) => format!("%bb.{}", self[block].number),
            Entity::VReg(vreg) => self[vreg].name.to_string(),
            Entity::Stack(slot) if self[slot].fixed => format!("%fixed-stack.{}", self[slot].id),
            Entity::Stack(slot) => format!("%stack.{}", self[slot].id),
            Entity::Constant(constant) => format!("%const.{}", self[constant].id),
            Entity::JumpTable(table) => format!("%jump-table.{}", self[table].id),
        }
    }

    /// What `entity` was called when it was read; `None` if it was made later.
    pub(crate) fn name_as_read(&self, entity: Entity) -> Option<Name> {
        Some(match entity {
            Entity::Block(block) => Name::Block(self.blocks.original(block)?.number),
            Entity::VReg(vreg) => Name::VReg(self.vregs.original(vreg)?.name),
            Entity::Stack(object) => {
                let &StackObjectData { fixed, id, .. } = self.objects.original(object)?;
                Name::Stack { fixed, id }
            }
            Entity::Constant(constant) => Name::Constant(self.constants.original(constant)?.id),
            Entity::JumpTable(table) => Name::JumpTable(self.jump_tables.original(table)?.id),
        })
    }

    /// The PHIs at the top of `block`.
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> {
        self.layout.insts(block).take_while(|&inst| self[inst].is_phi())
    }

    /// `inst` and the instructions that are bundled behind it.
    pub fn bundle(&self, inst: Inst) -> impl Iterator<Item = Inst> {
        let next = |&inst: &Inst| self.layout.next_inst(inst).filter(|&next| self[next].bundled);
        std::iter::successors(Some(inst), next)
    }

    /// Whether `inst` is a bundle's head or one of its members.
    pub fn in_bundle(&self, inst: Inst) -> bool {
        self[inst].bundled || self.bundle(inst).nth(1).is_some()
    }

    /// The function's `name:` line.
    pub fn span(&self) -> Span {
        self.header.span("name").unwrap_or(self.origin.whole)
    }

    /// Where `inst` was read; `None` if it was made later.
    pub fn inst_span(&self, inst: Inst) -> Option<Span> {
        let line = self.origin.insts[inst];
        line.exists().then_some(line.code)
    }

    /// Where `entity` was declared: a block's label, or a row of a table.
    #[doc(hidden)]
    pub fn entity_span(&self, entity: Entity) -> Option<Span> {
        let Entity::Block(block) = entity else { return self.origin.rows.get(&entity).copied() };
        let label = self.origin.blocks[block].label;
        label.exists().then_some(label.code)
    }

    /// The `successors:` line of `block`.
    #[doc(hidden)]
    pub fn successors_span(&self, block: Block) -> Option<Span> {
        self.header_line_span(block, HeaderLine::Successors)
    }

    /// The `liveins:` line of `block`.
    #[doc(hidden)]
    pub fn live_ins_span(&self, block: Block) -> Option<Span> {
        self.header_line_span(block, HeaderLine::LiveIns)
    }

    /// The lines of the header of `block` that were not understood.
    #[doc(hidden)]
    pub fn unknown_lines(&self, block: Block) -> impl Iterator<Item = Span> {
        let lines = self.origin.blocks[block].header.iter();
        lines.filter(|(kind, _)| *kind == HeaderLine::Other).map(|(_, line)| line.code)
    }

    fn header_line_span(&self, block: Block, wanted: HeaderLine) -> Option<Span> {
        let lines = &self.origin.blocks[block].header;
        lines.iter().find(|(kind, _)| *kind == wanted).map(|(_, line)| line.code)
    }
}
