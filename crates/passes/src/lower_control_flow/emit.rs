//! Replaces the pseudos as planned.

use mirlathe_analysis::registers::refresh_liveness;
use mirlathe_analysis::{Cfg, refresh_virtual_flags};
use mirlathe_ir::{Block, Branch, Flow, Function, Inst, InstData, Operand, Place, VReg};
use mirlathe_semantics::Instructions;
use mirlathe_semantics::amdgpu::{MaskOp, Masks};
use mirlathe_targets::Subtarget;
use rustc_hash::FxHashMap;

use super::Refusal;
use super::plan::{Condition, Lowering, Restore, Site};
use crate::Context;

struct Emitter<'a> {
    function: &'a mut Function,
    subtarget: &'a Subtarget,
    masks: Masks,
    /// Those that the function had before.
    instructions: &'a Instructions,
    /// The pseudo that is being replaced.
    pseudo: Inst,
    /// The edge blocks in front of each block that needs them.
    edges: FxHashMap<Block, Vec<Block>>,
    /// The last restore at the top of each other block.
    tops: FxHashMap<Block, Inst>,
    /// The pseudos whose restores are yet to end their blocks, with those restores.
    splits: Vec<(Inst, Inst)>,
    touched: Vec<VReg>,
}

pub(super) fn emit(
    function: &mut Function,
    context: &mut Context,
    masks: Masks,
    instructions: &Instructions,
    sites: &[Site],
) -> Result<(), Refusal> {
    let (subtarget, Some(first)) = (context.subtarget, sites.first()) else { return Ok(()) };
    let edges = split_edges(function, subtarget, sites)?;
    context.count("pseudos lowered", sites.len());
    context.count("edges with code", edges.values().map(Vec::len).sum());
    let (tops, splits, touched) = Default::default();
    let pseudo = first.inst;
    let mut emitter =
        Emitter { function, subtarget, masks, instructions, pseudo, edges, tops, splits, touched };
    for site in sites {
        if let Some((count, remark)) = saving(&site.lowering) {
            context.count(count, 1);
            context.done(emitter.function, site.inst, remark);
        }
        emitter.lower(site);
    }
    let Emitter { splits, touched, .. } = emitter;
    for &(pseudo, restore) in &splits {
        // Even with nothing behind the restore: the inputs of the next block's PHIs are copied there.
        // A block cannot be split behind a terminator, so the restore waits in the second half.
        function.split_block(restore, subtarget).map_err(|why| Refusal(pseudo, why.to_string()))?;
        let tail = function.layout().block_of(restore);
        if let Some(head) = tail.and_then(|tail| function.layout().prev_block(tail)) {
            function.move_inst(restore, Place::End(head));
        }
    }
    if !splits.is_empty() {
        refresh_liveness(function, subtarget);
    }
    refresh_virtual_flags(function, subtarget, touched);
    Ok(())
}

fn saving(lowering: &Lowering) -> Option<(&'static str, &'static str)> {
    Some(match lowering {
        Lowering::If { whole: true, .. } => ("XORs saved", "no XOR: the if has no else"),
        Lowering::IfBreak(Condition::Masked) => ("ANDs saved", "no AND: the compare is masked"),
        Lowering::Nothing => ("restores saved", "no restore: an outer one follows"),
        _ => return None,
    })
}

/// Puts an empty block on each edge into a block whose PHIs stand in the way of a restore.
fn split_edges(
    function: &mut Function,
    flow: &dyn Flow,
    sites: &[Site],
) -> Result<FxHashMap<Block, Vec<Block>>, Refusal> {
    let (cfg, mut edges) = (Cfg::new(function, flow), FxHashMap::default());
    for &Site { inst, block, ref lowering } in sites {
        let at_top =
            matches!(lowering, Lowering::Else(Restore::AtTop) | Lowering::EndCf(Restore::AtTop));
        if at_top && function.phis(block).next().is_some() && !edges.contains_key(&block) {
            let split = |&from: &Block| function.split_edge(from, block, flow);
            let blocks: Result<_, _> = cfg.predecessors(block).iter().map(split).collect();
            let refusal = |why| Refusal(inst, format!("no code can go on an edge to it: {why}"));
            edges.insert(block, blocks.map_err(refusal)?);
        }
    }
    Ok(edges)
}

