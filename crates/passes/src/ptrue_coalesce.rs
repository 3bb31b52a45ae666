//! Merges SVE's all-active predicates.
//!
//! `PTRUE_S` sets the lowest bit of each 4-byte element, and an instruction on 8-byte elements
//! reads only the lowest bit of each of its own. So a user sees a predicate at the larger of the two
//! sizes, and a PTRUE can have any size at which all its users see what they did.
//!
//! One walk down the dominator tree keeps the PTRUEs that are in scope. Each new one joins the first
//! that suits it, or else enters the scope. No two in scope could join, and they differ only in
//! size, finest user and class, so the scope stays small and the walk takes linear time.

use mirlathe_analysis::registers::is_entered_midway;
use mirlathe_analysis::{Cfg, Dominators};
use mirlathe_ir::{Block, DefUse, Entity, Function, Inst, OperandRef, Reg, RegFlags, VReg};
use mirlathe_semantics::aarch64::sve::{self, ElementSize};
use mirlathe_semantics::{Effects, Instructions, Machine, Meaning, PartialRead};
use mirlathe_targets::{Arch, Class, Table};

use crate::{Change, Context, Form, Options, Pass, PassInfo, Purpose, Stage};

pub(crate) const INFO: PassInfo = PassInfo {
    name: "ptrue-coalesce",
    aliases: &["aarch64-ptrue-coalesce"],
    summary: "Merge SVE's all-active predicates",
    purpose: Purpose::Optimization,
    targets: &[Arch::AArch64],
    stage: Stage::Ssa,
    needs: Form::Ssa,
    leaves: Form::Ssa,
    options: &[],
};

pub(crate) fn build(_: &Options) -> Box<dyn Pass> {
    Box::new(PtrueCoalesce)
}

struct PtrueCoalesce;

/// A PTRUE whose users are all known.
#[derive(Clone, Copy)]
struct Ptrue {
    inst: Inst,
    reg: VReg,
    size: ElementSize,
    /// The smallest size at which a user reads it.
    finest_user: ElementSize,
    class: Class,
}

impl Ptrue {
    /// Whether all users would see the same if it had `size`.
    fn could_have(&self, size: ElementSize) -> bool {
        size.max(self.finest_user) == self.size.max(self.finest_user)
    }
}

/// A PTRUE that stays, as it will be, and all that it stands for, as they were: itself first.
struct Group {
    merged: Ptrue,
    members: Vec<Ptrue>,
}

struct Coalescer<'a, 'c> {
    function: &'a Function,
    context: &'a mut Context<'c>,
    table: Table,
    instructions: Instructions,
    def_use: &'a DefUse,
    groups: Vec<Group>,
    /// The groups whose PTRUE dominates the walk's place, outermost first.
    scope: Vec<usize>,
}

impl Pass for PtrueCoalesce {
    fn run(&self, function: &mut Function, context: &mut Context) -> Change {
        let Some(machine) = Machine::new(context.subtarget) else { return Change::None };
        if !function.layout().all_insts().any(|inst| sve::ptrue_size(&function[inst]).is_some()) {
            return Change::None;
        }
        let (table, instructions) = (machine.table, machine.decode_all(function));
        let ir = context.ir_function(function);
        if let Some(reason) = sve::unsteady(function, ir, context.subtarget, &instructions) {
            context.missed(function, None, reason);
            return Change::None;
        }
        let def_use = DefUse::new(function);
        let (groups, scope) = (Vec::new(), Vec::new());
        let mut coalescer =
            Coalescer { function, context, table, instructions, def_use: &def_use, groups, scope };
        coalescer.walk();
        let mut groups = coalescer.groups;
        groups.retain(|group| group.members.len() > 1);
        for group in &groups {
            context.count("PTRUEs removed", group.members.len() - 1);
            let is_resized = group.merged.size != group.members[0].size;
            context.count("PTRUEs resized", usize::from(is_resized));
            rewrite(function, table, &def_use, group);
        }
        function.forget_unused_vregs(
            groups.iter().flat_map(|group| &group.members[1..]).map(|y| y.reg),
        );
        Change::from(!groups.is_empty())
    }
}

impl Coalescer<'_, '_> {
    fn walk(&mut self) {
        let cfg = Cfg::new(self.function, self.context.subtarget);
        let dominators = Dominators::new(&cfg);
        // The size of the scope at the end of each block on the way down.
        let mut marks: Vec<usize> = Vec::new();
        for &block in dominators.preorder() {
            marks.truncate(dominators.depth(block));
            self.scope.truncate(marks.last().copied().unwrap_or(0));
            let leaves_early =
                cfg.successors(block).iter().any(|&next| is_entered_midway(&self.function[next]));
            marks.push(self.visit(block, leaves_early));
        }
    }

