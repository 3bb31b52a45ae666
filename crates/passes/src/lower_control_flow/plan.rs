//! Decides how each pseudo is lowered.

use mirlathe_analysis::{Cfg, Dominators};
use mirlathe_ir::{Block, Branch, DefUse, EdgeCode, Flow, Function, Inst, RegFlags, VReg};
use mirlathe_semantics::amdgpu::{MaskOp, Masks, Pseudo};
use mirlathe_semantics::{Control, Effects, Instructions, Lanes, Meaning};
use mirlathe_targets::Subtarget;
use rustc_hash::FxHashSet;

use super::Refusal;

/// A pseudo, and how it is lowered.
pub(super) struct Site {
    pub(super) inst: Inst,
    pub(super) block: Block,
    pub(super) lowering: Lowering,
}

pub(super) enum Lowering {
    /// With `whole`, the result is all of the old mask, which saves the XOR.
    If {
        whole: bool,
        condition: Condition,
    },
    Else(Restore),
    IfBreak(Condition),
    Loop,
    /// The branch back, while lanes are left, of a loop that makes a value uniform.
    WaterfallLoop,
    EndCf(Restore),
    /// An outer restore follows before any lane does anything.
    Nothing,
}

/// What is known of the condition of an if or a break.
#[derive(Clone, Copy)]
pub(super) enum Condition {
    Unknown,
    /// A compare under the same mask gave it.
    Masked,
    /// It is the AND of `$exec` with this operand of this instruction, which serves nothing else.
    Anded(Inst, usize),
}

/// Where waiting lanes come back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Restore {
    AtTop,
    /// Where the pseudo stands, since its mask is computed in the block.
    InPlace,
}

struct Planner<'a> {
    function: &'a Function,
    subtarget: &'a Subtarget,
    masks: Masks,
    instructions: &'a Instructions,
    cfg: Cfg,
    dominators: Dominators,
    def_use: DefUse,
    killing: FxHashSet<Block>,
}

pub(super) fn plan(
    function: &Function,
    subtarget: &Subtarget,
    masks: Masks,
    instructions: &Instructions,
    pseudos: &[(Inst, Pseudo)],
) -> Result<Vec<Site>, Refusal> {
    let layout = function.layout();
    let Some(&(first, _)) = pseudos.first() else { return Ok(Vec::new()) };
    if !EdgeCode::new(function, subtarget).is_empty() {
        return Err(Refusal(first, "the function already has edge code".into()));
    }
    let kills = layout.all_insts().filter(|&inst| may_kill_lanes(function, instructions, inst));
    let killing = kills.filter_map(|inst| layout.block_of(inst)).collect();
    let (cfg, def_use) = (Cfg::new(function, subtarget), DefUse::new(function));
    let dominators = Dominators::new(&cfg);
    let planner =
        Planner { function, subtarget, masks, instructions, cfg, dominators, def_use, killing };
    let mut sites = Vec::new();
    for &(inst, pseudo) in pseudos {
        let Some(block) = layout.block_of(inst) else { continue };
        if let Some(reason) = planner.obstacle(inst, pseudo, block) {
            return Err(Refusal(inst, reason));
        }
        sites.push(Site { inst, block, lowering: planner.lowering(inst, pseudo, block) });
    }
    Ok(sites)
}

fn may_kill_lanes(function: &Function, instructions: &Instructions, inst: Inst) -> bool {
    match &instructions[inst] {
        Some(known) => known.footprint.has(Effects::KILLS_LANES),
        None => !function[inst].is_debug(),
    }
}

