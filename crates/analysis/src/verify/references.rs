//! Whether what the function refers to exists: in itself, in the IR module, and in the table.

use std::cell::LazyCell;

use cranelift_entity::EntitySet;
use mirlathe_ir::{
    Block, BlockAttribute, Entity, Function, InstData, IrFunction, IrName, LinkKind, MemAttribute,
    Metadata, Operand, OperandKind, Pointer, Reg, RegisterLink, Successors, Symbol, VReg, VRegName,
};
use mirlathe_targets::Properties;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Rule, Subject, Verifier};

fn machine_metadata(function: &Function) -> FxHashSet<u32> {
    function.info().machine_metadata_nodes.iter().map(|&(number, _)| number).collect()
}

/// The IR values and blocks that `data` names.
fn local_names(data: &InstData) -> impl Iterator<Item = IrName> {
    data.memory.iter().filter_map(|access| match access.pointer {
        Some(Pointer::IrValue(name)) => Some(name),
        _ => None,
    })
}

fn metadata_numbers(data: &InstData) -> impl Iterator<Item = u32> {
    let kinds = data.operands.iter().map(|operand| &operand.kind);
    let kinds = kinds.chain(data.annotations.iter().map(|annotation| &annotation.value));
    let operands = kinds
        .filter_map(|kind| if let OperandKind::Metadata(node) = kind { Some(*node) } else { None });
    let attributes = data.memory.iter().flat_map(|access| &access.attributes);
    let attributes = attributes
        .filter_map(|it| if let MemAttribute::Metadata(_, node) = it { Some(*node) } else { None });
    let all = operands.chain(attributes).chain(data.debug_location);
    all.filter_map(|node| if let Metadata::Numbered(number) = node { Some(number) } else { None })
}

/// The registers from which `parents` lead back to themselves.
fn on_circles(mut parents: FxHashMap<VReg, VReg>) -> FxHashSet<VReg> {
    let mut found = FxHashSet::default();
    for first in Vec::from_iter(parents.keys().copied()) {
        let mut path = Vec::from_iter(std::iter::successors(Some(first), |it| parents.remove(it)));
        let last = path.pop();
        found.extend(path.into_iter().skip_while(|&vreg| Some(vreg) != last));
    }
    found
}