    /// Returns how much of the scope reaches the successors. A throw or an `asm goto` leaves a block
    /// before its end, and what is defined behind it does not.
    fn visit(&mut self, block: Block, leaves_early: bool) -> usize {
        let function = self.function;
        let mut at_first_exit = None;
        for inst in function.layout().insts(block) {
            let data = &function[inst];
            let known = self.instructions[inst].as_ref();
            let may_call =
                || known.map_or(!data.is_debug(), |it| it.footprint.has(Effects::MAY_THROW));
            if leaves_early && (data.is_inline_asm() || may_call()) {
                at_first_exit.get_or_insert(self.scope.len());
            }
            match sve::ptrue_size(data).map(|size| self.candidate(inst, size)) {
                Some(Ok(ptrue)) => self.place(ptrue),
                Some(Err(reason)) => self.context.missed(function, inst, reason),
                None => {}
            }
        }
        at_first_exit.unwrap_or(self.scope.len())
    }

    fn candidate(&self, inst: Inst, size: ElementSize) -> Result<Ptrue, String> {
        let (function, data) = (self.function, &self.function[inst]);
        let Some(known) = &self.instructions[inst] else {
            return Err("it is not a plain PTRUE".to_owned());
        };
        if !matches!(known.meaning, Meaning::AllActive(_)) {
            return Err("its pattern is not all-active".to_owned());
        }
        let reg = data
            .operands
            .first()
            .and_then(|def| def.as_vreg())
            .ok_or("it writes a physical register")?;
        let plain = known.footprint.writes.len() == 1
            && data.annotations.len() == usize::from(data.debug_number().is_some())
            && data.flags.is_empty()
            && data.other_flags.is_none()
            && !function.in_bundle(inst);
        let named_elsewhere = function.is_pinned(Entity::VReg(reg))
            || function.header_mentions().iter().any(|&(entity, _)| entity == Entity::VReg(reg));
        let class = function[reg].class.and_then(|class| self.table.class(class.as_str()));
        let class = class.filter(|_| plain && !named_elsewhere).ok_or("it is not a plain PTRUE")?;
        let mut finest_user = None;
        for &OperandRef { inst, index } in self.def_use.uses(reg) {
            let user = &function[inst];
            if !user.is_debug() {
                let known = self.instructions[inst].as_ref().filter(|_| !function.in_bundle(inst));
                let read = match known.and_then(|it| it.footprint.partial_read(index)) {
                    Some(&PartialRead::Elements(bytes)) => ElementSize::of_bytes(bytes),
                    _ => None,
                };
                let read = read
                    .ok_or_else(|| format!("{} reads it at no known element size", user.opcode))?;
                finest_user = Some(finest_user.map_or(read, |finest| read.min(finest)));
            }
        }
        Ok(Ptrue { inst, reg, size, finest_user: finest_user.ok_or("it has no user")?, class })
    }

    /// What the group of `x` would be with `y` in it, at `size`.
    fn joined(&self, x: &Ptrue, y: &Ptrue, size: ElementSize) -> Option<Ptrue> {
        let class = self.table.common_sub_class(x.class, y.class)?;
        let finest_user = x.finest_user.min(y.finest_user);
        let suits_both = x.could_have(size) && y.could_have(size);
        suits_both.then_some(Ptrue { size, finest_user, class, ..*x })
    }

    fn place(&mut self, y: Ptrue) {
        let function = self.function;
        let in_scope = || self.scope.iter().map(|&index| (index, &self.groups[index].merged));
        let as_is = in_scope().find_map(|(index, x)| Some((index, self.joined(x, &y, x.size)?)));
        let resized =
            || in_scope().find_map(|(index, x)| Some((index, self.joined(x, &y, y.size)?)));
        let Some((index, merged)) = as_is.or_else(resized) else {
            let fits = in_scope().any(|(_, x)| y.could_have(x.size) || x.could_have(y.size));
            let reason = match (self.scope.is_empty(), fits) {
                (true, _) => "no other all-active predicate with known users dominates it",
                (_, true) => {
                    "no register class suits its users and those of a PTRUE that dominates it"
                }
                _ => "no element size suits its users and those of a PTRUE that dominates it",
            };
            self.context.missed(function, y.inst, reason);
            self.scope.push(self.groups.len());
            self.groups.push(Group { merged: y, members: vec![y] });
            return;
        };
        let group = &mut self.groups[index];
        let (old, new) = (function[y.reg].name, function[merged.reg].name);
        let becomes = if merged.size == group.merged.size { "is" } else { "becomes" };
        let opcode = merged.size.ptrue();
        self.context.done(
            function,
            y.inst,
            format_args!("{old} is replaced by {new}, which {becomes} {opcode}"),
        );
        group.merged = merged;
        group.members.push(y);
    }
}

fn rewrite(function: &mut Function, table: Table, def_use: &DefUse, group: &Group) {
    let Ptrue { inst, reg, size, class, .. } = group.merged;
    for member in &group.members {
        for &OperandRef { inst, index } in def_use.operands(member.reg) {
            // A debugger shows all the bits, so it must not be given another size.
            let is_wrong = function[inst].is_debug() && member.size != size;
            if let Some(operand) = function[inst].operands[index].as_reg_mut() {
                operand.reg = if is_wrong { Reg::None } else { Reg::Virt(reg) };
                operand.flags.remove(RegFlags::KILLED | RegFlags::DEAD);
            }
        }
        if member.inst != inst {
            function.remove_inst(member.inst);
        } else if member.size != size {
            function[inst].opcode = size.ptrue().into();
            function[inst].annotations.clear();
        }
    }
    function[reg].class = Some(table.class_name(class).into());
}
