//! Blocks, branches and PHIs.
//!
//! A PHI is two copies: on each edge its input goes into a cell of its own, and at the top of its
//! block that cell goes into its result. For a value per lane the first copy stands in the
//! predecessor, ahead of its terminators, since the lanes that take an edge are inactive on it.
//! An edge block is no such predecessor: the block in front of it is. An `undef` input takes the
//! value from the active lanes alone.

use cranelift_entity::SecondaryMap;
use mirlathe_ir::{
    Block, BlockAttribute, Branch, EdgeCode, Flow, Inst, InstData, Operand, RegFlags,
};
use mirlathe_targets::{Opcode, Properties};
use rustc_hash::FxHashMap;

use super::edges::Deferred;
use super::{Decoded, Decoder};
use crate::Doubt;
use crate::program::*;

const UNREACHED_SUCCESSOR: &str = "it is not known how this branch reaches each of its successors";

/// The state of the walk over the blocks.
#[derive(Default)]
struct Walk {
    heads: SecondaryMap<Block, Option<ChunkId>>,
    /// For each edge, the PHIs of its end with their operand for it.
    phi_inputs: FxHashMap<(Block, Block), Vec<(Inst, usize)>>,
    edges: FxHashMap<(Block, Block), ChunkId>,
    edge_code: EdgeCode,
    deferred: Deferred,
    /// The chunk that is being made; `None` behind an instruction that never goes on.
    open: Option<ChunkId>,
}

