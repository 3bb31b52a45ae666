//! The five operands of an address: a base, a scale, an index, a displacement and a segment.

use std::ops::Range;

use mirlathe_ir::{InstData, Operand, OperandKind, Reg, StackObject, Symbol};
use mirlathe_targets::{Opcode, OperandType};

use crate::footprint::Address;
use crate::meaning::Meaning;

const SCALE: usize = 1;
const INDEX: usize = 2;
const DISPLACEMENT: usize = 3;
const SEGMENT: usize = 4;
pub(super) const OPERANDS: usize = 5;

fn is_absent(inst: &InstData, index: usize) -> bool {
    inst.reg(index).is_some_and(|operand| operand.reg == Reg::None)
}

fn is_instruction_pointer(name: Symbol) -> bool {
    name == "rip" || name == "eip"
}

/// Whether `inst` adds a number, and not a symbol, to the instruction pointer.
pub(super) fn is_offset_from_itself(inst: &InstData) -> bool {
    inst.regs().any(|(index, operand)| {
        operand.reg.as_phys().is_some_and(is_instruction_pointer)
            && inst.imm(index + DISPLACEMENT).is_some()
    })
}

/// The operands of the address that is just `base`.
pub fn start_of(base: Operand) -> [Operand; OPERANDS] {
    [base, Operand::imm(1), Operand::using(Reg::None), Operand::imm(0), Operand::using(Reg::None)]
}

/// The operands of `inst` that form an address.
pub(super) fn find(inst: &InstData, opcode: Opcode) -> Option<Range<usize>> {
    let is_segment = |&index: &usize| {
        let class = opcode.operand(index).and_then(|info| info.class);
        class.is_some_and(|class| opcode.table().class_name(class) == "segment_reg")
    };
    let base = (SEGMENT..opcode.operands().len()).find(is_segment)? - SEGMENT;
    let has_scale =
        opcode.operand(base + SCALE)?.ty == OperandType::Memory && inst.imm(base + SCALE).is_some();
    has_scale.then(|| base..base + OPERANDS)
}

/// The address that starts at operand `base`, with a displacement that is a number taken out.
pub(super) fn with_offset(inst: &InstData, base: usize) -> Address {
    let offset = inst.imm(base + DISPLACEMENT).map(|written| i64::from(written as i32));
    let rest = (0..OPERANDS).filter(|&part| part != DISPLACEMENT || offset.is_none());
    Address { operands: rest.map(|part| base + part).collect(), offset: offset.unwrap_or(0) }
}

/// The same as a number, if it depends on nothing but general registers.
pub(super) fn as_sum(inst: &InstData, base: usize) -> Option<Meaning> {
    let name = inst.reg(base)?.reg.as_phys();
    inst.imm(base + SCALE).filter(|scale| matches!(scale, 1 | 2 | 4 | 8))?;
    if name.is_some_and(is_instruction_pointer) || !is_absent(inst, base + SEGMENT) {
        return None;
    }
    let terms = [(base, 1), (base + INDEX, inst.imm(base + SCALE)?)];
    let terms = terms.into_iter().filter(|&(index, _)| !is_absent(inst, index));
    Some(Meaning::Sum(terms.collect(), (inst.imm(base + DISPLACEMENT)? as i32).into()))
}

/// The stack object and the displacement of the address that starts at operand `base`, unless it
/// has an index or a segment.
pub fn stack_address(inst: &InstData, base: usize) -> Option<(StackObject, i64)> {
    let OperandKind::Stack(object) = inst.operands.get(base)?.kind else { return None };
    let is_direct = is_absent(inst, base + INDEX) && is_absent(inst, base + SEGMENT);
    is_direct.then_some((object, inst.imm(base + DISPLACEMENT)?))
}
