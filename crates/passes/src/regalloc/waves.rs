//! Makes a wave's control flow fit for values that live along the paths of its lanes.
//!
//! Each lane takes a path of the CFG, so vector values can be allocated on that graph, if the code
//! for a block or an edge runs just for the lanes that are there. That fails on an *idle* edge, which
//! the lanes take that a branch has switched off, and in a block until they are switched on again. So
//! no code goes on an idle edge, and the block behind one must begin by restoring the mask. Edge code
//! is moved there, behind the PHIs; a restore that the lowering left out is put back for the time of
//! the allocation.

use mirlathe_analysis::{Cfg, Dominators};
use mirlathe_ir::{
    Block, DefUse, EdgeCode, Flow, Function, Inst, InstData, Operand, Place, Reg, RegFlags,
};
use mirlathe_semantics::amdgpu::{MaskOp, Masks};
use mirlathe_semantics::{Machine, Meaning, Waves};
use mirlathe_targets::amdgpu::names_exec;
use rustc_hash::FxHashSet;

use super::failure::{Result, unsupported};

#[derive(Default)]
pub(super) struct Divergence {
    pub(super) idle_edges: FxHashSet<(Block, Block)>,
    /// The restores that were put back.
    restores: Vec<Inst>,
}

struct Wave<'a> {
    machine: &'a Machine<'a>,
    masks: Masks,
}

impl Divergence {
    pub(super) fn prepare(function: &mut Function, machine: &Machine) -> Result<Divergence> {
        let mut found = Divergence::default();
        let Some(masks) = Masks::new(machine.subtarget) else { return Ok(found) };
        let wave = Wave { machine, masks };
        wave.dissolve_edge_code(function)?;
        let (cfg, def_use) = (Cfg::new(function, machine.subtarget), DefUse::new(function));
        cfg.reverse_postorder().iter().for_each(|&block| wave.simplify_else(function, block));
        let dominators = Dominators::new(&cfg);
        let mut branches = Vec::new();
        for &block in cfg.reverse_postorder() {
            branches
                .extend(wave.survey(function, &cfg, block)?.map(|(write, to)| (block, write, to)));
        }
        for (from, write, to) in branches {
            found.idle_edges.insert((from, to));
            if function.layout().insts(to).any(|it| wave.is_restore(&function[it])) {
                continue;
            }
            let waiting =
                wave.waiting(function, &def_use, write).filter(|_| dominators.dominates(from, to));
            let Some(waiting) = waiting.filter(|_| wave.reaches_restore(function, to, None)) else {
                return unsupported(
                    write,
                    "it is not known where the lanes that this switches off come back",
                );
            };
            let exec = masks.exec();
            let restore = masks.plain(
                MaskOp::Or,
                [Operand::def(exec), Operand::using(exec), Operand::using(waiting)],
            );
            let place = function.phis(to).last().map_or(Place::Start(to), Place::After);
            found.restores.push(function.insert_inst(place, restore));
        }
        Ok(found)
    }

    /// Takes out again the restores behind which no lane has got anything to do.
    pub(super) fn finish(&self, function: &mut Function, machine: &Machine) {
        let Some(masks) = Masks::new(machine.subtarget) else { return };
        let wave = Wave { machine, masks };
        let is_needless = |&inst: &Inst| {
            function
                .layout()
                .block_of(inst)
                .is_some_and(|block| wave.reaches_restore(function, block, Some(inst)))
        };
        let needless: Vec<Inst> = self.restores.iter().copied().filter(is_needless).collect();
        needless.into_iter().for_each(|inst| function.remove_inst(inst));
    }
}

