//! The code and the frame of a function.
//!
//! The lanes in a block may have come to it by different ways, whichever the wave took. So before a
//! block's terminators its active lanes leave their inputs for the vector PHIs of all successors, and
//! each lane takes its own when it is next active at the PHI. Scalar PHIs follow the wave.

use std::ops::Range;
use std::rc::Rc;

use mirlathe_ir::{
    Block, EdgeCode, Entity, FrameState, Function, Inst, Operand, StackKind, StackObject,
};
use mirlathe_semantics::values::{Lifter, Transfer, Unknown, Word};
use rustc_hash::FxHashMap;

use super::WorkGroup;
use super::code::{Code, Layout, Register, Source};
use crate::stop::{Cause, Result};

/// The bytes between two objects, in which an access is a finding.
pub(super) const GAP: u64 = 64;

pub(super) enum Work {
    /// An instruction, which the trace shows.
    Instruction(Code),
    /// What belongs to no step.
    Between(Code),
    /// The same, whose writes go to the active lanes.
    HandOver(Code),
    /// The active lanes copy each second register to the first.
    TakeInputs(Vec<[Register; 2]>),
    FallThrough(Block),
}

/// The work of a block, or why a part of it cannot be done.
pub(super) type Listing = Rc<[(Option<Inst>, Result<Work>)]>;

/// Where the objects of a frame lie until it is laid out.
#[derive(Default)]
pub(super) struct Objects {
    /// In the order of their addresses.
    pub(super) all: Vec<(Range<u64>, StackObject)>,
    /// The size of the arguments, which lie before them.
    pub(super) argument_bytes: u64,
    pub(super) alignment: u64,
}

pub(super) struct Routine<'p> {
    pub(super) lifter: Rc<Lifter<'p>>,
    /// The words of virtual registers, and with `true` their places for the inputs of PHIs.
    pub(super) registers: Layout<(Word, bool)>,
    pub(super) objects: Objects,
    pub(super) is_laid_out: bool,
    pub(super) sites: FxHashMap<Inst, Rc<Site>>,
    edges: EdgeCode,
    /// By block, and for one with PHIs by the way into it.
    listings: FxHashMap<(Option<Block>, Block), Listing>,
}

impl Objects {
    fn new(function: &Function) -> Objects {
        let code =
            function.layout().all_insts().map(|inst| &function[inst]).filter(|it| !it.is_debug());
        let mut used = Vec::from_iter(
            code.flat_map(|it| &it.operands).filter_map(Operand::entity).filter_map(|entity| {
                match entity {
                    Entity::Stack(object)
                        if function[object].declared && !function[object].fixed =>
                    {
                        Some(object)
                    }
                    _ => None,
                }
            }),
        );
        // Code may reach one object of the local block from the address of another.
        if !used.is_empty() {
            used.extend(function.stack_objects().filter(|&it| function[it].local_offset.is_some()));
        }
        used.sort_by_key(|&it| {
            (function[it].local_offset.is_none(), function[it].local_offset, function[it].id)
        });
        used.dedup();
        let fixed = function.stack_objects().map(|it| &function[it]).filter(|it| it.fixed);
        let argument_bytes = fixed
            .map(|it| it.size.saturating_add_signed(it.offset))
            .max()
            .unwrap_or(0)
            .min(1 << 32);
        let (mut objects, mut end) =
            (Objects { all: Vec::new(), argument_bytes, alignment: 16 }, 0u64);
        for object in used {
            let (data, alignment) =
                (&function[object], function[object].alignment.unwrap_or(4).clamp(4, 1 << 16));
            let gap = if data.kind == StackKind::SpillSlot { 4 } else { GAP };
            let start = data
                .local_offset
                .map_or((end + gap).next_multiple_of(alignment), |it| it.clamp(0, 1 << 32) as u64);
            end = end.max(start + data.size.min(1 << 32));
            objects.all.push((start..start + data.size.min(1 << 32), object));
            objects.alignment = objects.alignment.max(alignment);
        }
        objects
    }
}

impl Routine<'_> {
    pub(super) fn stack_object(&self, object: StackObject) -> Result<Source> {
        let function = self.lifter.function;
        match self.objects.all.iter().find(|it| it.1 == object) {
            Some((bytes, _)) => Ok(Source::Frame { offset: bytes.start, is_fixed: false }),
            None if function[object].fixed => {
                Ok(Source::Frame { offset: function[object].offset as u64, is_fixed: true })
            }
            None => Err(Cause::Unknown.because(format!(
                "{} is not in the frame's memory",
                function.name_of(Entity::Stack(object))
            ))),
        }
    }
}

