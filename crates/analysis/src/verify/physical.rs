//! Reads of physical registers, and live-in lists.
//!
//! Each block is walked once from its live-ins. As in llc, a register counts as defined if any part
//! of it is, a bundle reads before it writes, and reserved registers are always live.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use mirlathe_ir::{Block, Inst, InstData, OperandKind, Property, RegFlags, Symbol};
use mirlathe_targets::{PhysReg, Table};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Fix, Rule, Subject, Verifier};
use crate::registers::is_entered_midway;

/// Why a register holds no value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Loss {
    #[default]
    NeverSet,
    Killed,
    Dead,
    Clobbered,
}

impl Loss {
    fn text(self) -> &'static str {
        match self {
            Loss::NeverSet => "it is neither live into the block nor written in it",
            Loss::Killed => "an earlier read is marked `killed`",
            Loss::Dead => "its last write is marked `dead`",
            Loss::Clobbered => "a call has clobbered it",
        }
    }
}

struct Live {
    table: Table,
    set: FixedBitSet,
    /// All that has been in the set in this block, each with what last took it out.
    history: FxHashMap<PhysReg, Loss>,
}

impl Live {
    fn parts(&self, reg: PhysReg) -> impl Iterator<Item = PhysReg> + use<> {
        std::iter::once(reg).chain(self.table.sub_registers(reg).map(|(_, part)| part))
    }

    fn has(&self, reg: PhysReg) -> bool {
        self.set.contains(reg.index())
    }

    /// Why no part of `reg` holds a value, if none does.
    fn loss(&self, reg: PhysReg) -> Option<Loss> {
        let is_lost = !self.parts(reg).any(|part| self.has(part));
        is_lost.then(|| self.history.get(&reg).copied().unwrap_or_default())
    }

    fn add(&mut self, reg: PhysReg) {
        for part in self.parts(reg) {
            self.set.grow_and_insert(part.index());
            self.history.entry(part).or_default();
        }
    }

    fn remove(&mut self, reg: PhysReg, why: Loss) {
        for part in self.parts(reg) {
            self.set.grow(part.index() + 1);
            self.set.remove(part.index());
            self.history.insert(part, why);
        }
    }

    fn clobber(&mut self, preserves: impl Fn(PhysReg) -> bool) {
        for (&reg, why) in &mut self.history {
            if self.set.contains(reg.index()) && !preserves(reg) {
                self.set.remove(reg.index());
                *why = Loss::Clobbered;
            }
        }
    }
}

