//! Instructions without semantics. Each is an event, and gives the same for the same inputs.

use mirlathe_ir::{Inst, Operand, OperandKind, Reg};
use mirlathe_semantics::values::{Boundary, Label, Statement};
use mirlathe_semantics::{Constraint, Meaning};

use super::events::{Input, Key, Meeting};
use super::plan::Needs;
use super::state::State;
use super::walk::{Walk, Walked};
use crate::claims::MemoryClaims;
use crate::context::symbols::MOVED_POINTER;
use crate::verdict::Side;

impl Walk<'_> {
    /// Its operands, with a register's name only where that is part of what it does.
    fn shape(&self, inst: Inst) -> Option<Vec<Operand>> {
        let (lifter, data) = (&self.listing().lifter, &self.listing().function()[inst]);
        let footprint = lifter.machine.decode(lifter.function, data)?.footprint;
        let each = data.operands.iter().enumerate().map(|(index, operand)| match &operand.kind {
            OperandKind::Reg(reg) => {
                let is_zero = lifter.machine.subtarget.physical(reg.reg).is_some_and(|it| {
                    lifter.machine.roles().zero.contains(lifter.machine.table, it)
                });
                let is_named = is_zero
                    || reg.is_implicit()
                    || data.is_inline_asm()
                    || footprint.constraints.contains(&Constraint::Fixed(index));
                let place = lifter.place(reg);
                let name = if reg.reg.as_virt().is_none() && (is_named || place.is_none()) {
                    reg.reg
                } else {
                    Reg::None
                };
                let bits = i64::from(place.map_or(0, |it| it.bits()));
                Some([
                    Operand::using(name),
                    Operand::imm(if reg.is_def() { -bits } else { bits * i64::from(reg.reads()) }),
                ])
            }
            OperandKind::Stack(_) => Some([Operand::imm(0), Operand::using(Reg::None)]),
            // The two sides of selection come from two runs of llc, which name their labels as they like.
            OperandKind::McSymbol(..) if data.opcode == "EH_LABEL" && self.pair.selects() => {
                Some([0, 0].map(Operand::imm))
            }
            _ => Some([self.pair.identities.operand(self.side, operand)?, Operand::imm(0)]),
        });
        Some(each.collect::<Option<Vec<_>>>()?.concat())
    }

    fn key(&self, statement: &Statement) -> Walked<Key> {
        let lifter = &self.listing().lifter;
        let members = lifter.packet(statement.inst).filter_map(|it| {
            Some((it, lifter.machine.decode(lifter.function, &lifter.function[it])?))
        });
        let each = members.filter(|it| it.1.meaning != Meaning::BundleHeader).map(|(inst, it)| {
            Some((lifter.function[inst].opcode, it.footprint.promises, self.shape(inst)?))
        });
        each.collect::<Option<_>>().map_or_else(
            || self.doubt("an operand of this is not understood"),
            |all| Ok(Key::Opaque(all)),
        )
    }

    pub(super) fn opaque(
        &mut self,
        state: &mut State,
        statement: &Statement,
        boundary: &Boundary,
        needs: &Needs,
    ) -> Walked {
        if self.listing().lifter.packet(statement.inst).any(|it| self.has_moved_pointer(it)) {
            return self.doubt(MOVED_POINTER);
        }
        let mut operands =
            Vec::from_iter(boundary.passed.iter().map(|&it| state.field(&mut self.values, it)));
        for &object in &boundary.objects {
            operands.push(self.label(Label::Stack(object))?);
        }
        let meeting = Meeting::new(self.key(statement)?)
            .with_operands(operands)
            .with_results((0..).map(Input::Operand).zip(boundary.received.iter().map(|it| it.bits)))
            .writing_memory_if(boundary.touches_memory);
        let met = self.meet(state, meeting)?;
        let (lifter, before) = (&self.listing().lifter, &self.pair.listings[Side::Before].lifter);
        for other in met
            .partners
            .iter()
            .filter_map(|it| self.reference.events[it.0].inst)
            .filter(|_| !self.is_first())
        {
            let claims = MemoryClaims {
                identities: self.pair.identities,
                hints: lifter.machine.memory_hints(),
                are_binding: lifter.is_generic(),
            };
            let mut members = before.packet(other).zip(lifter.packet(statement.inst));
            members
                .try_for_each(|(old, new)| {
                    claims.refine(&before.function[old].memory, &lifter.function[new].memory)
                })
                .or_else(|reason| self.doubt(reason))?;
        }
        self.transfer(state, &statement.transfer, needs, None)?;
        self.clobber(state, boundary);
        boundary
            .received
            .iter()
            .zip(met.results)
            .for_each(|(&field, value)| state.set_field(&mut self.values, field, value));
        Ok(())
    }

    /// A directive that changes no rule which is checked must be met as it is.
    pub(super) fn directive(&mut self, state: &mut State, statement: &Statement) -> Walked {
        if super::unwind::is_rule(&self.listing().function()[statement.inst]) {
            return Ok(());
        }
        self.meet(state, Meeting::new(self.key(statement)?)).map(drop)
    }

    /// So must symbols and sections, but for a label that only serves to compute an address.
    pub(super) fn annotations(&mut self, state: &mut State, statement: &Statement) -> Walked {
        let lifter = &self.listing().lifter;
        for inst in
            lifter.packet(statement.inst).filter(|&it| !lifter.function[it].annotations.is_empty())
        {
            let Some(mut all) =
                self.pair.identities.annotations(self.side, &lifter.function[inst].annotations)
            else {
                return self.doubt("an annotation of this is not understood");
            };
            let terms = &statement.transfer.terms;
            let is_used = |label| {
                terms.all().any(|it| {
                    terms.node(it).op
                        == mirlathe_semantics::values::Op::Address(Label::Global(label))
                })
            };
            all.retain(|it| {
                it.key != "pre-instr-symbol" || !lifter.label_of(inst).is_some_and(is_used)
            });
            if !all.is_empty() {
                self.meet(state, Meeting::new(Key::Annotations(all)))?;
            }
        }
        Ok(())
    }
}
