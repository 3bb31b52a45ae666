//! What llc changes in an instruction merely by reading it.

use std::borrow::Cow;

use mirlathe_ir::{InstData, Operand, OperandKind, RegFlags};
use mirlathe_semantics::Machine;
use mirlathe_targets::Table;

fn is_implicit(operand: &Operand) -> bool {
    operand.as_reg().is_some_and(|it| it.is_implicit())
}

/// The name of the sub-register index that operand `index` gives by its number.
pub(crate) fn numbered_sub_index(
    table: Table,
    data: &InstData,
    index: usize,
) -> Option<&'static str> {
    let is_index = match data.opcode.as_str() {
        "EXTRACT_SUBREG" => index == 2,
        "INSERT_SUBREG" | "SUBREG_TO_REG" => index == 3,
        "REG_SEQUENCE" => index > 0 && index.is_multiple_of(2),
        _ => false,
    };
    let number = data.imm(index).filter(|_| is_index)?;
    table.sub_indices().find(|it| it.index() as i64 == number).map(|it| table.sub_index_name(it))
}

/// `data` with its implicit operands last, and with what the tables imply written out.
pub(crate) fn as_llc_reads<'a>(machine: Option<&Machine>, data: &'a InstData) -> Cow<'a, InstData> {
    let mut data = Cow::Borrowed(data);
    let is_tied = data.regs().any(|(_, it)| it.tied_def.is_some());
    if !(data.is_inline_asm() || is_tied || data.operands.is_sorted_by_key(is_implicit)) {
        data.to_mut().operands.sort_by_key(is_implicit);
    }
    let Some(machine) = machine else { return data };
    let opcode = machine.subtarget.opcode(&data);
    for index in 0..data.operands.len() {
        if let Some(name) = numbered_sub_index(machine.table, &data, index) {
            data.to_mut().operands[index].kind = OperandKind::SubRegIndex(name.into());
        }
        let Some(&old) = data.reg(index) else { continue };
        let mut new = old;
        if let Some(waves) = machine.waves().filter(|_| old.is_implicit() && !data.is_inline_asm())
        {
            new.reg = waves.narrowed(old.reg);
        }
        if opcode
            .and_then(|it| it.operand(index))
            .is_some_and(|it| it.early_clobber && !old.is_implicit())
        {
            new.flags |= RegFlags::EARLY_CLOBBER;
        }
        if new != old {
            data.to_mut().operands[index].kind = OperandKind::Reg(new);
        }
    }
    data
}