impl Wave<'_> {
    fn is_restore(&self, data: &InstData) -> bool {
        let is_exec = |index| data.reg(index).is_some_and(names_exec);
        self.masks.writes_exec(data)
            && (is_exec(0) && is_exec(1) && self.masks.is(MaskOp::Or, data)
                || self.masks.is(MaskOp::SaveAndOr, data))
    }

    /// Whether it matters to `data` which lanes are active.
    fn minds_lanes(&self, function: &Function, data: &InstData) -> bool {
        let has_vector = || data.regs().any(|(_, it)| self.masks.is_per_lane(function, it.reg));
        let is_idle = data.is_phi() || data.is_debug() || data.opcode == "IMPLICIT_DEF";
        !is_idle
            && (self.masks.names_exec(data)
                || data.operands.iter().any(Operand::is_register_mask)
                || has_vector())
    }

    /// Whether the next instruction from the top of `block` on that minds the lanes is a restore.
    fn reaches_restore(&self, function: &Function, mut block: Block, but: Option<Inst>) -> bool {
        let mut seen = FxHashSet::default();
        while seen.insert(block) {
            let mut insts = function.layout().insts(block).filter(|&it| Some(it) != but);
            if let Some(first) = insts.find(|&it| self.minds_lanes(function, &function[it])) {
                return self.is_restore(&function[first]);
            }
            let [next] = function.successors(block, self.machine.subtarget)[..] else { break };
            block = next;
        }
        false
    }

    /// The terminator of `block` that switches lanes off, and the successor that those go to. A restore
    /// at its end becomes a plain instruction, so that code can follow it.
    fn survey(
        &self,
        function: &mut Function,
        cfg: &Cfg,
        block: Block,
    ) -> Result<Option<(Inst, Block)>> {
        let writes =
            function.layout().insts(block).filter(|&it| self.masks.writes_exec(&function[it]));
        let mut narrowing = None;
        for inst in writes.collect::<Vec<_>>() {
            let data = &function[inst];
            if self.is_restore(data) {
                let is_busy = |it: Inst| {
                    !self.is_restore(&function[it]) && self.minds_lanes(function, &function[it])
                };
                if function.layout().insts_before(inst).any(is_busy) {
                    return unsupported(inst, "lanes come back in the middle of a block");
                } else if let Some(plain) = data.opcode.as_str().strip_suffix("_term") {
                    function[inst].opcode = plain.into();
                }
            } else if !self.masks.is_save(data) {
                let is_terminator = self.machine.subtarget.is_terminator(data) == Some(true);
                if narrowing.replace(inst).is_some() || !is_terminator {
                    return unsupported(
                        inst,
                        "the mask changes in the middle of a block, as in a waterfall loop",
                    );
                }
            }
        }
        let Some(write) = narrowing else { return Ok(None) };
        let branch = function.layout().insts_after(write).find_map(|inst| {
            let Meaning::BranchOnLanes { taken_when_idle } =
                self.machine.decode(function, &function[inst])?.meaning
            else {
                return None;
            };
            Some((function[inst].blocks().next()?, taken_when_idle))
        });
        match (branch, cfg.successors(block)) {
            (Some((target, true)), _) => Ok(Some((write, target))),
            (Some((target, false)), &[a, b]) => Ok(Some((write, if a == target { b } else { a }))),
            _ => unsupported(write, "no branch on the mask follows this write of it"),
        }
    }

    /// An else ANDs the mask that it has saved with `$exec`, which has only gained lanes since, unless
    /// the block writes it again. llc drops that among the passes that the allocator replaces.
    fn simplify_else(&self, function: &mut Function, block: Block) {
        let mut saved = None;
        for inst in function.layout().insts(block).collect::<Vec<_>>() {
            let data = &function[inst];
            let whole = |index| data.reg(index).filter(|it| it.subreg.is_none()).map(|it| it.reg);
            if self.masks.writes_exec(data) {
                saved = whole(0).filter(|_| self.masks.is(MaskOp::SaveAndOr, data));
            } else if saved.is_some()
                && [whole(1), whole(2)] == [Some(self.masks.exec()), saved]
                && self.masks.is(MaskOp::And, data)
                && data.reg(3).is_some_and(|flag| flag.flags.contains(RegFlags::DEAD))
            {
                let data = &mut function[inst];
                (data.opcode, data.operands) =
                    ("COPY".into(), vec![data.operands[0].clone(), data.operands[2].clone()]);
            }
        }
    }

    /// A mask that has the lanes which `write` switches off, and none that were off before.
    fn waiting(&self, function: &Function, def_use: &DefUse, write: Inst) -> Option<Reg> {
        let (data, masks) = (&function[write], self.masks);
        let whole = |data: &InstData, index| {
            data.reg(index).filter(|it| it.subreg.is_none())?.reg.as_virt()
        };
        let definition = |vreg| Some(&function[def_use.def(vreg)?.inst]);
        if masks.is(MaskOp::Xor, data) || masks.is(MaskOp::AndNot, data) {
            return whole(data, 2).map(Reg::Virt);
        }
        let and = definition(whole(data, 1)?)
            .filter(|&it| masks.is(MaskOp::Move, data) && masks.is(MaskOp::And, it))?;
        whole(and, 1)
            .filter(|&old| definition(old).is_some_and(|it| masks.is_save(it)))
            .map(Reg::Virt)
    }

    /// Moves the code of edge blocks behind the PHIs of the block that they lead to.
    fn dissolve_edge_code(&self, function: &mut Function) -> Result {
        let flow = self.machine.subtarget;
        let edges = EdgeCode::new(function, flow);
        if let Some(&inst) = edges.misplaced().first() {
            return unsupported(
                inst,
                "this is marked as edge code, and its block is no edge block",
            );
        } else if edges.is_empty() {
            return Ok(());
        }
        let cfg = Cfg::new(function, flow);
        for &to in cfg.reverse_postorder() {
            let entries = cfg.predecessors(to);
            if entries.iter().all(|&it| edges.edge(it).is_none()) {
                continue;
            }
            let code = entries
                .iter()
                .all(|&it| edges.edge(it).is_some())
                .then(|| self.joined_code(function, entries, to));
            let Some(code) = code.flatten() else {
                return unsupported(
                    function.layout().first_inst(to),
                    "the edges into its block have different code",
                );
            };
            let place = function.phis(to).last().map_or(Place::Start(to), Place::After);
            self.masks
                .leave_edge(&code)
                .into_iter()
                .rev()
                .for_each(|data| _ = function.insert_inst(place, data));
            for &middle in entries {
                let from = edges.real_predecessor(middle);
                function.move_phi_inputs(to, middle, Some(from));
                function
                    .redirect_edge(from, middle, to, flow)
                    .or_else(|why| unsupported(None, why))?;
                function.detach_block(middle);
            }
        }
        Ok(())
    }

    /// The code that all `entries` of `to` have. A PHI joins the inputs that differ, and a result takes
    /// the place of the PHI that joined it.
    fn joined_code(
        &self,
        function: &mut Function,
        entries: &[Block],
        to: Block,
    ) -> Option<Vec<InstData>> {
        let code_of = |&block: &Block| -> Vec<InstData> {
            let all = function.layout().insts(block).map(|it| function[it].clone());
            all.filter(|it| self.machine.subtarget.branch(it).is_none()).collect()
        };
        let mut all: Vec<Vec<InstData>> = entries.iter().map(code_of).collect();
        all.iter_mut()
            .flatten()
            .flat_map(InstData::regs_mut)
            .for_each(|it| it.flags -= RegFlags::KILLED);
        let mut code = all.first()?.clone();
        let shape = |it: &InstData| (it.opcode, it.operands.len());
        all.iter().all(|other| other.iter().map(shape).eq(code.iter().map(shape))).then_some(())?;
        for (nth, data) in code.iter_mut().enumerate() {
            for (index, operand) in data.operands.iter_mut().enumerate() {
                let each = || all.iter().map(|other| &other[nth].operands[index]).zip(entries);
                if operand.as_vreg().is_some() && operand.as_reg()?.is_def() {
                    let joins = |&phi: &Inst| {
                        let mut inputs = function[phi]
                            .phi_inputs()
                            .map(|(at, from)| (function[phi].operands[at].as_vreg(), from));
                        inputs
                            .all(|input| each().any(|(own, &from)| input == (own.as_vreg(), from)))
                    };
                    let phi = function.phis(to).find(joins)?;
                    *operand = function[phi].operands.first()?.clone();
                    function.remove_inst(phi);
                } else if each().any(|(other, _)| other != operand) {
                    let joined = function.new_vreg(self.masks.class());
                    let inputs =
                        each().flat_map(|(own, &from)| [own.clone(), Operand::block(from)]);
                    function.insert_inst(
                        Place::Start(to),
                        InstData::new("PHI", [Operand::def(joined)].into_iter().chain(inputs)),
                    );
                    *operand = Operand::using(joined);
                }
            }
        }
        Some(code)
    }
}
