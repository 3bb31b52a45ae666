//! The trace, and the counts of what has run.

use std::fmt;

use mirlathe_ir::{Block, Inst, MemFlags, Reg, StackKind};
use mirlathe_semantics::values::{Bits, Place, mask};
use num_bigint::BigUint;

use crate::Interpreter;
use crate::code::{MicroOp, Rare};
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

/// Bits of any number, of which some may be undefined.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    /// How many there are.
    pub bits: u32,
    /// The bits.
    pub value: BigUint,
    /// Which are undefined.
    pub undefined: BigUint,
    /// If they are flags, a letter for each, or `.` for a bit that nothing models.
    pub flags: &'static str,
}

impl Contents {
    /// `bytes`, the lowest first.
    pub fn from_bytes(bytes: &[u8]) -> Contents {
        Contents {
            bits: 8 * bytes.len() as u32,
            value: BigUint::from_bytes_le(bytes),
            ..Contents::default()
        }
    }

    pub(crate) fn of(value: Bits, bits: u32) -> Contents {
        let mut contents = Contents::default();
        contents.push(value, bits);
        contents
    }

    /// Adds the low `bits` of `part` at the top.
    pub(crate) fn push(&mut self, part: Bits, bits: u32) {
        self.value |= BigUint::from(part.value & mask(bits)) << self.bits;
        self.undefined |= BigUint::from(part.undefined & mask(bits)) << self.bits;
        self.bits += bits;
    }

    /// At most 128 of its bits. Those past its end are undefined.
    pub fn part(&self, low: u32, bits: u32) -> Bits {
        let part = |of: &BigUint| {
            (of >> low)
                .iter_u64_digits()
                .take(2)
                .rev()
                .fold(0, |all, it| all << 64 | u128::from(it))
        };
        let missing = !mask(self.bits.saturating_sub(low));
        Bits {
            value: part(&self.value) & mask(bits),
            undefined: (part(&self.undefined) | missing) & mask(bits),
        }
    }
}

/// In hexadecimal, with `?` for a digit that has an undefined bit. Flags are letters, in
/// upper case if they are set.
impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.flags.is_empty() {
            let letter = |(bit, letter): (usize, char)| match bit as u64 {
                bit if self.undefined.bit(bit) => '?',
                bit if self.value.bit(bit) => letter,
                _ => letter.to_ascii_lowercase(),
            };
            let flags = self.flags.char_indices().rev().filter(|it| it.1 != '.');
            return f.write_str(&String::from_iter(flags.map(letter)));
        }
        let width = self.bits.div_ceil(4) as usize;
        let [value, undefined] = [&self.value, &self.undefined].map(|it| format!("{it:0width$x}"));
        let digits = value
            .chars()
            .zip(undefined.chars())
            .map(|(digit, mask)| if mask == '0' { digit } else { '?' });
        write!(f, "0x{}", String::from_iter(digits))
    }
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
