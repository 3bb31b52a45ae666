//! Spills, reloads and copies: the code that only moves values about.

use std::ops::AddAssign;

use cranelift_entity::SecondaryMap;
use mirlathe_ir::{Block, Entity, Function, Inst, InstData, MemFlags, StackKind, StackObject};
use mirlathe_semantics::{Effects, Instruction, Instructions, Meaning};
use serde::Serialize;

use crate::facts::Facts;

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub(crate) struct Counts<T> {
    pub(crate) spills: T,
    pub(crate) reloads: T,
    pub(crate) copies: T,
}

impl<T> Counts<T> {
    pub(crate) fn all(self) -> [T; 3] {
        [self.spills, self.reloads, self.copies]
    }

    fn map<U>(self, change: impl FnMut(T) -> U) -> Counts<U> {
        let [spills, reloads, copies] = self.all().map(change);
        Counts { spills, reloads, copies }
    }
}

impl<T: AddAssign> AddAssign for Counts<T> {
    fn add_assign(&mut self, other: Counts<T>) {
        self.spills += other.spills;
        self.reloads += other.reloads;
        self.copies += other.copies;
    }
}

/// How many there are, and how many run for one run of the function.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Tally {
    #[serde(flatten)]
    pub(crate) counts: Counts<usize>,
    pub(crate) weighted: Counts<f64>,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.counts += other.counts;
        self.weighted += other.weighted;
    }
}

/// The blocks and the loops that have any. A loop includes those within it.
#[derive(Serialize)]
pub(crate) struct Breakdown {
    pub(crate) blocks: Vec<Region>,
    pub(crate) loops: Vec<Region>,
}

#[derive(Serialize)]
pub(crate) struct Region {
    /// The block, or the loop's header.
    pub(crate) block: String,
    pub(crate) loop_depth: u32,
    pub(crate) frequency: f64,
    #[serde(flatten)]
    pub(crate) tally: Tally,
}

/// What each instruction is. One that changes a spill slot in place is both a spill and a reload.
pub(crate) struct Traffic(SecondaryMap<Inst, Counts<bool>>);

/// The stack objects that `data` stores to, or else those that it loads from. Folded accesses count.
pub(crate) fn stack_accesses(
    data: &InstData,
    decoded: Option<&Instruction>,
    is_store: bool,
) -> impl Iterator<Item = StackObject> {
    let plain = decoded.and_then(|it| it.stack_access).filter(|it| it.is_store == is_store);
    let direction = if is_store { MemFlags::STORE } else { MemFlags::LOAD };
    let memory = data.memory.iter().filter(move |it| it.flags.contains(direction));
    // With no memory operand to tell, it accesses the objects in its address.
    let access = decoded
        .and_then(|it| it.footprint.access.as_ref())
        .filter(|it| data.memory.is_empty() && if is_store { it.stores } else { it.loads });
    let address = access.and_then(|it| it.address.as_ref()).into_iter().flat_map(|it| &it.operands);
    let addressed = address.filter_map(|&index| match data.operands.get(index)?.entity()? {
        Entity::Stack(object) => Some(object),
        _ => None,
    });
    memory.filter_map(|it| it.object()).chain(plain.map(|it| it.object)).chain(addressed)
}

impl Traffic {
    pub(crate) fn new(function: &Function, instructions: &Instructions) -> Traffic {
        let mut kinds = SecondaryMap::new();
        for inst in function.layout().all_insts() {
            let (data, decoded) = (&function[inst], instructions[inst].as_ref());
            let meaning = decoded.map(|it| &it.meaning);
            let moves = |is_store| match meaning {
                Some(Meaning::BundleHeader) => false,
                Some(Meaning::LaneSpill(spill)) => (spill.vector == 0) == is_store,
                _ => stack_accesses(data, decoded, is_store)
                    .any(|object| function[object].kind == StackKind::SpillSlot),
            };
            let copies = decoded.map_or(data.opcode == "COPY", |it| {
                matches!(it.meaning, Meaning::Copy | Meaning::Move(_))
                    && !it.footprint.has(Effects::NO_CODE)
            });
            kinds[inst] = Counts { spills: moves(true), reloads: moves(false), copies };
        }
        Traffic(kinds)
    }

    pub(crate) fn of(&self, inst: Inst) -> Counts<bool> {
        self.0[inst]
    }

    fn in_block(&self, facts: &Facts, block: Block) -> Tally {
        let mut counts = Counts::default();
        facts.function.layout().insts(block).for_each(|it| counts += self.0[it].map(usize::from));
        Tally { counts, weighted: counts.map(|it| it as f64 * facts.frequencies.block(block)) }
    }

    /// Those of the whole function, and those in its loops.
    pub(crate) fn totals(&self, facts: &Facts) -> (Tally, Tally) {
        let (mut all, mut in_loops) = Default::default();
        for block in facts.function.layout().blocks() {
            let own = self.in_block(facts, block);
            all += own;
            if facts.loops.depth(block) > 0 {
                in_loops += own;
            }
        }
        (all, in_loops)
    }

    pub(crate) fn breakdown(&self, facts: &Facts) -> Breakdown {
        let (layout, loops) = (facts.function.layout(), &facts.loops);
        let mut of_loop = SecondaryMap::<Block, Tally>::new();
        // A header comes before all of its loop, so going backwards each loop is done before its parent.
        for &block in facts.cfg.reverse_postorder().iter().rev() {
            let Some(header) = loops.header(block) else { continue };
            of_loop[header] += self.in_block(facts, block);
            if let Some(outer) = loops.parent(block).filter(|_| header == block) {
                let inner = of_loop[block];
                of_loop[outer] += inner;
            }
        }
        let region = |block, tally: Tally| {
            (tally.counts != Counts::default()).then(|| Region {
                block: facts.name(block),
                loop_depth: loops.depth(block),
                frequency: facts.frequencies.block(block),
                tally,
            })
        };
        Breakdown {
            blocks: layout.blocks().filter_map(|it| region(it, self.in_block(facts, it))).collect(),
            loops: layout.blocks().filter_map(|it| region(it, of_loop[it])).collect(),
        }
    }
}