impl Planner<'_> {
    fn before(&self, inst: Inst) -> impl Iterator<Item = Inst> {
        self.function.layout().insts_before(inst)
    }

    fn after(&self, inst: Inst) -> impl Iterator<Item = Inst> {
        self.function.layout().insts_after(inst)
    }

    fn vreg(&self, inst: Inst, index: usize) -> Option<VReg> {
        self.function[inst].reg(index).filter(|operand| operand.subreg.is_none())?.reg.as_virt()
    }

    fn definition(&self, inst: Inst, index: usize) -> Option<Inst> {
        Some(self.def_use.def(self.vreg(inst, index)?)?.inst)
    }

    fn only_reader(&self, vreg: VReg) -> Option<Inst> {
        let readers = self.def_use.uses(vreg).iter().map(|at| at.inst);
        let mut readers = readers.filter(|&inst| !self.function[inst].is_debug());
        readers.next().filter(|_| readers.next().is_none())
    }

    fn obstacle(&self, inst: Inst, pseudo: Pseudo, block: Block) -> Option<String> {
        let (function, data) = (self.function, &self.function[inst]);
        let branches =
            matches!(pseudo, Pseudo::If | Pseudo::Else | Pseudo::Loop | Pseudo::WaterfallLoop);
        let count = pseudo.mask_operands();
        let target = data.operands.get(count).and_then(|operand| operand.as_block());
        if self.instructions[inst].is_none() || branches && target.is_none() {
            return Some(format!("these are not the operands of {}", data.opcode));
        }
        let lanes = self.masks.lanes();
        let is_mask = |index| {
            data.reg(index).and_then(|mask| self.masks.scalar_bits(function, mask)) == Some(lanes)
        };
        if let Some(index) = (0..count).find(|&index| !is_mask(index)) {
            return Some(format!("operand {index} is not a scalar mask of {lanes} lanes"));
        }
        let ends = |other: Inst| self.subtarget.is_terminator(&function[other]) == Some(true);
        let lists_flag = |block: Block| {
            function[block].live_ins.iter().any(|it| Some(it.reg) == self.masks.flag().as_phys())
        };
        let splits_block = |other: Inst| {
            let earlier = Pseudo::of(&function[other]);
            earlier.and_then(|it| self.restore(other, it, block)) == Some(Restore::InPlace)
        };
        let reason = if function.in_bundle(inst) {
            "it is in a bundle"
        } else if pseudo == Pseudo::WaterfallLoop {
            return None;
        } else if branches && pseudo != Pseudo::Loop && self.before(inst).any(ends) {
            "it stands behind another terminator"
        } else if (self.reads_flag(self.after(inst)))
            .unwrap_or_else(|| self.cfg.successors(block).iter().any(|&next| lists_flag(next)))
        {
            "the `$scc` that it overwrites is read"
        } else if self.restore(inst, pseudo, block) == Some(Restore::AtTop)
            && self.reads_flag(function.layout().insts(block)) == Some(true)
        {
            "`$scc` is live at the top of the block, where the mask must be restored"
        } else if self.restore(inst, pseudo, block) == Some(Restore::AtTop)
            && self.before(inst).any(splits_block)
        {
            "it belongs at the top of the block, and an earlier restore must stay where it is"
        } else {
            return None;
        };
        Some(reason.to_owned())
    }

    /// Whether the first of `insts` that names `$scc` reads it.
    fn reads_flag(&self, mut insts: impl Iterator<Item = Inst>) -> Option<bool> {
        insts.find_map(|inst| {
            let named = self.function[inst].regs().filter(|(_, op)| op.reg == self.masks.flag());
            named.filter(|(_, op)| !op.is_undef()).map(|(_, op)| op.reads()).max()
        })
    }

    fn lowering(&self, inst: Inst, pseudo: Pseudo, block: Block) -> Lowering {
        let restore = self.restore(inst, pseudo, block).unwrap_or(Restore::InPlace);
        match pseudo {
            Pseudo::If => Lowering::If {
                whole: self.can_save_whole_mask(inst),
                condition: self.condition(inst, block),
            },
            Pseudo::Else => Lowering::Else(restore),
            Pseudo::IfBreak => Lowering::IfBreak(self.condition(inst, block)),
            Pseudo::Loop => Lowering::Loop,
            Pseudo::WaterfallLoop => Lowering::WaterfallLoop,
            Pseudo::EndCf if restore == Restore::AtTop && self.is_redundant(inst, block) => {
                Lowering::Nothing
            }
            Pseudo::EndCf => Lowering::EndCf(restore),
        }
    }

    fn restore(&self, inst: Inst, pseudo: Pseudo, block: Block) -> Option<Restore> {
        let mask = self.function[inst].reg(pseudo.waiting_operand()?)?;
        let is_local = |def: Inst| {
            self.function.layout().block_of(def) == Some(block) && !self.function[def].is_phi()
        };
        let in_place = match mask.reg.as_virt() {
            Some(vreg) => self.def_use.def(vreg).is_some_and(|def| is_local(def.inst)),
            None => true,
        };
        Some(if in_place { Restore::InPlace } else { Restore::AtTop })
    }

    /// Whether `inst` is an if whose result only an `SI_END_CF` reads. That may then add all the
    /// lanes that came to the if, unless some can be killed on the way.
    fn can_save_whole_mask(&self, inst: Inst) -> bool {
        let function = self.function;
        let is = |pseudo, inst: Inst| Pseudo::of(&function[inst]) == Some(pseudo);
        let end = self.vreg(inst, 0).and_then(|result| self.only_reader(result));
        let Some(end) = end.filter(|&end| is(Pseudo::If, inst) && is(Pseudo::EndCf, end)) else {
            return false;
        };
        if self.killing.is_empty() {
            return true;
        }
        let [first, last] = [inst, end].map(|inst| function.layout().block_of(inst));
        let mut seen: FxHashSet<Block> = last.into_iter().collect();
        let mut pending = first.map_or(Vec::new(), |first| self.cfg.successors(first).to_vec());
        while let Some(block) = pending.pop() {
            if seen.insert(block) {
                if self.killing.contains(&block) {
                    return false;
                }
                pending.extend(self.cfg.successors(block));
            }
        }
        !self
            .after(inst)
            .chain(self.before(end))
            .any(|it| may_kill_lanes(function, self.instructions, it))
    }

    fn condition(&self, inst: Inst, block: Block) -> Condition {
        let function = self.function;
        let keeps_mask = |&other: &Inst| {
            let data = &function[other];
            match Pseudo::of(data) {
                Some(Pseudo::EndCf) => {
                    self.restore(other, Pseudo::EndCf, block) == Some(Restore::AtTop)
                }
                _ if data.is_debug() => true,
                _ => {
                    let may_change =
                        Effects::CALL | Effects::KILLS_LANES | Effects::UNNAMED_REGISTERS;
                    !self.masks.writes_exec(data)
                        && self.instructions[other].as_ref().is_some_and(|it| {
                            !it.footprint.has(may_change)
                                && it.footprint.lanes != Some(Lanes::WritesAll)
                        })
                }
            }
        };
        let under_same_mask =
            |&def: &Inst| self.before(inst).take_while(keeps_mask).any(|it| it == def);
        let Some(def) = self.definition(inst, 1).filter(under_same_mask) else {
            return Condition::Unknown;
        };
        let data = &function[def];
        if self.instructions[def]
            .as_ref()
            .is_some_and(|it| it.footprint.lanes == Some(Lanes::Compares))
        {
            return Condition::Masked;
        }
        let is_private = self.vreg(inst, 1).is_some_and(|it| self.def_use.uses(it).len() == 1)
            && data.reg(3).is_some_and(|flag| flag.flags.contains(RegFlags::DEAD))
            && !function.in_bundle(def);
        let is_exec = |index| data.reg(index).is_some_and(|op| op.reg == self.masks.exec());
        let other = [1, 2].into_iter().find(|&it| is_exec(3 - it) && self.vreg(def, it).is_some());
        match other.filter(|_| is_private && self.masks.is(MaskOp::And, data)) {
            Some(index) => Condition::Anded(def, index),
            None => Condition::Unknown,
        }
    }

    /// Whether the next thing that minds the mask restores the whole mask of an enclosing if.
    fn is_redundant(&self, inst: Inst, block: Block) -> bool {
        let function = self.function;
        let block_of = |inst: Option<Inst>| function.layout().block_of(inst?);
        let encloses = |outer: Inst| {
            let Some(start) = self.definition(outer, 0) else { return false };
            let blocks = block_of(Some(start)).zip(block_of(self.definition(inst, 0)));
            self.can_save_whole_mask(start)
                && blocks.is_some_and(|(a, b)| a != b && self.dominators.dominates(a, b))
        };
        let is_end = |&other: &Inst| Pseudo::of(&function[other]) == Some(Pseudo::EndCf);
        let at_top = |end, block| self.restore(end, Pseudo::EndCf, block) == Some(Restore::AtTop);
        if let Some(outer) = self.after(inst).find(is_end) {
            return at_top(outer, block) && encloses(outer);
        }
        let (mut block, mut seen) = (block, FxHashSet::default());
        while let (&[next], true) = (self.cfg.successors(block), seen.insert(block)) {
            let idle = |other: Inst| other == inst || self.ignores_exec(other);
            if !function.layout().insts(block).all(idle) || self.hands_over_lanes(block, next) {
                return false;
            }
            if let Some(outer) = function.layout().insts(next).find(is_end) {
                return at_top(outer, next) && encloses(outer);
            }
            block = next;
        }
        false
    }

    /// Whether `inst` surely does the same whichever lanes are active.
    fn ignores_exec(&self, inst: Inst) -> bool {
        let data = &self.function[inst];
        let Some(known) = &self.instructions[inst] else { return data.is_debug() };
        let footprint = &known.footprint;
        let is_plain = footprint.lanes.is_none()
            && footprint.effects.is_empty()
            && footprint.control == Control::Continues
            && !known.rewrites.is_terminator_for_order_only;
        let jumps = matches!(self.subtarget.branch(data), Some(Branch::Jump(_)));
        (is_plain || jumps || known.meaning == Meaning::Undefined) && !self.masks.names_exec(data)
    }

    /// Whether a PHI of `to` takes a value for each lane from `from`.
    fn hands_over_lanes(&self, from: Block, to: Block) -> bool {
        let function = self.function;
        function.phis(to).filter(|&phi| !self.ignores_exec(phi)).any(|phi| {
            let phi = &function[phi];
            let is_read = |index| phi.reg(index).is_some_and(|input| input.reads());
            phi.phi_inputs().any(|(index, block)| block == from && is_read(index))
        })
    }
}
