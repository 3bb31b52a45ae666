//! Reads a spilled operand straight from its slot.

use mirlathe_ir::{Function, InstData, OperandRef, StackObject};
use mirlathe_semantics::Machine;

/// The instruction that reads `slot` in place of the operand `at`, without its memory operand, if there
/// is one in which the other registers keep their roles. Without a slot it only tells whether there is.
pub(super) fn folded(
    machine: &Machine,
    function: &Function,
    at: OperandRef,
    slot: Option<StackObject>,
) -> Option<InstData> {
    let data = &function[at.inst];
    let opcode = machine.subtarget.opcode(data)?;
    let mut folds = machine
        .folds(opcode)
        .filter(|it| it.operand == at.index && it.loads && !it.stores && it.same_as.is_none());
    let fold = folds.find(|fold| {
        let kept = (0..opcode.operands().len()).filter(|&it| it != at.index);
        fold.rewrite.sources().flatten().eq(kept) && fold.rewrite.opcode.ties().eq(opcode.ties())
    })?;
    let is_right = data.memory.is_empty() && machine.decode(function, data)?.rewrites.folds;
    let explicit = fold
        .rewrite
        .operands(data, slot.or(Some(StackObject::from_u32(0))))
        .filter(|_| is_right)?;
    let mut new = data.with_opcode(fold.rewrite.opcode.symbol());
    new.operands.splice(..opcode.operands().len().min(data.operands.len()), explicit);
    Some(new)
}
