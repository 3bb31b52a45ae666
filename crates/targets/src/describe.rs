//! A table as text.

use crate::{
    Class, Opcode, OperandInfo, OperandType, PhysReg, RegMask, Reserved, Rewrite, SubIndex,
    Subtarget, Table,
};

/// Describes what a table holds, as one subtarget sees it.
pub struct View<'a> {
    /// The subtarget.
    pub subtarget: &'a Subtarget,
    /// Its table.
    pub table: Table,
}

fn join<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A heading, and under it the rows that have something to say.
fn entry<const N: usize>(heading: String, rows: [(&str, String); N]) -> String {
    let rows = rows.into_iter().filter(|(_, value)| !value.is_empty());
    rows.fold(heading + "\n", |text, (key, value)| text + &format!("  {key}: {value}\n"))
}

/// `MOV32rm(#0, _, _)`: each new operand by the old one that it copies.
fn rewrite(rewrite: Rewrite) -> String {
    let source = |old: Option<usize>| old.map_or("_".to_owned(), |index| format!("#{index}"));
    format!("{}({})", rewrite.opcode.name(), join(rewrite.sources().map(source)))
}

impl View<'_> {
    fn registers(&self, all: impl IntoIterator<Item = PhysReg>) -> String {
        join(all.into_iter().map(|reg| format!("${}", self.table.register_name(reg))))
    }

    /// Those of `all` that are no part of another.
    fn outermost(&self, all: impl Iterator<Item = PhysReg>) -> String {
        let mut all: Vec<PhysReg> = all.collect();
        let mut is_part = vec![false; self.table.register_capacity()];
        for (_, part) in all.iter().flat_map(|&reg| self.table.sub_registers(reg)) {
            is_part[part.index()] = true;
        }
        all.retain(|reg| !is_part[reg.index()]);
        const MOST: usize = 96;
        let more = all.len().checked_sub(MOST).map(|more| format!(" and {more} more"));
        self.registers(all.into_iter().take(MOST)) + &more.unwrap_or_default()
    }

    /// The whole table in a few lines.
    pub fn summary(&self) -> String {
        let View { subtarget, table } = *self;
        let reserved = |wanted| {
            self.outermost(table.registers().filter(|&reg| subtarget.reserved(reg) == wanted))
        };
        let heading = format!("{}, from LLVM {}", subtarget.triple(), table.llvm_version());
        entry(
            heading,
            [
                ("variant", format!("{} (of {})", table.variant(), join(table.variants()))),
                ("cpu", subtarget.cpu().to_owned()),
                ("features", join(table.features().filter(|name| subtarget.has_feature(name)))),
                ("opcodes", table.opcodes().count().to_string()),
                ("registers", table.registers().len().to_string()),
                ("units", table.unit_count().to_string()),
                ("classes", table.classes().len().to_string()),
                ("banks", join(table.banks().map(|bank| table.bank_name(bank)))),
                ("reserved", reserved(Reserved::Yes)),
                ("reserved in some functions", reserved(Reserved::Depends)),
                (
                    "callee-saved",
                    self.registers(subtarget.callee_saved().unwrap_or(&[]).iter().copied()),
                ),
                ("call masks", join(table.masks().map(|mask| table.mask_name(mask)))),
            ],
        )
    }

    /// All that is called `name`.
    pub fn name(&self, name: &str) -> Option<String> {
        let table = self.table;
        let lower = name.trim_start_matches('$').to_lowercase();
        let found = [
            table.opcode(name).map(|opcode| self.opcode(opcode)),
            table.register(&lower).map(|reg| self.register(reg)),
            table.class(&lower).map(|class| self.class(class)),
            table.sub_index(name).map(|index| self.sub_index(index)),
            table.mask(&lower).map(|mask| self.mask(mask)),
            table.cpus().find(|&cpu| cpu == name).map(|cpu| self.cpu(cpu)),
            table.features().find(|&feature| feature == name).map(|feature| self.feature(feature)),
        ];
        found.into_iter().flatten().reduce(|all, next| all + &next)
    }

    fn operand(&self, info: OperandInfo) -> String {
        let what = match (info.class, info.ty) {
            (Some(class), _) => self.table.class_name(class).to_owned(),
            (None, OperandType::Generic(number)) => format!("type{number}"),
            (None, OperandType::Immediate | OperandType::GenericImmediate) => "imm".to_owned(),
            (None, OperandType::Register) => "register".to_owned(),
            (None, OperandType::Memory) => "address".to_owned(),
            (None, OperandType::PcRelative) => "label".to_owned(),
            (None, OperandType::Unknown | OperandType::Target(_)) => "any".to_owned(),
        };
        let early = if info.early_clobber { "early-clobber " } else { "" };
        let tie = info.tied_to.map(|def| format!("(tied-def {def})"));
        format!("{early}{what}{}", tie.unwrap_or_default())
    }

    /// An opcode.
    pub fn opcode(&self, opcode: Opcode) -> String {
        let operands = || opcode.operands().map(|info| self.operand(info));
        let properties = opcode.properties().iter_names();
        let commutes = opcode.commutes().map(|how| {
            format!("#{} and #{} as {}", how.operands.0, how.operands.1, rewrite(how.rewrite))
        });
        let folds =
            opcode.folds().map(|how| format!("#{} as {}", how.operand, rewrite(how.rewrite)));
        let forms =
            [("move", opcode.can_move()), ("stack access", opcode.can_access_stack_plainly())];
        let flags = Some(opcode.target_flags()).filter(|&flags| flags != 0);
        entry(
            format!("opcode {}", opcode.name()),
            [
                ("results", join(operands().take(opcode.def_count()))),
                ("inputs", join(operands().skip(opcode.def_count()))),
                ("implicit-def", self.registers(opcode.implicit_defs())),
                ("implicit", self.registers(opcode.implicit_uses())),
                (
                    "properties",
                    join(properties.map(|(name, _)| name.to_lowercase().replace('_', "-"))),
                ),
                ("target flags", join(flags.map(|flags| format!("{flags:#x}")))),
                ("commutes", join(commutes)),
                ("folds", join(folds)),
                (
                    "can be a plain",
                    join(forms.into_iter().filter_map(|(name, can)| can.then_some(name))),
                ),
            ],
        )
    }

    /// A register.
    pub fn register(&self, reg: PhysReg) -> String {
        let table = self.table;
        let part = |(index, part)| {
            format!("{} ${}", table.sub_index_name(index), table.register_name(part))
        };
        let reserved = match self.subtarget.reserved(reg) {
            Reserved::Yes => "yes",
            Reserved::Depends => "in some functions",
            Reserved::No => "",
        };
        let classes = table.classes().filter(|&class| table.class_contains(class, reg));
        entry(
            format!("register ${}", table.register_name(reg)),
            [
                ("units", join(table.units(reg).map(|unit| unit.index()))),
                ("sub-registers", join(table.sub_registers(reg).map(part))),
                (
                    "overlaps",
                    self.outermost(
                        table.aliases(reg).into_iter().filter(|&other| !table.covers(reg, other)),
                    ),
                ),
                ("classes", join(classes.map(|class| table.class_name(class)))),
                ("reserved", reserved.to_owned()),
                ("constant", join(table.is_constant(reg).then_some("yes"))),
            ],
        )
    }

    /// A class.
    pub fn class(&self, class: Class) -> String {
        let table = self.table;
        let subs = table.sub_classes(class).filter(|&sub| sub != class);
        let (weight, sets) = table.class_pressure(class);
        let set = |set| {
            format!("{weight} of {} in {}", table.pressure_limit(set), table.pressure_set_name(set))
        };
        entry(
            format!("class {}", table.class_name(class)),
            [
                ("bits", table.class_bits(class).to_string()),
                (
                    "spill",
                    format!(
                        "{} bytes, aligned to {}",
                        table.spill_size(class),
                        table.spill_alignment(class)
                    ),
                ),
                ("allocatable", if table.is_allocatable(class) { "yes" } else { "no" }.to_owned()),
                ("lanes", format!("{:#x}", table.class_lanes(class))),
                ("registers", self.registers(table.members(class))),
                ("sub-classes", join(subs.map(|sub| table.class_name(sub)))),
                ("pressure", join(sets.map(set))),
            ],
        )
    }

    /// A sub-register index.
    pub fn sub_index(&self, index: SubIndex) -> String {
        entry(
            format!("sub-register index {}", self.table.sub_index_name(index)),
            [
                ("first bit", join(self.table.sub_index_offset(index))),
                ("bits", join(self.table.sub_index_bits(index))),
                ("lanes", format!("{:#x}", self.table.sub_index_lanes(index))),
            ],
        )
    }

    /// A call mask.
    pub fn mask(&self, mask: RegMask) -> String {
        let preserved = self.outermost(self.table.preserved(mask));
        entry(format!("call mask {}", self.table.mask_name(mask)), [("preserves", preserved)])
    }

    /// A CPU.
    pub fn cpu(&self, cpu: &str) -> String {
        let (features, tuning) = (self.table.cpu_features(cpu), self.table.tuning_features(cpu));
        entry(format!("cpu {cpu}"), [("features", join(features)), ("tuning", join(tuning))])
    }

    /// A feature.
    pub fn feature(&self, feature: &str) -> String {
        let implied = self.table.implied_features(feature).filter(|&other| other != feature);
        entry(format!("feature {feature}"), [("implies", join(implied))])
    }
}