impl<'p> WorkGroup<'p> {
    pub(super) fn routine(&mut self, index: usize) -> Result<&mut Routine<'p>> {
        let vacant = match self.routines.entry(index) {
            std::collections::hash_map::Entry::Occupied(known) => return Ok(known.into_mut()),
            std::collections::hash_map::Entry::Vacant(vacant) => vacant,
        };
        let lifter = Rc::new(self.program.lifter(index)?);
        let (function, lanes) =
            (lifter.function, mirlathe_semantics::amdgpu::Kernel::new(&lifter).lanes);
        if lanes != self.kernel.lanes || lifter.is_generic() && self.lanes > 1 {
            return Err(Cause::Unknown.because(format!(
                "`{}` has another wave size or stage than its caller",
                function.name()
            )));
        }
        // A function that needs no frame shows no prologue.
        let returns_by_address =
            || function.layout().all_insts().any(|it| function[it].opcode == "S_SETPC_B64_return");
        Ok(vacant.insert(Routine {
            registers: Layout::default(),
            objects: Objects::new(function),
            is_laid_out: lifter.frame == FrameState::LaidOut || returns_by_address(),
            sites: FxHashMap::default(),
            edges: EdgeCode::new(function, lifter.machine.subtarget),
            listings: FxHashMap::default(),
            lifter,
        }))
    }

    pub(super) fn code(
        &mut self,
        index: usize,
        lifted: std::result::Result<Transfer, Unknown>,
    ) -> Result<Code> {
        let opcode = |inst: Inst| self.program.module.functions[index][inst].opcode;
        match lifted {
            Ok(transfer) => self.compile(index, &transfer),
            Err(Unknown::Opcode(inst)) => {
                Err(Cause::Unknown.because(format!("{} has no semantics", opcode(inst))))
            }
            Err(Unknown::Operands(inst)) => Err(Cause::Unknown
                .because(format!("{} has no semantics with these operands", opcode(inst)))),
        }
    }

    /// Where lanes leave their inputs for the PHI that writes `word`.
    fn input_place(&mut self, index: usize, word: Word) -> Result<Register> {
        let lanes = self.lanes;
        Ok(self.routine(index)?.registers.add((word, true), true, || lanes))
    }

    /// What the vector PHIs of `to`, or the others, get from `from`.
    fn phi_inputs(&mut self, index: usize, from: Block, to: Block, per_lane: bool) -> Result<Code> {
        let (lifter, has_lanes) = (self.routine(index)?.lifter.clone(), self.lanes > 1);
        let mut lifted = lifter.lift_edge(from, to);
        let mut words = Vec::new();
        if let Ok(transfer) = &mut lifted {
            transfer
                .writes
                .retain(|it| per_lane == (has_lanes && lifter.is_per_lane(it.0.storage)));
            words.extend(transfer.writes.iter().filter(|_| per_lane).map(|it| it.0));
        }
        let mut code = self.code(index, lifted)?;
        for (write, word) in code.writes.iter_mut().zip(words) {
            write.0 = self.input_place(index, word)?;
        }
        Ok(code)
    }

    fn take_inputs(&mut self, index: usize, block: Block) -> Result<Work> {
        let (lifter, mut moves) = (self.routine(index)?.lifter.clone(), Vec::new());
        let results = lifter
            .function
            .phis(block)
            .filter_map(|phi| lifter.place(lifter.function[phi].reg(0)?));
        for word in Vec::from_iter(results).iter().flat_map(|it| it.fields()).map(|it| it.word) {
            let register = self.register(index, word)?;
            if register.width > 1 {
                moves.push([register, self.input_place(index, word)?]);
            }
        }
        Ok(Work::TakeInputs(moves))
    }

    /// The code of an edge belongs to the block before it.
    fn hand_over(
        &mut self,
        index: usize,
        block: Block,
    ) -> Result<Vec<(Option<Inst>, Result<Work>)>> {
        let has_lanes = self.lanes > 1;
        let Routine { lifter, edges, .. } = self.routine(index)?;
        let function = lifter.function;
        let successors = function.successors(block, lifter.machine.subtarget);
        let ways = successors.iter().filter(|_| has_lanes && edges.edge(block).is_none());
        let ways = Vec::from_iter(
            ways.map(|&next| edges.edge(next).map_or((block, next), |edge| (next, edge.to))),
        );
        let each = |(from, to)| {
            let phi = function.phis(to).next()?;
            Some((Some(phi), self.phi_inputs(index, from, to, true).map(Work::HandOver)))
        };
        Ok(ways.into_iter().filter_map(each).collect())
    }

    /// The work from the top of `block` on. With `from`, only that of its scalar PHIs.
    pub(super) fn listing(
        &mut self,
        index: usize,
        from: Option<Block>,
        block: Block,
    ) -> Result<Listing> {
        let routine = self.routine(index)?;
        if let Some(listing) = routine.listings.get(&(from, block)) {
            return Ok(listing.clone());
        }
        let (lifter, mut all) = (routine.lifter.clone(), Vec::new());
        let (function, subtarget) = (lifter.function, lifter.machine.subtarget);
        let first_phi = function.phis(block).next();
        if let Some(from) = from {
            all.push((first_phi, self.phi_inputs(index, from, block, false).map(Work::Between)));
        } else {
            let insts = function
                .layout()
                .insts(block)
                .filter(|&it| !function[it].is_phi() && !function[it].is_debug());
            for (inst, lifted) in insts.clone().filter_map(|it| Some((it, lifter.lift_at_top(it)?)))
            {
                all.push((Some(inst), self.code(index, lifted).map(Work::Between)));
            }
            all.extend(first_phi.map(|phi| (Some(phi), self.take_inputs(index, block))));
            let (terminator, mut hand_over) =
                (function.first_terminator(block, subtarget), self.hand_over(index, block)?);
            for inst in insts {
                all.extend(
                    hand_over.drain(..if Some(inst) == terminator { hand_over.len() } else { 0 }),
                );
                all.push((Some(inst), self.code(index, lifter.lift(inst)).map(Work::Instruction)));
            }
            let next = function
                .layout()
                .next_block(block)
                .filter(|next| function.successors(block, subtarget).contains(next));
            let runs_off = || {
                Cause::BadJump
                    .because(format!("control runs off the end of %bb.{}", function[block].number))
            };
            all.extend(hand_over);
            all.push((
                function.layout().last_inst(block),
                next.map(Work::FallThrough).ok_or_else(runs_off),
            ));
        }
        Ok(self.routine(index)?.listings.entry((from, block)).or_insert(all.into()).clone())
    }
}

/// What a call promises.
pub(super) struct Site {
    /// The bits of each word that the callee keeps. `None` for a word that the call leaves as the
    /// callee has it.
    pub(super) kept: FxHashMap<Word, Option<u64>>,
    pub(super) return_address: u64,
}
