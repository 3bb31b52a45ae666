//! The measure of progress. Each accepted step lowers it, so reduction ends.

use mirlathe_ir::*;
use mirlathe_targets::Subtarget;

use crate::input::Input;

/// Compared field by field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Score {
    pub(crate) complexity: usize,
    /// How many registers, blocks and stack objects are not numbered in order.
    disorder: usize,
    bytes: usize,
}

const INSTRUCTION: usize = 8;
const OPERAND: usize = 2;
/// Less than any instruction or defining operand that it can replace, and more than nothing.
const IMPLICIT_DEF: usize = OPERAND;

impl Score {
    pub(crate) fn of(module: &Module, input: &Input) -> Score {
        let functions = || module.functions.iter();
        Score {
            complexity: functions()
                .map(|function| complexity(function, input.subtarget(function)))
                .sum(),
            disorder: functions().map(disorder).sum(),
            bytes: module.source().text().len(),
        }
    }
}

fn complexity(function: &Function, subtarget: &Subtarget) -> usize {
    let layout = function.layout();
    let block = |block: Block| {
        let data = &function[block];
        let names = usize::from(data.name.is_some()) + data.attributes.len() + data.live_ins.len();
        2 * INSTRUCTION + OPERAND * function.successors(block, subtarget).len() + names
    };
    let objects = function.stack_objects().filter(|&it| function[it].declared).count()
        + function.constants().filter(|&it| function[it].declared).count();
    let tables = function.jump_tables().map(|it| &function[it]).filter(|table| table.declared);
    let vregs = function.vregs().map(|vreg| &function[vreg]);
    2 * INSTRUCTION
        + INSTRUCTION * objects
        + tables.map(|table| INSTRUCTION + table.blocks.len()).sum::<usize>()
        + vregs
            .map(|data| usize::from(data.declared) + usize::from(data.hint.is_some()))
            .sum::<usize>()
        + function.live_ins().len()
        + layout.blocks().map(block).sum::<usize>()
        + layout.all_insts().map(|inst| instruction(&function[inst], subtarget)).sum::<usize>()
}

pub(crate) fn is_implicit_def(data: &InstData) -> bool {
    matches!(data.opcode.as_str(), "IMPLICIT_DEF" | "G_IMPLICIT_DEF") && data.operands.len() == 1
}

fn instruction(data: &InstData, subtarget: &Subtarget) -> usize {
    let extras = data.flags.bits().count_ones() as usize
        + usize::from(data.bundled)
        + usize::from(data.debug_location.is_some())
        + data.annotations.len();
    if is_implicit_def(data) {
        return IMPLICIT_DEF + extras;
    }
    let access = |access: &MemOperand| {
        let names_ir = matches!(
            access.pointer,
            Some(Pointer::IrValue(_) | Pointer::Global(_) | Pointer::IrConstant(_))
        );
        let metadata =
            access.attributes.iter().filter(|it| matches!(it, MemAttribute::Metadata(..)));
        OPERAND + usize::from(names_ir) + metadata.count()
    };
    let operands = data.operands.iter().map(|it| OPERAND + operand(&it.kind, subtarget));
    INSTRUCTION + extras + operands.sum::<usize>() + data.memory.iter().map(access).sum::<usize>()
}

fn operand(kind: &OperandKind, subtarget: &Subtarget) -> usize {
    match kind {
        OperandKind::Reg(reg) => {
            usize::from(reg.is_def()) + usize::from(reg.reads() && reg.reg != Reg::None)
        }
        OperandKind::CustomRegMask(names) => names.len(),
        OperandKind::RegMask(name) => {
            let preserved =
                subtarget.table().and_then(|t| Some(t.preserved(t.mask(name.as_str())?).len()));
            preserved.unwrap_or(1)
        }
        _ => 0,
    }
}

/// The numbered registers in the order of their first mention.
pub(crate) fn numbered_vregs(function: &Function) -> Vec<VReg> {
    let operands = function.layout().all_insts().flat_map(|inst| &function[inst].operands);
    let mut seen = cranelift_entity::EntitySet::new();
    let is_numbered = |&vreg: &VReg| matches!(function[vreg].name, VRegName::Number(_));
    operands
        .filter_map(Operand::as_vreg)
        .filter(is_numbered)
        .filter(|&it| seen.insert(it))
        .collect()
}

fn disorder(function: &Function) -> usize {
    let vregs = (0..).zip(numbered_vregs(function));
    let blocks = (0..).zip(function.layout().blocks());
    let objects =
        function.stack_objects().filter(|&it| function[it].declared && !function[it].fixed);
    vregs.filter(|&(place, vreg)| function[vreg].name != VRegName::Number(place)).count()
        + blocks.filter(|&(place, block)| function[block].number != place).count()
        + (0..).zip(objects).filter(|&(place, object)| function[object].id != place).count()
}
