//! The trace, and the counts of what has run.

use mirlathe_ir::{Block, Inst, MemFlags, Reg, StackKind};
use mirlathe_semantics::values::{Bits, Place};

use crate::Interpreter;
use crate::code::{MicroOp, Rare};
use crate::contents::Contents;
use crate::slots::SlotId;

/// How closely a run is watched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Observe {
    /// Only the steps are counted.
    Nothing,
    /// [`Interpreter::counts`] has counts.
    Counts,
    /// The host also sees each step.
    Trace,
}

/// What an instruction has written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Written {
    /// The register in this operand.
    Operand(usize),
    /// Memory from this address on.
    Memory(u64),
}

/// An instruction that has run. A call is shown before its callee runs, and so without results.
#[derive(Clone, Debug)]
pub struct Step {
    /// The index of its function.
    pub function: usize,
    /// The instruction.
    pub inst: Inst,
    /// How many calls have not returned, besides the first.
    pub depth: usize,
    /// What it wrote.
    pub writes: Vec<(Written, Contents)>,
    /// Who ran it, in a work-group.
    pub runner: Option<Runner>,
    /// What the lanes of a wave wrote, each with its work-item.
    pub lanes: Vec<(u32, Vec<(Written, Contents)>)>,
}

/// A part of a work-group, with its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runner {
    /// A wave.
    Wave(u32),
    /// A work-item by itself, as in generic MIR.
    WorkItem(u32),
}

/// What has run of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockCount {
    /// The index of its function.
    pub function: usize,
    /// The block.
    pub block: Block,
    /// How often it was entered.
    pub entries: u64,
    /// How many instructions ran, without PHIs and those that emit nothing.
    pub instructions: u64,
    /// How many of them stored to a spill slot, as the saving of a callee-saved register does too.
    pub spills: u64,
    /// How many loaded from one.
    pub reloads: u64,
}

/// An instruction, or the top of a block.
struct Watch {
    function: usize,
    block: Block,
    inst: Option<Inst>,
    defs: Vec<(usize, Place, Vec<SlotId>)>,
    hits: u64,
}

#[derive(Default)]
pub(crate) struct Watches {
    all: Vec<Watch>,
    stores: Vec<(Written, Contents)>,
}

impl Interpreter<'_> {
    /// The micro-operation that observes `inst`, or the entry of `block`, if anyone looks.
    pub(crate) fn watch(
        &mut self,
        function: usize,
        block: Block,
        inst: Option<Inst>,
    ) -> Option<MicroOp> {
        (self.observe != Observe::Nothing).then_some(())?;
        let (lifter, mut defs) = (self.routine(function).ok()?.lifter.clone(), Vec::new());
        let data = inst.map(|inst| &lifter.function[inst]);
        let data = data.filter(|it| {
            self.observe == Observe::Trace
                && it.opcode != "BUNDLE"
                && !it.operands.iter().any(|it| it.is_register_mask())
        });
        for (index, def) in data
            .iter()
            .flat_map(|it| it.regs())
            .filter(|(_, it)| it.is_def() && it.reg != Reg::None)
        {
            let is_constant = lifter
                .machine
                .subtarget
                .physical(def.reg)
                .is_some_and(|it| self.program.table.is_constant(it));
            let Some(place) = lifter.place(def).filter(|_| !is_constant) else { continue };
            let slots = place.fields().map(|field| self.word(function, field.word)).collect();
            defs.push((index, place, slots));
        }
        self.watches.all.push(Watch { function, block, inst, defs, hits: 0 });
        Some(self.code.rare(Rare::Observe(self.watches.all.len() - 1), 64, &[]))
    }

    pub(crate) fn note_store(&mut self, address: u64, value: Bits, bits: u32) {
        match self.watches.stores.last_mut() {
            Some((Written::Memory(start), last))
                if *start + u64::from(last.bits / 8) == address =>
            {
                last.push(value, bits)
            }
            _ => self.watches.stores.push((Written::Memory(address), Contents::of(value, bits))),
        }
    }

    pub(crate) fn report(&mut self, watch: usize) {
        let Watch { function, inst, defs, hits, .. } = &mut self.watches.all[watch];
        *hits += 1;
        if let Some(inst) = inst.filter(|_| self.observe == Observe::Trace) {
            let defs = defs.iter().map(|(index, place, slots)| {
                (Written::Operand(*index), self.slots.contents(place, slots))
            });
            let writes = defs.chain(self.watches.stores.drain(..)).collect();
            self.host.step(&Step {
                function: *function,
                inst,
                depth: self.frames.len() - 1,
                writes,
                runner: None,
                lanes: Vec::new(),
            });
        }
    }

    /// The instructions that have run, with the indices of their functions, if anyone has looked.
    pub fn executed(&self) -> impl Iterator<Item = (usize, Inst)> {
        self.watches
            .all
            .iter()
            .filter(|it| it.hits > 0)
            .filter_map(|it| Some((it.function, it.inst?)))
    }

    /// The blocks that have run, in the order of the file.
    pub fn counts(&self) -> Vec<BlockCount> {
        self.program
            .tally(self.watches.all.iter().map(|it| ((it.function, it.block, it.inst), it.hits)))
    }
}

impl crate::Program<'_> {
    /// Sums up how often instructions, and the tops of blocks, were reached.
    pub(crate) fn tally(
        &self,
        hits: impl Iterator<Item = ((usize, Block, Option<Inst>), u64)>,
    ) -> Vec<BlockCount> {
        let mut counts = rustc_hash::FxHashMap::default();
        for ((function, block, inst), hits) in hits {
            let empty =
                BlockCount { function, block, entries: 0, instructions: 0, spills: 0, reloads: 0 };
            let (count, code) = (
                counts.entry((function, block)).or_insert(empty),
                &self.module.functions[function],
            );
            let Some(inst) = inst else {
                count.entries += hits;
                continue;
            };
            let touches_slot = |flag| {
                let mut accesses = code[inst].memory.iter().filter(|it| it.flags.contains(flag));
                u64::from(
                    accesses.any(|it| {
                        it.object().is_some_and(|it| code[it].kind == StackKind::SpillSlot)
                    }),
                )
            };
            count.instructions += hits * u64::from(self.is_step(function, inst));
            count.spills += hits * touches_slot(MemFlags::STORE);
            count.reloads += hits * touches_slot(MemFlags::LOAD);
        }
        let functions = self.module.functions.iter().enumerate();
        let blocks =
            functions.flat_map(|(index, it)| it.layout().blocks().map(move |block| (index, block)));
        blocks.filter_map(|key| counts.remove(&key)).filter(|count| count.entries > 0).collect()
    }
}