impl Emitter<'_> {
    fn operand(&self, index: usize) -> Operand {
        self.function[self.pseudo].operands[index].clone()
    }

    fn new_mask(&mut self) -> VReg {
        self.function.new_vreg(self.masks.class())
    }

    fn put(&mut self, place: Place, mut data: InstData) -> Inst {
        data.debug_location = self.function[self.pseudo].debug_location;
        self.touched.extend(data.operands.iter().filter_map(Operand::as_vreg));
        self.function.insert_inst(place, data)
    }

    fn here(&mut self, data: InstData) {
        self.put(Place::Before(self.pseudo), data);
    }

    /// The place in front of the jump that ends `block`, or else its end.
    fn before_jump(&self, block: Block) -> Place {
        let last = self.function.layout().last_inst(block);
        let jumps = |&last: &Inst| {
            matches!(self.subtarget.branch(&self.function[last]), Some(Branch::Jump(_)))
        };
        last.filter(jumps).map_or(Place::End(block), Place::Before)
    }

    /// Adds `branch` behind the terminators that follow the pseudo and do not branch.
    fn branch(&mut self, branch: InstData) {
        let function = &*self.function;
        let goes_on = |&next: &Inst| {
            self.instructions[next]
                .as_ref()
                .is_some_and(|it| it.rewrites.is_terminator_for_order_only)
        };
        let last = function.layout().insts_after(self.pseudo).take_while(goes_on).last();
        self.put(Place::After(last.unwrap_or(self.pseudo)), branch);
    }

    fn lower(&mut self, site: &Site) {
        self.pseudo = site.inst;
        let (masks, exec) = (self.masks, self.masks.exec());
        self.touched.extend(self.function[site.inst].operands.iter().filter_map(Operand::as_vreg));
        match site.lowering {
            Lowering::If { whole, condition } => self.lower_if(whole, condition),
            Lowering::Else(restore) => self.lower_else(site.block, restore),
            Lowering::IfBreak(condition) => self.lower_break(condition),
            Lowering::Loop => {
                let operands = [Operand::def(exec), Operand::using(exec), self.operand(0)];
                self.here(masks.terminator(MaskOp::AndNot, operands));
                self.branch(masks.branch_if_active(self.operand(1)));
            }
            Lowering::WaterfallLoop => self.here(masks.branch_if_active(self.operand(0))),
            Lowering::EndCf(Restore::AtTop) => self.restore(site.block, self.operand(0), None),
            Lowering::EndCf(Restore::InPlace) => self.restore_in_place(),
            Lowering::Nothing => {}
        }
        self.function.remove_inst(site.inst);
    }

    /// The condition, without an AND with `$exec` that the lowering repeats.
    fn condition(&mut self, condition: Condition) -> Operand {
        let Condition::Anded(and, index) = condition else { return self.operand(1) };
        self.function.remove_inst(and);
        self.function[and].operands[index].clone()
    }

    fn lower_if(&mut self, whole: bool, condition: Condition) {
        let (masks, result) = (self.masks, self.operand(0));
        let old = result.as_vreg().filter(|_| whole).unwrap_or_else(|| self.new_mask());
        let (entering, condition) = (self.new_mask(), self.condition(condition));
        self.here(masks.save(Operand::def(old)));
        self.here(
            masks.plain(MaskOp::And, [Operand::def(entering), Operand::using(old), condition]),
        );
        let entering = Operand::using(entering);
        if !whole {
            self.here(masks.plain(MaskOp::Xor, [result, entering.clone(), Operand::using(old)]));
        }
        self.here(masks.terminator(MaskOp::Move, [Operand::def(masks.exec()), entering]));
        self.branch(masks.branch_if_idle(self.operand(2)));
    }

    fn lower_else(&mut self, block: Block, restore: Restore) {
        let (masks, exec, saved) = (self.masks, self.masks.exec(), self.new_mask());
        let (result, waiting) = (self.operand(0), self.operand(1));
        match restore {
            Restore::AtTop => self.restore(block, waiting, Some(saved)),
            Restore::InPlace => {
                self.here(masks.plain(MaskOp::SaveAndOr, [Operand::def(saved), waiting]));
            }
        }
        // The block may have switched lanes off, and those must not come back at the join.
        let done = Operand::using(result.as_reg().map_or(exec, |result| result.reg));
        self.here(masks.plain(MaskOp::And, [result, Operand::using(exec), Operand::using(saved)]));
        self.here(masks.terminator(MaskOp::Xor, [Operand::def(exec), Operand::using(exec), done]));
        self.branch(masks.branch_if_idle(self.operand(2)));
    }

    fn lower_break(&mut self, condition: Condition) {
        let (masks, mut leaving) = (self.masks, self.condition(condition));
        if !matches!(condition, Condition::Masked) {
            let masked = self.new_mask();
            let operands = [Operand::def(masked), Operand::using(masks.exec()), leaving];
            self.here(masks.plain(MaskOp::And, operands));
            leaving = Operand::using(masked);
        }
        self.here(masks.plain(MaskOp::Or, [self.operand(0), leaving, self.operand(2)]));
    }

    /// The allocator must see the restore at a border of a block, to keep its spills on the right
    /// side of it.
    fn restore_in_place(&mut self) {
        let exec = self.masks.exec();
        let operands = [Operand::def(exec), Operand::using(exec), self.operand(0)];
        let restore =
            self.put(Place::Before(self.pseudo), self.masks.terminator(MaskOp::Or, operands));
        self.splits.push((self.pseudo, restore));
    }

    /// Lets the lanes of `waiting` back in as `block` begins. `saved` gets the mask from before.
    fn restore(&mut self, block: Block, waiting: Operand, saved: Option<VReg>) {
        let (masks, exec) = (self.masks, self.masks.exec());
        let last_phi = self.function.phis(block).last();
        let Some(edges) = self.edges.get(&block).filter(|edges| !edges.is_empty()).cloned() else {
            let data = match saved {
                Some(saved) => masks.plain(MaskOp::SaveAndOr, [Operand::def(saved), waiting]),
                None => {
                    masks.plain(MaskOp::Or, [Operand::def(exec), Operand::using(exec), waiting])
                }
            };
            let previous = self.tops.get(&block).copied().or(last_phi);
            let inst = self.put(previous.map_or(Place::Start(block), Place::After), data);
            self.tops.insert(block, inst);
            return;
        };
        let mut joined = Vec::from_iter(saved.map(Operand::def));
        for edge in edges {
            if saved.is_some() {
                let own = self.new_mask();
                let save =
                    masks.terminator(MaskOp::Move, [Operand::def(own), Operand::using(exec)]);
                self.put(self.before_jump(edge), save);
                joined.extend([Operand::using(own), Operand::block(edge)]);
            }
            let waiting = self.as_on_edge(&waiting, edge, block);
            self.put(self.before_jump(edge), masks.restore_on_edge(waiting));
        }
        if let Some(last_phi) = last_phi.filter(|_| saved.is_some()) {
            self.put(Place::After(last_phi), InstData::new("PHI", joined));
        }
    }

    /// `operand`, or the input from `edge` if it is the result of a PHI of `block`.
    fn as_on_edge(&self, operand: &Operand, edge: Block, block: Block) -> Operand {
        let mut phis = self.function.phis(block).map(|phi| &self.function[phi]);
        let mut input = || {
            let read = operand.as_reg()?;
            let phi = phis.find(|phi| phi.reg(0).is_some_and(|result| result.reg == read.reg))?;
            let mut input = *phi.reg(phi.phi_inputs().find(|&(_, from)| from == edge)?.0)?;
            input.subreg = match (input.subreg, read.subreg) {
                (Some(outer), Some(inner)) => {
                    let table = self.subtarget.table()?;
                    let [outer, inner] = [outer, inner].map(|it| table.sub_index(it.as_str()));
                    Some(table.sub_index_name(table.compose(outer?, inner?)?).into())
                }
                (outer, inner) => outer.or(inner),
            };
            Some(input.into())
        };
        input().unwrap_or_else(|| operand.clone())
    }
}
