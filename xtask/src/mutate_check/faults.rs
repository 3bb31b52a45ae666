//! The kinds of fault.

use fastrand::Rng;
use mirlathe_ir::{
    Flow, Function, Inst, InstData, Operand, OperandKind, Place, Reg, RegFlags, StackKind,
};
use mirlathe_semantics::aarch64::sve::{self, ElementSize};
use mirlathe_targets::{Properties, Subtarget};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub(crate) enum Fault {
    /// A use reads another register.
    Register,
    /// A copy is dropped.
    Copy,
    /// A reload is dropped.
    Reload,
    /// The slots of two reloads are swapped.
    Slots,
    /// An immediate is changed.
    Immediate,
    /// A branch has the opposite condition.
    Condition,
    /// A store moves past a load.
    Order,
    /// A callee-saved register is overwritten before a return.
    CalleeSaved,
    /// A PTRUE has another size.
    Ptrue,
    /// A vector instruction or a store moves above the write that gives its lanes back.
    ExecMask,
}

struct Mutator<'a> {
    function: &'a mut Function,
    subtarget: &'a Subtarget,
    random: &'a mut Rng,
}

impl Fault {
    /// Those that can be made in SSA form, or in a frame that is laid out, and that later passes do not remove.
    pub(super) const LATE: [Fault; 5] =
        [Fault::Register, Fault::Copy, Fault::Immediate, Fault::Condition, Fault::Order];

    /// Makes one such fault in `function`, if it has a place for one.
    pub(super) fn inject(
        self,
        function: &mut Function,
        subtarget: &Subtarget,
        random: &mut Rng,
    ) -> Option<()> {
        let mut mutator = Mutator { function, subtarget, random };
        match self {
            Fault::Register => mutator.other_register(),
            Fault::Copy => mutator.drop_one(|mutator, data| {
                data.opcode == "COPY"
                    || mutator.subtarget.describe(data).is_some_and(|it| it.as_move(data).is_some())
            }),
            Fault::Reload => mutator.drop_one(Mutator::is_reload),
            Fault::Slots => mutator.swap_slots(),
            Fault::Immediate => mutator.other_immediate(),
            Fault::Condition => mutator.invert(),
            Fault::Order => mutator.reorder(),
            Fault::CalleeSaved => mutator.clobber(),
            Fault::Ptrue => mutator.resize(),
            Fault::ExecMask => mutator.delay_restore(),
        }?;
        // Stale flags would give the fault away to the verifier.
        let insts: Vec<Inst> = function.layout().all_insts().collect();
        for inst in insts {
            function[inst].regs_mut().for_each(|operand| operand.flags.remove(RegFlags::KILLED));
        }
        Some(())
    }
}

