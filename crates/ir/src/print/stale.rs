//! Finds the source text that edits have made wrong.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

use super::Style;
use crate::operand::is_plain_name;
use crate::*;

pub(super) struct Stale {
    /// The entities that text now calls by another name.
    pub(super) renamed: FxHashSet<Entity>,
    /// The instructions to print from the model; all of them if `None`.
    insts: Option<EntitySet<Inst>>,
    /// The virtual registers that an instruction defines.
    pub(super) defined: EntitySet<VReg>,
    /// Whether names that llc cannot read are to be avoided.
    pub(super) repair: bool,
}

impl Stale {
    pub(super) fn new(function: &Function, style: Style) -> Stale {
        let repair = style.reprint || function.repair_names;
        let (mut defined, has_virtuals) = (EntitySet::new(), function.vregs().next().is_some());
        for inst in function.layout.all_insts().take_while(|_| has_virtuals) {
            let defs = function[inst].regs().filter(|(_, reg)| reg.is_def());
            defined.extend(defs.filter_map(|(_, def)| def.reg.as_virt()));
        }
        let mut stale = Stale { renamed: renamed(function, repair), insts: None, defined, repair };
        if !style.reprint {
            let mut insts = stale.changed_insts(function);
            stale.restate_registers(function, &mut insts);
            stale.insts = Some(insts);
        }
        stale
    }

    pub(super) fn has(&self, inst: Inst) -> bool {
        self.insts.as_ref().is_none_or(|insts| insts.contains(inst))
    }

    fn changed_insts(&self, function: &Function) -> EntitySet<Inst> {
        let changed = |&inst: &Inst| {
            let data = &function[inst];
            let Some(code) = function.inst_span(inst) else { return true };
            let spells_old = |vreg: VReg| {
                let Some(old) = function.vregs.touched(vreg) else { return false };
                let spelled = |class: Symbol| function.source.slice(code).contains(class.as_str());
                old.ty != function[vreg].ty
                    || old.class != function[vreg].class && old.class.is_some_and(spelled)
            };
            let outdated = |entity| {
                self.renamed.contains(&entity) || matches!(entity, Entity::VReg(v) if spells_old(v))
            };
            // Braces are not part of an instruction's text.
            let differs =
                |old: &InstData| InstData { bundled: data.bundled, ..old.clone() } != *data;
            function.insts.touched(inst).is_some_and(differs) || data.entities().any(outdated)
        };
        let mut insts = EntitySet::new();
        insts.extend(function.layout.all_insts().filter(changed));
        insts
    }

    /// Where the text that gave a register its class or type is gone, another must say it: the
    /// first definition, or with none, the first use.
    fn restate_registers(&self, function: &Function, insts: &mut EntitySet<Inst>) {
        let stands = |inst: Option<Inst>| {
            inst.is_some_and(|inst| function.is_placed(inst) && !insts.contains(inst))
        };
        let mut unsaid = EntitySet::new();
        unsaid.extend(function.vregs().filter(|&vreg| {
            let (data, origin) = (&function[vreg], function.origin.vregs[vreg]);
            data.class.is_some() && !is_listed(data) && !stands(origin.class_at.expand())
                || data.ty.is_some() && !stands(origin.type_at.expand())
        }));
        if unsaid.is_empty() {
            return;
        }
        for inst in function.layout.all_insts() {
            for (_, operand) in function[inst].regs() {
                if let Some(vreg) = operand.reg.as_virt()
                    && (operand.is_def() || !self.defined.contains(vreg))
                    && unsaid.remove(vreg)
                {
                    insts.insert(inst);
                }
            }
        }
    }
}

/// Whether the `registers:` table has a row for the register.
pub(super) fn is_listed(data: &VRegData) -> bool {
    (data.declared || data.hint.is_some())
        && data.class.is_some()
        && matches!(data.name, VRegName::Number(_))
}

fn renamed(function: &Function, repair: bool) -> FxHashSet<Entity> {
    let unreadable =
        |name: Option<Symbol>| repair && name.is_some_and(|n| !is_plain_name(n.as_str()));
    let blocks = function.blocks.keys().filter(|&block| {
        let new = &function[block];
        let differs = |old: &BlockData| (old.number, old.name) != (new.number, new.name);
        function.blocks.touched(block).is_some_and(differs) || unreadable(new.name)
    });
    let vregs = function.vregs().filter(|&vreg| {
        function.vregs.touched(vreg).is_some_and(|old| old.name != function[vreg].name)
    });
    let objects = function.stack_objects().filter(|&object| {
        let new = &function[object];
        let differs = |old: &StackObjectData| (old.id, old.name) != (new.id, new.name);
        function.objects.touched(object).is_some_and(differs) || unreadable(new.name)
    });
    let constants = function.constants().filter(|&constant| {
        function.constants.touched(constant).is_some_and(|old| old.id != function[constant].id)
    });
    let tables = function.jump_tables().filter(|&table| {
        function.jump_tables.touched(table).is_some_and(|old| old.id != function[table].id)
    });
    (blocks.map(Entity::Block))
        .chain(vregs.map(Entity::VReg))
        .chain(objects.map(Entity::Stack))
        .chain(constants.map(Entity::Constant))
        .chain(tables.map(Entity::JumpTable))
        .collect()
}