impl Verifier<'_> {
    pub(super) fn physical_registers(&mut self) {
        let Some(table) = self.subtarget.table().filter(|_| self.tracks_liveness) else { return };
        let function = self.function;
        let pristine = self.pristine(table);
        let has_phis = !function.has(Property::NoPhis);
        let mut live = Live { table, set: FixedBitSet::new(), history: FxHashMap::default() };
        // For a live-in of a block, how many predecessors have ended its value with a flag.
        let mut killed = BTreeMap::<(Block, Symbol), usize>::new();
        for block in function.layout().blocks() {
            live.set.clear();
            live.history.clear();
            self.live_ins(table, block)
                .chain(pristine.iter().copied())
                .for_each(|reg| live.add(reg));
            if has_phis {
                self.early_live_ins(table, block);
            }
            for head in function.layout().insts(block).filter(|&inst| !function[inst].bundled) {
                function.bundle(head).for_each(|inst| self.reads(head, inst, &live));
                self.step(head, &mut live);
            }
            self.live_outs(block, &live);
            for &successor in self.cfg.successors(block).iter().filter(|_| self.warns) {
                let is_killed = |&reg: &PhysReg| {
                    matches!(live.loss(reg), Some(Loss::Killed | Loss::Dead))
                        && !self.subtarget.may_be_reserved(reg)
                };
                let lost = FxHashSet::from_iter(self.live_ins(table, successor).filter(is_killed));
                for reg in lost {
                    *killed.entry((successor, table.register_name(reg).into())).or_default() += 1;
                }
            }
        }
        killed.into_iter().for_each(|((block, reg), count)| self.killed_live_in(block, reg, count));
    }

    /// `count` predecessors of `block` have killed `reg`.
    fn killed_live_in(&mut self, block: Block, reg: Symbol, count: usize) {
        let fix = Fix::ClearFlagsBefore(block, reg);
        let is_entered =
            is_entered_midway(&self.function[block]) || self.cfg.entry() == Some(block);
        if count == self.cfg.predecessors(block).len()
            && !is_entered
            && !self.findings.iter().any(|error| error.fixes.contains(&fix))
        {
            let summary = "every predecessor has killed a live-in";
            self.report(Rule::KilledLiveIn, Subject::LiveIns(block), summary, format!("${reg}"));
            self.offer(fix);
            self.offer(Fix::RemoveLiveIn(block, reg));
        }
    }

    fn live_ins(&self, table: Table, block: Block) -> impl Iterator<Item = PhysReg> + use<> {
        let names = self.function[block].live_ins.iter();
        names
            .filter_map(|live_in| table.register(live_in.reg.as_str()))
            .collect::<Vec<_>>()
            .into_iter()
    }

    /// Once the prologue is made, callee-saved registers that it does not save are live throughout.
    fn pristine(&self, table: Table) -> Vec<PhysReg> {
        let function = self.function;
        let saved = function.stack_objects().filter_map(|object| function[object].saved_register);
        let saved: FxHashSet<_> = saved.filter_map(|name| table.register(name.as_str())).collect();
        if !function.has_callee_saved_info() {
            return Vec::new();
        }
        let all = self.subtarget.callee_saved().unwrap_or(&[]).iter().copied();
        all.filter(|reg| !saved.contains(reg)).collect()
    }

    fn is_allocatable(&self, table: Table, reg: PhysReg) -> bool {
        table.in_allocatable_class(reg) && !self.subtarget.may_be_reserved(reg)
    }

    /// While there are PHIs, values pass between blocks in virtual registers.
    fn early_live_ins(&mut self, table: Table, block: Block) {
        if is_entered_midway(&self.function[block]) || self.function.layout().entry() == Some(block)
        {
            return;
        }
        for reg in self.live_ins(table, block) {
            if self.is_allocatable(table, reg) {
                let summary =
                    "an allocatable register is live into a block of a function with PHIs";
                self.report(
                    Rule::LiveIn,
                    Subject::LiveIns(block),
                    summary,
                    format!("${}", table.register_name(reg)),
                );
                self.offer(Fix::RemoveLiveIn(block, table.register_name(reg).into()));
            }
        }
    }

    /// Only a register that overlaps no other and is never allocated, as flags are, must be live out
    /// whole: of others, lanes may be undefined.
    fn live_outs(&mut self, block: Block, live: &Live) {
        let table = live.table;
        for &successor in self.cfg.successors(block) {
            for reg in self.live_ins(table, successor).filter(|&reg| !live.has(reg)) {
                let stands_alone =
                    table.units(reg).all(|unit| table.registers_with_unit(unit).len() == 1);
                if stands_alone
                    && !table.in_allocatable_class(reg)
                    && !self.subtarget.may_be_reserved(reg)
                {
                    let detail = format!(
                        "${} at the end of {}",
                        table.register_name(reg),
                        self.block_name(block)
                    );
                    let summary = "a live-in is not live out of a predecessor";
                    self.report(Rule::LiveIn, Subject::LiveIns(successor), summary, detail);
                    let name = table.register_name(reg).into();
                    match live.loss(reg) {
                        Some(Loss::Killed | Loss::Dead) => {
                            self.offer(Fix::ClearFlagsBefore(successor, name));
                        }
                        Some(Loss::NeverSet) => self.offer(Fix::AddLiveIn(block, name)),
                        _ => {}
                    }
                    self.offer(Fix::RemoveLiveIn(successor, name));
                }
            }
        }
    }

    fn physical_operands<'d>(
        &self,
        data: &'d InstData,
    ) -> impl Iterator<Item = (usize, RegFlags, PhysReg)> + use<'d> {
        let table = self.subtarget.table().filter(|_| !data.is_debug());
        data.regs().filter_map(move |(index, op)| {
            Some((index, op.flags, table?.register(op.reg.as_phys()?.as_str())?))
        })
    }

    fn reads(&mut self, head: Inst, inst: Inst, live: &Live) {
        let (function, table) = (self.function, live.table);
        let unread = RegFlags::DEF | RegFlags::UNDEF | RegFlags::INTERNAL;
        for (index, flags, reg) in self.physical_operands(&function[inst]) {
            let is_read = !flags.intersects(unread);
            let loss = is_read.then(|| live.loss(reg)).flatten();
            let Some(loss) = loss.filter(|_| !self.subtarget.may_be_reserved(reg)) else {
                continue;
            };
            // An implicit operand of a wider register answers for its parts.
            let is_wider = |(_, flags, whole): (usize, RegFlags, PhysReg)| {
                flags.contains(RegFlags::IMPLICIT)
                    && whole != reg
                    && table.units(reg).all(|unit| table.units(whole).any(|other| other == unit))
            };
            if self.physical_operands(&function[inst]).any(is_wider) {
                continue;
            }
            let earlier =
                function.bundle(head).skip(1).take_while(|&member| member != inst && head != inst);
            let mut written = earlier.flat_map(|member| self.physical_operands(&function[member]));
            if written
                .any(|(_, flags, other)| flags.contains(RegFlags::DEF) && table.overlap(reg, other))
            {
                let summary = "a read of what its bundle writes is not `internal`";
                self.report_operand(Rule::Bundle, (inst, index), summary, "");
            } else {
                let summary = "a physical register is read that holds no value";
                self.report_operand(Rule::Liveness, (inst, index), summary, loss.text());
                let name = table.register_name(reg).into();
                match (loss, function.layout().block_of(inst)) {
                    (Loss::Killed | Loss::Dead, _) => self.offer(Fix::ClearFlagAbove(head, name)),
                    (Loss::NeverSet, Some(block)) => self.offer(Fix::AddLiveIn(block, name)),
                    _ => {}
                }
            }
        }
    }

    fn step(&self, head: Inst, live: &mut Live) {
        let (function, table) = (self.function, live.table);
        let operands =
            || function.bundle(head).flat_map(|inst| self.physical_operands(&function[inst]));
        let operands: smallvec::SmallVec<[_; 8]> = operands().collect();
        for &(_, flags, reg) in &operands {
            if flags.contains(RegFlags::DEF | RegFlags::DEAD) {
                live.remove(reg, Loss::Dead);
            } else if flags.contains(RegFlags::KILLED)
                && !flags.intersects(RegFlags::UNDEF | RegFlags::INTERNAL)
            {
                live.remove(reg, Loss::Killed);
            }
        }
        for operand in function.bundle(head).flat_map(|inst| &function[inst].operands) {
            match &operand.kind {
                OperandKind::RegMask(name) => {
                    if let Some(mask) = table.mask(name.as_str()) {
                        live.clobber(|reg| table.preserves(mask, reg));
                    }
                }
                OperandKind::CustomRegMask(names) => {
                    live.clobber(|reg| names.iter().any(|&name| name == table.register_name(reg)));
                }
                _ => {}
            }
        }
        for &(_, flags, reg) in &operands {
            if flags & (RegFlags::DEF | RegFlags::DEAD) == RegFlags::DEF {
                live.add(reg);
            }
        }
    }
}