impl Mutator<'_> {
    fn pick(&mut self, wanted: impl Fn(&Self, &InstData) -> bool) -> Option<Inst> {
        let all: Vec<Inst> = self
            .function
            .layout()
            .all_insts()
            .filter(|&inst| wanted(self, &self.function[inst]))
            .collect();
        self.random.choice(all)
    }

    fn has(&self, data: &InstData, properties: Properties) -> bool {
        self.subtarget.opcode(data).is_some_and(|opcode| opcode.is(properties))
    }

    fn is_reload(&self, data: &InstData) -> bool {
        let access = self.subtarget.describe(data).and_then(|it| it.stack_access(data));
        access.is_some_and(|access| {
            !access.is_store && self.function[access.object].kind == StackKind::SpillSlot
        })
    }

    fn drop_one(&mut self, wanted: impl Fn(&Self, &InstData) -> bool) -> Option<()> {
        self.pick(wanted).map(|inst| self.function.remove_inst(inst))
    }

    /// The new register is one of the class that the block has written since its last call.
    fn other_register(&mut self) -> Option<()> {
        let inst = self.pick(|_, data| {
            data.regs().any(|(_, operand)| operand.is_use() && !operand.is_implicit())
        })?;
        let (function, table) = (&*self.function, self.subtarget.table()?);
        let uses = function[inst].regs().filter(|(_, operand)| {
            operand.is_use() && !operand.is_implicit() && !operand.is_undef()
        });
        let (index, old) = self
            .random
            .choice(uses.map(|(index, operand)| (index, operand.reg)).collect::<Vec<_>>())?;
        let bits = |reg: Reg| match reg {
            Reg::Virt(vreg) => Some(table.class_bits(table.class(function[vreg].class?.as_str())?)),
            _ => Some(table.class_bits(table.minimal_class(self.subtarget.physical(reg)?)?)),
        };
        let width = bits(old)?;
        let earlier = std::iter::successors(function.layout().prev_inst(inst), |&inst| {
            function.layout().prev_inst(inst)
        });
        let earlier = earlier
            .map(|inst| &function[inst])
            .take_while(|data| !self.has(data, Properties::CALL));
        let is_like = |&reg: &Reg| {
            reg != old
                && reg.as_virt().is_some() == old.as_virt().is_some()
                && bits(reg) == Some(width)
        };
        let written: Vec<Reg> = earlier
            .filter_map(|data| data.reg(0).filter(|def| def.is_def()))
            .map(|def| def.reg)
            .filter(is_like)
            .collect();
        self.function[inst].operands[index].as_reg_mut()?.reg = self.random.choice(written)?;
        Some(())
    }

    fn swap_slots(&mut self) -> Option<()> {
        let first = self.pick(Self::is_reload)?;
        let slot = |data: &InstData| {
            data.operands.iter().position(|operand| matches!(operand.kind, OperandKind::Stack(_)))
        };
        let model = self.function[first].clone();
        let index = slot(&model)?;
        let second = self.pick(|own, data| {
            own.is_reload(data)
                && data.opcode == model.opcode
                && data.operands[index] != model.operands[index]
        })?;
        let other = self.function[second].clone();
        for (inst, from) in [(first, other), (second, model)] {
            (self.function[inst].operands[index], self.function[inst].memory) =
                (from.operands[index].clone(), from.memory);
        }
        Some(())
    }

    fn other_immediate(&mut self) -> Option<()> {
        let special = Properties::TERMINATOR
            | Properties::CALL
            | Properties::TARGET_INDEPENDENT
            | Properties::SIDE_EFFECTS;
        let is_number = |operand: &Operand| operand.as_imm().is_some();
        let inst = self.pick(|own, data| {
            !own.has(data, special)
                && data.memory.is_empty()
                && data.operands.iter().any(is_number)
                && !data.opcode.as_str().starts_with("ADJ")
        })?;
        let operand =
            self.function[inst].operands.iter_mut().rfind(|operand| is_number(operand))?;
        *operand = Operand::imm(operand.as_imm()? ^ 1);
        Some(())
    }

    fn invert(&mut self) -> Option<()> {
        let inst = self.pick(|own, data| own.subtarget.inverted(data).is_some())?;
        self.function[inst] = self.subtarget.inverted(&self.function[inst])?;
        Some(())
    }

    /// Moves a store down past a load, or up above one, as far as registers allow.
    fn reorder(&mut self) -> Option<()> {
        let store = self.pick(|own, data| {
            own.has(data, Properties::MAY_STORE)
                && !own.has(data, Properties::CALL | Properties::MAY_LOAD)
        })?;
        let (function, table, down) =
            (&*self.function, self.subtarget.table()?, self.random.bool());
        let step = |&inst: &Inst| {
            if down { function.layout().next_inst(inst) } else { function.layout().prev_inst(inst) }
        };
        let inputs: Vec<_> = function[store]
            .regs()
            .filter_map(|(_, operand)| self.subtarget.physical(operand.reg))
            .collect();
        let writes_input = |data: &InstData| {
            let mut defs = data
                .regs()
                .filter(|(_, operand)| operand.is_def())
                .filter_map(|(_, def)| self.subtarget.physical(def.reg));
            defs.any(|def| inputs.iter().any(|&input| table.overlap(def, input)))
        };
        let passed = std::iter::successors(step(&store), step).take_while(|&inst| {
            !writes_input(&function[inst])
                && !self.has(
                    &function[inst],
                    Properties::CALL | Properties::TERMINATOR | Properties::SIDE_EFFECTS,
                )
        });
        let loads = passed.filter(|&inst| self.has(&function[inst], Properties::MAY_LOAD));
        let loads: Vec<Inst> = loads.take(3).collect();
        let load = self.random.choice(loads)?;
        self.function.move_inst(store, if down { Place::After(load) } else { Place::Before(load) });
        Some(())
    }

    fn clobber(&mut self) -> Option<()> {
        let exit = self.pick(|own, data| own.has(data, Properties::RETURN))?;
        let (table, saved) = (self.subtarget.table()?, self.subtarget.callee_saved()?);
        let (victim, source) = (*self.random.choice(saved)?, *self.random.choice(saved)?);
        let bits = |reg| table.minimal_class(reg).map(|class| table.class_bits(class));
        let [to, from] = [victim, source].map(|reg| Reg::phys(table.register_name(reg)));
        (victim != source && bits(victim) == bits(source)).then_some(())?;
        self.function.insert_inst(
            Place::Before(exit),
            InstData::new("COPY", [Operand::def(to), Operand::using(from)]),
        );
        Some(())
    }

    fn resize(&mut self) -> Option<()> {
        let inst = self.pick(|_, data| sve::ptrue_size(data).is_some())?;
        let others =
            ElementSize::ALL.into_iter().filter(|size| self.function[inst].opcode != size.ptrue());
        self.function[inst].opcode = self.random.choice(others.collect::<Vec<_>>())?.ptrue().into();
        Some(())
    }

    /// The lanes that a join gives back then miss a store, or a value that is read later in the block.
    fn delay_restore(&mut self) -> Option<()> {
        let is_mask = |operand: Option<&mirlathe_ir::RegOperand>| {
            operand
                .and_then(|reg| reg.reg.as_phys())
                .is_some_and(|name| name.as_str().starts_with("exec"))
        };
        let restore = self
            .pick(|_, data| data.opcode.as_str().starts_with("S_OR_B") && is_mask(data.reg(0)))?;
        let function = &*self.function;
        let later = |inst: Inst| {
            std::iter::successors(function.layout().next_inst(inst), |&inst| {
                function.layout().next_inst(inst)
            })
        };
        let is_read = |inst: Inst, reg: Reg| {
            later(inst).any(|user| {
                function[user].regs().any(|(_, operand)| operand.is_use() && operand.reg == reg)
            })
        };
        let matters = |&inst: &Inst| {
            let result = function[inst].reg(0).filter(|def| {
                def.is_def()
                    && def.reg.as_phys().is_some_and(|name| name.as_str().starts_with("vgpr"))
            });
            function[inst].opcode.as_str().contains("_STORE_")
                || result.is_some_and(|def| is_read(inst, def.reg))
                    && function[inst].opcode != "IMPLICIT_DEF"
        };
        let saved = function[restore].reg(2)?.reg;
        let keeps_mask = |&inst: &Inst| {
            let writes = |reg: &mirlathe_ir::RegOperand| {
                reg.is_def()
                    && (is_mask(Some(reg))
                        || self
                            .subtarget
                            .physical(reg.reg)
                            .zip(self.subtarget.physical(saved))
                            .zip(self.subtarget.table())
                            .is_some_and(|((a, b), table)| table.overlap(a, b)))
            };
            !function[inst].regs().any(|(_, reg)| writes(reg))
                && self.subtarget.is_terminator(&function[inst]) == Some(false)
        };
        let victim = self.random.choice(
            later(restore).take_while(keeps_mask).filter(matters).take(4).collect::<Vec<_>>(),
        )?;
        self.function.move_inst(restore, Place::After(victim));
        Some(())
    }
}
