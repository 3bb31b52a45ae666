//! The vector registers in whose lanes a wave's scalars are spilled, and callee-saved scalars kept.

use mirlathe_ir::{Function, Inst, InstData, LiveIn, Operand, Place, Reg};
use mirlathe_semantics::Machine;
use mirlathe_semantics::amdgpu::lane_spill_instruction;
use mirlathe_targets::Properties;

use super::assign::Task;
use super::cells::CellSet;
use super::failure::{Result, unsupported};
use super::file::RegisterFile;
use super::problem::{self, Problem};
use super::solve::Solution;

#[derive(Default)]
pub(super) struct Holders {
    lanes: usize,
    /// The scalar registers that the function saves. Their lanes follow those of the slots.
    saved: Vec<Reg>,
    slots: usize,
    /// The cells that could be holders.
    candidates: CellSet,
    pub(super) registers: Vec<Reg>,
}

impl Holders {
    /// What the `solution` of the scalars needs.
    pub(super) fn new(lanes: usize, task: Task, solution: &Solution) -> Holders {
        let (scalars, makes_calls) =
            (task.file, task.problem.steps.iter().any(|it| it.clobbers.is_some()));
        let link = if makes_calls { scalars.return_address } else { CellSet::NONE };
        let saved = solution.assignment.used & (scalars.saved | scalars.return_address) | link;
        let saved = saved.iter().map(|cell| scalars.register(cell, 0)).collect();
        Holders { lanes, saved, slots: solution.slots.shapes.len(), ..Holders::default() }
    }

    pub(super) fn count(&self) -> usize {
        (self.slots + self.saved.len()).div_ceil(self.lanes.max(1))
    }

    /// Takes enough cells away from `vectors`, from the top, that no step names or destroys.
    pub(super) fn reserve(&mut self, vectors: &mut RegisterFile, problem: &Problem) -> Result {
        let fixed =
            problem.steps.iter().flat_map(|it| &it.operands).filter_map(problem::Operand::fixed);
        let untouched = fixed
            .chain(problem.clobbers.iter().flatten().copied())
            .fold(vectors.affordable, |all, it| all - it);
        self.candidates = if (untouched & vectors.usable).len() < self.count() {
            untouched
        } else {
            untouched & vectors.usable
        };
        let Some(others) = self.candidates.len().checked_sub(self.count()) else {
            return unsupported(
                None,
                "its budget has no vector register that calls preserve, for spilled scalars",
            );
        };
        vectors.usable -= self.candidates.iter().skip(others).collect();
        Ok(())
    }

    /// Chooses the lowest cells that are not `used`, and adds them to that.
    pub(super) fn choose(&mut self, vectors: &RegisterFile, used: &mut CellSet) {
        let cells: CellSet = (self.candidates - *used).iter().take(self.count()).collect();
        self.registers = cells.iter().map(|cell| vectors.register(cell, 0)).collect();
        *used |= cells;
    }

    pub(super) fn spill(&self, scalar: Reg, slot: usize, is_store: bool) -> InstData {
        lane_spill_instruction(
            scalar,
            self.registers[slot / self.lanes],
            slot % self.lanes,
            is_store,
        )
    }

    /// Defines the holders, and saves and restores the callee-saved scalars.
    pub(super) fn frame(&self, function: &mut Function, machine: &Machine) {
        let Some(entry) = function.layout().entry().filter(|_| self.count() > 0) else { return };
        let spills = |is_store| {
            self.saved
                .iter()
                .zip(self.slots..)
                .map(move |(&reg, slot)| self.spill(reg, slot, is_store))
        };
        let definitions =
            self.registers.iter().map(|&reg| InstData::new("IMPLICIT_DEF", [Operand::def(reg)]));
        let prologue: Vec<InstData> = definitions.chain(spills(true)).collect();
        prologue
            .into_iter()
            .rev()
            .for_each(|data| _ = function.insert_inst(Place::Start(entry), data));
        function[entry].live_ins.extend(
            self.saved.iter().filter_map(|it| it.as_phys()).map(|reg| LiveIn { reg, lanes: None }),
        );
        let returns = |&inst: &Inst| {
            machine.subtarget.opcode(&function[inst]).is_some_and(|it| it.is(Properties::RETURN))
        };
        let exits: Vec<Inst> = function
            .layout()
            .blocks()
            .filter_map(|block| function.layout().last_inst(block))
            .filter(returns)
            .collect();
        for exit in exits {
            spills(false).for_each(|data| _ = function.insert_inst(Place::Before(exit), data));
        }
    }
}
