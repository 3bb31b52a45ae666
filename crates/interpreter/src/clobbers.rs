//! Finds the uses of registers that a call may have clobbered.
//!
//! A forward data-flow analysis over cells finds the suspects, of which correct code has next to
//! none. Only those are checked as the code runs.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use fixedbitset::FixedBitSet;
use mirlathe_ir::{Block, Inst, InstData, RegOperand};
use mirlathe_semantics::values::{Lifter, Storage, Word};
use rustc_hash::FxHashMap;

use crate::Interpreter;
use crate::calls::is_steady;
use crate::slots::SlotId;
use crate::stop::{Cause, Result, Stop};

/// The operands that use a cell which may be clobbered, each with its lowest word.
pub(crate) struct Clobbers(FxHashMap<Block, Vec<(Inst, usize, Word)>>);

/// The cells of a physical register, each with the lowest word that it has of them.
fn cells(lifter: &Lifter, operand: &RegOperand) -> Vec<(usize, Word)> {
    let place = operand.reg.as_phys().and_then(|_| lifter.place(operand)).unwrap_or_default();
    let cell = |piece: &mirlathe_semantics::values::Piece| match piece.storage {
        Storage::Cell(cell) => Some((
            cell.index(),
            Word { storage: piece.storage, index: piece.offset / piece.shape.word },
        )),
        Storage::Virtual(_) => None,
    };
    place.0.iter().filter_map(cell).collect()
}

struct Analysis<'a> {
    lifter: &'a Lifter<'a>,
    /// The cells that each mask does not preserve.
    masks: FxHashMap<&'a mirlathe_ir::Operand, FixedBitSet>,
}

impl<'a> Analysis<'a> {
    fn step(&mut self, data: &'a InstData, clobbered: &mut FixedBitSet) {
        let (lifter, table) = (self.lifter, self.lifter.machine.table);
        if let Some(mask) = data.operands.iter().find(|it| it.is_register_mask()) {
            clobbered.union_with(self.masks.entry(mask).or_insert_with(|| {
                let mut all = FixedBitSet::with_capacity(table.register_capacity());
                all.extend(
                    lifter
                        .geometry
                        .cells()
                        .filter(|&it| !is_steady(&lifter.machine, it))
                        .map(|it| it.index()),
                );
                let preserved = lifter.preserved_by(data).into_iter().flatten();
                for piece in
                    preserved.filter_map(|reg| lifter.geometry.physical(reg)).flat_map(|it| it.0)
                {
                    if let Storage::Cell(cell) = piece.storage {
                        all.remove(cell.index());
                    }
                }
                all
            }));
        }
        for (_, def) in data.regs().filter(|(_, it)| it.is_def()) {
            cells(lifter, def).iter().for_each(|it| clobbered.remove(it.0));
        }
    }
}

impl Clobbers {
    fn new(lifter: &Lifter) -> Clobbers {
        let (function, mut suspects) = (lifter.function, FxHashMap::default());
        let code = |block| {
            function
                .layout()
                .insts(block)
                .filter(|&it| !function[it].is_debug() && function[it].opcode != "BUNDLE")
        };
        let mut analysis = Analysis { lifter, masks: FxHashMap::default() };
        let mut at_top = SecondaryMap::with_default(FixedBitSet::with_capacity(
            lifter.machine.table.register_capacity(),
        ));
        let mut pending = Vec::from_iter(function.layout().blocks().rev());
        let mut is_pending = SecondaryMap::with_default(true);
        while let Some(block) = pending.pop() {
            is_pending[block] = false;
            let (mut clobbered, mut found) = (at_top[block].clone(), Vec::new());
            for inst in code(block) {
                let is_kill = function[inst].opcode == "KILL";
                for (index, operand) in
                    function[inst].regs().filter(|(_, it)| it.is_use() && it.reads() && !is_kill)
                {
                    // Code may name a pair of which only a half is live.
                    let cells = cells(lifter, operand);
                    let cells =
                        cells.iter().filter(|it| cells.len() == 1 && clobbered.contains(it.0));
                    found.extend(cells.map(|it| (inst, index, it.1)));
                }
                analysis.step(&function[inst], &mut clobbered);
            }
            suspects.insert(block, found);
            for next in function.successors(block, lifter.machine.subtarget) {
                if !clobbered.is_subset(&at_top[next]) {
                    at_top[next].union_with(&clobbered);
                    pending
                        .extend((!std::mem::replace(&mut is_pending[next], true)).then_some(next));
                }
            }
        }
        Clobbers(suspects)
    }
}

impl Interpreter<'_> {
    /// The operands in `block` that must be checked, by instruction.
    pub(crate) fn suspect_uses(
        &mut self,
        function: usize,
        block: Block,
    ) -> Result<FxHashMap<Inst, Vec<(usize, SlotId)>>> {
        let routine = self.routine(function)?;
        let clobbers =
            routine.clobbers.get_or_insert_with(|| Rc::new(Clobbers::new(&routine.lifter))).clone();
        let mut by_inst = FxHashMap::<_, Vec<_>>::default();
        for &(inst, operand, word) in clobbers.0.get(&block).into_iter().flatten() {
            by_inst.entry(inst).or_default().push((operand, self.slots.cell(word)));
        }
        Ok(by_inst)
    }

    pub(crate) fn clobbered_use(&self, operand: usize) -> Box<Stop> {
        let function = &self.program.module.functions[self.current()];
        let name =
            self.code.insts[self.at].and_then(|inst| function[inst].reg(operand)?.reg.as_phys());
        Cause::ClobberedRegister.because(format!(
            "${} is used after a call has clobbered it",
            name.map_or("", |it| it.as_str())
        ))
    }
}
