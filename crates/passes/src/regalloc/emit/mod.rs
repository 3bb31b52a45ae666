//! Writes the solutions of the banks into the function.

mod debug;
mod operands;

use cranelift_entity::EntitySet;
use mirlathe_ir::{
    Block, Function, FunctionInfo, Inst, InstData, MemAttribute, MemFlags, MemOperand, MemSize,
    Operand, OperandRef, Place, Pointer, Reg, RegFlags, StackKind, StackObject, StackObjectData,
    Type,
};
use mirlathe_semantics::Machine;
use mirlathe_semantics::allocation::{Spill, Storage};
use rustc_hash::FxHashMap;

use super::assign::{Assignment, Held, Task};
use super::edges::Site;
use super::failure::{Result, unsupported};
use super::file::RegisterFile;
use super::geometry::Geometry;
use super::graph::Edge;
use super::lanes::Holders;
use super::marks::{Marker, Present};
use super::problem::Value;
use super::sequence::Transfer;
use super::solve::Solution;

/// No slot is aligned to more, since that could take a frame pointer which is already given away.
const STACK_ALIGNMENT: u32 = 16;
/// So many instructions are searched for a reader of the flags.
const FLAG_SEARCH: usize = 40;

/// What the banks share while they are written.
pub(super) struct Output<'a> {
    function: &'a mut Function,
    info: &'a FunctionInfo,
    machine: &'a Machine<'a>,
    geometry: &'a Geometry,
    holders: &'a Holders,
    /// The new block on each edge that has one, and the place for code in it.
    splits: FxHashMap<usize, (Block, Place)>,
    present: Present,
    /// The instructions that are to be removed.
    spent: Vec<Inst>,
    /// Those that move values.
    transfers: EntitySet<Inst>,
    /// The operands that are read from slots.
    folds: Vec<(OperandRef, StackObject, MemOperand)>,
    /// The instructions whose results have left their tied inputs.
    untied: Vec<Inst>,
}

struct Emitter<'a, 'o, 'g> {
    out: &'a mut Output<'o>,
    task: Task<'a, 'g>,
    solution: &'a Solution,
    objects: Vec<StackObject>,
}

impl<'a> Output<'a> {
    pub(super) fn new(
        function: &'a mut Function,
        info: &'a FunctionInfo,
        machine: &'a Machine,
        geometry: &'a Geometry,
        holders: &'a Holders,
        spent: Vec<Inst>,
    ) -> Output<'a> {
        let (splits, present, transfers, folds, untied) = Default::default();
        Output {
            function,
            info,
            machine,
            geometry,
            holders,
            splits,
            present,
            spent,
            transfers,
            folds,
            untied,
        }
    }

    /// Writes all `banks`, of `files`. Returns what is to be counted.
    pub(super) fn write(
        mut self,
        files: &[RegisterFile],
        banks: &[(Task, &Solution)],
    ) -> Result<[(&'static str, usize); 2]> {
        banks.iter().try_for_each(|&(task, solution)| self.emit(task, solution))?;
        banks.iter().for_each(|&(task, solution)| self.note_present(task, &solution.assignment));
        let counts = [("reloads folded", self.folds.len()), ("edges split", self.splits.len())];
        self.change_forms()?;
        let Output { function, machine, geometry, holders, mut spent, .. } = self;
        let is_lost = |data: &InstData| {
            data.reg(0).is_some_and(|it| it.reg == Reg::None) && data.opcode == "DBG_PHI"
        };
        spent.extend(function.layout().all_insts().filter(|&it| is_lost(&function[it])));
        spent.into_iter().for_each(|inst| function.remove_inst(inst));
        let (tracked, lasting) = (files.iter().map(|it| it.tracked).collect(), &holders.registers);
        Marker { machine, geometry, tracked, lasting, known: FxHashMap::default() }.run(
            function,
            &self.present,
            &self.transfers,
        );
        Ok(counts)
    }

    fn emit(&mut self, task: Task, solution: &Solution) -> Result {
        let mut emitter = Emitter { out: self, task, solution, objects: Vec::new() };
        emitter.make_slots();
        emitter.rewrite_operands();
        for (site, transfers) in solution.transfers.iter().filter(|it| !it.1.is_empty()) {
            let place = emitter.place(*site)?;
            for &transfer in transfers {
                let data = emitter.instruction(transfer, place)?;
                let inst = emitter.out.function.insert_inst(place, data);
                emitter.out.transfers.insert(inst);
            }
        }
        emitter.follow_debug_values();
        Ok(())
    }

    /// Notes which registers of a bank hold values at the top of each block, once all blocks are there.
    fn note_present(&mut self, Task { graph, file, problem, .. }: Task, assignment: &Assignment) {
        let old = graph.order().map(|block| (block, &assignment.entries[block]));
        // A new block gets what its edge begins with, or ends with if the copies stand in front of it.
        let ends = |edge: &Edge| [&assignment.exits[edge.from], &assignment.entries[edge.to]];
        let new = self
            .splits
            .iter()
            .map(|(&edge, split)| (split.0, &graph.edges[edge]))
            .flat_map(|(block, edge)| ends(edge).map(|it| (block, it)));
        for (block, state) in old.chain(new) {
            let register = |it: &Held| {
                let shape = problem.values[it.value].shape;
                (file.shapes[0].bank, it.cell, shape, file.register(it.cell, shape))
            };
            self.present[block].extend(state.0.iter().map(register));
            self.present[block].sort_unstable_by_key(|it| (it.0, it.1, std::cmp::Reverse(it.2)));
            self.present[block].dedup_by_key(|it| (it.0, it.1));
        }
    }
}