impl Verifier<'_> {
    pub(super) fn references(&mut self) {
        let (function, ir) = (self.function, self.module.ir_function(self.function));
        if self.module.ir.is_some() && ir.is_none() {
            return self.missing(Subject::Function, "the IR module lacks the function", "");
        }
        let locals = LazyCell::new(|| ir.as_ref().map(IrFunction::local_names).unwrap_or_default());
        let own_metadata = LazyCell::new(|| machine_metadata(function));
        // Unnamed values are not checked, since IR need not write their numbers.
        let lacks_local =
            |name: IrName| name.number().is_none() && !locals.contains(&name.decoded());
        let (module_ir, mut seen) = (self.module.ir.as_ref(), EntitySet::new());
        let lacks_metadata = |number: &u32| {
            module_ir.is_none_or(|ir| ir.metadata(*number).is_none())
                && !own_metadata.contains(number)
        };
        for inst in function.layout().all_insts() {
            let (data, subject) = (&function[inst], Subject::Inst(inst));
            data.entities().for_each(|entity| self.must_exist(subject, entity));
            let vregs = data.operands.iter().filter_map(Operand::as_vreg);
            vregs
                .filter(|&vreg| seen.insert(vreg))
                .for_each(|vreg| self.declaration(subject, vreg));
            for name in local_names(data).filter(|&name| lacks_local(name)) {
                self.missing(
                    subject,
                    "the IR function has no such value",
                    format!("%ir.{}", name.0),
                );
            }
            data.globals().for_each(|name| self.global(subject, name));
            for number in metadata_numbers(data).filter(lacks_metadata) {
                self.missing(subject, "there is no such metadata", format!("!{number}"));
            }
        }
        for block in function.layout().blocks() {
            self.block_references(block, ir.is_some(), &lacks_local);
        }
        self.header_references(&lacks_local);
        self.register_links(&seen);
        self.call_sites();
    }

    fn missing(&mut self, subject: Subject, summary: &'static str, name: impl Into<String>) {
        self.report(Rule::Reference, subject, summary, name);
    }

    fn must_exist(&mut self, subject: Subject, entity: Entity) {
        if !self.function.exists(entity) {
            let summary = match entity {
                Entity::Block(_) => "there is no such block",
                Entity::Stack(_) => "there is no such stack object",
                Entity::Constant(_) => "there is no such constant",
                _ => "there is no such jump table",
            };
            self.missing(subject, summary, self.function.name_of(entity));
        }
    }

    /// Without an IR module, llc makes up one that holds the file's functions.
    fn global(&mut self, subject: Subject, name: IrName) {
        let exists = match &self.module.ir {
            Some(ir) => name.number().is_some() || ir.global(&name.decoded()).is_some(),
            None => {
                self.function.name() == name.decoded()
                    || self.module.function(&name.decoded()).is_some()
            }
        };
        if !exists {
            self.missing(subject, "the IR module has no such global", format!("@{}", name.0));
        }
    }

    fn declaration(&mut self, subject: Subject, vreg: VReg) {
        let data = &self.function[vreg];
        let table = self.subtarget.table();
        let class = table.and_then(|table| self.class_of(table, vreg));
        let is_bank = |name: Symbol| table.is_some_and(|table| table.bank(name.as_str()).is_some());
        let (rule, summary) = match data.class {
            None if data.ty.is_none() => {
                (Rule::OperandClass, "a virtual register has no class and no type")
            }
            Some(name) if class.is_none() && (name == "_" || is_bank(name)) => {
                if data.ty.is_some()
                    || subject.inst().is_some_and(|inst| self.function[inst].is_debug())
                {
                    return;
                }
                (Rule::Type, "a generic register has no type")
            }
            Some(_) if table.is_some() && class.is_none() => {
                (Rule::Reference, "there is no such class or bank")
            }
            Some(_)
                if table.zip(class).is_some_and(|(table, class)| !table.is_allocatable(class)) =>
            {
                (Rule::OperandClass, "a virtual register has a class that cannot be allocated")
            }
            _ => return,
        };
        let class = data.class.map(|class| format!(":{class}")).unwrap_or_default();
        self.report(rule, subject, summary, format!("{}{class}", data.name));
        if let (Rule::Reference, Some(table), Some(name)) = (rule, table, data.class) {
            let banks = table.banks().map(|bank| table.bank_name(bank));
            self.suggest(
                name.as_str(),
                table.classes().map(|it| table.class_name(it)).chain(banks),
            );
        }
    }

    fn physical(&mut self, subject: Subject, name: Symbol) {
        if name != "noreg"
            && let Some(table) = self.subtarget.table()
            && table.register(name.as_str()).is_none()
        {
            self.missing(subject, "there is no such register", format!("${name}"));
            self.suggest_register(table, name);
        }
    }

    fn block_references(
        &mut self,
        block: Block,
        has_ir: bool,
        lacks_local: &dyn Fn(IrName) -> bool,
    ) {
        let data = &self.function[block];
        if let Successors::Written(successors) = &data.successors {
            for successor in successors {
                self.must_exist(Subject::Successors(block), Entity::Block(successor.block));
            }
        }
        data.live_ins
            .iter()
            .for_each(|live_in| self.physical(Subject::LiveIns(block), live_in.reg));
        // The one block of a function that llc makes up is called `entry`.
        let own = data
            .name
            .filter(|&name| has_ir || name != "entry")
            .map(|name| IrName::new(name.as_str()));
        let others = data.attributes.iter().filter_map(|attribute| match attribute {
            BlockAttribute::IrBlock(name) | BlockAttribute::IrAddressTaken(name) => Some(*name),
            _ => None,
        });
        for name in own.into_iter().chain(others).filter(|&name| lacks_local(name)) {
            let subject = Subject::Entity(Entity::Block(block));
            self.missing(subject, "the IR function has no such block", name.0.as_str());
        }
    }

    fn header_references(&mut self, lacks_local: &dyn Fn(IrName) -> bool) {
        let function = self.function;
        for table in function.jump_tables().filter(|&table| function[table].declared) {
            for &block in &function[table].blocks {
                self.must_exist(Subject::Entity(Entity::JumpTable(table)), Entity::Block(block));
            }
        }
        for object in function.stack_objects().filter(|&object| function[object].declared) {
            let subject = Subject::Entity(Entity::Stack(object));
            function[object]
                .saved_register
                .into_iter()
                .for_each(|name| self.physical(subject, name));
            if let Some(name) =
                function[object].name.filter(|name| lacks_local(IrName::new(name.as_str())))
            {
                self.missing(subject, "the IR function has no such `alloca`", name.as_str());
            }
        }
        function
            .live_ins()
            .iter()
            .for_each(|live_in| self.physical(Subject::Key("liveins"), live_in.reg));
        for vreg in function.vregs() {
            if let Some(Reg::Phys(name)) = function[vreg].hint {
                self.physical(Subject::Entity(Entity::VReg(vreg)), name);
            }
        }
        let hints = function.vregs().filter_map(|vreg| {
            Some((Subject::Entity(Entity::VReg(vreg)), function[vreg].hint?.as_virt()?))
        });
        let live_ins =
            function.live_ins().iter().filter_map(|it| Some((Subject::Key("liveins"), it.vreg?)));
        for (subject, vreg) in
            hints.chain(live_ins).filter(|it| matches!(function[it.1].name, VRegName::Named(_)))
        {
            self.missing(
                subject,
                "the header can name a virtual register only by a number",
                function.name_of(Entity::VReg(vreg)),
            );
        }
        // The printer clears the mention of what an edit has removed.
        for &(entity, _) in function.header_mentions().iter().filter(|_| !function.is_edited()) {
            self.must_exist(Subject::Function, entity);
        }
    }

    /// `in_code` has the virtual registers that instructions name.
    fn register_links(&mut self, in_code: &EntitySet<VReg>) {
        let function = self.function;
        let links = || function.register_links().iter().filter(|link| function[link.from].declared);
        let splits = links().filter(|link| link.kind == LinkKind::SplitFrom);
        let circular =
            on_circles(splits.filter_map(|it| Some((it.from, it.to.as_virt()?))).collect());
        for &RegisterLink { from, kind, to } in links() {
            let summary = match (kind, to) {
                (LinkKind::Assigned, Reg::Virt(_)) => "`assigned-phys` needs a physical register",
                (LinkKind::SplitFrom, Reg::Phys(_) | Reg::None) => {
                    "`split-from` needs a virtual register"
                }
                (LinkKind::SplitFrom, _) if circular.contains(&from) => {
                    "a register is split from itself"
                }
                (_, Reg::Virt(vreg)) if !function[vreg].declared && !in_code.contains(vreg) => {
                    "there is no such virtual register"
                }
                (_, Reg::Phys(name)) => {
                    self.physical(Subject::Entity(Entity::VReg(from)), name);
                    continue;
                }
                _ => continue,
            };
            let name = function.show_operand(&Operand::using(to));
            self.missing(Subject::Entity(Entity::VReg(from)), summary, name);
        }
    }

    fn call_sites(&mut self) {
        let function = self.function;
        let sites = function.call_sites().iter();
        for site in sites.filter(|site| site.inst.is_none_or(|inst| function.is_placed(inst))) {
            let may_call =
                |inst| self.opcode(inst).is_none_or(|opcode| opcode.is(Properties::CALL));
            if !site.inst.is_some_and(|inst| function.bundle(inst).any(may_call)) {
                self.missing(Subject::Key("callSites"), "a call site's row points at no call", "");
            }
        }
    }
}
