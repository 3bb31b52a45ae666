//! Makes debug values name the places of their values, and follow when those move.
//!
//! What a variable stands for is carried through the blocks in order. At a join it is kept only if all
//! edges agree, and round a loop only if nothing else in the function describes the variable.

use cranelift_entity::SecondaryMap;
use mirlathe_ir::{Block, Inst, InstData, Metadata, Operand, OperandKind, Place, Reg};
use rustc_hash::FxHashMap;

use super::Emitter;
use crate::regalloc::assign::{Spot, State, Task};
use crate::regalloc::problem::{Note, Value};

/// A variable that stands for one value of one cell, with the note that says so.
type Shown<'a> = (Metadata, Value, &'a Note);

fn variable(data: &InstData) -> Option<Metadata> {
    data.operands
        .iter()
        .find_map(|it| if let OperandKind::Metadata(node) = it.kind { Some(node) } else { None })
}

impl<'a> Emitter<'a, '_, '_> {
    pub(super) fn follow_debug_values(&mut self) {
        let Task { graph, problem, .. } = self.task;
        self.number_phis();
        let notes = || problem.blocks.values().flat_map(|it| &it.notes);
        if notes().all(|it| it.operands.is_empty()) {
            return;
        }
        let mut mentions = FxHashMap::<Metadata, usize>::default();
        notes()
            .filter_map(|it| variable(&self.out.function[it.inst]))
            .for_each(|it| *mentions.entry(it).or_default() += 1);
        let originals: FxHashMap<Inst, InstData> = notes()
            .filter(|it| !it.operands.is_empty())
            .map(|it| (it.inst, self.out.function[it.inst].clone()))
            .collect();
        let mut exits = SecondaryMap::<Block, Vec<Shown>>::new();
        for block in graph.order() {
            let mut shown =
                graph.advancing(block).next().map_or(Vec::new(), |edge| exits[edge.from].clone());
            shown.retain(|&(variable, value, note)| {
                let agrees = |from: Block| exits[from].iter().any(|it| it.2.inst == note.inst);
                self.task.liveness.next_uses.is_live_at_top(block, value)
                    && problem.phi(block, value).is_none()
                    && graph.incoming(block).all(|edge| {
                        if edge.is_retreating {
                            mentions[&variable] == 1
                        } else {
                            agrees(edge.from)
                        }
                    })
            });
            self.follow_into(block, &shown, &originals);
            self.follow_through(block, &mut shown, &originals);
            exits[block] = shown;
        }
    }

    /// A PHI that debug instructions refer to becomes a `DBG_PHI` of its register.
    fn number_phis(&mut self) {
        for &(phi, block, value) in &self.task.problem.numbered_phis {
            let held = self.solution.assignment.entries[block].find(value).first();
            let class = self.out.function[phi].operands[0]
                .as_vreg()
                .and_then(|it| self.out.function[it].class);
            let reg = held
                .zip(class.and_then(|it| self.out.geometry.named(it.as_str())))
                .map(|(held, view)| view.register(held.cell));
            if let Some((reg, number)) =
                reg.filter(|&it| it != Reg::None).zip(self.out.function[phi].debug_number())
            {
                self.out.function.insert_inst(
                    Place::Before(phi),
                    InstData::new("DBG_PHI", [Operand::using(reg), Operand::imm(number.into())]),
                );
            }
        }
    }

    fn follow_into(
        &mut self,
        block: Block,
        shown: &[Shown],
        originals: &FxHashMap<Inst, InstData>,
    ) {
        let (Task { graph, problem, .. }, assignment) = (self.task, &self.solution.assignment);
        let function = &*self.out.function;
        let label = function
            .layout()
            .insts(block)
            .find(|&it| !function[it].is_phi())
            .filter(|&it| function[it].opcode == "EH_LABEL");
        for &(_, value, note) in shown {
            let cells = |state: &'a State| state.find(value).iter().map(|it| it.cell);
            if graph.incoming(block).any(|edge| {
                edge.is_unwinding
                    || !cells(&assignment.exits[edge.from]).eq(cells(&assignment.entries[block]))
            }) {
                let data = self.described(
                    &originals[&note.inst],
                    note,
                    &[cells(&assignment.entries[block]).next()],
                    problem.blocks[block].steps.start,
                );
                self.out
                    .function
                    .insert_inst(label.map_or(Place::Start(block), Place::After), data);
            }
        }
    }

    fn follow_through(
        &mut self,
        block: Block,
        shown: &mut Vec<Shown<'a>>,
        originals: &FxHashMap<Inst, InstData>,
    ) {
        let (problem, assignment) = (self.task.problem, &self.solution.assignment);
        let (data, mut sightings) = (&problem.blocks[block], &assignment.sightings[block][..]);
        let mut departures = &assignment.departures
            [assignment.departures.partition_point(|it| it.0 < data.steps.start)..];
        let mut notes = data.notes.iter().peekable();
        for (position, index) in data.steps.clone().enumerate() {
            while let Some(note) = notes.next_if(|it| it.position <= position) {
                let own = variable(&self.out.function[note.inst]);
                shown.retain(|it| Some(it.0) != own);
                let Some(original) = originals.get(&note.inst) else { continue };
                let cells = sightings
                    .split_off(..note.operands.iter().map(|it| it.values.len()).sum())
                    .unwrap_or_default();
                let described = self.described(original, note, cells, index);
                for index in 0..described.operands.len() {
                    if described.operands[index] != original.operands[index] {
                        self.out.function[note.inst].operands[index] =
                            described.operands[index].clone();
                    }
                }
                if let (Some(own), [_], true) = (own, cells, original.opcode == "DBG_VALUE") {
                    shown.push((own, note.operands[0].values[0], note));
                }
            }
            let here = departures
                .split_off(..departures.iter().take_while(|it| it.0 == index).count())
                .unwrap_or_default();
            for &(_, Spot { value, cell }) in here {
                for &(_, _, note) in shown.iter().filter(|it| it.1 == value) {
                    let data = self.described(&originals[&note.inst], note, &[cell], index);
                    self.out.function.insert_inst(problem.steps[index].place, data);
                }
            }
        }
    }

    /// `original`, which names no register of the bank, for values that are in `cells` in front of `step`.
    fn described(
        &self,
        original: &InstData,
        note: &Note,
        mut cells: &[Option<usize>],
        step: usize,
    ) -> InstData {
        let mut data = original.clone();
        for operand in &note.operands {
            let own = cells.split_off(..operand.values.len()).unwrap_or_default();
            let start = own
                .first()
                .copied()
                .flatten()
                .filter(|&first| own.iter().copied().eq((first..first + own.len()).map(Some)));
            let is_made = operand.values.iter().all(|&it| {
                self.task.problem.recipe(it).is_none() || self.solution.assignment.read.contains(it)
            });
            let reg = start
                .filter(|_| is_made)
                .zip(self.out.geometry.view(operand.class, false))
                .map(|(start, view)| view.register(start));
            let slot = self
                .solution
                .slots
                .holding(operand.values[0], step)
                .and_then(|it| self.objects.get(it));
            let is_direct = data.opcode == "DBG_VALUE" && data.reg(1).is_some() && own == [None];
            match (reg, slot.filter(|_| is_direct)) {
                (Some(reg), _) => data.operands[operand.index] = Operand::using(reg),
                (None, Some(&slot)) => {
                    (data.operands[0], data.operands[1]) =
                        (OperandKind::Stack(slot).into(), Operand::imm(0))
                }
                (None, None) => {}
            }
        }
        data
    }
}