impl Emitter<'_, '_, '_> {
    fn make_slots(&mut self) {
        let (file, geometry) = (self.task.file, self.out.geometry);
        for &shape in
            self.solution.slots.shapes.iter().filter(|_| file.bank.storage == Storage::Stack)
        {
            let (class, mut data) = (file.shapes[shape].class, StackObjectData::default());
            (data.kind, data.stack_id) =
                (StackKind::SpillSlot, geometry.target.stack_id(file.bank.shapes[shape]));
            data.size = geometry.table.spill_size(class).into();
            data.alignment =
                Some(geometry.table.spill_alignment(class).min(STACK_ALIGNMENT).into());
            self.objects.push(self.out.function.new_stack_object(data));
        }
    }

    fn place(&mut self, site: Site) -> Result<Place> {
        let index = match site {
            Site::Step(step, _) => return Ok(self.task.problem.steps[step].place),
            Site::Edge(index) => index,
        };
        let (edge, function) = (&self.task.graph.edges[index], &mut *self.out.function);
        if let Some(&(_, place)) = self.out.splits.get(&index) {
            return Ok(place);
        }
        let block = function.split_edge(edge.from, edge.to, self.out.machine.subtarget);
        let block = block.or_else(|why| {
            unsupported(
                function.layout().last_inst(edge.from),
                format_args!("an edge needs code, and {why}"),
            )
        })?;
        let place = function.layout().first_inst(block).map_or(Place::End(block), Place::Before);
        self.out.splits.insert(index, (block, place));
        Ok(place)
    }

    /// The memory operand of an access to the first `bytes` of `slot`, or to all of it.
    fn access(&self, slot: usize, flags: MemFlags, bytes: Option<u64>) -> MemOperand {
        let object = &self.out.function[self.objects[slot]];
        let bytes = bytes.unwrap_or(object.size);
        let mut access = MemOperand::new(
            flags,
            MemSize::Type(Type((&*format!("s{}", 8 * bytes)).into())),
            Some(Pointer::Object(self.objects[slot])),
        );
        access
            .attributes
            .extend(object.alignment.filter(|&it| it < bytes).map(MemAttribute::Align));
        access.attributes.extend(
            Some(self.out.machine.subtarget.address_spaces().0)
                .filter(|&it| it != 0)
                .map(MemAttribute::AddressSpace),
        );
        access
    }

    fn spill(&self, cell: usize, slot: usize, is_store: bool) -> InstData {
        let (file, shape) = (self.task.file, self.solution.slots.shapes[slot]);
        let reg = file.register(cell, shape);
        if file.bank.storage == Storage::Lanes {
            return self.out.holders.spill(reg, slot, is_store);
        }
        let spill =
            Spill { shape: file.bank.shapes[shape], reg, slot: self.objects[slot], is_store };
        let mut data =
            self.out.geometry.target.spill(self.out.machine.subtarget, self.out.info, spill);
        data.memory.push(self.access(
            slot,
            if is_store { MemFlags::STORE } else { MemFlags::LOAD },
            None,
        ));
        data
    }

    fn instruction(&self, transfer: Transfer, place: Place) -> Result<InstData> {
        let (file, geometry) = (self.task.file, self.out.geometry);
        let copy = |to: Reg, from: Reg| {
            InstData::new("COPY", [Operand::def(to), Operand::register(from, RegFlags::RENAMABLE)])
        };
        let made = match transfer {
            Transfer::Copy { to, from, shape } => {
                Some(copy(file.register(to, shape), file.register(from, shape)))
            }
            Transfer::CopyPair { to, from } => file
                .bank
                .pairs
                .and_then(|it| geometry.named(it))
                .map(|it| copy(it.register(to), it.register(from))),
            Transfer::Swap(a, b) => geometry.target.swap(
                self.out.machine.subtarget,
                file.bank,
                [a, b].map(|it| file.register(it, file.shapes.len() - 1)),
            ),
            Transfer::Load { to, slot } => Some(self.spill(to, slot, false)),
            Transfer::Store { slot, from } => Some(self.spill(from, slot, true)),
            Transfer::Remake { to, value } => self.remake(to, value, place),
        };
        made.map_or_else(|| unsupported(None, "a value cannot be moved"), Ok)
    }

    fn remake(&self, cell: usize, value: Value, place: Place) -> Option<InstData> {
        let recipe = self.task.problem.recipe(value)?;
        let mut data = match recipe.writes_flags && self.may_need_flags(&recipe.data, place) {
            true => self.out.geometry.target.keeping_flags(&recipe.data)?,
            false => recipe.data.clone(),
        };
        *data.operands.first_mut()? = Operand::def(recipe.view.register(cell));
        data.operands.extend(self.widening(value, cell, recipe.view.shape));
        data.debug_location = None;
        Some(data)
    }

    /// Says that a write of `shape` defines all of `value`, if something sees more of that.
    fn widening(&self, value: Value, cell: usize, shape: usize) -> Option<Operand> {
        let [own, whole] = [shape, shape.max(self.task.problem.values[value].shape)]
            .map(|it| self.task.file.register(cell, it));
        (own != whole).then(|| Operand::register(whole, RegFlags::IMPLICIT | RegFlags::DEF))
    }

    /// Whether code behind `place` may read what `data` writes on the side.
    fn may_need_flags(&self, data: &InstData, place: Place) -> bool {
        let function = &*self.out.function;
        let is_flag =
            |reg: Reg| data.regs().any(|(_, it)| it.is_def() && it.is_implicit() && it.reg == reg);
        let (block, next): (Option<Block>, _) = match place {
            Place::Before(next) => (function.layout().block_of(next), Some(next)),
            Place::End(block) => (Some(block), None),
            Place::After(_) | Place::Start(_) => return true,
        };
        for (count, inst) in std::iter::successors(next, |&it| function.layout().next_inst(it))
            .filter(|&it| !function[it].is_debug())
            .enumerate()
        {
            let named = function[inst].regs().filter(|(_, it)| is_flag(it.reg));
            if let Some(is_read) =
                named.map(|(_, it)| it.is_use()).max().or((count > FLAG_SEARCH).then_some(true))
            {
                return is_read;
            }
        }
        let successors =
            block.into_iter().flat_map(|it| function.successors(it, self.out.machine.subtarget));
        successors.flat_map(|it| &function[it].live_ins).any(|it| is_flag(Reg::Phys(it.reg)))
    }
}
