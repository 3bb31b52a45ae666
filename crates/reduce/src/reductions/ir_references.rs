//! Removes what machine code says of the IR.

use mirlathe_ir::*;

use super::instructions::strip_debug_info;
use crate::edit::Edit;

fn strip_memory(function: &mut Function, mut take: impl FnMut() -> bool) {
    let is_metadata = |attribute: &MemAttribute| matches!(attribute, MemAttribute::Metadata(..));
    let is_ir = |pointer| {
        matches!(pointer, Some(Pointer::IrValue(_) | Pointer::Global(_) | Pointer::IrConstant(_)))
    };
    for inst in function.layout().all_insts().collect::<Vec<_>>() {
        for index in 0..function[inst].memory.len() {
            let access = &function[inst].memory[index];
            if (is_ir(access.pointer) || access.attributes.iter().any(is_metadata)) && take() {
                let access = &mut function[inst].memory[index];
                access.pointer = access.pointer.filter(|_| !is_ir(access.pointer));
                access.attributes.retain(|attribute| !is_metadata(attribute));
            }
        }
    }
}

fn strip_blocks(function: &mut Function, mut take: impl FnMut() -> bool) {
    let is_ir = |attribute: &BlockAttribute| matches!(attribute, BlockAttribute::IrBlock(_));
    for block in function.layout().blocks().collect::<Vec<_>>() {
        if (function[block].name.is_some() || function[block].attributes.iter().any(is_ir))
            && take()
        {
            function[block].name = None;
            function[block].attributes.retain(|attribute| !is_ir(attribute));
        }
    }
}

fn strip_stack_objects(function: &mut Function, mut take: impl FnMut() -> bool) {
    for object in function.stack_objects() {
        if function[object].name.is_some() && take() {
            function[object].name = None;
        }
    }
}

pub(super) fn instructions(edit: &mut Edit) {
    strip_memory(edit.function, || edit.pick.take());
}

pub(super) fn blocks(edit: &mut Edit) {
    strip_blocks(edit.function, || edit.pick.take());
}

pub(super) fn stack_objects(edit: &mut Edit) {
    strip_stack_objects(edit.function, || edit.pick.take());
}

/// Frees `function` of the body of its IR function.
pub(super) fn strip_locals(function: &mut Function) {
    strip_memory(function, || true);
    strip_blocks(function, || true);
    strip_stack_objects(function, || true);
    for block in function.layout().blocks().collect::<Vec<_>>() {
        let is_ir =
            |attribute: &BlockAttribute| matches!(attribute, BlockAttribute::IrAddressTaken(_));
        if let Some(at) = function[block].attributes.iter().position(is_ir) {
            function[block].attributes[at] = BlockAttribute::MachineAddressTaken;
        }
    }
}

/// Frees `function` of the whole IR module. Globals become external symbols.
pub(super) fn strip_all(function: &mut Function) {
    strip_locals(function);
    strip_debug_info(function, || true);
    for inst in function.layout().all_insts().collect::<Vec<_>>() {
        for index in (0..function[inst].operands.len()).rev() {
            match function[inst].operands[index].kind {
                OperandKind::Global(name, offset) => {
                    function[inst].operands[index].kind = OperandKind::External(name, offset)
                }
                OperandKind::Metadata(_) => drop(function[inst].remove_operand(index)),
                _ => {}
            }
        }
    }
    let header = function.header_mut();
    for key in ["machineMetadataNodes", "calledGlobals", "entry_values", "debugValueSubstitutions"]
    {
        header.remove(&[Step::Key(key)]);
    }
    for section in ["stack", "fixedStack"] {
        header.retain_in(section, |key, _| !key.starts_with("debug-info"));
    }
}