impl Decoder<'_> {
    pub(super) fn blocks(&mut self) -> Decoded {
        let function = self.function;
        let edge_code = EdgeCode::new(function, self.subtarget);
        let deferred = Deferred::new(function, self.subtarget, &edge_code);
        let mut walk = Walk { edge_code, deferred, ..Walk::default() };
        for block in function.layout().blocks() {
            walk.heads[block] = Some(self.new_chunk(block));
            for phi in function.phis(block) {
                for (index, from) in function[phi].phi_inputs() {
                    walk.phi_inputs.entry((from, block)).or_default().push((phi, index));
                }
            }
        }
        for inst in function.layout().all_insts() {
            self.note_loose_definitions(&function[inst]);
            self.note_lane_holders(&function[inst]);
            // All containers must be known before the first write to a neighbour.
            for (_, operand) in
                function[inst].regs().filter(|(_, operand)| operand.reg.as_phys().is_some())
            {
                let _ = self.locate(operand);
            }
        }
        if function.layout().entry().is_none() {
            return Err(Doubt::new("the function has no blocks"));
        }
        function.layout().blocks().try_for_each(|block| self.block(&mut walk, block))
    }

    fn new_chunk(&mut self, block: Block) -> ChunkId {
        self.program.chunks.push(Chunk { block, steps: Vec::new(), exit: Exit::Stop })
    }

    /// Ends the open chunk with `exit`, and opens `next`.
    fn close(&mut self, walk: &mut Walk, exit: Exit, next: Option<ChunkId>) {
        let steps = std::mem::take(&mut self.steps);
        if let Some(open) = std::mem::replace(&mut walk.open, next) {
            let chunk = &mut self.program.chunks[open];
            (chunk.steps, chunk.exit) = (steps, exit);
        }
    }

    fn block(&mut self, walk: &mut Walk, block: Block) -> Decoded {
        let function = self.function;
        walk.open = walk.heads[block];
        let successors = function.successors(block, self.subtarget);
        let pads: Vec<Block> =
            successors.iter().copied().filter(|&next| function[next].is_landing_pad()).collect();
        let code = || {
            function
                .layout()
                .insts(block)
                .filter(|&inst| !function[inst].is_debug() && !function[inst].is_phi())
        };
        let is_call = |&inst: &Inst| {
            self.subtarget.opcode(&function[inst]).is_some_and(|op| op.is(Properties::CALL))
        };
        let thrower = code().rfind(is_call).filter(|_| !pads.is_empty());
        let first_terminator = function.first_terminator(block, self.subtarget);
        for inst in walk.deferred.at_top.remove(&block).unwrap_or_default() {
            self.inst = inst;
            self.step(walk, block, &function[inst])?;
        }
        self.top(block)?;
        for inst in code() {
            if Some(inst) == first_terminator {
                self.lane_inputs(walk, block)?;
            }
            if walk.open.is_none() || walk.deferred.on_edges.contains(&inst) {
                continue;
            }
            self.inst = inst;
            self.step(walk, block, &function[inst])?;
            if Some(inst) == thrower {
                self.fork(walk, block, &pads)?;
            }
        }
        if first_terminator.is_none() {
            self.lane_inputs(walk, block)?;
        }
        self.leave(walk, block, &successors)
    }

    /// Runs off the end of `block`. Code behind a successor that nothing reaches would go unchecked.
    fn leave(&mut self, walk: &mut Walk, block: Block, successors: &[Block]) -> Decoded {
        let function = self.function;
        let is_plain = |next: &Block| !function[*next].is_landing_pad();
        let next = function.layout().next_block(block).filter(|next| successors.contains(next));
        let exit = match next.filter(|next| walk.open.is_some() && is_plain(next)) {
            Some(next) => Exit::Goto(self.edge(walk, block, next)?),
            None => Exit::Stop,
        };
        self.close(walk, exit, None);
        let is_understood = |inst| self.subtarget.branch(&function[inst]).is_some();
        let is_unreached =
            |next: &Block| is_plain(next) && !walk.edges.contains_key(&(block, *next));
        if successors.iter().any(is_unreached)
            && !function.terminators(block, self.subtarget).all(is_understood)
        {
            return self.doubt(UNREACHED_SUCCESSOR);
        }
        Ok(())
    }

    /// What pseudos do at the top of the block, and then the PHIs' results. A scalar PHI comes first,
    /// since it may be the mask that is restored.
    fn top(&mut self, block: Block) -> Decoded {
        let function = self.function;
        let mut per_lane = Vec::new();
        for phi in function.phis(block) {
            self.inst = phi;
            let Some(result) = function[phi].reg(0) else {
                return self.doubt("a PHI has no result");
            };
            let location = self.locate(result)?;
            let from = [Source::Part(Part::low(Cell::Inside(phi), location.place.width()))].into();
            if location.place.per_lane {
                per_lane.push((phi, location.place, from))
            } else {
                self.set(location.place, from)
            }
        }
        let mut defined = Vec::new();
        for inst in
            function.layout().insts(block).filter(|_| self.waves.is_some()).collect::<Vec<_>>()
        {
            self.inst = inst;
            let data = &function[inst];
            let steps = self.mask_program(data).map_or(Vec::new(), |program| program.at_top);
            if !steps.is_empty()
                && data.regs().any(|(_, operand)| {
                    operand.is_use()
                        && operand.reg.as_virt().is_some_and(|vreg| defined.contains(&vreg))
                })
            {
                // LLVM lowers such a restore where it stands.
                continue;
            }
            steps.iter().try_for_each(|step| self.mask_step(data, step))?;
            defined.extend(
                data.regs()
                    .filter(|(_, operand)| operand.is_def() && !data.is_phi())
                    .filter_map(|(_, def)| def.reg.as_virt()),
            );
        }
        for (phi, to, from) in per_lane {
            self.inst = phi;
            self.set(to, from);
        }
        Ok(())
    }

    /// Copies the inputs of the PHIs behind the edge that are, or are not, `per_lane`.
    fn phi_inputs(&mut self, walk: &Walk, edge: (Block, Block), per_lane: bool) -> Decoded {
        for &(phi, index) in walk.phi_inputs.get(&edge).into_iter().flatten() {
            self.inst = phi;
            let data = &self.function[phi];
            let Some(result) = data.reg(0) else { continue };
            let place = self.locate(result)?.place;

            if place.per_lane == per_lane {
                let (from, _) = self.read_operand(data, index)?;
                self.set(Place::of(Part::low(Cell::Inside(phi), place.width()), per_lane), from);
            }
        }
        Ok(())
    }

    fn lane_inputs(&mut self, walk: &Walk, block: Block) -> Decoded {
        if self.waves.is_none() || walk.edge_code.edge(block).is_some() {
            return Ok(());
        }
        self.function.successors(block, self.subtarget).into_iter().try_for_each(|next| {
            let edge = walk.edge_code.edge(next).map_or((block, next), |edge| (next, edge.to));
            self.phi_inputs(walk, edge, true)
        })
    }

    /// The chunk at which the edge from `from` to `to` begins.
    fn edge(&mut self, walk: &mut Walk, from: Block, to: Block) -> Decoded<ChunkId> {
        let Some(head) = walk.heads[to] else {
            return self.doubt("a branch leads to a block that is not there");
        };
        if let Some(&known) = walk.edges.get(&(from, to)) {
            return Ok(known);
        }
        let (outer, inst) = (std::mem::take(&mut self.steps), self.inst);
        if self.function[to].is_landing_pad() {
            self.land();
        }
        self.phi_inputs(walk, (from, to), false)?;
        let steps = std::mem::replace(&mut self.steps, outer);
        self.inst = inst;
        let chunk = if steps.is_empty() {
            head
        } else {
            self.program.chunks.push(Chunk { block: to, steps, exit: Exit::Goto(head) })
        };
        walk.edges.insert((from, to), chunk);
        Ok(chunk)
    }

    fn land(&mut self) {
        let names = self.subtarget.data_flow().map_or(&[][..], |rules| rules.unwinder_registers());
        let regs =
            names.iter().filter_map(|name| Some((*name, self.geometry.table.register(name)?)));
        let places: Vec<_> = regs
            .collect::<Vec<_>>()
            .into_iter()
            .map(|(name, reg)| (name.into(), self.locate_physical(reg).place))
            .collect();
        self.program.written.extend(
            places.iter().flat_map(|(_, place): &(_, Place)| &place.parts).map(|part| part.cell),
        );
        self.steps.push(Step::Land(places));
    }

    /// After the last effect, control either goes on or goes to one of `targets`.
    fn fork(&mut self, walk: &mut Walk, block: Block, targets: &[Block]) -> Decoded {
        let next = self.new_chunk(block);
        let mut cases = vec![(Case::GoOn, next)];
        for (nth, &target) in targets.iter().enumerate() {
            cases.push((Case::Nth(nth), self.edge(walk, block, target)?));
        }
        self.close(walk, Exit::Switch { op: None, cases }, Some(next));
        Ok(())
    }

    fn step(&mut self, walk: &mut Walk, block: Block, written: &InstData) -> Decoded {
        let is_terminator = self.subtarget.is_terminator(written) == Some(true);
        if written.bundled && self.semantics.runs_bundles_at_once() {
            return self.doubt("the instructions of a packet run at once");
        }
        let usual = self
            .semantics
            .usual_form(written)
            .filter(|usual| self.subtarget.describe(usual).is_some());
        let data = usual.as_ref().unwrap_or(written);
        let opcode = self.describe(data)?;
        let targets: Vec<Block> = data.blocks().collect();
        if let Some(program) = self.mask_program(data) {
            if !program.at_top.is_empty() && !self.ran_at_top(block) {
                program.at_top.iter().try_for_each(|step| self.mask_step(data, step))?;
            }
            self.mask_steps(data, opcode)?;
            let branch = program
                .branch
                .and_then(|name| self.geometry.table.opcode(name))
                .zip(targets.first());
            return branch.map_or(Ok(()), |(opcode, &to)| {
                self.branch(walk, block, &opcode.instruction([Operand::block(to)]), opcode)
            });
        }
        let leaves = opcode.is(Properties::RETURN | Properties::BRANCH)
            || is_terminator && !targets.is_empty();
        if leaves && !data.is_inline_asm() {
            return self.branch(walk, block, data, opcode);
        }
        self.instruction(data, opcode)?;
        if data.opcode == "INLINEASM_BR" { self.fork(walk, block, &targets) } else { Ok(()) }
    }

    /// Whether [`Decoder::top`] took the first steps of the current instruction.
    fn ran_at_top(&self, block: Block) -> bool {
        let function = self.function;
        let inputs: Vec<_> = function[self.inst]
            .regs()
            .filter(|(_, op)| op.is_use())
            .filter_map(|(_, op)| op.reg.as_virt())
            .collect();
        let earlier = function
            .layout()
            .insts(block)
            .take_while(|&inst| inst != self.inst)
            .map(|inst| &function[inst]);
        let mut defs = earlier
            .filter(|data| !data.is_phi())
            .flat_map(InstData::regs)
            .filter(|(_, op)| op.flags.contains(RegFlags::DEF));
        !defs.any(|(_, def)| def.reg.as_virt().is_some_and(|vreg| inputs.contains(&vreg)))
    }

    fn branch(
        &mut self,
        walk: &mut Walk,
        block: Block,
        data: &InstData,
        opcode: Opcode,
    ) -> Decoded {
        if let Some(Branch::Jump(to)) = self.subtarget.branch(data) {
            let to = self.edge(walk, block, to)?;
            self.close(walk, Exit::Goto(to), None);
            return Ok(());
        }
        let op = self.branch_operation(data, opcode)?;
        let targets: Vec<Block> = data.blocks().collect();
        let goes_on =
            !opcode.is(Properties::BARRIER) || self.semantics.is_conditional_barrier(opcode);
        let rest = goes_on.then(|| self.new_chunk(block));
        // A jump out of the function is a tail call.
        let is_last = || self.function.successors(block, self.subtarget).is_empty();
        let exit = match (&targets[..], rest) {
            (_, None) if opcode.is(Properties::RETURN) => Exit::Return(op),
            ([], None) if is_last() => Exit::Return(op),
            (_, Some(other)) if opcode.is(Properties::RETURN) => {
                let taken = self.program.chunks.push(Chunk {
                    block,
                    steps: Vec::new(),
                    exit: Exit::Return(op),
                });
                Exit::Test { op, taken, other }
            }
            (&[to], Some(other)) => Exit::Test { op, taken: self.edge(walk, block, to)?, other },
            _ => {
                let mut cases: Vec<_> = rest.map(|rest| (Case::GoOn, rest)).into_iter().collect();
                let named =
                    targets.iter().enumerate().map(|(nth, &to)| (Case::Nth(nth), to)).collect();
                for (case, to) in
                    if targets.is_empty() { self.indirect_targets(block)? } else { named }
                {
                    cases.push((case, self.edge(walk, block, to)?));
                }
                Exit::Switch { op: Some(op), cases }
            }
        };
        self.close(walk, exit, rest);
        Ok(())
    }

    fn branch_operation(&mut self, data: &InstData, opcode: Opcode) -> Decoded<OpId> {
        let kind = match self.kind(data, opcode) {
            load @ Kind::Load { .. } => load,
            _ if opcode.is(Properties::MAY_LOAD) && data.memory.is_empty() => {
                Kind::Load { constant: false, may_fault: false }
            }
            _ => Kind::Pure,
        };
        let inverted = match self
            .subtarget
            .inverted(data)
            .and_then(|other| Some((self.subtarget.describe(&other)?, other)))
        {
            Some((opcode, other)) => Some(self.operation(&other, opcode, kind)?.0.shape),
            None => None,
        };
        let (mut operation, _) = self.operation(data, opcode, kind)?;
        // A branch's own effect on the program counter is the control flow itself.
        operation.outputs.retain(|(output, _)| *output != Output::Named("pc".into()));
        Ok(self.shared.ops.push(Operation { inverted, mask: None, ..operation }))
    }

    /// The successors of an indirect branch, each under the name by which it is reached.
    fn indirect_targets(&self, block: Block) -> Decoded<Vec<(Case, Block)>> {
        let function = self.function;
        let successors: rustc_hash::FxHashSet<Block> =
            function.successors(block, self.subtarget).into_iter().collect();
        let mut cases = Vec::new();
        for table in function.jump_tables().map(|table| &function[table]) {
            if table.blocks.iter().all(|to| successors.contains(to)) {
                cases.extend(
                    table
                        .blocks
                        .iter()
                        .enumerate()
                        .map(|(index, &to)| (Case::Entry { table: table.id, index }, to)),
                );
            }
        }
        for &to in &successors {
            let labels = function[to].attributes.iter().filter_map(|attribute| match attribute {
                BlockAttribute::IrAddressTaken(name) => Some((Case::Label(name.0), to)),
                _ => None,
            });
            cases.extend(labels);
        }
        cases.sort();
        let reached: rustc_hash::FxHashSet<Block> = cases.iter().map(|&(_, to)| to).collect();
        let named = |to: &Block| {
            function.layout().insts(block).any(|inst| {
                !function[inst].is_phi() && function[inst].blocks().any(|named| named == *to)
            })
        };
        if successors
            .iter()
            .any(|to| !reached.contains(to) && !function[*to].is_landing_pad() && !named(to))
        {
            return self.doubt(UNREACHED_SUCCESSOR);
        }
        Ok(cases)
    }
}
