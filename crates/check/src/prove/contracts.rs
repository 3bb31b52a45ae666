//! What an instruction promises later passes and asks of memory, beyond the values that it computes.
//! The second side may promise less, and ask less.

use mirlathe_ir::{InstData, Operand, OperandKind};
use mirlathe_semantics::{Constraint, Effects, stated_alignment};
use mirlathe_targets::{PhysReg, Properties, Table};

use crate::claims::{MemoryClaims, Refinement, bytes_read, require};
use crate::code::Known;
use crate::program::{OpId, Portion, Programs};
use crate::verdict::Side;

fn mask(data: &InstData) -> Option<&OperandKind> {
    data.operands.iter().find(|it| Operand::is_register_mask(it)).map(|it| &it.kind)
}

fn preserved(table: Table, mask: &OperandKind) -> Vec<PhysReg> {
    match mask {
        OperandKind::RegMask(name) => {
            table.mask(name.as_str()).into_iter().flat_map(|it| table.preserved(it)).collect()
        }
        OperandKind::CustomRegMask(names) => {
            names.iter().filter_map(|it| table.register(it.as_str())).collect()
        }
        _ => Vec::new(),
    }
}

/// A load that stands for another may not reach further, or need more alignment than that has.
fn keeps_demands(before: &Known, after: &Known) -> Refinement {
    let Some((old, new)) = before.footprint.access.as_ref().zip(after.footprint.access.as_ref())
    else {
        return Ok(());
    };
    let known = before
        .data
        .memory
        .iter()
        .map(stated_alignment)
        .min()
        .unwrap_or(1)
        .max(old.alignment.into());
    require(
        u64::from(new.alignment) <= known,
        "this needs an alignment that its address may not have",
    )?;
    let is_alike = before.data.opcode == after.data.opcode
        || before.opcode.commutes().any(|it| it.rewrite.opcode.symbol() == after.data.opcode);
    let fits = is_alike && old.size == new.size
        || new.size.zip(bytes_read(before)).is_some_and(|(size, read)| size.most <= read);
    require(fits, "this reads more bytes than before")
}

impl Programs<'_> {
    /// Whether the second of two operations, which have the same shape, can stand for the first.
    pub(super) fn keeps_contract(&self, ops: [OpId; 2]) -> Refinement {
        let [Some(before), Some(after)] = ops.map(|op| self.instruction(op)) else { return Ok(()) };
        let [old, new] = ops.map(|op| self.memory(op));
        if !old.is_empty() || !new.is_empty() {
            let (hints, are_binding) =
                (self.machine.memory_hints(), after.opcode.is(Properties::GENERIC));
            MemoryClaims { identities: self.identities, hints, are_binding }.refine(old, new)?;
        }
        match self.ops[ops[1]].portion {
            Portion::Aside => return Ok(()),
            Portion::Load => return keeps_demands(before, after),
            Portion::Whole | Portion::Rest => {}
        }
        require(
            before.footprint.promises.contains(after.footprint.promises),
            "this has gained a flag such as `nsw`, or an opcode that implies one",
        )?;
        self.keeps_constraints(before, after)?;
        match before.footprint.has(Effects::CALL) || before.data.is_inline_asm() {
            true => self.keeps_clobbers(before, after),
            false => Ok(()),
        }
    }

    fn keeps_constraints(&self, before: &Known, after: &Known) -> Refinement {
        let function = self.subjects[Side::After].function;
        before.footprint.constraints.iter().try_for_each(|constraint| match *constraint {
            Constraint::EarlyClobber(def) if before.data.opcode == after.data.opcode => require(
                self.machine.is_kept_apart(function, &after.data, after, def),
                "a result is no longer early-clobber",
            ),
            Constraint::Fixed(index) => {
                let [old, new] =
                    [before, after].map(|it| it.data.reg(index).map(|operand| operand.reg));
                require(
                    old == new || old.is_some_and(|it| it.as_virt().is_some()),
                    "an operand that must be one register is another",
                )
            }
            // The second side has these of its own, or is another opcode with its own.
            Constraint::EarlyClobber(_) | Constraint::Tied { .. } | Constraint::Distinct(..) => {
                Ok(())
            }
            Constraint::InClass(..) | Constraint::ZeroIsSpecial(_) | Constraint::Clobbers(_) => {
                Ok(())
            }
        })
    }

    /// A callee destroys what it destroys, whatever the second side says of it.
    fn keeps_clobbers(&self, before: &Known, after: &Known) -> Refinement {
        let (table, subtarget) = (self.machine.table, self.machine.subtarget);
        let masks = [before, after].map(|it| mask(&it.data));
        if masks[0] != masks[1] {
            let [Some(old), Some(new)] = masks.map(|it| it.map(|it| preserved(table, it))) else {
                return Err("a call has gained or lost its mask");
            };
            require(
                new.iter().all(|reg| old.contains(reg)),
                "a call is said to preserve more registers",
            )?;
        }
        let defs = |known: &Known| -> Vec<PhysReg> {
            let implicit = known.data.regs().filter(|(_, it)| it.is_def() && it.is_implicit());
            implicit.filter_map(|(_, it)| subtarget.physical(it.reg)).collect()
        };
        let new = defs(after);
        let is_lost = |&reg: &PhysReg| {
            new.iter().any(|&other| table.covers(other, reg))
                || after.footprint.constraints.contains(&Constraint::Clobbers(reg))
                || masks[1].is_some_and(|it| {
                    !subtarget.may_be_reserved(reg)
                        && !preserved(table, it).iter().any(|&kept| table.overlap(kept, reg))
                })
        };
        require(
            defs(before).iter().all(is_lost),
            "this is said to write fewer registers than before",
        )
    }
}
