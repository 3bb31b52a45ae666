//! Whether an instruction has the shape that its opcode's entry gives. Classes are not looked at.

use mirlathe_ir::{InstData, Operand, OperandKind, Symbol};

use crate::{Opcode, OperandInfo, OperandType, PhysReg, Properties, Subtarget, Table};

/// A way in which an instruction departs from its entry. Numbers are operand indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misfit {
    /// It has only this many explicit operands.
    TooFew(usize),
    /// This explicit operand is one too many.
    Extra(usize),
    /// This must be a register that is written.
    NotADef(usize),
    /// This must not be written.
    NotAUse(usize),
    /// This must be a register.
    NotARegister(usize),
    /// This must not be a register.
    NotAnImmediate(usize),
    /// An `implicit` operand is missing.
    MissingUse(PhysReg),
    /// An `implicit-def` operand is missing.
    MissingDef(PhysReg),
    /// The table has no such physical register.
    UnknownRegister(usize, Symbol),
    /// The table has no such sub-register index.
    UnknownSubIndex(usize, Symbol),
    /// The table has no such call mask.
    UnknownMask(usize, Symbol),
}

fn is_implicit(operand: &Operand) -> bool {
    operand.as_reg().is_some_and(|reg| reg.is_implicit())
}

fn listed_operand(
    opcode: Opcode,
    index: usize,
    info: OperandInfo,
    operand: &Operand,
) -> Option<Misfit> {
    let reg = operand.as_reg();
    let is_def = reg.is_some_and(|reg| reg.is_def());
    // The result of a patch point is optional.
    if index < opcode.def_count() && (reg.is_some() || opcode.name() != "PATCHPOINT") {
        return (!(is_def || info.optional_def && reg.is_some())).then_some(Misfit::NotADef(index));
    }
    // The last listed operand of a variadic opcode stands for all the rest.
    if opcode.is(Properties::VARIADIC) && index + 1 == opcode.operands().len() {
        return None;
    }
    let is_stack = matches!(operand.kind, OperandKind::Stack(_));
    match info.ty {
        _ if is_def && !info.optional_def && !opcode.is(Properties::VARIADIC_DEFS) => {
            Some(Misfit::NotAUse(index))
        }
        OperandType::Register if reg.is_none() && !is_stack => Some(Misfit::NotARegister(index)),
        OperandType::Generic(_) if reg.is_none() && opcode.is(Properties::TARGET_INDEPENDENT) => {
            Some(Misfit::NotARegister(index))
        }
        OperandType::Immediate if reg.is_some() => Some(Misfit::NotAnImmediate(index)),
        _ => None,
    }
}

fn unknown_names(table: Table, index: usize, operand: &Operand, misfits: &mut Vec<Misfit>) {
    let register = |name: &Symbol| {
        table.register(name.as_str()).is_none().then_some(Misfit::UnknownRegister(index, *name))
    };
    let part = |name: Symbol| {
        table.sub_index(name.as_str()).is_none().then_some(Misfit::UnknownSubIndex(index, name))
    };
    match &operand.kind {
        OperandKind::Reg(reg) => {
            misfits.extend(reg.reg.as_phys().as_ref().and_then(register));
            misfits.extend(reg.subreg.and_then(part));
        }
        OperandKind::SubRegIndex(name) => misfits.extend(part(*name)),
        OperandKind::RegMask(name) if table.mask(name.as_str()).is_none() => {
            misfits.push(Misfit::UnknownMask(index, *name));
        }
        OperandKind::CustomRegMask(names) | OperandKind::LiveOut(names) => {
            misfits.extend(names.iter().filter_map(register));
        }
        _ => {}
    }
}

impl Subtarget {
    /// All the ways in which `inst` departs from `opcode`.
    #[doc(hidden)]
    pub fn misfits(&self, opcode: Opcode, inst: &InstData) -> Vec<Misfit> {
        let mut misfits = Vec::new();
        let mut explicit = 0;
        for (index, operand) in inst.operands.iter().enumerate() {
            unknown_names(opcode.table(), index, operand, &mut misfits);
            if is_implicit(operand) {
                continue;
            }
            // llc moves an explicit operand ahead of implicit ones, so its place is by count.
            match opcode.operand(explicit) {
                Some(info) if explicit == index => {
                    misfits.extend(listed_operand(opcode, index, info, operand))
                }
                Some(_) => {}
                None if opcode.is(Properties::VARIADIC) => {}
                None => {
                    use OperandKind::{CustomRegMask, LiveOut, McSymbol, Metadata, RegMask};
                    let trailing = matches!(
                        operand.kind,
                        RegMask(_) | CustomRegMask(_) | LiveOut(_) | Metadata(_) | McSymbol(..)
                    );
                    misfits.extend((!trailing).then_some(Misfit::Extra(index)));
                }
            }
            explicit += 1;
        }
        let rest = opcode.is(Properties::VARIADIC) && explicit < inst.operands.len();
        if explicit + usize::from(rest) < opcode.operands().len() {
            misfits.push(Misfit::TooFew(explicit));
        }
        // A call's implicit operands follow its convention.
        if !opcode.is(Properties::CALL) {
            let lacks = |is_def| {
                move |&reg: &PhysReg| !self.has_implicit(opcode.table(), inst, reg, is_def)
            };
            misfits.extend(opcode.implicit_defs().filter(lacks(true)).map(Misfit::MissingDef));
            misfits.extend(opcode.implicit_uses().filter(lacks(false)).map(Misfit::MissingUse));
        }
        misfits
    }

    fn has_implicit(&self, table: Table, inst: &InstData, reg: PhysReg, is_def: bool) -> bool {
        let listed = table.register_name(reg);
        let stands_for = |written| {
            self.backend().is_some_and(|own| own.stands_for(&self.processor, written, listed))
        };
        let mut names = inst
            .regs()
            .filter(|(_, op)| op.is_def() == is_def)
            .filter_map(|(_, op)| op.reg.as_phys());
        names.any(|name| name == listed || stands_for(name.as_str()))
    }
}
