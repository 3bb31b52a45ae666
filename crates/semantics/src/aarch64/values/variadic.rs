//! `G_VASTART`. MIR does not say where the IR translator has put the variadic arguments, but its
//! code shows it.

use mirlathe_ir::{Function, InstData, OperandKind, StackObject, VReg};

use crate::values::{Builder, Label};

/// The object to which the entry block saves the argument register `name`.
fn save_area(function: &Function, name: &str) -> Option<StackObject> {
    let code = Vec::from_iter(
        function.layout().insts(function.layout().entry()?).map(|inst| &function[inst]),
    );
    let vreg = |data: &InstData, index: usize| data.operands.get(index)?.as_vreg();
    let def = |wanted: VReg| {
        code.iter().find(|data| data.explicit_defs() == 1 && vreg(data, 0) == Some(wanted))
    };
    let is_copy = |data: &&InstData| {
        data.opcode == "COPY"
            && data.reg(1).and_then(|it| it.reg.as_phys()).is_some_and(|it| it == name)
    };
    let store = code.iter().find(|data| {
        data.opcode == "G_STORE" && vreg(data, 0).and_then(def).is_some_and(is_copy)
    })?;
    // A named argument is stored to a variable, and a variadic one to the `stack`.
    store.memory.first().filter(|it| it.pointer == Some(mirlathe_ir::Pointer::Stack))?;
    let chain = std::iter::successors(def(vreg(store, 1)?), |data| def(vreg(data, 1)?));
    chain.take(code.len()).find_map(|data| match data.operands.get(1)?.kind {
        OperandKind::Stack(object) => Some(object),
        _ => None,
    })
}

pub(super) fn start(b: &Builder) {
    let (function, list) = (b.lifter.function, b.get(0));
    b.require(b.data.memory.first().and_then(|it| it.bytes()) == Some(32));
    match function
        .stack_objects()
        .filter(|&it| function[it].fixed)
        .max_by_key(|&it| function[it].offset)
    {
        Some(arguments) => b.store(list, b.address(Label::Stack(arguments))),
        None => b.reject(),
    }
    for (nth, last) in [(0, "x7"), (1, "q7")] {
        let area = save_area(function, last);
        let size = b.number(64, area.map_or(0, |it| function[it].size));
        b.store(list + (8 + 8 * nth), area.map_or(size, |it| b.address(Label::Stack(it)) + size));
        b.store(list + (24 + 4 * nth), -size.low(32));
    }
}
