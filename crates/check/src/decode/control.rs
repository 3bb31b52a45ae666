//! Blocks, branches and PHIs.
//!
//! A PHI is two copies: on each edge its input goes into a cell of its own, and at the top of its
//! block that cell goes into its result. For a value per lane the first copy stands in the
//! predecessor, ahead of its terminators, since the lanes that take an edge are inactive on it.
//! An edge block is no such predecessor: the block in front of it is. An `undef` input takes the
//! value from the active lanes alone.

use cranelift_entity::SecondaryMap;
use mirlathe_ir::fields::BlockFields;
use mirlathe_ir::{Block, BlockAttribute, Branch, EdgeCode, Flow, Inst, Operand, RegFlags};
use mirlathe_semantics::{Control, Effects, Meaning, RegisterSet};
use rustc_hash::{FxHashMap, FxHashSet};

use super::decoder::{Decoded, Decoder};
use super::edges::Deferred;
use super::liveness::Tracked;
use crate::code::Known;
use crate::program::*;
use crate::verdict::Doubt;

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
    tracked: Tracked,
    /// Those of the block that is being decoded.
    successors: FxHashSet<Block>,
    /// The chunk that is being made; `None` behind an instruction that never goes on.
    open: Option<ChunkId>,
}

impl Decoder<'_> {
    pub(super) fn blocks(&mut self) -> Decoded {
        let function = self.function;
        let edge_code = EdgeCode::new(function, self.machine.subtarget);
        let deferred = Deferred::new(function, self.machine.subtarget, &edge_code);
        let mut walk = Walk { edge_code, deferred, tracked: self.tracked(), ..Walk::default() };
        for block in function.layout().blocks() {
            walk.heads[block] = Some(self.new_chunk(block));
            for phi in function.phis(block) {
                for (index, from) in function[phi].phi_inputs() {
                    walk.phi_inputs.entry((from, block)).or_default().push((phi, index));
                }
            }
        }
        let opens_funclet =
            |it: Block| function[it].attributes.contains(&BlockAttribute::FuncletEntry);
        if function.info().has_eh_funclets || function.layout().blocks().any(opens_funclet) {
            return Err(Doubt::new("it is not known which registers reach an exception funclet"));
        }
        self.stays_in_model()?;
        self.note_widened();
        self.code.iter().for_each(|(_, known)| self.note_lane_holders(known));
        if function.layout().entry().is_none() {
            return Err(Doubt::new("the function has no blocks"));
        }
        function.layout().blocks().try_for_each(|block| self.block(&mut walk, block))?;
        self.reaches_all_entries()
    }

    /// Fails where the tables misstate what other instructions do, or which bits a register has.
    fn stays_in_model(&mut self) -> Decoded {
        let (machine, roles, code) = (self.machine, self.machine.roles(), self.code);
        for (inst, known) in code.iter() {
            self.inst = inst;
            let names = |set: RegisterSet, only_defs: bool| {
                let named = known.data.regs().filter(|(_, it)| it.is_def() || !only_defs);
                let mut named = named.filter_map(|(_, it)| machine.subtarget.physical(it.reg));
                !set.is_empty() && named.any(|reg| set.contains(machine.table, reg))
            };
            if names(roles.mode, true) {
                return self.doubt("this changes the mode in which vector instructions run");
            } else if names(roles.reversed, false) {
                return self.doubt("this names a pair of registers in reverse");
            }
        }
        Ok(())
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
        let successors = function.successors(block, self.machine.subtarget);
        let pads: Vec<Block> =
            successors.iter().copied().filter(|&next| function[next].is_landing_pad()).collect();
        walk.successors = successors.iter().copied().collect();
        let all = self.code;
        let code = || {
            function
                .layout()
                .insts(block)
                .filter_map(|inst| Some((inst, all.get(inst)?)))
                .filter(|(_, it)| !it.data.is_phi())
        };
        // Only what stands between the labels has the pad.
        let mut invoked = code().rev().filter(|_| !pads.is_empty());
        if code().filter(|(_, it)| it.data.opcode == "EH_LABEL").count()
            > usize::from(function[block].is_landing_pad())
        {
            invoked.find(|(_, it)| it.data.opcode == "EH_LABEL");
        }
        let thrower =
            invoked.find(|(_, it)| it.footprint.has(Effects::MAY_THROW)).map(|(inst, _)| inst);
        let first_terminator = function.first_terminator(block, self.machine.subtarget);
        for inst in walk.deferred.at_top.remove(&block).unwrap_or_default() {
            self.inst = inst;
            all.get(inst).map_or(Ok(()), |known| self.step(walk, block, known))?;
        }
        self.top(block)?;
        self.attributes(block);
        self.forget_at_top(&walk.tracked, block);
        for (inst, known) in code() {
            if Some(inst) == first_terminator {
                self.lane_inputs(walk, block)?;
            }
            if walk.open.is_none() || walk.deferred.on_edges.contains(&inst) {
                continue;
            }
            self.inst = inst;
            self.step(walk, block, known)?;
            if Some(inst) == thrower {
                self.fork(walk, block, &pads)?;
            }
        }
        if first_terminator.is_none() {
            self.lane_inputs(walk, block)?;
        }
        self.leave(walk, block, &successors)
    }

    /// An attribute that changes what is emitted for the block must be met on the same paths.
    fn attributes(&mut self, block: Block) {
        // The name and the number are those of a label, `leave` reads the successors, and `Tracked` the
        // live-ins. A probability only steers the layout.
        let BlockFields { number: _, name: _, attributes, successors: _, live_ins: _ } =
            self.function[block].fields();
        let marked = attributes.iter().filter_map(|&attribute| match attribute {
            // These only name it or pad it.
            BlockAttribute::IrBlock(_) | BlockAttribute::Align(_) => None,
            BlockAttribute::CallFrameSize(0) => None,
            BlockAttribute::IrAddressTaken(name) => Some(format!("the label {}", name.decoded())),
            other => Some(format!("{other:?}")),
        });
        let mut marked: Vec<String> = marked.collect();
        marked.sort_unstable();
        self.inst = self.function.layout().insts(block).next().unwrap_or(self.inst);
        marked.iter().for_each(|name| self.marker(name, Kind::Marker));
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
        let is_understood = |inst| self.machine.subtarget.branch(&function[inst]).is_some();
        let is_unreached =
            |next: &Block| is_plain(next) && !walk.edges.contains_key(&(block, *next));
        if successors.iter().any(is_unreached)
            && !function.terminators(block, self.machine.subtarget).all(is_understood)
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
            if self.code.get(phi).is_none_or(|known| !self.is_only_its_meaning(known)) {
                return self.doubt("a PHI has flags or annotations");
            }
            let location = self.locate(result)?;
            let from = [Source::Part(Part::low(Cell::Inside(phi), location.place.width()))].into();
            if location.place.per_lane {
                per_lane.push((phi, location.place, from))
            } else {
                self.set(location.place, from)
            }
        }
        let opening = self.machine.waves().and_then(|it| it.opening_mask_write(function, block));
        if let Some(inst) = opening.filter(|_| !per_lane.is_empty()) {
            self.inst = inst;
            return self.doubt("it is not known if the PHIs of this block take effect before this");
        }
        let (mut defined, mut is_split) = (Vec::new(), false);
        for inst in function
            .layout()
            .insts(block)
            .filter(|_| self.machine.waves().is_some())
            .collect::<Vec<_>>()
        {
            self.inst = inst;
            let Some(known) = self.code.get(inst) else { continue };
            let data = &*known.data;
            let steps = if let Meaning::Masks(program) = &known.meaning {
                &program.at_top[..]
            } else {
                &[]
            };
            if !steps.is_empty()
                && data.regs().any(|(_, operand)| {
                    operand.is_use()
                        && operand.reg.as_virt().is_some_and(|vreg| defined.contains(&vreg))
                })
            {
                // LLVM lowers such a restore where it stands, and ends the block there.
                is_split = true;
                continue;
            } else if is_split && !steps.is_empty() {
                return self.doubt("this restore follows one at which the block is to be split");
            }
            steps.iter().try_for_each(|step| self.mask_step(known, step))?;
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
                let (from, source) = self.read_operand(data, index)?;
                if source.place.per_lane && !per_lane {
                    return self.doubt("this copies a vector register to a scalar one");
                }
                self.set(Place::of(Part::low(Cell::Inside(phi), place.width()), per_lane), from);
            }
        }
        Ok(())
    }

    fn lane_inputs(&mut self, walk: &Walk, block: Block) -> Decoded {
        if self.machine.waves().is_none() || walk.edge_code.edge(block).is_some() {
            return Ok(());
        }
        self.function.successors(block, self.machine.subtarget).into_iter().try_for_each(|next| {
            let edge = walk.edge_code.edge(next).map_or((block, next), |edge| (next, edge.to));
            self.phi_inputs(walk, edge, true)
        })
    }

    /// The chunk at which the edge from `from` to `to` begins.
    fn edge(&mut self, walk: &mut Walk, from: Block, to: Block) -> Decoded<ChunkId> {
        let Some(head) = walk.heads[to] else {
            return self.doubt("a branch leads to a block that is not there");
        };
        if !walk.successors.contains(&to) {
            return self.doubt("a branch leads to a block that is not among the successors");
        }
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
        let table = self.machine.table;
        let regs = self.machine.roles().unwinder.named(table);
        let places: Vec<_> = regs
            .map(|reg| (table.register_name(reg).into(), self.locate_physical(reg).place))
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

    fn step(&mut self, walk: &mut Walk, block: Block, known: &Known) -> Decoded {
        let targets: Vec<Block> = known.data.blocks().collect();
        if let Meaning::Masks(program) = &known.meaning {
            if !self.is_only_its_meaning(known) {
                return self.doubt("an operation on masks has flags or annotations");
            }
            if !program.at_top.is_empty() && !self.ran_at_top(block) {
                program.at_top.iter().try_for_each(|step| self.mask_step(known, step))?;
            }
            self.mask_steps(known)?;
            let Some((name, &to)) = program.branch.zip(targets.first()) else {
                return self.forget_behind(&walk.tracked, known);
            };
            let branch = self
                .machine
                .table
                .opcode(name)
                .and_then(|it| self.decode(it.instruction([Operand::block(to)])));
            let Some(branch) = branch else {
                return self.doubt(format!("{name} is not in the tables"));
            };
            return self.branch(walk, block, &branch);
        }
        if known.footprint.control != Control::Continues {
            return self.branch(walk, block, known);
        }
        self.instruction(known)?;
        self.forget_behind(&walk.tracked, known)?;
        if known.data.is_inline_asm() && !targets.is_empty() {
            self.fork(walk, block, &targets)
        } else {
            Ok(())
        }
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
            .flat_map(|data| data.regs())
            .filter(|(_, op)| op.flags.contains(RegFlags::DEF));
        !defs.any(|(_, def)| def.reg.as_virt().is_some_and(|vreg| inputs.contains(&vreg)))
    }

    fn branch(&mut self, walk: &mut Walk, block: Block, known: &Known) -> Decoded {
        if let Some(Branch::Jump(to)) =
            self.machine.subtarget.branch(&known.data).filter(|_| self.is_only_its_meaning(known))
        {
            let to = self.edge(walk, block, to)?;
            self.close(walk, Exit::Goto(to), None);
            return Ok(());
        }
        let op = self.branch_operation(known)?;
        let targets: Vec<Block> = known.data.blocks().collect();
        let (returns, goes_on) = match known.footprint.control {
            Control::Returns { is_conditional } => (true, is_conditional),
            Control::Branches { is_conditional } => (false, is_conditional),
            Control::Halts => (true, false),
            Control::Continues => (false, true),
        };
        let rest = goes_on.then(|| self.new_chunk(block));
        let exit = match (&targets[..], rest) {
            ([_, ..], _) if returns => {
                return self.doubt("it is not known where this return leads");
            }
            (_, None) if returns => Exit::Return(op),
            // A jump out of the function is a tail call.
            ([], None) if walk.successors.is_empty() => Exit::Return(op),
            (_, Some(other)) if returns => {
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
                    if targets.is_empty() { self.indirect_targets(walk, block)? } else { named }
                {
                    cases.push((case, self.edge(walk, block, to)?));
                }
                Exit::Switch { op: Some(op), cases }
            }
        };
        self.close(walk, exit, rest);
        Ok(())
    }

    fn branch_operation(&mut self, known: &Known) -> Decoded<OpId> {
        // It stands at a point of the product, so it keeps its place whatever it does.
        let kind = if self.own_access(known).is_some() {
            self.load_kind(&known.data.memory)
        } else {
            Kind::PURE
        };
        let inverted =
            match self.machine.subtarget.inverted(&known.data).and_then(|it| self.decode(it)) {
                Some(other) => Some(self.operation(&other, kind)?.0.shape),
                None => None,
            };
        let (mut operation, _) = self.operation(known, kind)?;
        // A branch's own effect on the program counter is the control flow itself.
        let (table, counter) = (self.machine.table, self.machine.roles().program_counter);
        let is_counter =
            |part: &Part| matches!(part.cell, Cell::Reg(reg) if counter.contains(table, reg));
        operation.outputs.retain(|(_, place)| !place.parts.iter().any(is_counter));
        Ok(self.shared.ops.push(Operation { inverted, ..operation }))
    }

    /// The successors of an indirect branch, each under the name by which it is reached.
    fn indirect_targets(&self, walk: &Walk, block: Block) -> Decoded<Vec<(Case, Block)>> {
        let (function, successors) = (self.function, &walk.successors);
        let mut cases = Vec::new();
        for table in function
            .jump_tables()
            .filter(|&it| function[it].blocks.iter().all(|to| successors.contains(to)))
        {
            let entries = function[table].blocks.iter().enumerate();
            let table = self.identities.jump_table(self.side, table);
            cases.extend(entries.map(|(index, &to)| (Case::Entry { table, index }, to)));
        }
        for &to in successors {
            let labels = function[to].attributes.iter().filter_map(|attribute| match attribute {
                BlockAttribute::IrAddressTaken(name) => Some((Case::Label(name.canonical().0), to)),
                _ => None,
            });
            cases.extend(labels);
        }
        cases.sort();
        let reached: FxHashSet<Block> = cases.iter().map(|&(_, to)| to).collect();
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
