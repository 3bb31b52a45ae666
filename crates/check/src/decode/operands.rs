//! The inputs and outputs that an operation's operands stand for.

use mirlathe_ir::{InstData, Operand, OperandKind, Reg, RegFlags, RegOperand, Symbol};
use mirlathe_targets::{Opcode, PhysReg, Properties};

use super::operation::Draft;
use super::places::{contents, literal, undefined};
use super::{Decoded, Decoder};
use crate::Side;
use crate::program::*;

/// The size of a predicate at the least vector length.
const PREDICATE_BITS: u32 = 16;

fn fixed(text: impl Into<Symbol>) -> OperandKind {
    OperandKind::Other(text.into())
}

/// Whether the instruction's encoding leaves operand `index` out. x86 writes the registers that a
/// function returns as if they were explicit.
pub(super) fn is_implied(data: &InstData, opcode: Opcode, index: usize) -> bool {
    let is_result = opcode.is(Properties::RETURN)
        && !opcode.is(Properties::TARGET_INDEPENDENT)
        && index >= opcode.operands().len();
    data.reg(index).is_some_and(|operand| operand.is_implicit() || is_result && operand.is_use())
}

impl Decoder<'_> {
    pub(super) fn explicit(
        &mut self,
        draft: &mut Draft,
        data: &InstData,
        opcode: Opcode,
        index: usize,
    ) -> Decoded {
        let operand = &data.operands[index];
        let function = self.function;
        let kind = match operand.kind {
            OperandKind::Reg(RegOperand { reg: Reg::None, .. }) => Operand::using(Reg::None).kind,
            OperandKind::Reg(ref reg) => {
                return self.explicit_register(draft, data, opcode, index, reg);
            }
            OperandKind::Block(_) if opcode.is(Properties::TERMINATOR) || data.is_inline_asm() => {
                fixed("a block")
            }
            OperandKind::Block(block) => {
                let input = draft.input(literal(Literal::Address(block), 1), Some(index), false);
                draft.shape.args.push(Arg::Input(input));
                return Ok(());
            }
            OperandKind::Stack(object) => fixed(self.frame.names[&object]),
            OperandKind::Constant(constant, offset) => {
                fixed(format!("{} + {offset}", function[constant].value).as_str())
            }
            OperandKind::JumpTable(table) => {
                fixed(format!("%jump-table.{}", function[table].id).as_str())
            }
            // Their numbers change from file to file, and they do not change the code.
            OperandKind::Metadata(_) => fixed("metadata"),
            ref kind => kind.clone(),
        };
        let mut bare = Operand::from(kind);
        bare.target_flags = operand.target_flags;
        draft.shape.args.push(Arg::Fixed(bare));
        Ok(())
    }

    fn explicit_register(
        &mut self,
        draft: &mut Draft,
        data: &InstData,
        opcode: Opcode,
        index: usize,
        operand: &RegOperand,
    ) -> Decoded {
        let location =
            self.locate_as(operand, opcode.operand(index).and_then(|info| info.class))?;
        draft.explicit.push(location.place.clone());
        if let Some(ty) = operand
            .reg
            .as_virt()
            .and_then(|vreg| self.function[vreg].ty)
            .filter(|_| opcode.is(Properties::GENERIC))
        {
            draft
                .shape
                .notes
                .push(mirlathe_ir::Annotation { key: "type".into(), value: fixed(ty.0) });
        }
        let arg = if operand.is_def() {
            let nth = draft.output(self.destination(&location));
            draft.writes.push((*operand, location));
            Arg::Output(nth)
        } else {
            let input = draft.input(
                self.read(data, operand, &location)?,
                Some(index),
                location.place.per_lane,
            );
            if location.place.width() == PREDICATE_BITS {
                draft.inputs[input].elements =
                    self.semantics.element_size(self.subtarget, data, index);
            }
            draft.inputs[input].is_own_bit =
                self.waves.is_some_and(|waves| waves.reads_own_bit(data, index));
            Arg::Input(input)
        };
        draft.shape.args.push(arg);
        Ok(())
    }

    fn narrowed(&self, operand: &RegOperand) -> RegOperand {
        let part = self
            .waves
            .zip(operand.reg.as_phys())
            .and_then(|(waves, name)| waves.narrowed(self.subtarget, name.as_str()));
        let mut narrowed = *operand;
        narrowed.reg = part.map_or(operand.reg, Reg::phys);
        narrowed
    }

    fn is_among(&self, reg: Reg, mut listed: impl Iterator<Item = PhysReg>) -> bool {
        listed.any(|listed| {
            let whole = RegOperand::new(
                Reg::phys(self.geometry.table.register_name(listed)),
                RegFlags::empty(),
            );
            self.narrowed(&whole).reg == reg
        })
    }

    /// The allocator adds implicit uses of the larger registers around explicit ones, which only keep
    /// those live. All others are inputs.
    pub(super) fn implicit_uses(
        &mut self,
        draft: &mut Draft,
        data: &InstData,
        opcode: Opcode,
    ) -> Decoded {
        let keeps_old = self
            .subtarget
            .data_flow()
            .is_some_and(|rules| rules.may_keep_old_values(data, opcode.target_flags()));
        let is_open = opcode.is(Properties::CALL | Properties::RETURN) || data.is_inline_asm();
        let active = self.active_mask().unwrap_or_default();
        let mut uses = Vec::new();
        for (index, operand) in data
            .regs()
            .filter(|&(at, op)| op.is_use() && op.reg != Reg::None && is_implied(data, opcode, at))
        {
            let operand = self.narrowed(operand);
            uses.push((index, operand, self.locate(&operand)?));
        }
        for (nth, (_, result)) in draft.writes.clone().iter().enumerate().filter(|_| keeps_old) {
            let tied = uses.iter().find(|(_, operand, _)| {
                operand.tied_def == Some(nth as u16)
                    && operand.subreg.is_none()
                    && operand.reg.as_virt().is_some()
            });
            let is_said = uses.iter().any(|(_, operand, location)| {
                !operand.is_undef() && location.place.overlaps(&result.place)
            });
            let from = match tied.filter(|(_, _, location)| !location.place.overlaps(&result.place))
            {
                Some((_, operand, location)) => self.read(data, operand, location)?,
                None if is_said || self.side == Side::After || result.whole == 0 => {
                    contents(&result.place)
                }
                None => undefined(result.place.width()),
            };
            let input = draft.input(from, None, false);
            // LLVM leaves the use out where it holds the old value to be dead.
            draft.inputs[input].may_be_idle = !is_said && tied.is_none();
            draft.shape.implicit.push((input, Some("the old value".into())));
        }
        for (index, operand, location) in uses {
            let is_listed = self.is_among(operand.reg, opcode.implicit_uses());
            let is_tied = operand.tied_def.is_some();
            let is_around = draft.explicit.iter().any(|place| place.overlaps(&location.place));
            let is_lanes = location.place.overlaps(&active)
                && self.waves.is_some_and(|waves| !waves.is_scalar(data));
            if is_lanes || keeps_old && is_tied || is_around && !(is_listed || is_open || is_tied) {
                continue;
            }
            let input = draft.input(
                self.read(data, &operand, &location)?,
                Some(index),
                location.place.per_lane,
            );
            draft.inputs[input].may_be_idle = !(is_listed || is_open || is_tied);
            draft.shape.implicit.push((input, operand.reg.as_phys().filter(|_| !is_tied)));
        }
        Ok(())
    }

    pub(super) fn implicit_defs(
        &mut self,
        draft: &mut Draft,
        data: &InstData,
        opcode: Opcode,
    ) -> Decoded {
        let results: Vec<Place> =
            draft.writes.iter().map(|(_, location)| location.place.clone()).collect();
        for (_, operand) in
            data.regs().filter(|(_, op)| op.is_def() && op.is_implicit() && op.reg != Reg::None)
        {
            let operand = &self.narrowed(operand);
            let location = self.locate(operand)?;
            let is_listed = self.is_among(operand.reg, opcode.implicit_defs());
            let is_around = |place: &Place| {
                place.parts.iter().any(|a| location.place.parts.iter().any(|b| a.cell == b.cell))
            };
            let is_known = results
                .iter()
                .chain(draft.outputs.iter().map(|(_, place)| place))
                .any(|place| place.overlaps(&location.place));
            if let Some(offset) = self.semantics.clears_from(data) {
                let upper = Part {
                    offset,
                    width: location.room.saturating_sub(offset),
                    ..location.place.parts[0]
                };
                self.fill(Place::of(upper, false), Literal::Zero);
            } else if is_listed
                || !results.iter().any(is_around) && (!is_known || opcode.is(Properties::CALL))
            {
                let place = self.destination(&location);
                draft
                    .outputs
                    .extend(operand.reg.as_phys().map(|name| (Output::Named(name), place)));
                draft.writes.push((*operand, location));
            }
        }
        Ok(())
    }
}
