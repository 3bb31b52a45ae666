//! The changes that aim at each rule. They know nothing of whether the result is valid.

use fastrand::Rng;
use mirlathe_analysis::verify::Rule;
use mirlathe_ir::*;
use mirlathe_targets::{Properties, Subtarget};

pub(super) struct Mutator<'a> {
    pub(super) function: &'a mut Function,
    pub(super) subtarget: &'a Subtarget,
    pub(super) rng: &'a mut Rng,
}

fn is_virtual(operand: &RegOperand) -> bool {
    operand.reg.as_virt().is_some()
}

fn is_physical(operand: &RegOperand) -> bool {
    operand.reg.as_phys().is_some()
}

impl Mutator<'_> {
    /// `None` if the function has no place for the change that was drawn.
    pub(super) fn apply(&mut self, rule: Rule) -> Option<()> {
        let way = self.rng.usize(..12);
        match rule {
            Rule::OperandCount => self.operand_count(way % 2),
            Rule::OperandKind => self.operand_kind(way % 3),
            Rule::OperandClass => self.operand_class(way % 3),
            Rule::Tie => self.tie(),
            Rule::Type => self.generic_type(),
            Rule::Ssa => self.ssa(way % 3),
            Rule::Phi => self.phi(way % 3),
            Rule::TerminatorOrder => self.terminator_order(),
            Rule::Successors => self.successors(way % 4),
            Rule::Liveness => self.liveness(way % 3),
            Rule::LiveIn => self.live_in(way % 2),
            Rule::Bundle => self.bundle(way % 3),
            Rule::CallFrame => self.call_frame(way % 3),
            Rule::Reference => self.reference(way % 4),
            Rule::Property => {
                use Property::*;
                let property = [Ssa, NoPhis, NoVRegs, Selected][way % 4];
                (!self.function.has(property)).then(|| self.function.declare(property, true))
            }
            _ => None,
        }
    }

    fn inst(&mut self, wanted: impl Fn(&InstData) -> bool) -> Option<Inst> {
        let all = self.function.layout().all_insts().filter(|&inst| wanted(&self.function[inst]));
        self.rng.choice(all.collect::<Vec<_>>())
    }

    fn block(&mut self) -> Option<Block> {
        self.rng.choice(self.function.layout().blocks().collect::<Vec<_>>())
    }

    fn operand(&mut self, wanted: impl Fn(&Operand) -> bool) -> Option<&mut Operand> {
        let inst = self.inst(|data| data.operands.iter().any(&wanted))?;
        let all = self.function[inst].operands.iter_mut().filter(|operand| wanted(operand));
        self.rng.choice(all.collect::<Vec<_>>())
    }

    fn register(&mut self, wanted: impl Fn(&RegOperand) -> bool) -> Option<&mut RegOperand> {
        self.operand(|operand| operand.as_reg().is_some_and(&wanted))?.as_reg_mut()
    }

    fn operand_count(&mut self, way: usize) -> Option<()> {
        let inst = self.inst(|data| !data.operands.is_empty())?;
        let data = &mut self.function[inst];
        let index = self.rng.usize(..data.operands.len());
        match way {
            0 => drop(data.remove_operand(index)),
            _ => data.operands.insert(index, data.operands[index].clone()),
        }
        Some(())
    }

    fn operand_kind(&mut self, way: usize) -> Option<()> {
        let reg = self.register(|operand| operand.is_use())?.reg;
        match way {
            0 => {
                *self.operand(|it| it.as_reg().is_some_and(|reg| !reg.is_implicit()))? =
                    Operand::imm(1)
            }
            1 => {
                *self.operand(|it| it.as_imm().is_some())? = Operand::register(reg, RegFlags::UNDEF)
            }
            _ => {
                let operand = self.register(|it| !it.is_implicit())?;
                operand.flags = !operand.flags & RegFlags::DEF;
            }
        }
        Some(())
    }

    fn operand_class(&mut self, way: usize) -> Option<()> {
        let table = self.subtarget.table()?;
        match way {
            0 => {
                let other = self.register(is_virtual)?.reg.as_virt()?;
                let vreg = self.register(is_virtual)?.reg.as_virt()?;
                self.function[vreg].class = self.function[other].class;
            }
            1 => {
                let reg = Reg::phys(table.register_name(self.rng.choice(table.registers())?));
                self.register(|it| is_physical(it) && !it.is_implicit())?.reg = reg;
            }
            _ => {
                let part = table.sub_index_name(self.rng.choice(table.sub_indices())?);
                self.register(|it| is_virtual(it) && it.is_use())?.subreg = Some(part.into());
            }
        }
        Some(())
    }

    fn tie(&mut self) -> Option<()> {
        let subtarget = self.subtarget;
        let inst = self.inst(|data| !subtarget.ties(data).is_empty())?;
        let (def, _) = subtarget.ties(&self.function[inst])[0];
        let table = subtarget.table()?;
        let class = table.minimal_class(subtarget.physical(self.function[inst].reg(def)?.reg)?)?;
        let other = table.register_name(self.rng.choice(table.members(class))?);
        self.function[inst].operands[def].as_reg_mut()?.reg = Reg::phys(other);
        Some(())
    }

    fn generic_type(&mut self) -> Option<()> {
        let [vreg, other] = [(); 2].map(|()| self.register(is_virtual)?.reg.as_virt());
        let (vreg, new) = (vreg?, self.function[other?].ty?);
        (self.function[vreg].ty? != new).then(|| self.function[vreg].ty = Some(new))
    }

    fn ssa(&mut self, way: usize) -> Option<()> {
        self.function.has(Property::Ssa).then_some(())?;
        let inst = self.inst(|data| data.reg(0).is_some_and(|it| it.is_def() && is_virtual(it)))?;
        let is_ordinary = |data: &InstData| !data.is_phi() && data.explicit_defs() > 0;
        let place = Place::Before(self.inst(is_ordinary)?);
        match way {
            0 => self.function.remove_inst(inst),
            1 => self.function.move_inst(inst, place),
            _ => drop(self.function.insert_inst(place, self.function[inst].clone())),
        }
        Some(())
    }

    fn phi(&mut self, way: usize) -> Option<()> {
        let (phi, block) = (self.inst(InstData::is_phi)?, self.block()?);
        let inputs: Vec<_> = self.function[phi].phi_inputs().collect();
        let (index, _) = self.rng.choice(inputs)?;
        match way {
            0 => drop(self.function[phi].operands.drain(index..index + 2)),
            1 => self.function[phi].operands[index + 1] = Operand::block(block),
            _ => {
                let own = self.function.layout().block_of(phi)?;
                let first =
                    self.function.layout().insts(own).find(|&it| !self.function[it].is_phi())?;
                self.function.move_inst(phi, Place::After(first));
            }
        }
        Some(())
    }

    fn terminator_order(&mut self) -> Option<()> {
        let block = self.block()?;
        let terminator = self.function.first_terminator(block, self.subtarget)?;
        let before = self.function.layout().prev_inst(terminator)?;
        self.function.move_inst(before, Place::End(block));
        Some(())
    }

    fn successors(&mut self, way: usize) -> Option<()> {
        let (block, other) = (self.block()?, self.block()?);
        if way == 3 {
            let inst = self.inst(|data| !data.is_phi() && data.blocks().next().is_some())?;
            *self.function[inst].operands.iter_mut().find(|it| it.as_block().is_some())? =
                Operand::block(other);
            return Some(());
        }
        let list = self.function.successors_mut(block, self.subtarget);
        let index = self.rng.choice(0..list.len())?;
        match way {
            0 => drop(list.remove(index)),
            1 => list[index].block = other,
            _ => list.push(Successor { block: other, ..list[index] }),
        }
        Some(())
    }

    fn liveness(&mut self, way: usize) -> Option<()> {
        match way {
            0 => {
                self.register(|it| {
                    is_physical(it) && it.is_use() && !it.flags.contains(RegFlags::KILLED)
                })?
                .flags |= RegFlags::KILLED
            }
            1 => {
                self.register(|it| {
                    is_physical(it) && it.is_def() && !it.flags.contains(RegFlags::DEAD)
                })?
                .flags |= RegFlags::DEAD
            }
            _ => {
                let inst =
                    self.inst(|data| data.reg(0).is_some_and(|it| it.is_def() && is_physical(it)))?;
                self.function.remove_inst(inst);
            }
        }
        Some(())
    }

    fn live_in(&mut self, way: usize) -> Option<()> {
        let block = self.block()?;
        if way == 0 {
            let index = self.rng.choice(0..self.function[block].live_ins.len())?;
            self.function[block].live_ins.remove(index);
        } else {
            let reg = self.register(is_physical)?.reg.as_phys()?;
            self.function[block].live_ins.push(LiveIn { reg, lanes: None });
        }
        Some(())
    }

    fn bundle(&mut self, way: usize) -> Option<()> {
        let member = self.inst(|data| data.bundled)?;
        match way {
            0 => {
                self.register(|it| it.flags.contains(RegFlags::INTERNAL))?.flags -=
                    RegFlags::INTERNAL
            }
            1 => self.function[member].bundled = false,
            _ => {
                let next =
                    self.function.layout().next_inst(self.function.bundle(member).last()?)?;
                self.function[next].bundled = true;
            }
        }
        Some(())
    }

    fn call_frame(&mut self, way: usize) -> Option<()> {
        let subtarget = self.subtarget;
        let either = Properties::CALL_FRAME_SETUP | Properties::CALL_FRAME_DESTROY;
        let inst =
            self.inst(|data| subtarget.opcode(data).is_some_and(|opcode| opcode.is(either)))?;
        match way {
            0 => self.function.remove_inst(inst),
            1 => drop(self.function.insert_inst(Place::Before(inst), self.function[inst].clone())),
            _ => self.function[inst].operands[0] = Operand::imm(self.function[inst].imm(0)? + 8),
        }
        Some(())
    }

    fn reference(&mut self, way: usize) -> Option<()> {
        let absent = IrName::new("absent");
        match way {
            0 => {
                let object = self.rng.choice(self.function.stack_objects())?;
                self.function[object].declared = false;
            }
            1 => {
                let block = self.block()?;
                self.function.detach_block(block);
            }
            2 => {
                self.operand(|it| matches!(it.kind, OperandKind::Global(..)))?.kind =
                    OperandKind::Global(absent, 0)
            }
            _ => {
                let inst = self.inst(|data| !data.memory.is_empty())?;
                self.function[inst].memory[0].pointer = Some(Pointer::IrValue(absent));
            }
        }
        Some(())
    }
}
