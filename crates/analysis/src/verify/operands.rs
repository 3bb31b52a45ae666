//! Each instruction against its entry in the table.

use mirlathe_ir::{Inst, MemFlags, OperandKind, Reg, RegFlags, RegOperand, Symbol};
use mirlathe_targets::{Misfit, Opcode, Properties, Reserved, Table};

use super::classes::PartCache;
use super::{Fix, Rule, Subject, Verifier};

impl Verifier<'_> {
    pub(super) fn operands(&mut self) {
        let function = self.function;
        let mut cache = PartCache::default();
        for inst in function.layout().all_insts() {
            self.ties(inst);
            self.inline_asm(inst);
            for (index, operand) in function[inst].regs() {
                self.register_flags((inst, index), operand);
            }
            let Some(opcode) = self.opcode(inst) else { continue };
            for misfit in self.subtarget.misfits(opcode, &function[inst]) {
                self.misfit(inst, opcode, misfit);
                self.remedy(inst, opcode.table(), misfit);
            }
            for (index, operand) in function[inst].regs() {
                self.class((inst, index), operand, opcode, &mut cache);
            }
            self.parts(inst, opcode.table());
            self.types(inst, opcode);
            self.memory(inst);
        }
    }

    fn misfit(&mut self, inst: Inst, opcode: Opcode, misfit: Misfit) {
        let table = opcode.table();
        let takes = || format!("{} takes {}", opcode.name(), opcode.operands().len());
        let missing =
            |word, reg| format!("{} needs `{word} ${}`", opcode.name(), table.register_name(reg));
        let release = || format!("not in the table of LLVM {}", table.llvm_version());
        let mut whole =
            |summary, detail| self.report(Rule::OperandCount, Subject::Inst(inst), summary, detail);
        let (rule, index, summary, detail) = match misfit {
            Misfit::TooFew(count) => {
                return whole("too few operands", format!("{}, and has {count}", takes()));
            }
            Misfit::MissingUse(reg) => {
                return whole("an implicit operand is missing", missing("implicit", reg));
            }
            Misfit::MissingDef(reg) => {
                return whole("an implicit operand is missing", missing("implicit-def", reg));
            }
            Misfit::Extra(index) => (Rule::OperandCount, index, "too many operands", takes()),
            Misfit::NotADef(index) => {
                (Rule::OperandKind, index, "a result is needed here", String::new())
            }
            Misfit::NotAUse(index) => {
                (Rule::OperandKind, index, "an input is written as a result", String::new())
            }
            Misfit::NotARegister(index) => {
                (Rule::OperandKind, index, "a register is needed here", String::new())
            }
            Misfit::NotAnImmediate(index) => {
                (Rule::OperandKind, index, "no register may stand here", String::new())
            }
            Misfit::UnknownRegister(index, _) => {
                (Rule::Reference, index, "there is no such register", release())
            }
            Misfit::UnknownSubIndex(index, _) => {
                (Rule::Reference, index, "there is no such sub-register index", release())
            }
            Misfit::UnknownMask(index, _) => {
                (Rule::Reference, index, "there is no such call mask", release())
            }
        };
        self.report_operand(rule, (inst, index), summary, &detail);
    }

    fn remedy(&mut self, inst: Inst, table: Table, misfit: Misfit) {
        let add = |reg, flags| Fix::AddImplicit(inst, table.register_name(reg).into(), flags);
        match misfit {
            Misfit::MissingUse(reg) => self.offer(add(reg, RegFlags::IMPLICIT)),
            Misfit::MissingDef(reg) => self.offer(add(reg, RegFlags::IMPLICIT | RegFlags::DEF)),
            Misfit::UnknownRegister(_, name) => self.suggest_register(table, name),
            Misfit::UnknownSubIndex(_, name) => {
                self.suggest(name.as_str(), table.sub_indices().map(|it| table.sub_index_name(it)));
            }
            Misfit::UnknownMask(_, name) => {
                self.suggest(name.as_str(), table.masks().map(|it| table.mask_name(it)));
            }
            _ => {}
        }
    }

    fn register_flags(&mut self, at: (Inst, usize), operand: &RegOperand) {
        let has = |flag| operand.flags.contains(flag);
        let is_reserved = || {
            let reg = self.subtarget.physical(operand.reg);
            reg.is_some_and(|reg| self.subtarget.reserved(reg) == Reserved::Yes)
        };
        let summary = match operand.reg {
            _ if operand.is_def() && has(RegFlags::KILLED) => "a result cannot be `killed`",
            _ if operand.is_use() && has(RegFlags::DEAD) => "an input cannot be `dead`",
            Reg::Phys(_) if has(RegFlags::RENAMABLE) && is_reserved() => {
                "a reserved register cannot be `renamable`"
            }
            Reg::Phys(_) if operand.subreg.is_some() => {
                "a physical register takes no sub-register index"
            }
            Reg::Virt(_) if operand.is_def() && operand.is_undef() && operand.subreg.is_none() => {
                "an `undef` result needs a sub-register index"
            }
            _ => return,
        };
        self.report_operand(Rule::OperandKind, at, summary, "");
    }

    fn ties(&mut self, inst: Inst) {
        let data = &self.function[inst];
        let opcode = self.opcode(inst);
        for (def, index) in opcode.into_iter().flat_map(Opcode::ties) {
            if index < data.operands.len() && data.reg(index).is_none() {
                let summary = "a tied operand must be a register";
                self.report_operand(
                    Rule::Tie,
                    (inst, index),
                    summary,
                    &format!("it is tied to operand {def}"),
                );
            }
        }
        let ties = self.subtarget.ties(data);
        for (nth, &(def, index)) in ties.iter().enumerate() {
            let Some(used) = data.reg(index) else { continue };
            let listed =
                opcode.and_then(|opcode| opcode.operand(index)).filter(|_| !used.is_implicit());
            let summary = match data.reg(def).filter(|defined| defined.is_def()) {
                None => "an operand is tied to one that is no result",
                Some(_) if ties[..nth].iter().any(|tie| tie.0 == def) => "a result is tied twice",
                Some(_)
                    if listed.is_some_and(|info| info.tied_to != Some(def))
                        && opcode.is_some_and(|op| !op.is(Properties::VARIADIC)) =>
                {
                    "the opcode has no such tie"
                }
                Some(defined)
                    if listed.is_some()
                        && used
                            .reg
                            .as_phys()
                            .zip(defined.reg.as_phys())
                            .is_some_and(|(a, b)| a != b) =>
                {
                    "tied operands name different registers"
                }
                Some(_) => continue,
            };
            self.report_operand(
                Rule::Tie,
                (inst, index),
                summary,
                &format!("it is tied to operand {def}"),
            );
        }
    }

    /// The instructions that put a register together.
    fn parts(&mut self, inst: Inst, table: Table) {
        let data = &self.function[inst];
        let bits = |name: Symbol| table.sub_index_bits(table.sub_index(name.as_str())?);
        let overflows = || {
            let OperandKind::SubRegIndex(part) = data.operands.get(3)?.kind else { return None };
            let value = data.reg(2)?;
            let whole = || Some(table.class_bits(self.class_of(table, value.reg.as_virt()?)?));
            Some(value.subreg.map_or_else(whole, bits)? > bits(part)?)
        };
        if data.opcode == "INSERT_SUBREG" && overflows() == Some(true) {
            let summary = "the value is larger than the sub-register that it goes into";
            self.report_operand(Rule::OperandClass, (inst, 2), summary, "");
        } else if data.opcode == "REG_SEQUENCE" && data.operands.len().is_multiple_of(2) {
            let summary = "a REG_SEQUENCE needs pairs of a register and a sub-register index";
            self.report(Rule::OperandCount, Subject::Inst(inst), summary, "");
        }
    }

    fn inline_asm(&mut self, inst: Inst) {
        let data = &self.function[inst];
        if !data.is_inline_asm() {
            return;
        }
        let end = data.asm_groups().last().map_or(2, |group| group.operands.end);
        if data.imm(1).is_none() || data.imm(end).is_some() {
            let summary = "inline asm lacks operands that it announces";
            self.report(Rule::OperandCount, Subject::Inst(inst), summary, "");
        }
    }

    fn memory(&mut self, inst: Inst) {
        let data = &self.function[inst];
        if data.memory.is_empty() || data.is_inline_asm() {
            return;
        }
        let is_head = self.function.in_bundle(inst) && !data.bundled;
        if is_head && data.opcode != "BUNDLE" {
            let summary =
                "llc cannot read memory operands on a bundle's head, unless that is BUNDLE";
            self.report(Rule::Bundle, Subject::Inst(inst), summary, "");
        }
        let members = self.function.bundle(inst).take(if is_head { usize::MAX } else { 1 });
        let properties = members.fold(Properties::empty(), |all, member| {
            let known = self.opcode(member).filter(|_| !self.function[member].is_inline_asm());
            all | known.map_or(Properties::all(), Opcode::properties)
        });
        let needs = [
            (
                MemFlags::LOAD,
                Properties::MAY_LOAD,
                "a memory operand loads, and the opcode does not",
            ),
            (
                MemFlags::STORE,
                Properties::MAY_STORE,
                "a memory operand stores, and the opcode does not",
            ),
        ];
        for (flag, property, summary) in needs {
            if data.memory.iter().any(|access| access.flags.contains(flag))
                && !properties.contains(property)
            {
                self.report(Rule::OperandKind, Subject::Inst(inst), summary, "");
            }
        }
    }
}
