//! Reductions of the tables beside the code.

use mirlathe_ir::*;
use rustc_hash::FxHashSet;

use crate::edit::Edit;
use crate::repair::Fixup;

impl Edit<'_> {
    /// Lets `change` rewrite each operand that names one of `doomed`.
    fn replace_uses(&mut self, doomed: &FxHashSet<Entity>, change: impl Fn(&mut OperandKind)) {
        let is_doomed =
            |entity: Option<Entity>| entity.is_some_and(|entity| doomed.contains(&entity));
        for inst in self.insts() {
            if self.function[inst].entities().any(|entity| doomed.contains(&entity)) {
                let data = &mut self.function[inst];
                data.operands
                    .iter_mut()
                    .filter(|it| is_doomed(it.entity()))
                    .for_each(|it| change(&mut it.kind));
                for access in
                    data.memory.iter_mut().filter(|it| is_doomed(it.object().map(Entity::Stack)))
                {
                    (access.pointer, access.offset) = (None, 0);
                }
            }
        }
    }

    fn mentioned(&self) -> FxHashSet<Entity> {
        let operands =
            self.function.layout().all_insts().flat_map(|inst| &self.function[inst].operands);
        operands.filter_map(Operand::entity).collect()
    }

    /// The chosen ones of `all`. If they are all, one that is in use stays for the uses to move to.
    fn pick_entities(
        &mut self,
        all: impl Iterator<Item = Entity>,
    ) -> (FxHashSet<Entity>, Option<Entity>) {
        let all: Vec<Entity> =
            all.filter(|&it| self.function.exists(it) && !self.function.is_pinned(it)).collect();
        let mut doomed: FxHashSet<Entity> =
            self.pick.among(all.iter().copied()).into_iter().collect();
        let mentioned = if doomed.is_empty() { FxHashSet::default() } else { self.mentioned() };
        let staying = all.iter().find(|it| !doomed.contains(it));
        let heir = staying.or_else(|| all.iter().find(|it| mentioned.contains(it))).copied();
        doomed.retain(|&entity| Some(entity) != heir);
        (doomed, heir)
    }
}

/// Removes the chosen ones of `all`, which are stack objects or constants.
fn remove_rows(edit: &mut Edit, all: impl Iterator<Item = Entity>) {
    let (doomed, heir) = edit.pick_entities(all);
    edit.replace_uses(&doomed, |kind| match heir {
        Some(Entity::Stack(heir)) => *kind = OperandKind::Stack(heir),
        Some(Entity::Constant(heir)) => *kind = OperandKind::Constant(heir, 0),
        _ => {}
    });
    for entity in doomed {
        match entity {
            Entity::Stack(object) => edit.function[object].declared = false,
            Entity::Constant(constant) => edit.function[constant].declared = false,
            _ => {}
        }
    }
}

pub(super) fn stack_objects(edit: &mut Edit) {
    remove_rows(edit, edit.function.stack_objects().map(Entity::Stack));
}

pub(super) fn constants(edit: &mut Edit) {
    remove_rows(edit, edit.function.constants().map(Entity::Constant));
}

pub(super) fn jump_tables(edit: &mut Edit) {
    let mentioned = edit.mentioned();
    for table in
        edit.function.jump_tables().filter(|&it| edit.function[it].declared).collect::<Vec<_>>()
    {
        let mut blocks = edit.function[table].blocks.clone();
        if mentioned.contains(&Entity::JumpTable(table)) {
            blocks.retain(|_| !edit.pick.take());
            if blocks != edit.function[table].blocks {
                edit.function[table].blocks = blocks;
            }
        } else if edit.pick.take() {
            edit.function[table].declared = false;
        }
    }
}

pub(super) fn call_sites(edit: &mut Edit) {
    if !edit.function.call_sites().is_empty() {
        edit.function.retain_call_sites(|_| !edit.pick.take());
    }
}

pub(super) fn hints(edit: &mut Edit) {
    let hinted = edit.function.vregs().filter(|&vreg| edit.function[vreg].hint.is_some());
    for vreg in edit.pick.among(hinted) {
        edit.function[vreg].hint = None;
    }
}

pub(super) fn live_ins(edit: &mut Edit) {
    let mut changed = false;
    for block in edit.blocks() {
        let mut live_ins = edit.function[block].live_ins.clone();
        live_ins.retain(|_| !edit.pick.take());
        if live_ins != edit.function[block].live_ins {
            (edit.function[block].live_ins, changed) = (live_ins, true);
        }
    }
    if !edit.function.live_ins().is_empty() {
        edit.function.live_ins_mut().retain(|_| !edit.pick.take());
    }
    if changed {
        edit.repair(Fixup::Undef);
    }
}
