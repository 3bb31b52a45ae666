//! What the header says of a function that has its registers.

use mirlathe_ir::{Function, Property, Reg, Step};

/// Says that no virtual register is left.
pub(super) fn leave_ssa(function: &mut Function) {
    function.forget_unused_vregs(function.vregs());
    // The printer would otherwise parse the table, only to drop each row.
    function.header_mut().remove(&[Step::Key("registers")]);
    for (property, holds) in
        [(Property::Ssa, false), (Property::NoPhis, true), (Property::NoVRegs, true)]
    {
        function.declare(property, holds);
    }
}

/// Tells a wave's prologue of the registers that hold scalars, and whether vectors are spilled.
pub(super) fn declare_spills(function: &mut Function, holders: &[Reg], spills_vectors: bool) {
    let names: Vec<String> =
        holders.iter().filter_map(|it| it.as_phys()).map(|name| format!("'${name}'")).collect();
    let list = format!("[ {} ]", names.join(", "));
    let keys = [
        ("hasSpilledSGPRs", "true", !names.is_empty()),
        ("wwmReservedRegs", &list, !names.is_empty()),
        ("hasSpilledVGPRs", "true", spills_vectors),
    ];
    for (key, value, _) in keys.into_iter().filter(|it| it.2) {
        let (header, info) = (function.header_mut(), Step::Key("machineFunctionInfo"));
        if !header.set(&[info, Step::Key(key)], value) {
            header.set(&[info], &format!("{{ {key}: {value} }}"));
        }
    }
}
