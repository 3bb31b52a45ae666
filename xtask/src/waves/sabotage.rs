//! Faults that a lowering might have, to show that the interpreter and the checker see them.

use mirlathe_ir::{Function, Inst, Place};

/// Removes the XOR by which an else switches to the other lanes.
pub(super) fn drop_xor(function: &mut Function) {
    let is_xor = |&inst: &Inst| {
        matches!(function[inst].opcode.as_str(), "S_XOR_B32_term" | "S_XOR_B64_term")
    };
    for inst in function.layout().all_insts().filter(is_xor).collect::<Vec<_>>() {
        function.remove_inst(inst);
    }
}

/// Restores the mask of a join before the arm that falls into it has copied the PHIs' inputs, so
/// that those overwrite what the other lanes left.
pub(super) fn restore_early(function: &mut Function) {
    for block in function.layout().blocks().collect::<Vec<_>>() {
        let layout = function.layout();
        let restores = |&inst: &Inst| {
            let result = function[inst].reg(0).and_then(|result| result.reg.as_phys());
            function[inst].opcode.as_str().starts_with("S_OR_B")
                && result.is_some_and(|name| name.as_str().starts_with("exec"))
        };
        let restore = layout.next_block(block).and_then(|join| layout.first_inst(join));
        let copies = layout.insts(block).rev().take_while(|&inst| function[inst].opcode == "COPY");
        if let Some((restore, first_copy)) = restore.filter(restores).zip(copies.last()) {
            function.insert_inst(Place::Before(first_copy), function[restore].clone());
        }
    }
}
