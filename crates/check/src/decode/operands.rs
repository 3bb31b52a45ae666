//! The inputs and outputs that an operation's operands stand for.

use mirlathe_ir::{Operand, OperandKind, Reg, RegOperand};
use mirlathe_semantics::{Constraint, Effects, Meaning};
use mirlathe_targets::{PhysReg, Properties};

use super::decoder::{Decoded, Decoder};
use super::draft::Draft;
use super::location::{contents, literal, physical, slice, undefined};
use super::registers::preserves;
use crate::claims::is_address;
use crate::code::Known;
use crate::program::*;
use crate::shape::Arg;
use crate::verdict::Side;

fn fixed(text: &str) -> Arg {
    Arg::Fixed(OperandKind::Other(text.into()).into())
}

/// Whether the instruction's encoding leaves operand `index` out. x86 writes the registers that a
/// function returns as if they were explicit.
pub(super) fn is_implied(known: &Known, index: usize) -> bool {
    let is_result = known.opcode.is(Properties::RETURN)
        && !known.opcode.is(Properties::TARGET_INDEPENDENT)
        && index >= known.opcode.operands().len();
    known.data.reg(index).is_some_and(|it| it.is_implicit() || is_result && it.is_use())
}

impl Decoder<'_> {
    pub(super) fn explicit(&mut self, draft: &mut Draft, known: &Known, index: usize) -> Decoded {
        let (operand, is_asm) = (&known.data.operands[index], known.data.is_inline_asm());
        let is_plain = operand.target_flags.is_none();
        let arg = match operand.kind {
            OperandKind::Reg(_) if !is_plain => {
                return self.doubt("a register has target flags");
            }
            OperandKind::Reg(RegOperand { reg: Reg::None, .. }) => {
                Arg::Fixed(Operand::using(Reg::None))
            }
            OperandKind::Reg(ref reg) => self.explicit_register(draft, known, index, reg)?,
            OperandKind::Block(block) => {
                operand
                    .target_flags
                    .into_iter()
                    .for_each(|flags| draft.note("target-flags", flags));
                match known.opcode.is(Properties::TERMINATOR) || is_asm {
                    true => fixed("a block"),
                    false => Arg::Input(draft.input(
                        literal(Literal::Address(block), 1),
                        Some(index),
                        false,
                    )),
                }
            }
            // `Contracts` compares masks.
            _ if operand.is_register_mask() && is_plain => fixed("a register mask"),
            // A directive whose label has no name.
            OperandKind::Other(text) if known.data.opcode == "CFI_INSTRUCTION" => {
                fixed(text.as_str())
            }
            // The place in the source, for the assembler's messages.
            OperandKind::Metadata(_) if is_asm => return Ok(()),
            OperandKind::Other(text) if is_asm && is_address(text) => return Ok(()),
            _ => match self.identities.operand(self.side, operand) {
                Some(common) => Arg::Fixed(common),
                None => {
                    let text = self.function.show_operand(operand);
                    return self.doubt(format!("the operand `{text}` is not understood"));
                }
            },
        };
        draft.shape.args.push(arg);
        Ok(())
    }

    fn explicit_register(
        &mut self,
        draft: &mut Draft,
        known: &Known,
        index: usize,
        operand: &RegOperand,
    ) -> Decoded<Arg> {
        let location =
            self.locate_as(operand, known.opcode.operand(index).and_then(|info| info.class))?;
        draft.explicit.push(location.place.clone());
        if let Some(vreg) = operand.reg.as_virt().filter(|_| known.opcode.is(Properties::GENERIC)) {
            let data = &self.function[vreg];
            draft.note("type", data.ty.map_or("".into(), |ty| ty.0));
            // A bank says how a value is held, and with waves also whether each lane has its own.
            data.class
                .filter(|_| self.machine.waves().is_some())
                .into_iter()
                .for_each(|it| draft.note("bank", it));
        } else if known.opcode.is(Properties::TARGET_INDEPENDENT) && !known.data.is_inline_asm() {
            // No class tells how much of the register it takes.
            draft.note("bits", location.place.width().to_string().as_str());
        }
        if location.is_zero
            && known.footprint.constraints.contains(&Constraint::ZeroIsSpecial(index))
        {
            draft.note("zero register", index.to_string().as_str());
        }
        if let Some(name) = operand
            .reg
            .as_phys()
            .filter(|_| operand.is_undef() && known.opcode.is(Properties::RETURN))
        {
            // llc calls the link register `undef` where it is only not listed as live.
            draft.note("returns through", name);
        }
        if operand.is_def() {
            let nth = draft.output(self.destination(&location));
            draft.writes.push((index, location));
            return Ok(Arg::Output(nth));
        }
        let input = draft.input(
            self.read(&known.data, operand, &location)?,
            Some(index),
            location.place.per_lane,
        );
        draft.inputs[input].partial = known.footprint.partial_read(index).cloned();
        Ok(Arg::Input(input))
    }

    fn narrowed(&self, operand: &RegOperand) -> RegOperand {
        let mut narrowed = *operand;
        narrowed.reg =
            self.machine.waves().map_or(operand.reg, |waves| waves.narrowed(operand.reg));
        narrowed
    }

    fn is_among(&self, reg: Reg, mut listed: impl Iterator<Item = PhysReg>) -> bool {
        listed.any(|listed| {
            let whole = Reg::phys(self.geometry.table.register_name(listed));
            self.machine.waves().map_or(whole, |waves| waves.narrowed(whole)) == reg
        })
    }

    /// The allocator adds implicit uses of the larger registers around explicit ones, which only keep
    /// those live. All others are inputs.
    pub(super) fn implicit_uses(&mut self, draft: &mut Draft, known: &Known) -> Decoded {
        let (data, opcode) = (&*known.data, known.opcode);
        let is_open = opcode.is(Properties::CALL | Properties::RETURN) || data.is_inline_asm();
        let mut uses = Vec::new();
        for (index, operand) in data
            .regs()
            .filter(|&(at, it)| it.is_use() && it.reg != Reg::None && is_implied(known, at))
        {
            let operand = self.narrowed(operand);
            uses.push((index, operand, self.locate(&operand)?));
        }
        let is_conditional =
            |index: usize| known.footprint.write(index).is_some_and(|it| it.is_conditional);
        let mut keeps_old = false;
        for (index, result) in
            draft.writes.clone().iter().filter(|(index, _)| is_conditional(*index))
        {
            let tied = uses.iter().find(|(_, it, _)| {
                it.tied_def == Some(*index as u16)
                    && it.subreg.is_none()
                    && it.reg.as_virt().is_some()
            });
            let is_said = uses
                .iter()
                .any(|(_, it, location)| !it.is_undef() && location.place.overlaps(&result.place));
            let is_read_by_tie = known.footprint.constraints.iter().any(|it| {
                matches!(*it, Constraint::Tied { def, input }
                    if def == *index && data.reg(input).is_some_and(RegOperand::reads))
            });
            let from = match tied.filter(|(_, _, location)| !location.place.overlaps(&result.place))
            {
                Some((_, operand, location)) => self.read(data, operand, location)?,
                None if is_said || result.whole == 0 => contents(&result.place),
                None => undefined(result.place.width()),
            };
            if self.side == Side::After && result.whole == 0 && !is_said && !is_read_by_tie {
                self.forget(Some(self.inst), result.place.clone());
            }
            let input = draft.input(from, None, false);
            // LLVM leaves the use out where it holds the old value to be dead.
            draft.inputs[input].may_be_idle = !is_said && tied.is_none();
            draft.shape.implicit.push((input, Some("the old value".into())));
            keeps_old = true;
        }
        for (index, operand, location) in uses {
            let is_listed = self.is_among(operand.reg, opcode.implicit_uses());
            let is_tied = operand.tied_def.is_some();
            let is_around = draft.explicit.iter().any(|place| place.overlaps(&location.place));
            let is_lanes = known.footprint.lanes.is_some()
                && self.active_mask().is_some_and(|it| it.overlaps(&location.place));
            if is_lanes || keeps_old && is_tied || is_around && !(is_listed || is_open || is_tied) {
                continue;
            }
            let input = draft.input(
                self.read(data, &operand, &location)?,
                Some(index),
                location.place.per_lane,
            );
            let is_volatile =
                |part: &Part| self.registers.volatile.iter().any(|&it| part.cell == Cell::Reg(it));
            draft.inputs[input].may_be_idle =
                !(is_listed || is_open || is_tied) || location.place.parts.iter().any(is_volatile);
            draft.inputs[input].partial = known.footprint.partial_read(index).cloned();
            draft.shape.implicit.push((input, operand.reg.as_phys().filter(|_| !is_tied)));
        }
        Ok(())
    }

    pub(super) fn implicit_defs(&mut self, draft: &mut Draft, known: &Known) -> Decoded {
        let results: Vec<Place> =
            draft.writes.iter().map(|(_, location)| location.place.clone()).collect();
        let is_open = known.opcode.is(Properties::CALL) || known.data.is_inline_asm();
        for (index, operand) in known
            .data
            .regs()
            .filter(|(_, it)| it.is_def() && it.is_implicit() && it.reg != Reg::None)
        {
            let operand = &self.narrowed(operand);
            let location = self.locate(operand)?;
            let is_listed = self.is_among(operand.reg, known.opcode.implicit_defs());
            let is_around = |place: &Place| {
                place.parts.iter().any(|a| location.place.parts.iter().any(|b| a.cell == b.cell))
            };
            let mut written = results.iter().chain(draft.outputs.iter().map(|(_, place)| place));
            let is_known = written.any(|place| place.overlaps(&location.place));
            if let Meaning::ClearsFrom(offset) = known.meaning {
                let upper = Part {
                    offset,
                    width: location.room.saturating_sub(offset),
                    ..location.place.parts[0]
                };
                self.fill(Place::of(upper, false), Literal::Zero);
            } else if is_listed || !results.iter().any(is_around) && (!is_known || is_open) {
                let whole = self.destination(&location);
                let kept = known.footprint.write(index).map_or(0..0, |write| write.kept.clone());
                let mut place = slice(&whole, 0, kept.start);
                place.parts.extend(slice(&whole, kept.end, u32::MAX).parts);
                draft
                    .outputs
                    .extend(operand.reg.as_phys().map(|name| (Output::Named(name), place)));
                draft.writes.push((index, location));
            }
        }
        Ok(())
    }

    /// The registers that it may read and write though no operand names them.
    pub(super) fn unnamed_registers(&mut self, draft: &mut Draft, known: &Known) {
        let (registers, table, footprint) = (self.registers, self.machine.table, &known.footprint);
        let mut written: Vec<PhysReg> = Vec::new();
        if footprint.has(Effects::UNNAMED_REGISTERS) {
            self.is_imprecise(|| {
                format!("{} may touch registers that it does not name", known.data.opcode)
            });
            written.extend(
                registers.containers.iter().filter(|&&it| !self.locate_physical(it).is_constant),
            );
            for &reg in &written {
                let input = draft.input(contents(&physical(self.geometry, reg)), None, false);
                draft.shape.implicit.push((input, Some(table.register_name(reg).into())));
            }
        } else if footprint.has(Effects::CALL) || known.data.is_inline_asm() {
            let mask = known.data.operands.iter().find(|it| it.is_register_mask());
            let is_changed = |&&reg: &&PhysReg| {
                let is_mode = self.machine.roles().fp_environment.contains(table, reg);
                is_mode
                    || footprint.has(Effects::CALL)
                        && !mask.is_some_and(|it| preserves(table, &it.kind, reg))
            };
            written.extend(registers.volatile.iter().filter(is_changed));
        }
        written.extend(footprint.constraints.iter().filter_map(|constraint| match *constraint {
            Constraint::Clobbers(reg) => Some(reg),
            _ => None,
        }));
        // They come first, so that what an operand defines takes their place.
        let outputs = written.into_iter().map(|reg| {
            (Output::Named(table.register_name(reg).into()), physical(self.geometry, reg))
        });
        draft.outputs.splice(0..0, outputs);
    }
}
